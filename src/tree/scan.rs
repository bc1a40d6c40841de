//! A snapshot from a look at every file. Git says what is in the tree. It compares times by the
//! second and honours `assume-unchanged`, so we also reread each file written since the last scan.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::thread;

use serde::{Deserialize, Serialize};

use super::listing::Listing;
use super::snapshot::Base;
use super::{Git, Repo, Snapshot, Tree};
use crate::error::Result;
use crate::{files, platform};

/// A snapshot, and the files written after a given moment, even if they were put back as they were.
#[derive(Debug, Serialize, Deserialize)]
pub struct Look {
    pub snapshot: Snapshot,
    pub written: Vec<String>,
}

impl Look {
    pub(super) fn new(snapshot: Snapshot, written: &HashMap<String, u64>, since: u64) -> Self {
        Self {
            snapshot,
            written: written.iter().filter(|(_, at)| **at > since).map(|(path, _)| path.clone()).collect(),
        }
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub snapshot: Snapshot,
    /// When each file that was looked at closely was last written.
    pub written: HashMap<String, u64>,
    /// Ignored files, and ignored folders with a closing `/`, if they were asked for.
    pub ignored: HashSet<String>,
    /// Other repositories inside this one, which git does not enter. Each ends in `/`.
    pub nested: HashSet<String>,
    /// Files with hard links: they can be written through a name outside the tree.
    pub linked: BTreeSet<String>,
    pub repos: Vec<Repo>,
    candidates: BTreeSet<String>,
}

/// Whether a write stamped `changed_at` may have come after `moment`. File times lag the clock by
/// a tick, and by up to two seconds where the file system keeps no fractions.
pub(super) fn may_follow(changed_at: u64, moment: u64) -> bool {
    let lag = if changed_at.is_multiple_of(1_000_000_000) { 2_000_000_000 } else { 20_000_000 };
    changed_at.saturating_add(lag) >= moment
}

impl Tree {
    pub(super) fn scan(&self, previous: Option<&Snapshot>, since: u64, for_watcher: bool) -> Result<Scan> {
        let mut scan = Scan::default();
        scan.snapshot.taken_at = files::now();
        let since = since.min(previous.map_or(u64::MAX, |previous| previous.taken_at));
        let sweep = |base: &Base| self.listing(base).map(|listing| self.sweep(&listing, since));
        // The base seldom moves, so the sweep starts on the last one while git works.
        let (asked, early) = thread::scope(|scope| {
            let early = previous.map(|previous| scope.spawn(|| sweep(&previous.base)));
            (scan.ask_git(&self.repo, "", for_watcher), early.and_then(|sweeping| sweeping.join().ok()?.ok()))
        });
        asked?;
        let base = scan.snapshot.base.clone();
        let swept = match early.filter(|_| previous.is_some_and(|previous| previous.base == base)) {
            Some(swept) => swept,
            None if since < u64::MAX || for_watcher => sweep(&base)?,
            None => Swept::default(),
        };
        scan.linked = swept.linked;
        let mut candidates = std::mem::take(&mut scan.candidates);
        candidates.extend(swept.suspects);
        if candidates.is_empty() && previous.is_none_or(|previous| previous.delta.is_empty()) {
            return Ok(scan);
        }
        let listing = self.listing(&base)?;
        let earlier = previous.into_iter().flat_map(|previous| previous.delta.keys());
        candidates.extend(earlier.filter(|path| listing.get(path).is_some()).cloned());
        candidates.retain(|path| !self.reuse(previous, path, &listing, &mut scan));
        for (path, metadata) in self.refresh(&mut scan.snapshot, &listing, candidates.iter().map(String::as_str))? {
            scan.note(path, &metadata);
        }
        Ok(scan)
    }

    /// Takes over the last scan's entry for a file that has not been written since.
    fn reuse(&self, previous: Option<&Snapshot>, path: &str, listing: &Listing, scan: &mut Scan) -> bool {
        let Some((previous, delta)) = previous.and_then(|previous| Some((previous, previous.delta.get(path)?))) else {
            return false;
        };
        let Ok(metadata) = fs::symlink_metadata(platform::path_in(&self.repo.root, path)) else { return false };
        if platform::changed_at(&metadata) != delta.changed_at || may_follow(delta.changed_at, previous.taken_at) {
            return false;
        }
        scan.snapshot
            .set(path.to_owned(), super::snapshot::Delta { base: listing.get(path).cloned(), ..delta.clone() });
        scan.note(path, &metadata);
        true
    }

    fn sweep(&self, listing: &Listing, since: u64) -> Swept {
        let is_sparse = self.repo.git_dir.join("info/sparse-checkout").exists();
        let mut swept = Swept::default();
        let mut folders = platform::FolderCursor::new(&self.repo.root);
        for (path, _) in listing.entries() {
            match folders.stat(path) {
                Some((changed_at, is_linked)) => {
                    if may_follow(changed_at, since) {
                        swept.suspects.push(path.clone());
                    }
                    if is_linked {
                        swept.linked.insert(path.clone());
                    }
                }
                None if !is_sparse => swept.suspects.push(path.clone()),
                None => {}
            }
        }
        swept
    }
}

#[derive(Default)]
struct Swept {
    suspects: Vec<String>,
    linked: BTreeSet<String>,
}

impl Scan {
    pub fn note(&mut self, path: &str, metadata: &fs::Metadata) {
        self.written.insert(path.to_owned(), platform::changed_at(metadata));
        if platform::has_other_names(metadata) {
            self.linked.insert(path.to_owned());
        }
    }

    fn ask_git(&mut self, repo: &Repo, prefix: &str, with_ignored: bool) -> Result<()> {
        let ignored = if with_ignored { "--ignored=matching" } else { "--ignored=no" };
        let status = [
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "-uall",
            "--no-renames",
            "--ignore-submodules=all",
            ignored,
        ];
        for record in Git::new(&repo.root).records(&status, b"")? {
            let field = |index: usize| format!("{prefix}{}", record.splitn(index + 1, ' ').last().unwrap_or(""));
            if let Some(commit) = record.strip_prefix("# branch.oid ") {
                self.snapshot.base.0.insert(prefix.to_owned(), commit.replace("(initial)", ""));
            }
            match record.as_bytes()[0] {
                b'1' => self.candidates.insert(field(8)),
                b'u' => self.candidates.insert(field(10)),
                b'?' if record.ends_with('/') => self.nested.insert(field(1)),
                b'?' => self.candidates.insert(field(1)),
                b'!' => self.ignored.insert(field(1)),
                _ => false,
            };
        }
        self.repos.push(repo.clone());
        for path in repo.submodule_paths() {
            let inner = format!("{prefix}{path}/");
            match Repo::at(&repo.root.join(&path)).filter(|submodule| !is_symlink(&submodule.root)) {
                Some(submodule) => self.ask_git(&submodule, &inner, with_ignored)?,
                None if fs::read_dir(repo.root.join(&path)).is_ok_and(|mut entries| entries.next().is_none()) => {
                    _ = self.nested.insert(inner)
                }
                None => {}
            }
        }
        Ok(())
    }
}

fn is_symlink(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_symlink())
}
