//! Writes the probes, ticks and switches into one file's text.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::{Entry, Function, Markable};
use super::place::{Form, Position, SwitchSite};
use super::purity::{Demand, TypeCheck};
use super::quotes::Quote;
use super::runtime::CRATE_NAME as RUNTIME;
use super::runtime::layout::{BOTH_BITS_SET, EQUAL, GREATER, LESS, ONE_BIT_SET, UNORDERED};
use super::splice::{Owner, Splices, Text, one_line};
use super::{File, MARKER_PREFIX, Placement, Schemata};

/// Which of several wraps around one range is outside.
const CONSTANT: u8 = 0;
const FUNCTION: u8 = 1;
const STATEMENT: u8 = 2;
const CONDITION: u8 = 3;
const EXPRESSION: u8 = 4;
const OPERANDS: u8 = 5;

pub(super) fn render(schemata: &Schemata, file: &File) -> (String, Vec<(Range<usize>, Owner)>) {
    let mut page = Page { schemata, source: &file.source.text, quotes: &file.quotes, splices: Splices::default() };
    for (marker, code) in &file.marked {
        let (open, close) = match code {
            Markable::Value(_) => (format!("{{ {} ", mark(*marker)), " }"),
            Markable::Item { conditions, .. } => (format!("{conditions} const _: () = {{ {} }}; ", mark(*marker)), ""),
        };
        page.splices.wrap(code.range(), CONSTANT, Some(Owner::Marker(*marker)), open.into(), close.into());
    }
    for function in file.functions.clone() {
        page.function(function);
    }
    for Quote { call, literal } in page.quotes {
        page.splices
            .replace(call.clone(), literal.clone() + &"\n".repeat(page.source[call.clone()].matches('\n').count()));
    }
    page.splices.apply(page.source, 0..page.source.len())
}

/// The compiler lists this variable in its dependency file exactly if `cfg` lets it see the statement.
fn mark(marker: usize) -> String {
    format!("let _ = option_env!(\"{MARKER_PREFIX}{marker}\");")
}

/// The orderings for which a comparison holds.
fn truth(symbol: &str) -> u64 {
    match symbol {
        "<" => LESS,
        "<=" => LESS | EQUAL,
        ">" => GREATER,
        ">=" => GREATER | EQUAL,
        "==" => EQUAL,
        _ => LESS | GREATER | UNORDERED,
    }
}

/// The pairs of bits for which a bitwise operator gives 1.
fn bit_truth(symbol: &str) -> Option<u64> {
    match symbol {
        "&" => Some(BOTH_BITS_SET),
        "^" => Some(ONE_BIT_SET),
        "|" => Some(ONE_BIT_SET | BOTH_BITS_SET),
        _ => None,
    }
}

struct Page<'a> {
    schemata: &'a Schemata<'a>,
    source: &'a str,
    quotes: &'a [Quote],
    splices: Splices,
}

