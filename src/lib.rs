//! Answers, before a push: if this change were broken, would any test notice?
//!
//! The command line is the interface; [`run`] is all that the library offers.

mod background;
mod base;
mod cli;
mod engine;
mod gate;
mod heal;
mod hook;
mod languages;
mod live;
mod lsp;
mod pipeline;
mod python;
mod ratchet;
mod report;
mod review;
mod rust;
mod scan;
mod system;

pub use cli::run;
