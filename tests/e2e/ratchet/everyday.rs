//! Living with the ratchet: refactoring, merging, upgrading, and inputs that must be refused.

use super::*;

fn measured_update(history: &History) -> Vec<String> {
    history.deployproof(&["baseline", "update", "--base=main"]).exits(0);
    rules(history.deployproof(&["baseline", "check", "--base=main", "--json"]))
}

#[test]
fn renaming_moving_formatting_and_deleting_pass_but_a_marker_does_not() {
    let history = History::adopt("--plain");
    history.write("src/lib.rs", "mod delays;\n#[test]\nfn ships() { assert!(delays::troubled(true, true)); }\n");
    history.write("src/delays.rs", "pub fn troubled(late: bool, lost: bool) -> bool { late\n|| lost }\n");
    assert_eq!(measured_update(&history), PASSES);
    let changes = &history.deployproof(&["baseline", "show", "--json"]).exits(0).json()["changes"];
    assert_eq!((changes["renamed_or_moved"].as_array().unwrap().len(), &changes["gone"]), (1, &json!([id("guarded")])));

    history.write("src/lib.rs", MAIN.replace("paid && packed", "paid && packed // pragma: no mutate"));
    assert_eq!(measured_update(&history), ["M21"]);
    history.deployproof(&["baseline", "admit", "--file=src/lib.rs", "--class=EXCLUDED", "--reason=generated"]).exits(0);
    assert_eq!(measured_update(&history), PASSES);
}

#[test]
fn an_ordinary_check_leaves_an_admitted_survivor_out_of_the_score() {
    let history = History::adopt("--plain");
    history.add_new_function();
    history.deployproof(&["check"]).exits(1);
    history
        .deployproof(&["baseline", "admit", &id("new")[..8], "--class=UNREACHABLE", "--reason=no caller yet"])
        .exits(0);
    let run = history.deployproof(&["check"]).exits(0);
    assert!(run.stdout.contains("UNREACHABLE: no caller yet"), "{run}");
}

#[test]
fn a_violation_gives_its_rule_place_change_and_remedy() {
    let history = History::adopt("--plain");
    history.consume(&coming());
    let run = history.baseline(&["check", "--base=main"], &coming()).exits(1);
    let remedy = format!("deployproof baseline admit {} --class", &id("new")[..10]);
    for expected in [
        "has no admission. (M06)",
        "FAILED: 1 new survivor (M06).",
        "src/lib.rs:16:9 in new",
        "+ big || heavy",
        &remedy,
    ] {
        assert!(run.stdout.contains(expected), "{expected}: {run}");
    }
}

#[test]
fn two_branches_that_update_the_baseline_are_joined_by_one_command() {
    // Without the attributes file git reports a conflict, as a host's own merge button does.
    for attributes in [true, false] {
        let history = History::adopt("--plain");
        if !attributes {
            history.git(&["rm", "-q", ".deployproof/.gitattributes"]);
            history.land();
        }
        history.admit("authority-v2");
        history.consume(&coming());
        history.commit("Add a function");
        history.git(&["switch", "-q", "main"]);
        let admit = ["admit", &id("neighbour"), "--class=EQUIVALENT", "--reason=same"];
        history.baseline(&admit, &main()).exits(0);
        history.updated(&with_status(main(), "neighbour", "timed_out"));
        history.commit("Admit the neighbour");
        history.git(&["switch", "-q", "change"]);
        let merge = Run::of(history.program("git").args(["merge", "-q", "-m", "Merge", "main"]));
        assert_eq!(merge.code == 0, attributes, "{merge}");
        history.baseline(&["update"], &coming()).exits(0);
        history.commit("Update the baseline");
        assert_eq!(history.broken(&coming()), PASSES);
        assert_eq!(history.read(ADMISSIONS).lines().count(), 3);
    }
}

#[test]
fn an_upgrade_of_the_analyzer_lands_alone() {
    let history = History::adopt("--strict");
    history.edit(BASELINE, |lines| {
        lines[0]["analyzer"]["version"] = json!(0);
        lines[0]["analyzer"]["retired"] = json!(true);
        lines.pop();
    });
    history.land();
    assert_eq!(history.broken(&main()), ["M22"]);
    assert_eq!(history.updated(&main()), PASSES);
    assert_eq!(history.consume(&with_status(coming(), "new", "killed")), ["M06", "M16"]);
}

#[test]
fn ledgers_with_crlf_and_a_byte_order_mark_give_the_same_result() {
    let history = History::adopt("--strict");
    history.admit("raw-v1");
    history.land();
    history.certify();
    let show = || history.deployproof(&["baseline", "show", "--json"]).exits(0).json()["digests"].clone();
    let clean = show();
    for ledger in [BASELINE, ADMISSIONS, CERTIFICATE] {
        history.write(ledger, format!("\u{feff}{}", history.read(ledger).replace('\n', "\r\n")));
    }
    assert_eq!((show(), clean["raw-v1"].as_str().unwrap().len()), (clean, 64));
    history.land();
    assert_eq!(history.consume(&coming()), PASSES);
}

#[test]
fn a_damaged_or_missing_ledger_fails_closed() {
    let history = History::adopt("--plain");
    let clean = history.read(BASELINE);
    for (text, expected) in [
        (clean.replace(r#""schema":1"#, r#""schema":9"#), "baseline.jsonl:1: unknown schema version 9"),
        (clean.replace("plain", "lax"), "baseline.jsonl:1: malformed header"),
        (clean[..clean.len() - 20].to_owned(), "baseline.jsonl:3: malformed ledger line"),
    ] {
        history.write(BASELINE, text);
        let run = history.baseline(&["check", "--base=main", "--json"], &main()).exits(2);
        assert!(run.json()["message"].as_str().unwrap().contains(expected), "{run}");
    }
    history.git(&["rm", "-qrf", ".deployproof"]);
    assert_eq!(history.broken(&main()), ["M22"]);
}

#[test]
fn a_report_of_another_tree_or_analyzer_or_a_partial_one_is_refused() {
    let history = History::adopt("--plain");
    for (pointer, value, expected) in [
        ("/mutation_testing/tree", json!("other"), "another tree"),
        ("/mutation_testing/analyzer/timeout", json!(5.0), "another analyzer (timeout 5.0, now 10.0)"),
        ("/mutation_testing/shard", json!({"index": 1, "count": 2}), "partial"),
        ("/mutation_testing/complete", json!(false), "partial"),
        ("/mutation_testing/mutants/0/status", json!("error"), "partial"),
        ("/scope/origin", json!("uncommitted"), "partial"),
    ] {
        let mut report = main();
        *report.pointer_mut(pointer).unwrap() = value;
        for command in ["update", "check"] {
            let run = history.baseline(&[command, "--base=main"], &report).exits(2);
            assert!(run.stderr.contains(expected), "{pointer}: {run}");
        }
    }
    assert_eq!(history.git(&["status", "--short"]), "");
}

#[test]
fn a_secret_stays_out_of_the_ledgers_and_its_row_still_verifies() {
    let secret = ["ghp", "_", &"a1B2c3".repeat(6)].concat();
    let history =
        History(Fixture::library(&format!("pub fn known(token: &str) -> bool {{ token == \"{secret}\" }}\n{MAIN}")));
    history.commit("Start");
    let report = audit(&history);
    history.baseline(&["update"], &report).exits(0);
    let ledger = history.read(BASELINE);
    assert!(ledger.contains("string_literal") && !ledger.contains("a1B2"), "{ledger}");
    assert_eq!(history.broken(&report), PASSES);
}
