//! What a verdict on Rust code depends on, besides the files in the tree.

use camino::Utf8PathBuf;

use super::Subject;
use crate::base::text::contains_any;
use crate::engine::inputs::ProjectInputs;
use crate::rust::project::SourceFile;

const SIGNS_OF_GIT: [&str; 5] = ["\"git\"", "git2::", "gix::", "vergen", ".git/"];

pub fn inputs(subject: &Subject) -> ProjectInputs {
    let (cargo, sources) = (subject.cargo, &subject.project.sources);
    let needed = cargo.workspace.needed_to_test(&subject.tested);
    let instrumented = sources.iter().filter(|source| source.packages.iter().any(|name| needed.contains(name)));
    let selection = cargo.selection(&subject.tested);
    ProjectInputs {
        settings: format!(
            "{:?}",
            (&cargo.toolchain.version, &cargo.config.text, &cargo.start, selection, subject.focus)
        ),
        outside_files: sources.iter().flat_map(|source| named_outside(subject, source)).map(Into::into).collect(),
        sources: instrumented.map(|source| source.path.clone()).collect(),
        reads_git: sources.iter().any(|source| contains_any(&source.text, &SIGNS_OF_GIT)),
    }
}

/// Files beyond the root that a source names in a string, and so may read while it runs.
fn named_outside(subject: &Subject, source: &SourceFile) -> Vec<Utf8PathBuf> {
    let package = source.packages.first().and_then(|name| subject.cargo.workspace.member(name));
    let folder = package.and_then(|package| package.manifest_path.parent()).unwrap_or(&subject.cargo.root);
    let looks_outward =
        |text: &&str| (text.starts_with('/') || text.starts_with("../")) && text.len() < 1024 && !text.contains('\n');
    // `concat!(env!("CARGO_MANIFEST_DIR"), "/../data")` is relative too.
    let resolve = |text: &str| folder.join(if text.starts_with("/../") { &text[1..] } else { text });
    let is_system = |path: &Utf8PathBuf| ["/proc", "/sys", "/dev"].iter().any(|system| path.starts_with(system));
    source.text.split('"').filter(looks_outward).map(resolve).filter(|path| !is_system(path)).collect()
}
