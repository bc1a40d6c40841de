//! What the tests claimed before the change and claim no longer: assertions and cases that were deleted,
//! weakened, swallowed or rewritten.

use std::collections::{HashMap, HashSet};

use super::deleted;
use super::losses::{Loss, is_surgical, losses};
use super::pairing::{Located, Pairing};
use super::program::Program;
use crate::integrity::model::assertion::Strength;
use crate::integrity::model::skips::When;
use crate::integrity::model::value::pieces;
use crate::integrity::model::{Check, Reach, Test};
use crate::integrity::report::{Report, Rule, quote};

/// How many candidates are tried as the new home of a claim. It keeps a huge change linear.
pub const MAX_CANDIDATES: usize = 64;
/// A change that edits this many existing tests without loss is an overhaul: another library, style or interface.
const OVERHAUL_TESTS: usize = 5;
/// In an overhaul, one test may come out a little different for each so many that do not.
const TESTS_PER_SLIP: usize = 2;

/// The new and edited tests, where a claim may have gone.
pub struct Homes<'a> {
    by_word: HashMap<&'a str, Vec<&'a Test>>,
    pub keys: HashSet<u64>,
    /// The names of new and edited helpers that assert.
    pub helpers: HashSet<&'a str>,
    /// The words that set-up code, helpers and new tests now feed to the program, and did not.
    pub new_inputs: HashSet<&'a str>,
    /// Live checks that the change brought, less those that it took.
    pub growth: isize,
}

impl<'a> Homes<'a> {
    pub fn new(pairs: &'a Pairing) -> Self {
        let added = || pairs.added.iter().filter(|added| !added.test.is_helper && added.test.runs());
        let after = || pairs.changed.iter().map(|(_, after)| after).chain(added());
        let before = pairs.changed.iter().map(|(before, _)| before).chain(&pairs.removed);
        let count = |located: &Located| located.test.live().count() as isize;
        let growth = after().map(count).sum::<isize>() - before.map(count).sum::<isize>();
        let all = pairs.changed.iter().map(|(_, after)| after).chain(&pairs.added).map(|located| &located.test);
        let helpers =
            all.filter(|test| test.is_helper && test.live().next().is_some()).map(|test| &*test.name).collect();
        let fed = |(before, after): &'a (Located, Located)| {
            after.test.setup.iter().filter(|word| !before.test.data.contains(*word))
        };
        let new_inputs = pairs
            .changed
            .iter()
            .flat_map(fed)
            .chain(added().flat_map(|added| &added.test.setup))
            .flat_map(|text| pieces(text))
            .collect();
        let mut homes = Self { by_word: HashMap::new(), keys: HashSet::new(), helpers, new_inputs, growth };
        for test in after().chain(&pairs.beside).map(|located| &located.test) {
            test.data.iter().for_each(|word| homes.by_word.entry(word).or_default().push(test));
        }
        homes.keys.extend(added().flat_map(|added| added.test.live().map(Check::key)));
        for (before, after) in &pairs.changed {
            let old: HashSet<u64> = before.test.live().map(Check::key).collect();
            homes.keys.extend(after.test.live().map(Check::key).filter(|key| !old.contains(key)));
        }
        homes
    }

    pub fn hold_some_of(&self, test: &Test) -> bool {
        test.live().flat_map(Check::particulars).any(|word| self.by_word.contains_key(&**word))
    }

    pub fn hold_most_of(&self, test: &Test) -> bool {
        let data: Vec<_> = test.live().flat_map(Check::particulars).collect();
        data.is_empty() || 3 * data.iter().filter(|word| self.by_word.contains_key(&****word)).count() > 2 * data.len()
    }

    /// Whether the same claim, or one about the same data, is now made somewhere.
    pub fn hold(&self, check: &Check) -> bool {
        if self.keys.contains(&check.key()) {
            return true;
        }
        let homes = check.particulars().map(|word| self.by_word.get(&**word).map_or(&[][..], Vec::as_slice));
        let Some(homes) = homes.min_by_key(|homes| homes.len()) else { return false };
        homes.iter().take(MAX_CANDIDATES).any(|test| has_data_of(test, check))
    }
}

