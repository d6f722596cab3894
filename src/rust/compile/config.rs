//! What the user's Cargo configuration says about building and running tests.

use camino::Utf8Path;

use crate::system::http::CargoConfig;
use crate::system::links;
use crate::system::process::Job;
use crate::system::sandbox::{self, WorkerDir};

#[derive(Clone, Debug, Default)]
pub struct BuildConfig {
    /// All of it, included files too, in a form that tells two configurations apart.
    pub text: String,
    pub rustc: Option<String>,
    pub rustdoc: Option<String>,
    pub wrapper: Option<String>,
    pub workspace_wrapper: Option<String>,
    /// The triples that it builds for, if it names any.
    pub targets: Vec<String>,
    /// The words that go before a test program.
    pub runner: Vec<String>,
    has_target_dir: bool,
    has_build_dir: bool,
}

impl BuildConfig {
    /// As Cargo finds it when it is started in `folder`. If a file is broken, Cargo will say so itself.
    pub fn of(folder: &Utf8Path) -> BuildConfig {
        let Ok(files) = CargoConfig::load(folder) else { return BuildConfig::default() };
        let program = |variable: &str, key: &str| {
            std::env::var(variable).ok().or_else(|| files.program(&["build", key])).filter(|name| !name.is_empty())
        };
        BuildConfig {
            text: files.describe(),
            rustc: program("RUSTC", "rustc"),
            rustdoc: program("RUSTDOC", "rustdoc"),
            wrapper: program("RUSTC_WRAPPER", "rustc-wrapper"),
            workspace_wrapper: program("RUSTC_WORKSPACE_WRAPPER", "rustc-workspace-wrapper"),
            has_target_dir: program("CARGO_TARGET_DIR", "target-dir").is_some(),
            has_build_dir: files.program(&["build", "build-dir"]).is_some(),
            ..BuildConfig::default()
        }
    }

    /// Fills in the targets and the runner, which may depend on a `cfg` that only the compiler can evaluate.
    pub fn with_runner(mut self, folder: &Utf8Path, host: &str) -> BuildConfig {
        let Ok(config) = cargo_config2::Config::load_with_cwd(folder) else { return self };
        self.targets = config.build.target.iter().flatten().map(|target| target.triple().to_owned()).collect();
        if let Ok(Some(runner)) = config.runner(self.targets.first().map_or(host, String::as_str)) {
            let words = [runner.path.into_os_string()].into_iter().chain(runner.args);
            self.runner = words.map(|word| word.to_string_lossy().into_owned()).collect();
        }
        self
    }

    /// Sends what the job's Cargo builds to `target_dir`. `is_told` says that a flag or a link does so already.
    ///
    /// A variable also reaches any Cargo that a build script starts, which would then wait for its parent's lock for
    /// ever. So one is set only where it has to overrule the user's own choice.
    pub fn redirect_output(&self, job: &mut Job, target_dir: &Utf8Path, is_told: bool) {
        if self.has_target_dir || !is_told {
            job.set("CARGO_TARGET_DIR", target_dir);
        }
        if self.has_build_dir {
            job.set("CARGO_BUILD_BUILD_DIR", target_dir);
        }
    }

    /// Makes `target` in the worker's copy of the workspace lead to the worker's target folder, until the next restore.
    pub fn build_in_copy(&self, job: &mut Job, dir: &WorkerDir, workspace_root: &Utf8Path) {
        let usual = dir.locate(workspace_root).join("target");
        // A `target` that is not ours holds files of the project.
        let is_ours = !usual.exists() || usual.is_symlink() || usual.join("debug").is_symlink();
        let link = || links::symlink(dir.target_dir().as_std_path(), usual.as_std_path());
        let is_linked = usual.starts_with(dir.tree()) && is_ours && sandbox::remove(&usual).is_ok() && link().is_ok();
        self.redirect_output(job, &dir.target_dir(), is_linked);
    }
}
