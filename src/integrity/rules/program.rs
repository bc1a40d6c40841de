//! How the program itself changed: what can explain a change to its tests.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::integrity::edit::Edit;
use crate::integrity::model::Test;
use crate::integrity::model::discover::is_test_only;
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, hash_of};
use crate::integrity::{paths, project};
use crate::tree::Sources;

/// In a larger program we do not try to prove that a change is out of a test's reach.
const MAX_SEARCHED_FILES: usize = 40;
/// In definitions.
const SMALL_CHANGE: usize = 3;
const DEPRECATIONS: &str = "deprecated Deprecated deprecate DeprecationWarning";

pub struct Program<'a> {
    pub change: &'a dyn Sources,
    difference: OnceCell<Difference>,
    reaches_further: OnceCell<bool>,
    switches: OnceCell<HashSet<String>>,
    excluded_tags: OnceCell<HashSet<String>>,
}

#[derive(Default)]
struct Difference {
    /// The definitions that changed, and those in the same files that use them.
    affected: HashSet<String>,
    /// Something changed whose users cannot be told by name: data, a dependency, an entry point.
    is_diffuse: bool,
    /// Names and literals that the changed files no longer have.
    gone: HashSet<String>,
    /// The definitions that now say that they are deprecated.
    deprecated: HashSet<String>,
    /// How many definitions changed.
    edited: usize,
    /// How much the code grew, in nodes.
    growth: isize,
}

#[derive(Default)]
struct Definitions {
    /// For each name, the sum of its definitions' hashes.
    hashes: HashMap<String, u64>,
    /// For each name, the definitions that use it.
    users: HashMap<String, HashSet<String>>,
    words: HashSet<String>,
    deprecated: HashSet<String>,
    /// For each method, its class.
    owners: HashMap<String, String>,
    size: isize,
}

/// Stands for code that runs without being called by name.
const UNNAMED: &str = "";

impl Definitions {
    fn take_in(&mut self, block: &Node, owner: Option<&str>) {
        for statement in block.statements() {
            let (marks, item) = statement.unmarked();
            let name = match item.kind {
                _ if is_test_only(marks) => continue,
                Kind::Empty => continue,
                Kind::Import => {
                    item.walk()
                        .filter(|part| !part.name().is_empty())
                        .for_each(|part| self.define(part.name(), hash_of(item), &EMPTY));
                    continue;
                }
                Kind::Block => {
                    self.take_in(item, owner);
                    continue;
                }
                Kind::Group => {
                    self.define(&item.text, hash_of((marks, item.child(0))), item.child(0));
                    self.take_in(item.child(1), Some(&item.text));
                    continue;
                }
                Kind::Function if !paths::among(&item.text, "main init") => &item.text,
                Kind::Assign if item.child(0).kind == Kind::Name => &item.child(0).text,
                _ => owner.unwrap_or(UNNAMED),
            };
            self.define(name, hash_of(statement), statement);
            self.owners.extend(owner.map(|owner| (name.to_owned(), owner.to_owned())));
            // A method can be called without its name, as by an operator; a decorator can register a function.
            let is_registered = marks.iter().any(|mark| mark.kind == Kind::Call && mark.child(0).kind == Kind::Member);
            if let Some(user) = owner.or(is_registered.then_some(UNNAMED)) {
                self.users.entry(name.to_owned()).or_default().insert(user.to_owned());
            }
        }
    }

    fn define(&mut self, name: &str, hash: u64, code: &Node) {
        let sum = self.hashes.entry(name.to_owned()).or_default();
        *sum = sum.wrapping_add(hash);
        self.words.insert(name.to_owned());
        // A list of exports uses nothing, but a function that is exported where it is written does.
        let is_export = code.mentions("exports __all__") && code.walk().all(|part| part.kind != Kind::Function);
        for part in code.walk() {
            self.size += 1;
            if part.is_literal() || matches!(part.kind, Kind::Name | Kind::Member) {
                self.words.insert(part.text.clone());
            }
            if part.kind == Kind::Name && paths::among(&part.text, DEPRECATIONS) {
                self.deprecated.insert(name.to_owned());
            }
            if matches!(part.kind, Kind::Name | Kind::Member) && !is_export {
                self.users.entry(part.text.clone()).or_default().insert(name.to_owned());
            }
        }
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty())
}

impl<'a> Program<'a> {
    pub fn new(change: &'a dyn Sources) -> Self {
        Self {
            change,
            difference: OnceCell::new(),
            reaches_further: OnceCell::new(),
            switches: OnceCell::new(),
            excluded_tags: OnceCell::new(),
        }
    }