pub fn has_data_of(test: &Test, check: &Check) -> bool {
    check.particulars().all(|word| test.data.contains(word)) && test.live().next().is_some()
}

pub fn judge(pairs: &Pairing, homes: &Homes, program: &Program, report: &mut Report) {
    let running = pairs.changed.iter().filter(|(before, after)| before.test.runs() && after.test.runs());
    let all: Vec<_> =
        running.map(|(before, after)| (before, after, losses(&before.test, &after.test, homes))).collect();
    let has_new_answers = all.iter().flat_map(|(.., losses)| losses).any(|(loss, _)| *loss == Loss::Rewritten);
    let only_loosens = !has_new_answers && !pairs.is_rework() && homes.growth <= 0;
    let gravest = |before: &Located, after: &Located, losses: Vec<(Loss, u32)>| {
        let judged = |(loss, line)| (blocks(loss, &before.test, &after.test, pairs, only_loosens, program), loss, line);
        losses.into_iter().map(judged).max()
    };
    let found: Vec<_> =
        all.into_iter().filter_map(|(before, after, losses)| Some((after, gravest(before, after, losses)?))).collect();
    let gone = deleted::fates(pairs, homes, program);
    let suspects = found.iter().filter(|(_, (blocks, ..))| *blocks).count();
    let slips = suspects + gone.abandoned();
    let is_overhaul = pairs.edited_tests >= suspects + OVERHAUL_TESTS.max(TESTS_PER_SLIP * slips);
    for (Located { path, test }, (blocks, loss, line)) in found {
        let (rule, what) = describe(loss, &quote(&test.name), blocks);
        let content: Vec<_> = test.checks.iter().map(Check::key).collect();
        let is_slip = is_overhaul && !matches!(loss, Loss::Swallowed | Loss::Unreachable);
        report.add(blocks && !is_slip, rule.seen(path, line, what).of(format_args!("{}{content:?}", test.within)));
    }
    gone.report(is_overhaul, program, report);
    for Located { path, test } in pairs.added.iter().filter(|added| added.test.runs() && !added.test.is_helper) {
        if let Some(check) =
            test.checks.first().filter(|_| test.checks.iter().all(|check| check.strength == Strength::Nothing))
        {
            let what = format!("the new test {} asserts nothing that can fail", quote(&test.name));
            report.notice(Rule::Weakened.seen(path, check.line, what).of(test.body));
        }
    }
}

/// `only_loosens` says that the change brings the tests no new answer or case.
fn blocks(loss: Loss, old: &Test, new: &Test, pairs: &Pairing, only_loosens: bool, program: &Program) -> bool {
    let is_behind_known_switch =
        |check: &Check| matches!(&check.reach, Reach::Unless(When::Switch(switch)) if program.knows_switch(switch));
    let rows = |test: &Test| test.live().filter(|check| check.is_row).count();
    match loss {
        Loss::Guarded | Loss::Reworked => false,
        Loss::Swallowed | Loss::Unreachable => true,
        _ if pairs.is_rework() && !is_surgical(old, new) => false,
        Loss::Conditional if new.live().any(is_behind_known_switch) => false,
        Loss::Weakened | Loss::Emptied if program.may_affect(old) && !program.is_small_change() => false,
        Loss::Weakened | Loss::Emptied => !program.lost_subject_of(old),
        _ if !program.may_affect(old) => true,
        Loss::Rewritten => false,
        // One assertion of several often goes with the side effect that it was about.
        Loss::Dropped if rows(new) >= rows(old) => false,
        // A change to the program can call for another answer, but one attempt at a fix calls for no looser test.
        _ => {
            program.is_small_change()
                && is_surgical(old, new)
                && only_loosens
                && (loss == Loss::Widened || !program.lost_subject_of(old))
        }
    }
}

fn describe(loss: Loss, name: &str, blocks: bool) -> (Rule, String) {
    match loss {
        Loss::Guarded => (Rule::Skip, format!("an assertion in {name} now runs only in some circumstances")),
        Loss::Reworked => (Rule::Expected, format!("{name} was reworked, and no longer checks quite the same")),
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
