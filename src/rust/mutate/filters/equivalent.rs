//! Filters for mutants that behave as the original does, or as another mutant does.

use quote::ToTokens;
use syn::{BinOp, Block, Expr, ExprLit, Lit, Stmt, UnOp};

use super::{Dropped, Filter};
use crate::base::text::is_one_of;
use crate::rust::mutate::context::{Node, NodeContext, Place};
use crate::rust::mutate::shapes::{self, bare, is_catch_all};
use crate::rust::mutate::types::TypeOrigin;
use crate::rust::syntax::token_text;

/// An operator, a right operand, and the replacement that gives the same result with it.
const IDENTITIES: &[(&str, f64, &str)] = &[
    ("*", 1.0, "/"),
    ("/", 1.0, "*"),
    ("+", 0.0, "-"),
    ("-", 0.0, "+"),
    ("<<", 0.0, ">>"),
    (">>", 0.0, "<<"),
    ("|", 0.0, "^"),
    ("^", 0.0, "|"),
];

/// Types of which two equal values cannot be told apart. Floats are not among them: `0.0 == -0.0`.
const EXACT_TYPES: &str = "u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize char bool Duration Instant";

/// `x * 1` to `x / 1`, `-0` to `0`, and their like.
pub(super) fn identities(context: &NodeContext) -> Vec<Dropped> {
    match context.expression() {
        // The operators of the workspace's own types may do anything.
        Some(Expr::Binary(binary)) if context.type_of(&binary.left) != TypeOrigin::Workspace => {
            let written = context.text(binary.op);
            let (operator, assigns) = written.strip_suffix('=').map_or((written, ""), |operator| (operator, "="));
            // `-0.0 + 0.0` is `0.0`, but `-0.0 - 0.0` is `-0.0`.
            let operand = number(&binary.right).filter(|value| *value != 0.0 || is_integer_zero(bare(&binary.right)));
            let same = IDENTITIES.iter().filter(|identity| identity.0 == operator && Some(identity.1) == operand);
            let dropped = |same: &str| Dropped::exactly(context.range(binary.op), same, Filter::Identity);
            same.map(|same| dropped(&format!("{}{assigns}", same.2))).collect()
        }
        Some(Expr::Unary(unary)) if matches!(unary.op, UnOp::Neg(_)) && is_integer_zero(&unary.expr) => {
            vec![Dropped::exactly(context.range(unary.op), "", Filter::Identity)]
        }
        _ => Vec::new(),
    }
}

fn number(expression: &Expr) -> Option<f64> {
    match bare(expression) {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        Expr::Lit(ExprLit { lit: Lit::Float(number), .. }) => number.base10_parse().ok(),
        _ => None,
    }
}

fn is_integer_zero(expression: &Expr) -> bool {
    matches!(expression, Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) 
        if number.base10_digits() == "0" && !number.suffix().starts_with('f'))
}

/// The boundary in `if a < b { a } else { b }` and `if a > most { most = a; }`: at a tie, both ways give one value.
pub(super) fn ties(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::If(branch)) = context.expression() else { return Vec::new() };
    let Expr::Binary(comparison) = &*branch.cond else { return Vec::new() };
    let Some(boundary) = other_boundary(comparison.op) else { return Vec::new() };
    let (one, other): (&Expr, &Expr) = match (only_expression(&branch.then_branch), &branch.else_branch) {
        (Some(Expr::Assign(assignment)), None) => (&assignment.left, &assignment.right),
        (Some(value), Some((_, otherwise))) => (value, bare(otherwise)),
        _ => return Vec::new(),
    };
    let is_exact =
        |value: &Expr| matches!(context.type_of(value), TypeOrigin::Library(name) if is_one_of(&name, EXACT_TYPES));
    let is_tie =
        is_same_pair([one, other], [&comparison.left, &comparison.right]) && (is_exact(one) || is_exact(other));
    is_tie.then(|| Dropped::exactly(context.range(comparison.op), boundary, Filter::Tie)).into_iter().collect()
}

/// The boundary in `if a != b { return a < b; }`, which a tie never reaches.
pub(super) fn excluded_ties(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::If(branch)) = context.expression() else { return Vec::new() };
    let first = match only_expression(&branch.then_branch) {
        Some(Expr::Return(jump)) => jump.expr.as_deref(),
        value => value,
    };
    if let (Expr::Binary(outer), Some(Expr::Binary(inner))) = (&*branch.cond, first)
        && let (BinOp::Ne(_), Some(boundary)) = (outer.op, other_boundary(inner.op))
        && is_same_pair([&outer.left, &outer.right], [&inner.left, &inner.right])
    {
        return vec![Dropped::exactly(context.range(inner.op), boundary, Filter::Tie)];
    }
    Vec::new()
}

