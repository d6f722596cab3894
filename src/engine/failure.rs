//! The errors that end a run without a verdict, since no slower way of judging could get round them.

#[derive(Debug, thiserror::Error)]
pub enum NoVerdict {
    /// The tests do not build or pass with no mutant involved. It holds what they said.
    #[error("Could not run test suite — tests failed to execute before any mutation testing began\n{0}")]
    RedSuite(String),
    /// The tests cannot be run as the settings ask. It holds the cause and the remedy.
    #[error("{0}")]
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
