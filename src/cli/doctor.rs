//! `donegate doctor`.

use anstream::println;

use crate::error::Result;
use crate::host::Host;
use crate::setup::doctor::{self, Health, Observation};
use crate::tree::Repo;

#[derive(clap::Args)]
pub struct Args {
    /// The clients to examine [default: those with hooks in this project, or claude]
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Host>,
}

pub fn run(args: Args) -> Result<u8> {
    let folder = super::folder()?;
    let repo = Repo::discover(&folder)?;
    let choices = [args.hosts, doctor::installed_hosts(&repo)];
    let hosts = choices.into_iter().find(|hosts| !hosts.is_empty()).unwrap_or_else(|| vec![Host::default()]);

    let project_is_sound = show("Project", &doctor::project(&repo));
    let mut is_all_well = project_is_sound;
    for host in hosts {
        let title = host.wiring().title;
        let hooks_work = show(title, &doctor::host(&repo, host, &folder));
        let outlook = match (hooks_work, project_is_sound) {
            (true, true) => "be gated",
            (true, false) => "NOT be fully gated, though the hooks work",
            (false, _) => "NOT be gated",
        };
        println!("=> A {title} session started here would {outlook}.");
        is_all_well &= hooks_work;
    }
    Ok(u8::from(!is_all_well))
}

/// Whether all is well.
fn show(heading: &str, observations: &[Observation]) -> bool {
    println!("{heading}");
    for Observation { health, text } in observations {
        let label = match health {
            Health::Good => "ok",
            Health::Note => "note",
            Health::Fault => "FAULT",
        };
        println!("  {label:<5}  {text}");
    }
    observations.iter().all(|observation| observation.health != Health::Fault)
}
