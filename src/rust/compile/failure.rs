//! The error for a suite that does not build or pass, with no mutant involved.

use std::fmt;

#[derive(Debug)]
pub struct SuiteFailure(pub String);

impl SuiteFailure {
    /// The cause of any error in one line, for a run that goes on in spite of it.
    pub fn headline(error: &anyhow::Error) -> String {
        let cause = error.downcast_ref::<SuiteFailure>().map_or_else(|| format!("{error:#}"), |it| it.0.clone());
        let mut lines = cause.lines();
        let first = lines.clone().find(|line| line.starts_with("error") || line.ends_with(':')).or(lines.next());
        first.unwrap_or_default().trim_end_matches(':').to_owned()
    }
}

impl fmt::Display for SuiteFailure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let sentence = "Could not run test suite — tests failed to execute before any mutation testing began";
        write!(formatter, "{sentence}\n{}", self.0)
    }
}

impl std::error::Error for SuiteFailure {}
