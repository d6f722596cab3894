//! How far the branch after a condition reaches. It only groups survivors, so indentation is evidence enough.

use std::ops::Range;

/// How many lines of the branch follow the last line of `condition`.
pub(super) fn lines_after(text: &str, condition: &Range<usize>) -> usize {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let outer = depth(text[..condition.start].rsplit('\n').next().unwrap_or_default());
    // After a condition of several lines, rustfmt puts the opening brace on a line of its own.
    let is_inside = |line: &&str| depth(line) > outer || matches!(line.trim(), "" | "{");
    text[condition.end..].lines().skip(1).take_while(is_inside).count()
}

#[test]
fn a_branch_ends_where_its_indentation_does() {
    for (text, lines) in [
        ("  if COND { a } else { b }\n  c", 0),
        ("  if COND {\n    a;\n\n    b;\n  } else {\n    c\n  }", 3),
        ("\tif COND\r\n\t{\r\n\t\ta;\r\n\t}\r\n", 2),
        ("  x if COND => 1,\n  _ => 2,", 0),
    ] {
        let start = text.find("COND").unwrap();
        assert_eq!(lines_after(text, &(start..start + 4)), lines, "{text}");
    }
}
