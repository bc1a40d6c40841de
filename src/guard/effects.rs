//! What a tool call would do: the files that it touches and the programs that it starts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::paths;
use super::programs::{CommandRule, Invocation};
use super::selection::Selection;
use super::shell::{Shell, UNKNOWN};
use crate::config::Config;
use crate::host::{Action, Rewrite};
use crate::text;

#[derive(Debug, Default)]
pub struct Effects {
    /// The files and folders that the call is known to write or delete, from the root, sorted.
    pub writes: Vec<String>,
    /// The call is sure to change no file in the tree.
    pub read_only: bool,
    /// The base names of what it starts, behind wrappers too, sorted.
    pub programs: Vec<String>,
    /// The arguments of each call of donegate.
    pub donegate_calls: Vec<Vec<String>>,
    /// The folders that it moves into.
    pub(super) entered: Vec<PathBuf>,
    pub(super) accesses: Vec<Access>,
    pub(super) discards: Vec<Discard>,
    pub(super) calls: Vec<Call>,
    pub(super) scripts: Vec<Script>,
    /// The command is past our limits, so the rest is incomplete.
    pub(super) too_complex: bool,
}

#[derive(Debug)]
pub(super) struct Access {
    /// See [`paths::names`]. Never empty.
    pub names: Vec<PathBuf>,
    pub verb: Verb,
    /// If the path is a folder, the files inside it that are reached too.
    pub inside: Option<Rc<Selection>>,
    /// Which simple command of the script does it.
    pub command: usize,
    /// A change that leaves what the file holds, as appending does.
    pub keeps_content: bool,
}

/// A git command that throws away what is not committed.
#[derive(Debug)]
pub(super) struct Discard {
    pub loss: Loss,
    /// The top of the repository that it acts on.
    pub top: PathBuf,
    /// A file or a folder, with no links in it.
    pub path: PathBuf,
    pub selection: Rc<Selection>,
    /// It goes to the stash.
    pub is_stashed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Loss {
    /// Edits of tracked files that are not staged.
    Unstaged,
    /// Those and the staged ones.
    Tracked,
    Untracked,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Verb {
    Read,
    /// A read by a program that skips folders, as `cat *` does.
    ReadFile,
    /// Handed to a program that we do not know: a read, if there is such a file.
    Offer,
    Change(Rewrite),
    /// Put back as git has it, which is how a forbidden change is undone.
    Restore,
    /// Deleted, if git does not track it.
    Clean,
}

#[derive(Debug)]
pub(super) struct Call {
    pub invocation: Invocation,
    /// Shared by a wrapper, what it starts, and their redirections.
    pub command: usize,
}

/// Code that the agent may have written, as opposed to an installed tool. We cannot tell what it writes.
#[derive(Debug)]
pub(super) struct Script {
    /// Its file's base name; empty if it has none.
    pub name: String,
    pub command: usize,
}

impl Verb {
    pub const WRITE: Self = Self::Change(Rewrite::Unknown);
    pub const DELETE: Self = Self::Change(Rewrite::Delete);

    pub fn is_read(&self) -> bool {
        matches!(self, Self::Read | Self::ReadFile | Self::Offer)
    }
}

impl Access {
    pub fn new(path: &Path, root: &Path, verb: Verb, inside: Option<Rc<Selection>>) -> Self {
        let through_last_link = verb != Verb::DELETE || path.to_string_lossy().ends_with('/');
        Self { names: paths::names(path, root, through_last_link), verb, inside, command: 0, keeps_content: false }
    }

    pub fn real_path(&self) -> &Path {
        &self.names[self.names.len() - 1]
    }
}

impl Effects {
    pub fn of(action: &Action, cwd: &Path, root: &Path) -> Self {
        let mut effects = Self { read_only: true, ..Self::default() };
        let mut touch =
            |path: &Path, verb, inside| effects.accesses.push(Access::new(&cwd.join(path), root, verb, inside));
        match action {
            Action::Read(files) => files.iter().for_each(|file| touch(file, Verb::Read, None)),
            Action::Search { path, glob, pattern } => {
                // A glob such as `**/.env*` is aimed at a file, whatever the pattern.
                if let Some(name) = glob.as_ref().and_then(|glob| glob.rsplit('/').next()) {
                    touch(&path.join(name.replace('*', "")), Verb::Offer, None);
                }
                let inside = Selection::of_search_tool(&cwd.join(path), glob.as_deref(), pattern.as_deref());
                touch(path, Verb::Read, Some(Rc::new(inside)));
            }
            Action::Edit(edits) => {
                for edit in edits {
                    // Such a tool shows the lines around what it replaced.
                    if matches!(edit.change, Rewrite::Replace(_)) {
                        touch(&edit.path, Verb::Offer, None);
                    }
                    touch(&edit.path, Verb::Change(edit.change.clone()), None);
                }
            }
            Action::Shell { command, dir, .. } => {
                let cwd = dir.as_ref().map_or(cwd.into(), |dir| cwd.join(dir));
                Shell::new(&mut effects, cwd, root).script(command);
            }
            Action::Plan(_) | Action::DeleteTask(_) | Action::AssignTask { .. } => {}
            Action::Other { .. } => effects.read_only = false,
        }
        effects.sum_up(root);
        effects
    }

    /// The folders in which the call may change a file.
    pub fn folders_at_stake(&self) -> BTreeSet<&Path> {
        let written = self.accesses.iter().filter(|access| !access.verb.is_read());
        let entered = self.entered.iter().filter(|_| !self.read_only).map(PathBuf::as_path);
        written.filter_map(|access| access.real_path().parent()).chain(entered).collect()
    }

    /// Whether the call runs `rule`, a command with its flags in any order or spelling.
    pub fn runs(&self, rule: &str) -> bool {
        !self.commands_running(rule).is_empty()
    }

    /// Whether it runs a script that is no generator and that no check names.
    pub fn runs_a_stray_script(&self, config: &Config) -> bool {
        let generating: Vec<usize> =
            config.protect.generators.keys().flat_map(|rule| self.commands_running(rule)).collect();
        let is_a_checks = |name: &str| {
            let mut words = config.checks.values().flat_map(|check| &check.run).flat_map(|run| run.split_whitespace());
            !name.is_empty() && words.any(|word| text::file_name(word) == name)
        };
        self.scripts.iter().any(|script| !generating.contains(&script.command) && !is_a_checks(&script.name))
    }

    pub(super) fn commands_running(&self, rule: &str) -> Vec<usize> {
        if self.calls.is_empty() { Vec::new() } else { CommandRule::new(rule).commands_among(&self.calls) }
    }

    fn sum_up(&mut self, root: &Path) {
        for access in self.accesses.iter().filter(|access| !access.verb.is_read()) {
            let name = paths::relative(access.real_path(), root);
            self.read_only &= name.is_none() && !root.starts_with(access.real_path());
            if access.inside.as_ref().is_none_or(|inside| inside.is_everything()) {
                self.writes.extend(name.filter(|name| !name.is_empty() && !name.contains(UNKNOWN)));
            }
        }
        self.read_only &= !self.too_complex;
        for Call { invocation, .. } in &self.calls {
            self.programs.push(invocation.name.clone());
            if invocation.name == "donegate" {
                self.donegate_calls.push(invocation.arguments.clone());
            }
        }
        for list in [&mut self.writes, &mut self.programs] {
            list.sort_unstable();
            list.dedup();
        }
    }
}
