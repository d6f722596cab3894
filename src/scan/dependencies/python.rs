//! Which packages a change to a Python project brings in, by its requirements and its imports.

use std::collections::{BTreeMap, HashSet};
use std::env;

use anyhow::Result;
use camino::Utf8Path;

use super::change::Newcomer;
use crate::base::config::Settings;
use crate::base::paths::children;
use crate::python::syntax::{self, Parsed};
use crate::python::{self, Python, imports, requirements};
use crate::scan::Subject;
use crate::scan::manifest::{self, Origin};
use crate::scan::tally::Tally;
use crate::system::http::{Registry, pypi};

const INDEX_VARIABLES: [&str; 5] =
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX"];

pub(super) fn newcomers(subject: &Subject, python: &Python, tally: &mut Tally) -> Result<Vec<Newcomer>> {
    let Subject { settings, scope, .. } = subject;
    let read = |path: &Utf8Path| syntax::read(&settings.root.join(path));
    let lists: Vec<(&Utf8Path, String)> = (python.files()?.iter().filter(|path| requirements::lists_packages(path)))
        .filter_map(|path| Some((path.as_path(), read(path).ok()?)))
        .collect();
    let declared: Vec<String> =
        lists.iter().flat_map(|(path, text)| requirements::read(path, text)).flatten().map(|it| it.name).collect();
    // A name that PyPI lacks may then be a private one, which is not ours to send anywhere.
    let has_other_index = lists.iter().any(|(_, text)| requirements::names_another_index(text))
        || env::var_os(pypi::ADDRESS_VARIABLE).is_none() && INDEX_VARIABLES.iter().any(|it| env::var_os(it).is_some());
    let at_hand = modules_at_hand(settings, python)?;

    let mut found: BTreeMap<String, Newcomer> = BTreeMap::new();
    for file in
        scope.files.iter().filter(|file| python::is_python(&file.path) || requirements::lists_packages(&file.path))
    {
        if !manifest::is_read(subject, &file.path, tally) {
            continue;
        }
        let named = |package: &str, line: usize, is_elsewhere: bool| {
            let origin = if is_elsewhere || has_other_index { Origin::Registry } else { Origin::CratesIo };
            Newcomer { registry: Registry::PyPi, ..Newcomer::new(package, origin, &file.path, line) }
        };
        let mut wanted = Vec::new();
        if python::is_python(&file.path) {
            let text = read(&file.path).unwrap_or_default();
            for import in Parsed::new(&text).map(|parsed| imports::required(&parsed)).unwrap_or_default() {
                let package = imports::distribution(&import.module);
                // A requirement is looked up under its own name.
                if !at_hand.contains(&import.module) && !declared.iter().any(|name| name.contains(&package)) {
                    let source_type = if import.is_dynamic { "dynamically imported" } else { "import" }.to_owned();
                    wanted.push(Newcomer { key: import.module, source_type, ..named(&package, import.line, false) });
                }
            }
        } else if let Some(listed) = tally.checked(read(&file.path).and_then(|it| requirements::read(&file.path, &it)))
        {
            wanted.extend(listed.iter().map(|it| named(&it.name, it.line, it.is_elsewhere)));
        }
        for newcomer in wanted.into_iter().filter(|it| file.lines.touch(it.line, it.line)) {
            found.entry(newcomer.package.clone()).or_insert(newcomer);
        }
    }
    Ok(found.into_values().collect())
}

/// What the repository or the project's environment could provide an import with.
fn modules_at_hand(settings: &Settings, python: &Python) -> Result<HashSet<String>> {
    let interpreter = python::interpreter(settings, &settings.current_dir);
    let environment = interpreter.ancestors().nth(2).filter(|_| interpreter.is_absolute());
    let libraries = environment.into_iter().flat_map(|it| children(&it.join("lib")).chain([it.join("Lib")]));
    let installed =
        libraries.flat_map(|it| children(&it.join("site-packages"))).filter_map(|it| Some(it.file_name()?.to_owned()));
    let own = python.files()?.iter().flat_map(|file| file.iter()).map(str::to_owned);
    Ok(own.chain(installed).filter_map(|name| Some(name.split('.').next()?.to_owned())).collect())
}
