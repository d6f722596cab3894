//! The type of an expression, where the declarations around it show that.

use std::collections::HashMap;

use syn::visit::{self, Visit};
use syn::{BinOp, Expr, FnArg, Lit, Member, Pat};

use super::index::{Origin, Types};
use super::shape::{Named, Shape};
use super::summary::Definition;
use crate::rust::mutate::shapes::variable;
use crate::rust::names::segments;
use crate::rust::syntax::Function;

/// How far into an expression to look. Long chains would otherwise be walked once for each link.
const DEPTH: usize = 6;

/// Where a type comes from, behind any references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::rust::mutate) enum TypeOrigin {
    /// The standard library's or a dependency's type of this name.
    Library(String),
    Workspace,
    Unknown,
}

/// The types of a function's variables. A name that is bound to several types has none.
#[derive(Default)]
pub(in crate::rust::mutate) struct Variables(HashMap<String, Option<Named>>);

impl Types<'_> {
    pub fn variables(&self, function: &Function) -> Variables {
        let mut search = Search { types: self, variables: Variables::default() };
        search.bind("self".to_owned(), function.owner.and_then(|it| named(Shape::of(&it.self_ty, self.file))));
        for input in &function.signature.inputs {
            if let FnArg::Typed(input) = input {
                search.visit_pat_type(input);
            }
        }
        search.visit_block(function.block);
        search.variables
    }

    pub fn type_of(&self, expression: &Expr, variables: &Variables) -> TypeOrigin {
        match self.infer(expression, variables, DEPTH).map(|named| self.origin(&named)) {
            Some(Origin::Standard(path)) => TypeOrigin::Library(path[path.len() - 1].clone()),
            Some(Origin::Foreign(name)) => TypeOrigin::Library(name),
            Some(Origin::Local(Definition::Data { .. }, _)) => TypeOrigin::Workspace,
            _ => TypeOrigin::Unknown,
        }
    }

    fn infer(&self, expression: &Expr, variables: &Variables, depth: usize) -> Option<Named> {
        let inner = |inner: &Expr| self.infer(inner, variables, depth.checked_sub(1)?);
        let plain = |path: Vec<String>| Some(Named { path, arguments: Vec::new(), file: self.file });
        let primitive = |name: &str| plain(vec![name.to_owned()]);
        match expression {
            Expr::Lit(literal) => match &literal.lit {
                Lit::Int(number) if !number.suffix().is_empty() => primitive(number.suffix()),
                // The width may be another, which no caller asks about.
                Lit::Int(_) | Lit::Byte(_) => primitive("i32"),
                Lit::Float(_) => primitive("f64"),
                Lit::Char(_) => primitive("char"),
                _ => None,
            },
            Expr::Path(_) => variables.0.get(&variable(expression)?)?.clone(),
            Expr::Paren(node) => inner(&node.expr),
            Expr::Reference(node) => inner(&node.expr),
            Expr::Unary(node) => inner(&node.expr),
            Expr::Cast(node) => named(Shape::of(&node.ty, self.file)),
            Expr::Binary(node) if matches!(node.op, BinOp::Add(_) | BinOp::Sub(_)) => {
                inner(&node.left).or_else(|| inner(&node.right))
            }
            Expr::Field(syn::ExprField { base, member: Member::Named(field), .. }) => {
                let Origin::Local(Definition::Data { fields, .. }, _) = self.origin(&inner(base)?) else { return None };
                named(fields.get(&field.to_string())?.clone())
            }
            Expr::MethodCall(call) if call.method == "len" || call.method == "count" => primitive("usize"),
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else { return None };
                let mut path = segments(&function.path);
                let is_constructor = matches!(path.pop()?.as_str(), "new" | "default" | "with_capacity");
                (is_constructor && path.last().is_some_and(|owner| owner != "Self")).then(|| plain(path))?
            }
            _ => None,
        }
    }
}

fn named(shape: Shape) -> Option<Named> {
    match shape {
        Shape::Named(named) => Some(named),
        Shape::Reference { target, .. } => named(*target),
        _ => None,
    }
}

struct Search<'a> {
    types: &'a Types<'a>,
    variables: Variables,
}

impl Search<'_> {
    fn bind(&mut self, name: String, bound: Option<Named>) {
        let known = self.variables.0.entry(name).or_insert_with(|| bound.clone());
        known.take_if(|known| bound.is_none_or(|bound| bound.path != known.path));
    }

    fn bind_pattern(&mut self, pattern: &Pat, bound: Option<Named>) {
        match pattern {
            Pat::Ident(binding) if binding.subpat.is_none() => self.bind(binding.ident.to_string(), bound),
            _ => self.visit_pat(pattern),
        }
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_pat_type(&mut self, typed: &syn::PatType) {
        self.bind_pattern(&typed.pat, named(Shape::of(&typed.ty, self.types.file)));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        let bound = local.init.as_ref().and_then(|init| self.types.infer(&init.expr, &self.variables, DEPTH));
        self.bind_pattern(&local.pat, bound);
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.bind(binding.ident.to_string(), None);
        visit::visit_pat_ident(self, binding);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
