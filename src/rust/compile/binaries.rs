//! A test binary, with the folder and variables that Cargo would give it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, Package};

use super::shims::{Call, MERGED_NUMBER_VARIABLE, MERGED_PROGRAM_VARIABLE};
use crate::rust::cargo::{self, Workspace};
use crate::system::sandbox::Sandbox;

#[derive(Clone, Debug)]
pub struct TestBinary {
    pub package: String,
    /// The target's name, or a doctest's.
    pub name: String,
    /// The user's path of the target's root file. A doctest has none.
    pub source: Option<Utf8PathBuf>,
    pub harness: Harness,
    pub program: Utf8PathBuf,
    /// In the build tree.
    pub folder: Utf8PathBuf,
    /// Where it differs from ours.
    pub environment: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harness {
    /// Lists its tests, and runs them by name.
    Libtest,
    /// Runs whole, and is judged by its exit status.
    Custom,
    /// One doctest, which must exit as it says.
    Doctest { should_panic: bool },
    /// All the doctests of a crate that rustdoc could put together, where it does not let us part them.
    MergedDoctests,
}

/// Variables of ours that would mislead a Cargo which a test starts.
fn is_ours(variable: &str) -> bool {
    let names = [
        "RUSTC_WORKSPACE_WRAPPER",
        "RUSTDOC",
        "CARGO_BUILD_BUILD_DIR",
        "CARGO_TERM_COLOR",
        "CARGO_TERM_QUIET",
        "RUSTC_BOOTSTRAP",
        MERGED_PROGRAM_VARIABLE,
    ];
    let is_runner = variable.starts_with("CARGO_TARGET_") && variable.ends_with("_RUNNER");
    names.contains(&variable) || variable.starts_with("__DEPLOYPROOF_") || is_runner
}

impl TestBinary {
    pub(super) fn new(call: Call, package: &Package, name: String, harness: Harness) -> TestBinary {
        let differs =
            |(name, value): &(String, String)| !is_ours(name) && std::env::var(name).ok().as_ref() != Some(value);
        let environment =
            call.environment.into_iter().filter(differs).map(|(name, value)| (name, Some(value))).collect();
        TestBinary {
            package: package.name.to_string(),
            name,
            source: None,
            harness,
            program: call.program,
            folder: call.folder,
            environment,
        }
    }

    pub fn is_doctest(&self) -> bool {
        self.source.is_none()
    }

    /// Whether its program runs other tests too, when it is told to.
    pub fn shares_program(&self) -> bool {
        self.harness == Harness::Libtest || self.environment.contains_key(MERGED_NUMBER_VARIABLE)
    }
}

pub(super) fn read_calls(folder: &Utf8Path) -> Result<Vec<Call>> {
    let files = folder.read_dir_utf8()?.flatten().filter(|entry| entry.path().extension() == Some("json"));
    let read = |path: &Utf8Path| -> Result<Call> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
    files.map(|entry| read(entry.path()).with_context(|| format!("cannot read {}", entry.path()))).collect()
}

/// Pairs each test executable that Cargo built with the way in which it then asked to run it.
pub(super) fn test_binaries(
    workspace: &Workspace,
    sandbox: &Sandbox,
    artifacts: &[Artifact],
    mut calls: Vec<Call>,
) -> Result<Vec<TestBinary>> {
    let mut binaries: Vec<TestBinary> = Vec::new();
    for artifact in artifacts.iter().filter(|artifact| artifact.profile.test) {
        let manifest = sandbox.original(&artifact.manifest_path);
        let package = workspace.members.iter().find(|member| member.manifest_path == manifest);
        let (Some(package), Some(executable)) = (package, &artifact.executable) else { continue };
        let target = &artifact.target;
        let call = calls.iter().position(|call| call.program == *executable).with_context(|| {
            format!("Cargo is set up to start the tests of `{}` through a runner of its own", target.name)
        })?;
        let harness = if cargo::uses_libtest(package, target) { Harness::Libtest } else { Harness::Custom };
        let binary = TestBinary::new(calls.swap_remove(call), package, target.name.clone(), harness);
        binaries.push(TestBinary { source: Some(sandbox.original(&target.src_path)), ..binary });
    }
    binaries.sort_by(|left, right| (&left.package, &left.source).cmp(&(&right.package, &right.source)));
    Ok(binaries)
}
