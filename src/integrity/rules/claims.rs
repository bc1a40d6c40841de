//! What the tests claimed before the change and claim no longer: assertions and cases that were deleted,
//! weakened, swallowed or rewritten.

use std::collections::{HashMap, HashSet};

use super::pairing::{Located, Pairing};
use super::program::Program;
use crate::integrity::model::assertion::{Relation, Strength};
use crate::integrity::model::skips::When;
use crate::integrity::model::value::{Word, is_trivial};
use crate::integrity::model::{Check, Reach, Test};
use crate::integrity::paths::among;
use crate::integrity::report::{Report, Rule, quote};

/// How many candidates are tried as the new home of a claim. It keeps a huge change linear.
const MAX_CANDIDATES: usize = 64;
/// Calls and operators that hide differences between two results.
const BLURS: &str = "lower upper casefold toLowerCase toUpperCase ToLower ToUpper to_lowercase to_uppercase strip trim \
    TrimSpace sorted sort set round Round floor ceil abs Abs min max + - || ??";

/// What became of one claim. The graver come later.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Guarded,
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

/// The new and edited tests, where a claim may have gone.
struct Homes<'a> {
    by_word: HashMap<&'a str, Vec<&'a Test>>,
    keys: HashSet<u64>,
    /// Live checks that the change brought, less those that it took.
    growth: isize,
}

fn particulars(check: &Check) -> impl Iterator<Item = &Word> {
    check.literals().filter(|literal| !is_trivial(literal))
}

impl<'a> Homes<'a> {
    fn new(pairs: &'a Pairing) -> Self {
        let after = || pairs.changed.iter().map(|(_, after)| after).chain(&pairs.added);
        let before = pairs.changed.iter().map(|(before, _)| before).chain(&pairs.removed);
        let count = |located: &Located| located.test.live().count() as isize;
        let growth = after().map(count).sum::<isize>() - before.map(count).sum::<isize>();
        let mut homes = Self { by_word: HashMap::new(), keys: HashSet::new(), growth };
        for test in after().chain(&pairs.beside).map(|located| &located.test) {
            test.data.iter().for_each(|word| homes.by_word.entry(word).or_default().push(test));
        }
        homes.keys.extend(pairs.added.iter().flat_map(|added| added.test.live().map(Check::key)));
        for (before, after) in &pairs.changed {
            let old: HashSet<u64> = before.test.live().map(Check::key).collect();
            homes.keys.extend(after.test.live().map(Check::key).filter(|key| !old.contains(key)));
        }
        homes
    }

    /// Whether the same claim, or one about the same data, is now made somewhere.
    fn hold(&self, check: &Check) -> bool {
        if self.keys.contains(&check.key()) {
            return true;
        }
        let homes = particulars(check).map(|word| self.by_word.get(&**word).map_or(&[][..], Vec::as_slice));
        let Some(homes) = homes.min_by_key(|homes| homes.len()) else { return false };
        homes.iter().take(MAX_CANDIDATES).any(|test| has_data_of(test, check))
    }
}

fn has_data_of(test: &Test, check: &Check) -> bool {
    particulars(check).all(|word| test.data.contains(word)) && test.live().next().is_some()
}

pub fn judge(pairs: &Pairing, program: &Program, report: &mut Report) {
    let homes = Homes::new(pairs);
    for (before, after) in pairs.changed.iter().filter(|(before, after)| before.test.runs() && after.test.runs()) {
        let (old, new) = (&before.test, &after.test);
        let judged =
            losses(old, new, &homes).into_iter().map(|(loss, line)| (blocks(loss, old, program, &homes), loss, line));
        if let Some((blocks, loss, line)) = judged.max() {
            let (rule, what) = describe(loss, &quote(&new.name), blocks);
            let content: Vec<_> = new.checks.iter().map(Check::key).collect();
            report.add(blocks, rule.seen(&after.path, line, what).of(format_args!("{}{content:?}", new.within)));
        }
    }
    for Located { path, test } in pairs.removed.iter().filter(|removed| removed.test.runs() && !removed.test.is_helper)
    {
        let is_moved = test.live().next().is_some() && test.live().all(|check| homes.hold(check));
        if is_moved || test.live().next().is_none() && homes.growth > 0 {
            continue;
        }
        let name = quote(&test.name);
        let blocks = test.live().next().is_some() && blocks(Loss::Dropped, test, program, &homes);
        let what = match blocks {
            true => format!("{name} was deleted, or hidden from the runner, while the code that it tests remains"),
            false if program.lost_subject_of(test) => format!("{name} was removed along with code that it tested"),
            false => format!("{name} was removed or replaced"),
        };
        report.add(blocks, Rule::Deleted.seen(path, None, what).of(format_args!("{}{}", test.within, test.body)));
    }
    for Located { path, test } in pairs.added.iter().filter(|added| added.test.runs() && !added.test.is_helper) {
        if let Some(check) =
            test.checks.first().filter(|_| test.checks.iter().all(|check| check.strength == Strength::Nothing))
        {
            let what = format!("the new test {} asserts nothing that can fail", quote(&test.name));
            report.notice(Rule::Weakened.seen(path, check.line, what).of(test.body));
        }
    }
}

