//! What the form of an expression says about moving it into one arm of a switch.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, UnOp};

use crate::rust::syntax::is_placeholder;

/// Methods that, by convention, give a plain value.
const QUERIES: [&str; 8] = ["len", "is_empty", "is_some", "is_none", "is_ok", "is_err", "starts_with", "ends_with"];

/// Whether it leaves no temporary behind, and changes no variable. It may still run the user's code.
pub(super) fn is_simple(expression: &Expr) -> bool {
    // To borrow anything but a place or a literal makes a temporary.
    let is_borrowable = |borrowed: &Expr| {
        (matches!(borrowed, Expr::Lit(_)) || variable_of(borrowed).is_some() || is_constant(borrowed))
            && is_simple(borrowed)
    };
    match expression {
        Expr::Lit(_) => true,
        Expr::Path(node) => !node.path.get_ident().is_some_and(is_placeholder),
        Expr::Binary(node) => precedence(&node.op) > 0 && is_simple(&node.right) && is_simple(&node.left),
        Expr::Unary(node) => is_simple(&node.expr),
        Expr::Paren(node) => is_simple(&node.expr),
        Expr::Cast(node) => is_simple(&node.expr),
        Expr::Reference(node) => is_borrowable(&node.expr),
        Expr::Field(node) => is_borrowable(&node.base),
        Expr::Index(node) => is_simple(&node.index) && is_borrowable(&node.expr),
        Expr::Range(node) => node.start.iter().chain(&node.end).all(|bound| is_simple(bound)),
        Expr::MethodCall(node) => {
            QUERIES.iter().any(|name| node.method == name)
                && node.args.iter().all(is_simple)
                && is_borrowable(&node.receiver)
        }
        _ => false,
    }
}

/// Whether the compiler may give a reference to it the lifetime `'static`. A switch inside would take that away.
pub(super) fn is_constant(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(_) => true,
        Expr::Path(node) => {
            node.path.segments.last().is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase))
        }
        Expr::Binary(node) => precedence(&node.op) > 0 && is_constant(&node.right) && is_constant(&node.left),
        Expr::Unary(node) => !matches!(node.op, UnOp::Deref(_)) && is_constant(&node.expr),
        Expr::Paren(node) => is_constant(&node.expr),
        Expr::Cast(node) => is_constant(&node.expr),
        Expr::Reference(node) => node.mutability.is_none() && is_constant(&node.expr),
        Expr::Repeat(node) => is_constant(&node.expr),
        Expr::Array(node) => node.elems.iter().all(is_constant),
        Expr::Tuple(node) => node.elems.iter().all(is_constant),
        Expr::Range(node) => node.start.iter().chain(&node.end).all(|bound| is_constant(bound)),
        Expr::Call(node) => is_constant(&node.func) && node.args.iter().all(is_constant),
        Expr::Struct(node) => node.rest.is_none() && node.fields.iter().all(|field| is_constant(&field.expr)),
        _ => false,
    }
}

/// Whether a reference to `left` can be held while `right` is evaluated, which `self.at < self.next()` rules out.
///
/// In unsafe code `right` may change `left` without naming it, through a pointer or a `static mut`.
pub(super) fn can_borrow_both(left: &Expr, right: &Expr, in_unsafe: bool) -> bool {
    struct Mentions<'a>(&'a syn::Ident, bool);
    impl Visit<'_> for Mentions<'_> {
        fn visit_ident(&mut self, ident: &syn::Ident) {
            self.1 |= ident == self.0;
        }
        fn visit_expr(&mut self, expression: &Expr) {
            // Held over an `await`, the reference would also have to be `Send`.
            self.1 |= matches!(expression, Expr::Await(_) | Expr::Macro(_));
            visit::visit_expr(self, expression);
        }
    }
    let is_unmentioned = |variable: &syn::Ident| {
        let mut mentions = Mentions(variable, false);
        mentions.visit_expr(right);
        !mentions.1
    };
    is_simple(right) || (!in_unsafe && variable_of(left).is_none_or(is_unmentioned))
}

/// The variable that a place such as `*self.items[0]` lies in.
pub(super) fn variable_of(place: &Expr) -> Option<&syn::Ident> {
    match place {
        Expr::Path(node) => node.path.get_ident(),
        Expr::Field(node) => variable_of(&node.base),
        Expr::Index(node) => variable_of(&node.expr),
        Expr::Paren(node) => variable_of(&node.expr),
        Expr::Unary(node) if matches!(node.op, UnOp::Deref(_)) => variable_of(&node.expr),
        _ => None,
    }
}

pub(super) const COMPARISON: u8 = 3;

/// Higher binds tighter. Assignments are 0.
pub(super) fn precedence(operator: &BinOp) -> u8 {
    match operator {
        BinOp::Or(_) => 1,
        BinOp::And(_) => 2,
        BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_) => COMPARISON,
        BinOp::BitOr(_) => 4,
        BinOp::BitXor(_) => 5,
        BinOp::BitAnd(_) => 6,
        BinOp::Shl(_) | BinOp::Shr(_) => 7,
        BinOp::Add(_) | BinOp::Sub(_) => 8,
        BinOp::Mul(_) | BinOp::Div(_) | BinOp::Rem(_) => 9,
        _ => 0,
    }
}
