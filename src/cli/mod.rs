//! Arguments, the terminal and exit codes. One file per command.

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{ErrorKind, Result};

/// Makes a project's Definition of Done binding on coding agents.
#[derive(Parser)]
#[command(name = "donegate", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line and gives the exit code.
pub fn main() -> u8 {
    run(Cli::parse().command).unwrap_or_else(|error| {
        anstream::eprintln!("{error}");
        match error.kind {
            ErrorKind::Usage => 2,
            ErrorKind::System => 3,
        }
    })
}

fn run(command: Command) -> Result<u8> {
    match command {
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "donegate", &mut script);
            anstream::print!("{}", String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}
