// Numbers, characters and strings: where they start, and how they are changed.
//
// The search for calls compiles this file into the user's crate too, so it keeps to what every edition accepts.

use std::char::from_u32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Integer(i128, i128),
    Float,
    Bool,
    Character,
    Text,
    Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// Also a `bool` or a `char`.
    Whole(i128),
    Float(f64),
    Text(String),
}

/// No larger number goes to a call that ran out of memory or time.
pub const TAME: i128 = 300;
const LONGEST_TEXT: usize = 200;
const LETTERS: &str = "ab01 9zAZ-_.,:/\\\"'\n\t\r#%+=*@?&[]<>~^$!\0\u{7f}\u{e9}\u{4e2d}\u{1f600}";

/// The form of the Rust type with this name.
pub fn form_of(name: &str) -> Option<Form> {
    let bits = |digits: &str| if digits == "size" { Some(usize::MAX.count_ones()) } else { digits.parse::<u32>().ok() };
    let most = |bits: u32| i128::MAX >> (127 - bits.min(127));
    match name {
        "f32" | "f64" => Some(Form::Float),
        "bool" => Some(Form::Bool),
        "char" => Some(Form::Character),
        "&str" => Some(Form::Text),
        "&[u8]" => Some(Form::Bytes),
        _ if name.starts_with('u') => bits(&name[1..]).map(|bits| Form::Integer(0, most(bits))),
        _ if name.starts_with('i') => bits(&name[1..]).map(|bits| Form::Integer(-1 - most(bits - 1), most(bits - 1))),
        _ => None,
    }
}

pub fn character(number: i128) -> char {
    from_u32(number as u32).unwrap_or('a')
}

/// One byte for each character that fits in one, so that bytes need not be UTF-8.
pub fn bytes(text: &str) -> Vec<u8> {
    let encode =
        |letter: char| if (letter as u32) < 256 { vec![letter as u8] } else { letter.to_string().into_bytes() };
    text.chars().flat_map(encode).collect()
}

