//! Puts every mutant behind a switch, so that one build serves them all. It knows edits, not operators.

mod blame;
mod constness;
mod erasure;
mod hints;
mod outline;
mod place;
mod purity;
mod quotes;
mod record;
mod render;
pub mod runtime;
mod shape;
mod splice;
#[cfg(test)]
mod tests;
mod transparency;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;

pub use blame::CompileError;
pub use outline::Function;
pub use record::{LastCall, Record};

use crate::base::collections::grouped;
use crate::base::model::{Mutant, Outcome, Reason, Status, digest};
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax;
use erasure::Need;
use outline::{Entry, Markable, Outline};
use place::{Form, SwitchSite};
use quotes::Quote;
use transparency::Transparency;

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
    /// The code with mutants that is no function, by its marker.
    marked: BTreeMap<usize, Markable>,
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

/// How a function is instrumented.
#[derive(Default)]
struct Unit {
    probe: u32,
    probed: bool,
    /// Left as it is for one build, to find out whether it breaks that build.
    muted: bool,
    /// It is a `const fn` in the build too, and so holds nothing of ours but its marker.
    is_const: bool,
    must_stay_const: bool,
    /// Shows whether the build has the function.
    marker: Option<usize>,
    mutants: Vec<usize>,
}

struct Switch<'a> {
    mutant: &'a Mutant,
    function: Option<usize>,
    placement: Placement,
    /// The marker of the code around it.
    marker: Option<usize>,
    /// Has a marker of its own, because `cfg` or a macro may hide it and not its function.
    marks_itself: bool,
    /// Its code does its work during the build, so that no switch is to be expected.
    is_early: bool,
    /// Its edit lies in a macro's input, which every switch for it copies whole.
    copies_macro_call: bool,
}

impl Switch<'_> {
    /// Chooses the cheapest placement that is true to the literal edit. `text` is that of the function's file.
    fn place(&mut self, text: &str, function: &Function, site: Option<SwitchSite>, need: Option<Need>) {
        let edit = self.mutant.bytes.clone();
        let is_whole_body = edit == function.body && function.entry != Entry::Expression;
        // In a template, `1 $(+ $x)*` is one expression whose text has no end.
        let is_balanced = |site: &SwitchSite| !function.is_template || syntax::is_balanced(&text[site.range.clone()]);
        let site = site.filter(|site| !is_whole_body && site.range.start >= function.body.start && is_balanced(site));
        let statement = site.as_ref().and_then(|site| site.statement).filter(|start| *start > function.body.start);
        self.is_early = function.is_template;
        self.marks_itself = !is_whole_body && (function.has_cfg || site.as_ref().is_some_and(|site| site.is_in_macro));
        self.copies_macro_call = site.as_ref().is_some_and(|site| site.copies_macro_call);
        self.placement = match (need, site) {
            (Some(Need::LiteralEdit), _) => return self.give_up(unswitchable()),
            _ if is_whole_body && function.opaque => {
                // A `return` would give its iterator past the switch.
                if function.returns_early {
                    return self.give_up(unswitchable());
                }
                let form = Form::EmptyIterator;
                Placement::At(SwitchSite { range: edit, form, statement, is_in_macro: false, copies_macro_call: false })
            }
            _ if is_whole_body => Placement::Body { statement: None },
            (Some(Need::BodyCopy { statement: from }), _) => return self.copy_body(text, function, from.or(statement)),
            (None, Some(site)) if site.form != Form::Declaration => Placement::At(site),
            (None, _) => return self.copy_body(text, function, statement),
        };
    }

    /// Turns to a copy of the function's body. Its own marker, if it needs one, goes before `statement`.
    fn copy_body(&mut self, text: &str, function: &Function, statement: Option<usize>) {
        let before = &text[statement.unwrap_or(function.body.start)..self.mutant.bytes.end];
        if function.entry == Entry::EachSwitch || (self.marks_itself && before.contains("cfg(")) {
            return self.give_up(unswitchable());
        }
        self.placement = Placement::Body { statement };
    }

    fn give_up(&mut self, outcome: Outcome) {
        self.placement = Placement::Dropped(Box::new(outcome));
        self.marks_itself = false;
    }
}

fn evaluated_early() -> Outcome {
    Outcome::skipped(Reason::NeedsVerify, "the compiler evaluates this code")
}

fn unswitchable() -> Outcome {
    Outcome::skipped(Reason::NeedsVerify, "no run-time switch fits here")
}

enum Placement {
    At(SwitchSite),
    /// At the function's entry, with an edited copy of the whole body. Reach is noted at `statement`.
    Body {
        statement: Option<usize>,
    },
    Dropped(Box<Outcome>),
}

