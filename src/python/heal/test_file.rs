//! A file of tests: its imports and definitions, and how a test is added to it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use ruff_python_ast::{Alias, Stmt, StmtClassDef};

use crate::base::collections::grouped;
use crate::base::model::SynthesizedTest;
use crate::base::text::{indentation, line_end, with_additions, words};
use crate::heal::margin;
use crate::python::syntax::{Parsed, range};

pub struct TestFile {
    pub path: Utf8PathBuf,
    /// For each imported name, the statements that import only that.
    imports: BTreeMap<String, Vec<String>>,
    /// All the words of the statements that are neither imports nor tests, and the names that they define.
    defined: BTreeSet<String>,
    /// The functions that assert and are no tests.
    pub checkers: BTreeSet<String>,
    /// The path of each test in the file, with its text at the margin.
    pub tests: Vec<(String, String)>,
    /// The last names of the bases of each class.
    bases: BTreeMap<String, Vec<String>>,
}

impl TestFile {
    pub fn new(path: &Utf8Path, parsed: &Parsed) -> TestFile {
        let (mut imports, mut defined, mut bases) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
        for statement in parsed.body() {
            let mut import = |start: String, aliases: &[Alias]| {
                for alias in aliases {
                    let name = alias.asname.as_ref().unwrap_or(&alias.name).split('.').next().unwrap_or_default();
                    imports.push((name.to_owned(), format!("{start}import {}", parsed.source(alias))));
                }
            };
            match statement {
                Stmt::Import(it) => import(String::new(), &it.names),
                Stmt::ImportFrom(it) => {
                    let module = it.module.as_ref().map_or("", |it| it.as_str());
                    import(format!("from {}{module} ", ".".repeat(it.level as usize)), &it.names);
                }
                Stmt::FunctionDef(it) => _ = defined.insert(it.name.to_string()),
                Stmt::ClassDef(it) => {
                    defined.insert(it.name.to_string());
                    let names = it.bases().iter().filter_map(|base| words(parsed.source(base)).next_back());
                    bases.insert(it.name.to_string(), names.map(str::to_owned).collect());
                }
                Stmt::Assign(it) => {
                    defined.extend(it.targets.iter().flat_map(|it| words(parsed.source(it))).map(str::to_owned))
                }
                Stmt::Expr(_) => {}
                other => defined.extend(words(parsed.source(other)).map(str::to_owned)),
            }
        }
        let (tests, helpers): (Vec<_>, Vec<_>) =
            parsed.functions().into_iter().partition(|it| it.definition.name.starts_with("test"));
        let checks = helpers.iter().map(|it| it.definition).filter(|it| parsed.source(*it).contains("assert"));
        let at_margin = |bytes: Range<usize>| {
            let margin = margin_at(parsed.text, bytes.start);
            let strings = parsed.tokens(bytes.clone()).map(|it| it.start - bytes.start..it.end - bytes.start);
            margin::moved(&parsed.text[bytes.clone()], &Vec::from_iter(strings), margin, "").replace("\r\n", "\n")
        };
        TestFile {
            path: path.to_owned(),
            imports: grouped(imports),
            defined,
            bases,
            checkers: checks.map(|it| it.name.to_string()).collect(),
            tests: tests.into_iter().map(|it| (it.path, at_margin(range(it.definition)))).collect(),
        }
    }

    /// Its own tests and those that its classes inherit from any of `all`, each with the file that defines it.
    pub fn all_tests<'a>(&'a self, all: &'a [TestFile]) -> Vec<(String, &'a str, &'a TestFile)> {
        let mut tests: Vec<_> = self.tests.iter().map(|(path, code)| (path.clone(), code.as_str(), self)).collect();
        for (class, bases) in &self.bases {
            let (mut pending, mut seen) = (bases.clone(), BTreeSet::new());
            while let Some(base) = pending.pop() {
                let home = [self].into_iter().chain(all).find(|file| file.bases.contains_key(&base));
                let Some(home) = home.filter(|_| seen.insert(base.clone())) else { continue };
                pending.extend(home.bases[&base].iter().cloned());
                for (path, code) in &home.tests {
                    let own = path.strip_prefix(&format!("{base}.")).map(|name| format!("{class}.{name}"));
                    tests.extend(
                        own.filter(|own| tests.iter().all(|it| it.0 != *own)).map(|own| (own, code.as_str(), home)),
                    );
                }
            }
        }
        tests
    }

    /// The imports of `home` that `code` needs here, each with the name that it binds.
    pub fn missing_imports<'a>(&self, home: &'a TestFile, code: &str) -> Vec<(&'a String, &'a String)> {
        let is_missing = |name: &String| words(code).any(|word| word == name) && self.spell("", name).is_none();
        home.imports
            .iter()
            .filter(|(name, all)| is_missing(name) && all.len() == 1)
            .map(|it| (it.0, &it.1[0]))
            .collect()
    }

    /// How this file can name what `module` defines as `name`, if it imports that or the module.
    pub fn spell(&self, module: &str, name: &str) -> Option<String> {
        let (last, has) = (module.rsplit('.').next().unwrap_or(module), |name: &str| self.imports.contains_key(name));
        match () {
            _ if module == "builtins" || has(name) || self.defined.contains(name) => Some(name.to_owned()),
            _ if has(last) && !last.starts_with(char::is_uppercase) => Some(format!("{last}.{name}")),
            _ => None,
        }
    }

    /// The imports that `code` needs in another file. `None` if it needs anything else of this one.
    pub fn imports_for(&self, code: &str) -> Option<BTreeSet<&str>> {
        let names: BTreeSet<&str> = words(code).collect();
        let needs_file =
            self.imports.contains_key("*") || self.defined.iter().any(|it| names.contains(&**it) || it == "pytestmark");
        let used = self.imports.iter().filter(|(name, _)| names.contains(&***name));
        (!needs_file).then(|| used.flat_map(|(_, all)| all).map(String::as_str).collect())
    }
}

