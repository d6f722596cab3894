//! What a run of a variant shows, and a variant that tells mutants from the original.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use itertools::Itertools;

use super::naming::{self, Case};
use super::random::Literal;
use super::template::{Code, StepKind, Template, Variant};
use crate::base::model::{Mutant, MutantIndex, WorkerIndex};
use crate::base::secret;
use crate::base::text::{calls, outside_brackets, words};
use crate::engine::limits::{Conditions, Needs};
use crate::engine::run::Cost;
use crate::engine::suite::Mode;
use crate::engine::trace::Trace;

/// A language's way to run templates.
pub trait Variants: Sync {
    fn template(&self, index: usize) -> &Template;

    fn run(&self, worker: WorkerIndex, template: usize, variant: &Variant, mode: Mode) -> Result<Observed>;

    /// Why no good test can assert on the original's value so that it fails on the mutant's.
    fn objection(&self, seen: Difference) -> Option<&'static str>;

    /// The same, unless the assertion that the test has already will do.
    fn obstacle(&self, (original, mutated): Difference) -> Option<&'static str> {
        if original.is_told_from(mutated) { None } else { self.objection((original, mutated)) }
    }
}

/// The variants, as one worker runs them.
pub type Seat<'a> = (&'a dyn Variants, WorkerIndex);

#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// By step.
    pub seen: BTreeMap<usize, Observation>,
    pub failed_at: Option<usize>,
    /// The two sides of the comparison that failed, if the message gives them.
    pub mismatch: Option<[Literal; 2]>,
    /// It ran out of time, or was stopped on its way outside. Nothing follows from such a run.
    pub is_void: bool,
    pub trace: Trace,
}

/// The value of a step's subject. That of a `Check` which has passed is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    pub ty: String,
    pub shown: String,
    /// Whether the step, as it is written, passes.
    pub holds: bool,
}

/// What the original shows at a step, and what the mutant does if it gets there.
pub type Difference<'a> = (&'a Observation, Option<&'a Observation>);

#[derive(Clone, Debug)]
pub struct Find {
    pub template: usize,
    pub variant: Variant,
    /// The step to assert on. Nothing after it is needed.
    pub step: usize,
    /// What the original shows.
    pub seen: BTreeMap<usize, Observation>,
    /// What the first of `kills` shows at `step`, if it gets there.
    pub mutated: Option<Observation>,
    pub kills: Vec<MutantIndex>,
}

/// For a variant of a test whose run as it is written had this cost.
pub fn conditions_for_variant(usual: Cost) -> Conditions {
    let time = Some(usual.time * 4 + Duration::from_millis(500));
    Conditions { time, ..Conditions::following(usual, Needs::default()) }
}

/// Why no test may hold a value that shows like this, whatever its type. `sandbox` is the folder that it ran in.
pub fn unfit(shown: &str, sandbox: &Utf8Path) -> Option<&'static str> {
    let today = jiff::Timestamp::now();
    let (date, seconds) = (today.to_string(), today.as_second().to_string());
    let temp = std::env::temp_dir().display().to_string();
    // A home of `/`, as containers have, is in every path.
    let home = dirs::home_dir().filter(|home| home.parent().is_some()).map(|home| home.display().to_string());
    let signs = [sandbox.as_str(), &temp, home.as_ref().unwrap_or(&temp), &date[..7], &seconds[..6], " at 0x"];
    match () {
        _ if signs.iter().any(|sign| shown.contains(sign)) => Some("the value depends on the machine or the day"),
        _ if secret::redact(shown) != shown => Some("the value looks like a secret"),
        _ => None,
    }
}

impl Observation {
    /// Whether the assertion that the test has already would tell this from `mutated`.
    pub fn is_told_from(&self, mutated: Option<&Observation>) -> bool {
        self.holds && mutated.is_none_or(|mutated| !mutated.holds)
    }
}

impl Find {
    pub fn original(&self) -> &Observation {
        &self.seen[&self.step]
    }

    /// `code` with the variant's literals. `spell` is given a slot and its new value.
    pub fn render(&self, template: &Template, code: &Code, spell: impl Fn(usize, &Literal) -> String) -> String {
        let value = |slot: usize| self.variant.values.get(&slot).map(|value| spell(slot, value));
        code.render(|slot| value(slot).unwrap_or_else(|| template.slots[slot].written.clone()))
    }

    /// The steps that the test has, in order. With `lean`, not the bindings whose names nothing uses.
    pub fn steps(&self, template: &Template, lean: bool) -> Vec<usize> {
        let (mut kept, mut used) = (Vec::new(), BTreeSet::<String>::new());
        for index in (0..=self.step).rev().filter(|step| template.count(&self.variant, *step) > 0) {
            let step = &template.steps[index];
            match &step.kind {
                StepKind::View if index != self.step => continue,
                // A name such as `_guard` is there to be kept alive.
                StepKind::Binding(names)
                    if lean && !names.iter().any(|it| used.contains(it) || it.starts_with('_')) =>
                {
                    continue;
                }
                _ => {}
            }
            let is_rewritten = index == self.step && !self.original().is_told_from(self.mutated.as_ref());
            let code = if is_rewritten { step.subject() } else { &step.code };
            used.extend(words(&template.as_written(code)).map(str::to_owned));
            kept.push(index);
        }
        kept.reverse();
        kept
    }

