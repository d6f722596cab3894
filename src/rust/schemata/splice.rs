//! Inserts text into a source by byte position, on the lines where it stands, and remembers where it ended up.

use std::cmp::Reverse;
use std::ops::Range;

use proc_macro2::{Group, Literal, TokenStream, TokenTree};

/// What a stretch of the instrumented text belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    /// The code that runs only when this mutant is on.
    Mutated(usize),
    /// A switch for these mutants, with the original code in it.
    Switch(Vec<usize>),
    Function(usize),
    /// The marker of this number, around code that is no function.
    Marker(usize),
}

/// Text to insert, with the parts that are mutated code marked.
#[derive(Default)]
pub(super) struct Text {
    text: String,
    mutated: Vec<(Range<usize>, usize)>,
}

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Text {
        Text { text: text.into(), mutated: Vec::new() }
    }
}

impl Text {
    pub(super) fn then(mut self, text: &str) -> Text {
        self.text += text;
        self
    }

    pub(super) fn then_mutated(mut self, mutant: usize, code: &str) -> Text {
        self.mutated.push((self.text.len()..self.text.len() + code.len(), mutant));
        self.then(code)
    }
}

/// At one position: wraps end, inner first; then single insertions; then wraps begin, outer first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Close(Reverse<usize>, Reverse<u8>, Reverse<usize>),
    Point(usize),
    Open(Reverse<usize>, u8, usize),
}

struct Insertion {
    replaces: Range<usize>,
    order: Order,
    text: Text,
}

#[derive(Default)]
pub(super) struct Splices {
    insertions: Vec<Insertion>,
    owners: Vec<Option<Owner>>,
}

impl Splices {
    /// Insertions at one position keep their order.
    pub(super) fn replace(&mut self, range: Range<usize>, text: impl Into<Text>) {
        let order = Order::Point(self.insertions.len());
        self.insertions.push(Insertion { replaces: range, order, text: text.into() });
    }

    /// Of two wraps around one range, that with the lower `depth` is outside.
    pub(super) fn wrap(&mut self, range: &Range<usize>, depth: u8, owner: Option<Owner>, open: Text, close: Text) {
        let wrap = self.owners.len();
        self.owners.push(owner);
        let (start, end) = (range.start, range.end);
        let opening = Order::Open(Reverse(end), depth, wrap);
        let closing = Order::Close(Reverse(start), Reverse(depth), Reverse(wrap));
        self.insertions.push(Insertion { replaces: start..start, order: opening, text: open });
        self.insertions.push(Insertion { replaces: end..end, order: closing, text: close });
    }

    /// The text of `within` with the insertions made, and who owns which bytes of it.
    pub(super) fn apply(mut self, source: &str, within: Range<usize>) -> (String, Vec<(Range<usize>, Owner)>) {
        self.insertions
            .sort_by(|left, right| (left.replaces.start, &left.order).cmp(&(right.replaces.start, &right.order)));
        let mut output = String::new();
        let mut regions: Vec<(Range<usize>, Owner)> = Vec::new();
        let mut opened: Vec<usize> = vec![0; self.owners.len()];
        let mut at = within.start;
        for Insertion { replaces, order, text } in self.insertions {
            output += &source[at..replaces.start.max(at)];
            at = at.max(replaces.end);
            let start = output.len();
            output += &text.text;
            let shifted = |(range, mutant): (Range<usize>, usize)| {
                (start + range.start..start + range.end, Owner::Mutated(mutant))
            };
            regions.extend(text.mutated.into_iter().map(shifted));
            match order {
                Order::Open(_, _, wrap) => opened[wrap] = start,
                Order::Close(_, _, Reverse(wrap)) => {
                    regions.extend(self.owners[wrap].take().map(|owner| (opened[wrap]..output.len(), owner)));
                }
                Order::Point(_) => {}
            }
        }
        output += &source[at..within.end];
        (output, regions)
    }
}

/// The same code on one line, so that inserting it moves no line of the file.
pub(super) fn one_line(code: &str) -> String {
    if !code.contains('\n') {
        return code.to_owned();
    }
    // What does not lex is left for the compiler to refuse.
    code.replace("\r\n", "\n")
        .parse()
        .map_or_else(|_| code.replace('\n', " "), |tokens| escape_newlines(tokens).to_string())
}

fn escape_newlines(tokens: TokenStream) -> TokenStream {
    let escape = |token: TokenTree| -> TokenTree {
        match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), escape_newlines(group.stream())).into(),
            TokenTree::Literal(literal) if literal.to_string().contains('\n') => match syn::Lit::new(literal.clone()) {
                syn::Lit::Str(text) => Literal::string(&text.value()).into(),
                syn::Lit::ByteStr(bytes) => Literal::byte_string(&bytes.value()).into(),
                syn::Lit::CStr(text) => Literal::c_string(&text.value()).into(),
                _ => literal.into(),
            },
            other => other,
        }
    };
    tokens.into_iter().map(escape).collect()
}

#[test]
fn a_copy_takes_one_line_and_keeps_its_strings() {
    assert_eq!(one_line("f(1, // one\r\n  r\"a\r\nb\")"), "f (1 , \"a\\nb\")");
}
