//! Walks a file in the order that it runs, keeps the context up to date, and shows each node to the rules.

use std::mem;

use camino::Utf8Path;
use syn::visit::{self, Visit};
use syn::{Attribute, BinOp, Block, Expr, FnArg, Lit, Pat, ReturnType, Signature};

use super::context::{Context, Declared, Function, Hit, variable};
use super::facts::{Facts, Input};
use super::{control_flow, mocks, sast};
use crate::base::text::{contains_any, is_one_of};
use crate::rust::names::last_name;
use crate::rust::syntax::{self, Item, ItemKind, Parsed, macro_arguments};
use crate::scan::source::Source;

const SCRIPT_ENGINES: [&str; 7] = ["rhai::", "mlua::", "rlua::", "boa_engine::", "rquickjs::", "pyo3::", "deno_core::"];
/// Parameter types through which web frameworks hand over a request. The first list counts only with `<..>`.
const EXTRACTORS: &str = "Path Query Form Json";
const REQUESTS: &str = "HttpRequest Request Multipart HeaderMap Uri TcpStream";
const ROUTES: &str = "get post put delete patch route handler";

pub(super) fn hits(source: &Source, parsed: &Parsed) -> Vec<Hit> {
    let uses_script_engine = contains_any(source.text, &SCRIPT_ENGINES);
    let mut declared = Declared { uses_script_engine, ..Declared::default() };
    declared.visit_file(&parsed.file);
    let in_test = is_test_file(source.path);
    let mut context = Context { parsed, declared, in_test, function: Function::default(), hits: Vec::new() };
    context.check_items(syntax::items(parsed));
    context.hits
}

/// The scanners work without Cargo, so they go by the usual names.
fn is_test_file(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    path.iter().any(|part| part == "tests") || stem.split('_').any(|word| word == "test" || word == "tests")
}

impl Visit<'_> for Declared {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.imports.add(&item.tree);
    }

    fn visit_signature(&mut self, signature: &Signature) {
        let fallible = match &signature.output {
            ReturnType::Type(_, returned) => type_names(returned).iter().any(|(name, _)| name.contains("Result")),
            ReturnType::Default => false,
        };
        *self.fallible.entry(signature.ident.to_string()).or_default() |= fallible;
    }

    fn visit_item_const(&mut self, item: &syn::ItemConst) {
        if let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = &*item.expr {
            let text: String = text.value().chars().take(400).collect();
            self.constants.insert(item.ident.to_string(), text);
        }
    }
}

impl Context<'_> {
    /// Shows each item's attributes and code to the rules. The code starts with no variables of the code around it.
    fn check_items(&mut self, items: Vec<Item>) {
        let (outer, was_in_test) = (mem::take(&mut self.function), self.in_test);
        for item in items {
            self.in_test = was_in_test || item.context.is_test_code;
            self.function = Function::default();
            item.attributes.iter().for_each(|attribute| self.visit_attribute(attribute));
            match (item.kind, item.context.node) {
                (ItemKind::Function(function), _) => {
                    self.function.name = item.name;
                    let is_route = item.attributes.iter().any(|it| is_one_of(&last_name(it.path()), ROUTES));
                    for parameter in &function.signature.inputs {
                        if let FnArg::Typed(parameter) = parameter {
                            self.bind_parameter(parameter, is_route);
                        }
                    }
                    self.visit_block(function.block);
                }
                (ItemKind::Constant(value) | ItemKind::Discriminant(value), _) => self.visit_expr(value),
                (ItemKind::Macro(invocation), _) => self.visit_macro(invocation),
                (_, Some(syn::Item::Use(import))) => mocks::check_import(self, import),
                _ => {}
            }
        }
        (self.function, self.in_test) = (outer, was_in_test);
    }

    fn bind_parameter(&mut self, parameter: &syn::PatType, is_route: bool) {
        let names = type_names(&parameter.ty);
        let has = |wanted: &str| names.iter().any(|(name, _)| is_one_of(name, wanted));
        let is_extractor = names.iter().any(|(name, generic)| *generic && is_one_of(name, EXTRACTORS));
        let is_harmless = has("u8 u16 u32 u64 usize i32 i64 Uuid") && !has("String str Vec");
        let is_request = (is_extractor || has(REQUESTS) || (is_route && has("String str"))) && !is_harmless;
        let facts = Facts::unknown(if is_request { Input::Request } else { Input::None });
        self.bind(&parameter.pat, &Facts { is_string: has("String"), ..facts });
    }

    fn bind(&mut self, pattern: &Pat, facts: &Facts) {
        for name in crate::rust::syntax::bindings(pattern) {
            self.function.variables.insert(name, facts.clone());
        }
    }
}

impl<'ast> Visit<'ast> for Context<'_> {
    /// An inner item has its own turn in `check_items`.
    fn visit_item(&mut self, _: &'ast syn::Item) {}

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        mocks::check_attribute(self, attribute);
    }

    fn visit_macro(&mut self, invocation: &'ast syn::Macro) {
        mocks::check_macro(self, invocation);
        for argument in &macro_arguments(invocation) {
            self.visit_expr(argument);
            self.check_items(syntax::items_in(argument));
        }
    }

    fn visit_block(&mut self, block: &'ast Block) {
        control_flow::check_reachability(self, block);
        for statement in &block.stmts {
            control_flow::check_statement(self, statement);
            self.visit_stmt(statement);
        }
    }

    fn visit_local(&mut self, local: &'ast syn::Local) {
        visit::visit_local(self, local);
        let facts = local.init.as_ref().map(|init| self.facts(&init.expr)).unwrap_or_default();
        sast::check_binding(self, &crate::rust::syntax::bindings(&local.pat), &facts, local.let_token.span);
        self.bind(&local.pat, &facts);
    }

    fn visit_expr(&mut self, expression: &'ast Expr) {
        // Patterns are bound before the code that sees them.
        match expression {
            Expr::Let(test) => self.bind(&test.pat, &self.facts(&test.expr)),
            Expr::ForLoop(each) => self.bind(&each.pat, &self.facts(&each.expr)),
            Expr::Match(choice) => {
                let facts = self.facts(&choice.expr);
                choice.arms.iter().for_each(|arm| self.bind(&arm.pat, &facts));
            }
            Expr::Closure(closure) => closure.inputs.iter().for_each(|input| match input {
                Pat::Type(parameter) => self.bind_parameter(parameter, false),
                _ => self.bind(input, &Facts::unknown(Input::None)),
            }),
            _ => {}
        }
        visit::visit_expr(self, expression);
        sast::check_expression(self, expression);
        mocks::check_expression(self, expression);
        control_flow::check_handlers(self, expression);
        match expression {
            Expr::MethodCall(call) => self.follow_mutation(call),
            Expr::Binary(sum) if matches!(sum.op, BinOp::AddAssign(_)) => self.append(&sum.left, &sum.right),
            Expr::Assign(assignment) => {
                if let Some(name) = variable(&assignment.left) {
                    self.function.variables.insert(name, self.facts(&assignment.right));
                }
            }
            _ => {}
        }
    }
}

/// Every name in a type, and whether it has arguments.
fn type_names(written: &syn::Type) -> Vec<(String, bool)> {
    struct Names(Vec<(String, bool)>);
    impl Visit<'_> for Names {
        fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
            self.0.push((segment.ident.to_string(), !segment.arguments.is_none()));
            visit::visit_path_segment(self, segment);
        }
    }
    let mut names = Names(Vec::new());
    names.visit_type(written);
    names.0
}
