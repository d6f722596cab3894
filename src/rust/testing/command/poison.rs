//! Finds out whether a build compiles the place of a mutant at all.

use crate::base::model::Mutant;
use crate::rust::syntax;

/// The file with an error in the mutant's place. It has to parse, or it would fail where `cfg` leaves it out too.
pub(super) fn poisoned(mutant: &Mutant, source: &str) -> Option<String> {
    const FORMS: [&str; 9] = ["@", "@;", "{ @ }", "+ @ +", "@ +", "_ => @,", "a(@).b", "| @ |", "0 | @ | 0"];
    let text = |form: &str| {
        let replacement = format!(" {} ", form.replace('@', "compile_error!(\"\")"));
        Mutant { replacement, ..mutant.clone() }.apply(source)
    };
    FORMS.into_iter().map(text).find(|text| syntax::parse(text).is_ok())
}

#[test]
fn poison_fits_wherever_a_mutant_does() {
    let bodies = [
        "«a»",
        "a «<» b",
        "a «+=» b;",
        "«!»a",
        "«a();» b",
        "a.«min»(b)",
        "a[«..»b]",
        "loop { «break» }",
        "match a { «1 => b,» _ => c }",
        "match a { «1»..=5 => b }",
        "match a { 1«..=»5 => b }",
        "match a { 1..=«5» => b }",
    ];
    for body in bodies {
        let marked = format!("fn f() {{ {body} }}");
        let bytes = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
        let text = poisoned(&Mutant { bytes, ..Mutant::default() }, &marked.replace(['«', '»'], ""));
        assert!(text.is_some_and(|text| text.contains("compile_error!")), "{body}");
    }
}
