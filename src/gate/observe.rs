//! The tree as the checks depend on it: what git sees, less the checks' own outputs, plus the ignored
//! files that `extra_inputs` names or an agent wrote.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Gate;
use super::stamps::Stamped;
use crate::config::Globs;
use crate::error::Result;
use crate::tree::{self, Snapshot};
use crate::{files, platform};

/// Never a project's own, whoever writes them.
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

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Known {
    /// What a check last left in each untracked file that it wrote. While the file holds that, it is an output.
    pub outputs: BTreeMap<String, String>,
    /// The same for `no_edit` files, which a build may write anew though no agent may.
    pub regenerated: BTreeMap<String, String>,
    /// The other files that were rewritten while checks ran.
    pub stamped: BTreeMap<String, Stamped>,
    /// Ignored files that tool calls have written.
    written: BTreeSet<String>,
    /// Git's word on whether a path is ignored, and the state of the main rule files when it gave it.
    ignored: BTreeMap<String, bool>,
    rules: Vec<Option<(u64, u64, u64)>>,
}

pub(super) struct Observed {
    pub snapshot: Snapshot,
    /// The files that were left out as outputs.
    pub outputs: Vec<String>,
}

pub(super) fn is_byproduct(path: &str) -> bool {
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

    pub(super) fn known(&self) -> Known {
        files::read_json(&self.known_path()).unwrap_or_default()
    }

    pub(super) fn update_known(&self, change: impl FnOnce(&mut Known)) -> Known {
        let _lock = files::lock(&self.known_path().with_extension("lock"));
        let mut known = self.known();
        change(&mut known);
        known.outputs.retain(|path, _| self.is_file(path));
        known.regenerated.retain(|path, _| self.is_file(path));
        known.written.retain(|path| self.is_file(path));
        known.ignored.retain(|path, _| self.is_file(path));
        let _ = files::write_json(&self.known_path(), &known);
        known
    }

    pub(super) fn is_file(&self, path: &str) -> bool {
        platform::path_in(&self.repo().root, path).symlink_metadata().is_ok_and(|found| !found.is_dir())
    }

    pub(super) fn observe(&self) -> Result<Observed> {
        Ok(self.observe_with(self.tree.snapshot()?, &BTreeSet::new()))
    }

    /// `written` are the paths that the session's tool calls name.
    pub(super) fn observe_with(&self, mut snapshot: Snapshot, written: &BTreeSet<&str>) -> Observed {
        let known = self.add_ignored_inputs(&mut snapshot, written);
        let mut outputs = Vec::new();
        snapshot.drop_untracked(|path, content| {
            let is_output = known.outputs.get(path).is_some_and(|left| left == content);
            outputs.extend(is_output.then(|| path.to_owned()));
            is_output || is_byproduct(path)
        });
        Observed { snapshot, outputs }
    }

    pub(super) fn add_ignored_inputs(&self, snapshot: &mut Snapshot, written: &BTreeSet<&str>) -> Known {
        let mut known = self.known();
        // A log that an agent sent some output to is read by no check.
        let may_be_read = |path: &&str| !path.ends_with(".log") && !path.starts_with(".claude/");
        let written: Vec<&str> = written
            .iter()
            .copied()
            .filter(may_be_read)
            .filter(|path| !snapshot.is_uncommitted(path) && self.is_file(path))
            .collect();
        let mut named = self.extra_input_files();
        named.retain(|path| !snapshot.is_uncommitted(path));
        if written.is_empty() && named.is_empty() && known.written.is_empty() {
            return known;
        }
        let rules = [self.repo().root.join(".gitignore"), self.repo().common_dir.join("info/exclude")]
            .map(|file| platform::stamp(&file));
        let candidates: BTreeSet<String> =
            written.iter().map(|path| path.to_string()).chain(named.iter().chain(&known.written).cloned()).collect();
        let strangers: Vec<&str> = candidates
            .iter()
            .filter(|path| (known.rules != rules || !known.ignored.contains_key(*path)) && self.is_file(path))
            .map(String::as_str)
            .collect();
        let is_unnoted = |path: &&str| known.ignored.get(*path) == Some(&true) && !known.written.contains(*path);
        if !strangers.is_empty() || written.iter().any(is_unnoted) {
            let ignored = self.tree.ignored(snapshot, &strangers);
            known = self.update_known(|known| {
                if std::mem::replace(&mut known.rules, rules.to_vec()) != rules {
                    known.ignored.clear();
                }
                known.ignored.extend(strangers.iter().map(|path| (path.to_string(), ignored.contains(*path))));
                known.written.extend(
                    written.iter().filter(|path| known.ignored.get(**path) == Some(&true)).map(|path| path.to_string()),
                );
            });
        }
        self.tree.add_ignored(
            snapshot,
            candidates.into_iter().filter(|path| known.ignored.get(path) == Some(&true)).collect(),
        );
        known
    }

    fn extra_input_files(&self) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        let distinct: BTreeMap<_, _> = self
            .config
            .checks
            .values()
            .filter(|check| !check.extra_inputs.is_empty())
            .map(|check| (format!("{:?}", (&check.extra_inputs, &check.dir)), check))
            .collect();
        for check in distinct.into_values() {
            found.extend(
                tree::find_on_disk(&self.repo().root, &check.extra_inputs, check.dir.as_deref().unwrap_or(""), 0).paths,
            );
            // A plain name such as `package.json` is not looked for further: builds leave copies of those.
            let is_roaming = |glob: &&str| {
                glob.starts_with('!') || glob.starts_with("**") || (glob.starts_with('*') && !glob.contains('/'))
            };
            let roaming = Globs::new(check.extra_inputs.sources().filter(is_roaming)).unwrap_or_default();
            found.extend(self.tree.find_anywhere(&roaming));
        }
        found
    }
}
