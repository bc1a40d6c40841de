//! Finds files by glob on disk, where git would leave out the ignored ones.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Tree;
use crate::config::Globs;
use crate::{files, platform, text};

/// Folders of other people's files, which a pattern must name to be looked for in them.
const DEPENDENCY_FOLDERS: [&str; 8] =
    [".git", "node_modules", "target", ".venv", "venv", "__pycache__", ".tox", ".gradle"];
const MAX_VISITED: usize = 1_000_000;
/// How many names are read between the searches of a large tree, the shallowest first.
const NEAR_THE_ROOT: usize = 1500;
const LARGE_TREE: usize = 5000;
const SEARCH_VALID_NS: u64 = 600 * 1_000_000_000;

#[derive(Debug, Default)]
pub struct Found {
    /// In order.
    pub paths: Vec<String>,
    /// How many names had to be read.
    visited: usize,
    limit: usize,
}

/// The files that `globs` match. A pattern that could match anywhere is looked for in `near` and
/// the folders above it, and `depth` folders down from the root.
pub fn find_on_disk(root: &Path, globs: &Globs, near: &str, depth: usize) -> Found {
    find_within(root, globs, near, depth, MAX_VISITED)
}

/// The same, reading little more than `limit` names.
pub fn find_within(root: &Path, globs: &Globs, near: &str, depth: usize, limit: usize) -> Found {
    let mut found = Found { limit, ..Found::default() };
    let mut floats = false;
    for pattern in globs.sources().filter(|pattern| !pattern.starts_with('!')) {
        let anchored = pattern.trim_end_matches('/').contains('/');
        let names: Vec<&str> = pattern.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let fixed = names.iter().take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).count();
        floats |= !anchored || pattern.starts_with("**");
        if fixed > 0 {
            let is_deep = fixed == names.len() || pattern.contains("**") || pattern.ends_with('/');
            found.walk(root, &names[..fixed].join("/"), if is_deep { usize::MAX } else { names.len() - fixed }, globs);
        } else if anchored && !pattern.starts_with("**") {
            found.walk(root, "", if pattern.contains("**") { usize::MAX } else { names.len() }, globs);
        }
    }
    if floats {
        found.walk(root, "", depth.saturating_add(1), globs);
        let above = near.match_indices('/').map(|(end, _)| &near[..end]);
        above.chain((!near.is_empty()).then_some(near)).for_each(|folder| found.walk(root, folder, 1, globs));
    }
    found.paths.sort();
    found.paths.dedup();
    found
}

/// The last search of a large tree.
#[derive(Serialize, Deserialize)]
struct Search {
    at: u64,
    paths: Vec<String>,
}

impl Tree {
    /// The files that `globs` match at any depth. A large tree is searched to the bottom only now
    /// and then, and in between only near its root.
    pub fn find_anywhere(&self, globs: &Globs) -> Vec<String> {
        if globs.sources().all(|glob| glob.starts_with('!')) {
            return Vec::new();
        }
        let root = &self.repo.root;
        let memo = self.repo.tree_dir().join(format!("search-{}.json", text::fingerprint(format!("{globs:?}"), 12)));
        let mut paths =
            match files::read_json::<Search>(&memo).filter(|search| files::now() < search.at + SEARCH_VALID_NS) {
                Some(search) => [search.paths, find_within(root, globs, "", usize::MAX, NEAR_THE_ROOT).paths].concat(),
                None => {
                    let found = find_on_disk(root, globs, "", usize::MAX);
                    if found.visited > LARGE_TREE {
                        let _ = files::write_json(&memo, &Search { at: files::now(), paths: found.paths.clone() });
                    }
                    found.paths
                }
            };
        // Opening a named pipe would wait for ever.
        paths.retain(|path| platform::path_in(root, path).is_file());
        paths
    }
}

impl Found {
    fn walk(&mut self, root: &Path, start: &str, levels: usize, globs: &Globs) {
        if platform::path_in(root, start).is_file() && globs.matches(start) {
            self.paths.push(start.to_owned());
        }
        let mut pending = VecDeque::from([(start.to_owned(), levels)]);
        while let Some((folder, levels)) = pending.pop_front().filter(|_| self.visited < self.limit) {
            for entry in fs::read_dir(platform::path_in(root, &folder)).into_iter().flatten().flatten() {
                self.visited += 1;
                let name = platform::name_from_path(entry.file_name().as_ref());
                let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    self.paths.extend(globs.matches(&path).then_some(path));
                } else if levels > 1 && !DEPENDENCY_FOLDERS.contains(&name.as_str()) {
                    pending.push_back((path, levels - 1));
                }
            }
        }
    }
}
