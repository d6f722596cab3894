//! The one door to git. It only reads the user's repository: with libgit2, and with `git` where libgit2 cannot.

mod blame;
mod checkout;
mod command;
mod filters;
mod history;
mod hooks;
mod incomplete;
mod main_branch;
mod private;
mod push;
mod repository;
mod working_tree;

pub use blame::Person;
pub use checkout::PrivateCopy;
pub use command::REPOSITORY_VARIABLES;
pub use history::{Authorship, FileVersion};
pub use hooks::HooksFolder;
pub use incomplete::fetch_history;
pub use private::private_files;
pub use push::{Outgoing, RefUpdate};
pub use repository::{Commit, Repository, global_setting};
pub use working_tree::{ContentHasher, ContentId, Difference, DifferenceKind, TrackedFile, added_lines};
