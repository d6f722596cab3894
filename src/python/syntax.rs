//! Reads and parses a Python source, and finds its functions.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::bytes::Regex;
pub use ruff_python_ast::helpers::body_without_leading_docstring as without_docstring;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, ModModule, PySourceType, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;

use crate::base::text::LineNumbers;

const LARGEST_FILE: usize = 16 << 20;
/// CPython's own compiler gives up at about this depth.
const DEEPEST: usize = 1000;

/// PEP 263: a comment on the first or second line.
static CODING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A(?:[ \t\f]*(?:#[^\n]*)?\r?\n)??[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)").expect("it is valid")
});

/// The text of a source, in the encoding that it declares.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let declared =
        CODING.captures(bytes).map(|found| String::from_utf8_lossy(&found[1]).to_lowercase().replace('_', "-"));
    let label = declared.as_deref().unwrap_or("utf-8").trim_end_matches("-sig");
    let text = match label {
        // The web's table of that name is Windows-1252.
        "latin-1" | "latin1" | "iso-8859-1" | "iso-latin-1" => Some(encoding_rs::mem::decode_latin1(bytes)),
        _ => encoding_rs::Encoding::for_label(label.as_bytes())
            .ok_or_else(|| format!("its encoding {label} is not known here; save it as UTF-8"))?
            .decode_without_bom_handling_and_without_replacement(bytes),
    };
    text.map(Cow::into_owned).ok_or_else(|| format!("it is not valid {label}; save it as UTF-8"))
}

/// Decoded text, made fit to be written as UTF-8.
pub fn declared_as_utf8(text: &str) -> String {
    let mut text = text.to_owned();
    if let Some(label) = CODING.captures(text.as_bytes()).and_then(|found| Some(found.get(1)?.range())) {
        text.replace_range(label, "utf-8");
    }
    text
}

pub struct Parsed<'a> {
    pub text: &'a str,
    tree: ruff_python_parser::Parsed<ModModule>,
    lines: LineNumbers,
}

/// A function that lies in no other.
pub struct Function<'a> {
    /// Such as `Cart.total`.
    pub path: String,
    pub classes: Vec<&'a str>,
    pub definition: &'a StmtFunctionDef,
}

pub fn range(node: impl Ranged) -> Range<usize> {
    node.range().into()
}

impl<'a> Parsed<'a> {
    pub fn new(text: &'a str) -> Result<Parsed<'a>, String> {
        if text.len() > LARGEST_FILE {
            return Err(format!("it is over the limit of {} MiB", LARGEST_FILE >> 20));
        }
        let (tree, mut depth) = (ruff_python_parser::parse_unchecked_source(text, PySourceType::Python), Depth(0));
        depth.visit_body(tree.suite());
        if depth.0 >= DEEPEST {
            // Dropping it would recurse just as deep.
            std::mem::forget(tree);
            return Err(format!("it nests deeper than the limit of {DEEPEST} levels"));
        }
        let parsed = Parsed { text, tree, lines: LineNumbers::of(text) };
        match parsed.tree.errors().first() {
            Some(error) => Err(format!("line {}: {}", parsed.line(error.location.start().into()), error.error)),
            None => Ok(parsed),
        }
    }

    pub fn body(&self) -> &[Stmt] {
        self.tree.suite()
    }

    pub fn source(&self, node: impl Ranged) -> &'a str {
        &self.text[range(node)]
    }

    pub fn line(&self, byte: usize) -> usize {
        self.lines.at(byte)
    }

    /// The line and the column in characters, both from 1.
    pub fn position(&self, byte: usize) -> (usize, usize) {
        self.lines.position(byte)
    }

    /// The tokens that start within `bytes`, without layout and comments.
    pub fn tokens(&self, bytes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let all = self.tree.tokens();
        let within = all[all.partition_point(|token| range(token).start < bytes.start)..].iter();
        within
            .take_while(move |token| range(token).start < bytes.end)
            .filter(|token| !token.kind().is_trivia())
            .map(range)
            .filter(|token| !self.text[token.clone()].trim().is_empty())
    }

