//! `donegate log`.

use super::output;
use crate::error::Result;
use crate::gate::Gate;
use crate::report::{logs, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The check [default: those that are red in the last run, or else all]
    name: Option<String>,
}

pub fn run(args: Args) -> Result<u8> {
    let gate = Gate::open_leniently(super::repo()?);
    let configured: Vec<&str> = gate.config.checks.keys().map(String::as_str).collect();
    let checks = logs::find(gate.repo(), args.name.as_deref(), &configured)?;
    for check in &checks {
        if checks.len() > 1 || args.name.is_none() {
            output::print(&terminal::log_heading(check))?;
        }
        output::print(&logs::output(gate.repo(), check))?;
    }
    Ok(0)
}
