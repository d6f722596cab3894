//! Judges mutants. It knows no language: a language implements the traits in `language`, `suite` and `literal`.

pub mod excerpt;
pub mod failure;
pub mod inputs;
pub mod journal;
pub mod language;
pub mod limits;
pub mod literal;
pub mod patch;
pub mod planning;
pub mod pool;
pub mod run;
pub mod runner;
pub mod scope;
pub mod stopwatch;
pub mod suite;
pub mod trace;
pub mod trust;

mod batches;
mod lost_kills;
mod measure;
mod needs;
mod orphans;
mod saved;
mod switches;
pub mod task;
mod tiers;
mod workbench;

pub use measure::{Planned, analyzer, measure, warn_if_unconfined};
pub use workbench::open_sandbox;
