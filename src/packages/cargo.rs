//! Cargo workspaces.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use toml::Value;

use super::folders::{self, ancestors, resolve};
use super::{Links, at, entries_at, member_globs, read_toml};

const SHARED: [&str; 5] = ["Cargo.toml", "Cargo.lock", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];
const DEPENDENCY_TABLES: [&str; 5] =
    ["dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies", "build_dependencies"];

/// The globs of the members, if `manifest` is a workspace's root.
pub fn workspace_globs(manifest: &Value) -> Option<Vec<String>> {
    manifest.get("workspace").map(member_globs)
}

pub(super) struct Reader<'a> {
    root: &'a Path,
    manifests: HashMap<String, Option<Rc<Value>>>,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, manifests: HashMap::new() }
    }

    pub fn read(&mut self, dir: &str, links: &mut Links) {
        links.is_package = true;
        let manifest = self.manifest(dir);
        let named = manifest.as_ref().and_then(|own| resolve(dir, at(own, &["package", "workspace"])?.as_str()?));
        let top = ancestors(named.as_deref().unwrap_or(dir))
            .find(|dir| self.manifest(dir).is_some_and(|manifest| manifest.get("workspace").is_some()))
            .unwrap_or(dir);
        links.share(self.root, top, &SHARED);
        let (Some(manifest), Some(workspace)) = (manifest, self.manifest(top)) else {
            links.in_doubt = true;
            return;
        };
        if manifest.get("package").is_none() {
            links.needs.extend(folders::expand(self.root, dir, &workspace_globs(&manifest).unwrap_or_default()));
        }
        let path_of = |dir: &str, dependency: &Value| resolve(dir, dependency.get("path")?.as_str()?);
        let scopes = entries_at(&manifest, &["target"]).map(|(_, scope)| scope).chain([&*manifest]);
        let tables = scopes.flat_map(|scope| DEPENDENCY_TABLES.map(|table| entries_at(scope, &[table])));
        for (key, dependency) in tables.flatten() {
            if dependency.get("workspace").is_none() {
                links.needs.extend(path_of(dir, dependency));
            } else if let Some(inherited) = at(&workspace, &["workspace", "dependencies", key]) {
                links.needs.extend(path_of(top, inherited));
            } else {
                links.in_doubt = true;
            }
        }
        // A patch also reaches a crate through its registry dependencies, which no manifest here shows.
        let patches = entries_at(&workspace, &["patch"]).flat_map(|(_, source)| entries_at(source, &[]));
        let patches = patches.chain(entries_at(&workspace, &["replace"]));
        links.needs.extend(patches.filter_map(|(_, patch)| path_of(top, patch)));
    }

    fn manifest(&mut self, dir: &str) -> Option<Rc<Value>> {
        let read = || read_toml(&self.root.join(dir).join("Cargo.toml")).map(Rc::new);
        self.manifests.entry(dir.to_owned()).or_insert_with(read).clone()
    }
}
