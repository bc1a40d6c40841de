//! Folders as root-relative strings, and the folders that workspace globs name.

pub use crate::text::folder as parent;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Folders that no wildcard enters.
const INSTALLED: [&str; 3] = ["node_modules", "bower_components", "__pycache__"];
/// Folders that `**` does not enter either.
const NOT_SOURCE: [&str; 2] = ["vendor", "testdata"];
/// Files that mark their folder as a build cache or a virtual environment.
const GENERATED_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// Where `relative` leads from `dir`, unless that is out of the repository.
pub fn resolve(dir: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut names = Vec::new();
    for name in dir.split('/').chain(relative.split(['/', '\\'])) {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// `dir`, then each folder above it, up to the root.
pub fn ancestors(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

/// `path` as seen from `dir`, if it is `dir` or lies in it.
pub fn within<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir)?;
    if dir.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The names of all that is in `folder` and is not a folder.
pub fn files_in(folder: &Path) -> Vec<String> {
    names_in(folder, false).collect()
}

fn names_in(folder: &Path, folders: bool) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_type().is_ok_and(|kind| kind.is_dir() == folders))
        .filter_map(|entry| entry.file_name().into_string().ok())
}

/// The folders that `globs`, written in `base`, name. Unlike in a path glob, a match does not take in the
/// folders below it: that is how workspaces list their members. `!` takes folders out, with all below them.
pub fn expand(root: &Path, base: &str, globs: &[String]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for glob in globs.iter().map(|glob| glob.trim()) {
        let Some(pattern) = resolve(base, glob.trim_start_matches(['!', '/'])) else { continue };
        if glob.starts_with('!') {
            found.retain(|dir: &String| !ancestors(dir).any(|dir| fast_glob::glob_match(&pattern, dir)));
            continue;
        }
        if root.join(&pattern).is_dir() {
            found.insert(pattern);
            continue;
        }
        let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else { continue };
        let depth = (!pattern.contains("**")).then(|| pattern[wildcard..].split('/').count());
        let candidates = below(root, parent(&pattern[..wildcard]), depth, |_| true);
        found.extend(candidates.into_iter().filter(|dir| fast_glob::glob_match(&pattern, dir)));
    }
    found
}

/// The folders below `top` that may hold sources and that `enter` accepts. Links are not followed.
pub fn below(root: &Path, top: &str, depth: Option<usize>, enter: impl Fn(&str) -> bool) -> Vec<String> {
    let mut found = Vec::new();
    let mut waiting = vec![(top.to_owned(), 1)];
    while let Some((dir, level)) = waiting.pop() {
        for name in names_in(&root.join(&dir), true) {
            let inner = join(&dir, &name);
            let is_generated = || GENERATED_MARKS.iter().any(|mark| root.join(&inner).join(mark).exists());
            let is_foreign = INSTALLED.contains(&&*name) || (depth.is_none() && NOT_SOURCE.contains(&&*name));
            if name.starts_with('.') || is_foreign || is_generated() || !enter(&inner) {
                continue;
            }
            if depth.is_none_or(|depth| level < depth) {
                waiting.push((inner.clone(), level + 1));
            }
            found.push(inner);
        }
    }
    found
}
