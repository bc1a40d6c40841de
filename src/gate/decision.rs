//! Enters one gate's result in the session, and finds whether the agent goes back.

use std::collections::{BTreeSet, HashMap};

use super::examine::Examination;
use super::subject::Subject;
use crate::checks::{Outcome, Status};
use crate::config::{Config, Kind, Mode, Moment};
use crate::findings::FindingKind;
use crate::store::record::GateEnding;
use crate::store::session::{MemberState, Session, TaskProgress};
use crate::verdict::{Charge, Patience, Step};

pub(super) struct Decision {
    pub ending: GateEnding,
    pub blocks: u32,
    /// The loop had ended before this event.
    pub had_ended: bool,
    pub stuck: Option<String>,
}

/// The key of the agent's loop in the session.
pub(super) fn loop_key(subject: &Subject) -> String {
    match subject.task {
        Some(task) => format!("{} task {}", subject.id(), task.id),
        None if subject.moment() == Moment::Plan => format!("{} plan", subject.id()),
        None => subject.id().to_owned(),
    }
}

/// `completes` is false where the host keeps a task open whatever we say.
pub(super) fn decide(
    session: &mut Session,
    config: &Config,
    subject: &Subject,
    examination: &Examination,
    seen_at: u64,
    completes: bool,
) -> Decision {
    let (run, moment) = (&examination.run, subject.moment());
    remember(session, examination, seen_at);
    for outcome in run.checks.iter().filter(|outcome| !matches!(outcome.status, Status::Unverified | Status::Skipped)) {
        session.told.retain(|told| !told.starts_with(&unverified_id(subject, outcome)));
        session.fix_proven_at = if (outcome.kind, outcome.status) == (Kind::Repro, Status::Passed) {
            seen_at
        } else {
            session.fix_proven_at
        };
    }
    let charges = charges(session, subject, examination, config.gate.mode == Mode::Strict);
    let member = session.agents.entry(subject.id().to_owned()).or_default();
    // A task that has turned green is done, whatever was said before.
    let stuck =
        member.stuck.take_if(|_| moment != Moment::Plan).filter(|_| moment != Moment::Task || !charges.is_empty());
    let turn = session.loops.entry(loop_key(subject)).or_default();
    let (blocks, had_ended) = (turn.blocks, turn.ended);
    let step = if stuck.is_some() {
        turn.abandon(&charges, &run.tree);
        Step::GiveUp
    } else {
        turn.step(&charges, &run.tree, config.gate.max_stalls, &mut session.told)
    };
    let (ending, state, progress) = match step {
        Step::Release => (GateEnding::Released, MemberState::Idle, TaskProgress::Completed),
        Step::Block => (GateEnding::Blocked, MemberState::Blocked, TaskProgress::Blocked),
        Step::GiveUp => (GateEnding::GaveUp, MemberState::GaveUp, TaskProgress::GaveUp),
    };
    member.name = subject.name().to_owned();
    member.is_teammate |= subject.agent.is_some_and(|agent| agent.is_teammate);
    member.state = if step == Step::Release && matches!(moment, Moment::Task | Moment::Plan) {
        MemberState::Working
    } else {
        state
    };
    let has_reported = run.checks.iter().any(|check| check.kind == Kind::Sections && check.status == Status::Passed);
    member.has_reported = moment == Moment::Idle && (member.has_reported || has_reported);
    member.gated_at = crate::files::now();
    member.answered = moment == Moment::Task && step != Step::Release && member.answers_turn_end;
    member.blocked_with = (step == Step::Block).then(|| examination.contents.clone());
    if step != Step::Block && matches!(moment, Moment::Subagent | Moment::Idle) {
        member.released_with = examination.contents.clone();
    }
    if let Some((id, topic)) = &run.task {
        member.subject.clone_from(topic);
        let task = session.tasks.entry(id.clone()).or_default();
        (task.subject, task.agent) = (topic.clone(), Some(member.name.clone()));
        task.state = if step == Step::Release && !completes { TaskProgress::Open } else { progress };
        task.failed_by.extend((step != Step::Release).then(|| subject.id().to_owned()));
        if task.state == TaskProgress::Completed {
            (member.completed_with, member.completed_at) = (examination.contents.clone(), seen_at);
            session.spent_entries.extend(examination.entries.iter().cloned());
        }
    }
    if step != Step::Block {
        for outcome in
            run.checks.iter().filter(|outcome| outcome.status == Status::Failed && outcome.kind.is_about_code())
        {
            session
                .left_red
                .entry(outcome.name.clone())
                .or_default()
                .extend(outcome.reading.findings.iter().map(|finding| finding.id.clone()));
        }
        if moment == Moment::Stop {
            session.ended_on = charges.into_iter().map(|charge| charge.id).collect();
        }
    }
    Decision { ending, blocks, had_ended, stuck }
}

