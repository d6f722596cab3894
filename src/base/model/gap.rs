//! A gap is a group of survivors that one new test would kill.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// Where the first of `mutants` is.
    pub file: String,
    pub line: usize,
    pub function: String,
    pub kind: GapKind,
    /// Ids of the survivors: first the one that shows the gap best, then the others in source order.
    pub mutants: Vec<String>,
    /// Names all of `mutants` to `deployproof accept`. A gap of one mutant has that mutant's id.
    pub id: String,
    /// Why it is seldom worth a test, if there is such a reason. It ranks the gap last, and changes no verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minor: Option<Minor>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Minor {
    /// The code describes an error or a value to people.
    Description,
    /// The code only gives a hint about size, saves memory, or feeds a hash.
    Hint,
    /// The tests go both ways at a condition, and get the same result without the choice or the early result.
    Shortcut,
    /// The tests try the boundary, and get the same result on either side of it.
    Tie,
    /// It is a value in a `Default`, what a buffer is filled with at first, or a text in a constant or a table.
    Default,
    /// It turns on the platform, the size of a type, a failed allocation or a count that no test can reach.
    Machine,
    /// The function only hands over a field or a constant, wraps what it is given, or hands a call on.
    Trivial,
    /// The edit loosens an assertion that tests pass either way.
    Assertion,
}

/// What the tests leave open, the most serious first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GapKind {
    /// No test calls the function.
    UncalledFunction,
    /// The function's whole body can be replaced.
    UncheckedFunction,
    /// A condition went the same way in every test.
    UntakenBranch,
    /// No test reaches these lines.
    UnreachedCode,
    /// No test has a value at the boundary.
    UntriedBoundary,
    /// No test's input tells the mutant from the original.
    UntriedInput,
    /// The tests run the code and check nothing that depends on it.
    UncheckedResult,
}

impl Gap {
    /// The prefix of the id that reports show.
    pub fn short_id(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }
}