fn margin_at(text: &str, byte: usize) -> &str {
    indentation(text[..byte].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}'))
}

/// `text` with each grown test after its origin.
fn beside(text: &str, tests: &[&SynthesizedTest]) -> Result<String> {
    let parsed = Parsed::new(text).map_err(|error| anyhow!("it does not parse: {error}"))?;
    let (functions, mut additions) = (parsed.functions(), Vec::new());
    for (origin, code) in tests.iter().filter_map(|test| Some((test.grown_from.as_deref()?, &*test.test_code))) {
        // An inherited test has no text here, so its copy goes to the end of the class.
        let is_owner = |it: &&StmtClassDef| origin.split_once('.').is_some_and(|(class, _)| it.name.as_str() == class);
        let last_member =
            parsed.body().iter().filter_map(Stmt::as_class_def_stmt).rfind(is_owner).and_then(|it| it.body.last());
        let found =
            functions.iter().rfind(|it| it.path == origin).map(|it| range(it.definition)).or(last_member.map(range));
        let bytes = found.with_context(|| format!("it no longer has the test `{origin}`; check again"))?;
        let margin = margin_at(text, bytes.start);
        let end = text[bytes.end..].find(['\r', '\n']).map_or(text.len(), |at| bytes.end + at);
        let strings = Parsed::new(code).map(|it| Vec::from_iter(it.tokens(0..code.len()))).unwrap_or_default();
        let gap = if margin.is_empty() { "\n\n\n" } else { "\n\n" };
        let added = format!("{gap}{}", margin::moved(code, &strings, "", margin));
        additions.push((end, added.replace('\n', line_end(text))));
    }
    Ok(with_additions(text, additions))
}

/// `text` with `tests` in it. The imports that a test starts with join those at the top of the file.
pub fn with_tests(text: &str, tests: &[&SynthesizedTest]) -> Result<String> {
    let mut text = beside(text, tests)?;
    for test in tests.iter().filter(|test| test.grown_from.is_none()) {
        let (imports, code) = test.test_code.split_at(test.test_code.find('#').unwrap_or(0));
        let new = imports.lines().filter(|line| !line.is_empty() && text.lines().all(|known| known != *line));
        let new: String = new.map(|line| format!("{line}{}", line_end(&text))).collect();
        let parsed = Parsed::new(&text).map_err(|error| anyhow!("it does not parse: {error}"))?;
        let head =
            parsed.body().iter().take_while(|it| it.is_import_stmt() || it.is_import_from_stmt() || it.is_expr_stmt());
        let end = head
            .last()
            .map_or(0, |it| text[range(it).end..].find('\n').map_or(text.len(), |at| range(it).end + at + 1));
        let (before, after) = text.split_at(end.max(text.len() - text.trim_start_matches('\u{feff}').len()));
        let newline = if before.ends_with('\n') || end == 0 { "" } else { line_end(&text) };
        let whole = format!("{before}{newline}{new}{after}");
        let gap = if whole.trim().is_empty() { "" } else { "\n\n\n" };
        text = whole.trim_end().to_owned() + &format!("{gap}{code}\n").replace('\n', line_end(&whole));
    }
    Ok(text)
}

#[test]
fn a_test_goes_beside_its_origin_or_to_the_end_with_its_imports_on_top() {
    let test = |grown_from: Option<&str>, code: &str| SynthesizedTest {
        grown_from: grown_from.map(Into::into),
        test_code: code.into(),
        ..Default::default()
    };
    let text = "import os\n\n\nclass T:\n    def test_a(self):\n        pass  # why\n\n    x = 1\n";
    let tests = [
        test(Some("T.test_a"), "def test_b(self):\n    s = '''\n'''"),
        test(None, "import os\nimport re\n\n\n# c\ndef test_c(): pass"),
    ];
    let expected = "import os\nimport re\n\n\nclass T:\n    def test_a(self):\n        pass  # why\n\n    def test_b(self):\n        s = '''\n'''\n\n    x = 1\n\n\n# c\ndef test_c(): pass\n";
    for end in ["\n", "\r\n"] {
        assert_eq!(with_tests(&text.replace('\n', end), &[&tests[0], &tests[1]]).unwrap(), expected.replace('\n', end));
    }
    assert_eq!(with_tests("", &[&tests[1]]).unwrap(), "import os\nimport re\n\n\n# c\ndef test_c(): pass\n");
}
