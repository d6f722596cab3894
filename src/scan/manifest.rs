//! Which manifests and lock files the scanners read.

use camino::Utf8Path;

use super::tally::Tally;
use super::{EXCLUDED, Subject};
use crate::base::config::Settings;
use crate::rust::cargo::manifest::Manifest;
pub(super) use crate::rust::cargo::manifest::{NAME, Origin, dependencies};

const SAMPLE_FOLDERS: &[&str] =
    &["fixtures", "fixture", "testdata", "test_data", "test-data", "testsuite", "templates"];

pub(super) fn folder_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}

/// The folder of the project that the user pointed at.
pub(super) fn starting_folder(settings: &Settings) -> &Utf8Path {
    settings.cargo.manifest_path.as_deref().map_or(&settings.current_dir, folder_of)
}

/// Why the manifest or lock file at `path`, from the root, is not read.
pub(super) fn reason_skipped(Subject { settings, exclusions, .. }: &Subject, path: &Utf8Path) -> Option<&'static str> {
    let is_chosen = starting_folder(settings).starts_with(settings.root.join(folder_of(path)));
    match exclusions.excludes(path) {
        true => Some(EXCLUDED),
        false => (!is_chosen && is_sample(&settings.root, folder_of(path))).then_some("test data or a vendored copy"),
    }
}

/// Whether the file at `path` is read. If not, the tally says why.
pub(super) fn is_read(subject: &Subject, path: &Utf8Path, tally: &mut Tally) -> bool {
    reason_skipped(subject, path).inspect(|reason| tally.skip(path, reason)).is_none()
}

/// Whether the project in `folder`, from `root`, is data for tests or a vendored copy, and not one that gets built.
fn is_sample(root: &Utf8Path, folder: &Utf8Path) -> bool {
    let absolute = root.join(folder);
    let is_member = || {
        let (above, manifest) = Manifest::workspace_above(&absolute)?;
        Some(manifest.workspace?.lists(absolute.strip_prefix(above).ok()?))
    };
    absolute.join(".cargo-checksum.json").is_file()
        || (folder.iter().any(|part| SAMPLE_FOLDERS.contains(&part)) && is_member() != Some(true))
}

#[test]
fn a_member_is_never_a_sample() {
    let folder = tempfile::tempdir().unwrap();
    let root = Utf8Path::from_path(folder.path()).unwrap();
    std::fs::write(root.join(NAME), "[workspace]\nmembers = ['fixtures/real']").unwrap();
    let samples = ["", "tools/a", "fixtures/real", "tests/fixtures/a"].map(|folder| is_sample(root, folder.into()));
    assert_eq!(samples, [false, false, false, true]);
}
