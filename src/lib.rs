//! Answers, before a push: if this change were broken, would any test notice?
//!
//! The command line is the interface; [`run`] is all that the library offers.

mod cargo;
mod cli;
mod compile;
mod config;
mod execute;
mod gate;
mod git;
mod heal;
mod hook;
mod measure;
mod model;
mod mutate;
mod net;
mod paths;
mod process;
mod ratchet;
mod report;
mod review;
mod sandbox;
mod scan;
mod schemata;
mod scope;
mod syntax;
mod text;
mod transcript;

pub use cli::run;
