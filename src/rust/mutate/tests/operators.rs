//! What each family changes, and what it leaves because it could not compile.

use super::*;
use Operator::*;

/// Each case is the body of a function that returns a number, and the changes that it must give.
#[track_caller]
fn check(operators: &[Operator], cases: &[(&str, &[&str])]) {
    for (body, expected) in cases {
        assert_eq!(changes(&format!("fn f() -> u8 {{ let _ = (); {body} }}"), operators), *expected, "{body}");
    }
}

#[test]
fn comparisons_move_their_boundary_and_are_negated() {
    check(
        &[Comparison],
        &[
            ("a == b", &["== → !="]),
            ("a < b", &["< → <=", "< → >=", "< → ==", "< → >"]),
            ("a >= b", &[">= → >", ">= → <"]),
            ("c + a as usize >= b", &[">= → >"]),
            ("a>=-b", &[">= → >", ">= → <"]),
            ("g::<u8>()", &[]),
        ],
    );
}

#[test]
fn arithmetic_is_swapped_where_the_types_may_allow_it() {
    check(
        &[Arithmetic, Bitwise, Shift, CompoundAssignment],
        &[
            ("a + b", &["+ → -", "+ → *"]),
            ("a % b", &["% → *", "% → /", "% → +"]),
            ("a & b << c", &["& → |", "& → ^", "<< → >>"]),
            ("a as u8 >> b", &[]),
            ("a -= b; 0", &["-= → +=", "-= → /="]),
            ("name + \"!\"", &[]),
            ("let mut s = String::new(); s += &other; s + rest", &[]),
            ("let s = String::new(); let s = s.len(); s + n", &["+ → -", "+ → *"]),
            ("Instant::now() + wait", &["+ → -"]),
            ("match a { B | C => *d }", &[]),
        ],
    );
}

#[test]
fn a_let_chain_keeps_its_shape_and_its_operands_are_mutated() {
    check(
        &[Logical, Condition, Comparison],
        &[
            ("a && b || c", &["&& → ||", "|| → &&"]),
            ("|| ready", &[]),
            ("if let Some(x) = a && x == b {} 0", &["== → !="]),
            ("while a && (b && c) && let Some(x) = g(d && e) {} 0", &["&& → ||", "&& → ||"]),
            ("match a { b if c && let D = b => e }", &[]),
        ],
    );
}

#[test]
fn signs_and_negations_are_dropped() {
    check(
        &[Unary],
        &[("!a", &["! →"]), ("-a - *b", &["- →"]), ("-128i8", &[]), ("g(-128, -1i8)", &["- →", "- →"]), ("g!(a)", &[])],
    );
}

#[test]
fn literals_get_a_neighbour_of_their_type() {
    check(
        &[BooleanLiteral, NumberLiteral, CharacterLiteral, StringLiteral],
        &[
            ("true", &["true → false"]),
            (
                "g(127i8, 255i16, 127, 0o7, -1)",
                &["127i8 → 126i8", "255i16 → 256i16", "127 → 126", "0o7 → 0o10", "1 → 2"],
            ),
            (
                "g(4294967295usize, 18446744073709551615usize)",
                &["4294967295usize → 4294967294usize", "18446744073709551615usize → 18446744073709551614usize"],
            ),
            (
                "g(b\"Xa\", b\"a_long_unbroken_key\")",
                &["b\"Xa\" → b\"Ya\"", "b\"a_long_unbroken_key\" → b\"XXXXXXXXXXXXXXXXXXX\""],
            ),
            ("g(1_000u32, 0xAB, 0b1, 2f32)", &["1_000u32 → 1001u32", "0xAB → 0xAC", "0b1 → 0b10", "2f32 → 3f32"]),
            ("g(255u8, 127u8, 0xffff, -128)", &["255u8 → 254u8", "127u8 → 128u8", "0xffff → 0xfffe", "128 → 127"]),
            ("g(0.14, 1., 1e300)", &["0.14 → 1.14", "1. → 2.0", "1e300 → 5e299"]),
            (
                "g('a', '&', b'[', '\\u{10ffff}')",
                &["'a' → 'b'", "'&' → '\\''", "b'[' → b'\\\\'", "'\\u{10ffff}' → 'X'"],
            ),
            ("g(\"\", r#\"a\"#, b\"ab\", b\"\")", &["\"\" → \"XXXX\"", "r#\"a\"# → r#\"XXaXX\"#", "b\"ab\" → b\"Xb\""]),
            ("\"a_long_unbroken_token\"", &["\"a_long_unbroken_token\" → \"XX\""]),
            ("match t.0 { 1 | 'a' => g::<2>(x as [u8; 3]) }", &[]),
            ("let a = [x; 4]; let b: [u8; 8] = [x; 8]; x", &["4 → 5"]),
        ],
    );
}

