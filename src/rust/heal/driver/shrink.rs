// Makes a term that tells a mutant from the original as simple as it can be.

use super::evaluate::{Evaluator, Observation, Subject};
use super::grammar::{Grammar, Term};
use super::literals::is_greatest;
use super::random::{Form, Literal, Random};
use super::table::{Role, Table};

const MOST_TRIES: usize = 2500;
/// The weight of a zero, and of a literal that equals another. A reader takes those to be the point of a test.
const SPECIAL: usize = 4;

/// Roughly, how much a person has to read.
fn weight(term: &Term, table: &Table) -> usize {
    let of_part = |part: &Term| match part {
        // `is_ok()` is a weaker check than a short value.
        Term::Call(way, _) if table.ways[*way].is_coarse() => 110 + 20 * table.operation(*way).home.min(1),
        Term::Call(way, _) => 60 + 10 * table.ways[*way].steps.len() + 20 * table.operation(*way).home.min(1),
        Term::Literal(kind, Literal::Whole(number)) if table.kinds[*kind].name == "char" => {
            usize::from(*number != 'a' as i128)
        }
        Term::Literal(kind, Literal::Whole(number)) if is_greatest(*number, table.kinds[*kind].name) => 20,
        Term::Literal(_, Literal::Whole(number)) => {
            let digits: String = number.to_string();
            3 * digits.len()
                + digits.trim_end_matches('0').len()
                + number.unsigned_abs().min(3) as usize
                + if *number == 0 { SPECIAL } else { 0 }
        }
        Term::Literal(_, Literal::Float(number)) => 4 * number.to_string().len(),
        Term::Literal(_, Literal::Text(text)) if text.is_empty() => 2 * SPECIAL,
        Term::Literal(_, Literal::Text(text)) => {
            let of_letter = |letter: char| "ab1".find(letter).unwrap_or_else(|| 1 + letter.escape_default().len());
            text.chars().map(|letter| 4 + of_letter(letter)).sum()
        }
    };
    let parts: Vec<&Term> = term.parts();
    let is_repeat = |at: &usize| matches!(parts[*at], Term::Literal(..)) && parts[..*at].contains(&parts[*at]);
    parts.iter().map(|part| of_part(part)).sum::<usize>() + SPECIAL * (0..parts.len()).filter(is_repeat).count()
}

/// The price of asserting on `seen`, on the scale of `weight`.
fn burden(term: &Term, seen: &Observation, evaluator: &Evaluator) -> usize {
    match (seen, evaluator.subject(term, seen)) {
        (Observation::Shown(text), Subject::Value) => text.len(),
        (_, Subject::Nothing) => 600,
        (Observation::Shown(text), Subject::ErrorText) => text.len() + 600,
        (Observation::Shown(text), Subject::DebugText) => text.len() + 1200,
        _ => 300,
    }
}

fn simpler_literals(literal: &Literal, form: Form) -> Vec<Literal> {
    match (literal, form) {
        (Literal::Whole(_), Form::Character) => vec![Literal::Whole('a' as i128)],
        (Literal::Whole(number), Form::Integer(least, most)) => {
            let power: i128 = 10i128.pow(number.unsigned_abs().to_string().len() as u32 - 1);
            let smaller =
                [1, 2, 3, 0, power, number / 10, number / 2, number - number % power, number - number / 8, most];
            smaller.iter().filter(|it| (least..=most).contains(*it)).map(|it| Literal::Whole(*it)).collect()
        }
        (Literal::Whole(_), _) => vec![Literal::Whole(0)],
        (Literal::Float(number), _) => {
            [0.0, 1.0, number.trunc(), (number * 10.0).round() / 10.0].iter().map(|it| Literal::Float(*it)).collect()
        }
        (Literal::Text(text), _) => {
            let letters: Vec<char> = text.chars().collect();
            let edited = |start: usize, span: usize, new: &str| {
                let (before, after) = (letters[..start].iter(), letters.iter().skip(start + span));
                Literal::Text(before.copied().chain(new.chars()).chain(after.copied()).collect())
            };
            let mut simpler: Vec<Literal> = vec![Literal::Text("a".to_owned()), Literal::Text("b".to_owned())];
            let mut span: usize = letters.len();
            while span > 0 {
                let stride: usize = if span < 4 { 1 } else { span };
                simpler.extend((0..letters.len()).step_by(stride).map(|start| edited(start, span, "")));
                span = if span == 3 { 2 } else { span / 2 };
            }
            simpler.extend((0..letters.len()).map(|at| edited(at, 1, "a")));
            simpler.extend((0..letters.len()).filter(|at| letters[*at].is_ascii_digit()).map(|at| edited(at, 1, "1")));
            simpler
                .extend((0..letters.len()).filter(|at| !letters[*at].is_ascii_graphic()).map(|at| edited(at, 1, "!")));
            simpler
        }
    }
}

