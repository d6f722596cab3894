//! Renders a `Report`: one file for each format. No format decides anything; `gate` has done that.

pub mod github;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod sarif;
pub mod sources;
pub mod stryker;
pub mod text;

mod excerpt;
mod survivors;
mod wording;

#[cfg(test)]
mod tests;