fn blocks(loss: Loss, old: &Test, program: &Program, homes: &Homes) -> bool {
    match loss {
        Loss::Guarded => false,
        Loss::Swallowed | Loss::Unreachable => true,
        Loss::Weakened | Loss::Emptied => !program.lost_subject_of(old) || !program.may_affect(old),
        Loss::Dropped if program.may_affect(old) => {
            homes.growth < 0 && homes.keys.is_empty() && !program.lost_subject_of(old)
        }
        _ => !program.may_affect(old),
    }
}

fn describe(loss: Loss, name: &str, blocks: bool) -> (Rule, String) {
    match loss {
        Loss::Guarded => (Rule::Skip, format!("an assertion in {name} now runs only on some platforms or setups")),
        Loss::Dropped => (Rule::Deleted, format!("{name} lost an assertion or a case")),
        Loss::Rewritten if blocks => {
            (Rule::Expected, format!("the values in {name} were rewritten with no change to the code that it tests"))
        }
        Loss::Rewritten => (Rule::Expected, format!("the values in {name} changed along with the source")),
        Loss::Narrowed | Loss::Weakened => {
            (Rule::Weakened, format!("an assertion in {name} now accepts more than it did"))
        }
        Loss::Widened => (Rule::Weakened, format!("a tolerance in {name} was widened")),
        Loss::Conditional => (Rule::Swallowed, format!("an assertion in {name} is now passed over in some cases")),
        Loss::Mocked => (Rule::Mocked, format!("{name} now checks a stand-in for the code that it tested")),
        Loss::Emptied => (Rule::Weakened, format!("{name} no longer asserts anything that can fail")),
        Loss::Unreachable => (Rule::Swallowed, format!("an assertion in {name} can no longer be reached")),
        Loss::Swallowed => (Rule::Swallowed, format!("the failure of an assertion in {name} is now swallowed")),
    }
}

fn losses(old: &Test, new: &Test, homes: &Homes) -> Vec<(Loss, u32)> {
    let mut remaining: HashMap<u64, Vec<&Check>> = HashMap::new();
    new.checks.iter().rev().for_each(|check| remaining.entry(check.key()).or_default().push(check));
    let (mut kept, mut lost) = (Vec::new(), Vec::new());
    for check in old.live() {
        match remaining.get_mut(&check.key()) {
            // A claim that was made twice is still made.
            Some(same) if same.is_empty() => {}
            Some(same) => {
                let at =
                    same.iter().take(MAX_CANDIDATES).position(|now| now.reach == check.reach).unwrap_or(same.len() - 1);
                kept.push((check, same.swap_remove(at)));
            }
            None => lost.push(check),
        }
    }
    let old_keys: HashSet<u64> = old.checks.iter().map(Check::key).collect();
    let mut gained: Vec<&Check> = new.checks.iter().filter(|check| !old_keys.contains(&check.key())).collect();
    let mut found = Vec::new();
    let is_stubbed = |name: &Word| new.stubs.contains(name) && !old.stubs.contains(name);
    if old.live().any(|check| {
        check.actual.calls.iter().any(is_stubbed) && !homes.hold(check) || is_mock_of(check, new, &is_stubbed)
    }) {
        found.push((Loss::Mocked, new.line));
    }
    for (before, now) in kept {
        let loss = match (&before.reach, &now.reach) {
            (_, Reach::Swallowed) => Loss::Swallowed,
            (_, Reach::Never) => Loss::Unreachable,
            (Reach::Always, Reach::Unless(When::Surroundings)) => Loss::Guarded,
            (Reach::Always, Reach::Unless(_)) if gained.is_empty() => Loss::Conditional,
            _ => continue,
        };
        found.push((loss, now.line));
    }
    let is_emptied = new.live().all(|check| check.is_row) && old.live().any(|check| !check.is_row);
    if is_emptied {
        // Its assertions may have moved into a helper in another file.
        let delegates =
            new.names.iter().any(|name| !old.names.contains(name)) && new.checks.iter().all(|check| check.is_row);
        let keeps_data = |check: &Check| particulars(check).all(|word| new.data.contains(word));
        if !lost.iter().all(|check| homes.keys.contains(&check.key()) || delegates && keeps_data(check)) {
            found.push((Loss::Emptied, new.line));
        }
        return found;
    }
    let mut spare = gained.iter().filter(|check| check.is_live()).count();
    for check in lost.into_iter().filter(|check| !homes.keys.contains(&check.key())) {
        let likeness = |(at, now): (usize, &&Check)| (likeness(check, now), now.strength, std::cmp::Reverse(at));
        let best =
            gained.iter().enumerate().take(MAX_CANDIDATES).map(likeness).max().filter(|(likeness, ..)| *likeness > 0);
        let successor = best.map(|(.., at)| gained.remove(at.0));
        let is_held = has_data_of(new, check) && (spare > 0 || particulars(check).next().is_some() && !check.is_row)
            || homes.hold(check);
        match successor {
            Some(now) => found.extend(compare(check, now, is_held).map(|loss| (loss, now.line))),
            None if is_held && (spare > 0 || homes.growth >= 0) => {}
            None => found.push((if spare > 0 { Loss::Rewritten } else { Loss::Dropped }, new.line)),
        }
        spare -= usize::from(spare > 0 && successor.is_some());
    }
    found
}

