//! Asks git a question. It takes no lock and refreshes nothing.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::{Doing, Error, Result};
use crate::exec::GIT_VARIABLES;
use crate::platform;

#[derive(Clone, Copy)]
pub struct Git<'a> {
    root: &'a Path,
}

impl<'a> Git<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root }
    }

    pub(super) fn command(self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A file system monitor that has fallen behind would hide a change.
        command.arg("-C").arg(self.root).args(["--no-optional-locks", "-c", "core.fsmonitor=false"]);
        command.args(arguments.iter().map(|argument| platform::os_string(argument)));
        GIT_VARIABLES.iter().fold(&mut command, Command::env_remove);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Standard output. Exit 1 with nothing on standard error is git's way to say "none".
    pub fn ask(self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let started = self.command(arguments).spawn().doing(|| "start git");
        let mut child = started.map_err(|error| error.hint("install git, or put it on PATH"))?;
        let mut stdin = child.stdin.take().filter(|_| !input.is_empty());
        let output = std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin.take() {
                scope.spawn(move || stdin.write_all(input));
            }
            child.wait_with_output()
        });
        let output = output.doing(|| "read from git")?;
        if output.status.success() || (output.status.code() == Some(1) && output.stderr.is_empty()) {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(Error::system(format!("`git {}` failed: {}", arguments[0], complaint.trim())))
    }

    /// A one-line answer; "none" is an error.
    pub fn line(self, arguments: &[&str]) -> Result<String> {
        let answer = platform::name_from_bytes(self.ask(arguments, b"")?.trim_ascii_end());
        if answer.is_empty() {
            Err(Error::system(format!("`git {}` has no answer", arguments.join(" "))))
        } else {
            Ok(answer)
        }
    }

    /// The answer of a command that was given `-z`.
    pub fn records(self, arguments: &[&str], input: &[u8]) -> Result<Vec<String>> {
        let output = self.ask(arguments, input)?;
        Ok(output.split(|byte| *byte == 0).filter(|record| !record.is_empty()).map(platform::name_from_bytes).collect())
    }

    /// Those of `paths` that an ignore rule covers, tracked or not.
    pub fn ignored<'p>(self, paths: impl IntoIterator<Item = &'p str>) -> Result<Vec<String>> {
        // "./" keeps a name that starts with a colon from being read as pathspec magic.
        let input: Vec<u8> =
            paths.into_iter().flat_map(|path| platform::name_to_bytes(&format!("./{path}\0"))).collect();
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let ignored = self.records(&["check-ignore", "--no-index", "-z", "--stdin"], &input)?;
        Ok(ignored.into_iter().map(|path| path.strip_prefix("./").unwrap_or(&path).to_owned()).collect())
    }

    pub fn commit(self, name: &str) -> Option<String> {
        self.line(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }
}
