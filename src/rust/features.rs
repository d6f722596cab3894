//! Guesses which features would bring left-out code into a build. The build then shows whether they do.

use std::collections::{BTreeMap, BTreeSet};

use cargo_metadata::Package;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::visit::Visit;
use syn::{Attribute, Expr, Lit, Meta};

use super::project::{Project, SourceFile};
use super::syntax::{self, ItemKind, Parsed};
use crate::base::collections::reachable;
use crate::base::model::Mutant;

type Features = BTreeSet<String>;

/// Sets of features, each with the ids of the mutants that need it. All of them together come first.
pub fn needed_by(project: &Project, mutants: &[&Mutant]) -> Vec<(Features, BTreeSet<String>)> {
    let mut sets: BTreeMap<Features, BTreeSet<String>> = BTreeMap::new();
    for of_file in mutants.chunk_by(|one, other| one.file == other.file) {
        let Some(source) = project.source(&of_file[0].file) else { continue };
        let (Some(package), Ok(parsed)) = (project.workspace.member(&of_file[0].package), syntax::parse(&source.text))
        else {
            continue;
        };
        let of_module = module_features(project, package, source);
        for mutant in of_file {
            let mut features = &of_module | &features_at(&parsed, package, mutant.bytes.start);
            features.retain(|name| package.features.contains_key(name) && !is_default(package, name));
            let in_full = |name: String| {
                if project.workspace.members.len() > 1 { format!("{}/{name}", package.name) } else { name }
            };
            if !features.is_empty() {
                let mut features: Features = features.into_iter().map(in_full).collect();
                features
                    .extend(passing_on(project, &features).into_iter().filter(|_| project.workspace.members.len() > 1));
                sets.entry(features).or_default().insert(mutant.id.clone());
            }
        }
    }
    let together = (sets.keys().flatten().cloned().collect(), sets.values().flatten().cloned().collect());
    let apart = sets.into_iter().filter(|(features, _)| *features != together.0);
    [together.clone()].into_iter().filter(|(features, _): &(Features, _)| !features.is_empty()).chain(apart).collect()
}

/// For each other member, its least feature that turns on one of `features`. Its tests of that code lie behind it.
fn passing_on(project: &Project, features: &Features) -> Features {
    let least = |member: &Package| {
        let passes_on = |turned_on: &[String]| turned_on.iter().any(|it| features.contains(&it.replace("?/", "/")));
        let own = member.features.iter().filter(|(_, turned_on)| passes_on(turned_on));
        own.min_by_key(|(_, turned_on)| turned_on.len()).map(|(name, _)| format!("{}/{name}", member.name))
    };
    project.workspace.members.iter().filter_map(least).collect()
}

fn is_default(package: &Package, feature: &str) -> bool {
    let turned_on = |name: &&str| package.features.get(*name).into_iter().flatten().map(String::as_str);
    reachable(["default"], turned_on).contains(feature)
}

/// What the declarations of the file's module and of those around it ask for, and its target.
fn module_features(project: &Project, package: &Package, source: &SourceFile) -> Features {
    let crate_name = source.module.split("::").next().unwrap_or_default();
    let mut own_targets = package.targets.iter().filter(|target| target.name.replace('-', "_") == crate_name);
    let mut features: Features = match own_targets.clone().any(|target| target.required_features.is_empty()) {
        true => Features::new(),
        false => own_targets.next().into_iter().flat_map(|target| target.required_features.clone()).collect(),
    };
    for outer in project.sources.iter().filter(|outer| outer.packages == source.packages) {
        let Some(below) = source.module.strip_prefix(&outer.module).and_then(|rest| rest.strip_prefix("::")) else {
            continue;
        };
        let Ok(parsed) = syntax::parse(&outer.text) else { continue };
        let names: Vec<&str> = below.split("::").collect();
        for item in syntax::items(&parsed) {
            let declares = |name: &&str| item.tokens.to_token_stream().to_string().contains(&format!("mod {name} "));
            let is_on_the_way = match item.kind {
                ItemKind::Macro(_) => names.iter().any(declares),
                _ => matches!(item.context.node, Some(syn::Item::Mod(_))) && names.contains(&item.name.as_str()),
            };
            if is_on_the_way {
                features.extend(features_at(&parsed, package, parsed.range(item.name_span).start));
            }
        }
    }
    features
}

