//! The events at which an agent says it is done: a stop, a task, going idle, a plan.

use std::time::{Duration, Instant};

use super::decision::{self, Decision};
use super::scope::{Examination, Manner, Subject};
use super::sitting::Sitting;
use super::{Gate, background, person};
use crate::checks::Status;
use crate::config::{Kind, Moment};
use crate::error::Result;
use crate::findings::FEEDBACK_BYTES;
use crate::host::{Answer, Event, Ruling, Task, TurnEnd};
use crate::store::calls::{LEAD, Line};
use crate::store::record::{self, Entry, GateEnding, GateRun};
use crate::store::results::Origin;
use crate::store::session::{Letter, MemberState, Session, TaskProgress};
use crate::verdict::words::{self, PREFIX};
use crate::{files, setup, text, verdict};

/// Marks a teammate whose loop has ended, and whom the host has not stopped.
pub(super) fn halt_marker(agent: &str) -> String {
    format!("halt-{}", text::fingerprint(agent, 12))
}

impl Gate {
    pub(super) fn on_stop(&self, event: &Event, end: &TurnEnd) -> Result<Answer> {
        let mut sitting = self.sit(&event.session, event.host)?;
        background::start_watcher(self);
        let goal = person::take_goal(self, &event.session).filter(|_| !event.planning);
        let turn_start = &sitting.session.turn_start;
        let is_mid_loop = sitting.session.loops.get(LEAD).is_some_and(|turn| turn.is_blocked);
        let has_changed = !self.tree.differences(turn_start, &sitting.now.snapshot)?.is_empty()
            || !sitting.ignored_writes(turn_start.taken_at, |_| true).is_empty();
        let owes_report = self.config.checks.values().any(|check| {
            check.kind() == Kind::Sections
                && check.tasks.as_ref().is_some_and(|tasks| tasks.is_match(&sitting.session.prompt))
        });
        let is_due =
            has_changed || is_mid_loop || owes_report || goal.is_some() || sitting.member(LEAD).stuck.is_some();
        if event.planning && has_changed {
            return Ok(Answer::default());
        }
        let mut answer = if self.controls.paused || !is_due || event.planning {
            self.pass_unchecked(&sitting, end, has_changed)
        } else {
            let subject = Subject {
                agent: None,
                moments: &[Moment::Stop],
                task: None,
                message: &end.last_message,
                running: &end.running,
                goal: goal.as_ref(),
            };
            self.hold(event, &mut sitting, &subject, end.after_block)?
        };
        let (urgent, can_wait): (Vec<_>, Vec<_>) =
            sitting.dir.collect_mail().into_iter().partition(|letter| letter.urgent);
        can_wait.iter().for_each(|letter| sitting.dir.post(letter));
        if !urgent.is_empty() && !self.controls.paused {
            // A teammate's message wakes the lead with no other event, and only a block reaches the model here.
            let news = text::clip(
                &urgent.iter().map(|letter| letter.text.as_str()).collect::<Vec<_>>().join("\n"),
                FEEDBACK_BYTES / 3,
            )
            .into_owned();
            answer.ruling = Ruling::Block(match &answer.ruling {
                Ruling::Block(reason) => format!("{news}\n{}", text::clip(reason, FEEDBACK_BYTES - news.len() - 1)),
                _ => news,
            });
            let _ = sitting.update(|session| session.handed_back = None);
        }
        Ok(answer)
    }

