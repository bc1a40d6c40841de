//! The difference between two snapshots, with the files' texts on demand.

use std::collections::HashMap;
use std::fs;

use super::hashing::{IGNORED, SYMLINK};
use super::snapshot::Entry;
use super::{Snapshot, Sources, Tree};
use crate::config::Globs;
use crate::error::Result;
use crate::text::{self, MAX_TEXT_BYTES};
use crate::{files, platform};

/// Of a larger uncommitted file we keep only the hash.
const MAX_KEPT_BYTES: u64 = 2 << 20;
const MAX_KEPT_TOTAL_BYTES: u64 = 64 << 20;

pub struct Change<'a> {
    tree: &'a Tree,
    before: Snapshot,
    after: &'a Snapshot,
    paths: Vec<String>,
    /// The later state is the work tree's, not a commit's.
    live: bool,
    no_read: &'a Globs,
}

impl Tree {
    /// From `before` to `after`, which is the work tree unless it came from [`Tree::named`].
    pub fn change<'a>(&'a self, before: &Snapshot, after: &'a Snapshot, no_read: &'a Globs) -> Result<Change<'a>> {
        let before = self.rebase(before, after, |_| false)?;
        let paths = before.differences(after);
        Ok(Change { tree: self, before, after, paths, live: after.taken_at != 0, no_read })
    }

    /// Keeps the text of the snapshot's uncommitted files, so that a later change can be read from it.
    pub fn keep_contents(&self, snapshot: &Snapshot, no_read: &Globs, mask: impl Fn(&str) -> String) {
        let mut room = MAX_KEPT_TOTAL_BYTES;
        for (path, delta) in snapshot.delta.iter().filter(|(path, _)| !no_read.matches(path)) {
            let Some(entry) = delta.now.as_ref().filter(|entry| !matches!(entry.mode, SYMLINK | IGNORED)) else {
                continue;
            };
            let (file, kept) = (platform::path_in(&self.repo.root, path), self.blobs_dir().join(&entry.oid));
            let Some((changed_at, size, _)) = platform::stamp(&file) else { continue };
            if changed_at != delta.changed_at || size > MAX_KEPT_BYTES.min(room) || kept.exists() {
                continue;
            }
            room -= size;
            if let Some(content) = fs::read(&file).ok().as_deref().and_then(as_text) {
                let _ = files::write(&kept, mask(&content).as_bytes());
            }
        }
    }
}

impl Change<'_> {
    /// Narrows the change to the paths that `wanted` picks.
    pub fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.paths).into_iter().partition(|path| wanted(path));
        self.before.adopt(self.after, &dropped);
        self.paths = kept;
    }

    pub fn contains(&self, path: &str) -> bool {
        self.paths.binary_search_by(|changed| changed.as_str().cmp(path)).is_ok()
    }

    /// For a changed path.
    pub fn was_deleted(&self, path: &str) -> bool {
        self.after.entry(path, &self.before).is_none()
    }

    /// For a changed path.
    pub fn was_added(&self, path: &str) -> bool {
        self.before.entry(path, self.after).is_none()
    }

    /// The files that moved with no other change: the old path, then the new.
    pub fn renames(&self) -> Vec<(&str, &str)> {
        let deleted = self.paths.iter().filter(|path| self.was_deleted(path));
        let mut by_content: HashMap<&str, &str> = deleted
            .filter_map(|path| Some((self.before.entry(path, self.after)?.oid.as_str(), path.as_str())))
            .collect();
        let added = self.paths.iter().filter(|path| self.was_added(path));
        added.filter_map(|path| Some((by_content.remove(self.content_id(path))?, path.as_str()))).collect()
    }

    /// Names what a changed path holds now.
    pub fn content_id(&self, path: &str) -> &str {
        self.after.entry(path, &self.before).map_or("deleted", |entry| &entry.oid)
    }

    /// When a changed path was last written; `None` if it was deleted.
    pub fn written_at(&self, path: &str) -> Option<u64> {
        let on_disk = || platform::stamp(&platform::path_in(&self.tree.repo.root, path)).map(|(at, ..)| at);
        self.after.delta.get(path).map(|delta| delta.changed_at).or_else(on_disk).filter(|_| !self.was_deleted(path))
    }

    /// Names the earlier state of the changed paths. With the later tree's key, it names the change.
    pub fn fingerprint(&self) -> String {
        let earlier: Vec<_> = self.paths.iter().map(|path| (path, self.before.entry(path, self.after))).collect();
        text::fingerprint(format!("{earlier:?}"), 32)
    }

    fn stored(&self, path: &str, entry: &Entry) -> Option<String> {
        if matches!(entry.mode, SYMLINK | IGNORED) || self.no_read.matches(path) {
            return None;
        }
        if let Ok(bytes) = fs::read(self.tree.blobs_dir().join(&entry.oid)) {
            return as_text(&bytes);
        }
        as_text(&self.tree.object(self.after.base.prefix_of(path), &entry.oid)?.content)
    }
}

impl Sources for Change<'_> {
    fn changed(&self) -> &[String] {
        &self.paths
    }

    fn files(&self) -> Vec<String> {
        self.tree.files(self.after).unwrap_or_default()
    }

    fn before(&self, path: &str) -> Option<String> {
        if self.contains(path) { self.stored(path, self.before.entry(path, self.after)?) } else { self.after(path) }
    }

    fn after(&self, path: &str) -> Option<String> {
        if !self.live {
            return self.stored(path, self.tree.listing(&self.after.base).ok()?.get(path)?);
        }
        // Paths may come from a model's answer, and must not lead out of the tree or to a secret.
        let file = platform::path_in(&self.tree.repo.root, path);
        let is_plain =
            path.split('/').all(|name| !matches!(name, "" | "." | ".." | ".git")) && file.canonicalize().ok()? == file;
        let metadata = fs::metadata(&file)
            .ok()
            .filter(|_| is_plain && !self.after.is_ignored(path) && !self.no_read.matches(path))?;
        (metadata.is_file() && metadata.len() <= MAX_TEXT_BYTES).then(|| as_text(&fs::read(&file).ok()?))?
    }
}

/// Git may store LF where the work tree has CRLF, which is no change to any line.
fn as_text(bytes: &[u8]) -> Option<String> {
    let content = text::decode(bytes);
    (!content.contains('\0')).then(|| content.replace("\r\n", "\n"))
}
