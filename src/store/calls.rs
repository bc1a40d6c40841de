//! A session's journal of the tool calls that may have changed files. The guard appends to it with
//! no lock, and gates read from it who edited what.

use std::collections::HashMap;
use std::fs;

use serde::{Deserialize, Serialize};

use super::session::SessionDir;
use crate::files;

/// The main agent's id and name.
pub const LEAD: &str = "lead";
/// File times lag the clock by up to a tick.
pub const CLOCK_LAG_NS: u64 = 10_000_000;
/// A call whose end we never heard of was refused or interrupted by then.
const LONGEST_CALL_NS: u64 = 30 * 60 * 1_000_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub id: String,
    pub agent: String,
    pub name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_teammate: bool,
    pub began: u64,
    pub ended: Option<u64>,
    /// The paths that it is known to write.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<String>,
    /// It may also write files that we cannot name.
    pub opaque: bool,
    /// It goes on after the tool has returned.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// The `[protect] generators` that it runs, if it runs no other script.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generators: Vec<String>,
    /// Each `donegate` command in it that has not started, as [`signature`] gives it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub donegate: Vec<String>,
    /// It has such a command, started or not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub runs_us: bool,
    /// The names of the variables that it may set for that command.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assigned: Vec<String>,
    /// It was put to the person, so if it ran, they approved it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asked: bool,
}

/// The subcommand, a space, and a hash of the arguments, which may hold secrets.
pub fn signature(arguments: &[String]) -> String {
    format!("{} {}", arguments.first().map_or("", String::as_str), crate::text::fingerprint(arguments.join("\0"), 8))
}

impl Call {
    pub fn may_write(&self) -> bool {
        self.opaque || !self.writes.is_empty()
    }

    pub fn latest_moment(&self) -> u64 {
        self.ended.unwrap_or(self.began)
    }

    /// Whether it may have been running at some point from `from` to `to`.
    pub fn overlaps(&self, from: u64, to: u64) -> bool {
        let end = self.ended.filter(|_| !self.background).unwrap_or(self.began + LONGEST_CALL_NS);
        self.began <= to && end >= from
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Began(Call),
    Ended(Call),
    /// The agent's turn ended or a new one began, so none of its calls is still under way.
    Quiet {
        agent: String,
        at: u64,
    },
    /// One `donegate` command of this call has started.
    Claimed {
        id: String,
        command: String,
    },
}

impl SessionDir {
    pub fn journal(&self, line: &Line) {
        let _ = files::append_json(&self.file("calls.jsonl"), line);
    }

    /// In order of their start.
    pub fn calls(&self) -> Vec<Call> {
        let journal = fs::read(self.file("calls.jsonl")).unwrap_or_default();
        let mut calls: Vec<Call> = Vec::new();
        let mut open: HashMap<String, usize> = HashMap::new();
        for line in files::json_lines(&journal) {
            match line {
                Line::Began(call) => {
                    if let Some(refused) = open.insert(call.id.clone(), calls.len()) {
                        calls[refused].ended = Some(call.began);
                    }
                    calls.push(call);
                }
                Line::Ended(call) => match open.remove(&call.id) {
                    Some(index) => calls[index].ended = call.ended,
                    // We missed its start, so it may have run ever since the last thing that we heard of.
                    None => {
                        calls.push(Call { began: calls.last().map_or(0, Call::latest_moment).min(call.began), ..call })
                    }
                },
                Line::Quiet { agent, at } => {
                    for (_, index) in open.extract_if(|_, index| calls[*index].agent == agent).collect::<Vec<_>>() {
                        calls[index].ended = Some(at);
                    }
                }
                Line::Claimed { id, command } => {
                    if let Some(commands) = open.get(&id).map(|index| &mut calls[*index].donegate) {
                        let claimed = commands.iter().position(|noted| *noted == command);
                        claimed.map(|at| commands.remove(at));
                    }
                }
            }
        }
        calls
    }
}
