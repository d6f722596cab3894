//! Tests for survivors: found, proved, written and asked about.

use crate::support::{Fixture, Run, manifest};

const HEALED: &str = "tests/test_deployproof_healed.rs";
const COMPARISONS: [&str; 4] = ["check", "--full-repo", "--operators", "comparison"];

/// Three boundaries that no test stands on.
const BOUNDARIES: &str = "pub fn adult(age: u8) -> bool {\n    age >= 18\n}\n\n\
    pub fn heavy(grams: u32) -> bool {\n    grams > 2500\n}\n\n\
    pub fn long(word: &str) -> bool {\n    word.len() > 6\n}\n\n\
    #[test]\nfn far_from_the_boundaries() {\n    assert!(adult(40) && heavy(9000) && long(\"lengthy words\"));\n    \
    assert!(!adult(5) && !heavy(1) && !long(\"\"));\n}\n";

fn check(project: &Fixture, more: &[&str]) -> Run {
    project.deployproof(&[&COMPARISONS, more].concat())
}

#[test]
fn a_suggestion_writes_nothing_and_healing_writes_once() {
    let project = Fixture::library(BOUNDARIES);
    let report = check(&project, &["--suggest-tests", "--json", "-i"]).exits(1);
    assert!(report.stderr.contains("not a terminal"), "{report}");
    let tests = report.json()["mutation_testing"]["synthesized_tests"].clone();
    assert_eq!(tests[0]["test_name"], "adult_at_exactly_18", "{tests}");
    assert!(!project.root.join("tests").exists());

    project.write(HEALED, "// Mine.");
    check(&project, &["--heal-tests"]).exits(1);
    let healed = project.read(HEALED);
    assert!(healed.starts_with("// Mine.\n\n// Kills "), "{healed}");
    for line in ["assert!(demo::adult(18));", "assert!(!demo::heavy(2500));", "assert!(!demo::long(\"aaaaaa\"));"] {
        assert!(healed.contains(line), "{healed}");
    }
    check(&project, &["--heal-tests", "--no-cache", "--threshold", "100"]).exits(0);
    assert_eq!((project.read(HEALED), project.read("src/lib.rs").as_str()), (healed, BOUNDARIES));
}

#[test]
fn an_old_crate_without_std_gets_private_and_listed_tests() {
    let source = "#![no_std]\n#![deny(warnings)]\n\npub struct Gauge {\n    level: u8,\n}\n\nimpl Gauge {\n    \
        pub fn new(level: u8) -> Gauge {\n        Gauge { level }\n    }\n\n    \
        pub fn is_low(&self) -> bool {\n        self.level < 10\n    }\n}\n\n\
        #[allow(dead_code)]\nfn is_even(number: u8) -> bool {\n    number % 2 == 0\n}\n\n\
        #[cfg(test)]\nmod tests {\n    #[test]\n    fn runs() {\n        assert!(super::Gauge::new(1).is_low());\n    }\n}\n";
    let old = manifest("demo").replace("edition = \"2024\"", "autotests = false");
    let project = Fixture::repository(&[("Cargo.toml", &old), ("src/lib.rs", &source.replace('\n', "\r\n"))]);
    check(&project, &["--heal-tests"]).exits(1);

    let changed = project.read("src/lib.rs");
    assert!(changed.starts_with(source.strip_suffix("}\n").unwrap().replace('\n', "\r\n").as_str()), "{changed}");
    assert!(changed.contains("super::is_even(") && !changed.replace("\r\n", "").contains('\n'), "{changed}");
    assert!(project.read(HEALED).contains("demo::Gauge::new(10)"));
    assert!(project.read("Cargo.toml").starts_with(&old));
    check(&project, &["--no-cache", "--threshold", "100"]).exits(0);
    Run::of(project.program("cargo").args(["fmt", "--check"])).exits(0);
}

#[test]
fn a_macro_of_the_crate_s_own_and_a_file_that_is_two_modules_do_not_stop_the_search() {
    let source = "#[allow(unused_macros)]\nmacro_rules! matches { () => {} }\n\
        #[path = \"twice.rs\"]\npub mod one;\n#[path = \"twice.rs\"]\npub mod two;\n\
        pub fn adult(age: u8) -> bool { age >= 18 }\n#[test]\nfn runs() {}\n";
    let project = Fixture::library(source);
    project.write("src/twice.rs", "pub fn same(number: u8) -> u8 { number }\n");
    let report = check(&project, &["--suggest-tests", "--json"]).exits(1).json();
    assert_eq!(report["mutation_testing"]["unhealed"], serde_json::json!([]));
}

