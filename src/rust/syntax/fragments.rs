//! Finds the code in a macro's input, in the templates of a `macro_rules!` and in `quote!`.
//!
//! Such tokens need not be Rust. They are parsed whole if they can be, and else taken apart at braces and separators
//! until parts of them parse. Every span still points into the file.

use std::collections::HashMap;

use proc_macro2::extra::DelimSpan;
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Macro};

use super::macros::{MacroKind, macro_arguments, macro_kind};
use super::templates::{quoted, rule_bodies};
use super::tokens::{is_arrow_at, is_braced, is_joint, is_mark, is_mark_at, refilled};
use super::{Parsed, is_test_code};

/// A stretch of a macro's tokens that parses as code.
pub enum Fragment {
    /// Statements or items. Its braces are the brackets around those tokens.
    Block(Block),
    Expression(Box<Expr>),
}

/// By the byte at which a macro's input opens.
pub(super) type Fragments = HashMap<usize, Vec<Fragment>>;

impl Parsed {
    /// The code in a macro of this file. None for one whose input is text, or whose arguments `macro_arguments` gives.
    pub fn fragments(&self, invocation: &Macro) -> &[Fragment] {
        let all = self.fragments.get_or_init(|| {
            let mut collector = Collector(Fragments::new());
            collector.visit_file(&self.file);
            collector.0
        });
        all.get(&opening(invocation)).map_or(&[], Vec::as_slice)
    }
}

impl Fragment {
    pub fn visit<'a>(&'a self, visitor: &mut impl Visit<'a>) {
        match self {
            Fragment::Block(block) => visitor.visit_block(block),
            Fragment::Expression(expression) => visitor.visit_expr(expression),
        }
    }
}

fn opening(invocation: &Macro) -> usize {
    invocation.delimiter.span().open().byte_range().start
}

struct Collector(Fragments);

impl Visit<'_> for Collector {
    fn visit_macro(&mut self, invocation: &Macro) {
        let (tokens, brackets) = (invocation.tokens.clone(), *invocation.delimiter.span());
        let mut found = Vec::new();
        match macro_kind(invocation) {
            MacroKind::Text => {}
            MacroKind::Expressions => macro_arguments(invocation).iter().for_each(|argument| self.visit_expr(argument)),
            MacroKind::Definition => {
                rule_bodies(tokens).into_iter().for_each(|body| in_block(body.stream(), body.delim_span(), &mut found));
            }
            MacroKind::Quote => in_block(quoted(tokens), brackets, &mut found),
            _ if matches!(invocation.delimiter, syn::MacroDelimiter::Brace(_)) => {
                in_block(tokens, brackets, &mut found)
            }
            _ => match Block::parse_within.parse2(tokens.clone()) {
                Ok(items) if items.iter().all(|statement| matches!(statement, syn::Stmt::Item(_))) => {
                    in_block(tokens, brackets, &mut found);
                }
                _ => in_list(tokens, &mut found),
            },
        }
        found.iter().for_each(|fragment| fragment.visit(self));
        self.0.insert(opening(invocation), found);
        visit::visit_macro(self, invocation);
    }
}

/// Tokens that may be statements or items.
fn in_block(tokens: TokenStream, brackets: DelimSpan, found: &mut Vec<Fragment>) {
    let block = |tokens: TokenStream| {
        let stmts = Block::parse_within.parse2(tokens).ok()?;
        Some(Fragment::Block(Block { brace_token: syn::token::Brace { span: brackets }, stmts }))
    };
    if tokens.is_empty() {
        return;
    }
    if let Some(whole) = block(tokens.clone()) {
        return found.push(whole);
    }
    let mut inner = Vec::new();
    match block(with_empty_braces(tokens.clone(), &mut inner)) {
        Some(outer) => {
            found.push(outer);
            inner.into_iter().for_each(|group| in_block(group.stream(), group.delim_span(), found));
        }
        None => in_list(tokens, found),
    }
}

