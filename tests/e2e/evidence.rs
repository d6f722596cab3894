//! Records, independence, and the `evidence` commands. The project is tested by a shell script that prints TAP.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::probe::{probe, says};
use crate::support::{BINARY, Fixture, Run};

const CODE: &str = "can_edit() {\n    [ \"$1\" = admin ]\n}\n\ncan_read() {\n    true\n}\n";
const TEST: &str = ". ./access.sh\nif can_edit guest; then echo 'not ok 1 - guests'; exit 1; fi\n";

fn project() -> Fixture {
    let project = Fixture::repository(&[
        (".deployproof.json", r#"{ "requirements": ["*.md"] }"#),
        ("requirements.md", "- EDIT-1 Only admins MUST be able to edit.\n"),
        ("access.sh", CODE),
        ("test.sh", TEST),
    ]);
    project.commit("Start");
    project
}

/// Puts `new` in the place of the role, which `guest` kills and `owner` survives.
fn review(project: &Fixture, new: &str, criterion: &str, flags: &[&str]) -> Value {
    let claim = ["--json", "--requirement", "edit-1", "--criterion", criterion];
    let run = probe(project, "access.sh:2", "admin", new, &[&claim, flags, &["--", "sh", "test.sh"]].concat());
    run.exits(i32::from(new != "guest")).json()
}

fn reviewed() -> (Fixture, String) {
    let project = project();
    let record =
        review(&project, "guest", "guests", &["--reviewer", "Reviewer"])["record"].as_str().unwrap().to_owned();
    (project, record)
}

fn states(project: &Fixture, flags: &[&str]) -> String {
    let run = project.deployproof(&[&["evidence", "check", "--json"], flags].concat());
    let report = run.json();
    let state = |it: &Value| format!("{} {}", it["id"].as_str().unwrap(), it["state"].as_str().unwrap());
    let states: Vec<String> = report["requirements"].as_array().unwrap().iter().map(state).collect();
    run.exits(i32::from(!states.iter().all(|state| state.ends_with("killed"))));
    states.join(", ")
}

#[test]
fn only_the_newest_record_of_each_criterion_counts() {
    let project = project();
    says(&project.deployproof(&["evidence", "check"]).exits(1).stdout, &["EDIT-1 missing (requirements.md:1)"]);
    for (new, criterion, state) in [
        ("owner", "guests", "survived"),
        ("guest", " Guests.", "killed"),
        ("owner", "owners", "survived"),
        ("guest", "guests", "survived"),
    ] {
        review(&project, new, criterion, &["--reviewer", "Reviewer"]);
        assert_eq!(states(&project, &[]), format!("EDIT-1 {state}"));
    }
    let list = project.deployproof(&["evidence", "list"]).exits(0);
    says(&list.stdout, &["EDIT-1  survived", "killed: \"guests\", by Reviewer", "holds for 0 of 1 requirement."]);
    let prompt = project.deployproof(&["evidence", "prompt", "EDIT-1"]).exits(0).stdout;
    says(&prompt, &["> EDIT-1 Only admins MUST", "(superseded)", "\"owners\" (survived)", "-- sh test.sh"]);
    says(&project.deployproof(&["evidence", "prompt", "EDIT-2"]).exits(2).stderr, &["the nearest is EDIT-1"]);
}

#[test]
fn a_record_goes_stale_with_what_it_is_about_and_with_nothing_else() {
    let (project, _) = reviewed();
    for (file, old, new, state) in [
        ("requirements.md", "Only admins", "Only owners", "stale"),
        ("access.sh", "= admin", "= root", "stale"),
        ("test.sh", "exit 1", "exit 0", "stale"),
        ("requirements.md", "- EDIT-1 Only admins", "# Title\n\n1. **EDIT-1:** Only\n   admins", "killed"),
        ("access.sh", "can_edit", "# A comment.\n\ncan_edit", "killed"),
        ("access.sh", "true", "false", "killed"),
        ("test.sh", "\nif", "\r\n# A comment.\r\nif", "killed"),
    ] {
        project.replace(file, old, new);
        assert_eq!(states(&project, &[]), format!("EDIT-1 {state}"), "{old} -> {new}");
        project.git(&["checkout", "--", file]);
    }
}

#[test]
fn a_record_without_place_change_or_failure_is_vague_and_a_damaged_one_is_no_verdict() {
    let (project, path) = reviewed();
    let record: Value = serde_json::from_str(&project.read(&path)).unwrap();
    assert_eq!(record["commit"], project.git(&["rev-parse", "HEAD"]));
    let with = |pointer: &str, value: Value| {
        let mut changed = record.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        project.write(&path, changed.to_string());
        project.deployproof(&["evidence", "check"])
    };
    says(&with("/mutation/0/file", json!("")).exits(1).stdout, &["EDIT-1 vague", "names no place"]);
    says(&with("/mutation/0/after", record["mutation"][0]["before"].clone()).exits(1).stdout, &["names no change"]);
    says(&with("/failing_tests", json!([])).exits(1).stdout, &["names no failure"]);
    says(&with("/schema_version", json!(2)).exits(2).stderr, &[&path, "schema version 2"]);
    says(&with("/time", json!("soon")).exits(2).stderr, &[&path, "its time is not valid"]);
}

#[test]
fn authors_co_authors_and_their_aliases_are_not_independent() {
    let project = project();
    project.write(".mailmap", "Author <author@example.invalid> <old@example.invalid>\n");
    project.replace("access.sh", "\"$1\"", "\"${1}\"");
    project.commit("Brace\n\nCo-Authored-By: Pair <pair@example.invalid>");
    project.git(&["branch", "base"]);
    for name in ["Earlier", "Later"] {
        project.git(&["config", "user.name", name]);
        project.git(&["config", "user.email", &format!("{name}@example.invalid")]);
        project.write("other.sh", name);
        project.commit("Change another file");
    }
    let is_own = |flags: &[&str]| review(&project, "guest", "guests", flags)["self_supplied"] == true;
    for reviewer in ["Author", "old@example.invalid", "P. <PAIR@example.invalid>", "Later"] {
        assert!(is_own(&["--reviewer", reviewer]), "{reviewer}");
    }
    assert!(!is_own(&["--reviewer", "Earlier"]));
    assert!(is_own(&["--reviewer", "Earlier", "--base", "base"]));
    assert_eq!(states(&project, &[]), "EDIT-1 self_supplied");
    project.replace(".deployproof.json", "{", r#"{ "allow_self_review": true,"#);
    assert_eq!(states(&project, &[]), "EDIT-1 killed");
}

#[test]
fn committing_records_does_not_make_an_author_and_editing_code_does() {
    let project = project();
    project.git(&["config", "user.name", "Reviewer"]);
    project.git(&["config", "user.email", "reviewer@example.invalid"]);
    let is_own = || review(&project, "guest", "guests", &[])["self_supplied"] == true;
    assert!(!is_own());
    project.commit("Record a probe");
    project.write("notes.txt", "to do");
    assert!(!is_own());
    project.replace("test.sh", "exit 1", "exit 2");
    assert!(is_own());
}

#[test]
fn a_base_narrows_the_check_to_what_the_change_touches() {
    let project = project();
    project.write("more.md", "- READ-1 Anyone MAY read.\n");
    review(&project, "owner", "owners", &["--reviewer", "Reviewer"]);
    project.commit("Record a survivor");
    for (file, old, new, expected) in [
        ("access.sh", "true", "false", ""),
        ("more.md", "- READ-1", "# Reading\n* READ-1:", ""),
        ("access.sh", "= admin", "= root", "EDIT-1 survived"),
        ("access.sh", "true", "true # READ-1", "READ-1 missing"),
        ("more.md", "Anyone", "Members", "READ-1 missing"),
        ("more.md", "\n", "\n- READ-2 Reads MUST be logged.\n", "READ-2 missing"),
    ] {
        project.replace(file, old, new);
        assert_eq!(states(&project, &["--base", "main"]), expected, "{old} -> {new}");
        project.git(&["checkout", "--", file]);
    }
    project.git(&["rm", "-rq", ".deployproof"]);
    assert_eq!(states(&project, &["--base", "main"]), "EDIT-1 missing");
    project.deployproof(&["evidence", "check", "--base", "absent"]).exits(2);
}

#[test]
fn a_replay_follows_moved_lines_and_notices_a_weakened_test() {
    let (project, _) = reviewed();
    let replay = || project.deployproof(&["evidence", "replay"]);
    project.write("access.sh", format!("\n\n{CODE}"));
    says(&replay().exits(0).stdout, &["access.sh:4", "1 killed, 0 survived"]);
    project.write("test.sh", "true\n");
    says(&replay().exits(1).stdout, &["recorded as killed\nSurvived"]);
    project.replace("access.sh", "admin", "root");
    says(&replay().exits(2).stdout, &["the mutated code at access.sh:2 has changed"]);
}

#[test]
fn secrets_reach_neither_the_screen_nor_the_record() {
    let project = project();
    let token = ["ghp", "_", "q7Rw2ZkT9bLx4VnE8cYs1MdH6uJf3GaP5oXi"].concat();
    project.write("test.sh", format!(". ./access.sh\necho {token} \"$SHOP_PASSWORD\"\n! can_edit guest\n"));
    let new = format!("guest -o a = {token}");
    let arguments = ["probe", "--file", "access.sh", "--line", "2", "--replace", "admin", "--with", &new];
    let mut command = project.program(BINARY);
    command.args(arguments).args(crate::probe::REVIEW).args(["--", "sh", "test.sh", &token]);
    let run = Run::of(command.env("SHOP_PASSWORD", "plain words here")).exits(0);
    let record = project.read(&project.git(&["ls-files", "--others"]));
    says(&record, &["exited with status 1", "[redacted]"]);
    for text in [run.to_string(), record] {
        assert!(!text.contains(&token) && !text.contains("plain words"), "{text}");
    }
    assert_eq!(states(&project, &[]), "EDIT-1 killed");
}

#[test]
fn the_check_of_a_thousand_records_starts_no_process() {
    let (project, path) = reviewed();
    project.write("Cargo.toml", crate::support::manifest("demo"));
    project.write("src/lib.rs", "");
    project.commit("Add Rust");
    project.write("src/lib.rs", "fn changed() {}\n");
    let record = project.read(&path);
    for number in 1..1000 {
        let id = format!("EDIT-1.{number}");
        project.write(&format!(".deployproof/evidence/{id}.json"), record.replace("EDIT-1", &id));
    }
    let lines = (1..1000).map(|number| format!("- EDIT-1.{number} Only admins MUST be able to edit.\n"));
    project.write("many.md", lines.collect::<String>());

    // Every program that deployproof knows of is replaced by one that leaves a trace.
    let traps = project.outside.path().join("traps");
    let trace = traps.join("trace");
    fs::create_dir(&traps).unwrap();
    for name in ["cargo", "git", "rustc", "sh"] {
        fs::write(traps.join(name), format!("#!/bin/sh\n: >'{}'\n", trace.display())).unwrap();
        fs::set_permissions(traps.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let run = |arguments: &[&str]| {
        let mut command = project.program(BINARY);
        command.args(arguments).env("PATH", &traps).env("CARGO", traps.join("cargo"));
        #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
        die_on_a_new_process(&mut command);
        Run::of(&mut command)
    };
    says(&run(&["evidence", "check"]).exits(0).stdout, &["1000 requirements"]);
    says(&run(&["evidence", "check", "--base", "main"]).exits(0).stdout, &["999 requirements"]);
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    run(&["evidence", "check"]).exits(0);
    assert!(!trace.exists());
    let replay = run(&["evidence", "replay", "EDIT-1"]);
    assert!(replay.code == -1 || trace.exists(), "a command that starts a process must be caught: {replay}");
}

/// Has the kernel kill the program if it forks, whatever it meant to run. Threads stay allowed.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn die_on_a_new_process(command: &mut std::process::Command) {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, sock_filter};
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let [number, first_argument] = [0, 16].map(|offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0));
    let filter = [
        number,
        // A filter cannot read the flags of `clone3`. Told that there is none, libc uses `clone`.
        step(BPF_JMP | BPF_JEQ, libc::SYS_clone3 as u32, 0, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_clone as u32, 0, 3),
        first_argument,
        step(BPF_JMP | BPF_JSET, libc::CLONE_THREAD as u32, 1, 0),
        step(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    // SAFETY: between fork and exec this makes system calls on values that it owns, and allocates nothing.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            let failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) != 0;
            if failed { Err(std::io::Error::last_os_error()) } else { Ok(()) }
        });
    }
}
