//! Refuses code that is too large or too deep, before the parser can run out of stack on it.
//!
//! Depth is estimated from the tokens alone, and errs on the high side. The parser recurses on *nesting*: brackets,
//! generic arguments, prefix operators, closures and assignments. It reads a *chain* of operators, method calls or
//! `else if` in a loop, but the tree it builds is as deep as the chain is long, and visitors recurse on that.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

use super::tokens::is_mark_at;

pub(super) const MAX_BYTES: usize = 16 << 20;
pub(super) const MAX_NESTING: usize = 400;
pub(super) const MAX_CHAIN: usize = 10_000;

/// Marks that are one operator wherever they stand, longest first.
const OPERATORS: &[&str] = &[
    "..=", "...", "<<=", ">>=", "::", "->", "=>", "==", "!=", "<=", ">=", "..", "+=", "-=", "*=", "/=", "%=", "^=",
    "&=", "|=",
];
/// Marks that are one operator after an operand, and two before one.
const INFIX_OPERATORS: &[&str] = &["&&", "||", "<<"];

pub(super) fn check_depth(tokens: &TokenStream) -> syn::Result<()> {
    longest_chain(tokens.clone(), 0).map(drop)
}

/// What a later token will close.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Opener {
    Angle,
    Parameters,
    /// The head of an `if`, `match` or loop.
    Head,
}

/// The tokens since the last point at which the parser was back at the level of their group.
#[derive(Default)]
struct Run {
    nesting: usize,
    /// The part of `nesting` that lasts beyond the next binary operator.
    floor: usize,
    /// With the `nesting` and `floor` before each.
    open: Vec<(Opener, usize, usize)>,
    links: usize,
    /// The longest chain within the run's groups.
    inner: usize,
    after_operand: bool,
}

impl Run {
    fn descend(&mut self) {
        self.nesting += 1;
        self.floor = self.nesting;
    }

    fn open(&mut self, opener: Opener) {
        self.open.push((opener, self.nesting, self.floor));
        self.descend();
    }

    fn close(&mut self, opener: Opener) -> bool {
        let closed = self.open.pop_if(|last| last.0 == opener);
        closed.inspect(|&(_, nesting, floor)| (self.nesting, self.floor) = (nesting, floor)).is_some()
    }

    /// Two operands in a row belong to different statements or items.
    fn begin_operand(&mut self) {
        if self.after_operand {
            *self = Run::default();
        }
    }

    fn word(&mut self, word: &str) {
        if !matches!(word, "as" | "else" | "in") {
            self.begin_operand();
        }
        self.after_operand = false;
        match word {
            "if" | "match" | "while" => self.open(Opener::Head),
            "return" | "break" | "yield" | "become" | "box" | "in" => self.descend(),
            "as" => self.links += 1,
            "else" | "let" | "for" | "mut" | "const" | "raw" | "ref" | "move" | "async" | "static" | "unsafe"
            | "dyn" | "impl" | "extern" | "fn" => {}
            _ => self.after_operand = true,
        }
    }

    /// `may_open` tells whether a `<` here could start generic arguments.
    fn operator(&mut self, operator: &str, may_open: bool) {
        let after_operand = std::mem::replace(&mut self.after_operand, operator == "?");
        self.links += usize::from(!matches!(operator, "," | "..="));
        match operator {
            ";" | "=>" => *self = Run::default(),
            "," => match self.open.last() {
                Some(&(_, nesting, _)) => (self.nesting, self.floor) = (nesting + 1, nesting + 1),
                None => *self = Run::default(),
            },
            "<" | "<<" if may_open => self.open(Opener::Angle),
            ">" if self.close(Opener::Angle) => {}
            "|" if self.close(Opener::Parameters) => self.descend(),
            "|" if !after_operand => self.open(Opener::Parameters),
            "&&" | "||" => {
                while self.close(Opener::Angle) {}
                self.nesting = self.floor;
            }
            "==" | "!=" | "<=" | ">=" | "..=" if after_operand => self.nesting = self.floor,
            "->" | "@" => self.descend(),
            _ if operator.ends_with('=') => self.descend(),
            ".." if !after_operand => self.descend(),
            "::" | ":" | "." | "?" => {}
            "!" if after_operand => {}
            _ if after_operand => self.nesting = self.floor,
            _ => self.nesting += 1,
        }
    }
}

/// The longest chain in a group whose brackets lie `outer` levels deep.
fn longest_chain(tokens: TokenStream, outer: usize) -> syn::Result<usize> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let (mut run, mut longest, mut at) = (Run::default(), 0, 0);
    while let Some(token) = tokens.get(at) {
        let previous = at.checked_sub(1).map(|before| &tokens[before]);
        let follows = |mark: char| matches!(previous, Some(TokenTree::Punct(last)) if last.as_char() == mark);
        at += 1;
        match token {
            TokenTree::Group(group) => {
                if group.delimiter() == Delimiter::Brace && run.open.iter().any(|open| open.0 == Opener::Head) {
                    while run.close(Opener::Angle) {}
                    run.close(Opener::Head);
                }
                let level = outer + run.nesting + 1;
                within(level, 0, group.span_open())?;
                run.inner = run.inner.max(longest_chain(group.stream(), level)?);
                let is_attribute = follows('#') || (follows('!') && is_mark_at(&tokens, at.wrapping_sub(3), "#"));
                run.links += usize::from(!is_attribute);
                run.after_operand = !is_attribute;
            }
            TokenTree::Ident(_) if follows('\'') => {}
            TokenTree::Ident(word) => run.word(&word.to_string()),
            TokenTree::Literal(_) if matches!(previous, Some(TokenTree::Ident(word)) if word == "extern") => {}
            TokenTree::Literal(_) => run.word(""),
            TokenTree::Punct(mark) if matches!(mark.as_char(), '#' | '\'') => run.begin_operand(),
            TokenTree::Punct(_) if follows('#') => {}
            TokenTree::Punct(_) => {
                let operator = operator(&tokens[at - 1..], run.after_operand);
                at += operator.len() - 1;
                let is_shift = operator == "<<" && !matches!(tokens.get(at), Some(TokenTree::Ident(_)));
                run.operator(
                    &operator,
                    !is_shift && (!run.after_operand || matches!(previous, Some(TokenTree::Ident(_)))),
                );
            }
        }
        longest = longest.max(run.links + run.inner);
        within(outer + run.nesting, longest, token.span())?;
    }
    Ok(longest)
}

/// The operator that `tokens` start with.
fn operator(tokens: &[TokenTree], after_operand: bool) -> String {
    let mut marks: String = String::new();
    for token in tokens.iter().take(3) {
        let TokenTree::Punct(mark) = token else { break };
        marks.push(mark.as_char());
        if mark.spacing() == Spacing::Alone {
            break;
        }
    }
    if marks.len() > 1 {
        let mut known = OPERATORS.iter().chain(INFIX_OPERATORS.iter().filter(|_| after_operand));
        marks.truncate(known.find(|known| marks.starts_with(**known)).map_or(1, |known| known.len()));
    }
    marks
}

fn within(nesting: usize, chain: usize, span: Span) -> syn::Result<()> {
    let excess = match () {
        _ if nesting > MAX_NESTING => format!("code is nested more than {MAX_NESTING} levels deep"),
        _ if chain > MAX_CHAIN => format!("one expression chains more than {MAX_CHAIN} operations"),
        _ => return Ok(()),
    };
    Err(syn::Error::new(span, format!("{excess}, which is the limit")))
}
