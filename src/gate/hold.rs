//! Holds an agent at its gate: runs it, enters the result in the session and the record, and answers.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::assess::Assessment;
use super::decision::{self, Decision};
use super::examine::{Examination, Manner};
use super::sitting::Sitting;
use super::subject::Subject;
use super::{Gate, person};
use crate::checks::{Outcome, Status};
use crate::config::{Kind, Moment};
use crate::error::Result;
use crate::host::{Answer, Event, Ruling};
use crate::store::record::{self, Entry, GateEnding, GateRun};
use crate::store::results::Origin;
use crate::store::session::{Letter, TaskProgress};
use crate::verdict::words::{self, PREFIX, contradiction};
use crate::{files, setup, text, verdict};

/// One event may gate several work trees, within one time-out of the host's.
static FIRST_GATE: LazyLock<Instant> = LazyLock::new(Instant::now);

/// What one check writes may call for another that writes too.
const MAX_RERUNS: usize = 2;

/// Marks a teammate whose loop has ended, and whom the host has not stopped.
pub(super) fn halt_marker(agent: &str) -> String {
    format!("halt-{}", text::fingerprint(agent, 12))
}

impl Gate {
    pub(super) fn hold(
        &self,
        event: &Event,
        sitting: &mut Sitting,
        subject: &Subject,
        after_block: bool,
    ) -> Result<Answer> {
        let allowed = Duration::from_secs(setup::hooks::gate_seconds(self.repo(), event.host));
        let deadline = *FIRST_GATE + allowed.saturating_sub((allowed / 20).max(Duration::from_secs(1)));
        let manner = Manner {
            origin: Origin::Gate(subject.id().to_owned()),
            names: &[],
            tier: None,
            use_cache: true,
            deadline,
            progress: &|_| {},
        };
        let mut examination = self.examine(sitting, subject, &manner)?;
        // A pass of a tree that has since moved says nothing of the one that the person gets.
        let is_last_stop = subject.moment() == Moment::Stop && sitting.is_last_stop(subject.running);
        let mut altered = BTreeSet::new();
        for _ in 0..if is_last_stop { MAX_RERUNS } else { 0 } {
            // A file that changes under a second run too will never settle.
            if examination.run.verdict >= Status::Unverified || examination.assessment.altered.is_subset(&altered) {
                break;
            }
            altered.append(&mut examination.assessment.altered);
            *sitting = self.sit(&event.session, event.host)?;
            examination = self.examine(sitting, subject, &manner)?;
        }
        sitting.forget(&examination.assessment.outputs);
        let only_outputs = !examination.assessment.outputs.is_empty() && !self.has_changed_this_turn(sitting)?;
        if is_last_stop && only_outputs && subject.goal.is_none() && sitting.member(subject.id()).stuck.is_none() {
            return sitting.update(|session| sitting.hand_back(session, subject.running)).1.map(|()| Answer::default());
        }
        let own = sitting.member(subject.id());
        let has_new_work =
            subject.agent.is_some() && sitting.has_written_since(own.gated_at, |agent| agent == subject.id());
        let (mut decision, saved) = sitting.update(|session| {
            let member = session.agents.entry(subject.id().to_owned()).or_default();
            (member.ending_turn, member.answers_turn_end) =
                (own.ending_turn && subject.moment() == Moment::Task, own.answers_turn_end);
            // Sent back to work after it gave up, it gets a new loop.
            let key = decision::loop_key(subject);
            if has_new_work
                && session.loops.get(&key).is_some_and(|turn| turn.ended && turn.tree() != examination.run.tree)
            {
                session.loops.remove(&key);
            }
            let decision = decision::decide(
                session,
                &self.config,
                subject,
                &examination,
                sitting.now.snapshot.taken_at,
                !own.ending_turn,
            );
            if subject.moment() == Moment::Stop {
                session.handed_back = None;
                if decision.ending != GateEnding::Blocked && examination.assessment.disturbed.is_empty() {
                    sitting.hand_back(session, subject.running);
                }
            }
            decision
        });
        let mut notes = Vec::new();
        if let Err(error) = saved {
            // With nowhere to count blocks, the host's word that there has been one must end the loop.
            if decision.ending == GateEnding::Blocked
                && (after_block || !matches!(subject.moment(), Moment::Stop | Moment::Subagent))
            {
                decision.ending = GateEnding::GaveUp;
            }
            notes.push(format!("no evidence was kept: {}", error.one_line()));
        }
        let answer = self.word(sitting, subject, &mut examination, &decision, notes);
        self.conclude(event, sitting, subject, examination.run);
        Ok(answer)
    }

