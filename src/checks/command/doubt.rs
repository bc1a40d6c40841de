//! The endings of a command that prove nothing either way.

use std::io;
use std::time::Instant;

use super::Command;
use crate::exec::Ending;
use crate::findings::{FindingKind, Reading};
use crate::{platform, text};

pub const NO_TESTS: &str = "no test ran: none was found, or all were skipped";

impl Command<'_> {
    /// Why the run is unverified, if it is. `deadline` is the one that it ran under.
    pub(super) fn doubt(
        &self,
        ending: &io::Result<Ending>,
        deadline: Instant,
        reading: &Reading,
        scripts: &[String],
    ) -> Option<String> {
        Some(match ending {
            Ok(Ending::Exited(code)) => {
                return doubt_about(*code, reading, scripts.iter().any(|script| script.contains('|')));
            }
            Ok(Ending::Interrupted) => "it was interrupted".into(),
            Ok(Ending::TimedOut) if deadline == self.deadline => {
                "the agent's hook ran out of time; raise the hook's `timeout` in its settings".into()
            }
            Ok(Ending::TimedOut) => format!(
                "it timed out after {}; look for a hang, or raise its `timeout`",
                humantime::format_duration(self.time_limit)
            ),
            Err(_) if !platform::path_in(self.root, self.dir).is_dir() => {
                format!("its folder `{}` does not exist; correct `dir`", self.dir)
            }
            Err(cause) => format!("bash could not be started: {cause}"),
        })
    }
}

fn doubt_about(exit_code: i32, reading: &Reading, is_piped: bool) -> Option<String> {
    if reading.findings.iter().any(|finding| finding.kind != FindingKind::Unread) {
        return None;
    }
    let mut lines = reading.findings.iter().flat_map(|finding| [&finding.message].into_iter().chain(&finding.detail));
    let has_broken_pipe = is_piped
        && lines.clone().any(|line| ["BrokenPipeError", "Broken pipe", "EPIPE"].iter().any(|sign| line.contains(sign)));
    // Beside a failed test, such a line is what the test printed.
    let has_failed_tests = reading.counts.is_some_and(|counts| counts.failed > 0);
    let missing = match exit_code {
        126 | 127 => lines
            .clone()
            .find(|line| line.contains("not found") || line.contains("No such file") || line.contains("denied"))
            .or(lines.next())
            .map_or(Some(""), |line| Some(line)),
        _ => lines.find(|line| !has_failed_tests && says_missing(line)).map(String::as_str),
    };
    match (exit_code, missing) {
        (_, Some(line)) => Some(format!("a tool is missing or cannot run ({}); install it, or correct the command", text::clip(line.trim(), 160))),
        _ if exit_code == 141 || has_broken_pipe => Some("a pipe closed early, as after `| head`, which hides the result; drop the pipe, since the output is shortened anyway".into()),
        (137 | 143, _) => Some("it was killed from outside, perhaps for lack of memory".into()),
        _ if reading.ran_no_tests() => Some(NO_TESTS.into()),
        _ => None,
    }
}

/// Under most launchers a missing tool has no exit code of its own.
fn says_missing(line: &str) -> bool {
    /// How the line starts, and what it has.
    const SIGNS: [(&str, &str); 14] = [
        ("", "] Error 127"),
        ("", "error: no such command:"),
        ("", "error: Failed to spawn:"),
        ("", "is not installed for the toolchain"),
        ("Command not found: ", ""),
        ("[PdmUsageError]", "is not found in your PATH"),
        ("Error: the command ", "could not be found within PATH"),
        ("ERR_PNPM_", "\" not found"),
        ("error Command \"", "\" not found"),
        ("error: Script not found \"", ""),
        ("Usage Error: Couldn't find the node_modules state file", ""),
        ("The JAVA_HOME environment variable is not defined correctly", ""),
        ("ERROR: JAVA_HOME is ", ""),
        ("Error: JAVA_HOME is ", ""),
    ];
    let is_shell = ["sh: ", "bash: ", "/bin/sh: "].iter().any(|name| line.starts_with(name));
    (is_shell && line.ends_with("not found"))
        || (line.contains("python") && line.contains(": No module named "))
        || SIGNS.iter().any(|(start, sign)| line.trim_start().starts_with(start) && line.contains(sign))
}
