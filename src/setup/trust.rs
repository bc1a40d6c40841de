//! Whether a hook may act in a repository. A cloned repository's commands are not trusted, so entries
//! that the person made for all their projects do nothing in one until `init` has been run there.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::hooks::calls_us;
use crate::error::{Doing, Result};
use crate::files;
use crate::host::Host;
use crate::tree::Repo;

fn marker(repo: &Repo) -> PathBuf {
    repo.state_dir().join("trusted")
}

pub fn grant(repo: &Repo) -> Result<()> {
    files::write(&marker(repo), b"")
}

pub fn revoke(repo: &Repo) -> Result<()> {
    match fs::remove_file(marker(repo)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.doing(|| format!("remove {}", marker(repo).display())),
    }
}

pub fn is_granted(repo: &Repo) -> bool {
    marker(repo).exists()
}

/// `host` is the one named on the command line, and `user_wide` its `--user-wide` flag.
pub fn admits(repo: &Repo, host: Host, user_wide: bool) -> bool {
    // The project's own entries need no marker, since the host has asked the person to trust them.
    let project_calls_us = || {
        let launched_in = env::var_os("CLAUDE_PROJECT_DIR").map_or_else(|| repo.root.clone(), PathBuf::from);
        project_files(repo, host, &launched_in).iter().any(|file| calls_us(host, file))
    };
    if user_wide {
        is_granted(repo) && !project_calls_us()
    } else {
        is_granted(repo) || !user_file(host).is_some_and(|file| calls_us(host, &file)) || project_calls_us()
    }
}

/// The project's settings that `host` loads when it is launched in `folder`, highest in rank first.
pub fn project_files(repo: &Repo, host: Host, folder: &Path) -> Vec<PathBuf> {
    let wiring = host.wiring();
    let folder = if wiring.reads_launch_folder { folder } else { &repo.root };
    let mut files = Vec::new();
    if let Some(local) = wiring.local_file {
        // An agent may have moved to a work tree other than the one it was launched in.
        files.extend(Repo::discover(folder).map(|launched| launched.root.join(local)));
        files.push(folder.join(local));
        files.dedup();
    }
    files.push(folder.join(wiring.shared_file));
    // Launched in the home folder, the project's file is the user-wide one.
    let user_file = user_file(host);
    files.retain(|file| Some(file) != user_file.as_ref());
    files
}

pub fn user_file(host: Host) -> Option<PathBuf> {
    let wiring = host.wiring();
    Some(wiring.user_folder()?.join(wiring.user_file))
}
