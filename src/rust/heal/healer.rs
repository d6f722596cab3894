//! Healing one crate: the search, then the proof.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Package, Target};
use quote::ToTokens;
use regex::Regex;

use super::catalog::{self, Executor};
use super::dictionary::{Dictionary, Literals};
use super::draft::{Draft, Drafter};
use super::explore::{DistinguishingInput, SearchResults, SearchRun, SearchTarget};
use super::harness_build::{Harness, Texts, marked};
use super::names::{File, Names};
use super::operation::{self, MARK, Operation, Role};
use super::types::Sizes;
use super::{driver, expected, format, obstacles, place, trial};
use crate::base::config::Settings;
use crate::base::model::{Judged, Mutant, MutantIndex, Status, SwitchNumber, SynthesizedTest};
use crate::base::text::{regex, words};
use crate::engine::stopwatch::Stopwatch;
use crate::heal::place::read;
use crate::heal::{self, Healing, naming, wording};
use crate::rust::project::{Project, SourceFile};
use crate::rust::schemata::{Function, Schemata};
use crate::rust::syntax;
use crate::rust::testing::{Launcher, RustTest};
use crate::system::sandbox::Sandbox;

/// More than this would make the search slow to compile. Those in files with survivors come first.
const MOST_OPERATIONS: usize = 700;
const MOST_JOINED: usize = 6;
const BARRED: &str = "its function may reach files, processes, the network, the clock or a crate that is not known to \
    be harmless, so the search does not run it";

/// An assertion that compares an error's text with a string.
static ERROR_TEXT_ASSERTION: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(?-u)assert\w*!?\(\s*(?u:[^;"]*)(?:err|error|_err\(\))(?:\.to_string\(\))?,\s*""#));

/// What all searches in a package share.
pub struct HealContext<'a, 'l> {
    pub settings: &'a Settings,
    pub project: &'a Project,
    pub package: &'a Package,
    /// The verdicts on all the project's mutants.
    pub judged: &'a [&'a Judged],
    pub sandbox: &'a Sandbox<'a>,
    pub launcher: &'a Launcher<'l>,
    /// The product's code.
    pub files: &'a [File<'a>],
    /// Indices of the functions that touch the outside.
    pub barred: &'a [usize],
    pub watch: Stopwatch<'a>,
}

impl<'a> HealContext<'a, '_> {
    pub fn own_sources(&self) -> impl Iterator<Item = &'a SourceFile> + Clone {
        self.project.sources.iter().filter(|source| source.packages.iter().any(|name| self.package.name == name))
    }

    pub fn own_files(&self) -> impl Iterator<Item = &'a File<'a>> {
        self.files.iter().filter(|file| file.source.packages.iter().any(|name| self.package.name == name))
    }

    /// Whether the package's own tests assert on the text of errors.
    pub fn pins_error_text(&self) -> bool {
        self.own_sources().any(|source| ERROR_TEXT_ASSERTION.is_match(&source.text))
    }

    /// The index of each barred function, with its probe.
    pub fn barred_probes(&self, schemata: &Schemata) -> Result<Vec<(usize, u32)>> {
        let with_effects = self.barred.iter().filter(|index| !schemata.is_const(**index));
        let probes: Option<_> = with_effects.map(|index| Some((*index, schemata.probe_at(*index)?))).collect();
        probes.context("a function that reaches the outside cannot be closed to the search")
    }

    pub fn source_of(&self, mutant: &Mutant) -> &'a str {
        self.project.source(&mutant.file).map_or("", |source| &source.text)
    }

    /// The body of the function that holds `mutant`.
    pub fn body_around(&self, schemata: &Schemata, mutant: &Mutant) -> Option<&'a str> {
        let function = schemata.functions().iter().find(|function| holds(function, mutant))?;
        self.source_of(mutant).get(function.body.clone())
    }
}

/// Its draft comes with the file that it is for.
type Candidate = trial::Candidate<(Utf8PathBuf, Draft)>;

pub struct Healer<'a, 'l> {
    pub context: &'a HealContext<'a, 'l>,
    pub target: &'a Target,
    pub names: &'a Names<'a>,
    pub survivors: &'a BTreeMap<MutantIndex, &'a Mutant>,
}

