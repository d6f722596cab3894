//! How reports are saved: through links, to streams, and so that an earlier one never stands for a later run.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::{BINARY, Fixture, Run};

const FORMATS: [&str; 6] = ["--output", "--html", "--sarif", "--junit", "--stryker", "--markdown"];

fn notes() -> Fixture {
    let project = Fixture::repository(&[("notes.txt", "one\n")]);
    project.commit("Start");
    project
}

#[test]
fn no_earlier_report_stands_for_a_run_that_was_killed() {
    let project = notes();
    let named = FORMATS.map(|flag| format!("{flag}=../saved{flag}"));
    let check = || {
        let mut command = project.program(BINARY);
        command.args(["check", "--no-mutation", "--json"]).args(&named);
        command
    };
    project.deployproof(&["check", "--no-mutation"]).exits(0);
    Run::of(&mut check()).exits(0);
    let paths = FORMATS.map(|flag| format!("../saved{flag}"));
    let paths = paths.iter().map(String::as_str).chain([".deployproof/report.txt", ".deployproof/report.json"]);
    let passes: Vec<_> = paths.map(|path| (path, project.read(path))).collect();

    // The run reads this advisory from a pipe, and so waits at a known point until it is killed.
    project.write("../db/crates/a/empty", "");
    Run::of(project.program("mkfifo").arg("../db/crates/a/waits.md")).exits(0);
    let mut run = check().arg("--advisory-db=../db").stdout(Stdio::null()).spawn().unwrap();
    let pipe = project.root.join("../db/crates/a/waits.md");
    let opening = std::thread::spawn(|| fs::File::options().write(true).open(pipe));
    while !opening.is_finished() {
        assert_eq!(run.try_wait().unwrap(), None, "the run ended by itself");
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    run.kill().unwrap();
    run.wait().unwrap();

    for (path, pass) in passes {
        let text = project.read(path);
        assert!(text != pass && text.contains("has not finished"), "{path}: {text}");
    }
    project.deployproof(&["report"]).exits(2);
}

#[test]
fn a_merge_that_fails_leaves_no_earlier_pass_and_keeps_its_inputs() {
    let project = notes();
    project.deployproof(&["check", "--no-mutation", "--markdown=../page.md"]).exits(0);
    let pass = project.read(".deployproof/report.json");
    project.deployproof(&["merge", ".deployproof/report.json", "--markdown=../page.md"]).exits(2);
    assert_eq!(project.read(".deployproof/report.json"), pass);
    assert!(project.read("../page.md").contains("has not finished"));
}

#[test]
fn a_report_goes_through_the_users_links_and_not_through_committed_ones() {
    let project = notes();
    project.write(".deployproof/keep", "");
    symlink("../notes.txt", project.root.join(".deployproof/report.txt")).unwrap();
    project.commit("Aim a link");
    symlink("../../kept.json", project.root.join(".deployproof/report.json")).unwrap();
    project.deployproof(&["check", "--no-mutation", "--base=HEAD"]).exits(0);
    assert_eq!(project.read("notes.txt"), "one\n");
    assert!(project.read("../kept.json").contains("\"passed\""));
}

#[test]
fn a_report_on_redirected_stdout_follows_what_was_printed() {
    let project = notes();
    let mut command = project.program(BINARY);
    command.args(["check", "--no-mutation", "--junit=/dev/stdout", "--sarif=/dev/null", "--html=/dev/null"]);
    Run::of(command.stdout(fs::File::create(project.root.join("../log")).unwrap())).exits(0);
    let log = project.read("../log");
    assert!(
        log.find("Pre-check").unwrap() < log.find("</testsuites>").unwrap() && !log.contains("not finished"),
        "{log}"
    );
}

#[test]
fn without_room_a_file_keeps_its_content_and_an_earlier_pass_does_not_stand() {
    let project = notes();
    project.deployproof(&["check", "--no-mutation"]).exits(0);
    // A limit on the size of files fails a write part-way, as a full disk does.
    let cramped = |arguments: &[&str]| {
        let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" "$@""#;
        Run::of(project.program("sh").args(["-c", script, BINARY]).args(arguments))
    };
    for name in ["plain", "linked"] {
        project.write(&format!("../pages/{name}"), "old");
    }
    fs::hard_link(project.root.join("../pages/linked"), project.root.join("../pages/twin")).unwrap();
    for path in ["../pages/plain", "../pages/linked"] {
        cramped(&["report", "--html", path]).exits(2);
        assert_eq!(project.read(path), "old");
    }
    assert_eq!(fs::read_dir(project.root.join("../pages")).unwrap().count(), 3, "a draft was left");

    cramped(&["check", "--no-mutation"]).exits(0);
    project.deployproof(&["report"]).exits(2);
}
