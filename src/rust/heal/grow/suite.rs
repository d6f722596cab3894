//! Reads a package's test code: which tests are nearest to the survivors, and what their helpers do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use cargo_metadata::Package;
use itertools::Itertools;

use super::{Copy, cut};
use crate::base::collections::reachable;
use crate::base::model::Judged;
use crate::base::text::{contains_any, is_one_of, words};
use crate::heal::caution::Caution;
use crate::heal::origins::{self, ExistingTest};
use crate::rust::heal::healer::HealContext;
use crate::rust::heal::place;
use crate::rust::project::{Role, SourceFile};
use crate::rust::schemata::Schemata;
use crate::rust::syntax::{self, ItemKind, Parsed};

/// More are a table or a fuzzer's find, which no copy can be cut down from.
const MOST_LITERALS_IN_STATEMENT: usize = 32;
const PROGRAM_SIGNS: [&str; 6] = ["assert_cmd", "cargo_bin", "duct::", "libc::", "process::", "xshell"];
const PLACE_WORDS: &str = "File Path PathBuf TcpListener TcpStream TempDir UdpSocket env fs net tempdir tempfile";
/// Besides those for programs.
const FAR_WORDS: &str = "connect kill lookup_host send_to to_socket_addrs";

fn has_any(code: &str, list: &str) -> bool {
    words(code).any(|word| is_one_of(word, list))
}

/// `around` is the text that may hold the imports of `code`.
fn may_start_programs(code: &str, around: &str) -> bool {
    contains_any(code, &PROGRAM_SIGNS) || has_any(code, "Command cmd") && contains_any(around, &PROGRAM_SIGNS)
}

fn caution_for(code: &str, around: &str) -> Caution {
    match () {
        _ if may_start_programs(code, around) => Caution::Programs,
        _ if has_any(code, PLACE_WORDS) => Caution::Places,
        _ => Caution::Pure,
    }
}

/// A function of the product that may reach the outside.
pub struct BarredFunction {
    pub probe: u32,
    pub caution: Caution,
    /// It may do what confinement does not stop.
    pub goes_far: bool,
}

pub fn barred_functions(context: &HealContext, schemata: &Schemata) -> Result<Vec<BarredFunction>> {
    let describe = |(index, probe): (usize, u32)| {
        let function = &schemata.functions()[index];
        let file = context.project.source(&function.file).map_or("", |source| &source.text);
        let code = file.get(function.body.clone()).unwrap_or_default();
        let caution = caution_for(code, file);
        BarredFunction { probe, caution, goes_far: caution == Caution::Programs || has_any(code, FAR_WORDS) }
    };
    Ok(context.barred_probes(schemata)?.into_iter().map(describe).collect())
}

/// The tests to grow for `survivors`. `judged` has the verdicts on all mutants.
pub fn nearest<'a>(context: &HealContext<'a, '_>, survivors: &[&Judged], judged: &[&Judged]) -> Vec<Copy<'a>> {
    let sources = context.own_sources().filter(|source| source.role != Role::Other);
    let files: Vec<(&SourceFile, Parsed)> =
        sources.filter_map(|it| Some((it, syntax::parse(&it.text).ok()?))).collect();
    let (mut helpers, mut tests): (BTreeMap<String, String>, Vec<_>) = Default::default();
    for (source, parsed) in &files {
        let is_test_code = |item: &syntax::Item| item.context.is_test_code || source.role == Role::Test;
        for item in syntax::items(parsed).into_iter().filter(|item| is_test_code(item) && !item.name.is_empty()) {
            if matches!(item.kind, ItemKind::Function(_) | ItemKind::Macro(_)) && !place::is_test(&item) {
                *helpers.entry(item.name.trim_end_matches('!').to_owned()).or_default() +=
                    &source.text[parsed.range(item.tokens)];
            }
        }
        let own = place::tests_in(parsed).into_iter().filter(|test| is_test_code(&test.item));
        tests.extend(own.map(|test| (*source, parsed, test)));
    }
    let asserts = |code: &&String| words(code).any(|word| word.starts_with("assert"));
    let checkers: BTreeSet<&str> =
        helpers.iter().filter(|(_, code)| asserts(code)).map(|(name, _)| name.as_str()).collect();

    let mut copies = Vec::new();
    let mut existing = Vec::new();
    for (source, parsed, test) in &tests {
        let (krate, module) =
            source.module.split_once("::").map_or((&*source.module, None), |(it, rest)| (it, Some(rest)));
        let targets =
            targets(context.package, krate, source.role, context.settings.cargo.feature_arguments().is_empty());
        let Some((template, frame)) = cut::cut(&source.text, parsed, test, &checkers).filter(|_| !targets.is_empty())
        else {
            continue;
        };
        if template.steps.iter().any(|step| step.code.slots().count() > MOST_LITERALS_IN_STATEMENT) {
            continue;
        }
        let name = module.into_iter().chain([test.path.as_str()]).join("::");
        existing.push(ExistingTest { name, code: &source.text[test.bytes.clone()] });
        let is_inside = targets.iter().any(|target| !target.starts_with("--test"));
        let (path, (last_steps, survey, barred)) = (test.path.clone(), Default::default());
        copies.push(Some(Copy { source, path, targets, is_inside, template, frame, last_steps, survey, barred }));
    }
    let all_text: String = files.iter().map(|(source, _)| &*source.text).collect();
    let chosen = origins::choose(&existing, survivors, judged).into_iter().filter_map(|index| {
        let mut copy = copies[index].take()?;
        let called = |code: &&str| words(code).filter_map(|word| helpers.get(word)).map(String::as_str).collect_vec();
        let with_helpers = reachable([existing[index].code], called);
        copy.template.caution = with_helpers.into_iter().map(|code| caution_for(code, &all_text)).max()?;
        Some(copy)
    });
    chosen.collect()
}

/// Cargo's arguments for the tests of the crate with this name. It refuses a target whose features are missing.
fn targets(package: &Package, krate: &str, role: Role, has_no_features: bool) -> Vec<String> {
    let named = package.targets.iter().filter(|it| it.test && it.name.replace('-', "_") == krate);
    let built = named.filter(|it| it.required_features.is_empty() || !has_no_features);
    built.filter(|it| role == Role::Test || !it.is_test()).filter_map(crate::rust::cargo::test_argument).collect()
}
