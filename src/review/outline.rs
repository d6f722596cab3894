//! The shape of a source file in any language: which lines nest in which, and what they define.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::files;
use super::lexer::{Language, Lexed, Lexer, Within};
use crate::base::model::digest;
use crate::base::text::{BYTE_ORDER_MARK, words};

/// The name that the fences of documentation examples are filed under.
pub(super) const EXAMPLE: &str = "```";
const DEFINERS: [&str; 12] =
    ["fn", "def", "function", "func", "fun", "sub", "void", "class", "mod", "struct", "enum", "trait"];
const TEST_CALLS: [&str; 6] = ["test", "it", "describe", "suite", "specify", "context"];
/// Only this many enclosing blocks bear on a test, which keeps the work linear.
const NESTING_LIMIT: usize = 16;

pub(super) struct Line {
    /// Without the white space around it.
    pub text: String,
    lexed: Lexed,
    indent: usize,
    parent: Option<usize>,
    /// Where the block that this line opens ends, exclusive.
    end: usize,
    /// What it defines, or the title of the test that it opens.
    name: Option<String>,
    /// The innermost line that has a name and holds this one; perhaps itself.
    definition: Option<usize>,
}

/// Lines count from 0 here.
pub(super) struct Outline {
    pub lines: Vec<Line>,
    language: Language,
    by_text: HashMap<String, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Outline {
    pub fn new(path: &Utf8Path, text: &str) -> Outline {
        let language = Language::of(path.extension());
        let mut outline = Outline { lines: Vec::new(), language, by_text: HashMap::new(), by_name: HashMap::new() };
        let mut lexer = Lexer::new(language);
        let mut open: Vec<usize> = Vec::new();
        let mut code_end: usize = 0;
        for (index, raw) in text.trim_start_matches(BYTE_ORDER_MARK).lines().enumerate() {
            let lexed = lexer.line(raw);
            let indent = raw.len() - raw.trim_start().len();
            let is_code = !lexed.code.is_empty() && !matches!(lexed.starts, Within::Text { .. });
            let continues = lexed.code.starts_with(['{', '}', ')', ']']) || lexed.code == "where";
            while let Some(&last) = open.last().filter(|_| is_code) {
                let header = &mut outline.lines[last];
                let holds = indent > header.indent || lexed.depth > header.lexed.depth;
                if holds || (continues && indent == header.indent && lexed.depth == header.lexed.depth) {
                    break;
                }
                header.end = code_end;
                open.pop();
            }
            code_end = if lexed.code.is_empty() { code_end } else { index + 1 };
            let (text, parent) = (raw.trim().to_owned(), open.last().copied());
            let definition = parent.and_then(|parent| outline.lines[parent].definition);
            outline.push(Line { text, lexed, indent, parent, end: index + 1, name: None, definition });
            open.extend((is_code && !continues).then_some(index));
        }
        open.into_iter().for_each(|last| outline.lines[last].end = code_end);
        outline
    }

    fn push(&mut self, line: Line) {
        let index = self.lines.len();
        let words: Vec<&str> = words(&line.lexed.bare).collect();
        let defined = words.windows(2).filter(|pair| DEFINERS.contains(&pair[0])).map(|pair| pair[1].to_owned());
        let mut names: Vec<(usize, String)> = defined.map(|name| (index, name)).collect();
        if let Some(title) = &line.lexed.first_string {
            // A long title stands on the line after its call.
            let wrapped = line.parent.filter(|&parent| parent + 1 == index && self.lines[parent].text.ends_with('('));
            let call =
                if is_test_call(&line) { Some(index) } else { wrapped.filter(|&at| is_test_call(&self.lines[at])) };
            names.extend(call.map(|call| (call, title.clone())));
        }
        if is_fence(&line) {
            self.by_name.entry(EXAMPLE.to_owned()).or_default().push(index);
        }
        self.by_text.entry(line.text.clone()).or_default().push(index);
        self.lines.push(line);
        for (at, name) in names {
            self.by_name.entry(name.clone()).or_default().push(at);
            self.lines[at].name = Some(name);
            self.lines[at].definition = Some(at);
        }
    }

    pub fn lines_reading(&self, text: &str) -> &[usize] {
        self.by_text.get(text).map_or(&[], Vec::as_slice)
    }

    pub fn lines_defining(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The name of the definition that holds a line. Code that is commented out has left it.
    pub fn within(&self, index: usize) -> &str {
        let line = &self.lines[index];
        match line.lexed.starts {
            Within::Comment => "/*",
            _ => line.definition.and_then(|at| self.lines[at].name.as_deref()).unwrap_or_default(),
        }
    }

    /// The lines of the definition that holds `lines`, or else those lines.
    pub fn around(&self, lines: Range<usize>) -> Range<usize> {
        let block = self.lines[lines.start].definition.map_or(lines.clone(), |at| self.block(at));
        block.start..block.end.max(lines.end)
    }

    pub fn enclosing_names(&self, index: usize) -> impl Iterator<Item = &str> {
        self.ancestors(index).filter_map(|at| self.lines[at].name.as_deref())
    }

    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.lines[index].parent, |&at| self.lines[at].parent).take(NESTING_LIMIT)
    }

