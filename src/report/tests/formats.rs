//! Every format, on made-up runs.

use std::fs;

use anstream::adapter::strip_str;
use camino::Utf8Path;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::*;
use crate::report::excerpt::Excerpt;

const HOSTILE: &str =
    "</script></details><img src=x onerror=alert(1)> ``` | [a](b) @all %0A\n::error::x\r##[error]\x1b[2J\0]]>";

const EVERYTHING: text::Options = text::Options { all: true, timings: true };

pub(super) fn plain_text(report: &Report) -> String {
    strip_str(&text::render(report, EVERYTHING)).to_string()
}

/// A run in which all that comes from a user's code, tests or file names tries to be more than text.
pub(super) fn hostile() -> Report {
    let mut results = changed(eventful(), |run| {
        for Judged { mutant, outcome } in &mut run.mutants {
            mutant.file = HOSTILE.into();
            let texts =
                [&mut mutant.function, &mut mutant.description, &mut mutant.original_code, &mut mutant.mutated_code];
            texts.into_iter().chain(&mut outcome.reached_by).for_each(|text| *text = HOSTILE.to_owned());
            outcome.explanation = Some(HOSTILE.to_owned());
        }
        run.notices.push(HOSTILE.to_owned());
        run.error = Some(HOSTILE.to_owned());
    });
    results.synthesized_tests[0].test_code = HOSTILE.to_owned();
    results.scans.sast.as_mut().unwrap().findings[0].message = HOSTILE.to_owned();
    report(results)
}

fn many_survivors(count: usize) -> Report {
    report(changed(run_with(&vec![Survived; count]), |run| {
        run.mutants.iter_mut().enumerate().for_each(|(index, judged)| judged.mutant.function = format!("f{index}"));
    }))
}

#[test]
fn a_minor_gap_gets_one_line_unless_it_alone_fails_the_gate() {
    let text = |statuses: &[Status], minor: usize| {
        let report = report(changed(run_with(statuses), |run| {
            run.mutants.iter_mut().enumerate().for_each(|(index, judged)| judged.mutant.function = format!("f{index}"));
            run.mutants[minor].mutant.function = "size_hint".to_owned();
            run.mutants[minor].mutant.operator = Operator::FunctionBody;
        }));
        let text = strip_str(&text::render(&report, text::Options::default())).to_string();
        assert!(plain_text(&report).contains("accept it, since it only gives a hint"));
        (text.matches("Mutation:").count(), text.contains("1 minor gap, seldom worth a test."))
    };
    assert_eq!(text(&[Survived, Survived], 0), (1, true));
    assert_eq!(text(&[Survived, Killed, Killed, Killed, Killed, Killed], 0), (0, true));
    assert_eq!(text(&[Survived, Killed], 0), (1, false));
}

