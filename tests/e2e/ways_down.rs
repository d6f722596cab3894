//! Projects on which a switch alone would give a wrong verdict, or none.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use crate::checked::{Checked, KILLED, SURVIVED, arithmetic, sum, tested_sum};
use crate::flags::{check, project, verdict};
use crate::support::{Fixture, Run, manifest};

fn checked(fixture: &Fixture) -> Checked {
    Checked::of(fixture, &mut arithmetic(fixture, &[]))
}

fn script(fixture: &Fixture, path: &str, text: &str) {
    fixture.write(path, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(fixture.root.join(path), PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_build_that_refuses_switches_gets_literal_edits_and_says_so() {
    let fixture = Fixture::library(&(tested_sum("tested", "") + &sum("idle") + "#[test] fn runs() { idle(2, 1); }"));
    script(
        &fixture,
        "strict",
        "case \"$*\" in *--crate-name\\ demo*) grep -q __deployproof src/lib.rs && exit 1;; esac\nexec \"$@\"",
    );
    fixture.write(".cargo/config.toml", "[build]\nrustc-wrapper = \"./strict\"\n");
    let checked = checked(&fixture);
    assert_eq!([checked.verdicts("tested"), checked.verdicts("idle")], [KILLED, SURVIVED]);
    assert!(checked.list("notices")[0].as_str().unwrap().contains("judged by literal edits"), "{}", checked.run);
}

#[test]
fn tests_run_under_the_configured_runner_in_both_tiers() {
    let fixture = Fixture::library(&tested_sum("wrapped", "assert!(std::env::var(\"WRAPPED\").is_ok());"));
    fixture.write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"env WRAPPED=1\"\n");
    for tier in [&[][..], &["--verify"]] {
        assert_eq!(Checked::of(&fixture, &mut arithmetic(&fixture, tier)).verdicts("wrapped"), KILLED);
    }
}

#[test]
fn a_build_script_may_start_cargo() {
    let fixture = Fixture::library(&tested_sum("outer", ""));
    fixture.write("inner/Cargo.toml", manifest("inner") + "[workspace]\n");
    fixture.write("inner/src/main.rs", "fn main() {}");
    let build = r#"fn main() {
        let mut cargo = std::process::Command::new(std::env::var("CARGO").unwrap());
        cargo.args(["run", "--manifest-path=inner/Cargo.toml", "--target-dir", &std::env::var("OUT_DIR").unwrap()]);
        assert!(cargo.status().unwrap().success());
    }"#;
    fixture.write("build.rs", build);
    assert_eq!(checked(&fixture).verdicts("outer"), KILLED);
}

#[test]
fn a_library_that_builds_only_for_its_tests_gets_no_score() {
    let fixture = Fixture::library(&(tested_sum("fine", "") + "#[cfg(not(test))] pub fn broken() { missing() }"));
    let report = Run::of(&mut arithmetic(&fixture, &[])).exits(2).json();
    assert!(report["mutation_testing"]["score"].is_null(), "{report}");
}

#[test]
fn a_members_tests_count_through_unified_features_and_through_its_program() {
    let starts = r#"#[test] fn starts() {
        let program = std::env::current_exe().unwrap().ancestors().find(|it| it.ends_with("debug")).unwrap().join("tool");
        assert_eq!(std::process::Command::new(program).output().unwrap().stdout, b"8");
    }"#;
    let fixture = Fixture::repository(&[
        ("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"tool\", \"util\", \"other\"]\n"),
        ("util/Cargo.toml", &(manifest("util") + "[features]\nstrict = []\n")),
        ("util/src/lib.rs", "pub const STRICT: bool = cfg!(feature = \"strict\");"),
        ("tool/Cargo.toml", &(manifest("tool") + "[dependencies]\nutil = { path = \"../util\" }\n")),
        ("tool/src/main.rs", "fn main() {}"),
        ("tool/tests/any.rs", ""),
        (
            "other/Cargo.toml",
            &(manifest("other") + "[dependencies]\nutil = { path = \"../util\", features = [\"strict\"] }\n"),
        ),
        ("other/src/lib.rs", starts),
    ]);
    fixture.commit("first");
    let main = "fn main() { print!(\"{}\", printed(5, 3)) }\n#[test] fn strict() { assert!(unified(5, 3) == 8 || !util::STRICT) }";
    fixture.write("tool/src/main.rs", sum("printed") + &sum("unified") + main);
    let checked = checked(&fixture);
    assert_eq!([checked.verdicts("printed"), checked.verdicts("unified")], [KILLED; 2]);
}

