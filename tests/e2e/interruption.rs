//! Signals, a run that is killed outright, and two runs at once.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::flags::{CHECK, check, project, verdict};
use crate::support::{BINARY, Fixture, Run};

/// Under its mutant `second` waits for as long as the file `hold` exists, for a minute at most.
const TESTS: &str = r#"
#[test] fn checks_first() { assert!(!first()); }
#[test] fn checks_second() {
    if second() {
        fs::write(env::temp_dir().join("waiting"), std::process::id().to_string()).unwrap();
        for _ in 0..6000 { if fs::exists(format!("{OUTSIDE}/hold")).unwrap() { sleep(Duration::from_millis(10)); } }
    }
}
"#;

fn start(fixture: &Fixture) -> Child {
    let mut command = fixture.program(BINARY);
    command
        .args(&CHECK[..4])
        .args(["--workers=1", "--timeout=100"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn wait_for<T>(mut found: impl FnMut() -> Option<T>) -> T {
    let pause = |_| std::thread::sleep(Duration::from_millis(20));
    (0..3000).map(pause).find_map(|()| found()).expect("it did not happen within a minute")
}

fn scratch_folders(fixture: &Fixture) -> Vec<PathBuf> {
    let sandboxes = fs::read_dir(fixture.cache().join("sandboxes")).into_iter().flatten().flatten();
    sandboxes.map(|sandbox| sandbox.path().join("scratch")).filter(|scratch| scratch.exists()).collect()
}

fn temp_folder(fixture: &Fixture) -> Option<PathBuf> {
    fs::read_to_string(scratch_folders(fixture).first()?.join("temp-folder")).ok().map(PathBuf::from)
}

/// The `/proc` entry of the test that is waiting.
fn waiting_test(fixture: &Fixture) -> Option<PathBuf> {
    let temp = temp_folder(fixture)?;
    let id = fs::read_to_string(temp.join("0/waiting")).ok().filter(|id| !id.is_empty())?;
    Some(PathBuf::from("/proc").join(id)).filter(|process| process.exists())
}

fn send(run: &Child, signal: i32) {
    assert_eq!(unsafe { libc::kill(run.id() as i32, signal) }, 0);
}

#[test]
fn a_signal_during_the_search_for_tests_leaves_the_verdicts() {
    let fixture = project(&["idle"], "#[test] fn runs() { idle(); }");
    let mut command = fixture.program(BINARY);
    command.args(CHECK).args(["--suggest-tests", "--verbose"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = command.spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.starts_with("Building the search") || line.starts_with("Building copies")));
    send(&run, libc::SIGINT);
    log.for_each(drop);
    let report = Run::from(run.wait_with_output().unwrap()).exits(130).json();
    assert_eq!(verdict(&report, "idle"), "survived:not_asserted");
}

#[test]
fn a_signal_ends_the_tests_and_the_next_run_goes_on_from_there() {
    let fixture = project(&["first", "second"], TESTS);
    let hold = fixture.root.with_file_name("beside").join("hold");
    fs::write(&hold, "").unwrap();

    let run = start(&fixture);
    wait_for(|| scratch_folders(&fixture).pop());
    send(&run, libc::SIGTERM);
    Run::from(run.wait_with_output().unwrap()).exits(143);
    assert_eq!(scratch_folders(&fixture), [] as [PathBuf; 0]);

    for (signal, code) in [(libc::SIGINT, 130), (libc::SIGTERM, 143)] {
        let run = start(&fixture);
        let test = wait_for(|| waiting_test(&fixture));
        send(&run, signal);
        let report = Run::from(run.wait_with_output().unwrap()).exits(code).json();
        assert_eq!((&report["status"], &report["mutation_testing"]["complete"]), (&"error".into(), &false.into()));
        assert!(!test.exists() && scratch_folders(&fixture).is_empty());
    }

    let mut run = start(&fixture);
    let test = wait_for(|| waiting_test(&fixture));
    send(&run, libc::SIGKILL);
    run.wait().unwrap();
    wait_for(|| (!test.exists()).then_some(()));
    let left_behind = temp_folder(&fixture).unwrap();

    fs::remove_file(hold).unwrap();
    let report = Run::from(start(&fixture).wait_with_output().unwrap()).exits(1).json();
    assert_eq!(verdict(&report, "second"), "survived:not_asserted");
    assert_eq!(report["mutation_testing"]["reused_verdicts"], 1);
    assert!(scratch_folders(&fixture).is_empty() && !left_behind.exists());
}

#[test]
fn runs_at_once_in_one_repository_and_in_two_do_not_disturb_each_other() {
    let strict = project(&["flag"], "#[test] fn checks() { assert!(!flag()); }");
    let lax = project(&["flag"], "#[test] fn runs() { flag(); }");
    let cache = format!("--cache-dir={}", strict.cache().display());
    let verdicts = std::thread::scope(|threads| {
        let runs =
            [&strict, &strict, &lax].map(|fixture| threads.spawn(|| check(fixture, &[&cache, "--no-cache"]).json()));
        runs.map(|run| verdict(&run.join().unwrap(), "flag"))
    });
    assert_eq!(verdicts, ["killed:test_failed", "killed:test_failed", "survived:not_asserted"]);
}
