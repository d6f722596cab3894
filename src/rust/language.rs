//! Rust behind the engine's traits.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use camino::{Utf8Path, Utf8PathBuf};

use super::changed_tests::{ChangedTests, changed_tests, touches_tests};
use super::compile::{CargoSetup, doctest_filter};
use super::project::{Project, Role, SourceFile, Workspaces};
use super::testing::{self, CargoCommand, Focus, Subject, SwitchedSuite};
use super::{features, mutate};
use crate::base::config::{CargoOptions, Settings};
use crate::base::model::{Mutant, Plan};
use crate::base::paths;
use crate::engine::inputs::ProjectInputs;
use crate::engine::language::{self, BaseProject, Configuration, Language, TestChanges};
use crate::engine::literal::TestCommand;
use crate::engine::run::TestName;
use crate::engine::runner::FileEdit;
use crate::engine::scope::{Scope, SourceMap};
use crate::engine::suite::Suite;
use crate::engine::task::{Care, Task};
use crate::system::sandbox::Sandbox;

pub struct Rust<'a> {
    settings: &'a Settings,
    workspaces: Workspaces<'a>,
}

/// One workspace with one choice of features.
struct Build<'a> {
    settings: &'a Settings,
    project: Project,
    features: CargoOptions,
    /// If set, only tests that use this test code count.
    focus: Option<Focus<'a>>,
    cargo: OnceLock<Result<CargoSetup>>,
}

struct ChangedTestCode<'a> {
    today: &'a Build<'a>,
    changed: Vec<ChangedTests>,
}

impl<'a> Rust<'a> {
    pub fn new(settings: &'a Settings) -> Rust<'a> {
        Rust { settings, workspaces: Workspaces::new(settings) }
    }

    pub fn cargo_projects(&self, scope: &Scope) -> Result<Vec<Project>> {
        self.workspaces.projects(scope)
    }

    /// Those that have been needed so far.
    pub fn loaded_projects(&self) -> Vec<Project> {
        self.workspaces.loaded()
    }
}

impl Language for Rust<'_> {
    fn source_map(&self) -> &dyn SourceMap {
        &self.workspaces
    }

    fn plan(&self, scope: &Scope) -> Result<Plan> {
        mutate::plan(self.settings, scope, &self.cargo_projects(scope)?)
    }

    fn changes_tests(&self, scope: &Scope) -> Result<bool> {
        for project in self.cargo_projects(scope)? {
            if touches_tests(scope, &project) || !changed_tests(self.settings, scope, &project)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn projects(&self, scope: &Scope) -> Result<Vec<Box<dyn language::Project + '_>>> {
        let build = |project: Project| Build::boxed(self.settings, project, self.settings.cargo.clone(), None) as _;
        Ok(self.cargo_projects(scope)?.into_iter().map(build).collect())
    }
}

impl<'a> Build<'a> {
    fn boxed(settings: &'a Settings, project: Project, features: CargoOptions, focus: Option<Focus<'a>>) -> Box<Self> {
        Box::new(Build { settings, project, features, focus, cargo: OnceLock::new() })
    }

    fn subject(&self, mutants: &[&Mutant]) -> Result<Subject<'_>> {
        let cargo = self.cargo.get_or_init(|| CargoSetup::new(self.settings, &self.project.workspace, &self.features));
        Ok(Subject {
            project: &self.project,
            cargo: cargo.as_ref().map_err(|error| anyhow!("{error:#}"))?,
            options: &self.settings.run,
            focus: self.focus,
            tested: self.tested_packages(mutants),
        })
    }

    /// The packages whose tests are worth building.
    fn tested_packages(&self, mutants: &[&Mutant]) -> BTreeSet<String> {
        if let Some(Focus { changed, .. }) = self.focus {
            return changed.iter().map(|tests| tests.package.clone()).collect();
        }
        let files: BTreeSet<&Utf8Path> = mutants.iter().map(|mutant| mutant.file.as_path()).collect();
        files.into_iter().flat_map(|file| self.project.dependent_packages(file)).collect()
    }
}

