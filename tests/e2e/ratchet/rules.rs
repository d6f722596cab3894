//! The numbered cases of src/ratchet/cases.rs again, since a verifier cannot notice a ledger that is never loaded.

use super::*;

/// Strict mode, and the admission of `new` has landed.
fn admitted(digest: &str) -> History {
    let history = History::adopt("--strict");
    history.admit(digest);
    history.land();
    history
}

/// So has its certificate, after `edit`.
fn certified(edit: impl FnOnce(&mut Value)) -> History {
    let history = admitted("raw-v1");
    history.certify();
    history.edit(CERTIFICATE, |lines| edit(&mut lines[1]));
    history.land();
    history
}

#[test]
fn the_lawful_path_works_with_commands_alone() {
    let project = project(MAIN);
    let run = |arguments: &str| project.deployproof(&arguments.split(' ').collect::<Vec<_>>());
    let land = |branch: &str| {
        project.commit(branch);
        let check = run("baseline check --base main").exits(0);
        project.git(&["switch", "-q", "main"]);
        project.git(&["merge", "-q", "--no-ff", "-m", "Merge", branch]);
        check.stdout
    };
    project.commit("Start");
    project.git(&["switch", "-qc", "adopt"]);
    run("baseline update --strict").exits(0);
    assert!(land("adopt").contains("The ratchet starts here"));

    project.git(&["switch", "-qc", "feature"]);
    project.write("src/lib.rs", [MAIN, NEW].concat());
    project.commit("Add a function");
    run("check --full-repo --json -o ../coming.json").exits(1);

    project.git(&["switch", "-qc", "admit", "main"]);
    let admit = "--class unreachable --reason unused --digest raw-v1 --from ../coming.json";
    run(&format!("baseline admit {} {admit}", &id("new")[..8])).exits(0);
    land("admit");
    let admissions = project.read(ADMISSIONS);

    project.git(&["switch", "-qc", "certify"]);
    run("baseline certify --reason migration --from ../coming.json").exits(0);
    land("certify");
    assert_eq!(project.read(ADMISSIONS), admissions);

    project.git(&["rebase", "-q", "main", "feature"]);
    run("baseline update --base main").exits(0);
    land("feature");
    assert_eq!([ADMISSIONS, CERTIFICATE].map(|ledger| project.read(ledger).lines().count()), [1, 1]);
    assert_eq!(mutant(&mut audit(&project), "new")["admitted"], "UNREACHABLE: unused");
}

#[test]
fn t01_a_neighbours_timeout_voids_nothing() {
    let history = admitted("authority-v2");
    let loaded = with_status(coming(), "neighbour", "timed_out");
    assert_eq!(history.consume(&loaded), PASSES);
    let [calm, busy] = [coming(), loaded].map(|it| history.baseline(&["check", "--base=main", "--json"], &it).json());
    assert_eq!(calm["digests"]["authority-v2"], busy["digests"]["authority-v2"]);
    assert_ne!(calm["digests"]["raw-v1"], busy["digests"]["raw-v1"]);
    assert!(calm["violations"][0]["message"].as_str().unwrap().contains("a timeout moved"), "{calm}");
}

#[test]
fn t02_a_neighbours_outcome_makes_the_admission_stale() {
    assert_eq!(admitted("authority-v2").consume(&with_status(coming(), "neighbour", "killed")), ["M34"]);
}

#[test]
fn t03_the_admitted_rows_own_status_is_exact() {
    assert_eq!(admitted("authority-v2").consume(&with_status(coming(), "new", "timed_out")), ["M32"]);
}

#[test]
fn t04_a_raw_admission_needs_a_certificate() {
    assert_eq!(admitted("raw-v1").consume(&coming()), ["M34"]);
}

#[test]
fn t05_a_certificate_cannot_cover_an_admission_that_the_ledger_lacks() {
    let history = admitted("raw-v1");
    let extra = ["admit", &id("neighbour"), "--class=EQUIVALENT", "--reason=same", "--digest=raw-v1"];
    history.baseline(&extra, &coming()).exits(0);
    history.land();
    history.certify();
    history.deployproof(&["baseline", "revoke", &id("neighbour"), "--reason=mistaken"]).exits(0);
    history.land();
    assert_eq!(history.consume(&coming()), ["M34", "M42"]);
}

#[test]
fn t06_a_certificate_must_state_the_right_digest() {
    let history = certified(|certificate| drop(certificate.as_object_mut().unwrap().remove("to_digest")));
    let run = history.baseline(&["check", "--base=main"], &main()).exits(2);
    assert!(run.stderr.contains("certificate.jsonl:2: malformed ledger line: missing field `to_digest`"), "{run}");
    assert_eq!(certified(|it| it["to_digest"] = json!("0".repeat(64))).consume(&coming()), ["M34", "M40"]);
}

#[test]
fn t07_the_candidates_word_on_the_population_counts_for_nothing() {
    let history = admitted("authority-v2");
    let admission: Value = history.read(ADMISSIONS).lines().last().unwrap().parse().unwrap();
    assert_eq!(history.consume(&coming()), PASSES);
    history.edit(BASELINE, |lines| lines[0]["authority-v2"] = admission["digest"].clone());
    assert_eq!(history.broken(&with_status(coming(), "neighbour", "killed")), ["M22", "M34"]);
}

