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
use cargo_metadata::Package;

use super::harness_build::{self, Texts, marked};
use super::healer::HealContext;
use super::names::Names;
use super::{dictionary, expected, explore, format, place, trial};
use crate::base::model::{Judged, Mutant, MutantIndex, SynthesizedTest};
use crate::heal::caution::Caution;
use crate::heal::find::Find;
use crate::heal::random::form_of;
use crate::heal::template::{Part, StepKind, Template};
use crate::heal::{Healing, search, wording};
use crate::rust::compile::Builder;
use crate::rust::project::SourceFile;
use crate::rust::schemata::Schemata;
use crate::rust::testing::RustTest;
use additions::Interface;
use arguments::Variable;
use assertions::Assertions;
use cut::Frame;
use instrument::Piece;
use prove::Draft;
use runs::{Runnable, Runs};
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
    needs_network: bool,
}

pub struct Grower<'a, 'l> {
    context: &'a HealContext<'a, 'l>,
    package: &'a Package,
    names: &'a Names<'a>,
    survivors: BTreeMap<MutantIndex, &'a Mutant>,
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
    /// `names` are those of the package's library, or else of a binary. `judged` has the verdicts on all its mutants.
    pub fn new(
        context: &'a HealContext<'a, 'l>,
        package: &'a Package,
        names: &'a Names<'a>,
        survivors: BTreeMap<MutantIndex, &'a Mutant>,
        judged: &[&Judged],
    ) -> Grower<'a, 'l> {
        let is_open = |judged: &&Judged| survivors.values().any(|mutant| mutant.id == judged.mutant.id);
        let open: Vec<&Judged> = judged.iter().copied().filter(is_open).collect();
        Grower { context, package, names, copies: suite::nearest(context, package, &open, judged), survivors }
    }

    pub fn run(mut self, builder: &mut Builder, schemata: &mut Schemata, budget: Duration) -> Result<Growth> {
        if self.copies.is_empty() {
            return Ok(Growth::default());
        }
        self.context.phase("Building copies of the nearest tests");
        let files = self.context.own_files(self.package);
        let interface = Interface::of(&Vec::from_iter(files), &Vec::from_iter(self.survivors.values().copied()));
        let (mut refused, launcher) = (BTreeSet::new(), self.context.launcher);
        let mut tests = self.build(builder, schemata, &mut refused)?;
        tests.retain(|index, _| *index < self.copies.len());
        let timeout = self.context.settings.run.timeout;
        let survey = |worker, (index, test): &(usize, RustTest)| {
            Ok((*index, runs::survey(trial::Explorer(launcher, worker), test, timeout)?))
        };
        let mut surveys = BTreeMap::new();
        for (index, survey) in launcher.pool.map(&Vec::from_iter(tests), survey)? {
            match survey {
                Some(survey) => _ = surveys.insert(index, self.learn(index, survey, &interface, schemata)?),
                None => _ = refused.insert(Piece::Whole.id(index)),
            }
        }
        let mut tests = self.build(builder, schemata, &mut refused)?;

        self.context.phase("Growing the nearest tests");
        let mut indices = Vec::new();
        let assertions = &Assertions {
            writable: expected::writable_types(self.names),
            fields: interface.fields,
            pins_error_text: self.context.pins_error_text(self.package),
        };
        let sandbox = self.context.sandbox.folder();
        let mut runs = Runs::new(launcher, sandbox, assertions);
        for (index, (survey, barred)) in surveys {
            let Some(test) = tests.remove(&index) else { continue };
            self.fix_refused(index, &refused);
            let server = tests
                .remove(&Piece::Server.id(index))
                .filter(|_| self.copies[index].template.caution < Caution::Places);
            runs.runnables.push(Runnable { test, server, survey, barred, is_macro: self.copies[index].frame.is_macro });
            runs.templates.push(self.copies[index].template.clone());
            indices.push(index);
        }
        let dictionary = dictionary::Dictionary::of(self.context, self.package);
        let random = |at: usize| {
            let reached = runs.runnables[at]
                .survey
                .showing
                .observed
                .trace
                .visits
                .iter()
                .filter_map(|it| self.survivors.get(&it.mutant));
            let near = reached
                .chain(self.survivors.values().take(8))
                .filter_map(|mutant| self.context.body_around(schemata, mutant));
            dictionary.random(near.collect::<BTreeSet<&str>>())
        };
        let grown = search::search(&runs, &launcher.pool, &self.survivors, random, budget)?;

        drop(runs);
        let copy_of = |find: &Find| &self.copies[indices[find.template]];
        let writer = |find| Writer { names: self.names, assertions, copy: copy_of(find), find };
        let mut growth = Growth::default();
        growth.reached.extend(grown.reached.iter().map(|mutant| self.survivors[mutant].id.clone()));
        let mut drafts = Vec::new();
        for (at, find) in grown.finds.iter().enumerate() {
            let (writer, copy) = (writer(find), indices[find.template]);
            let krate = if writer.copy.is_inside { "crate" } else { self.names.modules[0].file.source.module.as_str() };
            drafts.extend(writer.drafts(krate).into_iter().map(|rest| Draft {
                find: at,
                copy,
                rest,
                kills: find.kills.clone(),
            }));
        }
        if !drafts.is_empty() {
            self.context.phase("Proving the tests");
            let proved = prove::prove(&self, builder, schemata, drafts)?;
            self.write_up(proved.into_iter().map(|draft| (writer(&grown.finds[draft.find]), draft)), &mut growth)?;
        }
        for (find, why) in grown.without_tests() {
            let mutant = self.survivors[&find.kills[0]];
            let reason =
                wording::refused(&writer(find).summary(), &find.original().shown, find.mutated_in_words(), why);
            growth.healing.leave(Some(mutant).filter(|it| !growth.plain.covers(it)), &reason);
        }
        Ok(growth)
    }

