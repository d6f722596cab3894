//! The scanners. They build nothing, and what they return is already redacted.

mod secret;

pub use secret::{Redactor, redact};

/// Names a finding in `accepted_findings`.
fn fingerprint(parts: &[&str]) -> String {
    crate::model::digest(parts)[..16].to_owned()
}