/// Notes when each check passed and each failure appeared, which later tells whose a failure is.
pub(super) fn remember(session: &mut Session, examination: &Examination, seen_at: u64) {
    for (name, tests) in &examination.assessment.mended {
        session.mended.entry(name.clone()).or_default().extend(tests.iter().cloned());
    }
    for outcome in examination
        .run
        .checks
        .iter()
        .filter(|outcome| outcome.kind.is_about_code() && outcome.status != Status::Skipped)
    {
        let history = session.history.entry(outcome.name.clone()).or_default();
        let whole_key = examination.assessment.whole_keys.get(&outcome.name);
        let failing: BTreeSet<&String> =
            outcome.reading.findings.iter().chain(&outcome.inherited).map(|finding| &finding.id).collect();
        if outcome.status == Status::Passed && history.passed_at < seen_at {
            history.failing_since.retain(|_, since| *since > seen_at);
            if whole_key.is_some() {
                history.passed_at = seen_at;
                session.has_passed.insert(outcome.name.clone());
            }
        }
        if matches!(outcome.status, Status::Passed | Status::Inherited)
            && (whole_key.is_some() || examination.run.moment == Moment::Stop)
        {
            session.left_red.get_mut(&outcome.name).into_iter().for_each(|red| red.retain(|id| failing.contains(id)));
            session.left_red.retain(|_, red| !red.is_empty());
        }
        history.has_failed |= outcome.reading.findings.iter().any(|finding| finding.kind == FindingKind::Test);
        for id in failing {
            history.failing_since.entry(id.clone()).or_insert(seen_at);
        }
    }
}

fn charges(session: &Session, subject: &Subject, examination: &Examination, is_strict: bool) -> Vec<Charge> {
    let mut charges = Vec::new();
    for outcome in &examination.run.checks {
        match outcome.status {
            Status::Failed => charges.extend(failure_ids(outcome).into_iter().map(|id| match outcome.kind {
                // A failing task is never complete, so there nothing blocks just once.
                _ if subject.moment() == Moment::Task => Charge { id, patience: Patience::Insist },
                // The person may have asked for it.
                Kind::Integrity => Charge { id: format!("{} {id}", subject.id()), patience: Patience::OncePerSession },
                _ if subject.moment() == Moment::Stop && session.ended_on.contains(&id) => {
                    Charge { id, patience: Patience::OncePerTurn }
                }
                _ => Charge { id, patience: Patience::Insist },
            })),
            Status::Unverified if is_strict && subject.moment() == Moment::Task => {
                charges.push(Charge { id: unverified_id(subject, outcome), patience: Patience::Insist })
            }
            Status::Unverified if !examination.assessment.were_unverified.contains(&outcome.name) => {
                let id = unverified_id(subject, outcome) + outcome.summary.as_deref().unwrap_or("");
                charges.push(Charge { id, patience: Patience::OncePerSession });
            }
            _ => {}
        }
    }
    charges
}

fn unverified_id(subject: &Subject, outcome: &Outcome) -> String {
    format!("{} {} unverified: ", subject.id(), outcome.name)
}

/// One for each failure, with copies told apart so that mending one of two is progress.
fn failure_ids(outcome: &Outcome) -> Vec<String> {
    let mut copies: HashMap<&str, usize> = HashMap::new();
    let ids = outcome
        .reading
        .findings
        .iter()
        .map(|finding| finding.id.as_str())
        .chain(outcome.reading.findings.is_empty().then_some(""));
    ids.map(|id| {
        format!(
            "{} {} {}",
            outcome.name,
            crate::text::fingerprint(id, 12),
            copies.entry(id).and_modify(|count| *count += 1).or_default()
        )
    })
    .collect()
}
