//! What `status` shows: the verdict, what the person has set, and the team.

use serde::Serialize;

use super::board::Board;
use super::{Standing, phrases};
use crate::checks::Status;
use crate::config::Kind;
use crate::error::Result;
use crate::store::controls::Controls;
use crate::store::record;
use crate::store::session::SessionDir;
use crate::text;
use crate::tree::Repo;

#[derive(Debug, Serialize)]
pub struct Overview {
    #[serde(flatten)]
    pub standing: Standing,
    pub paused: bool,
    /// Set, and not yet met.
    pub goal: Option<String>,
    pub locks: Vec<String>,
    pub waivers: Vec<String>,
    #[serde(flatten)]
    pub board: Board,
}

impl Overview {
    pub fn read(repo: &Repo, controls: &Controls, tree_now: impl FnOnce() -> Result<String>) -> Result<Self> {
        let session = SessionDir::latest(repo).and_then(|dir| dir.load()).unwrap_or_default();
        let goal = controls.goal_for(&session.id).map(|set| set.goal.describe());
        let mut standing = Standing::of(record::newest_first(repo), false, tree_now)?;
        let is_met = standing.checks.iter().any(|check| check.kind == Kind::Goal && check.status == Status::Passed);
        // A client that dies before its first stop leaves the goal unchecked.
        if goal.is_some() && !is_met && standing.verdict == Status::Passed {
            standing.verdict = Status::Unverified;
            standing.summary += " The goal has not been checked.";
        }
        Ok(Self {
            standing,
            paused: controls.paused,
            goal,
            locks: controls.locked_paths(),
            waivers: controls.waivers.clone(),
            board: Board::of(&session),
        })
    }

    /// For a status line: "donegate: FAILED test · tasks 2/5".
    pub fn line(&self) -> String {
        let Standing { verdict, stale, recorded_verdict, checks, .. } = &self.standing;
        let causes = checks.iter().filter(|check| check.status == *verdict).map(|check| check.name.as_str());
        let state = match recorded_verdict {
            _ if self.paused => "paused".into(),
            None => "no run yet".into(),
            Some(was) if *stale => format!("stale (was {})", was.name()),
            Some(_) if *verdict == Status::Passed => "passed".into(),
            Some(_) => format!("{} {}", self.standing.word(), text::clip(&text::list(causes, 2), 40)),
        };
        let mut parts = vec![state.trim_end().to_owned()];
        parts.extend(self.goal.as_ref().map(|_| "goal open".to_owned()));
        let tasks = &self.board.tasks;
        let completed = tasks.iter().filter(|task| task.state == "completed").count();
        parts.extend((!tasks.is_empty()).then(|| format!("tasks {completed}/{}", tasks.len())));
        phrases::inline(&format!("donegate: {}", parts.join(" · ")))
    }
}
