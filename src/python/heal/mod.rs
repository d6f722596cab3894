//! Grows a Python project's existing tests into tests that kill its survivors.
//!
//! The copies are collected twice. The first run shows the classes of their variables, and the second has calls on those.

mod additions;
mod cut;
mod interface;
mod literals;
mod prove;
mod runs;
mod test_file;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use parking_lot::Mutex;

pub use test_file::with_tests;

use super::project::{Project, Role};
use super::syntax::Parsed;
use super::testing::{Environment, ForkedSuite, Subject};
use crate::base::collections::grouped;
use crate::base::config::{RunOptions, Settings};
use crate::base::model::{Judged, Mutant, MutantIndex, SynthesizedTest, TestIndex, digest};
use crate::engine::pool::Pool;
use crate::engine::run::Cost;
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, Suite};
use crate::engine::{self, scope::Overlay};
use crate::heal::caution::Caution;
use crate::heal::memory::Memory;
use crate::heal::origins::{self, ExistingTest};
use crate::heal::showing::Showing;
use crate::heal::template::{Step, Template, Variant};
use crate::heal::{Healing, Request, place, search, wording};
use additions::Variable;
use cut::Frame;
use interface::{Callable, Interface};
use runs::Runs;
use test_file::TestFile;
use write::Writer;

/// An existing test that is being grown.
pub struct Copy<'a> {
    file: &'a TestFile,
    /// Its origin's, within that file.
    path: String,
    template: Template,
    frame: Frame,
    /// Its run with nothing varied, once that has passed.
    survey: Option<(Showing, Cost)>,
    /// Its variant and what it shows lie in files, so it runs on one worker at a time.
    turn: Mutex<()>,
}

struct Grower<'a> {
    settings: &'a Settings,
    project: &'a Project,
    /// By `MutantIndex`.
    survivors: Vec<&'a Mutant>,
    pool: Pool,
    /// In the sandbox, for the copies' runtime and the files of their runs.
    folder: Utf8PathBuf,
    watch: Stopwatch<'a>,
}

/// The tests that a suite has collected, by the name of their function.
type Collected = BTreeMap<String, Vec<TestIndex>>;

pub fn heal(request: Request, project: &Project, healing: &mut Healing) -> Result<()> {
    let Request { settings, judged, budget, progress } = request;
    anyhow::ensure!(
        crate::system::process::can_confine(),
        "it calls your code with invented arguments, and this system cannot keep that from your files"
    );
    let sandbox = engine::open_sandbox(settings, &Overlay::new(), progress)?;
    let file = sandbox.folder().join(format!("healing-python-{}.json", &digest([project.folder.as_str()])[..12]));
    let folder = sandbox.scratch().join("copies");
    // Each collection of tests opens it again, with files of its own.
    drop(sandbox);
    let code = digest(project.with_role(Role::Product).map(|(_, source)| source.text.as_str()));
    let memory = Memory::new(settings, file, code);
    *healing = memory.recall();
    let open: Vec<&Judged> =
        judged.iter().copied().filter(|it| it.outcome.is_survivor() && !healing.covers(&it.mutant)).collect();
    if !open.is_empty() {
        let survivors = open.iter().map(|it| &it.mutant).collect();
        let (pool, watch) = (Pool::new(settings.run.workers)?, Stopwatch::new(progress));
        let grower = Grower { settings, project, survivors, pool, folder, watch };
        grower.run(&open, judged, budget, healing)?;
        memory.save(healing)?;
    }
    Ok(())
}

