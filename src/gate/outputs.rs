//! Tells the files that checks write from the files that they read.
//!
//! An untracked file is an output while it holds what a check last left in it. Once anyone else
//! writes it, it is an input again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::config::Globs;
use crate::error::Result;
use crate::store::session::SessionDir;
use crate::tree::Snapshot;
use crate::{files, integrity, platform};

/// Never a project's own, whoever writes them. They matter only where nobody has ignored them.
const BYPRODUCTS: [&str; 9] = [
    "__pycache__/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    "node_modules/",
    ".DS_Store",
    ".eslintcache",
    ".coverage",
    ".claude/settings.local.json",
];
/// What may be taken for a check's output even though somebody else might have written it.
const USUAL_OUTPUTS: [&str; 14] = [
    "target/",
    "build/",
    "dist/",
    "coverage/",
    "htmlcov/",
    ".gradle/",
    ".hypothesis/",
    "*.egg-info/",
    "*.tsbuildinfo",
    "*.lcov",
    "coverage.*",
    ".coverage.*",
    "Cargo.lock",
    "uv.lock",
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Known {
    /// Content ids by path.
    outputs: BTreeMap<String, String>,
    /// Files that tool calls wrote and no snapshot showed, each with whether git ignores it.
    written: BTreeMap<String, bool>,
}

pub(super) struct Observed {
    /// Without the outputs.
    pub snapshot: Snapshot,
    pub outputs: Vec<String>,
    /// Ignored files that an agent wrote. Results may depend on them.
    pub ignored_inputs: Vec<String>,
}

/// What happened to the tree while checks ran.
#[derive(Clone, Default)]
pub(super) struct Aftermath {
    pub looked_at: u64,
    /// Inputs that were written.
    pub moved: Vec<String>,
    /// Files that were in the snapshot and have turned out to be outputs.
    pub outputs: BTreeSet<String>,
}

fn is_byproduct(path: &str) -> bool {
    let is_named = |name: &&str| {
        path.match_indices(name).any(|(at, _)| {
            (at == 0 || path[..at].ends_with('/')) && (name.ends_with('/') || at + name.len() == path.len())
        })
    };
    BYPRODUCTS.iter().any(is_named)
}

impl Gate {
    fn known_path(&self) -> PathBuf {
        self.repo().tree_dir().join("known-files.json")
    }

    fn known(&self) -> Known {
        files::read_json(&self.known_path()).unwrap_or_default()
    }

    fn update_known(&self, change: impl FnOnce(&mut Known)) {
        let _lock = files::lock(&self.known_path().with_extension("lock"));
        let mut known = self.known();
        change(&mut known);
        let exists = |path: &String| platform::path_in(&self.repo().root, path).symlink_metadata().is_ok();
        known.outputs.retain(|path, _| exists(path));
        let _ = files::write_json(&self.known_path(), &known);
    }

    pub(super) fn observe(&self) -> Result<Observed> {
        self.observe_with(&BTreeSet::new())
    }

    /// `written` are the paths that the session's tool calls name.
    pub(super) fn observe_with(&self, written: &BTreeSet<&str>) -> Result<Observed> {
        let (mut snapshot, mut known) = (self.tree.snapshot()?, self.known());
        let strangers: Vec<&str> = written
            .iter()
            .copied()
            .filter(|path| !snapshot.is_uncommitted(path) && !known.written.contains_key(*path))
            .collect();
        if !strangers.is_empty() {
            let ignored = self.tree.ignored(&snapshot, &strangers);
            let learnt = strangers.iter().map(|path| (path.to_string(), ignored.contains(*path)));
            known.written.extend(learnt.clone());
            self.update_known(|known| known.written.extend(learnt));
        }
        let mut outputs = Vec::new();
        snapshot.drop_untracked(|path, content| {
            let is_output = known.outputs.get(path).is_some_and(|left| left == content) && !written.contains(path);
            outputs.extend(is_output.then(|| path.to_owned()));
            is_output || is_byproduct(path)
        });
        let is_input = |path: &String| {
            !platform::path_in(&self.repo().root, path).is_dir()
                && !path.ends_with(".log")
                && !path.starts_with(".claude/")
        };
        let ignored_inputs = known
            .written
            .into_iter()
            .filter(|(path, ignored)| *ignored && is_input(path))
            .map(|(path, _)| path)
            .collect();
        Ok(Observed { snapshot, outputs, ignored_inputs })
    }

    /// Looks at the tree after a run on `before`, and learns which files the checks wrote.
    pub(super) fn aftermath(&self, before: &Snapshot, in_background: bool) -> Result<Aftermath> {
        let look = self.tree.look(before.taken_at)?;
        let mut stirred: BTreeSet<String> =
            self.tree.differences(before, &look.snapshot)?.into_iter().chain(look.written).collect();
        stirred.retain(|path| !is_byproduct(path));
        let mut aftermath = Aftermath { looked_at: look.snapshot.taken_at, ..Aftermath::default() };
        if stirred.is_empty() {
            return Ok(aftermath);
        }
        let recent = SessionDir::all(self.repo()).into_iter().take(8).flat_map(|(_, session)| session.calls());
        let calls: Vec<_> = recent.filter(|call| call.may_write()).collect();
        // The call that runs `donegate check` is always in flight, and is not at work itself.
        let has_company = in_background
            || calls.iter().any(|call| !call.runs_us && !call.background && call.overlaps(before.taken_at, u64::MAX));
        let named: BTreeSet<&String> = calls.iter().flat_map(|call| &call.writes).collect();
        let (known, declared, usual) =
            (self.known(), self.declared_outputs(), Globs::new(USUAL_OUTPUTS).unwrap_or_default());
        let mut learnt = Vec::new();
        for path in stirred {
            let was_code = || {
                before.untracked(&path).is_some()
                    && (integrity::is_source_path(&path) || integrity::is_test_path(&path))
            };
            let is_output = !named.contains(&path)
                && (known.outputs.contains_key(&path)
                    || declared.matches(&path)
                    || (!was_code() && (!has_company || usual.matches(&path))));
            match look.snapshot.untracked(&path) {
                Some(content) if is_output => {
                    aftermath.outputs.extend(before.untracked(&path).map(|_| path.clone()));
                    learnt.push((path, content.to_owned()));
                }
                // Made and removed again, or an output that the check cleared away.
                None if before.untracked(&path).is_none()
                    && !platform::path_in(&self.repo().root, &path).exists()
                    && !look.snapshot.is_uncommitted(&path)
                    && !before.is_uncommitted(&path)
                    && before.shares_base(&look.snapshot) => {}
                _ => aftermath.moved.push(path),
            }
        }
        if learnt.iter().any(|(path, content)| known.outputs.get(path) != Some(content)) {
            self.update_known(|known| known.outputs.extend(learnt));
        }
        Ok(aftermath)
    }

    fn declared_outputs(&self) -> Globs {
        let reports = self
            .config
            .checks
            .values()
            .flat_map(|check| check.report.iter().chain(check.coverage.as_ref().map(|coverage| &coverage.report)));
        Globs::new(reports.map(|report| format!("**/{}", report.trim_start_matches("./")))).unwrap_or_default()
    }
}
