//! npm, pnpm, yarn and bun workspaces.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;
use yaml_rust2::YamlLoader;

use super::Links;
use super::folders::{self, ancestors, resolve};
use crate::text;

const SHARED: [&str; 10] = [
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-workspace.yaml",
    "pnpm-lock.yaml",
    "yarn.lock",
    ".yarnrc.yml",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
];
const DEPENDENCY_TABLES: [&str; 4] = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];

/// The `package.json` in `folder`, if it can be read and parses.
pub fn manifest(folder: &Path) -> Option<Value> {
    serde_json::from_str(&text::read(&folder.join("package.json")).ok()?).ok().filter(Value::is_object)
}

/// The `tsconfig.json` in `folder`, comments and all.
pub fn tsconfig(folder: &Path) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&text::read(&folder.join("tsconfig.json")).ok()?, &Default::default()).ok()
}

/// Each dependency's name and version, of every kind.
pub fn dependencies(manifest: &Value) -> impl Iterator<Item = (&str, &str)> {
    let entries = DEPENDENCY_TABLES.into_iter().filter_map(|table| manifest[table].as_object()).flatten();
    entries.map(|(name, version)| (name.as_str(), version.as_str().unwrap_or_default()))
}

/// The globs of the members, if `folder` is a workspace's root.
pub fn workspace_globs(folder: &Path) -> Option<Vec<String>> {
    let from_pnpm = || {
        let documents = YamlLoader::load_from_str(&text::read(&folder.join("pnpm-workspace.yaml")).ok()?).ok()?;
        Some(documents.first()?["packages"].as_vec()?.iter().filter_map(|glob| Some(glob.as_str()?.into())).collect())
    };
    from_pnpm().or_else(|| {
        let workspaces = &manifest(folder)?["workspaces"];
        let globs = workspaces.as_array().or(workspaces["packages"].as_array())?;
        Some(globs.iter().filter_map(|glob| Some(glob.as_str()?.into())).collect())
    })
}

#[derive(Default)]
struct Workspace {
    dir: String,
    by_name: HashMap<String, Vec<String>>,
    /// What any member may use: the root's own dependencies, and members whose names cannot be read.
    common: Vec<String>,
}

impl Workspace {
    fn needs(&self, dir: &str, manifest: &Value) -> Vec<String> {
        let mut needs = Vec::new();
        for (name, version) in dependencies(manifest) {
            let (protocol, target) = version.split_once(':').unwrap_or(("", version));
            if matches!(protocol, "file" | "link" | "portal") || target.starts_with('.') {
                needs.extend(resolve(dir, target));
            }
            // `workspace:other@*` and `npm:@scope/other@1` install another package under this name.
            let alias = target.rsplit_once('@').map_or(target, |(alias, _)| alias);
            needs.extend([name, alias].into_iter().filter_map(|name| self.by_name.get(name)).flatten().cloned());
        }
        needs
    }
}

pub(super) struct Reader<'a> {
    root: &'a Path,
    matched: &'a BTreeSet<String>,
    manifests: HashMap<String, Option<Rc<Value>>>,
    /// For each folder asked about, the workspace that it is the root of.
    workspaces: HashMap<String, Option<Rc<Workspace>>>,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path, matched: &'a BTreeSet<String>) -> Self {
        Self { root, matched, manifests: HashMap::new(), workspaces: HashMap::new() }
    }

    pub fn read(&mut self, dir: &str, links: &mut Links) {
        links.is_package = true;
        let above = ancestors(folders::parent(dir));
        let workspace = above.filter_map(|dir| self.workspace_at(dir)).next().unwrap_or_default();
        links.share(self.root, &workspace.dir, &SHARED);
        links.needs.extend(workspace.common.iter().cloned());
        links.needs.extend(self.typescript_projects(dir));
        match self.manifest(dir) {
            Some(manifest) => links.needs.extend(workspace.needs(dir, &manifest)),
            None => links.in_doubt = true,
        }
    }

    fn manifest(&mut self, dir: &str) -> Option<Rc<Value>> {
        self.manifests.entry(dir.to_owned()).or_insert_with(|| manifest(&self.root.join(dir)).map(Rc::new)).clone()
    }

    /// The repository's root always counts as one, so packages that only `each` groups still find each other.
    fn workspace_at(&mut self, dir: &str) -> Option<Rc<Workspace>> {
        if !self.workspaces.contains_key(dir) {
            let globs = workspace_globs(&self.root.join(dir)).or_else(|| dir.is_empty().then(Vec::new));
            let workspace = globs.map(|globs| Rc::new(self.load(dir, &globs)));
            self.workspaces.insert(dir.to_owned(), workspace);
        }
        self.workspaces[dir].clone()
    }

    fn load(&mut self, dir: &str, globs: &[String]) -> Workspace {
        let mut workspace = Workspace { dir: dir.to_owned(), ..Workspace::default() };
        let mut members = folders::expand(self.root, dir, globs);
        members.extend(self.matched.iter().cloned());
        for member in members {
            match self.manifest(&member).as_ref().map(|manifest| manifest["name"].as_str()) {
                Some(Some(name)) => workspace.by_name.entry(name.to_owned()).or_default().push(member),
                None if self.root.join(&member).join("package.json").exists() => workspace.common.push(member),
                _ => {}
            }
        }
        if let Some(manifest) = self.manifest(dir) {
            workspace.common.extend(workspace.needs(dir, &manifest));
        }
        workspace
    }

    /// The packages that `tsconfig.json` reaches by path, which `package.json` need not name.
    fn typescript_projects(&self, dir: &str) -> Vec<String> {
        let Some(config) = tsconfig(&self.root.join(dir)) else { return Vec::new() };
        let references = config["references"].as_array().into_iter().flatten().map(|reference| &reference["path"]);
        let aliases = config["compilerOptions"]["paths"].as_object().into_iter().flat_map(|paths| paths.values());
        let paths = references.chain(aliases.filter_map(Value::as_array).flatten()).chain([&config["extends"]]);
        let package_of = |path: String| {
            let mut around = ancestors(&path).filter(|outer| folders::within(outer, dir).is_none());
            around.find(|outer| self.root.join(outer).join("package.json").exists()).map(String::from)
        };
        paths.filter_map(|path| package_of(resolve(dir, path.as_str()?)?)).collect()
    }
}
