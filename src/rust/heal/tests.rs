//! The parts of healing that need no build.

use super::names::{File, Names};
use super::operation::CRATE;
use super::types::Sizes;
use super::{catalog, expected, place};
use crate::heal::wording;
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax;

/// The files of the crate `demo`. A line `// a::b` starts the file of that module.
pub fn with_files<T>(text: &str, look: impl FnOnce(&[File]) -> T) -> T {
    let source = |(index, part): (usize, &str)| {
        let (name, text) = if index == 0 { ("", part) } else { part.split_once('\n').unwrap() };
        SourceFile {
            path: format!("src/{index}.rs").into(),
            text: text.into(),
            packages: vec!["demo".to_owned()],
            module: format!("demo::{name}").trim_end_matches(':').to_owned(),
            role: Role::Product,
            conditional: false,
        }
    };
    let sources: Vec<SourceFile> = text.split("\n// ").enumerate().map(source).collect();
    let parse = |source| File { source, parsed: syntax::parse(&source.text).unwrap() };
    look(&sources.iter().map(parse).collect::<Vec<File>>())
}

fn with_crate<T>(text: &str, look: impl FnOnce(&[File], &Names) -> T) -> T {
    with_files(text, |files| look(files, &Names::of(&files[0], files, true)))
}

#[test]
fn calls_are_spelled_as_a_test_would_write_them() {
    let cases: &[(&str, &[&str])] = &[
        ("pub fn f(a: u8, b: &str) {} fn g() {}", &["demo::f($0, $1)", "super::g()"]),
        ("mod m { pub fn f() {} } pub use m::f as g;", &["demo::g()"]),
        ("pub unsafe fn f() {} #[deprecated] pub fn g() {} pub fn h(_: impl Hasher) {} pub async fn i() {}", &[]),
        ("pub fn f<T: Ord>(a: Option<T>) {}", &["demo::f($0)", "None", "Some($0)"]),
        ("pub enum E { A, B(u8), C { x: u8 } }", &["demo::E::A", "demo::E::B($0)", "demo::E::C { x: $0 }"]),
        ("#[derive(Default)] pub struct S { x: u8 }", &["demo::S::default()", "$0.x"]),
        ("pub enum S {} impl FromStr for S { fn from_str(s: &str) {} }", &["$0.parse::<demo::S>()"]),
        ("pub enum S {} impl AddAssign<u8> for S { fn add_assign(&mut self, n: u8) {} }", &["$0 += $1"]),
        (
            "pub fn f(keep: impl Fn(u8) -> bool) {}",
            &["demo::f($0)", "|_| true", "|_| false", "|n| n % 2 == 0", "|n| n > 1"],
        ),
        ("pub fn f(a: impl Read + Seek) {}", &["demo::f($0)", "std::io::Cursor::new($0)", "vec![$*]"]),
        ("use bytes::Bytes; pub fn f(a: Bytes) {}", &["demo::f($0)", "bytes::Bytes::from($0)"]),
        ("use std::path::Path; pub fn f(a: &Path) {}", &["demo::f($0)", "std::path::Path::new($0)"]),
        ("pub enum S<const N: usize> {} impl<const N: usize> S<N> { pub fn new() {} }", &["demo::S::<4>::new()"]),
        (
            "pub enum S<const N: usize> {} impl<const N: usize> S<N> { pub fn a() {} } /* S::<16>, S<0> */",
            &["demo::S::<16>::a()"],
        ),
        ("pub trait T { fn f(&self) {} } impl T for u8 {}", &["demo::T::f($0)"]),
        (
            "pub mod a { pub mod b; } fn f() { fn local() {} }\n// a::b\npub fn g() {}",
            &["super::f()", "demo::a::b::g()"],
        ),
        ("#[cfg(test)] mod tests { pub fn helper() {} }", &[]),
    ];
    for (source, expected) in cases {
        let operations =
            with_crate(source, |_, names| catalog::operations(names, None, &Sizes::used_in([*source].into_iter())));
        let templates: Vec<String> = operations.iter().map(|it| it.template.replace(CRATE, "demo")).collect();
        assert_eq!(templates, *expected, "{source}");
    }
}

#[test]
fn values_become_literals_where_they_can() {
    let cases = [
        ("i32", "-3", Some("-3")),
        ("f64", "NaN", None),
        ("alloc::vec::Vec<alloc::string::String>", r#"["a"]"#, Some(r#"["a"]"#)),
        ("core::option::Option<alloc::string::String>", r#"Some("a")"#, Some(r#"Some("a".to_string())"#)),
        ("alloc::vec::Vec<u8>", "[97, 10]", Some(r#"b"a\n".to_vec()"#)),
        ("core::result::Result<u8, demo::Fault>", "Err(At(3))", Some("Err(demo::Fault::At(3))")),
        ("(bool, core::option::Option<char>)", "(true, None)", Some("(true, None)")),
        ("demo::Point", "Point { x: 1, at: [At(2)] }", Some("demo::Point { x: 1, at: vec![demo::Fault::At(2)] }")),
        ("other::Thing", "Thing { x: 1 }", None),
        ("core::time::Duration", "1.5s", Some("std::time::Duration::from_millis(1500)")),
        ("core::time::Duration", "2µs", Some("std::time::Duration::from_micros(2)")),
        ("core::time::Duration", "7.000000001s", Some("std::time::Duration::new(7, 1)")),
    ];
    with_crate("pub enum Fault { At(usize) } pub struct Point { pub x: u8, pub at: Vec<Fault> }", |_, names| {
        for (ty, shown, literal) in cases {
            assert_eq!(expected::literal(names, ty, shown).map(|it| it.replace(CRATE, "demo")).as_deref(), literal);
        }
    });
}

#[test]
fn a_private_test_joins_the_test_block_and_changes_nothing_else() {
    let (test, nested) = ("fn t() {\n    f();\n}", "    fn t() {\n        f();\n    }");
    let cases = [
        ("fn f() {}", "fn f() {}\n\n#[cfg(test)]\nmod tests {\n@\n}\n"),
        ("#[cfg(test)]\nmod tests {}\nfn f() {}\n", "#[cfg(test)]\nmod tests {\n@\n}\nfn f() {}\n"),
        ("\u{feff}#[cfg(test)]\nmod a {\n    // é\n}", "\u{feff}#[cfg(test)]\nmod a {\n    // é\n\n@\n}"),
        ("#[cfg(test)]\nmod tests;\n", "#[cfg(test)]\nmod tests;\n\n#[cfg(test)]\nmod healed_tests {\n@\n}\n"),
    ];
    for (before, after) in cases {
        assert_eq!(place::in_module(before, test).unwrap(), after.replace('@', nested));
    }
}

#[test]
fn a_comment_keeps_its_letters() {
    assert_eq!(wording::one_line("größe\n\u{202e}a", 20), "größe  a");
    assert_eq!(wording::one_line("öööööö", 5), "öö...");
}
