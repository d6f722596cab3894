//! Risky calls in Python.

use ruff_python_ast::{self as ast, Expr};

use super::rules::*;
use crate::base::text::is_one_of;
use crate::python::syntax::expression_holds;
use crate::scan::code::context::Rule;

const SHELL_CALLS: &str =
    "os.system os.popen os.spawnl os.spawnlp os.spawnv os.spawnvp subprocess.getoutput subprocess.getstatusoutput";
const UNPICKLERS: &str =
    "pickle.load pickle.loads cPickle.loads marshal.load marshal.loads dill.load dill.loads shelve.open";
const PATH_CALLS: &str = "open io.open os.remove os.unlink shutil.rmtree flask.send_file send_file";
const WEAK_NAMES: &str = "hashlib.md5 hashlib.sha1";

/// The rule that a call to `name` breaks, and the argument that makes it a danger, if that depends on one.
pub(super) fn broken_by<'a>(name: &str, call: &'a ast::ExprCall) -> Option<(&'static Rule, Option<&'a Expr>)> {
    let (first, last) = (call.arguments.args.first(), name.rsplit('.').next().unwrap_or_default());
    let keyword = |key: &str| call.arguments.find_keyword(key).map(|it| &it.value);
    let is = |key: &str, wanted: bool| {
        keyword(key).and_then(Expr::as_boolean_literal_expr).is_some_and(|it| it.value == wanted)
    };
    let says = |value: Option<&Expr>, words: &str| {
        value.and_then(Expr::as_string_literal_expr).is_some_and(|it| is_one_of(it.value.to_str(), words))
    };
    let computed = |rule: &'static Rule| first.filter(|it| !it.is_literal_expr()).map(|it| (rule, Some(it)));
    let assembled = |rule: &'static Rule| first.filter(|it| is_assembled(it)).map(|it| (rule, Some(it)));
    let is_server = is_one_of(last, "run run_simple serve");
    match name {
        "eval" | "exec" | "__import__" => computed(&DYNAMIC_CODE),
        _ if is_one_of(name, SHELL_CALLS) => computed(&SHELL_INJECTION),
        _ if name.starts_with("subprocess.") && is("shell", true) => Some((&SHELL, first)),
        _ if is_one_of(name, UNPICKLERS) => computed(&PICKLE),
        "yaml.load" | "yaml.load_all" | "yaml.unsafe_load" => {
            let loader = keyword("Loader").or(call.arguments.args.get(1)).map(crate::python::syntax::dotted);
            loader.is_none_or(|it| !it.contains("Safe") && !it.contains("Base")).then_some((&YAML, first))
        }
        _ if is_one_of(last, "execute executemany executescript raw") && name != last => assembled(&SQL),
        _ if is_one_of(last, "mark_safe Markup render_template_string") => computed(&HTML),
        _ if is_one_of(name, PATH_CALLS) => assembled(&PATH),
        _ if is("usedforsecurity", false) => None,
        _ if is_one_of(name, WEAK_NAMES) || name == "hashlib.new" && says(first, "md5 sha1") => {
            Some((&WEAK_CRYPTOGRAPHY, None))
        }
        _ if name.ends_with("DES.new") || name.ends_with("ARC4.new") => Some((&WEAK_CRYPTOGRAPHY, None)),
        "ssl._create_unverified_context" => Some((&UNVERIFIED_TLS, None)),
        _ if is("verify", false) && is_one_of(last, "get post put patch delete head request Client AsyncClient") => {
            Some((&UNVERIFIED_TLS, None))
        }
        _ if is_server && is("debug", true) && name != "asyncio.run" => Some((&DEBUG_MODE, None)),
        _ if is_server && says(keyword("host"), "0.0.0.0 ::") => Some((&ALL_INTERFACES, None)),
        _ if (name.starts_with("xml.") || name.starts_with("lxml."))
            && is_one_of(last, "parse fromstring parseString XML") =>
        {
            computed(&XML)
        }
        _ => None,
    }
}

/// Whether a text is put together from a literal and something that is none.
fn is_assembled(expression: &Expr) -> bool {
    let has_text = expression_holds(expression, |it| it.is_string_literal_expr() || it.is_f_string_expr());
    let is_joined = match expression {
        Expr::FString(_) => true,
        Expr::BinOp(it) => matches!(it.op, ast::Operator::Add | ast::Operator::Mod),
        Expr::Call(it) => it.func.as_attribute_expr().is_some_and(|method| method.attr.as_str() == "format"),
        _ => false,
    };
    is_joined && has_text && expression_holds(expression, Expr::is_name_expr)
}
