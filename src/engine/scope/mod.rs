//! Which files and lines a run is about. Nothing here writes to the user's repository.

mod cascade;
mod change;
mod checkout;
mod comparison;
mod digest;
mod exclusions;
mod moves;
mod output;
mod overlay;

pub use cascade::{Extent, SourceMap, changes_since, resolve, resolve_for_scanners, widen};
pub use change::{ChangedFile, Lines, Origin, Scope};
pub use checkout::visible_files;
pub use digest::tree_digest;
pub use exclusions::Exclusions;
pub use overlay::{Overlay, Tree, base_overlay};
