//! All that we keep, under `donegate/` in git's common folder.
//!
//! Results and logs serve every work tree; the record, sessions and the person's settings belong to
//! one. Each file is replaced in one step or appended to by the line, so a kill tears nothing else.

pub mod calls;
pub mod controls;
pub mod logs;
pub mod prune;
pub mod record;
pub mod remote;
pub mod results;
pub mod session;

/// The version of the record, the sessions and the controls. Results are a cache, and their keys
/// hold the program's version.
pub const FORMAT: u32 = 1;
