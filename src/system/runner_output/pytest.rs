//! The output of pytest.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::{Failure, message};
use crate::base::text::regex;

/// A line of the short summary, or a verdict under `-v`.
static FAILED: LazyLock<Regex> = LazyLock::new(|| {
    let id = r"[^ :][^:]*\.(?:py|rst|txt)(?:::[^ \[]+(?:\[.*?\])?)?";
    regex(&format!(r"^(?:FAILED|ERROR) (?<id>{id})(?: - (?<said>.*))?$|^(?<verbose>{id}) (?:FAILED|ERROR)\b"))
});
static SECTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^_ ].*?|_\w.*?) _+$"));

pub(super) fn read(output: &str) -> Vec<Failure> {
    let sections = sections(output);
    let errors: HashMap<&str, &Vec<&str>> = sections.iter().map(|(title, lines)| (*title, lines)).collect();
    let mut seen: HashSet<&str> = HashSet::new();
    let mut failures: Vec<Failure> = Vec::new();
    // Backwards, since the summary says more than the verdicts before it.
    for found in output.lines().rev().filter_map(|line| FAILED.captures(line)) {
        let Some(id) = found.name("id").or(found.name("verbose")).map(|id| id.as_str()).filter(|id| seen.insert(id))
        else {
            continue;
        };
        let (file, test) = id.split_once("::").unwrap_or((id, id));
        let said = found.name("said").map_or("", |said| said.as_str());
        let lines = errors.get(test.replace("::", ".").as_str()).filter(|lines| !lines.is_empty());
        let message = lines.map_or_else(|| said.to_owned(), |lines| message(lines.iter().copied()));
        let (name, file) = (id.to_owned(), Some(file.to_owned()));
        failures.push(Failure { name, message, path: path(test), file, example_line: None, never_ran: id == test });
    }
    failures.reverse();
    if failures.is_empty() {
        let failure = |(title, lines): (&str, Vec<&str>)| Failure {
            name: title.to_owned(),
            message: message(lines),
            path: path(title),
            never_ran: title.ends_with(".py"),
            ..Failure::default()
        };
        failures.extend(sections.into_iter().map(failure));
    }
    failures
}

/// The title and the `E` lines of each report on a failure.
fn sections(output: &str) -> Vec<(&str, Vec<&str>)> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    let mut in_reports = false;
    for line in output.lines() {
        if line.starts_with("=") && line.ends_with("=") {
            in_reports = line.contains(" FAILURES ") || line.contains(" ERRORS ");
        } else if let Some(found) = SECTION.captures(line).filter(|_| in_reports) {
            sections.push((found.extract::<1>().1[0], Vec::new()));
        } else if let (true, Some(said), Some((_, lines))) = (in_reports, line.strip_prefix("E "), sections.last_mut())
        {
            lines.push(said);
        }
    }
    sections
}

/// The class and function in `TestCart::test_total[3]` or `TestCart.test_total`.
pub(super) fn path(test: &str) -> Vec<String> {
    let names = test.split(['[', '(']).next().unwrap_or(test).split([':', '.']);
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{failures, summary};

    const REPORTS: &str = "\
=================================== FAILURES ===================================
____________________________ TestK.test_p[a b - c] _____________________________
>       assert x == 2
_ _ _ _ _ _ _ _ _ _ _ _
E       AssertionError: no
E        +  where x

t/test_a.py:8: AssertionError
";

    #[test]
    fn the_summary_names_the_tests_and_the_reports_give_their_messages() {
        let output = format!(
            "t/test_a.py::test_err ERROR  [ 50%]\n{REPORTS}=== short test summary info ===\n\
             FAILED t/test_a.py::TestK::test_p[a b - c] - Assert...\nERROR t/test_a.py::test_err - ValueError: boom\n\
             ERROR t/test_b.py\n"
        );
        let expected = [
            "t/test_a.py::TestK::test_p[a b - c] @ t/test_a.py: AssertionError: no\n +  where x",
            "t/test_a.py::test_err @ t/test_a.py: ValueError: boom",
            "t/test_b.py (never ran) @ t/test_b.py: ",
        ];
        assert_eq!(summary(failures(&output)), expected);
        assert_eq!(failures(&output)[0].path, ["TestK", "test_p"]);
    }

    #[test]
    fn without_a_summary_the_reports_name_the_tests() {
        assert_eq!(summary(failures(REPORTS)), ["TestK.test_p[a b - c] @ : AssertionError: no\n +  where x"]);
    }
}
