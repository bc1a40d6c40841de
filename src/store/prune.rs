//! Keeps the state folder within its limits by dropping the oldest files.

use std::fs;
use std::path::Path;

use super::session::SessionDir;
use super::{logs, results};
use crate::tree::Repo;
use crate::{files, platform};

const MIB: u64 = 1 << 20;
const DAY_NS: u64 = 86_400 * 1_000_000_000;
const MAX_SESSIONS: usize = 100;
const MAX_SESSION_AGE_NS: u64 = 30 * DAY_NS;

/// At most once an hour.
pub fn prune_if_due(repo: &Repo) {
    let marker = repo.state_dir().join("pruned");
    if platform::stamp(&marker).is_none_or(|(at, ..)| at + DAY_NS / 24 < files::now())
        && files::write(&marker, b"").is_ok()
    {
        prune(repo);
    }
}

pub fn prune(repo: &Repo) {
    let state = repo.state_dir();
    keep_newest(&logs::dir(repo), 2000, 128 * MIB);
    keep_newest(&results::dir(repo), 5000, 64 * MIB);
    keep_newest(&state.join("bases"), 2000, 256 * MIB);
    keep_newest(&state.join("blobs"), 20_000, 256 * MIB);
    for (index, (active_at, session)) in SessionDir::all(repo).into_iter().enumerate() {
        // A folder with no time yet is being made.
        if active_at != 0 && (index >= MAX_SESSIONS || active_at + MAX_SESSION_AGE_NS < files::now()) {
            session.remove();
        }
    }
    for linked in fs::read_dir(state.join("linked")).into_iter().flatten().flatten() {
        let is_old = platform::stamp(&linked.path()).is_some_and(|(at, ..)| at + MAX_SESSION_AGE_NS < files::now());
        if is_old && !repo.common_dir.join("worktrees").join(linked.file_name()).exists() {
            let _ = fs::remove_dir_all(linked.path());
        }
    }
}

fn keep_newest(folder: &Path, most_files: usize, most_bytes: u64) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries.filter_map(|entry| Some((platform::stamp(&entry.path())?, entry.path()))).collect();
    found.sort_by(|a, b| b.cmp(a));
    let mut total = 0;
    for (index, ((_, bytes, _), path)) in found.into_iter().enumerate() {
        total += bytes;
        if index >= most_files || (index > 0 && total > most_bytes) {
            let _ = fs::remove_file(path);
        }
    }
}