/// Renders with `source` as the working tree's file.
pub(super) fn with_source(
    report: &Report,
    source: &str,
    render: fn(&Report, &[sources::Source]) -> anyhow::Result<String>,
) -> String {
    let folder = tempfile::tempdir().unwrap();
    let root = dunce::canonicalize(folder.path()).unwrap();
    fs::create_dir(root.join("src")).unwrap();
    fs::write(root.join(FILE), source).unwrap();
    render(report, &sources::read(Utf8Path::from_path(&root).unwrap(), report)).unwrap()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn text_of_an_eventful_run() {
    insta::assert_snapshot!(plain_text(&report(eventful())));
}

#[test]
fn text_of_runs_with_little_to_say() {
    let red = "Could not run test suite — tests failed to execute before any mutation testing began\ntests::free fails";
    let runs = [
        run_with(&[]),
        changed(run_with(&[Killed]), |run| run.tier = Tier::Verified),
        changed(run_with(&[Killed]), |run| run.shard = Some(Shard { index: 2, count: 3 })),
        changed(run_with(&[]), |run| run.error = Some(red.to_owned())),
    ];
    insta::assert_snapshot!(runs.map(|run| plain_text(&report(run))).join("\n=====\n"));
}

#[test]
fn markdown_and_annotations_of_an_eventful_run() {
    let report = report(eventful());
    let both = markdown::render(&report, usize::MAX) + "\n=====\n" + &github::annotations(&report);
    insta::assert_snapshot!(both);
}

#[test]
fn only_notes_that_can_be_acted_on_are_shown() {
    let text = plain_text(&report(changed(run_with(&[Killed]), |run| {
        for (test, kind) in
            [("a", TestNoteKind::Unpredictable), ("b", TestNoteKind::Flaky), ("c", TestNoteKind::Serial)]
        {
            let [package, test, message] = ["shop", test, "why"].map(str::to_owned);
            run.test_notes.push(TestNote { package, test, kind, message });
        }
    })));
    assert!(text.contains("Notes\n  b (shop), flaky: why\n\n"), "{text}");
}

#[test]
fn short_and_jsonl_of_an_eventful_run() {
    let report = report(eventful());
    insta::assert_snapshot!(short::render(&report) + "=====\n" + &jsonl::render(&report).unwrap());
}

#[test]
fn carets_mark_the_exact_columns() {
    let long = format!("{} a < b {}", "x".repeat(300), "y".repeat(300));
    for source in ["a < b", "\"##[\"; a < b", "\t\tif\ta < b {", "\"é\u{7}\"; a < b", &long] {
        let Excerpt { original, mutated, carets } = Excerpt::of(&mutant(source, "f", Operator::Comparison, "<", "<="));
        let at = carets.unwrap().find('^').unwrap();
        assert_eq!(original[0].chars().nth(at), Some('<'), "{source}");
        assert!(mutated[0].contains("a <= b") && original[0].len() < 120);
    }
}

#[test]
fn a_terminal_gets_ten_gaps_and_the_saved_report_every_survivor() {
    let report = many_survivors(12);
    let short = strip_str(&text::render(&report, text::Options::default())).to_string();
    assert!(short.contains("[10] ") && !short.contains("[11] ") && short.contains("2 more gaps"), "{short}");
    assert_eq!([short.lines().nth(1), short.lines().last()], [Some(&*report.verdict); 2]);
    for report in [report, sample::report(run_with(&[NoCoverage; 30]))] {
        let text = plain_text(&report);
        assert!(report.mutation_testing.measurement.mutants.iter().all(|it| text.contains(it.mutant.short_id())));
    }
}

#[test]
fn nothing_printed_can_steer_a_terminal_or_a_runner() {
    let report = hostile();
    assert!(!text::render(&report, EVERYTHING).contains("\x1b[2J"));
    for output in
        [plain_text(&report), json::render(&report).unwrap(), short::render(&report), jsonl::render(&report).unwrap()]
    {
        for line in output.split('\n') {
            assert!(
                !line.trim_start().starts_with("::") && !line.contains("##[") && !line.contains(char::is_control),
                "{line}"
            );
        }
    }
    let shape = regex::Regex::new(r"^::(error|warning) (\w+=[^:,]+,)*title=[\w ]+::\P{Cc}+$").unwrap();
    let annotations = github::annotations(&report);
    assert_eq!(annotations.lines().filter(|line| shape.is_match(line)).count(), 5, "{annotations}");
    assert_eq!(annotations.lines().count(), 5);
    assert!(annotations.contains("%250A"));
}

#[test]
fn users_text_stays_text_in_markdown() {
    let page = markdown::render(&hostile(), usize::MAX);
    let (mut markup, mut cells) = (String::new(), 0);
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => markup += &html,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("{page}"),
            Event::Start(Tag::TableCell) => cells += 1,
            _ => {}
        }
    }
    assert!(!markup.contains("<img") && !markup.contains("</script"), "{markup}");
    assert_eq!((markup.matches("<details>").count(), markup.matches("</details>").count(), cells), (2, 2, 15));
}

#[test]
fn github_gets_no_more_than_it_keeps_and_is_told_of_the_rest() {
    let report = many_survivors(200);
    let annotations = github::annotations(&report);
    assert_eq!(annotations.matches("::warning ").count(), 10);
    assert!(annotations.lines().last().unwrap().contains("190 more annotations"));
    let summary = markdown::render(&report, 10_000);
    let shown = summary.matches("</details>").count();
    assert!(summary.len() <= 10_000 && shown > 10 && summary.contains(&format!("{} more items", 200 - shown)));
}

#[test]
fn junit_is_well_formed_and_fails_exactly_when_the_gate_does() {
    let count = |report: &Report, tag: &str| {
        let xml = junit::render(report);
        let document = roxmltree::Document::parse(&xml).unwrap();
        let found = document.descendants().filter(|node| node.has_tag_name(tag)).count();
        assert_eq!(document.root_element().attribute(&*format!("{tag}s")), Some(&*found.to_string()));
        found
    };
    assert_eq!(count(&report(run_with(&[Killed, Killed, Killed, Killed, Survived])), "failure"), 0);
    assert_eq!(count(&report(run_with(&[Killed, Survived, NoCoverage])), "failure"), 3);
    assert_eq!(count(&hostile(), "error"), 1);
}

