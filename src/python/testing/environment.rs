//! The project's own interpreter, and how to start it so that it imports a copy of the tree.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::bytecode;
use crate::base::config::{self, Settings};
use crate::base::paths;
use crate::python::project::{Project, Role};
use crate::system::process::Job;
use crate::system::sandbox::WorkerDir;

const SURVEY: &str = include_str!("runtime/deployproof_survey.py");
const OLDEST: [u32; 2] = [3, 9];
/// Each plugin with the option that turns it off. Coverage would fail a run of a few tests, and workers hide theirs.
const PLUGINS_TO_QUIET: [(&str, &str); 2] = [("pytest_cov", "--no-cov"), ("xdist", "-n0")];

#[derive(Debug)]
pub struct Environment {
    pub interpreter: Utf8PathBuf,
    pub root: Utf8PathBuf,
    /// Where pytest starts. Absolute, as are the next.
    folder: Utf8PathBuf,
    /// The folders of the tree that the interpreter imports the project from.
    import_roots: Vec<Utf8PathBuf>,
    /// For pytest, apart from paths.
    pub options: Vec<String>,
    /// What `--tests` names, from `folder`.
    pub test_paths: Vec<String>,
    _survey: Survey,
}

#[derive(Debug, Deserialize)]
struct Survey {
    version: [u32; 3],
    search_path: Vec<Utf8PathBuf>,
    /// Only here to be part of what saved verdicts depend on.
    #[serde(rename = "installed")]
    _installed: Vec<String>,
    places: BTreeMap<String, Utf8PathBuf>,
}

impl Environment {
    pub fn find(settings: &Settings, project: &Project) -> Result<Environment> {
        let (root, folder) =
            (settings.root.clone(), settings.root.join(&project.folder).components().collect::<Utf8PathBuf>());
        let interpreter = interpreter(settings, &folder);
        let tops: BTreeSet<(&str, &Utf8Path)> = (project.sources.values().filter(|it| it.role != Role::Test))
            .filter_map(|source| Some((source.module.split('.').next()?, source.import_root.as_path())))
            .collect();
        let names = tops.iter().map(|(name, _)| *name).chain(PLUGINS_TO_QUIET.map(|it| it.0)).chain(["pytest"]);
        let survey = survey(&interpreter, &folder, names)?;
        let [major, minor, _] = survey.version;
        ensure!([major, minor] >= OLDEST, "{interpreter} is Python {major}.{minor}; name 3.9 or later with --python");
        ensure!(
            survey.places.contains_key("pytest"),
            "pytest is not installed for {interpreter}; install it there, or name the project's interpreter with --python"
        );

        let is_in_tree = |path: &&Utf8PathBuf| {
            path.starts_with(&root)
                && !path.ancestors().any(|it| it.join("pyvenv.cfg").exists() || it.join("conda-meta").exists())
        };
        let mut import_roots: Vec<Utf8PathBuf> = survey.search_path.iter().filter(is_in_tree).cloned().collect();
        for (name, import_root) in tops {
            // An editable install may have a finder of its own, and a plain one has a copy that no edit would reach.
            let (own, is_main) =
                (root.join(import_root), ["", "src", "lib"].iter().any(|it| project.folder.join(it) == import_root));
            let is_ours = |place: &Utf8PathBuf| match place.iter().any(|part| part.ends_with("-packages")) {
                true => is_main,
                false => place.starts_with(own.join(name)) || *place == own.join(format!("{name}.py")),
            };
            if survey.places.get(name).is_some_and(is_ours) && !import_roots.contains(&own) {
                import_roots.push(own);
            }
        }

        let loads_plugins = config::variable("PYTEST_DISABLE_PLUGIN_AUTOLOAD").is_none();
        let present = PLUGINS_TO_QUIET.iter().filter(|(name, _)| loads_plugins && survey.places.contains_key(*name));
        let mut options: Vec<String> = present.map(|(_, option)| (*option).to_owned()).collect();
        let (test_paths, filters) = chosen_tests(settings, &folder);
        options.extend((!filters.is_empty()).then(|| format!("-k={}", filters.join(" or "))));
        Ok(Environment { interpreter, root, folder, import_roots, options, test_paths, _survey: survey })
    }

    /// `program`, ready to run in a worker's copy.
    pub fn job(&self, program: &str, dir: &WorkerDir) -> Job {
        let mut job = Job::new(program, &dir.locate(&self.folder));
        let joined = |first: Vec<Utf8PathBuf>, variable: &str| {
            let inherited = env::var_os(variable).unwrap_or_default();
            let rest = env::split_paths(&inherited)
                .filter(|it| variable == "PATH" || it.is_absolute() && !it.starts_with(&self.root));
            let paths = env::join_paths(first.into_iter().map(Into::into).chain(rest));
            paths.unwrap_or_default().to_string_lossy().into_owned()
        };
        job.set("PYTHONPATH", joined(self.import_roots.iter().map(|it| dir.locate(it)).collect(), "PYTHONPATH"));
        if self.interpreter.is_absolute() {
            job.set("PATH", joined(self.interpreter.parent().map(Into::into).into_iter().collect(), "PATH"));
        }
        job.set("PYTHONPYCACHEPREFIX", bytecode::folder(dir));
        job.unset("PYTHONDONTWRITEBYTECODE");
        job
    }
}

/// The one that is named, or that of the active environment, or of one in the project, or on `PATH`.
pub fn interpreter(settings: &Settings, folder: &Utf8Path) -> Utf8PathBuf {
    let inside = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
    let variable = |name: &str| config::variable(name).map(Utf8PathBuf::from);
    // A pushed commit is checked out without its environment.
    let home = settings.users_root.as_ref().unwrap_or(&settings.root);
    let around = folder.strip_prefix(&settings.root).into_iter().flat_map(Utf8Path::ancestors);
    let own = around.flat_map(|it| [".venv", "venv"].map(|name| home.join(it).join(name)));
    let environments = variable("VIRTUAL_ENV").into_iter().chain(own).chain(variable("CONDA_PREFIX"));
    let found = || environments.map(|it| it.join(inside)).find(|it| it.is_file());
    let on_path = if cfg!(windows) { "python" } else { "python3" };
    settings.python.interpreter.clone().or_else(found).unwrap_or_else(|| on_path.into())
}

fn survey<'a>(interpreter: &Utf8Path, folder: &Utf8Path, names: impl Iterator<Item = &'a str>) -> Result<Survey> {
    let mut command = Command::new(interpreter);
    command.args(["-B", "-c", SURVEY]).args(names).current_dir(folder).stdin(Stdio::null());
    let output =
        command.output().with_context(|| format!("cannot run {interpreter}; name an interpreter with --python"))?;
    let (said, printed) = (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
    serde_json::from_str(printed.lines().last().unwrap_or_default()).ok().with_context(|| {
        format!("{interpreter} does not work as Python 3.9 or later; name another with --python\n{}", said.trim())
    })
}

/// What `--tests` names: the paths, from `folder`, and the filters for names.
fn chosen_tests(settings: &Settings, folder: &Utf8Path) -> (Vec<String>, Vec<String>) {
    let (mut test_paths, mut filters) = (Vec::new(), Vec::new());
    for typed in &settings.run.tests {
        let (file, test) = typed.split_at(typed.find("::").unwrap_or(typed.len()));
        let real = [&settings.current_dir, &settings.root].iter().find_map(|start| paths::real(start.join(file)).ok());
        match real.and_then(|real| paths::from_root(folder, &real)) {
            Some(path) => test_paths.push(format!("./{path}{test}")),
            None => filters.push(typed.clone()),
        }
    }
    (test_paths, filters)
}
