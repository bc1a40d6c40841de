//! The commands that set or lift something, and answer in a line.

use std::path::PathBuf;

use crate::error::Result;
use crate::gate::person::{self, GoalOrder};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a condition that each stop must meet; with no arguments, show it
    Goal {
        /// The condition in words, judged by a model
        #[arg(conflicts_with_all = ["run", "spec", "clear"])]
        text: Vec<String>,
        /// A command that must exit 0; needs no model
        #[arg(long, value_name = "CMD", conflicts_with_all = ["spec", "clear"])]
        run: Option<String>,
        /// A Markdown file of requirements
        #[arg(long, value_name = "FILE", conflicts_with = "clear")]
        spec: Option<PathBuf>,
        /// Drop the goal
        #[arg(long)]
        clear: bool,
    },
    /// For an agent: say that you cannot finish, or need the person
    Stuck {
        #[arg(required = true)]
        why: Vec<String>,
    },
    /// Freeze tests that you have reviewed
    Lock {
        /// Files, folders or globs
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<String>,
    },
    /// Lift every lock
    Unlock,
    /// Accept one finding, for as long as the content that it is about stays the same
    Waive { id: String },
    /// Turn the gate and the guard off in this work tree
    Pause,
    /// Turn them back on
    Resume,
}

pub fn run(command: Command) -> Result<u8> {
    let repo = super::repo()?;
    let line = match command {
        Command::Goal { text, run, spec, clear } => {
            let given = run.map(GoalOrder::Run).or(spec.map(GoalOrder::Spec)).or(clear.then_some(GoalOrder::Clear));
            let order =
                given.unwrap_or(if text.is_empty() { GoalOrder::Show } else { GoalOrder::Words(text.join(" ")) });
            person::goal(repo, order, None, &super::arguments())
        }
        Command::Stuck { why } => person::stuck(repo, &why.join(" "), &super::arguments()),
        Command::Lock { paths } => person::lock(repo, &super::folder()?, &paths),
        Command::Unlock => person::unlock(&repo),
        Command::Waive { id } => person::waive(repo, &id),
        Command::Pause => person::pause(&repo, true),
        Command::Resume => person::pause(&repo, false),
    }?;
    anstream::println!("donegate: {line}");
    Ok(0)
}
