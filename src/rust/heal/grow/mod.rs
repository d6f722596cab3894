//! Grows a package's existing tests: copies the nearest, varies them, and cuts each down to what its kill needs.
//!
//! The copies are built twice. The first run shows the types of their variables, and the second build adds calls on those.

mod additions;
mod arguments;
mod assertions;
mod cut;
mod instrument;
mod prove;
mod runs;
#[allow(dead_code, clippy::uninlined_format_args, clippy::unnecessary_map_or)]
// Only generated code calls it, on any edition.
mod runtime;
#[cfg(target_os = "linux")]
mod server;
mod suite;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::harness_build::{Harness, Texts, marked};
use super::healer::HealContext;
use super::names::Names;
use super::{dictionary, expected, format, place, trial};
use crate::base::collections::grouped;
use crate::base::model::{Judged, Mutant, MutantIndex, SynthesizedTest};
use crate::base::text::with_additions;
use crate::heal::caution::Caution;
use crate::heal::find::Find;
use crate::heal::random::form_of;
use crate::heal::template::{Part, StepKind, Template};
use crate::heal::{Healing, naming, search, wording};
use crate::rust::project::SourceFile;
use crate::rust::testing::RustTest;
use additions::Interface;
use arguments::Variable;
use assertions::Assertions;
use cut::Frame;
use instrument::Piece;
use prove::Candidate;
use runs::{Runs, Survey};
use suite::BarredFunction;
use write::Writer;

/// An existing test that is being grown.
pub struct Copy<'a> {
    source: &'a SourceFile,
    /// Its origin's, within that file.
    path: String,
    /// Cargo's arguments for the targets that have it.
    targets: Vec<String>,
    /// Whether it is a unit test, which can call private items.
    is_inside: bool,
    template: Template,
    frame: Frame,
    /// The added steps that use a variable up.
    last_steps: BTreeSet<usize>,
    survey: Survey,
    /// The probes of the functions that its variants must not enter.
    barred: Vec<u32>,
}

pub struct Grower<'a, 'l> {
    context: &'a HealContext<'a, 'l>,
    names: &'a Names<'a>,
    survivors: &'a BTreeMap<MutantIndex, &'a Mutant>,
    copies: Vec<Copy<'a>>,
}

#[derive(Default)]
pub struct Growth {
    /// Its `unhealed` are the differences that were found and refused.
    pub healing: Healing,
    /// Tests that need nothing of their origin, so that a test made from nothing does as well.
    pub plain: Healing,
    /// The ids of the survivors that some variant ran.
    pub reached: BTreeSet<String>,
}

impl Copy<'_> {
    /// Takes in its first run: what it uses, the types of its literals, and the calls that its variables allow.
    fn learn(&mut self, survey: Survey, interface: &Interface, barred: &[BarredFunction]) {
        let showing = &survey.showing;
        let is_entered = |it: &&BarredFunction| showing.observed.trace.functions.iter().any(|id| id.0 == it.probe);
        let used = barred.iter().filter(is_entered).map(|it| it.caution.max(Caution::Unknown));
        let caution = used.chain(survey.needs_network.then_some(Caution::Places)).fold(self.template.caution, Ord::max);
        let is_new = |it: &&BarredFunction| caution == Caution::Pure || it.goes_far || it.caution > caution;
        self.barred = barred.iter().filter(|it| !is_entered(it) && is_new(it)).map(|it| it.probe).collect();
        self.template.caution = caution;
        for (index, slot) in self.template.slots.iter_mut().enumerate() {
            slot.form = showing.slot_types.get(&index).and_then(|name| form_of(name));
        }
        if !self.frame.is_macro {
            let named = showing.variables(&self.template).into_iter().filter(|(name, _)| !name.starts_with('_'));
            interface.extend(self, &Vec::from_iter(named.filter_map(|(name, ty)| Variable::new(&name, ty))));
        }
        self.survey = survey;
    }

    /// What did not compile cannot be varied. `index` is this copy's.
    fn fix_refused(&mut self, index: usize, refused: &BTreeSet<usize>) {
        for step in 0..self.template.steps.len() {
            if refused.contains(&Piece::of_step(self, step).id(index)) {
                self.template.fix(step);
            }
        }
        for (at, slot) in self.template.slots.iter_mut().enumerate() {
            slot.form.take_if(|_| refused.contains(&Piece::Slot(at).id(index)));
        }
    }

    /// Lets a call change the variable. The compiler will say if none does.
    fn make_mutable(&mut self, name: &str) {
        let binding =
            self.template.steps.iter_mut().rfind(|it| matches!(&it.kind, StepKind::Binding(names) if names == &[name]));
        if let Some(Part::Text(start)) = binding.and_then(|step| step.code.0.first_mut())
            && start.starts_with(&format!("let {name}"))
        {
            start.insert_str("let ".len(), "mut ");
        }
    }
}

