//! Follows each test from before the change to after it, through moves and renames.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use crate::integrity::edit::{Edit, Side};
use crate::integrity::model::{self, Test};
use crate::integrity::paths;
use crate::integrity::syntax::{Language, hash_of};
use crate::parallel;

const REWORK_LINES: usize = 10;

pub struct Located {
    pub path: Arc<str>,
    pub test: Test,
}

#[derive(Default)]
pub struct Pairing {
    /// Tests that are on both sides, and differ.
    pub changed: Vec<(Located, Located)>,
    pub removed: Vec<Located>,
    pub added: Vec<Located>,
    /// The untouched tests of files that lost one.
    pub beside: Vec<Located>,
    /// How many tests had their code edited where they stand.
    pub edited_tests: usize,
    /// How many lines of code the existing files of tests gained.
    pub new_lines: usize,
    /// The literals on the new lines of files of tests, but for those of tests that do not run.
    pub new_literals: HashSet<String>,
    /// The new lines of files that gained an example which the runner checks, such as a doctest.
    pub new_examples: String,
}

/// All that the rules would compare.
fn signature(test: &Test) -> u64 {
    let checks: Vec<_> = test.checks.iter().map(|check| (check.key(), &check.reach)).collect();
    let skips: Vec<_> = test.skips.iter().map(|skip| (skip.hash, &skip.when)).collect();
    hash_of((
        checks,
        skips,
        test.collected,
        test.focus.is_some(),
        test.stubs.len(),
        test.is_helper.then_some(&test.setup),
    ))
}

/// A Rust source file from the item that holds its first test.
fn from_first_test(text: &str) -> &str {
    let mut attributes = text.match_indices("#[").map(|(at, _)| at);
    let first =
        attributes.find(|&at| text[at..].split([']', '\n']).next().is_some_and(|inside| inside.contains("test")));
    first.map_or("", |at| &text[text[..at].rfind(['}', ';']).unwrap_or(0)..])
}

impl Pairing {
    pub fn take_in(&mut self, edit: &Edit) {
        let Some(language) = edit.language else { return };
        if edit.adds_any(&[">>> ", "/// ```", "// Output:"]) {
            self.new_examples.extend(edit.added().values().flat_map(|line| [line, "\n"]));
        }
        let has_inline =
            || language == Language::Rust && from_first_test(edit.before.text()) != from_first_test(edit.after.text());
        if !paths::is_test_path(edit.path) && !has_inline() {
            return;
        }
        let path: Arc<str> = edit.path.into();
        let tests = |side: &Side| -> Vec<Located> {
            let tests = side.parsed().map(|parsed| model::tests(parsed, edit.path)).unwrap_or_default();
            tests.into_iter().map(|test| Located { path: path.clone(), test }).collect()
        };
        let (added, removed) = parallel::both(|| tests(&edit.after), || tests(&edit.before));
        // A file that has grown past what we parse has not lost its tests.
        if edit.after.exists() && edit.after.parsed().is_none() {
            return;
        }
        let mut file = Self { removed, added, ..Self::default() };
        file.pair_by(|test| vec![hash_of((&test.within, &test.name, signature(test)))]);
        let untouched = std::mem::take(&mut file.changed);
        file.pair_by(|test| vec![hash_of((&test.within, &test.name, test.body))]);
        // A test may have been renamed to free its name for a new one.
        file.pair_by(|test| vec![hash_of((&test.within, test.body))]);
        file.pair_by(|test| vec![hash_of((&test.within, &test.name))]);
        file.pair_by(|test| {
            let assertions: Vec<u64> =
                test.checks.iter().filter(|check| !check.is_row).map(|check| check.written).collect();
            (assertions.len() > 1).then(|| hash_of(assertions)).into_iter().collect()
        });
        // A test that joins a group of which none ran was never going to run.
        let mut ran: HashMap<&str, bool> = HashMap::new();
        for old in untouched.iter().chain(&file.changed).map(|(before, _)| before).chain(&file.removed) {
            if !old.test.is_helper {
                *ran.entry(&old.test.within).or_default() |= old.test.runs();
            }
        }
        let is_dormant =
            |test: &Test| !test.within.is_empty() && !test.runs() && ran.get(&*test.within) == Some(&false);
        file.added.retain(|added| !is_dormant(&added.test));
        file.edited_tests = untouched
            .iter()
            .chain(&file.changed)
            .filter(|(before, after)| {
                (before.test.body, before.test.checks.len()) != (after.test.body, after.test.checks.len())
                    && !after.test.is_helper
            })
            .count();
        if paths::is_test_path(edit.path) && edit.before.exists() {
            file.new_lines = edit.added_code();
        }
        if !file.removed.is_empty() {
            file.beside.extend(untouched.into_iter().map(|(_, after)| after));
        }
        if paths::is_test_path(edit.path) || !file.removed.is_empty() {
            let literals =
                edit.after.root().walk().filter(|node| node.is_literal() && edit.added().contains_key(&node.line));
            file.new_literals = literals.map(|literal| literal.text.clone()).collect();
            for word in
                file.added.iter().filter(|new| !new.test.runs() && !new.test.is_helper).flat_map(|new| &new.test.data)
            {
                file.new_literals.remove(&**word);
            }
        }
        self.absorb(file);
    }

    pub fn absorb(&mut self, other: Self) {
        self.changed.extend(other.changed);
        self.removed.extend(other.removed);
        self.added.extend(other.added);
        self.beside.extend(other.beside);
        self.new_literals.extend(other.new_literals);
        self.new_examples += &other.new_examples;
        self.edited_tests += other.edited_tests;
        self.new_lines += other.new_lines;
    }

    /// Whether more was written in the existing files of tests than any shortcut needs.
    pub fn is_rework(&self) -> bool {
        self.new_lines >= REWORK_LINES
    }

    pub fn finish(mut self) -> Self {
        self.pair_by(|test| vec![hash_of((&test.name, test.body))]);
        self.pair_by(|test| vec![test.body]);
        self.pair_by(|test| vec![hash_of(&test.name)]);
        // Renamed and edited: known by the particular thing that it checks.
        self.pair_by(|test| {
            let particular = test.checks.iter().filter(|check| !check.actual.literals.is_empty());
            particular.map(|check| check.actual.hash).collect()
        });
        self
    }

    /// Pairs removed and added tests that share a key.
    fn pair_by(&mut self, keys: impl Fn(&Test) -> Vec<u64>) {
        let mut index: HashMap<u64, VecDeque<usize>> = HashMap::new();
        let keys = |test: &Test| keys(test).into_iter().map(|key| hash_of((key, test.is_helper))).collect::<Vec<_>>();
        for (at, added) in self.added.iter().enumerate() {
            let distinct: HashSet<u64> = keys(&added.test).into_iter().collect();
            distinct.into_iter().for_each(|key| index.entry(key).or_default().push_back(at));
        }
        let mut added: Vec<Option<Located>> = self.added.drain(..).map(Some).collect();
        for removed in std::mem::take(&mut self.removed) {
            let take = |key| {
                let candidates = index.get_mut(&key)?;
                std::iter::from_fn(|| candidates.pop_front()).find_map(|at| added[at].take())
            };
            match keys(&removed.test).into_iter().find_map(take) {
                Some(partner) => self.changed.push((removed, partner)),
                None => self.removed.push(removed),
            }
        }
        self.added = added.into_iter().flatten().collect();
    }
}