/// A seeded source of choices, with the literals that are worth trying.
#[derive(Default)]
pub struct Random {
    pub state: u64,
    pub numbers: Vec<i128>,
    pub floats: Vec<f64>,
    /// From tests and examples: likely to be whole inputs.
    pub samples: Vec<String>,
    /// From the code: likely to be parts of inputs.
    pub words: Vec<String>,
    /// From the function that holds the mutant in hand, and from the comparisons that it made.
    pub near: Vec<Literal>,
    /// Those just used, so that a key can be in the map and two arguments can be alike.
    pub recent: Vec<Literal>,
}

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed: u64 = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed: u64 = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound.max(1) as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len()))
    }

    fn known<T: Clone>(&mut self, list: fn(&Random) -> &Vec<T>) -> Option<T> {
        let at: usize = self.below(list(self).len());
        list(self).get(at).cloned()
    }

    fn hint(&mut self) -> Option<Literal> {
        if self.one_in(2) { self.known(|random| &random.near) } else { self.known(|random| &random.recent) }
    }

    pub fn fresh(&mut self, form: Form) -> Literal {
        let literal: Literal = match form {
            Form::Integer(least, most) => Literal::Whole(self.number(least, most).max(least).min(most)),
            Form::Float => Literal::Float(self.float()),
            Form::Bool => Literal::Whole(self.below(2) as i128),
            Form::Character => Literal::Whole(self.letter() as i128),
            Form::Text | Form::Bytes => Literal::Text(self.text()),
        };
        self.recent.push(literal.clone());
        literal
    }

    fn number(&mut self, least: i128, most: i128) -> i128 {
        let nudge: i128 = [0, 0, 1, -1][self.below(4)];
        let number: i128 = match (self.below(16), self.hint()) {
            (0..=3, Some(Literal::Whole(number))) => number.saturating_add(nudge),
            (4..=5, _) => self.known(|random| &random.numbers).unwrap_or(0).saturating_add(nudge),
            (6, _) => (1 << self.below(10)) + nudge,
            (7, _) if self.one_in(3) => {
                [least, most, most / 2, 1 << self.below(64)][self.below(4)].saturating_add(nudge)
            }
            (7..=9, _) => self.below(TAME as usize) as i128,
            (10..=12, _) => self.below(20) as i128,
            _ => self.below(4) as i128,
        };
        if least < 0 && self.one_in(5) { number.saturating_neg() } else { number }
    }

    fn float(&mut self) -> f64 {
        match (self.below(4), self.hint()) {
            (0..=1, Some(Literal::Float(number))) => number,
            (2, _) => self.known(|random| &random.floats).unwrap_or(0.5),
            _ => self.number(-1000, 1000) as f64 / [1.0, 1.0, 2.0, 10.0][self.below(4)],
        }
    }

    fn letter(&mut self) -> char {
        let text: String = match (self.below(8), self.hint()) {
            (0..=1, Some(Literal::Whole(number))) => {
                return character(number.saturating_add(self.below(3) as i128 - 1));
            }
            (0..=2, Some(Literal::Text(text))) => text,
            (3, _) => self.known(|random| &random.words).unwrap_or_default(),
            (4, _) => return character(32 + self.below(95) as i128),
            _ => LETTERS.to_owned(),
        };
        text.chars().nth(self.below(text.chars().count())).unwrap_or('a')
    }

    fn text(&mut self) -> String {
        match (self.below(8), self.hint()) {
            (0..=1, Some(Literal::Text(text))) => text,
            (0..=5, _) if !self.samples.is_empty() => self.known(|random| &random.samples).unwrap_or_default(),
            _ => (0..self.below(5)).map(|_| self.piece()).collect(),
        }
    }

    fn piece(&mut self) -> String {
        match (self.below(8), self.hint()) {
            (0..=1, Some(Literal::Text(text))) => text,
            (2, _) => self.known(|random| &random.words).unwrap_or_default(),
            (3, _) => self.number(0, u64::MAX.into()).to_string(),
            (4, _) if self.one_in(4) => {
                // Many different letters, as it takes to fill a table.
                let (first, stride) = (self.letter() as i128, [1, 1, 8][self.below(3)]);
                (0..self.below(16) as i128).map(|step| character(first + step * stride)).collect()
            }
            _ => self.letter().to_string(),
        }
    }

    pub fn vary(&mut self, literal: &Literal, form: Form) -> Literal {
        match (literal, form) {
            (Literal::Whole(number), Form::Integer(least, most)) if !self.one_in(3) => {
                let step: i128 = match (self.below(4), self.hint()) {
                    (0, Some(Literal::Whole(gap))) => gap,
                    (1, _) => 1 << self.below(8),
                    (2, _) => number / 2,
                    _ => 1,
                };
                let moved: i128 =
                    if self.one_in(2) { number.saturating_add(step) } else { number.saturating_sub(step) };
                Literal::Whole(moved.max(least).min(most))
            }
            (Literal::Float(number), _) if self.one_in(2) => Literal::Float(number + self.float()),
            (Literal::Text(text), _) if !self.one_in(10) => Literal::Text(self.edit(text)),
            _ => self.fresh(form),
        }
    }

    fn edit(&mut self, text: &str) -> String {
        let mut letters: Vec<char> = text.chars().collect();
        let mut start: usize = if self.one_in(6) { letters.len() } else { self.below(letters.len() + 1) };
        let span: usize = if self.one_in(2) { 1 } else { self.below(letters.len() + 1) };
        let mut end: usize = letters.len().min(start + span);
        let inserted: String = match self.below(10) {
            0..=1 => String::new(),
            2 => letters[start..end].iter().collect::<String>().repeat(2 + self.below(2) * self.below(40)),
            3 => letters[start..end].iter().rev().collect(),
            4 => self.text().chars().skip(self.below(12)).collect(),
            5 => {
                // A number in the text, for another; as wide as it was, half of the time.
                start = (start..letters.len()).find(|at| letters[*at].is_ascii_digit()).unwrap_or(start);
                end = (start..letters.len()).find(|at| !letters[*at].is_ascii_digit()).unwrap_or(letters.len());
                let width: usize = self.below(2) * (end - start);
                format!("{:01$}", self.number(0, u64::MAX.into()).max(0), width)
            }
            6..=7 => self.piece(),
            _ => {
                end = start;
                self.piece()
            }
        };
        letters.splice(start..end, inserted.chars());
        letters.into_iter().take(LONGEST_TEXT).collect()
    }
}
