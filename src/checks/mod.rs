//! One module per kind of check, each giving an [`Outcome`].

mod context;
mod outcome;

pub use context::Context;
pub use outcome::{Attachment, Outcome, Requirement, Status, Usage};
