//! Child processes: time-outs, kill-tree and streamed output.

mod process;
mod shell;

pub use process::{Ending, GIT_VARIABLES, Process, Running, Stream, catch_termination, interrupted};
pub use shell::{quote, search_path, shell};
