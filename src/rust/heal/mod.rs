//! Finds tests that kill missed mutants by running the code, and offers only those that it has proved.

mod catalog;
mod dictionary;
mod draft;
mod driver;
mod effects;
mod expected;
mod explore;
mod format;
mod grow;
mod harness_build;
mod healer;
mod names;
mod obstacles;
mod operation;
mod place;
#[cfg(test)]
mod tests;
mod trial;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use cargo_metadata::Target;

pub use place::with_tests;

use crate::base::config::{CargoOptions, HEALED_TESTS, Settings};
use crate::base::model::{Judged, Mutant, MutantIndex, Operator, digest};
use crate::engine::{self, stopwatch::Stopwatch};
use crate::heal::memory::Memory;
use crate::heal::place::read;
use crate::heal::{self, Healing, Request, wording};
use crate::rust::compile::{Builder, CargoSetup};
use crate::rust::project::{Project, Role, SourceFile};
use crate::rust::testing::{Launcher, numbered_schemata};
use crate::rust::{features, syntax};
use crate::system::process;
use crate::system::sandbox::Overlay;
use grow::{Grower, Growth};
use harness_build::Harness;
use healer::{HealContext, Healer};
use names::{File, Names};

/// Adds tests for the survivors among `judged`. Those that need features get a search with these, as they got a build.
pub fn heal(request: Request, project: &Project, healing: &mut Healing) -> Result<()> {
    let Request { settings, judged, budget, progress } = request;
    let survivors = heal::survivors(judged);
    let left_out: Vec<&Judged> = judged.iter().copied().filter(|it| it.outcome.is_from_second_build).collect();
    let (features, ids) =
        features::needed_by(project, &heal::survivors(&left_out)).into_iter().next().unwrap_or_default();
    let with_features = Settings {
        cargo: CargoOptions { features: features.into_iter().collect(), ..settings.cargo.clone() },
        ..settings.clone()
    };
    for (settings, is_apart) in [(settings, false), (&with_features, true)] {
        let is_meant = |it: &&Judged| !it.outcome.is_survivor() || ids.contains(&it.mutant.id) == is_apart;
        let judged: Vec<&Judged> = judged.iter().copied().filter(is_meant).collect();
        let count = heal::survivors(&judged).len();
        if count > 0 {
            let (share, mut found) = (budget.mul_f64(count as f64 / survivors.len() as f64), Healing::default());
            let ended =
                heal_project(Request { settings, judged: &judged, budget: share, progress }, project, &mut found);
            for test in found.tests.iter_mut().filter(|test| is_apart && test.grown_from.is_some()) {
                test.test_code = under_features(&test.test_code, &settings.cargo.features);
            }
            healing.add(found, &survivors);
            ended?;
        }
    }
    Ok(())
}

/// A test, after its comment, under a `cfg` for each feature that its origin does not ask for.
fn under_features(code: &str, features: &[String]) -> String {
    let conditions =
        features.iter().filter_map(|it| it.rsplit('/').next()).map(|it| format!("#[cfg(feature = \"{it}\")]\n"));
    let conditions: String = conditions.filter(|condition| !code.contains(condition)).collect();
    code.replacen('\n', &format!("\n{conditions}"), 1)
}

fn heal_project(request: Request, project: &Project, healing: &mut Healing) -> Result<()> {
    let Request { settings, judged, budget, progress } = request;
    ensure!(
        process::can_confine() && process::can_cut_network(),
        "it calls your code with invented arguments, and this system cannot keep that from your files and the network"
    );
    let workspace = &project.workspace;
    let mut wanted = heal::survivors(judged);
    let packages: BTreeSet<String> = wanted.iter().map(|mutant| mutant.package.clone()).collect();
    let needed = workspace.needed_to_test(&packages);
    let is_built =
        |source: &&SourceFile| source.role == Role::Product && source.packages.iter().any(|it| needed.contains(it));
    let sources: Vec<&SourceFile> = project.sources.iter().filter(is_built).collect();
    let files: Vec<File> =
        sources.iter().filter_map(|&source| Some(File { source, parsed: syntax::parse(&source.text).ok()? })).collect();

    let mut sandbox = engine::open_sandbox(settings, &room_for_tests(settings, project, &packages)?, progress)?;
    let name = format!("healing-{}.json", &digest([workspace.root.as_str(), &settings.cargo.features.join(",")])[..12]);
    let memory = Memory::new(settings, sandbox.folder().join(name), product_digest(settings, project, &files));
    *healing = memory.recall();
    healing.leave(wanted.iter().copied().filter(|it| it.function.ends_with(" as Hash>::hash")), wording::HASH_VALUE);
    wanted.retain(|mutant| !healing.covers(mutant));
    if wanted.is_empty() {
        return Ok(());
    }

    // The switches of detected mutants are never turned on. They tell the search which branches an input took.
    let marks_branch = |it: &&&Judged| {
        let kinds = [Operator::Comparison, Operator::Condition, Operator::MatchArm, Operator::LoopControl];
        it.outcome.status.is_detected() && kinds.contains(&it.mutant.operator) && packages.contains(&it.mutant.package)
    };
    let mutants: Vec<&Mutant> =
        wanted.iter().copied().chain(judged.iter().filter(marks_branch).map(|it| &it.mutant)).collect();
    let mut schemata = numbered_schemata(&sandbox, &sources, &mutants)?;
    let cargo = CargoSetup::new(settings, workspace, &settings.cargo)?;
    sandbox.link_target(&workspace.root.join("target"));
    sandbox.sync()?;
    crate::rust::cargo::seed_target(workspace, &workspace.target_dir, &sandbox.target_dir())?;
    let launcher = Launcher::new(&sandbox, &cargo, &settings.run, &schemata)?;
    let barred = effects::barred_functions(workspace, &files, schemata.functions());
    let (sandbox, launcher, files, barred) = (&sandbox, &launcher, &files, &barred);

    let mut is_whole = true;
    for package in packages.iter().filter_map(|name| workspace.member(name)) {
        let own = MutantIndex::all(wanted.len()).zip(wanted.iter().copied()).filter(|it| package.name == it.1.package);
        let survivors: BTreeMap<MutantIndex, &Mutant> = own.collect();
        let share = budget.mul_f64(survivors.len() as f64 / wanted.len() as f64);
        let watch = Stopwatch::new(progress);
        let context = HealContext { settings, project, package, judged, sandbox, launcher, files, barred, watch };
        let builder = Builder::new(&cargo, sandbox, project)?;
        let mut harness = Harness { builder, schemata: &mut schemata, package: &package.name };
        is_whole &= heal_package(&context, &mut harness, &survivors, share, healing)?;
    }
    if is_whole { memory.save(healing) } else { Ok(()) }
}

