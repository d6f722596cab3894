//! Cuts an existing test into a template.

use std::collections::BTreeSet;
use std::ops::Range;

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprLit, Lit, Macro, Pat, ReturnType, Stmt, Token, UnOp};

use crate::base::text::words;
use crate::heal::random::{Form, Literal, TAME};
use crate::heal::template::{Code, Literals, Step, StepKind, Template};
use crate::rust::heal::place::TestItem;
use crate::rust::syntax::{self, ItemKind, MacroKind, Parsed};

/// The text of a test around its name and its steps.
#[derive(Clone, Default)]
pub struct Frame {
    pub before_name: String,
    pub after_name: String,
    pub closing: String,
    /// A macro writes the test, and the one step is that macro's input.
    pub is_macro: bool,
    pub is_async: bool,
}

struct Cutter<'a> {
    text: &'a str,
    parsed: &'a Parsed,
    /// The names of the test code's own functions and macros that assert.
    checkers: &'a BTreeSet<&'a str>,
    literals: Literals<'a>,
    template: Template,
}

/// `None` for a test that takes parameters, is ignored, or has to panic.
pub fn cut(text: &str, parsed: &Parsed, test: &TestItem, checkers: &BTreeSet<&str>) -> Option<(Template, Frame)> {
    let attributes = test.item.attributes.iter().filter(|it| !it.path().is_ident("doc"));
    let attributes: String = attributes.map(|it| format!("{}\n", &text[parsed.range(it)])).collect();
    if words(&attributes).any(|word| ["ignore", "should_panic", "bench"].contains(&word)) {
        return None;
    }
    let template = Template { origin: test.name.clone(), ..Template::default() };
    let mut cutter = Cutter { text, parsed, checkers, literals: Literals::of(text), template };
    let mut finder = LiteralFinder { parsed, literals: &mut cutter.literals };
    let (name, end) = (test.name_bytes.clone(), test.bytes.end);
    let frame = match test.item.kind {
        ItemKind::Function(function) if function.signature.inputs.is_empty() => {
            finder.visit_block(function.block);
            let (signature, block) = (parsed.range(function.signature), parsed.range(function.block));
            let has_value = matches!(function.signature.output, ReturnType::Type(..));
            Frame {
                before_name: attributes + &text[signature.start..name.start],
                after_name: text[name.end..=block.start].to_owned(),
                closing: text[cutter.block(function.block, has_value)?..end].to_owned(),
                is_macro: false,
                is_async: function.signature.asyncness.is_some(),
            }
        }
        ItemKind::Macro(invocation) => {
            finder.visit_macro(invocation);
            let close = parsed.range(invocation).end - 1;
            cutter.add(StepKind::Check, name.end..close, 0);
            let before_name = attributes + &text[parsed.range(invocation).start..name.start];
            Frame { before_name, closing: text[close..end].to_owned(), is_macro: true, ..Frame::default() }
        }
        _ => return None,
    };
    Some((cutter.template, frame))
}

