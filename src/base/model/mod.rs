//! Plain data that every stage shares. Nothing here does I/O.

mod event;
mod finding;
mod finding_json;
mod gap;
mod hints;
mod index;
mod measurement;
mod mutant;
mod noise;
mod outcome;
mod plan;
mod report;
mod scans;

pub use event::*;
pub use finding::*;
pub use gap::*;
pub use hints::*;
pub use index::*;
pub use measurement::*;
pub use mutant::*;
pub use noise::*;
pub use outcome::*;
pub use plan::*;
pub use report::*;
pub use scans::*;

use sha2::{Digest, Sha256};

/// SHA-256, in hex, of a list of parts. Lengths are hashed too, so `["ab", "c"]` and `["a", "bc"]` differ.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        let bytes: &[u8] = part.as_ref();
        hasher.update((bytes.len() as u64).to_le_bytes());
        hasher.update(bytes);
    }
    hex::encode(hasher.finalize())
}

/// Names a finding in `accepted_findings`.
pub fn fingerprint(parts: &[&str]) -> String {
    digest(parts)[..16].to_owned()
}

/// What JSON calls a variant.
pub fn json_name(variant: impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
