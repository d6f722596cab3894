//! Code is mutated wherever it stands, and its place decides which edits could compile.

use super::*;
use Operator::*;

/// The changes of one family in `template`, with `code` in place of the `@`.
fn changes_at(template: &str, code: &str, operator: Operator) -> Vec<String> {
    changes(&template.replace('@', code), &[operator])
}

fn in_body(template: &str) -> String {
    format!("fn f() {{ let _ = (); {template}; }}")
}

#[test]
fn an_expression_is_found_in_every_position() {
    let positions = [
        "let Some(x) = y else { return @ }",
        "(@)",
        "(x, @)",
        "[x, @]",
        "[@; N]",
        "Some(@)",
        "(@)(x)",
        "g(x, @)",
        "zip(x, @)",
        "x[@] = y",
        "x = @",
        "match @ { _ => x }",
        "match x { _ if @ => y }",
        "match x { _ => @ }",
        "if x { @ } else { y }",
        "if x { y } else { @ }",
        "while @ {}",
        "for _ in @ {}",
        "loop { @; }",
        "unsafe { @ }",
        "async { @ }",
        "|| @",
        "S { field: @ }",
        "#[cfg(test)] g(); @",
        "panic_any(@)",
    ];
    let items = [
        "const C: bool = @;",
        "const C: () = { fn g() { h(@) } };",
        "trait T { const C: bool = @; }",
        "trait T { fn g() { h(@) } }",
        "fn f() { impl S { fn g() { h(@) } } }",
    ];
    for template in positions.map(in_body).iter().map(String::as_str).chain(items) {
        assert_eq!(changes_at(template, "!a", Unary), ["! →"], "{template}");
    }
}

#[test]
fn test_code_inside_a_function_is_left_alone() {
    for template in [
        "g(#[cfg(test)] h(@))",
        "S { #[cfg(test)] field: @ }",
        "match x { #[cfg(test)] A => @, _ => y }",
        "#[cfg(test)] { fn g() { h(@) } }",
        "#[cfg(test)] let x = @",
        "#[cfg(test)] x = @",
        "#[cfg(test)] x += @",
        "#[cfg(test)] x as u8 + @",
    ] {
        assert_eq!(changes_at(&in_body(template), "!a", Unary), [""; 0], "{template}");
    }
}

#[test]
fn a_range_is_swapped_only_where_no_declaration_fixes_its_type() {
    let fixed = [
        "fn f() -> R { (@) }",
        "fn f() -> (R, u8) { (@, x) }",
        "fn f() -> Option<R> { Some(@) }",
        "fn f() -> R { if x { @ } else { y } }",
        "fn f() -> R { unsafe { @ } }",
        "fn f() -> R { g(|| x); return @; }",
        "fn f() { x = @; }",
        "fn f() { g(|| -> R { @ }); }",
    ];
    let free = [
        "fn f() -> impl Iterator { @ }",
        "fn f() -> R { g(|| { return @; }) }",
        "fn f() -> R { zip(@, x) }",
        "fn f() -> R { g((@, x)) }",
        "fn f() { let x = Some(@); }",
    ];
    for (templates, count) in [(&fixed[..], 0), (&free[..], 1)] {
        for template in templates {
            assert_eq!(changes_at(template, "a..b", Range).len(), count, "{template}");
        }
    }
}

#[test]
fn text_and_times_are_recognised_and_get_only_the_operators_that_they_have() {
    let cases: [(&str, &[&str]); 3] = [
        ("name|format!(\"\")|&(name)|*name|x.to_string()|name.clone()|String::new()", &[]),
        ("wait|x.elapsed()|Instant::now()|wait.clone()", &["+ → -"]),
        ("count|x.len()|count.clone()|own!()", &["+ → -", "+ → *"]),
    ];
    let template = "fn f(name: &std::string::String, wait: Duration, count: u8) { g(y + @); }";
    for (operands, expected) in cases {
        for operand in operands.split('|') {
            assert_eq!(changes_at(template, operand, Arithmetic), expected, "{operand}");
        }
    }
    assert_eq!(changes_at(template, "(wait - z)", Arithmetic), ["+ → -", "- → +"]);
    assert_eq!(changes_at(template, "(wait / z)", Arithmetic), ["+ → -", "+ → *", "/ → *"]);
}

#[test]
fn what_follows_code_that_never_returns_is_dead_and_nothing_else_is() {
    let ending = "return|panic!()|bail!(\"\")|std::process::exit(n)|process::abort()|{ g(); unreachable!() }";
    let passing = "g!()|exit(n)|process::id()|'a: { break 'a }|{ if x { return } g() }|{}|if x { return }";
    for (statements, count) in [(ending, 0), (passing, 1)] {
        for statement in statements.split('|') {
            assert_eq!(changes_at("fn f() { @; h(!a); }", statement, Unary).len(), count, "{statement}");
        }
    }
    assert_eq!(changes("fn f() { return g(); fn g() { h(!a); } }", &[Unary]), ["! →"]);
}

#[test]
fn only_a_long_list_of_plain_values_is_a_table() {
    let is_table = |entry: &str, count: usize| {
        let plan = Case::of(&format!("const T: L = [{}{entry}];", "1, ".repeat(count - 1))).plan();
        assert_eq!(plan.mutants.is_empty(), !plan.skipped_constructs.is_empty(), "{entry}");
        plan.mutants.is_empty()
    };
    for template in ["@", "-@", "&@", "@ as u8", "A..@", "[A, @]", "(A, @)", "Some(A, @)", "S { a: A, b: @ }"] {
        assert!(is_table(&template.replace('@', "B"), 32), "{template}");
        assert!(!is_table(&template.replace('@', "B.len()"), 32), "{template}");
    }
    assert!(!is_table("B", 31));
    let source = format!("const T: L = [\n{}];", "1,\n".repeat(32));
    let named = |line: usize| Case::of(&source).on_lines(&[line]).plan().skipped_constructs.len();
    assert_eq!([1, 2, 33, 34].map(named), [0, 1, 1, 0]);
}

#[test]
fn a_format_string_is_not_a_value() {
    let cases: [(&str, &[&str]); 4] = [
        ("vec![\"a\"]", &["\"a\" → \"XXaXX\""]),
        ("assert_eq!(\"a\", x, \"why\")", &["\"a\" → \"XXaXX\""]),
        ("format!(concat!(\"{}\"), \"a\")", &["\"a\" → \"XXaXX\""]),
        ("write!(own!(), \"a\")", &[]),
    ];
    for (code, expected) in cases {
        assert_eq!(changes(&in_body(code), &[StringLiteral]), expected, "{code}");
    }
}
