// Literals as values of Rust's own types.

use super::random::{Form, Literal, TAME, bytes, character, form_of};
use super::table::Value;

macro_rules! integers {
    ($($name:ident)*) => {
        fn integer(name: &str, number: i128) -> Value {
            $(if name == stringify!($name) {
                return Box::new(number as $name);
            })*
            Box::new(())
        }
    };
}

integers!(usize u8 u16 u32 u64 u128 isize i8 i16 i32 i64 i128);

/// Whether a test would write the number as its type's `MAX`.
pub fn is_greatest(number: i128, name: &str) -> bool {
    number > TAME && name != "u128" && matches!(form_of(name), Some(Form::Integer(_, most)) if most == number)
}

impl Literal {
    /// Strings are leaked, since the user's code may keep a `&'static str` for good.
    pub fn value(&self, name: &str) -> Value {
        match (self, name) {
            (Literal::Whole(number), "bool") => Box::new(*number != 0),
            (Literal::Whole(number), "char") => Box::new(character(*number)),
            (Literal::Whole(number), _) => integer(name, *number),
            (Literal::Float(number), "f32") => Box::new(*number as f32),
            (Literal::Float(number), _) => Box::new(*number),
            (Literal::Text(text), "&str") => Box::new(&*Box::leak(text.clone().into_boxed_str())),
            (Literal::Text(text), _) => Box::new(&*Box::leak(bytes(text).into_boxed_slice())),
        }
    }
}
