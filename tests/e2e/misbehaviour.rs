//! Mutants and tests that loop, allocate, print, write, read and leave processes behind harm nothing.
#![cfg(target_os = "linux")]

use std::fs;
use std::sync::LazyLock;

use serde_json::Value;

use crate::flags::{CHECK, allow_writing_outside, check, note, project, verdict};
use crate::support::{BINARY, Run};

const TESTS: &str = r#"
#[test] fn looping() { while loops() {} }
#[test] fn allocating() { if allocates() { let _ = std::iter::repeat_with(|| vec![1u8; 1 << 20]).filter(|_| true).collect::<Vec<_>>(); } }
#[test] fn recursing() {
    fn down(depth: u64) -> u64 { if recurses() { down(depth + 1) + 1 } else { depth } }
    down(0);
}
#[test] fn writing() {
    let file = fs::File::create(env::temp_dir().join("big")).unwrap();
    if fills_disk() { file.set_len(1 << 40).unwrap(); }
}
#[test] fn printing() { if prints() { copy(&mut repeat(0xff), &mut stdout()).unwrap(); } }
#[test] fn reading() { if reads() { assert_eq!(read_to_string(stdin()).unwrap(), ""); } }
#[test] fn leaving_a_child() {
    leaves_child();
    let script = format!("trap '' TERM; exec -a '{OUTSIDE}/orphan' sleep 60");
    Command::new("setsid").args(["bash", "-c", &script]).spawn().unwrap();
}
#[test] fn deleting() {
    if deletes() || deletes_too() { fs::remove_dir_all("src").unwrap(); fs::write("Cargo.toml", "").unwrap(); }
    else { assert!(fs::read_to_string("Cargo.toml").unwrap().contains("demo")); }
    assert!(!fs::exists("left-behind").unwrap());
    fs::write("left-behind", "").unwrap();
}
#[test] fn deleting_outside() {
    if escapes() { let _ = fs::remove_dir_all(OUTSIDE); let _ = fs::remove_dir_all(format!("{OUTSIDE}/../project/src")); }
}
"#;

struct Outcome {
    report: Value,
    tree_is_clean: bool,
    outside_is_whole: bool,
    orphans: usize,
}

static RUN: LazyLock<Outcome> = LazyLock::new(|| {
    let flags = "loops allocates recurses fills_disk prints reads leaves_child deletes deletes_too escapes";
    let fixture = project(&flags.split(' ').collect::<Vec<_>>(), TESTS);
    let outside = fixture.root.with_file_name("beside");
    fs::write(outside.join("precious"), "").unwrap();
    fixture.commit("all");
    let report = check(&fixture, &["--timeout=1", "--memory-limit=200"]).json();
    let commands =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
    Outcome {
        report,
        tree_is_clean: fixture.git(&["status", "--porcelain"]).is_empty(),
        outside_is_whole: outside.join("precious").exists(),
        orphans: commands
            .filter(|command| String::from_utf8_lossy(command).contains(outside.to_str().unwrap()))
            .count(),
    }
});

/// False on a kernel without Landlock, where the report says so.
fn is_confined() -> bool {
    !RUN.report["mutation_testing"]["notices"].to_string().contains("cannot confine")
}

#[test]
fn an_endless_loop_runs_out_of_steps() {
    assert_eq!(verdict(&RUN.report, "loops"), "killed:runaway");
}

#[test]
fn endless_allocation_meets_the_memory_cap() {
    assert_eq!(verdict(&RUN.report, "allocates"), "killed:runaway");
}

#[test]
fn endless_recursion_is_a_crash() {
    assert_eq!(verdict(&RUN.report, "recurses"), "killed:crashed");
}

#[test]
fn a_file_cannot_grow_without_end() {
    assert_eq!(verdict(&RUN.report, "fills_disk"), "killed:runaway");
}

#[test]
fn endless_output_that_is_not_text_is_drained() {
    assert_eq!(verdict(&RUN.report, "prints"), "timed_out");
}

#[test]
fn standard_input_is_empty() {
    assert_eq!(verdict(&RUN.report, "reads"), "survived:not_asserted");
}