impl Page<'_> {
    fn function(&mut self, index: usize) {
        let (function, unit) = (&self.schemata.functions[index], &self.schemata.units[index]);
        let owner = Some(Owner::Function(index));
        let marker = unit.marker.map(mark).unwrap_or_default();
        match (&function.constant, function.entry) {
            (Some(_), Entry::Statement(at)) if unit.is_const => self.splices.replace(at..at, marker.as_str()),
            (Some(constant), _) => self.splices.replace(constant.keyword.clone(), "     "),
            (None, _) => {}
        }
        if !unit.probed || unit.muted {
            return self.splices.wrap(&function.body, FUNCTION, owner, Text::default(), Text::default());
        }
        let mut entry: Text = format!("{RUNTIME}::enter({}); {marker}", unit.probe).into();
        let mut shared: BTreeMap<usize, (&SwitchSite, Vec<usize>)> = BTreeMap::new();
        let mut reached: Vec<(usize, usize)> = Vec::new();
        for &mutant in &unit.mutants {
            let switch = &self.schemata.switches[mutant];
            match &switch.placement {
                Placement::At(site @ SwitchSite { form: Form::Operands { operator, .. }, .. }) => {
                    shared.entry(operator.start).or_insert((site, Vec::new())).1.push(mutant);
                }
                Placement::At(site) => self.switch(function, mutant, site),
                Placement::Body { statement } => {
                    reached.extend(statement.map(|statement| (statement, mutant)));
                    let (ask, number) = match statement {
                        Some(_) => ("is", (mutant + 1).to_string()),
                        None => ("on", self.number(mutant)),
                    };
                    let body = self.edited_copy(function, mutant, &function.body);
                    entry = entry.then(&format!("if {RUNTIME}::{ask}({number}) {{ "));
                    entry = entry.then_mutated(mutant, &format!("return {body};")).then(" } ");
                }
                Placement::Dropped(_) => {}
            }
        }
        match function.entry {
            Entry::Statement(at) => {
                self.splices.wrap(&function.body, FUNCTION, owner, Text::default(), Text::default());
                self.splices.replace(at..at, entry);
            }
            Entry::EachSwitch => self.splices.wrap(&function.body, FUNCTION, owner, Text::default(), Text::default()),
            Entry::Expression => {
                let brace = function.body.start;
                self.splices.replace(brace..brace, "{ ");
                self.splices.wrap(&function.body, FUNCTION, owner, entry, " }".into());
            }
        }
        for &head in &function.loop_heads {
            self.splices.replace(head..head, format!("{RUNTIME}::tick(); "));
        }
        for (statement, mutant) in reached {
            self.splices.replace(statement..statement, format!("{RUNTIME}::reach({}); ", self.number(mutant)));
        }
        for (site, mutants) in shared.into_values() {
            self.operands(site, mutants);
        }
    }

    /// The switch's number, as an argument.
    fn number(&self, mutant: usize) -> String {
        let (schemata, switch) = (self.schemata, &self.schemata.switches[mutant]);
        let template = switch.function.filter(|function| schemata.functions[*function].entry == Entry::EachSwitch);
        let entry = template.map(|function| format!("{RUNTIME}::enter({}); ", schemata.units[function].probe));
        let marker = switch.marks_itself.then(|| mark(schemata.own_marker(mutant)));
        match entry.into_iter().chain(marker).collect::<String>() {
            first if first.is_empty() => (mutant + 1).to_string(),
            first => format!("{{ {first} {} }}", mutant + 1),
        }
    }

    /// Code that tells, in a control run, whether all these types are as demanded. It names each expression only in an
    /// arm that never runs, where the compiler infers types and checks no borrows.
    fn types_pass(&self, checks: &[TypeCheck]) -> String {
        let check = |TypeCheck { expression, demand }: &TypeCheck| {
            let question = match demand {
                Demand::Kinds(kinds) => format!("is({kinds})"),
                Demand::OwnFields => "referent().referent().lacks_deref()".to_owned(),
            };
            let code = one_line(&self.source[expression.clone()]);
            format!(
                " && (if true {{ {RUNTIME}::inferred_type() }} else {{ loop {{}}; {RUNTIME}::type_of(&({code})) }}).{question}"
            )
        };
        format!("{RUNTIME}::is_recording(){}", checks.iter().map(check).collect::<String>())
    }

    /// `range` with the mutant's edit made and no other switch in it, so that the text does not double at each level.
    fn edited_copy(&self, function: &Function, mutant: usize, range: &Range<usize>) -> String {
        let mutant = self.schemata.switches[mutant].mutant;
        let mut splices = Splices::default();
        let is_copied =
            |head: &&usize| range.contains(head) && (**head <= mutant.bytes.start || **head >= mutant.bytes.end);
        for &head in function.loop_heads.iter().filter(is_copied) {
            splices.replace(head..head, format!("{RUNTIME}::tick(); "));
        }
        let is_kept = |Quote { call, .. }: &&Quote| range.contains(&call.start) && !mutant.bytes.contains(&call.start);
        for Quote { call, literal } in self.quotes.iter().filter(is_kept) {
            splices.replace(call.clone(), literal.as_str());
        }
        splices.replace(mutant.bytes.clone(), mutant.replacement.as_str());
        one_line(&splices.apply(self.source, range.clone()).0)
    }

    fn switch(&mut self, function: &Function, mutant: usize, site: &SwitchSite) {
        let on = format!("{RUNTIME}::on({})", self.number(mutant));
        let (depth, open, close): (u8, Text, String) = match &site.form {
            Form::Statement => (STATEMENT, format!("if !{on} {{ ").into(), " }".into()),
            Form::Arm { .. } if site.range.is_empty() => {
                let owner = Some(Owner::Switch(vec![mutant]));
                let arrow = site.range.start..site.range.start + "=>".len();
                return self.splices.wrap(&arrow, STATEMENT, owner, format!(" if !{on} ").into(), Text::default());
            }
            Form::Arm { guard_binds: true } => (STATEMENT, format!("!{on} && ").into(), String::new()),
            Form::Arm { guard_binds: false } => (STATEMENT, format!("!{on} && (").into(), ")".into()),
            Form::Forced { purity } => {
                let forced = &self.schemata.switches[mutant].mutant.replacement;
                let (watch, proof) = match purity {
                    Some(checks) => (
                        format!("{RUNTIME}::seen({}, {forced}, ", mutant + 1),
                        format!(", {}", self.types_pass(checks)),
                    ),
                    None => ("(".to_owned(), String::new()),
                };
                (CONDITION, format!("(if {on} {{ {forced} }} else {{ {watch}").into(), format!("{proof}) }})"))
            }
            Form::EmptyIterator => {
                let option = format!("{RUNTIME}::MaybeEmpty(if {on} {{ None }} else {{ Some(");
                (CONSTANT, format!("{{ {option}").into(), ") }) }".into())
            }
            Form::Either(position) => {
                // Where a statement may start, a parenthesis would make a call or need a semicolon.
                let (before, between, after) = match position {
                    Position::Statement => ("", "; } else { ", "; }"),
                    Position::Tail => ("", " } else { ", " }"),
                    _ => ("(", " } else { ", " })"),
                };
                let open: Text = format!("{before}if {on} {{ ").into();
                let depth = if before.is_empty() { CONDITION } else { EXPRESSION };
                let copy = self.edited_copy(function, mutant, &site.range);
                (depth, open.then_mutated(mutant, &copy).then(between), after.into())
            }
            Form::Operands { .. } | Form::Declaration => unreachable!("these forms are written apart"),
        };
        self.splices.wrap(&site.range, depth, Some(Owner::Switch(vec![mutant])), open, close.into());
    }

    /// A `match` keeps the operands' temporaries alive for as long as the plain expression did.
    fn operands(&mut self, site: &SwitchSite, mutants: Vec<usize>) {
        let Form::Operands { operator, compares } = &site.form else { return };
        let original = &self.source[operator.clone()];
        let (borrow, follow) = if *compares { ("&", "*") } else { ("", "") };
        let operation = |symbol: &str| format!("{follow}__left {symbol} {follow}__right");
        let mut close: Text = ")) { (__left, __right) => ".into();
        for &mutant in &mutants {
            let (number, replacement) = (self.number(mutant), self.schemata.switches[mutant].mutant.replacement.trim());
            let on = match bit_truth(original).zip(bit_truth(replacement)) {
                _ if *compares => {
                    format!("compare({number}, {}, __left, __right)", truth(original) ^ truth(replacement))
                }
                Some((old, new)) => format!("bitwise({number}, {}, &__left, &__right)", old ^ new),
                None => format!("on({number})"),
            };
            close = close
                .then(&format!("if {RUNTIME}::{on} {{ "))
                .then_mutated(mutant, &operation(replacement))
                .then(" } else ");
        }
        close = close.then(&format!("{{ {} }} }})", operation(original)));
        self.splices.replace(operator.clone(), format!("), {borrow}("));
        let open = format!("(match ({borrow}(").into();
        self.splices.wrap(&site.range, OPERANDS, Some(Owner::Switch(mutants)), open, close);
    }
}
