//! Keeps a snapshot equal to what a scan would give. Events only narrow which paths to look at:
//! git still decides what is in the tree, and on any doubt we scan.

use std::collections::{BTreeSet, HashSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::{fs, mem};

use super::watches::{Notice, Watches};
use crate::error::Result;
use crate::tree::listing::Listing;
use crate::tree::scan::Scan;
use crate::tree::{Git, Look, Repo, Tree};
use crate::{files, platform, text};

/// A change to one of these can move any path in or out of the tree.
const RULE_FILES: [&str; 4] = [".gitignore", ".gitattributes", ".gitmodules", ".git"];
/// Past this many paths a scan is as quick, and the lists stay bounded.
const MAX_PENDING: usize = 100_000;

type Stamps = Vec<Option<(u64, u64, u64)>>;

pub struct Watcher<'a> {
    tree: &'a Tree,
    pub(super) watches: Watches,
    scan: Scan,
    files: BTreeSet<String>,
    folders: BTreeSet<String>,
    git_stirred: bool,
    in_doubt: bool,
    /// Git's files that name the commit or hold ignore rules, and how they stood at the last scan.
    git_files: (Vec<PathBuf>, Stamps),
    /// The same for the indexes, with the files that they add to the commit.
    indexes: (Stamps, BTreeSet<String>),
}

impl<'a> Watcher<'a> {
    pub fn start(tree: &'a Tree) -> Result<Self> {
        let memo = files::read_json(&tree.repo.tree_dir().join("scan.json"));
        let mut watcher = Self {
            tree,
            watches: Watches::new(&tree.repo.root, &tree.repo.git_dir)?,
            scan: tree.scan(memo.as_ref(), u64::MAX, true)?,
            files: BTreeSet::new(),
            folders: BTreeSet::new(),
            git_stirred: false,
            in_doubt: true,
            git_files: Default::default(),
            indexes: Default::default(),
        };
        watcher.watch_all()?;
        watcher.catch_up()?;
        Ok(watcher)
    }

    pub fn is_behind(&self) -> bool {
        self.in_doubt || self.git_stirred || !self.files.is_empty() || !self.folders.is_empty()
    }

    pub fn is_out_of_watches(&self) -> bool {
        self.watches.exhausted
    }

    pub fn look(&mut self, since: u64) -> Result<Look> {
        self.catch_up()?;
        Ok(Look::new(self.scan.snapshot.clone(), &self.scan.written, since))
    }

    pub fn read_events(&mut self) -> Result<()> {
        self.watches.drain(|notice| match notice {
            Notice::Doubt => self.in_doubt = true,
            Notice::Git => self.git_stirred = true,
            Notice::File(path) | Notice::Folder(path) if is_rule_file(&path) => self.in_doubt = true,
            Notice::File(path) => _ = self.files.insert(path),
            Notice::Folder(path) => _ = self.folders.insert(path),
        })?;
        if self.files.len() + self.folders.len() + self.scan.ignored.len() / 8 > MAX_PENDING {
            self.in_doubt = true;
        }
        if self.in_doubt {
            self.files.clear();
            self.folders.clear();
        }
        Ok(())
    }

    pub fn catch_up(&mut self) -> Result<()> {
        let began = files::now();
        self.read_events()?;
        self.git_stirred = false;
        if self.in_doubt || self.git_has_moved() || !self.update().unwrap_or(false) {
            self.rescan()?;
        }
        self.scan.snapshot.taken_at = began;
        Ok(())
    }

    fn rescan(&mut self) -> Result<()> {
        (self.files, self.folders) = Default::default();
        // Stamps come first, so that a move during the scan shows at the next look.
        let repos = self.scan.repos.clone();
        let git_files: Vec<PathBuf> = repos.iter().flat_map(git_files).collect();
        self.git_files = (git_files.clone(), stamps(git_files));
        self.indexes = (self.index_stamps(), self.staged_additions()?);
        self.scan_again()?;
        let newly_watched = self.watch_all()?;
        self.in_doubt = repos != self.scan.repos;
        if newly_watched {
            // Writes between the scan and the new watches gave no event.
            let ignored = self.scan.ignored.clone();
            self.scan_again()?;
            self.in_doubt |= ignored.iter().any(|path| path.ends_with('/') && !self.scan.ignored.contains(path));
        }
        Ok(())
    }

