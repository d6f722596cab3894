//! One test, and the conditions that it needs.

use crate::base::model::{TestNote, TestNoteKind};
use crate::rust::compile::{Harness, TestBinary};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Test {
    pub binary: Arc<TestBinary>,
    /// `None` runs the whole binary.
    pub name: Option<String>,
}

/// What a test needs beyond the usual conditions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Needs {
    /// No other test may run meanwhile.
    pub alone: bool,
    /// Runs in the build tree, which `env!` paths lead to, and may write there.
    pub build_tree: bool,
    /// More places that it may write to.
    pub writable: Vec<Utf8PathBuf>,
    pub unconfined: bool,
    /// Each step is four times the memory, stack and file size.
    pub room: u32,
}

impl Test {
    /// A whole libtest binary, which is run only because one of its tests fails by itself.
    pub(super) fn is_last_resort(&self) -> bool {
        self.name.is_none() && self.binary.harness == Harness::Libtest
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.binary.name)
    }

    pub fn note(&self, kind: TestNoteKind, message: impl Into<String>) -> TestNote {
        TestNote { package: self.binary.package.clone(), test: self.label().to_owned(), kind, message: message.into() }
    }
}
