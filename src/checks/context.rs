//! What a check may use while it runs.

use std::path::Path;
use std::time::Instant;

use super::Outcome;
use crate::config::Config;
use crate::host::Host;
use crate::secrets::Secrets;
use crate::tree::Sources;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    /// The change under judgement.
    pub change: &'a dyn Sources,
    /// Names the contents of the whole tree: the same key, the same files.
    pub tree_key: &'a str,
    pub secrets: &'a Secrets,
    /// Logs and attachments go here, under a name that starts with `file_stem`.
    pub log_dir: &'a Path,
    pub file_stem: &'a str,
    /// A folder, not yet made, for what a check must remember through one session.
    pub memory_dir: &'a Path,
    /// The client that the agent runs in, if an agent is being gated.
    pub host: Option<Host>,
    /// The check must have given its outcome by then.
    pub deadline: Instant,
    /// The person asked for fixtures and mockups to be updated.
    pub accept: bool,
    /// Runs a shell command in the root as a command check would: logged, masked and read.
    pub run_command: &'a (dyn Fn(&str) -> Outcome + Sync),
}