#[test]
fn t08_operators_and_budgets_cannot_drift_with_the_code() {
    let drifts = [
        ("timeout", json!(5.0), "--timeout=5"),
        ("operators", json!(["shift", "logical"]), "--operators=shift,logical"),
    ];
    for (key, value, flag) in drifts {
        let history = admitted("authority-v2");
        history.add_new_function();
        let mut report = coming();
        report["mutation_testing"]["analyzer"][key] = value;
        history.baseline(&["update", "--base=main", flag], &report).exits(0);
        assert_eq!(rules(history.baseline(&["check", "--base=main", "--json", flag], &report)), ["M16", "M33", "M34"]);
    }
}

#[test]
fn t09_the_admitted_row_cannot_move_module_or_family() {
    let mut moved = coming();
    mutant(&mut moved, "new")["module"] = json!("demo::other");
    assert_eq!(admitted("authority-v2").consume(&moved), ["M32", "M34"]);

    let history = admitted("authority-v2");
    history.edit(ADMISSIONS, |lines| lines[1]["row"]["operator"] = json!("range"));
    history.land();
    assert_eq!(history.consume(&coming()), ["M32"]);
}

#[test]
fn t10_a_status_must_be_known_and_agree_with_its_outcome() {
    let history = History::adopt("--plain");
    for status in ["flaky", "killed"] {
        history.edit(BASELINE, |lines| lines[2]["status"] = json!(status));
        assert_eq!(history.broken(&main()), ["M13"]);
        assert!(history.deployproof(&["baseline", "show"]).exits(2).stderr.contains("M13"));
    }
}

#[test]
fn t11_an_update_does_not_hide_a_lost_kill() {
    for mode in ["--plain", "--strict"] {
        assert_eq!(History::adopt(mode).updated(&with_status(main(), "guarded", "survived")), ["M01"]);
    }
}

#[test]
fn t12_a_new_survivor_needs_an_admission() {
    for (mode, once_admitted) in [("--plain", &PASSES[..]), ("--strict", &["M31"])] {
        let history = History::adopt(mode);
        assert_eq!(history.consume(&coming()), ["M06"]);
        history.admit("authority-v2");
        assert_eq!(history.updated(&coming()), once_admitted);
    }
}

#[test]
fn t13_migration_cannot_edit_an_admission() {
    let history = admitted("raw-v1");
    history.edit(ADMISSIONS, |lines| lines[1]["algorithm"] = json!("authority-v2"));
    assert_eq!(history.broken(&main()), ["M36"]);
}

#[test]
fn t14_a_certificate_cannot_be_made_and_used_in_one_change() {
    let history = admitted("raw-v1");
    history.certify();
    assert_eq!(history.consume(&coming()), ["M34", "M43"]);
}

#[test]
fn t15_a_certificate_must_start_from_the_admissions() {
    for (key, rule) in [("from_digest", "M41"), ("admission_set", "M42")] {
        assert_eq!(certified(|it| it[key] = json!("0".repeat(64))).consume(&coming()), ["M34", rule]);
    }
}

#[test]
fn t16_a_certificate_goes_once_it_is_used() {
    let history = certified(|_| ());
    assert_eq!(history.consume(&coming()), PASSES);
    history.git(&["checkout", "main", "--", CERTIFICATE]);
    assert_eq!(history.broken(&coming()), ["M44"]);
    history.git(&["checkout", "main", "--", ADMISSIONS]);
    assert_eq!(history.broken(&coming()), ["M38", "M44"]);
}

#[test]
fn t17_a_certificate_names_its_base() {
    let history = admitted("raw-v1");
    history.certify();
    history.git(&["commit", "-q", "--allow-empty", "-m", "Another change"]);
    history.git(&["branch", "-f", "main"]);
    assert_eq!(history.broken(&main()), ["M45"]);
    history.certify();
    assert_eq!(history.broken(&main()), PASSES);
}

#[test]
fn t18_a_kept_certificate_may_change_only_its_notes() {
    let history = certified(|_| ());
    history.edit(CERTIFICATE, |lines| lines[1]["ticket"] = json!(7));
    assert_eq!(history.broken(&main()), PASSES);
    history.edit(CERTIFICATE, |lines| lines[1]["reason"] = json!("reworded"));
    assert_eq!(history.broken(&main()), ["M46"]);
}

#[test]
fn t19_an_unused_certificate_can_be_revoked_but_not_removed() {
    let history = certified(|_| ());
    history.edit(CERTIFICATE, |lines| lines.truncate(1));
    assert_eq!(history.broken(&main()), ["M47"]);
    history.git(&["rm", "-qf", CERTIFICATE]);
    assert_eq!(history.broken(&main()), ["M22", "M47"]);
    history.git(&["reset", "-q", "--hard"]);
    history.deployproof(&["baseline", "revoke", "--certificate", &id("new"), "--reason=dropped"]).exits(0);
    assert_eq!(history.broken(&main()), PASSES);
}
