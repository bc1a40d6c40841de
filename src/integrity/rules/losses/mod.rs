//! What became of each of one test's claims.
//!
//! A shortcut is a small edit that leaves the rest of the test alone. Where the test also gained assertions,
//! inputs or calls, it was reworked, and only the plainest losses are named.

mod successor;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::claims::{Homes, MAX_CANDIDATES, has_data_of};
use super::likeness::{CONVERSIONS, MEASURES, implies, likeness};
use crate::integrity::model::assertion::{Relation, Strength};
use crate::integrity::model::skips::When;
use crate::integrity::model::value::Word;
use crate::integrity::model::{Check, Reach, Test};
use crate::integrity::paths::among;

/// Calls and operators that hide differences between two results.
const BLURS: &str = "lower upper casefold toLowerCase toUpperCase ToLower ToUpper to_lowercase to_uppercase strip trim \
    TrimSpace replace replaceAll ReplaceAll Set sorted sort set round Round floor ceil abs Abs min max slice \
    substring + - || ?? : [:] ..";
/// Words of the language or the runner, whose arrival says nothing of what a test is about.
const PLAIN_WORDS: &str = "iter all any every some map filter pytest approx isinstance matches! Ok";
/// Calls that only ask about a value.
const QUESTIONS: &str = "Ok Some Err len size is_ok is_some is_err is_none is_empty isEmpty isPresent startswith \
    startsWith starts_with HasPrefix contains includes Contains equals Equal DeepEqual matches! isinstance isArray abs Abs";
/// A test that keeps this many assertions is a scenario, which people prune as they go.
const SCENARIO_CHECKS: usize = 6;
/// A test that uses this many names that it did not was reworked.
const REWORK_NAMES: usize = 4;

/// The graver come later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Guarded,
    Reworked,
    Dropped,
    Rewritten,
    Narrowed,
    Widened,
    Conditional,
    Mocked,
    Weakened,
    Emptied,
    Unreachable,
    Swallowed,
}

/// Two versions of a test.
struct Versions<'a> {
    old: &'a Test,
    new: &'a Test,
    /// How many names the test uses that it did not.
    new_names: usize,
    homes: &'a Homes<'a>,
    /// How many more live checks it has.
    growth: isize,
}

/// How many names `new` uses that `old` did not.
fn new_names(old: &Test, new: &Test) -> usize {
    let is_plain = |name: &str| {
        name.len() < 2 || [BLURS, CONVERSIONS, MEASURES, PLAIN_WORDS].iter().any(|words| among(name, words))
    };
    new.names.difference(&old.names).filter(|name| name.starts_with(char::is_alphabetic) && !is_plain(name)).count()
}

/// Whether the edit went for the assertions, and left what the test does and feeds in as it was.
pub fn is_surgical(old: &Test, new: &Test) -> bool {
    let inputs: HashSet<&Word> = old.checks.iter().flat_map(Check::literals).chain(&old.data).collect();
    let mut calls = new.live().filter(|check| !check.is_row);
    old.setup == new.setup
        && new_names(old, new) == 0
        && new.checks.len() <= old.checks.len()
        && calls.all(|check| check.actual.literals.iter().all(|input| inputs.contains(input)))
}

/// Each loss, with its line.
pub fn losses(old: &Test, new: &Test, homes: &Homes) -> Vec<(Loss, u32)> {
    let new_names = new_names(old, new);
    let versions =
        Versions { old, new, new_names, homes, growth: new.live().count() as isize - old.live().count() as isize };
    let old_keys: HashSet<u64> = old.checks.iter().map(Check::key).collect();
    // A check that could not fail before the edit either is not what became of one that could.
    let dead = |test: &Test| test.checks.len() - test.live().count();
    let has_new_dead = dead(new) > dead(old);
    let gained: Vec<&Check> = new
        .checks
        .iter()
        .filter(|check| !old_keys.contains(&check.key()) && (has_new_dead || check.is_live()))
        .collect();
    let mut same: HashMap<u64, Vec<&Check>> = HashMap::new();
    new.checks.iter().for_each(|check| same.entry(check.key()).or_default().push(check));
    let (mut found, mut lost) = (Vec::new(), Vec::new());
    for check in old.live() {
        match same.get(&check.key()) {
            Some(same) if same.iter().take(MAX_CANDIDATES).any(|now| now.reach == check.reach) => {}
            Some(same) => {
                found.extend(versions.bypassed(check, same[0], gained.is_empty()).map(|loss| (loss, same[0].line)))
            }
            None if homes.keys.contains(&check.key()) => {}
            // Without its `should_panic`, the assertions in it have to hold.
            None if check.relation == Relation::Raises && check.line < old.line && new.live().next().is_some() => {}
            None if check.is_implicit
                && !new.names.is_empty()
                && check.actual.calls.iter().all(|name| new.names.contains(name))
                && !has_new_dead => {}
            None => lost.push(check),
        }
    }
    let is_stubbed = |name: &Word| {
        new.stubs.contains(name)
            && !old.stubs.contains(name)
            && !old.own_functions.contains(name)
            && old.names.contains(name)
    };
    if old.live().any(|check| check.actual.calls.iter().any(is_stubbed)) {
        found.push((Loss::Mocked, new.line));
    }
    if new.live().any(|check| !check.is_row) || old.live().all(|check| check.is_row) {
        found.extend(versions.replaced(lost, gained));
    } else if !lost.is_empty() {
        // Its assertions may have moved into a helper in another file.
        let delegates = new_names > 0 && new.stubs.is_subset(&old.stubs) && new.checks.iter().all(|check| check.is_row);
        let keeps_data = lost
            .iter()
            .flat_map(|check| check.particulars())
            .all(|word| new.data.contains(word) || among(word, "{} {:?}"));
        let is_reworked =
            delegates && (new_names >= REWORK_NAMES || new.names.iter().any(|name| homes.helpers.contains(&**name)));
        found.extend(
            (!delegates || !keeps_data).then_some((if is_reworked { Loss::Reworked } else { Loss::Emptied }, new.line)),
        );
    }
    found
}

