//! What conditions and patterns bind, and the guards of match arms.

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, Pat};

/// Whether a condition is a `let`, or a chain with one.
pub fn holds_let(mut condition: &Expr) -> bool {
    while let Expr::Binary(chain) = condition
        && matches!(chain.op, BinOp::And(_))
    {
        if matches!(*chain.right, Expr::Let(_)) {
            return true;
        }
        condition = &chain.left;
    }
    matches!(condition, Expr::Let(_))
}

pub fn guard(pattern: &Pat) -> Option<&Expr> {
    match pattern {
        Pat::Guard(guarded) => Some(&guarded.guard),
        _ => None,
    }
}

/// The names that a pattern binds. By convention, a capitalised name is a constant or a variant.
pub fn bindings(pattern: &Pat) -> Vec<String> {
    struct Search(Vec<String>);
    impl Visit<'_> for Search {
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            self.0.extend(Some(binding.ident.to_string()).filter(|name| !name.starts_with(char::is_uppercase)));
            visit::visit_pat_ident(self, binding);
        }
    }
    let mut search = Search(Vec::new());
    search.visit_pat(pattern);
    search.0
}
