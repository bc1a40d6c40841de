//! `donegate team`.

use super::output;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::report::team;

#[derive(clap::Args)]
pub struct Args {
    /// What the team is to do
    #[arg(required = true)]
    goal: Vec<String>,
}

pub fn run(args: Args) -> Result<u8> {
    let goal = args.goal.join(" ");
    if goal.trim().is_empty() {
        return Err(Error::usage("the goal is empty").hint("as in: donegate team \"add coupons to the cart\""));
    }
    let gate = Gate::open(super::repo()?)?;
    output::print(&team::spawn_prompt(&gate.config, &gate.controls().locked_paths(), &goal)).map(|()| 0)
}
