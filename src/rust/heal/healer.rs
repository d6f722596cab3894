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
use super::explore::{self, DistinguishingInput, SearchResults, SearchRun, SearchTarget};
use super::harness_build::{self, Built, Texts, marked};
use super::names::{File, Names};
use super::operation::{self, MARK, Operation, Role};
use super::types::Sizes;
use super::{driver, expected, format, obstacles, place, trial};
use crate::base::config::Settings;
use crate::base::model::{Event, Mutant, Progress, SynthesizedTest, Unhealed};
use crate::base::text::words;
use crate::heal::place::read;
use crate::heal::{self, Healing, wording};
use crate::rust::compile::Builder;
use crate::rust::project::{Project, SourceFile};
use crate::rust::schemata::{Function, Schemata};
use crate::rust::testing::{Launcher, RustTest};
use crate::system::sandbox::Sandbox;

/// More than this would make the search slow to compile. Those in files with survivors come first.
const MOST_OPERATIONS: usize = 700;

/// An assertion that compares an error's text with a string.
static ERROR_TEXT_ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)assert\w*!?\(\s*(?u:[^;"]*)(?:err|error|_err\(\))(?:\.to_string\(\))?,\s*""#)
        .expect("the pattern is valid")
});

/// What all crates of a workspace share.
pub struct HealContext<'a, 'l> {
    pub settings: &'a Settings,
    pub project: &'a Project,
    pub sandbox: &'a Sandbox<'a>,
    pub launcher: &'a Launcher<'l>,
    /// The product's code.
    pub files: &'a [File<'a>],
    /// Indices of the functions that touch the outside.
    pub barred: &'a [usize],
    pub progress: Progress<'a>,
}

impl<'a> HealContext<'a, '_> {
    pub fn phase(&self, name: &str) {
        (self.progress)(Event::Phase { name: name.to_owned(), total: None });
    }

    pub fn own_sources(&self, package: &Package) -> impl Iterator<Item = &'a SourceFile> + Clone {
        self.project.sources.iter().filter(|source| source.packages.iter().any(|name| package.name == name))
    }

    pub fn own_files(&self, package: &Package) -> impl Iterator<Item = &'a File<'a>> {
        self.files.iter().filter(|file| file.source.packages.iter().any(|name| package.name == name))
    }

    /// Whether the package's own tests assert on the text of errors.
    pub fn pins_error_text(&self, package: &Package) -> bool {
        self.own_sources(package).any(|source| ERROR_TEXT_ASSERTION.is_match(&source.text))
    }

    /// The body of the function that holds `mutant`.
    pub fn body_around(&self, schemata: &Schemata, mutant: &Mutant) -> Option<&'a str> {
        let function = schemata.functions().iter().find(|function| holds(function, mutant))?;
        Some(&self.project.source(&mutant.file)?.text[function.body.clone()])
    }
}

pub struct Crate<'a> {
    pub package: &'a Package,
    pub target: &'a Target,
    pub names: Names<'a>,
    /// By switch.
    pub survivors: BTreeMap<u32, &'a Mutant>,
}

/// One way to write the test for one input.
struct Candidate {
    input: usize,
    destination: Utf8PathBuf,
    draft: Draft,
}

pub struct Healer<'a, 'l> {
    context: &'a HealContext<'a, 'l>,
    krate: &'a Crate<'a>,
    files: Vec<&'a File<'a>>,
    executor: Option<Executor>,
}

impl<'a, 'l> Healer<'a, 'l> {
    pub fn new(context: &'a HealContext<'a, 'l>, krate: &'a Crate<'a>) -> Healer<'a, 'l> {
        let files = krate.names.modules.iter().filter(|it| it.inline.is_empty()).map(|it| it.file).collect();
        let executor = Executor::used_in(context.own_sources(krate.package).map(|source| &*source.text));
        Healer { context, krate, files, executor }
    }

