//! Finds a work tree and its git folders by reading files: the guard may start no process.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub struct Repo {
    /// The top of the work tree, with symlinks resolved.
    pub root: PathBuf,
    /// This work tree's own git folder.
    pub git_dir: PathBuf,
    /// The git folder that linked work trees share.
    pub common_dir: PathBuf,
}

impl Repo {
    /// The project that `start` lies in. Inside a submodule with no config of its
    /// own, that is the repository around it which has one.
    pub fn discover(start: &Path) -> Result<Self> {
        // An agent may have deleted the folder that it stands in.
        let start = start.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_else(|| start.to_owned());
        let mut around = start.ancestors().filter_map(Self::at);
        let nearest = around.next().ok_or_else(|| {
            Error::usage(format!("{} is not in a git repository", start.display()))
                .hint("go to your project, or run `git init`")
        })?;
        if nearest.is_linked() || nearest.is_gated() {
            return Ok(nearest);
        }
        Ok(around.find(|outer| outer.is_gated() && outer.declares_submodule(&nearest.root)).unwrap_or(nearest))
    }

    /// The repository whose work tree starts exactly at `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if fs::metadata(&dot_git).ok()?.is_dir() {
            return dot_git.join("HEAD").exists().then(|| Self {
                root: root.to_owned(),
                common_dir: dot_git.clone(),
                git_dir: dot_git,
            });
        }
        let pointer = text::read(&dot_git).ok()?;
        let git_dir = root.join(pointer.strip_prefix("gitdir:")?.trim()).canonicalize().ok()?;
        let common_dir = match text::read(&git_dir.join("commondir")) {
            Ok(relative) => git_dir.join(relative.trim()).canonicalize().ok()?,
            Err(_) => git_dir.clone(),
        };
        Some(Self { root: root.to_owned(), git_dir, common_dir })
    }

    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    fn is_gated(&self) -> bool {
        self.config_path().exists() || self.state_dir().exists()
    }

    fn declares_submodule(&self, inner: &Path) -> bool {
        self.submodule_paths().iter().any(|path| inner.starts_with(self.root.join(path)))
    }

    /// As `.gitmodules` lists them, checked out or not.
    pub(super) fn submodule_paths(&self) -> Vec<String> {
        let modules = text::read(&self.root.join(".gitmodules")).unwrap_or_default();
        let paths = modules.lines().filter_map(|line| line.trim().strip_prefix("path")?.trim_start().strip_prefix('='));
        let paths = paths.map(|path| path.trim().trim_matches('"').trim_end_matches('/').to_owned());
        paths.filter(|path| path.split('/').all(|name| !matches!(name, "" | "." | ".."))).collect()
    }

    /// `None` on a detached head.
    pub fn branch(&self) -> Option<String> {
        let head = text::read(&self.git_dir.join("HEAD")).ok()?;
        match head.trim().strip_prefix("ref: refs/heads/")? {
            // With reftables the file is a placeholder.
            ".invalid" => super::Git::new(&self.root).line(&["symbolic-ref", "--short", "-q", "HEAD"]).ok(),
            branch => Some(branch.to_owned()),
        }
    }

    /// The work tree that this linked one was added to.
    pub fn main_work_tree(&self) -> Option<Self> {
        Self::at(self.common_dir.parent().filter(|_| self.is_linked())?)
    }

    pub fn has_other_work_trees(&self) -> bool {
        self.common_dir.join("worktrees").exists()
    }

    /// Those that are still on disk.
    pub fn other_work_trees(&self) -> impl Iterator<Item = Self> {
        let linked =
            fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
                let dot_git = entry.path().join(text::read(&entry.path().join("gitdir")).ok()?.trim_end());
                Self::at(&dot_git.parent()?.canonicalize().ok()?)
            });
        linked.chain(self.main_work_tree()).filter(move |other| other != self && other.common_dir == self.common_dir)
    }

    pub fn config_path(&self) -> PathBuf {
        self.root.join(crate::config::FILE_NAME)
    }

    /// Where all of our state lives.
    pub fn state_dir(&self) -> PathBuf {
        self.common_dir.join("donegate")
    }

    /// The state that belongs to this work tree alone.
    pub fn tree_dir(&self) -> PathBuf {
        match self.git_dir.file_name().filter(|_| self.is_linked()) {
            Some(name) => self.state_dir().join("linked").join(name),
            None => self.state_dir().join("main"),
        }
    }
}
