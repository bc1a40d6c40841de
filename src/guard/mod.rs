//! Rules on a tool call before it runs, with no snapshot, and no child process unless it is about to refuse.
//!
//! [`Effects::of`] works out what the call would do, knowing no rules; [`decide`] holds that against them.
//! What cannot be known passes: the threat is a shortcut, and the stop checks the files themselves.

mod decide;
mod effects;
mod own_commands;
mod paths;
mod persons_work;
mod programs;
mod selection;
mod settings;
mod shell;

pub use decide::{Rules, decide};
pub use effects::Effects;
pub use paths::is_in_a_dot_env_folder;
pub use settings::{bears_on_hooks, weakens_hooks};
pub use shell::has_negated_pipeline;
