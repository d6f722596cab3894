//! `deployproof check`: the gate. It only puts the stages in order.

use std::time::Instant;

use anyhow::Result;
use camino::Utf8Path;

use super::exit::{self, Exit};
use super::flags::{
    CargoFlags, Flags, GateFlags, HealFlags, MutantFlags, NoConfigFiles, RunFlags, ScanFlags, ScopeFlags,
};
use super::publish::{self, ReportFlags};
use super::setup::{self, Planned};
use super::{healing, output, pre_push, progress};
use crate::base::config::{Given, Settings};
use crate::base::model::{Progress, Report, SynthesizedTest};
use crate::hook::Push;
use crate::measure;
use crate::ratchet;
use crate::report::{self, Results};
use crate::rust::heal::{self, Healing};
use crate::rust::project::Project;
use crate::scan;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the scanners: no build, and no Cargo project needed
    #[arg(long, conflicts_with_all = ["verify", "shard", "mutants"])]
    no_mutation: bool,
    /// Check the commits being pushed to this remote, as a pre-push hook gets them on standard input
    #[arg(long, value_name = "REMOTE", conflicts_with_all = ["ScopeFlags", "json"])]
    pre_push: Option<String>,
    /// Accepted for compatibility; not needed
    #[arg(long)]
    wsl: bool,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    gate: GateFlags,
    #[command(flatten)]
    report: ReportFlags,
    #[command(flatten)]
    heal: HealFlags,
    #[command(flatten)]
    mutants: MutantFlags,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    scans: ScanFlags,
}

impl Flags for Arguments {
    fn give(&self, given: &mut Given) {
        let groups: [&dyn Flags; 7] =
            [&self.scope, &self.gate, &self.heal, &self.mutants, &self.run, &self.cargo, &self.scans];
        groups.iter().for_each(|group| group.give(given));
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    if arguments.wsl {
        output::note("Note: --wsl is not needed; deployproof runs natively.");
    }
    let push = match &arguments.pre_push {
        Some(remote) => Some(Push::from_git(remote, &std::io::read_to_string(std::io::stdin())?)?),
        None => Push::from_pre_commit().filter(|_| arguments.scope == ScopeFlags::default()),
    };
    if let Some(push) = push {
        return pre_push::run(&push, &arguments, &arguments.report, |settings, home| check(&arguments, settings, home));
    }
    let settings = setup::settings(&[&arguments]).inspect_err(|error| {
        if let Ok(plain) = setup::settings(&[&arguments, &NoConfigFiles])
            && arguments.report.check_paths(&plain.root, &[]).is_ok()
        {
            record_failure(&arguments, &plain, &plain.root, error);
        }
    })?;
    check(&arguments, &settings, &settings.root)
}

/// `home` is the user's root. It differs from that of `settings` when a pushed commit is checked in the cache.
fn check(arguments: &Arguments, settings: &Settings, home: &Utf8Path) -> Result<Exit> {
    publish::begin(home, &arguments.report, &[])?;
    match progress::watch(|progress| judge(arguments, settings, home, progress)) {
        Ok(Checked { report, projects, tests }) => {
            let exit = publish::publish(home, &arguments.report, &report)?;
            Ok(healing::deliver(settings, &projects, &tests, &report)
                .map_or_else(|error| exit::late_failure(&error), |()| exit))
        }
        Err(error) => {
            record_failure(arguments, settings, home, &error);
            Err(error)
        }
    }
}

fn record_failure(arguments: &Arguments, settings: &Settings, home: &Utf8Path, error: &anyhow::Error) {
    let report = exit::failure_report(settings.threshold, &format!("{error:#}"));
    publish::overwrite_earlier(home, &arguments.report, &report);
}

struct Checked {
    report: Report,
    projects: Vec<Project>,
    /// For survivors, with nothing in them hidden.
    tests: Vec<SynthesizedTest>,
}

fn judge(arguments: &Arguments, settings: &Settings, home: &Utf8Path, progress: Progress) -> Result<Checked> {
    let started = Instant::now();
    heal::chosen_file(settings)?;
    let Planned { scope, mut projects, plan } =
        if arguments.no_mutation { setup::without_mutants(settings)? } else { setup::plan(settings)? };
    // What the user has built seeds the sandbox, wherever the sources lie.
    for project in &mut projects {
        if let Ok(folder) = project.workspace.target_dir.strip_prefix(&settings.root) {
            project.workspace.target_dir = home.join(folder);
        }
    }
    let scanning = scan::start(settings, &scope, progress)?;
    let builds = !arguments.no_mutation && !scanning.blocks_build();
    let mut measurement = builds.then(|| measure::measure(settings, &scope, &projects, &plan, progress));
    let scans = scanning.finish()?;
    if let Some(measurement) = &mut measurement {
        ratchet::mark_admitted(&settings.root, measurement)?;
    }
    let Healing { tests, unhealed } = match &measurement {
        Some(measurement) if measurement.complete && healing::is_wanted(settings) => {
            heal::heal(settings, &projects, measurement, progress)?
        }
        _ => Healing::default(),
    };
    let results =
        Results { plan, measurement, scans, synthesized_tests: tests.clone(), unhealed, duration: started.elapsed() };
    Ok(Checked { report: report::assemble(settings, &scope, results), projects, tests })
}