    /// The lead's stop with nothing to check.
    fn pass_unchecked(&self, sitting: &Sitting, end: &TurnEnd, has_changed: bool) -> Answer {
        let session = &sitting.session;
        let is_on_record = session.handed_back.as_ref().is_some_and(|handed| {
            sitting.calls.iter().all(|call| call.latest_moment() < handed.taken_at)
                && self.tree.differences(handed, &sitting.now.snapshot).is_ok_and(|paths| paths.is_empty())
        });
        if !is_on_record || sitting.restated || !end.running.is_empty() {
            let _ = sitting.update(|session| hand_back(session, sitting, &end.running));
        }
        let overruled = self.overrule_config(&sitting.dir, has_changed).filter(|_| self.controls.overruled.is_none());
        let last_verdict = || {
            record::newest_first(self.repo())
                .take(50)
                .find_map(|record| record.gate().filter(|run| !run.subset).map(|run| (run.verdict, run.tree.clone())))
        };
        let contradicted = verdict::claims_success(&end.last_message).and_then(|claim| {
            let (verdict, tree) = last_verdict().filter(|(verdict, _)| *verdict != Status::Passed)?;
            (self.tree.key(&sitting.now.snapshot).ok()? == tree)
                .then(|| format!("{}. {}", verdict.name().to_uppercase(), contradiction(&self.mask(claim), verdict)))
        });
        let paused = (has_changed && self.controls.paused)
            .then(|| "paused, so nothing was checked. `donegate resume` turns the gate back on.".to_owned());
        let notice = paused.or(contradicted).or(overruled.map(|finding| words::label(&finding)));
        Answer { to_person: notice.map(|notice| format!("{PREFIX} {notice}")), ..Answer::default() }
    }

    pub(super) fn on_subagent_stop(&self, event: &Event, end: &TurnEnd) -> Result<Answer> {
        let Some(agent) = &event.agent else { return Ok(Answer::default()) };
        let mut sitting = self.sit(&event.session, event.host)?;
        if !agent.is_teammate {
            let subject = Subject {
                agent: Some(agent),
                moments: &[Moment::Subagent],
                task: None,
                message: &end.last_message,
                running: &[],
                goal: None,
            };
            return self.hold(event, &mut sitting, &subject, end.after_block);
        }
        // The task's event or the idle event follows, and the one message goes there.
        let is_read = self.config.checks.values().any(|check| check.kind() == Kind::Sections);
        let message = if is_read { self.mask(&text::clip(&end.last_message, 256 << 10)) } else { String::new() };
        let (_, saved) = sitting.update(|session| {
            let member = session.agents.entry(agent.id.clone()).or_default();
            (member.name, member.is_teammate, member.last_message) = (agent.name.clone(), true, message);
            (member.ending_turn, member.began_ending_at, member.answered) = (true, files::now(), false);
        });
        saved.map(|()| Answer::default())
    }

    pub(super) fn on_task_completed(&self, event: &Event, task: &Task, at_turn_end: bool) -> Result<Answer> {
        let mut sitting = self.sit(&event.session, event.host)?;
        let id = event.agent.as_ref().map_or(LEAD, |agent| &agent.id);
        let mut member = sitting.member(id);
        member.ending_turn &= at_turn_end && !sitting.has_written_since(member.began_ending_at, |agent| agent == id);
        let has_given_up = sitting.session.tasks.get(&task.id).is_some_and(|task| task.state == TaskProgress::GaveUp);
        if member.ending_turn && has_given_up && !sitting.has_written_since(member.gated_at, |agent| agent == id) {
            return Ok(Answer::default());
        }
        (member.answers_turn_end, member.answered) = (at_turn_end, false);
        let message = member.last_message.clone();
        sitting.session.agents.insert(id.to_owned(), member);
        let subject = Subject {
            agent: event.agent.as_ref(),
            moments: &[Moment::Task],
            task: Some(task),
            message: &message,
            running: &[],
            goal: None,
        };
        self.hold(event, &mut sitting, &subject, false)
    }

    pub(super) fn on_idle(&self, event: &Event) -> Result<Answer> {
        let Some(agent) = &event.agent else { return Ok(Answer::default()) };
        let mut sitting = self.sit(&event.session, event.host)?;
        let member = sitting.member(&agent.id);
        if (member.answered || member.state == MemberState::GaveUp)
            && !sitting.has_written_since(member.gated_at, |id| id == agent.id)
        {
            let _ = sitting.update(|session| {
                session.agents.get_mut(&agent.id).map(|member| (member.answered, member.ending_turn) = (false, false))
            });
            return Ok(Answer::default());
        }
        let subject = Subject {
            agent: Some(agent),
            moments: &[Moment::Idle],
            task: None,
            message: &member.last_message,
            running: &[],
            goal: None,
        };
        self.hold(event, &mut sitting, &subject, false)
    }

