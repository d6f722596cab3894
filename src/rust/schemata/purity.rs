//! What the types in a condition must be for it to have no effect.
//!
//! A test can be skipped for a forced condition that always had the forced value, but only if not evaluating the
//! condition changes nothing either. Any operator, field, index or `len()` can run the user's code, so the form of the
//! condition only says which types matter, and the control run checks them.

use std::ops::Range;

use syn::{BinOp, Expr, UnOp};

use super::runtime::layout::{COLLECTION, OPTION, PRIMITIVE, REFERENCE, RESULT, SEQUENCE, TEXT};
use super::shape::{COMPARISON, precedence, variable_of};
use crate::rust::syntax::Parsed;

/// The most types that are checked for one condition.
const MOST_CHECKS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct TypeCheck {
    pub expression: Range<usize>,
    pub demand: Demand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Demand {
    /// One of these kinds of the standard library's types, behind any references.
    Kinds(u32),
    /// Its fields are its own: behind any references, it does not implement `Deref`.
    OwnFields,
}

/// The checks under which `condition` has no effect; `None` if no types could prove that.
///
/// In a closure, `parameters` are its own. A check must not look into any other variable, since to name `a` where the
/// closure has only `a.b` would change what it captures.
pub(super) fn checks(parsed: &Parsed, condition: &Expr, parameters: Option<&[String]>) -> Option<Vec<TypeCheck>> {
    let mut proof = Proof { parsed, parameters, checks: Vec::new() };
    proof.value(condition, None)?;
    Some(proof.checks)
}

struct Proof<'a> {
    parsed: &'a Parsed,
    parameters: Option<&'a [String]>,
    checks: Vec<TypeCheck>,
}

impl Proof<'_> {
    /// Proves that evaluating `expression` has no effect, and that its value meets `demand`.
    fn value(&mut self, expression: &Expr, demand: Option<Demand>) -> Option<()> {
        let primitive = Some(Demand::Kinds(PRIMITIVE));
        let gives_primitive = match expression {
            Expr::Paren(inner) => return self.value(&inner.expr, demand),
            Expr::Reference(inner) if inner.mutability.is_none() => return self.value(&inner.expr, demand),
            Expr::Lit(_) => return Some(()),
            Expr::Path(_) => false,
            Expr::Field(field) => self.owner(&field.base, Demand::OwnFields).map(|()| false)?,
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.owner(&unary.expr, Demand::Kinds(REFERENCE)).map(|()| false)?
            }
            Expr::Index(index) => {
                self.owner(&index.expr, Demand::Kinds(SEQUENCE))?;
                self.value(&index.index, primitive).map(|()| false)?
            }
            Expr::Unary(unary) => self.value(&unary.expr, primitive).map(|()| true)?,
            Expr::Cast(cast) => self.value(&cast.expr, None).map(|()| true)?,
            Expr::Binary(binary) => {
                let operands = match precedence(&binary.op) {
                    0 => return None,
                    _ if matches!(binary.op, BinOp::And(_) | BinOp::Or(_)) => None,
                    COMPARISON => Some(Demand::Kinds(PRIMITIVE | TEXT)),
                    _ => primitive,
                };
                self.value(&binary.right, operands)?;
                self.value(&binary.left, operands).map(|()| true)?
            }
            Expr::MethodCall(call) => {
                self.owner(&call.receiver, Demand::Kinds(owners_of(&call.method.to_string())?))?;
                let text = Some(Demand::Kinds(PRIMITIVE | TEXT));
                call.args.iter().try_for_each(|argument| self.value(argument, text)).map(|()| true)?
            }
            _ => return None,
        };
        if let Some(demand) = demand.filter(|_| !gives_primitive) {
            let expression = self.parsed.expression_range(expression);
            self.checks.push(TypeCheck { expression, demand });
        }
        (self.checks.len() <= MOST_CHECKS).then_some(())
    }

    /// For the place whose field, element or method is used. It must lie in a variable: a constant is made anew at each
    /// use, and then dropped.
    fn owner(&mut self, place: &Expr, demand: Demand) -> Option<()> {
        let variable = variable_of(place)?.to_string();
        let is_captured = self.parameters.is_some_and(|parameters| !parameters.contains(&variable));
        if is_captured || variable.starts_with(char::is_uppercase) {
            return None;
        }
        self.value(place, Some(demand))
    }
}

/// The kinds of type whose method of this name only looks.
fn owners_of(method: &str) -> Option<u32> {
    match method {
        "len" | "is_empty" => Some(TEXT | SEQUENCE | COLLECTION),
        "is_some" | "is_none" => Some(OPTION),
        "is_ok" | "is_err" => Some(RESULT),
        "starts_with" | "ends_with" => Some(TEXT),
        _ => None,
    }
}
