//! Child processes: scheduling, time-outs, kill-tree and streamed output.

mod process;
mod reaper;
mod schedule;
mod shell;
mod steps;

pub use process::{Ending, GIT_VARIABLES, Process, Running, Stream, catch_termination, interrupted};
pub use reaper::{reap, reap_through};
pub use schedule::{Step, run_all};
pub use shell::{quote, search_path, shell, substitute};
pub use steps::LastStep;
