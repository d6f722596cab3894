//! Where a test goes, and how it is added to what is there.

use std::fs;
use std::io::ErrorKind;

use anyhow::{Context, Result, anyhow, ensure};
use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use cargo_metadata::Package;
use syn::Item;

use crate::base::config::{HEALED_TESTS, Settings};
use crate::base::files;
use crate::base::model::SynthesizedTest;
use crate::base::text::{indentation, line_end};
use crate::rust::cargo::manifest::Manifest;
use crate::rust::names::{GLOB, flatten_use};
use crate::rust::project::cfg::Cfg;
use crate::rust::project::{Project, Role};
use crate::rust::syntax;

/// The file that the user named for tests, from the root.
pub fn chosen_file(settings: &Settings) -> Result<Option<Utf8PathBuf>> {
    let Some(given) = &settings.heal.write_to else { return Ok(None) };
    let path = given.strip_prefix(&settings.root).unwrap_or(given);
    let path: Utf8PathBuf = path.components().filter(|part| *part != Utf8Component::CurDir).collect();
    let whole = settings.root.join(&path);
    let real = whole.ancestors().find_map(|part| dunce::canonicalize(part).ok());
    ensure!(
        path.components().all(|part| matches!(part, Utf8Component::Normal(_)))
            && real.is_some_and(|real| real.starts_with(&settings.root))
            && path.extension() == Some("rs")
            && !whole.is_dir(),
        "cannot write tests to {given}: name a .rs file inside the repository, such as {HEALED_TESTS}"
    );
    Ok(Some(path.as_str().replace('\\', "/").into()))
}

fn folder_of(settings: &Settings, package: &Package) -> Utf8PathBuf {
    package
        .manifest_path
        .parent()
        .and_then(|folder| folder.strip_prefix(&settings.root).ok())
        .unwrap_or("".into())
        .into()
}

/// The file for tests of a package's public items: the chosen one, if it is that package's.
pub fn public_file(settings: &Settings, project: &Project, package: &Package) -> Result<Utf8PathBuf> {
    let is_own = |file: &Utf8PathBuf| {
        project.workspace.owner(&settings.root.join(file)).is_some_and(|owner| owner.id == package.id)
    };
    let usual = || folder_of(settings, package).join(HEALED_TESTS).as_str().replace('\\', "/").into();
    Ok(chosen_file(settings)?.filter(is_own).unwrap_or_else(usual))
}

pub fn is_module(project: &Project, file: &Utf8Path) -> bool {
    project.source(file).is_some_and(|source| source.role == Role::Product)
}

