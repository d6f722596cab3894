//! Positions, old editions, test code and the limits.

use syn::visit::{self, Visit};

use super::limits::{MAX_BYTES, MAX_CHAIN, MAX_NESTING};
use super::*;

#[test]
fn spans_map_to_the_bytes_lines_and_columns_of_the_file_as_saved() {
    let cases = [
        ("fn name() {}", (1, 4)),
        ("\u{feff}fn name() {}", (1, 4)),
        ("#!/usr/bin/env run é\r\n\r\n/* é→ */ fn name() {}", (3, 13)),
        ("\u{feff}#!/bin/run\nfn name() {}", (2, 4)),
        ("#![allow(unused)]\nfn name() {}", (2, 4)),
        ("#!\n[allow(unused)] fn name() {}", (2, 20)),
    ];
    for (text, position) in cases {
        let parsed = parse(text).unwrap();
        let syn::Item::Fn(function) = &parsed.file.items[0] else { panic!("{text}") };
        let range = parsed.range(&function.sig.ident);
        assert_eq!((&text[range.clone()], parsed.position(range.start)), ("name", position), "{text}");
    }
}

#[test]
fn an_error_has_its_place() {
    let error = parse("\u{feff}fn é() { let = 1; }").err().unwrap();
    assert_eq!((error.line, error.column), (1, 14));
    assert_eq!(parse("fn f() {\n    (]\n}").err().unwrap().line, 2);
    assert_eq!(parse("\n\nfn").err().unwrap().line, 3);
}

#[test]
fn the_quick_ranges_equal_the_printed_ones() {
    struct Compare<'a>(&'a Parsed, usize);
    impl Visit<'_> for Compare<'_> {
        fn visit_expr(&mut self, expression: &syn::Expr) {
            assert_eq!(self.0.expression_range(expression), self.0.range(expression));
            self.1 += 1;
            visit::visit_expr(self, expression);
        }
        fn visit_stmt(&mut self, statement: &syn::Stmt) {
            assert_eq!(self.0.statement_range(statement), self.0.range(statement));
            visit::visit_stmt(self, statement);
        }
    }
    for text in
        [include_str!("limits.rs"), include_str!("editions.rs"), "fn f() { #[a] x = 1; 'a: loop { #![b] t.0.1; } }"]
    {
        let parsed = parse(text).unwrap();
        let mut compare = Compare(&parsed, 0);
        compare.visit_file(&parsed.file);
        assert!(compare.1 > 3);
    }
}

#[test]
fn older_editions_parse() {
    let cases = [
        "fn async(dyn: u8, try: u8) -> u8 { let await = dyn + try; if await > 0 { await } else { dyn as u8 } }",
        "fn f(x: &dyn Send) -> R { let async = try!(g()); Ok(async) }",
        "trait T { fn f<F: Fn(u8) -> u8>(&self, u8, &mut ::a::B<u8, F>, x:&str, self::C) -> u8 { 1 } fn g(self); }",
        "fn f(a: Box<Fn(u8) -> u8 + Send>, b: &mut ::std::ops::FnMut(), c: &'a (Fn() + 'a), d: &'a Fn(), e: Box<T + Send>) {}",
        "type A = Fn(); async fn f<F: Fn()>(a: Box<FnOnce()>, b: impl Fn()) { g().await }",
        "fn f(x: u8) { match x { 0...9 => {} _ => {} } }",
    ];
    for text in cases {
        parse(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    }
}

#[test]
fn test_code_is_what_only_tests_compile() {
    let cases = [
        ("#[test]", true),
        ("#[tokio::test(flavor = \"multi_thread\")]", true),
        ("#[cfg(test)]", true),
        ("#[cfg(all(test, unix))]", true),
        ("#[cfg(any(test, doctest))]", true),
        ("#[cfg(not(not(test)))]", true),
        ("#[cfg_attr(not(miri), test)]", true),
        ("#[cfg(not(test))]", false),
        ("#[cfg(any(test, feature = \"x\"))]", false),
        ("#[cfg(feature = \"test\")]", false),
        ("#[cfg_attr(test, derive(Debug))]", false),
        ("#[inline]", false),
    ];
    for (attribute, expected) in cases {
        let function: syn::ItemFn = syn::parse_str(&format!("{attribute} fn f() {{}}")).unwrap();
        assert_eq!(is_test_code(&function.attrs), expected, "{attribute}");
    }
}

#[test]
fn long_flat_code_is_within_the_limits() {
    let cases = [
        ("", "fn f() {} ", ""),
        ("", "#![doc = \"x\"] ", ""),
        ("", "/// x\n", "fn f() {}"),
        ("const T: &[i8] = &[", "-1, ", "];"),
        ("enum E { ", "A = B << 1, ", "}"),
        ("struct S { ", "a: Vec<&'a u8>, ", "}"),
        ("fn f() { match x { ", "(1, 2) if a < b => {} ", "} }"),
        ("fn f() { ", "if a < b {} ", "}"),
        ("m! { ", "a = 1 ", "}"),
    ];
    for (before, part, after) in cases {
        let tokens = [before, &part.repeat(MAX_CHAIN + 1), after].concat().parse().unwrap();
        limits::check_depth(&tokens).unwrap_or_else(|error| panic!("{part}: {error}"));
    }
    for part in
        ["-a + ", "!a && a < b && ", "if a < -b { 1 } else ", "if let A(a) = b { 1 } else ", "if a { 1 } else { 2 } + "]
    {
        let tokens = format!("const C: u8 = {} {{ 1 }};", part.repeat(3 * MAX_NESTING)).parse().unwrap();
        limits::check_depth(&tokens).unwrap_or_else(|error| panic!("{part}: {error}"));
    }
}

#[test]
fn a_huge_file_is_refused() {
    assert!(parse(&" ".repeat(MAX_BYTES + 1)).err().unwrap().message.contains("larger than 16 MiB"));
}

#[test]
fn items_know_their_path_and_whether_they_are_test_code() {
    let source = "mod a { impl<T> From<T> for B { fn from() { const C: u8 = 1; #[cfg(test)] { fn d() {} } } } }
        enum E { F = 1, G } #[cfg(test)] mod tests { use super::*; fn h() {} }";
    let parsed = parse(source).unwrap();
    let describe = |item: &super::Item| {
        let flags = [(item.context.is_test_code, " test"), (item.context.is_local, " local")];
        item.path() + &flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect::<String>()
    };
    let found: Vec<String> = super::items(&parsed).iter().map(describe).collect();
    let from = "a::<B as From<T>>::from";
    let (constant, helper) = (format!("{from}::C local"), format!("{from}::d test local"));
    let expected = ["a", "a::<B as From<T>>", from, &constant, &helper, "E", "E::F"];
    assert_eq!(found, [&expected[..], &["tests test", "tests:: test", "tests::h test"]].concat());
}
