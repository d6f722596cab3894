//! Where a test goes, and how it is added to what is there.

use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Package;
use itertools::Itertools;
use proc_macro2::TokenTree;
use syn::Item;

use super::format;
use crate::base::config::Settings;
use crate::base::model::SynthesizedTest;
use crate::base::paths::from_root;
use crate::base::text::{indentation, line_end, with_additions};
use crate::heal::place::{chosen_file, read, usual_file};
use crate::rust::cargo::manifest::Manifest;
use crate::rust::names::{GLOB, child, flatten_use, last_name};
use crate::rust::project::cfg::Cfg;
use crate::rust::project::{Project, Role};
use crate::rust::syntax::{self, ItemKind};

fn folder_of(settings: &Settings, package: &Package) -> Utf8PathBuf {
    package.manifest_path.parent().and_then(|folder| from_root(&settings.root, folder)).unwrap_or_default()
}

/// The file for tests of a package's public items: the chosen one, if it is that package's.
pub fn public_file(settings: &Settings, project: &Project, package: &Package) -> Result<Utf8PathBuf> {
    let is_own = |file: &Utf8PathBuf| {
        file.extension() == Some("rs")
            && project.workspace.owner(&settings.root.join(file)).is_some_and(|owner| owner.id == package.id)
    };
    Ok(chosen_file(settings)?.filter(is_own).unwrap_or_else(|| usual_file(&folder_of(settings, package), "rs")))
}

pub fn is_module(project: &Project, file: &Utf8Path) -> bool {
    project.source(file).is_some_and(|source| source.role == Role::Product)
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
    let tests = tests.lines().map(indent).join("\n");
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

/// A test function, or a call of a macro that starts with a name and so may write one.
pub struct TestItem<'a> {
    pub item: syntax::Item<'a>,
    pub name: String,
    pub name_bytes: Range<usize>,
    /// Within its file.
    pub path: String,
    pub bytes: Range<usize>,
}

pub fn is_test(item: &syntax::Item) -> bool {
    item.attributes.iter().any(|attribute| last_name(attribute.path()).ends_with("test"))
}

pub fn tests_in(parsed: &syntax::Parsed) -> Vec<TestItem<'_>> {
    let items = syntax::items(parsed).into_iter().filter(|item| !item.context.is_local && item.context.node.is_some());
    let tests = items.filter_map(|item| {
        let name = match item.kind {
            ItemKind::Function(function) if is_test(&item) => function.signature.ident.clone(),
            ItemKind::Macro(call) => match &Vec::from_iter(call.tokens.clone().into_iter().take(2))[..] {
                [TokenTree::Ident(name), TokenTree::Punct(comma)] if comma.as_char() == ',' => name.clone(),
                _ => return None,
            },
            _ => return None,
        };
        let (name_bytes, name, bytes) = (parsed.range(&name), name.to_string(), parsed.range(item.tokens));
        Some(TestItem { path: child(&item.context.modules, &name).join("::"), item, name, name_bytes, bytes })
    });
    tests.collect()
}

/// The path of each test in `text`, and the byte after it, in order.
pub fn test_ends(text: &str) -> Result<Vec<(String, usize)>> {
    let parsed = syntax::parse(text).map_err(|error| anyhow!("it does not parse: {}", error.message))?;
    Ok(tests_in(&parsed).into_iter().map(|test| (test.path, test.bytes.end)).collect())
}

/// `text` with each test after the one that has that path.
fn beside(text: &str, tests: &[(&str, &str)]) -> Result<String> {
    let (ends, mut additions) = (test_ends(text)?, Vec::new());
    for (origin, test) in tests {
        let found = ends.iter().find(|(path, _)| path == origin);
        let &(_, end) = found.with_context(|| format!("it no longer has the test `{origin}`; check again"))?;
        let rest = text[end..].split(['\r', '\n']).next().unwrap_or_default();
        let at = if rest.trim_start().starts_with("//") { end + rest.len() } else { end };
        let margin = indentation(text[..end].rsplit('\n').next().unwrap_or_default());
        additions.push((at, format!("\n\n{}", format::at_margin(test, "", margin)).replace('\n', line_end(text))));
    }
    Ok(with_additions(text, additions))
}

/// The new text of `file`, which holds `text` now, with `tests` in it. A manifest may have to change too.
pub fn with_tests(
    settings: &Settings,
    project: &Project,
    (file, text): (&Utf8Path, &str),
    tests: &[&SynthesizedTest],
) -> Result<(String, Option<(Utf8PathBuf, String)>)> {
    let grown = Vec::from_iter(tests.iter().filter_map(|test| Some((test.grown_from.as_deref()?, &*test.test_code))));
    let text = if grown.is_empty() { text.to_owned() } else { beside(text, &grown)? };
    let others = tests.iter().filter(|test| test.grown_from.is_none());
    let code = others.map(|test| test.test_code.as_str()).join("\n\n");
    Ok(match () {
        _ if code.is_empty() => (text, None),
        _ if is_module(project, file) => (in_module(&text, &code)?, None),
        _ => (after(&text, &code), test_target(settings, project, file)?.manifest),
    })
}
