//! What we know of programs: their arguments, and the paths in the code and patches that they are handed.

pub mod inline_code;
mod invocation;
pub mod patch;
mod rule;
mod table;

pub use invocation::Invocation;
pub use rule::CommandRule;
pub use table::{Role, Search};
