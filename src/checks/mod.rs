//! One module per kind of check, each giving an [`Outcome`].

mod context;
pub mod coverage;
pub mod expect;
mod fixture;
pub mod goal;
mod outcome;
mod prose;
pub mod require_change;
pub mod review;
pub mod screenshot;
pub mod sections;
pub mod spec;

pub use context::Context;
pub use outcome::{Attachment, Outcome, Requirement, Status, Usage};