impl language::Project for Build<'_> {
    fn source(&self, path: &Utf8Path) -> Option<&str> {
        self.project.source(path).map(|source| &*source.text)
    }

    fn sources(&self) -> Vec<&str> {
        self.project.sources.iter().map(|source| &*source.text).collect()
    }

    fn mutants_in(&self, files: &[&Utf8Path]) -> Result<Plan> {
        mutate::plan_whole_files(self.settings, &self.project, files)
    }

    fn files_defining(&self, function: &str) -> Vec<&Utf8Path> {
        let defines = |source: &&SourceFile| {
            let mut rests = source.text.split("fn ").filter_map(|rest| rest.strip_prefix(function));
            source.role == Role::Product && rests.any(|rest| rest.starts_with(['(', '<']))
        };
        self.project.sources.iter().filter(defines).map(|source| source.path.as_path()).collect()
    }

    fn as_it_is_in(&self, sandbox: &Sandbox) -> Result<Box<dyn language::Project + '_>> {
        let project = Project::in_sandbox(sandbox, &self.project.workspace)?;
        Ok(Build::boxed(self.settings, project, self.features.clone(), None))
    }

    fn inputs(&self, mutants: &[&Mutant]) -> Result<ProjectInputs> {
        Ok(testing::inputs(&self.subject(mutants)?))
    }

    fn lay_out(&self, sandbox: &mut Sandbox) {
        sandbox.link_target(&self.project.workspace.root.join("target"));
    }

    fn with_switches<'s>(&'s self, sandbox: &'s Sandbox, task: Task<'s>) -> Result<Box<dyn Suite + 's>> {
        Ok(Box::new(SwitchedSuite::new(self.subject(task.mutants)?, sandbox, task)?))
    }

    fn test_group(&self, mutant: &Mutant) -> String {
        // A test that the user names may belong to any of the packages.
        if self.settings.run.tests.is_empty() {
            format!("{:?}", self.tested_packages(&[mutant]))
        } else {
            String::new()
        }
    }

    fn test_command<'s>(
        &'s self,
        sandbox: &'s Sandbox,
        mutants: &[&Mutant],
        rewritten: &[FileEdit],
    ) -> Result<Box<dyn TestCommand + 's>> {
        Ok(Box::new(CargoCommand::new(self.subject(mutants)?, sandbox, rewritten)?))
    }

    fn command_by_hand(&self, mutant: &Mutant, test: Option<&TestName>) -> Vec<String> {
        let workspace = &self.project.workspace;
        let mut words: Vec<String> = ["cargo", "test"].map(String::from).into();
        let packages = test.map_or_else(|| self.tested_packages(&[mutant]), |test| [test.package.clone()].into());
        words.extend(packages.iter().filter(|_| workspace.members.len() > 1).map(|name| format!("--package={name}")));
        words.extend(self.features.feature_arguments());
        let mut targets = workspace.members.iter().flat_map(|member| &member.targets);
        match test.map(|test| (test.name.as_str(), doctest_filter(&test.name))) {
            Some((_, Some(filter))) => words.extend(["--doc", "--", filter].map(String::from)),
            // A whole program goes by its target's name.
            Some((name, _)) if !targets.any(|it| it.name == name) => {
                words.extend(["--", "--exact", name].map(String::from))
            }
            _ => {}
        }
        words
    }

    fn other_configurations(&self, mutants: &[&Mutant]) -> Vec<Configuration<'_>> {
        let run = &self.settings.run;
        if !run.auto_features || run.has_own_command() || !self.features.feature_arguments().is_empty() {
            return Vec::new();
        }
        let configuration = |(features, mutant_ids): (BTreeSet<String>, BTreeSet<String>)| {
            let features = CargoOptions { features: features.into_iter().collect(), ..self.features.clone() };
            let name = format!("--features {}", features.features.join(","));
            Configuration {
                name,
                mutant_ids,
                project: Build::boxed(self.settings, self.project.clone(), features, None),
            }
        };
        features::needed_by(&self.project, mutants).into_iter().map(configuration).collect()
    }

    fn test_changes(&self, scope: &Scope) -> Result<Option<Box<dyn TestChanges + '_>>> {
        let changed = changed_tests(self.settings, scope, &self.project)?;
        Ok(if changed.is_empty() { None } else { Some(Box::new(ChangedTestCode { today: self, changed })) })
    }
}

impl TestChanges for ChangedTestCode<'_> {
    fn lock_file(&self) -> Option<Utf8PathBuf> {
        paths::from_root(&self.today.settings.root, &self.today.project.workspace.root.join("Cargo.lock"))
    }

    fn at_base(&self, sandbox: &Sandbox, care: Care) -> Result<BaseProject<'_>> {
        let Build { settings, project: today, features, .. } = self.today;
        let old = Project::in_sandbox(sandbox, &today.workspace)?;
        let packages = old.workspace.needed_to_test(&self.changed.iter().map(|tests| tests.package.clone()).collect());
        let product = old.sources.iter().filter(|source| source.role == Role::Product);
        let reachable = product.filter(|source| source.packages.iter().any(|name| packages.contains(name)));
        let files: Vec<&Utf8Path> = reachable.map(|source| source.path.as_path()).collect();
        let mutants = mutate::plan_whole_files(settings, &old, &files)?.mutants;
        Ok(BaseProject {
            mutants,
            project: Build::boxed(settings, old, features.clone(), Some(Focus { changed: &self.changed, care })),
        })
    }
}
