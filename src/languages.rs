//! The languages of one run, as one.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::Utf8Path;

use crate::base::config::{LanguageName, Settings};
use crate::base::model::{Judged, Measurement, Plan, Progress, SynthesizedTest};
use crate::base::text::words;
use crate::engine::language::{Language, Project};
use crate::engine::planning;
use crate::engine::scope::{Extent, Scope, SourceMap};
use crate::heal::place::Written;
use crate::heal::{self, Healing, Request};
use crate::python::{self, Python};
use crate::rust::{self, Rust};

pub struct Languages<'a> {
    settings: &'a Settings,
    pub rust: Rust<'a>,
    /// It has no files unless it is switched on.
    pub python: Python<'a>,
}

impl<'a> Languages<'a> {
    pub fn new(settings: &'a Settings) -> Languages<'a> {
        Languages { settings, rust: Rust::new(settings), python: Python::new(settings) }
    }

    /// Looks for a test for each survivor. Only a signal makes it fail: any other fault is the reason for having none.
    pub fn heal(&self, scope: &Scope, measurement: &Measurement, progress: Progress) -> Result<Healing> {
        let (settings, mut healing) = (self.settings, Healing::default());
        let total = measurement.mutants.iter().filter(|judged| judged.outcome.is_survivor()).count();
        let mut heal = |owns: &dyn Fn(&Utf8Path) -> bool, search: &dyn Fn(Request, &mut Healing) -> Result<()>| {
            let is_own = |judged: &&Judged| owns(&judged.mutant.file) && !healing.covers(&judged.mutant);
            let judged: Vec<&Judged> = measurement.mutants.iter().filter(is_own).collect();
            let survivors = heal::survivors(&judged);
            if survivors.is_empty() {
                return Ok(());
            }
            let budget = settings.heal.budget.mul_f64(survivors.len() as f64 / total as f64);
            let mut found = Healing::default();
            let ended = search(Request { settings, judged: &judged, budget, progress }, &mut found);
            healing.add(found, &survivors);
            ended.or_else(|error| heal::give_up(&error, progress).map(|reason| healing.leave(survivors, &reason)))
        };
        for project in self.rust.cargo_projects(scope)? {
            heal(&|file| project.source(file).is_some(), &|request, found| rust::heal::heal(request, &project, found))?;
        }
        for project in self.python.projects_of(scope)? {
            heal(&|file| project.sources.contains_key(file), &|it, found| python::heal::heal(it, &project, found))?;
        }
        healing.name_nearest_tests(&measurement.mutants);
        Ok(healing)
    }

    /// Adds the tests that are not there yet to the files that `read` and `write` stand for, such as an editor's buffers.
    pub fn add_tests(
        &self,
        tests: &[&SynthesizedTest],
        read: &dyn Fn(&Utf8Path) -> Result<String>,
        write: &mut dyn FnMut(&Utf8Path, &str) -> Result<()>,
    ) -> Result<Vec<Written>> {
        let mut written = Vec::new();
        for file in tests.iter().map(|test| Utf8Path::new(&test.destination)).collect::<BTreeSet<_>>() {
            let text = read(file)?;
            let is_new =
                |test: &&SynthesizedTest| test.destination == file && !words(&text).any(|it| it == test.test_name);
            let new: Vec<&SynthesizedTest> = tests.iter().copied().filter(is_new).collect();
            let Some(target) = new.first().map(|test| Utf8Path::new(&test.target_file)) else { continue };
            let added = match python::is_python(file) {
                true => python::heal::with_tests(&text, &new).map(|text| (text, None)),
                false => {
                    let projects = self.rust.cargo_projects(&Scope::whole_files([target.to_owned()]))?;
                    let Some(project) = projects.iter().find(|it| it.source(target).is_some()) else { continue };
                    rust::heal::with_tests(self.settings, project, (file, &text), &new)
                }
            };
            let (text, manifest) = added.with_context(|| format!("cannot add tests to {file}"))?;
            write(file, &text)?;
            if let Some((manifest, text)) = manifest {
                write(&manifest, &text)?;
                written.push(Written::Listed(manifest, file.to_owned()));
            }
            written.push(Written::Tests(file.to_owned(), new.len()));
        }
        Ok(written)
    }

    fn all(&self) -> impl Iterator<Item = &dyn Language> {
        let named = &self.settings.languages;
        let has_rust = named.is_empty() || named.contains(&LanguageName::Rust);
        has_rust.then_some::<&dyn Language>(&self.rust).into_iter().chain([&self.python as &dyn Language])
    }
}

impl Language for Languages<'_> {
    fn source_map(&self) -> &dyn SourceMap {
        self
    }

    fn plan(&self, scope: &Scope) -> Result<Plan> {
        let (mut plan, selection) = (Plan::default(), &self.settings.selection);
        for language in self.all() {
            plan.join(language.plan(scope)?);
        }
        for prefix in selection.mutants.iter().filter(|_| !selection.are_survivors) {
            planning::require_one(&plan, prefix)?;
        }
        Ok(plan)
    }

    fn changes_tests(&self, scope: &Scope) -> Result<bool> {
        self.all().try_fold(false, |found, language| Ok(found || language.changes_tests(scope)?))
    }

    fn projects(&self, scope: &Scope) -> Result<Vec<Box<dyn Project + '_>>> {
        let lists = self.all().map(|language| language.projects(scope)).collect::<Result<Vec<_>>>()?;
        Ok(lists.into_iter().flatten().collect())
    }
}

impl SourceMap for Languages<'_> {
    fn is_source(&self, path: &Utf8Path) -> bool {
        self.all().any(|language| language.source_map().is_source(path))
    }

    fn holds_code(&self, scope: &Scope) -> bool {
        self.all().any(|language| language.source_map().holds_code(scope))
    }

    fn extent(&self) -> Extent {
        let (folders, sources): (Vec<_>, Vec<_>) =
            self.all().map(|language| language.source_map().extent()).map(|it| (it.folders, it.sources)).unzip();
        Extent { folders: folders.concat(), sources: sources.concat() }
    }

    fn left_out(&self, scope: &Scope) -> Vec<String> {
        let maps = self.all().map(Language::source_map);
        let concerned = maps.filter(|map| scope.files.iter().any(|file| map.is_source(&file.path)));
        concerned.flat_map(|map| map.left_out(scope)).collect()
    }
}
