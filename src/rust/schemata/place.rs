//! Finds the smallest piece of code around an edit that a switch can stand in for.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Macro, Pat, Stmt};

use super::purity::{self, TypeCheck};
use super::shape::{COMPARISON, can_borrow_both, is_constant, is_simple, precedence};
use super::transparency::Transparency;
use crate::base::model::Mutant;
use crate::rust::syntax::{self, Fragment, MacroKind, Parsed, holds_let, is_conditional, macro_kind};

/// A constant is copied once for each of its mutants, so a larger one gets its switches inside and takes its chance.
const LARGEST_COPIED_CONSTANT: usize = 600;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct SwitchSite {
    pub range: Range<usize>,
    pub form: Form,
    /// The start of the statement that holds it.
    pub statement: Option<usize>,
    /// Whether it lies in a macro's input or template, which may never be expanded.
    pub is_in_macro: bool,
    /// Whether the edit lies in a macro's input, in a place where no switch may go.
    pub copies_macro_call: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// The operands are evaluated once, as before, and the switch picks the operator.
    Operands { operator: Range<usize>, compares: bool },
    /// The switch picks between the expression and an edited copy of it.
    Either(Position),
    /// A condition that is forced. If it passes these checks, its value tells whether forcing it changes anything.
    Forced { purity: Option<Vec<TypeCheck>> },
    /// A statement that is left out.
    Statement,
    /// A match arm that is passed over. The range is its guard, or the empty place for one.
    Arm { guard_binds: bool },
    /// The body of a function that returns `impl Iterator`, which gives no items instead.
    EmptyIterator,
    /// A macro call that may declare names for the statements after it, so that it cannot move into an `if`.
    Declaration,
}

/// What an expression is to its surroundings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Position {
    Statement,
    /// The value of a block or of a match arm.
    Tail,
    /// Of `if`, `while` or a guard, or an operand of `&&` or `||`.
    Condition,
    /// The value of a `let` or of a closure.
    Whole,
    /// Anywhere else. Its temporaries live on after it.
    Inner,
}

/// Sites by index in `mutants`. An edit that fits none is left out.
pub(super) fn sites(parsed: &Parsed, mutants: &[&Mutant], transparency: &Transparency) -> HashMap<usize, SwitchSite> {
    let unplaced = mutants.iter().enumerate().map(|(index, mutant)| ((mutant.bytes.start, index), *mutant)).collect();
    let mut search = Search { parsed, transparency, unplaced, around: Around::default(), found: HashMap::new() };
    Walk { search: &mut search, parent: None, statement: None }.visit_file(&parsed.file);
    search.found
}

struct Search<'a> {
    parsed: &'a Parsed,
    transparency: &'a Transparency<'a>,
    /// By their first byte and their index.
    unplaced: BTreeMap<(usize, usize), &'a Mutant>,
    around: Around,
    found: HashMap<usize, SwitchSite>,
}

#[derive(Clone, Default)]
struct Around {
    is_unsafe: bool,
    is_macro: bool,
    is_template: bool,
    /// Of the innermost closure or `async` block.
    closure_parameters: Option<Vec<String>>,
}

struct Frame<'a> {
    expression: &'a Expr,
    /// Without attributes, which must stay in front of the switch.
    range: Range<usize>,
    position: Position,
    parent: Option<&'a Frame<'a>>,
}

struct Walk<'a, 's> {
    search: &'a mut Search<'s>,
    parent: Option<&'a Frame<'a>>,
    statement: Option<usize>,
}

