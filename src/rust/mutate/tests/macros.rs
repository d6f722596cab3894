//! Code in a macro's input, in a `macro_rules!` and in `quote!`.

use super::*;
use Operator::*;

#[test]
fn whatever_parses_as_code_is_mutated_once() {
    let places = [
        ("fn f() { assert!(a == b) }", "f"),
        ("fn f() { own!(x, a == b) }", "f"),
        ("fn f() { own! { label: a == b; @ } }", "f"),
        ("fn f() { select! { x = g() => { h(a == b) } _ = k() => {} } }", "f"),
        ("fn f() { probe_loop!(at < len, { if a == b { break } }); }", "f"),
        ("fn f() { g(vec![own!(a == b)]) }", "f"),
        ("fn f() -> T { quote! { fn #name(&self) -> bool { self.#field == #other } } }", "f::__name"),
        ("fn f() -> T { quote!(#(#left == #right)&&*) }", "f"),
        ("cfg_if! { if #[cfg(unix)] { fn f() { g(a == b) } } else { mod other; } }", "f"),
        ("impl S { methods! { fn f() { g(a == b) } } }", "S::f"),
        ("table!(a == b);", "table!"),
        ("macro_rules! same { ($a:expr) => { $a == 0 }; }", "same!"),
        ("macro_rules! each { ($($t:ty)*) => { $(impl T for $t { fn f() { g(a == b) } })* } }", "each!::<__t as T>::f"),
    ];
    for (source, function) in places {
        let plan = Case::of(source).only(&[Comparison]).plan();
        let found: Vec<_> =
            plan.mutants.iter().filter(|it| &source[it.bytes.clone()] == "==").map(|it| &*it.function).collect();
        assert_eq!(found, [function], "{source}");
    }
}

#[test]
fn text_tests_and_logs_in_macros_are_left_alone() {
    for source in [
        "fn f() { g(concat!(1 == 1)) }",
        "fn f() { info!(?a, same = a == b, \"text\") }",
        "fn f() { g(own!(\"a format\", a)) }",
        "proptest! { fn holds(a in 0..9) { g(a == b) } }",
        "items! { #[test] fn t() { g(a == b) } }",
        "impl S { methods!(Vec<u8, A>); }",
    ] {
        assert_eq!(changes(source, &[Comparison, StringLiteral]), [""; 0], "{source}");
    }
}

#[test]
fn no_edit_takes_the_variable_out_of_a_repetition_or_cuts_one_in_half() {
    let template =
        |body: &str| changes(&format!("macro_rules! m {{ ($($a:expr),*) => {{ {body} }} }}"), &[Condition, Statement]);
    assert_eq!(template("$( if $a { g(); } )* x"), ["g(); →"]);
    assert_eq!(template("if b $(&& $a)* { x }"), [""; 0]);
    assert_eq!(template("if g($($a),*) { x }"), ["g($($a),*) → true", "g($($a),*) → false"]);
}

#[test]
fn an_edit_in_a_macro_does_not_renumber_its_twin_outside() {
    let last_id = |first: &str| {
        let plan = Case::of(&format!("fn f() {{ {first}; g(a == b) }}")).only(&[Comparison]).plan();
        plan.mutants.last().unwrap().id.clone()
    };
    assert_eq!(last_id("own!(a == b)"), last_id("own!()"));
}

#[test]
fn a_template_is_emptied_and_keeps_its_span() {
    let emptied = |code: &str| changes(&format!("fn f() -> T {{ {code} }}"), &[Statement]);
    assert_eq!(emptied("quote! { impl T for #name {} }"), ["impl T for #name {} →"]);
    assert_eq!(emptied("quote_spanned!(name.span()=> #(#all),*)"), ["#(#all),* →"]);
    assert_eq!([emptied("quote!()"), emptied("parse_quote!(#name)")], [[""; 0]; 2]);
}