/// The sentinel is a named pipe, whose writer waits until someone opens it to read. Confinement allows reading, so only
/// the bars on functions stand between the search and the sentinel. A derived `Default` has no bar, so only the cut
/// network stands between the search and the listener.
#[cfg(unix)]
#[test]
fn the_search_touches_no_file_or_socket_by_any_road_and_outlives_a_crash() {
    let source = "use std::fs::File as Handle;\nuse kit::{Visit as _, Visitor};\nmod prelude;\n\n\
        fn open(name: &str) -> bool { Handle::open(kit::SENTINEL).is_ok() && name.is_empty() }\n\
        pub fn by_std(name: &str) -> bool { open(name) || name.len() > 3 }\n\
        pub fn by_socket(name: &str) -> bool { std::net::TcpStream::connect(kit::ADDRESS).is_ok() && name.len() > 3 }\n\
        pub fn by_path(name: &str) -> bool { name.len() > 3 && kit::visit(name) }\n\
        pub fn by_re_export(name: &str) -> bool { name.len() > 3 && prelude::look(name) }\n\
        pub fn by_macro(name: &str) -> bool { name.len() > 3 && kit::visit_now!() }\n\
        pub fn by_trait(name: &str) -> bool { name.len() > 3 && name.visit_it() }\n\
        #[derive(Default)]\npub struct Holder { visitor: Visitor }\n\
        impl Holder { pub fn by_field(&self, name: &str) -> bool { name.len() > 3 && self.visitor.count() } }\n\
        pub unsafe fn peek(at: usize) -> bool { at > 3 }\n\
        pub fn deep(depth: u64) -> Vec<u8> { vec![0; if depth > 1 { 1 << 50 } else { 1 }] }\n\
        pub fn spin(mut n: u8) -> bool { while n > 200 { n |= 1; } n == 7 }\n\
        #[test]\nfn runs() { assert!(spin(7)); }\n";
    let project = Fixture::library(source);
    let sentinel = project.outside.path().join("sentinel");
    Run::of(project.program("mkfifo").arg(&sentinel)).exits(0);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let unknown = format!(
        "pub const SENTINEL: &str = {sentinel:?};\npub const ADDRESS: &str = \"{address}\";\n\
         pub fn visit(_: &str) -> bool {{ std::fs::File::open(SENTINEL).is_ok() }}\n\
         #[macro_export]\nmacro_rules! visit_now {{ () => {{ $crate::visit(\"\") }} }}\n\
         pub trait Visit {{ fn visit_it(&self) -> bool {{ visit(\"\") }} }}\nimpl Visit for str {{}}\n\
         impl Default for Visitor {{ fn default() -> Visitor {{\n\
         if cfg!(target_os = \"linux\") {{ let _ = std::net::TcpStream::connect(ADDRESS); }} Visitor }} }}\n\
         pub struct Visitor;\nimpl Visitor {{ pub fn count(&self) -> bool {{ visit(\"\") }} }}\n"
    );
    // Its name does not make it the harmless crate of that name on crates.io.
    project.write("../unknown/Cargo.toml", manifest("itoa"));
    project.write("../unknown/src/lib.rs", unknown);
    project.write("Cargo.toml", manifest("demo") + "[dependencies]\nkit = { package = 'itoa', path = '../unknown' }");
    project.write("src/prelude.rs", "pub use kit::visit as look;\n");
    let writer = std::thread::spawn({
        let sentinel = sentinel.clone();
        move || std::fs::write(sentinel, "untouched")
    });

    let report = check(&project, &["--suggest-tests", "--json", "--heal-budget", "4"]).exits(1).json();
    assert!(!writer.is_finished(), "the search opened the sentinel");
    assert_eq!(std::fs::read_to_string(&sentinel).unwrap(), "untouched");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err(), "the search connected to the listener");
    let testing = &report["mutation_testing"];
    let tests = testing["synthesized_tests"].as_array().unwrap();
    assert!(tests.iter().any(|test| test["function_name"] == "spin"), "{}", testing["unhealed"]);
    assert!(tests.iter().all(|test| test["function_name"] == "spin" || test["function_name"] == "deep"), "{tests:?}");
    assert!(testing["unhealed"].to_string().contains("not known to be harmless"), "{}", testing["unhealed"]);
}

#[test]
fn tests_are_not_written_outside_the_repository() {
    let project = Fixture::library(BOUNDARIES);
    for path in ["../healed.rs", "tests/notes.txt"] {
        let run = check(&project, &["--generate-tests", path]).exits(2);
        assert!(run.stderr.contains("name a .rs file inside the repository"), "{run}");
    }
}

