//! The files in scope, and the lines that changed in them.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;

use crate::system::git::Commit;

#[derive(Clone, Debug)]
pub struct Scope {
    pub origin: Origin,
    /// The commit that the working tree is compared with, if there is one.
    pub base: Option<Commit>,
    /// Files of any kind that exist now, sorted. Our own reports are never among them.
    pub files: Vec<ChangedFile>,
    /// Files that `base` has and the working tree lacks.
    pub deleted: Vec<Utf8PathBuf>,
    /// What was left out of scope, such as a moved submodule.
    pub notices: Vec<String>,
    /// Where this scope was widened from a change to tests alone, that change.
    pub test_step: Option<Box<Scope>>,
}

impl Scope {
    /// The change whose old tests today's are held to.
    pub fn of_tests(&self) -> &Scope {
        self.test_step.as_deref().unwrap_or(self)
    }

    /// All the lines of these files, which are sorted.
    pub fn whole_files(paths: impl IntoIterator<Item = Utf8PathBuf>) -> Scope {
        let files = paths.into_iter().map(|path| ChangedFile { path, old_path: None, lines: Lines::All }).collect();
        Scope { origin: Origin::FullRepo, base: None, files, deleted: Vec::new(), notices: Vec::new(), test_step: None }
    }
}

/// The step of the cascade that gave the scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Files,
    FullRepo,
    Base(String),
    Uncommitted,
    /// The last commit, with whatever is uncommitted on top of it.
    LastCommit,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// From the root, with `/`.
    pub path: Utf8PathBuf,
    /// Its path at `base`, if it was there.
    pub old_path: Option<Utf8PathBuf>,
    pub lines: Lines,
}

/// Line numbers in the working tree's file, from 1. A file that was only moved, or only lost lines, has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lines {
    All,
    Only(BTreeSet<usize>),
}

impl Lines {
    /// Whether any line from `first` to `last` is in scope.
    pub fn touch(&self, first: usize, last: usize) -> bool {
        match self {
            Lines::All => true,
            Lines::Only(lines) => lines.range(first..=last).next().is_some(),
        }
    }
}

#[test]
fn both_ends_of_a_stretch_belong_to_it() {
    let lines = Lines::Only([5].into());
    assert_eq!(
        [(5, 5), (3, 5), (5, 7), (3, 4), (6, 7)].map(|(first, last)| lines.touch(first, last)),
        [true, true, true, false, false]
    );
}
