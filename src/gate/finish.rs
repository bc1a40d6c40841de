//! The events at which an agent says it is done: a stop, a task, going idle, a plan.

use super::sitting::Sitting;
use super::subject::Subject;
use super::{Gate, background, person};
use crate::checks::Status;
use crate::config::{Kind, Moment};
use crate::error::Result;
use crate::findings::FEEDBACK_BYTES;
use crate::host::{Answer, Event, Ruling, Task, TurnEnd};
use crate::store::calls::{LEAD, Line};
use crate::store::record;
use crate::store::session::{MemberState, SessionDir, TaskProgress};
use crate::verdict::words::{self, PREFIX, contradiction};
use crate::{files, text, verdict};

impl Gate {
    pub(super) fn on_stop(&self, event: &Event, end: &TurnEnd) -> Result<Answer> {
        let mut sitting = self.sit(&event.session, event.host)?;
        background::start_watcher(self);
        let goal = person::take_goal(self, &event.session).filter(|_| !event.planning);
        let turn_start = &sitting.session.turn_start;
        let is_mid_loop = sitting.session.loops.get(LEAD).is_some_and(|turn| turn.is_blocked);
        let has_changed = self.has_changed_this_turn(&sitting)?;
        let owes_report = self.config.checks.values().any(|check| {
            check.kind() == Kind::Sections
                && check.tasks.as_ref().is_some_and(|tasks| tasks.is_match(&sitting.session.prompt))
        });
        // The lead may have undone what an agent left red, and the record must not end on that.
        let was_left_red = sitting.session.agents.values().any(|member| {
            member.state == MemberState::GaveUp
                && member.gated_at > turn_start.taken_at.max(sitting.member(LEAD).gated_at)
        });
        let is_due = has_changed
            || is_mid_loop
            || was_left_red
            || owes_report
            || goal.is_some()
            || sitting.member(LEAD).stuck.is_some();
        if event.planning && has_changed {
            return Ok(Answer::default());
        }
        let mut answer = if self.controls.paused || !is_due || event.planning {
            self.pass_unchecked(&sitting, end, has_changed)
        } else {
            let subject = Subject {
                running: &end.running,
                goal: goal.as_ref(),
                ..Subject::new(None, &[Moment::Stop], &end.last_message)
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
            let _ = sitting.update(|session| {
                session.awaits_answer = !has_changed && end.last_message.trim_end().ends_with('?');
                sitting.hand_back(session, &end.running)
            });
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
            let subject = Subject::new(Some(agent), &[Moment::Subagent], &end.last_message);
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
        let subject = Subject { task: Some(task), ..Subject::new(event.agent.as_ref(), &[Moment::Task], &message) };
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
        let subject = Subject::new(Some(agent), &[Moment::Idle], &member.last_message);
        self.hold(event, &mut sitting, &subject, false)
    }

    pub(super) fn on_plan(&self, event: &Event, plan: &str) -> Result<Answer> {
        let subject = Subject::new(event.agent.as_ref(), &[Moment::Plan], plan);
        self.hold(event, &mut self.sit(&event.session, event.host)?, &subject, false)
    }

    /// No call of this agent is still under way: hosts send nothing for one that is refused or interrupted.
    pub(super) fn close_calls(&self, event: &Event) {
        let dir = SessionDir::of(self.repo(), &event.session);
        if dir.file("calls.jsonl").exists() {
            dir.journal(&Line::Quiet {
                agent: event.agent.as_ref().map_or(LEAD, |agent| &agent.id).to_owned(),
                at: files::now(),
            });
        }
    }
}
