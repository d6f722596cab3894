//! Decides which `const fn` lose their `const`, without which they cannot hold a switch.
//!
//! The text only suggests which of them the compiler has to evaluate. The build has the last word: if it succeeds
//! without a function's `const`, nothing calls that function before the program runs.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::blame::CompileError;
use super::{Placement, Schemata, evaluated_early};
use crate::base::collections::{grouped, reachable};
use crate::base::text::{regex, words};

/// The compiler's code for a call of a function that is not `const`, from a place that needs one.
pub(super) const NOT_CONST: &str = "E0015";

static CALL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?-u)(?:(\w+)(?:::<[\w\s,<>:]*>)?::)?(\w+)(?:::<[\w\s,<>:]*>)?\("));
static CONSTANT_IN_DOCS: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^[ \t]*//[/!][ \t#]*(?:pub )?(?:const|static) [^=]*=[^;]*|//[/!].*\bconst \{.*"));

#[derive(Clone, Debug)]
pub(super) struct ConstFunction {
    pub keyword: Range<usize>,
    pub name: String,
    /// The type whose `impl` it is in.
    pub owner: Option<String>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    name: String,
    /// `Stack` in `Stack::new()`.
    owner: Option<String>,
}

pub(super) fn calls_in(code: &str) -> impl Iterator<Item = Call> {
    let is_type = |name: &&str| name.starts_with(char::is_uppercase) && *name != "Self";
    CALL.captures_iter(code).map(move |found| Call {
        name: found[2].to_owned(),
        owner: found.get(1).map(|owner| owner.as_str()).filter(is_type).map(str::to_owned),
    })
}

/// The calls in the constants of doctests. An error there does not reach us, so an alias must not hide the function.
pub(super) fn calls_in_doctests(text: &str) -> impl Iterator<Item = Call> {
    let calls = CONSTANT_IN_DOCS.find_iter(text).flat_map(|constant| calls_in(constant.as_str()));
    calls.map(|call| Call { owner: None, ..call })
}

/// The `const fn` of a workspace, and which of them may call which.
struct CallGraph<'a> {
    functions: Vec<(usize, &'a ConstFunction)>,
    by_name: HashMap<&'a str, Vec<(usize, &'a ConstFunction)>>,
}

impl<'a> CallGraph<'a> {
    fn of(schemata: &'a Schemata) -> CallGraph<'a> {
        let all = schemata.functions.iter().enumerate();
        let functions: Vec<_> =
            all.filter_map(|(index, function)| Some((index, function.constant.as_ref()?))).collect();
        let by_name = functions.iter().copied().into_group_map_by(|function| function.1.name.as_str());
        CallGraph { functions, by_name }
    }

    fn callees(&self, calls: &[Call]) -> Vec<usize> {
        let callees = calls.iter().flat_map(|call| {
            let named = self.by_name.get(&*call.name).into_iter().flatten();
            named.filter(|(_, function)| call.owner.is_none() || call.owner == function.owner)
        });
        callees.map(|(index, _)| *index).collect()
    }

    /// Pairs of a caller and a callee.
    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let edges_from = |&(caller, function): &(usize, &ConstFunction)| {
            self.callees(&function.calls).into_iter().map(move |callee| (caller, callee))
        };
        self.functions.iter().flat_map(edges_from)
    }
}

fn along_edges(start: Vec<usize>, edges: impl Iterator<Item = (usize, usize)>) -> BTreeSet<usize> {
    let mut next = grouped(edges);
    reachable(start, |function| next.remove(function).unwrap_or_default())
}

impl Schemata<'_> {
    /// Keeps `const` on what `early_calls` call.
    pub(super) fn keep_const_for(&mut self, early_calls: &[Call]) {
        let needed = CallGraph::of(self).callees(early_calls);
        self.keep_const(needed);
    }

    /// Gives `const` back to the functions that these errors name; with no errors, to all. False if none had lost it.
    pub(super) fn restore_const(&mut self, errors: &[&CompileError]) -> bool {
        let quoted = errors.iter().flat_map(|error| error.message.split('`').skip(1).step_by(2));
        let words: BTreeSet<&str> = quoted.flat_map(words).collect();
        let stripped: Vec<usize> = self.without_const().collect();
        let is_named = |index: &usize| {
            self.functions[*index].constant.as_ref().is_some_and(|function| words.contains(&*function.name))
        };
        let named: Vec<usize> = stripped.iter().copied().filter(is_named).collect();
        let has_changed = !stripped.is_empty() && (errors.is_empty() || !named.is_empty());
        if has_changed {
            self.keep_const(if named.is_empty() { stripped } else { named });
        }
        has_changed
    }

    pub(super) fn without_const(&self) -> impl Iterator<Item = usize> {
        (0..self.units.len()).filter(|index| self.functions[*index].constant.is_some() && !self.units[*index].is_const)
    }

    /// Keeps `const` on these functions and on what they call. Of the others, those with mutants lose it, and so must
    /// their callers.
    fn keep_const(&mut self, needed: Vec<usize>) {
        let graph = CallGraph::of(self);
        let all: Vec<usize> = graph.functions.iter().map(|(index, _)| *index).collect();
        let kept_before = all.iter().copied().filter(|index| self.units[*index].must_stay_const);
        let needed = along_edges(kept_before.chain(needed).collect(), graph.edges());
        let is_wanted = |index: &usize| !needed.contains(index) && !self.units[*index].mutants.is_empty();
        let wanted = all.iter().copied().filter(is_wanted).collect();
        let stripped = along_edges(wanted, graph.edges().map(|(caller, callee)| (callee, caller)));
        for index in all {
            let unit = &mut self.units[index];
            unit.must_stay_const = needed.contains(&index);
            unit.is_const = !stripped.contains(&index);
            unit.probed &= !unit.is_const;
            for &mutant in unit.mutants.iter().filter(|_| unit.is_const) {
                let switch = &mut self.switches[mutant];
                if !matches!(switch.placement, Placement::Dropped(_)) {
                    switch.give_up(evaluated_early());
                }
                switch.is_early = true;
            }
        }
    }
}
