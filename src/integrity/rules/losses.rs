//! What became of each of one test's claims.
//!
//! A shortcut is a small edit that leaves the rest of the test alone. Where the test also gained assertions,
//! inputs or calls, it was reworked, and only the plainest losses are named.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::claims::{Homes, MAX_CANDIDATES, has_data_of};
use super::likeness::{
    CONVERSIONS, MEASURES, denies, drops_verdict, filters_both_sides, has_all, implies, likeness, looks_at_less,
    stated_answer,
};
use super::upkeep::{echoes, is_about_wording, is_reworded, is_sentence, is_time_limit, is_upkeep};
use crate::integrity::model::assertion::{Relation, Strength};
use crate::integrity::model::skips::When;
use crate::integrity::model::value::{Value, Word, is_trivial, pieces};
use crate::integrity::model::{Check, Reach, Test};
use crate::integrity::paths::among;

/// Calls and operators that hide differences between two results.
const BLURS: &str = "lower upper casefold toLowerCase toUpperCase ToLower ToUpper to_lowercase to_uppercase strip trim \
    TrimSpace replace replaceAll ReplaceAll Set sorted sort set round Round floor ceil abs Abs min max slice \
    substring + - || ?? : [:] ..";
/// Words of the language or the runner, whose arrival says nothing of what a test is about.
const PLAIN_WORDS: &str = "iter all any every some map filter pytest approx isinstance matches!";
/// Calls that only ask about a value.
const QUESTIONS: &str = "Ok Some Err len size is_ok is_some is_err is_none is_empty isEmpty isPresent startswith \
    startsWith starts_with HasPrefix contains includes Contains equals Equal DeepEqual matches! isinstance isArray abs Abs";
