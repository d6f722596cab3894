//! Risky code: calls that do harm when given a value that the program does not control.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall};

use super::context::{Context, Kind, Rule, Shell, crate_of, ends_in};
use super::facts::{Facts, Input};
use super::sast_rules::*;
use crate::base::model::Severity;
use crate::base::secret::name_words;
use crate::base::text::is_one_of;
use crate::rust::syntax::macro_arguments;

const SHELLS: &str = "sh bash zsh dash ksh fish cmd powershell pwsh";
const QUERIES: &str = "query query_as query_scalar query_one query_opt query_row query_map query_drop raw_sql \
    sql_query simple_query execute execute_batch batch_execute execute_unprepared exec prepare prepare_cached";
const SQL_VERBS: &str = "select insert update delete drop create alter with replace truncate";
const FILE_ACCESS: &str = "File::open File::create NamedFile::open NamedFile::open_async ServeFile::new fs::read \
    fs::read_to_string fs::read_dir fs::write fs::copy fs::rename fs::remove_file fs::remove_dir fs::remove_dir_all";
const UNCHECKED_READS: &str = "access_unchecked access_unchecked_mut from_bytes_unchecked archived_root archived_value";
const WEAK_CRATES: &str = "md2 md4 md5 sha1 sha1_smol des rc4";
pub(super) const SECRET_WORDS: &str = "token secret password passwd key auth nonce salt session otp pin";

pub(super) fn check_expression(context: &mut Context, expression: &Expr) {
    match expression {
        Expr::Call(call) => check_call(context, call),
        Expr::MethodCall(call) => check_method(context, call),
        _ => {}
    }
}

pub(super) fn check_binding(context: &mut Context, names: &[String], facts: &Facts, span: Span) {
    // Tests seed their generators on purpose.
    if facts.predictable
        && !context.in_test
        && names.iter().flat_map(|name| name_words(name)).any(|word| is_one_of(&word, SECRET_WORDS))
    {
        report(context, &WEAK_RANDOMNESS, span);
    }
}

fn check_call(context: &mut Context, call: &ExprCall) {
    let callee = context.callee(&call.func);
    let function = callee.rsplit("::").next().unwrap_or_default();
    let first = || call.args.first().map(|argument| context.facts(argument)).unwrap_or_default();
    let rule = if ends_in(&callee, "Command::new") {
        context.function.shell = is_shell(&first().text).then_some(Shell::Started);
        return;
    } else if ends_in(&callee, "libc::system libc::popen") {
        if first().varies { &SHELL_INJECTION } else { &SHELL }
    } else if crate_of(&callee) == "libloading" && ends_in(&callee, "Library::new") && first().varies {
        // Loading a plug-in is what that crate is for, so only outside input makes it fail the gate.
        let severity = if first().input == Input::None { Severity::Medium } else { DYNAMIC_CODE.severity };
        return context.report(Kind::Risk(&DYNAMIC_CODE, severity), call.func.span());
    } else if crate_of(&callee) == "rkyv" && is_one_of(function, UNCHECKED_READS) {
        &UNCHECKED_DATA
    } else if is_one_of(function, QUERIES) && is_spliced_sql(&first()) {
        &SQL
    } else if (ends_in(&callee, "Html RawHtml") && is_spliced_or_outside(&first()))
        || (ends_in(&callee, "PreEscaped Tera::one_off") && first().varies)
    {
        &HTML
    } else if ends_in(&callee, FILE_ACCESS) && is_traversal(&first()) {
        &PATH
    } else if is_one_of(crate_of(&callee), WEAK_CRATES) && callee.matches("::").count() > 1 {
        &WEAK_CRYPTOGRAPHY
    } else if function == "bind" && !ends_in(&callee, "UdpSocket::bind") && is_any_address(&first().text) {
        &ALL_INTERFACES
    } else {
        return;
    };
    report(context, rule, call.func.span());
}

fn check_method(context: &mut Context, call: &ExprMethodCall) {
    let Some(argument) = call.args.first() else { return };
    let first = || context.facts(argument);
    let rule = match call.method.to_string().as_str() {
        "arg" | "args" | "raw_arg" => return follow_shell(context, argument, call.method.span()),
        "eval" | "eval_with_scope" | "eval_expression" if context.declared.uses_script_engine && first().varies => {
            &DYNAMIC_CODE
        }
        "load" | "run" if context.declared.uses_script_engine && is_spliced_or_outside(&first()) => &DYNAMIC_CODE,
        method if is_one_of(method, QUERIES) && is_spliced_sql(&first()) => &SQL,
        "open" if is_traversal(&first()) => &PATH,
        "danger_accept_invalid_certs"
        | "danger_accept_invalid_hostnames"
        | "disable_verification"
        | "tls_danger_accept_invalid_certs"
        | "tls_danger_accept_invalid_hostnames"
            if !first().varies && first().text == "true" =>
        {
            &UNVERIFIED_TLS
        }
        "set_verify" if ends_in(&context.callee(argument), "SslVerifyMode::NONE") => &UNVERIFIED_TLS,
        "bind" if is_any_address(&first().text) => &ALL_INTERFACES,
        _ => return,
    };
    report(context, rule, call.method.span());
}

/// Takes the arguments of a shell one by one, in a chain or in separate statements, until it has its script.
fn follow_shell(context: &mut Context, argument: &Expr, span: Span) {
    match (context.function.shell, argument) {
        (None, _) => {}
        (_, Expr::Reference(inner)) => follow_shell(context, &inner.expr, span),
        (_, Expr::Array(list)) => list.elems.iter().for_each(|each| follow_shell(context, each, span)),
        (_, Expr::Macro(list)) if list.mac.path.is_ident("vec") => {
            macro_arguments(&list.mac).iter().for_each(|each| follow_shell(context, each, span));
        }
        (Some(Shell::Started), _) => {
            let flag = context.facts(argument).text.to_ascii_lowercase();
            if is_one_of(&flag, "-c -lc -ec -xc -euc /c /k -command") {
                context.function.shell = Some(Shell::AwaitsScript);
            }
        }
        (Some(Shell::AwaitsScript), _) => {
            context.function.shell = None;
            report(context, if context.facts(argument).varies { &SHELL_INJECTION } else { &SHELL }, span);
        }
    }
}

fn report(context: &mut Context, rule: &'static Rule, span: Span) {
    // A test that runs a fixed script gives nobody a way in.
    if !(context.in_test && rule.id == SHELL.id) {
        context.report(Kind::Risk(rule, rule.severity), span);
    }
}

fn is_shell(program: &str) -> bool {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    is_one_of(name.trim_end_matches(".exe"), SHELLS)
}

fn is_spliced_sql(query: &Facts) -> bool {
    let verb = query.text.split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
    query.spliced && is_one_of(&verb, SQL_VERBS)
}

fn is_spliced_or_outside(value: &Facts) -> bool {
    value.spliced || value.input == Input::Request
}

/// Users may name any file that they like; the fault is to put their input below a folder that is meant to hold it.
fn is_traversal(path: &Facts) -> bool {
    match path.input {
        Input::None => false,
        Input::User => path.spliced && path.text.contains(['/', '\\']),
        Input::Request => true,
    }
}

fn is_any_address(text: &str) -> bool {
    ["0.0.0.0", "[::]", "0,0,0,0,"].iter().any(|address| text.starts_with(address))
}