impl<'a, 'l> Grower<'a, 'l> {
    /// `names` are those of the package's library, or else of a binary.
    pub fn new(
        context: &'a HealContext<'a, 'l>,
        names: &'a Names<'a>,
        survivors: &'a BTreeMap<MutantIndex, &'a Mutant>,
    ) -> Self {
        let judged = context.judged;
        let is_open = |judged: &&Judged| survivors.values().any(|mutant| mutant.id == judged.mutant.id);
        let open: Vec<&Judged> = judged.iter().copied().filter(is_open).collect();
        Grower { context, names, copies: suite::nearest(context, &open, judged), survivors }
    }

    pub fn run(mut self, harness: &mut Harness, budget: Duration) -> Result<Growth> {
        if self.copies.is_empty() {
            return Ok(Growth::default());
        }
        let (context, launcher) = (self.context, self.context.launcher);
        context.watch.phase("Building copies of the nearest tests", None);
        let files = Vec::from_iter(context.own_files());
        let interface = Interface::of(&files, &Vec::from_iter(self.survivors.values().copied()));
        let (mut refused, mut surveyed) = (BTreeSet::new(), Vec::new());
        let mut tests = self.build(harness, &mut refused)?;
        tests.retain(|index, _| *index < self.copies.len());
        let timeout = context.settings.run.timeout;
        let survey = |worker, (index, test): &(usize, RustTest)| {
            Ok((*index, runs::survey(trial::Explorer(launcher, worker), test, timeout)?))
        };
        let barred = suite::barred_functions(context, harness.schemata)?;
        for (index, survey) in launcher.pool.map(&Vec::from_iter(tests), survey)? {
            surveyed.extend(survey.is_some().then_some(index));
            match survey {
                Some(survey) => self.copies[index].learn(survey, &interface, &barred),
                None => _ = refused.insert(Piece::Whole.id(index)),
            }
        }
        let tests = self.build(harness, &mut refused)?;
        surveyed.retain(|index| tests.contains_key(index));
        surveyed.iter().for_each(|&index| self.copies[index].fix_refused(index, &refused));

        context.watch.phase("Growing the nearest tests", None);
        let assertions = &Assertions {
            writable: expected::writable_types(self.names),
            fields: interface.fields,
            pins_error_text: context.pins_error_text(),
        };
        let runs = Runs {
            launcher,
            sandbox: context.sandbox.folder(),
            assertions,
            copies: &self.copies,
            tests,
            #[cfg(target_os = "linux")]
            servers: (0..launcher.pool.size()).map(|_| Default::default()).collect(),
        };
        let dictionary = dictionary::Dictionary::of(context);
        let with_literals = |index: usize| {
            let visits = &self.copies[index].survey.showing.observed.trace.visits;
            let reached = visits.iter().filter_map(|it| self.survivors.get(&it.mutant));
            let near = reached.chain(self.survivors.values().take(8));
            let bodies: BTreeSet<&str> = near.filter_map(|it| context.body_around(harness.schemata, it)).collect();
            (index, dictionary.random(bodies))
        };
        let templates = surveyed.into_iter().map(with_literals);
        let grown = search::search(&runs, &launcher.pool, self.survivors, templates, budget)?;

        drop(runs);
        let mut growth = Growth::default();
        growth.reached.extend(grown.reached.iter().map(|mutant| self.survivors[mutant].id.clone()));
        let mut candidates = Vec::new();
        for (at, find) in grown.finds.iter().enumerate() {
            let writer = self.writer(assertions, find);
            let krate = if writer.copy.is_inside { "crate" } else { self.names.modules[0].file.source.module.as_str() };
            let needs_network = writer.copy.survey.needs_network;
            let candidate = |draft| Candidate { find: at, draft, kills: find.kills.clone(), needs_network };
            candidates.extend(writer.drafts(krate).into_iter().map(candidate));
        }
        if !candidates.is_empty() {
            context.watch.phase("Proving the tests", None);
            for proved in prove::prove(&self, harness, &grown.finds, candidates)? {
                self.write_up(self.writer(assertions, &grown.finds[proved.find]), proved, &mut growth);
            }
            let tests = growth.healing.tests.iter_mut().chain(&mut growth.plain.tests);
            format::format(context, tests, context.package.edition.as_str())?;
        }
        for (mutant, reason) in grown.refusals(|find| self.writer(assertions, find).summary()) {
            growth.healing.leave(Some(self.survivors[&mutant]).filter(|it| !growth.plain.covers(it)), &reason);
        }
        Ok(growth)
    }