/// Tokens that may be a list of arguments, fields or arms.
fn in_list(tokens: TokenStream, found: &mut Vec<Fragment>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let (mut start, mut at) = (0, 0);
    while at <= tokens.len() {
        let is_arrow = is_arrow_at(&tokens, at);
        // After `=> { .. }` the next arm needs no comma.
        let ends_arm = at == start + 1 && start >= 2 && is_mark(&tokens[start - 1], ">") && is_braced(&tokens[start]);
        if at == tokens.len() || is_arrow || is_mark_at(&tokens, at, ",;") {
            in_element(&tokens[start..at], is_arrow, found);
            at += usize::from(is_arrow);
            start = at + 1;
        } else if ends_arm {
            in_element(&tokens[start..at], false, found);
            start = at;
        }
        at += 1;
    }
}

/// One element of a list: an expression, perhaps after a label such as `name:` or `pattern =`.
fn in_element(tokens: &[TokenTree], is_pattern: bool, found: &mut Vec<Fragment>) {
    let is_label_end = |at: usize| match &tokens[at] {
        TokenTree::Punct(mark) if matches!(mark.as_char(), '=' | ':') => {
            mark.spacing() == Spacing::Alone && !at.checked_sub(1).is_some_and(|before| is_joint(&tokens[before]))
        }
        TokenTree::Ident(word) => is_pattern && word == "if",
        _ => false,
    };
    // Of two names in a row, the first is a placeholder for a statement or a word of the macro's own.
    let after_word = matches!(tokens, [TokenTree::Ident(_), TokenTree::Ident(_), ..]).then_some(1);
    let whole = [0].into_iter().chain(after_word).filter(|_| !is_pattern);
    for start in whole.chain((0..tokens.len()).filter(|at| is_label_end(*at)).map(|at| at + 1).take(2)) {
        let code: TokenStream = tokens[start..].iter().cloned().collect();
        let mut inner = Vec::new();
        let parsed = syn::parse2(code.clone()).or_else(|_| syn::parse2(with_empty_braces(code, &mut inner)));
        if let Ok(expression) = parsed {
            found.extend(may_be_value(&tokens[start..]).then(|| Fragment::Expression(Box::new(expression))));
            return inner.into_iter().for_each(|group| in_block(group.stream(), group.delim_span(), found));
        }
    }
    let mut inner = Vec::new();
    with_empty_braces(tokens.iter().cloned().collect(), &mut inner);
    inner.into_iter().filter(|_| !is_pattern).for_each(|group| in_block(group.stream(), group.delim_span(), found));
}

/// `Send + Sync` parses as an expression too.
fn may_be_value(tokens: &[TokenTree]) -> bool {
    let is_bound = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Ident(name) => name.to_string().starts_with(char::is_uppercase) || is_mark_at(tokens, at + 1, ":"),
        other => is_mark(other, "+:"),
    };
    !tokens.iter().enumerate().all(is_bound)
}

/// Empties the outermost braces, which fits a block, a `match`, a struct and an `impl` alike. What they held goes to
/// `removed`, unless it is test code.
fn with_empty_braces(tokens: TokenStream, removed: &mut Vec<Group>) -> TokenStream {
    let mut is_test = false;
    let emptied = |token: TokenTree| {
        let TokenTree::Group(group) = token else {
            is_test &= !is_mark(&token, ";");
            return token;
        };
        let inner = if group.delimiter() == Delimiter::Brace {
            removed.extend((!std::mem::take(&mut is_test)).then(|| group.clone()));
            TokenStream::new()
        } else {
            is_test |= Attribute::parse_outer.parse2(quote::quote!(# #group)).is_ok_and(|found| is_test_code(&found));
            with_empty_braces(group.stream(), removed)
        };
        refilled(&group, inner).into()
    };
    tokens.into_iter().map(emptied).collect()
}
