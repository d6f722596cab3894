//! Puts every mutant behind a switch, so that one build serves them all. It knows edits, not operators.

mod blame;
mod hints;
mod outline;
mod place;
mod quotes;
mod record;
mod render;
pub mod runtime;
mod shape;
mod splice;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

pub use blame::CompileError;
pub use outline::Function;
pub use record::{LastCall, Record};

use crate::base::model::{Mutant, Outcome, Reason, Status, digest};
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax;
use outline::Outline;
use place::{Form, SwitchSite};
use quotes::Quote;

/// Starts the names of the variables by which a build shows which code `cfg` let through.
pub const MARKER_PREFIX: &str = "__DEPLOYPROOF_COMPILED_";

/// The number of each function's probe, by its key. Numbers last from run to run, so that editing one function
/// changes no other function's text.
pub type ProbeNumbers = BTreeMap<String, u32>;

/// Mutants are known by their index in the list given to `new`. A switch's number is that index plus one.
pub struct Schemata<'a> {
    files: Vec<File<'a>>,
    functions: Vec<Function>,
    /// One for each function.
    units: Vec<Unit>,
    /// The function behind each probe number.
    by_probe: Vec<Option<usize>>,
    switches: Vec<Switch<'a>>,
}

struct File<'a> {
    source: &'a SourceFile,
    skeleton: String,
    functions: Range<usize>,
    /// Constants that hold mutants: their range, the place for a first statement, and their marker.
    marked_constants: Vec<(Range<usize>, Option<usize>, usize)>,
    quotes: Vec<Quote>,
    /// Of the text that was rendered last.
    regions: Vec<(Range<usize>, splice::Owner)>,
}

/// What is found in one file by itself.
#[derive(Default)]
struct Analysis {
    outline: Outline,
    /// By the mutant's position among the file's.
    sites: HashMap<usize, SwitchSite>,
    quotes: Vec<Quote>,
}

struct Unit {
    probe: u32,
    probed: bool,
    /// Left as it is for one build, to find out whether it breaks that build.
    muted: bool,
    mutants: Vec<usize>,
}

struct Switch<'a> {
    mutant: &'a Mutant,
    function: Option<usize>,
    placement: Placement,
    /// The marker of the code around it.
    marker: Option<usize>,
    /// Has a marker of its own, because `cfg` may hide it and not its function.
    marks_itself: bool,
}

enum Placement {
    At(SwitchSite),
    /// At the function's entry, with an edited copy of the whole body. Reach is noted at `statement`.
    Body {
        statement: Option<usize>,
    },
    Dropped(Box<Outcome>),
}

/// What a build was seen to contain.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// From the root.
    pub files: BTreeSet<Utf8PathBuf>,
    /// Those of them that are part of a build script.
    pub script_files: BTreeSet<Utf8PathBuf>,
    pub markers: BTreeSet<usize>,
}

impl<'a> Schemata<'a> {
    pub fn new(sources: &[&'a SourceFile], mutants: &[&'a Mutant], numbers: &mut ProbeNumbers) -> Schemata<'a> {
        // A damaged table would give two functions one number.
        if !numbers.values().copied().collect::<BTreeSet<u32>>().into_iter().eq(0..numbers.len() as u32) {
            numbers.clear();
        }
        let mut by_file: HashMap<&Utf8Path, Vec<usize>> = HashMap::new();
        for (index, mutant) in mutants.iter().enumerate() {
            by_file.entry(&mutant.file).or_default().push(index);
        }
        let indices_in = |source: &SourceFile| by_file.get(source.path.as_path()).map_or(&[][..], Vec::as_slice);
        let is_wanted = |source: &SourceFile| source.role != Role::Other || !indices_in(source).is_empty();
        let originals: HashMap<&Utf8Path, &str> =
            sources.iter().filter(|source| is_wanted(source)).map(|source| (&*source.path, &*source.text)).collect();
        let analyse = |source: &&SourceFile| -> Analysis {
            let own: Vec<&Mutant> = indices_in(source).iter().map(|index| mutants[*index]).collect();
            match is_wanted(source).then(|| syntax::parse(&source.text)) {
                Some(Ok(parsed)) => Analysis {
                    outline: outline::outline(source, &parsed),
                    sites: place::sites(&parsed, &own),
                    quotes: quotes::find(source, &parsed, &originals),
                },
                _ => Analysis {
                    outline: Outline { skeleton: digest([&*source.text]), ..Outline::default() },
                    ..Analysis::default()
                },
            }
        };
        let analyses: Vec<Analysis> = sources.par_iter().map(analyse).collect();

