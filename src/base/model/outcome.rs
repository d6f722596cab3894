//! The verdict on one mutant.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Mutant;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Killed,
    TimedOut,
    Survived,
    NoCoverage,
    Unviable,
    NotCompiled,
    Skipped,
    #[default]
    Error,
}

impl Status {
    pub fn is_detected(self) -> bool {
        matches!(self, Status::Killed | Status::TimedOut)
    }

    pub fn is_missed(self) -> bool {
        matches!(self, Status::Survived | Status::NoCoverage)
    }

    pub fn is_scored(self) -> bool {
        self.is_detected() || self.is_missed()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// Killed: a test failed.
    TestFailed,
    /// Killed: a test died of a signal.
    Crashed,
    /// Killed: a test ran past its budget of steps, memory or file size.
    Runaway,
    /// Survived: no test's input tells the mutant from the original.
    NotInfected,
    /// Survived: tests ran it and passed.
    NotAsserted,
    /// Skipped: a comment or attribute asks for it.
    Marker,
    /// Skipped: an exclude pattern matches.
    Excluded,
    /// Skipped: a named filter dropped it.
    Filter,
    /// Skipped: a run-time switch cannot reach it.
    NeedsVerify,
    /// Skipped: the run ended before its turn.
    NotRun,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
    pub reason: Option<Reason>,
    /// Names of the tests that detected it.
    pub killed_by: Vec<String>,
    /// The package that those tests belong to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub killed_in: Option<String>,
    /// Why, in words: the compiler's message, the filter's name, or what the tests were seen to do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// For a survivor, the first few tests that ran it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reached_by: Vec<String>,
    /// For a survivor, how many tests ran it.
    #[serde(default)]
    pub reached_by_count: usize,
    /// For a surviving comparison, the nearest operands seen below, at and above the boundary.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<Operands>,
    /// The reason on record, if the ratchet admits this survivor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub admitted: Option<String>,
    /// The usual build left its code out, and one with more features judged it.
    #[serde(skip)]
    pub is_from_second_build: bool,
}

/// The two sides of a comparison, as Rust literals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Operands {
    pub left: String,
    pub right: String,
}

impl Outcome {
    pub fn new(status: Status, reason: Option<Reason>) -> Outcome {
        Outcome { status, reason, ..Outcome::default() }
    }

    pub fn skipped(reason: Reason, explanation: impl Into<String>) -> Outcome {
        Outcome::new(Status::Skipped, Some(reason)).explained(explanation)
    }

    /// Missed and not admitted, so it counts against the score.
    pub fn is_survivor(&self) -> bool {
        self.status.is_missed() && self.admitted.is_none()
    }

    pub fn explained(self, explanation: impl Into<String>) -> Outcome {
        Outcome { explanation: Some(explanation.into()), ..self }
    }
}

/// A mutant with its verdict: one entry of the report's `mutants`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judged {
    #[serde(flatten)]
    pub mutant: Mutant,
    #[serde(flatten)]
    pub outcome: Outcome,
}
