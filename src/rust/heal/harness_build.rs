//! Builds the schemata with generated code added, and finds out which of that code the compiler refuses.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Result, anyhow};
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

/// How often a set of pieces is halved to find those that fail. After that, a set that fails is left out whole.
const MOST_SPLITS: usize = 10;

/// Builds as many of the `pieces` as it can, and removes the others. `extend` adds their code, each on one line with its
/// mark.
pub fn build<T>(
    builder: &mut Builder,
    schemata: &mut Schemata,
    package: &str,
    targets: &[String],
    pieces: &mut BTreeMap<usize, T>,
    extend: impl Fn(&mut Texts, &BTreeMap<usize, T>) -> Result<()>,
) -> Result<Built> {
    keep_what_builds(pieces, |pieces| {
        loop {
            let mut texts = schemata.render();
            extend(&mut texts, pieces)?;
            let TriedTexts { binaries, errors, warnings, cause } = builder.try_texts(&texts, package, targets)?;
            if let Some(binaries) = binaries {
                let warned = warnings.iter().filter_map(|it| mark_of(it, &texts)).collect();
                return Ok(Ok(Built { binaries, warned }));
            }
            let refused: BTreeSet<usize> = errors.iter().filter_map(|error| mark_of(error, &texts)).collect();
            let others: Vec<CompileError> = errors.into_iter().filter(|it| mark_of(it, &texts).is_none()).collect();
            let before = pieces.len();
            pieces.retain(|id, _| !refused.contains(id));
            if !schemata.handle_errors(&others) && pieces.len() == before {
                return Ok(Err(cause));
            }
        }
    })
}

/// An error need not point at the piece that caused it: a failed assertion on a const generic lies in the user's code.
/// Such pieces are found by halving. `attempt` gives what it built, or else the compiler's words.
fn keep_what_builds<T, B>(
    pieces: &mut BTreeMap<usize, T>,
    mut attempt: impl FnMut(&mut BTreeMap<usize, T>) -> Result<Result<B, String>>,
) -> Result<B> {
    let failed = |cause: String| anyhow!("the code for the search does not build: {cause}");
    if let Ok(built) = attempt(pieces)? {
        return Ok(built);
    }
    let mut failing = Some(std::mem::take(pieces));
    attempt(pieces)?.map_err(failed)?;
    let (mut untried, mut splits) = (VecDeque::new(), 0..MOST_SPLITS);
    loop {
        if let Some(mut first) = failing.take().filter(|set| set.len() > 1 && splits.next().is_some()) {
            let middle = first.keys().copied().nth(first.len() / 2).unwrap_or_default();
            let second = first.split_off(&middle);
            untried.extend([first, second]);
        }
        let Some(mut set) = untried.pop_front() else { return attempt(pieces)?.map_err(failed) };
        match attempt(&mut set)? {
            Ok(_) => pieces.append(&mut set),
            Err(_) => failing = Some(set),
        }
    }
}

fn mark_of(error: &CompileError, texts: &Texts) -> Option<usize> {
    error.spans.iter().find_map(|(file, bytes)| {
        let (before, after) = texts.get(file)?.split_at_checked(bytes.start)?;
        let line = [before.rsplit('\n').next()?, after.split('\n').next()?].concat();
        line.split_once(MARK)?.1.split('(').next()?.parse().ok()
    })
}

#[test]
fn a_piece_that_fails_without_a_trace_costs_only_itself() {
    let kept = |count: usize, is_bad: fn(&usize) -> bool| {
        let (mut pieces, mut builds) = ((0..count).map(|id| (id, ())).collect(), 0);
        let built = keep_what_builds(&mut pieces, |pieces| {
            builds += 1;
            Ok(if pieces.keys().any(is_bad) { Err(String::new()) } else { Ok(pieces.len()) })
        });
        assert!(builds <= 3 + 2 * MOST_SPLITS && !pieces.keys().any(is_bad));
        built.unwrap()
    };
    assert_eq!(kept(700, |_| false), 700);
    assert_eq!(kept(700, |id| *id == 333), 699);
    assert_eq!(kept(16, |id| [0, 15].contains(id)), 14);
    assert!(kept(700, |id| (100..120).contains(id)) > 650);
    let error = keep_what_builds(&mut BTreeMap::from([(0, ())]), |_| Ok(Err::<(), _>("no linker".to_owned())));
    assert!(error.unwrap_err().to_string().ends_with("no linker"));
}
