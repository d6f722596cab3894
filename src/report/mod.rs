//! Makes the `Report` of a run, and renders it: one file for each format. No format decides anything; `gate` does.

pub mod changes;
pub mod editor;
pub mod github;
pub mod html;
pub mod json;
pub mod jsonl;
pub mod junit;
pub mod markdown;
pub mod sarif;
pub mod short;
pub mod sources;
pub mod stryker;
pub mod text;

mod assemble;
mod excerpt;
mod gap;
mod merge;
mod redact;
mod suggested_tests;
mod wording;

#[cfg(test)]
mod sample;
#[cfg(test)]
mod tests;

pub use assemble::{Results, assemble, failure};
pub use merge::{NamedReport, merge};
pub use redact::redact_mutants;
