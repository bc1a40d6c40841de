//! Standard output.

use std::io::{ErrorKind, Write};

use crate::error::{Doing, Result};

/// Prints `text` with one line end after it, in colour only on a terminal. A reader that has left,
/// as `head` does, is no error, and the exit code stays the verdict's.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match writeln!(stdout, "{}", text.trim_end_matches('\n')).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.doing(|| "write the output"),
    }
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).doing(|| "encode the output")
}
