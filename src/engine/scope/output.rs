//! Recognises what builds and earlier runs left in the tree, which is never in scope.

use std::path::Path;

use crate::base::text::contains_any;
use crate::base::{files, paths};

/// A report shows what it is within this many bytes.
const OPENING_LENGTH: usize = 4096;
const TITLES: [&str; 3] = ["DeployProof: LOCAL PRE-CHECK", "DeployProof: VERIFIED", "DeployProof Verification:"];
/// How SARIF, Stryker's JSON, JUnit and HTML name the tool that wrote them.
const SIGNATURES: [&str; 4] = [
    r#""driver":{"name":"deployproof""#,
    r#"{"framework":{"name":"deployproof""#,
    r#"<testsuites name="deployproof""#,
    r#"<meta name="generator" content="deployproof">"#,
];
const JSON_KEYS: [&str; 3] = ["\"version\"", "\"status\"", "\"target_files_count\""];

/// Whether the tracked file at `path`, from `root`, is output that was added to git by mistake.
pub(super) fn is_tracked_output(root: &Path, path: &Path) -> bool {
    let mut targets = path.ancestors().skip(1).filter(|folder| folder.ends_with("target"));
    is_saved_report(path) || targets.any(|folder| root.join(folder).join(".rustc_info.json").is_file())
}

/// Whether the untracked file at `path`, from `root`, is one of our reports, wherever `-o` or a shell put it.
pub(super) fn is_untracked_output(root: &Path, path: &Path) -> bool {
    is_saved_report(path)
        || (path.extension().is_none_or(|kind| kind != "rs" && kind != "py") && reads_like_report(&root.join(path)))
}

fn is_saved_report(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with(paths::OWN_FOLDER))
        && path
            .file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.starts_with("report") || name == ".gitignore")
}

fn reads_like_report(file: &Path) -> bool {
    let is_file = file.symlink_metadata().is_ok_and(|metadata| metadata.is_file());
    let Some(Ok(opening)) = is_file.then(|| files::opening(file, OPENING_LENGTH)) else { return false };
    let opening = String::from_utf8_lossy(&opening);
    let title = opening.trim_start_matches(['\u{feff}', '#', ' ', '\n']);
    TITLES.iter().any(|known| title.starts_with(known))
        || (title.starts_with(['{', '<']) && contains_any(&opening, &SIGNATURES))
        || (title.starts_with('{') && JSON_KEYS.iter().all(|key| opening.contains(key)))
}
