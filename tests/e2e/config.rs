//! Which file sets which key.

use serde_json::{Value, json};

use crate::support::{BINARY, Fixture, Run, manifest};

fn setting(run: &Run, key: &str) -> (Value, String) {
    let setting = &run.json()["settings"][key];
    (setting["value"].clone(), setting["origin"].as_str().unwrap().to_owned())
}

#[test]
fn each_key_comes_from_its_strongest_source() {
    let project = Fixture::library("");
    project
        .write(".deployproof.json", "\u{feff}{\r\n\"threshold\": 60,\r\n\r\n\"timeout\": 6,\r\n\"treshold\": 1\r\n}");
    let tables = "[package.metadata.deployproof]\ntimeout = 7\nworkers = 7\n\
                  [workspace.metadata.deployproof]\nworkers = 8\nhistory-depth = 8\n";
    project.write("Cargo.toml", format!("\u{feff}{}{tables}", manifest("demo")).replace('\n', "\r\n"));
    let run = project.deployproof(&["config", "--json", "--threshold", "50"]).exits(0);
    for (key, value, origin) in [
        ("threshold", json!(50.0), "flag"),
        ("offline", json!(true), "CARGO_NET_OFFLINE"),
        ("timeout", json!(6.0), ".deployproof.json:4"),
        ("workers", json!(7), "Cargo.toml:7"),
        ("history_depth", json!(8), "Cargo.toml:10"),
        ("memory_limit_mb", json!(1024), "default"),
    ] {
        assert_eq!(setting(&run, key), (value, origin.to_owned()), "{key}");
    }
    let warning = "Warning: .deployproof.json:5: unknown key \"treshold\" is ignored; the nearest is \"threshold\"\n";
    assert_eq!(run.stderr, warning);
    let report = project.deployproof(&["check", "--no-mutation", "--json"]).exits(0).json();
    assert_eq!(report["summary"]["threshold"], 60.0);
}

#[test]
fn a_project_below_the_root_has_the_same_settings_from_any_folder() {
    let package = manifest("demo") + "[package.metadata.deployproof]\nthreshold = 70\n";
    let project = Fixture::repository(&[("backend/Cargo.toml", &package), ("backend/src/lib.rs", "")]);
    for folder in ["", "backend", "backend/src"] {
        let run = Run::of(project.program(BINARY).current_dir(project.root.join(folder)).args(["config", "--json"]));
        assert_eq!(setting(&run, "threshold"), (json!(70.0), "backend/Cargo.toml:6".to_owned()), "{folder}");
    }
}

#[test]
fn a_members_table_that_does_not_count_is_pointed_out() {
    let member = manifest("part") + "[package.metadata.deployproof]\nthreshold = 70\n";
    let workspace = "[workspace]\nmembers = [\"part\"]\nresolver = \"3\"\n";
    let project =
        Fixture::repository(&[("Cargo.toml", workspace), ("part/Cargo.toml", &member), ("part/src/lib.rs", "")]);
    let run = project.deployproof(&["check"]);
    assert!(run.stderr.contains("[package.metadata.deployproof] of part counts only"), "{run}");
}

#[test]
fn a_bad_config_stops_a_check_and_not_a_clean() {
    let project = Fixture::library("");
    let cases: [(&[u8], &str); 2] = [
        (
            b"{\n\"threshold\": 150}",
            ".deployproof.json:2: \"threshold\" cannot be 150: expected a number from 0 to 100",
        ),
        (b"\xff\xfe{\0}\0", "cannot read .deployproof.json: it is not UTF-8; save it as UTF-8"),
    ];
    for (content, message) in cases {
        project.write(".deployproof.json", content);
        assert_eq!(project.deployproof(&["check"]).exits(2).stderr, format!("Error: {message}\n"));
        project.deployproof(&["clean"]).exits(0);
    }
}

#[test]
fn the_manual_names_every_key() {
    let document = Fixture::folder("empty").deployproof(&["config", "--json"]).exits(0).json();
    for key in document["settings"].as_object().unwrap().keys() {
        assert!(include_str!("../../docs/configuration.md").contains(&format!("`{key}`")), "{key}");
    }
}
