//! Which files and lines a run is about. Nothing here writes to the user's repository.

mod cascade;
mod change;
mod checkout;
mod comparison;
mod declarations;
mod digest;
mod modules;
mod output;
mod paths;
mod project;
mod workspaces;

pub use cascade::resolve;
pub use change::{ChangedFile, Lines, Origin, Scope};
pub use digest::tree_digest;
pub use project::{Project, Role, SourceFile};
pub use workspaces::projects;
