//! What we remember of one agent session in one work tree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::error::Result;
use crate::host::Host;
use crate::tree::{HistoryMark, Repo, Snapshot};
use crate::verdict::Loop;
use crate::{files, platform, text};

/// Its snapshots share one base.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    format: u32,
    pub id: String,
    pub host: Host,
    pub mark: HistoryMark,
    /// The tree as it would be without the agents' edits.
    pub start: Snapshot,
    /// The tree when the person last handed over.
    pub turn_start: Snapshot,
    /// The tree when the agents last handed back, while it is still the person's turn.
    pub handed_back: Option<Snapshot>,
    pub prompt: String,
    pub prompted_at: u64,
    /// The last turn changed nothing and ended on a question, so the work that `prompt` asks for is still to come.
    pub awaits_answer: bool,
    /// For each check, the keys of runs from before the change, the most exact first.
    pub baselines: BTreeMap<String, Vec<String>>,
    /// The checks that have passed since then, and so have no old failures left.
    pub has_passed: BTreeSet<String>,
    /// For each other check, the old failing tests that have been seen mended since then.
    pub mended: BTreeMap<String, BTreeSet<String>>,
    /// A pull or a branch switch has come since then.
    pub start_has_moved: bool,
    /// The paths that this turn's merges and rebases brought. They are nobody's edits, but no check has seen the result.
    pub merged: BTreeSet<String>,
    /// For each check, the agents' failures that a turn or a task has ended on.
    pub left_red: BTreeMap<String, BTreeSet<String>>,
    /// The failures that one of the lead's turns has ended on.
    pub ended_on: BTreeSet<String>,
    /// Things that block once in a session, and have.
    pub told: BTreeSet<String>,
    /// By agent, or by agent and task.
    pub loops: BTreeMap<String, Loop>,
    /// For each check, when it last passed, and when each failure since was first seen.
    pub history: BTreeMap<String, CheckHistory>,
    /// By id, the lead included.
    pub agents: IndexMap<String, Member>,
    pub tasks: IndexMap<String, TaskState>,
    /// When a prompt last asked for a bug fix, and when one last passed.
    pub fix_asked_at: u64,
    pub fix_proven_at: u64,
    /// Red runs before this moment do not serve for this turn.
    pub red_runs_since: u64,
    /// Changelog entries that have served for a task.
    pub spent_entries: Vec<String>,
    /// The keys of the trees for which `[idle].run` has run.
    pub idle_ran_on: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckHistory {
    pub passed_at: u64,
    /// A test of it has newly failed at some time in the session.
    pub has_failed: bool,
    pub failing_since: BTreeMap<String, u64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    pub name: String,
    pub is_teammate: bool,
    pub state: MemberState,
    pub started_at: Option<u64>,
    pub last_message: String,
    /// Its report has passed, and it has had no task since.
    pub has_reported: bool,
    /// The reason given to `donegate stuck`, until a gate has used it.
    pub stuck: Option<String>,
    /// When a gate last looked at its work.
    pub gated_at: u64,
    /// Its changed files when it was last let go, last completed a task, and was last blocked.
    pub released_with: Contents,
    pub completed_with: Contents,
    pub blocked_with: Option<Contents>,
    /// The subject of its last task, and when it completed that.
    pub subject: String,
    pub completed_at: u64,
    /// A teammate's turn end fires three events. The first has come.
    pub ending_turn: bool,
    pub began_ending_at: u64,
    /// The task event being answered looks like one of them, so an idle event will follow.
    #[serde(skip)]
    pub answers_turn_end: bool,
    /// It has had its one message for them.
    pub answered: bool,
}

