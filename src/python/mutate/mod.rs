//! What to change in Python sources. This module starts no process.

mod edit;
mod expressions;
mod filters;
mod statements;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;

pub use edit::{COMPARISONS, Site, entry_of};
pub use filters::is_logging;
pub use walk::walk;

use super::project::{Project, Role, Source};
use super::syntax::Parsed;
use crate::base::collections::next_ordinal;
use crate::base::config::Settings;
use crate::base::model::{Identity, Mutant, Operator, Outcome, Plan, Reason, digest};
use crate::base::text::on_one_line;
use crate::engine::excerpt::placed;
use crate::engine::planning::{Discovery, Dropping, PRAGMA, Planner};
use crate::engine::scope::{Lines, Origin, Scope};
use walk::Found;

pub fn plan(settings: &Settings, scope: &Scope, projects: &[Arc<Project>]) -> Result<Plan> {
    let name =
        |it: &Mutant, _: &str| format!("{}:{}:{}: {} in {}", it.file, it.line, it.column, it.description, it.function);
    let (mut planner, selection) = (Planner::new(settings, name)?, &settings.selection);
    let mut targets: BTreeMap<&Utf8Path, (&Source, &Lines)> = BTreeMap::new();
    for file in &scope.files {
        let lines = if selection.mutants.is_empty() { &file.lines } else { &Lines::All };
        let source = projects.iter().find_map(|project| project.sources.get(&file.path));
        targets.extend(source.filter(|_| lines.touch(1, usize::MAX)).map(|source| (&*file.path, (source, lines))));
    }
    // Someone who names only tests or examples wants them mutated.
    let any_role = scope.origin == Origin::Files
        && targets.values().all(|(source, _)| source.role != Role::Product)
        && selection.files.iter().all(|named| named.extension().is_some());
    for (path, (source, _)) in targets.extract_if(.., |_, (source, _)| source.role != Role::Product && !any_role) {
        if source.role == Role::Side && scope.origin != Origin::FullRepo {
            planner.leave_out(path, "it looks like a script or an example; --files mutates it");
        }
    }
    let discoveries: Vec<_> = targets.par_iter().map(|(path, it)| discover(path, it.0, it.1, &planner)).collect();
    for ((path, (source, _)), discovery) in targets.iter().zip(discoveries) {
        planner.add(path, &source.text, discovery);
    }
    Ok(planner.finish())
}

fn discover(path: &Utf8Path, source: &Source, lines: &Lines, planner: &Planner) -> Result<Discovery, String> {
    source.unreadable.clone().map_or(Ok(()), Err)?;
    let parsed = Parsed::new(&source.text)?;
    let pragmas = parsed.comments().filter(|it| PRAGMA.is_match(&source.text[it.clone()]));
    let marked: BTreeSet<usize> = pragmas.map(|it| parsed.line(it.start)).collect();
    let mut ordinals = BTreeMap::new();
    let mut bodies: HashMap<usize, String> = HashMap::new();
    let mut discovery = Discovery::default();
    for Found { edit, function, function_bytes, noise } in walk(&parsed) {
        let is_body = edit.operator == Operator::FunctionBody;
        let original = if is_body { String::new() } else { parsed.fingerprint(edit.bytes.clone()) };
        let replacement = on_one_line(&edit.replacement).replace('\'', "\"");
        let ordinal =
            next_ordinal(&mut ordinals, (function.clone(), edit.operator, original.clone(), replacement.clone()));
        let (line, end_line) = (parsed.line(edit.bytes.start), parsed.line(edit.bytes.end));
        // A replaced body belongs to the lines of the signature too.
        let first_line = if is_body { parsed.line(function_bytes.start) } else { line };
        if !lines.touch(first_line, end_line) {
            continue;
        }
        let body = bodies.entry(function_bytes.start).or_insert_with(|| {
            let after_name = parsed.fingerprint(function_bytes).split_once(" ( ").map(|(_, rest)| rest.to_owned());
            digest(after_name)
        });
        let identity = Identity::new(original, replacement, ordinal, body.clone());
        let id = identity.id(path.as_str(), &function, edit.operator);
        if !planner.wants(edit.operator, &id) {
            continue;
        }
        let is_marked = marked.range(first_line..=line).next().is_some() || !is_body && marked.contains(&end_line);
        let noise = noise.filter(|noise| !planner.selection.disabled_filters.contains(noise));
        let dropping = match (is_marked, noise) {
            (true, _) => Some((Outcome::skipped(Reason::Marker, "pragma: no mutate"), None)),
            _ if edit.is_identity => Some((Outcome::skipped(Reason::Filter, "identity"), Some("Algebraic Identity"))),
            (_, noise) => noise.map(|noise| (Outcome::skipped(Reason::Filter, noise.words()), None)),
        };
        let mutant = Mutant {
            id,
            file: path.to_owned(),
            function,
            operator: edit.operator,
            description: edit.description,
            package: source.module.split('.').next().unwrap_or_default().to_owned(),
            module: source.module.clone(),
            identity,
            branch_end_line: edit.branch_end.map(|end| parsed.line(end)),
            ..placed(&source.text, edit.bytes, edit.replacement, |byte| parsed.position(byte))
        };
        discovery.mutants.push((mutant, dropping.map(|(outcome, equivalence)| Dropping { outcome, equivalence })));
    }
    Ok(discovery)
}