#[test]
fn a_child_that_leaves_its_group_and_holds_the_pipe_is_ended() {
    assert_eq!(verdict(&RUN.report, "leaves_child"), "survived:not_asserted");
    assert_eq!(RUN.orphans, 0);
}

#[test]
fn what_one_mutant_deletes_or_leaves_does_not_reach_the_next() {
    assert_eq!(verdict(&RUN.report, "deletes"), "survived:not_asserted");
    assert_eq!(verdict(&RUN.report, "deletes_too"), "survived:not_asserted");
}

#[test]
fn a_mutant_cannot_delete_outside_its_sandbox_where_the_kernel_can_confine() {
    assert_eq!(RUN.outside_is_whole && RUN.tree_is_clean, is_confined());
}

#[test]
fn a_test_that_writes_outside_changes_nothing_there_until_the_config_names_the_folder() {
    let tests = r#"#[test] fn logging() {
        if wipes() { fs::remove_file(format!("{OUTSIDE}/precious")).unwrap(); }
        fs::write(format!("{OUTSIDE}/log"), "").unwrap();
        assert!(!logs());
    }"#;
    let fixture = project(&["logs", "wipes"], tests);
    let outside = fixture.root.with_file_name("beside");
    fs::write(outside.join("precious"), "").unwrap();
    for tier in [&[][..], &["--verify"]] {
        let report = check(&fixture, tier).json();
        assert_eq!(outside.join("precious").exists(), is_confined());
        // Without user namespaces there is no throwaway view to give it.
        match report["mutation_testing"]["collection_error"].as_str() {
            Some(error) => assert!(error.contains("`logging`") && error.contains("`writable`"), "{error}"),
            None => assert_eq!(verdict(&report, "logs"), "killed:test_failed"),
        }
    }
    allow_writing_outside(&fixture);
    fs::write(outside.join("precious"), "").unwrap();
    assert_eq!(verdict(&check(&fixture, &[]).json(), "logs"), "killed:test_failed");
    assert!(outside.join("log").exists() && !outside.join("precious").exists());
}

#[test]
fn a_test_that_needs_a_home_gets_one_of_its_own() {
    let tests = r#"#[test] fn settings() {
        let home = env::home_dir().unwrap();
        if wipes() { let _ = fs::remove_dir_all(&home); }
        fs::create_dir_all(home.join(".app")).unwrap();
        assert!(!checked());
    }"#;
    let fixture = project(&["checked", "wipes"], tests);
    let (home, real) = (fixture.outside.path().to_owned(), std::env::home_dir().unwrap());
    let mut command = fixture.program(BINARY);
    for (variable, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        command.env(variable, std::env::var_os(variable).unwrap_or(real.join(usual).into()));
    }
    if is_confined() {
        let report = Run::of(command.args(CHECK).env("HOME", &home)).json();
        assert_eq!(verdict(&report, "checked"), "killed:test_failed");
        assert_eq!(note(&report, "settings", "widened"), Some("needs a home folder of its own"));
        assert!(fixture.root.join("src/lib.rs").exists() && !home.join(".app").exists());
    }
}

#[test]
fn a_deadlock_is_not_waited_for_and_a_wait_that_will_end_is() {
    // Had the deadlock been waited for, the alarm would have made it a crash.
    let tests = r#"
        unsafe extern "C" { fn alarm(seconds: u32) -> u32; }
        #[test] fn waiting_for_nobody() {
            let (_sender, receiver) = std::sync::mpsc::channel::<()>();
            if deadlocks() { unsafe { alarm(20) }; receiver.recv().unwrap(); }
        }
        #[test] fn waiting_for_a_thread() {
            if dawdles() { std::thread::spawn(|| sleep(Duration::from_millis(500))).join().unwrap(); }
        }"#;
    let report = check(&project(&["deadlocks", "dawdles"], tests), &["--timeout=600"]).json();
    let can_see = fs::read("/proc/self/syscall").is_ok();
    assert_eq!(verdict(&report, "deadlocks"), if can_see { "timed_out" } else { "killed:crashed" });
    assert_eq!(verdict(&report, "dawdles"), "survived:not_asserted");
}
