//! What filters and markers drop, what they keep, and what is reported as not mutated.

use super::*;

fn skipped(source: &str) -> Vec<String> {
    let plan = Case::of(source).plan();
    let line = |judged: &crate::base::model::Judged| {
        format!("{}: {}", judged.outcome.explanation.as_ref().unwrap(), change(source, &judged.mutant))
    };
    plan.skipped.iter().map(line).collect()
}

#[test]
fn each_filter_drops_its_own_kind_and_no_more() {
    let cases: &[(&str, &[&str])] = &[
        ("x * 1", &["identity: * → /"]),
        ("x <<= 0", &["identity: <<= → >>="]),
        ("1 * x + y * 2", &[]),
        ("x / 1.0", &["identity: / → *"]),
        ("g(-0, -0.0, -1, !0)", &["identity: - →"]),
        ("g(x + 0.0, x - 0f32, -0f64)", &[]),
        ("let x = Own::new(); x * 1", &[]),
        ("let b: u8; if *a <= b { b } else { *a }", &["tie: <= → <"]),
        ("let b: f64; if *a <= b { b } else { *a }", &[]),
        ("let b = 0; for b in c { if a < b { a } else { b } }", &[]),
        ("if a < b { a } else { b }", &[]),
        ("if a() < b { a() } else { b }", &[]),
        ("if a < b { b } else { c }", &[]),
        ("match a { A => c, c => c }", &[]),
        ("dbg!(!a)", &["logging: ! →"]),
        ("assert!(!a, -b)", &["panic message: - →"]),
        ("assert_ne!(a, !b, -c)", &["panic message: - →"]),
        ("panic!(-c)", &["panic message: - →"]),
        ("v.reserve(8)", &["capacity hint: 8 → 9"]),
        ("Self::with_capacity(8)", &[]),
        ("let seats = Own::new(); seats.reserve(8);", &[]),
        ("fn reserve() {} seats.reserve(8);", &[]),
        ("fn reserve() {} let v = Vec::new(); g(v.reserve(8))", &["capacity hint: 8 → 9"]),
        ("thread::sleep(d * n);", &["waiting: thread::sleep(d * n); →", "waiting: * → /", "waiting: * → +"]),
        ("timeout(from_secs(5), g(1)).await?;", &["waiting: 5 → 6"]),
        ("pool.num_threads(4).size(2)", &["thread count: 4 → 5"]),
        ("Err(g(\"no key\", \"key\"))", &["error message: \"no key\" → \"XXno keyXX\""]),
        ("g(\"a b\").ok_or(\"c d\")", &["error message: \"c d\" → \"XXc dXX\""]),
        ("MyError::new(if a == \"a b\" { b } else { c })", &[]),
        ("HashMap::with_capacity_and_hasher(8, g(2))", &["capacity hint: 8 → 9"]),
        ("if own!() {}", &[]),
        ("if let A = g(!a) { debug!(\"x\") }", &[]),
        ("if a { debug_assert_eq!(b, c) }", &["debug assertion: a → true", "debug assertion: a → false"]),
        ("match a { A => unreachable!(), B => panic!(), _ => c }", &["placeholder: A => unreachable!(), →"]),
        ("let b = c.len(); if a < b { a } else { b }", &["tie: < → <="]),
        ("let a: &Own; if a.n >= most { most = a.n; }", &["tie: >= → >"]),
        ("if a < b { a } else { c }", &[]),
        ("if a.n != b { return b > a.n; }", &["tie: > → >="]),
        ("if a != b { return a > c; }", &[]),
        ("match a { A => b, B => { c } _ => c }", &["redundant arm: B => { c } →"]),
        ("match a { A(c) => c, _ => c }", &[]),
        ("return; !a", &["dead code: ! →"]),
        ("#[cfg(unix)] return; !a", &[]),
        ("{ #[cfg(unix)] return; } !a", &[]),
        ("log::warn!(\"{}\", !a);", &["logging: log::warn!(\"{}\", !a); →", "logging: ! →"]),
        ("if a { debug!(\"x\") }", &["logging: a → true", "logging: a → false"]),
        ("if a { println!(\"x\") }", &[]),
        ("g().expect(\"why\")", &["panic message: \"why\" → \"XXwhyXX\""]),
        ("parser.expect(';')", &[]),
        ("assert_eq!(!a, b, \"{}\", -c)", &["panic message: - →"]),
        ("debug_assert!(!a)", &["debug assertion: ! →"]),
        ("Vec::with_capacity(8)", &["capacity hint: 8 → 9"]),
        ("v.reserve(n);", &["capacity hint: v.reserve(n); →"]),
        ("struct Local; Own::with_capacity(8)", &[]),
        ("drop(lock);", &["early drop: drop(lock); →"]),
        ("if cfg!(unix) {}", &["build condition: cfg!(unix) → true", "build condition: cfg!(unix) → false"]),
    ];
    for (body, expected) in cases {
        assert_eq!(skipped(&format!("struct Own {{ n: u8 }} fn f() {{ let _ = (); {body} }}")), *expected, "{body}");
    }
}

