//! Tool output to findings, and findings to 2 KB of feedback.
//!
//! [`Reader`] cuts output into lines and offers each to the readers in `tools`, which write to a
//! ledger. What none of them claims is kept for a general excerpt. No regex is compiled here,
//! because every passing check goes through it too.

mod account;
mod excerpt;
mod junit;
mod ledger;
mod lines;
mod model;
mod place;
mod reader;
mod retry;
mod sarif;
mod scan;
mod shape;
mod signs;
mod steady;
mod tools;
mod trace;
mod transcript;

pub use account::{account, share};
pub use ledger::MAX_FINDINGS;
pub use model::{Counts, Finding, FindingKind, Reading};
pub use place::Place;
pub use reader::{Reader, read_report};
pub use retry::{retry_command, stops_at_first_failure};
pub use steady::steady;

/// The most bytes of feedback that one gate gives.
pub const FEEDBACK_BYTES: usize = 2048;
