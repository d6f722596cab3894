//! Deletes code that is there for its effect: a call, an assignment, an early exit, a field that overrides a base,
//! or what a `quote!` generates.

use proc_macro2::TokenStream;
use syn::punctuated::Pair;
use syn::{Block, Expr, FieldValue, Stmt, Token};

use crate::base::model::Operator;
use crate::rust::mutate::context::{Edit, Node, NodeContext, Place};
use crate::rust::mutate::filters::is_logging;
use crate::rust::mutate::shapes::{self, handed_over, statement_diverges};
use crate::rust::syntax::tokens::is_arrow_at;
use crate::rust::syntax::{holds_let, is_test_code, macro_name};

/// How many statements before an assignment are searched for a move of its target.
const LOOK_BACK: usize = 3;

pub(super) fn edits(context: &NodeContext) -> Vec<Edit> {
    let statements: Vec<&Stmt> = match context.node {
        Node::Block(block) => {
            let indices = (0..block.stmts.len()).filter(|&index| is_deletable(context, block, index));
            indices.map(|index| &block.stmts[index]).collect()
        }
        Node::Expression(Expr::If(branch)) if branch.else_branch.is_none() => early_exit(branch).into_iter().collect(),
        Node::Expression(Expr::Match(choice)) => return emptied_arms(context, choice),
        Node::Expression(Expr::Struct(value)) if value.rest.is_some() => return dropped_fields(context, value),
        Node::Macro(invocation, _) => return emptied_template(context, invocation).into_iter().collect(),
        _ => Vec::new(),
    };
    let deletion = |statement: &Stmt| {
        Edit::of(Operator::Statement, statement, context.file.parsed.statement_range(statement), "", "Delete statement")
    };
    statements.into_iter().filter(|it| !is_test_code(shapes::statement_attributes(it))).map(deletion).collect()
}

/// The arms that are one call or assignment, in a `match` that gives `()`. In braces, it would be a statement.
fn emptied_arms(context: &NodeContext, choice: &syn::ExprMatch) -> Vec<Edit> {
    let gives_unit = |arm: &syn::Arm| match &*arm.body {
        Expr::Block(body) => body.block.stmts.is_empty(),
        Expr::Tuple(body) => body.elems.is_empty(),
        body => matches!(body, Expr::Assign(_)),
    };
    if context.place != Place::Unit && !choice.arms.iter().any(gives_unit) {
        return Vec::new();
    }
    let has_effect = |body: &&Expr| match body {
        Expr::Assign(assignment) => !shapes::is_among(&assignment.left, &context.locals.deferred),
        Expr::Call(_) | Expr::MethodCall(_) | Expr::Binary(_) | Expr::Try(_) | Expr::Await(_) => {
            !shapes::diverges(body)
        }
        _ => false,
    };
    let bodies = choice.arms.iter().filter(|arm| !is_test_code(&arm.attrs)).map(|arm| shapes::bare(&arm.body));
    let emptied =
        |body: &Expr| Edit::of(Operator::Statement, body, context.expression_range(body), "{}", "Empty match arm");
    bodies.filter(has_effect).map(emptied).collect()
}

/// In `Options { depth, ..base }`, the base then gives the field. A literal has a mutant of its own.
fn dropped_fields(context: &NodeContext, value: &syn::ExprStruct) -> Vec<Edit> {
    let is_computed = |field: &Pair<&FieldValue, &Token![,]>| {
        let FieldValue { expr, attrs, .. } = field.value();
        attrs.is_empty() && !matches!(expr, Expr::Lit(_)) && shapes::variable(expr).is_none_or(|name| name != "None")
    };
    let dropped = |field: Pair<&FieldValue, &Token![,]>| {
        let words = format!("Delete field '{}'", context.text(&field.value().member));
        Edit::of(Operator::Statement, field.value(), context.range(field), "", &words)
    };
    value.fields.pairs().filter(is_computed).map(dropped).collect()
}

/// `parse_quote!` would only panic with nothing to parse.
fn emptied_template(context: &NodeContext, invocation: &syn::Macro) -> Option<Edit> {
    let tokens = Vec::from_iter(invocation.tokens.clone());
    let template = match macro_name(invocation).as_str() {
        "quote" => &tokens[..],
        "quote_spanned" => &tokens[(0..tokens.len()).find(|at| is_arrow_at(&tokens, *at))? + 2..],
        _ => return None,
    };
    let bytes = context.range(template.first()?).start..context.range(template.last()?).end;
    let template = TokenStream::from_iter(template.iter().cloned());
    Some(Edit::of(Operator::Statement, template, bytes, "", "Empty the template"))
}

/// The jump that ends an `if` without `else`, where the block's type does not depend on it.
fn early_exit(branch: &syn::ExprIf) -> Option<&Stmt> {
    let (last, before) = branch.then_branch.stmts.split_last()?;
    // Forcing the condition to `false` already deletes a jump that stands alone.
    let is_new = !before.is_empty() || holds_let(&branch.cond);
    // Code after the `if` may use what the block has moved.
    (is_new && statement_diverges(last) && handed_over(before).is_empty()).then_some(last)
}

fn is_deletable(context: &NodeContext, block: &Block, index: usize) -> bool {
    let statement = &block.stmts[index];
    // A block that has to give a value and ends in `;` relies on that statement never returning.
    let may_give_type = index + 1 == block.stmts.len() && context.place != Place::Unit;
    if statement_diverges(statement) || (may_give_type && context.place == Place::Declared) {
        return false;
    }
    match statement {
        Stmt::Macro(statement) if statement.semi_token.is_some() => {
            // Any other macro may declare a name.
            is_logging(&statement.mac)
                || matches!(macro_name(&statement.mac).as_str(), "write" | "writeln" | "try" | "ensure")
        }
        Stmt::Expr(Expr::Assign(assignment), Some(_)) => {
            let before = &block.stmts[index.saturating_sub(LOOK_BACK)..index];
            let refills_moved = matches!(*assignment.right, Expr::Call(_) | Expr::Macro(_))
                && shapes::is_among(&assignment.left, &handed_over(before));
            !refills_moved && !shapes::is_among(&assignment.left, &context.locals.deferred)
        }
        Stmt::Expr(Expr::Binary(_) | Expr::MethodCall(_) | Expr::Try(_) | Expr::Await(_), Some(_)) => true,
        Stmt::Expr(Expr::Call(_), Some(_)) => !may_give_type,
        _ => false,
    }
}