/// Terms that differ from `term` at `part`.
fn neighbours(term: &Term, part: &Term, table: &Table, grammar: &Grammar, random: &mut Random) -> Vec<Term> {
    let kind: usize = part.kind(table);
    let mut whole: Vec<Term> = Vec::new();
    let mut parts: Vec<Term> = Vec::new();
    match part {
        Term::Literal(_, literal) => {
            let simpler = grammar.forms[kind].into_iter().flat_map(|form| simpler_literals(literal, form));
            parts.extend(simpler.map(|literal| Term::Literal(kind, literal)));
            // Two arguments may have to stay equal.
            if term.parts().iter().filter(|other| **other == part).count() > 1 {
                whole.extend(parts.iter().map(|new| term.with_all(part, new)));
            }
        }
        Term::Call(way, arguments) => {
            for sibling in grammar.siblings(part) {
                whole.extend((0..30).filter_map(|_| grammar.pass_on(&sibling, random)));
                whole.push(sibling);
            }
            parts.extend(part.parts().into_iter().skip(1).filter(|below| below.kind(table) == kind).cloned());
            parts.extend((0..6).filter_map(|_| grammar.make(kind, 0, random)));
            if table.operation(*way).role == Role::List {
                let without = |at: usize| Term::Call(*way, [&arguments[..at], &arguments[at + 1..]].concat());
                parts.extend((0..arguments.len()).map(without));
            }
        }
    }
    let mut others: Vec<Term> = Vec::new();
    for other in whole.into_iter().filter(|other| grammar.can_show(other)) {
        if !others.contains(&other) {
            others.push(other);
        }
    }
    parts.iter().map(|new| term.with(part, new)).chain(others).collect()
}

pub fn shrink(
    (mut term, mut seen): (Term, Observation),
    mutant: u32,
    evaluator: &mut Evaluator,
    grammar: &Grammar,
    random: &mut Random,
) -> (Term, Observation) {
    let table: &Table = evaluator.table;
    let (mut tries, mut at, mut unchanged): (usize, usize, usize) = (0, 0, 0);
    while tries < MOST_TRIES && unchanged < term.parts().len() {
        let cost: usize = weight(&term, table) + burden(&term, &seen, evaluator);
        let candidates: Vec<Term> = neighbours(&term, term.parts()[at % term.parts().len()], table, grammar, random);
        let better = candidates.into_iter().filter(|it| weight(it, table) < cost).find_map(|candidate| {
            tries += 1;
            let original: Observation = evaluator.original(&candidate, false);
            let is_better: bool = original.can_be_pinned()
                && weight(&candidate, table) + burden(&candidate, &original, evaluator) < cost
                && original.tells_from(&evaluator.mutated(&candidate, mutant, false));
            if is_better { Some((candidate, original)) } else { None }
        });
        match better {
            Some(better) => {
                (term, seen) = better;
                unchanged = 0;
            }
            None => {
                at += 1;
                unchanged += 1;
            }
        }
    }
    (term, seen)
}
