//! The scanners.
