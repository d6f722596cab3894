//! The name that `--exclude-re` matches, which is the one that cargo-mutants gives a mutant.

use crate::base::model::{Mutant, Operator};
use crate::base::text::on_one_line;

/// Such as `src/lib.rs:2:11: replace >= with > in ships_free`.
pub(super) fn name(mutant: &Mutant, text: &str) -> String {
    let Mutant { file, replacement, bytes, .. } = mutant;
    let (function, original) = (function_name(&mutant.function), on_one_line(&text[bytes.clone()]));
    let (mut line, mut column) = (mutant.line, mutant.column);
    let change = match mutant.operator {
        Operator::FunctionBody => {
            // The name has the place of the first statement, not of the brace.
            let passed = text[bytes.start + 1..bytes.end].chars().take_while(|it| it.is_whitespace());
            (line, column) =
                passed.fold((line, column + 1), |at, it| if it == '\n' { (at.0 + 1, 1) } else { (at.0, at.1 + 1) });
            let value = replacement.strip_prefix("{ ").and_then(|rest| rest.strip_suffix(" }")).unwrap_or("()");
            format!("replace {function}{} with {value}", return_type(&mutant.function, &text[..bytes.start]))
        }
        Operator::MatchArm => {
            format!("delete match arm {} in {function}", original.split(" =>").next().unwrap_or_default())
        }
        Operator::Condition if text[bytes.end..].trim_start().starts_with("=>") => {
            format!("replace match guard {original} with {replacement} in {function}")
        }
        _ if replacement.is_empty() => format!("delete {original} in {function}"),
        _ => format!("replace {original} with {replacement} in {function}"),
    };
    format!("{file}:{line}:{column}: {change}")
}

/// `<Cart as Display>::fmt` becomes `<impl Display for Cart>::fmt`.
fn function_name(path: &str) -> String {
    let parts = path.split_once('<').and_then(|(modules, rest)| {
        let (subject, rest) = rest.split_once(" as ")?;
        let (implemented, item) = rest.rsplit_once(">::")?;
        Some(format!("{modules}<impl {implemented} for {subject}>::{item}"))
    });
    parts.unwrap_or_else(|| path.to_owned())
}

/// ` -> Type`, or nothing, for the function whose body starts right after `before`.
fn return_type(function: &str, before: &str) -> String {
    let name = function.rsplit("::").next().unwrap_or_default();
    let signature = before.rfind(&format!("fn {name}")).map_or("", |start| &before[start..]);
    // The first arrow outside all brackets: those inside belong to the types of parameters and bounds.
    let mut depth = 0;
    for (at, character) in signature.char_indices() {
        match character {
            '-' if depth == 0 && signature[at..].starts_with("->") => {
                let rest = on_one_line(&signature[at..]);
                return format!(" {}", rest.split(" where").next().unwrap_or_default());
            }
            'w' if depth == 0
                && signature[..at].ends_with(char::is_whitespace)
                && signature[at..].starts_with("where") =>
            {
                break;
            }
            '(' | '[' | '<' => depth += 1,
            ')' | ']' | '>' if !signature[..at].ends_with('-') => depth -= 1,
            _ => {}
        }
    }
    String::new()
}

#[test]
fn mutants_have_the_names_that_cargo_mutants_gives_them() {
    use Operator::*;
    let text = "fn pick<F: Fn() -> u8>(f: F) -> Option<u8>\nwhere F: Copy {\n    match !on { A | B => 1, n if n > 2 => 3 }\n}\n\
        fn run<F>(f: F) where F: Fn() -> u8 { f(); }";
    let cases = [
        ("pick", FunctionBody, "{\n    match", "{ None }", "a.rs:2:5: replace pick -> Option<u8> with None"),
        ("run", FunctionBody, "{ f", "{}", "a.rs:1:3: replace run with ()"),
        (
            "m::<Cart as From<Order>>::from",
            Comparison,
            ">",
            "<",
            "a.rs:1:1: replace > with < in m::<impl From<Order> for Cart>::from",
        ),
        ("Cart::pick", Unary, "!", "", "a.rs:1:1: delete ! in Cart::pick"),
        ("pick", MatchArm, "A | B => 1,", "", "a.rs:1:1: delete match arm A | B in pick"),
        ("pick", Condition, "n > 2", "true", "a.rs:1:1: replace match guard n > 2 with true in pick"),
    ];
    for (function, operator, original, replacement, expected) in cases {
        let start = text.find(original).unwrap();
        let (function, replacement, bytes) =
            (function.to_owned(), replacement.to_owned(), start..start + original.len());
        let mutant = Mutant {
            file: "a.rs".into(),
            line: 1,
            column: 1,
            function,
            operator,
            replacement,
            bytes,
            ..Mutant::default()
        };
        assert_eq!(name(&mutant, text), expected);
    }
}
