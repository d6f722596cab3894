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

pub use test_file::with_tests;

use super::project::{Project, Role};
use super::syntax::Parsed;
use super::testing::{Environment, ForkedSuite, Subject};
use crate::base::config::{RunOptions, Settings};
use crate::base::model::{Event, Judged, Mutant, MutantIndex, Progress, TestIndex, digest};
use crate::base::paths;
use crate::engine::pool::Pool;
use crate::engine::stopwatch::Stopwatch;
use crate::engine::suite::{Mode, Suite};
use crate::engine::{self, scope::Overlay};
use crate::heal::caution::Caution;
use crate::heal::origins::{self, ExistingTest};
use crate::heal::template::{Code, Step, StepKind, Template, Variant};
use crate::heal::{Healing, Remembered, search, wording};
use crate::system::sandbox;
use additions::Variable;
use cut::Frame;
use interface::Interface;
use runs::{Runnable, Runs};
use test_file::TestFile;
use write::Writer;

/// An existing test that is being grown.
pub struct Copy<'a> {
    file: &'a TestFile,
    /// Its origin's, within that file.
    path: String,
    template: Template,
    frame: Frame,
}

struct Grower<'a> {
    settings: &'a Settings,
    project: &'a Project,
    /// By `MutantIndex`.
    survivors: Vec<&'a Mutant>,
    pool: Pool,
    progress: Progress<'a>,
}

/// The tests that a suite has collected, by the name of their function.
type Collected = BTreeMap<String, Vec<TestIndex>>;

/// `judged` has the verdicts on all the project's mutants.
pub fn heal(
    settings: &Settings,
    project: &Project,
    judged: &[&Judged],
    budget: Duration,
    progress: Progress,
) -> Result<Healing> {
    let folder = engine::open_sandbox(settings, &Overlay::new(), progress)?.folder().to_owned();
    let memory = folder.join(format!("healing-python-{}.json", &digest([project.folder.as_str()])[..12]));
    let options = crate::heal::options(settings);
    let digest =
        digest(project.with_role(Role::Product).map(|(_, source)| source.text.as_str()).chain([options.as_str()]));
    let mut healing = Healing::default();
    if settings.run.cache {
        healing = sandbox::load::<Remembered>(&memory).recall(&settings.root, &digest);
    }
    let open: Vec<&Judged> =
        judged.iter().copied().filter(|it| it.outcome.is_survivor() && !healing.covers(&it.mutant)).collect();
    if !open.is_empty() {
        let survivors = open.iter().map(|it| &it.mutant).collect();
        let grower = Grower { settings, project, survivors, pool: Pool::new(settings.run.workers)?, progress };
        grower.run(&open, judged, budget, &mut healing)?;
        sandbox::save(&memory, &Remembered::new(&settings.root, digest, &healing))?;
    }
    Ok(healing)
}