#[test]
fn conditions_and_guards_are_forced() {
    check(
        &[Condition],
        &[
            ("if a { x } else if b() { y } else { z }", &["a → true", "a → false", "b() → true", "b() → false"]),
            ("while a {} x", &["a → false"]),
            ("match x { y if a => y, _ => z }", &["a → true", "a → false"]),
            ("if true {} if let A = b {} x", &[]),
        ],
    );
}

#[test]
fn ranges_gain_or_lose_their_end() {
    check(
        &[Range],
        &[
            ("for _ in a..b {} x[..=c]", &[".. → ..=", "..= → .."]),
            ("x[a..] + x[..]", &[]),
            ("g(a..b) + v.drain(a..b)", &[".. → ..="]),
            ("S { span: a..b, ..rest }", &[]),
            ("return Some(a..b);", &[]),
        ],
    );
}

#[test]
fn statements_are_deleted_unless_the_code_needs_them() {
    check(
        &[Statement],
        &[
            ("a.push(b); #[cfg(unix)] g()?; a += b; x", &["a.push(b); →", "#[cfg(unix)] g()?; →", "a += b; →"]),
            ("let a = g(); pin_mut!(a); writeln!(w); x", &["writeln!(w); →"]),
            ("let a; a = b; c = a; x", &["c = a; →"]),
            ("let _ = all.push(line); line = String::new(); x", &[]),
            ("if a { return x; } return y;", &[]),
            ("if let A = b { return x; } y", &["return x; →"]),
            ("if a { n += 1; continue; } y", &["n += 1; →", "continue; →"]),
            ("let a = if b { c } else { fail(); }; fail();", &[]),
            ("#[cfg(test)] count(); x", &[]),
            ("let (a, c); (a, c) = b; x", &[]),
            ("let _ = g(line); line = String::new(); x", &[]),
            ("let _ = S { line }; line = String::new(); x", &[]),
            (
                "let _ = h(g(line)); other = String::new(); line = other; x",
                &["other = String::new(); →", "line = other; →"],
            ),
            ("old = line; line = String::new(); x", &["old = line; →"]),
            ("if let A = b { return x; } else {} y", &[]),
            ("if a { std::process::exit(n); } y", &[]),
            ("let a = if b { c } else { d.fail(); }; x.fail();", &["d.fail(); →"]),
            ("if a { let _ = b.into_inner(); return x; } y", &[]),
        ],
    );
}

#[test]
fn arms_are_deleted_where_a_catch_all_takes_over() {
    check(
        &[MatchArm],
        &[
            ("match a { A => b, #[cfg(x)] B => { c } other => d }", &["A => b, →", "#[cfg(x)] B => { c } →"]),
            ("match a { (A, B) => b, (_, _) => d }", &["(A, B) => b, →"]),
            ("match a { Some(b) => b, None => d }", &[]),
            ("match a { A => b, B | _ => d }", &["A => b, →"]),
            ("match a { A => b, &(other) => d }", &["A => b, →"]),
            ("match a { (A, B) => b, (_, B) => d }", &[]),
            ("let v = match a { A => b, B => c, _ => panic!() }; v", &["A => b, →", "B => c, →"]),
            ("let v = match a { A => b, B => return c, _ => panic!() }; v", &["B => return c, →"]),
            ("match a { A => b, _ if c => d, B => e }", &[]),
            ("match a { A if c => b, _ => d }", &[]),
            ("let v = match a { A(b) => b, _ => return d }; v", &[]),
        ],
    );
}

#[test]
fn jumps_are_swapped_where_both_compile() {
    check(
        &[LoopControl],
        &[
            ("for a in b { if c { continue } break } x", &["continue → break", "break → continue"]),
            ("loop { if c { continue } break x }", &[]),
            ("'a: { break 'a } x", &[]),
            ("loop { for a in b { break } break x }", &["break → continue"]),
            ("loop { for a in b {} if c { continue } break x }", &[]),
            ("'a: loop { let v = loop { break 'a }; } x", &["break → continue"]),
            ("let a; loop { a = b; break } a", &[]),
        ],
    );
}

