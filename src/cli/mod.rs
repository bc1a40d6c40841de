//! Arguments, the terminal and exit codes. One file per command.

mod advise;
mod check;
mod distill;
mod doctor;
mod hook;
mod init;
mod log;
mod output;
mod person;
mod progress;
mod report;
mod status;
mod team;
mod uninstall;

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Doing, ErrorKind, Result};
use crate::exec;
use crate::gate::background;
use crate::tree::Repo;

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
    /// Run the checks; in an agent's session, those that its gate would run
    Check(check::Args),
    /// Show the last verdict, and whether the files have changed since; exits with the verdict's code
    Status(status::Args),
    /// Print a check's full output
    Log(log::Args),
    /// Show the evidence of a session or a branch: what is proven, and what is not
    Report(report::Args),
    /// Print a prompt that starts an agent team under this project's gates
    Team(team::Args),
    /// Look for skipped, weakened and special-cased tests in a change; needs no config
    Audit(check::AuditArgs),
    /// Have a fresh model review a change, against a spec if there is one
    Review(check::ReviewArgs),
    #[command(flatten)]
    Person(person::Command),
    /// Answer an agent client's event, given on standard input
    Hook(hook::Args),
    #[command(hide = true)]
    Background {
        root: PathBuf,
        #[command(subcommand)]
        job: background::Job,
    },
    #[command(hide = true)]
    Reap,
    /// Test the installed hooks, and say whether a session started here would be gated
    Doctor(doctor::Args),
    /// Find the rules in CLAUDE.md and AGENTS.md that a hook can enforce
    Advise(advise::Args),
    /// Take donegate's hooks out of this project
    Uninstall(uninstall::Args),
    /// Cut a tool's output, given on stdin, to the 2 KB that explain its failure
    Distill,
    /// Print the JSON Schema of donegate.toml, for editors
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line and gives the exit code.
pub fn main() -> u8 {
    exec::reap_through(&["reap"]);
    let command = hook::Args::installed(&arguments()).map_or_else(|| Cli::parse().command, Command::Hook);
    run(command).unwrap_or_else(|error| {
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
        Command::Check(args) => check::run(args),
        Command::Status(args) => status::run(args),
        Command::Log(args) => log::run(args),
        Command::Report(args) => report::run(args),
        Command::Team(args) => team::run(args),
        Command::Audit(args) => check::audit(args),
        Command::Review(args) => check::review(args),
        Command::Person(command) => person::run(command),
        Command::Hook(args) => hook::run(args),
        Command::Background { root, job } => background::perform(Repo::discover(&root)?, job).map(|()| 0),
        Command::Reap => {
            exec::reap();
            Ok(0)
        }
        Command::Doctor(args) => doctor::run(args),
        Command::Advise(args) => advise::run(args),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Distill => distill::run(),
        Command::Schema => output::print(&format!("{:#}", crate::config::schema())).map(|()| 0),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "donegate", &mut script);
            anstream::print!("{}", String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}

fn arguments() -> Vec<String> {
    std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect()
}

fn folder() -> Result<PathBuf> {
    std::env::current_dir().doing(|| "find the current folder")
}

fn repo() -> Result<Repo> {
    Repo::discover(&folder()?)
}