impl Grower<'_> {
    fn run(&self, open: &[&Judged], judged: &[&Judged], budget: Duration, healing: &mut Healing) -> Result<()> {
        self.phase("Growing the nearest tests");
        let (interface, mut samples) = (Interface::of(self.project, &self.survivors), BTreeMap::new());
        let mut files = Vec::new();
        // New tests are written as UTF-8.
        let is_utf8 =
            |path: &Utf8Path, text: &str| fs::read(self.settings.root.join(path)).is_ok_and(|it| it == text.as_bytes());
        for (path, source) in self.project.with_role(Role::Test).filter(|(path, source)| is_utf8(path, &source.text)) {
            let Ok(parsed) = Parsed::new(&source.text) else { continue };
            samples.insert(path, Vec::from_iter(literals::all_in(parsed.body()).into_iter().map(|(_, value)| value)));
            files.push(TestFile::new(path, &parsed));
        }
        let mut copies = self.nearest(&files, &interface, open, judged);
        let mut surveys = self.with_copies(&copies, |runs| {
            let survey = |worker, at: &usize| {
                Ok((runs.runnables[*at].copy, runs.show(worker, *at, &Variant::default(), Mode::Recording)?))
            };
            Ok(BTreeMap::from_iter(self.pool.map(&Vec::from_iter(0..runs.runnables.len()), survey)?))
        })?;
        surveys.retain(|_, (showing, _)| showing.observed.failed_at.is_none());
        for (index, (showing, _)) in &surveys {
            let copy = &mut copies[*index];
            let uses = showing.others.iter().filter(|(what, ..)| what == "uses");
            copy.template.caution = uses
                .map(|it| if it.1 == Caution::Programs as usize { Caution::Programs } else { Caution::Places })
                .max()
                .unwrap_or_default();
            let mut variables: Vec<Variable> = Vec::new();
            for (step, description) in
                showing.step_types.iter().filter(|(at, _)| copy.template.steps[**at].kind == StepKind::View)
            {
                let name = copy.template.as_written(&copy.template.steps[*step].code);
                variables.retain(|shadowed| shadowed.name != name);
                variables.extend(Variable::new(name, description));
            }
            additions::extend(copy, &interface, &variables);
        }

        let (grown, indices) = self.with_copies(&copies, |mut runs| {
            let passed = runs.runnables.drain(..).zip(runs.templates.drain(..)).filter_map(|(runnable, template)| {
                let (showing, cost) = surveys.get(&runnable.copy)?;
                let addresses = showing.others.iter().map(|(_, _, address)| address.clone()).collect();
                Some((Runnable { cost: Some(*cost), addresses, ..runnable }, template))
            });
            let (runnables, templates) = passed.unzip();
            let runs = Runs { runnables, templates, ..runs };
            let random = |at: usize| {
                let (copy, visits) =
                    (runs.runnables[at].copy, &surveys[&runs.runnables[at].copy].0.observed.trace.visits);
                let reached: BTreeSet<&String> =
                    visits.iter().map(|visit| &self.survivors[visit.mutant.0].id).collect();
                let near = interface
                    .callables
                    .iter()
                    .filter(|it| reached.is_empty() || it.survivors.iter().any(|id| reached.contains(id)));
                literals::random(
                    near.flat_map(|it| it.literals.clone()).collect(),
                    &samples[copies[copy].file.path.as_path()],
                )
            };
            // Each run against a mutant in code that runs at import costs that import, so those must not take all the time.
            let survivors = MutantIndex::all(self.survivors.len()).zip(self.survivors.iter().copied());
            let (dear, cheap): (BTreeMap<_, _>, _) =
                survivors.partition(|(mutant, _)| runs.suite.runs_at_import(*mutant));
            let share = budget.mul_f64(dear.len() as f64 / self.survivors.len() as f64);
            let mut grown = search::search(&runs, &self.pool, &cheap, random, budget - share)?;
            grown.add(search::search(&runs, &self.pool, &dear, random, share)?);
            Ok((grown, Vec::from_iter(runs.runnables.iter().map(|it| it.copy))))
        })?;

        self.phase("Proving the tests");
        let copy_of = |find: &crate::heal::find::Find| &copies[indices[find.template]];
        let writer = |find| Writer { copy: copy_of(find), find };
        healing.tests.extend(prove::prove(self, &Vec::from_iter(grown.finds.iter().map(writer)))?);
        for (find, why) in grown.without_tests() {
            let reason =
                wording::refused(&writer(find).summary(), &find.original().shown, find.mutated_in_words(), why);
            healing.leave([self.survivors[find.kills[0].0]], &reason);
        }
        healing.leave(grown.reached.iter().map(|it| self.survivors[it.0]), wording::NO_OTHER_RESULT);
        healing.leave(
            self.survivors.iter().copied(),
            "no copy of an existing test got here, with any input that the search tried",
        );
        Ok(())
    }

    fn phase(&self, name: &str) {
        (self.progress)(Event::Phase { name: name.to_owned(), total: None });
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
            let name = format!(
                "{}::{}",
                paths::with_slashes(from_folder.as_std_path()).unwrap_or_default(),
                path.replace('.', "::")
            );
            let mut cases = cut::cut(code, &home.checkers, interface);
            for (template, frame) in &mut cases {
                for (name, line) in file.missing_imports(home, code) {
                    template.steps.insert(
                        0,
                        Step { kind: StepKind::Binding(vec![name.clone()]), code: Code::text(line), most: 0 },
                    );
                    frame.margins.insert(0, frame.unit.clone());
                }
            }
            if !cases.is_empty() {
                existing.push(ExistingTest { name, code });
                cuts.push(Vec::from_iter(cases.into_iter().map(|(template, frame)| Copy {
                    file,
                    path: path.clone(),
                    template,
                    frame,
                })));
            }
        }
        origins::choose(&existing, open, judged)
            .into_iter()
            .flat_map(|index| std::mem::take(&mut cuts[index]))
            .collect()
    }

    /// Does `work` with the copies collected. One that pytest does not collect is left out.
    fn with_copies<T>(&self, copies: &[Copy], work: impl FnOnce(Runs) -> Result<T>) -> Result<T> {
        let folder = engine::open_sandbox(self.settings, &Overlay::new(), self.progress)?.scratch().join("copies");
        let mut files: BTreeMap<&Utf8Path, Vec<(&str, String)>> = BTreeMap::new();
        for (index, copy) in copies.iter().enumerate() {
            let code = runs::instrumented(index, copy, &folder);
            match Parsed::new(&code).map(drop) {
                Ok(()) => files.entry(&copy.file.path).or_default().push((&copy.path, code)),
                Err(error) => tracing::debug!("the copy of {} does not parse: {error}\n{code}", copy.path),
            }
        }
        let text = |(file, tests): (&Utf8Path, Vec<(&str, String)>)| {
            let text = test_file::beside(
                &self.project.sources[file].text,
                tests.iter().map(|(path, code)| (*path, code.as_str())),
            )?;
            Ok((file.to_owned(), text + &runs::runtime_line(&folder)))
        };
        self.with_suite(files.into_iter().map(text).collect::<Result<_>>()?, true, |suite, tests, sandbox| {
            let runnable = |(index, copy): (usize, &Copy)| {
                let test = *tests.get(&runs::name_of(index, copy))?.first()?;
                Some((
                    Runnable { copy: index, test, cost: None, addresses: BTreeSet::new(), turn: Default::default() },
                    copy.template.clone(),
                ))
            };
            let (runnables, templates) = copies.iter().enumerate().filter_map(runnable).unzip();
            work(Runs { suite, sandbox, folder: &folder, templates, runnables })
        })
    }

    /// Does `work` on the project with `texts` for those files. With `only_those`, no other tests are collected.
    fn with_suite<T>(
        &self,
        texts: BTreeMap<Utf8PathBuf, String>,
        only_those: bool,
        work: impl FnOnce(&ForkedSuite, &Collected, &Utf8Path) -> Result<T>,
    ) -> Result<T> {
        let chosen =
            texts.keys().filter(|_| only_those).map(|file| self.settings.root.join(file).into_string()).collect();
        let overlay: Overlay = texts.into_iter().map(|(file, text)| (file, Some(text.into_bytes()))).collect();
        let sandbox = engine::open_sandbox(self.settings, &overlay, self.progress)?;
        let folder = sandbox.scratch().join("copies");
        fs::create_dir(&folder).and_then(|()| fs::write(folder.join(runs::RUNTIME.0), runs::RUNTIME.1))?;
        let writable = [&self.settings.run.writable[..], &[folder]].concat();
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
