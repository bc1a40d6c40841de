//! What the person has set for this work tree, outside the config.

use serde::{Deserialize, Serialize};

use super::FORMAT;
use crate::checks::goal::Goal;
use crate::config::Globs;
use crate::error::Result;
use crate::files;
use crate::tree::{Repo, Snapshot};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    format: u32,
    pub paused: bool,
    pub locks: Vec<Lock>,
    /// Ids of findings. An id is tied to the content that it was found in.
    pub waivers: Vec<String>,
    pub goals: Vec<SetGoal>,
    /// A config that an agent left behind unapproved, and the person's, which stays in force.
    pub overruled: Option<Overruled>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Lock {
    pub paths: Globs,
    /// Right for `paths` only.
    pub approved: Snapshot,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetGoal {
    pub goal: Goal,
    /// `None` until a session stops and takes it.
    pub session: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Overruled {
    /// `None` if the agent deleted the file.
    pub agents: Option<String>,
    pub persons: String,
}

impl Controls {
    pub fn load(repo: &Repo) -> Self {
        files::read_json(&repo.tree_dir().join("controls.json")).unwrap_or_default()
    }

    pub fn update<T>(repo: &Repo, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let _lock = files::lock(&repo.tree_dir().join("controls.lock"))?;
        let mut controls = Self { format: FORMAT, ..Self::load(repo) };
        let result = change(&mut controls);
        files::write_json(&repo.tree_dir().join("controls.json"), &controls).map(|()| result)
    }

    pub fn locked(&self) -> Globs {
        Globs::new(self.locks.iter().flat_map(|lock| lock.paths.sources())).unwrap_or_default()
    }

    /// As the person would write them.
    pub fn locked_paths(&self) -> Vec<String> {
        self.locked().sources().map(|path| path.trim_start_matches('/').to_owned()).collect()
    }

    /// The newest goal that `session` has or would take.
    pub fn goal_for(&self, session: &str) -> Option<&SetGoal> {
        self.goals.iter().rev().find(|set| set.session.as_deref().is_none_or(|owner| owner == session))
    }
}