    pub fn run(
        &self,
        builder: &mut Builder,
        schemata: &mut Schemata,
        budget: Duration,
        healing: &mut Healing,
    ) -> Result<()> {
        let mut operations = self.operations();
        let results = self.search(builder, schemata, &mut operations, budget)?;
        let pins_error_text = self.context.pins_error_text(self.krate.package);
        let drafter =
            Drafter { names: &self.krate.names, operations: &operations, executor: self.executor, pins_error_text };
        let proved = self.prove(builder, schemata, &drafter, &results.inputs)?;
        let killed: BTreeSet<u32> = proved.iter().flat_map(|(_, kills)| kills).copied().collect();
        self.write_up(&drafter, &results.inputs, proved, healing)?;
        for (switch, mutant) in self.krate.survivors.iter().filter(|(switch, _)| !killed.contains(switch)) {
            let is_barred = |index: &usize| holds(&schemata.functions()[*index], mutant);
            let reason = if self.context.barred.iter().any(is_barred) {
                "its function may reach files, processes, the network, the clock or a crate that is not known to be \
                 harmless, so the search does not run it"
            } else if schemata.dropped(*switch as usize - 1).is_some() {
                "it cannot be put behind a switch, which the search needs"
            } else {
                &obstacles::explain(*switch, &results, &drafter, &self.krate.target.name.replace('-', "_"))
            };
            healing.unhealed.push(Unhealed { id: mutant.id.clone(), reason: reason.to_owned() });
        }
        Ok(())
    }

    fn operations(&self) -> BTreeMap<usize, Operation> {
        let mutated: BTreeSet<&Utf8Path> = self.krate.survivors.values().map(|it| it.file.as_path()).collect();
        let sizes = Sizes::used_in(self.context.own_sources(self.krate.package).map(|source| &*source.text));
        let mut all = catalog::operations(&self.krate.names, self.executor, &sizes);
        all.retain(|operation| !operation.private || mutated.contains(operation.file.as_path()));
        all.sort_by_key(|it| {
            (!self.krate.survivors.values().any(|mutant| it.calls(mutant)), !mutated.contains(&*it.file))
        });
        let (standard, own): (Vec<Operation>, Vec<Operation>) =
            all.into_iter().partition(|operation| matches!(operation.role, Role::Standard | Role::List));
        let own: Vec<Operation> = own.into_iter().take(MOST_OPERATIONS).collect();
        let files: BTreeSet<Utf8PathBuf> = own.iter().map(|operation| operation.file.clone()).collect();
        own.into_iter().chain(standard.into_iter().filter(|it| files.contains(&it.file))).enumerate().collect()
    }

    /// Cargo's arguments for the crate's own unit tests.
    fn selection(&self) -> Vec<String> {
        vec![if self.krate.target.is_bin() { format!("--bin={}", self.krate.target.name) } else { "--lib".to_owned() }]
    }

