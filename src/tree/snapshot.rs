//! The state of every file, held as commits plus the paths that differ from them, so that comparing
//! and keying cost what changed and not what exists.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Tree;
use crate::error::Result;
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub mode: u32,
    /// Git's id for the content.
    pub oid: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Delta {
    pub base: Option<Entry>,
    pub now: Option<Entry>,
    /// When the file was last written; 0 if it is gone.
    pub changed_at: u64,
}

/// The commit of the repository, under the prefix "", and of each checked-out submodule, under
/// "path/". A repository with no commit has "".
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base(pub BTreeMap<String, String>);

impl Base {
    pub(super) fn id(&self) -> String {
        text::fingerprint(format!("{:?}", self.0), 32)
    }

    /// The prefix of the repository that holds `path`.
    pub(super) fn prefix_of(&self, path: &str) -> &str {
        self.0.keys().rev().find(|prefix| path.starts_with(*prefix) && path != *prefix).map_or("", String::as_str)
    }

    /// `paths` by the prefix of their repository.
    pub(super) fn group<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> BTreeMap<&str, Vec<&'a str>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        paths.into_iter().for_each(|path| groups.entry(self.prefix_of(path)).or_default().push(path));
        groups
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) base: Base,
    pub(super) delta: BTreeMap<String, Delta>,
    /// No write before this moment is missing.
    pub taken_at: u64,
}

impl Snapshot {
    /// The commit that is checked out, if there is one.
    pub fn head(&self) -> Option<&str> {
        self.base.0.get("").map(String::as_str).filter(|commit| !commit.is_empty())
    }

    /// Whether `path` differs from the commit.
    pub fn is_uncommitted(&self, path: &str) -> bool {
        self.delta.contains_key(path)
    }

    /// Whether `path` is here only as an ignored file that a check depends on.
    pub fn is_ignored(&self, path: &str) -> bool {
        self.delta
            .get(path)
            .and_then(|delta| delta.now.as_ref())
            .is_some_and(|entry| entry.mode == super::hashing::IGNORED)
    }

    /// The content id of a file that the commit lacks.
    pub fn untracked(&self, path: &str) -> Option<&str> {
        self.delta.get(path).filter(|delta| delta.base.is_none())?.now.as_ref().map(|entry| entry.oid.as_str())
    }

    /// The files that differ from the commit, each with its content id, which is empty if it is deleted.
    pub fn uncommitted(&self) -> impl Iterator<Item = (&str, &str)> {
        self.delta.iter().map(|(path, delta)| (path.as_str(), delta.now.as_ref().map_or("", |entry| &entry.oid)))
    }

    /// Those of them that were seen in the work tree, and not merely restated against a later commit.
    pub fn written(&self) -> impl Iterator<Item = (&str, &str)> {
        self.uncommitted().filter(|(path, _)| self.delta[*path].changed_at != 0)
    }

    /// Leaves out the files that the commit lacks and `unwanted(path, content id)` picks.
    pub fn drop_untracked(&mut self, mut unwanted: impl FnMut(&str, &str) -> bool) {
        self.delta
            .retain(|path, delta| !matches!((&delta.base, &delta.now), (None, Some(now)) if unwanted(path, &now.oid)));
    }

    /// Leaves out a file that the commit lacks.
    pub fn forget(&mut self, path: &str) {
        if self.untracked(path).is_some() {
            self.delta.remove(path);
        }
    }

    /// Forgets how the files that `wanted` does not pick differ from the commit.
    pub fn narrow(&mut self, wanted: impl Fn(&str) -> bool) {
        self.delta.retain(|path, _| wanted(path));
    }

    pub fn shares_base(&self, other: &Self) -> bool {
        self.base == other.base
    }

    pub(super) fn set(&mut self, path: String, delta: Delta) {
        if delta.base == delta.now {
            self.delta.remove(&path);
        } else {
            self.delta.insert(path, delta);
        }
    }

    /// What `path` holds here, given that it differs from the base here or in `other`.
    pub(super) fn entry<'a>(&'a self, path: &str, other: &'a Self) -> Option<&'a Entry> {
        match self.delta.get(path) {
            Some(delta) => delta.now.as_ref(),
            None => other.delta.get(path)?.base.as_ref(),
        }
    }

    /// The paths that differ from `other`, which has the same base.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        debug_assert_eq!(self.base, other.base);
        let paths: BTreeSet<&String> = self.delta.keys().chain(other.delta.keys()).collect();
        paths.into_iter().filter(|path| self.entry(path, other) != other.entry(path, self)).cloned().collect()
    }

    /// Takes the state of `paths` from `other`, which has the same base.
    pub fn adopt(&mut self, other: &Self, paths: &[String]) {
        debug_assert_eq!(self.base, other.base);
        for path in paths {
            match other.delta.get(path) {
                Some(delta) => self.delta.insert(path.clone(), delta.clone()),
                None => self.delta.remove(path),
            };
        }
    }
}

impl Tree {
    /// `snapshot` restated against the base of `onto`. Where the two bases differ in a path that
    /// `follows` picks, and the snapshot has no say of its own, the path moves with the base.
    pub(super) fn rebase(
        &self,
        snapshot: &Snapshot,
        onto: &Snapshot,
        follows: impl Fn(&str) -> bool,
    ) -> Result<Snapshot> {
        let mut rebased = Snapshot { base: onto.base.clone(), ..snapshot.clone() };
        if snapshot.base == onto.base {
            return Ok(rebased);
        }
        let (old, new) = (self.listing(&snapshot.base)?, self.listing(&onto.base)?);
        for (path, was, is) in old.differences(&new) {
            let own = snapshot.delta.get(path);
            let left_as_it_was = onto.delta.get(path).is_some_and(|delta| delta.now.as_ref() == was);
            if own.is_some() || left_as_it_was || !follows(path) {
                let now = own.map_or(was.cloned(), |delta| delta.now.clone());
                rebased.set(
                    path.to_owned(),
                    Delta { base: is.cloned(), now, changed_at: own.map_or(0, |delta| delta.changed_at) },
                );
            }
        }
        Ok(rebased)
    }

    /// The paths that differ between two snapshots, in order.
    pub fn differences(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<String>> {
        if before.base == after.base {
            return Ok(before.differences(after));
        }
        Ok(self.rebase(before, after, |_| false)?.differences(after))
    }

    /// Whether `path` has this content id in `snapshot`, or is absent if the id is empty.
    pub fn holds(&self, snapshot: &Snapshot, path: &str, content: &str) -> bool {
        let is_it = |entry: Option<&Entry>| entry.map_or("", |entry| &entry.oid) == content;
        match snapshot.delta.get(path) {
            Some(delta) => is_it(delta.now.as_ref()),
            None => self.listing(&snapshot.base).is_ok_and(|listing| is_it(listing.get(path))),
        }
    }

    /// Every file, in order.
    pub fn files(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let listing = self.listing(&snapshot.base)?;
        let kept = listing.iter().map(|(path, _)| path).filter(|path| !snapshot.delta.contains_key(*path));
        let edited = snapshot
            .delta
            .iter()
            .filter(|(path, delta)| delta.now.is_some() && !snapshot.is_ignored(path))
            .map(|(path, _)| path.as_str());
        let mut paths: Vec<String> = kept.chain(edited).map(String::from).collect();
        paths.sort();
        Ok(paths)
    }
}