#[test]
fn sarif_has_a_located_fingerprinted_result_for_each_thing_to_fix() {
    let report = report(eventful());
    let run = &parsed(&sarif::render(&report).unwrap())["runs"][0];
    let (results, rules) = (run["results"].as_array().unwrap(), run["tool"]["driver"]["rules"].as_array().unwrap());
    let levels: Vec<&str> = results.iter().map(|result| result["level"].as_str().unwrap()).collect();
    assert_eq!(levels, [&["error"; 2][..], &["warning"; 2]].concat());
    assert!(results.iter().all(|result| rules.iter().any(|rule| rule["id"] == result["ruleId"])));
    let region = &results[3]["locations"][0]["physicalLocation"]["region"];
    assert_eq!(*region, json!({"startLine": 2, "startColumn": 31, "endLine": 2, "endColumn": 33}));
    assert_eq!(results[3]["partialFingerprints"]["deployproof/v1"], report.mutation_testing.surviving_mutants[0].id);

    let broken = &parsed(&sarif::render(&hostile()).unwrap())["runs"][0];
    assert_eq!(broken["invocations"][0]["executionSuccessful"], false);
    let uri = broken["results"][2]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(uri.starts_with("%3C/script%3E") && !uri.contains(' '));
}

#[test]
fn sarif_gives_each_result_its_own_severity_and_fingerprint() {
    let other_advice = Finding { advice: "other".to_owned(), ..risky_code(Severity::Critical) };
    let sast = file_scan(vec![risky_code(Severity::Critical), other_advice, risky_code(Severity::Medium)]);
    let report = report(Results { scans: Scans { sast, ..Scans::default() }, ..run_with(&[Killed]) });
    let run = &parsed(&sarif::render(&report).unwrap())["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let seen = run["results"].as_array().unwrap().iter().map(|result| {
        let rule = rules.iter().find(|rule| rule["id"] == result["ruleId"]).unwrap();
        let has_own_help = rule["help"]["text"] == risky_code(Severity::Low).advice;
        json!([
            rule["id"],
            rule["properties"]["security-severity"],
            has_own_help,
            result["partialFingerprints"]["primaryLocationLineHash"]
        ])
    });
    let expected = json!([
        ["DP-SAST-010", "9.5", false, "0123456789abcdef"],
        ["DP-SAST-010", "9.5", false, "0123456789abcdef:2"],
        ["DP-SAST-010/medium", "5.5", true, "0123456789abcdef"],
    ]);
    assert_eq!(seen.collect::<Value>(), expected);
}

#[test]
fn junit_names_classes_as_jenkins_splits_them_and_files_as_gitlab_links_them() {
    let xml = junit::render(&report(eventful()));
    let document = roxmltree::Document::parse(&xml).unwrap();
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let mut seen: Vec<_> =
        cases.map(|case| ["classname", "file", "time"].map(|name| case.attribute(name).unwrap_or(""))).collect();
    seen.dedup();
    let expected = [
        ["deployproof.gates", "", "1.500"],
        ["deployproof.gates", "", ""],
        ["deployproof.findings", "src/fetch.rs", ""],
        ["deployproof.lost kills", FILE, ""],
        ["src.cart", FILE, ""],
    ];
    assert_eq!(seen, expected);
}

#[test]
fn stryker_places_each_edit_whatever_has_become_of_the_file() {
    let report = report(eventful());
    let saved_on_windows = format!("\u{feff}{}", CART.replace('\n', "\r\n"));
    let cases = [
        (CART.to_owned(), None),
        (saved_on_windows, None),
        (format!("{CART}// more\n"), Some("though not on the lines")),
        (format!("// moved\n{CART}"), Some("only the lines that the report quotes")),
        (CART.replace("50", "500"), Some("only the lines that the report quotes")),
    ];
    for (source, warning) in cases {
        let document = parsed(&with_source(&report, &source, stryker::render));
        let (file, shown) = (&document["files"][FILE], document["files"][FILE]["source"].as_str().unwrap());
        assert!(warning.map_or(shown == CART, |warning| shown.contains(warning)), "{shown}");
        let killed = file["mutants"].as_array().unwrap().iter().find(|entry| entry["status"] == "Killed").unwrap();
        let [start, end] =
            ["start", "end"].map(|side| killed["location"][side]["column"].as_u64().unwrap() as usize - 1);
        let line: Vec<u16> = shown.lines().nth(1).unwrap().encode_utf16().collect();
        assert_eq!(String::from_utf16(&line[start..end]).unwrap(), ">=");
        assert_eq!(
            document["testFiles"]["e2e"]["tests"],
            json!([{"id": killed["killedBy"][0], "name": "tests::free"}])
        );
    }
}

#[test]
fn shown_source_has_no_secret_and_comes_from_inside_the_repository() {
    let secret = ["q8Zr2LmX", "7vTn4KpW", "9sHd3JfB"].concat();
    let source = format!("{CART}const API_KEY: &str = \"{secret}\"; // {secret}\n");
    let outside = tempfile::NamedTempFile::new().unwrap();
    fs::write(&outside, format!("{CART}private")).unwrap();
    let report =
        report(changed(eventful(), |run| run.mutants[0].mutant.file = outside.path().to_str().unwrap().into()));
    for render in [stryker::render, html::render] {
        let output = with_source(&report, &source, render);
        assert!(output.contains("API_KEY") && !output.contains(&secret) && !output.contains("private"));
    }
}

