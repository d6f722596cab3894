//! Reads what `--message-format=json` and the compiler's dependency files say about a build.

use std::fs;
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Artifact, Message};

#[derive(Default)]
pub struct BuildLog {
    pub artifacts: Vec<Artifact>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Whether Cargo got as far as running tests.
    pub built: bool,
    /// The lines that are not Cargo's own messages, which is what rustdoc printed.
    pub text: String,
}

impl BuildLog {
    pub fn parse(output: &[u8]) -> BuildLog {
        let mut log = BuildLog::default();
        for message in Message::parse_stream(String::from_utf8_lossy(output).as_bytes()).flatten() {
            match message {
                Message::CompilerArtifact(artifact) => log.artifacts.push(artifact),
                Message::CompilerMessage(said)
                    if matches!(said.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) =>
                {
                    log.errors.push(said.message);
                }
                Message::CompilerMessage(said) => log.warnings.push(said.message),
                Message::BuildFinished(finished) => log.built = finished.success,
                Message::TextLine(line) => log.text += &(line + "\n"),
                _ => {}
            }
        }
        log
    }
}

/// Every place that an error points at, the main one first. Files are relative to the workspace, or absolute.
pub fn places_of(error: &Diagnostic) -> Vec<(&str, Range<usize>)> {
    let mut spans: Vec<&DiagnosticSpan> = error.spans.iter().collect();
    spans.sort_by_key(|span| !span.is_primary);
    spans.extend(
        error.children.iter().filter(|child| child.level == DiagnosticLevel::Note).flat_map(|child| &child.spans),
    );
    // Last come the places in the templates of macros, which may hold switches too.
    let templates =
        spans.iter().flat_map(|span| std::iter::successors(Some(*span), |it| Some(&it.expansion.as_ref()?.span)));
    let templates = templates.filter(|span| !std::ptr::eq(*span, outermost(span)));
    (spans.iter().copied().map(outermost))
        .chain(templates)
        .map(|span| (span.file_name.as_str(), span.byte_start as usize..span.byte_end as usize))
        .collect()
}

/// Inside a macro's expansion, what was written in the file is the outermost call.
fn outermost(span: &DiagnosticSpan) -> &DiagnosticSpan {
    match &span.expansion {
        // An attribute macro passes on the function's own tokens, which are the better place.
        Some(expansion) if expansion.macro_decl_name.ends_with('!') => outermost(&expansion.span),
        _ => span,
    }
}

/// What the compiler read to make an artifact.
#[derive(Default)]
pub struct Inputs {
    /// Relative to the workspace, or absolute.
    pub files: Vec<Utf8PathBuf>,
    pub variables: Vec<String>,
}

impl Inputs {
    pub fn of(artifact: &Artifact) -> Inputs {
        let text = dependency_file(artifact).and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        let mut inputs = Inputs::default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                inputs.variables.push(variable.split('=').next().unwrap_or(variable).to_owned());
            } else if let Some(file) = line.strip_suffix(':') {
                inputs.files.push(file.replace("\\ ", " ").into());
            }
        }
        inputs
    }
}

fn dependency_file(artifact: &Artifact) -> Option<Utf8PathBuf> {
    let beside = |output: &Utf8Path| -> Option<Utf8PathBuf> {
        let stem = output.file_stem()?;
        let names = [stem, stem.strip_prefix("lib").unwrap_or(stem)];
        names.into_iter().map(|name| output.with_file_name(format!("{name}.d"))).find(|path| path.exists())
    };
    if artifact.target.is_custom_build() {
        let outputs = artifact.filenames.first()?.parent()?.read_dir_utf8().ok()?.flatten();
        return outputs.map(|entry| entry.into_path()).find(|path| path.extension() == Some("d"));
    }
    let is_in_place = |output: &&Utf8PathBuf| output.parent().is_some_and(|folder| !folder.ends_with("debug"));
    if let Some(output) = artifact.filenames.iter().find(is_in_place) {
        return beside(output);
    }
    // Cargo reports a binary under the name that it links to it, and that link's `.d` file is Cargo's own digest.
    let lifted = artifact.filenames.first()?;
    let likeness = |path: &Utf8Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    let name = artifact.target.name.replace('-', "_");
    let outputs = lifted.with_file_name("deps").read_dir_utf8().ok()?.flatten();
    let mut namesakes = outputs.filter(|entry| entry.file_name().contains(&name));
    beside(namesakes.find(|entry| likeness(entry.path()) == likeness(lifted))?.path())
}
