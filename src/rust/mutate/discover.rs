//! The mutants of one file: walks the items in scope, then names, filters and describes their edits.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use itertools::Itertools;
use syn::ReturnType;

use super::context::{Edit, File};
use super::filters::{Filter, Sieve};
use super::fingerprint::fingerprint;
use super::items::{Code, Item, items};
use super::markers::marked_lines;
use super::omission::Omission;
use super::operators::panicking_body;
use super::types::Index;
use super::walk::{Found, walk};
use crate::base::collections::next_ordinal;
use crate::base::model::{Identity, Mutant, Noise, Operator, SkippedConstruct, digest};
use crate::engine::excerpt::placed;
use crate::engine::planning::{Discovery, Dropping, whole_file};
use crate::engine::scope::Lines;
use crate::rust::project::{Role, SourceFile};
use crate::rust::syntax::{self, ParseError, spelled};

pub(super) struct Target<'a> {
    pub source: &'a SourceFile,
    /// The source's position in its project.
    pub position: usize,
    pub index: &'a Index<'a>,
    pub lines: &'a Lines,
    /// Whether `#[mutants::skip]` is on a module around the file.
    pub marked: bool,
    pub disabled_filters: &'a [Noise],
    /// Whether mutants are asked for by their ids, which may be from any scope.
    pub is_by_id: bool,
}

/// Keeps the mutants in scope that `wanted` accepts, given their family and id.
pub(super) fn discover(target: &Target, wanted: &dyn Fn(Operator, &str) -> bool) -> Result<Discovery, ParseError> {
    let text = &target.source.text;
    let parsed = match syntax::parse(text) {
        Err(_) if is_included_expression(target) => {
            let skipped = whole_file(&target.source.path, "it is an expression that `include!` brings in");
            return Ok(Discovery { mutants: Vec::new(), skipped_constructs: vec![skipped] });
        }
        parsed => parsed?,
    };
    if target.source.role == Role::Product && syntax::is_test_code(&parsed.file.attrs) {
        return Ok(Discovery::default());
    }
    let (items, mut omissions) = items(&parsed);
    let names = items.iter().filter(|item| item.macros.is_empty()).filter_map(|item| match &item.code {
        Code::Function(function) => Some(function.signature.ident.to_string()),
        Code::Value(_) | Code::Macro(_) => None,
    });
    let file = File { text, parsed: &parsed, types: target.index.seen_from(target.position, &parsed, names.collect()) };
    let finder = Finder { target, file: &file, marked_lines: marked_lines(text, &parsed) };

    // Items of one name, such as twins under `cfg`, share their ordinals, so all of them are walked.
    let touched: HashSet<&str> =
        items.iter().filter(|item| finder.first_line_in_scope(&item.bytes).is_some()).map(|item| &*item.path).collect();
    let mut ordinals = BTreeMap::new();
    let mut mutants: Vec<(Mutant, Option<Dropping>)> = Vec::new();
    for item in items.iter().filter(|item| touched.contains(&*item.path)) {
        let Found { mut edits, dropped, omissions: inner } = walk(&file, item);
        let is_measured = |edit: &Edit| {
            edit.operator == Operator::FunctionBody
                || !target.is_by_id && finder.first_line_in_scope(&edit.bytes).is_some()
        };
        if !edits.iter().any(is_measured) {
            edits.extend(panicking_body(&file, item));
        }
        omissions.extend(without_mutants(item).filter(|_| edits.is_empty() && inner.is_empty()));
        omissions.extend(inner);
        edits.sort_by_key(|edit| (edit.bytes.start, std::cmp::Reverse(edit.bytes.end)));
        let sieve = Sieve::new(dropped, target.disabled_filters);
        let body = digest([match &item.code {
            Code::Function(function) => fingerprint(function.block),
            Code::Value(value) => fingerprint(value),
            Code::Macro(invocation) => fingerprint(invocation),
        }]);
        for edit in edits {
            let ordinal = next_ordinal(
                &mut ordinals,
                (&item.path, edit.operator, edit.original.clone(), edit.replacement.clone()),
            );
            let reach = if edit.operator == Operator::FunctionBody { &item.bytes } else { &edit.bytes };
            if finder.first_line_in_scope(reach).is_none() {
                continue;
            }
            let identity = Identity::new(edit.original.clone(), edit.replacement.clone(), ordinal, body.clone());
            let id = identity.id(target.source.path.as_str(), &item.path, edit.operator);
            if wanted(edit.operator, &id) {
                // A duplicate's twin is a replaced body, which `--operators` or `--mutant` may have left out.
                let applies = |filter: &Filter| *filter != Filter::Duplicate || wanted(Operator::FunctionBody, "");
                let filter = finder.marker(item, &edit).or_else(|| sieve.filter(&edit).filter(applies));
                let dropping = filter.map(|it| Dropping { outcome: it.outcome(), equivalence: it.equivalence() });
                mutants.push((finder.mutant(item, edit, id, identity), dropping));
            }
        }
    }
    mutants.sort_by_key(|(mutant, _)| mutant.bytes.start);
    let skipped = omissions.into_iter().filter_map(|omission| finder.skipped_construct(omission));
    Ok(Discovery { mutants, skipped_constructs: skipped.sorted().dedup().collect() })
}

