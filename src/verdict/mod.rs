//! Outcomes, baseline, ownership and loop history to a decision, and the words for it. Pure.

mod blame;
mod claim;
mod loops;
mod owners;
mod sides;
pub mod words;

pub use blame::{Blame, excuse, mended_tests, waive};
pub use claim::claims_success;
pub use loops::{Charge, Loop, Patience, Step};
pub use owners::Owners;
pub use sides::Sides;

use crate::checks::{Outcome, Status};

/// The highest of the checks' statuses.
pub fn overall(outcomes: &[Outcome]) -> Status {
    outcomes.iter().map(|outcome| outcome.status).fold(Status::Passed, Status::max)
}