    /// Builds the copies, and gives the test of each by its index. `refused` gains the pieces that do not compile.
    fn build(
        &self,
        builder: &mut Builder,
        schemata: &mut Schemata,
        refused: &mut BTreeSet<usize>,
    ) -> Result<BTreeMap<usize, RustTest>> {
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
        let built = harness_build::build(builder, schemata, &self.package.name, &targets, &mut pieces, extend)?;
        refused.extend(all.into_iter().filter(|id| !pieces.contains_key(id)));
        explore::marked_tests(self.context.launcher, built.binaries)
    }

    fn targets(&self, copies: impl Iterator<Item = usize>) -> Vec<String> {
        Vec::from_iter(copies.flat_map(|copy| self.copies[copy].targets.clone()).collect::<BTreeSet<String>>())
    }

    /// Puts each text right after the origin of the copy with that index.
    fn insert(&self, texts: &mut Texts, added: impl Iterator<Item = (usize, String)>) -> Result<()> {
        let mut files: BTreeMap<_, (&SourceFile, BTreeMap<&str, String>)> = BTreeMap::new();
        for (copy, text) in added.map(|(index, text)| (&self.copies[index], text)) {
            *files
                .entry(&copy.source.path)
                .or_insert((copy.source, BTreeMap::new()))
                .1
                .entry(&copy.path)
                .or_default() += &text;
        }
        for (file, (source, added)) in files {
            let text = texts.entry(file.clone()).or_insert_with(|| source.text.to_string());
            for (path, end) in place::test_ends(text)?.into_iter().rev() {
                text.insert_str(end, added.get(path.as_str()).map_or("", String::as_str));
            }
        }
        Ok(())
    }

