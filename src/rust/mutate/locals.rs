//! What a function's declarations show about its variables, as far as it rules out an edit.

use std::collections::{HashMap, HashSet};

use syn::{BinOp, Expr, Lit, Pat, Type};

use super::shapes::{bindings, variable};
use super::types::Variables;
use crate::rust::syntax::macro_name;

/// How far into an expression to look. Long chains would otherwise be walked once for each link.
const DEPTH: usize = 8;

#[derive(Default)]
pub(super) struct Locals {
    /// Declared without a value, as in `let x;`.
    pub deferred: HashSet<String>,
    pub variables: Variables,
    kinds: HashMap<String, Kind>,
}

/// Types that have only some of the arithmetic operators.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// An instant or a duration.
    Time,
}

impl Locals {
    pub fn declare(&mut self, pattern: &Pat, declared: Option<&Type>, value: Option<&Expr>) {
        let kind = declared.map_or_else(|| self.kind(value?), kind_of_type);
        for name in bindings(pattern) {
            match kind.filter(|_| matches!(pattern, Pat::Ident(_))) {
                Some(kind) => self.kinds.insert(name, kind),
                None => self.kinds.remove(&name),
            };
        }
    }

    pub fn kind(&self, expression: &Expr) -> Option<Kind> {
        self.kind_within(expression, DEPTH)
    }

    fn kind_within(&self, expression: &Expr, depth: usize) -> Option<Kind> {
        let inner = |inner: &Expr| self.kind_within(inner, depth.checked_sub(1)?);
        match expression {
            Expr::Lit(literal) => matches!(literal.lit, Lit::Str(_)).then_some(Kind::Text),
            Expr::Macro(invocation) => (macro_name(&invocation.mac) == "format").then_some(Kind::Text),
            Expr::Path(_) => self.kinds.get(&variable(expression)?).copied(),
            Expr::Paren(node) => inner(&node.expr),
            Expr::Reference(node) => inner(&node.expr),
            Expr::Unary(node) => inner(&node.expr),
            Expr::Binary(sum) if matches!(sum.op, BinOp::Add(_) | BinOp::Sub(_)) => {
                inner(&sum.right).or_else(|| inner(&sum.left))
            }
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else { return None };
                kind_of_name(&function.path.segments.iter().nth_back(1)?.ident)
            }
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "to_string" | "as_str" | "to_lowercase" | "to_uppercase" => Some(Kind::Text),
                "elapsed" => Some(Kind::Time),
                "clone" | "to_owned" | "trim" | "repeat" => inner(&call.receiver),
                _ => None,
            },
            _ => None,
        }
    }
}

fn kind_of_type(declared: &Type) -> Option<Kind> {
    match declared {
        Type::Reference(reference) => kind_of_type(&reference.elem),
        Type::Path(named) => kind_of_name(&named.path.segments.last()?.ident),
        _ => None,
    }
}

fn kind_of_name(name: &syn::Ident) -> Option<Kind> {
    match name.to_string().as_str() {
        "String" | "str" => Some(Kind::Text),
        "Duration" | "Instant" | "SystemTime" => Some(Kind::Time),
        _ => None,
    }
}
