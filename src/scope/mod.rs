//! Which files and lines a run is about. Nothing here writes to the user's repository.

mod cascade;
mod cfg;
mod change;
mod checkout;
mod comparison;
mod declarations;
mod digest;
mod exclusions;
mod modules;
mod moves;
mod output;
mod overlay;
mod project;
mod targets;
#[cfg(test)]
mod tests;
mod weakened;
mod workspaces;

pub use cascade::{changes_since, resolve, resolve_for_scanners};
pub use change::{ChangedFile, Lines, Origin, Scope};
pub use digest::tree_digest;
pub use exclusions::Exclusions;
pub use overlay::base_overlay;
pub use project::{Project, Role, SourceFile};
pub use weakened::{ChangedTests, changed_tests};
pub use workspaces::projects;
