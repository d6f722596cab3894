//! Runs the grown tests as they would be written, and keeps those that pass on the code and fail on a mutant.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8Path;
use itertools::Itertools;

use super::Grower;
use super::write::Writer;
use crate::base::model::{MutantIndex, SynthesizedTest, TestIndex};
use crate::heal::random::Literal;
use crate::heal::{self, naming, place, proof, wording};
use crate::python::project::Role;
use crate::python::syntax::Parsed;
use crate::python::testing::Fork;

/// The first draft of each find that holds. One that can stand in the file for written tests is tried there first.
pub fn prove(grower: &Grower, writers: &[Writer]) -> Result<Vec<SynthesizedTest>> {
    let chosen = place::chosen_file(grower.settings)?.filter(|file| file.extension() == Some("py"));
    let healed = chosen.unwrap_or_else(|| place::usual_file(&grower.project.folder, "py"));
    let mut pending: Vec<(Vec<SynthesizedTest>, &Writer)> = Vec::new();
    for writer @ Writer { copy, find } in writers {
        let mutant = grower.survivors[find.kills[0].0];
        let name = format!("{}_deployproof_{}", copy.template.origin, pending.len());
        let test = heal::test_for(name.clone(), "grown", find.kills.iter().map(|it| grower.survivors[it.0]));
        let mut drafts = Vec::new();
        for code in
            [true, false].map(|is_lean| writer.draft(&name, is_lean)).into_iter().filter(|it| Parsed::new(it).is_ok())
        {
            let test_code =
                format!("# {}\n{code}", wording::comment(mutant, if copy.path.contains('.') { 82 } else { 86 }));
            let imports = copy
                .file
                .imports_for(&code)
                .filter(|imports| !copy.path.contains('.') && grower.can_import(imports, &copy.file.path, &healed));
            if let Some(imports) = imports.filter(|_| drafts.is_empty()) {
                let (own, rest): (Vec<&str>, Vec<&str>) = test_code
                    .split('\n')
                    .partition(|line| line.strip_prefix(&copy.frame.unit).is_some_and(|it| it.starts_with("from ")));
                let all = imports.into_iter().chain(own.iter().map(|line| line.trim_start())).unique();
                let head = all.sorted_by_key(|line| (!line.starts_with("import"), *line)).join("\n");
                let body = rest.join("\n").replacen(":\n\n", ":\n", 1);
                let test_code = format!("{head}\n\n\n{body}").trim_start().to_owned();
                drafts.push(SynthesizedTest { test_code, destination: healed.to_string(), ..test.clone() });
            }
            drafts.push(SynthesizedTest {
                test_code,
                destination: copy.file.path.to_string(),
                grown_from: Some(copy.path.clone()),
                ..test.clone()
            });
        }
        drafts.dedup();
        drafts.reverse();
        pending.push((drafts, writer));
    }

    let mut proved = Vec::new();
    loop {
        pending.retain(|(drafts, _)| !drafts.is_empty());
        let round: Vec<(SynthesizedTest, &[MutantIndex])> =
            pending.iter_mut().filter_map(|(drafts, writer)| Some((drafts.pop()?, &writer.find.kills[..]))).collect();
        if round.is_empty() {
            return Ok(proved);
        }
        for ((mut test, _), (kills, (drafts, writer))) in
            round.iter().cloned().zip(try_out(grower, &round)?.into_iter().zip(&mut pending))
        {
            test.kills = kills.iter().map(|it| grower.survivors[it.0].id.clone()).collect();
            if !kills.is_empty() {
                drafts.clear();
                give_name(grower, writer, &mut test, &proved)?;
                proved.push(test);
            }
        }
    }
}

fn give_name(grower: &Grower, writer: &Writer, test: &mut SynthesizedTest, others: &[SynthesizedTest]) -> Result<()> {
    let (present, result) =
        (place::read(&grower.settings.root, test.destination.as_str().into())?, writer.result_for_name());
    let spell = |slot, value: &Literal| writer.spell(slot, value).replace("True", "true").replace("False", "false");
    let mutant = grower.survivors[writer.find.kills[0].0];
    let source = place::read(&grower.settings.root, &mutant.file).unwrap_or_default();
    let names = writer.find.names(&writer.copy.template, (mutant, &source), &result, spell);
    let name = naming::first_free(names, &present, others.iter());
    test.test_code = test.test_code.replacen(&test.test_name, &name, 1);
    test.test_name = name;
    Ok(())
}

/// For each test, the mutants of its claim that it kills.
fn try_out(grower: &Grower, claims: &[(SynthesizedTest, &[MutantIndex])]) -> Result<Vec<Vec<MutantIndex>>> {
    grower.with_suite(claims.iter().map(|(test, _)| test), false, |suite, tests, _| {
        grower.pool.map(claims, |worker, (test, mutants)| {
            // A subclass or a fixture with parameters makes several tests of one.
            let cases: Vec<TestIndex> = tests.get(&test.test_name).cloned().unwrap_or_default();
            let run = |mode, conditions| {
                let mut runs = cases.iter().map(|case| suite.run_one(worker, *case, (mode, Fork::Single), conditions));
                let first = runs.next().transpose()?.unwrap_or_default();
                runs.try_fold(first, |so_far, next| if so_far.passed() { next } else { Ok(so_far) })
            };
            proof::confirmed_kills(mutants, grower.settings.run.timeout, run)
        })
    })
}

impl Grower<'_> {
    /// Whether these imports of `origin` mean the same in `destination`.
    fn can_import(&self, imports: &BTreeSet<&str>, origin: &Utf8Path, destination: &Utf8Path) -> bool {
        let is_of_tests = |module: &str| self.project.with_role(Role::Test).any(|(_, it)| it.module == module);
        let mut modules = imports.iter().filter_map(|line| line.split(' ').nth(1));
        origin.parent() == destination.parent()
            || modules.all(|module| !module.starts_with('.') && !is_of_tests(module))
    }
}
