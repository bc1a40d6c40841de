//! `donegate uninstall`.

use anstream::println;

use super::init::{DONE, show_changes};
use crate::config::FILE_NAME;
use crate::error::Result;
use crate::host::Host;
use crate::setup::hooks::{self, launch};
use crate::setup::trust;

#[derive(clap::Args)]
pub struct Args {
    /// Remove only this client's hooks; may be repeated [default: all]
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<Host>,
}

pub fn run(args: Args) -> Result<u8> {
    let repo = super::repo()?;
    let hosts: Vec<Host> =
        Host::ALL.into_iter().filter(|host| args.hosts.is_empty() || args.hosts.contains(host)).collect();
    let changes = hooks::uninstall(&repo, &hosts)?;
    changes.iter().try_for_each(|change| change.apply(&repo.root))?;
    crate::gate::adopt_config(&repo);
    show_changes(&repo, &changes, DONE);
    if changes.is_empty() {
        println!("Found no hooks of donegate's in this project.");
    }
    if args.hosts.is_empty() {
        trust::revoke(&repo)?;
        launch::unlink(&repo);
        if repo.state_dir().exists() {
            println!("Kept {FILE_NAME}, and the record of runs in {}.", repo.state_dir().display());
        }
    }
    Ok(0)
}
