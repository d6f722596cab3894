//! Builds the schemata with generated code added, and finds out which of that code the compiler refuses.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;

use super::operation::MARK;
use crate::rust::compile::{Builder, TestBinary, TriedTexts};
use crate::rust::schemata::{CompileError, Schemata};

pub type Texts = BTreeMap<Utf8PathBuf, String>;

pub struct Built {
    pub binaries: Vec<TestBinary>,
    /// The marks of the lines that drew a warning.
    pub warned: BTreeSet<usize>,
}

/// Builds until nothing is refused. `extend` adds code for the `pieces` that are left, each on one line with its mark.
pub fn build<T>(
    builder: &mut Builder,
    schemata: &mut Schemata,
    package: &str,
    targets: &[String],
    pieces: &mut BTreeMap<usize, T>,
    extend: impl Fn(&mut Texts, &BTreeMap<usize, T>) -> Result<()>,
) -> Result<Built> {
    loop {
        let mut texts = schemata.render();
        extend(&mut texts, pieces)?;
        let TriedTexts { binaries, errors, warnings, cause } = builder.try_texts(&texts, package, targets)?;
        if let Some(binaries) = binaries {
            return Ok(Built { binaries, warned: warnings.iter().filter_map(|it| mark_of(it, &texts)).collect() });
        }
        let refused: BTreeSet<usize> = errors.iter().filter_map(|error| mark_of(error, &texts)).collect();
        let others: Vec<CompileError> = errors.into_iter().filter(|error| mark_of(error, &texts).is_none()).collect();
        let before = pieces.len();
        pieces.retain(|id, _| !refused.contains(id));
        ensure!(
            schemata.handle_errors(&others) || pieces.len() < before,
            "the code for the search does not build: {cause}"
        );
    }
}

fn mark_of(error: &CompileError, texts: &Texts) -> Option<usize> {
    error.spans.iter().find_map(|(file, bytes)| {
        let (before, after) = texts.get(file)?.split_at_checked(bytes.start)?;
        let line = [before.rsplit('\n').next()?, after.split('\n').next()?].concat();
        line.split_once(MARK)?.1.split('(').next()?.parse().ok()
    })
}