    fn scan_again(&mut self) -> Result<()> {
        let mut scan = self.tree.scan(Some(&self.scan.snapshot), u64::MAX, true)?;
        // No run lasts a day, so nobody asks about older writes.
        let horizon = files::now().saturating_sub(86_400 * 1_000_000_000);
        for (path, at) in self.scan.written.drain().filter(|(_, at)| *at > horizon) {
            scan.written.entry(path).or_insert(at);
        }
        self.scan = scan;
        Ok(())
    }

    /// Watches exactly the folders that can hold a file of the tree, and says whether any is new.
    fn watch_all(&mut self) -> Result<bool> {
        let listing = self.tree.listing(&self.scan.snapshot.base)?;
        let (mut wanted, mut pending, mut any_new) = (HashSet::new(), vec![String::new()], false);
        while let Some(folder) = pending.pop() {
            any_new |= self.watches.add(&folder)?;
            if !self.is_closed(&folder, &listing) {
                let inner = self
                    .entries(&folder)
                    .into_iter()
                    .filter(|path| path.ends_with('/') && !path.ends_with("/.git/") && path != ".git/");
                pending.extend(
                    inner.filter(|path| !self.scan.ignored.contains(path) || listing.under(path).next().is_some()),
                );
            }
            wanted.insert(folder);
        }
        self.watches.remove("", |folder| !wanted.contains(folder));
        Ok(any_new)
    }

    /// Whether it is another repository's, and so holds nothing of ours.
    fn is_closed(&self, folder: &str, listing: &Listing) -> bool {
        self.scan.nested.contains(folder) && listing.under(folder).next().is_none()
    }

    fn entries(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(platform::path_in(&self.tree.repo.root, folder)).into_iter().flatten().flatten();
        let name = |entry: fs::DirEntry| {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            format!("{folder}{}{slash}", platform::name_from_path(entry.file_name().as_ref()))
        };
        entries.map(name).collect()
    }

    /// Looks at the pending paths alone. False if that is not enough.
    fn update(&mut self) -> Result<bool> {
        let listing = self.tree.listing(&self.scan.snapshot.base)?;
        let (mut paths, mut folders) = (mem::take(&mut self.files), mem::take(&mut self.folders));
        let is_foreign =
            |path: &String| self.is_closed(path.trim_end_matches('/').trim_end_matches(|c| c != '/'), &listing);
        paths.retain(|path| !is_foreign(path));
        folders.retain(|path| !is_foreign(path));
        for folder in &folders {
            let holds = |other: &String| other.starts_with(folder);
            if self.scan.snapshot.base.0.keys().any(holds)
                || self.scan.nested.iter().any(holds)
                || self.indexes.1.iter().any(holds)
            {
                return Ok(false);
            }
            self.watches.remove(folder, |_| true);
            let edited =
                self.scan.snapshot.delta.range(folder.clone()..).map(|(path, _)| path).take_while(|path| holds(path));
            paths.extend(listing.under(folder).map(String::from).chain(edited.cloned()));
        }
        if !folders.is_empty() && self.tree.repo.git_dir.join("info/sparse-checkout").exists() {
            return Ok(false);
        }
        while !folders.is_empty() {
            folders.retain(|folder| {
                fs::symlink_metadata(self.place(folder.trim_end_matches('/'))).is_ok_and(|found| found.is_dir())
            });
            self.learn_ignored(folders.iter().filter(|folder| listing.under(folder).next().is_none()))?;
            for folder in mem::take(&mut folders) {
                if self.scan.ignored.contains(&folder) && listing.under(&folder).next().is_none() {
                    continue;
                }
                self.watches.add(&folder)?;
                for path in self.entries(&folder) {
                    if path.trim_end_matches('/').ends_with("/.git") {
                        return Ok(false);
                    }
                    if path.ends_with('/') { &mut folders } else { &mut paths }.insert(path);
                }
            }
            // The rules that ignored a path here may have left with the folder that held them.
            self.scan.ignored.retain(|ignored| !folders.contains(ignored) && !paths.contains(ignored));
        }
        paths.extend(self.scan.linked.iter().filter(|path| self.may_have_been_written(path)).cloned());
        let is_known = |path: &String| {
            listing.get(path).is_some() || self.scan.snapshot.is_uncommitted(path) || self.indexes.1.contains(path)
        };
        let (mut paths, mut strangers): (BTreeSet<_>, BTreeSet<_>) = paths.into_iter().partition(is_known);
        strangers.retain(|path| fs::symlink_metadata(self.place(path)).is_ok_and(|found| !found.is_dir()));
        self.learn_ignored(strangers.iter())?;
        paths.extend(strangers.into_iter().filter(|path| !self.scan.ignored.contains(path)));
        for (path, metadata) in
            self.tree.refresh(&mut self.scan.snapshot, &listing, paths.iter().map(String::as_str))?
        {
            self.scan.note(path, &metadata);
        }
        Ok(true)
    }

