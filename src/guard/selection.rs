//! Which files inside a folder a recursive program reaches. The disk is read only when a rule asks.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use regex::RegexBuilder;

use super::paths;
use crate::config::Globs;
use crate::text;

/// Folders of what tools install and cache. No rule is meant for them, and they hold most of a tree's files.
const NEVER_WALKED: [&str; 7] = [".git", "node_modules", ".venv", "venv", "target", "__pycache__", ".tox"];

/// The default is everything.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Selection {
    /// Where the globs start.
    pub base: PathBuf,
    /// If there are any, a file must match one.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub skips_hidden: bool,
    pub skips_ignored: bool,
    pub max_depth: Option<usize>,
    /// A regular expression that some line of the file must match.
    pub containing: Option<String>,
}

impl Selection {
    /// What ripgrep shows, which is behind each host's search tool.
    pub fn of_search_tool(folder: &Path, glob: Option<&str>, pattern: Option<&str>) -> Self {
        // Some of these tools ignore case unless they are told otherwise.
        let containing = pattern.map(|pattern| format!("(?i){pattern}"));
        let mut selection = Self { base: folder.into(), skips_ignored: true, containing, ..Self::default() };
        glob.into_iter().for_each(|glob| selection.add_search_glob(glob));
        selection
    }

    /// As in ripgrep, `!` excludes, and a glob that includes outranks the rules on hidden and ignored files.
    pub fn add_search_glob(&mut self, glob: &str) {
        match glob.strip_prefix('!') {
            Some(excluded) => self.exclude.push(excluded.into()),
            None => {
                self.include.push(glob.into());
                (self.skips_hidden, self.skips_ignored) = (false, false);
            }
        }
    }

    pub fn is_everything(&self) -> bool {
        *self == Self { base: self.base.clone(), ..Self::default() }
    }

    /// Whether a walk from `folder` takes in `file`, which lies inside it.
    pub fn takes(&self, file: &Path, folder: &Path, root: &Path) -> bool {
        let below = paths::relative(file, folder).unwrap_or_default();
        let name = paths::relative(file, &self.base).unwrap_or_else(|| below.clone());
        let matches = |glob: &String| Globs::new([glob]).is_ok_and(|glob| glob.matches(&name));
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
            && self.max_depth.is_none_or(|most| below.split('/').count() <= most)
            && !(self.skips_hidden && below.split('/').any(|part| part.starts_with('.')))
            && !(self.skips_ignored && is_ignored(file, root) && !is_ignored(folder, root))
            && self.containing.as_ref().is_none_or(|pattern| contains(file, pattern))
    }
}

/// In doubt, it does.
fn contains(file: &Path, pattern: &str) -> bool {
    let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
    // Opening a named pipe would wait for ever.
    let text = file.is_file().then(|| text::read(file).ok()).flatten();
    text.zip(regex.ok()).is_none_or(|(text, regex)| regex.is_match(&text))
}

/// By the `.gitignore` files between `root` and the path.
pub fn is_ignored(path: &Path, root: &Path) -> bool {
    let end = if path.is_dir() { "/" } else { "" };
    path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)).any(|folder| {
        let lines = text::read(&folder.join(".gitignore")).unwrap_or_default();
        let globs = lines.lines().filter(|line| !line.starts_with('#') && Globs::new([*line]).is_ok());
        let name = paths::relative(path, folder).unwrap_or_default() + end;
        Globs::new(globs).is_ok_and(|globs| globs.matches(&name))
    })
}

/// The folder that holds all that `glob` can match, from the root. Empty for a glob that floats.
pub fn fixed_part(glob: &str) -> PathBuf {
    let glob = glob.trim().trim_end_matches('/');
    let parts = glob.split('/').take_while(|part| glob.contains('/') && !part.contains(['*', '?', '[', '{', '\\']));
    parts.filter(|part| !matches!(*part, "" | ".")).collect()
}

/// The first answer of `test` for a file at or under `start`, nearest first. Each entry costs one of `budget`.
pub fn find_file<T>(start: &Path, budget: &mut usize, test: impl Fn(&Path) -> Option<T>) -> Option<T> {
    if start.is_file() {
        return test(start);
    }
    let mut folders = VecDeque::from([start.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            *budget = budget.checked_sub(1)?;
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if let Some(answer) = test(&entry.path()) {
                    return Some(answer);
                }
            } else if !NEVER_WALKED.iter().any(|name| entry.file_name() == *name) {
                folders.push_back(entry.path());
            }
        }
    }
    None
}