    pub(super) fn on_plan(&self, event: &Event, plan: &str) -> Result<Answer> {
        let subject = Subject {
            agent: event.agent.as_ref(),
            moments: &[Moment::Plan],
            task: None,
            message: plan,
            running: &[],
            goal: None,
        };
        self.hold(event, &mut self.sit(&event.session, event.host)?, &subject, false)
    }

    /// Runs the gate, enters the result in the session and the record, and words the answer.
    fn hold(&self, event: &Event, sitting: &mut Sitting, subject: &Subject, after_block: bool) -> Result<Answer> {
        let allowed = Duration::from_secs(setup::hooks::gate_seconds(self.repo(), event.host));
        let deadline = Instant::now() + allowed.saturating_sub((allowed / 20).max(Duration::from_secs(1)));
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
        if is_last_stop && examination.run.verdict < Status::Unverified && !examination.assessment.disturbed.is_empty()
        {
            let again = self.sit(&event.session, event.host)?;
            if self.tree.key(&again.now.snapshot)? != examination.run.tree {
                *sitting = again;
                examination = self.examine(sitting, subject, &manner)?;
            }
        }
        sitting.forget(&examination.assessment.outputs);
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
                    hand_back(session, sitting, subject.running);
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
        run.claim = verdict::claims_success(subject.message)
            .filter(|_| run.verdict != Status::Passed && moment != Moment::Plan)
            .map(|claim| self.mask(&text::clip(claim, 200)));
        notes.extend(run.claim.as_ref().map(|claim| contradiction(claim, run.verdict)));
        if moment == Moment::Stop {
            let open = sitting.session.tasks.iter().filter(|(_, task)| task.state == TaskProgress::GaveUp).map(
                |(id, task)| format!("task {id} ({}) is still open: it FAILED its gate", text::clip(&task.subject, 80)),
            );
            notes.extend(open.take(5));
            notes.extend(
                (!examination.assessment.disturbed.is_empty())
                    .then(|| format!("files changed while {} ran", text::list(&examination.assessment.disturbed, 3))),
            );
        }
        let told = words::for_person(run.verdict, &run.checks, run.duration_ms, &notes);
        let to_person = told.clone().filter(|_| moment == Moment::Stop || (run.verdict >= Status::Unverified));
        if decision.ending != GateEnding::GaveUp || matches!(moment, Moment::Stop | Moment::Plan) {
            return Answer { to_person, ..Answer::default() };
        }
        let account = told.unwrap_or_default().replacen(PREFIX, "", 1);
        let what = run.task.as_ref().map_or("its work".to_owned(), |(id, topic)| {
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

    fn conclude(&self, event: &Event, sitting: &Sitting, subject: &Subject, run: GateRun) {
        let is_green = run.verdict == Status::Passed && run.ending == GateEnding::Released;
        let had_work = run.changed_count > 0 || run.checks.iter().any(|check| check.status != Status::Skipped);
        if run.checks.iter().any(|check| check.kind == Kind::Goal && check.status == Status::Passed) {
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

    /// No call of this agent is still under way: hosts send nothing for one that is refused or interrupted.
    pub(super) fn close_calls(&self, event: &Event) {
        let dir = crate::store::session::SessionDir::of(self.repo(), &event.session);
        if dir.file("calls.jsonl").exists() {
            dir.journal(&Line::Quiet {
                agent: event.agent.as_ref().map_or(LEAD, |agent| &agent.id).to_owned(),
                at: files::now(),
            });
        }
    }
}

fn hand_back(session: &mut Session, sitting: &Sitting, running: &[String]) {
    session.handed_back = sitting.is_last_stop(running).then(|| sitting.now.snapshot.clone());
}

fn contradiction(claim: &str, verdict: Status) -> String {
    format!("The agent said \"{}\", but the record says {}.", text::clip(claim, 200), verdict.name())
}
