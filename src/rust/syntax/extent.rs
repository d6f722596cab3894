//! The bytes of expressions and statements, found from their first and last tokens without printing them.

use std::ops::Range;

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Label, Stmt};

use super::Parsed;

impl Parsed {
    /// Equal to `range(expression)`, and much cheaper.
    pub fn expression_range(&self, expression: &Expr) -> Range<usize> {
        self.range(first_token(expression)).start..self.range(last_token(expression)).end
    }

    /// Equal to `range(statement)`: attributes and `;` included.
    pub fn statement_range(&self, statement: &Stmt) -> Range<usize> {
        match statement {
            Stmt::Expr(expression, None) => self.expression_range(expression),
            Stmt::Expr(expression, Some(semi)) => self.range(first_token(expression)).start..self.range(semi).end,
            Stmt::Local(local) => {
                let first = outer_attribute(&local.attrs).unwrap_or(local.let_token.span);
                self.range(first).start..self.range(local.semi_token).end
            }
            Stmt::Item(_) | Stmt::Macro(_) => self.range(statement),
        }
    }
}

fn outer_attribute(attributes: &[Attribute]) -> Option<Span> {
    let first = attributes.first().filter(|attribute| matches!(attribute.style, syn::AttrStyle::Outer));
    first.map(|attribute| attribute.pound_token.span)
}

fn first_token(mut expression: &Expr) -> Span {
    let labelled = |label: &Option<Label>, span: Span| label.as_ref().map_or(span, |label| label.name.apostrophe);
    loop {
        if let Some(pound) = outer_attribute(super::expression_attributes(expression)) {
            return pound;
        }
        expression = match expression {
            Expr::Assign(node) => &node.left,
            Expr::Await(node) => &node.base,
            Expr::Binary(node) => &node.left,
            Expr::Call(node) => &node.func,
            Expr::Cast(node) => &node.expr,
            Expr::Field(node) => &node.base,
            Expr::Index(node) => &node.expr,
            Expr::MethodCall(node) => &node.receiver,
            Expr::Range(syn::ExprRange { start: Some(start), .. }) => start,
            Expr::Try(node) => &node.expr,
            Expr::Array(node) => return node.bracket_token.span.open(),
            Expr::Async(node) => return node.async_token.span,
            Expr::Block(node) => return labelled(&node.label, node.block.brace_token.span.open()),
            Expr::ForLoop(node) => return labelled(&node.label, node.for_token.span),
            Expr::If(node) => return node.if_token.span,
            Expr::Let(node) => return node.let_token.span,
            Expr::Lit(node) => return node.lit.span(),
            Expr::Loop(node) => return labelled(&node.label, node.loop_token.span),
            Expr::Match(node) => return node.match_token.span,
            Expr::Paren(node) => return node.paren_token.span.open(),
            Expr::Reference(node) => return node.and_token.span,
            Expr::Repeat(node) => return node.bracket_token.span.open(),
            Expr::Return(node) => return node.return_token.span,
            Expr::Struct(node) if node.qself.is_none() => return node.path.span(),
            Expr::Tuple(node) => return node.paren_token.span.open(),
            Expr::Unary(node) => return node.op.span(),
            Expr::Unsafe(node) => return node.unsafe_token.span,
            Expr::While(node) => return labelled(&node.label, node.while_token.span),
            _ => return expression.span(),
        };
    }
}

fn last_token(mut expression: &Expr) -> Span {
    loop {
        expression = match expression {
            Expr::Assign(node) => &node.right,
            Expr::Binary(node) => &node.right,
            Expr::Break(syn::ExprBreak { expr: Some(value), .. }) => value,
            Expr::Closure(node) => &node.body,
            Expr::If(syn::ExprIf { else_branch: Some((_, otherwise)), .. }) => otherwise,
            Expr::Let(node) => &node.expr,
            Expr::Range(syn::ExprRange { end: Some(end), .. }) => end,
            Expr::Reference(node) => &node.expr,
            Expr::Return(syn::ExprReturn { expr: Some(value), .. }) => value,
            Expr::Unary(node) => &node.expr,
            Expr::Array(node) => return node.bracket_token.span.close(),
            Expr::Async(node) => return node.block.brace_token.span.close(),
            Expr::Await(node) => return node.await_token.span,
            Expr::Block(node) => return node.block.brace_token.span.close(),
            Expr::Call(node) => return node.paren_token.span.close(),
            Expr::Cast(node) => return node.ty.span(),
            Expr::Field(node) => return node.member.span(),
            Expr::ForLoop(node) => return node.body.brace_token.span.close(),
            Expr::If(node) => return node.then_branch.brace_token.span.close(),
            Expr::Index(node) => return node.bracket_token.span.close(),
            Expr::Lit(node) => return node.lit.span(),
            Expr::Loop(node) => return node.body.brace_token.span.close(),
            Expr::Match(node) => return node.brace_token.span.close(),
            Expr::MethodCall(node) => return node.paren_token.span.close(),
            Expr::Paren(node) => return node.paren_token.span.close(),
            Expr::Repeat(node) => return node.bracket_token.span.close(),
            Expr::Struct(node) => return node.brace_token.span.close(),
            Expr::Try(node) => return node.question_token.span,
            Expr::Tuple(node) => return node.paren_token.span.close(),
            Expr::Unsafe(node) => return node.block.brace_token.span.close(),
            Expr::While(node) => return node.body.brace_token.span.close(),
            _ => return expression.span(),
        };
    }
}
