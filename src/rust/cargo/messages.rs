//! Reads what `--message-format=json` and the compiler's dependency files say about a build.

use std::fs;
use std::ops::Range;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{Artifact, CompilerMessage, Message};
use itertools::Itertools;

use crate::base::paths::children;
use crate::system::process::Finished;

#[derive(Default)]
pub struct BuildLog {
    pub artifacts: Vec<Artifact>,
    pub errors: Vec<CompilerMessage>,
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
                    log.errors.push(said);
                }
                Message::CompilerMessage(said) => log.warnings.push(said.message),
                Message::BuildFinished(finished) => log.built = finished.success,
                Message::TextLine(line) => log.text += &(line + "\n"),
                _ => {}
            }
        }
        log
    }

    /// The first errors as the compiler put them, or else the end of what Cargo said.
    pub fn cause(&self, finished: &Finished) -> String {
        let rendered =
            self.errors.iter().filter_map(|error| error.message.rendered.as_deref()).unique().take(3).join("");
        if rendered.is_empty() { finished.tail(30) } else { rendered.trim().to_owned() }
    }

    /// The errors that point into code. A linker that was killed gives none.
    pub fn errors_in_code(&self) -> impl Iterator<Item = &CompilerMessage> {
        self.errors.iter().filter(|error| !error.message.spans.is_empty())
    }

    /// Whether a damaged file among Cargo's output would explain the errors.
    pub fn suggests_damage(&self) -> bool {
        self.errors.iter().map(|error| &error.message).any(|error| {
            let names_bad_crate =
                code_of(error).is_some_and(|code| ["E0460", "E0463", "E0464", "E0786"].contains(&code));
            names_bad_crate || error.level == DiagnosticLevel::Ice || error.message.starts_with("linking with ")
        })
    }

    pub fn fails_by_lints_alone(&self) -> bool {
        // That lint is all that stops an endless loop in a constant.
        let is_lint = |code: &str| !code.starts_with('E') && code != "long_running_const_eval";
        self.errors_in_code().next().is_some()
            && self.errors_in_code().all(|it| code_of(&it.message).is_some_and(is_lint))
    }
}

fn code_of(error: &Diagnostic) -> Option<&str> {
    error.code.as_ref().map(|code| code.code.as_str())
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
    pub fn of(artifact: &Artifact) -> Result<Inputs> {
        let text = dependency_file(artifact).and_then(|path| fs::read_to_string(path).ok());
        let text =
            text.with_context(|| format!("cannot find the list of what `{}` was built from", artifact.target.name))?;
        let mut inputs = Inputs::default();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                inputs.variables.push(variable.split('=').next().unwrap_or(variable).to_owned());
            } else if let Some(file) = line.strip_suffix(':') {
                inputs.files.push(file.replace("\\ ", " ").into());
            }
        }
        Ok(inputs)
    }
}

fn dependency_file(artifact: &Artifact) -> Option<Utf8PathBuf> {
    let beside = |output: &Utf8Path| -> Option<Utf8PathBuf> {
        let stem = output.file_stem()?;
        let names = [stem, stem.strip_prefix("lib").unwrap_or(stem)];
        names.into_iter().map(|name| output.with_file_name(format!("{name}.d"))).find(|path| path.exists())
    };
    if artifact.target.is_custom_build() {
        return children(artifact.filenames.first()?.parent()?).find(|path| path.extension() == Some("d"));
    }
    let is_in_place = |output: &&Utf8PathBuf| output.parent().is_some_and(|folder| !folder.ends_with("debug"));
    if let Some(output) = artifact.filenames.iter().find(is_in_place) {
        return beside(output);
    }
    // Cargo reports a binary under the name that it links to it, and that link's `.d` file is Cargo's own digest.
    let lifted = artifact.filenames.first()?;
    let likeness = |path: &Utf8Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
    let name = artifact.target.name.replace('-', "_");
    let children = |folder: Utf8PathBuf| children(&folder);
    // Since Cargo 1.100, each unit has a folder of its own in place of `deps`.
    let own_folders = children(lifted.with_file_name("build")).flat_map(children).map(|unit| unit.join("out"));
    let outputs = [lifted.with_file_name("deps")].into_iter().chain(own_folders).flat_map(children);
    let namesakes = outputs.filter(|output| output.file_name().is_some_and(|file| file.contains(&name)));
    namesakes.filter(|output| likeness(output) == likeness(lifted)).find_map(|output| beside(&output))
}
