//! The packages of a monorepo and what each depends on, read from their manifests. No process is started.
//!
//! A dependency too many costs a run; one too few is a false green. So whatever cannot be read depends on everything.

pub(crate) mod cargo;
pub(crate) mod folders;
mod go;
pub(crate) mod node;
pub(crate) mod python;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use crate::error::{Error, Result};
use crate::text;
use crate::tree::Sources;
use folders::join;

/// Manifests that mark a package, but whose dependencies we do not read.
const OTHER_MANIFESTS: [&str; 8] =
    ["setup.py", "pom.xml", "build.gradle", "build.gradle.kts", "composer.json", "Gemfile", "mix.exs", "deno.json"];

/// All paths are relative to the root, and the root itself is `""`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Package {
    pub dir: String,
    /// The folders of all packages that it depends on, directly or not, for tests too, in the globs or outside them.
    pub needs: Vec<String>,
    /// The manifests and lock files of its workspace.
    pub shared_inputs: Vec<String>,
}

/// The packages in the folders that `globs` match, sorted by folder.
pub fn discover(root: &Path, globs: &[String]) -> Result<Vec<Package>> {
    let matched = folders::expand(root, "", globs);
    if matched.is_empty() {
        return Err(Error::usage(format!("`each` matches no folder: {}", text::list(globs, 5)))
            .hint("give the packages' folders from the repository's root, as in each = \"packages/*\""));
    }
    let mut graph = Graph::new(root, &matched);
    let mut found: Vec<(&String, Vec<String>)> = matched.iter().map(|dir| (dir, graph.parts(dir))).collect();
    if found.iter().any(|(_, parts)| !parts.is_empty()) {
        found.retain(|(_, parts)| !parts.is_empty());
    }
    let everything: Vec<&String> = found.iter().map(|(dir, _)| *dir).collect();
    Ok(found.iter().map(|(dir, parts)| graph.package(dir, parts, &everything)).collect())
}

/// The manifests in `change` that have lost their package's name. Dependents are found by that name,
/// so nothing leads to them any more.
pub fn renamed(change: &dyn Sources) -> Vec<String> {
    let is_renamed = |path: &&String| {
        let name_in: fn(&str) -> Option<String> = match text::file_name(path) {
            "package.json" => {
                |source| Some(serde_json::from_str::<serde_json::Value>(source).ok()?["name"].as_str()?.into())
            }
            "pyproject.toml" => |source| python::name(&toml::Value::Table(source.parse().ok()?)),
            "go.mod" => go::module_name,
            _ => return false,
        };
        let name = |source: Option<String>| name_in(&source?);
        name(change.before(path)).is_some_and(|old| Some(old) != name(change.after(path)))
    };
    change.changed().iter().filter(is_renamed).cloned().collect()
}

/// What the manifests in one folder say.
#[derive(Default)]
struct Links {
    is_package: bool,
    /// A manifest could not be read, so `needs` may lack anything.
    in_doubt: bool,
    needs: Vec<String>,
    shared_inputs: Vec<String>,
}

impl Links {
    fn share(&mut self, root: &Path, dir: &str, names: &[&str]) {
        self.shared_inputs.extend(names.iter().map(|name| join(dir, name)).filter(|path| root.join(path).is_file()));
    }
}

/// Reads each folder and workspace once, and only when it is reached.
struct Graph<'a> {
    root: &'a Path,
    matched: &'a BTreeSet<String>,
    links: HashMap<String, Rc<Links>>,
    node: node::Reader<'a>,
    cargo: cargo::Reader<'a>,
    go: go::Reader<'a>,
    python: python::Reader<'a>,
}

impl<'a> Graph<'a> {
    fn new(root: &'a Path, matched: &'a BTreeSet<String>) -> Self {
        Self {
            root,
            matched,
            links: HashMap::new(),
            node: node::Reader::new(root, matched),
            cargo: cargo::Reader::new(root),
            go: go::Reader::new(root),
            python: python::Reader::new(root, matched),
        }
    }

