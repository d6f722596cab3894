//! Finds the code that nobody would write a test for, and the code that is only there for type checkers.

use std::ops::Range;

use ruff_python_ast::{self as ast, Expr, Stmt};

use crate::base::model::{Noise, Operator};
use crate::base::text::is_one_of;
use crate::python::syntax::{self, Parsed, dotted, range};

const LOG_LEVELS: [&str; 8] = ["debug", "info", "warning", "warn", "error", "exception", "critical", "log"];
const TYPE_MAKERS: [&str; 6] = ["TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType", "ForwardRef"];
const TYPE_FORMS: &str = "Union Optional Callable Literal Annotated Type Tuple List Dict Generic Protocol Mapping Iterable \
    Sequence type tuple list dict set";
const ABOUT_THE_MODULE: [&str; 5] = ["__all__", "__version__", "__author__", "__license__", "__copyright__"];

/// The edits within `bytes`, of one family or of all.
pub struct Noisy {
    pub bytes: Range<usize>,
    pub only: Option<Operator>,
    pub noise: Noise,
}

fn all_of(bytes: Range<usize>, noise: Noise) -> Option<Noisy> {
    Some(Noisy { bytes, only: None, noise })
}

fn texts_of(bytes: Range<usize>, noise: Noise) -> Option<Noisy> {
    Some(Noisy { bytes, only: Some(Operator::StringLiteral), noise })
}

pub fn is_logging(statement: &Stmt) -> bool {
    let Some(call) = statement.as_expr_stmt().and_then(|it| it.value.as_call_expr()) else { return false };
    let name = dotted(&call.func).to_lowercase();
    let (owner, method) = name.rsplit_once('.').unwrap_or(("", &name));
    let is_logger = ["log", "logger", "logging"].contains(&owner.rsplit(['.', '_']).next().unwrap_or_default());
    name == "print" || is_logger && LOG_LEVELS.contains(&method)
}

pub fn in_statement(parsed: &Parsed, statement: &Stmt) -> Option<Noisy> {
    match statement {
        _ if is_logging(statement) => all_of(range(statement), Noise::Logging),
        Stmt::Raise(it) if it.exc.as_deref().is_some_and(|it| parsed.source(it).starts_with("NotImplementedError")) => {
            all_of(range(statement), Noise::Placeholder)
        }
        Stmt::Raise(_) => texts_of(range(statement), Noise::ErrorMessage),
        Stmt::Assert(it) => all_of(range(it.msg.as_deref()?), Noise::PanicMessage),
        Stmt::Assign(it) if matches!(&*dotted(it.targets.first()?), "msg" | "message") => {
            texts_of(range(statement), Noise::ErrorMessage)
        }
        Stmt::Expr(it) if dotted(&it.value.as_call_expr()?.func).ends_with("sleep") => {
            all_of(range(it), Noise::Waiting)
        }
        Stmt::If(it) if it.elif_else_clauses.is_empty() && it.body.iter().all(is_logging) => {
            all_of(range(it), Noise::Logging)
        }
        Stmt::If(it) => {
            let test = parsed.source(&*it.test);
            let asks =
                ["sys.version_info", "sys.platform", "os.name", "__name__ =="].iter().any(|it| test.starts_with(it));
            all_of(range(&*it.test), Noise::BuildCondition).filter(|_| asks)
        }
        _ => None,
    }
}

pub fn in_call(call: &ast::ExprCall) -> Vec<Noisy> {
    let is_warning = matches!(&*dotted(&call.func), "warn" | "warnings.warn");
    let of_keyword = |keyword: &ast::Keyword| match keyword.arg.as_deref()? {
        "timeout" => all_of(range(keyword), Noise::Waiting),
        "max_workers" => all_of(range(keyword), Noise::ThreadCount),
        "stacklevel" => all_of(range(keyword), Noise::ErrorMessage),
        _ => None,
    };
    let warning = all_of(range(&call.arguments), Noise::ErrorMessage).filter(|_| is_warning);
    call.arguments.keywords.iter().filter_map(of_keyword).chain(warning).collect()
}

pub fn last_name(expression: &Expr) -> String {
    dotted(expression).rsplit('.').next().unwrap_or_default().to_owned()
}

pub fn is_type_checking(test: &Expr) -> bool {
    last_name(test) == "TYPE_CHECKING"
}

/// Whether a statement only declares types or describes the code.
pub fn is_declaration(statement: &Stmt) -> bool {
    let is_docstring = |target: &Expr| last_name(target) == "__doc__";
    let describes = |target: &Expr| is_docstring(target) || ABOUT_THE_MODULE.contains(&&*dotted(target));
    match statement {
        Stmt::TypeAlias(_) => true,
        Stmt::Expr(it) => it.value.is_string_literal_expr(),
        Stmt::AnnAssign(it) => last_name(&it.annotation) == "TypeAlias" || describes(&it.target),
        Stmt::Assign(it) => it.targets.iter().any(describes),
        Stmt::AugAssign(it) => is_docstring(&it.target),
        Stmt::FunctionDef(it) => it.decorator_list.iter().any(|it| last_name(&it.expression) == "overload"),
        _ => false,
    }
}

/// Whether an expression spells a type.
pub fn is_type(expression: &Expr) -> bool {
    match expression {
        Expr::Call(call) => TYPE_MAKERS.contains(&&*last_name(&call.func)),
        Expr::Subscript(it) => {
            let (name, last) = (dotted(&it.value), last_name(&it.value));
            let is_form = is_one_of(&last, TYPE_FORMS);
            is_form && (name == last || last.starts_with(char::is_uppercase))
        }
        Expr::BinOp(it) if it.op == ast::Operator::BitOr => {
            syntax::expression_holds(expression, |part| {
                part.is_none_literal_expr() || part.is_subscript_expr() && is_type(part)
            }) && [&it.left, &it.right].iter().all(|side| !side.is_call_expr())
        }
        _ => false,
    }
}

/// The argument of `cast` that is no type.
pub fn cast_value(expression: &Expr) -> Option<&Expr> {
    expression.as_call_expr().filter(|call| last_name(&call.func) == "cast")?.arguments.args.get(1)
}
