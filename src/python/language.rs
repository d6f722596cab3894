//! Python behind the engine's traits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};
use parking_lot::Mutex;

use super::changed_tests::{self, ChangedTests};
use super::project::{self, Project, Role, is_python, is_test_file};
use super::testing::{Environment, ForkedSuite, PytestCommand, Subject};
use super::{mutate, requirements};
use crate::base::config::{LanguageName, Settings};
use crate::base::model::{Mutant, Plan};
use crate::base::paths;
use crate::engine::failure::NoVerdict;
use crate::engine::inputs::ProjectInputs;
use crate::engine::language::{self, BaseProject, Language, TestChanges};
use crate::engine::literal::TestCommand;
use crate::engine::planning;
use crate::engine::run::TestName;
use crate::engine::runner::FileEdit;
use crate::engine::scope::{self, Scope, SourceMap};
use crate::engine::suite::Suite;
use crate::engine::task::{Care, Task};
use crate::system::sandbox::Sandbox;

const NOT_SWITCHED_ON: &str = "Python files were not mutated, since this is a Cargo project. \
    For that, add --language rust,python or the config key `languages`.";

pub struct Python<'a> {
    settings: &'a Settings,
    /// All that git does not ignore. They are listed only once a Python file is in scope.
    files: OnceLock<Result<BTreeSet<Utf8PathBuf>>>,
    loaded: Mutex<BTreeMap<Utf8PathBuf, Arc<Project>>>,
}

/// One project with its interpreter.
struct Tested<'a> {
    settings: &'a Settings,
    project: Arc<Project>,
    /// If set, only these tests count.
    focus: Option<&'a ChangedTests>,
    environment: OnceLock<Result<Environment>>,
}

struct ChangedTestCode<'a> {
    today: &'a Tested<'a>,
    changed: ChangedTests,
}

impl<'a> Python<'a> {
    pub fn new(settings: &'a Settings) -> Python<'a> {
        Python { settings, files: OnceLock::new(), loaded: Mutex::default() }
    }

    pub fn files(&self) -> Result<&BTreeSet<Utf8PathBuf>> {
        let listed = self.files.get_or_init(|| scope::visible_files(self.settings));
        listed.as_ref().map_err(|error| anyhow!("cannot list the repository's files: {error:#}"))
    }

    /// A Cargo project that merely holds some scripts has to ask for Python.
    fn is_on(&self) -> Result<bool> {
        let Settings { languages, python, root, .. } = self.settings;
        if !languages.is_empty() {
            return Ok(languages.contains(&LanguageName::Python));
        }
        Ok(python.is_configured
            || !root.join("Cargo.toml").is_file() && !self.files()?.iter().any(|it| it.ends_with("Cargo.toml")))
    }

    /// Whether it is switched on, in a repository that has Python.
    pub fn is_in_use(&self) -> Result<bool> {
        Ok(self.is_on()? && self.files()?.iter().any(|file| is_python(file) || requirements::lists_packages(file)))
    }

    /// The projects that hold the Python files in scope, or its changed test data.
    pub fn projects_of(&self, scope: &Scope) -> Result<Vec<Arc<Project>>> {
        let root = &self.settings.root;
        let paths = || scope.files.iter().map(|file| &file.path).chain(&scope.deleted);
        let concerned: Vec<&Utf8PathBuf> = paths().filter(|path| is_python(path) || is_test_file(path)).collect();
        if concerned.is_empty() || !self.is_on()? {
            return Ok(Vec::new());
        }
        let start = paths::from_root(root, &self.settings.current_dir).unwrap_or_default();
        let folders: BTreeSet<Utf8PathBuf> = concerned.iter().map(|it| project::folder_of(root, &start, it)).collect();
        let visible = self.files()?;
        // `--files` can name an ignored file.
        let files = || visible.iter().chain(scope.files.iter().map(|file| &file.path)).cloned().collect();
        let mut loaded = self.loaded.lock();
        let load = |folder: Utf8PathBuf| {
            loaded.entry(folder.clone()).or_insert_with(|| Arc::new(Project::read(root, folder, &files()))).clone()
        };
        // The innermost first, since a mutant goes to the first project that has its file.
        Ok(folders.into_iter().rev().map(load).filter(|project| !project.sources.is_empty()).collect())
    }
}

impl SourceMap for Python<'_> {
    fn is_source(&self, path: &Utf8Path) -> bool {
        is_python(path)
    }

    fn holds_code(&self, scope: &Scope) -> bool {
        let counts =
            |project: &Project, path: &Utf8Path| project.sources.get(path).is_some_and(|it| it.role != Role::Side);
        // Planning reports the error.
        let Ok(projects) = self.projects_of(scope) else { return true };
        projects.iter().any(|project| {
            scope.files.iter().any(|file| counts(project, &file.path))
                || scope.deleted.iter().any(|path| is_python(path))
        })
    }

    fn left_out(&self, scope: &Scope) -> Vec<String> {
        let has_product = scope.files.iter().any(|file| is_python(&file.path) && !is_test_file(&file.path));
        let is_news = has_product && self.settings.languages.is_empty() && self.is_on().is_ok_and(|is_on| !is_on);
        Vec::from_iter(is_news.then(|| NOT_SWITCHED_ON.to_owned()))
    }
}