#[test]
fn a_short_function_gives_no_mutant_twice_and_none_that_is_itself() {
    assert_eq!(skipped("fn f() -> bool { true }"), ["identity: body → { true }", "duplicate: true → false"]);
    assert_eq!(skipped("fn f() -> Vec<u8> { vec![] }"), ["identity: body → { Vec::new() }"]);
    assert_eq!(skipped("fn f() { g(); }"), ["duplicate: g(); →"]);
    assert_eq!(skipped("fn f() { todo!() }"), ["placeholder: body → {}"]);
    assert_eq!(skipped("fn f() -> Option<S> { return None; }"), ["identity: body → { None }"]);
    assert_eq!(skipped("fn f() -> PathBuf { PathBuf::default() }"), ["identity: body → { Default::default() }"]);
    let wrapped = skipped("fn f() -> Result<PathBuf, E> { Ok(PathBuf::default()) }");
    assert_eq!(wrapped, ["identity: body → { Ok(Default::default()) }"]);
    assert_eq!(skipped("fn f() -> &str { \" \" }"), [""; 0]);
    assert_eq!(changes("fn f() -> bool { true }", &[Operator::BooleanLiteral]), ["true → false"]);
    assert_eq!(skipped("fn f() -> PathBuf { Config::new() }"), [""; 0]);
}

#[test]
fn only_equivalent_mutants_are_reported_as_pruned() {
    let plan = Case::of("fn f() { g(x / 1); dbg!(2); }").plan();
    let pruned: Vec<(&str, &str)> =
        plan.pruned.iter().map(|pruned| (&*pruned.category, &*pruned.description)).collect();
    assert_eq!(pruned, [("Algebraic Identity", "Replace binary operator '/' with '*'")]);
    let plan = Case::of("fn f(a: u8) { if a < b { a } else { b }; match a { A => c, _ => c }; return; !a }").plan();
    let categories: Vec<&str> = plan.pruned.iter().map(|pruned| &*pruned.category).collect();
    assert_eq!(categories, ["Redundant Range Boundary", "Defensive Redundancy", "Dead Code / Unreachable"]);
}

#[test]
fn a_pragma_counts_in_comments_only_and_for_its_own_line() {
    let source = "fn f() {\r\n  let _ = !a; // PRAGMA: No Mutate, since\r\n  let _ = -b;\r\n  let _ = -c; /* mutmut: disable */\r\n  g!(\"// pragma: no mutate\", d); !e\r\n}";
    assert_eq!(skipped(source), ["pragma: no mutate: ! →", "pragma: no mutate: - →"]);
    assert_eq!(changes("fn f() -> bool {\n  !a // pragma: no-mutate\n}", &[]), [""; 0]);
    assert_eq!(skipped("fn f() { // pragma: no mutate\n  g(); h()\n}"), ["pragma: no mutate: body → {}"]);
    for call in ["g( // pragma: no mutate\n);", "g(\n); // pragma: no mutate"] {
        assert_eq!(changes(&format!("fn f() {{\n{call}\nh() }}"), &[Operator::Statement]), [""; 0]);
    }
    assert_eq!(changes("/** pragma: no mutate */ fn f() { g() }", &[]), [""; 0]);
}

