//! Finds the source of the tests that failed, so that a later change to one of them can be seen.

use std::collections::{BTreeSet, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::edit::Edit;
use super::files;
use super::lexer::Language;
use super::outline::{EXAMPLE, Outline, Sources};
use crate::system::runner_output::Failure;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct TestCode {
    pub file: Utf8PathBuf,
    /// The function or title. Without one, the hash is of the whole file.
    pub name: Option<String>,
    pub hash: String,
}

impl TestCode {
    /// The lines, from 0, where the test stands now; or why it is no longer there.
    pub(super) fn locate(&self, sources: &mut Sources) -> Result<std::ops::Range<usize>, String> {
        let what = match self.name.as_deref() {
            Some(EXAMPLE) => format!("the documentation example in {}", self.file),
            Some(name) => format!("the test `{name}` in {}", self.file),
            None => format!("the test file {}", self.file),
        };
        let outline = sources.get(&self.file).ok_or_else(|| format!("{what} is gone"))?;
        let found = match &self.name {
            Some(name) if outline.lines_defining(name).is_empty() => return Err(format!("{what} is gone")),
            Some(name) => {
                let mut lines = outline.lines_defining(name).iter();
                lines.find(|&&at| outline.block_hash(at) == self.hash).map(|&at| outline.block(at))
            }
            None => (outline.file_hash() == self.hash).then(|| 0..outline.lines.len()),
        };
        found.ok_or_else(|| format!("{what} has changed"))
    }

    fn block(file: &Utf8Path, outline: &Outline, name: &str, line: usize) -> TestCode {
        TestCode { file: file.to_owned(), name: Some(name.to_owned()), hash: outline.block_hash(line) }
    }
}

/// Looks for tests in an unchanged tree.
pub(super) struct Finder<'a> {
    sources: Sources<'a>,
    /// Where the command ran, from the root.
    folder: &'a Utf8Path,
    edits: &'a [Edit],
    code_files: Vec<Utf8PathBuf>,
}