    fn search(
        &self,
        builder: &mut Builder,
        schemata: &mut Schemata,
        operations: &mut BTreeMap<usize, Operation>,
        budget: Duration,
    ) -> Result<SearchResults> {
        self.context.phase("Building the search for tests");
        let files: Vec<Utf8PathBuf> = self.files.iter().map(|file| file.source.path.clone()).collect();
        let extend = |texts: &mut Texts, operations: &BTreeMap<usize, Operation>| {
            for (file, harness) in files.iter().zip(operation::harnesses(&files, operations)) {
                *texts.entry(file.clone()).or_default() += &harness;
            }
            *texts.entry(files[0].clone()).or_default() += &driver::source(files.len());
            Ok(())
        };
        let built =
            harness_build::build(builder, schemata, &self.krate.package.name, &self.selection(), operations, extend)?;
        let binary = built.binaries.into_iter().next().context("Cargo built no tests for this crate")?;
        let test = RustTest { binary: Arc::new(binary), name: Some(format!("{}::run", driver::MODULE)) };

        self.context.phase("Searching for tests");
        let barred: Option<Vec<u32>> = self.context.barred.iter().map(|index| schemata.probe_at(*index)).collect();
        let barred = barred.context("a function that reaches the outside cannot be closed to the search")?;
        let target = |(switch, mutant): (&u32, &&Mutant)| {
            let home = files.iter().position(|file| *file == mutant.file).map_or(0, |index| index + 1);
            let direct: String =
                operations.iter().filter(|(_, it)| it.calls(mutant)).map(|(id, _)| format!(" {id}")).collect();
            let mut near = Literals::default();
            near.read(self.context.body_around(schemata, mutant).unwrap_or_default());
            SearchTarget { switch: *switch, plan: format!("{home}{direct}\n{}", near.lines("near-", "word")) }
        };
        let targets: Vec<SearchTarget> = self.krate.survivors.iter().map(target).collect();
        let writable = expected::writable_types(&self.krate.names).join(" ");
        let dictionary = format!("writable {writable}\n{}", Dictionary::of(self.context, self.krate.package).lines());
        let run = SearchRun { test: &test, targets: &targets, dictionary: &dictionary, barred: &barred, budget };
        run.run(self.context.launcher)
    }

    /// The candidates that hold, with the switches that each kills and no earlier one does.
    fn prove(
        &self,
        builder: &mut Builder,
        schemata: &mut Schemata,
        drafter: &Drafter,
        inputs: &[DistinguishingInput],
    ) -> Result<Vec<(Candidate, Vec<u32>)>> {
        let HealContext { settings, project, .. } = self.context;
        let public = place::public_file(settings, project, self.krate.package)?;
        let bare = self.files[0].parsed.file.attrs.iter().any(|it| it.to_token_stream().to_string().contains("no_std"));
        let mut candidates: BTreeMap<usize, Candidate> = BTreeMap::new();
        for (index, input) in inputs.iter().enumerate().filter(|(_, input)| drafter.flaw(input).is_none()) {
            let private = drafter.used(input).into_iter().find(|operation| operation.private);
            let destination = private.map_or(&public, |operation| &operation.file);
            let inside = place::is_module(project, destination);
            let krate = if inside { "crate".to_owned() } else { self.krate.target.name.replace('-', "_") };
            let sees_parent = inside && place::tests_see_parent(&read(&settings.root, destination)?);
            for draft in drafter.drafts(input, &krate, bare && inside, sees_parent) {
                candidates
                    .insert(candidates.len(), Candidate { input: index, destination: destination.clone(), draft });
            }
        }
        if candidates.is_empty() {
            return Ok(Vec::new());
        }

        self.context.phase("Proving the tests");
        let (inside, outside): (Vec<&Candidate>, Vec<&Candidate>) =
            candidates.values().partition(|candidate| place::is_module(project, &candidate.destination));
        let mut targets = if inside.is_empty() { Vec::new() } else { self.selection() };
        if !outside.is_empty() {
            let name = place::test_target(settings, project, &public)?.name;
            targets.push(name.map_or_else(|| "--tests".to_owned(), |name| format!("--test={name}")));
        }
        let extend = |texts: &mut Texts, candidates: &BTreeMap<usize, Candidate>| {
            let mut added: BTreeMap<&Utf8PathBuf, String> = BTreeMap::new();
            for (id, candidate) in candidates {
                *added.entry(&candidate.destination).or_default() +=
                    &marked(*id, &candidate.draft.text(&format!("{MARK}{id}"), " "));
            }
            for (file, tests) in added {
                let text = texts.remove(file).map_or_else(|| read(&settings.root, file), Ok)?;
                let inside = place::is_module(project, file);
                texts.insert(
                    file.clone(),
                    if inside { place::in_module(&text, &tests)? } else { place::after(&text, &tests) },
                );
            }
            Ok(())
        };
        let Built { binaries, warnings } =
            harness_build::build(builder, schemata, &self.krate.package.name, &targets, &mut candidates, extend)?;
        let mut tests = explore::marked_tests(self.context.launcher, binaries)?;
        let mut drafted: BTreeSet<usize> = BTreeSet::new();
        candidates.retain(|id, candidate| {
            tests.contains_key(id) && warnings.iter().all(|it| it.piece != *id) && drafted.insert(candidate.input)
        });
        let claim = |(id, candidate): (&usize, &Candidate)| {
            Some(trial::Claim {
                test: tests.remove(id)?,
                switches: inputs[candidate.input].kills.clone(),
                needs_network: false,
            })
        };
        let claims: Vec<trial::Claim> = candidates.iter().filter_map(claim).collect();
        let kills = trial::confirmed_kills(self.context.launcher, &claims, settings.run.timeout)?;
        let is_flawless = |candidate: &Candidate| inputs[candidate.input].flaw.is_none();
        Ok(fewest(candidates.into_values().zip(kills).collect(), is_flawless))
    }

