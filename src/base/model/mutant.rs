//! A mutant is a literal edit to one source file, with a name that outlives formatting.

use std::ops::Range;

use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::digest;

/// An operator family.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    #[default]
    Comparison,
    Arithmetic,
    Bitwise,
    Shift,
    CompoundAssignment,
    Logical,
    Unary,
    BooleanLiteral,
    NumberLiteral,
    CharacterLiteral,
    StringLiteral,
    Condition,
    Range,
    Statement,
    MatchArm,
    LoopControl,
    FunctionBody,
    Method,
    ReturnValue,
    Argument,
}

impl Operator {
    /// The families that `--operators` offers.
    pub const ALL: &[Operator] = Operator::VARIANTS;

    /// The name used in flags, config and JSON. Mutants' ids hash it, so no variant may be renamed.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mutant {
    /// SHA-256 of `file`, `function`, `operator` and `identity`. Any unique prefix names the mutant.
    pub id: String,
    /// Path from the repository root, with `/`.
    #[schemars(with = "String")]
    pub file: Utf8PathBuf,
    /// Path of the enclosing item within its file, such as `Cart::total`.
    pub function: String,
    pub operator: Operator,
    /// Start of the edit: 1-based, in characters.
    pub line: usize,
    pub column: usize,
    /// End of the edit, exclusive.
    pub end_line: usize,
    pub end_column: usize,
    /// Putting this between the start and the end gives the mutant.
    pub replacement: String,
    /// The affected lines before the edit, trimmed.
    pub original_code: String,
    /// The affected lines after the edit, trimmed.
    pub mutated_code: String,
    /// Characters of white space that trimming took from the first of those lines.
    pub indent: usize,
    /// For example `Replace comparison '>' with '<='`.
    pub description: String,
    pub package: String,
    /// Path of the enclosing module, starting with the crate's name.
    pub module: String,
    pub identity: Identity,
    /// For a forced condition, the last line of the branch that it guards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch_end_line: Option<usize>,
    /// The edit's place in the file as it is on disk, byte order mark included.
    #[serde(skip)]
    pub bytes: Range<usize>,
}

/// What names a mutant within its item. Moving lines or running rustfmt changes none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// The replaced tokens; empty for a replaced function body.
    pub original: String,
    pub replacement: String,
    /// `Identity::digest_edit` of those two. The id hashes this, so it can be checked where the tokens are hidden.
    pub edit: String,
    /// Position among the item's mutants that are otherwise equal, from 0.
    pub ordinal: usize,
    /// Digest of the enclosing body's tokens. Not part of the id: it recognises a renamed or moved function.
    pub body: String,
}

impl Identity {
    pub fn new(original: String, replacement: String, ordinal: usize, body: String) -> Identity {
        Identity { edit: Identity::digest_edit(&original, &replacement), original, replacement, ordinal, body }
    }

    /// Shortened to 64 bits: it only has to tell apart the edits of one item.
    pub fn digest_edit(original: &str, replacement: &str) -> String {
        digest([original, replacement])[..16].to_owned()
    }

    pub fn id(&self, file: &str, function: &str, operator: Operator) -> String {
        mutant_id(file, function, operator.as_str(), &self.edit, self.ordinal)
    }
}

pub fn mutant_id(file: &str, function: &str, operator: &str, edit: &str, ordinal: usize) -> String {
    digest([file, function, operator, edit, &ordinal.to_string()])
}

impl Mutant {
    /// The prefix of the id that reports show.
    pub fn short_id(&self) -> &str {
        self.id.get(..10).unwrap_or(&self.id)
    }

    /// Source order, the wider edit first. No two mutants tie, so shards can be put back together in it.
    pub fn order(&self) -> impl Ord + '_ {
        let end = std::cmp::Reverse((self.end_line, self.end_column));
        (&self.file, self.line, self.column, end, self.operator, &self.replacement, &self.id)
    }

    /// Whether only a value at the boundary tells the mutant from the original, as with `<` and `<=`.
    pub fn moves_boundary(&self) -> bool {
        let Identity { original, replacement, .. } = &self.identity;
        let keeps_direction =
            ['<', '>'].into_iter().any(|sign| original.starts_with(sign) && replacement.starts_with(sign));
        self.operator == Operator::Range || (self.operator == Operator::Comparison && keeps_direction)
    }

    /// Whether it forces a condition to be false.
    pub fn skips_branch(&self) -> bool {
        self.operator == Operator::Condition && self.replacement.trim().eq_ignore_ascii_case("false")
    }

    /// The mutant's whole file, given the text it was found in.
    pub fn apply(&self, source: &str) -> String {
        [&source[..self.bytes.start], &self.replacement, &source[self.bytes.end..]].concat()
    }
}

/// Changed code that has no mutants, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SkippedConstruct {
    pub file: String,
    pub line: usize,
    pub construct: String,
    pub reason: String,
}

/// A mutant that a filter dropped because it cannot change behaviour.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct PrunedMutant {
    pub file: String,
    pub line: usize,
    pub category: String,
    pub description: String,
    pub original_code: String,
}

/// A file whose lines were mutated.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct TargetFile {
    pub file: String,
    pub loc: usize,
    pub is_large: bool,
}

#[test]
fn every_family_is_listed_under_its_name_in_json() {
    let names: Vec<_> = Operator::ALL.iter().map(|operator| operator.as_str()).collect();
    assert_eq!(serde_json::json!(Operator::ALL), serde_json::json!(names));
    assert_eq!(schemars::schema_for!(Operator).get("enum"), Some(&serde_json::json!(names)));
}

#[test]
fn the_names_that_ids_hash_never_change() {
    let released = "comparison arithmetic bitwise shift compound_assignment logical unary boolean_literal \
        number_literal character_literal string_literal condition range statement match_arm loop_control \
        function_body method return_value argument";
    for name in released.split(' ') {
        assert_eq!(serde_json::from_value::<Operator>(name.into()).unwrap().as_str(), name);
    }
}