fn is_included_expression(target: &Target) -> bool {
    let name = format!("{}\")", target.source.path.file_name().unwrap_or_default());
    let includes = |source: &SourceFile| source.text.contains("include!") && source.text.contains(&name);
    let expression = target.source.text.trim_start_matches('\u{feff}');
    target.index.sources.iter().any(includes) && syntax::parse(&format!("const _: _ = {expression}\n;")).is_ok()
}

/// Says why a function with a body has no mutant at all.
fn without_mutants(item: &Item) -> Option<Omission> {
    let Code::Function(function) = &item.code else { return None };
    let ReturnType::Type(_, returned) = &function.signature.output else { return None };
    let reason = format!("no operator applies, and no other value of `{}` is known", spelled(returned));
    (!function.block.stmts.is_empty()).then(|| Omission::new(item.bytes.clone(), format!("fn {}", item.path), reason))
}

struct Finder<'a> {
    target: &'a Target<'a>,
    file: &'a File<'a>,
    marked_lines: BTreeSet<usize>,
}

impl Finder<'_> {
    fn line(&self, byte: usize) -> usize {
        self.file.parsed.position(byte).0
    }

    fn first_line_in_scope(&self, bytes: &Range<usize>) -> Option<usize> {
        let (first, last) = (self.line(bytes.start), self.line(bytes.end));
        match self.target.lines {
            Lines::All => Some(first),
            Lines::Only(lines) => lines.range(first..=last).next().copied(),
        }
    }

    fn marker(&self, item: &Item, edit: &Edit) -> Option<Filter> {
        if item.marked || self.target.marked {
            return Some(Filter::Attribute);
        }
        let is_marked = |byte: usize| self.marked_lines.contains(&self.line(byte));
        let marked = match &item.code {
            _ if self.marked_lines.is_empty() => false,
            // A replaced body belongs to the lines of the signature, or to its statements if all are marked.
            Code::Function(function) if edit.operator == Operator::FunctionBody => {
                self.marked_lines.range(self.line(item.bytes.start)..=self.line(edit.bytes.start)).next().is_some()
                    || function.block.stmts.iter().all(|it| is_marked(self.file.parsed.statement_range(it).start))
            }
            _ => is_marked(edit.bytes.start) || is_marked(edit.bytes.end),
        };
        marked.then_some(Filter::Pragma)
    }

    fn mutant(&self, item: &Item, edit: Edit, id: String, identity: Identity) -> Mutant {
        let source = self.target.source;
        let replacement = kept_apart(&source.text, &edit);
        let placed = placed(&source.text, edit.bytes.clone(), replacement, |byte| self.file.parsed.position(byte));
        Mutant {
            id,
            branch_end_line: (edit.operator == Operator::Condition)
                .then(|| placed.end_line + super::branch::lines_after(&source.text, &edit.bytes)),
            file: source.path.clone(),
            function: item.path.clone(),
            operator: edit.operator,
            description: edit.description,
            package: source.packages.first().cloned().unwrap_or_default(),
            module: [std::slice::from_ref(&source.module), &item.modules].concat().join("::"),
            identity,
            ..placed
        }
    }

    fn skipped_construct(&self, omission: Omission) -> Option<SkippedConstruct> {
        let line = self.first_line_in_scope(&omission.bytes)?;
        let Omission { construct, reason, .. } = omission;
        Some(SkippedConstruct { file: self.target.source.path.to_string(), line, construct, reason })
    }
}

/// The replacement, with a blank where it would fuse with a neighbour: `a-*b` must not become `a/*b`, nor `if(x)` `iftrue`.
fn kept_apart(text: &str, edit: &Edit) -> String {
    let fuses = |left: &str, right: &str| match (left.chars().next_back(), right.chars().next()) {
        (Some(left), Some(right)) => {
            let is_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '"' | '\'');
            (is_word(left) && is_word(right) && !matches!(right, '"' | '\''))
                || matches!(
                    (left, right),
                    ('/', '*' | '/') | ('<', '-' | '<') | ('&', '&') | ('|', '|') | ('>', '>' | '=')
                )
        }
        _ => false,
    };
    let (before, after) = (&text[..edit.bytes.start], &text[edit.bytes.end..]);
    let blank = |needed: bool| if needed { " " } else { "" };
    match edit.replacement.as_str() {
        "" => blank(fuses(before, after)).to_owned(),
        middle => [blank(fuses(before, middle)), middle, blank(fuses(middle, after))].concat(),
    }
}
