//! Finds tests that kill missed mutants by running the code, and offers only those that it has proved.

mod catalog;
mod dictionary;
mod draft;
mod driver;
mod effects;
mod expected;
mod explore;
mod format;
mod harness_build;
mod healer;
mod names;
mod naming;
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
use serde::{Deserialize, Serialize};

pub use place::{Written, add_tests, append, chosen_file, read};

use crate::base::config::Settings;
use crate::base::model::{Event, Judged, Measurement, Mutant, Operator, Progress, SynthesizedTest, Unhealed, digest};
use crate::engine;
use crate::rust::compile::{Builder, CargoSetup};
use crate::rust::project::{Project, Role, SourceFile};
use crate::rust::syntax;
use crate::rust::testing::{Launcher, numbered_schemata};
use crate::system::process;
use crate::system::sandbox::{self, Overlay};
use healer::{Crate, HealContext, Healer};
use names::{File, Names};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Healing {
    pub tests: Vec<SynthesizedTest>,
    pub unhealed: Vec<Unhealed>,
}

/// What earlier searches came to, for as long as the product's code and the settings have this digest.
#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    digest: String,
    healing: Healing,
}

/// Looks for a test for each gap. Only a signal makes it fail: any other fault becomes the reason for having no test.
pub fn heal(
    settings: &Settings,
    projects: &[Project],
    measurement: &Measurement,
    progress: Progress,
) -> Result<Healing> {
    let mut all = Healing::default();
    let gaps = measurement.mutants.iter().filter(|judged| judged.outcome.is_survivor()).count();
    for project in projects {
        let is_own = |judged: &&Judged| project.source(&judged.mutant.file).is_some() && !all.covers(&judged.mutant);
        let judged: Vec<&Judged> = measurement.mutants.iter().filter(is_own).collect();
        let missed: Vec<&Mutant> = judged.iter().filter(|it| it.outcome.is_survivor()).map(|it| &it.mutant).collect();
        if missed.is_empty() {
            continue;
        }
        let mut healing = Healing::default();
        let share = settings.heal.budget.mul_f64(missed.len() as f64 / gaps as f64);
        if let Err(error) = heal_project(settings, project, &judged, share, progress, &mut healing) {
            healing.give_up(missed.iter().copied(), &error, progress)?;
        }
        let is_missed = |id: &String| missed.iter().any(|mutant| mutant.id == *id);
        healing.tests.iter_mut().for_each(|test| test.kills.retain(is_missed));
        all.tests.extend(healing.tests.into_iter().filter(|test| !test.kills.is_empty()));
        all.unhealed.extend(healing.unhealed.into_iter().filter(|unhealed| is_missed(&unhealed.id)));
    }
    let survivors = measurement.mutants.iter().filter(|judged| judged.outcome.is_survivor());
    all.leave(survivors.map(|judged| &judged.mutant), "tests are written only for Rust code");
    obstacles::name_nearest_tests(&mut all.unhealed, &measurement.mutants);
    Ok(all)
}

impl Healing {
    fn covers(&self, mutant: &Mutant) -> bool {
        self.tests.iter().any(|test| test.kills.contains(&mutant.id))
            || self.unhealed.iter().any(|it| it.id == mutant.id)
    }

    fn leave<'a>(&mut self, mutants: impl Iterator<Item = &'a Mutant>, reason: &str) {
        let left: Vec<&Mutant> = mutants.filter(|mutant| !self.covers(mutant)).collect();
        self.unhealed.extend(left.iter().map(|mutant| Unhealed { id: mutant.id.clone(), reason: reason.to_owned() }));
    }

    fn give_up<'a>(
        &mut self,
        mutants: impl Iterator<Item = &'a Mutant>,
        error: &anyhow::Error,
        progress: Progress,
    ) -> Result<()> {
        process::check_interrupt()?;
        let cause = format!("{error:#}");
        progress(Event::Warning(format!("cannot look for tests: {cause}")));
        self.leave(mutants, &format!("the search could not run: {}", cause.lines().next().unwrap_or_default()));
        Ok(())
    }
}