/// Content ids by path.
pub type Contents = BTreeMap<String, String>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemberState {
    #[default]
    Working,
    Blocked,
    Idle,
    GaveUp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskState {
    pub subject: String,
    /// The name of the agent that last took it up, was given it, or tried to complete it.
    pub agent: Option<String>,
    /// The ids of the agents that its gate has refused. Whoever completes it answers for their edits too.
    pub failed_by: BTreeSet<String>,
    pub state: TaskProgress,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskProgress {
    #[default]
    Open,
    Blocked,
    /// Still open, and its agent could not mend it.
    GaveUp,
    Completed,
    Deleted,
}

impl Session {
    pub fn new(id: &str, host: Host, mark: HistoryMark, start: Snapshot) -> Self {
        Self { format: FORMAT, id: id.into(), host, mark, turn_start: start.clone(), start, ..Self::default() }
    }
}

/// A session's folder. Tool calls read its small files and never the session itself.
#[derive(Debug, Clone, PartialEq)]
pub struct SessionDir(PathBuf);

impl SessionDir {
    pub fn of(repo: &Repo, id: &str) -> Self {
        Self(Self::parent(repo).join(text::fingerprint(id, 16)))
    }

    pub fn parent(repo: &Repo) -> PathBuf {
        repo.tree_dir().join("sessions")
    }

    /// Each session in this work tree with the time of its last event, the latest first.
    pub fn all(repo: &Repo) -> Vec<(u64, Self)> {
        let folders = fs::read_dir(Self::parent(repo)).into_iter().flatten().flatten().map(|entry| Self(entry.path()));
        let mut all: Vec<_> = folders.map(|dir| (dir.active_at(), dir)).collect();
        all.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
        all
    }

    pub fn latest(repo: &Repo) -> Option<Self> {
        Self::all(repo).into_iter().next().map(|(_, dir)| dir)
    }

    /// The session that a `/clear` has just ended.
    pub fn cleared(repo: &Repo) -> Option<Self> {
        let all = Self::all(repo)
            .into_iter()
            .map(|(at, dir)| (platform::stamp(&dir.file("ended")).map_or(at, |(ended, ..)| ended.max(at)), dir));
        all.max_by_key(|(at, _)| *at).map(|(_, dir)| dir)
    }

    pub fn mark_ended(&self) {
        let _ = fs::write(self.file("ended"), files::now().to_string());
    }

    /// When its client quit, if nothing has happened in it since.
    pub fn ended_at(&self) -> Option<u64> {
        platform::stamp(&self.file("ended")).map(|(at, ..)| at).filter(|at| *at >= self.active_at())
    }

    /// The host's id for the session.
    pub fn id(&self) -> Option<String> {
        text::read(&self.file("id")).ok()
    }

    pub fn set_id(&self, id: &str) {
        let _ = files::write(&self.file("id"), id.as_bytes());
    }

    fn active_at(&self) -> u64 {
        ["calls.jsonl", "session.json", "id"]
            .iter()
            .filter_map(|name| platform::stamp(&self.file(name)))
            .map(|(at, ..)| at)
            .max()
            .unwrap_or(0)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn load(&self) -> Option<Session> {
        files::read_json(&self.file("session.json"))
    }

    /// Changes the stored session, or `fallback` if there is none, with other writers held off.
    /// The change is made and its value given even if the result cannot be stored.
    pub fn update<T>(&self, fallback: &Session, change: impl FnOnce(&mut Session) -> T) -> (T, Result<()>) {
        let lock = files::lock(&self.file("session.lock"));
        let mut session = self.load().unwrap_or_else(|| fallback.clone());
        let value = change(&mut session);
        (value, lock.and_then(|_held| files::write_json(&self.file("session.json"), &session)))
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }

    /// Takes over all that `earlier` knew.
    pub fn inherit(&self, earlier: &Self) {
        for name in ["session.json", "calls.jsonl", "config.toml"] {
            if let Ok(bytes) = fs::read(earlier.file(name)) {
                let _ = files::write(&self.file(name), &bytes);
            }
        }
        // Or its edits would look like those of another session at work beside this one.
        let _ = fs::remove_file(earlier.file("calls.jsonl"));
    }

    /// Leaves word for the lead's next event.
    pub fn post(&self, letter: &Letter) {
        let _ = files::append_json(&self.file("mail.jsonl"), letter);
    }

    pub fn collect_mail(&self) -> Vec<Letter> {
        let taken = self.file(&format!("mail.{}", std::process::id()));
        let mail = fs::rename(self.file("mail.jsonl"), &taken).and_then(|()| fs::read(&taken));
        mail.map(|bytes| (fs::remove_file(taken), files::json_lines(&bytes).collect()).1).unwrap_or_default()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Letter {
    pub text: String,
    /// Worth holding the lead's stop for.
    pub urgent: bool,
}
