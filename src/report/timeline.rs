//! What happened, in order: each gate, each block and what mended it, and what people did.

use std::collections::BTreeSet;

use serde::Serialize;

use super::card::{Card, Cards};
use super::phrases;
use crate::checks::{Outcome, Status};
use crate::config::Moment;
use crate::findings::Finding;
use crate::store::record::{Entry, GateEnding, GateRun, Noted, Record};
use crate::text;
use crate::verdict::words;

const MAX_EVENTS: usize = 60;
/// Of one event's red checks, and of each one's findings.
const MAX_CAUSES: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Event {
    /// In UTC, as RFC 3339 writes it.
    pub time: String,
    pub title: String,
    pub text: String,
    pub agent: Option<String>,
    /// How many times in a row it happened.
    pub times: usize,
    /// The rest are a gate's.
    pub verdict: Option<Status>,
    pub blocked: bool,
    pub tree: Option<String>,
    /// What was red, and what the agent said of it.
    pub causes: Vec<String>,
    /// After a block, what became of its failures.
    pub sequel: Option<String>,
    /// What the agent was told.
    pub feedback: Option<String>,
    /// The red ones.
    pub checks: Vec<Card>,
}

/// The events, oldest first, and whether there were more before them.
pub fn of(newest_first: &[Record], cards: &mut Cards) -> (Vec<Event>, bool) {
    let (mut events, mut is_cut) = (Vec::<Event>::new(), false);
    for (index, record) in newest_first.iter().enumerate() {
        let mut event = outline(record);
        if let Some(later) = events.last_mut().filter(|later| later.repeats(&event)) {
            later.times += 1;
            continue;
        }
        is_cut = events.len() == MAX_EVENTS;
        if is_cut {
            break;
        }
        if let Some(run) = record.gate() {
            event.checks =
                red(run).take(MAX_CAUSES).map(|check| cards.make(abridged(check), Some(&run.tree))).collect();
            event.sequel = event.blocked.then(|| sequel(record, run, &newest_first[..index]));
            event.feedback = run.feedback.clone();
        }
        events.push(event);
    }
    events.reverse();
    for index in (1..events.len()).rev() {
        let (before, now) = (&events[index - 1].causes, &events[index].causes);
        if before.len() > 1 && now.starts_with(before) {
            let repeated = ..before.len();
            events[index].causes.splice(repeated, ["the same failures".into()]);
        }
    }
    (events, is_cut)
}

impl Event {
    /// "08-14 09:30:05".
    pub fn clock(&self) -> String {
        self.time["2026-".len()..].trim_end_matches('Z').replace('T', " ")
    }

    pub fn heading(&self) -> String {
        if self.times > 1 { format!("{}, {} times", self.title, self.times) } else { self.title.clone() }
    }

    fn repeats(&self, other: &Self) -> bool {
        (&self.title, &self.text, &self.causes) == (&other.title, &other.text, &other.causes)
    }
}

fn red(run: &GateRun) -> impl Iterator<Item = &Outcome> {
    run.checks.iter().filter(|check| words::is_red(check))
}

/// The log and the feedback have the rest.
fn abridged(check: &Outcome) -> Outcome {
    let mut check = check.clone();
    check.reading.findings.truncate(MAX_CAUSES);
    Outcome { inherited: Vec::new(), flaky: Vec::new(), notices: Vec::new(), ..check }
}

fn outline(record: &Record) -> Event {
    let event =
        Event { time: phrases::timestamp(record.at), agent: record.agent.clone(), times: 1, ..Event::default() };
    let by = record.agent.as_ref().map(|agent| format!(" ({agent})")).unwrap_or_default();
    let run = match &record.entry {
        Entry::Note { what, text } => {
            return Event { title: format!("{}{by}", title(*what)), text: text.clone(), ..event };
        }
        Entry::Gate(run) => run,
    };
    let occasion = match (run.moment, &run.task) {
        (_, Some((id, subject))) => format!("Task #{id}, {}", text::clip(subject, 80)),
        (Moment::Manual, _) if record.session.is_none() => "Check by hand".into(),
        (Moment::Manual, _) => "Check by the agent".into(),
        (moment, _) => format!("{moment:?}"),
    };
    let result = if run.ending == GateEnding::Blocked { "sent back" } else { run.verdict.name() };
    let causes = red(run).flat_map(|check| {
        let findings = check.reading.findings.iter().map(|finding| phrases::finding_with_id(check, finding));
        findings.chain(check.summary.clone().filter(|_| check.status == Status::Unverified))
    });
    let mut causes = phrases::at_most(MAX_CAUSES, causes);
    causes.extend(phrases::agents_word(run.stuck.as_deref(), run.claim.as_deref(), run.verdict));
    Event {
        title: format!("{occasion}{by}: {result}"),
        text: phrases::tally(&run.checks),
        verdict: Some(run.verdict),
        blocked: run.ending == GateEnding::Blocked,
        tree: Some(run.tree.clone()),
        causes,
        ..event
    }
}

pub fn title(what: Noted) -> &'static str {
    match what {
        Noted::Waived => "Waiver",
        Noted::Locked => "Lock",
        Noted::Unlocked => "Lock lifted",
        Noted::Paused => "Gate paused",
        Noted::Resumed => "Gate resumed",
        Noted::GoalSet => "Goal set",
        Noted::GoalMet => "Goal met",
        Noted::GoalCleared => "Goal dropped",
        Noted::Denied => "Tool call refused",
        Noted::ConfigChanged => "Config changed",
        Noted::IdleRan => "Idle command",
    }
}

/// Follows a block's failures through the same agent's later gates, which come newest first.
fn sequel(block: &Record, blocked: &GateRun, later: &[Record]) -> String {
    let is_same_work = |run: &&GateRun| {
        !run.subset
            && (run.moment == Moment::Plan) == (blocked.moment == Moment::Plan)
            && (blocked.task.is_none() || run.task == blocked.task)
    };
    let own = later.iter().rev().filter(|record| record.session == block.session && record.agent == block.agent);
    let ids: BTreeSet<&str> =
        red(blocked).flat_map(|check| &check.reading.findings).map(|found| found.id.as_str()).collect();
    let is_ours = |finding: &Finding| ids.contains(finding.id.as_str());
    let mut edited = BTreeSet::new();
    for run in own.filter_map(Record::gate).filter(is_same_work) {
        edited.extend(&run.mended);
        // A check that is red with no findings has not shown that they are gone.
        let persists = |check: &Outcome| {
            let is_unclear = check.reading.findings.is_empty() || check.reading.partial;
            red(blocked).any(|was| was.name == check.name) && (is_unclear || check.reading.findings.iter().any(is_ours))
        };
        if red(run).any(persists) {
            continue;
        }
        let any = |list: fn(&Outcome) -> &Vec<Finding>| run.checks.iter().flat_map(list).any(is_ours);
        let ways = [
            (!edited.is_empty()).then(|| format!("Mended by changes to {}.", text::list(&edited, 5))),
            any(|check| &check.waived).then(|| "Waived by the person.".into()),
            any(|check| &check.inherited).then(|| "Still failing, but found not to be this agent's doing.".into()),
        ];
        let ways: Vec<String> = ways.into_iter().flatten().collect();
        return if ways.is_empty() { "Cleared at a later gate, with no file changed.".into() } else { ways.join(" ") };
    }
    "Not mended.".into()
}
