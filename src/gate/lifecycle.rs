//! The events between gates: a session's start, prompts, and tasks and agents coming into being.

use std::fs;

use super::sitting::Sitting;
use super::{Gate, background, person, standing};
use crate::checks::repro;
use crate::config::{Check, FILE_NAME, Kind, Moment};
use crate::error::Result;
use crate::host::{Answer, Event, StartReason, Task};
use crate::plan::Occasion;
use crate::store::calls::LEAD;
use crate::store::prune;
use crate::store::session::{MemberState, Session, SessionDir, TaskState};
use crate::tree::{HistoryMark, Sources};
use crate::verdict::words::{self, PREFIX};
use crate::{files, setup, text};

/// Holds the refusal for the first source edit of a bug fix that has no failing test on record.
pub(super) const REPRO_DEMAND: &str = "repro-demand";
const MAX_PROMPT_BYTES: usize = 64 << 10;
/// A longer reply to the agent's question may well ask for something else.
const LONGEST_ANSWER: usize = 40;

pub(super) fn withdraw_repro_demand(session: &SessionDir) {
    let _ = fs::remove_file(session.file(REPRO_DEMAND));
}

/// Settles which session a start belongs to, before its config is read.
pub(super) fn prepare_start(repo: &crate::tree::Repo, event: &Event, reason: StartReason) {
    let dir = SessionDir::of(repo, &event.session);
    match reason {
        StartReason::New => dir.remove(),
        // Clearing must not turn an interrupted turn's edits into old ones.
        StartReason::Cleared => {
            if let Some(earlier) = SessionDir::cleared(repo).filter(|earlier| *earlier != dir) {
                dir.inherit(&earlier);
                person::hand_on_goal(repo, earlier.id(), &event.session);
                dir.set_id(&event.session);
            }
        }
        StartReason::Continued => {}
    }
}

impl Gate {
    pub(super) fn on_start(&self, event: &Event, reason: StartReason) -> Result<Answer> {
        let dir = SessionDir::of(self.repo(), &event.session);
        setup::hooks::settle(self.repo());
        let mut old_failures = None;
        // A resume or a compaction comes in the middle of work, so there a start that we missed stays missed.
        if reason != StartReason::Continued && dir.load().is_none() {
            let (mark, now) = (HistoryMark::with_branches(self.repo()), self.observe()?);
            let mut session = Session::new(&event.session, event.host, mark, now.snapshot.clone());
            session.handed_back = Some(now.snapshot.clone());
            let mut sitting = Sitting { dir, session, now, calls: Vec::new(), restated: true };
            old_failures = self.take_baselines(&mut sitting)?;
        } else if let Some(ended_at) = dir.ended_at().filter(|_| reason == StartReason::Continued) {
            old_failures = self.adopt_edits_after(event, ended_at)?;
        }
        background::start_watcher(self);
        prune::prune_if_due(self.repo());
        if self.controls.paused {
            return Ok(Answer {
                to_person: Some(format!("{PREFIX} paused. `donegate resume` turns the gate back on.")),
                ..Answer::default()
            });
        }
        if let Some(fault) = &self.config_fault {
            return Err(fault.clone());
        }
        let to_agent =
            [Some(words::briefing(&self.config)), old_failures].into_iter().flatten().collect::<Vec<_>>().join("\n");
        let overruled = self
            .controls
            .overruled
            .as_ref()
            .filter(|overruled| standing::on_disk(self.repo()).is_ok_and(|found| found == overruled.agents));
        let to_person = overruled.map(|_| format!("{PREFIX} an agent changed donegate.toml, and the old one still rules; to adopt the change, run `donegate init`."));
        Ok(Answer { to_agent: Some(to_agent), to_person, ..Answer::default() })
    }