    /// The statements that lead to the difference, and the expression that shows it.
    pub fn subjects(&self, template: &Template, render: impl Fn(&Code) -> String) -> Vec<String> {
        self.steps(template, true).into_iter().map(|at| render(template.steps[at].subject())).collect()
    }

    /// Names for its test, the best first. `source` is the text of the mutant's file.
    /// `spell` gives a literal as Rust has it, and so does `seen` the result.
    pub fn names(
        &self,
        template: &Template,
        (mutant, source): (&Mutant, &str),
        seen: &str,
        spell: impl Fn(usize, &Literal) -> String,
    ) -> impl Iterator<Item = String> {
        let steps = self.steps(template, true);
        let texts = self.subjects(template, |code| template.as_written(code));
        let function = naming::function_of(mutant);
        let is_direct = texts.iter().any(|text| calls(text).any(|call| call == function));
        let expression = texts.last().map_or("", String::as_str);
        let variable = words(expression).next().unwrap_or_default();
        let stem = template.origin.strip_prefix("test_").unwrap_or(&template.origin);
        let binding = |name: &str| {
            let binds = |at: &usize| matches!(&template.steps[*at].kind, StepKind::Binding(it) if it == &[name]);
            steps.iter().rposition(binds).map(|at| texts[at].as_str())
        };
        let call = match template.steps[self.step].kind {
            StepKind::Check => None,
            _ if calls(expression).any(|call| call == function) => Some(function),
            _ => last_member(expression).or_else(|| binding(variable).and_then(last_member)),
        };
        let changes = steps.iter().zip(&texts).filter(|(at, _)| {
            **at != self.step && matches!(template.steps[**at].kind, StepKind::Call | StepKind::Assertion { .. })
        });
        let added = changes.filter_map(|(_, text)| last_member(text)).next_back();
        let after =
            if is_direct && call.is_some() { Some(function) } else { added }.filter(|after| Some(*after) != call);

        let is_input = |slot: &usize| !template.slots[*slot].is_expected && !template.slots[*slot].written.is_empty();
        let of_added =
            steps.iter().map(|at| &template.steps[*at]).filter(|it| it.is_added()).flat_map(|it| it.code.slots());
        let slots: BTreeSet<usize> = self.variant.values.keys().copied().chain(of_added).filter(is_input).collect();
        let literals = slots.iter().map(|it| spell(*it, template.value(&self.variant, *it))).dedup().collect_vec();
        let (call, literals, ty) = (call.unwrap_or(stem), &literals, &self.original().ty);
        let given = self.variant.values.keys().map(|slot| &template.slots[*slot]).find(|slot| slot.written.is_empty());
        let option = given.map(|slot| slot.surroundings.as_str());
        // A method with no input says little without its type, and a field without the variable that has it.
        let owner = match naming::owner_of(mutant) {
            Some(owner) if call == function && literals.is_empty() => owner,
            _ if expression == format!("{variable}.{call}") && variable != "self" => variable,
            _ => "",
        };
        // All that a check shows is that it passes.
        let seen = if template.steps[self.step].kind == StepKind::Check { "" } else { seen };
        let case = Case { call, owner, after, option, is_direct, literals, expression, ty, seen, ..Case::default() };
        // A test runner may go by the prefix.
        let prefix = if template.origin.starts_with("test") { "test_" } else { "" };
        naming::names(&case, mutant, source).map(move |name| format!("{prefix}{name}"))
    }
}

/// The call or field that says most about what `code` gives.
fn last_member(code: &str) -> Option<&str> {
    const PLUMBING: &str = "as_bytes as_ref as_slice as_str await clone collect copied expect from from_utf8_lossy into \
        into_iter is_err is_none is_ok is_some iter list new ok repr str to_owned to_string to_vec unwrap unwrap_err";
    let is_telling =
        |name: &&str| !PLUMBING.split(' ').any(|known| known == *name) && !name.starts_with(char::is_uppercase);
    let field =
        code.rsplit_once('.').map(|(_, field)| field).filter(|it| words(it).eq([*it]) && it.parse::<u8>().is_err());
    // Arguments say less than the calls that they are given to.
    let outer = outside_brackets(code, "(", ")").flat_map(calls).filter(is_telling).last();
    field.filter(is_telling).or(outer).or_else(|| calls(code).find(is_telling))
}

#[test]
fn the_telling_member_is_the_last_outer_one() {
    let cases = [
        ("cart.total(price(2)).unwrap()", Some("total")),
        ("let cart = Cart::new(parse(\"a\"));", Some("parse")),
        ("String::from_utf8_lossy(&output.stdout)", None),
        ("order.paid", Some("paid")),
        ("pair.0", None),
    ];
    for (code, expected) in cases {
        assert_eq!(last_member(code), expected, "{code}");
    }
}

#[test]
fn no_test_holds_a_folder_of_this_machine() {
    let is_unfit = |folder: std::path::PathBuf| unfit(&format!("{:?}", folder.join("a")), "/sandbox".into()).is_some();
    assert!(is_unfit("/sandbox".into()) && is_unfit(std::env::temp_dir()) && !is_unfit("/etc".into()));
    assert!(dirs::home_dir().filter(|home| home.parent().is_some()).is_none_or(is_unfit));
}