/// Whether `cfg` or a feature keeps a mutant's code from the compiler.
enum Presence {
    LeftOut,
    NotHidden,
    Unknown,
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
        if !numbers.values().copied().sorted().eq(0..numbers.len() as u32) {
            numbers.clear();
        }
        let by_file = grouped(mutants.iter().enumerate().map(|(index, mutant)| (&*mutant.file, index)));
        let indices_in = |source: &SourceFile| by_file.get(source.path.as_path()).map_or(&[][..], Vec::as_slice);
        let is_wanted = |source: &SourceFile| source.role != Role::Other || !indices_in(source).is_empty();
        let originals: HashMap<&Utf8Path, &str> =
            sources.iter().filter(|source| is_wanted(source)).map(|source| (&*source.path, &*source.text)).collect();
        let transparency = Transparency::new(sources);
        let analyse = |source: &&SourceFile| -> Analysis {
            let own: Vec<&Mutant> = indices_in(source).iter().map(|index| mutants[*index]).collect();
            match is_wanted(source).then(|| syntax::parse(&source.text)) {
                Some(Ok(parsed)) => Analysis {
                    outline: outline::outline(source, &parsed, &own, &transparency),
                    sites: place::sites(&parsed, &own, &transparency),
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
            placement: Placement::Dropped(Box::new(evaluated_early())),
            marker: None,
            marks_itself: false,
            is_early: true,
            copies_macro_call: false,
        };
        let switches: Vec<Switch> = mutants.iter().map(unplaced).collect();
        let mut schemata =
            Schemata { files: Vec::new(), functions: Vec::new(), units: Vec::new(), by_probe: Vec::new(), switches };
        let early_code: Vec<_> = analyses.iter().map(|analysis| analysis.outline.evaluated_early.clone()).collect();
        for (source, analysis) in sources.iter().zip(analyses) {
            schemata.add(source, analysis, indices_in(source), numbers);
        }
        let mut early_calls = Vec::new();
        if schemata.without_const().any(|function| !schemata.units[function].mutants.is_empty()) {
            for (source, ranges) in sources.iter().zip(early_code) {
                early_calls.extend(ranges.into_iter().flat_map(|range| constness::calls_in(&source.text[range])));
                early_calls.extend(constness::calls_in_doctests(&source.text));
            }
        }
        schemata.keep_const_for(&early_calls);
        schemata.by_probe = vec![None; numbers.len()];
        for (index, unit) in schemata.units.iter().enumerate() {
            schemata.by_probe[unit.probe as usize] = Some(index);
        }
        schemata
    }

    fn add(
        &mut self,
        source: &'a SourceFile,
        Analysis { mut outline, mut sites, quotes }: Analysis,
        mutants: &[usize],
        numbers: &mut ProbeNumbers,
    ) {
        let first = self.functions.len();
        for function in &outline.functions {
            let next = numbers.len() as u32;
            let probe = *numbers.entry(function.key.clone()).or_insert(next);
            self.units.push(Unit { probe, probed: true, ..Unit::default() });
        }
        let mut markers: BTreeMap<usize, usize> = BTreeMap::new();
        for (local, &index) in mutants.iter().enumerate() {
            let switch = &mut self.switches[index];
            let edit = &switch.mutant.bytes;
            let holds = |range: &Range<usize>| range.start <= edit.start && edit.end <= range.end;
            let before = outline.functions.partition_point(|function| function.body.start <= edit.start);
            let around = outline.functions[..before].iter().rposition(|function| holds(&function.body));
            let marking = around.filter(|at| outline.functions[*at].entry != Entry::EachSwitch);
            let is_inner = |range: &Range<usize>, function: Option<usize>| {
                holds(range) && function.is_none_or(|at| range.start > outline.functions[at].body.start)
            };
            switch.marker = match outline.markables.iter().rposition(|code| is_inner(code.range(), marking)) {
                Some(markable) => Some(*markers.entry(markable).or_insert(index)),
                None => marking.map(|at| *self.units[first + at].marker.get_or_insert(index)),
            };
            if let Some(at) = around.filter(|_| !outline.evaluated_early.iter().any(|early| is_inner(early, around))) {
                let function = &outline.functions[at];
                self.units[first + at].mutants.push(index);
                switch.function = Some(first + at);
                switch.place(&source.text, function, sites.remove(&local), outline.needs.remove(&local));
            }
        }
        let marked = markers.into_iter().map(|(at, marker)| (marker, outline.markables[at].clone())).collect();
        self.functions.extend(outline.functions);
        let functions = first..self.functions.len();
        self.files.push(File { source, skeleton: outline.skeleton, functions, marked, quotes, regions: Vec::new() });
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
        let presence = match compiled.files.contains(&switch.mutant.file) {
            true => self.presence_by_markers(mutant, compiled),
            false => self.presence_of_missing_file(&switch.mutant.file, compiled),
        };
        match (self.dropped(mutant), presence) {
            (Some(outcome), _) if outcome.status == Status::Unviable => Some(outcome.clone()),
            (_, Presence::LeftOut) => {
                Some(Outcome::new(Status::NotCompiled, None).explained("`cfg` or a feature leaves this code out"))
            }
            (None, Presence::Unknown) => Some(Outcome::skipped(
                Reason::NeedsVerify,
                "the build does not show whether `cfg` leaves this code out",
            )),
            (outcome, _) => outcome.cloned(),
        }
    }

    fn presence_by_markers(&self, mutant: usize, compiled: &Compiled) -> Presence {
        let switch = &self.switches[mutant];
        // A marker's number is that of a mutant in the code that it marks.
        let is_written = |marker: &usize| {
            let mut files = self.files.iter().filter(|file| file.source.path == switch.mutant.file);
            files.any(|file| {
                let mut units = self.units[file.functions.clone()].iter();
                file.marked.contains_key(marker)
                    || units.any(|it| it.marker == Some(*marker) && (it.probed || it.is_const))
            })
        };
        let own = switch.marks_itself.then(|| self.own_marker(mutant));
        let is_missing = |marker: &usize| !compiled.markers.contains(marker);
        match own.filter(is_missing).or(switch.marker.filter(is_missing).filter(is_written)) {
            Some(_) => Presence::LeftOut,
            None => Presence::NotHidden,
        }
    }

    /// A file is missing from a build because of `cfg`, or because no test needs its crate.
    fn presence_of_missing_file(&self, path: &Utf8Path, compiled: &Compiled) -> Presence {
        let sources = || self.files.iter().map(|file| file.source);
        let Some(source) = sources().find(|source| source.path == path && source.conditional) else {
            return Presence::NotHidden;
        };
        let crate_of = |source: &'a SourceFile| (source.packages.first(), source.module.split("::").next());
        let mut siblings = sources().filter(|other| crate_of(other) == crate_of(source));
        // A crate whose root is conditional has `required-features`, or a `#![cfg]`.
        let proves_it = |other: &SourceFile| {
            compiled.files.contains(&other.path)
                || (other.conditional && !other.module.contains("::") && !compiled.files.is_empty())
        };
        if siblings.any(proves_it) { Presence::LeftOut } else { Presence::Unknown }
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
    pub fn is_evaluated_early(&self, mutant: usize) -> bool {
        self.switches[mutant].is_early && self.dropped(mutant).is_some()
    }

    /// Whether a mutant lies outside every function, in a place that takes no marker, such as a type or an `impl`'s macro.
    pub fn is_unmarked(&self, mutant: usize, compiled: &Compiled) -> bool {
        let switch = &self.switches[mutant];
        switch.function.is_none() && switch.marker.is_none_or(|marker| !compiled.markers.contains(&marker))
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

    /// The probe of the function that holds a mutant, unless that is built without one.
    pub fn probe_of(&self, mutant: usize) -> Option<u32> {
        self.switches[mutant].function.and_then(|function| self.probe_at(function))
    }

    /// The probe of the function at this index in `functions`, unless it had to be built without one.
    pub fn probe_at(&self, function: usize) -> Option<u32> {
        self.units[function].probed.then_some(self.units[function].probe)
    }

    /// The probes that report every entry into their functions.
    pub fn entry_probes(&self) -> impl Iterator<Item = u32> {
        let reports = |(function, unit): &(&Function, &Unit)| {
            unit.probed && !unit.is_const && !function.is_template && function.entry != Entry::EachSwitch
        };
        self.functions.iter().zip(&self.units).filter(reports).map(|(_, unit)| unit.probe)
    }

    /// For a mutant that no test has been seen to come near.
    pub fn drop_unreached(&mut self, mutant: usize) {
        self.switches[mutant].give_up(Outcome::new(Status::NoCoverage, None));
    }

    /// Whether the function at this index is a `const fn` in the build, and so can have no effect outside.
    pub fn is_const(&self, function: usize) -> bool {
        self.units[function].is_const
    }

    /// Digest of all the code whose use no probe can see. The bodies in files for which `whole` holds are part of it.
    pub fn skeleton(&self, whole: impl Fn(&SourceFile) -> bool) -> String {
        let parts = self.files.iter().flat_map(|file| {
            let unseen = file.functions.clone().filter(|index| !self.units[*index].probed || whole(file.source));
            let bodies: Vec<&str> = unseen.map(|index| self.functions[index].digest.as_str()).collect();
            // A template reports its use only from its switches, so what a test was seen to enter depends on them.
            let templates = file.functions.clone().filter(|index| self.functions[*index].is_template);
            let switches =
                templates.flat_map(|index| &self.units[index].mutants).map(|it| &*self.switches[*it].mutant.id);
            let quoted = file.quotes.iter().map(|quote| quote.literal.as_str());
            [file.source.path.as_str(), file.skeleton.as_str()].into_iter().chain(bodies).chain(switches).chain(quoted)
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
