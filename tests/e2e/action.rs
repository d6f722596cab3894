//! How the GitHub action finds its base in the shallow clone that `actions/checkout` makes.

use crate::support::{Fixture, Run};

/// `main` has three commits. `topic` leaves it after the first, and has two more.
fn upstream() -> Fixture {
    let upstream = Fixture::repository(&[]);
    let commit = |name: &str| {
        upstream.write(name, name);
        upstream.commit(name);
    };
    commit("start");
    upstream.git(&["tag", "v1"]);
    upstream.git(&["switch", "-q", "-c", "topic"]);
    ["mine-1", "mine-2"].into_iter().for_each(commit);
    upstream.git(&["switch", "-q", "main"]);
    ["theirs-1", "theirs-2"].into_iter().for_each(commit);
    upstream
}

fn scope_flag(upstream: &Fixture, branch: &str, base: &str, pushed_over: &str) -> (Fixture, Run) {
    let clone = Fixture::folder("clone");
    let url = format!("file://{}", upstream.root.display());
    clone.git(&["clone", "-q", "--depth=1", "--no-tags", "--branch", branch, &url, "."]);
    let mut command = clone.program("bash");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/github-scope.sh"));
    command.envs([("BASE", base), ("PUSHED_OVER", pushed_over), ("DEFAULT_BRANCH", "main")]);
    let run = Run::of(command.env("GITHUB_REF", format!("refs/heads/{branch}")));
    (clone, run)
}

#[test]
fn each_event_gets_the_files_that_it_changed() {
    let upstream = upstream();
    let (zeros, gone, before) = ("0".repeat(40), "1".repeat(40), upstream.git(&["rev-parse", "topic~"]));
    let cases = [
        ("a pull request", "topic", "main", "", 2),
        ("a base with its remote", "topic", "origin/main", "", 2),
        ("a tag", "topic", "v1", "", 2),
        ("a relative base", "topic", "HEAD~2", "", 2),
        ("a push", "topic", &before, &before, 1),
        ("a new branch", "topic", &zeros, &zeros, 2),
        ("a force push", "topic", &gone, &gone, 2),
        ("the first push of all", "main", &zeros, &zeros, 4),
        ("a schedule", "main", "", "", 1),
    ];
    for (event, branch, base, pushed_over, files) in cases {
        let (clone, run) = scope_flag(&upstream, branch, base, pushed_over);
        let run = run.exits(0);
        let arguments: Vec<&str> = ["check", "--no-mutation", "--json"].into_iter().chain(run.stdout.lines()).collect();
        assert_eq!(clone.deployproof(&arguments).exits(0).json()["scope"]["files_count"], files, "{event}: {run}");
    }
}

#[test]
fn a_base_that_does_not_exist_is_not_replaced_by_a_guess() {
    let (_, run) = scope_flag(&upstream(), "topic", "mian", "");
    assert!(run.code != 0 && run.stdout.is_empty() && run.stderr.contains("mian"), "{run}");
}
