//! Users keep ids in their baselines, so all that goes into one is pinned here.

use super::super::fingerprint::fingerprint;
use super::*;

fn fingerprint_of(code: &str) -> String {
    fingerprint(code.parse::<proc_macro2::TokenStream>().unwrap())
}

#[test]
fn a_fingerprint_keeps_the_tokens_and_drops_what_rustfmt_changes() {
    let cases = [
        ("if a < b { return c[0]; }", "if a<b return c[0]"),
        ("g((a, b,),)", "g(a b)"),
        ("vec!(x_, \"s\", y)", "vec![x_ \"s\" y]"),
        ("1_000_000_000_000_000_000", "1_000_000_000_000_000_000"),
    ];
    for (code, expected) in cases {
        assert_eq!(fingerprint_of(code), expected);
    }
    let is_hashed = |text: &str| fingerprint_of(&format!("{text:?}")).starts_with("\"#");
    let texts =
        ["a ".repeat(39), "a ".repeat(39) + "a", format!("a {} a", "k".repeat(17)), format!("a {} a", "k".repeat(18))];
    assert_eq!(texts.map(|text| is_hashed(&text)), [false, true, false, true]);
    let long = |count: usize, last: &str| fingerprint_of(&format!("{}{last}", "a + ".repeat(count)));
    assert_eq!(long(59, "bc"), "a+".repeat(59) + "bc");
    assert!(long(60, "b").starts_with(&("a+".repeat(30) + "#")) && long(60, "b") != long(60, "c"));
}

#[test]
fn ids_and_body_digests_stay_as_they_were_released() {
    let source = format!(
        "impl<T> fmt::Show<T> for shop::Cart<T> {{ fn show(a: u8) -> bool {{
            g(a < 1, a < 1, \"an_unbroken_token_of_some_length\", \"{}\");
            if {} {{}}
            h()
        }} }}",
        "word ".repeat(16),
        ["a.is_ready()"; 12].join(" ^ ")
    );
    let families = [Operator::Comparison, Operator::StringLiteral, Operator::Condition, Operator::FunctionBody];
    let plan = Case::of(&source).only(&families).plan();
    let line = |mutant: &Mutant| {
        let Mutant { function, identity, replacement, .. } = mutant;
        format!("{} {function} {replacement} {} {:.16}\n", mutant.short_id(), identity.ordinal, identity.body)
    };
    insta::assert_snapshot!(plan.mutants.iter().map(line).collect::<String>());
}
