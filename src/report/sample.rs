//! Made-up runs, for the tests of the gate and of the formats.

use std::time::Duration;

use super::{Results, assemble};
use crate::base::config::Settings;
use crate::base::model::*;
use crate::engine::scope::{ChangedFile, Lines, Origin, Scope};

pub const FILE: &str = "src/cart.rs";
pub const CART: &str = r#"pub fn ships_free(total: u32) -> bool {
    let label = "合計 🛒"; total >= 50
}

pub fn refund(paid: u32, days: u32) -> u32 {
    if days > 30 {
        return 0;
    }
    paid - 5
}

pub fn clear(items: &mut Vec<u32>) {
    items.clear();
}
"#;

/// The mutant that replaces the first `old` in `source`.
pub fn mutant(source: &str, function: &str, operator: Operator, old: &str, new: &str) -> Mutant {
    let start = source.find(old).unwrap();
    let (before, after) = (source[..start].rsplit('\n').next().unwrap(), &source[start + old.len()..]);
    let position = |at: usize| {
        (source[..at].matches('\n').count() + 1, source[..at].rsplit('\n').next().unwrap().chars().count() + 1)
    };
    let ((line, column), (end_line, end_column)) = (position(start), position(start + old.len()));
    let code = |middle: &str| [before, middle, after.split('\n').next().unwrap()].concat().trim().to_owned();
    Mutant {
        id: digest([function, old, new]),
        file: FILE.into(),
        function: function.to_owned(),
        operator,
        line,
        column,
        end_line,
        end_column,
        replacement: new.to_owned(),
        original_code: code(old),
        mutated_code: code(new),
        indent: before.len() - before.trim_start().len(),
        description: format!("Replace '{}' with '{new}'", old.lines().next().unwrap()),
        package: "shop".to_owned(),
        identity: Identity::new(old.to_owned(), new.to_owned(), 0, String::new()),
        ..Mutant::default()
    }
}

pub fn judged(mutant: Mutant, status: Status) -> Judged {
    Judged { mutant, outcome: Outcome::new(status, None) }
}

/// A complete run with one mutant for each status given.
pub fn run_with(statuses: &[Status]) -> Results {
    let mutants = statuses.iter().enumerate().map(|(index, status)| {
        judged(mutant(CART, "ships_free", Operator::NumberLiteral, "50", &index.to_string()), *status)
    });
    run_of(mutants.collect())
}

pub fn run_of(mutants: Vec<Judged>) -> Results {
    let measurement = Measurement { complete: true, tests_count: 4, mutants, ..Measurement::default() };
    let mut results = Results { measurement: Some(measurement), ..Results::default() };
    results.plan.target_files.push(TargetFile { file: FILE.to_owned(), loc: 14, is_large: false });
    results
}

pub fn changed(mut results: Results, change: impl FnOnce(&mut Measurement)) -> Results {
    change(results.measurement.as_mut().unwrap());
    results
}

pub fn scope() -> Scope {
    let files = vec![ChangedFile { path: FILE.into(), old_path: None, lines: Lines::All }];
    Scope { origin: Origin::Uncommitted, base: None, files, deleted: Vec::new(), notices: Vec::new(), test_step: None }
}

pub fn report(results: Results) -> Report {
    assemble(&Settings::new("/".into(), "/".into()), &scope(), results)
}

pub fn file_scan(findings: Vec<Finding>) -> Option<FileScan> {
    Some(FileScan { clean: findings.is_empty(), files_scanned: 1, findings, coverage: Coverage::default() })
}

pub fn risky_code(severity: Severity) -> Finding {
    Finding {
        file: "src/fetch.rs".to_owned(),
        line: Some(7),
        column: Some(9),
        rule: "DP-SAST-010".to_owned(),
        details: serde_json::json!({"rule_name": "Certificate checks off", "cwe": "CWE-295", "owasp": "A05"}),
        severity,
        snippet: Some(".danger_accept_invalid_certs(true)".to_owned()),
        message: "anyone on the network can pose as the server".to_owned(),
        advice: "trust the server's certificate instead".to_owned(),
        fingerprint: "0123456789abcdef".to_owned(),
        ..Finding::of(Scanner::Sast)
    }
}