fn heal_project(
    settings: &Settings,
    project: &Project,
    judged: &[&Judged],
    budget: Duration,
    progress: Progress,
    healing: &mut Healing,
) -> Result<()> {
    ensure!(
        process::can_confine() && process::can_cut_network(),
        "it calls your code with invented arguments, and this system cannot keep that from your files and the network"
    );
    let workspace = &project.workspace;
    let gaps = || judged.iter().filter(|it| it.outcome.is_survivor()).map(|it| &it.mutant);
    let packages: BTreeSet<String> = gaps().map(|mutant| mutant.package.clone()).collect();
    let needed = workspace.needed_to_test(&packages);
    let is_built =
        |source: &&SourceFile| source.role == Role::Product && source.packages.iter().any(|it| needed.contains(it));
    let sources: Vec<&SourceFile> = project.sources.iter().filter(is_built).collect();
    let files: Vec<File> =
        sources.iter().filter_map(|&source| Some(File { source, parsed: syntax::parse(&source.text).ok()? })).collect();

    let mut sandbox = engine::open_sandbox(settings, &room_for_tests(settings, project, &packages)?, progress)?;
    let memory = sandbox.folder().join(format!("healing-{}.json", &digest([workspace.root.as_str()])[..12]));
    let (remembered, digest): (Remembered, String) =
        (sandbox::load(&memory), product_digest(settings, project, &files));
    if settings.run.cache && remembered.digest == digest {
        *healing = remembered.healing;
    }
    let wanted: Vec<&Mutant> = gaps().filter(|mutant| !healing.covers(mutant)).collect();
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
    let mut launcher = Launcher::new(&sandbox, &cargo, &settings.run, &schemata)?;
    launcher.no_network = true;
    let barred = effects::barred_functions(workspace, &files, schemata.functions());
    let context = HealContext { settings, project, sandbox: &sandbox, launcher: &launcher, barred: &barred, progress };

    let mut open: BTreeMap<u32, &Mutant> = (1..).zip(wanted.iter().copied()).collect();
    let mut is_whole = true;
    for package in packages.iter().filter_map(|name| workspace.member(name)) {
        let mut builder = Builder::new(&cargo, &sandbox, project)?;
        for target in &package.targets {
            let Some(root) = files.iter().find(|file| settings.root.join(&file.source.path) == target.src_path) else {
                continue;
            };
            let names = Names::of(root, &files, target.is_lib() || target.is_rlib() || target.is_dylib());
            let is_inside = |file: &Utf8Path| names.modules.iter().any(|module| module.file.source.path == file);
            let survivors: BTreeMap<u32, &Mutant> = open.extract_if(.., |_, mutant| is_inside(&mutant.file)).collect();
            if survivors.is_empty() {
                continue;
            }
            let share = budget.mul_f64(survivors.len() as f64 / wanted.len() as f64);
            let krate = Crate { package, target, names, survivors };
            if let Err(error) = Healer::new(&context, &krate).run(&mut builder, &mut schemata, share, healing) {
                healing.give_up(krate.survivors.values().copied(), &error, progress)?;
                is_whole = false;
            }
        }
    }
    healing.leave(open.into_values(), "its file is no module of a library or binary, so the search cannot call it");
    if is_whole { sandbox::save(&memory, &Remembered { digest, healing: healing.clone() }) } else { Ok(()) }
}

/// The file for each package's public tests, and the entry that makes Cargo run it, as they would be once written.
fn room_for_tests(settings: &Settings, project: &Project, packages: &BTreeSet<String>) -> Result<Overlay> {
    let mut overlay = Overlay::new();
    for package in packages.iter().filter_map(|name| project.workspace.member(name)) {
        let file = place::public_file(settings, project, package)?;
        let manifest = place::test_target(settings, project, &file)?.manifest;
        overlay.extend(manifest.map(|(path, text)| (path, Some(text.into_bytes()))));
        overlay.insert(file.clone(), Some(place::read(&settings.root, &file)?.into_bytes()));
    }
    Ok(overlay)
}

/// Of all that a search depends on, but not of tests: adding the ones that it found must not start another.
fn product_digest(settings: &Settings, project: &Project, files: &[File]) -> String {
    let lock: String = place::read(&project.workspace.root, "Cargo.lock".into()).unwrap_or_default();
    let file = settings.heal.write_to.as_deref().map(Utf8Path::as_str);
    let options = format!(
        "{:?} {:?} {:?} {}",
        std::env::current_exe().and_then(|program| program.metadata()).map(|found| sandbox::stamp_of(&found)).ok(),
        settings.heal.budget,
        engine::analyzer(settings).features,
        file.unwrap_or(crate::base::config::HEALED_TESTS)
    );
    let code = files.iter().flat_map(|File { source, parsed }| {
        let items = parsed.file.items.iter().filter(|item| !syntax::is_test_code(syntax::item_attributes(item)));
        items.map(|item| &source.text[parsed.range(item)]).chain([source.path.as_str()])
    });
    digest(code.chain([lock.as_str(), options.as_str()]))
}
