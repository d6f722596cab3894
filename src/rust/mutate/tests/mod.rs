//! Plans for sources that exist only in memory.

mod filters;
mod ids;
mod limits;
mod macros;
mod operators;
mod properties;
mod reach;
mod selection;
mod values;

use super::plan;
use crate::base::config::Settings;
use crate::base::model::{Mutant, Operator, Plan};
use crate::engine::scope::{ChangedFile, Lines, Origin, Scope};
use crate::rust::cargo::Workspace;
use crate::rust::project::{Project, Role, SourceFile};

/// One package, with every line of its first file in scope.
struct Case {
    settings: Settings,
    scope: Scope,
    project: Project,
}

impl Case {
    fn of(source: &str) -> Case {
        Case::of_files(&[("lib", source)])
    }

    /// Each name is a file in `src`, and a module.
    fn of_files(files: &[(&str, &str)]) -> Case {
        let source = |&(name, text): &(&str, &str)| SourceFile {
            path: format!("src/{name}.rs").into(),
            text: text.into(),
            packages: vec!["demo".to_owned()],
            module: if name == "lib" { "demo".to_owned() } else { format!("demo::{name}") },
            role: Role::Product,
            conditional: false,
        };
        let sources: Vec<SourceFile> = files.iter().map(source).collect();
        let files = vec![ChangedFile { path: sources[0].path.clone(), old_path: None, lines: Lines::All }];
        let scope =
            Scope { origin: Origin::FullRepo, base: None, files, deleted: vec![], notices: vec![], test_step: None };
        let workspace = Workspace { root: "/demo".into(), target_dir: "/demo/target".into(), members: Vec::new() };
        Case {
            settings: Settings::new("/demo".into(), "/cache".into()),
            scope,
            project: Project { workspace, sources },
        }
    }

    fn only(mut self, operators: &[Operator]) -> Case {
        self.settings.selection.operators = operators.to_vec();
        self
    }

    fn on_lines(mut self, lines: &[usize]) -> Case {
        self.scope.files[0].lines = Lines::Only(lines.iter().copied().collect());
        self
    }

    fn try_plan(&self) -> anyhow::Result<Plan> {
        let plan = plan(&self.settings, &self.scope, std::slice::from_ref(&self.project))?;
        self.settings.selection.mutants.iter().try_for_each(|it| crate::engine::planning::require_one(&plan, it))?;
        Ok(plan)
    }

    fn plan(&self) -> Plan {
        let plan = self.try_plan().unwrap();
        assert_eq!(plan.unreadable, [""; 0]);
        plan
    }
}

/// `old → new`, as the edit is made in `source`.
fn change(source: &str, mutant: &Mutant) -> String {
    let old = if mutant.operator == Operator::FunctionBody { "body" } else { &source[mutant.bytes.clone()] };
    format!("{old} → {}", mutant.replacement).trim_end().to_owned()
}

fn changes(source: &str, operators: &[Operator]) -> Vec<String> {
    Case::of(source).only(operators).plan().mutants.iter().map(|mutant| change(source, mutant)).collect()
}

fn ids(plan: &Plan) -> Vec<&str> {
    plan.mutants.iter().chain(plan.skipped.iter().map(|skipped| &skipped.mutant)).map(|mutant| &*mutant.id).collect()
}