    /// The same for code that a formatter has laid out anew, with other quotes or trailing commas.
    pub fn fingerprint(&self, bytes: Range<usize>) -> String {
        let joined =
            self.tokens(bytes).map(|token| &self.text[token]).join(" ").replace('\'', "\"").replace("\r\n", "\n");
        joined.replace(" , )", " )").replace(" , ]", " ]").replace(" , }", " }")
    }

    pub fn comments(&self) -> impl Iterator<Item = Range<usize>> {
        self.tree.tokens().iter().filter(|token| token.kind().is_comment()).map(range)
    }

    /// In source order.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let mut finder = FunctionFinder::default();
        finder.visit_body(self.body());
        finder.found
    }
}

/// `os.path.join` for that expression. A part that is no name is left empty.
pub fn dotted(expression: &Expr) -> String {
    match expression {
        Expr::Name(name) => name.id.to_string(),
        Expr::Attribute(attribute) => format!("{}.{}", dotted(&attribute.value), attribute.attr),
        _ => String::new(),
    }
}

/// Whether `test` holds for any expression in `body`, nested functions apart.
pub fn holds(body: &[Stmt], test: fn(&Expr) -> bool) -> bool {
    let mut search = Search(test, false);
    search.visit_body(body);
    search.1
}

pub fn expression_holds(expression: &Expr, test: fn(&Expr) -> bool) -> bool {
    let mut search = Search(test, false);
    search.visit_expr(expression);
    search.1
}

struct Search(fn(&Expr) -> bool, bool);

impl Visitor<'_> for Search {
    fn visit_stmt(&mut self, statement: &Stmt) {
        if !statement.is_function_def_stmt() {
            visitor::walk_stmt(self, statement);
        }
    }

    fn visit_expr(&mut self, expression: &Expr) {
        self.1 |= self.0(expression);
        visitor::walk_expr(self, expression);
    }
}

/// Stays at the limit once it gets there.
struct Depth(usize);

impl Depth {
    fn descend(&mut self, walk: impl FnOnce(&mut Depth)) {
        self.0 = DEEPEST.min(self.0 + 1);
        if self.0 < DEEPEST {
            walk(self);
            self.0 -= usize::from(self.0 < DEEPEST);
        }
    }
}

impl Visitor<'_> for Depth {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.descend(|depth| visitor::walk_stmt(depth, statement));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        self.descend(|depth| visitor::walk_expr(depth, expression));
    }

    fn visit_pattern(&mut self, pattern: &ruff_python_ast::Pattern) {
        self.descend(|depth| visitor::walk_pattern(depth, pattern));
    }
}

#[derive(Default)]
struct FunctionFinder<'a> {
    classes: Vec<&'a str>,
    found: Vec<Function<'a>>,
}

impl<'a> Visitor<'a> for FunctionFinder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(definition) => {
                let path = [&self.classes[..], &[definition.name.as_str()]].concat().join(".");
                self.found.push(Function { path, classes: self.classes.clone(), definition });
            }
            Stmt::ClassDef(class) => {
                self.classes.push(class.name.as_str());
                self.visit_body(&class.body);
                self.classes.pop();
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, _: &Expr) {}
}

pub fn read(path: &Utf8Path) -> Result<String, String> {
    decode(&std::fs::read(path).map_err(|error| error.to_string())?)
}

#[test]
fn a_source_is_read_in_the_encoding_that_it_declares() {
    let latin = decode(b"#!/bin/python\n# -*- coding: latin-1 -*-\nx = '\xe9\x80'").unwrap();
    assert_eq!(declared_as_utf8(&latin), "#!/bin/python\n# -*- coding: utf-8 -*-\nx = 'é\u{80}'");
    assert_eq!(decode(b"# coding=cp1251\n'\xe4'").unwrap(), "# coding=cp1251\n'д'");
    assert!(decode(b"x = 1\n# coding: latin-1\n'\xe9'").unwrap_err().contains("not valid utf-8"));
}

#[test]
fn deep_nesting_and_bad_syntax_are_refused() {
    let parse = || Parsed::new(&format!("x = {}1", "1 + ".repeat(100_000))).err();
    let error = std::thread::Builder::new().stack_size(64 << 20).spawn(parse).unwrap().join().unwrap();
    assert!(error.unwrap().contains("deeper than the limit"));
    assert!(Parsed::new("x = 1\ndef f(:").err().unwrap().starts_with("line 2:"));
}
