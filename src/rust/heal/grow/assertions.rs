//! Ways to assert on a value so that the mutant's value fails.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{Expr, Type};

use crate::base::text::{outside_brackets, words};
use crate::heal::find::{Difference, Observation};
use crate::heal::wording;
use crate::rust::heal::names::Names;
use crate::rust::heal::operation::CRATE;
use crate::rust::heal::{draft, expected};
use crate::rust::names::{last_name, segments, type_arguments};
use crate::rust::syntax::token_text;

/// A longer value is not one to read in a test.
const LONGEST: usize = 240;

/// What is known of the crate's types, in a form that any thread can use.
pub struct Assertions {
    /// The types whose values can be written as literals.
    pub writable: Vec<String>,
    /// The public fields of each struct.
    pub fields: BTreeMap<String, Vec<String>>,
    pub pins_error_text: bool,
}

/// Gives the literal for a type's name and the `Debug` text of a value.
type Speller<'a> = &'a dyn Fn(&str, &str) -> Option<String>;

impl Assertions {
    pub fn objection(&self, (original, mutated): Difference) -> Option<&'static str> {
        let is_writable = |ty: &str| {
            words(ty)
                .filter(|it| it.starts_with(char::is_uppercase))
                .all(|it| self.writable.iter().any(|known| known == it))
        };
        let guess = |ty: &str, shown: &str| {
            expected::literal(&Names::default(), ty, shown).or_else(|| is_writable(ty).then(|| shown.to_owned()))
        };
        self.by(&guess, "value", (original, mutated)).is_empty().then(|| match &original.shown {
            shown if shown.len() > LONGEST => wording::TOO_LONG,
            _ if is_error(original) => wording::ERROR_TEXT,
            _ => wording::DEBUG_TEXT,
        })
    }

    /// Statements, the best first. The compiler will say which of them fit.
    pub fn on(&self, names: &Names, expression: &str, seen: Difference) -> Vec<String> {
        self.by(&|ty, shown| expected::literal(names, ty, shown), expression, seen)
    }

    fn by(&self, spell: Speller, expression: &str, (original, mutated): Difference) -> Vec<String> {
        let parse =
            |seen: &Observation| syn::parse_str::<Expr>(&seen.shown).ok().filter(|_| seen.shown.len() < 4 * LONGEST);
        if mutated.is_some_and(|it| it.shown == original.shown) {
            return Vec::new();
        }
        let is_slice = original.ty.starts_with('[') && !original.ty.contains(';');
        let (expression, ty) = if is_slice {
            (format!("&{expression}"), format!("&{}", original.ty))
        } else {
            (expression.to_owned(), original.ty.clone())
        };
        let mut all = Vec::new();
        let is_wording = is_error(original) && original.shown.contains('"') && !self.pins_error_text;
        if let Some(literal) = spell(&ty, &original.shown).filter(|it| it.len() <= LONGEST && !is_wording) {
            all.extend(draft::endings(&expression, &literal));
        }
        let receiver =
            if expression.starts_with(['&', '*', '!', '-']) { format!("({expression})") } else { expression };
        let (case, other_case) = (case_of(&original.shown), mutated.map(|it| case_of(&it.shown)));
        let path =
            syn::parse_str::<Type>(&ty).ok().and_then(|ty| if let Type::Path(it) = ty { Some(it.path) } else { None });
        let is_standard = ["Some", "None", "Ok", "Err"].contains(&case);
        match (parse(original), mutated.map(parse), &path) {
            (Some(Expr::Call(call)), other, Some(path))
                if ["Some", "Ok"].contains(&case) && other_case.is_none_or(|it| it == case) =>
            {
                let inner = |call: &syn::ExprCall, seen: &Observation| {
                    let ty = type_arguments(path, false).first()?.to_token_stream().to_string().replace(' ', "");
                    let shown =
                        seen.shown.get(case.len() + 1..seen.shown.len() - 1).filter(|_| call.args.len() == 1)?;
                    Some(Observation { ty, shown: shown.to_owned(), holds: false })
                };
                let other = match (other, mutated) {
                    (Some(Some(Expr::Call(other))), Some(mutated)) => inner(&other, mutated),
                    _ => None,
                };
                let unwrapped = inner(&call, original).filter(|it| it.shown != "()");
                let expression = format!("{receiver}.unwrap()");
                all.extend(unwrapped.iter().flat_map(|it| self.by(spell, &expression, (it, other.as_ref()))));
            }
            (Some(Expr::Struct(own)), Some(Some(Expr::Struct(other))), _) if other_case == Some(case) => {
                let open = self.fields.get(case).map_or(&[][..], Vec::as_slice);
                let pairs = own.fields.iter().zip(&other.fields);
                for (field, _) in pairs.filter(|(own, other)| token_text(&own.expr) != token_text(&other.expr)) {
                    let name = token_text(&field.member);
                    let literal = spell("any", &token_text(&field.expr))
                        .filter(|_| open.contains(&name) && matches!(field.expr, Expr::Lit(_)));
                    all.extend(literal.into_iter().flat_map(|it| draft::endings(&format!("{receiver}.{name}"), &it)));
                }
            }
            _ => {}
        }
        let has_length = ty.starts_with("alloc::vec::Vec<") || ty.starts_with("&[");
        if let Some(count) = items_in(&original.shown)
            .filter(|count| has_length && mutated.is_some_and(|it| items_in(&it.shown) != Some(*count)))
        {
            all.push(format!("assert_eq!({receiver}.len(), {count});"));
        }
        match &path {
            _ if other_case == Some(case) => {}
            _ if is_standard => all.push(format!("assert!({receiver}.is_{}());", case.to_lowercase())),
            Some(path)
                if self.writable.contains(&last_name(path))
                    && case != last_name(path)
                    && case.starts_with(char::is_uppercase) =>
            {
                let within = segments(path)[1..].join("::");
                all.push(format!("assert!(matches!({receiver}, {CRATE}::{within}::{case} {{ .. }}));"));
            }
            _ => {}
        }
        all
    }
}

