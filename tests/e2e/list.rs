//! `list` and `show`, which build nothing.

use serde_json::Value;

use crate::support::{Fixture, manifest};

fn mutants(project: &Fixture, arguments: &[&str]) -> Vec<Value> {
    let listing = project.deployproof(&[&["list", "--json"], arguments].concat()).exits(0).json();
    listing["mutants"].as_array().unwrap().clone()
}

#[test]
fn list_shows_the_mutants_of_the_changed_lines_and_builds_nothing() {
    let project =
        Fixture::library("pub fn f(a: u8) -> bool {\n    a == 1\n}\n\npub fn g(a: u8) -> u8 {\n    a + 2\n}\n");
    project.commit("Start");
    project.replace("src/lib.rs", "a == 1", "dbg!(a);\n    a != 1");
    let run = project.deployproof(&["list"]).exits(0);
    let lines: Vec<&str> = run.stdout.lines().map(|line| &line[12..]).collect();
    assert_eq!(
        lines,
        [
            "src/lib.rs:1:25  f: Replace body of 'f' with 'false'",
            "src/lib.rs:1:25  f: Replace body of 'f' with 'true'",
            "src/lib.rs:3:7  f: Replace comparison '!=' with '=='",
            "src/lib.rs:3:10  f: Replace numeric constant '1' with '2'",
        ]
    );
    assert!(run.stderr.contains("Skipped: logging (1)") && run.stderr.ends_with("4 mutants.\n"), "{run}");
    assert_eq!(project.git(&["status", "--short", "--ignored"]), " M src/lib.rs");
}

#[test]
fn show_gives_a_patch_that_git_applies_however_the_file_is_saved() {
    let source = "\u{feff}pub fn f(a: u8) -> bool { // \r \r\n    let _ = \"é→\"; a >= 1\r\n}";
    let project = Fixture::library("#[path = \"naïve one.rs\"]\nmod one;\n");
    project.write("src/naïve one.rs", source);
    project.commit("Start");
    for (replacement, old) in [(">", ">="), ("{ true }", &source[source.find('{').unwrap()..])] {
        let all = mutants(&project, &[]);
        let mutant = all.iter().find(|mutant| mutant["replacement"] == replacement).unwrap();
        let patch = project.outside.path().join("mutant.patch");
        std::fs::write(&patch, project.deployproof(&["show", &mutant["id"].as_str().unwrap()[..8]]).exits(0).stdout)
            .unwrap();
        project.git(&["apply", patch.to_str().unwrap()]);
        assert_eq!(project.read("src/naïve one.rs"), source.replace(old, replacement));
        project.git(&["checkout", "."]);
    }
    assert!(project.deployproof(&["show", "nothing"]).exits(2).stderr.contains("no mutant has an id"));
}

#[test]
fn a_package_flag_picks_its_member_and_types_are_found_across_members() {
    let project = Fixture::repository(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"app\", \"base\"]\nresolver = \"3\"\n"),
        ("app/Cargo.toml", &(manifest("app") + "[dependencies]\nbase = { path = \"../base\" }\n")),
        ("app/src/lib.rs", "use base::Size;\npub fn f() -> Size { base::g() }\n"),
        ("base/Cargo.toml", &manifest("base")),
        ("base/src/lib.rs", "#[derive(Default)]\npub struct Size(u8);\npub fn g() -> Size { Size(1) }\n"),
    ]);
    let found = mutants(&project, &["-p", "app"]);
    assert_eq!(found.iter().map(|mutant| &mutant["replacement"]).collect::<Vec<_>>(), ["{ Default::default() }"]);
    assert!(project.deployproof(&["list", "-p", "ap"]).exits(2).stderr.contains("app, base"));
}

#[test]
fn code_past_the_limits_is_refused_by_name_and_the_other_files_go_on() {
    let project = Fixture::library("mod deep;\npub fn f() -> u8 { 7 }\n");
    project.write("src/deep.rs", format!("fn g() {{ {}{} }}", "(".repeat(200_000), ")".repeat(200_000)));
    let run = project.deployproof(&["list"]).exits(2);
    assert!(run.stderr.contains("src/deep.rs") && run.stdout.contains("'7' with '8'"), "{run}");
}

#[test]
fn list_hides_secrets() {
    let secret = ["ghp_", "q8Zr2LmX9vB4", "nT7kW1cY5hJ3", "dF6sP0aG8eU2"].concat();
    let project = Fixture::library(&format!("pub fn f() {{ send(\"{secret}\", 1); }}\n"));
    let run = project.deployproof(&["list", "--json"]).exits(0);
    assert!(run.stdout.contains("string_literal") && !run.stdout.contains(&secret[4..20]), "{run}");
}