#[test]
fn a_skip_attribute_covers_all_that_it_sits_on() {
    let cases = [
        "#[mutants::skip] fn f() { fn g() { h(!a) } }",
        "#[cfg_attr(test, mutants::skip)] impl S { fn f() { h(!a) } }",
        "mod m { #![cfg_attr(any(), ::mutants::skip)] fn f() { h(!a) } }",
        "fn f() -> S { #[mutants::skip] h(!a); match a { #[mutants::skip] A => !a } }",
    ];
    for source in cases {
        let plan = Case::of(source).plan();
        assert!(plan.mutants.is_empty() && !plan.skipped.is_empty(), "{source}");
        assert!(plan.skipped.iter().all(|skipped| skipped.outcome.reason == Some(crate::base::model::Reason::Marker)));
    }
    let declared = "#[mutants::skip] mod a; mod ab;";
    assert!(Case::of_files(&[("a", "fn f() { g() }"), ("lib", declared)]).plan().mutants.is_empty());
    assert!(Case::of_files(&[("a::inner", "fn f() { g() }"), ("lib", declared)]).plan().mutants.is_empty());
    assert_eq!(Case::of_files(&[("ab", "fn f() { g() }"), ("lib", declared)]).plan().mutants.len(), 1);
}

#[test]
fn test_code_is_not_mutated_and_its_opposite_is() {
    for source in [
        "#![cfg(test)] fn f() { g() }",
        "#[tokio::test] async fn f() { g() }",
        "#[cfg(all(test, unix))] mod t { m!(1); fn f() { g() } }",
        "#[cfg(test)] m!(1);",
    ] {
        let plan = Case::of(source).plan();
        assert!(ids(&plan).is_empty() && plan.skipped_constructs.is_empty(), "{source}");
    }
    assert_eq!(changes("#[cfg(not(test))] fn f() { g() }", &[]), ["body → {}"]);
}

#[test]
fn a_filter_for_noise_can_be_turned_off() {
    let mut case = Case::of("fn f() { let _ = (); g(\"a b\").context(\"c d\").expect(\"e f\"); }")
        .only(&[Operator::StringLiteral]);
    assert_eq!(case.plan().mutants.len(), 1);
    case.settings.selection.disabled_filters = vec![crate::base::model::Noise::ErrorMessage];
    assert_eq!(case.plan().mutants.len(), 2);
}

#[test]
fn a_pragma_holds_where_rustfmt_moves_it() {
    for source in
        ["fn f() { if a < b { // pragma: no mutate\n g() } }", "fn f() { if a < b {\n // pragma: no mutate\n g() } }"]
    {
        assert_eq!(changes(source, &[Operator::Comparison, Operator::Condition]), [""; 0], "{source}");
    }
}

#[test]
fn changed_code_without_mutants_is_named() {
    let table = format!("const T: &[u8] = &[{}];", "1, ".repeat(40));
    let cases = [
        ("macro_rules! odd { () => { @ ~ } }", "macro_rules! odd"),
        ("fn f() { g(stringify!(a + b), env!(\"X\")) }", "stringify!"),
        ("struct S([u8; N + 1]);", "array length"),
        ("enum E { A([[u8; N + 1]; 2]) }", "array length"),
        ("fn f(a: [u8; N + 1], b: [u8; N]) {}", "array length"),
        ("const A: [u8; N + 1] = B;", "array length"),
        ("impl S { methods!(@); }", "methods!"),
        ("trait T { methods!(@); }", "methods!"),
        ("fn f() { let a: [u8; N + 1] = g(); }", "array length"),
        ("fn f() -> impl Sized { g() }", "fn f"),
        (&table, "table of 40 values"),
    ];
    for (source, expected) in cases {
        let constructs = Case::of(source).plan().skipped_constructs;
        assert_eq!(constructs.iter().map(|skipped| &skipped.construct).collect::<Vec<_>>(), [expected], "{source}");
    }
    let source = "m! {\n  @\n  @\n}\nfn f() {}";
    assert_eq!(Case::of(source).on_lines(&[3]).plan().skipped_constructs[0].line, 3);
    assert_eq!(Case::of(source).on_lines(&[5]).plan().skipped_constructs, []);
}
