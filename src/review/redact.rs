//! Makes text from a project or its tests fit to print and to commit.

use crate::base::secret::REDACTED;
pub(super) use crate::base::secret::redact_with_environment as secrets;
use crate::base::text::{clipped, harmless_lines};

/// Redacts lines together, since a private key spans several, and keeps their number.
pub(super) fn lines(lines: &[&str]) -> Vec<String> {
    let text = secrets(&lines.join("\n"));
    let mut kept: Vec<String> = text.split('\n').map(str::to_owned).collect();
    kept.resize(lines.len(), REDACTED.to_owned());
    kept
}

/// One line of a file, for a message.
pub(super) fn shown(line: &str) -> String {
    harmless_lines(&clipped(&secrets(line), 300))
}
