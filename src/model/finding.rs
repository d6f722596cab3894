//! What the scanners found: one section of the report for each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A section is absent when its scanner did not run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scans {}
