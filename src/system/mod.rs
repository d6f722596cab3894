//! One door each to processes, git, HTTP and the sandbox, and readers of what test runners print.

pub mod git;
pub mod http;
pub mod links;
pub mod process;
pub mod runner_output;
pub mod sandbox;
