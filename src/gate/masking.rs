//! Gathers the secrets to mask, on first need: most gates print nothing.

use std::cell::LazyCell;
use std::fs;
use std::path::PathBuf;

use super::Gate;
use crate::checks::Outcome;
use crate::config::Globs;
use crate::secrets::{self, Secrets};
use crate::tree::{self, Repo, Tree};
use crate::{guard, platform, text};

/// A glob in the home folder may take in much more than keys. The smallest files are read first.
const MAX_HOME_ENTRIES: usize = 2_000;
const MAX_HOME_BYTES: u64 = 1 << 20;

impl Gate {
    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let declared = self.config.checks.values().flat_map(|check| check.env.clone());
            // A linked work tree lacks the ignored files of the main one, which its checks may still load.
            let main = self.repo().main_work_tree().map(Tree::new);
            let in_trees = [&self.tree].into_iter().chain(&main).flat_map(|tree| {
                tree.find_anywhere(self.no_read()).into_iter().map(|path| platform::path_in(&tree.repo.root, &path))
            });
            let files =
                in_trees.filter(|file| !guard::is_in_a_dot_env_folder(file)).chain(files_in_home(self.no_read()));
            let texts = files.filter_map(|file| text::read(&file).ok());
            // A development password is often the project's name, and masking that would garble every path.
            let paths = LazyCell::new(|| project_paths(self.repo()));
            Secrets::find(secrets::environment().chain(declared), texts)
                .except_words(|word| memchr::memmem::find(&paths, word.as_bytes()).is_some())
        })
    }

    pub fn mask(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.secrets().mask(text).into_owned() }
    }

    pub(super) fn masked(&self, mut outcome: Outcome) -> Outcome {
        outcome.mask(|text| *text = self.mask(text));
        outcome
    }
}

/// The root's path, the names in it, and git's index, which spells out the path of each tracked file.
fn project_paths(repo: &Repo) -> Vec<u8> {
    let in_root = fs::read_dir(&repo.root).into_iter().flatten().flatten();
    let names = in_root.flat_map(|entry| entry.path().into_os_string().into_encoded_bytes());
    let mut paths = fs::read(repo.git_dir.join("index")).unwrap_or_default();
    paths.extend(names);
    paths
}

/// The files of those `globs` that start with `~/`.
fn files_in_home(globs: &Globs) -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let from_home = globs.sources().filter_map(|glob| Globs::new([format!("/{}", glob.strip_prefix("~/")?)]).ok());
    let mut files: Vec<(u64, PathBuf)> = from_home
        .flat_map(|glob| tree::find_within(&home, &glob, "", 0, MAX_HOME_ENTRIES).paths)
        .filter(|name| globs.matches(&format!("~/{name}")))
        .map(|name| platform::path_in(&home, &name))
        .filter_map(|file| Some((file.metadata().ok().filter(|found| found.is_file())?.len(), file)))
        .collect();
    files.sort();
    files.dedup();
    let mut room = MAX_HOME_BYTES;
    let fits = |(size, file)| {
        room = room.checked_sub(size)?;
        Some(file)
    };
    files.into_iter().map_while(fits).collect()
}
