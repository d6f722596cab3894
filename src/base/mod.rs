//! Plain data, paths, text, secrets and settings. Nothing here starts a process.

pub mod collections;
pub mod config;
pub mod files;
pub mod model;
pub mod paths;
pub mod secret;
pub mod text;