impl Walk<'_, '_> {
    /// Offers `site` each unplaced edit that starts in `range`.
    fn claim_within(
        &mut self,
        range: &Range<usize>,
        site: impl Fn(&Mutant) -> Option<(Range<usize>, Form)>,
    ) -> Vec<usize> {
        let search = &mut *self.search;
        let candidates = search.unplaced.range((range.start, 0)..(range.end.max(range.start), 0));
        let claimed: Vec<_> = candidates.filter_map(|(key, mutant)| Some((*key, site(mutant)?))).collect();
        let mut indices = Vec::new();
        for (key, (range, form)) in claimed {
            search.unplaced.remove(&key);
            let (statement, is_in_macro) = (self.statement, search.around.is_macro);
            search.found.insert(key.1, SwitchSite { range, form, statement, is_in_macro, copies_macro_call: false });
            indices.push(key.1);
        }
        indices
    }

    /// Offers `site` the replacement of each edit of exactly these bytes.
    fn claim(&mut self, edit: &Range<usize>, site: impl Fn(&str) -> Option<(Range<usize>, Form)>) {
        let exact = |mutant: &Mutant| (mutant.bytes == *edit).then(|| site(mutant.replacement.trim())).flatten();
        self.claim_within(&(edit.start..edit.start + 1), exact);
    }

    /// Gives one site to all the edits in `whole` that have found no closer one.
    fn claim_rest(&mut self, whole: &Range<usize>, is_macro_call: bool, site: impl Fn() -> (Range<usize>, Form)) {
        for index in self.claim_within(whole, |mutant| (mutant.bytes.end <= whole.end).then(&site)) {
            self.search.found.entry(index).and_modify(|site| site.copies_macro_call = is_macro_call);
        }
    }

    fn holds_edit(&self, range: &Range<usize>) -> bool {
        self.search.unplaced.range((range.start, 0)..).next().is_some_and(|((start, _), _)| *start < range.end)
    }

    fn within(&mut self, change: impl FnOnce(&mut Around), walk: impl FnOnce(&mut Self)) {
        let outer = self.search.around.clone();
        change(&mut self.search.around);
        walk(self);
        self.search.around = outer;
    }

    /// Places the edits in a macro's input that can have a switch right there.
    fn macro_input(&mut self, invocation: &Macro) {
        let (parsed, kind) = (self.search.parsed, macro_kind(invocation));
        let brackets = parsed.range(invocation.delimiter.span().join());
        if !self.holds_edit(&brackets) {
            return;
        }
        let arguments = syntax::macro_arguments(invocation);
        if !syntax::quotes_its_condition(invocation, &arguments) {
            arguments.iter().for_each(|argument| self.visit_expr(argument));
        }
        if kind == MacroKind::Expressions || !self.search.transparency.holds_for(invocation) {
            return;
        }
        let enter = |around: &mut Around| {
            (around.is_macro, around.is_unsafe) = (true, true);
            around.is_template |= kind == MacroKind::Definition;
        };
        self.within(enter, |walk| {
            for fragment in parsed.fragments(invocation) {
                let mut inner = Walk { search: walk.search, parent: None, statement: None };
                match (kind, fragment) {
                    // It may stand for a pattern, a format string or a promoted constant.
                    (MacroKind::Definition, Fragment::Block(block))
                        if matches!(&block.stmts[..], [Stmt::Expr(only, None)] if is_constant(only)) => {}
                    (MacroKind::Definition, _) | (MacroKind::Transparent, Fragment::Block(_)) => fragment.visit(&mut inner),
                    _ => inner_blocks(fragment, parsed, &brackets).into_iter().for_each(|block| inner.visit_block(block)),
                }
            }
        });
    }

    /// Where an expression starts once the attributes on it, or on its leftmost operand, are passed.
    fn start_of(&self, expression: &Expr, start: usize) -> usize {
        let attributes = syntax::leading_attributes(expression);
        let last = attributes.iter().rfind(|attribute| matches!(attribute.style, syn::AttrStyle::Outer));
        last.map_or(start, |last| self.search.parsed.range(last.bracket_token.span.close()).end)
    }