impl Language for Python<'_> {
    fn source_map(&self) -> &dyn SourceMap {
        self
    }

    fn plan(&self, scope: &Scope) -> Result<Plan> {
        mutate::plan(self.settings, scope, &self.projects_of(scope)?)
    }

    fn changes_tests(&self, scope: &Scope) -> Result<bool> {
        let mut paths = scope.files.iter().map(|file| &file.path).chain(&scope.deleted);
        let is_prose = |path: &Utf8Path| matches!(path.extension(), Some("md" | "rst"));
        Ok(paths.any(|path| is_test_file(path) && !is_prose(path)) && !self.projects_of(scope)?.is_empty())
    }

    fn projects(&self, scope: &Scope) -> Result<Vec<Box<dyn language::Project + '_>>> {
        Ok(self
            .projects_of(scope)?
            .into_iter()
            .map(|project| Tested::boxed(self.settings, project, None) as _)
            .collect())
    }
}

impl<'a> Tested<'a> {
    fn boxed(settings: &'a Settings, project: Arc<Project>, focus: Option<&'a ChangedTests>) -> Box<Self> {
        Box::new(Tested { settings, project, focus, environment: OnceLock::new() })
    }

    fn subject(&self) -> Result<Subject<'_>> {
        let environment = self.environment.get_or_init(|| Environment::find(self.settings, &self.project));
        let environment = environment.as_ref().map_err(|error| anyhow!(NoVerdict::Settings(format!("{error:#}"))))?;
        Ok(Subject { project: &self.project, environment, options: &self.settings.run, focus: self.focus })
    }

    fn read_from(&self, sandbox: &Sandbox) -> Result<Arc<Project>> {
        Ok(Arc::new(Project::in_sandbox(sandbox, &self.project.folder)?))
    }

    fn plan_whole_files(&self, project: &Arc<Project>, files: &[&Utf8Path]) -> Result<Plan> {
        let (settings, scope) = planning::for_whole_files(self.settings, files);
        mutate::plan(&settings, &scope, std::slice::from_ref(project))
    }
}

impl language::Project for Tested<'_> {
    fn source(&self, path: &Utf8Path) -> Option<&str> {
        self.project.sources.get(path).map(|source| &*source.text)
    }

    fn sources(&self) -> Vec<&str> {
        self.project.sources.values().map(|source| &*source.text).collect()
    }

    fn mutants_in(&self, files: &[&Utf8Path]) -> Result<Plan> {
        self.plan_whole_files(&self.project, files)
    }

    fn files_defining(&self, function: &str) -> Vec<&Utf8Path> {
        let definition = format!("def {function}(");
        self.project.with_role(Role::Product).filter(|(_, it)| it.text.contains(&definition)).map(|it| it.0).collect()
    }

    fn as_it_is_in(&self, sandbox: &Sandbox) -> Result<Box<dyn language::Project + '_>> {
        Ok(Tested::boxed(self.settings, self.read_from(sandbox)?, None))
    }

    fn inputs(&self, _: &[&Mutant]) -> Result<ProjectInputs> {
        Ok(ProjectInputs {
            settings: format!("{:?}", self.subject()?.environment),
            sources: self.project.sources.keys().cloned().collect(),
            reads_git: self.sources().iter().any(|text| text.contains("\"git\"") || text.contains("'git'")),
            ..ProjectInputs::default()
        })
    }

    fn with_switches<'s>(&'s self, sandbox: &'s Sandbox, task: Task<'s>) -> Result<Box<dyn Suite + 's>> {
        Ok(Box::new(ForkedSuite::new(self.subject()?, sandbox, task.mutants, task.watch)?))
    }

    fn test_command<'s>(
        &'s self,
        sandbox: &'s Sandbox,
        _: &[&Mutant],
        _: &[FileEdit],
    ) -> Result<Box<dyn TestCommand + 's>> {
        Ok(Box::new(PytestCommand::new(self.subject()?, sandbox)?))
    }

    fn command_by_hand(&self, _: &Mutant, test: Option<&TestName>) -> Vec<String> {
        let chosen = test.map(|test| &*test.name).filter(|name| name.contains(".py"));
        ["python", "-m", "pytest"].into_iter().chain(chosen).map(String::from).collect()
    }

    fn test_changes(&self, scope: &Scope) -> Result<Option<Box<dyn TestChanges + '_>>> {
        let changed = changed_tests::find(self.settings, scope, &self.project)?;
        Ok(if changed.is_empty() { None } else { Some(Box::new(ChangedTestCode { today: self, changed })) })
    }
}

impl TestChanges for ChangedTestCode<'_> {
    fn at_base(&self, sandbox: &Sandbox, _: Care) -> Result<BaseProject<'_>> {
        let old = self.today.read_from(sandbox)?;
        let files: Vec<&Utf8Path> = old.with_role(Role::Product).map(|(path, _)| path).collect();
        let mutants = self.today.plan_whole_files(&old, &files)?.mutants;
        Ok(BaseProject { mutants, project: Tested::boxed(self.today.settings, old, Some(&self.changed)) })
    }
}
