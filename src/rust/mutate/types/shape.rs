//! A type as it is written, in a form that can pass between threads.

use std::collections::HashMap;

use syn::Type;

use crate::rust::names::{segments, type_arguments};
use crate::rust::syntax::spelled;

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Named(Named),
    Reference {
        mutable: bool,
        target: Box<Shape>,
    },
    Slice(Box<Shape>),
    Array {
        element: Box<Shape>,
        length: String,
        file: usize,
    },
    Tuple(Vec<Shape>),
    /// A type parameter with a `Default` bound.
    Defaulted,
    /// `impl Trait`: only the body says which type it is.
    Opaque,
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Named {
    pub path: Vec<String>,
    pub arguments: Vec<Shape>,
    /// The source file that it is written in, whose imports give the path its meaning.
    pub file: usize,
}

impl Shape {
    pub fn of(written: &Type, file: usize) -> Shape {
        let boxed = |inner: &Type| Box::new(Shape::of(inner, file));
        match written {
            Type::Path(named) if named.qself.is_none() => {
                let arguments = type_arguments(&named.path, false).into_iter().map(|ty| Shape::of(ty, file)).collect();
                let root = named.path.leading_colon.map(|_| String::new());
                Shape::Named(Named { path: root.into_iter().chain(segments(&named.path)).collect(), arguments, file })
            }
            Type::Reference(inner) => {
                Shape::Reference { mutable: inner.mutability.is_some(), target: boxed(&inner.elem) }
            }
            Type::Slice(inner) => Shape::Slice(boxed(&inner.elem)),
            Type::Array(inner) => Shape::Array { element: boxed(&inner.elem), length: spelled(&inner.len), file },
            Type::Tuple(tuple) => Shape::Tuple(tuple.elems.iter().map(|part| Shape::of(part, file)).collect()),
            Type::Paren(inner) => Shape::of(&inner.elem, file),
            Type::ImplTrait(_) => Shape::Opaque,
            _ => Shape::Unknown,
        }
    }

    /// Puts types in place of names, such as `T`, `Self` or `Self::Item`.
    pub fn with(mut self, bindings: &HashMap<String, Shape>) -> Shape {
        self.bind(bindings);
        self
    }

    fn bind(&mut self, bindings: &HashMap<String, Shape>) {
        if let Shape::Named(named) = self
            && bindings.contains_key(&named.path[0])
        {
            *self = bindings.get(&named.path.join("::")).cloned().unwrap_or(Shape::Unknown);
        } else {
            self.parts().iter_mut().for_each(|part| part.bind(bindings));
        }
    }

    /// Whether `test` holds for the type or for any type within it.
    pub fn any(&mut self, test: &mut impl FnMut(&Shape) -> bool) -> bool {
        test(self) || self.parts().iter_mut().any(|part| part.any(test))
    }

    fn parts(&mut self) -> &mut [Shape] {
        match self {
            Shape::Named(Named { arguments: parts, .. }) | Shape::Tuple(parts) => parts,
            Shape::Reference { target: part, .. } | Shape::Slice(part) | Shape::Array { element: part, .. } => {
                std::slice::from_mut(part)
            }
            Shape::Defaulted | Shape::Opaque | Shape::Unknown => &mut [],
        }
    }
}