#[test]
fn no_shortcut_changes_a_verdict() {
    let tests = r#"
        static FIRST: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        static BOTH: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        use std::sync::atomic::Ordering::SeqCst;
        fn shared_state() { if together() && FIRST.swap(true, SeqCst) { BOTH.store(true, SeqCst) } assert!(!BOTH.load(SeqCst)) }
        #[test] fn one() { shared_state() }
        #[test] fn other() { shared_state() }
        #[test] fn works() { for _ in 0..if longer() { 3_000_000 } else { 1 } {} }
        #[test] fn uses_target_tmp() {
            let lock = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("lock");
            fs::File::create_new(&lock).unwrap();
            assert!(!leaves_lock());
            after_lock();
            fs::remove_file(lock).unwrap();
        }"#;
    let report = check(&project(&["together", "longer", "leaves_lock", "after_lock"], tests), &[]).json();
    let verdicts = ["together", "longer", "leaves_lock", "after_lock"].map(|function| verdict(&report, function));
    assert_eq!(
        verdicts,
        ["killed:test_failed", "survived:not_asserted", "killed:test_failed", "survived:not_asserted"]
    );
}

#[test]
fn a_condition_whose_deref_has_an_effect_is_not_pruned() {
    let source = "pub struct Counted(std::cell::Cell<u8>, Vec<u8>);
        impl std::ops::Deref for Counted { type Target = Vec<u8>; fn deref(&self) -> &Vec<u8> { self.0.set(1); &self.1 } }
        pub fn peek(list: &Counted) -> u8 { if list.is_empty() { 1 } else { 2 } }
        #[test] fn counts() { let list = Counted(0.into(), vec![]); peek(&list); assert_eq!(list.0.get(), 1); }";
    let fixture = Fixture::library(source);
    let checked = Checked::of(
        &fixture,
        fixture.program(crate::support::BINARY).args(["check", "--json", "--operators=condition"]),
    );
    assert_eq!(checked.verdicts("peek"), KILLED);
}

#[test]
fn a_change_to_constants_and_generated_code_is_judged_with_no_flag() {
    let derive = "#[proc_macro] pub fn length(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        (5 + 3).to_string().parse().unwrap() }";
    let user = "pub const LIMIT: u32 = 5 + 3;\npub const IDLE: u32 = 5 + 3;
        pub const fn early(a: usize, b: usize) -> usize { a + b }
        #[test] fn all() { assert_eq!((LIMIT, [0; early(5, 3)].len()), (8, 8)); let _: [u8; 8] = [0; derive::length!()]; }";
    let fixture = Fixture::repository(&[
        ("Cargo.toml", &(manifest("demo") + "[workspace]\n[dependencies]\nderive = { path = \"derive\" }\n")),
        ("src/lib.rs", user),
        ("derive/Cargo.toml", &(manifest("derive") + "[lib]\nproc-macro = true\n")),
        ("derive/src/lib.rs", derive),
    ]);
    let checked = checked(&fixture);
    let verdicts = ["LIMIT", "IDLE", "early", "length"].map(|item| checked.verdicts(item));
    assert_eq!(verdicts, [KILLED, SURVIVED, KILLED, KILLED]);
}

#[test]
fn cargos_new_build_layout_shows_what_only_the_plain_binary_compiles() {
    let fixture = Fixture::repository(&[("Cargo.toml", &manifest("demo")), ("tests/any.rs", "#[test] fn idle() {}")]);
    fixture.write("src/main.rs", format!("#[cfg(not(test))]\n{}fn main() {{}}", sum("plain")));
    let mut command = arithmetic(&fixture, &[]);
    // Before Cargo 1.100 the layout is an unstable feature.
    command.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    assert_eq!(Checked::of(&fixture, &mut command).verdicts("plain"), ["no_coverage"; 2]);
    let has_old_layout =
        walkdir::WalkDir::new(fixture.cache()).into_iter().flatten().any(|it| it.file_name() == ".fingerprint");
    assert!(!has_old_layout);
}