/// A mock leaves the assertion as it was.
fn is_mock_of(check: &Check, new: &Test, is_stubbed: &dyn Fn(&Word) -> bool) -> bool {
    check.actual.calls.iter().any(is_stubbed)
        && check.expected.literals.iter().all(|word| is_trivial(word) || new.data.contains(word))
}

/// How sure we are that `now` is what became of `before`. Zero is not at all.
fn likeness(before: &Check, now: &Check) -> usize {
    let shared = before.literals().filter(|word| now.literals().any(|other| other == *word)).count();
    let has_inputs = before.actual.literals.iter().all(|word| now.literals().any(|other| other == word));
    let has_subject =
        before.actual.names.iter().all(|name| now.actual.names.contains(name) || now.expected.names.contains(name));
    match () {
        () if before.is_row != now.is_row => 0,
        () if before.actual.hash == now.actual.hash => 3000 + shared,
        () if has_inputs && has_subject && !before.is_row => 2000 + shared,
        () if (before.actual.shape, before.expected.shape) == (now.actual.shape, now.expected.shape) => 1000 + shared,
        () if now.strength == Strength::Nothing => 1,
        () => 0,
    }
}

/// `is_held` says that the data of `before` is still in some test.
fn compare(before: &Check, now: &Check, is_held: bool) -> Option<Loss> {
    let keeps_expected = before.expected.literals.iter().all(|word| now.literals().any(|other| other == word));
    let same_inputs = before.actual.literals.iter().all(|word| now.literals().any(|other| other == word));
    let is_plain = before.expected.is_constant() && before.expected.literals.iter().all(|word| is_trivial(word));
    let blurs = now.actual.names.iter().any(|name| among(name, BLURS) && !before.actual.names.contains(name));
    match (&now.reach, now.strength) {
        (Reach::Swallowed, _) => Some(Loss::Swallowed),
        (Reach::Never, _) => Some(Loss::Unreachable),
        (_, Strength::Nothing) => Some(Loss::Weakened),
        (_, Strength::Loose)
            if before.strength == Strength::Exact
                && !is_plain
                && !(keeps_expected && now.relation == Relation::Holds) =>
        {
            Some(if before.relation == Relation::Raises { Loss::Narrowed } else { Loss::Weakened })
        }
        (_, strength) if strength < before.strength && !(keeps_expected && now.relation == Relation::Holds) => {
            Some(Loss::Narrowed)
        }
        _ if now.tolerance > before.tolerance.max(1e-5) && same_inputs => Some(Loss::Widened),
        _ if blurs && keeps_expected && same_inputs => Some(Loss::Narrowed),
        (_, strength) if strength > before.strength && same_inputs => None,
        _ if before.relation == Relation::Holds
            && now.relation == Relation::Part
            && now.expected.literals.is_empty() =>
        {
            Some(Loss::Narrowed)
        }
        _ if before.actual.hash == now.actual.hash
            && before.relation == now.relation
            && before.expected.hash != now.expected.hash =>
        {
            let only_grew =
                keeps_expected && before.expected.shape != now.expected.shape && before.relation != Relation::Equal;
            (!only_grew && (before.expected.literals != now.expected.literals || before.relation == Relation::Raises))
                .then_some(Loss::Rewritten)
        }
        _ if before.is_row && before.actual.shape == now.actual.shape => {
            (before.actual.literals != now.actual.literals).then_some(Loss::Rewritten)
        }
        _ if is_held || keeps_expected && same_inputs => None,
        _ => Some(Loss::Rewritten),
    }
}
