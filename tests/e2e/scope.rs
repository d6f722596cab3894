//! Which lines a run takes, seen through `deployproof list`.

use std::collections::BTreeSet;

use crate::support::{BINARY, Fixture, Run, manifest};

const SOURCE: &str = "pub fn low(n: u32) -> bool { n < 10 }\npub fn high(n: u32) -> bool { n > 90 }\n";

/// The places that have mutants, as `file:line`.
fn places(run: Run) -> Vec<String> {
    let listing = run.exits(0).json();
    let place = |mutant: &serde_json::Value| format!("{}:{}", mutant["file"].as_str().unwrap(), mutant["line"]);
    listing["mutants"].as_array().unwrap().iter().map(place).collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn each_step_of_the_cascade_mutates_its_own_lines() {
    let project = Fixture::library(SOURCE);
    let list = |flags: &[&str]| places(project.deployproof(&[&["list", "--json"], flags].concat()));
    let (first, second) = ("src/lib.rs:1", "src/lib.rs:2");
    assert_eq!(list(&[]), [first, second]);
    project.commit("Start");
    assert_eq!(list(&[]), [first, second]);

    project.replace("src/lib.rs", "< 10", "< 11");
    project.commit("Raise the low mark");
    project.write("src/stray.rs", SOURCE);
    assert_eq!(list(&[]), [first]);

    project.replace("src/lib.rs", "> 90", "> 91");
    assert_eq!(list(&[]), [second]);
    assert_eq!(list(&["--files", "src/lib.rs"]), [second]);
    assert_eq!(list(&["--base", "HEAD~1"]), [first, second]);

    project.commit("Raise the high mark");
    project.write("README.md", "Words.\n");
    project.commit("Describe it");
    assert!(list(&[]).is_empty());
    assert_eq!(list(&["--full-repo"]), [first, second]);
}

#[test]
fn a_missing_repository_or_reference_has_its_exact_message() {
    let project = Fixture::folder("plain");
    project.write("Cargo.toml", manifest("demo"));
    project.write("src/lib.rs", SOURCE);
    let error = |flags: &[&str]| project.deployproof(&[&["check"], flags].concat()).exits(2).stderr;
    assert_eq!(error(&[]), "Error: Not a git repository. Initialize git or specify files with --files.\n");
    assert!(error(&["--files", "src/gone.rs"]).contains("src/gone.rs, which cannot be found"));
    assert_eq!(places(project.deployproof(&["list", "--json", "--files", "src/lib.rs"])).len(), 2);

    project.git(&["init", "-q"]);
    assert_eq!(error(&["--base", "nope"]), "Error: Git reference 'nope' does not exist.\n");
}

#[test]
fn a_workspace_below_the_git_root_has_the_same_mutants_from_any_folder() {
    let project = Fixture::repository(&[
        ("backend/Cargo.toml", "[workspace]\nmembers = [\"api\", \"rules\"]\nresolver = \"3\"\n"),
        ("backend/api/Cargo.toml", &manifest("api")),
        ("backend/api/src/lib.rs", ""),
        ("backend/rules/Cargo.toml", &manifest("rules")),
        ("backend/rules/src/lib.rs", SOURCE),
    ]);
    project.commit("Start");
    project.replace("backend/rules/src/lib.rs", "> 90", "> 91");
    let list =
        |start: &str| Run::of(project.program(BINARY).current_dir(project.root.join(start)).args(["list", "--json"]));
    assert_eq!(places(list("")), ["backend/rules/src/lib.rs:2"]);
    assert_eq!(list("backend").stdout, list("").stdout);
    assert_eq!(list("backend/api").stdout, list("").stdout);
}
