//! Builds the schemata with generated code added, and finds out which of that code the compiler refuses.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use anyhow::{Result, anyhow};
use camino::Utf8PathBuf;

use crate::rust::compile::{Builder, TestBinary, TriedTexts};
use crate::rust::schemata::{CompileError, Schemata};

pub type Texts = BTreeMap<Utf8PathBuf, String>;

pub struct Built {
    pub binaries: Vec<TestBinary>,
    pub warnings: Vec<Warning>,
}

/// A warning about a piece, with the code that it points at.
pub struct Warning {
    pub piece: usize,
    pub lint: String,
    pub code: String,
}

/// Of the pieces that one error names, the first with the highest `id / RANK` is left out.
pub const RANK: usize = 100_000_000;
/// Followed by an id and `*/`.
const OPENING: &str = "/*deployproof piece ";
const CLOSING: &str = "/*deployproof piece end*/";

/// `code` as the piece with this id. Pieces may nest.
pub fn marked(id: usize, code: &str) -> String {
    format!("{OPENING}{id}*/{code}{CLOSING}")
}

/// How often a set of pieces is halved to find those that fail. After that, a set that fails is left out whole.
const MOST_SPLITS: usize = 10;

/// What builds one package with our code in it.
pub struct Harness<'a, 's> {
    pub builder: Builder<'a>,
    pub schemata: &'a mut Schemata<'s>,
    pub package: &'a str,
}

impl Harness<'_, '_> {
    /// Builds as many of the `pieces` as it can, and removes the others. `extend` adds their code, `marked`.
    pub fn build<T>(
        &mut self,
        targets: &[String],
        pieces: &mut BTreeMap<usize, T>,
        extend: impl Fn(&mut Texts, &BTreeMap<usize, T>) -> Result<()>,
    ) -> Result<Built> {
        let Harness { builder, schemata, package } = self;
        keep_what_builds(pieces, |pieces| {
            loop {
                let mut texts = schemata.render();
                extend(&mut texts, pieces)?;
                let TriedTexts { binaries, errors, warnings, cause } = builder.try_texts(&texts, package, targets)?;
                let marks: BTreeMap<_, _> = texts.iter().map(|(file, text)| (file, Marks::of(text))).collect();
                let piece_at = |(file, bytes): &(Utf8PathBuf, Range<usize>)| marks.get(file)?.piece_at(bytes.start);
                if let Some(binaries) = binaries {
                    let warning = |warning: &CompileError| {
                        let (span, lint) = (warning.spans.first()?, warning.code.clone().unwrap_or_default());
                        let code = texts[&span.0].get(span.1.clone())?.to_owned();
                        Some(Warning { piece: piece_at(span)?, lint, code })
                    };
                    return Ok(Ok(Built { binaries, warnings: warnings.iter().filter_map(warning).collect() }));
                }
                let (mut refused, mut others) = (BTreeSet::new(), Vec::new());
                for mut error in errors {
                    tracing::debug!("refused: {}", error.message);
                    if let Some(piece) = error.spans.iter().rev().filter_map(piece_at).max_by_key(|id| id / RANK) {
                        refused.insert(piece);
                        continue;
                    }
                    for (file, bytes) in &mut error.spans {
                        let added = marks.get(file).map_or(0, |marks| marks.added_before(bytes.start));
                        *bytes = bytes.start - added..bytes.end - added;
                    }
                    others.push(error);
                }
                let before = pieces.len();
                pieces.retain(|id, _| !refused.contains(id));
                if !schemata.handle_errors(&others) && pieces.len() == before {
                    return Ok(Err(cause));
                }
            }
        })
    }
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

/// The pieces in one text, an inner one before the one around it, each with how deep it lies.
struct Marks(Vec<(Range<usize>, usize, usize)>);

impl Marks {
    fn of(text: &str) -> Marks {
        let (mut open, mut pieces) = (Vec::new(), Vec::new());
        for (at, _) in text.match_indices(OPENING) {
            match text[at + OPENING.len()..].split('*').next().and_then(|id| id.parse::<usize>().ok()) {
                Some(id) => open.push((at, id)),
                None => pieces.extend(open.pop().map(|(start, id)| (start..at + CLOSING.len(), id, open.len()))),
            }
        }
        Marks(pieces)
    }

    fn piece_at(&self, byte: usize) -> Option<usize> {
        self.0.iter().find(|(bytes, ..)| bytes.contains(&byte)).map(|(_, id, _)| *id)
    }

    fn added_before(&self, byte: usize) -> usize {
        self.0.iter().filter(|(bytes, _, depth)| *depth == 0 && bytes.end <= byte).map(|(bytes, ..)| bytes.len()).sum()
    }
}

#[test]
fn a_place_belongs_to_the_innermost_piece() {
    let text = format!("A{}B", marked(1, &format!("C{}D", marked(2, "E"))));
    let marks = Marks::of(&text);
    let at = |letter: char| text.find(letter).unwrap();
    assert_eq!(['A', 'C', 'E', 'D', 'B'].map(|it| marks.piece_at(at(it))), [None, Some(1), Some(2), Some(1), None]);
    assert_eq!(at('B') - marks.added_before(at('B')), 1);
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