impl Versions<'_> {
    /// Whether the condition in front of `check` asks only about what the test already had, and not about the world.
    fn is_own_guard(&self, check: &Check) -> bool {
        check.guard.iter().all(|name| self.old.names.contains(name) || among(name, QUESTIONS))
    }

    /// The assertion is as it was, but the way to it is not.
    fn bypassed(&self, before: &Check, now: &Check, is_all_that_changed: bool) -> Option<Loss> {
        Some(match (&before.reach, &now.reach) {
            (_, Reach::Swallowed) => Loss::Swallowed,
            (_, Reach::Never) => Loss::Unreachable,
            (Reach::Always, Reach::Unless(When::Switch(_))) => Loss::Conditional,
            (Reach::Always, Reach::Unless(When::Data)) if is_all_that_changed && self.is_own_guard(now) => {
                Loss::Conditional
            }
            (Reach::Always, Reach::Unless(_)) if is_all_that_changed => Loss::Guarded,
            _ => return None,
        })
    }

    fn replaced(&self, lost: Vec<&Check>, mut gained: Vec<&Check>) -> Vec<(Loss, u32)> {
        let homes = self.homes;
        let only_lost = gained.is_empty() && self.new_names == 0;
        // The surest matches are made first, so that a vague one does not take their partner.
        let mut pairs: Vec<(&Check, Option<&Check>)> = lost.into_iter().map(|check| (check, None)).collect();
        for least in [5, 4, 1] {
            for (before, successor) in pairs.iter_mut().filter(|(_, successor)| successor.is_none()) {
                let rank = |(at, now): (usize, &&Check)| (likeness(before, now), now.strength, Reverse(at));
                let best = gained.iter().enumerate().take(MAX_CANDIDATES).map(rank).max();
                *successor = best.filter(|((level, _), ..)| *level >= least).map(|(.., at)| gained.remove(at.0));
            }
        }
        let (has_rows, are_loose) =
            (self.new.live().any(|now| now.is_row), gained.iter().all(|now| now.strength <= Strength::Loose));
        let has_spare = gained.iter().any(|check| check.is_live());
        let is_reworked = self.new_names >= REWORK_NAMES
            || gained.iter().any(|check| check.is_live() && check.strength == Strength::Exact && !check.is_row);
        let judge = |(before, successor): (&Check, Option<&Check>)| {
            // It may have moved into a helper in another file.
            let may_have_moved =
                has_spare || self.new_names > 0 && !before.is_row && before.particulars().next().is_some();
            let is_held = has_data_of(self.new, before) && may_have_moved || homes.hold(before);
            let loss = match successor {
                Some(now) => self.compare(before, now, is_held)?,
                None if is_held && (may_have_moved || homes.growth >= 0) => return None,
                None if self.new.live().any(|kept| implies(kept, before)) => return None,
                None if matches!(
                    before.reach,
                    Reach::Unless(When::Surroundings | When::NearlyAlways | When::Switch(_))
                ) =>
                {
                    Loss::Reworked
                }
                None if before.is_row && before.particulars().next().is_none() && !has_rows => {
                    return None;
                }
                None if only_lost && (before.is_row || self.new.checks.len() < SCENARIO_CHECKS) => Loss::Dropped,
                None if before.strength == Strength::Exact
                    && !before.is_row
                    && has_spare
                    && are_loose
                    && self.new_names < 2 =>
                {
                    Loss::Narrowed
                }
                None if before.is_row && self.growth < 0 && self.new_names == 0 => Loss::Dropped,
                None => Loss::Reworked,
            };
            let is_plain = matches!(loss, Loss::Swallowed | Loss::Unreachable)
                || loss == Loss::Rewritten && self.old.setup == self.new.setup;
            Some((
                if is_reworked && !is_plain { Loss::Reworked } else { loss },
                successor.map_or(self.new.line, |now| now.line),
            ))
        };
        pairs.into_iter().filter_map(judge).collect()
    }
}
