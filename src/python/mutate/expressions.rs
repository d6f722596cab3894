//! The operators on expressions.

use std::ops::Range;

use ruff_python_ast::{self as ast, Expr, Number};

use super::edit::{COMPARISONS, Edit, Site};
use super::filters::last_name;
use crate::base::model::Operator;
use crate::base::text::is_one_of;
use crate::python::syntax::{Parsed, expression_holds, range};

const METHOD_PAIRS: [(&str, &str); 12] = [
    ("startswith", "endswith"),
    ("lower", "upper"),
    ("islower", "isupper"),
    ("lstrip", "rstrip"),
    ("ljust", "rjust"),
    ("find", "rfind"),
    ("partition", "rpartition"),
    ("removeprefix", "removesuffix"),
    ("issubset", "issuperset"),
    ("union", "intersection"),
    ("floor", "ceil"),
    ("isdigit", "isalpha"),
];
const FUNCTION_PAIRS: [(&str, &str); 2] = [("min", "max"), ("any", "all")];
/// Their first two arguments can change places with no effect, or only with a `TypeError`.
const UNSWAPPED: &str = "min max gcd lcm isclose compare_digest isinstance issubclass getattr setattr hasattr delattr \
    super cast get pop setdefault TypeVar open";
/// A longer text is replaced whole, as is one that could be a key.
const LONGEST_KEPT_TEXT: usize = 60;

pub fn edits(parsed: &Parsed, expression: &Expr) -> Vec<Edit> {
    let (whole, site) = (range(expression), Site::Expression(range(expression)));
    let swap =
        |kind: (Operator, &str), bytes: Range<usize>, new: &str| Edit::swap(parsed, kind, bytes, new, site.clone());
    match expression {
        Expr::Compare(it) => comparisons(parsed, it),
        Expr::BinOp(it) => arithmetic(parsed, &it.left, &it.right, site),
        Expr::BoolOp(it) => {
            let signs = it.values.windows(2).map(|pair| sign_between(parsed, &pair[0], &pair[1]));
            let new = if it.op.is_and() { "or" } else { "and" };
            signs.map(|sign| swap((Operator::Logical, "logical operator"), sign, new)).collect()
        }
        Expr::UnaryOp(it) if it.op != ast::UnaryOp::UAdd => dropped_prefix(parsed, whole, "unary operator"),
        Expr::Await(_) => dropped_prefix(parsed, whole, "keyword"),
        Expr::BooleanLiteral(it) => {
            vec![swap((Operator::BooleanLiteral, "boolean literal"), whole, if it.value { "False" } else { "True" })]
        }
        Expr::NumberLiteral(it) => {
            let next = match &it.value {
                Number::Int(number) => number.as_u64().map(|number| (u128::from(number) + 1).to_string()),
                Number::Float(number) if number.is_infinite() => Some("0.0".to_owned()),
                Number::Float(number) => {
                    Some(format!("{:?}", if *number < 1e15 { number + 1.0 } else { number / 2.0 }))
                }
                Number::Complex { .. } => None,
            };
            let next = next.unwrap_or_else(|| format!("({} + 1)", parsed.source(it)));
            vec![swap((Operator::NumberLiteral, "numeric constant"), whole, &next)]
        }
        Expr::StringLiteral(_) | Expr::BytesLiteral(_) | Expr::FString(_) => text(parsed, whole).into_iter().collect(),
        Expr::If(it) => condition(&it.test, whole.end, true),
        Expr::Lambda(it) => to_none(&it.body, "lambda's").into_iter().collect(),
        Expr::Yield(it) => it.value.iter().filter_map(|value| to_none(value, "yielded")).collect(),
        Expr::Call(it) => {
            [paired_name, swapped_arguments, dropped_default].iter().flat_map(|edit| edit(parsed, it)).collect()
        }
        _ => Vec::new(),
    }
}

