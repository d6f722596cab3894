//! Renders a `Report`: one file for each format.