    /// An interrupted turn has no stop, but what was written after its client had quit is not the agent's.
    fn adopt_edits_after(&self, event: &Event, ended_at: u64) -> Result<Option<String>> {
        let mut sitting = self.sit(&event.session, event.host)?;
        if sitting.session.handed_back.is_some() {
            return Ok(None);
        }
        let (session, now) = (&mut sitting.session, &sitting.now.snapshot);
        let change = self.tree.change(&session.turn_start, now, self.no_read())?;
        let (persons, agents): (Vec<_>, Vec<_>) =
            change.changed().iter().cloned().partition(|path| change.written_at(path).is_some_and(|at| at > ended_at));
        session.start.adopt(now, &persons);
        session.turn_start.adopt(now, &persons);
        let is_agents = |at: &Option<u64>| at.is_none_or(|at| at <= ended_at);
        session.merged =
            self.merged_files(session).filter(|(_, at)| is_agents(at)).map(|(path, _)| path.into()).collect();
        sitting.restated = true;
        sitting.update(|_| ()).1?;
        // A baseline of the agent's unchecked work would make its failures old.
        if agents.is_empty() && !persons.is_empty() { self.take_baselines(&mut sitting) } else { Ok(None) }
    }

    pub(super) fn on_prompt(
        &self,
        event: &Event,
        prompt: &str,
        from_person: bool,
        config_changed: bool,
    ) -> Result<Answer> {
        let was_unknown = !SessionDir::of(self.repo(), &event.session).file("session.json").exists();
        let mut sitting = self.sit(&event.session, event.host)?;
        background::start_watcher(self);
        let mut lines = Vec::new();
        if from_person {
            let mut needs_baselines = config_changed;
            let was_interrupted = sitting.session.handed_back.is_none() && !was_unknown;
            if let Some(handed_back) = sitting
                .session
                .handed_back
                .take()
                .filter(|handed| !sitting.has_written_since(handed.taken_at, |_| true))
            {
                let mut edited = self.tree.differences(&handed_back, &sitting.now.snapshot)?;
                needs_baselines |= !edited.is_empty();
                // The agent's changelog entry is still its entry once the person has reworded it.
                let agents = self.tree.differences(&sitting.session.start, &handed_back)?;
                let is_entry = |path: &String| {
                    agents.contains(path)
                        && self
                            .config
                            .checks
                            .values()
                            .any(|check| check.require_change.as_ref().is_some_and(|files| files.matches(path)))
                };
                edited.retain(|path| !is_entry(path));
                sitting.session.start.adopt(&sitting.now.snapshot, &edited);
                sitting.session.turn_start = sitting.now.snapshot.clone();
                sitting.session.merged.clear();
                sitting.restated = true;
            } else if was_unknown {
                sitting.session.turn_start = sitting.now.snapshot.clone();
                // As when `init` has just been run: nothing but our own files can be an agent's work.
                let uncommitted = self.tree.differences(&sitting.session.start, &sitting.now.snapshot)?;
                needs_baselines |= uncommitted
                    .iter()
                    .all(|path| path == FILE_NAME || event.host.wiring().project_files().any(|file| file == path));
            }
            let patterns = self.config.checks.values().any(|check| check.tasks.is_some())
                || self.config.tiers.iter().any(|rule| rule.tasks.is_some());
            // "Go on" after an interrupt, or "yes" to a question, is still the work that was asked for before it.
            let is_answer = sitting.session.awaits_answer && prompt.len() <= LONGEST_ANSWER;
            let topic = if was_interrupted || is_answer {
                format!("{prompt}\n{}", sitting.session.prompt)
            } else {
                prompt.to_owned()
            };
            let kept = if patterns { self.mask(&text::clip(&topic, MAX_PROMPT_BYTES)) } else { String::new() };
            let is_about_a_bug = self.repro_test_for(&topic).is_some();
            let is_follow_up = is_about_a_bug
                && sitting.session.fix_proven_at > sitting.session.fix_asked_at
                && self.repro_test_for(&repro::without_back_references(&topic)).is_none();
            let since = if is_follow_up { 0 } else { sitting.session.fix_proven_at };
            let (_, saved) = sitting.update(|session| {
                (session.prompt, session.handed_back, session.red_runs_since) = (kept, None, since);
                if is_about_a_bug && !is_follow_up {
                    session.fix_asked_at = files::now();
                }
                (session.awaits_answer, session.prompted_at) = (false, files::now());
                session.loops.retain(|key, _| key.split(' ').next() != Some(LEAD));
                session.agents.get_mut(LEAD).into_iter().for_each(|lead| lead.stuck = None);
            });
            saved?;
            if needs_baselines {
                lines.extend(self.take_baselines(&mut sitting)?);
            } else if self.config.checks.values().any(|check| check.repro.is_some()) {
                self.tree.keep_contents(&sitting.now.snapshot, self.no_read(), |text| self.mask(text));
            }
            withdraw_repro_demand(&sitting.dir);
            if is_about_a_bug && !repro::has_red_run(&sitting.dir.file("memory"), since) {
                let asked = if is_answer { &topic } else { prompt };
                lines.extend(self.demand_repro(&sitting.dir, asked, "this is a bug fix"));
            }
        }
        lines.extend(sitting.dir.collect_mail().into_iter().map(|letter| letter.text));
        Ok(Answer {
            to_agent: (!lines.is_empty() && !self.controls.paused).then(|| lines.join("\n")),
            ..Answer::default()
        })
    }

