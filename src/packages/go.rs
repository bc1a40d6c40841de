//! Go modules, and the packages in them, by their imports: under `go.work` an import needs no `require`.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use super::Links;
use super::folders::{self, ancestors, resolve, within};
use crate::text;

/// Nearly every file's imports end within this many bytes, and generated files can be huge.
const HEAD_BYTES: u64 = 4096;

struct Module {
    /// The import path and folder of itself and of each module that it takes from this repository.
    local: Vec<(String, String)>,
    /// What its `go.mod` says.
    links: Links,
}

pub(super) struct Reader<'a> {
    root: &'a Path,
    /// For each folder asked about, the module that it is the root of.
    modules: HashMap<String, Option<Rc<Module>>>,
    /// The import path that each folder's `go.mod` declares.
    names: HashMap<String, Option<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, modules: HashMap::new(), names: HashMap::new() }
    }

    pub fn read(&mut self, dir: &str, files: &[String], links: &mut Links) {
        let is_module = files.iter().any(|file| file == "go.mod");
        let sources: Vec<&String> = files.iter().filter(|file| is_source(file)).collect();
        if !is_module && sources.is_empty() {
            return;
        }
        links.is_package = true;
        let Some(module) = self.module_around(dir) else { return };
        links.in_doubt |= module.links.in_doubt;
        links.shared_inputs.extend(module.links.shared_inputs.iter().cloned());
        if is_module {
            links.needs.extend(module.links.needs.iter().cloned());
        }
        for source in sources {
            let Some(imports) = imports_of(&self.root.join(dir).join(source)) else {
                links.in_doubt = true;
                continue;
            };
            for import in imports {
                let providers = module.local.iter().filter_map(|(name, dir)| Some((dir, within(name, &import)?)));
                let Some((provider, rest)) = providers.min_by_key(|(_, rest)| rest.len()) else { continue };
                links.needs.extend(resolve(provider, rest));
                if within(provider, dir).is_none() {
                    links.needs.push(provider.clone());
                }
            }
        }
    }

    /// The folders below `dir` with Go sources of the same module.
    pub fn packages_below(&mut self, dir: &str) -> Vec<String> {
        if self.module_around(dir).is_none() {
            return Vec::new();
        }
        let mut found = folders::below(self.root, dir, None, |inner| !self.root.join(inner).join("go.mod").exists());
        found.retain(|inner| folders::files_in(&self.root.join(inner)).iter().any(|file| is_source(file)));
        found
    }

    fn module_around(&mut self, dir: &str) -> Option<Rc<Module>> {
        ancestors(dir).find_map(|dir| {
            if !self.modules.contains_key(dir) {
                let module = self.load(dir).map(Rc::new);
                self.modules.insert(dir.to_owned(), module);
            }
            self.modules[dir].clone()
        })
    }

    fn load(&mut self, dir: &str) -> Option<Module> {
        let root = self.root;
        let read = |dir: &str, name: &str| text::read(&root.join(dir).join(name)).ok();
        let manifest = read(dir, "go.mod")?;
        let mut links = Links::default();
        links.share(root, dir, &["go.mod", "go.sum"]);
        let mut local = replacements(dir, &manifest);
        let mut used = vec![dir.to_owned()];
        if let Some((top, work)) = ancestors(dir).find_map(|top| Some((top, read(top, "go.work")?))) {
            links.share(root, top, &["go.work", "go.work.sum"]);
            local.extend(replacements(top, &work));
            used.extend(directives(&work, "use").iter().filter_map(|words| resolve(top, words.first()?)));
        }
        for folder in used {
            let declared = || module_name(&read(&folder, "go.mod")?);
            match self.names.entry(folder.clone()).or_insert_with(declared) {
                Some(name) => local.push((name.clone(), folder)),
                None => links.in_doubt = true,
            }
        }
        for required in directives(&manifest, "require") {
            let providers = local.iter().filter(|(name, _)| required.first() == Some(&name.as_str()));
            links.needs.extend(providers.map(|(_, folder)| folder.clone()));
        }
        Some(Module { local, links })
    }
}

pub(super) fn module_name(manifest: &str) -> Option<String> {
    Some(directives(manifest, "module").first()?.first()?.to_string())
}

fn is_source(name: &str) -> bool {
    name.ends_with(".go") && !name.starts_with(['.', '_'])
}

/// The arguments of each `verb` line in a `go.mod` or `go.work`, blocks included.
fn directives<'a>(source: &'a str, verb: &str) -> Vec<Vec<&'a str>> {
    let (mut found, mut block) = (Vec::new(), None);
    for line in source.lines().map(|line| line.split("//").next().unwrap_or_default().trim()) {
        let words = line.split([' ', '\t', '(', ')']).map(|word| word.trim_matches(['"', '`']));
        let mut words = words.filter(|word| !word.is_empty());
        let own_verb = block.or_else(|| words.next());
        let arguments: Vec<&str> = words.collect();
        if own_verb == Some(verb) && !arguments.is_empty() {
            found.push(arguments);
        }
        if line.ends_with(['(', ')']) {
            block = own_verb.filter(|_| line.ends_with('('));
        }
    }
    found
}

/// Each module that is replaced by a folder, with that folder.
fn replacements(dir: &str, source: &str) -> Vec<(String, String)> {
    let local = |words: Vec<&str>| {
        let target = words.last().filter(|target| target.starts_with('.'))?;
        Some((words.first()?.to_string(), resolve(dir, target)?))
    };
    directives(source, "replace").into_iter().filter_map(local).collect()
}

fn imports_of(path: &Path) -> Option<Vec<String>> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    File::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    match imports(&text::decode(&head)) {
        (_, false) if head.len() as u64 == HEAD_BYTES => Some(imports(&text::read(path).ok()?).0),
        (found, _) => Some(found),
    }
}

/// The import paths of a Go file, and whether a declaration was seen to end them. Before the first
/// declaration, every string outside a comment is one.
pub(super) fn imports(source: &str) -> (Vec<String>, bool) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut found, mut rest) = (Vec::new(), source);
    while let Some(first) = rest.chars().next() {
        rest = if let Some(comment) = rest.strip_prefix("//") {
            comment.split_once('\n').map_or("", |(_, after)| after)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/").map_or("", |(_, after)| after)
        } else if matches!(first, '"' | '`') {
            let Some((import, after)) = rest[1..].split_once(first) else { break };
            found.push(import.to_owned());
            after
        } else if is_word(first) {
            let Some(end) = rest.find(|c| !is_word(c)) else { break };
            if matches!(&rest[..end], "func" | "type" | "var" | "const") {
                return (found, true);
            }
            &rest[end..]
        } else {
            &rest[first.len_utf8()..]
        };
    }
    (found, false)
}