impl Healer<'_, '_> {
    /// Gives each survivor a test or a reason. Returns the ids of those that some input told apart.
    pub fn run(&self, harness: &mut Harness, budget: Duration, healing: &mut Healing) -> Result<Vec<String>> {
        let executor = Executor::used_in(self.context.own_sources().map(|source| &*source.text));
        let mut operations = self.operations(executor);
        let results = self.search(harness, &mut operations, budget)?;
        let pins_error_text = self.context.pins_error_text();
        let tested_through_callers = self.tested_through_callers();
        let (names, operations, inputs) = (self.names, &operations, &results.inputs[..]);
        let drafter = Drafter { names, operations, inputs, executor, pins_error_text, tested_through_callers };
        let proved = self.prove(harness, &drafter)?;
        self.write_up(&drafter, proved, healing)?;
        let (krate, mut told_apart) = (self.target.name.replace('-', "_"), Vec::new());
        for (index, mutant) in self.survivors {
            let is_barred = |function: &usize| holds(&harness.schemata.functions()[*function], mutant);
            if self.context.barred.iter().any(is_barred) {
                healing.leave([*mutant], BARRED);
            } else if harness.schemata.dropped(index.0).is_some() {
                healing.leave([*mutant], "it cannot be put behind a switch, which the search needs");
            } else if let Some(refusal) = obstacles::refusal(index.switch().0, &results, &drafter, &krate) {
                told_apart.push(mutant.id.clone());
                healing.leave([*mutant], &refusal);
            } else {
                healing.leave([*mutant], &obstacles::explain(index.switch().0, &results));
            }
        }
        Ok(told_apart)
    }

    /// The functions of a library that its tests run and never name. A program's tests have no other way in.
    fn tested_through_callers(&self) -> BTreeSet<&str> {
        let mut named = BTreeSet::new();
        for File { source, parsed } in self.context.own_files() {
            let tests = syntax::items(parsed).into_iter().filter(|item| item.context.is_test_code);
            named.extend(tests.flat_map(|item| words(&source.text[parsed.range(item.tokens)])));
        }
        let was_run = self
            .context
            .judged
            .iter()
            .filter(|it| it.outcome.status.is_scored() && it.outcome.status != Status::NoCoverage);
        let functions = was_run.filter(|_| !self.target.is_bin()).map(|it| naming::function_of(&it.mutant));
        functions.filter(|name| !named.contains(name)).collect()
    }

    fn operations(&self, executor: Option<Executor>) -> BTreeMap<usize, Operation> {
        let mutated: BTreeSet<&Utf8Path> = self.survivors.values().map(|it| it.file.as_path()).collect();
        let sizes = Sizes::used_in(self.context.own_sources().map(|source| &*source.text));
        let mut all = catalog::operations(self.names, executor, &sizes);
        all.retain(|operation| !operation.private || mutated.contains(operation.file.as_path()));
        // A file that is two modules would put its calls into the table twice, under one name.
        let texts = || self.context.own_sources().map(|source| &source.text);
        let is_twice = |file: &&Utf8Path| {
            let ending = format!("{}\"]", file.file_name().unwrap_or_default());
            let named =
                |text: &str| text.matches(&format!("\"{ending}")).count() + text.matches(&format!("/{ending}")).count();
            texts().map(|text| named(text)).sum::<usize>() > 1
        };
        let twice: BTreeSet<&Utf8Path> =
            self.context.own_files().map(|it| it.source.path.as_path()).filter(is_twice).collect();
        all.retain(|operation| !twice.contains(operation.file.as_path()));
        if !self.target.is_bin() {
            // The hidden fields of a library's type that changes itself are its own business, and have invariants.
            let changes_itself = |it: &&Operation| it.template.starts_with("$0.") && it.parameters[0].mode == "Mutable";
            let stateful: BTreeSet<String> = all.iter().filter(changes_itself).map(|it| it.owner.clone()).collect();
            all.retain(|it| !(it.names_hidden_field && stateful.contains(&it.owner)));
        }
        all.sort_by_key(|it| (!self.survivors.values().any(|mutant| it.calls(mutant)), !mutated.contains(&*it.file)));
        let (standard, own): (Vec<Operation>, Vec<Operation>) =
            all.into_iter().partition(|operation| matches!(operation.role, Role::Standard | Role::List));
        let own: Vec<Operation> = own.into_iter().take(MOST_OPERATIONS).collect();
        let files: BTreeSet<Utf8PathBuf> = own.iter().map(|operation| operation.file.clone()).collect();
        own.into_iter().chain(standard.into_iter().filter(|it| files.contains(&it.file))).enumerate().collect()
    }

    /// Cargo's arguments for the crate's own unit tests.
    fn selection(&self) -> Vec<String> {
        vec![if self.target.is_bin() { format!("--bin={}", self.target.name) } else { "--lib".to_owned() }]
    }