#[test]
fn a_mutant_that_is_only_slower_survives_and_an_endless_one_does_not() {
    let source = "pub fn is_prime(n: u64) -> bool { let mut d = 2; while d * d <= n { if n % d == 0 { return false } d += 1; } true }
pub struct Down(pub u32);
impl Iterator for Down { type Item = u32; fn next(&mut self) -> Option<u32> { self.0 = (self.0 * 1).checked_sub(1)?; Some(7) } }
#[test] fn primes() { assert!(is_prime(1_000_003) && !is_prime(9)); }
#[test] fn counts() { assert_eq!(Down(2).collect::<Vec<_>>(), [7, 7]); }";
    let fixture = Fixture::library(source);
    let checked = Checked::of(&fixture, &mut arithmetic(&fixture, &[]));
    let by = |code: &str| {
        let found =
            checked.list("mutants").iter().find(|it| it["mutated_code"].as_str().unwrap().contains(code)).unwrap();
        [&found["status"], &found["reason"]]
    };
    assert_eq!([by("d + d"), by("self.0 + 1")], [["survived", "not_asserted"], ["killed", "runaway"]]);
}

#[test]
fn code_that_takes_no_marker_survives_only_if_it_is_compiled() {
    let sized = |name: &str| format!("impl {name} {{ size!(3 + 2); }}\n");
    let start = "macro_rules! size { ($size:expr) => { pub const SIZE: u32 = $size; } }\npub struct A;\n";
    let fixture =
        Fixture::library(&format!("{start}{}#[cfg(any())]\n{}#[test] fn idle() {{}}\n", sized("A"), sized("B")));
    let checked = Checked::of(&fixture, &mut arithmetic(&fixture, &["--verify"]));
    let mutants = checked.report["mutation_testing"]["mutants"].as_array().unwrap();
    let on = |line: u64| mutants.iter().filter(|it| it["line"] == line).map(|it| &it["status"]).collect::<Vec<_>>();
    assert_eq!([on(3), on(5)], [SURVIVED, ["not_compiled"; 2]], "{}", checked.run);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_test_that_fails_in_every_fork_earns_only_its_real_kills() {
    let tests = r#"
        #[test] fn minds() { idle(); assert!(!caught() && fs::read("/proc/self/cmdline").unwrap().len() < 700); }
        #[test] fn does_not_mind() { assert!(!plain()); }"#;
    let run = check(&project(&["idle", "caught", "plain"], tests), &["--verbose"]);
    let verdicts = ["idle", "caught", "plain"].map(|function| verdict(&run.json(), function));
    assert_eq!(verdicts, ["survived:not_asserted", "killed:test_failed", "killed:test_failed"]);
    assert_eq!(run.json()["mutation_testing"]["test_notes"], serde_json::json!([]));
    let is_forked = |line: &str| line.contains("Exited(101)") && line.contains("a fork of");
    assert!(run.stderr.lines().any(|line| is_forked(line) && line.contains(" minds ")), "{run}");
}

#[test]
fn doctests_get_a_control_run_only_when_a_literal_edit_fails_them() {
    let source =
        "/// ```\n/// assert_eq!(demo::SHOWN, 8);\n/// ```\npub const SHOWN: u32 = 8;\npub const IDLE: u32 = 5 + 3;\n";
    let fixture = Fixture::library(source);
    let doctest_runs =
        |checked: &Checked| checked.run.stderr.lines().filter(|it| it.contains("test --doc (in")).count();
    let idle = Checked::of(&fixture, &mut arithmetic(&fixture, &["--verbose"]));
    assert_eq!((idle.verdicts("IDLE"), doctest_runs(&idle)), (SURVIVED.to_vec(), 2));

    fixture.write("src/lib.rs", source.replace("= 8;", "= 5 + 3;").replace("IDLE: u32 = 5 + 3", "IDLE: u32 = 8"));
    assert_eq!(checked(&fixture).verdicts("SHOWN"), KILLED);

    fixture.replace("src/lib.rs", "SHOWN, 8", "SHOWN, 9");
    let report = Run::of(&mut arithmetic(&fixture, &[])).exits(2).json();
    assert!(report["mutation_testing"]["collection_error"].to_string().contains("on the unchanged code"), "{report}");
}

#[test]
fn a_return_in_a_closure_does_not_cost_an_iterator_its_switch() {
    let source = "pub fn once() -> impl Iterator<Item = u8> { std::iter::from_fn(|| { return Some(1) }) }
        pub fn early(now: bool) -> impl Iterator<Item = u8> { if now { return 0..1 } 0..2 }
        #[test] fn both() { assert_eq!((once().next(), early(true).next()), (Some(1), Some(0))); }";
    let fixture = Fixture::library(source);
    let arguments = ["check", "--json", "--operators=function_body"];
    let checked = Checked::of(&fixture, fixture.program(crate::support::BINARY).args(arguments));
    assert_eq!([checked.verdicts("once"), checked.verdicts("early")], [["killed"]; 2]);
    assert!(checked.list("notices")[0].as_str().unwrap().contains("judged 1 mutant:"), "{}", checked.run);
}
