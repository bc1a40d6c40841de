//! The top of a report: what is proven, what is not, and what deserves a look.

use std::collections::BTreeSet;

use serde::Serialize;

use super::board::Board;
use super::{Standing, phrases, timeline};
use crate::checks::{Outcome, Status};
use crate::config::Kind;
use crate::findings::Finding;
use crate::store::record::{Entry, GateEnding, Noted, Record};
use crate::text;

/// Of each list.
const MAX_POINTS: usize = 25;

#[derive(Debug, Serialize)]
pub struct Point {
    /// A check's name, or what sort of thing this is.
    pub subject: String,
    pub text: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Points {
    pub proven: Vec<Point>,
    pub unproven: Vec<Point>,
    pub worth_a_look: Vec<Point>,
}

fn point(subject: impl Into<String>, text: impl Into<String>) -> Point {
    Point { subject: subject.into(), text: text.into() }
}

/// What a check came to, in a few words.
fn result(check: &Outcome) -> String {
    let first = |findings: &[Finding]| text::list(findings.iter().map(phrases::finding), 1);
    let (findings, counts) = (&check.reading.findings, check.reading.counts);
    let summary = check.summary.clone();
    match check.status {
        Status::Passed => match counts.filter(|counts| counts.passed > 0) {
            Some(counts) => format!(
                "{}{} passed",
                if counts.at_least { "at least " } else { "" },
                text::count(counts.passed as usize, "test")
            ),
            None if check.kind == Kind::Integrity => "no skipped, weakened or special-cased test was found".into(),
            None if check.kind == Kind::Screenshot => "the page matches its mockup".into(),
            None => summary
                .or_else(|| Some(format!("`{}` passed", text::clip(check.command.as_ref()?, 80))))
                .unwrap_or_else(|| "passed".into()),
        },
        Status::Failed if findings.is_empty() => {
            format!("failed: {}", summary.unwrap_or_else(|| phrases::figures(check)))
        }
        Status::Failed => format!("failed: {}", first(findings)),
        Status::Unverified => format!("no result: {}", summary.unwrap_or_default()),
        Status::Inherited => format!("fails, but not by this change: {}", first(&check.inherited)),
        Status::Skipped => format!("not run: {}", check.reason),
    }
}

impl Points {
    /// `open_goal` is one that no stop has met yet.
    pub fn of(standing: &Standing, newest_first: &[Record], board: &Board, open_goal: Option<String>) -> Self {
        let mut points = Self::default();
        let is_unexplained = standing.checks.iter().all(|check| check.status != Status::Unverified);
        if standing.stale || (standing.verdict == Status::Unverified && is_unexplained) {
            let why = if standing.stale { "they have changed since the last run" } else { "no whole run is on record" };
            points.unproven.push(point("The files as they are now", why));
        }
        points
            .unproven
            .extend(standing.stuck.iter().map(|why| point("The task", format!("the agent is stuck: {why}"))));
        let mut ranked: Vec<&Outcome> = standing.checks.iter().collect();
        ranked.sort_by_key(|check| std::cmp::Reverse(check.status));
        ranked.into_iter().for_each(|check| points.add_check(check, standing.stale));
        let unfinished = board.tasks.iter().filter(|task| task.state != "completed");
        points.unproven.extend(
            unfinished.map(|task| point(format!("Task #{}", task.id), format!("{}: {}", task.state, task.subject))),
        );
        points.unproven.extend(open_goal.map(|goal| point("Goal", format!("not yet met: {goal}"))));
        points.add_looks(standing, newest_first);
        for list in [&mut points.proven, &mut points.unproven, &mut points.worth_a_look] {
            if list.len() > MAX_POINTS {
                let more = list.split_off(MAX_POINTS).len();
                list.push(point("Others", format!("{more} more")));
            }
        }
        points
    }

    /// Each list with its title.
    pub fn lists(&self) -> [(&'static str, &[Point]); 3] {
        [("Proven", &self.proven), ("Not proven", &self.unproven), ("Worth a look", &self.worth_a_look)]
    }

    fn add_check(&mut self, check: &Outcome, is_stale: bool) {
        if !phrases::passes_by_waiver(check) {
            self.add(check.status, is_stale, point(&check.name, result(check)));
        }
        if let Some(skipped @ 1..) = check.reading.counts.map(|counts| counts.skipped as usize) {
            let names = Some(text::list(&check.reading.skipped, 3)).filter(|names| !names.is_empty());
            let names = names.map(|names| format!(": {names}")).unwrap_or_default();
            self.unproven.push(point(&check.name, format!("{} skipped{names}", text::count(skipped, "test"))));
        }
        for requirement in &check.requirements {
            self.add(requirement.status, is_stale, point("Requirement", phrases::requirement(requirement)));
        }
    }

    fn add(&mut self, status: Status, is_stale: bool, mut point: Point) {
        if status == Status::Passed && !is_stale {
            return self.proven.push(point);
        }
        if status != Status::Skipped && is_stale {
            point.text.insert_str(0, "at the last run, ");
        }
        self.unproven.push(point);
    }

    /// From every run in the report: a later run need not look at an earlier change again.
    fn add_looks(&mut self, standing: &Standing, newest_first: &[Record]) {
        let mut seen: BTreeSet<&str> =
            standing.checks.iter().flat_map(|check| &check.reading.findings).map(|found| found.id.as_str()).collect();
        let ended = newest_first.iter().filter_map(Record::gate).filter(|run| run.ending != GateEnding::Blocked);
        for check in standing.checks.iter().chain(ended.flat_map(|run| &run.checks)) {
            let is_about_the_change = matches!(check.kind, Kind::Integrity | Kind::Protect);
            let lists = [
                ("Waived", &check.waived[..]),
                ("Flaky", &check.flaky),
                ("Notice", &check.notices),
                ("Flagged earlier", if is_about_the_change { &check.reading.findings } else { &[] }),
                ("Inherited", if check.status == Status::Inherited { &[] } else { &check.inherited }),
            ];
            for (label, findings) in lists {
                let unseen = findings.iter().filter(|finding| seen.insert(&finding.id));
                self.worth_a_look.extend(unseen.map(|finding| point(label, phrases::finding(finding))));
            }
        }
        let touches_the_bar = [Noted::Denied, Noted::ConfigChanged, Noted::Paused, Noted::Unlocked, Noted::GoalCleared];
        for record in newest_first {
            if let Entry::Note { what, text } = &record.entry
                && touches_the_bar.contains(what)
                && seen.insert(text)
            {
                self.worth_a_look.push(point(timeline::title(*what), text::clip(text, 200)));
            }
        }
    }
}
