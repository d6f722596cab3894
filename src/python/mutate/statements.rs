//! The operators on statements.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::edit::{Edit, Site, entry_of};
use super::expressions::{arithmetic, condition, to_none};
use crate::base::model::Operator;
use crate::python::syntax::{self, Parsed, range};

pub fn edits(parsed: &Parsed, statement: &Stmt) -> Vec<Edit> {
    let (whole, site) = (range(statement), Site::Statement(range(statement).start));
    let deletion = || Edit::new(Operator::Statement, whole.clone(), "pass", "Delete statement", site.clone());
    let jump =
        |new: &str| vec![Edit::swap(parsed, (Operator::LoopControl, "loop control"), whole.clone(), new, site.clone())];
    let end_of = |body: &[Stmt]| body.last().map_or(whole.end, |last| range(last).end);
    match statement {
        Stmt::Expr(it) if matches!(*it.value, Expr::Call(_) | Expr::Await(_) | Expr::Yield(_) | Expr::YieldFrom(_)) => {
            vec![deletion()]
        }
        // Without an assignment to a plain name, the code would most often only miss that name.
        Stmt::Assign(it) if it.targets.iter().all(|it| it.is_attribute_expr() || it.is_subscript_expr()) => {
            vec![deletion()]
        }
        Stmt::AnnAssign(it) if it.value.is_some() && it.target.is_attribute_expr() => vec![deletion()],
        Stmt::Delete(it) if !it.targets.iter().all(Expr::is_name_expr) => vec![deletion()],
        Stmt::Raise(_) => vec![deletion()],
        Stmt::AugAssign(it) => {
            arithmetic(parsed, &it.target, &it.value, site.clone()).into_iter().chain([deletion()]).collect()
        }
        Stmt::Return(it) => it.value.iter().filter_map(|value| to_none(value, "returned")).collect(),
        Stmt::Break(_) => jump("continue"),
        Stmt::Continue(_) => jump("break"),
        Stmt::While(it) => condition(&it.test, end_of(&it.body), false),
        Stmt::If(it) => {
            let others = it.elif_else_clauses.iter().filter_map(|clause| Some((clause.test.as_ref()?, &clause.body)));
            let branches = [(&*it.test, &it.body)].into_iter().chain(others);
            branches.flat_map(|(test, body)| condition(test, end_of(body), true)).collect()
        }
        Stmt::Match(it) => it.cases.iter().flat_map(|case| skipped_case(parsed, case)).collect(),
        Stmt::FunctionDef(it) => replaced_body(it).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn skipped_case(parsed: &Parsed, case: &ast::MatchCase) -> Vec<Edit> {
    if let Some(guard) = &case.guard {
        return condition(guard, range(case).end, true);
    }
    let colon = parsed.tokens(range(&case.pattern).end..range(case).end).find(|it| &parsed.text[it.clone()] == ":");
    let edit = |(colon, site)| Edit::new(Operator::MatchArm, colon, " if False:", "Delete match arm", site);
    let is_idle = matches!(case.body[..], [Stmt::Pass(_)]) && case.pattern.is_irrefutable();
    colon.zip(entry_of(&case.body)).filter(|_| !is_idle).map(edit).into_iter().collect()
}

/// A generator would stop being one, and a body that does nothing has nothing to lose.
fn replaced_body(function: &ast::StmtFunctionDef) -> Option<Edit> {
    let body = syntax::without_docstring(&function.body);
    let is_idle = match body {
        [Stmt::Pass(_)] => true,
        [Stmt::Expr(it)] => it.value.is_ellipsis_literal_expr(),
        [Stmt::Return(it)] => it.value.as_deref().is_none_or(Expr::is_none_literal_expr),
        _ => false,
    };
    if is_idle || syntax::holds(body, |it| it.is_yield_expr() || it.is_yield_from_expr()) {
        return None;
    }
    let bytes = range(body.first()?).start..range(body.last()?).end;
    let words = format!("Replace body of '{}' with 'return None'", function.name);
    Some(Edit::new(Operator::FunctionBody, bytes, "return None", &words, entry_of(body)?))
}
