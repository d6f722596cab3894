//! A file's functions and loops: where probes and ticks go, and what a test's result can depend on.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use camino::Utf8PathBuf;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Signature};

use super::hints::hints_in;
use crate::base::model::NondeterminismHints;
use crate::base::model::digest;
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax::{self, ItemKind, Parsed};

/// Code that runs when tests do: a function that is not `const`, or a closure in a constant's value.
#[derive(Clone, Debug)]
pub struct Function {
    pub file: Utf8PathBuf,
    /// Names it from one run to the next.
    pub key: String,
    pub lines: RangeInclusive<usize>,
    pub digest: String,
    pub hints: NondeterminismHints,
    pub is_test_code: bool,
    pub body: Range<usize>,
    /// Where a first statement can go. `None` if the body is not a block.
    pub(super) entry: Option<usize>,
    pub(super) loop_heads: Vec<usize>,
    /// Returns `impl Trait`, so a second body could give it a second type.
    pub(super) opaque: bool,
    /// Parts of the body may be left out of a build that has the rest.
    pub(super) has_cfg: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    /// In source order, so an inner one follows its outer one.
    pub functions: Vec<Function>,
    /// Values of constants, and bodies of `const fn`, with the place for a first statement if they are blocks.
    pub constants: Vec<(Range<usize>, Option<usize>)>,
    /// Every place inside a function where the compiler does the evaluating.
    pub evaluated_early: Vec<Range<usize>>,
    /// Digest of all that is not a function's body or a whole `#[test]`.
    pub skeleton: String,
}

pub(super) fn outline(source: &SourceFile, parsed: &Parsed) -> Outline {
    let mut walk =
        Walk { source, parsed, outline: Outline::default(), running: None, in_test: false, own_text: Vec::new() };
    for item in syntax::items(parsed) {
        walk.in_test = source.role == Role::Test || item.context.is_test_code;
        walk.running = None;
        match item.kind {
            ItemKind::Function(function) => walk.function(item.attributes, function.signature, function.block),
            ItemKind::Constant(value) | ItemKind::Discriminant(value) => walk.evaluated_early(value, true),
            ItemKind::Macro(_) | ItemKind::Unparsed | ItemKind::Other => {}
        }
    }
    let Walk { mut outline, mut own_text, .. } = walk;
    outline.functions.sort_by_key(|function| function.body.start);
    let mut ordinals: HashMap<String, usize> = HashMap::new();
    for function in &mut outline.functions {
        let ordinal = ordinals.entry(function.key.clone()).and_modify(|ordinal| *ordinal += 1).or_insert(1);
        function.key += &format!(" {ordinal}");
    }
    own_text.sort_by_key(|range| range.start);
    Outline { skeleton: digest_outside(&source.text, &own_text), ..outline }
}

/// Digest of the text that none of the sorted `ranges` covers.
fn digest_outside(text: &str, ranges: &[Range<usize>]) -> String {
    let mut parts = Vec::new();
    let mut at = 0;
    for range in ranges.iter().chain([&(text.len()..text.len())]) {
        if range.start >= at {
            parts.push(text[at..range.start].trim());
            at = range.end;
        }
    }
    digest(parts.into_iter().filter(|part| !part.is_empty()))
}

/// Walks the code of one item at a time.
struct Walk<'a> {
    source: &'a SourceFile,
    parsed: &'a Parsed,
    outline: Outline,
    /// The function that we are in, unless the compiler evaluates this code.
    running: Option<usize>,
    in_test: bool,
    /// What each function's digest covers.
    own_text: Vec<Range<usize>>,
}

impl Walk<'_> {
    fn first_statement(&self, block: &Block) -> usize {
        // After any inner attribute.
        let first = block.stmts.first().map(|statement| self.parsed.statement_range(statement).start);
        first.unwrap_or_else(|| self.parsed.range(block.brace_token.span.close()).start)
    }

    fn add(&mut self, name: String, item_start: usize, own: Range<usize>, body: Range<usize>) -> &mut Function {
        let text = &self.source.text;
        self.running = Some(self.outline.functions.len());
        self.own_text.push(own.clone());
        self.outline.functions.push_mut(Function {
            file: self.source.path.clone(),
            key: format!("{} {name}", self.source.path),
            lines: self.parsed.position(item_start).0..=self.parsed.position(body.end).0,
            digest: digest([&text[own.clone()]]),
            hints: hints_in(&text[own]),
            is_test_code: self.in_test,
            has_cfg: text[body.clone()].contains("cfg("),
            body,
            entry: None,
            loop_heads: Vec::new(),
            opaque: false,
        })
    }

    fn function(&mut self, attributes: &[Attribute], signature: &Signature, block: &Block) {
        let body = self.parsed.range(block.brace_token.span.join());
        let entry = self.first_statement(block);
        if signature.constness.is_some() {
            self.outline.evaluated_early.push(body.clone());
            self.outline.constants.push((body, Some(entry)));
        } else {
            let keyword = self.parsed.range(signature.fn_token).start;
            let start =
                attributes.first().map_or(keyword, |first| self.parsed.range(first.pound_token).start.min(keyword));
            // Nothing refers to a test, so adding or changing one cannot affect another.
            let is_test =
                |attribute: &Attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "test");
            let own = if attributes.iter().any(is_test) { start..body.end } else { body.clone() };
            let returned = self.parsed.range(signature.paren_token.span.close()).end..body.start;
            let opaque = self.source.text[returned]
                .split(|character: char| !character.is_alphanumeric())
                .any(|word| word == "impl");
            let function = self.add(signature.ident.to_string(), start, own, body);
            (function.entry, function.opaque) = (Some(entry), opaque);
        }
        self.visit_block(block);
    }

    fn evaluated_early(&mut self, expression: &Expr, markable: bool) {
        let range = self.parsed.expression_range(expression);
        self.outline.constants.extend(markable.then(|| (range.clone(), None)));
        self.outline.evaluated_early.push(range);
        let outer = self.running.take();
        match expression {
            Expr::Const(constant) => self.visit_block(&constant.block),
            _ => self.visit_expr(expression),
        }
        self.running = outer;
    }

    fn loop_body(&mut self, body: &Block) {
        let head = self.first_statement(body);
        if let Some(function) = self.running {
            self.outline.functions[function].loop_heads.push(head);
        }
    }
}

impl Visit<'_> for Walk<'_> {
    /// An inner item has a turn of its own.
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}

    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Const(_) => return self.evaluated_early(expression, false),
            Expr::Repeat(repeat) => {
                self.visit_expr(&repeat.expr);
                return self.evaluated_early(&repeat.len, false);
            }
            Expr::Closure(closure) if self.running.is_none() => {
                let body = self.parsed.expression_range(&closure.body);
                self.add("closure".to_owned(), body.start, body.clone(), body);
                self.visit_expr(&closure.body);
                self.running = None;
                return;
            }
            Expr::Loop(node) => self.loop_body(&node.body),
            Expr::While(node) => self.loop_body(&node.body),
            Expr::ForLoop(node) => self.loop_body(&node.body),
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}
