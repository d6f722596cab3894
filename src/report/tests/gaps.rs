//! The grouping and ranking of survivors.

use super::*;
use crate::gate::gaps;
use GapKind::*;
use Operator::{Arithmetic, Comparison, Condition, FunctionBody, NumberLiteral, Statement, StringLiteral};

#[derive(Clone, Copy)]
enum Fate {
    Caught,
    Unreached,
    Uninfected,
    Unchecked,
}
use Fate::*;

/// A mutant's first and last line, family, replacement and fate. For a condition, the last line is its branch's.
type Sketch = (usize, usize, Operator, &'static str, Fate);

/// Each mutant's id is its position.
fn function(name: &str, sketches: &[Sketch]) -> Vec<Judged> {
    let judged = sketches.iter().enumerate().map(|(index, &(line, last, operator, replacement, fate))| Judged {
        mutant: Mutant {
            id: index.to_string(),
            function: name.to_owned(),
            line,
            end_line: if operator == Condition { line } else { last },
            branch_end_line: (operator == Condition).then_some(last),
            operator,
            replacement: replacement.to_owned(),
            identity: Identity::new(">=".to_owned(), replacement.to_owned(), 0, String::new()),
            ..Mutant::default()
        },
        outcome: match fate {
            Caught => Outcome::new(Killed, None),
            Unreached => Outcome::new(NoCoverage, None),
            Uninfected => Outcome::new(Survived, Some(Reason::NotInfected)),
            Unchecked => Outcome::new(Survived, Some(Reason::NotAsserted)),
        },
    });
    judged.collect()
}

#[track_caller]
fn assert_gaps(sketches: &[Sketch], expected: &[(GapKind, &str)]) {
    let found = gaps(&function("f", sketches));
    let found: Vec<_> = found.iter().map(|gap| (gap.kind, gap.mutants.join(" "))).collect();
    assert_eq!(Vec::from_iter(found.iter().map(|(kind, ids)| (*kind, ids.as_str()))), expected);
}

#[test]
fn a_body_that_can_be_replaced_takes_in_all_of_its_function() {
    let body = |fate| [(1, 9, FunctionBody, "0", fate), (1, 9, FunctionBody, "1", fate), (8, 8, Arithmetic, "-", fate)];
    assert_gaps(&body(Unreached), &[(UncalledFunction, "0 1 2")]);
    let partly =
        [(1, 9, FunctionBody, "0", Unchecked), (2, 2, Arithmetic, "-", Caught), (8, 8, Statement, "", Unreached)];
    assert_gaps(&partly, &[(UncheckedFunction, "0 2")]);
}

#[test]
fn a_condition_that_goes_one_way_takes_in_the_code_of_the_other_way() {
    let never = [
        (1, 3, Condition, "false", Uninfected),
        (1, 3, Condition, "true", Caught),
        (1, 1, NumberLiteral, "6", Unchecked),
        (2, 2, Statement, "", Unreached),
        (5, 5, Arithmetic, "-", Unchecked),
    ];
    assert_gaps(&never, &[(UntakenBranch, "0 2 3"), (UncheckedResult, "4")]);
    let always = [
        (1, 4, Condition, "true", Uninfected),
        (2, 2, Arithmetic, "-", Caught),
        (3, 3, Statement, "", Unchecked),
        (6, 6, Statement, "", Unreached),
        (7, 7, Statement, "", Unreached),
    ];
    assert_gaps(&always, &[(UntakenBranch, "0 3 4"), (UncheckedResult, "2")]);
}

#[test]
fn a_branch_that_can_be_skipped_is_one_gap_up_to_its_end() {
    let redundant = [
        (1, 6, Condition, "false", Unchecked),
        (2, 2, Arithmetic, "-", Caught),
        (5, 5, Arithmetic, "-", Unchecked),
        (9, 9, Arithmetic, "-", Unchecked),
    ];
    assert_gaps(&redundant, &[(UncheckedResult, "0 2"), (UncheckedResult, "3")]);
}

#[test]
fn a_kill_ends_a_stretch_and_a_line_is_shown_by_its_boundary() {
    let at = |line, fate| (line, line, Statement, "", fate);
    let stretches =
        [at(1, Unreached), at(4, Unreached), at(5, Caught), at(6, Unreached), at(7, Unchecked), at(8, Unchecked)];
    assert_gaps(&stretches, &[(UnreachedCode, "0 1"), (UnreachedCode, "3"), (UncheckedResult, "4 5")]);
    let line =
        [(1, 1, NumberLiteral, "51", Uninfected), (1, 1, Comparison, "<", Caught), (1, 1, Comparison, ">", Uninfected)];
    assert_gaps(&line, &[(UntriedBoundary, "2 0")]);
}

#[test]
fn wording_and_formatting_rank_last() {
    let mutants = [
        function("<A as Debug>::fmt", &[(1, 2, FunctionBody, "Ok(())", Unreached)]),
        function("label", &[(3, 3, StringLiteral, "", Unreached)]),
        function("tune", &[(4, 4, NumberLiteral, "9", Unchecked)]),
        function("store", &[(5, 5, Statement, "", Unchecked)]),
        function("refund", &[(6, 7, FunctionBody, "0", Unreached)]),
    ];
    let ranked: Vec<String> = gaps(&mutants.concat()).into_iter().map(|gap| gap.function).collect();
    assert_eq!(ranked, ["refund", "store", "tune", "label", "<A as Debug>::fmt"]);
}

#[test]
fn a_gap_is_minor_only_for_a_named_reason() {
    let body = [(1, 2, FunctionBody, "0", Unreached)];
    let skipped = |inside| [(1, 3, Condition, "false", Unchecked), (2, 2, Statement, "", inside)];
    let forced = [(1, 3, Condition, "true", Unchecked), (2, 2, Statement, "", Caught)];
    let exit = |fate| [(1, 3, Condition, "false", fate)];
    let number = [(1, 1, NumberLiteral, "1", Unchecked)];
    let text = |fate| [(1, 1, StringLiteral, "XX", fate)];
    let cases: &[(&str, &str, &[Sketch], Option<Minor>)] = &[
        ("<ParseError as Display>::fmt", "", &body, Some(Minor::Description)),
        ("<Price as Display>::fmt", "", &body, None),
        ("Cart.__repr__", "", &body, Some(Minor::Description)),
        ("<Iter as Iterator>::size_hint", "", &body, Some(Minor::Hint)),
        ("f", "if text.is_ascii() {", &skipped(Caught), Some(Minor::Shortcut)),
        ("f", "if text.is_ascii() {", &skipped(Unchecked), None),
        ("f", "if wanted > self.room {", &forced, Some(Minor::Shortcut)),
        ("f", "if used + 1 > self.room {", &[forced[0], (1, 1, Arithmetic, "*", Unchecked), forced[1]], None),
        ("f", "if options.trim {", &forced, None),
        ("f", "if items.is_empty() {", &exit(Unchecked), Some(Minor::Shortcut)),
        ("f", "if items.is_empty() {", &exit(Uninfected), None),
        ("f", "if !user.is_admin() {", &exit(Unchecked), None),
        ("f", "if count > u32::MAX as usize {", &exit(Uninfected), Some(Minor::Machine)),
        ("<Time as Default>::default", "", &body, Some(Minor::Default)),
        ("<Time as Default>::default", "0", &number, Some(Minor::Default)),
        ("<Name as Hash>::hash", "{ self.0.hash(state) }", &body, Some(Minor::Hint)),
        ("f", "{\n // The a-side\n &mut self.params\n}", &body, Some(Minor::Trivial)),
        ("f", "{ Some(Self { value, options }) }", &body, Some(Minor::Trivial)),
        ("f", "return self._name", &body, Some(Minor::Trivial)),
        ("<Iter as Clone>::clone", "{ Iter { all: self.all.clone() } }", &body, Some(Minor::Trivial)),
        ("<Iter as ExactSizeIterator>::len", "{ self.0.count() }", &body, Some(Minor::Trivial)),
        ("<Span as PartialEq<&str>>::eq", "{ *self == *other }", &body, Some(Minor::Trivial)),
        ("Log::write", "{ self.inner.write(&mut *bytes); }", &body, Some(Minor::Trivial)),
        ("Log::write", "{ self.inner.write(bytes & MASK) }", &body, None),
        ("<Log as Drop>::drop", "{ self.close() }", &[(1, 2, FunctionBody, "()", Unchecked)], None),
        ("<Log as Write>::flush", "{ self.count(); self.inner.flush() }", &body, None),
        ("<Log as Iterator>::next", "{ self.0.find(|it| it.is_due()) }", &body, None),
        ("<Tree as Arbitrary>::try_size_hint", "", &body, Some(Minor::Hint)),
        ("f", "if self.len() < self.capacity() {", &exit(Unchecked), Some(Minor::Hint)),
        ("f", "|| cfg!(windows) && is_rooted", &number, Some(Minor::Machine)),
        ("f", "if value.is_null() {", &exit(Uninfected), None),
        ("VERSION", "", &text(Unchecked), Some(Minor::Default)),
        ("f", r#"Kibi => "Ki","#, &text(Unreached), Some(Minor::Default)),
        ("f", r#"Kibi => "Ki","#, &text(Unchecked), None),
        ("f", "{ self.tail.extend(items) }", &body, None),
        ("f", "{ self.mode = mode; self }", &body, None),
        ("f", "{ self.flags & MASK }", &body, None),
        ("f", "{ self.items[index] }", &body, None),
        ("f", "return name is None", &body, None),
        ("f", "assert!(is_open && is_new);", &[(1, 1, Operator::Logical, "||", Unchecked)], Some(Minor::Assertion)),
        ("f", "assert!(is_open && is_new);", &[(1, 1, Operator::Logical, "||", Uninfected)], None),
        ("f", "assert!(len <= room);", &[(1, 1, Comparison, "<", Unchecked)], None),
        ("f", "assert!(len + more <= room);", &[(1, 1, Arithmetic, "*", Unchecked)], None),
        ("f", "assert!(is_open);", &[(1, 1, Statement, "", Unchecked)], None),
        ("f", "0", &number, None),
        ("f", "if count > 0 && is_open {", &skipped(Caught), None),
        ("f", ">=", &[(1, 1, Comparison, ">", Unchecked)], Some(Minor::Tie)),
        ("f", ">=", &[(1, 1, Comparison, ">", Uninfected)], None),
    ];
    for (name, code, sketches, expected) in cases {
        let mut mutants = function(name, sketches);
        for Judged { mutant, outcome } in &mut mutants {
            (mutant.original_code, mutant.identity.original) = (code.to_string(), code.to_string());
            outcome.reached_by_count = 1;
        }
        assert_eq!(Vec::from_iter(gaps(&mutants).iter().map(|gap| gap.minor)), [*expected], "{name} {code}");
    }
}

#[test]
fn an_early_result_is_a_shortcut_and_an_early_refusal_is_not() {
    let cases = [
        ("return Ok(text.into());", Caught, Some(Minor::Shortcut)),
        ("return Ok(text.into());", Unchecked, None),
        ("return Err(Denied);", Caught, None),
        ("return false;", Caught, None),
        ("return;", Caught, None),
        ("audit(text);", Caught, None),
    ];
    for (code, always_taken, expected) in cases {
        let sketches = [
            (1, 3, Condition, "true", always_taken),
            (1, 3, Condition, "false", Unchecked),
            (2, 2, Statement, "", Unchecked),
        ];
        let mut mutants = function("f", &sketches);
        mutants.iter_mut().for_each(|it| it.outcome.reached_by_count = 1);
        mutants[2].mutant.original_code = code.to_owned();
        assert_eq!(Vec::from_iter(gaps(&mutants).iter().map(|gap| gap.minor)), [expected], "{code}");
    }
}

#[test]
fn every_survivor_is_in_exactly_one_gap_and_nothing_else_is() {
    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..500 {
        let mut line = 1;
        let sketches: Vec<Sketch> = (0..random.usize(1..30))
            .map(|_| {
                line += random.usize(0..3);
                let operator = random.choice([FunctionBody, Condition, Condition, Statement, Comparison]).unwrap();
                let fate = random.choice([Caught, Unreached, Uninfected, Unchecked]).unwrap();
                (line, line + random.usize(0..4), operator, random.choice(["true", "false"]).unwrap(), fate)
            })
            .collect();
        let mut mutants = function("f", &sketches);
        mutants[0].outcome.admitted = random.bool().then(String::new);
        let mut grouped: Vec<usize> =
            gaps(&mutants).iter().flat_map(|gap| &gap.mutants).map(|id| id.parse().unwrap()).collect();
        grouped.sort_unstable();
        assert_eq!(grouped, Vec::from_iter((0..mutants.len()).filter(|index| mutants[*index].outcome.is_survivor())));
    }
}
