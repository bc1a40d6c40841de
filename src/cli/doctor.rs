//! `donegate doctor`.

use anstream::println;

use crate::error::{Doing, Result};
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
    let folder =
        std::env::current_dir().and_then(|folder| folder.canonicalize()).doing(|| "find the current folder")?;
    let repo = Repo::discover(&folder)?;
    let choices = [args.hosts, doctor::installed_hosts(&repo)];
    let hosts = choices.into_iter().find(|hosts| !hosts.is_empty()).unwrap_or_else(|| vec![Host::default()]);

    let project_is_sound = show("Project", &doctor::project(&repo));
    let mut all_gated = true;
    for host in hosts {
        let title = host.wiring().title;
        let is_gated = show(title, &doctor::host(&repo, host, &folder)) && project_is_sound;
        println!("\nA {title} session started here would {}be gated.", if is_gated { "" } else { "NOT " });
        all_gated &= is_gated;
    }
    Ok(u8::from(!all_gated))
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