#[cfg(unix)]
#[test]
fn each_answer_at_a_terminal_does_what_it_says() {
    use std::fs::File;
    use std::io::Write;
    use std::os::fd::FromRawFd;
    use std::ptr::null_mut;

    let project = Fixture::library(BOUNDARIES);
    let cases: [(&str, usize, &[&str]); 5] = [
        ("q\n", 1, &[]),
        ("n\nwhat\nY\n\n", 4, &["heavy", "long"]),
        ("y\nq\n", 2, &["adult"]),
        ("n\nall\n", 2, &["heavy", "long"]),
        ("\n\x04", 2, &["adult"]),
    ];
    for (typed, prompts, expected) in cases {
        let (mut keyboard, mut terminal) = (0, 0);
        // SAFETY: `openpty` fills in two descriptors, which nothing else owns.
        let (mut keyboard, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null_mut(), null_mut()), 0);
            (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
        };
        keyboard.write_all(typed.as_bytes()).unwrap();
        let run = Run::of(project.program(crate::support::BINARY).args(COMPARISONS).arg("-i").stdin(terminal)).exits(1);
        assert_eq!(run.stderr.matches("[Y/n/q/all]").count(), prompts, "{typed:?}: {run}");
        let healed = std::fs::read_to_string(project.root.join(HEALED)).unwrap_or_default();
        let written: Vec<&str> = ["adult", "heavy", "long"].into_iter().filter(|name| healed.contains(name)).collect();
        assert_eq!(written, expected, "{typed:?}: {run}");
        std::fs::remove_dir_all(project.root.join("tests")).ok();
    }
}

/// Nothing here can be called from nothing: it needs a file, a helper's set-up, a private field, or the program itself.
#[test]
fn existing_tests_are_grown_with_their_helpers_files_and_programs() {
    let library = r#"use std::path::{Path, PathBuf};

pub struct Log {
    file: PathBuf,
    lines: Vec<String>,
}

impl Log {
    pub fn open(file: &Path) -> Log {
        Log { file: file.to_owned(), lines: Vec::new() }
    }

    pub fn add(&mut self, line: &str) -> bool {
        if line.len() > 40 {
            return false;
        }
        self.lines.push(line.to_owned());
        std::fs::write(&self.file, self.lines.join("\n")).is_ok()
    }

    pub fn has_at_least(&self, count: usize) -> bool {
        self.file.exists() && self.lines.len() == count
    }
}

pub fn level(name: &str) -> usize {
    std::env::var_os("NO_SUCH_LEVEL").map_or(usize::from(name.len() > 5), |_| 9)
}

#[cfg(test)]
mod tests {
    macro_rules! level {
        ($name:ident, $text:expr, $expected:expr) => {
            #[test]
            fn $name() {
                assert_eq!(super::level($text), $expected);
            }
        };
    }

    level!(long, "a long name", 1);
    level!(short, "a", 0);
}
"#;
    let tests = r#"use demo::Log;

fn log(name: &str) -> Log {
    Log::open(&std::env::temp_dir().join(format!("{name}.log")))
}

#[test]
fn test_adding() {
    let unrelated = 1 + 1;
    let mut log = log("adding");
    assert_eq!(unrelated, 2);
    assert!(log.add("hello"));
}

#[test]
fn test_program() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_demo")).output().unwrap();
    assert!(output.status.success());
}
"#;
    let project = Fixture::library(library);
    project.write(
        "src/main.rs",
        "fn main() {\n    let is_alone = std::env::args().count() == 1;\n    println!(\"{is_alone}\");\n}\n",
    );
    project.write("tests/log.rs", tests);
    Run::of(project.program("cargo").arg("fmt")).exits(0);
    let report = check(&project, &["--heal-tests", "--json"]).exits(1).json();
    assert_eq!(report["mutation_testing"]["unhealed"], serde_json::json!([]));

    let grown = project.read("tests/log.rs");
    let boundary = format!(
        "    let mut log = log(\"adding\");\n    assert!(log.add(\"{}\"));\n}}",
        "hello".to_owned() + &"a".repeat(35)
    );
    for part in [&boundary, "assert_eq!(String::from_utf8_lossy(&output.stdout), \"true\\n\");", "log.has_at_least("] {
        assert!(grown.contains(part), "{part} is not in\n{grown}");
    }
    assert_eq!(grown.matches("unrelated").count(), 2, "{grown}");
    assert_eq!(project.read("src/lib.rs").matches("    level!(").count(), 3);
    check(&project, &["--no-cache", "--threshold", "100"]).exits(0);
    Run::of(project.program("cargo").args(["fmt", "--check"])).exits(0);
}

#[test]
fn a_test_asks_for_a_feature_only_if_the_usual_build_lacks_its_code() {
    let source = "#[cfg(any(feature = \"extra\", not(target_os = \"none\")))]\n\
        pub fn adult(age: u8) -> bool {\n    age >= 18\n}\n\n\
        #[cfg(feature = \"extra\")]\npub fn heavy(grams: u32) -> bool {\n    grams > 2500\n}\n\n\
        #[test]\nfn far_from_the_boundary() {\n    let limit = own();\n    assert!(adult(40) && !adult(limit));\n}\n\n\
        #[cfg(test)]\nfn own() -> u8 {\n    5\n}\n";
    let features = manifest("demo") + "[features]\nextra = []\n";
    let project = Fixture::repository(&[("Cargo.toml", &features), ("src/lib.rs", "")]);
    project.write("src/lib.rs", source);
    let arguments = ["check", "--operators", "comparison", "--threshold", "100"];
    project.deployproof(&[&arguments[..], &["--heal-tests"]].concat()).exits(1);
    project.deployproof(&[&arguments[..], &["--no-cache"]].concat()).exits(0);
}