/// The one or two tokens of the operator between two operands.
fn sign_between(parsed: &Parsed, left: &Expr, right: &Expr) -> Range<usize> {
    let tokens = parsed.tokens(range(left).end..range(right).start);
    let signs = tokens.filter(|token| !matches!(&parsed.text[token.clone()], "(" | ")"));
    signs.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

fn comparisons(parsed: &Parsed, chain: &ast::ExprCompare) -> Vec<Edit> {
    let operands: Vec<&Expr> = [&*chain.left].into_iter().chain(&chain.comparators).collect();
    let mut edits = Vec::new();
    for (pair, old) in operands.windows(2).zip(chain.ops.iter().map(|it| it.as_str())) {
        let sign = sign_between(parsed, pair[0], pair[1]);
        let replacements: &[&str] = match old {
            "==" => &["!="],
            "!=" => &["=="],
            "<" => &["<=", ">="],
            ">" => &[">=", "<="],
            "<=" => &["<", ">"],
            ">=" => &[">", "<"],
            "is" => &["is not"],
            "is not" => &["is"],
            "in" => &["not in"],
            _ => &["in"],
        };
        let site = match operands.len() == 2 && COMPARISONS.contains(&old) {
            true => Site::Comparison { whole: range(chain), sign: sign.clone() },
            false => Site::Expression(range(chain)),
        };
        let swap =
            |new: &&str| Edit::swap(parsed, (Operator::Comparison, "comparison"), sign.clone(), new, site.clone());
        edits.extend(replacements.iter().map(swap));
    }
    edits
}

/// For a binary operator, or for its augmented assignment.
pub fn arithmetic(parsed: &Parsed, left: &Expr, right: &Expr, site: Site) -> Vec<Edit> {
    let sign = sign_between(parsed, left, right);
    let written = &parsed.text[sign.clone()];
    let old = written.trim_end_matches('=');
    let (operator, new) = match old {
        "+" => (Operator::Arithmetic, "-"),
        "-" => (Operator::Arithmetic, "+"),
        "*" => (Operator::Arithmetic, "/"),
        "/" | "//" | "%" | "**" | "@" => (Operator::Arithmetic, "*"),
        "<<" => (Operator::Shift, ">>"),
        ">>" => (Operator::Shift, "<<"),
        "&" => (Operator::Bitwise, "|"),
        _ => (Operator::Bitwise, "&"),
    };
    let operator = if old == written { operator } else { Operator::CompoundAssignment };
    let edit = Edit::swap(parsed, (operator, "binary operator"), sign, &written.replace(old, new), site);
    vec![Edit { is_identity: matches!((old, parsed.source(right)), ("+" | "-" | "<<" | ">>", "0")), ..edit }]
}

fn dropped_prefix(parsed: &Parsed, whole: Range<usize>, what: &str) -> Vec<Edit> {
    let dropped = |prefix: Range<usize>| {
        let words = format!("Replace {what} '{}' with nothing", &parsed.text[prefix.clone()]);
        let end = prefix.end + usize::from(parsed.text[prefix.end..].starts_with(' '));
        Edit::new(Operator::Unary, prefix.start..end, "", &words, Site::Expression(whole.clone()))
    };
    parsed.tokens(whole.clone()).take(1).map(dropped).collect()
}

/// Changes the first of the literals that make up a text. That of an f-string only gains a prefix.
fn text(parsed: &Parsed, whole: Range<usize>) -> Option<Edit> {
    let token = parsed.tokens(whole.clone()).next()?;
    let old = &parsed.text[token.clone()];
    let quoted = &old[old.find(['"', '\''])?..];
    let quote = &quoted[..if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 }];
    let (opening, rest) = old.split_at(old.len() - quoted.len() + quote.len());
    let (new, words) = match rest.strip_suffix(quote) {
        None => (format!("{opening}XX"), "Put \"XX\" before the text of the f-string".to_owned()),
        Some(inner)
            if inner.len() > LONGEST_KEPT_TEXT || inner.contains('\n') || inner.len() >= 16 && !inner.contains(' ') =>
        {
            (format!("{opening}XX{quote}"), "Replace string literal with \"XX\"".to_owned())
        }
        Some(inner) => {
            let new = format!("{opening}XX{inner}XX{quote}");
            (new.clone(), format!("Replace string literal {old} with {new}"))
        }
    };
    Some(Edit::new(Operator::StringLiteral, token, &new, &words, Site::Expression(whole)))
}

