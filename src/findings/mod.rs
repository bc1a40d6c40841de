//! Tool output to findings, and findings to 2 KB of feedback.

mod model;

pub use model::{Counts, Finding, FindingKind, Reading};
