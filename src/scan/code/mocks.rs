//! Mocks: stand-ins that let a test pass without running the real code.

use proc_macro2::{Span, TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprCall, ItemUse, Macro, Meta, UseTree};

use super::context::{Context, Hit, Kind, crate_of, ends_in, variable};
use super::inference::is_mock_type;
use crate::base::text::is_one_of;
use crate::rust::names::{last_name, segments};
use crate::rust::syntax::macro_name;

const LIBRARIES: &str = "mockall mockall_double mockito wiremock httpmock faux unimock mocktopus";
const ATTRIBUTES: &str = "automock double unimock mockable";

pub(super) fn check_import(context: &mut Context, import: &ItemUse) {
    let library = match &import.tree {
        UseTree::Path(path) => path.ident.to_string(),
        UseTree::Name(name) => name.ident.to_string(),
        UseTree::Rename(rename) => rename.ident.to_string(),
        _ => return,
    };
    if is_one_of(&library, LIBRARIES) {
        let at = context.parsed.range(import.use_token).start;
        let extent = at..context.parsed.range(import.semi_token).end;
        context.hits.push(Hit { kind: Kind::Mock { mock_type: "mock_import", what: library }, at, extent });
    }
}

/// These sit on product code, often inside `cfg_attr(test, ..)`, so they count outside tests too.
pub(super) fn check_attribute(context: &mut Context, attribute: &Attribute) {
    let names: Vec<String> = match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg_attr") => identifiers(&list.tokens),
        meta => segments(meta.path()),
    };
    let is_mocking =
        |name: &&String| is_one_of(name, ATTRIBUTES) || (*name == "create" && names.iter().any(|name| name == "faux"));
    if let Some(name) = names.iter().rfind(is_mocking) {
        report(context, "patch_decorator", format!("#[{name}]"), attribute.span());
    }
}

pub(super) fn check_macro(context: &mut Context, invocation: &Macro) {
    if macro_name(invocation) == "mock" {
        report(context, "patch_call", "mock!".to_owned(), invocation.path.span());
    } else if ends_in(&context.full_path(&invocation.path), "faux::when") {
        report(context, "mocker_call", "when!".to_owned(), invocation.path.span());
    }
}

pub(super) fn check_expression(context: &mut Context, expression: &Expr) {
    match expression {
        _ if !context.in_test => {}
        Expr::Call(call) => check_call(context, call),
        Expr::MethodCall(call) => {
            let method = call.method.to_string();
            let is_expectation = method == "mock" || (method.starts_with("expect_") && method != "expect_err");
            let is_mock = |name: String| name.contains("mock") || context.facts(&call.receiver).is_mock;
            let is_route = method == "mock" && !call.args.is_empty();
            if is_expectation && (is_route || variable(&call.receiver).is_some_and(is_mock)) {
                report(context, "mocker_call", format!(".{method}()"), call.method.span());
            }
        }
        _ => {}
    }
}

fn check_call(context: &mut Context, call: &ExprCall) {
    let Expr::Path(path) = &*call.func else { return };
    let callee = context.callee(&call.func);
    let (function, owner) = (last_name(&path.path), callee.rsplit("::").nth(1).unwrap_or_default());
    let is_constructor = ["new", "default", "start", "builder"].iter().any(|verb| function.starts_with(verb));
    let mock_type = if ends_in(&callee, "env::set_var env::remove_var") {
        "monkeypatch_call"
    } else if ends_in(&callee, "Mock::given mockito::mock") {
        "mocker_call"
    } else if function == "faux" || (is_constructor && (is_mock_type(owner) || crate_of(&callee) == "mockito")) {
        "mock_instantiation"
    } else {
        return;
    };
    report(context, mock_type, format!("{owner}::{function}"), call.func.span());
}

fn report(context: &mut Context, mock_type: &'static str, what: String, span: Span) {
    context.report(Kind::Mock { mock_type, what }, span);
}

fn identifiers(tokens: &TokenStream) -> Vec<String> {
    let name = |token: TokenTree| if let TokenTree::Ident(name) = token { Some(name.to_string()) } else { None };
    tokens.clone().into_iter().filter_map(name).collect()
}
