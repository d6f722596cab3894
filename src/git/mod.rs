//! The one door to git2. It only reads the user's repository.

mod repository;

pub use repository::{Commit, Repository};
