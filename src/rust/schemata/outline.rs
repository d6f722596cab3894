//! A file's functions and loops: where probes and ticks go, and what a test's result can depend on.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Range, RangeInclusive};

use camino::Utf8PathBuf;
use itertools::Itertools;
use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Macro, Stmt};

use super::constness::{ConstFunction, calls_in};
use super::erasure::{Need, Uses};
use super::hints::hints_in;
use super::transparency::Transparency;
use crate::base::collections::next_ordinal;
use crate::base::model::{Mutant, NondeterminismHints, digest};
use crate::base::text::words;
use crate::rust::names::last_name;
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax::tokens::{is_braced, is_word};
use crate::rust::syntax::{self, Item, ItemKind, MacroKind, Parsed, macro_kind};

/// Attributes that give a test random inputs.
const PROPERTY_TESTS: &[&str] = &["quickcheck", "proptest", "property_test"];

/// Code that can run when tests do: a function, a closure in a constant's value, or a template that has mutants.
#[derive(Clone, Debug)]
pub struct Function {
    pub file: Utf8PathBuf,
    /// Names it from one run to the next.
    pub key: String,
    pub lines: RangeInclusive<usize>,
    pub digest: String,
    pub hints: NondeterminismHints,
    pub is_test_code: bool,
    pub body: Range<usize>,
    pub(super) entry: Entry,
    pub(super) loop_heads: Vec<usize>,
    /// Its signature does not name its return type, so a second body could give it a second type.
    pub(super) opaque: bool,
    /// It has a `return` of its own, and not only those of its closures.
    pub(super) returns_early: bool,
    /// Parts of the body may be left out of a build that has the rest.
    pub(super) has_cfg: bool,
    /// Its body has items or inner attributes, which a copy of the body would see twice.
    pub(super) declares_names: bool,
    /// It is, or lies in, the template of a `macro_rules!`.
    pub(super) is_template: bool,
    pub(super) constant: Option<ConstFunction>,
}

/// Where a function reports that a test has entered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    /// Before the statement at this byte.
    Statement(usize),
    /// In braces around a body that has none.
    Expression,
    /// A template has no one place that runs first.
    EachSwitch,
}

/// Code that is no function, with the way to learn whether a build has it.
#[derive(Clone)]
pub(super) enum Markable {
    /// The value of a constant. A marker goes into a block around it.
    Value(Range<usize>),
    /// A macro in the place of an item. A marker goes before it, with the same `cfg` attributes.
    Item { range: Range<usize>, conditions: String },
}

impl Markable {
    pub fn range(&self) -> &Range<usize> {
        let (Markable::Value(range) | Markable::Item { range, .. }) = self;
        range
    }
}

#[derive(Default)]
pub(super) struct Outline {
    /// In source order, so an inner one follows its outer one.
    pub functions: Vec<Function>,
    /// An inner one follows its outer one.
    pub markables: Vec<Markable>,
    /// Every place where the compiler does the evaluating, apart from the bodies of `const fn`.
    pub evaluated_early: Vec<Range<usize>>,
    /// For the mutants that a plain switch would not be true to, by their position among the file's.
    pub needs: HashMap<usize, Need>,
    /// Digest of all that is not a function's body or a whole `#[test]`.
    pub skeleton: String,
}

/// Code in macros is only part of the outline where it has `mutants`. Elsewhere it stays as it is.
pub(super) fn outline(
    source: &SourceFile,
    parsed: &Parsed,
    mutants: &[&Mutant],
    transparency: &Transparency,
) -> Outline {
    let mutants = mutants.iter().copied().enumerate().sorted_by_key(|(_, mutant)| mutant.bytes.start).collect_vec();
    let items = if mutants.is_empty() { syntax::items(parsed) } else { syntax::items_and_those_in_macros(parsed) };
    let (outline, own_text) = Default::default();
    let mut walk = Walk { source, parsed, mutants, outline, running: None, place: Place::default(), own_text };
    for item in items {
        let macros = &item.context.macros;
        let is_open = |it: &&Macro| walk.has_mutants(&walk.input_of(it)) && transparency.holds_for(it);
        if macros.iter().all(is_open) {
            walk.item(&item);
        }
    }
    let Walk { mut outline, mut own_text, .. } = walk;
    outline.functions.sort_by_key(|function| function.body.start);
    let mut ordinals = BTreeMap::new();
    for function in &mut outline.functions {
        function.key = format!("{} {}", function.key, next_ordinal(&mut ordinals, function.key.clone()) + 1);
    }
    own_text.sort_by_key(|range| range.start);
    Outline { skeleton: digest_outside(&source.text, &own_text), ..outline }
}

/// Digest of the text that none of the sorted `ranges` covers.
fn digest_outside(text: &str, ranges: &[Range<usize>]) -> String {
    let mut parts = Vec::new();
    let mut at = 0;
    for range in ranges.iter().chain([&(text.len()..text.len())]) {
        if range.start >= at {
            parts.push(text[at..range.start].trim());
            at = range.end;
        }
    }
    digest(parts.into_iter().filter(|part| !part.is_empty()))
}

