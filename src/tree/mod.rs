//! Snapshots of the work tree, what changed between two, and content keys.
//!
//! Nothing here writes to the work tree, the index, the refs or git's objects.

mod change;
mod disk;
mod git;
mod hashing;
mod history;
mod keys;
mod listing;
mod objects;
mod repo;
mod scan;
mod snapshot;
mod sources;
pub mod watch;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use change::Change;
pub use disk::{Found, find_on_disk, find_within};
pub use git::Git;
pub use history::HistoryMark;
pub use repo::Repo;
pub use scan::Look;
pub use snapshot::Snapshot;
#[cfg(test)]
pub use sources::Imagined;
pub use sources::Sources;

use crate::error::Result;
use crate::files;

/// A work tree, and what has been read of its commits so far.
pub struct Tree {
    pub repo: Repo,
    listings: Mutex<HashMap<String, Arc<listing::Listing>>>,
    readers: Mutex<HashMap<String, objects::Reader>>,
    watched: AtomicBool,
}

impl Tree {
    pub fn new(repo: Repo) -> Self {
        Self { repo, listings: Mutex::default(), readers: Mutex::default(), watched: AtomicBool::new(false) }
    }

    /// Whether a watcher has answered us.
    pub fn is_watched(&self) -> bool {
        self.watched.load(Ordering::Relaxed)
    }

    /// The work tree as it is now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_later()()
    }

    /// The same, with the watcher set to work at once, so that the caller can do its own meanwhile.
    pub fn snapshot_later(&self) -> impl FnOnce() -> Result<Snapshot> {
        let question = watch::ask(&self.repo, u64::MAX);
        move || Ok(self.answer(question, u64::MAX)?.snapshot)
    }

    /// A snapshot, with the files written after `since`, even if they were put back as they were.
    pub fn look(&self, since: u64) -> Result<Look> {
        self.answer(watch::ask(&self.repo, since), since)
    }

    fn answer(&self, question: Option<watch::Question>, since: u64) -> Result<Look> {
        if let Some(look) = question.and_then(watch::Question::answer) {
            self.watched.store(true, Ordering::Relaxed);
            return Ok(look);
        }
        let memo = self.repo.tree_dir().join("scan.json");
        let scan = self.scan(files::read_json(&memo).as_ref(), since, false)?;
        // Without the memo the next scan only trusts git a little more.
        let _ = files::write_json(&memo, &scan.snapshot);
        Ok(Look::new(scan.snapshot, &scan.written, since))
    }

    /// Those of `paths` that an ignore rule covers.
    pub fn ignored(&self, snapshot: &Snapshot, paths: &[&str]) -> HashSet<String> {
        let mut ignored = HashSet::new();
        for (prefix, paths) in snapshot.base.group(paths.iter().copied()) {
            let inner = paths.iter().map(|path| &path[prefix.len()..]);
            let answer =
                Git::new(&crate::platform::path_in(&self.repo.root, prefix)).ignored(inner).unwrap_or_default();
            ignored.extend(answer.into_iter().map(|path| format!("{prefix}{path}")));
        }
        ignored
    }

    fn bases_dir(&self) -> PathBuf {
        self.repo.state_dir().join("bases")
    }

    fn blobs_dir(&self) -> PathBuf {
        self.repo.state_dir().join("blobs")
    }
}
