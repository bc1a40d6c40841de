//! How a host is told to call us: where its settings are, and which entries they need.

use std::env;
use std::path::PathBuf;

pub struct Wiring {
    /// The value of `--host`, which is also the client's program.
    pub name: &'static str,
    pub title: &'static str,
    /// The project's settings, which are committed.
    pub shared_file: &'static str,
    /// One person's settings for the project, where the host has such a file.
    pub local_file: Option<&'static str>,
    /// The shared file counts only in the folder where the client was launched, not at the root above it.
    pub reads_launch_folder: bool,
    /// The variable that moves the user-wide settings' folder, and that folder's usual place in the home.
    pub user_folder: (&'static str, &'static str),
    /// The user-wide settings, within that folder.
    pub user_file: &'static str,
    pub layout: Layout,
    /// The key of a hook's time-out, and how many of its units make a second.
    pub timeout: (&'static str, u64),
    /// The key of a hook's label, which the host shows in place of the command.
    pub label_key: Option<&'static str>,
    pub hooks: &'static [Hook],
    /// Settings that turn a project's hooks off: a JSON pointer, and the value that does it.
    pub off_switches: &'static [(&'static str, bool)],
    /// A TOML file, beside the hooks' own in the project and for the user, that holds those switches.
    pub switch_file: Option<&'static str>,
    pub elsewhere: Elsewhere,
    /// The least payload that makes a stop, but for its session and folder.
    pub sample_stop: &'static str,
    /// What the person must do before the host runs a project's hooks.
    pub trust_step: Option<&'static str>,
}

/// Further ways to turn hooks off, which some versions of the host honour. The guard keeps the agent from them.
pub struct Elsewhere {
    /// Files with no entry of ours, from the root.
    pub in_project: &'static [&'static str],
    pub in_user_folder: &'static [&'static str],
    /// Older names of [`Wiring::off_switches`].
    pub former_switches: &'static [(&'static str, bool)],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// An event lists groups, each with a matcher and its own list of hooks.
    Grouped,
    /// An event lists its hooks, in a file that is ours alone.
    Flat,
}

pub struct Hook {
    pub event: &'static str,
    pub matcher: Option<&'static str>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The session's start: the one place to say that the binary is missing.
    Greeting,
    /// Checks run here, and a hook that dies lets the agent go.
    Gate,
    /// Comes before a tool call, and may refuse it.
    Guard,
    /// Only takes note.
    Note,
    /// The session's end, which hosts wait for only briefly.
    Farewell,
}

impl Hook {
    pub(super) const fn on(event: &'static str, role: Role) -> Self {
        Self { event, matcher: None, role }
    }

    pub(super) const fn matching(self, matcher: &'static str) -> Self {
        Self { matcher: Some(matcher), ..self }
    }
}

impl Wiring {
    /// Where the user-wide settings are on this machine.
    pub fn user_folder(&self) -> Option<PathBuf> {
        let (variable, usual) = self.user_folder;
        env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)))
    }

    pub fn project_files(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.shared_file].into_iter().chain(self.local_file)
    }
}
