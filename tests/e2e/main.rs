//! Runs the real binary on throwaway projects. One test binary, so that it is linked once.

pub mod support;
