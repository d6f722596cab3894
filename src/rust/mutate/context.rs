//! What an operator or a filter is shown: one node, and what is known around it.

use std::ops::Range;

use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Block, Expr, Macro};

use super::fingerprint::fingerprint;
use super::locals::Locals;
use super::types::{TypeOrigin, Types};
use crate::base::model::Operator;
use crate::rust::syntax::{Function, Parsed};

pub(super) struct NodeContext<'a> {
    pub node: Node<'a>,
    pub place: Place,
    pub file: &'a File<'a>,
    pub locals: &'a Locals,
    /// The loops and labelled blocks around the node, outermost first.
    pub loops: &'a [Loop],
}

#[derive(Clone, Copy)]
pub(super) enum Node<'a> {
    Function(&'a Function<'a>),
    Block(&'a Block),
    Expression(&'a Expr),
    /// With its arguments, if they are known to be expressions.
    Macro(&'a Macro, &'a [Expr]),
}

/// What the surrounding code demands of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// It has to be `()`.
    Unit,
    /// A declaration fixes its type.
    Declared,
    /// It is part of a condition that holds a `let`.
    LetChain,
    /// It follows a minus sign.
    Negated,
    Inferred,
}

pub(super) struct File<'a> {
    pub text: &'a str,
    pub parsed: &'a Parsed,
    pub types: Types<'a>,
}

pub(super) struct Loop {
    pub label: Option<String>,
    pub kind: LoopKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoopKind {
    /// Either jump compiles in place of the other.
    Plain,
    /// It gives a value, never ends, or initialises a variable on its way out.
    Committed,
    LabelledBlock,
}

/// A proposed mutant.
pub(super) struct Edit {
    pub operator: Operator,
    pub bytes: Range<usize>,
    /// The fingerprint of the replaced tokens.
    pub original: String,
    pub replacement: String,
    pub description: String,
}

impl<'a> NodeContext<'a> {
    pub fn expression(&self) -> Option<&'a Expr> {
        match self.node {
            Node::Expression(expression) => Some(expression),
            _ => None,
        }
    }

    pub fn type_of(&self, expression: &Expr) -> TypeOrigin {
        self.file.types.type_of(expression, &self.locals.variables)
    }

    pub fn range(&self, token: impl Spanned) -> Range<usize> {
        self.file.parsed.range(token)
    }

    pub fn expression_range(&self, expression: &Expr) -> Range<usize> {
        self.file.parsed.expression_range(expression)
    }

    pub fn text(&self, token: impl Spanned) -> &'a str {
        &self.file.text[self.range(token)]
    }

    /// Puts one token in place of another. `what` names the kind of token.
    pub fn swap(&self, operator: Operator, what: &str, token: impl Spanned, replacement: &str) -> Edit {
        let bytes = self.range(token);
        let original = self.file.text[bytes.clone()].to_owned();
        let description = match original.contains(['"', '\'']) {
            true => format!("Replace {what} {original} with {replacement}"),
            false => format!("Replace {what} '{original}' with '{replacement}'"),
        };
        Edit { operator, bytes, original, replacement: replacement.to_owned(), description }
    }
}

impl Edit {
    /// Replaces a whole node, which takes up `bytes`.
    pub fn of(operator: Operator, node: impl ToTokens, bytes: Range<usize>, replacement: &str, words: &str) -> Edit {
        let original = fingerprint(node);
        Edit { operator, bytes, original, replacement: replacement.to_owned(), description: words.to_owned() }
    }
}
