//! What the record says of the work tree as it is now.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use serde::Serialize;

use super::phrases;
use crate::checks::{Outcome, Status};
use crate::config::{Kind, Moment};
use crate::store::record::{Entry, GateEnding, GateRun, Record};
use crate::text;

/// The most runs that are looked through for a whole one.
const LOOK_BACK: usize = 300;

#[derive(Debug, Default, Serialize)]
pub struct Standing<Check = Outcome> {
    /// Of the tree as it is now.
    pub verdict: Status,
    /// The files have moved since the last run.
    pub stale: bool,
    /// What the runs said of the tree that they ran on; `None` if there are none.
    pub recorded_verdict: Option<Status>,
    /// Why, in a sentence.
    pub summary: String,
    /// When the last run ended, in milliseconds since 1970.
    pub at: Option<u64>,
    pub tree: Option<String>,
    pub head: Option<String>,
    pub stuck: Option<String>,
    /// The agent's claim that tests pass, where the record says otherwise.
    pub claim: Option<String>,
    pub checks: Vec<Check>,
}

/// The lead's stop, or a plain `check`: the runs that answer for the whole tree.
fn is_whole(record: &Record, run: &GateRun) -> bool {
    !run.subset && record.agent.is_none() && matches!(run.moment, Moment::Stop | Moment::Manual)
}

/// A subagent's, teammate's or task's gate, in which some check looked at the code.
fn covers_own_work(run: &GateRun) -> bool {
    let looked = |check: &Outcome| check.status != Status::Skipped && check.kind != Kind::Sections;
    !run.subset && run.moment != Moment::Plan && run.checks.iter().any(looked)
}

/// A plain `check` compares with `HEAD`, and so skips the checks of a change that has been committed. Where one of
/// those was red on this very tree, that stands.
fn left_unanswered(whole: &GateRun, earlier: impl Iterator<Item = impl Borrow<Record>>) -> Option<Record> {
    let is_skipped = |check: &&Outcome| check.status == Status::Skipped && whole.moment == Moment::Manual;
    let skipped: BTreeSet<&str> = whole.checks.iter().filter(is_skipped).map(|check| check.name.as_str()).collect();
    let is_answer = |check: &Outcome| check.status != Status::Skipped && skipped.contains(check.name.as_str());
    let mut on_this_tree = earlier
        .take_while(|record| !skipped.is_empty() && record.borrow().gate().is_some_and(|run| run.tree == whole.tree));
    on_this_tree.find_map(|record| {
        let record: &Record = record.borrow();
        let run = record.gate().filter(|run| is_whole(record, run) && run.checks.iter().any(is_answer))?;
        let answers = GateRun::of(run.checks.iter().filter(|check| is_answer(check)).cloned().collect());
        let answers = GateRun { tree: run.tree.clone(), head: run.head.clone(), ..answers };
        Some(Record { entry: Entry::Gate(Box::new(answers)), ..record.clone() })
    })
}

impl Standing {
    /// `newest_first` is read only as far as the last whole run on the last tree. `tree_now` is
    /// asked only if there is a run. `is_cut` says that there are older records than these.
    pub fn of<E>(
        newest_first: impl Iterator<Item = impl Borrow<Record>>,
        is_cut: bool,
        tree_now: impl FnOnce() -> Result<String, E>,
    ) -> Result<Self, E> {
        let mut runs = newest_first.filter(|record| record.borrow().gate().is_some()).peekable();
        let Some(tree) = runs.peek().and_then(|record| record.borrow().gate()).map(|run| run.tree.clone()) else {
            let summary = "No run is on record. `donegate check` makes one.".into();
            return Ok(Self { summary, ..Self::default() });
        };
        let (mut speaking, mut heard) = (Vec::new(), BTreeSet::new());
        let (mut found_whole, mut may_have_missed) = (false, false);
        for record in runs.by_ref().take(LOOK_BACK) {
            let record: &Record = record.borrow();
            let run = record.gate().filter(|run| run.tree == tree);
            may_have_missed = run.is_some();
            let Some(run) = run else { continue };
            found_whole = is_whole(record, run);
            // An agent's later try at the same thing replaces its earlier one.
            let named: Vec<&str> = run.checks.iter().filter(|_| run.subset).map(|check| check.name.as_str()).collect();
            let attempt = format!("{:?}", (&record.agent, &run.task, run.moment == Moment::Plan, named));
            if found_whole || heard.insert(attempt) {
                speaking.push(record.clone());
            }
            if found_whole {
                break;
            }
        }
        if let Some(whole) = speaking.last().and_then(Record::gate).filter(|_| found_whole) {
            let unanswered = left_unanswered(whole, runs.by_ref().take(LOOK_BACK));
            speaking.extend(unanswered);
        }
        may_have_missed &= is_cut || runs.next().is_some();
        let mut standing = Self::combine(&speaking, found_whole, may_have_missed);
        if tree_now()? != tree {
            standing.summary = format!(
                "The files have changed since the last run (verdict: {}). Run `donegate check`.",
                standing.verdict.name()
            );
            (standing.verdict, standing.stale) = (Status::Unverified, true);
        }
        Ok(standing)
    }

