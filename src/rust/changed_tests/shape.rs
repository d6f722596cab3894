//! Code as tokens, without what rustfmt and comments change; and whether one piece only adds to another.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Word(String),
    /// With its opening bracket.
    Group(char, Vec<Token>),
}

/// What may be added to a block without weakening it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Additions {
    /// In a test that should panic, any new statement could be what panics.
    Nothing,
    Assertions,
    /// Assertions anywhere, and any statement after the last old one.
    Appendix,
}

pub(super) fn shape(tokens: TokenStream) -> Vec<Token> {
    let mut shaped: Vec<Token> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            push_word(&mut shaped, token.to_string().replace("\r\n", "\n"));
            continue;
        };
        let mut inside = shape(group.stream());
        let bracket = match group.delimiter() {
            Delimiter::Brace => '{',
            Delimiter::Bracket => '[',
            Delimiter::Parenthesis | Delimiter::None => '(',
        };
        let is_arm = matches!(&shaped[..], [.., equals, greater] if equals.is("=") && greater.is(">"));
        let is_closure = shaped.last().is_some_and(|last| last.is("|"));
        let attribute_start = shaped.iter().rev().take(2).position(|token| token.is("#"));
        if let (Some(back), '[', [name, equals, ..]) = (attribute_start, bracket, &inside[..])
            && name.is("doc")
            && equals.is("=")
        {
            shaped.truncate(shaped.len() - back - 1);
        } else if bracket == '{' && (is_arm || is_closure) && !inside.is_empty() && !has(&inside, ";") {
            // rustfmt adds and removes the braces around a single expression here.
            shaped.append(&mut inside);
            if is_arm {
                push_word(&mut shaped, ",".to_owned());
            }
        } else {
            shaped.push(Token::Group(bracket, inside));
        }
    }
    shaped.pop_if(|last| last.is(",") || last.is(";"));
    shaped
}

fn push_word(shaped: &mut Vec<Token>, word: String) {
    if word == ">" {
        shaped.pop_if(|last| last.is(","));
    }
    let is_optional = word == "," && shaped.last().is_some_and(|last| last.is(",") || last.is_block());
    if !is_optional {
        shaped.push(Token::Word(word));
    }
}

impl Token {
    pub fn is(&self, word: &str) -> bool {
        matches!(self, Token::Word(own) if own == word)
    }

    fn is_block(&self) -> bool {
        matches!(self, Token::Group('{', _))
    }
}

fn has(tokens: &[Token], word: &str) -> bool {
    tokens.iter().any(|token| token.is(word))
}

/// Whether any word, at any depth, passes `test`.
pub(super) fn any_word(tokens: &[Token], test: &impl Fn(&str) -> bool) -> bool {
    tokens.iter().any(|token| match token {
        Token::Word(word) => test(word),
        Token::Group(_, inside) => any_word(inside, test),
    })
}

/// Whether `#[test]` or `#[some::test]` stands anywhere among the tokens.
pub(super) fn declares_test(tokens: &[Token]) -> bool {
    tokens.iter().enumerate().any(|(at, token)| match token {
        Token::Group('[', inside) if at > 0 && tokens[at - 1].is("#") => has(inside, "test"),
        Token::Group(_, inside) => declares_test(inside),
        Token::Word(_) => false,
    })
}

/// Whether the block `new` has every statement of `old`, in order, and otherwise only what `allowed` permits.
pub(super) fn block_extends(old: &[Token], new: &[Token], allowed: Additions) -> bool {
    if old == new || allowed == Additions::Nothing {
        return old == new;
    }
    let (mut old, mut new) = (pieces(old, &[";"]), pieces(new, &[";"]));
    // In a test that returns a `Result`, the end is before `Ok(())`.
    if old.last() == new.last() && matches!(old.last(), Some([first, _]) if first.is("Ok")) {
        old.pop();
        new.pop();
    }
    let mut missing = old.into_iter().peekable();
    let only_adds = new.into_iter().all(|statement| {
        missing.next_if(|old| statement_extends(old, statement)).is_some()
            || is_check(statement)
            || (allowed == Additions::Appendix && missing.peek().is_none() && !redefines(statement))
    });
    only_adds && missing.peek().is_none()
}

/// Whether the arguments `new` of a macro have every item or table row of `old`, in order.
pub(super) fn list_extends(old: &[Token], new: &[Token]) -> bool {
    let (old, new) = (pieces(old, &[";", ","]), pieces(new, &[";", ","]));
    let mut missing = old.into_iter().peekable();
    // A lone expression may be an argument that shifts the others, and an inner attribute applies to them all.
    let stands_alone = |piece: &[Token]| {
        !piece.get(1).is_some_and(|second| second.is("!") && piece[0].is("#"))
            && (has(piece, ":") || has(piece, "=") || matches!(piece.last(), Some(Token::Group(..))))
    };
    new.into_iter().all(|piece| missing.next_if(|old| statement_extends(old, piece)).is_some() || stands_alone(piece))
        && missing.peek().is_none()
}

/// Splits at `separators`, which are dropped, and after each block.
fn pieces<'a>(tokens: &'a [Token], separators: &[&str]) -> Vec<&'a [Token]> {
    let parts = tokens.split(|token| separators.iter().any(|separator| token.is(separator)));
    parts.flat_map(|part| part.split_inclusive(Token::is_block)).collect()
}

fn statement_extends(old: &[Token], new: &[Token]) -> bool {
    let extends = |pair: (&Token, &Token)| match pair {
        (Token::Group('{', old), Token::Group('{', new)) => block_extends(old, new, Additions::Assertions),
        (Token::Group(left, old), Token::Group(right, new)) => left == right && statement_extends(old, new),
        (old, new) => old == new,
    };
    old.len() == new.len() && old.iter().zip(new).all(extends)
}

/// An assertion or an import, unless it can end the test early.
fn is_check(statement: &[Token]) -> bool {
    let is_assertion = match statement {
        [path @ .., Token::Word(name), bang, Token::Group(..)] if bang.is("!") => {
            name.contains("assert") && path.last().is_none_or(|last| last.is(":")) && !has(path, "=")
        }
        _ => false,
    };
    let leaves = |word: &str| ["return", "break", "continue", "exit"].contains(&word);
    (is_assertion || statement[0].is("use")) && !any_word(statement, &leaves)
}

/// An item in a block is in force from the block's start, wherever it stands.
fn redefines(statement: &[Token]) -> bool {
    ["fn", "const", "static"].iter().any(|keyword| statement[0].is(keyword))
}
