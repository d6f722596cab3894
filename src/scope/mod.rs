//! Which files and lines a run is about.

mod change;
mod project;

pub use change::{ChangedFile, Lines, Origin, Scope};
pub use project::{Project, Role, SourceFile};
