//! How Cargo is started in a copy of the tree, so that it builds what the user's `cargo test` would.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::config::BuildConfig;
use super::shims::{self, BUILDS_VARIABLE, RUNTOOL_VARIABLE, Shim};
use crate::base::config::{CargoOptions, Settings};
use crate::rust::cargo::{Toolchain, Workspace};
use crate::system::process::Job;

pub struct CargoSetup {
    /// The repository's.
    pub root: Utf8PathBuf,
    /// Where the command was typed.
    pub current_dir: Utf8PathBuf,
    /// Where the user would start Cargo. Its configuration is looked for from there upwards.
    pub start: Utf8PathBuf,
    pub workspace: Workspace,
    pub toolchain: Toolchain,
    pub config: BuildConfig,
    features: CargoOptions,
    offline: bool,
    shims: Utf8PathBuf,
}

impl CargoSetup {
    pub fn new(settings: &Settings, workspace: &Workspace, features: &CargoOptions) -> Result<CargoSetup> {
        let current_dir = settings.current_dir.clone();
        // A folder inside the workspace may belong to another, such as that of the fuzz targets.
        let nearest = current_dir.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
        let is_inside = current_dir.starts_with(&workspace.root)
            && nearest.is_some_and(|folder| workspace.has_manifest_in(folder))
            && !current_dir.starts_with(&workspace.target_dir);
        let start = if is_inside { current_dir.clone() } else { workspace.root.clone() };
        let config = BuildConfig::of(&start);
        let toolchain = Toolchain::of(&start, config.rustc.as_deref())?;
        Ok(CargoSetup {
            root: settings.root.clone(),
            current_dir,
            workspace: workspace.clone(),
            config: config.with_runner(&start, &toolchain.host),
            features: features.clone(),
            offline: settings.offline,
            shims: shims::install(&settings.cache_dir, &toolchain)?,
            start,
            toolchain,
        })
    }

    /// `program`, ready to run in the copy that `locate` leads into.
    pub fn job(&self, program: &str, locate: impl Fn(&Utf8Path) -> Utf8PathBuf) -> Job {
        let mut job = Job::new(program, &locate(&self.start));
        job.set("CARGO_TERM_COLOR", "never");
        job.set("CARGO_TERM_QUIET", "false");
        if let Some(name) = self.toolchain.rustup_name() {
            job.set("RUSTUP_TOOLCHAIN", name);
        }
        if self.offline {
            job.set("CARGO_NET_OFFLINE", "true");
        }
        job
    }

    /// The arguments that choose these packages and the user's features.
    pub fn selection(&self, packages: &BTreeSet<String>) -> Vec<String> {
        // With the version, since a dependency may have a member's name.
        let chosen =
            packages.iter().filter_map(|name| self.workspace.member(name)).filter(|_| self.workspace.members.len() > 1);
        let chosen = chosen.map(|member| format!("--package={}@{}", member.name, member.version));
        // Cargo refuses a feature that belongs only to members which are not chosen.
        let mut options = self.features.clone();
        options.features.retain(|feature| {
            let owners = self.workspace.members_with_feature(feature);
            owners.is_empty() || !owners.is_disjoint(packages)
        });
        chosen.chain(options.feature_arguments()).collect()
    }

    /// Has the job's Cargo compile members with the switches' runtime, and note test programs instead of running them.
    pub(super) fn use_switches(&self, job: &mut Job) {
        self.wrap_members(job, Shim::SwitchedRustc);
        Shim::Rustdoc.stand_in(job, &self.shims, "RUSTDOC", self.config.rustdoc.as_deref());
        let runner = Shim::NoteTest.path(&self.shims);
        if let Some(flag) = self.toolchain.doctest_runner_flag() {
            job.set(RUNTOOL_VARIABLE, format!("{flag}={runner}"));
        }
        let mut runner = runner.as_str();
        if runner.contains(char::is_whitespace) {
            // Cargo splits the variable at blanks.
            runner = Utf8Path::new(runner).file_name().unwrap_or_default();
            let inherited = std::env::var_os("PATH").unwrap_or_default();
            let folders = std::env::split_paths(&inherited).chain([self.shims.clone().into()]);
            job.set("PATH", std::env::join_paths(folders).unwrap_or_default().to_string_lossy());
        }
        for triple in self.config.targets.iter().chain([&self.toolchain.host]) {
            job.set(format!("CARGO_TARGET_{}_RUNNER", triple.to_uppercase().replace(['-', '.'], "_")), runner);
        }
    }

    /// Keeps lints from failing the job's build of members.
    pub fn cap_lints(&self, job: &mut Job) {
        self.wrap_members(job, Shim::CapLints);
    }

    fn wrap_members(&self, job: &mut Job, shim: Shim) {
        shim.stand_in(job, &self.shims, "RUSTC_WORKSPACE_WRAPPER", self.config.workspace_wrapper.as_deref());
        // sccache takes a second wrapper for one only if this is set, and Cargo before 1.96 does not always set it.
        if self.config.wrapper.is_some() && std::env::var_os("CARGO").is_none() {
            job.set("CARGO", self.toolchain.sysroot.join("bin").join(format!("cargo{}", std::env::consts::EXE_SUFFIX)));
        }
    }

    /// Has any Cargo that the job starts append to `file` as soon as it turns to the compiler.
    pub fn watch_for_builds(&self, job: &mut Job, file: &Utf8Path) {
        Shim::NoteBuild.stand_in(job, &self.shims, "RUSTC_WRAPPER", self.config.wrapper.as_deref());
        job.set(BUILDS_VARIABLE, file);
        // Otherwise a build that has nothing to do would not even ask the compiler for its version.
        job.set("CARGO_CACHE_RUSTC_INFO", "0");
    }
}
