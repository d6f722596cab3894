//! The literals in code, tests and examples, from which a search draws its inputs.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::Lit;

use super::healer::HealContext;
use crate::heal::random::{Literal, Random};
use crate::rust::project::Role;
use crate::rust::syntax;

const LONGEST: usize = 120;

/// Those of one package.
#[derive(Default)]
pub struct Dictionary {
    code: Literals,
    tests: Literals,
}

impl Dictionary {
    pub fn of(context: &HealContext) -> Dictionary {
        let Dictionary { mut code, mut tests } = Dictionary::default();
        for item in context.own_files().flat_map(|file| &file.parsed.file.items) {
            let is_test = syntax::is_test_code(syntax::item_attributes(item));
            if is_test { &mut tests } else { &mut code }.take(item.to_token_stream());
        }
        context.own_sources().filter(|source| source.role == Role::Test).for_each(|it| tests.read(&it.text));
        tests.words.append(&mut code.examples);
        Dictionary { code, tests }
    }

    /// As lines of a search's plan.
    pub fn lines(&self) -> String {
        self.code.lines("", "word") + &self.tests.lines("", "sample")
    }

    /// `bodies` are those of the functions that the search is about.
    pub fn random<'a>(&self, bodies: impl IntoIterator<Item = &'a str>) -> Random {
        let mut near = Literals::default();
        bodies.into_iter().for_each(|body| near.read(body));
        let floats = |from: &Literals| from.floats.iter().filter_map(|it| it.parse().ok()).collect::<Vec<f64>>();
        let near_floats = floats(&near).into_iter().map(Literal::Float);
        let near_numbers = near.numbers.into_iter().map(Literal::Whole);
        Random {
            numbers: self.code.numbers.union(&self.tests.numbers).copied().collect(),
            floats: floats(&self.code),
            samples: self.tests.words.iter().cloned().collect(),
            words: self.code.words.iter().cloned().collect(),
            near: near.words.into_iter().map(Literal::Text).chain(near_numbers).chain(near_floats).collect(),
            ..Random::default()
        }
    }
}

#[derive(Default)]
pub struct Literals {
    words: BTreeSet<String>,
    numbers: BTreeSet<i128>,
    floats: BTreeSet<String>,
    /// The strings in the examples of doc comments.
    examples: BTreeSet<String>,
}

impl Literals {
    pub fn read(&mut self, code: &str) {
        self.take(code.parse().unwrap_or_default());
    }

    pub fn take(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Group(group) => {
                    let inner: Vec<TokenTree> = group.stream().into_iter().take(4).collect();
                    match &inner[..] {
                        [TokenTree::Ident(name), _, TokenTree::Literal(line)] if name == "doc" => {
                            let mut found = Literals::default();
                            if let Lit::Str(line) = Lit::new(line.clone()) {
                                let line = line.value();
                                let quoted = line.find('"').zip(line.rfind('"')).map(|(from, to)| &line[from..=to]);
                                found.read(&quoted.unwrap_or_default().replace(['(', ')', '[', ']'], ""));
                            }
                            self.examples.extend(found.words);
                        }
                        _ => self.take(group.stream()),
                    }
                }
                TokenTree::Literal(literal) => self.add(Lit::new(literal)),
                _ => {}
            }
        }
    }

    fn add(&mut self, literal: Lit) {
        let letter: char = match literal {
            Lit::Char(it) => it.value(),
            Lit::Byte(it) => it.value().into(),
            Lit::Str(it) => return self.add_word(it.value()),
            Lit::ByteStr(it) => return self.add_word(it.value().into_iter().map(char::from).collect()),
            Lit::Int(it) => return self.numbers.extend(it.base10_parse::<i128>()),
            Lit::Float(it) => return self.floats.extend([it.base10_digits().to_owned()]),
            _ => return,
        };
        self.numbers.insert(u32::from(letter).into());
        self.add_word(letter.into());
    }

    fn add_word(&mut self, word: String) {
        // A secret must not be copied into a test.
        if word.len() <= LONGEST && crate::base::secret::redact(&word) == word {
            self.words.insert(word);
        }
    }

    /// `prefix` goes before every key, and `word` is the key for strings.
    pub fn lines(&self, prefix: &str, word: &str) -> String {
        let words = self.words.iter().map(|it| format!("{prefix}{word} {}\n", hex::encode(it)));
        let numbers = self.numbers.iter().map(|it| format!("{prefix}number {it}\n"));
        words.chain(numbers).chain(self.floats.iter().map(|it| format!("{prefix}float {it}\n"))).collect()
    }
}