    fn writer<'w>(&'w self, assertions: &'w Assertions, find: &'w Find) -> Writer<'w> {
        Writer { names: self.names, assertions, copy: &self.copies[find.template], find }
    }

    /// Builds the copies, and gives the test of each by its index. `refused` gains the pieces that do not compile.
    fn build(&self, harness: &mut Harness, refused: &mut BTreeSet<usize>) -> Result<BTreeMap<usize, RustTest>> {
        let live: Vec<usize> =
            (0..self.copies.len()).filter(|index| !refused.contains(&Piece::Whole.id(*index))).collect();
        let mut all = BTreeSet::new();
        for (&index, copy) in live.iter().map(|index| (index, &self.copies[*index])) {
            let steps = (0..copy.template.steps.len()).map(|step| Piece::of_step(copy, step));
            let slots = (0..copy.template.slots.len()).map(Piece::Slot);
            all.extend(steps.chain(slots).chain([Piece::Whole, Piece::Server]).map(|piece| piece.id(index)));
        }
        if all.is_empty() {
            return Ok(BTreeMap::new());
        }
        let mut pieces: BTreeMap<usize, ()> = all.difference(refused).map(|id| (*id, ())).collect();
        let extend = |texts: &mut Texts, pieces: &BTreeMap<usize, ()>| {
            let mut modules = BTreeSet::new();
            let whole = live.iter().copied().filter(|index| pieces.contains_key(&Piece::Whole.id(*index)));
            let text = |index: usize| {
                let copy = &self.copies[index];
                let is_first =
                    modules.insert((&copy.source.path, copy.path.rsplit_once("::").map(|(module, _)| module)));
                let runtime =
                    if is_first { marked(Piece::Whole.id(index), &instrument::runtime()) } else { String::new() };
                (index, runtime + &instrument::instrumented(index, copy, pieces))
            };
            self.insert(texts, whole.map(text))
        };
        let targets = self.targets(live.iter().copied());
        let built = harness.build(&targets, &mut pieces, extend)?;
        refused.extend(all.into_iter().filter(|id| !pieces.contains_key(id)));
        trial::marked_tests(self.context.launcher, built.binaries)
    }

    fn targets(&self, copies: impl Iterator<Item = usize>) -> Vec<String> {
        copies.flat_map(|copy| self.copies[copy].targets.clone()).sorted().dedup().collect()
    }

    /// Puts each text right after the origin of the copy with that index.
    fn insert(&self, texts: &mut Texts, added: impl Iterator<Item = (usize, String)>) -> Result<()> {
        let added = added.map(|(index, text)| (&self.copies[index].source.path, (&self.copies[index], text)));
        for (file, added) in grouped(added) {
            let text = texts.entry(file.clone()).or_insert_with(|| added[0].0.source.text.to_string());
            let mut additions = Vec::new();
            for (path, end) in place::test_ends(text)? {
                additions.extend(added.iter().filter(|(copy, _)| copy.path == path).map(|it| (end, it.1.clone())));
            }
            *text = with_additions(text, additions);
        }
        Ok(())
    }

    fn write_up(&self, writer: Writer, Candidate { draft, kills, .. }: Candidate, growth: &mut Growth) {
        let (Writer { copy, find, .. }, mutant) = (&writer, self.survivors[&kills[0]]);
        let names = find.names(
            &copy.template,
            (mutant, self.context.source_of(mutant)),
            &find.original().shown,
            |slot, value| writer.spell(slot, value),
        );
        let name = naming::first_free(names, &copy.source.text, growth.healing.tests.iter().chain(&growth.plain.tests));
        let steps = find.steps(&copy.template, true);
        let is_plain = matches!(steps[..], [only] if copy.template.steps[only].kind != StepKind::Check)
            && copy.template.caution == Caution::Pure;
        let healing = if is_plain { &mut growth.plain } else { &mut growth.healing };
        healing.tests.push(SynthesizedTest {
            test_code: format!("// {}\n{}{name}{draft}", wording::comment(mutant, 92), copy.frame.before_name),
            destination: copy.source.path.to_string(),
            grown_from: Some(copy.path.clone()),
            ..crate::heal::test_for(name, "grown", kills.iter().map(|it| self.survivors[it]))
        });
    }
}
