//! What commits say: a snapshot of one, and which content came from commits that a session did not make.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use serde::{Deserialize, Serialize};

use super::snapshot::Base;
use super::{Git, Repo, Snapshot, Tree};
use crate::error::{Error, Result};
use crate::{files, platform};

/// A moment in a repository's history, cheap enough for the guard to take.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HistoryMark {
    pub at: u64,
    /// The length of HEAD's reflog. Its times are whole seconds, too coarse to tell before from after.
    reflog_bytes: u64,
    /// The commits that the branches were at, if they were asked for. Any other local commit is new.
    #[serde(default)]
    branches: Option<Vec<String>>,
}

const MAX_BRANCHES: usize = 200;

struct Move {
    from: String,
    to: String,
    second: u64,
    action: String,
}

impl HistoryMark {
    pub fn now(repo: &Repo) -> Self {
        Self {
            at: files::now(),
            reflog_bytes: fs::metadata(repo.git_dir.join("logs/HEAD")).map_or(0, |log| log.len()),
            branches: None,
        }
    }

    /// The same with a question to git, which later spares us trusting commits' dates.
    pub fn with_branches(repo: &Repo) -> Self {
        let mark = Self::now(repo);
        let listed = Git::new(&repo.root).ask(&["for-each-ref", "--format=%(objectname)", "refs/heads"], b"").ok();
        let branches =
            listed.map(|listed| String::from_utf8_lossy(&listed).lines().map(String::from).collect::<Vec<_>>());
        Self { branches: branches.filter(|branches| branches.len() <= MAX_BRANCHES), ..mark }
    }

    fn second(&self) -> u64 {
        self.at / 1_000_000_000
    }

    /// How HEAD has moved since. `exact` is false for a submodule, whose reflog was not measured.
    fn moves(&self, repo: &Repo, exact: bool) -> Vec<Move> {
        let log = fs::read(repo.git_dir.join("logs/HEAD")).unwrap_or_default();
        let recent = log.get(self.reflog_bytes as usize..).filter(|_| exact).unwrap_or(&log);
        let parse = |line: &str| {
            let (header, action) = line.split_once('\t').unwrap_or((line, ""));
            let mut ids = header.split(' ');
            let second = header.rsplit(' ').nth(1)?.parse().ok()?;
            Some(Move { from: ids.next()?.into(), to: ids.next()?.into(), second, action: action.into() })
        };
        String::from_utf8_lossy(recent)
            .lines()
            .filter_map(parse)
            .filter(|step| exact || step.second >= self.second())
            .collect()
    }
}

impl Move {
    fn made_a_commit(&self) -> bool {
        let action = self.action.split(':').next().unwrap_or("");
        let replays = ["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)"];
        ["commit", "cherry-pick", "revert", "am"].iter().any(|verb| action.starts_with(verb))
            || replays.iter().any(|step| action.ends_with(step))
    }

    fn joined_two_histories(&self) -> bool {
        let is_plain =
            ["commit:", "commit (amend)", "commit (initial)"].iter().any(|verb| self.action.starts_with(verb));
        !is_plain && (self.made_a_commit() || self.action.contains(": Merge made by "))
    }
}

impl Tree {
    /// The commit that was checked out at `mark`, or that is now: the start of a session that we missed.
    pub fn committed(&self, now: &Snapshot, mark: Option<&HistoryMark>) -> Result<Snapshot> {
        let first_move = mark.and_then(|mark| mark.moves(&self.repo, true).into_iter().next());
        let commit = first_move.as_ref().map(|step| step.from.as_str()).or(now.head()).unwrap_or("");
        let commit = if commit.bytes().all(|digit| digit == b'0') { "" } else { commit };
        self.rebase(&self.at_commit(commit, &now.base), now, |_| false)
    }

    /// The commit `name`.
    pub fn named(&self, name: &str) -> Result<Snapshot> {
        let commit = Git::new(&self.repo.root).commit(name).ok_or_else(|| self.unknown_commit(name))?;
        Ok(self.at_commit(&commit, &Base::default()))
    }

    /// The commit that [`Tree::merge_base`] gave, with the submodules that `now` has checked out.
    pub fn forked_at(&self, commit: &str, now: &Snapshot) -> Snapshot {
        self.at_commit(commit, &now.base)
    }

    /// Where `head` branched from `name`.
    pub fn merge_base(&self, name: &str, head: &str) -> Result<String> {
        let git = Git::new(&self.repo.root);
        git.line(&["merge-base", "--end-of-options", name, head]).map_err(|_| {
            if let Some(unknown) = [name, head].into_iter().find(|name| git.commit(name).is_none()) {
                return self.unknown_commit(unknown);
            }
            let error = Error::usage(format!("`{name}` and `{head}` have no commit in common here"));
            if self.is_shallow() {
                error.hint(SHALLOW_HINT)
            } else {
                error.hint("name a branch that this one grew from")
            }
        })
    }

    fn is_shallow(&self) -> bool {
        self.repo.common_dir.join("shallow").exists()
    }

