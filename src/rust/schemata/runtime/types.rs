// Tells what type an expression has without evaluating it, which shows whether a condition can run the user's code.

use core::marker::PhantomData;
use core::ops::Deref;

use super::layout::*;

pub struct TypeOf<T: ?Sized>(PhantomData<fn(&T)>);

/// Has the methods that apply where those of `TypeOf` do not, since a method call tries `Deref` next.
pub struct OtherType<T: ?Sized>(PhantomData<fn(&T)>);

/// Stands in the arm of an `if` that runs, and takes its type from `type_of` in the arm that does not.
pub fn inferred_type<T: ?Sized>() -> TypeOf<T> {
    TypeOf(PhantomData)
}

pub fn type_of<T: ?Sized>(_: &T) -> TypeOf<T> {
    TypeOf(PhantomData)
}

impl<T: ?Sized> TypeOf<T> {
    /// Whether the type is of one of these kinds.
    pub fn is(&self, kinds: u32) -> bool {
        kinds_of(core::any::type_name::<T>()) & kinds != 0
    }
}

impl<T: ?Sized> TypeOf<&T> {
    pub fn referent(&self) -> TypeOf<T> {
        TypeOf(PhantomData)
    }
}

impl<T: ?Sized> TypeOf<&mut T> {
    pub fn referent(&self) -> TypeOf<T> {
        TypeOf(PhantomData)
    }
}

impl<T: ?Sized + Deref> TypeOf<T> {
    pub fn lacks_deref(&self) -> bool {
        false
    }
}

impl<T: ?Sized> OtherType<T> {
    pub fn referent(&self) -> TypeOf<T> {
        TypeOf(PhantomData)
    }

    pub fn lacks_deref(&self) -> bool {
        true
    }
}

impl<T: ?Sized> Deref for TypeOf<T> {
    type Target = OtherType<T>;

    fn deref(&self) -> &OtherType<T> {
        &OtherType(PhantomData)
    }
}

/// A name that is not recognised has no kind, which only costs a shortcut.
#[inline(never)]
fn kinds_of(mut name: &str) -> u32 {
    let reference: u32 = if name.starts_with('&') { REFERENCE } else { 0 };
    while let Some(inner) = name.strip_prefix('&') {
        name = inner.strip_prefix("mut ").unwrap_or(inner);
    }
    let kind: u32 = match name.split('<').next().unwrap_or(name) {
        "bool" | "char" | "f32" | "f64" | "usize" | "isize" => PRIMITIVE,
        "u8" | "u16" | "u32" | "u64" | "u128" | "i8" | "i16" | "i32" | "i64" | "i128" => PRIMITIVE,
        "str" | "alloc::string::String" => TEXT,
        "alloc::vec::Vec" | "alloc::collections::vec_deque::VecDeque" => SEQUENCE,
        "core::option::Option" => OPTION,
        "core::result::Result" => RESULT,
        _ if name.starts_with('[') => SEQUENCE,
        _ if name.starts_with("alloc::collections::") || name.starts_with("std::collections::") => COLLECTION,
        _ => 0,
    };
    reference | kind
}
