//! The `spec` format of Node's test runner, which is its default from Node 23 on.

use std::sync::LazyLock;

use regex::Regex;

use super::{Failure, file_of, indent, message};
use crate::base::text::regex;

static FAILED: LazyLock<Regex> = LazyLock::new(|| regex(r"^✖ (.+) \([0-9.]+ms\)$"));

/// Reads the list that ends the output, which names only the tests that failed themselves.
pub(super) fn read(output: &str) -> Vec<Failure> {
    let lines: Vec<&str> = output.lines().skip_while(|line| *line != "✖ failing tests:").collect();
    let failure = |index: usize| {
        let name = FAILED.captures(lines[index])?[1].to_owned();
        let said = lines[index + 1..].iter().copied().take_while(|line| line.is_empty() || indent(line) > 0);
        Some(Failure {
            path: vec![name.clone()],
            name,
            message: message(said.take_while(|line| !line.starts_with("      at "))),
            file: lines[index - 1].strip_prefix("test at ").map(file_of),
            ..Failure::default()
        })
    };
    (1..lines.len()).filter_map(failure).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{failures, summary};

    #[test]
    fn the_closing_list_names_the_tests() {
        let output = "\
▶ suite
  ✖ inner (0.46ms)
✖ suite (1.5ms)
ℹ fail 1

✖ failing tests:

test at a.test.js:4:23
✖ inner (0.46ms)
  AssertionError [ERR_ASSERTION]: nope
      at TestContext.<anonymous> (a.test.js:4:46) {
    code: 'ERR_ASSERTION',
  }

test at a.test.js:4:88
✖ later (0.16ms) # TODO
  Error: x
";
        assert_eq!(summary(failures(output)), ["inner @ a.test.js: AssertionError [ERR_ASSERTION]: nope"]);
    }
}
