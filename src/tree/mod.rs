//! Snapshots of the work tree, what changed between two, and content keys.
//!
//! Nothing here writes to the work tree, the index, the refs or git's objects.

mod change;
mod git;
mod hashing;
mod history;
mod listing;
mod repo;
mod scan;
mod snapshot;
mod sources;
pub mod watch;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use change::Change;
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
}

impl Tree {
    pub fn new(repo: Repo) -> Self {
        Self { repo, listings: Mutex::default() }
    }

    /// The work tree as it is now.
    pub fn snapshot(&self) -> Result<Snapshot> {
        Ok(self.look(u64::MAX)?.snapshot)
    }

    /// The same, with the files written after `since`, even if they were put back as they were.
    pub fn look(&self, since: u64) -> Result<Look> {
        if let Some(look) = watch::ask(&self.repo, since) {
            return Ok(look);
        }
        let memo = self.repo.tree_dir().join("scan.json");
        let scan = self.scan(files::read_json(&memo).as_ref(), since, false)?;
        // Without the memo the next scan only trusts git a little more.
        let _ = files::write_json(&memo, &scan.snapshot);
        Ok(Look::new(scan.snapshot, &scan.written, since))
    }

    fn bases_dir(&self) -> PathBuf {
        self.repo.state_dir().join("bases")
    }

    fn blobs_dir(&self) -> PathBuf {
        self.repo.state_dir().join("blobs")
    }
}
