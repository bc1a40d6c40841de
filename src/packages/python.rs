//! uv workspaces, and the path dependencies of uv and Poetry.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use toml::Value;

use super::folders::{self, ancestors, resolve};
use super::{Links, at, entries_at, member_globs, read_toml, strings_at};

const SHARED: [&str; 5] = ["pyproject.toml", "uv.lock", "uv.toml", "poetry.lock", ".python-version"];

/// The globs of the members, if `manifest` is a workspace's root.
pub fn workspace_globs(manifest: &Value) -> Option<Vec<String>> {
    at(manifest, &["tool", "uv", "workspace"]).map(member_globs)
}

/// The name that a requirement such as `My_Lib[extra]>=1` starts with, in its normal form.
pub fn distribution(requirement: &str) -> String {
    let mut names = requirement.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    names.next().unwrap_or_default().to_ascii_lowercase().replace(['_', '.'], "-")
}

pub(super) fn name(manifest: &Value) -> Option<String> {
    at(manifest, &["project", "name"]).or(at(manifest, &["tool", "poetry", "name"]))?.as_str().map(distribution)
}

/// The name of each dependency in a `pyproject.toml`, of every kind.
pub fn dependencies(manifest: &Value) -> Vec<String> {
    let lists = [&["project", "dependencies"][..], &["build-system", "requires"], &["tool", "uv", "dev-dependencies"]];
    let groups =
        [&["project", "optional-dependencies"][..], &["dependency-groups"], &["tool", "pdm", "dev-dependencies"]];
    let grouped = groups.iter().flat_map(|keys| entries_at(manifest, keys)).flat_map(|(_, list)| strings_at(list, &[]));
    let listed = lists.iter().flat_map(|keys| strings_at(manifest, keys));
    listed
        .chain(grouped)
        .chain(poetry_dependencies(manifest).map(|(name, _)| name.as_str()))
        .map(distribution)
        .collect()
}

fn poetry_dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let groups = entries_at(manifest, &["tool", "poetry", "group"]).map(|(_, group)| group);
    let scopes = groups.chain(at(manifest, &["tool", "poetry"]));
    scopes.flat_map(|scope| entries_at(scope, &["dependencies"]).chain(entries_at(scope, &["dev-dependencies"])))
}

/// Each dependency that is taken from a folder, with that folder.
fn local_sources(dir: &str, manifest: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for (name, source) in entries_at(manifest, &["tool", "uv", "sources"]).chain(poetry_dependencies(manifest)) {
        let choices = source.as_array().map_or(std::slice::from_ref(source), Vec::as_slice);
        let folders = choices.iter().filter_map(|choice| resolve(dir, choice.get("path")?.as_str()?));
        found.extend(folders.map(|folder| (distribution(name), folder)));
    }
    found
}

#[derive(Default)]
struct Workspace {
    by_name: HashMap<String, Vec<String>>,
    /// Members whose names cannot be read, so that any other may depend on them.
    unreadable: Vec<String>,
}

pub(super) struct Reader<'a> {
    root: &'a Path,
    matched: &'a BTreeSet<String>,
    manifests: HashMap<String, Option<Rc<Value>>>,
    workspaces: HashMap<String, Rc<Workspace>>,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path, matched: &'a BTreeSet<String>) -> Self {
        Self { root, matched, manifests: HashMap::new(), workspaces: HashMap::new() }
    }

    pub fn read(&mut self, dir: &str, links: &mut Links) {
        links.is_package = true;
        let is_top = |dir: &&str| self.manifest(dir).is_some_and(|manifest| workspace_globs(&manifest).is_some());
        let top = ancestors(dir).filter(is_top).last().unwrap_or("");
        links.share(self.root, top, &SHARED);
        let Some(manifest) = self.manifest(dir) else {
            links.in_doubt = true;
            return;
        };
        let workspace = self.workspace(top);
        let names = dependencies(&manifest);
        links.needs.extend(names.iter().filter_map(|name| workspace.by_name.get(name)).flatten().cloned());
        links.needs.extend(workspace.unreadable.iter().cloned());
        links.needs.extend(local_sources(dir, &manifest).into_iter().map(|(_, folder)| folder));
    }

    fn manifest(&mut self, dir: &str) -> Option<Rc<Value>> {
        let read = || read_toml(&self.root.join(dir).join("pyproject.toml")).map(Rc::new);
        self.manifests.entry(dir.to_owned()).or_insert_with(read).clone()
    }

    fn workspace(&mut self, top: &str) -> Rc<Workspace> {
        if let Some(known) = self.workspaces.get(top) {
            return known.clone();
        }
        let mut workspace = Workspace::default();
        let mut members = self.matched.clone();
        if let Some(manifest) = self.manifest(top) {
            members.insert(top.to_owned());
            members.extend(folders::expand(self.root, top, &workspace_globs(&manifest).unwrap_or_default()));
            for (name, folder) in local_sources(top, &manifest) {
                workspace.by_name.entry(name).or_default().push(folder);
            }
        }
        for member in members {
            if let Some(manifest) = self.manifest(&member) {
                if let Some(name) = name(&manifest) {
                    workspace.by_name.entry(name).or_default().push(member);
                }
            } else if self.root.join(&member).join("pyproject.toml").exists() {
                workspace.unreadable.push(member);
            }
        }
        self.workspaces.entry(top.to_owned()).or_insert(Rc::new(workspace)).clone()
    }
}