#[test]
fn html_holds_users_text_only_as_data() {
    let page = with_source(&hostile(), CART, html::render);
    assert_eq!((page.matches("</script>").count(), page.matches("<img").count()), (2, 0));
    let data = parsed(page.split_once("id=\"data\">").unwrap().1.split_once("</script>").unwrap().0);
    assert_eq!(data["files"][0]["path"], HOSTILE);
    assert!(!page.contains("innerHTML"));
}

fn read(content: impl AsRef<[u8]>) -> Result<Report, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    json::read(Utf8Path::from_path(file.path()).unwrap()).map_err(|error| format!("{error:#}"))
}

#[test]
fn a_saved_report_reads_back_as_it_was() {
    for report in [report(eventful()), hostile(), failure(80.0, "no such reference")] {
        let saved = json::render(&report).unwrap();
        assert_eq!(read(format!("\u{feff}{}\r\n", saved.replace('\n', "\r\n"))).as_ref(), Ok(&report));
        assert_eq!(read(saved), Ok(report));
    }
}

#[test]
fn a_report_of_analyzer_1_opens_whole_and_gains_its_gaps() {
    let stored = include_str!("../../../tests/data/analyzer_1/report.json").replace("\r\n", "\n");
    let report = read(&stored).unwrap();
    let mut scanners: Vec<Scanner> = report.scans.findings().iter().map(|finding| finding.scanner).collect();
    scanners.dedup();
    assert_eq!((scanners.len(), report.summary.dependency_findings.unknown), (7, 1), "{scanners:?}");
    let gaps = Vec::from_iter(report.mutation_testing.gaps.iter().map(|gap| gap.function.as_str()));
    assert_eq!(gaps, ["refund", "touch", "shell", "ships_free"]);

    // Every line comes out again, in its order. Keys may have been added between them.
    let written = json::render(&report).unwrap();
    let mut lines = written.lines().map(|line| line.trim_end_matches(','));
    for line in stored.lines() {
        assert!(lines.any(|written| written == line.trim_end_matches(',')), "{line}");
    }
}

#[test]
fn damage_is_reported_where_it_is() {
    let saved = json::render(&report(eventful())).unwrap();
    for damaged in ["\"timed_out\"", "\"passed\"", "\"failed\""].iter().filter_map(|word| saved.rfind(word)) {
        let refusal = read(format!("{}\"x{}", &saved[..damaged], &saved[damaged + 1..]).into_bytes()).unwrap_err();
        let named: usize = refusal.split("at line ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        // The parts of a mutant are read together, and so reported at its end.
        let line = saved[..damaged].lines().count();
        assert!((line..line + 20).contains(&named), "{refusal}, not {line}");
    }
}

#[test]
fn what_is_not_a_report_is_refused_with_the_cause() {
    let saved = json::render(&report(eventful())).unwrap();
    let cases: [(Vec<u8>, &str); 7] = [
        (Vec::new(), "not a whole JSON report"),
        (saved[..saved.len() / 2].into(), "not a whole JSON report"),
        ("[".repeat(100_000).into(), "not a whole JSON report"),
        (b"\xff\xfe{\0}\0".into(), "UTF-16"),
        (r#"{"version": "1.1.19", "status": "passed"}"#.into(), "not a report of this deployproof"),
        (saved.replace("\"format_version\": 1", "\"format_version\": 9").into(), "it has format 9"),
        (saved.replace("\"timed_out\"", "\"asleep\"").into(), "damaged: unknown variant `asleep`"),
    ];
    for (content, cause) in cases {
        let refusal = read(content).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn no_format_panics_on_positions_that_make_no_sense() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..30 {
        let mut report = report(eventful());
        for Judged { mutant, .. } in &mut report.mutation_testing.measurement.mutants {
            let numbers = [
                &mut mutant.line,
                &mut mutant.column,
                &mut mutant.end_line,
                &mut mutant.end_column,
                &mut mutant.indent,
            ];
            numbers.into_iter().for_each(|number| *number = random.choice([0, 1, 2, 40, usize::MAX]).unwrap());
        }
        let id = &report.mutation_testing.surviving_mutants[0].id[..10];
        assert!(!crate::gate::gaps(&report.mutation_testing.measurement.mutants).is_empty());
        let sourced = [stryker::render, html::render].map(|render| with_source(&report, CART, render));
        let plain = [
            plain_text(&report),
            junit::render(&report),
            github::annotations(&report),
            sarif::render(&report).unwrap(),
        ];
        assert!(plain.iter().chain(&sourced).all(|output| output.contains(id)));
    }
}