impl Grower<'_> {
    fn run(&self, open: &[&Judged], judged: &[&Judged], budget: Duration, healing: &mut Healing) -> Result<()> {
        self.watch.phase("Growing the nearest tests", None);
        let (interface, mut samples) = (Interface::of(self.project, &self.survivors), BTreeMap::new());
        let mut files = Vec::new();
        // New tests are written as UTF-8.
        let is_utf8 =
            |path: &Utf8Path, text: &str| fs::read(self.settings.root.join(path)).is_ok_and(|it| it == text.as_bytes());
        for (path, source) in self.project.with_role(Role::Test).filter(|(path, source)| is_utf8(path, &source.text)) {
            let Ok(parsed) = Parsed::new(&source.text) else { continue };
            samples.insert(path, literals::all_in(parsed.body()));
            files.push(TestFile::new(path, &parsed));
        }
        let mut copies = self.nearest(&files, &interface, open, judged);
        let surveys = self.with_copies(&copies, |runs| {
            let survey =
                |worker, &index: &usize| Ok((index, runs.show(worker, index, &Variant::default(), Mode::Recording)?));
            self.pool.map(&Vec::from_iter(runs.tests.keys().copied()), survey)
        })?;
        for (index, (showing, cost)) in surveys.into_iter().filter(|(_, it)| it.0.observed.failed_at.is_none()) {
            let copy = &mut copies[index];
            let uses = showing.others.iter().filter(|(what, ..)| what == "uses");
            let caution = |need| if need == Caution::Programs as usize { Caution::Programs } else { Caution::Places };
            copy.template.caution = uses.map(|it| caution(it.1)).max().unwrap_or_default();
            let variables =
                showing.variables(&copy.template).into_iter().filter_map(|(name, ty)| Variable::new(name, ty));
            additions::extend(copy, &interface, &Vec::from_iter(variables));
            copy.survey = Some((showing, cost));
        }

        let grown = self.with_copies(&copies, |runs| {
            let with_literals = |&index: &usize| {
                let visits = &copies[index].survey.as_ref()?.0.observed.trace.visits;
                let reached: BTreeSet<&String> = visits.iter().map(|it| &self.survivors[it.mutant.0].id).collect();
                let is_near = |it: &&Callable| reached.is_empty() || it.survivors.iter().any(|id| reached.contains(id));
                let near = interface.callables.iter().filter(is_near).flat_map(|it| it.literals.clone());
                Some((index, literals::random(near.collect(), &samples[copies[index].file.path.as_path()])))
            };
            let templates = runs.tests.keys().filter_map(with_literals);
            // Each run against a mutant in code that runs at import costs that import, so those must not take all the time.
            let survivors = MutantIndex::all(self.survivors.len()).zip(self.survivors.iter().copied());
            let (dear, cheap): (BTreeMap<_, _>, _) =
                survivors.partition(|(mutant, _)| runs.suite.runs_at_import(*mutant));
            let share = budget.mul_f64(dear.len() as f64 / self.survivors.len() as f64);
            let mut grown = search::search(&runs, &self.pool, &cheap, templates.clone(), budget - share)?;
            grown.add(search::search(&runs, &self.pool, &dear, templates, share)?);
            Ok(grown)
        })?;

        self.watch.phase("Proving the tests", None);
        let writers = Vec::from_iter(grown.finds.iter().map(|find| Writer { copy: &copies[find.template], find }));
        healing.tests.extend(prove::prove(self, &writers)?);
        for (mutant, reason) in grown.refusals(|find| Writer { copy: &copies[find.template], find }.summary()) {
            healing.leave([self.survivors[mutant.0]], &reason);
        }
        healing.leave(grown.reached.iter().map(|it| self.survivors[it.0]), wording::NO_OTHER_RESULT);
        let unreached = "no copy of an existing test got here, with any input that the search tried";
        healing.leave(self.survivors.iter().copied(), unreached);
        Ok(())
    }

    fn nearest<'f>(
        &self,
        files: &'f [TestFile],
        interface: &Interface,
        open: &[&Judged],
        judged: &[&Judged],
    ) -> Vec<Copy<'f>> {
        let (mut existing, mut cuts) = (Vec::new(), Vec::new());
        for (file, (path, code, home)) in
            files.iter().flat_map(|file| file.all_tests(files).into_iter().map(move |test| (file, test)))
        {
            let from_folder = file.path.strip_prefix(&self.project.folder).unwrap_or(&file.path);
            let name = format!("{}::{}", from_folder.iter().join("/"), path.replace('.', "::"));
            let mut cases = Vec::new();
            for (mut template, mut frame) in cut::cut(code, &home.checkers, interface) {
                for (name, line) in file.missing_imports(home, code) {
                    template.steps.insert(0, Step::binding(vec![name.clone()], line));
                    frame.margins.insert(0, frame.unit.clone());
                }
                cases.push(Copy { file, path: path.clone(), template, frame, survey: None, turn: Mutex::default() });
            }
            if !cases.is_empty() {
                existing.push(ExistingTest { name, code });
                cuts.push(cases);
            }
        }
        origins::choose(&existing, open, judged).into_iter().flat_map(|it| std::mem::take(&mut cuts[it])).collect()
    }

    /// Does `work` with the copies collected. One that pytest does not collect is left out.
    fn with_copies<T>(&self, copies: &[Copy], work: impl FnOnce(Runs) -> Result<T>) -> Result<T> {
        let mut tests = Vec::new();
        for (index, copy) in copies.iter().enumerate() {
            let test_code = runs::instrumented(index, copy, &self.folder);
            let (destination, grown_from) = (copy.file.path.to_string(), Some(copy.path.clone()));
            match Parsed::new(&test_code).map(drop) {
                Ok(()) => tests.push(SynthesizedTest { test_code, destination, grown_from, ..Default::default() }),
                Err(error) => tracing::debug!("the copy of {} does not parse: {error}\n{test_code}", copy.path),
            }
        }
        self.with_suite(tests.iter(), true, |suite, collected, sandbox| {
            let test = |(index, copy)| Some((index, *collected.get(&runs::name_of(index, copy))?.first()?));
            let tests = copies.iter().enumerate().filter_map(test).collect();
            work(Runs { suite, sandbox, folder: &self.folder, copies, tests })
        })
    }

    /// Does `work` on the project with `tests` added. If they `are_copies`, only their files are collected.
    fn with_suite<'t, T>(
        &self,
        tests: impl Iterator<Item = &'t SynthesizedTest>,
        are_copies: bool,
        work: impl FnOnce(&ForkedSuite, &Collected, &Utf8Path) -> Result<T>,
    ) -> Result<T> {
        let files = grouped(tests.map(|test| (Utf8Path::new(&test.destination), test)));
        let (root, folder) = (&self.settings.root, &self.folder);
        let (mut overlay, mut chosen) = (Overlay::new(), Vec::new());
        for (file, tests) in files {
            let mut text = with_tests(&place::read(root, file)?, &tests)?;
            if are_copies {
                text += &runs::runtime_line(folder);
                chosen.push(root.join(file).into_string());
            }
            overlay.insert(file.to_owned(), Some(text.into_bytes()));
        }
        let sandbox = engine::open_sandbox(self.settings, &overlay, self.watch.progress)?;
        fs::create_dir(folder).and_then(|()| fs::write(folder.join(runs::RUNTIME.0), runs::RUNTIME.1))?;
        let writable = [&self.settings.run.writable, std::slice::from_ref(folder)].concat();
        let settings = Settings {
            run: RunOptions { writable, tests: chosen, ..self.settings.run.clone() },
            ..self.settings.clone()
        };
        let project = Project::in_sandbox(&sandbox, &self.project.folder)?;
        let (environment, watch) = (Environment::find(&settings, &project)?, Stopwatch::new(&|_| {}));
        let subject = Subject { project: &project, environment: &environment, options: &settings.run, focus: None };
        let mut suite = ForkedSuite::new(subject, &sandbox, &self.survivors, &watch)?;
        let mut collected = Collected::new();
        for test in suite.next_stage(&[])?.context("pytest collected nothing")?.tests {
            let function = test.name.name.split('[').next().and_then(|id| id.rsplit("::").next());
            collected.entry(function.unwrap_or_default().to_owned()).or_default().push(test.index);
        }
        work(&suite, &collected, sandbox.folder())
    }
}
