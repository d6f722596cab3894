//! Reads what a test runner printed: which tests failed, and what each said.

mod build;
pub mod junit;
pub mod libtest;
mod nextest;
mod node;
mod pytest;
mod tap;

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::base::text::regex;

pub use build::build_error;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub name: String,
    pub message: String,
    /// The names of the modules or suites around the test, and last its own.
    pub path: Vec<String>,
    /// The file that the runner connects with the failure, and that may hold the test.
    pub file: Option<String>,
    /// For a documentation example, the line where it starts in `file`.
    pub example_line: Option<usize>,
    /// The test did not get as far as running: it did not compile, or its file did not load.
    pub never_ran: bool,
}

/// Text as a terminal would leave it: without colours, and with plain line ends.
pub fn plain(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string().replace("\r\n", "\n").replace('\r', "\n")
}

/// The failures in plain output, once each. One command may run several runners.
pub fn failures(output: &str) -> Vec<Failure> {
    let readers = [nextest::read, libtest::read, pytest::read, tap::read, node::read];
    readers.into_iter().flat_map(|read| read(output)).unique_by(|it| (it.name.clone(), it.file.clone())).collect()
}

/// How many tests passed, if the runner said so.
pub fn passed(output: &str) -> Option<usize> {
    static COUNT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)\b([0-9]+) passed\b|^[#ℹ] pass +([0-9]+)$"));
    let counts = COUNT.captures_iter(output).filter_map(|found| found.extract::<1>().1[0].parse::<usize>().ok());
    counts.reduce(usize::saturating_add)
}

fn indent(line: &str) -> usize {
    crate::base::text::indentation(line).len()
}

/// Joins lines, without blank ones, stack frames or their common indentation.
fn message<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let is_frame = |line: &str| indent(line) >= 2 && line.trim_start().starts_with("at ");
    let lines: Vec<&str> = lines.into_iter().filter(|line| !line.trim().is_empty() && !is_frame(line)).collect();
    let common = lines.iter().map(|line| indent(line)).min().unwrap_or(0);
    lines.iter().map(|line| line[common..].trim_end()).join("\n")
}

/// `src/a.js` of `src/a.js:3:1`.
fn file_of(location: &str) -> String {
    location.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':').to_owned()
}

/// Each failure as `name @ file: message`.
#[cfg(test)]
fn summary(failures: Vec<Failure>) -> Vec<String> {
    let line = |failure: Failure| {
        let mark = if failure.never_ran { " (never ran)" } else { "" };
        format!("{}{mark} @ {}: {}", failure.name, failure.file.unwrap_or_default(), failure.message)
    };
    failures.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passing_tests_are_counted_where_the_runner_counts_them() {
        assert_eq!(passed("test result: ok. 2 passed; 0 failed\ntest result: ok. 1 passed; 0 failed"), Some(3));
        assert_eq!(passed("# tests 0\n# pass 0\n"), Some(0));
        assert_eq!(passed("all good"), None);
    }

    #[test]
    fn colours_and_titles_are_dropped() {
        assert_eq!(plain("\x1b[31mred\x1b[0m\x1b]0;title\x07\r\nnext"), "red\nnext");
    }

    #[test]
    fn other_output_names_no_test() {
        assert_eq!(
            failures("FAILED to connect\nERROR something\nnot okay\nfailures:\n    many\nFAIL [x]\n✖ 3 problems"),
            []
        );
    }
}