    /// The check that must first see a test fail, if `topic` calls for that.
    fn repro_test_for(&self, topic: &str) -> Option<&str> {
        let applies = |check: &&Check| {
            check.kind() == Kind::Repro && check.tasks.as_ref().is_none_or(|tasks| tasks.is_match(topic))
        };
        self.config.checks.values().find(applies)?.repro.as_deref()
    }

    /// If `topic` calls for a failing test first, arms the refusal and gives the words for it.
    fn demand_repro(&self, dir: &SessionDir, topic: &str, occasion: &str) -> Option<String> {
        let test_check = self.repro_test_for(topic)?;
        let demand = format!("{PREFIX} {occasion}, so {}.", repro::instruction(test_check));
        files::write(&dir.file(REPRO_DEMAND), demand.as_bytes()).ok().map(|()| demand)
    }

    pub(super) fn on_task_created(&self, event: &Event, task: &Task) -> Result<Answer> {
        let sitting = self.sit(&event.session, event.host)?;
        let subject = self.mask(&text::clip(&task.subject, 1000));
        if let Some(text) = self.demand_repro(
            &sitting.dir,
            &task.subject,
            &format!("task {} ({}) is a bug fix", task.id, text::clip(&subject, 80)),
        ) {
            sitting.dir.post(&crate::store::session::Letter { text, urgent: false });
        }
        sitting
            .update(|session| session.tasks.insert(task.id.clone(), TaskState { subject, ..TaskState::default() }))
            .1?;
        Ok(Answer::default())
    }

    /// It follows a tool call, so it takes no snapshot.
    pub(super) fn update_task(&self, event: &Event, id: &str, change: impl FnOnce(&mut TaskState)) -> Result<()> {
        let dir = SessionDir::of(self.repo(), &event.session);
        dir.load().map_or(Ok(()), |stored| dir.update(&stored, |session| session.tasks.get_mut(id).map(change)).1)
    }

    pub(super) fn on_subagent_start(&self, event: &Event) -> Result<Answer> {
        let Some(agent) = &event.agent else { return Ok(Answer::default()) };
        let (is_new, saved) = self.sit(&event.session, event.host)?.update(|session| {
            let is_new = !session.agents.contains_key(&agent.id);
            let member = session.agents.entry(agent.id.clone()).or_default();
            (member.name, member.is_teammate) = (agent.name.clone(), agent.is_teammate);
            member.started_at.get_or_insert_with(files::now);
            if member.state == MemberState::Idle {
                member.state = MemberState::Working;
            }
            is_new
        });
        saved?;
        // Told up front, a reviewer writes its report once.
        let moments = if agent.is_teammate { &[Moment::Task, Moment::Idle][..] } else { &[Moment::Subagent] };
        let plan = self.plan(&Occasion { moments, agent: Some(&agent.name), ..Occasion::default() });
        let owed = plan.jobs.iter().filter(|_| is_new).filter_map(|job| {
            let place = job.check.file.as_ref().map_or("your last message".to_owned(), Clone::clone);
            Some(format!(
                "{PREFIX} {place} must have these sections, each with content: {}.",
                job.check.sections.as_ref()?.join(", ")
            ))
        });
        Ok(Answer { to_agent: owed.reduce(|all, next| format!("{all}\n{next}")), ..Answer::default() })
    }
}