impl Cutter<'_> {
    fn code(&mut self, bytes: Range<usize>) -> Code {
        self.template.code(bytes, &mut self.literals)
    }

    fn add(&mut self, kind: StepKind, bytes: Range<usize>, most: usize) {
        let code = self.code(bytes);
        self.template.steps.push(Step { kind, code, most });
    }

    /// Adds the steps of `block`, and returns the byte at which the rest begins. With `has_value`, its last expression is none.
    fn block(&mut self, block: &Block, has_value: bool) -> Option<usize> {
        block.stmts.first()?;
        for (index, statement) in block.stmts.iter().enumerate() {
            let (bytes, is_last) = (self.parsed.statement_range(statement), index + 1 == block.stmts.len());
            if let Stmt::Expr(expression, semicolon) = statement
                && is_last
            {
                if let Some(inner) = wrapped_block(expression).filter(|inner| inner.stmts.len() > 1) {
                    self.add(StepKind::Opening, bytes.start..self.parsed.range(inner).start + 1, 0);
                    return self.block(inner, true);
                }
                if has_value && semicolon.is_none() {
                    return Some(bytes.start);
                }
            }
            self.statement(statement, bytes);
        }
        Some(self.parsed.range(block).end - 1)
    }

    fn statement(&mut self, statement: &Stmt, bytes: Range<usize>) {
        let text = &self.text[bytes.clone()];
        let invocation = match statement {
            Stmt::Local(local) => {
                let names = syntax::bindings(&local.pat);
                self.add(StepKind::Binding(names.clone()), bytes, 0);
                return self.template.steps.extend(names.into_iter().map(Step::view));
            }
            Stmt::Item(_) => {
                // An item may be needed by no name, as a trait or an `impl` is. A later draft keeps them all.
                let names = words(text).filter(|word| word.len() > 3 || word.starts_with(char::is_uppercase));
                return self.template.steps.push(Step::binding(names.map(str::to_owned).collect(), text));
            }
            Stmt::Macro(it) => Some(&it.mac),
            Stmt::Expr(Expr::Macro(it), _) => Some(&it.mac),
            Stmt::Expr(..) => None,
        };
        if let Some(kind) = invocation.and_then(|it| self.assertion(it)) {
            return self.add(kind, bytes, 1);
        }
        let asserts = words(text).any(|word| word.starts_with("assert") || self.checkers.contains(word));
        match statement {
            Stmt::Expr(expression, _) if asserts => self.watch_output(expression),
            Stmt::Expr(expression @ (Expr::Call(_) | Expr::MethodCall(_) | Expr::Await(_) | Expr::Try(_)), _) => {
                // The test throws this result away.
                self.add(StepKind::Call, self.parsed.expression_range(expression), 1);
                return self.add(StepKind::Action, bytes, if may_move(expression) { 1 } else { TAME as usize });
            }
            _ => {}
        }
        self.add(if asserts { StepKind::Check } else { StepKind::Action }, bytes, 1);
    }

    fn assertion(&mut self, invocation: &Macro) -> Option<StepKind> {
        let (parsed, arguments) = (self.parsed, syntax::macro_arguments(invocation));
        match (syntax::macro_name(invocation).as_str(), &arguments[..]) {
            ("assert_eq", [left, right, ..]) => {
                let is_swapped = is_constant(left) && !is_constant(right)
                    || self.text[parsed.expression_range(left)].starts_with("expected");
                let (subject, expected) = if is_swapped { (right, left) } else { (left, right) };
                let is_fixed = is_constant(expected);
                let (subject, expected) =
                    (self.code(parsed.expression_range(subject)), self.code(parsed.expression_range(expected)));
                expected.slots().for_each(|slot| self.template.slots[slot].is_expected = is_fixed);
                Some(StepKind::Assertion { subject, expected: Some(expected) })
            }
            ("assert", [condition, ..]) => {
                let (subject, expected) = match condition {
                    Expr::Unary(it) if matches!(it.op, UnOp::Not(_)) => (&*it.expr, "false"),
                    _ => (condition, "true"),
                };
                if let Expr::MethodCall(call) = subject
                    && ["is_ok", "is_err", "is_some"].iter().any(|name| call.method == name)
                {
                    self.add(StepKind::Call, parsed.expression_range(&call.receiver), 1);
                }
                let subject = self.code(parsed.expression_range(subject));
                Some(StepKind::Assertion { subject, expected: Some(Code::text(expected)) })
            }
            _ => None,
        }
    }

    /// For a program that is checked by `.assert()`, adds calls that show all that it prints.
    fn watch_output(&mut self, mut expression: &Expr) {
        while let Expr::MethodCall(call) = expression {
            expression = &call.receiver;
            if call.method == "assert" {
                let command = self.code(self.parsed.expression_range(expression));
                let printed =
                    |stream| command.between("String::from_utf8_lossy(&", &format!(".output().unwrap().{stream})"));
                let codes = [printed("stdout"), command.between("", ".output().unwrap().status.code()")];
                self.template.steps.extend(codes.map(|code| Step { kind: StepKind::Call, code, most: 1 }));
            }
        }
    }
}

/// The block of `run(async { .. })` or `run(|dir| { .. })`.
fn wrapped_block(expression: &Expr) -> Option<&Block> {
    let last = match expression {
        Expr::Call(call) => call.args.last()?,
        Expr::MethodCall(call) if call.method == "block_on" => call.args.last()?,
        Expr::Unsafe(it) => return Some(&it.block),
        _ => return None,
    };
    match last {
        Expr::Async(it) => Some(&it.block),
        Expr::Closure(closure) if let Expr::Block(body) = &*closure.body => Some(&body.block),
        _ => None,
    }
}

/// Whether it is made of literals and constructors alone.
fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) => true,
        Expr::Path(it) => crate::rust::names::last_name(&it.path).starts_with(char::is_uppercase),
        Expr::Reference(it) => is_constant(&it.expr),
        Expr::Unary(it) => is_constant(&it.expr),
        Expr::Index(it) => is_constant(&it.expr),
        Expr::Array(it) => it.elems.iter().all(is_constant),
        Expr::Tuple(it) => it.elems.iter().all(is_constant),
        Expr::Struct(it) => it.fields.iter().all(|field| is_constant(&field.expr)),
        Expr::Call(it) => is_constant(&it.func) && it.args.iter().all(is_constant),
        Expr::Macro(it) => {
            syntax::macro_name(&it.mac) == "vec" && syntax::macro_arguments(&it.mac).iter().all(is_constant)
        }
        Expr::MethodCall(it) => {
            ["into", "to_owned", "to_string", "to_vec"].iter().any(|name| it.method == name)
                && is_constant(&it.receiver)
        }
        _ => false,
    }
}

