//! What the rules know at one point of a file, and where they put what they find.

use std::collections::HashMap;
use std::ops::Range;

use proc_macro2::Span;
use syn::{Expr, Path};

use super::facts::Facts;
use crate::base::model::Severity;
use crate::rust::names::{Imports, segments};
use crate::rust::syntax::Parsed;

pub(super) struct Hit {
    pub kind: Kind,
    /// The byte to point at.
    pub at: usize,
    /// A change to any of these bytes makes the finding new.
    pub extent: Range<usize>,
}

pub(super) enum Kind {
    Risk(&'static Rule, Severity),
    Mock { mock_type: &'static str, what: String },
    Flow(&'static Fault),
}

/// A kind of risky code.
pub(super) struct Rule {
    pub id: &'static str,
    pub name: &'static str,
    pub severity: Severity,
    pub cwe: &'static str,
    pub owasp: &'static str,
    pub description: &'static str,
    pub advice: &'static str,
}

/// A kind of doubtful control flow.
pub(super) struct Fault {
    pub rule: &'static str,
    pub message: &'static str,
    pub advice: &'static str,
}

pub(super) struct Context<'a> {
    pub parsed: &'a Parsed,
    pub declared: Declared,
    pub in_test: bool,
    pub function: Function,
    pub hits: Vec<Hit>,
}

/// What a file declares, wherever in it.
#[derive(Default)]
pub(super) struct Declared {
    pub imports: Imports,
    /// For each function name, whether some function of that name may return a `Result`.
    pub fallible: HashMap<String, bool>,
    /// The text of string constants.
    pub constants: HashMap<String, String>,
    pub uses_script_engine: bool,
}

#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub variables: HashMap<String, Facts>,
    /// How far the latest `Command` has got, if it runs a shell.
    pub shell: Option<Shell>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shell {
    Started,
    AwaitsScript,
}

impl Context<'_> {
    pub fn report(&mut self, kind: Kind, span: Span) {
        let extent = self.parsed.range(span);
        self.hits.push(Hit { kind, at: extent.start, extent });
    }

    /// `path` with its import spelt out and `::` in front, so that any tail of it can be matched as `::a::b`.
    pub fn full_path(&self, path: &Path) -> String {
        format!("::{}", self.declared.imports.expand(&segments(path)).join("::"))
    }

    /// The full path of what a call calls.
    pub fn callee(&self, function: &Expr) -> String {
        if let Expr::Path(path) = function { self.full_path(&path.path) } else { String::new() }
    }
}

/// Whether a full path ends in one of the space-separated `tails`.
pub(super) fn ends_in(full_path: &str, tails: &str) -> bool {
    tails.split(' ').any(|tail| full_path.strip_suffix(tail).is_some_and(|head| head.ends_with("::")))
}

pub(super) fn crate_of(full_path: &str) -> &str {
    full_path.split("::").nth(1).unwrap_or_default()
}

/// The variable that an expression names or borrows.
pub(super) fn variable(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Reference(reference) => variable(&reference.expr),
        Expr::Path(path) => path.path.get_ident().map(ToString::to_string),
        _ => None,
    }
}
