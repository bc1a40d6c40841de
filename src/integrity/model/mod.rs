//! The small model of tests, assertions and branches that every language fills in.

pub mod discover;