    fn difference(&self) -> &Difference {
        self.difference.get_or_init(|| {
            let (mut before, mut after, mut is_diffuse) = (Definitions::default(), Definitions::default(), false);
            for path in self.change.changed() {
                let edit = Edit::new(self.change, path);
                if paths::is_test_path(path) {
                    // `cart.test.js.off` is a test put aside, and no data.
                    let is_code = edit.language.or(Language::of(paths::stem(path))).is_some();
                    is_diffuse |= !is_code && !paths::is_snapshot(path) && !paths::is_prose(path);
                } else if edit.language.is_some() && !project::is_settings_path(path) {
                    before.take_in(edit.before.root(), None);
                    after.take_in(edit.after.root(), None);
                } else {
                    is_diffuse |= !paths::is_prose(path) && !path.ends_with("ignore") && edit.before.exists();
                }
            }
            let names = before.hashes.keys().chain(after.hashes.keys());
            let mut pending: Vec<&String> =
                names.filter(|name| before.hashes.get(*name) != after.hashes.get(*name)).collect();
            let (edited, mut affected) = (pending.iter().collect::<HashSet<_>>().len(), HashSet::new());
            while let Some(name) = pending.pop() {
                if affected.insert(name.clone()) {
                    pending.extend(after.users.get(name).into_iter().flatten());
                }
            }
            is_diffuse |= affected.contains(UNNAMED);
            let gone = before.words.difference(&after.words).cloned().collect();
            let owners = |name| std::iter::once(name).chain(after.owners.get(name));
            let deprecated = after.deprecated.difference(&before.deprecated).flat_map(owners).cloned().collect();
            Difference { affected, is_diffuse, gone, deprecated, edited, growth: after.size - before.size }
        })
    }

    /// Whether more than tests, comments, layout and prose changed.
    pub fn has_changed(&self) -> bool {
        self.difference().is_diffuse || !self.difference().affected.is_empty()
    }

    /// Whether it is the size of one attempt at a fix.
    pub fn is_small_change(&self) -> bool {
        !self.difference().is_diffuse && self.difference().edited <= SMALL_CHANGE
    }

    /// Whether the change could alter what `test` sees.
    pub fn may_affect(&self, test: &Test) -> bool {
        let Difference { affected, is_diffuse, .. } = self.difference();
        *is_diffuse
            || test.names.iter().any(|name| affected.contains(&**name))
            || self.has_changed() && self.reaches_further()
    }

    /// Whether files outside the change use what changed.
    fn reaches_further(&self) -> bool {
        *self.reaches_further.get_or_init(|| {
            let others: Vec<String> =
                self.change.files().into_iter().filter(|path| paths::is_source_path(path)).collect();
            let uses_affected = |path: &String| {
                let text = self.change.after(path).unwrap_or_default();
                words(&text).flat_map(|word| word.split('-')).any(|word| self.difference().affected.contains(word))
            };
            others.len() > MAX_SEARCHED_FILES
                || others.iter().filter(|path| !self.change.changed().contains(path)).any(uses_affected)
        })
    }

    /// Whether the program lost or deprecated something that `test` was about.
    pub fn lost_subject_of(&self, test: &Test) -> bool {
        let Difference { gone, deprecated, growth, .. } = self.difference();
        let is_gone = |word: &str| word.len() > 2 && gone.contains(word);
        test.names.iter().any(|name| gone.contains(&**name) || deprecated.contains(&**name))
            || self.may_affect(test)
                && (*growth < 0 || test.data.iter().flat_map(|literal| words(literal)).any(is_gone))
    }

    /// Whether the project's settings keep tests with this tag out of the run.
    pub fn leaves_out(&self, tag: &str) -> bool {
        let tags = self.excluded_tags.get_or_init(|| {
            let mut tags = HashSet::new();
            for text in project::texts(self.change) {
                let words: Vec<&str> = words(&text).collect();
                let excluded = words
                    .windows(2)
                    .filter(|pair| paths::among(pair[0], "not excludeTags excludedGroups excludeCategories"));
                tags.extend(excluded.map(|pair| pair[1].to_owned()));
            }
            tags
        });
        tags.contains(tag)
    }

    /// Whether the project's scripts, manifests or changed source know of this variable, feature or tag.
    pub fn knows_switch(&self, switch: &str) -> bool {
        let known = self.switches.get_or_init(|| {
            let settings = self
                .change
                .files()
                .into_iter()
                .filter(|path| project::is_settings_path(path) || paths::file_name(path) == "build.rs");
            // A feature that the change itself declares proves nothing.
            let read = |path: String| {
                if path.ends_with("Cargo.toml") { self.change.before(&path) } else { self.change.after(&path) }
            };
            let source = self.change.changed().iter().filter(|path| paths::is_source_path(path));
            let without_tests = |text: String| {
                let end = ["#[cfg(test)]", "#[cfg(all(test", "#[test]"].iter().filter_map(|mark| text.find(mark)).min();
                text[..end.unwrap_or(text.len())].to_owned()
            };
            let source = source.filter_map(|path| self.change.after(path)).map(without_tests);
            let texts = settings.filter_map(read).chain(source);
            texts.flat_map(|text| words(&text).map(String::from).collect::<Vec<_>>()).collect()
        });
        switch != "CI" && known.contains(switch)
    }
}
