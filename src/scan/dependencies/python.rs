//! Which packages a change to a Python project brings in, by its requirements and its imports.

use std::collections::{BTreeMap, HashSet};
use std::{env, fs};

use anyhow::Result;
use camino::Utf8Path;

use super::change::{Newcomer, Registry};
use crate::base::config::Settings;
use crate::engine::scope::{Exclusions, Scope};
use crate::python::syntax::{self, Parsed};
use crate::python::{self, Python, imports, requirements};
use crate::scan::manifest::{self, Origin};
use crate::scan::tally::Tally;
use crate::system::http::pypi;

const INDEX_VARIABLES: [&str; 5] =
    ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX"];

pub(super) fn newcomers(
    settings: &Settings,
    scope: &Scope,
    python: &Python,
    tally: &mut Tally,
) -> Result<Vec<Newcomer>> {
    let exclusions = Exclusions::new(settings)?;
    let read = |path: &Utf8Path| {
        fs::read(settings.root.join(path)).map_err(|it| it.to_string()).and_then(|it| syntax::decode(&it))
    };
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
        let mut add = |package: String, key: String, line: usize, is_elsewhere: bool, source_type: &str| {
            if file.lines.touch(line, line) {
                let origin = if is_elsewhere || has_other_index { Origin::Registry } else { Origin::CratesIo };
                let (file, source_type) = (file.path.clone(), source_type.to_owned());
                let newcomer = Newcomer {
                    key,
                    registry: Registry::PyPi,
                    source_type,
                    ..Newcomer::new(&package, origin, &file, line)
                };
                found.entry(package).or_insert(newcomer);
            }
        };
        if let Some(reason) = manifest::reason_skipped(settings, &exclusions, &file.path) {
            tally.skip(&file.path, reason);
        } else if python::is_python(&file.path) {
            let text = read(&file.path).unwrap_or_default();
            for import in Parsed::new(&text).map(|parsed| imports::required(&parsed)).unwrap_or_default() {
                let package = imports::distribution(&import.module);
                // A requirement is looked up under its own name.
                if !at_hand.contains(&import.module) && !declared.iter().any(|name| name.contains(&package)) {
                    add(
                        package,
                        import.module,
                        import.line,
                        false,
                        if import.is_dynamic { "dynamically imported" } else { "import" },
                    );
                }
            }
        } else {
            match read(&file.path).and_then(|text| requirements::read(&file.path, &text)) {
                Ok(all) => all.into_iter().for_each(|it| {
                    add(it.name.clone(), it.name, it.line, it.is_elsewhere, file.path.file_name().unwrap_or_default())
                }),
                Err(reason) => tally.not_checked(reason),
            }
        }
    }
    Ok(found.into_values().collect())
}

/// What the repository or the project's environment could provide an import with.
fn modules_at_hand(settings: &Settings, python: &Python) -> Result<HashSet<String>> {
    let inside =
        |folder: &Utf8Path| folder.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
    let interpreter = python::interpreter(settings, &settings.current_dir);
    let environment = interpreter.ancestors().nth(2).filter(|_| interpreter.is_absolute());
    let libraries = environment.into_iter().flat_map(|it| inside(&it.join("lib")).chain([it.join("Lib")]));
    let installed =
        libraries.flat_map(|it| inside(&it.join("site-packages"))).filter_map(|it| Some(it.file_name()?.to_owned()));
    let own = python.files()?.iter().flat_map(|file| file.iter()).map(str::to_owned);
    Ok(own.chain(installed).filter_map(|name| Some(name.split('.').next()?.to_owned())).collect())
}