/// What the items, statements and macro calls around this byte of the file ask for.
fn features_at(parsed: &Parsed, package: &Package, at: usize) -> Features {
    struct Around<'a>(&'a Parsed, &'a Package, usize, Features);
    impl Around<'_> {
        fn enter(&mut self, node: &impl ToTokens, attributes: &[Attribute]) -> bool {
            let holds = self.0.range(node).contains(&self.2);
            self.3.extend(attributes.iter().filter(|_| holds).flat_map(asked_by));
            holds
        }
    }
    impl Visit<'_> for Around<'_> {
        fn visit_stmt(&mut self, node: &syn::Stmt) {
            if self.enter(node, syntax::statement_attributes(node)) {
                syn::visit::visit_stmt(self, node);
            }
        }
        fn visit_arm(&mut self, node: &syn::Arm) {
            if self.enter(node, &node.attrs) {
                syn::visit::visit_arm(self, node);
            }
        }
        fn visit_field_value(&mut self, node: &syn::FieldValue) {
            if self.enter(node, &node.attrs) {
                syn::visit::visit_field_value(self, node);
            }
        }
        // A macro such as `cfg_net!` stands for the feature that it is named after.
        fn visit_macro(&mut self, node: &syn::Macro) {
            if self.enter(node, &[]) {
                let name = syntax::macro_name(node);
                let stands_for = |feature: &&String| name.strip_prefix("cfg_") == Some(&feature.replace('-', "_"));
                self.3.extend(self.1.features.keys().filter(stands_for).cloned());
                self.3.extend(asked_in_tokens(node.tokens.clone(), self.2));
            }
        }
    }
    let mut around = Around(parsed, package, at, parsed.file.attrs.iter().flat_map(asked_by).collect());
    for item in syntax::items(parsed) {
        around.enter(&item.tokens, item.attributes);
    }
    around.visit_file(&parsed.file);
    around.3
}

/// What the attributes on the way to this byte of a macro's input ask for, as in the branches of `cfg_if!`.
fn asked_in_tokens(tokens: TokenStream, at: usize) -> Features {
    let mut features = Features::new();
    for token in tokens {
        let holds = token.span().byte_range().end > at;
        match token {
            TokenTree::Group(group) if holds => return &features | &asked_in_tokens(group.stream(), at),
            _ if holds => break,
            TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                let attributes = Attribute::parse_outer.parse2(quote::quote!(# #group)).unwrap_or_default();
                features.extend(attributes.iter().flat_map(asked_by));
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => features.clear(),
            TokenTree::Punct(mark) if mark.as_char() == ';' => features.clear(),
            _ => {}
        }
    }
    features
}

fn asked_by(attribute: &Attribute) -> Features {
    let condition = attribute.parse_args().ok().filter(|_| attribute.path().is_ident("cfg"));
    condition.map(|condition| least_features(&condition)).unwrap_or_default()
}

fn least_features(condition: &Meta) -> Features {
    match condition {
        Meta::NameValue(pair) if pair.path.is_ident("feature") => match &pair.value {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(name), .. }) => [name.value()].into(),
            _ => Features::new(),
        },
        Meta::List(list) if !list.path.is_ident("not") => {
            let inner = syntax::meta_arguments(condition);
            let sets = inner.iter().map(least_features).filter(|set| !set.is_empty());
            if list.path.is_ident("any") {
                sets.min_by_key(Features::len).unwrap_or_default()
            } else {
                sets.flatten().collect()
            }
        }
        _ => Features::new(),
    }
}

#[test]
fn a_condition_asks_for_no_more_features_than_it_needs() {
    let cases = [
        (r#"feature = "a""#, "a"),
        (r#"all(unix, feature = "a", feature = "b")"#, "a b"),
        (r#"any(test, all(feature = "a", feature = "b"), feature = "c")"#, "c"),
        (r#"all(feature = "a", not(feature = "b"))"#, "a"),
        ("windows", ""),
    ];
    for (condition, expected) in cases {
        assert_eq!(Vec::from_iter(least_features(&syn::parse_str(condition).unwrap())).join(" "), expected);
    }
}

#[test]
fn a_branch_in_a_macro_asks_for_its_own_features() {
    let code = r#"if #[cfg(feature = "a")] { A; #[cfg(feature = "b")] if x { B } C } else { D }"#;
    let asked = |mark| Vec::from_iter(asked_in_tokens(code.parse().unwrap(), code.find(mark).unwrap())).concat();
    assert_eq!(['A', 'B', 'C', 'D'].map(asked), ["a", "ab", "a", ""]);
}
