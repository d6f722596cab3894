//! Puts a marker in front of a piece of Rust, which makes a file when that piece runs.

use std::ops::Range;

use camino::Utf8Path;
use syn::visit::{self, Visit};

use super::edit::Edit;
use crate::base::text;
use crate::rust::syntax::{self, Parsed};

/// Texts to insert, with their byte offsets.
pub(super) type Insertions = Vec<(usize, String)>;

/// For each edit to `source`, what would make the file `sign` when the code there runs; nothing where no code runs.
pub(super) fn markers<'a>(source: &str, edits: impl Iterator<Item = (&'a Edit, &'a Utf8Path)>) -> Vec<Insertions> {
    let parsed = syntax::parse(source).ok();
    let marker = |(edit, sign): (&Edit, &Utf8Path)| {
        let Some(parsed) = &parsed else { return Vec::new() };
        let mut search = Search { parsed, source, target: first_difference(source, edit), spot: None };
        search.visit_file(&parsed.file);
        // The flag keeps a hot loop from making the file again and again. `extern crate` serves `no_std` too, and
        // relative paths without `use` serve edition 2015.
        let code = format!(
            "{{ extern crate std as __std; \
             static RAN: __std::sync::atomic::AtomicBool = __std::sync::atomic::AtomicBool::new(false); \
             if !RAN.swap(true, __std::sync::atomic::Ordering::Relaxed) {{ let _ = __std::fs::File::create({:?}); }} }}",
            sign.as_str()
        );
        match search.spot {
            Some(Spot::Before(at, conditions)) => vec![(at, format!("{conditions}{code} "))],
            Some(Spot::Around(range)) => vec![(range.start, format!("{{ {code} ")), (range.end, " }".to_owned())],
            None => Vec::new(),
        }
    };
    edits.map(marker).collect()
}

fn first_difference(source: &str, edit: &Edit) -> usize {
    let (line, _, new) = edit.difference();
    let start: usize = source.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let old = source[start..].trim_start();
    let same = old.bytes().zip(new.first().map_or("", |line| line.trim_start()).bytes());
    let same = same.take_while(|(old, new)| old == new).count();
    // Text that is added to the end of a line belongs to that line.
    let last = old.lines().next().map_or(0, |line| line.trim_end().len().saturating_sub(1));
    source.len() - old.len() + if edit.difference().1.is_empty() { 0 } else { same.min(last) }
}

enum Spot {
    /// The start of a statement, and its `cfg` attributes.
    Before(usize, String),
    Around(Range<usize>),
}

/// Looks for the innermost piece that holds `target` and runs, or does not, on its own.
struct Search<'a> {
    parsed: &'a Parsed,
    source: &'a str,
    target: usize,
    spot: Option<Spot>,
}

impl Search<'_> {
    fn branch(&mut self, expression: &syn::Expr) {
        let range = self.parsed.expression_range(expression);
        // A `let` in a condition binds names for what follows, and braces would hide them.
        let binds = text::words(&self.source[range.clone()]).any(|word| word == "let");
        if range.contains(&self.target) && !binds {
            self.spot = Some(Spot::Around(range));
        }
    }
}

impl<'ast> Visit<'ast> for Search<'_> {
    fn visit_block(&mut self, block: &'ast syn::Block) {
        let range = self.parsed.range(block.brace_token.span.join());
        if !range.contains(&self.target) {
            return;
        }
        let mut statements = block.stmts.iter();
        let statement = statements.find(|statement| self.parsed.statement_range(statement).end > self.target);
        self.spot = match statement.or(block.stmts.last()) {
            Some(syn::Stmt::Item(item)) if self.parsed.range(item).contains(&self.target) => None,
            Some(statement) => {
                let attributes = syntax::statement_attributes(statement);
                let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
                let conditions: String =
                    conditions.map(|attribute| &self.source[self.parsed.range(attribute)]).collect();
                Some(Spot::Before(self.parsed.statement_range(statement).start, conditions))
            }
            None => Some(Spot::Before(range.end - 1, String::new())),
        };
        statement.into_iter().for_each(|statement| self.visit_stmt(statement));
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        self.branch(&arm.body);
        visit::visit_arm(self, arm);
    }

    fn visit_expr(&mut self, expression: &'ast syn::Expr) {
        match expression {
            syn::Expr::Closure(closure) => self.branch(&closure.body),
            syn::Expr::If(syn::ExprIf { else_branch: Some((_, otherwise)), .. }) => {
                let range = self.parsed.expression_range(otherwise);
                if range.contains(&self.target) {
                    self.spot = Some(Spot::Around(range));
                }
            }
            syn::Expr::Binary(binary) if matches!(binary.op, syn::BinOp::And(_) | syn::BinOp::Or(_)) => {
                // On a line of its own, the right side may never run.
                let between =
                    self.parsed.expression_range(&binary.left).end..self.parsed.expression_range(&binary.right).start;
                if self.source[between].contains('\n') {
                    self.branch(&binary.right);
                }
            }
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}

#[cfg(test)]
mod tests {
    use super::super::mutation::{FileChange, Mutation};
    use super::*;

    #[test]
    fn the_marker_goes_in_front_of_the_smallest_piece_that_may_not_run() {
        let marker = regex::Regex::new(r#"\{ extern.*"sign"\); \} \}"#).unwrap();
        for (source, expected) in [
            ("fn f() { a(); g(OLD); }", "fn f() { a(); @ g(OLD); }"),
            ("fn f() { if OLD { a() } }", "fn f() { @ if OLD { a() } }"),
            ("fn f() { if a { OLD } }", "fn f() { if a { @ OLD } }"),
            ("fn f() { if a {} else if OLD {} }", "fn f() { if a {} else { @ if OLD {} } }"),
            ("fn f() { match a { 1 => g(OLD), _ => 2 } }", "fn f() { match a { 1 => { @ g(OLD) }, _ => 2 } }"),
            ("fn f() { a.map(|x| x + OLD) }", "fn f() { a.map(|x| { @ x + OLD }) }"),
            ("fn f() { a && OLD }", "fn f() { @ a && OLD }"),
            ("fn f() { a\n&& OLD }", "fn f() { a\n&& { @ OLD } }"),
            ("fn f() { if a\n&& let 1 = OLD {} }", "fn f() { @ if a\n&& let 1 = OLD {} }"),
            ("fn f() { #[cfg(x)] g(OLD); }", "fn f() { #[cfg(x)]@ #[cfg(x)] g(OLD); }"),
            ("fn f() { const A: u8 = OLD; }", "fn f() { const A: u8 = OLD; }"),
            ("const A: u8 = OLD;", "const A: u8 = OLD;"),
        ] {
            let (old, new) = (Some(source.to_owned()), Some(source.replace("OLD", "NEW")));
            let edits =
                Mutation::new(vec![FileChange { path: "f.rs".into(), old, new, executable: None }]).unwrap().edits();
            let marked =
                text::with_additions(source, markers(source, edits.iter().zip([Utf8Path::new("sign")])).concat());
            assert!(syntax::parse(&marked).is_ok(), "{marked}");
            let shown = marker.replace(&marked, "@");
            assert_eq!(shown, expected);
        }
    }
}
