//! Lost kills are looked for only in tests that seem changed, so each form of test code has to be seen.

use super::weakened::{check, found, package};
use super::*;

const HELPERS: &str = r#"struct Shop;
impl Shop {
    const PRICE: u32 = 3;
    fn check(&self) { assert!(self.open()); }
}
trait Checks {
    fn verify(&self) { assert!(self.sound()); }
}
static WORDS: &str = "one";
#[test_case(1)]
#[test]
fn sized(size: u8) {
    let sign = match size { 0 => small(), _ => large(size) };
    apply(|step| { step.take(); assert!(step.fits()); });
    assert_eq!(sign, [1]);
}
#[cfg(unix)]
mod unix { #[test] fn links() { link(); } }
#[test]
fn last() { end(); }
table! { first = 1; second = 2 }
"#;

#[test]
fn helpers_of_types_and_traits_count_and_so_do_signatures() {
    let rows = [
        ("= 3", "= 4", "whole"),
        ("\"one\"", "\"two\"", "whole"),
        ("self.open()", "true", "4-4"),
        ("self.sound()", "true", "7-7"),
        ("self.open());", "self.open()); reset();", "4-4"),
        ("self.open());", "self.open()); std::assert!(self.lit());", ""),
        ("fn check", "fn checked", "4-4"),
        ("size: u8", "size: u16", "10-16"),
        ("#[test_case(1)]", "#[test_case(1)] #[test_case(2)]", ""),
        ("#[test_case(1)]", "#[test_case(1)] #[should_panic]", "10-16"),
        ("#[test_case(1)]", "#[test_case(1)] #[rustfmt::skip]", ""),
        ("#[cfg(unix)]\nmod", "mod", ""),
        ("#[cfg(unix)]\nmod", "#[cfg(windows)]\nmod", "18-18"),
    ];
    check("tests/helpers.rs", HELPERS, &rows);
}

#[test]
fn only_checks_may_come_before_an_old_statement() {
    let check_last = "assert_eq!(sign, [1]);";
    let before = |code: &str| format!("{code} {check_last}");
    let harmless = ["use std::mem;", "assert!(sign.is_sorted());", "#[doc = \"Words.\"]"];
    let harmful = [
        "let _ = assert!(x);",
        "skip!(x);",
        "reassert(x);",
        "assert!({ exit(0) });",
        "assert!({ continue });",
        "assert!({ break });",
    ];
    let edits: Vec<(String, &str)> = harmless
        .iter()
        .map(|code| (before(code), ""))
        .chain(harmful.iter().map(|code| (before(code), "10-16")))
        .collect();
    let mut rows: Vec<(&str, &str, &str)> =
        edits.iter().map(|(new, expected)| (check_last, &**new, *expected)).collect();
    rows.extend([
        ("step.fits());", "step.fits()); assert!(step.ends());", ""),
        ("step.fits());", "step.fits()); step.undo();", "10-16"),
        ("0 => small(),", "0 => { small() },", ""),
        ("[1]", "(1)", "10-16"),
        ("end();", "end(); const LIMIT: u8 = 0;", "19-20"),
        ("end();", "end(); static LIMIT: u8 = 0;", "19-20"),
    ]);
    check("tests/helpers.rs", HELPERS, &rows);
}

#[test]
fn a_macros_input_may_gain_rows_but_not_arguments_or_settings() {
    let rows = [
        ("second = 2", "second = 2; third = 3", ""),
        ("first = 1;", "zero: u8; first = 1;", ""),
        ("first = 1;", "first = 1; run(it),", ""),
        ("first = 1;", "skipped, first = 1;", "whole"),
        ("first = 1;", "#![cases(0)], first = 1;", "whole"),
    ];
    check("tests/helpers.rs", HELPERS, &rows);
}

#[test]
fn a_macro_in_product_code_counts_only_if_it_declares_tests() {
    let source =
        "props! { mod all { #[tokio::test] fn holds() { one() } } }\nsizes! { [test] #[inline] fn size() { two() } }\n";
    check("src/lib.rs", source, &[("one()", "", "whole"), ("two()", "", "")]);
}

#[test]
fn doctests_are_found_as_rustdoc_finds_them() {
    let example =
        |fence: &str, code: &str| format!("/// Words.\n///\n/// ```{fence}\n/// {code}\n/// ```\npub fn f() {{}}\n");
    let running = ["rust,other", "should_panic", "edition2018", "test_harness", "standalone_crate", "rust other"];
    let idle = ["rust,ignore", "rust no_run", "rust\tcompile_fail", "toml"];
    let mut source: String =
        running.iter().chain(&idle).enumerate().map(|(at, fence)| example(fence, &format!("step{at}();"))).collect();
    source += "/// Words.\n///\n///     indented();\npub fn g() {}\n";
    source += "/**\n        Words.\n\n        more(words)\n*/\npub fn h() {}\n";
    source += "/// ```text\npub fn unclosed() {}\n/// ```\n/// after();\n/// ```\npub fn i() {}\n";
    let steps: Vec<String> = (0..running.len() + idle.len()).map(|at| format!("step{at}();")).collect();
    let expected = |at: usize| if at < running.len() { "doctests" } else { "" };
    let mut rows: Vec<(&str, &str, &str)> =
        steps.iter().enumerate().map(|(at, step)| (&**step, "", expected(at))).collect();
    rows.extend([
        ("indented();", "", "doctests"),
        ("more(words)", "other(words)", ""),
        ("after();", "", "doctests"),
        ("```edition2018", "```edition2018,should_panic", "doctests"),
        ("```edition2018", "```edition2018,ignore-linux", "doctests"),
    ]);
    check("src/lib.rs", &source, &rows);
}

#[test]
fn targets_are_found_as_cargo_finds_them() {
    let folder = package();
    folder.write("src/main.rs", "fn main() {}\n#[test] fn starts() {}\n");
    folder.write("checks/far.rs", "#[test] fn far() {}\n");
    let far = "[[test]]\nname = \"far\"\npath = \"checks/far.rs\"\n";
    folder.write("Cargo.toml", format!("{MANIFEST}{far}"));
    folder.commit();
    let suite = "tests/suite.rs 1-6 11-13 whole";
    let rows = [
        (MANIFEST.to_owned(), "checks/far.rs 1-1 whole"),
        (format!("{MANIFEST}{far}harness = false\n"), "checks/far.rs 1-1 whole"),
        (format!("{MANIFEST}autobins = false\n{far}"), "src/main.rs 2-2 whole"),
        (format!("{MANIFEST}autolib = false\n{far}"), "src/lib.rs 12-16 18-22 24-28 whole doctests"),
        (format!("{MANIFEST}{far}[[test]]\nname = \"other\"\npath = \"tests/suite.rs\"\ntest = false\n"), suite),
        (format!("{MANIFEST}{far}").replace("2024", "2015"), suite),
        (format!("{MANIFEST}{far}").replace("edition = \"2024\"\n", ""), suite),
    ];
    for (manifest, expected) in rows {
        folder.write("Cargo.toml", &manifest);
        assert_eq!(found(&folder), [expected], "{manifest}");
    }
}

#[test]
fn a_member_is_dropped_however_it_was_written_and_a_folder_beside_it_never_was_one() {
    let folder = package();
    let members = "members = [\"./solo/\", \"crates/*\"]\n";
    folder.write("Cargo.toml", format!("{MANIFEST}[workspace]\n{members}exclude = [\"crates/old\", \"fuzz\"]\n"));
    for path in ["solo", "crates/old", "crates/new", "fuzz"] {
        folder.write(&format!("{path}/Cargo.toml"), manifest(&path.replace('/', "-")));
        folder.write(&format!("{path}/src/lib.rs"), format!("#[test] fn works() {{ run({path:?}) }}\n"));
    }
    folder.commit();
    folder.replace("Cargo.toml", members, "");
    assert_eq!(found(&folder), ["crates/new/src/lib.rs 1-1 whole", "solo/src/lib.rs 1-1 whole"]);
}