    /// The lines of the definition or example that starts at `index`, with its attributes and decorators.
    pub fn block(&self, index: usize) -> Range<usize> {
        if is_fence(&self.lines[index]) {
            let length = self.lines[index + 1..].iter().position(is_fence);
            return index..length.map_or(self.lines.len(), |length| index + length + 2);
        }
        let parent = self.lines[index].parent;
        let mut start = index;
        for above in (0..index).rev().take_while(|&above| Some(above) != parent) {
            let Line { lexed: Lexed { code, .. }, end, .. } = &self.lines[above];
            if self.lines[above].parent == parent && !code.is_empty() {
                let is_attribute = code.starts_with('@') || code.starts_with("#[");
                if !is_attribute || self.lines[above..*end].iter().any(|line| line.name.is_some()) {
                    break;
                }
                start = above;
            }
        }
        start..self.lines[index].end
    }

    /// Whether an attribute or decorator of the definition at `index` speaks of a test.
    pub fn is_marked_as_test(&self, index: usize) -> bool {
        let marks = |line: &Line| line.text.starts_with(['#', '@']) && line.lexed.bare.to_lowercase().contains("test");
        self.lines[self.block(index).start..=index].iter().any(marks)
    }

    /// A hash of the block at `index` that outlasts formatting and comments. The heads of the blocks around it are
    /// part of it, since they can switch it off.
    pub fn block_hash(&self, index: usize) -> String {
        if is_fence(&self.lines[index]) {
            return digest(self.lines[self.block(index)].iter().map(|line| &line.text));
        }
        let heads = self.ancestors(index).map(|at| self.block(at).start..at + 1);
        digest(heads.chain([self.block(index)]).map(|range| self.code(range)))
    }

    pub fn file_hash(&self) -> String {
        digest([self.code(0..self.lines.len())])
    }

    fn code(&self, range: Range<usize>) -> String {
        let mut code = String::new();
        for line in self.lines[range].iter().filter(|line| !line.lexed.code.is_empty()) {
            if self.language == Language::Python && line.lexed.depth == 0 {
                code.push_str(&format!("\n{} ", line.indent));
            }
            // Formatters add a comma when they wrap a list.
            if code.ends_with(',') && line.lexed.code.starts_with([')', ']', '}']) {
                code.pop();
            }
            code.push_str(&line.lexed.code);
        }
        code
    }
}

fn is_test_call(line: &Line) -> bool {
    let callee = line.lexed.bare.split(['(', '"', '\'', '`']).next().unwrap_or_default();
    !callee.contains('=') && words(callee).take(3).any(|word| TEST_CALLS.contains(&word))
}

fn is_fence(line: &Line) -> bool {
    line.text.trim_start_matches(['/', '!', '*', ' ']).starts_with(EXAMPLE)
}

