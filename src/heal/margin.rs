//! Moves code to another margin, without touching what its strings hold.

use std::ops::Range;

/// `code` with `new` in place of `old` at the start of each line. Lines that start within one of `strings` stay.
pub fn moved(code: &str, strings: &[Range<usize>], old: &str, new: &str) -> String {
    let mut start = 0;
    let moved = |line: &str| {
        let stays = line.trim().is_empty() || strings.iter().any(|string| string.start < start && start < string.end);
        start += line.len();
        if stays { line.to_owned() } else { format!("{new}{}", line.strip_prefix(old).unwrap_or(line)) }
    };
    code.split_inclusive('\n').map(moved).collect()
}

#[test]
fn a_string_keeps_its_lines() {
    assert_eq!(moved("  a = '\n  b'\n\n  c", std::slice::from_ref(&(6..12)), "  ", "\t"), "\ta = '\n  b'\n\n\tc");
}
