//! Whether a hook may act in a repository. A cloned repository's commands are not trusted, so entries
//! that the person made for all their projects do nothing in one until `init` has been run there.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::error::{Doing, Result};
use crate::host::Host;
use crate::tree::Repo;
use crate::{platform, text};

fn marker(repo: &Repo) -> PathBuf {
    repo.state_dir().join("trusted")
}

pub fn grant(repo: &Repo) -> Result<()> {
    let marker = marker(repo);
    platform::create_private_dir(&repo.state_dir())
        .and_then(|()| fs::write(&marker, ""))
        .doing(|| format!("write {}", marker.display()))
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
    let project_calls_us = || project_files(repo, host).iter().any(|file| calls_us(file));
    if user_wide {
        is_granted(repo) && !project_calls_us()
    } else {
        is_granted(repo) || !user_file(host).is_some_and(|file| calls_us(&file)) || project_calls_us()
    }
}

/// The project's settings that the calling host has loaded. Claude Code reads the shared file only
/// from the folder where it was launched.
fn project_files(repo: &Repo, host: Host) -> Vec<PathBuf> {
    let wiring = host.wiring();
    let launched_in = env::var_os("CLAUDE_PROJECT_DIR").filter(|_| matches!(host, Host::Claude | Host::Gemini));
    let launched_in = launched_in.map_or_else(|| repo.root.clone(), PathBuf::from);
    let mut files = vec![launched_in.join(wiring.shared_file)];
    if let Some(local) = wiring.local_file {
        files.push(launched_in.join(local));
        files.extend(Repo::discover(&launched_in).map(|launched| launched.root.join(local)));
    }
    // Launched in the home folder, the project's file is the user-wide one.
    let user_file = user_file(host);
    files.retain(|file| Some(file) != user_file.as_ref());
    files
}

pub fn user_file(host: Host) -> Option<PathBuf> {
    let wiring = host.wiring();
    let (variable, usual) = wiring.user_folder;
    let folder = env::var_os(variable).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)))?;
    Some(folder.join(wiring.user_file))
}

fn calls_us(file: &Path) -> bool {
    text::read(file).is_ok_and(|settings| settings.contains("donegate hook"))
}