    fn links(&mut self, dir: &str) -> Rc<Links> {
        if let Some(known) = self.links.get(dir) {
            return known.clone();
        }
        let files = folders::files_in(&self.root.join(dir));
        let has = |name: &str| files.iter().any(|file| file == name);
        let mut links = Links::default();
        if has("package.json") {
            self.node.read(dir, &mut links);
        }
        if has("Cargo.toml") {
            self.cargo.read(dir, &mut links);
        }
        if has("pyproject.toml") {
            self.python.read(dir, &mut links);
        }
        self.go.read(dir, &files, &mut links);
        if !links.is_package && OTHER_MANIFESTS.into_iter().any(has) {
            (links.is_package, links.in_doubt) = (true, true);
        }
        self.links.entry(dir.to_owned()).or_insert(Rc::new(links)).clone()
    }

    /// The folders whose manifests make up the package at `dir`: itself, and in Go those that `./...` takes in.
    fn parts(&mut self, dir: &str) -> Vec<String> {
        let is_package = self.links(dir).is_package;
        let mut parts = self.go.packages_below(dir);
        if is_package {
            parts.push(dir.to_owned());
        } else if parts.iter().any(|part| self.matched.contains(part)) {
            // A mere parent of packages that get their own run.
            parts.clear();
        }
        parts
    }

    fn package(&mut self, dir: &str, parts: &[String], everything: &[&String]) -> Package {
        let mut reached: BTreeSet<String> = parts.iter().cloned().collect();
        let mut waiting = parts.to_vec();
        let mut shared_inputs = BTreeSet::new();
        let mut in_doubt = false;
        while let Some(next) = waiting.pop() {
            let links = self.links(&next);
            let first_doubt = links.in_doubt && !std::mem::replace(&mut in_doubt, true);
            let doubted = if first_doubt { everything } else { &[] };
            for need in links.needs.iter().chain(doubted.iter().copied()) {
                if !reached.contains(need) {
                    reached.insert(need.clone());
                    waiting.push(need.clone());
                }
            }
            shared_inputs.extend(links.shared_inputs.iter().cloned());
        }
        // Its other parts stay, since a file counts for the deepest folder that any package names.
        reached.remove(dir);
        Package {
            dir: dir.to_owned(),
            needs: reached.into_iter().collect(),
            shared_inputs: shared_inputs.into_iter().collect(),
        }
    }
}

/// The TOML file at `path`, if it can be read and parses.
pub(crate) fn read_toml(path: &Path) -> Option<toml::Value> {
    text::read(path).ok()?.parse().ok().map(toml::Value::Table)
}

/// The value under these nested keys.
pub(crate) fn at<'a>(value: &'a toml::Value, keys: &[&str]) -> Option<&'a toml::Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

/// The strings of the array under these nested keys.
pub(crate) fn strings_at<'a>(value: &'a toml::Value, keys: &[&str]) -> impl Iterator<Item = &'a str> + use<'a> {
    at(value, keys).and_then(toml::Value::as_array).into_iter().flatten().filter_map(toml::Value::as_str)
}

/// The entries of the table under these nested keys.
pub(crate) fn entries_at<'a>(
    value: &'a toml::Value,
    keys: &[&str],
) -> impl Iterator<Item = (&'a String, &'a toml::Value)> + use<'a> {
    at(value, keys).and_then(toml::Value::as_table).into_iter().flatten()
}

/// A Cargo or uv workspace's `members` and `exclude` as one list of globs.
fn member_globs(workspace: &toml::Value) -> Vec<String> {
    let excluded = strings_at(workspace, &["exclude"]).map(|glob| format!("!{glob}"));
    strings_at(workspace, &["members"]).map(String::from).chain(excluded).collect()
}

#[cfg(test)]
mod tests;