    fn unknown_commit(&self, name: &str) -> Error {
        let branch = name.strip_prefix("origin/").unwrap_or(name);
        let refspec = crate::exec::quote(&format!("{branch}:refs/remotes/origin/{branch}"));
        let fetch = format!("`git fetch{} origin {refspec}`", if self.is_shallow() { " --unshallow" } else { "" });
        let is_branch = !name.contains(['~', '^', '@', ':']) && !name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let hint = match self.is_shallow() {
            true if !is_branch => SHALLOW_HINT.into(),
            false if !is_branch => "check the spelling, or run `git fetch`".into(),
            true => format!("this clone is shallow: run {fetch}, or give actions/checkout `fetch-depth: 0`"),
            false => format!("check the spelling, or run {fetch} and name origin/{branch}"),
        };
        Error::usage(format!("`{name}` is not a commit in this repository")).hint(hint)
    }

    fn at_commit(&self, commit: &str, checked_out: &Base) -> Snapshot {
        let mut base = Base(BTreeMap::from([(String::new(), commit.to_owned())]));
        for (prefix, current) in checked_out.0.iter().filter(|(prefix, _)| !prefix.is_empty()) {
            let outer = base.prefix_of(prefix).to_owned();
            let pin = format!("{}:{}", base.0[&outer], prefix[outer.len()..].trim_end_matches('/'));
            let pinned =
                Git::new(&platform::path_in(&self.repo.root, &outer)).line(&["rev-parse", "-q", "--verify", &pin]).ok();
            let known = pinned.and_then(|pinned| Git::new(&platform::path_in(&self.repo.root, prefix)).commit(&pinned));
            base.0.insert(prefix.clone(), known.unwrap_or_else(|| current.clone()));
        }
        Snapshot { base, ..Snapshot::default() }
    }

    /// Restates `snapshots`, which share a base, against the base of `now`. Content that a pull or a
    /// branch switch brought goes into them too, so that it is no part of a change measured from them.
    pub fn follow_head(&self, snapshots: &mut [&mut Snapshot], now: &Snapshot, mark: &HistoryMark) -> Result<()> {
        let Some(old) = snapshots.first().map(|first| first.base.clone()).filter(|old| *old != now.base) else {
            return Ok(());
        };
        let mut own = HashSet::new();
        for (prefix, commit) in now.base.0.iter().filter(|(_, commit)| !commit.is_empty()) {
            if let Some(was) = old.0.get(prefix).filter(|was| *was != commit) {
                own.extend(
                    self.own_paths(prefix, was, commit, mark)?.into_iter().map(|path| format!("{prefix}{path}")),
                );
            }
        }
        for snapshot in snapshots {
            **snapshot = self.rebase(snapshot, now, |path| !own.contains(path))?;
        }
        Ok(())
    }

    /// Whether the way from `before` to `now` has a commit that a merge, a rebase or a cherry-pick made since `mark`.
    pub fn has_joined_histories(&self, before: &Snapshot, now: &Snapshot, mark: &HistoryMark) -> bool {
        let mut joins = mark.moves(&self.repo, true);
        joins.retain(Move::joined_two_histories);
        let Some((was, is)) = before.head().zip(now.head()).filter(|_| !joins.is_empty()) else { return false };
        let listed = Git::new(&self.repo.root).ask(&["rev-list", "--ignore-missing", is, "--not", was], b"");
        String::from_utf8_lossy(&listed.unwrap_or_default())
            .lines()
            .any(|commit| joins.iter().any(|step| step.to == commit))
    }

    /// The paths in those commits between `was` and `is` that were made on this machine since `mark`.
    fn own_paths(&self, prefix: &str, was: &str, is: &str, mark: &HistoryMark) -> Result<Vec<String>> {
        let root = platform::path_in(&self.repo.root, prefix);
        let git = Git::new(&root);
        let list = |options: &[&str]| -> Result<Vec<String>> {
            let arguments =
                [&["rev-list", "--ignore-missing", is, "--not"], &[was][..usize::from(!was.is_empty())], options]
                    .concat();
            Ok(String::from_utf8_lossy(&git.ask(&arguments, b"")?).lines().map(String::from).collect())
        };
        let moves = Repo::at(&root).map(|repo| mark.moves(&repo, prefix.is_empty())).unwrap_or_default();
        let made_here: HashSet<&str> =
            moves.iter().filter(|step| step.made_a_commit()).map(|step| step.to.as_str()).collect();
        // This reflog lacks the commits of other work trees, and those made with plumbing.
        let by_date = [format!("--max-age={}", mark.second() + 1)];
        let older =
            mark.branches.as_deref().filter(|_| prefix.is_empty()).unwrap_or(&by_date).iter().map(String::as_str);
        let mut commits = list(&["--remotes", "FETCH_HEAD"].into_iter().chain(older).collect::<Vec<_>>())?;
        commits.extend(list(&[])?.into_iter().filter(|commit| made_here.contains(commit.as_str())));
        if moves.is_empty() && commits.is_empty() {
            // No reflog is kept, so in doubt every recent commit is the session's.
            commits = list(&[&format!("--max-age={}", mark.second())])?;
        }
        let input: String = commits.iter().flat_map(|commit| [commit, "\n"]).collect();
        git.records(
            &["diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--no-commit-id", "--name-only", "--no-renames"],
            input.as_bytes(),
        )
    }
}

const SHALLOW_HINT: &str =
    "this clone is shallow: run `git fetch --unshallow origin`, or give actions/checkout `fetch-depth: 0`";
