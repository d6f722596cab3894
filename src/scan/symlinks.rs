//! Symbolic links that lead out of the repository.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::tally::Tally;
use super::{EXCLUDED, Subject, fingerprint, repository};
use crate::base::model::{FileScan, Finding, Scanner};

/// As many as Linux follows before it calls a path a loop.
const MOST_LINKS: usize = 40;

pub(super) fn scan(Subject { settings, scope, exclusions }: &Subject) -> Result<FileScan> {
    let mut tally = Tally::new(settings, settings.scans.symlinks, "symlink_scanning");
    if !tally.is_on {
        return Ok(tally.into_file_scan());
    }
    let tracked = repository(settings).map_or(Ok(Vec::new()), |repository| repository.tracked_files())?;
    let staged: HashSet<PathBuf> = tracked.into_iter().filter(|file| file.is_link).map(|file| file.path).collect();
    for file in &scope.files {
        if exclusions.excludes(&file.path) {
            tally.skip(&file.path, EXCLUDED);
            continue;
        }
        tally.scanned += 1;
        let link: PathBuf = settings.root.join(&file.path).into();
        // Where `core.symlinks` is off, git writes a link as a file that holds its target.
        let written = || staged.contains(file.path.as_std_path()).then(|| fs::read_to_string(&link).ok()).flatten();
        let written = || written().filter(|target| !target.contains('\n')).map(PathBuf::from);
        let Some(target) = fs::read_link(&link).ok().or_else(written) else { continue };
        let resolved: PathBuf = resolve(link.parent().unwrap_or(&link).into(), &target, &mut 0);
        if resolved.starts_with(&settings.root) {
            continue;
        }
        let (target_raw, resolved_target) = (target.display().to_string(), resolved.display().to_string());
        let finding = Finding {
            file: file.path.to_string(),
            message: format!("The link to {target_raw} leads out of the repository, to {resolved_target}"),
            advice: "Remove the link, or copy what it points to into the repository.".to_owned(),
            fingerprint: fingerprint(&["symlink", file.path.as_str(), &target_raw]),
            details: json!({
                "target_raw": target_raw,
                "resolved_target": resolved_target,
                "target_exists": resolved.exists(),
            }),
            ..Finding::of(Scanner::Symlinks)
        };
        tally.add(finding, false);
    }
    Ok(tally.into_file_scan())
}

/// Where `path` leads from the real `folder`. Unlike `canonicalize`, this also answers for what does not exist.
fn resolve(mut folder: PathBuf, path: &Path, followed: &mut usize) -> PathBuf {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(folder.pop()),
            _ => match fs::read_link(folder.join(component)) {
                Ok(target) if *followed < MOST_LINKS => {
                    *followed += 1;
                    folder = resolve(folder, &target, followed);
                }
                _ => folder.push(component),
            },
        }
    }
    folder
}