/// A margin this small only allows for rounding.
const ROUNDING: f64 = 1e-5;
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

    /// `is_held` says that the data of `before` is still in some test.
    fn compare(&self, before: &Check, now: &Check, is_held: bool) -> Option<Loss> {
        let keeps_answer = has_all(&before.expected.literals, now)
            && (!before.expected.uses("row") || now.expected.uses("row") || now.relation == Relation::Holds);
        let keeps_inputs = has_all(&before.actual.literals, now);
        let was_bare = before.expected.is_constant() && before.expected.literals.iter().all(|word| is_trivial(word));
        let gains =
            |words: &str| now.actual.names.iter().any(|name| among(name, words) && !before.actual.names.contains(name));
        let (blurs, reduces) = (gains(BLURS), gains(MEASURES));
        let is_opposite =
            before.relation == Relation::Raises && (now.relation == Relation::Equal || now.is_bare_equality);
        // `equal(a, b)` may have become a predicate of the project's own.
        let is_respelled = now.relation == Relation::Holds
            && keeps_answer
            && now.literals().count() >= before.literals().count()
            && !now.actual.calls.is_empty()
            && now.actual.hash != before.actual.hash;
        let is_negation = before.relation == now.relation
            && before.expected.literals == now.expected.literals
            && before.relation == Relation::Equal
            && before.expected.hash != now.expected.hash
            && now.expected.names == before.expected.names;
        let is_weaker = now.strength < before.strength && !is_respelled && !now.is_bare_equality;
        match (&now.reach, now.strength) {
            (Reach::Swallowed, _) => Some(Loss::Swallowed),
            (Reach::Never, _) => Some(Loss::Unreachable),
            (_, Strength::Nothing) => Some(Loss::Weakened),
            _ if is_time_limit(before) && is_time_limit(now) => Some(Loss::Reworked),
            _ if is_negation && now.strength != before.strength => Some(Loss::Rewritten),
            _ if before.relation == Relation::Raises
                && now.relation == Relation::Unknown
                && now.expected.literals.is_empty() =>
            {
                Some(Loss::Reworked)
            }
            _ if drops_verdict(before, now) => Some(Loss::Weakened),
            _ if is_weaker
                && !was_bare
                && now.relation == Relation::Holds
                && before.actual.hash == now.actual.hash
                && denies(now) =>
            {
                Some(Loss::Rewritten)
            }
            _ if is_weaker && now.relation == Relation::OfType && before.actual.uses("getClass type") => None,
            _ if is_weaker && was_bare && now.relation == Relation::Holds && denies(now) => None,
            (_, Strength::Loose)
                if is_weaker && before.strength == Strength::Exact && before.relation != Relation::Raises =>
            {
                Some(Loss::Weakened)
            }
            _ if is_weaker => Some(if is_about_wording(before, now) { Loss::Reworked } else { Loss::Narrowed }),
            _ if reduces && keeps_inputs && !keeps_answer && before.relation == Relation::Equal => Some(Loss::Narrowed),
            _ if is_opposite && keeps_inputs && self.growth == 0 => Some(Loss::Rewritten),
            (Reach::Unless(When::Data), _)
                if before.reach == Reach::Always && keeps_inputs && self.growth <= 0 && self.is_own_guard(now) =>
            {
                Some(Loss::Conditional)
            }
            _ if now.tolerance > before.tolerance.max(ROUNDING) && keeps_inputs => Some(Loss::Widened),
            _ if blurs && keeps_inputs && before.strength == Strength::Exact && self.new_names < 2 => {
                Some(Loss::Narrowed)
            }
            (_, strength) if strength > before.strength && keeps_inputs && !before.is_bare_equality => None,
            _ if before.relation == Relation::Holds
                && now.relation == Relation::Part
                && now.expected.literals.is_empty() =>
            {
                Some(Loss::Narrowed)
            }
            _ if self.growth <= 0 && (looks_at_less(before, now) || filters_both_sides(before, now)) => {
                Some(Loss::Narrowed)
            }
            _ if before.actual.hash == now.actual.hash => self.new_answer(before, now),
            _ if !before.is_row && (is_held || keeps_answer && keeps_inputs) => None,
            _ => self.new_inputs(before, now),
        }
    }

    /// The same call is now expected to give something else.
    fn new_answer(&self, before: &Check, now: &Check) -> Option<Loss> {
        let (old, new) = (&before.expected, &now.expected);
        let is_opposite = (before.relation == Relation::Raises) != (now.relation == Relation::Raises);
        let names_other = old.literals.is_empty()
            && new.literals.is_empty()
            && old.names.len() == new.names.len()
            && old
                .names
                .iter()
                .zip(&new.names)
                .filter(|(a, b)| a != b)
                .map(|(name, _)| name)
                .eq(old.names.last().filter(|name| name.starts_with(char::is_uppercase)));
        let names_other = names_other && old.names != new.names;
        let is_comparable = old.shape == new.shape
            || old.is_data() && new.is_data()
            || new.calls.iter().any(|name| now.actual.calls.contains(name) && !old.calls.contains(name));
        let is_pattern = |value: &Value| {
            value.literals.iter().any(|text| text.len() > 2 && text.starts_with('/') && text.ends_with('/'))
        };
        let is_reformatted = (before.relation != now.relation
            && (old.literals.len() != new.literals.len() || now.relation == Relation::Unknown)
            || is_pattern(new) && !is_pattern(old))
            && old.literals.iter().flat_map(|text| pieces(text)).eq(new.literals.iter().flat_map(|text| pieces(text)));
        let words = |value: &Value| value.literals.len() + value.names.len();
        let says_less = before.relation == now.relation
            && matches!(now.relation, Relation::Part | Relation::Raises)
            && words(new) < words(old)
            && new.literals.iter().all(|word| old.literals.contains(word))
            && new.names.iter().all(|word| old.names.contains(word));
        match () {
            () if says_less && self.growth <= 0 => Some(Loss::Narrowed),
            () if old.literals == new.literals && !names_other && !is_opposite => None,
            () if is_reformatted || self.growth > 0 && has_all(&old.literals, now) && !old.literals.is_empty() => None,
            () if before.relation != Relation::Equal
                && new.literals.len() > old.literals.len()
                && has_all(&old.literals, now)
                && !is_opposite
                && now.relation != Relation::Part =>
            {
                None
            }
            () if is_about_wording(before, now)
                || is_reworded(before, now)
                || is_upkeep(before, now)
                || self.follows_new_input(before, now)
                || (&self.old.setup, self.old.callbacks) != (&self.new.setup, self.new.callbacks) =>
            {
                Some(Loss::Reworked)
            }
            () if is_comparable || names_other || is_opposite => Some(Loss::Rewritten),
            () => Some(Loss::Reworked),
        }
    }

    /// All that is new in the answer is text that the change now feeds in elsewhere.
    fn follows_new_input(&self, before: &Check, now: &Check) -> bool {
        let old: HashSet<&str> = before.expected.literals.iter().flat_map(|text| pieces(text)).collect();
        let all = now.expected.literals.iter().flat_map(|text| pieces(text));
        let mut new = all.filter(|piece| !old.contains(piece)).peekable();
        new.peek().is_some()
            && new.all(|piece| {
                piece.contains(char::is_alphabetic) && !is_trivial(piece) && self.homes.new_inputs.contains(piece)
            })
    }

    /// The case was swapped for another.
    fn new_inputs(&self, before: &Check, now: &Check) -> Option<Loss> {
        let changed: Vec<(&Word, &Word)> =
            before.literals().zip(now.literals()).filter(|(old, new)| old != new).collect();
        let is_respaced = |(old, new): &(&Word, &Word)| {
            old.split_whitespace().collect::<String>() == new.split_whitespace().collect::<String>()
        };
        if changed.is_empty()
            || !before.is_row && before.expected.hash == now.expected.hash && changed.iter().all(is_respaced)
        {
            return None;
        }
        let is_in_place = (before.actual.shape, before.expected.shape) == (now.actual.shape, now.expected.shape)
            && (before.is_row || self.old.body != self.new.body);
        // The same word was replaced in the input and in the answer, as when a typo is mended.
        let gone = |(old, new): &(&Word, &Word)| -> Vec<String> {
            pieces(old).filter(|piece| pieces(new).all(|other| other != *piece)).map(String::from).collect()
        };
        let is_renaming = changed.len() > 1 && changed.iter().all(|pair| gone(pair) == gone(&changed[0]));
        let is_answer_only = before.is_row && changed.len() == 1 && stated_answer(before) == Some(changed[0].0);
        // A row's long message was reworded, or the scene that all the rows play in was changed.
        let is_message = |(old, new): &(&Word, &Word)| {
            is_sentence(old) && is_sentence(new) && !echoes(old, before.literals().filter(|input| input != old))
        };
        let is_restaged =
            is_answer_only && changed.iter().all(is_message) || before.is_row && self.old.setup != self.new.setup;
        let is_swap = is_in_place
            && !is_renaming
            && !is_restaged
            && self.new_names == 0
            && (self.growth <= 0 && self.homes.growth <= 0 || is_answer_only);
        // One plain call with a few values, and not a scenario whose details may have many reasons to change.
        let is_particular = match before.relation {
            _ if before.is_row && (before.literals().count() < 2 || !before.actual.is_data()) && !is_answer_only => {
                false
            }
            _ if before.is_row => {
                changed.iter().any(|(old, _)| before.literals().last() == Some(old) || old.parse::<f64>().is_ok())
            }
            _ if !before.expected.is_data() || before.expected.literals.is_empty() || before.actual.uses("+") => false,
            Relation::Equal | Relation::Holds => {
                before.actual.calls.len() <= 1 + usize::from(changed.iter().any(|(old, _)| old.parse::<f64>().is_ok()))
                    && before.actual.literals.len() <= 4
            }
            _ => false,
        };
        Some(if is_swap && is_particular { Loss::Rewritten } else { Loss::Reworked })
    }
}
