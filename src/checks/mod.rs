//! One module per kind of check, each giving an [`Outcome`].

pub mod attendance;
pub mod command;
mod context;
pub mod coverage;
pub mod expect;
pub mod fixture;
pub mod goal;
mod outcome;
mod prose;
pub mod protect;
pub mod repro;
pub mod require_change;
pub mod review;
pub mod screenshot;
pub mod sections;
pub mod spec;

pub use context::Context;
pub use outcome::{Attachment, Outcome, Requirement, Status, Usage};