    fn expression(&mut self, expression: &Expr, position: Position) {
        let whole = self.search.parsed.expression_range(expression);
        if !self.holds_edit(&whole) {
            return;
        }
        let position = match position {
            // A `let` must stay where its bindings are seen.
            _ if holds_let(expression) => Position::Inner,
            // A switch around it would be compiled even where its `cfg` is false.
            Position::Inner if is_conditional(syntax::expression_attributes(expression)) => Position::Whole,
            _ => position,
        };
        let range = self.start_of(expression, whole.start)..whole.end;
        let frame = Frame { expression, range, position, parent: self.parent };
        self.claim_for(&frame, &whole);
        let mut inner = Walk { search: self.search, parent: Some(&frame), statement: self.statement };
        match expression {
            Expr::If(node) => {
                inner.expression(&node.cond, Position::Condition);
                inner.visit_block(&node.then_branch);
                node.else_branch.iter().for_each(|(_, otherwise)| inner.visit_expr(otherwise));
            }
            Expr::While(node) => {
                inner.expression(&node.cond, Position::Condition);
                inner.visit_block(&node.body);
            }
            Expr::Binary(node) if matches!(node.op, BinOp::And(_) | BinOp::Or(_)) => {
                inner.expression(&node.left, Position::Condition);
                inner.expression(&node.right, Position::Condition);
            }
            Expr::Closure(node) => inner.within(
                |around| around.closure_parameters = Some(node.inputs.iter().flat_map(syntax::bindings).collect()),
                |inner| inner.expression(&node.body, Position::Whole),
            ),
            Expr::Async(node) => inner
                .within(|around| around.closure_parameters = Some(Vec::new()), |inner| inner.visit_block(&node.block)),
            Expr::Unsafe(node) => {
                inner.within(|around| around.is_unsafe = true, |inner| inner.visit_block(&node.block))
            }
            _ => visit::visit_expr(&mut inner, expression),
        }
        self.claim_rest(&whole, matches!(expression, Expr::Macro(_)), || either(&frame, false));
    }

    fn claim_for(&mut self, frame: &Frame, whole: &Range<usize>) {
        let parsed = self.search.parsed;
        let expression = frame.expression;
        let around = self.search.around.clone();
        let purity = || {
            // A template's `$name` may be any code.
            purity::checks(parsed, expression, around.closure_parameters.as_deref()).filter(|_| !around.is_template)
        };
        self.claim(whole, |replacement| match (replacement, expression) {
            ("", _) => None,
            // Byte strings of two lengths have two types.
            (_, Expr::Lit(literal)) => Some(either(frame, !matches!(literal.lit, syn::Lit::ByteStr(_)))),
            ("true" | "false", _) => Some((frame.range.clone(), Form::Forced { purity: purity() })),
            _ => Some(either(frame, matches!(expression, Expr::Break(_) | Expr::Continue(_)))),
        });
        match expression {
            Expr::Binary(node) => {
                let operator = parsed.range(node.op);
                self.claim(&operator, |replacement| binary(frame, node, &operator, replacement, around.is_unsafe));
            }
            Expr::Unary(node) => self.claim(&parsed.range(node.op), |_| Some(either(frame, is_simple(expression)))),
            Expr::Range(node) => self.claim(&parsed.range(node.limits), |_| Some(either(frame, false))),
            Expr::Break(node) => self.claim(&parsed.range(node.break_token), |_| Some(either(frame, true))),
            Expr::Continue(node) => self.claim(&parsed.range(node.continue_token), |_| Some(either(frame, true))),
            Expr::MethodCall(node) => self.claim(&parsed.range(&node.method), |_| {
                let simple = is_simple(&node.receiver) && node.args.iter().all(is_simple);
                Some(either(frame, simple && !is_borrowed(frame)))
            }),
            _ => {}
        }
    }
}

/// Whether its surroundings may use the expression in place, or for as long as they last.
fn is_borrowed(frame: &Frame) -> bool {
    frame.parent.is_some_and(|parent| match parent.expression {
        Expr::MethodCall(call) => std::ptr::eq(&*call.receiver, frame.expression),
        Expr::Index(index) => std::ptr::eq(&*index.expr, frame.expression),
        Expr::ForLoop(_) => true,
        _ => false,
    })
}