/// Walks the code of one item at a time.
struct Walk<'a> {
    source: &'a SourceFile,
    parsed: &'a Parsed,
    /// In source order, each with its position in the list that was given.
    mutants: Vec<(usize, &'a Mutant)>,
    outline: Outline,
    /// The function that we are in, unless the compiler evaluates this code.
    running: Option<usize>,
    place: Place,
    /// What each function's digest covers.
    own_text: Vec<Range<usize>>,
}

/// Where the current item stands.
#[derive(Clone, Copy, Default)]
struct Place {
    in_test: bool,
    in_macro: bool,
    in_template: bool,
}

impl<'a> Walk<'a> {
    fn mutants_in(&self, range: &Range<usize>) -> &[(usize, &'a Mutant)] {
        let from = |byte: usize| self.mutants.partition_point(|(_, mutant)| mutant.bytes.start < byte);
        &self.mutants[from(range.start)..from(range.end)]
    }

    fn has_mutants(&self, range: &Range<usize>) -> bool {
        !self.mutants_in(range).is_empty()
    }

    fn input_of(&self, invocation: &Macro) -> Range<usize> {
        self.parsed.range(invocation.delimiter.span().join())
    }

    fn first_statement(&self, block: &Block) -> usize {
        // After any inner attribute.
        let first = block.stmts.first().map(|statement| self.parsed.statement_range(statement).start);
        first.unwrap_or_else(|| self.parsed.range(block.brace_token.span.close()).start)
    }

    fn item(&mut self, item: &Item) {
        self.running = None;
        self.place = Place {
            in_test: self.source.role == Role::Test || item.context.is_test_code,
            in_macro: !item.context.macros.is_empty(),
            in_template: item.context.macros.iter().any(|it| macro_kind(it) == MacroKind::Definition),
        };
        match item.kind {
            ItemKind::Function(function) => self.function(item, &function),
            ItemKind::Constant(value) | ItemKind::Discriminant(value) => self.evaluated_early(value, true),
            ItemKind::Macro(invocation) if macro_kind(invocation) == MacroKind::PropertyTests => {
                self.property_tests(invocation);
            }
            ItemKind::Macro(invocation) if self.has_mutants(&self.input_of(invocation)) => {
                self.item_macro(item, invocation);
            }
            ItemKind::Macro(_) | ItemKind::Unparsed | ItemKind::Other => {}
        }
    }

    /// `whole` is the function with its attributes, and `own` the part of it that only its callers can depend on.
    fn add(&mut self, name: &str, whole: Range<usize>, own: Range<usize>, body: Range<usize>) -> &mut Function {
        let text = &self.source.text;
        self.running = Some(self.outline.functions.len());
        self.own_text.extend((!self.place.in_template).then(|| own.clone()));
        // These come and go with their mutants, and must not shift the ordinals of the others.
        let prefix = if self.place.in_macro { "!" } else { "" };
        self.outline.functions.push_mut(Function {
            file: self.source.path.clone(),
            key: format!("{} {prefix}{name}", self.source.path),
            lines: self.parsed.position(whole.start).0..=self.parsed.position(whole.end).0,
            digest: digest([&text[own]]),
            hints: hints_in(&text[whole.start..body.end]),
            is_test_code: self.place.in_test,
            has_cfg: text[body.clone()].contains("cfg("),
            body,
            entry: Entry::Expression,
            loop_heads: Vec::new(),
            opaque: true,
            returns_early: false,
            declares_names: false,
            is_template: self.place.in_template,
            constant: None,
        })
    }

    fn function(&mut self, item: &Item, written: &syntax::Function) {
        let (parsed, text, signature, block) = (self.parsed, &self.source.text, written.signature, written.block);
        let body = parsed.range(block.brace_token.span.join());
        // In a macro, a body that does not parse is shown as an empty one.
        if self.place.in_macro && (block.stmts.is_empty() || !self.has_mutants(&body)) {
            return;
        }
        if self.has_mutants(&body) {
            let uses = Uses::of(parsed, written);
            let needs = self.mutants_in(&body).iter().filter_map(|(index, mutant)| Some((*index, uses.need(mutant)?)));
            self.outline.needs.extend(needs.collect::<Vec<_>>());
        }
        let is_called = |attribute: &Attribute, names: &[&str]| names.contains(&&*last_name(attribute.path()));
        let has_attribute = |names: &[&str]| item.attributes.iter().any(|attribute| is_called(attribute, names));
        let keyword = parsed.range(signature.fn_token).start;
        let code = item.attributes.iter().find(|attribute| !is_called(attribute, &["doc"]));
        let start_with =
            |first: Option<&Attribute>| first.map_or(keyword, |it| parsed.range(it.pound_token).start.min(keyword));
        let start = start_with(item.attributes.first());
        // Nothing refers to a test, so adding or changing one cannot affect another.
        let own = if has_attribute(&["test"]) { start..body.end } else { body.clone() };
        let returned = &text[parsed.range(signature.paren_token.span.close()).end..body.start];
        let constant = signature.constness.map(|keyword| ConstFunction {
            keyword: parsed.range(keyword),
            name: item.name.clone(),
            owner: written.owner.and(item.context.parents.last().cloned()),
            calls: calls_in(&text[body.clone()]).collect(),
        });
        // The cases of `rstest` are in its attributes. A signature or a doc comment runs nothing.
        let hints = hints_in(&text[start_with(code)..keyword]).join(hints_in(&text[body.clone()]));
        let entry = Entry::Statement(self.first_statement(block));
        let function = self.add(&item.name, start..body.end, own, body);
        function.hints = NondeterminismHints { random: hints.random || has_attribute(PROPERTY_TESTS), ..hints };
        function.opaque = words(returned).any(|word| word == "impl");
        function.returns_early = function.opaque && returns_early(block);
        function.declares_names = block.stmts.iter().any(|statement| matches!(statement, Stmt::Item(_)))
            || item.attributes.iter().any(|attribute| matches!(attribute.style, syn::AttrStyle::Inner(_)));
        (function.entry, function.constant) = (entry, constant);
        self.visit_block(block);
    }

    /// The functions in `proptest! { .. }`, whose parameters are not Rust: each is the last braces before the next.
    fn property_tests(&mut self, invocation: &Macro) {
        let tokens: Vec<TokenTree> = invocation.tokens.clone().into_iter().collect();
        self.place.in_test = true;
        for test in tokens.split(|token| is_word(token, &["fn"])).skip(1) {
            let (Some(name), Some(block)) = (test.first(), test.iter().rfind(|it| is_braced(it))) else { continue };
            let Ok(parsed) = syn::parse2::<Block>(block.clone().into()) else { continue };
            let (body, entry) = (self.parsed.range(block.span()), self.first_statement(&parsed));
            let function =
                self.add(&name.to_string(), self.parsed.range(name.span()).start..body.end, body.clone(), body);
            (function.entry, function.hints.random) = (Entry::Statement(entry), true);
            self.visit_block(&parsed);
        }
    }

    fn item_macro(&mut self, item: &Item, invocation: &Macro) {
        // An `impl` or a trait cannot hold a constant without a name.
        if item.context.node.is_some() && !self.place.in_macro {
            let conditions = item.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
            let conditions = conditions.map(|attribute| attribute.to_token_stream().to_string()).collect();
            self.outline.markables.push(Markable::Item { range: self.parsed.range(item.tokens), conditions });
        }
        if macro_kind(invocation) == MacroKind::Definition {
            let rules = self.input_of(invocation);
            (self.place.in_macro, self.place.in_template) = (true, true);
            self.add(&item.name, rules.clone(), rules.clone(), rules).entry = Entry::EachSwitch;
        }
    }

    fn evaluated_early(&mut self, expression: &Expr, markable: bool) {
        let range = self.parsed.expression_range(expression);
        self.outline.markables.extend(markable.then(|| Markable::Value(range.clone())));
        self.outline.evaluated_early.push(range);
        let outer = self.running.take();
        match expression {
            Expr::Const(constant) => self.visit_block(&constant.block),
            _ => self.visit_expr(expression),
        }
        self.running = outer;
    }

    fn loop_body(&mut self, body: &Block) {
        let head = self.first_statement(body);
        if let Some(function) = self.running {
            self.outline.functions[function].loop_heads.push(head);
        }
    }
}

impl Visit<'_> for Walk<'_> {
    /// An inner item has a turn of its own.
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_type(&mut self, _: &syn::Type) {}

    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}

    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Const(_) => return self.evaluated_early(expression, false),
            Expr::Repeat(repeat) => {
                self.visit_expr(&repeat.expr);
                return self.evaluated_early(&repeat.len, false);
            }
            Expr::Closure(closure) if self.running.is_none() => {
                let body = self.parsed.expression_range(&closure.body);
                if self.place.in_macro && !self.has_mutants(&body) {
                    return;
                }
                self.add("closure", body.clone(), body.clone(), body);
                self.visit_expr(&closure.body);
                self.running = None;
                return;
            }
            Expr::Loop(node) => self.loop_body(&node.body),
            Expr::While(node) => self.loop_body(&node.body),
            Expr::ForLoop(node) => self.loop_body(&node.body),
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}

/// A `return` in a macro is not seen. The compiler then refuses the switch.
fn returns_early(body: &Block) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expression: &Expr) {
            match expression {
                Expr::Return(_) => self.0 = true,
                Expr::Closure(_) | Expr::Async(_) => {}
                _ => visit::visit_expr(self, expression),
            }
        }
        fn visit_item(&mut self, _: &syn::Item) {}
    }
    let mut finder = Finder(false);
    finder.visit_block(body);
    finder.0
}