    /// Takes in a copy's first run, and returns it with the probes of the functions that its variants must keep out of.
    fn learn(
        &mut self,
        index: usize,
        survey: runs::Survey,
        interface: &Interface,
        schemata: &Schemata,
    ) -> Result<(runs::Survey, Vec<u32>)> {
        let copy = &mut self.copies[index];
        let (mut closed, mut places) = (Vec::new(), Vec::new());
        for (function, probe) in self.context.barred_probes(schemata)? {
            let function = &schemata.functions()[function];
            let file = self.context.project.source(&function.file).map_or("", |source| &source.text);
            let text = file.get(function.body.clone()).unwrap_or_default();
            if survey.showing.observed.trace.functions.iter().any(|entered| entered.0 == probe) {
                copy.template.caution = copy.template.caution.max(Caution::Unknown).max(suite::caution_for(text, file));
            } else {
                closed.push(probe);
                places.push((probe, suite::caution_for(text, file), suite::may_go_far(text, file)));
            }
        }
        copy.needs_network = survey.needs_network;
        copy.template.caution =
            copy.template.caution.max(if survey.needs_network { Caution::Places } else { Caution::Pure });
        for (index, slot) in copy.template.slots.iter_mut().enumerate() {
            slot.form = survey.showing.slot_types.get(&index).and_then(|name| form_of(name));
        }
        let mut variables: Vec<Variable> = Vec::new();
        for (step, ty) in survey
            .showing
            .step_types
            .iter()
            .map(|(at, ty)| (&copy.template.steps[*at], ty))
            .filter(|it| it.0.kind == StepKind::View)
        {
            let name = copy.template.as_written(&step.code);
            variables.retain(|shadowed| shadowed.name != name);
            variables.extend(Variable::new(&name, ty).filter(|_| !name.starts_with('_')));
        }
        if !copy.frame.is_macro {
            interface.extend(copy, &variables);
        }
        let is_new = |(_, caution, goes_far): &&(u32, Caution, bool)| *goes_far || *caution > copy.template.caution;
        let risky = places.iter().filter(is_new).map(|(probe, ..)| *probe).collect();
        Ok((survey, if copy.template.caution == Caution::Pure { closed } else { risky }))
    }

    /// What did not compile cannot be varied.
    fn fix_refused(&mut self, index: usize, refused: &BTreeSet<usize>) {
        let copy = &mut self.copies[index];
        for step in 0..copy.template.steps.len() {
            if refused.contains(&Piece::of_step(copy, step).id(index)) {
                copy.template.fix(step);
            }
        }
        let slots = copy.template.slots.iter_mut().enumerate();
        slots
            .filter(|(slot, _)| refused.contains(&Piece::Slot(*slot).id(index)))
            .for_each(|(_, slot)| slot.form = None);
    }

    fn write_up<'w>(&self, proved: impl Iterator<Item = (Writer<'w>, Draft)>, growth: &mut Growth) -> Result<()> {
        let mut tests: Vec<(SynthesizedTest, bool)> = Vec::new();
        for (writer, Draft { rest, kills, .. }) in proved {
            let (Writer { copy, find, .. }, mutant) = (&writer, self.survivors[&kills[0]]);
            let taken: BTreeSet<&str> = crate::base::text::words(&copy.source.text).collect();
            let is_free =
                |name: &String| !taken.contains(&**name) && tests.iter().all(|(test, _)| test.test_name != *name);
            let mut names =
                find.names(&copy.template, mutant, &find.original().shown, |slot, value| writer.spell(slot, value));
            let name = names.find(is_free).unwrap_or_default();
            let is_plain = matches!(find.steps(&copy.template, true)[..], [only] if copy.template.steps[only].kind != StepKind::Check);
            let test = SynthesizedTest {
                test_code: format!("// {}\n{}{name}{rest}", wording::comment(mutant, 92), copy.frame.before_name),
                destination: copy.source.path.to_string(),
                grown_from: Some(copy.path.clone()),
                ..crate::heal::test_for(name, "grown", kills.iter().map(|it| self.survivors[it]))
            };
            tests.push((test, is_plain && copy.template.caution == Caution::Pure));
        }
        let root = &self.context.settings.root;
        let layouts = tests.iter_mut().map(|(test, _)| {
            (
                &mut test.test_code,
                root.join(&test.destination),
                test.grown_from.as_ref().is_some_and(|it| it.contains("::")),
            )
        });
        format::format(layouts.collect(), self.package.edition.as_str(), &self.context.sandbox.scratch())?;
        tests.into_iter().for_each(|(test, is_plain)| {
            if is_plain { &mut growth.plain } else { &mut growth.healing }.tests.push(test)
        });
        Ok(())
    }
}