    fn search(
        &self,
        harness: &mut Harness,
        operations: &mut BTreeMap<usize, Operation>,
        budget: Duration,
    ) -> Result<SearchResults> {
        self.context.watch.phase("Building the search for tests", None);
        let modules = self.names.modules.iter().filter(|module| module.inline.is_empty());
        let files: Vec<Utf8PathBuf> = modules.map(|module| module.file.source.path.clone()).collect();
        let extend = |texts: &mut Texts, operations: &BTreeMap<usize, Operation>| {
            for (file, module) in files.iter().zip(operation::harnesses(&files, operations)) {
                *texts.entry(file.clone()).or_default() += &module;
            }
            *texts.entry(files[0].clone()).or_default() += &driver::source(files.len());
            Ok(())
        };
        let built = harness.build(&self.selection(), operations, extend)?;
        let binary = built.binaries.into_iter().next().context("Cargo built no tests for this crate")?;
        let test = RustTest { binary: Arc::new(binary), name: Some(format!("{}::run", driver::MODULE)) };

        self.context.watch.phase("Searching for tests", None);
        let schemata = &*harness.schemata;
        let barred: Vec<u32> = self.context.barred_probes(schemata)?.into_iter().map(|(_, probe)| probe).collect();
        let target = |(index, mutant): (&MutantIndex, &&Mutant)| {
            let home = files.iter().position(|file| *file == mutant.file).map_or(0, |index| index + 1);
            let direct: String =
                operations.iter().filter(|(_, it)| it.calls(mutant)).map(|(id, _)| format!(" {id}")).collect();
            let mut near = Literals::default();
            near.read(self.context.body_around(schemata, mutant).unwrap_or_default());
            SearchTarget { switch: index.switch().0, plan: format!("{home}{direct}\n{}", near.lines("near-", "word")) }
        };
        let targets: Vec<SearchTarget> = self.survivors.iter().map(target).collect();
        let writable = expected::writable_types(self.names).join(" ");
        let dictionary = format!("writable {writable}\n{}", Dictionary::of(self.context).lines());
        let run = SearchRun { test: &test, targets: &targets, dictionary: &dictionary, barred: &barred, budget };
        run.run(self.context.launcher)
    }

    /// The candidates that hold, with the mutants that each kills and no earlier one does.
    fn prove(&self, harness: &mut Harness, drafter: &Drafter) -> Result<Vec<Candidate>> {
        let inputs = drafter.inputs;
        let HealContext { settings, project, package, .. } = self.context;
        let public = place::public_file(settings, project, package)?;
        let root = &self.names.modules[0].file.parsed.file;
        let bare = root.attrs.iter().any(|it| it.to_token_stream().to_string().contains("no_std"));
        let mut candidates: BTreeMap<usize, Candidate> = BTreeMap::new();
        for (index, input) in inputs.iter().enumerate().filter(|(_, input)| drafter.flaw(input).is_none()) {
            let private = drafter.used(input).into_iter().find(|operation| operation.private);
            let destination = private.map_or(&public, |operation| &operation.file);
            let inside = place::is_module(project, destination);
            let krate = if inside { "crate".to_owned() } else { self.target.name.replace('-', "_") };
            let sees_parent = inside && place::tests_see_parent(&read(&settings.root, destination)?);
            for draft in drafter.drafts(input, &krate, bare && inside, sees_parent) {
                let kills = input.kills.iter().filter_map(|switch| SwitchNumber(*switch).mutant()).collect();
                let draft = (destination.clone(), draft);
                candidates.insert(candidates.len(), Candidate { find: index, draft, kills, needs_network: false });
            }
        }
        if candidates.is_empty() {
            return Ok(Vec::new());
        }

        self.context.watch.phase("Proving the tests", None);
        let is_inside = |candidate: &Candidate| place::is_module(project, &candidate.draft.0);
        let mut targets = if candidates.values().any(is_inside) { self.selection() } else { Vec::new() };
        if !candidates.values().all(is_inside) {
            let name = place::test_target(settings, project, &public)?.name;
            targets.push(name.map_or_else(|| "--tests".to_owned(), |name| format!("--test={name}")));
        }
        let extend = |texts: &mut Texts, candidates: &BTreeMap<usize, Candidate>| {
            let mut added: BTreeMap<&Utf8PathBuf, String> = BTreeMap::new();
            for (id, Candidate { draft: (file, draft), .. }) in candidates {
                *added.entry(file).or_default() += &marked(*id, &draft.text(&format!("{MARK}{id}"), " "));
            }
            for (file, tests) in added {
                let text = texts.remove(file).map_or_else(|| read(&settings.root, file), Ok)?;
                let inside = place::is_module(project, file);
                let text = if inside { place::in_module(&text, &tests)? } else { place::after(&text, &tests) };
                texts.insert(file.clone(), text);
            }
            Ok(())
        };
        let mut prove = |mut candidates: BTreeMap<usize, Candidate>| {
            let built = harness.build(&targets, &mut candidates, extend)?;
            trial::prove(self.context, built, candidates)
        };
        let mut proved = fewest(prove(candidates)?, inputs);
        let joined = self.joined(drafter, &proved);
        if !joined.is_empty() {
            proved = fewest(prove(joined)?.into_iter().chain(proved).collect(), inputs);
        }
        Ok(proved)
    }