/// Grows the existing tests, and then builds calls from nothing for what is left. False if a search could not run.
fn heal_package(
    context: &HealContext,
    harness: &mut Harness,
    survivors: &BTreeMap<MutantIndex, &Mutant>,
    budget: Duration,
    healing: &mut Healing,
) -> Result<bool> {
    let HealContext { settings, package, files, watch: Stopwatch { progress, .. }, .. } = *context;
    let names_of = |target: &Target| {
        let root = files.iter().find(|file| settings.root.join(&file.source.path) == target.src_path)?;
        Some(Names::of(root, files, target.is_lib() || target.is_rlib() || target.is_dylib()))
    };
    let crates: Vec<(&Target, Names)> = package.targets.iter().filter_map(|it| Some((it, names_of(it)?))).collect();
    let (all, mut is_whole): (Vec<&Mutant>, _) = (survivors.values().copied().collect(), true);

    let mut growth = Growth::default();
    if let Some((_, names)) = crates.first().filter(|_| !survivors.is_empty()) {
        match Grower::new(context, names, survivors).run(harness, budget / 2) {
            Ok(grown) => growth = grown,
            Err(error) => {
                heal::give_up(&error, progress)?;
                is_whole = false;
            }
        }
    }
    // Tests that can go into a file which the user has named come first.
    if settings.heal.write_to.as_ref().is_some_and(|file| file != HEALED_TESTS) {
        growth.plain.tests.append(&mut growth.healing.tests);
    }

    let (mut open, mut built) = (survivors.clone(), Healing::default());
    open.retain(|_, mutant| !growth.healing.kills(&mutant.id));
    let (count, mut told_apart) = (open.len(), Vec::new());
    for (target, names) in &crates {
        let is_inside = |file: &Utf8Path| names.modules.iter().any(|module| module.file.source.path == file);
        let survivors = &BTreeMap::from_iter(open.extract_if(.., |_, mutant| is_inside(&mutant.file)));
        if survivors.is_empty() {
            continue;
        }
        let share =
            budget.mul_f64(survivors.len() as f64 / count as f64) / if growth.reached.is_empty() { 1 } else { 2 };
        let healer = Healer { context, target, names, survivors };
        match healer.run(harness, share, &mut built) {
            Ok(ids) => told_apart.extend(ids),
            Err(error) => {
                built.leave(survivors.values().copied(), &heal::give_up(&error, progress)?);
                is_whole = false;
            }
        }
    }
    built.leave(open.into_values(), "its file is no module of a library or binary, so the search cannot call it");
    // That a grown test ran it says more than why no call could be built.
    for unhealed in
        built.unhealed.iter_mut().filter(|it| growth.reached.contains(&it.id) && !told_apart.contains(&it.id))
    {
        wording::NO_OTHER_RESULT.clone_into(&mut unhealed.reason);
    }
    [built, growth.healing, growth.plain].into_iter().for_each(|found| healing.add(found, &all));
    Ok(is_whole)
}

/// The file for each package's public tests, and the entry that makes Cargo run it, as they would be once written.
fn room_for_tests(settings: &Settings, project: &Project, packages: &BTreeSet<String>) -> Result<Overlay> {
    let mut overlay = Overlay::new();
    for package in packages.iter().filter_map(|name| project.workspace.member(name)) {
        let file = place::public_file(settings, project, package)?;
        let manifest = place::test_target(settings, project, &file)?.manifest;
        overlay.extend(manifest.map(|(path, text)| (path, Some(text.into_bytes()))));
        overlay.insert(file.clone(), Some(read(&settings.root, &file)?.into_bytes()));
    }
    Ok(overlay)
}

/// Of all that a search depends on, but not of tests: adding the ones that it found must not start another.
fn product_digest(settings: &Settings, project: &Project, files: &[File]) -> String {
    let lock: String = read(&project.workspace.root, "Cargo.lock".into()).unwrap_or_default();
    let features = format!("{:?}", engine::analyzer(settings).features);
    let code = files.iter().flat_map(|File { source, parsed }| {
        let items = parsed.file.items.iter().filter(|item| !syntax::is_test_code(syntax::item_attributes(item)));
        items.map(|item| &source.text[parsed.range(item)]).chain([source.path.as_str()])
    });
    digest(code.chain([lock.as_str(), features.as_str()]))
}
