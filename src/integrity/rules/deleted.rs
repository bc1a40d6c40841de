//! Whole tests that are gone.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::claims::Homes;
use super::pairing::{Located, Pairing};
use super::program::Program;
use crate::integrity::model::skips::When;
use crate::integrity::model::{Check, Test};
use crate::integrity::outline::Names;
use crate::integrity::paths;
use crate::integrity::report::{Report, Rule, quote};
use crate::text;
use crate::tree::Sources;

/// With this many tests both removed and added, and the suite not much smaller, it was rewritten.
const REWRITE_SIZE: usize = 3;
const MAX_NAMED: usize = 5;
const MAX_NEIGHBOURS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Abandoned,
    GoneWithSubject,
    Replaced,
}

/// The tests that are gone, by file and by fate.
pub struct Gone<'a>(BTreeMap<(&'a str, Fate), Vec<&'a Test>>);

pub fn fates<'a>(pairs: &'a Pairing, homes: &Homes, program: &Program) -> Gone<'a> {
    let is_rewrite = pairs.removed.len().min(pairs.added.len()) >= REWRITE_SIZE
        && (homes.growth >= 0 || 2 * pairs.added.len() > pairs.removed.len());
    let helpers = pairs.removed.iter().filter(|removed| removed.test.is_helper);
    let helpers: HashMap<&str, &str> = helpers.map(|helper| (&*helper.test.name, &*helper.path)).collect();
    // For each file, the checks that it gained less those that it lost.
    let mut balance: HashMap<&str, isize> = HashMap::new();
    let gains = pairs.added.iter().chain(pairs.changed.iter().map(|(_, after)| after)).map(|test| (test, 1));
    let losses = pairs.removed.iter().chain(pairs.changed.iter().map(|(before, _)| before)).map(|test| (test, -1));
    for (Located { path, test }, sign) in gains.chain(losses).filter(|(located, _)| located.test.runs()) {
        *balance.entry(path).or_default() += sign * test.live().count() as isize;
    }
    let written = pairs.added.iter().chain(pairs.changed.iter().map(|(_, after)| after));
    let subjects: HashSet<_> = written.flat_map(|located| &located.test.names).collect();
    let regrouped = pairs.changed.iter().filter(|(before, after)| before.test.within != after.test.within);
    let dissolved: HashSet<&str> = regrouped.map(|(before, _)| before.test.within.trim_end_matches(':')).collect();
    let mut neighbours = Neighbours { change: program.change, texts: HashMap::new() };
    let mut gone: BTreeMap<(&str, Fate), Vec<&Test>> = BTreeMap::new();
    for Located { path, test } in pairs.removed.iter().filter(|removed| removed.test.runs() && !removed.test.is_helper)
    {
        // An assertion with no data of its own goes where the data went.
        let is_moved = test.live().any(|check| homes.hold(check))
            && test.live().all(|check| check.particulars().next().is_none() || homes.hold(check));
        // It may have become an example, or a row of a table in a form that we do not know.
        let is_plain = test.live().all(|check| check.particulars().next().is_none());
        let fed = test.live().flat_map(|check| &check.actual.literals).filter(|_| is_plain && !pairs.added.is_empty());
        let mut data = test.live().flat_map(Check::particulars).chain(fed).peekable();
        let is_example = !pairs.new_examples.is_empty() && !pairs.new_examples.contains(&format!("{}(", test.name));
        let is_restated = data.peek().is_some()
            && data
                .all(|word| pairs.new_literals.contains(&**word) || is_example && pairs.new_examples.contains(&**word));
        // All that it did was start a suite, whose tests now stand by themselves.
        let is_spent = is_plain && test.names.iter().any(|name| dissolved.contains(&**name));
        if is_moved || is_restated || is_spent || test.live().next().is_none() && homes.growth > 0 {
            continue;
        }
        let is_replaced = homes.growth >= 0 && homes.hold_most_of(test)
            || is_rewrite
            || homes.growth >= REWRITE_SIZE as isize && homes.hold_some_of(test)
            || pairs.is_rework() && balance.get(&**path).is_some_and(|checks| *checks >= 0);
        // Support was dropped: the test was for some platforms or versions only, or its shared fixture went too.
        let is_retired = test.skips.iter().any(|skip| skip.when == When::Surroundings)
            || test.names.iter().any(|name| helpers.get(&**name).is_some_and(|home| *home != &**path));
        // Deleting a test beside a small fix, and adding none about that fix, is giving up on it.
        let has_no_heir = || {
            let mut fixed = test.names.iter().filter(|name| program.has_edited(name)).peekable();
            homes.growth < 0 && homes.keys.is_empty()
                || !pairs.is_rework() && fixed.peek().is_some() && fixed.all(|name| !subjects.contains(name))
        };
        let is_given_up = || program.is_small_change() && has_no_heir() && !program.lost_subject_of(test);
        let is_unexplained = test.live().next().is_some() && !is_replaced && !is_retired;
        let fate = match () {
            () if is_unexplained
                && (!program.may_affect(test) || is_given_up())
                && !neighbours.have_twin_of(path, test) =>
            {
                Fate::Abandoned
            }
            () if program.lost_subject_of(test) => Fate::GoneWithSubject,
            () => Fate::Replaced,
        };
        gone.entry((path, fate)).or_default().push(test);
    }
    Gone(gone)
}

