//! The Test Anything Protocol, which Node's runner prints too.

use std::sync::LazyLock;

use regex::Regex;

use super::{Failure, file_of, indent, message};
use crate::base::text::regex;

static POINT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^ *(?<not>not )?ok(?: +(?<number>[0-9]+))?(?: +-)?(?: +(?<title>.*))?$"));
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)(?:^|\s)#\s*(?:todo|skip)"));

pub(super) fn read(output: &str) -> Vec<Failure> {
    let lines: Vec<&str> = output.lines().collect();
    let mut failures: Vec<Failure> = Vec::new();
    // Subtests come before their parent, indented. These failures still wait for theirs.
    let mut waiting: Vec<(usize, usize)> = Vec::new();
    let mut next: usize = 0;
    while let Some(line) = lines.get(next) {
        next += 1;
        let Some(found) = POINT.captures(line) else { continue };
        let details = details(&lines[next..]);
        next += details.len();
        let title = found.name("title").map_or("", |title| title.as_str().trim());
        let name = match (title, found.name("number")) {
            ("", Some(number)) => format!("test {}", number.as_str()),
            _ => title.replace("\\#", "#").replace("\\\\", "\\"),
        };
        let counts = found.name("not").is_some() && !DIRECTIVE.is_match(title) && !name.is_empty();
        let children = waiting.partition_point(|&(_, depth)| depth <= indent(line));
        if children < waiting.len() {
            for (child, depth) in &mut waiting[children..] {
                *depth = indent(line);
                failures[*child].name.insert_str(0, &format!("{name} > "));
                failures[*child].path.insert(0, name.clone());
            }
        } else if counts {
            waiting.push((failures.len(), indent(line)));
            failures.push(failure(name, details));
        }
    }
    failures
}

/// The YAML block or the comments that follow a test point.
fn details<'a>(rest: &'a [&'a str]) -> &'a [&'a str] {
    let length = match rest.first() {
        Some(first) if first.trim() == "---" && indent(first) > 0 => {
            let is_inside = |line: &&&str| line.trim().is_empty() || indent(line) >= indent(first);
            let inside = rest.iter().take_while(is_inside);
            inside.take_while(|line| line.trim() != "..." || indent(line) > indent(first)).count()
        }
        _ => rest.iter().take_while(|line| line.trim().starts_with('#') && !line.contains("# Subtest")).count(),
    };
    &rest[..length]
}

fn failure(name: String, details: &[&str]) -> Failure {
    let is_yaml = details.first().is_some_and(|first| first.trim() == "---");
    let said = match field(details, "error").or_else(|| field(details, "message")) {
        Some(said) => said,
        None if is_yaml => message(details[1..].iter().copied()),
        None => message(details.iter().map(|line| line.trim_start().trim_start_matches('#'))),
    };
    let file = field(details, "location").map(|location| file_of(&location));
    Failure { path: vec![name.clone()], name, message: said, file, ..Failure::default() }
}

/// The value of a key at the top of a YAML block.
fn field(block: &[&str], key: &str) -> Option<String> {
    let depth = indent(block.first()?);
    let at = block.iter().position(|line| indent(line) == depth && line[depth..].split(':').next() == Some(key))?;
    let value = block[at].split_once(':')?.1.trim();
    if value.starts_with(['|', '>']) {
        return Some(message(
            block[at + 1..].iter().copied().take_while(|line| line.trim().is_empty() || indent(line) > depth),
        ));
    }
    let unquoted = ['\'', '"'].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some(unquoted.unwrap_or(value).to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::{failures, summary};

    #[test]
    fn subtests_are_named_with_their_suites() {
        let output = "\
TAP version 13
not ok 1 - guard \\#1
  ---
  location: 'a.test.js:3:1'
  error: |-
    Expected equal:

    not ok 9 - quoted
  code: 'ERR_ASSERTION'
  ...
# Subtest: suite
    not ok 1 - inner
      ---
      error: 'nope'
      ...
    ok 2 - fine
    not ok 3 - later # TODO
    1..3
not ok 2 - suite
  ---
  error: '1 subtest failed'
  ...
";
        let expected = ["guard #1 @ a.test.js: Expected equal:\nnot ok 9 - quoted", "suite > inner @ : nope"];
        assert_eq!(summary(failures(output)), expected);
    }

    #[test]
    fn plain_producers_explain_in_comments() {
        let output = "1..3\nok 1\nnot ok 2 adds up\n#   got: 3\n#   expected: 4\nnot ok 3\n";
        assert_eq!(summary(failures(output)), ["adds up @ : got: 3\nexpected: 4", "test 3 @ : "]);
    }
}
