//! The one model that every format of a report is made from.

use std::collections::BTreeSet;

use serde::Serialize;

use super::board::Board;
use super::card::{Card, Cards};
use super::history::{History, Scope};
use super::points::Points;
use super::timeline::{self, Event};
use super::{Standing, phrases};
use crate::checks::Status;
use crate::error::Result;
use crate::store::controls::Controls;
use crate::store::record::{GateRun, Record};
use crate::store::session::SessionDir;
use crate::text;
use crate::tree::Repo;

const MAX_EARLIER_CHECKS: usize = 20;

#[derive(Debug, Serialize)]
pub struct Evidence {
    #[serde(flatten)]
    pub standing: Standing<Card>,
    #[serde(flatten)]
    pub points: Points,
    /// The last result of each check that ran earlier, and not in the run that the verdict is of.
    pub earlier_checks: Vec<Card>,
    pub project: String,
    pub session: Option<String>,
    pub branch: Option<String>,
    pub paused: bool,
    /// The paths in the change, as far as they are on record, and how many there are.
    pub changed: Vec<String>,
    pub changed_count: usize,
    #[serde(flatten)]
    pub board: Board,
    pub timeline: Vec<Event>,
    /// Says so, if the timeline does not reach back to the start.
    pub left_out: Option<String>,
}

impl Evidence {
    pub fn read(
        repo: &Repo,
        scope: Scope,
        controls: &Controls,
        tree_now: impl FnOnce() -> Result<String>,
    ) -> Result<Self> {
        let scope = scope.resolve(repo)?;
        let history = History::read(repo, &scope);
        let records = &history.newest_first;
        let standing = match scope {
            // The same verdict as `status`, whichever session it came from.
            Scope::Latest => Standing::of(crate::store::record::newest_first(repo), false, tree_now),
            _ => Standing::of(records.iter(), history.is_cut, tree_now),
        }?;
        let stored = history.session.as_ref().and_then(|id| SessionDir::of(repo, id).load()).unwrap_or_default();
        let goal = controls.goal_for(&stored.id).map(|set| set.goal.describe());
        let (session, branch) = match scope {
            Scope::Branch(name) => (None, Some(name)),
            Scope::Session(id) => (Some(id), records.first().and_then(|record| record.branch.clone())),
            Scope::Latest => (history.session.clone(), records.first().and_then(|record| record.branch.clone())),
        };
        let mut evidence = Self::assemble(repo, standing, records, Board::of(&stored), goal);
        if history.is_cut && evidence.left_out.is_none() {
            evidence.left_out = Some(left_out(&evidence.timeline));
        }
        Ok(Self { session, branch, paused: controls.paused, ..evidence })
    }

    /// Of one run that has just ended.
    pub fn of_run(repo: &Repo, run: &GateRun) -> Self {
        let evidence = Self::assemble(repo, Standing::of_run(run), &[], Board::default(), None);
        Self { branch: repo.branch(), changed: run.changed.clone(), changed_count: run.changed_count, ..evidence }
    }

    fn assemble(repo: &Repo, standing: Standing, newest_first: &[Record], board: Board, goal: Option<String>) -> Self {
        let points = Points::of(&standing, newest_first, &board, goal);
        let ran = standing.checks.iter().filter(|check| check.status != Status::Skipped);
        let mut shown: BTreeSet<String> = ran.map(|check| check.name.clone()).collect();
        let (mut cards, tree) = (Cards::new(repo), standing.tree.clone());
        let standing = standing.map_checks(|check| cards.make(check, tree.as_deref()));
        let runs = || newest_first.iter().filter_map(Record::gate);
        let earlier_checks = runs()
            .flat_map(|run| run.checks.iter().map(move |check| (check, run)))
            // A block that has been mended is in the timeline.
            .filter(|(check, _)| check.status == Status::Passed && shown.insert(check.name.clone()))
            .take(MAX_EARLIER_CHECKS)
            .map(|(check, run)| cards.make(check.clone(), Some(&run.tree)))
            .collect();
        let (timeline, is_cut) = timeline::of(newest_first, &mut cards);
        let widest = runs().filter(|run| Some(&run.tree) == tree.as_ref()).max_by_key(|run| run.changed_count);
        Self {
            standing,
            points,
            earlier_checks,
            project: repo.root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            session: None,
            branch: None,
            paused: false,
            changed: widest.map(|run| run.changed.clone()).unwrap_or_default(),
            changed_count: widest.map_or(0, |run| run.changed_count),
            board,
            left_out: is_cut.then(|| left_out(&timeline)),
            timeline,
        }
    }

    /// What the report is of: "branch main · session 4f2a91c0 · tree 9be01c77 on commit 51d0a3e2".
    pub fn provenance(&self) -> String {
        let Standing { at, tree, head, .. } = &self.standing;
        let commit = head.as_ref().map(|head| format!(" on commit {}", phrases::short(head))).unwrap_or_default();
        let parts = [
            self.branch.as_ref().map(|branch| format!("branch {branch}")),
            self.session.as_ref().map(|id| format!("session {}", phrases::short(id))),
            tree.as_ref().map(|tree| format!("tree {}{commit}", phrases::short(tree))),
            at.map(|at| format!("last run {}", phrases::timestamp(at).replace('T', " ").replace('Z', " UTC"))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    /// What must be read with the verdict.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = self.standing.agents_word();
        cautions.extend(self.paused.then(|| phrases::PAUSED.to_owned()));
        cautions
    }

    /// "3 files changed: a.py, b.py, c.py".
    pub fn change(&self, most: usize) -> Option<String> {
        let named = self.changed.iter().take(most).map(String::as_str).collect::<Vec<_>>();
        let rest = if named.len() < self.changed_count { ", …" } else { "" };
        (self.changed_count > 0)
            .then(|| format!("{} changed: {}{rest}", text::count(self.changed_count, "file"), named.join(", ")))
    }
}

fn left_out(timeline: &[Event]) -> String {
    let shown = timeline.iter().map(|event| event.times).sum();
    format!("This covers the latest {}. Earlier ones are left out; runs.jsonl has them.", text::count(shown, "record"))
}
