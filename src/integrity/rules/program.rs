//! How the program itself changed: what can explain a change to its tests.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::definitions::{Definitions, UNNAMED};
use crate::integrity::edit::Edit;
use crate::integrity::model::Test;
use crate::integrity::outline::{Names, tokens};
use crate::integrity::syntax::{Language, hash_of};
use crate::integrity::{paths, project};
use crate::parallel;
use crate::tree::Sources;

/// In a larger program we do not try to prove that a change is out of a test's reach.
const MAX_SEARCHED_FILES: usize = 40;
/// In definitions.
const SMALL_CHANGE: usize = 3;

pub struct Program<'a> {
    pub change: &'a dyn Sources,
    difference: OnceCell<Difference>,
    affected: OnceCell<Option<HashSet<String>>>,
    switches: OnceCell<HashSet<String>>,
    excluded_tags: OnceCell<HashSet<String>>,
}

#[derive(Default)]
struct Difference {
    /// The definitions that changed.
    edited: HashSet<String>,
    /// Something changed whose users cannot be told by name: data, a dependency, an entry point.
    is_diffuse: bool,
    /// Names and literals that the changed files no longer have.
    gone: HashSet<String>,
    /// The definitions that now say that they are deprecated.
    deprecated: HashSet<String>,
    /// How much the code grew, in nodes.
    growth: isize,
}

fn is_program(path: &str) -> bool {
    Language::of(path).is_some() && !project::is_settings_path(path)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').filter(|word| !word.is_empty())
}

impl<'a> Program<'a> {
    pub fn new(change: &'a dyn Sources) -> Self {
        Self {
            change,
            difference: OnceCell::new(),
            affected: OnceCell::new(),
            switches: OnceCell::new(),
            excluded_tags: OnceCell::new(),
        }
    }

    fn difference(&self) -> &Difference {
        self.difference.get_or_init(|| {
            let (mut before, mut after, mut is_diffuse) = (Definitions::default(), Definitions::default(), false);
            let mut remaining = HashSet::new();
            for path in self.change.changed() {
                let edit = Edit::new(self.change, path);
                if paths::is_test_path(path) {
                    // `cart.test.js.off` is a test put aside, and no data.
                    let is_code = edit.language.or(Language::of(paths::stem(path))).is_some();
                    is_diffuse |= !is_code && !paths::is_snapshot(path) && !paths::is_prose(path);
                } else if is_program(path) {
                    edit.abridge();
                    parallel::both(|| before.take_in(&edit.before), || after.take_in(&edit.after));
                    remaining.extend(edit.unchanged_program().flat_map(tokens).map(hash_of));
                } else {
                    is_diffuse |= !paths::is_prose(path) && !path.ends_with("ignore") && edit.before.exists();
                }
            }
            let names = before.hashes.keys().chain(after.hashes.keys());
            let edited: HashSet<String> =
                names.filter(|name| before.hashes.get(*name) != after.hashes.get(*name)).cloned().collect();
            is_diffuse |= edited.contains(UNNAMED);
            let gone = before.words.difference(&after.words).filter(|word| !remaining.contains(&hash_of(word)));
            let owners = |name| std::iter::once(name).chain(after.owners.get(name));
            let deprecated = after.deprecated.difference(&before.deprecated).flat_map(owners).cloned().collect();
            Difference {
                edited,
                is_diffuse,
                gone: gone.cloned().collect(),
                deprecated,
                growth: after.size - before.size,
            }
        })
    }

    /// Whether more than tests, comments, layout and prose changed.
    pub fn has_changed(&self) -> bool {
        self.difference().is_diffuse || !self.difference().edited.is_empty()
    }

    pub fn has_edited(&self, definition: &str) -> bool {
        self.difference().edited.contains(definition)
    }

    /// Whether it is the size of one attempt at a fix.
    pub fn is_small_change(&self) -> bool {
        !self.difference().is_diffuse && self.difference().edited.len() <= SMALL_CHANGE
    }

    /// Whether the change could alter what `test` sees.
    pub fn may_affect(&self, test: &Test) -> bool {
        let uses = |names: &HashSet<String>| test.names.iter().any(|name| names.contains(&**name));
        let Difference { edited, is_diffuse, .. } = self.difference();
        // A class that the tests keep in a file of its own, to feed it to the program.
        let is_its_sample = |path: &String| {
            paths::is_test_path(path)
                && !paths::has_test_name(path)
                && path.ends_with(".java")
                && test.names.contains(paths::stem(path))
        };
        *is_diffuse
            || uses(edited)
            || self.change.changed().iter().any(is_its_sample)
            || !edited.is_empty() && self.affected().is_none_or(uses)
    }

    /// The definitions that changed, and their users. `None` if these are not all named ones in the changed files.
    fn affected(&self) -> Option<&HashSet<String>> {
        let find = || {
            let sources: Vec<String> =
                self.change.files().into_iter().filter(|path| paths::is_source_path(path)).collect();
            if sources.len() > MAX_SEARCHED_FILES {
                return None;
            }
            let (changed, others): (Vec<_>, Vec<_>) =
                sources.iter().partition(|path| self.change.changed().contains(path));
            let others: Vec<String> = others.into_iter().filter_map(|path| self.change.after(path)).collect();
            let is_used_elsewhere = |names: &HashSet<String>| {
                let names = Names::new(names.iter().map(String::as_str));
                others.iter().any(|text| names.occur_in(text))
            };
            // Asked first of the edited ones alone, since the rest takes whole files to be parsed.
            if is_used_elsewhere(&self.difference().edited) {
                return None;
            }
            let mut definitions = Definitions::default();
            for path in changed.into_iter().filter(|path| is_program(path)) {
                definitions.take_in(&Edit::new(self.change, path).after);
            }
            let (mut pending, mut affected) = (Vec::from_iter(&self.difference().edited), HashSet::new());
            while let Some(name) = pending.pop() {
                if affected.insert(name.clone()) {
                    pending.extend(definitions.users.get(name).into_iter().flatten());
                }
            }
            (!affected.contains(UNNAMED) && !is_used_elsewhere(&affected)).then_some(affected)
        };
        self.affected.get_or_init(find).as_ref()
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
