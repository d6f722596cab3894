//! `deployproof check`: the gate.

use anyhow::Result;
use camino::Utf8Path;

use super::exit::{self, Exit};
use super::flags::{
    Flags, GateFlags, HealFlags, MutantFlags, NoConfigFiles, ProjectFlags, RunFlags, ScanFlags, ScopeFlags,
};
use super::publish::{self, ReportFlags};
use super::{healing, output, pre_push, progress, setup, survivors, watch};
use crate::background::KILLED;
use crate::base::config::{Given, Seconds, Settings};
use crate::base::model::{Event, Progress};
use crate::heal;
use crate::hook::Push;
use crate::languages::Languages;
use crate::pipeline::{self, Checked, Stages};
use crate::system::process;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the scanners: no build, and no Cargo project needed
    #[arg(long, conflicts_with_all = ["verify", "shard", "mutants"])]
    no_mutation: bool,
    /// Check the commits being pushed to this remote, as a pre-push hook gets them on standard input
    #[arg(long, value_name = "REMOTE", conflicts_with_all = ["ScopeFlags", "json"])]
    pre_push: Option<String>,
    /// Judge again only the mutants that the last run missed
    #[arg(long, conflicts_with_all = ["ScopeFlags", "no_mutation", "pre_push"])]
    survivors: bool,
    /// Stop as soon as the gate is lost
    #[arg(long)]
    fail_fast: bool,
    /// End within this time, having judged one mutant of each line first
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    budget: Option<Seconds>,
    /// Check again whenever a file is saved, and show which gaps closed and opened
    #[arg(long, conflicts_with_all = ["pre_push", "json", "format", "survivors", "interactive", "generate_tests"])]
    watch: bool,
    /// Stop as on SIGTERM when standard input ends
    #[arg(long, hide = true)]
    while_stdin_is_open: bool,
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
    cargo: ProjectFlags,
    #[command(flatten)]
    scans: ScanFlags,
}

impl Flags for Arguments {
    fn give(&self, given: &mut Given) {
        let groups: [&dyn Flags; 7] =
            [&self.scope, &self.gate, &self.heal, &self.mutants, &self.run, &self.cargo, &self.scans];
        groups.iter().for_each(|group| group.give(given));
        (given.run.budget, given.run.fail_fast) = (self.budget.map(Seconds::duration), self.fail_fast);
    }
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    if arguments.wsl {
        output::note("Note: --wsl is not needed; deployproof runs natively.");
    }
    if arguments.watch {
        return watch::run(&setup::settings(&[&arguments])?);
    }
    if arguments.while_stdin_is_open {
        process::end_with_standard_input();
    }
    let push = match &arguments.pre_push {
        Some(remote) => Some(Push::from_git(remote, &std::io::read_to_string(std::io::stdin())?)?),
        None => Push::from_pre_commit().filter(|_| arguments.scope == ScopeFlags::default()),
    };
    if let Some(push) = push {
        return pre_push::run(&push, &arguments, &arguments.report, |settings| check(&arguments, settings));
    }
    let mut settings = setup::settings(&[&arguments]).inspect_err(|error| {
        if let Ok(plain) = setup::settings(&[&arguments, &NoConfigFiles])
            && arguments.report.check_paths(&plain.root, &[]).is_ok()
        {
            record_failure(&arguments, &plain, &plain.root, error);
        }
    })?;
    if arguments.survivors {
        survivors::select(&mut settings)?;
    }
    check(&arguments, &settings)
}

fn check(arguments: &Arguments, settings: &Settings) -> Result<Exit> {
    let home = settings.users_root.as_ref().unwrap_or(&settings.root);
    publish::begin(home, &arguments.report, &[])?;
    let languages = Languages::new(settings);
    let stages = Stages { mutation: !arguments.no_mutation, healing: healing::is_wanted(settings) };
    let run = |progress: Progress| {
        pipeline::check(settings, &languages, stages, &|event| match event {
            Event::Killed(id) if arguments.while_stdin_is_open => output::note(&format!("{KILLED}{id}")),
            event => progress(event),
        })
    };
    let checked = heal::place::chosen_file(settings).and_then(|_| match arguments.report.is_terse() {
        // A gap's line holds its test, which is found last.
        true => run(&|event| match event {
            Event::Found(_) if stages.healing => {}
            Event::Found(part) => arguments.report.stream(&part),
            event => progress::tell(event),
        }),
        false => progress::watch(run),
    });
    let projects = languages.rust.loaded_projects();
    setup::warn_of_unread_config(settings, &projects);
    match checked {
        Ok(Checked { report, tests }) => {
            let exit = publish::publish(home, &arguments.report, &report)?;
            Ok(healing::deliver(settings, &languages, &tests, &report)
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
