//! A small program with the fork server in it, under a real supervisor.

use std::process::Command;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::paths;
use crate::system::process::{Ending, Job, Supervisor};

const PROGRAM: &str = r#"
static mut RUNS: u32 = 0;
fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let variables: Vec<_> = std::env::vars().filter(|(name, _)| name.starts_with("SHOWN") || name.contains("FORKS")).collect();
    let runs = unsafe { RUNS += 1; RUNS };
    let folder = std::env::current_dir().unwrap();
    println!("{arguments:?} {variables:?} {runs} {:?}", folder.file_name().unwrap());
    match arguments[0].as_str() {
        "exit" => std::process::exit(7),
        "abort" => std::process::abort(),
        "spin" => loop {},
        "lock" => loop { std::thread::park() },
        "daemon" => {
            let script = "setsid sh -c 'echo $$ > daemon; exec sleep 60' & until [ -s daemon ]; do sleep 0.01; done";
            std::process::Command::new("sh").args(["-c", script]).status().unwrap();
        }
        "kill" => {
            let server = std::os::unix::process::parent_id().to_string();
            std::process::Command::new("sh").args(["-c", "kill -9 $0", &server]).status().unwrap();
            loop {}
        }
        _ => {}
    }
}"#;

fn built(folder: &Utf8Path, source: &str) -> Utf8PathBuf {
    std::fs::write(folder.join("program.rs"), source).unwrap();
    let arguments = ["--edition=2021", "--cap-lints=allow", "program.rs"];
    assert!(Command::new("rustc").args(arguments).current_dir(folder).status().unwrap().success());
    folder.join("program")
}

#[test]
fn a_fork_is_like_a_process_of_its_own() {
    let temp = tempfile::tempdir().unwrap();
    let folder = paths::real(temp.path()).unwrap();
    let program = built(&folder, &(super::server_source() + PROGRAM));
    let job = |place: &str, arguments: &[&str]| {
        std::fs::create_dir_all(folder.join(place)).unwrap();
        Job { may_fork: true, ..Job::new(program.as_str(), &folder.join(place)).with(arguments.iter().copied()) }
    };
    let mut supervisor = Supervisor::start().unwrap();

    let mut first = job("a", &["one", "", "three"]);
    first.set("SHOWN_FIRST", 1);
    let first = supervisor.run(&first).unwrap();
    assert_eq!(first.output, "[\"one\", \"\", \"three\"] [(\"SHOWN_FIRST\", \"1\")] 1 \"a\"\n");
    let mut second = job("b", &["two"]);
    second.set("SHOWN_SECOND", "x=y");
    assert_eq!(supervisor.run(&second).unwrap().output, "[\"two\"] [(\"SHOWN_SECOND\", \"x=y\")] 1 \"b\"\n");

    let limited = |mut job: Job, time: u64| {
        (job.limits.time, job.limits.deadlock_after) = (Some(Duration::from_millis(time)), Some(Duration::ZERO));
        job
    };
    let cases = [
        (job("a", &["exit"]), Ending::Exited(7)),
        (job("a", &["abort"]), Ending::Signalled(libc::SIGABRT)),
        (Job { stop_at: Some("spin".into()), ..job("a", &["spin"]) }, Ending::Stopped),
        (limited(job("a", &["lock"]), 120_000), Ending::Deadlocked),
        (job("a", &["daemon"]), Ending::Exited(0)),
    ];
    for (job, ending) in cases {
        let finished = supervisor.run(&job).unwrap();
        assert_eq!((finished.ending, finished.server), (ending, Some(first.server.unwrap())));
    }
    let is_alive = |id: &str| Utf8Path::new("/proc").join(id.trim()).exists();
    assert!(!is_alive(&std::fs::read_to_string(folder.join("a/daemon")).unwrap()));
    assert_eq!(supervisor.run(&limited(job("a", &["spin"]), 200)).unwrap().ending, Ending::TimedOut);

    let error = supervisor.run(&job("a", &["kill"])).unwrap_err();
    assert!(error.to_string().contains("fork server"), "{error}");
    let server = supervisor.run(&job("a", &["again"])).unwrap().server.unwrap();

    // Built again, and now with no server in it.
    built(&folder, "fn main() { print!(\"{:?}\", std::env::args().nth(1)) }");
    let finished = supervisor.run(&job("a", &["plain"])).unwrap();
    assert_eq!((finished.output.as_str(), finished.server), ("Some(\"plain\")", None));
    assert!(!is_alive(&server.to_string()));
}