/// Forces `test` to `False`, and also to `True` if `both_ways`.
pub fn condition(test: &Expr, branch_end: usize, both_ways: bool) -> Vec<Edit> {
    // Without its walrus, the code would only miss a name.
    if test.is_literal_expr() || expression_holds(test, Expr::is_named_expr) {
        return Vec::new();
    }
    let forced = |value: &&str| {
        let words = format!("Replace condition with '{value}'");
        let edit = Edit::new(Operator::Condition, range(test), value, &words, Site::Condition(range(test)));
        Edit { branch_end: Some(branch_end), ..edit }
    };
    ["False", "True"].iter().take(1 + usize::from(both_ways)).map(forced).collect()
}

/// A boolean has a mutant of its own.
pub fn to_none(value: &Expr, what: &str) -> Option<Edit> {
    let words = format!("Replace {what} value with 'None'");
    let is_worth_it = !value.is_none_literal_expr() && !value.is_boolean_literal_expr();
    is_worth_it.then(|| Edit::new(Operator::ReturnValue, range(value), "None", &words, Site::Expression(range(value))))
}

fn paired_name(parsed: &Parsed, call: &ast::ExprCall) -> Option<Edit> {
    let (bytes, pairs) = match &*call.func {
        Expr::Attribute(method) => (range(&method.attr), &METHOD_PAIRS[..]),
        Expr::Name(function) => (range(function), &FUNCTION_PAIRS[..]),
        _ => return None,
    };
    let name = &parsed.text[bytes.clone()];
    let new =
        pairs.iter().find_map(|&(one, other)| (name == one).then_some(other).or((name == other).then_some(one)))?;
    Some(Edit::swap(parsed, (Operator::Method, "method"), bytes, new, Site::Expression(range(call))))
}

/// The text between two arguments, unless it holds parentheses of theirs or a comment.
fn plain_gap<'a>(parsed: &Parsed<'a>, first: &Expr, second: &Expr) -> Option<&'a str> {
    let gap = &parsed.text[range(first).end..range(second).start];
    (gap.trim() == "," && !first.is_starred_expr() && !second.is_starred_expr()).then_some(gap)
}

fn swapped_arguments(parsed: &Parsed, call: &ast::ExprCall) -> Option<Edit> {
    let [first, second] = &call.arguments.args[..] else { return None };
    let (gap, [one, other]) = (plain_gap(parsed, first, second)?, [first, second].map(|it| parsed.source(it)));
    let is_worth_it = one != other && one != "self" && !is_one_of(&last_name(&call.func), UNSWAPPED);
    let (bytes, site) = (range(first).start..range(second).end, Site::Expression(range(call)));
    is_worth_it
        .then(|| Edit::new(Operator::Argument, bytes, &[other, gap, one].concat(), "Swap the two arguments", site))
}

fn dropped_default(parsed: &Parsed, call: &ast::ExprCall) -> Option<Edit> {
    let (before, default) = match (&*last_name(&call.func), &call.arguments.args[..]) {
        ("get" | "getenv", [_, default]) if default.is_none_literal_expr() => return None,
        ("get" | "getenv" | "pop" | "next", [before, default]) | ("getattr", [_, before, default]) => (before, default),
        _ => return None,
    };
    plain_gap(parsed, before, default)?;
    let bytes = range(before).end..range(default).end;
    Some(Edit::new(Operator::Argument, bytes, "", "Drop the default of the lookup", Site::Expression(range(call))))
}
