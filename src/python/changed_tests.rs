//! Finds the old tests that may have caught more than today's do.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use ruff_python_ast::Stmt;

use super::project::{Project, Role, is_python, is_test_file};
use super::syntax::{self, Parsed, range};
use crate::base::config::Settings;
use crate::base::text::contains_any;
use crate::engine::scope::{self, Scope};

/// Each is a file or folder from the root, with the path of one test function or with none for all its tests.
pub type ChangedTests = BTreeSet<(Utf8PathBuf, Option<String>)>;

pub fn find(settings: &Settings, scope: &Scope, project: &Project) -> Result<ChangedTests> {
    let edited = scope.files.iter().filter_map(|file| Some((file.old_path.as_ref()?, Some(&file.path))));
    let mut old_files: Vec<_> = edited.chain(scope.deleted.iter().map(|path| (path, None))).collect();
    old_files.retain(|(old, _)| is_python(old) && is_test_file(old) && old.starts_with(&project.folder));
    let mut changed = ChangedTests::new();
    if old_files.is_empty() {
        return Ok(changed);
    }
    let base = scope::base_overlay(settings, scope)?;
    for (path, new_path) in old_files {
        let Some(Ok(old)) = base.get(path).and_then(Option::as_deref).map(syntax::decode) else { continue };
        // pytest no longer collects a file that has lost its `test_`.
        let new = new_path.filter(|new| holds_tests(new) == holds_tests(path)).and_then(|it| project.sources.get(it));
        let new = new.filter(|source| source.role == Role::Test).map_or("", |source| &source.text);
        for function in weakened(&old, new) {
            changed.insert(if holds_tests(path) { (path.clone(), function) } else { (project.folder.clone(), None) });
        }
    }
    Ok(changed)
}

/// Any other file of test code may serve every test.
fn holds_tests(path: &Utf8Path) -> bool {
    path.file_name().is_some_and(|name| name.starts_with("test") || name.ends_with("_test.py"))
}

/// The test functions of `old` that `new` does not hold whole. `None` stands for a change that may affect any.
fn weakened(old: &str, new: &str) -> BTreeSet<Option<String>> {
    let Ok(old) = Parsed::new(old) else { return BTreeSet::new() };
    let Ok(new) = Parsed::new(new) else { return [None].into() };
    let (mut weakened, today) = (BTreeSet::new(), new.functions());
    // Of two functions with one name, the later hides the earlier.
    let today: HashMap<&str, _> = today.iter().map(|function| (&*function.path, function.definition)).collect();
    for function in old.functions() {
        let before = old.fingerprint(range(function.definition));
        let now = today.get(&*function.path).map(|definition| new.fingerprint(range(definition))).unwrap_or_default();
        let is_test = function.definition.name.starts_with("test");
        let was_appended_to = || {
            let [was, is] = [(&old, function.definition), (&new, today[&*function.path])]
                .map(|(parsed, it)| Vec::from_iter(it.body.iter().map(|it| parsed.fingerprint(range(it)))));
            is.starts_with(&was)
        };
        if now != before && !(is_test && now.starts_with(&before) && was_appended_to()) {
            weakened.insert(is_test.then_some(function.path));
        }
    }
    let (mut before, mut now) = (HashSet::new(), HashSet::new());
    other_statements(&old, old.body(), &mut before);
    other_statements(&new, new.body(), &mut now);
    let skips = |statement: &String| contains_any(statement, &["skip", "pytestmark", "collect_ignore", "__test__"]);
    if !before.is_subset(&now) || now.difference(&before).any(skips) {
        weakened.insert(None);
    }
    weakened
}

/// The fingerprints of all but functions, imports and docstrings.
fn other_statements(parsed: &Parsed, body: &[Stmt], found: &mut HashSet<String>) {
    for statement in syntax::without_docstring(body) {
        match statement {
            Stmt::FunctionDef(_) | Stmt::Import(_) | Stmt::ImportFrom(_) => {}
            Stmt::ClassDef(class) => {
                found
                    .insert(parsed.fingerprint(range(class).start..class.body.first().map_or(0, |it| range(it).start)));
                other_statements(parsed, &class.body, found);
            }
            _ => _ = found.insert(parsed.fingerprint(range(statement))),
        }
    }
}

#[test]
fn only_what_can_weaken_a_test_counts() {
    let old = "import m\nLIMIT = 3\ndef help(): return 1\nclass TestA:\n  def test_a(self):\n    assert m.f('x')\n";
    let (one, all) = (vec![Some("TestA.test_a".to_owned())], vec![None]);
    let cases = [
        ("'x')\n", "\"x\",)  # why\n    assert m.g()\ndef test_b(): pass\n", vec![]),
        ("import m", "import m, n\nOTHER = 1", vec![]),
        ("'x')", "'x') or True", one.clone()),
        ("    assert", "    return\n    assert", one.clone()),
        ("  def test_a", "  @skip\n  def test_a", one),
        ("return 1", "return 2", all.clone()),
        ("LIMIT = 3", "LIMIT = 4", all.clone()),
        ("import m", "import m\npytestmark = slow", all),
    ];
    for (from, to, expected) in cases {
        assert_eq!(Vec::from_iter(weakened(old, &old.replace(from, to))), expected, "{to}");
    }
}