/// Whether a variable is given to one of its calls, which a loop could then not repeat.
fn may_move(expression: &Expr) -> bool {
    let is_variable = |argument: &Expr| matches!(argument, Expr::Path(_)) && !is_constant(argument);
    match expression {
        Expr::Call(it) => it.args.iter().any(is_variable),
        Expr::MethodCall(it) => it.args.iter().any(is_variable) || may_move(&it.receiver),
        Expr::Await(it) => may_move(&it.base),
        Expr::Try(it) => may_move(&it.expr),
        _ => false,
    }
}

/// Finds the literals whose place any expression could take.
struct LiteralFinder<'a, 't> {
    parsed: &'a Parsed,
    literals: &'a mut Literals<'t>,
}

impl LiteralFinder<'_, '_> {
    /// `name` is the bytes of the call, variable or field that the visited literals are given to.
    fn within(&mut self, name: Range<usize>, visit: impl FnOnce(&mut Self)) {
        self.literals.surroundings.push(self.literals.text[name].to_owned());
        visit(self);
        self.literals.surroundings.pop();
    }
}

/// The value of a literal, or of one with a minus.
pub fn value_of(expression: &Expr) -> Option<(Literal, Form)> {
    Some(match expression {
        Expr::Lit(ExprLit { lit, .. }) => match lit {
            Lit::Int(it) if !it.suffix().starts_with('f') => {
                (Literal::Whole(it.base10_parse().ok()?), Form::Integer(0, 0))
            }
            Lit::Float(it) => (Literal::Float(it.base10_parse().ok()?), Form::Float),
            Lit::Bool(it) => (Literal::Whole(it.value.into()), Form::Bool),
            Lit::Byte(it) => (Literal::Whole(it.value().into()), Form::Integer(0, 0)),
            Lit::Char(it) => (Literal::Whole(u32::from(it.value()).into()), Form::Character),
            Lit::Str(it) => (Literal::Text(it.value()), Form::Text),
            Lit::ByteStr(it) => (Literal::Text(it.value().into_iter().map(char::from).collect()), Form::Bytes),
            _ => return None,
        },
        Expr::Unary(it) if matches!(it.op, UnOp::Neg(_)) => match value_of(&it.expr)? {
            (Literal::Whole(number), form) => (Literal::Whole(-number), form),
            (Literal::Float(number), form) => (Literal::Float(-number), form),
            _ => return None,
        },
        _ => return None,
    })
}

impl Visit<'_> for LiteralFinder<'_, '_> {
    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            _ if let Some(value) = value_of(expression) => {
                self.literals.add(self.parsed.expression_range(expression), value);
            }
            Expr::Repeat(it) => self.visit_expr(&it.expr),
            Expr::Const(_) => {}
            Expr::Call(call) => {
                self.within(self.parsed.expression_range(&call.func), |finder| visit::visit_expr_call(finder, call));
            }
            Expr::MethodCall(call) => {
                self.visit_expr(&call.receiver);
                let arguments = call.args.iter().filter(|_| !call.method.to_string().starts_with("expect"));
                self.within(self.parsed.range(&call.method), |finder| arguments.for_each(|it| finder.visit_expr(it)));
            }
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_local(&mut self, local: &syn::Local) {
        self.within(self.parsed.range(&local.pat), |finder| {
            local.init.iter().for_each(|it| finder.visit_expr(&it.expr))
        });
    }

    fn visit_field_value(&mut self, field: &syn::FieldValue) {
        self.within(self.parsed.range(&field.member), |finder| finder.visit_expr(&field.expr));
    }

    fn visit_macro(&mut self, invocation: &Macro) {
        let (name, mut arguments) = (syntax::macro_name(invocation), syntax::macro_arguments(invocation));
        match name.as_str() {
            "assert" => arguments.truncate(1),
            "assert_eq" | "assert_ne" => arguments.truncate(2),
            "vec" | "matches" => {}
            _ if syntax::macro_kind(invocation) == MacroKind::Unknown => {
                let list = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
                arguments.extend(list.into_iter().flatten());
            }
            // The string of any other is a format.
            _ => arguments.retain(|it| !matches!(it, Expr::Lit(ExprLit { lit: Lit::Str(_), .. }))),
        }
        arguments.iter().for_each(|argument| self.visit_expr(argument));
    }

    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_pat(&mut self, _: &Pat) {}

    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_path(&mut self, _: &syn::Path) {}

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}
