//! The JSON document, from which every other format is rendered.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A test that was proved to pass on the original and fail on a mutant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SynthesizedTest {
    pub test_name: String,
    pub target_file: String,
    pub target_line: usize,
    pub function_name: String,
    pub strategy: String,
    pub test_code: String,
    /// The file that the test belongs in.
    pub destination: String,
    /// Ids of the mutants that it kills.
    pub kills: Vec<String>,
}

/// A missed mutant for which the search found no test. That does not make it equivalent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unhealed {
    pub id: String,
    pub reason: String,
}
