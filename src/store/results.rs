//! The last run under each key. A pass is a cache hit; any run can be a baseline.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::checks::{Outcome, Status};
use crate::tree::Repo;
use crate::{exec, files, text};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    pub outcome: Outcome,
    pub origin: Origin,
    pub started_at: u64,
    pub finished_at: u64,
    /// Since when runs under this key have had this result.
    pub same_since: u64,
    /// Files that appeared while it ran in the background. It stands only if they prove to be outputs.
    pub suspects: Vec<String>,
    /// For a failure, the uncommitted inputs that it ran on, by content id. If that work has since
    /// been thrown away, the failure may have gone with it.
    pub uncommitted: BTreeMap<String, String>,
    /// Copies, in the log folder, of the coverage reports that it wrote, by their path in the tree.
    pub reports: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// The `check` command.
    #[default]
    Manual,
    Baseline,
    Eager,
    /// Another machine, through the shared cache.
    Shared,
    /// The gate of the agent with this id.
    Gate(String),
}

impl Origin {
    pub fn is_background(&self) -> bool {
        matches!(self, Self::Baseline | Self::Eager)
    }
}

impl Run {
    pub fn is_clean_pass(&self) -> bool {
        self.outcome.status == Status::Passed && self.outcome.flaky.is_empty() && self.suspects.is_empty()
    }
}

pub fn dir(repo: &Repo) -> PathBuf {
    repo.state_dir().join("results")
}

pub fn get(repo: &Repo, key: &str) -> Option<Run> {
    files::read_json(&dir(repo).join(key))
}

/// A result that cannot be stored only runs again.
pub fn put(repo: &Repo, key: &str, run: &Run) {
    let _ = files::write_json(&dir(repo).join(key), run);
}

/// What one check last did in this work tree. Its file is also the lock that lets one run of the
/// check happen at a time, since two would write over each other's build and reports.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Slot {
    /// The key of the run under way, or of the last one begun.
    pub begun: String,
    pub in_background: bool,
    /// The key of the last run that was recorded, and of the last that took every file.
    pub recorded: Option<String>,
    pub recorded_whole: Option<String>,
    pub failed: bool,
}

fn slot_path(repo: &Repo, job: &str) -> PathBuf {
    repo.tree_dir().join("slots").join(text::fingerprint(job, 16))
}

pub fn slot(repo: &Repo, job: &str) -> Slot {
    files::read_json(&slot_path(repo, job)).unwrap_or_default()
}

/// Notes that the run under `key` is the check's latest word, though it came from the cache.
pub fn reaffirm(repo: &Repo, job: &str, key: &str) {
    if let Some(mut turn) = slot(repo, job).failed.then(|| Turn::take(repo, job, Instant::now(), |_| {})).flatten() {
        (turn.slot.recorded, turn.slot.recorded_whole, turn.slot.failed) = (Some(key.into()), Some(key.into()), false);
        turn.save();
    }
}

/// The right to run one check. Without writable state there is no lock, and the run goes ahead.
pub struct Turn {
    file: Option<File>,
    pub slot: Slot,
}

impl Turn {
    /// `None` if the deadline or a signal came first. `waiting` is told what holds us up.
    pub fn take(repo: &Repo, job: &str, deadline: Instant, waiting: impl Fn(&Slot)) -> Option<Self> {
        let file = files::lock_file(&slot_path(repo, job)).ok();
        let mut pause = Duration::from_millis(1);
        while file.as_ref().is_some_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock))) {
            if exec::interrupted() || Instant::now() >= deadline {
                return None;
            }
            waiting(&slot(repo, job));
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(20));
        }
        Some(Self { file, slot: slot(repo, job) })
    }

    pub fn save(&mut self) {
        // Padded to one size and written in place: replacing the file would lose the lock.
        if let (Some(file), Ok(json)) = (&mut self.file, serde_json::to_string(&self.slot)) {
            let _ = file.rewind().and_then(|()| file.write_all(format!("{json:256}").as_bytes()));
        }
    }
}
