//! Says what the tests were seen to do with a mutant that they missed.

use itertools::Itertools;

use super::controlled::{Coverage, Tests};
use crate::base::model::{Mutant, Operands, Operator, Outcome, Reason, Status};
use crate::base::text::{listed, on_one_line};

/// How many of the tests that reached a survivor are named.
const NAMED_TESTS: usize = 10;

/// `comparison` is the text of the comparison that the mutant changes, if it does.
pub fn missed(mutant: &Mutant, comparison: Option<&str>, coverage: &Coverage, tests: &Tests) -> Outcome {
    let reaching = coverage.reaching(tests);
    if reaching.is_empty() {
        return Outcome::new(Status::NoCoverage, None);
    }
    let infected = !coverage.infecting.is_empty();
    let operands = coverage.nearest.operands();
    let explanation = match (comparison, mutant.operator) {
        (Some(comparison), _) if operands.iter().any(Option::is_some) => compared(comparison, &operands, infected),
        (_, Operator::Condition) if !infected => {
            format!("the condition was {} every time the tests reached it", mutant.replacement)
        }
        (_, Operator::Condition) => "the tests ran this condition and checked nothing that it decides".to_owned(),
        (_, Operator::Statement) => "the tests ran this statement and checked nothing that it changed".to_owned(),
        (_, Operator::FunctionBody) => {
            "the tests ran this function and checked nothing that it returned or changed".to_owned()
        }
        (_, Operator::MatchArm) => {
            "the tests took this arm and checked nothing that sets it apart from the next".to_owned()
        }
        _ => "the tests ran this code and checked nothing that the change affects".to_owned(),
    };
    Outcome {
        reached_by: reaching.iter().take(NAMED_TESTS).map(|test| tests[test].test.name.name.clone()).collect(),
        reached_by_count: reaching.len(),
        observed: operands.into_iter().flatten().collect(),
        ..Outcome::new(Status::Survived, Some(if infected { Reason::NotAsserted } else { Reason::NotInfected }))
            .explained(explanation)
    }
}

/// `operands` are those seen with the left side below, equal to and above the right.
fn compared(comparison: &str, operands: &[Option<Operands>; 3], infected: bool) -> String {
    let seen: Vec<&Operands> = operands.iter().flatten().collect();
    let comparison = on_one_line(comparison);
    // A string in it may be a secret, and explanations are cached.
    let subject = if comparison.contains('"') || comparison.len() > 80 {
        "the comparison".to_owned()
    } else {
        format!("`{comparison}`")
    };
    let is_fixed = |side: fn(&Operands) -> &String| {
        let value = side(seen[0]);
        seen.iter().all(|pair| side(pair) == value)
            && (seen.len() > 1 || comparison.split(' ').any(|word| word.replace('_', "") == *value))
    };
    let (values, boundary): (Vec<String>, Option<&str>) = if is_fixed(|pair| &pair.right) {
        (seen.iter().map(|pair| pair.left.clone()).collect(), Some(&seen[0].right))
    } else if is_fixed(|pair| &pair.left) {
        (seen.iter().rev().map(|pair| pair.right.clone()).collect(), Some(&seen[0].left))
    } else {
        (seen.iter().map(|pair| format!("({}, {})", pair.left, pair.right)).collect(), None)
    };
    let values = listed(&values.iter().map(String::as_str).collect_vec());
    let ending = match (&operands[1], boundary) {
        _ if infected => "and no test checked a result that the change affects".to_owned(),
        (None, Some(boundary)) => format!("never with {boundary}"),
        (None, None) => "never with equal sides".to_owned(),
        (Some(_), _) => {
            format!("never with the left side {} the right", if operands[0].is_none() { "below" } else { "above" })
        }
    };
    format!("{subject} was reached with {values}, {ending}")
}

#[test]
fn a_comparison_is_explained_by_its_nearest_operands() {
    let pair = |left: &str, right: &str| Some(Operands { left: left.to_owned(), right: right.to_owned() });
    let cases = [
        (
            "age >= 16",
            [pair("5", "16"), None, pair("40", "16")],
            "`age >= 16` was reached with 5 and 40, never with 16",
        ),
        ("0 < n", [pair("0", "3"), None, None], "`0 < n` was reached with 3, never with 0"),
        ("n < 1_000", [pair("6", "1000"), None, None], "`n < 1_000` was reached with 6, never with 1000"),
        (
            "a <\n b",
            [pair("1", "2"), None, pair("9", "7")],
            "`a < b` was reached with (1, 2) and (9, 7), never with equal sides",
        ),
        (
            "n > 0",
            [None, pair("0", "0"), pair("1", "0")],
            "`n > 0` was reached with 0 and 1, never with the left side below the right",
        ),
    ];
    for (comparison, operands, expected) in cases {
        assert_eq!(compared(comparison, &operands, false), expected);
    }
}
