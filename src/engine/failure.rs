//! The errors that end a run without a verdict, since no slower way of judging could get round them.

use std::fmt;

#[derive(Debug)]
pub enum NoVerdict {
    /// The tests do not build or pass with no mutant involved. It holds what they said.
    RedSuite(String),
    /// The tests cannot be run as the settings ask. It holds the cause and the remedy.
    Settings(String),
}

/// The cause of any error in one line, for a run that goes on in spite of it.
pub fn headline(error: &anyhow::Error) -> String {
    let cause = match error.downcast_ref() {
        Some(NoVerdict::RedSuite(said)) => said.clone(),
        _ => format!("{error:#}"),
    };
    let mut lines = cause.lines();
    let first = lines.clone().find(|line| line.starts_with("error") || line.ends_with(':')).or(lines.next());
    first.unwrap_or_default().trim_end_matches(':').to_owned()
}

impl fmt::Display for NoVerdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            NoVerdict::RedSuite(said) => {
                let sentence = "Could not run test suite — tests failed to execute before any mutation testing began";
                write!(formatter, "{sentence}\n{said}")
            }
            NoVerdict::Settings(message) => formatter.write_str(message),
        }
    }
}

impl std::error::Error for NoVerdict {}
