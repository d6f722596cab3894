//! Whether any line in scope is a test's.

use crate::engine::scope::{ChangedFile, Scope};
use crate::rust::project::{Project, Role};
use crate::rust::syntax;

pub fn touches_tests(scope: &Scope, project: &Project) -> bool {
    scope.files.iter().any(|file| match project.source(&file.path) {
        Some(source) if source.role == Role::Test => file.lines.touch(1, usize::MAX),
        Some(source) => touches_test_item(file, &source.text) || touches_doctest(file, &source.text),
        None => file.path.iter().any(|part| part == "tests") && file.path.extension() != Some("md"),
    })
}

fn touches_test_item(file: &ChangedFile, text: &str) -> bool {
    let Ok(parsed) = syntax::parse(text) else { return false };
    let tests = syntax::items_and_those_in_macros(&parsed).into_iter().filter(|item| item.context.is_test_code);
    let mut ranges = tests.map(|item| parsed.range(item.tokens));
    ranges.any(|bytes| file.lines.touch(parsed.position(bytes.start).0, parsed.position(bytes.end).0))
}

fn touches_doctest(file: &ChangedFile, text: &str) -> bool {
    let mut is_fenced = false;
    (1..).zip(text.lines()).any(|(number, line)| {
        let prose = line.trim_start().strip_prefix("///").or(line.trim_start().strip_prefix("//!"));
        is_fenced = prose.is_some_and(|prose| is_fenced != prose.trim_start().starts_with("```"));
        is_fenced && file.lines.touch(number, number)
    })
}