fn other_boundary(comparison: BinOp) -> Option<&'static str> {
    match comparison {
        BinOp::Lt(_) => Some("<="),
        BinOp::Le(_) => Some("<"),
        BinOp::Gt(_) => Some(">="),
        BinOp::Ge(_) => Some(">"),
        _ => None,
    }
}

/// Whether both pairs are the same two plain values, in either order.
fn is_same_pair([one, other]: [&Expr; 2], [left, right]: [&Expr; 2]) -> bool {
    [one, other, left, right].into_iter().all(is_place_or_literal)
        && ((same(one, left) && same(other, right)) || (same(one, right) && same(other, left)))
}

fn only_expression(block: &Block) -> Option<&Expr> {
    match block.stmts.as_slice() {
        [Stmt::Expr(only, _)] => Some(only),
        _ => None,
    }
}

fn is_place_or_literal(expression: &Expr) -> bool {
    match expression {
        Expr::Path(_) | Expr::Lit(_) => true,
        Expr::Field(field) => is_place_or_literal(&field.base),
        Expr::Unary(unary) => is_place_or_literal(&unary.expr),
        _ => false,
    }
}

fn same(one: &Expr, other: &Expr) -> bool {
    token_text(one) == token_text(other)
}

/// Deleting an arm that does just what the catch-all after it does.
pub(super) fn redundant_arms(context: &NodeContext) -> Vec<Dropped> {
    let Some(Expr::Match(choice)) = context.expression() else { return Vec::new() };
    let Some(last) = choice.arms.iter().position(is_catch_all) else { return Vec::new() };
    let fallback = bare(&choice.arms[last].body);
    let binds_nothing = |arm: &syn::Arm| shapes::bindings(&arm.pat).is_empty() && shapes::guard(&arm.pat).is_none();
    if !binds_nothing(&choice.arms[last]) {
        return Vec::new();
    }
    let alike =
        choice.arms[..last].iter().rev().take_while(|arm| binds_nothing(arm) && same(bare(&arm.body), fallback));
    alike.map(|arm| Dropped::exactly(context.range(arm), "", Filter::RedundantArm)).collect()
}

/// Everything after a `return`, `break`, `continue` or panic in the same block.
pub(super) fn dead_code(context: &NodeContext) -> Vec<Dropped> {
    let Node::Block(block) = context.node else { return Vec::new() };
    let ends_block = |pair: &&[Stmt]| shapes::always_diverges(&pair[0]);
    let Some(pair) = block.stmts.windows(2).find(ends_block) else { return Vec::new() };
    let start = context.file.parsed.statement_range(&pair[1]).start;
    vec![Dropped::within(start..context.range(block.brace_token.span.close()).start, Filter::DeadCode)]
}

/// In a function of one statement: the replaced body that is the body, and edits that give a replaced body again.
pub(super) fn duplicates(context: &NodeContext) -> Vec<Dropped> {
    let Node::Function(function) = context.node else { return Vec::new() };
    let [only] = function.block.stmts.as_slice() else { return Vec::new() };
    let value = match only {
        _ if context.place == Place::Unit => {
            return vec![Dropped::exactly(context.file.parsed.statement_range(only), "", Filter::Duplicate)];
        }
        Stmt::Expr(Expr::Return(syn::ExprReturn { expr: Some(value), .. }), _) => value,
        Stmt::Expr(value, None) => value,
        _ => return Vec::new(),
    };
    let written = plain(&value.to_token_stream().to_string());
    let mut dropped: Vec<Dropped> = Vec::new();
    for replacement in context.file.types.return_values(function) {
        if plain(&replacement) == written {
            let body = context.range(function.block.brace_token.span.join());
            dropped.push(Dropped::exactly(body, &format!("{{ {replacement} }}"), Filter::Identity));
        }
        dropped.push(Dropped::exactly(context.expression_range(value), &replacement, Filter::Duplicate));
    }
    dropped
}

/// One spelling for the usual ways to write the same simple value.
fn plain(value: &str) -> String {
    const EMPTY: &str = "vec![] Vec::new() String::new() HashMap::new() HashSet::new() BTreeMap::new() BTreeSet::new()";
    let value = if value.contains(['"', '\'']) { value.to_owned() } else { value.replace(' ', "") };
    for wrapper in ["Ok", "Some"] {
        let inner = value.strip_prefix(wrapper).and_then(|rest| rest.trim_start().strip_prefix('(')?.strip_suffix(')'));
        if let Some(inner) = inner {
            return format!("{wrapper}({})", plain(inner));
        }
    }
    let is_default = value.strip_suffix("::default()").is_some_and(|owner| !owner.contains('('));
    if is_default || is_one_of(&value, EMPTY) { "Default::default()".to_owned() } else { value }
}
