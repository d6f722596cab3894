//! The languages of one run, as one.

use anyhow::Result;
use camino::Utf8Path;

use crate::base::config::{LanguageName, Settings};
use crate::base::model::Plan;
use crate::engine::language::{Language, Project};
use crate::engine::planning;
use crate::engine::scope::{Extent, Scope, SourceMap};
use crate::python::Python;
use crate::rust::Rust;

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