fn is_error(seen: &Observation) -> bool {
    seen.shown.starts_with("Err(") || seen.ty.ends_with("Error")
}

/// How many items a list that shows like this has, if none holds text that could mislead the count.
fn items_in(shown: &str) -> Option<usize> {
    let inner = shown.strip_prefix('[')?.strip_suffix(']').filter(|inner| !inner.contains(['"', '\'']))?;
    let commas = outside_brackets(inner, "([{", ")]}").flat_map(|piece| piece.matches(','));
    Some(commas.count() + usize::from(!inner.is_empty()))
}

/// The name that `Debug` text starts with.
fn case_of(shown: &str) -> &str {
    shown.split([' ', '(']).next().unwrap_or_default()
}

#[test]
fn an_assertion_goes_as_deep_as_it_must_and_pins_no_text() {
    let fields = [("Reply".to_owned(), vec!["code".to_owned()])].into();
    let assertions = Assertions { writable: Vec::new(), fields, pins_error_text: false };
    let result = "core::result::Result<app::Reply, alloc::string::String>";
    let cases = [
        ("alloc::vec::Vec<app::Net>", "[1.0/8, (2, 3)]", "[1.0/8]", Some("assert_eq!(it.len(), 2);")),
        ("usize", "3", "4", Some("assert_eq!(it, 3);")),
        ("bool", "false", "true", Some("assert!(!it);")),
        ("[u16]", "[1]", "[]", Some("assert_eq!(&it, [1]);")),
        (
            result,
            "Ok(Reply { code: 1, id: 2 })",
            "Ok(Reply { code: 0, id: 2 })",
            Some("assert_eq!(it.unwrap().code, 1);"),
        ),
        (result, "Ok(Reply { code: 1, id: 2 })", "Ok(Reply { code: 1, id: 3 })", None),
        (result, "Err(\"full\")", "Ok(Reply { code: 1, id: 2 })", Some("assert!(it.is_err());")),
        (result, "Err(\"full\")", "Err(\"XXfullXX\")", None),
    ];
    for (ty, original, mutated, expected) in cases {
        let [original, mutated] =
            [original, mutated].map(|shown| Observation { ty: ty.into(), shown: shown.into(), holds: false });
        let written = assertions.on(&Names::default(), "it", (&original, Some(&mutated)));
        assert_eq!(written.first().map(String::as_str), expected, "{original:?}");
        assert_eq!(assertions.objection((&original, Some(&mutated))).is_none(), expected.is_some());
    }
}
