//! How Cargo is started in a copy of the tree, so that it builds what the user's `cargo test` would.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::shims::{self, RESTRAINT_VARIABLE, RUNTOOL_VARIABLE, RUSTDOC_VARIABLE, Restraint, Shim};
use crate::base::config::Settings;
use crate::rust::cargo::{Toolchain, Workspace};
use crate::system::process::{Job, Limits};

pub struct CargoSetup<'a> {
    pub settings: &'a Settings,
    pub workspace: &'a Workspace,
    pub toolchain: Toolchain,
    /// Where the user would start Cargo. Its configuration is looked for from there upwards.
    pub start: Utf8PathBuf,
    shims: Utf8PathBuf,
}

impl<'a> CargoSetup<'a> {
    pub fn new(settings: &'a Settings, workspace: &'a Workspace) -> Result<CargoSetup<'a>> {
        // A folder inside the workspace may belong to another, such as that of the fuzz targets.
        let nearest = settings.current_dir.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
        let is_inside = settings.current_dir.starts_with(&workspace.root)
            && nearest.is_some_and(|folder| workspace.has_manifest_in(folder))
            && !settings.current_dir.starts_with(&workspace.target_dir);
        let start = if is_inside { settings.current_dir.clone() } else { workspace.root.clone() };
        let toolchain = Toolchain::of(&start)?;
        let shims = shims::install(&settings.cache_dir, &toolchain)?;
        Ok(CargoSetup { settings, workspace, toolchain, start, shims })
    }

    /// `program`, ready to run in the copy that `locate` leads into. `switched` says whether the copy has switches.
    pub fn job(
        &self,
        program: &str,
        locate: impl Fn(&Utf8Path) -> Utf8PathBuf,
        target_dir: &Utf8Path,
        switched: bool,
    ) -> Job {
        let mut job = Job::new(program, &locate(&self.start));
        let (rustc, rustdoc) = if switched {
            (Shim::SwitchedRustc, Shim::SwitchedRustdoc)
        } else {
            (Shim::PlainRustc, Shim::PlainRustdoc)
        };
        job.set("RUSTC_WORKSPACE_WRAPPER", rustc.path(&self.shims));
        job.set("RUSTDOC", rustdoc.path(&self.shims));
        job.environment.insert(RUSTDOC_VARIABLE.to_owned(), std::env::var("RUSTDOC").ok());
        for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            job.set(variable, target_dir);
        }
        job.set("CARGO_TERM_COLOR", "never");
        if let Some(name) = self.toolchain.rustup_name() {
            job.set("RUSTUP_TOOLCHAIN", name);
        }
        if self.settings.offline {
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
        let mut options = self.settings.cargo.clone();
        options.features.retain(|feature| {
            let owners = self.workspace.members_with_feature(feature);
            owners.is_empty() || !owners.is_disjoint(packages)
        });
        chosen.chain(options.feature_arguments()).collect()
    }

    /// Has Cargo start every test binary through `runner`.
    pub fn use_runner(&self, job: &mut Job, runner: Shim) {
        self.use_host_runner(job, runner);
        if let Some(flag) = self.toolchain.doctest_runner_flag() {
            job.set(RUNTOOL_VARIABLE, format!("{flag}={}", runner.path(&self.shims)));
        }
        // For a configured target other than the host.
        let path = toml::Value::from(runner.path(&self.shims).as_str());
        job.arguments.insert(0, format!("--config=target.'cfg(all())'.runner=[{path}]"));
    }

    /// Puts the tests that the job's Cargo starts under `limits`, and leaves the compiler free.
    pub fn limit_tests(&self, job: &mut Job, limits: &Limits) -> Result<()> {
        let variable = self.toolchain.runner_variable();
        let users_runner = std::env::var(&variable).unwrap_or_default();
        let runner: Vec<String> = users_runner.split_whitespace().map(str::to_owned).collect();
        job.set(RESTRAINT_VARIABLE, serde_json::to_string(&Restraint { limits: limits.clone(), variable, runner })?);
        self.use_host_runner(job, Shim::LimitTest);
        Ok(())
    }

    fn use_host_runner(&self, job: &mut Job, runner: Shim) {
        let path = runner.path(&self.shims);
        if path.as_str().contains(char::is_whitespace) {
            // Cargo splits the variable at blanks.
            job.set(self.toolchain.runner_variable(), path.file_name().unwrap_or_default());
            let inherited = std::env::var_os("PATH").unwrap_or_default();
            let folders = std::env::split_paths(&inherited).chain([self.shims.clone().into()]);
            job.set("PATH", std::env::join_paths(folders).unwrap_or_default().to_string_lossy());
        } else {
            job.set(self.toolchain.runner_variable(), &path);
        }
    }
}