    fn write_up(
        &self,
        drafter: &Drafter,
        inputs: &[DistinguishingInput],
        proved: Vec<(Candidate, Vec<u32>)>,
        healing: &mut Healing,
    ) -> Result<()> {
        let HealContext { settings, project, sandbox, .. } = self.context;
        let first = healing.tests.len();
        for (Candidate { input, destination, draft }, mut kills) in proved {
            // The test is about the mutant that its input was shrunk for, if it kills that.
            let input = &inputs[input];
            kills.sort_by_key(|switch| *switch != input.kills[0]);
            let kills: Vec<&Mutant> = kills.iter().map(|switch| self.krate.survivors[switch]).collect();
            let (used, present) = (drafter.used(input), read(&settings.root, &destination)?);
            let is_free = |name: &String| {
                !words(&present).any(|word| word == name) && healing.tests.iter().all(|test| test.test_name != *name)
            };
            let name = drafter.names(input, kills[0]).find(is_free).unwrap_or_default();
            let is_direct = used.iter().any(|operation| operation.calls(kills[0]));
            healing.tests.push(SynthesizedTest {
                test_code: format!("// {}\n{}", wording::comment(kills[0], 92), draft.text(&name, "\n")),
                destination: destination.into_string(),
                ..heal::test_for(name, if is_direct { "direct_call" } else { "through_caller" }, kills.into_iter())
            });
        }
        let drafts = healing.tests[first..].iter_mut().map(|test| {
            let file: &Utf8Path = test.destination.as_str().into();
            (&mut test.test_code, settings.root.join(file), place::is_module(project, file))
        });
        format::format(drafts.collect(), self.krate.target.edition.as_str(), &sandbox.scratch())
    }
}

fn holds(function: &Function, mutant: &Mutant) -> bool {
    function.file == mutant.file && function.body.start <= mutant.bytes.start && mutant.bytes.end <= function.body.end
}

/// Gives each mutant to one test: to a flawless one if it can, and to the one that kills most. The result is in source
/// order.
fn fewest<T>(mut tests: Vec<(T, Vec<u32>)>, is_flawless: impl Fn(&T) -> bool) -> Vec<(T, Vec<u32>)> {
    let mut taken: Vec<(T, Vec<u32>)> = Vec::new();
    while let Some(best) = (0..tests.len())
        .rev()
        .filter(|at| !tests[*at].1.is_empty())
        .max_by_key(|at| (is_flawless(&tests[*at].0), tests[*at].1.len()))
    {
        let (test, mut kills) = tests.remove(best);
        tests.iter_mut().for_each(|(_, others)| others.retain(|switch| !kills.contains(switch)));
        kills.sort_unstable();
        taken.push((test, kills));
    }
    taken.sort_by_key(|(_, kills)| kills[0]);
    taken
}
