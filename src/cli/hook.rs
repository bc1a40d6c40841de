//! `donegate hook`.

use std::io::{self, IsTerminal, Read, Write};

use crate::error::{Error, Result};
use crate::gate;
use crate::host::{self, Host};

/// A payload holds a tool's whole input and output.
const MAX_PAYLOAD_BYTES: u64 = 256 << 20;

#[derive(clap::Args, Default)]
pub struct Args {
    /// The client whose settings call this
    #[arg(long, default_value = "claude")]
    host: Host,
    /// The entry is a plugin's or in the user's settings: act only where `init` has been run
    #[arg(long)]
    user_wide: bool,
}

impl Args {
    /// The forms that `init` installs, read without building the whole command line's parser,
    /// which would cost more than the guard itself.
    pub fn installed(arguments: &[String]) -> Option<Self> {
        let mut args = Self::default();
        let mut words = arguments.iter().map(String::as_str);
        words.next().filter(|command| *command == "hook")?;
        while let Some(word) = words.next() {
            match word {
                "--user-wide" => args.user_wide = true,
                "--host" => args.host = words.next().and_then(Host::named)?,
                _ => return None,
            }
        }
        Some(args)
    }
}

pub fn run(args: Args) -> Result<u8> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("`hook` reads an agent client's event on standard input")
            .hint("to run the checks yourself, use `donegate check`"));
    }
    // A panic is answered like any other fault, and its text must not reach the host as feedback.
    std::panic::set_hook(Box::new(|_| {}));
    let mut payload = Vec::with_capacity(8 << 10);
    let reply = match io::stdin().take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload) {
        Ok(_) => gate::hook::respond(args.host, args.user_wide, &payload),
        Err(cause) => host::unreadable(args.host, &cause.to_string()),
    };
    let _ = io::stdout().write_all(reply.stdout.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(reply.stderr.as_bytes());
    Ok(reply.exit_code)
}
