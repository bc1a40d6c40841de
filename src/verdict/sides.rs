//! In a shared work tree, which edits and which failures are one agent's and which are the others'.

use std::collections::BTreeSet;

use super::{Owners, excuse};
use crate::checks::{Outcome, Status};
use crate::findings::Finding;
use crate::store::session::CheckHistory;
use crate::text;

pub struct Sides<'a> {
    pub owners: &'a Owners<'a>,
    /// Picks, by id, the agents whose work this one does not answer for.
    pub is_other: &'a dyn Fn(&str) -> bool,
    /// A write that no call explains falls on this agent if it came after this moment.
    pub doubt_since: Option<u64>,
}

impl Sides<'_> {
    pub fn owns(&self, path: &str) -> bool {
        let edit = self.owners.edits.get(path);
        edit.is_some_and(|edit| {
            edit.agents.iter().any(|agent| !(self.is_other)(agent))
                || (edit.in_doubt && self.doubt_since.is_some_and(|since| edit.may_follow(since)))
        })
    }

    /// The names of the others that have a changed file.
    pub fn others(&self) -> BTreeSet<&str> {
        self.owners.names(self.is_other)
    }

    /// Moves the failures that the evidence puts elsewhere out of the way. `changed` is what is being gated.
    /// `tests_this_work` picks the failures that point at it, in whoever's file they show.
    pub fn excuse_others(
        &self,
        outcome: &mut Outcome,
        history: &CheckHistory,
        changed: &[String],
        tests_this_work: impl Fn(&Finding) -> bool,
    ) {
        let has_doubt = changed.iter().any(|path| self.owners.is_in_doubt(path));
        excuse(outcome, |finding| {
            let in_their_files = places(finding).any(|path| self.owners.is_only_of(path, self.is_other))
                && !places(finding).any(|path| self.owns(path))
                && !tests_this_work(finding);
            // It began between the check's last pass and the moment that it was first seen.
            let first_seen = history.failing_since.get(&finding.id).copied().unwrap_or(u64::MAX);
            let was_at_work = |theirs: bool| {
                self.owners.was_at_work(|agent| (self.is_other)(agent) == theirs, history.passed_at, first_seen)
            };
            was_at_work(true) && (in_their_files || (!has_doubt && !was_at_work(false)))
        });
    }

    /// Lines for the agent on whose the failures that remain may be.
    pub fn remarks(&self, outcomes: &[Outcome]) -> Vec<String> {
        let failed = outcomes.iter().filter(|outcome| outcome.status == Status::Failed && outcome.kind.is_about_code());
        let failures: Vec<&Finding> = failed.flat_map(|outcome| &outcome.reading.findings).collect();
        let paths = failures.iter().flat_map(|finding| places(finding));
        let unexplained: BTreeSet<&str> = paths.filter(|path| self.owners.is_in_doubt(path)).collect();
        let (mut remarks, others) = (Vec::new(), self.others());
        if !unexplained.is_empty() {
            remarks.push(format!(
                "No tool call of yours touched {}, but it changed during your turn.",
                text::list(unexplained, 3)
            ));
        }
        if !others.is_empty() && !failures.is_empty() {
            remarks.push(format!(
                "Also editing this tree: {}. If the failure is theirs, tell them, and leave their files alone.",
                text::list(others, 5)
            ));
        }
        remarks
    }
}

fn places(finding: &Finding) -> impl Iterator<Item = &str> {
    finding.path.iter().chain(&finding.related).map(String::as_str)
}
