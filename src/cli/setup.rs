//! The steps that commands begin with: from flags to `Settings`, and from those to the mutants in scope.

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::flags::Flags;
use super::output;
use crate::base::config::{self, CONFIG_FILE, Given, Resolved, Settings, variable};
use crate::base::model::{Mutant, Plan};
use crate::base::paths;
use crate::engine::scope::Scope;
use crate::languages::Languages;
use crate::pipeline;
use crate::rust::cargo::Workspace;
use crate::rust::project::Project;
use crate::system::git::Repository;

/// The lines in scope, and their mutants. Nothing is built.
pub fn plan(settings: &Settings, languages: &Languages) -> Result<(Scope, Plan)> {
    let planned = pipeline::plan(settings, languages)?;
    warn_of_unread_config(settings, &languages.rust.loaded_projects());
    Ok(planned)
}

/// The one mutant that `plan` was asked for by its id.
pub fn named_mutant(plan: &Plan) -> Result<&Mutant> {
    plan.mutants.first().or(plan.skipped.first().map(|skipped| &skipped.mutant)).context("no such mutant")
}

pub fn warn_of_unread_config(settings: &Settings, projects: &[Project]) {
    for member in projects.iter().flat_map(|project| &project.workspace.members) {
        let was_read = settings.config_folders.iter().any(|folder| member.manifest_path.parent() == Some(folder));
        if member.metadata.get("deployproof").is_some() && !was_read {
            output::warn(&format!(
                "[package.metadata.deployproof] of {} counts only for a run started in its folder; \
                 put settings for every run in {CONFIG_FILE} at the root",
                member.name
            ));
        }
    }
}

/// Lays the flags over the config files, and prints any warning about those files.
pub fn settings(flags: &[&dyn Flags]) -> Result<Settings> {
    Ok(resolve(flags)?.settings)
}

pub fn resolve(flags: &[&dyn Flags]) -> Result<Resolved> {
    resolve_in(Utf8Path::new("."), flags)
}

/// As if the command had been started in `folder`.
pub fn resolve_in(folder: &Utf8Path, flags: &[&dyn Flags]) -> Result<Resolved> {
    resolve_with(folder, flags, workspace_root)
}

/// For a command that may start no process. Outside git, our own files mark the root in Cargo's stead.
pub fn settings_without_cargo() -> Result<Settings> {
    let marked_root = |start: &Utf8Path| {
        let holder = |name: &&str| start.ancestors().find(|folder| folder.join(name).exists());
        Ok([paths::EVIDENCE_FOLDER, CONFIG_FILE, "Cargo.toml"].iter().find_map(holder).unwrap_or(start).to_owned())
    };
    Ok(resolve_with(Utf8Path::new("."), &[], marked_root)?.settings)
}

fn resolve_with(
    folder: &Utf8Path,
    flags: &[&dyn Flags],
    root_outside_git: impl Fn(&Utf8Path) -> Result<Utf8PathBuf>,
) -> Result<Resolved> {
    let mut given = Given::default();
    flags.iter().for_each(|group| group.give(&mut given));
    let current_dir = paths::real(folder).context("cannot read the current folder")?;
    let manifest_path = &mut given.cargo.manifest_path;
    *manifest_path = manifest_path.as_deref().map(|typed| manifest(&current_dir, typed)).transpose()?;
    given.cache_dir = given.cache_dir.or_else(|| variable("DEPLOYPROOF_CACHE_DIR").map(Utf8PathBuf::from));
    given.run.cache &= variable("DEPLOYPROOF_DISABLE_CACHE").is_none();
    given.cargo_is_offline = variable("CARGO_NET_OFFLINE").is_some_and(|value| value == "true");
    let start = manifest_path.as_deref().and_then(Utf8Path::parent).unwrap_or(&current_dir);
    let root = match Repository::discover(start)? {
        Some(repository) => repository.root().to_owned(),
        None => root_outside_git(start)?,
    };
    let resolved = config::resolve(root, current_dir, given)?;
    resolved.warnings.iter().for_each(|warning| output::warn(warning));
    Ok(resolved)
}

fn manifest(current_dir: &Utf8Path, typed: &Utf8Path) -> Result<Utf8PathBuf> {
    let path = paths::real(current_dir.join(typed)).with_context(|| format!("cannot read --manifest-path {typed}"))?;
    ensure!(path.is_file() && path.ends_with("Cargo.toml"), "--manifest-path must name a Cargo.toml, not {typed}");
    Ok(path)
}

fn workspace_root(start: &Utf8Path) -> Result<Utf8PathBuf> {
    let Some(package) = start.ancestors().find(|folder| folder.join("Cargo.toml").is_file()) else {
        return Ok(start.to_owned());
    };
    // A manifest that Cargo rejects is reported by whichever stage needs it; the scanners do not.
    Workspace::load(&package.join("Cargo.toml"))
        .map_or(Ok(package.to_owned()), |workspace| Ok(paths::real(&workspace.root)?))
}