fn binary(
    frame: &Frame,
    node: &syn::ExprBinary,
    operator: &Range<usize>,
    replacement: &str,
    in_unsafe: bool,
) -> Option<(Range<usize>, Form)> {
    let (old, new) = (precedence(&node.op), syn::parse_str(replacement).map_or(0, |new| precedence(&new)));
    if holds_let(frame.expression) {
        return None;
    }
    if !keeps_grouping(frame, node, new) {
        // `a + b * c` with `+` made `/` is `(a / b) * c`: only a copy of the whole chain is true to the edit.
        let mut top = frame;
        while let Some(parent) = top.parent.filter(|parent| {
            binding_of(parent.expression).is_some_and(|binding| {
                binding > 0 && (binding > COMPARISON) == (old > COMPARISON) && !holds_let(parent.expression)
            })
        }) {
            top = parent;
        }
        return Some(either(top, old < COMPARISON || is_simple(top.expression)));
    }
    let compares = old == COMPARISON;
    if old < COMPARISON {
        Some(either(frame, old > 0))
    } else if is_constant(frame.expression) || (compares && !can_borrow_both(&node.left, &node.right, in_unsafe)) {
        Some(either(frame, is_constant(frame.expression)))
    } else {
        Some((frame.range.clone(), Form::Operands { operator: operator.clone(), compares }))
    }
}

fn binding_of(expression: &Expr) -> Option<u8> {
    if let Expr::Binary(node) = expression { Some(precedence(&node.op)) } else { None }
}

/// Whether an operator of precedence `new` in this place would get the same operands.
fn keeps_grouping(frame: &Frame, node: &syn::ExprBinary, new: u8) -> bool {
    let within_parent = match frame.parent.map(|parent| parent.expression) {
        Some(Expr::Binary(parent)) if std::ptr::eq(&*parent.left, frame.expression) => new >= precedence(&parent.op),
        Some(Expr::Binary(parent)) if std::ptr::eq(&*parent.right, frame.expression) => new > precedence(&parent.op),
        _ => true,
    };
    new == 0
        || within_parent
            && binding_of(&node.left).is_none_or(|left| left >= new)
            && binding_of(&node.right).is_none_or(|right| right > new)
}

/// A switch between copies. Unless the expression is `self_contained`, a plain value of an unchanged type, the copy
/// takes in everything up to where its temporaries end anyway.
fn either(mut frame: &Frame, mut self_contained: bool) -> (Range<usize>, Form) {
    let mut constant = frame;
    let mut is_typed_from_outside = true;
    while constant.position == Position::Inner
        && let Some(parent) = constant.parent
        && parent.range.len() <= LARGEST_COPIED_CONSTANT
        && is_constant(parent.expression)
    {
        // In `-128i8` and `0xffff_ffff as u64` the literal only has its meaning together with what is around it.
        is_typed_from_outside &= matches!(parent.expression, Expr::Paren(_) | Expr::Unary(_) | Expr::Cast(_));
        if is_typed_from_outside || matches!(parent.expression, Expr::Reference(_)) {
            frame = parent;
        }
        constant = parent;
    }
    // `[1, 2].iter()` borrows a promoted constant too.
    self_contained &= !(matches!(constant.expression, Expr::Array(_) | Expr::Repeat(_)) && is_borrowed(constant));
    while !self_contained
        && frame.position == Position::Inner
        && let Some(parent) = frame.parent
    {
        frame = parent;
    }
    (frame.range.clone(), Form::Either(frame.position))
}

