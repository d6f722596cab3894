//! What we and `runtime/deployproof_runner.py` say to each other.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use serde_json::Number;

/// What was seen at a site. `deployproof_recorder.py` has the same bits.
pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
pub const LESS: u8 = 4;
pub const EQUAL: u8 = 8;
pub const GREATER: u8 = 16;

/// What holds for all of one worker's requests.
#[derive(Serialize)]
pub struct Plan<'a> {
    pub tree: &'a Utf8Path,
    /// The user's own tree and the build tree, from which nothing may be imported.
    pub root: &'a Utf8Path,
    pub shared_tree: Utf8PathBuf,
    /// The file that holds the sources with probes in them.
    pub probed: &'a Utf8Path,
    /// The file that names the modules from outside the tree which collection loads.
    pub libraries: &'a Utf8Path,
    pub options: Vec<String>,
    pub paths: &'a [String],
}

#[derive(Clone, Default, Serialize)]
pub struct Request<'a> {
    /// Asks for the tests, and runs none.
    pub lists: bool,
    pub records: bool,
    /// Also after a test has failed.
    pub goes_on: bool,
    /// The fork may wait for another request afterwards, in place of the one that does so now.
    pub may_stay: bool,
    /// For the fork that waits, which has the same mutant.
    pub continues: bool,
    /// That fork has another mutant or none, and takes this request's in its place.
    pub switches: bool,
    /// The test has failed in that fork. It has to pass there without the mutant before it runs with it
    /// again, or else the answer is a failure that names no test.
    pub repeats: bool,
    /// pytest's ids. `None` for all.
    pub tests: Option<Vec<&'a str>>,
    /// From the root: all that a fresh session has to collect. Empty for all.
    pub files: Vec<&'a Utf8Path>,
    /// Only a warm pytest gets it. For any other, it is on disk.
    pub mutant: Option<MutatedFile<'a>>,
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
    /// From then on, the server asks whether the fork is deadlocked.
    pub deadlock_seconds: Option<f64>,
}

#[derive(Clone, Serialize)]
pub struct MutatedFile<'a> {
    pub file: &'a Utf8Path,
    pub text: String,
    pub function: Option<MutatedFunction>,
}

#[derive(Clone, Serialize)]
pub struct MutatedFunction {
    pub text: String,
    /// Before the edit.
    pub first_line: usize,
    pub last_line: usize,
    /// The lines after this one move by `line_shift`.
    pub edited_line: usize,
    pub line_shift: isize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// If set, this is no answer yet: the server wants to be told whether that process is deadlocked.
    pub overdue: Option<i32>,
    pub ending: Ending,
    pub output: String,
    /// The test that failed, or the file that could not be collected.
    pub test: Option<String>,
    pub recorded: Vec<Recorded>,
    /// The fork waits for another request.
    pub stays: bool,
    /// The rest are for a listing. These are from the imports.
    pub notes: Notes,
    pub tests: Vec<ListedTest>,
    /// Modules that were imported from outside the worker's copy.
    pub strays: Vec<Utf8PathBuf>,
    pub libraries: Vec<String>,
    pub can_fork: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Passed,
    Skipped,
    #[default]
    Failed,
    Crashed,
    TimedOut,
    OutOfCpu,
    /// The mutant cannot be put into modules that are already loaded.
    NeedsImport,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Those that were reached, with what was seen there.
    pub sites: BTreeMap<usize, u8>,
    pub functions: Vec<u32>,
    /// A site, an order, and the two operands.
    pub nearest: Vec<(usize, u8, Number, Number)>,
    /// Files, from the root, that ran without their probes.
    pub unprobed: Vec<Utf8PathBuf>,
    pub started_python: bool,
}

#[derive(Deserialize)]
pub struct Recorded {
    pub id: String,
    pub ending: Ending,
    pub seconds: f64,
    pub notes: Notes,
}

#[derive(Deserialize)]
pub struct ListedTest {
    pub id: String,
    /// From the root.
    pub file: Utf8PathBuf,
}