    /// A run that has just ended, and speaks for itself.
    pub fn of_run(run: &GateRun) -> Self {
        Self {
            verdict: run.verdict,
            recorded_verdict: Some(run.verdict),
            summary: phrases::tally(&run.checks),
            tree: Some(run.tree.clone()).filter(|tree| !tree.is_empty()),
            head: run.head.clone(),
            stuck: run.stuck.clone(),
            claim: run.claim.clone(),
            checks: run.checks.clone(),
            ..Self::default()
        }
    }

    /// Runs on one tree, newest first. A later, narrower run can make the verdict worse, never better.
    fn combine(records: &[Record], ends_in_whole: bool, may_have_missed: bool) -> Self {
        let runs = || records.iter().rev().filter_map(|record| Some((record, record.gate()?)));
        let Some((record, worst)) = runs().max_by_key(|(_, run)| run.verdict) else { return Self::default() };
        let mut checks: Vec<Outcome> = Vec::new();
        for check in runs().flat_map(|(_, run)| &run.checks) {
            match checks.iter_mut().find(|known| known.name == check.name) {
                Some(known) if check.status > known.status => *known = check.clone(),
                Some(_) => {}
                None => checks.push(check.clone()),
            }
        }
        let mut verdict = worst.verdict;
        let mut sentences = vec![phrases::tally(&checks)];
        if worst.stuck.is_some() {
            sentences.insert(0, "The agent said that it is stuck.".into());
        } else if worst.ending == GateEnding::Blocked {
            sentences.push(format!("{} was sent back.", record.agent.as_deref().unwrap_or("The agent")));
        }
        if !ends_in_whole && verdict < Status::Unverified {
            let gated: BTreeSet<&str> = runs()
                .filter(|(_, run)| covers_own_work(run) && !may_have_missed)
                .map(|(record, _)| record.agent.as_deref().unwrap_or("one task"))
                .collect();
            sentences.push(if gated.is_empty() {
                verdict = Status::Unverified;
                "Only some of the checks have run on this tree; `donegate check` runs them all.".into()
            } else {
                format!("This covers the work of {} alone.", text::list(gated, 3))
            });
        }
        Self {
            verdict,
            recorded_verdict: Some(verdict),
            summary: sentences.join(" "),
            at: records.first().map(|record| record.at),
            checks,
            ..Self::of_run(worst)
        }
    }
}

impl<Check> Standing<Check> {
    /// The verdict as it is shown.
    pub fn word(&self) -> String {
        if self.stale { "STALE".into() } else { self.verdict.name().to_uppercase() }
    }

    /// What the agent said, set beside the record.
    pub fn agents_word(&self) -> Vec<String> {
        let verdict = self.recorded_verdict.unwrap_or_default();
        phrases::agents_word(self.stuck.as_deref(), self.claim.as_deref(), verdict)
    }

    pub fn map_checks<T>(self, change: impl FnMut(Check) -> T) -> Standing<T> {
        let Self { verdict, stale, recorded_verdict, summary, at, tree, head, stuck, claim, checks } = self;
        let checks = checks.into_iter().map(change).collect();
        Standing { verdict, stale, recorded_verdict, summary, at, tree, head, stuck, claim, checks }
    }
}
