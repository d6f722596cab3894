//! A proposed mutant, and the place where a control run can see it being reached.

use std::ops::Range;

use itertools::Itertools;
use ruff_python_ast::Stmt;

use crate::base::model::Operator;
use crate::python::syntax::{Parsed, range};

/// A probe names one of these by its position.
pub const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

pub struct Edit {
    pub operator: Operator,
    pub bytes: Range<usize>,
    pub replacement: String,
    pub description: String,
    pub site: Site,
    /// For a forced condition, where the branch that it guards ends.
    pub branch_end: Option<usize>,
    /// It cannot change behaviour.
    pub is_identity: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// A simple statement, which starts here.
    Statement(usize),
    Expression(Range<usize>),
    /// An expression of which only the truth is used.
    Condition(Range<usize>),
    /// One of `COMPARISONS` between two operands.
    Comparison {
        whole: Range<usize>,
        sign: Range<usize>,
    },
}

impl Edit {
    pub fn new(operator: Operator, bytes: Range<usize>, replacement: &str, description: &str, site: Site) -> Edit {
        let (replacement, description) = (replacement.to_owned(), description.to_owned());
        Edit { operator, bytes, replacement, description, site, branch_end: None, is_identity: false }
    }

    /// Puts one token in place of another. `what` names the kind of token.
    pub fn swap(
        parsed: &Parsed,
        (operator, what): (Operator, &str),
        bytes: Range<usize>,
        new: &str,
        site: Site,
    ) -> Edit {
        let old = parsed.text[bytes.clone()].split_whitespace().join(" ");
        Edit::new(operator, bytes, new, &format!("Replace {what} '{old}' with '{new}'"), site)
    }

    /// Adds a blank where the replacement would fuse with a keyword, as in `if"a"in b`.
    pub fn keep_apart(&mut self, text: &str) {
        let is_word = |character: char| character.is_alphanumeric() || character == '_';
        let (before, after) = (&text[..self.bytes.start], &text[self.bytes.end..]);
        let next = if self.replacement.is_empty() { after } else { &self.replacement };
        if before.ends_with(is_word) && next.starts_with(is_word) {
            self.replacement.insert(0, ' ');
        }
        if self.replacement.ends_with(is_word) && after.starts_with(is_word) {
            self.replacement.push(' ');
        }
    }
}

/// The first thing that running `body` comes to. Definitions are passed over, since no probe fits before them.
pub fn entry_of(body: &[Stmt]) -> Option<Site> {
    body.iter().find_map(|statement| match statement {
        Stmt::FunctionDef(_) | Stmt::ClassDef(_) => None,
        Stmt::If(it) => Some(Site::Expression(range(&*it.test))),
        Stmt::While(it) => Some(Site::Expression(range(&*it.test))),
        Stmt::For(it) => Some(Site::Expression(range(&*it.iter))),
        Stmt::With(it) => it.items.first().map(|item| Site::Expression(range(&item.context_expr))),
        Stmt::Match(it) => Some(Site::Expression(range(&*it.subject))),
        Stmt::Try(it) => entry_of(&it.body),
        _ => Some(Site::Statement(range(statement).start)),
    })
}