/// The outlines of a tree's files, each read once.
pub(super) struct Sources<'a> {
    pub root: &'a Utf8Path,
    outlines: HashMap<Utf8PathBuf, Option<Arc<Outline>>>,
}

impl<'a> Sources<'a> {
    pub fn new(root: &'a Utf8Path) -> Sources<'a> {
        Sources { root, outlines: HashMap::new() }
    }

    /// `None` for a file that is gone or cannot be read.
    pub fn get(&mut self, path: &Utf8Path) -> Option<Arc<Outline>> {
        self.outlines.entry(path.to_owned()).or_insert_with(|| read(self.root, path)).clone()
    }

    /// Reads these files now, on all cores.
    pub fn preload(&mut self, paths: BTreeSet<&Utf8PathBuf>) {
        let root = self.root;
        self.outlines.par_extend(paths.into_par_iter().map(|path| (path.clone(), read(root, path))));
    }
}

fn read(root: &Utf8Path, path: &Utf8Path) -> Option<Arc<Outline>> {
    let full = Some(root.join(path)).filter(|full| files::is_plain(path) && full.is_file())?;
    Some(Arc::new(Outline::new(path, &files::read_lossy(&full).ok()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hash(path: &str, text: &str, name: &str) -> Option<String> {
        let outline = Outline::new(path.into(), text);
        outline.lines_defining(name).first().map(|&at| outline.block_hash(at))
    }

    fn check(path: &str, text: &str, name: &str, edits: &[(&str, &str, bool)]) {
        assert!(hash(path, text, name).is_some());
        for (old, new, counts) in edits {
            assert!(text.contains(old), "{old}");
            assert_eq!(hash(path, &text.replace(old, new), name) != hash(path, text, name), *counts, "{old} -> {new}");
        }
    }

    #[test]
    fn a_rust_test_changes_with_its_code_and_attributes_only() {
        let text = "mod tests {\n    #[test] fn first() {}\n    #[test]\n    fn t() {\n        let s = \"\n}\n\";\n        \
                    assert!(f(s, 1));\n    }\n\n    #[test]\n    fn last() { g(); }\n}\n";
        let edits = [
            ("f(s, 1)", "f(s, 2)", true),
            ("assert!", "// assert!", true),
            ("    fn t()", "    #[ignore]\n    fn t()", true),
            ("mod tests", "#[cfg(any())]\nmod tests", true),
            ("f(s, 1)", "f(\n            s,\n            1,\n        )", false),
            ("        assert!", "        // Why.\n\n        assert!", false),
            ("    ", "", false),
            ("\n", "\r\n", false),
            ("g();", "h();", false),
            ("first() {}", "first() { h() }", false),
            ("mod tests", "fn new() {}\n\nmod tests", false),
        ];
        check("a.rs", text, "t", &edits);
    }

    #[test]
    fn a_python_test_changes_with_its_indentation_and_decorators() {
        let text = "class TestA:\n    @mark(\n        [1],\n    )\n    def test_a(\n        x,\n    ):\n        if x:\n            \
                    a()\n        b()\n\ndef test_b():\n    c()\n";
        let edits = [("[1]", "[2]", true), ("        b()", "            b()", true), ("c()", "d()", false)];
        check("a.py", text, "test_a", &edits);
    }

    #[test]
    fn a_javascript_test_is_found_by_its_title() {
        let text =
            "describe('s', () => {\n  it(\n    'it\\'s so',\n    () => { a(); },\n  );\n  it('b', () => c());\n});\n";
        let edits = [("a()", "b()", true), ("describe(", "describe.skip(", true), ("c()", "d()", false)];
        check("a.js", text, "it's so", &edits);
    }

    #[test]
    fn an_example_runs_from_fence_to_fence() {
        let edits = [("a()", "b()", true), ("Text", "Words", false), ("c()", "d()", false)];
        check("a.rs", "/// Text\n/// ```\n/// a();\n/// ```\nfn f() { c() }\n", EXAMPLE, &edits);
    }
}
