//! What is known about a value: where it comes from, and how it was put together.

/// Literal text past this is not needed to tell what a string is for.
const LONGEST_TEXT: usize = 400;

#[derive(Clone, Debug, Default)]
pub(super) struct Facts {
    /// Some part of it is not known until the program runs.
    pub varies: bool,
    /// A part that varies was formatted or concatenated into it.
    pub spliced: bool,
    pub input: Input,
    /// Its literal parts.
    pub text: String,
    pub predictable: bool,
    pub is_mock: bool,
    pub is_string: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(super) enum Input {
    #[default]
    None,
    /// Arguments, the environment or standard input.
    User,
    /// A web request or a socket.
    Request,
}

impl Facts {
    pub fn unknown(input: Input) -> Facts {
        Facts { varies: true, input, ..Facts::default() }
    }

    pub fn literal(text: String) -> Facts {
        Facts { text, ..Facts::default() }
    }

    /// Those of a value that is made from both.
    pub fn and(mut self, other: Facts) -> Facts {
        if self.text.len() < LONGEST_TEXT {
            self.text += &other.text[..other.text.floor_char_boundary(LONGEST_TEXT)];
        }
        self.varies |= other.varies;
        self.spliced |= other.spliced;
        self.predictable |= other.predictable;
        self.input = if other.input > self.input { other.input } else { self.input };
        self
    }

    /// Those of two strings joined.
    pub fn splice(self, other: Facts) -> Facts {
        let joined = self.and(other);
        Facts { spliced: joined.varies, is_string: true, ..joined }
    }
}
