//! Answers, before a push: if this change were broken, would any test notice?
//!
//! The command line is the interface; [`run`] is all that the library offers.

pub mod cargo;
pub mod cli;
pub mod compile;
pub mod config;
pub mod execute;
pub mod gate;
pub mod git;
pub mod hook;
pub mod measure;
pub mod model;
pub mod mutate;
pub mod net;
pub mod process;
pub mod ratchet;
pub mod report;
pub mod review;
pub mod sandbox;
pub mod scan;
pub mod schemata;
pub mod scope;
pub mod syntax;
pub mod transcript;

pub use cli::run;