#[test]
fn methods_are_swapped_for_their_counterparts() {
    check(
        &[Method],
        &[
            ("g(min(a, b), cmp::max(a, b), max(a))", &["min → Ord::max", "max → min"]),
            ("a.min(b).saturating_sub(c)", &["min → max", "saturating_sub → saturating_add"]),
            ("a.iter().all(g) && b.is_some()", &["all → any", "is_some → is_none"]),
            ("a.last(); a.chars().last(); a.iter().find(g); a.min(b, c)", &["last → first"]),
        ],
    );
    assert_eq!(changes("impl S { fn min(&self) {} fn f(&self) { self.min() } }", &[Method]), [""; 0]);
    assert_eq!(changes("fn f(self) { self.min(); a.as_slice().last() }", &[Method]), ["min → max", "last → first"]);
}

#[test]
fn closures_async_code_and_known_macros_are_mutated() {
    check(
        &[Comparison, StringLiteral],
        &[
            ("g(|a| async move { a == b })", &["== → !="]),
            ("vec![a == b; n]", &["== → !="]),
            ("std::format!(\"{} {x}\", \"a\", x = a == b)", &["\"a\" → \"XXaXX\"", "== → !="]),
            ("write!(out, \"{}\", matches!(a == b, \"p\" if c != d))", &["== → !=", "!= → =="]),
            ("assert!(a == b, \"why\")", &["== → !="]),
            ("stringify!(a == b)", &[]),
        ],
    );
}

#[test]
fn constants_are_mutated_and_named_for_their_item() {
    let source = "const A: u8 = 1; mod m { static B: u8 = 2; } enum E { X = 3, Y, Z = 5 }
        impl<T> S<T> { const C: u8 = 6; const fn f() { fn g() { h(const { 7 }) } } }
        impl<'a> From<&'a [u8]> for S<u8> { fn from() { h(8) } } trait T { fn d() { h(9) } }";
    let plan = Case::of(source).only(&[NumberLiteral]).plan();
    let names: Vec<&str> = plan.mutants.iter().map(|mutant| &*mutant.function).collect();
    assert_eq!(names, ["A", "m::B", "E::Z", "S::C", "S::f::g", "<S as From<&'a [u8]>>::from", "T::d"]);
    assert_eq!(plan.mutants[1].module, "demo::m");
}

#[test]
fn a_replacement_does_not_fuse_with_its_neighbours() {
    let source = "fn f() { if(a) { return!b } g(c-*d, e|&h, i>=-j) }";
    let plan = Case::of(source).plan();
    for expected in ["if true {", "return b", "c/ *d", "e& &h", "i< -j"] {
        assert!(plan.mutants.iter().any(|mutant| mutant.mutated_code.contains(expected)), "{expected}");
    }
}

#[test]
fn descriptions_keep_their_wording() {
    let plan = Case::of("fn f() { g(a <= b, c << d, e && true, !h, 1) }").plan();
    let descriptions: Vec<&str> = plan.mutants.iter().map(|mutant| &*mutant.description).collect();
    assert_eq!(
        descriptions,
        [
            "Replace body of 'f' with '()'",
            "Replace comparison '<=' with '<'",
            "Replace comparison '<=' with '>'",
            "Replace binary operator '<<' with '>>'",
            "Replace logical operator '&&' with '||'",
            "Replace boolean literal 'true' with 'false'",
            "Replace unary operator '!' with nothing",
            "Replace numeric constant '1' with '2'",
        ]
    );
}

#[test]
fn an_arm_that_only_acts_is_emptied_and_a_field_over_a_base_is_dropped() {
    let cases: [(&str, &[&str]); 4] = [
        ("fn f() { match a { A => g(), B => n += 1, C => return, D => {} } }", &["g() → {}", "n += 1 → {}"]),
        ("fn f() -> T { match a { A => g(), B => h() } }", &[]),
        ("fn f() -> S { S { a, b: g(), c: 1, d: None, ..base } }", &["a, →", "b: g(), →"]),
        ("fn f() -> S { S { a, b: g() } }", &[]),
    ];
    for (source, expected) in cases {
        assert_eq!(changes(source, &[Statement]), expected, "{source}");
    }
}
