//! The kinds of code that nobody would write a test for. Each has a filter, which a user can turn off.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Noise {
    Logging,
    PanicMessage,
    ErrorMessage,
    DebugAssertion,
    CapacityHint,
    EarlyDrop,
    Waiting,
    ThreadCount,
    BuildCondition,
    Placeholder,
}

impl Noise {
    /// As a report names it.
    pub fn words(self) -> String {
        super::json_name(self).replace('_', " ")
    }
}
