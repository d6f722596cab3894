//! The one door to git2. It only reads the user's repository.

mod blame;
mod checkout;
mod history;
mod hooks;
mod main_branch;
mod private;
mod push;
mod repository;
mod working_tree;

pub use blame::Person;
pub use checkout::PrivateCopy;
pub use history::{Authorship, FileVersion};
pub use hooks::HooksFolder;
pub use private::private_files;
pub use push::{Outgoing, RefUpdate};
pub use repository::{Commit, Repository};
pub use working_tree::{ContentHasher, ContentId, Difference, DifferenceKind, TrackedFile, added_lines};