    fn place(&self, path: &str) -> PathBuf {
        platform::path_in(&self.tree.repo.root, path)
    }

    fn may_have_been_written(&self, path: &str) -> bool {
        platform::stamp(&self.place(path))
            .is_some_and(|(at, ..)| crate::tree::scan::may_follow(at, self.scan.snapshot.taken_at))
    }

    fn learn_ignored<'p>(&mut self, paths: impl Iterator<Item = &'p String>) -> Result<()> {
        let unknown = paths.filter(|path| !self.scan.ignored.contains(*path)).map(String::as_str);
        let mut ignored = Vec::new();
        for (prefix, paths) in self.scan.snapshot.base.group(unknown) {
            // With its closing slash git would take "logs/" for a match of "logs/*".
            let names = paths.iter().map(|path| path[prefix.len()..].trim_end_matches('/'));
            let answer: HashSet<String> = Git::new(&self.place(prefix)).ignored(names)?.into_iter().collect();
            ignored.extend(
                paths
                    .into_iter()
                    .filter(|path| answer.contains(path[prefix.len()..].trim_end_matches('/')))
                    .map(String::from),
            );
        }
        self.scan.ignored.extend(ignored);
        Ok(())
    }

    fn git_has_moved(&mut self) -> bool {
        if stamps(self.git_files.0.iter().cloned()) != self.git_files.1 {
            return true;
        }
        // Any `git status` may rewrite the index. That matters only if it adds or drops a file.
        let now = self.index_stamps();
        mem::replace(&mut self.indexes.0, now) != self.indexes.0
            && self.staged_additions().ok().as_ref() != Some(&self.indexes.1)
    }

    fn index_stamps(&self) -> Stamps {
        stamps(self.scan.repos.iter().map(|repo| repo.git_dir.join("index")))
    }

    fn staged_additions(&self) -> Result<BTreeSet<String>> {
        let mut added = BTreeSet::new();
        for (prefix, commit) in
            self.scan.snapshot.base.0.iter().filter(|(prefix, _)| Repo::at(&self.place(prefix)).is_some())
        {
            let against_commit =
                ["diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=ADU", commit];
            let question = if commit.is_empty() { &["ls-files", "-z"][..] } else { &against_commit };
            added.extend(
                Git::new(&self.place(prefix)).records(question, b"")?.into_iter().map(|path| format!("{prefix}{path}")),
            );
        }
        Ok(added)
    }
}

impl AsFd for Watcher<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.watches.as_fd()
    }
}

fn is_rule_file(path: &str) -> bool {
    RULE_FILES.contains(&text::file_name(path.trim_end_matches('/')))
}

fn stamps(files: impl IntoIterator<Item = PathBuf>) -> Stamps {
    files.into_iter().map(|file| platform::stamp(&file)).collect()
}

fn git_files(repo: &Repo) -> Vec<PathBuf> {
    let own =
        ["HEAD", "config.worktree", "info/sparse-checkout", "reftable/tables.list"].map(|name| repo.git_dir.join(name));
    let shared = ["config", "packed-refs", "info/exclude", "info/attributes", "reftable/tables.list"]
        .map(|name| repo.common_dir.join(name));
    let head = text::read(&repo.git_dir.join("HEAD")).unwrap_or_default();
    let branch = head.trim().strip_prefix("ref: ").map(|name| repo.common_dir.join(name));
    let home = std::env::home_dir().unwrap_or_default();
    let settings = std::env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from).join("git");
    let excludes = Git::new(&repo.root)
        .line(&["config", "--path", "core.excludesFile"])
        .map_or(settings.join("ignore"), |path| repo.root.join(path));
    [home.join(".gitconfig"), settings.join("config"), excludes]
        .into_iter()
        .chain(own)
        .chain(shared)
        .chain(branch)
        .collect()
}
