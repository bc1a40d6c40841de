//! The evidence: an append-only record of every gate, and of what people and agents did about it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::checks::{Outcome, Status};
use crate::config::{Moment, Tier};
use crate::error::Result;
use crate::files;
use crate::tree::Repo;

/// Past this the file is set aside, in place of the one set aside before.
const MAX_BYTES: u64 = 32 << 20;
/// Of each list of findings and of paths. The check's log has the rest.
const MAX_LISTED: usize = 200;

/// One line of `runs.jsonl`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// Milliseconds since 1970.
    pub at: u64,
    pub session: Option<String>,
    pub branch: Option<String>,
    /// A teammate's name or a subagent's type; `None` is the lead, or the person.
    pub agent: Option<String>,
    pub entry: Entry,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Gate(Box<GateRun>),
    Note { what: Noted, text: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Noted {
    Waived,
    Locked,
    Unlocked,
    Paused,
    Resumed,
    GoalSet,
    GoalMet,
    GoalCleared,
    /// The guard refused a tool call.
    Denied,
    /// The person changed the config, or approved a change to it.
    ConfigChanged,
    /// `[idle].run` ran.
    IdleRan,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateRun {
    pub verdict: Status,
    pub moment: Moment,
    pub ending: GateEnding,
    /// The key of the tree that the checks ran on, and the commit under it.
    pub tree: String,
    pub head: Option<String>,
    /// Only some of the checks were asked for, so a pass does not speak for the tree.
    pub subset: bool,
    pub tier: Option<Tier>,
    /// The task's id and subject.
    pub task: Option<(String, String)>,
    pub duration_ms: u64,
    /// The paths in the change, and how many there are.
    pub changed: Vec<String>,
    pub changed_count: usize,
    /// After a block, the paths that differ from the blocked tree.
    pub mended: Vec<String>,
    pub checks: Vec<Outcome>,
    /// What the agent was told.
    pub feedback: Option<String>,
    /// The reason given to `donegate stuck`.
    pub stuck: Option<String>,
    /// The agent's claim that tests pass, where the verdict says otherwise.
    pub claim: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateEnding {
    /// The agent was let go, or there was none.
    Released,
    Blocked,
    /// The loop was ended with the checks still red.
    GaveUp,
}

fn paths(repo: &Repo) -> [PathBuf; 2] {
    ["runs.jsonl", "runs.old.jsonl"].map(|name| repo.tree_dir().join(name))
}

pub fn append(repo: &Repo, session: Option<&str>, agent: Option<&str>, mut entry: Entry) -> Result<()> {
    if let Entry::Gate(run) = &mut entry {
        run.changed.truncate(MAX_LISTED);
        run.mended.truncate(MAX_LISTED);
        for check in &mut run.checks {
            [&mut check.reading.findings, &mut check.inherited, &mut check.flaky]
                .into_iter()
                .for_each(|list| list.truncate(MAX_LISTED));
        }
    }
    let [current, old] = paths(repo);
    let is_full = || fs::metadata(&current).is_ok_and(|file| file.len() > MAX_BYTES);
    if is_full() {
        let _lock = files::lock(&repo.tree_dir().join("runs.lock"))?;
        if is_full() {
            let _ = fs::rename(&current, old);
        }
    }
    let (session, agent) = (session.map(String::from), agent.map(String::from));
    files::append_json(
        &current,
        &Record { format: FORMAT, at: files::now() / 1_000_000, session, branch: repo.branch(), agent, entry },
    )
}

pub fn note(
    repo: &Repo,
    session: Option<&str>,
    agent: Option<&str>,
    what: Noted,
    text: impl Into<String>,
) -> Result<()> {
    append(repo, session, agent, Entry::Note { what, text: text.into() })
}

impl GateRun {
    /// A run by hand that is of no tree in particular.
    pub fn of(checks: Vec<Outcome>) -> Self {
        Self {
            verdict: crate::verdict::overall(&checks),
            moment: Moment::Manual,
            ending: GateEnding::Released,
            tree: String::new(),
            head: None,
            subset: false,
            tier: None,
            task: None,
            duration_ms: checks.iter().map(|check| check.duration_ms).max().unwrap_or(0),
            changed: Vec::new(),
            changed_count: 0,
            mended: Vec::new(),
            checks,
            feedback: None,
            stuck: None,
            claim: None,
        }
    }
}

impl Record {
    pub fn gate(&self) -> Option<&GateRun> {
        match &self.entry {
            Entry::Gate(run) => Some(run),
            Entry::Note { .. } => None,
        }
    }
}

/// The records, newest first, read only as far as they are asked for. Torn lines are passed over.
pub fn newest_first(repo: &Repo) -> impl Iterator<Item = Record> + use<> {
    lines_newest_first(repo).filter_map(|line| serde_json::from_slice(&line).ok())
}

/// The same before parsing, for a reader that can rule lines out cheaply.
pub fn lines_newest_first(repo: &Repo) -> impl Iterator<Item = Vec<u8>> + use<> {
    paths(repo).into_iter().filter_map(|path| File::open(path).ok()).flat_map(|file| {
        let unread = file.metadata().map_or(0, |metadata| metadata.len());
        Backwards { file, unread, buffer: Vec::new() }
    })
}

struct Backwards {
    file: File,
    unread: u64,
    buffer: Vec<u8>,
}

impl Iterator for Backwards {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        loop {
            if let Some(end) = memchr::memrchr(b'\n', &self.buffer) {
                let line = self.buffer.split_off(end + 1);
                self.buffer.pop();
                return Some(line);
            }
            if self.unread == 0 {
                return Some(std::mem::take(&mut self.buffer)).filter(|line| !line.is_empty());
            }
            let mut block = vec![0; self.buffer.len().max(64 << 10).min(self.unread as usize)];
            self.unread -= block.len() as u64;
            self.file.seek(SeekFrom::Start(self.unread)).and_then(|_| self.file.read_exact(&mut block)).ok()?;
            block.append(&mut self.buffer);
            self.buffer = block;
        }
    }
}