    fn word(
        &self,
        sitting: &Sitting,
        subject: &Subject,
        examination: &mut Examination,
        decision: &Decision,
        mut notes: Vec<String>,
    ) -> Answer {
        let (run, moment) = (&mut examination.run, subject.moment());
        (run.ending, run.stuck) = (decision.ending, decision.stuck.clone());
        if decision.ending == GateEnding::Blocked {
            let has_fix = |check: &&Outcome| {
                check.status == Status::Failed
                    && self.config.checks.get(check.check_name()).is_some_and(|table| table.fix.is_some())
            };
            let fixable: BTreeSet<&str> = run.checks.iter().filter(has_fix).map(Outcome::check_name).collect();
            if !fixable.is_empty() {
                examination.remarks.push(format!(
                    "`donegate check --fix {}` may mend some of this.",
                    Vec::from_iter(fixable).join(" ")
                ));
            }
            if decision.blocks > 0
                && run.mended.is_empty()
                && moment != Moment::Plan
                && run.checks.iter().all(|check| check.kind != Kind::Sections)
            {
                examination.remarks.push("No file has changed since you were last sent back.".into());
            }
            let feedback = words::feedback(moment, &run.checks, &examination.remarks);
            run.feedback = Some(feedback.clone());
            return Answer { ruling: Ruling::Block(feedback), ..Answer::default() };
        }
        if let Some(why) = &decision.stuck {
            run.verdict = Status::Failed;
            notes.insert(0, format!("the agent is stuck: {why}"));
        } else if decision.ending == GateEnding::GaveUp && decision.blocks > 0 {
            notes.push(format!(
                "the agent was sent back {} without mending this",
                text::count(decision.blocks as usize, "time")
            ));
        }
        let claim = verdict::claims_success(subject.message).filter(|_| moment != Moment::Plan);
        if claim.is_some() && moment == Moment::Stop {
            self.recall_old_failures(&sitting.now.snapshot, run);
        }
        run.claim = claim.filter(|_| run.verdict != Status::Passed).map(|claim| self.mask(&text::clip(claim, 200)));
        notes.extend(run.claim.as_ref().map(|claim| contradiction(claim, run.verdict)));
        if moment == Moment::Stop {
            let open = sitting.session.tasks.iter().filter(|(_, task)| task.state == TaskProgress::GaveUp).map(
                |(id, task)| format!("task {id} ({}) is still open: it FAILED its gate", text::clip(&task.subject, 80)),
            );
            notes.extend(open.take(5));
            let Assessment { altered, disturbed, .. } = &examination.assessment;
            if !altered.is_empty() {
                notes.push(format!(
                    "{} changed while the checks ran, so `status` is stale; if a check always rewrites it, have git ignore it",
                    text::list(altered, 3)
                ));
            } else if !disturbed.is_empty() {
                notes.push(format!("files changed while {} ran", text::list(disturbed, 3)));
            }
        }
        let told = words::for_person(run.verdict, &run.checks, run.duration_ms, &notes);
        let to_person = told.clone().filter(|_| moment == Moment::Stop || (run.verdict >= Status::Unverified));
        if decision.ending != GateEnding::GaveUp || matches!(moment, Moment::Stop | Moment::Plan) {
            return Answer { to_person, ..Answer::default() };
        }
        let account = told.unwrap_or_default().replacen(PREFIX, "", 1);
        let what = run.task.as_ref().map_or("the work".to_owned(), |(id, topic)| {
            format!("task {id} ({}), which stays open", text::clip(topic, 80))
        });
        if subject.agent.is_some() && !decision.had_ended {
            let text = format!(
                "{PREFIX} {} could not finish {what}.{}\nMend it, give it to someone else, or tell the person.",
                subject.name(),
                text::clip(&account, 450)
            );
            sitting.dir.post(&Letter { text, urgent: true });
        }
        if moment == Moment::Subagent {
            return Answer { to_person, ..Answer::default() };
        }
        if moment == Moment::Task && subject.agent.is_some() && !sitting.member(subject.id()).answers_turn_end {
            let _ = files::write(&sitting.dir.file(&halt_marker(subject.id())), b"");
        }
        let farewell = format!(
            "{PREFIX} stop here: you could not finish {what}. Say so, and do not try to complete it again.{}",
            text::clip(&account, 1500)
        );
        run.feedback = Some(farewell.clone());
        Answer { ruling: Ruling::BlockAndStop(farewell), to_person, to_agent: None }
    }

    fn conclude(&self, event: &Event, sitting: &Sitting, subject: &Subject, mut run: GateRun) {
        if subject.moment() == Moment::Stop {
            self.recall_old_failures(&sitting.now.snapshot, &mut run);
        }
        let is_green = run.verdict == Status::Passed && run.ending == GateEnding::Released;
        let had_work = run.changed_count > 0 || run.checks.iter().any(|check| check.status != Status::Skipped);
        // An agent that is sent back may yet undo what met the goal.
        let is_met = |check: &Outcome| check.kind == Kind::Goal && check.status == Status::Passed;
        if run.ending != GateEnding::Blocked && run.checks.iter().any(is_met) {
            person::goal_met(self, &event.session);
        }
        let summary = (subject.moment() == Moment::Idle && is_green && had_work).then(|| run.clone());
        if had_work || !is_green || matches!(subject.moment(), Moment::Stop | Moment::Task) {
            let _ = record::append(
                self.repo(),
                Some(&event.session),
                subject.agent.map(|agent| agent.name.as_str()),
                Entry::Gate(Box::new(run)),
            );
        }
        if let Some(run) = summary {
            self.on_green_idle(sitting, subject, &run);
        }
    }
}
