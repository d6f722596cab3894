//! Tells a mutation that only broke the build from one that a test noticed.

use std::sync::LazyLock;

use regex::Regex;

use super::{Failure, message};
use crate::base::text::regex;

/// What compilers and build tools say when they give up.
static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"^error\[E[0-9]+\]",
        r"^error: (?:could not compile|aborting due to|failed to (?:parse|load) manifest|failed to run custom build)",
        r"\berror (?:TS|CS)[0-9]+:",
        r"^\S+\.(?:c|h|cc|cpp|hpp|java|swift):[0-9]+(?::[0-9]+)?: (?:fatal )?error:",
        r"\bundefined reference to\b|COMPILATION ERROR|\[build failed\]$|^> Compilation failed",
        r"^ImportError while loading conftest|Transform failed with [0-9]+ error",
    ];
    regex(&signs.join("|"))
});
/// An interpreter that cannot load a file names the place last on a line, a little above the error.
static PLACE: LazyLock<Regex> = LazyLock::new(|| regex(r#"([^/\\"\s]+)(?::[0-9]+|", line [0-9]+)$"#));
static SYNTAX: LazyLock<Regex> = LazyLock::new(|| regex(r"^[#E ]*(?:Syntax|Indentation|Tab)Error\b"));

/// The message of the build error, if that is all that went wrong. `mutated` holds the names of the mutated files.
pub fn build_error(output: &str, failures: &[Failure], mutated: &[&str]) -> Option<String> {
    let lines: Vec<&str> = output.lines().collect();
    if let Some(error) = syntax_error(&lines, mutated) {
        return Some(error);
    }
    // A name that an import no longer finds is what a compiler would have refused.
    let is_unlinked = |line: &&&str| {
        line.starts_with("ImportError: cannot import name") || line.contains("does not provide an export named")
    };
    if let Some(line) = lines.iter().find(is_unlinked) {
        return Some(line.trim_start_matches("# ").to_owned());
    }
    if let Some(first) = failures.first() {
        return failures.iter().all(|failure| failure.never_ran).then(|| format!("{}: {}", first.name, first.message));
    }
    // Cargo says this only of a test that was built, whatever that test printed.
    if output.contains("error: test failed, to rerun") {
        return None;
    }
    let sign = lines.iter().position(|line| COMPILER.is_match(line))?;
    let first = lines[..sign].iter().position(|line| line.starts_with("error")).unwrap_or(sign);
    Some(message(lines[first..].iter().copied()))
}

/// Only an error in a mutated file counts: a test may well fail with the `SyntaxError` of a JSON parser.
fn syntax_error(lines: &[&str], mutated: &[&str]) -> Option<String> {
    let names_place = |line: &&str| PLACE.captures(line).is_some_and(|found| mutated.contains(&&found[1]));
    lines.iter().enumerate().find_map(|(index, line)| {
        let is_one_line =
            (line.contains(": syntax error") || line.contains(": Syntax error") || line.starts_with("SyntaxError: "))
                && mutated.iter().any(|name| line.contains(&format!("{name}: ")));
        let above = &lines[index.saturating_sub(5)..=index];
        let start = match SYNTAX.is_match(line) {
            _ if is_one_line => above.len() - 1,
            true => above.iter().rposition(names_place)?,
            false => return None,
        };
        Some(message(above[start..].iter().map(|line| line.strip_prefix("# ").unwrap_or(line))))
    })
}

#[cfg(test)]
mod tests {
    use super::super::failures;
    use super::*;

    fn error(output: &str) -> Option<String> {
        build_error(output, &failures(output), &["a.js", "a.py", "a.sh"])
    }

    #[test]
    fn code_that_does_not_compile_or_load_is_no_kill() {
        for (output, first_line) in [
            ("   Compiling a\nerror: expected `;`\nerror: could not compile `a`", "error: expected `;`"),
            ("# /p/a.js:1\n# function (\n# ^^^\n# SyntaxError: no name\nnot ok 1 - /p/t.js", "/p/a.js:1"),
            ("  File \"/p/a.py\", line 1\n    def x(:\n     ^\nSyntaxError: invalid", "  File \"/p/a.py\", line 1"),
            ("ERROR t.py - ImportError: no\n", "t.py: ImportError: no"),
            ("./a.sh: line 3: syntax error: unexpected end", "./a.sh: line 3: syntax error: unexpected end"),
            ("ImportError: cannot import name 'f'", "ImportError: cannot import name 'f'"),
            ("a.c:3:1: error: expected ';'", "a.c:3:1: error: expected ';'"),
        ] {
            assert_eq!(error(output).unwrap().lines().next(), Some(first_line));
        }
    }

    #[test]
    fn a_test_that_speaks_of_such_errors_still_failed() {
        for output in [
            "test ui ... FAILED\nerror[E0308]: mismatched types",
            "error[E0308]: mismatched types\nerror: test failed, to rerun pass `--test ui`",
            "<anonymous_script>:1\n{\n^\n\nSyntaxError: Unexpected end of JSON input\n    at parse (/p/a.js:3:9)",
            "ERROR t.py\nFAILED u.py::test_u - assert 0",
            "error: expected 2, got 3",
        ] {
            assert_eq!(error(output), None, "{output}");
        }
    }
}