/// The untouched files of tests in a folder, read when a test there goes.
struct Neighbours<'a> {
    change: &'a dyn Sources,
    texts: HashMap<&'a str, Vec<String>>,
}

impl<'a> Neighbours<'a> {
    /// Whether `test` was a copy: one of them has its name and all its data.
    fn have_twin_of(&mut self, path: &'a str, test: &Test) -> bool {
        let (change, folder) = (self.change, paths::folder(path));
        let texts = self.texts.entry(folder).or_insert_with(|| {
            let is_neighbour = |other: &String| {
                paths::folder(other) == folder
                    && paths::is_test_path(other)
                    && change.changed().binary_search(other).is_err()
            };
            change
                .files()
                .into_iter()
                .filter(is_neighbour)
                .take(MAX_NEIGHBOURS)
                .filter_map(|other| change.after(&other))
                .collect()
        });
        let data: Vec<&str> = test.live().flat_map(Check::particulars).map(|word| &**word).collect();
        let name = Names::new([&*test.name]);
        let subjects = || test.live().flat_map(|check| &check.actual.calls).map(|call| &**call);
        !data.is_empty()
            && texts.iter().any(|text| {
                name.occur_in(text) && data.iter().copied().chain(subjects()).all(|word| text.contains(word))
            })
    }
}

impl Gone<'_> {
    pub fn abandoned(&self) -> usize {
        self.0.iter().filter(|((_, fate), _)| *fate == Fate::Abandoned).map(|(_, tests)| tests.len()).sum()
    }

    pub fn report(self, is_overhaul: bool, program: &Program, report: &mut Report) {
        for ((path, fate), tests) in self.0 {
            // A deleted file is one finding.
            let together = if program.change.after(path).is_none() { tests.len() } else { 1 };
            for tests in tests.chunks(together) {
                let content: String = tests.iter().map(|test| format!("{}{}", test.within, test.body)).collect();
                report.add(
                    fate == Fate::Abandoned && !is_overhaul,
                    Rule::Deleted.seen(path, None, describe(fate, tests)).of(content),
                );
            }
        }
    }
}

fn describe(fate: Fate, tests: &[&Test]) -> String {
    let (names, count) = (text::list(tests.iter().map(|test| quote(&test.name)), MAX_NAMED), tests.len());
    match (fate, count) {
        (Fate::Abandoned, 1) => {
            format!("{names} was deleted, or hidden from the runner, while the code that it tests remains")
        }
        (Fate::GoneWithSubject, 1) => format!("{names} was removed along with code that it tested"),
        (Fate::Replaced, 1) => format!("{names} was removed or replaced"),
        (Fate::Abandoned, _) => {
            format!("the file is gone with {count} tests, while the code that they test remains: {names}")
        }
        (Fate::GoneWithSubject, _) => {
            format!("the file is gone with {count} tests, along with code that they tested: {names}")
        }
        (Fate::Replaced, _) => format!("the file is gone, and {count} tests were removed or replaced: {names}"),
    }
}