/// A run with something for every part of a report.
pub fn eventful() -> Results {
    use {Operator::*, Status::*};
    let of =
        |function, operator, old, new, outcome| Judged { mutant: mutant(CART, function, operator, old, new), outcome };
    let plain = |status| Outcome::new(status, None);
    let killed =
        Outcome { killed_by: vec!["tests::free".to_owned()], killed_in: Some("e2e".to_owned()), ..plain(Killed) };
    let boundary = Outcome {
        reached_by: vec!["tests::free".to_owned(), "tests::paid".to_owned()],
        reached_by_count: 4,
        ..Outcome::new(Survived, Some(Reason::NotInfected))
            .explained("`total >= 50` was reached with 10 and 90, never with 50")
    };
    let body = "if days > 30 {\n        return 0;\n    }\n    paid - 5";
    let mutants = vec![
        of("ships_free", Comparison, ">=", ">", boundary),
        of("ships_free", Comparison, ">=", "<", killed.clone()),
        of(
            "ships_free",
            NumberLiteral,
            "50",
            "51",
            Outcome { admitted: Some("a tuning value".to_owned()), ..plain(Survived) },
        ),
        of("ships_free", NumberLiteral, "50", "0", plain(TimedOut)),
        of("ships_free", NumberLiteral, "50", "-1", plain(Unviable)),
        of("ships_free", NumberLiteral, "50", "49", plain(Error).explained("the test binary is gone")),
        of("refund", FunctionBody, body, "0", plain(NoCoverage)),
        of("refund", Condition, "days > 30", "true", plain(NoCoverage)),
        of("refund", Arithmetic, "paid - 5", "paid + 5", plain(NoCoverage)),
        of("clear", Statement, "items.clear();", "", Outcome::new(Survived, Some(Reason::NotAsserted))),
        of("clear", FunctionBody, "items.clear();", "()", Outcome::skipped(Reason::NeedsVerify, "const fn")),
    ];
    let ids: Vec<String> = mutants.iter().map(|judged| judged.mutant.id.clone()).collect();
    let mut results = changed(run_of(mutants), |measurement| {
        let (mutant, was_killed_by) = (measurement.mutants[9].mutant.clone(), vec!["tests::empties".to_owned()]);
        measurement.lost_kills.push(LostKill { mutant, was_killed_by, accepted: None });
        measurement.disagreements.push(Disagreement { id: ids[1].clone(), fast: Survived, verified: Killed });
        measurement.notices.push("This kernel cannot confine a test's writes.".to_owned());
        let [package, test, message] = ["shop", "tests::dice", "it earns no kill"].map(str::to_owned);
        measurement.test_notes.push(TestNote { package, test, kind: TestNoteKind::Flaky, message });
        measurement.timings.push(Timing { phase: "build".to_owned(), seconds: 1.25 });
        measurement.reused_verdicts = 2;
    });
    let [file, construct, reason] = [FILE, "asm!", "its arguments are not expressions"].map(str::to_owned);
    results.plan.skipped_constructs.push(SkippedConstruct { file, line: 3, construct, reason });
    results.synthesized_tests.push(SynthesizedTest {
        test_name: "ships_free_at_50".to_owned(),
        test_code: "#[test]\nfn ships_free_at_50() {\n    assert!(shop::ships_free(50));\n}".to_owned(),
        destination: "tests/test_deployproof_healed.rs".to_owned(),
        kills: vec![ids[0].clone()],
        ..SynthesizedTest::default()
    });
    results.unhealed.push(Unhealed { id: ids[9].clone(), reason: "no input was found".to_owned() });
    results.scans.secrets = file_scan(Vec::new());
    results.scans.sast = file_scan(vec![risky_code(Severity::High)]);
    results.scans.cve_vulnerabilities =
        Some(AdvisoryScan { coverage: Coverage::not_checked("offline"), ..AdvisoryScan::default() });
    Results { duration: Duration::from_millis(1500), ..results }
}