        let unplaced = |mutant: &&'a Mutant| Switch {
            mutant,
            function: None,
            placement: Placement::Dropped(Box::new(Outcome::skipped(
                Reason::NeedsVerify,
                "the compiler evaluates this code",
            ))),
            marker: None,
            marks_itself: false,
        };
        let switches: Vec<Switch> = mutants.iter().map(unplaced).collect();
        let mut schemata =
            Schemata { files: Vec::new(), functions: Vec::new(), units: Vec::new(), by_probe: Vec::new(), switches };
        for (source, analysis) in sources.iter().zip(analyses) {
            schemata.add(source, analysis, indices_in(source), numbers);
        }
        schemata.by_probe = vec![None; numbers.len()];
        for (index, unit) in schemata.units.iter().enumerate() {
            schemata.by_probe[unit.probe as usize] = Some(index);
        }
        schemata
    }

    fn add(
        &mut self,
        source: &'a SourceFile,
        Analysis { outline, mut sites, quotes }: Analysis,
        mutants: &[usize],
        numbers: &mut ProbeNumbers,
    ) {
        let first = self.functions.len();
        for function in &outline.functions {
            let next = numbers.len() as u32;
            let probe = *numbers.entry(function.key.clone()).or_insert(next);
            self.units.push(Unit { probe, probed: true, muted: false, mutants: Vec::new() });
        }
        let mut marked: BTreeMap<usize, usize> = BTreeMap::new();
        for (local, &index) in mutants.iter().enumerate() {
            let switch = &mut self.switches[index];
            let holds =
                |range: &Range<usize>| range.start <= switch.mutant.bytes.start && switch.mutant.bytes.end <= range.end;
            let before = outline.functions.partition_point(|function| function.body.start <= switch.mutant.bytes.start);
            let function = outline.functions[..before].iter().rposition(|function| holds(&function.body));
            let is_early = |function: &Function| {
                outline.evaluated_early.iter().any(|early| holds(early) && early.start > function.body.start)
            };
            match function.map(|at| (first + at, &outline.functions[at])) {
                Some((at, function)) if !is_early(function) => {
                    let site = sites.remove(&local).filter(|site| site.range.start >= function.body.start);
                    self.units[at].mutants.push(index);
                    switch.function = Some(at);
                    switch.marker = self.units[at].mutants.first().copied();
                    switch.marks_itself = function.has_cfg && site.is_some();
                    switch.placement = site.map_or(Placement::Body { statement: None }, Placement::At);
                }
                _ => {
                    let constant = outline.constants.iter().rposition(|(range, _)| holds(range));
                    switch.marker = constant.map(|constant| *marked.entry(constant).or_insert(index));
                }
            }
        }
        let constant =
            |(at, marker): (usize, usize)| (outline.constants[at].0.clone(), outline.constants[at].1, marker);
        let marked_constants = marked.into_iter().map(constant).collect();
        self.functions.extend(outline.functions);
        let functions = first..self.functions.len();
        self.files.push(File {
            source,
            skeleton: outline.skeleton,
            functions,
            marked_constants,
            quotes,
            regions: Vec::new(),
        });
    }

    /// The instrumented text of every file, by path from the root.
    pub fn render(&mut self) -> BTreeMap<Utf8PathBuf, String> {
        let rendered: Vec<_> = self.files.par_iter().map(|file| render::render(self, file)).collect();
        let mut texts: BTreeMap<Utf8PathBuf, String> = BTreeMap::new();
        for (file, (text, regions)) in self.files.iter_mut().zip(rendered) {
            file.regions = regions;
            texts.insert(file.source.path.clone(), text);
        }
        texts
    }

    /// The verdict on a mutant that has no switch in the build, given all that was compiled.
    pub fn verdict_without_tests(&self, mutant: usize, compiled: &Compiled) -> Option<Outcome> {
        let switch = &self.switches[mutant];
        let marked = switch.function.is_none_or(|function| self.units[function].probed);
        let markers =
            switch.marker.filter(|_| marked).into_iter().chain(switch.marks_itself.then(|| self.own_marker(mutant)));
        let hidden = if compiled.files.contains(&switch.mutant.file) {
            !markers.into_iter().all(|marker| compiled.markers.contains(&marker))
        } else {
            // A file that `cfg` does not hide is only missing from the build if no test needs it.
            self.files.iter().any(|file| file.source.path == switch.mutant.file && file.source.conditional)
        };
        match self.dropped(mutant) {
            Some(outcome) if !hidden || outcome.status == Status::Unviable => Some(outcome.clone()),
            _ => hidden
                .then(|| Outcome::new(Status::NotCompiled, None).explained("`cfg` or a feature leaves this code out")),
        }
    }

    /// Apart from the markers of functions and constants, which are the indices of their first mutants.
    fn own_marker(&self, mutant: usize) -> usize {
        self.switches.len() + mutant
    }

    /// Why a mutant has no switch, if it has none.
    pub fn dropped(&self, mutant: usize) -> Option<&Outcome> {
        if let Placement::Dropped(outcome) = &self.switches[mutant].placement { Some(outcome) } else { None }
    }

    /// Whether a mutant has no switch because its code does its work during the build, as a constant's does. An audit
    /// leaves these out by design. False for a mutant whose switch merely failed.
    #[allow(dead_code)]
    pub fn is_evaluated_early(&self, mutant: usize) -> bool {
        self.switches[mutant].function.is_none()
    }

    /// The text of the comparison that a mutant changes.
    pub fn comparison(&self, mutant: usize) -> Option<&str> {
        let switch = &self.switches[mutant];
        let Placement::At(SwitchSite { range, form: Form::Operands { compares: true, .. }, .. }) = &switch.placement
        else {
            return None;
        };
        Some(&self.files.iter().find(|file| file.source.path == switch.mutant.file)?.source.text[range.clone()])
    }

    /// Gives up a mutant's switch, for a reason that is already known.
    pub fn drop_switch(&mut self, mutant: usize, outcome: Outcome) {
        self.switches[mutant].placement = Placement::Dropped(Box::new(outcome));
    }

    pub fn mutant(&self, mutant: usize) -> &'a Mutant {
        self.switches[mutant].mutant
    }

    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    pub fn probe_count(&self) -> usize {
        self.by_probe.len()
    }

    pub fn switch_count(&self) -> usize {
        self.switches.len()
    }

    pub fn function_of(&self, probe: u32) -> Option<&Function> {
        Some(&self.functions[(*self.by_probe.get(probe as usize)?)?])
    }

    /// The probe of the function that holds a mutant.
    pub fn probe_of(&self, mutant: usize) -> Option<u32> {
        self.switches[mutant].function.map(|function| self.units[function].probe)
    }

    /// The probe of the function at this index in `functions`, unless it had to be built without one.
    pub fn probe_at(&self, function: usize) -> Option<u32> {
        self.units[function].probed.then_some(self.units[function].probe)
    }

    /// Digest of all the code whose use no probe can see. The bodies in files for which `whole` holds are part of it.
    pub fn skeleton(&self, whole: impl Fn(&SourceFile) -> bool) -> String {
        let parts = self.files.iter().flat_map(|file| {
            let unseen = file.functions.clone().filter(|index| !self.units[*index].probed || whole(file.source));
            let bodies: Vec<&str> = unseen.map(|index| self.functions[index].digest.as_str()).collect();
            let quoted = file.quotes.iter().map(|quote| quote.literal.as_str());
            [file.source.path.as_str(), file.skeleton.as_str()].into_iter().chain(bodies).chain(quoted)
        });
        digest(parts)
    }

    /// Leaves the functions from index `first` on as they are, to learn whether one of them breaks the build.
    pub fn disable_from(&mut self, first: usize) {
        for (index, unit) in self.units.iter_mut().enumerate() {
            unit.muted = index >= first;
        }
    }
}