/// The outermost blocks within a macro's `brackets`. The macro takes a block whole, while its rules may pick any
/// tokens outside of one apart.
fn inner_blocks<'a>(fragment: &'a Fragment, parsed: &Parsed, brackets: &Range<usize>) -> Vec<&'a Block> {
    struct Blocks<'a, F>(Vec<&'a Block>, F);
    impl<'a, F: Fn(&Block) -> bool> Visit<'a> for Blocks<'a, F> {
        fn visit_block(&mut self, block: &'a Block) {
            if self.1(block) { self.0.push(block) } else { visit::visit_block(self, block) }
        }
    }
    let mut blocks = Blocks(Vec::new(), |block: &Block| parsed.range(block.brace_token.span.join()) != *brackets);
    fragment.visit(&mut blocks);
    blocks.0
}

impl Visit<'_> for Walk<'_, '_> {
    fn visit_item(&mut self, item: &syn::Item) {
        let mut inner = Walk { search: self.search, parent: None, statement: None };
        inner.within(|around| around.closure_parameters = None, |inner| visit::visit_item(inner, item));
    }

    fn visit_signature(&mut self, signature: &syn::Signature) {
        let around = &mut self.search.around;
        around.is_unsafe = around.is_macro || matches!(signature.safety, syn::Safety::Unsafe(_));
    }

    fn visit_macro(&mut self, invocation: &Macro) {
        self.macro_input(invocation);
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.expression(&field.expr, if is_conditional(&field.attrs) { Position::Whole } else { Position::Inner });
    }

    fn visit_expr(&mut self, expression: &Expr) {
        self.expression(expression, Position::Inner);
    }

    fn visit_block(&mut self, block: &Block) {
        if !self.holds_edit(&self.search.parsed.range(block.brace_token.span.join())) {
            return;
        }
        for (index, statement) in block.stmts.iter().enumerate() {
            let whole = self.search.parsed.statement_range(statement);
            let mut inner = Walk { search: self.search, parent: None, statement: Some(whole.start) };
            let synthetic: Expr;
            let (expression, semicolon) = match statement {
                Stmt::Expr(expression, semicolon) => (expression, semicolon.is_some()),
                Stmt::Macro(node) if inner.holds_edit(&whole) => {
                    synthetic = Expr::Macro(syn::ExprMacro { attrs: node.attrs.clone(), mac: node.mac.clone() });
                    (&synthetic, node.semi_token.is_some())
                }
                Stmt::Local(syn::Local { init: Some(init), .. }) => {
                    inner.expression(&init.expr, Position::Whole);
                    init.diverge.iter().for_each(|(_, otherwise)| inner.visit_expr(otherwise));
                    continue;
                }
                Stmt::Item(item) => {
                    inner.visit_item(item);
                    continue;
                }
                _ => continue,
            };
            let range = inner.start_of(expression, whole.start)..whole.end;
            inner.claim(&whole, |replacement| replacement.is_empty().then(|| (range.clone(), Form::Statement)));
            let is_tail = !semicolon && index + 1 == block.stmts.len();
            if let Stmt::Macro(node) = statement
                && index + 1 < block.stmts.len()
                && macro_kind(&node.mac) != MacroKind::Expressions
            {
                inner.macro_input(&node.mac);
                inner.claim_rest(&whole, true, || (range.clone(), Form::Declaration));
                continue;
            }
            inner.expression(expression, if is_tail { Position::Tail } else { Position::Statement });
        }
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        let parsed = self.search.parsed;
        let guard = syntax::guard(&arm.pat);
        let arrow = parsed.range(arm.fat_arrow_token).start;
        let start =
            arm.attrs.first().map_or_else(|| parsed.range(&arm.pat), |first| parsed.range(first.pound_token)).start;
        let end = arm.comma.map_or_else(|| parsed.expression_range(&arm.body), |comma| parsed.range(comma)).end;
        self.claim(&(start..end), |_| {
            let range = guard.map_or(arrow..arrow, |guard| parsed.expression_range(guard));
            Some((range, Form::Arm { guard_binds: guard.is_some_and(holds_let) }))
        });
        guard.into_iter().for_each(|guard| self.expression(guard, Position::Condition));
        self.expression(&arm.body, Position::Tail);
    }

    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_pat(&mut self, _: &Pat) {}
}