    /// Tests of one line that make the same call, as one test with a line for each. Those that a name could tell apart
    /// are joined only if their mutants lie in one function.
    fn joined(&self, drafter: &Drafter, proved: &[Candidate]) -> BTreeMap<usize, Candidate> {
        let inputs = drafter.inputs;
        let mut groups: BTreeMap<_, Vec<&Candidate>> = BTreeMap::new();
        for test in proved.iter().filter(|test| test.draft.1.is_one_assertion()) {
            let (mutant, input) = (self.survivors[&test.kills[0]], &inputs[test.find]);
            let case = drafter.case(input, &test.draft.1, mutant);
            let has_name = !naming::circumstances(&case, mutant, self.context.source_of(mutant)).is_empty();
            let key = (&test.draft.0, input.operations.last(), has_name.then_some((&mutant.file, &mutant.function)));
            groups.entry(key).or_default().push(test);
        }
        let join = |tests: &[&Candidate]| Candidate {
            find: tests[0].find,
            draft: (tests[0].draft.0.clone(), Draft::joined(tests.iter().map(|test| &test.draft.1))),
            kills: tests.iter().flat_map(|test| test.kills.clone()).collect(),
            needs_network: false,
        };
        let groups = groups.values().flat_map(|tests| tests.chunks(MOST_JOINED));
        groups.filter(|tests| tests.len() > 1).map(join).enumerate().collect()
    }

    fn write_up(&self, drafter: &Drafter, proved: Vec<Candidate>, healing: &mut Healing) -> Result<()> {
        let inputs = drafter.inputs;
        let first = healing.tests.len();
        for Candidate { find, draft: (destination, draft), mut kills, .. } in proved {
            // The test is about the mutant that its input was shrunk for, if it kills that.
            let input = &inputs[find];
            kills.sort_by_key(|mutant| mutant.switch().0 != input.kills[0]);
            let kills: Vec<&Mutant> = kills.iter().map(|mutant| self.survivors[mutant]).collect();
            let present = read(&self.context.settings.root, &destination)?;
            let names =
                naming::names(&drafter.case(input, &draft, kills[0]), kills[0], self.context.source_of(kills[0]));
            let name = naming::first_free(names, &present, healing.tests.iter());
            let is_direct = drafter.used(input).iter().any(|operation| operation.calls(kills[0]));
            healing.tests.push(SynthesizedTest {
                test_code: format!("// {}\n{}", wording::comment(kills[0], 92), draft.text(&name, "\n")),
                destination: destination.into_string(),
                ..heal::test_for(name, if is_direct { "direct_call" } else { "through_caller" }, kills.into_iter())
            });
        }
        format::format(self.context, healing.tests[first..].iter_mut(), self.target.edition.as_str())
    }
}

fn holds(function: &Function, mutant: &Mutant) -> bool {
    function.file == mutant.file && function.body.start <= mutant.bytes.start && mutant.bytes.end <= function.body.end
}

/// Gives each mutant to one test: to a flawless one if it can, and to the one that kills most. The result is in source
/// order.
fn fewest(mut tests: Vec<Candidate>, inputs: &[DistinguishingInput]) -> Vec<Candidate> {
    let mut taken = Vec::new();
    let worth = |test: &Candidate| (inputs[test.find].flaw.is_none(), test.kills.len());
    while let Some(best) = (0..tests.len()).rev().max_by_key(|at| worth(&tests[*at])) {
        let best = taken.push_mut(tests.remove(best));
        best.kills.sort_unstable();
        tests.iter_mut().for_each(|other| other.kills.retain(|mutant| !best.kills.contains(mutant)));
        tests.retain(|other| !other.kills.is_empty());
    }
    taken.sort_by_key(|test| test.kills[0]);
    taken
}
