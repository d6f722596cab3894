//! The one door to git2. It only reads the user's repository.

mod private;
mod repository;
mod working_tree;

pub use private::private_files;
pub use repository::{Commit, Repository};
pub use working_tree::{ContentHasher, ContentId, Difference, DifferenceKind, FileMode, TrackedFile, added_lines};
