//! The GitHub action: how it gets the program, and finds its base in the shallow clone that `actions/checkout` makes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Fixture, Run};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");

/// `main` has three commits. `topic` leaves it after the first, and has two more, which `rebased`
/// and `merged` put together with `main`.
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
    for (branch, update) in
        [("rebased", &["rebase", "-q", "main"][..]), ("merged", &["merge", "-q", "--no-edit", "main"])]
    {
        upstream.git(&["switch", "-q", "-c", branch, "topic"]);
        upstream.git(update);
    }
    upstream.git(&["switch", "-q", "--orphan", "unrelated"]);
    commit("other");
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
    let [topic, unrelated] = ["topic", "unrelated"].map(|branch| upstream.git(&["rev-parse", branch]));
    let cases = [
        ("a pull request", "topic", "main", "", 2),
        ("a base with its remote", "topic", "origin/main", "", 2),
        ("a tag", "topic", "v1", "", 2),
        ("a relative base", "topic", "HEAD~2", "", 2),
        ("a push", "topic", &before, &before, 1),
        ("a new branch", "topic", &zeros, &zeros, 2),
        ("a force push", "topic", &gone, &gone, 2),
        ("a force push after a rebase", "rebased", &topic, &topic, 2),
        ("a push that merges main", "merged", &topic, &topic, 2),
        ("a force push to main", "main", &topic, &topic, 2),
        ("a force push of a new root", "main", &unrelated, &unrelated, 4),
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

/// Puts a shell script named `name` in `bin/`, and returns a PATH that finds it first.
fn stand_in(folder: &Fixture, name: &str, script: &str) -> String {
    folder.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(folder.root.join("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}/bin:{}", folder.root.display(), std::env::var("PATH").unwrap())
}

#[test]
fn the_check_gets_its_arguments_and_none_of_the_actions_variables() {
    let action = fs::read_to_string(format!("{SOURCE}/action.yml")).unwrap();
    let (step, script) = action.split_once("- name: Check\n").unwrap().1.split_once("run: |\n").unwrap();
    let names = step.split_once("env:\n").unwrap().1.lines().filter_map(|line| Some(line.trim().split_once(':')?.0));
    let folder = Fixture::folder("runner");
    let mut command = folder.program("bash");
    command
        .args(["-ec", script.split("\n\n").next().unwrap()])
        .env("PATH", stand_in(&folder, "deployproof", "env; echo $#"));
    command.envs(names.map(|name| (name, "--full-repo --tests 'of the action'")));
    let seen = Run::of(&mut command).exits(0).stdout;
    let leaked = seen.lines().filter(|line| line.contains("of the action"));
    assert_eq!(Vec::from_iter(leaked.map(|line| line.split('=').next().unwrap())), ["DEPLOYPROOF_CACHE_DIR"]);
    assert!(seen.ends_with("\n4\n"), "{seen}");
}

#[test]
fn a_release_is_taken_only_for_its_tag_and_with_the_right_digest() {
    let (runner, tag) = (Fixture::folder("runner"), concat!("v", env!("CARGO_PKG_VERSION")));
    stand_in(&runner, "rustup", "");
    stand_in(&runner, "cargo", "echo built");
    let path = stand_in(&runner, "released", concat!("echo deployproof ", env!("CARGO_PKG_VERSION")));
    let (name, release) =
        (format!("deployproof-{tag}-x86_64-unknown-linux-gnu"), format!("us/tool/releases/download/{tag}"));
    let pack = format!(
        "mkdir -p {name} {release}; cp bin/released {name}/deployproof; cp bin/released {name}/cargo-deployproof
        tar -czf {release}/{name}.tar.gz {name}"
    );
    Run::of(runner.program("sh").args(["-ec", &pack])).exits(0);
    let archive = fs::read(runner.root.join(format!("{release}/{name}.tar.gz"))).unwrap();
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(archive));
    let cases = [
        (tag, "X64", &*digest, true),
        (tag, "X64", "0", false),
        ("main", "X64", &digest, false),
        (tag, "ARM64", &digest, false),
    ];
    for (number, (reference, processor, digest, is_taken)) in cases.into_iter().enumerate() {
        runner.write(&format!("{release}/SHA256SUMS"), format!("{digest}  {name}.tar.gz\n"));
        let action = format!("_actions/us/tool/{reference}");
        runner.write(&format!("{action}/Cargo.toml"), include_str!("../../Cargo.toml"));
        let (mut command, place) = (runner.program("bash"), runner.root.join(number.to_string()));
        command.arg(format!("{SOURCE}/scripts/github-install.sh")).arg(&place).env("PATH", &path);
        command.env("GITHUB_ACTION_PATH", runner.root.join(action)).env("RUNNER_TEMP", &runner.root);
        command.env("GITHUB_SERVER_URL", format!("file://{}", runner.root.display()));
        let run = Run::of(command.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", processor)])).exits(0);
        assert_eq!(
            (place.join("bin/deployproof").exists(), run.stdout.contains("built")),
            (is_taken, !is_taken),
            "{run}"
        );
    }
}

#[test]
fn cargo_runs_the_program_as_a_subcommand() {
    let launcher = std::path::Path::new(env!("CARGO_BIN_EXE_cargo-deployproof"));
    let path = format!("{}:{}", launcher.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let folder = Fixture::folder("empty");
    let cargo = |argument: &str| {
        let mut command = folder.program(env!("CARGO"));
        Run::of(command.env("PATH", &path).env("CARGO_HOME", &folder.root).args(["deployproof", argument]))
    };
    assert_eq!(cargo("--version").exits(0).stdout, folder.deployproof(&["--version"]).stdout);
    assert!(cargo("check").exits(2).stderr.contains("Not a git repository"));
}
