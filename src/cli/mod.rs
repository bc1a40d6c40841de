//! Arguments, the terminal and exit codes. One file per command.

mod advise;
mod distill;
mod doctor;
mod init;
mod uninstall;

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
    /// Write donegate.toml for this project, and install the agent's hooks
    Init(init::Args),
    /// Test the installed hooks, and say whether a session started here would be gated
    Doctor(doctor::Args),
    /// Find the rules in CLAUDE.md and AGENTS.md that a hook can enforce
    Advise(advise::Args),
    /// Take donegate's hooks out of this project
    Uninstall(uninstall::Args),
    /// Cut a tool's output, given on stdin, to the 2 KB that explain its failure
    Distill,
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
        Command::Init(args) => init::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Advise(args) => advise::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Distill => distill::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "donegate", &mut script);
            anstream::print!("{}", String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}
