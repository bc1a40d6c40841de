//! One module per kind of check, each giving an [`Outcome`].

mod context;
pub mod coverage;
pub mod expect;
mod fixture;
mod outcome;
mod prose;
pub mod require_change;
pub mod screenshot;
pub mod sections;

pub use context::Context;
pub use outcome::{Attachment, Outcome, Requirement, Status, Usage};