impl<'a> Finder<'a> {
    pub fn new(root: &'a Utf8Path, folder: &'a Utf8Path, edits: &'a [Edit]) -> Finder<'a> {
        let is_code = |path: &Utf8PathBuf| Language::of(path.extension()) != Language::Unknown;
        Finder {
            sources: Sources::new(root),
            folder,
            edits,
            code_files: files::walk(root, "".into()).filter(is_code).collect(),
        }
    }

    /// The definitions of a failed test. Where several fit equally well, all are taken.
    pub fn test(&mut self, failure: &Failure) -> Vec<TestCode> {
        let hint = failure.file.as_deref().and_then(|file| self.existing(file));
        if let (Some(line), Some(file)) = (failure.example_line, &hint) {
            return self.example(file, line).into_iter().collect();
        }
        // The cases of a parameterised test are named below its function, so each outer name gets its turn.
        for (depth, name) in failure.path.iter().enumerate().rev() {
            let mut ranked: Vec<(usize, TestCode)> = Vec::new();
            for file in &self.code_files {
                let Some(outline) = self.sources.get(file) else { continue };
                for &line in outline.lines_defining(name) {
                    let parts = file.iter().map(|part| part.split('.').next().unwrap_or(part));
                    let around: HashSet<&str> = outline.enclosing_names(line).chain(parts).collect();
                    let shared = failure.path[..depth].iter().filter(|outer| around.contains(outer.as_str())).count();
                    let is_test = file.extension() != Some("rs") || outline.is_marked_as_test(line);
                    // A Rust panic may lie in any file, and the other runners name the test's own.
                    let weight = if file.extension() == Some("rs") { 1 } else { 100 };
                    let rank: usize = 2 * shared + weight * usize::from(hint.as_ref() == Some(file));
                    ranked.extend(is_test.then(|| (rank, TestCode::block(file, &outline, name, line))));
                }
            }
            if let Some(best) = ranked.iter().map(|(rank, _)| *rank).max() {
                return ranked.into_iter().filter(|(rank, _)| *rank == best).map(|(_, test)| test).collect();
            }
        }
        // A macro or a loop made the test.
        hint.and_then(|file| self.whole(&file)).into_iter().collect()
    }

    /// `line` is where the example stood in the mutated file.
    fn example(&mut self, file: &Utf8Path, line: usize) -> Option<TestCode> {
        let outline = self.sources.get(file)?;
        let mutated = |at: usize| {
            let above = self.edits.iter().filter(|edit| edit.file == file && edit.line <= at);
            above.fold(at + 1, |line, edit| (line + edit.after.len()).saturating_sub(edit.before.len()))
        };
        let start = outline.lines_defining(EXAMPLE).iter().min_by_key(|&&at| mutated(at).abs_diff(line))?;
        Some(TestCode::block(file, &outline, EXAMPLE, *start))
    }

    /// For a failure without a test to be found: the files that the command names, and test files in its output.
    pub fn files_named(&mut self, command: &[String], output: &str) -> Vec<TestCode> {
        fn words(text: &str) -> impl Iterator<Item = &str> {
            text.split(|c: char| c.is_whitespace() || "\"'():;,=<>&|".contains(c))
        }
        let is_test = |word: &&str| ["test", "spec"].iter().any(|sign| word.to_lowercase().contains(sign));
        let named = command.iter().flat_map(|argument| [argument.as_str()].into_iter().chain(words(argument)));
        let names: BTreeSet<&str> = named.chain(words(output).filter(is_test)).collect();
        let paths: BTreeSet<Utf8PathBuf> = names.into_iter().filter_map(|name| self.existing(name)).collect();
        let edits = self.edits;
        // Mutated files are watched line by line, and dependencies are not the project's tests.
        let is_own = |path: &&Utf8PathBuf| {
            edits.iter().all(|edit| edit.file != **path)
                && !path.ancestors().any(|folder| files::is_foreign(self.sources.root.join(folder).as_std_path()))
        };
        let paths: Vec<&Utf8PathBuf> = paths.iter().filter(is_own).collect();
        paths.into_iter().filter_map(|path| self.whole(path)).collect()
    }

    fn whole(&mut self, file: &Utf8Path) -> Option<TestCode> {
        Some(TestCode { file: file.to_owned(), name: None, hash: self.sources.get(file)?.file_hash() })
    }

    /// A file as a runner names it: from its folder, or from one above.
    fn existing(&self, name: &str) -> Option<Utf8PathBuf> {
        let root = self.sources.root;
        let name = name.strip_prefix("{root}/").unwrap_or(name);
        let path = self.folder.ancestors().map(|folder| folder.join(name)).find(|path| root.join(path).is_file())?;
        files::inside(root, &path).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_leads_to_the_test_and_not_to_its_namesakes() {
        let (_folder, root) = files::tree(&[
            (
                "src/cart.rs",
                "fn total() {}\nmod tests {\n    #[test]\n    fn total() {}\n    #[rstest]\n    fn sums() {}\n}\n",
            ),
            ("src/tax.rs", "mod tests {\n    #[test]\n    fn total() {}\n}\ncases!(made);\n"),
            ("a/test_x.py", "def test_a(): pass\n"),
            ("b/test_x.py", "def test_a(): pass\n"),
            ("node_modules/m/test.js", "test('t', () => {})\n"),
            ("run.sh", "true\n"),
        ]);
        let mut finder = Finder::new(&root, "".into(), &[]);
        let cases: [(&str, Option<&str>, &[&str]); 6] = [
            ("cart::tests::total", Some("src/tax.rs"), &["src/cart.rs total"]),
            ("tests::total", None, &["src/cart.rs total", "src/tax.rs total"]),
            ("tests::sums::case_2", None, &["src/cart.rs sums"]),
            ("made", Some("src/tax.rs"), &["src/tax.rs "]),
            ("test_a", Some("b/test_x.py"), &["b/test_x.py test_a"]),
            ("t", None, &[]),
        ];
        let show = |tests: Vec<TestCode>| -> Vec<String> {
            tests.into_iter().map(|test| format!("{} {}", test.file, test.name.unwrap_or_default())).collect()
        };
        for (name, file, expected) in cases {
            let path = name.split("::").map(str::to_owned).collect();
            let failure = Failure { path, file: file.map(str::to_owned), ..Failure::default() };
            assert_eq!(show(finder.test(&failure)), expected, "{name}");
        }
        let command = ["sh", "-c", "./run.sh >log"].map(str::to_owned);
        let named =
            finder.files_named(&command, "File \"a/test_x.py\", line 1 at (node_modules/m/test.js:1) src/tax.rs");
        assert_eq!(show(named), ["a/test_x.py ", "run.sh "]);
    }
}