pub fn read(root: &Utf8Path, file: &Utf8Path) -> Result<String> {
    match fs::read_to_string(root.join(file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        read => read.with_context(|| format!("cannot read {file}")),
    }
}

/// How Cargo comes to run a file of tests.
pub struct TestTarget {
    /// `None` if the file is a module of some target.
    pub name: Option<String>,
    /// The manifest and its new text, if Cargo would not find the file unless told.
    pub manifest: Option<(Utf8PathBuf, String)>,
}

pub fn test_target(settings: &Settings, project: &Project, file: &Utf8Path) -> Result<TestTarget> {
    let package =
        project.workspace.owner(&settings.root.join(file)).with_context(|| format!("{file} lies in no package"))?;
    let known = package.targets.iter().find(|target| target.src_path == settings.root.join(file));
    if known.is_some() || project.source(file).is_some() {
        return Ok(TestTarget { name: known.filter(|it| it.is_test()).map(|it| it.name.clone()), manifest: None });
    }
    let (folder, name) = (folder_of(settings, package), file.file_stem().unwrap_or_default());
    let (within, manifest) = (file.strip_prefix(&folder)?, folder.join("Cargo.toml"));
    let text = read(&settings.root, &manifest)?;
    let finds_tests = Manifest::of(Some(text.clone())).discovers("test");
    let quoted = toml::Value::from;
    let entry = format!("[[test]]\nname = {}\npath = {}", quoted(name), quoted(within.as_str()));
    let listed: Option<String> =
        (!finds_tests || within.parent() != Some("tests".into())).then(|| after(&text, &entry));
    if let Some(listed) = &listed {
        let fits = listed.parse::<toml::Table>().is_ok();
        ensure!(fits, "Cargo would not run {file}; list it as a test in {manifest}");
    }
    Ok(TestTarget { name: Some(name.to_owned()), manifest: listed.map(|text| (manifest, text)) })
}

/// `text` as it is, a blank line, then `added`.
pub fn after(text: &str, added: &str) -> String {
    let ends = text[text.trim_end().len()..].matches('\n').count();
    let gap = "\n".repeat(if text.trim().is_empty() { 0 } else { 2usize.saturating_sub(ends) });
    text.to_owned() + &format!("{gap}{added}\n").replace('\n', line_end(text))
}

/// The inline module that is compiled for all tests and only for them.
fn test_block(file: &syn::File) -> Option<&syn::ItemMod> {
    let modules = file.items.iter().filter_map(|item| if let Item::Mod(it) = item { Some(it) } else { None });
    let is_plain =
        |module: &&syn::ItemMod| module.content.is_some() && Cfg::of(&module.attrs).conditions.iter().eq(["cfg(test)"]);
    modules.filter(is_plain).min_by_key(|module| !module.ident.to_string().starts_with("test"))
}

/// Whether the block that `in_module` adds to has `use super::*`.
pub fn tests_see_parent(text: &str) -> bool {
    let Ok(parsed) = syntax::parse(text) else { return false };
    let items = test_block(&parsed.file).into_iter().flat_map(|block| &block.content).flat_map(|(_, items)| items);
    let mut imports = items.flat_map(|item| if let Item::Use(it) = item { flatten_use(&it.tree) } else { Vec::new() });
    imports.any(|(name, path)| name == GLOB && path == ["super"])
}

/// `text` with `tests` at the end of its `#[cfg(test)]` block, or in a new one.
pub fn in_module(text: &str, tests: &str) -> Result<String> {
    let parsed = syntax::parse(text).map_err(|error| anyhow!("it does not parse: {}", error.message))?;
    let unit = if tests.contains("\n\t") { "\t" } else { tests.split("{\n").nth(1).map_or("    ", indentation) };
    let indent = |line: &str| if line.is_empty() { String::new() } else { format!("{unit}{line}") };
    let tests = tests.lines().map(indent).collect::<Vec<String>>().join("\n");
    let Some(block) = test_block(&parsed.file) else {
        let is_taken = parsed.file.items.iter().any(|item| matches!(item, Item::Mod(it) if it.ident == "tests"));
        let name = if is_taken { "healed_tests" } else { "tests" };
        return Ok(after(text, &format!("#[cfg(test)]\nmod {name} {{\n{tests}\n}}")));
    };
    let brace = parsed.range(block).end - 1;
    let head = text[..brace].trim_end();
    let gap = if head.ends_with('{') { "\n" } else { "\n\n" };
    let close = if text[head.len()..brace].contains('\n') { "" } else { "\n" };
    Ok([head, &format!("{gap}{tests}{close}").replace('\n', line_end(text)), &text[head.len()..]].concat())
}

/// What `append` did to one file.
pub enum Written {
    Tests(Utf8PathBuf, usize),
    /// This manifest now lists that file.
    Listed(Utf8PathBuf, Utf8PathBuf),
}

/// Adds the tests to their files, apart from any that are there already.
pub fn append(settings: &Settings, projects: &[Project], tests: &[&SynthesizedTest]) -> Result<Vec<Written>> {
    add_tests(settings, projects, tests, &|file| read(&settings.root, file), &mut |file, text| {
        files::write(settings.root.join(file), text).with_context(|| format!("cannot write {file}"))
    })
}

/// The same for files that `read` and `write` stand for, such as an editor's buffers.
pub fn add_tests(
    settings: &Settings,
    projects: &[Project],
    tests: &[&SynthesizedTest],
    read: &dyn Fn(&Utf8Path) -> Result<String>,
    write: &mut dyn FnMut(&Utf8Path, &str) -> Result<()>,
) -> Result<Vec<Written>> {
    let files: std::collections::BTreeSet<&Utf8Path> = tests.iter().map(|it| Utf8Path::new(&it.destination)).collect();
    let mut written: Vec<Written> = Vec::new();
    for file in files {
        let text = read(file)?;
        let is_new =
            |test: &&&SynthesizedTest| test.destination == file && !text.contains(&format!("fn {}(", test.test_name));
        let new: Vec<&SynthesizedTest> = tests.iter().filter(is_new).copied().collect();
        let home =
            |project: &&Project| new.first().is_some_and(|it| project.source(it.target_file.as_str().into()).is_some());
        let Some(project) = projects.iter().find(home) else { continue };
        let code = new.iter().map(|test| test.test_code.as_str()).collect::<Vec<&str>>().join("\n\n");
        if is_module(project, file) {
            write(file, &in_module(&text, &code).with_context(|| format!("cannot add tests to {file}"))?)?;
        } else {
            let target = test_target(settings, project, file)?;
            write(file, &after(&text, &code))?;
            if let Some((manifest, text)) = target.manifest {
                write(&manifest, &text)?;
                written.push(Written::Listed(manifest, file.to_owned()));
            }
        }
        written.push(Written::Tests(file.to_owned(), new.len()));
    }
    Ok(written)
}
