//! What one agent answers for at one moment, and its checks' outcomes on that.

use std::collections::BTreeSet;
use std::time::Instant;

use super::assess::{Assessment, Question};
use super::kinds::Brief;
use super::runner::{Past, Progress};
use super::sitting::{OUTSIDER, Sitting};
use super::{Gate, background, lifecycle};
use crate::checks::goal::Goal;
use crate::checks::{Outcome, Status, repro, require_change};
use crate::config::{FILE_NAME, Kind, Mode, Moment, Tier};
use crate::error::Result;
use crate::findings::Finding;
use crate::host::{Agent, Task};
use crate::plan::Occasion;
use crate::store::calls::{Call, LEAD};
use crate::store::record::GateRun;
use crate::store::results::Origin;
use crate::store::session::{Contents, Member, MemberState, Session, TaskProgress};
use crate::text;
use crate::tree::{Change, Sources};
use crate::verdict::{self, Owners};

/// After its report, a teammate's shorter messages are replies and farewells.
const LONGEST_ASIDE: usize = 200;

/// Whose gate this is.
pub(super) struct Subject<'a> {
    /// `None` is the lead.
    pub agent: Option<&'a Agent>,
    /// The first is the one that the record shows.
    pub moments: &'a [Moment],
    pub task: Option<&'a Task>,
    /// Its last message, or its plan.
    pub message: &'a str,
    /// The agents that the host lists as running.
    pub running: &'a [String],
    pub goal: Option<&'a Goal>,
}

/// How to run the checks.
pub(super) struct Manner<'a> {
    pub origin: Origin,
    pub names: &'a [String],
    pub tier: Option<Tier>,
    pub use_cache: bool,
    pub deadline: Instant,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub(super) struct Examination {
    pub run: GateRun,
    /// Its `outcomes` have moved to `run`.
    pub assessment: Assessment,
    /// The agent's changed files.
    pub contents: Contents,
    /// Lines for the agent on whose the failures may be.
    pub remarks: Vec<String>,
    /// The changelog entries that this task uses up.
    pub entries: Vec<String>,
}

impl Subject<'_> {
    pub fn id(&self) -> &str {
        self.agent.map_or(LEAD, |agent| &agent.id)
    }

    pub fn name(&self) -> &str {
        self.agent.map_or(LEAD, |agent| &agent.name)
    }

    pub fn moment(&self) -> Moment {
        self.moments[0]
    }
}

impl Sitting {
    pub fn member(&self, id: &str) -> Member {
        self.session.agents.get(id).cloned().unwrap_or_default()
    }

    /// The agents still at work. The host goes on listing a teammate that is idle, and not by its
    /// id, so the list says only whether any may be.
    pub fn at_work(&self, listed: &[String]) -> BTreeSet<&str> {
        if listed.is_empty() { BTreeSet::new() } else { self.not_resting(listed) }
    }

    fn not_resting(&self, listed: &[String]) -> BTreeSet<&str> {
        let known = self.session.agents.keys().chain(self.calls.iter().map(|call| &call.agent)).map(String::as_str);
        let is_resting = |id: &str| {
            let member = self
                .session
                .agents
                .get(id)
                .filter(|member| matches!(member.state, MemberState::Idle | MemberState::GaveUp));
            member.is_some_and(|member| {
                (member.is_teammate || !listed.iter().any(|running| running == id))
                    && !self.has_written_since(member.gated_at, |agent| agent == id)
            })
        };
        let others: BTreeSet<&str> = known.filter(|id| *id != LEAD).collect();
        others.into_iter().filter(|id| !is_resting(id)).collect()
    }

    /// Whether the lead's stop hands the tree back to the person.
    pub fn is_last_stop(&self, listed: &[String]) -> bool {
        listed.is_empty()
            || (self.at_work(listed).is_empty() && self.session.agents.values().any(|member| member.is_teammate))
    }

    /// The ignored files that `picks` have written since `moment`.
    pub fn ignored_writes(&self, moment: u64, picks: impl Fn(&str) -> bool) -> Vec<String> {
        let recent = self.calls.iter().filter(|call| call.latest_moment() > moment && picks(&call.agent));
        recent.flat_map(|call| &call.writes).filter(|path| self.now.ignored_inputs.contains(path)).cloned().collect()
    }
}

/// Whose work a gate looks at, and whose it does not.
struct Sides<'a> {
    /// The agent, and any that failed at its task before it.
    own: Vec<&'a str>,
    /// For the lead, which answers for all the rest: the agents that still answer for themselves.
    at_work: Option<BTreeSet<&'a str>>,
}

impl<'a> Sides<'a> {
    fn of(sitting: &'a Sitting, subject: &'a Subject) -> Self {
        let task = subject.task.and_then(|task| sitting.session.tasks.get(&task.id));
        let own = [subject.id()]
            .into_iter()
            .chain(task.iter().flat_map(|task| &task.failed_by).map(String::as_str))
            .collect();
        let at_work = match subject.moment() {
            Moment::Stop => Some(sitting.at_work(subject.running)),
            // A task's event does not list who is running.
            Moment::Task if subject.agent.is_none() => Some(sitting.not_resting(&[])),
            _ => None,
        };
        Self { own, at_work }
    }

    fn is_other(&self, agent: &str) -> bool {
        !self.own.contains(&agent)
            && self.at_work.as_ref().is_none_or(|at_work| at_work.contains(agent) || agent.starts_with(OUTSIDER))
    }
}

impl Gate {
    pub(super) fn examine(&self, sitting: &Sitting, subject: &Subject, manner: &Manner) -> Result<Examination> {
        let (session, member, moment) = (&sitting.session, sitting.member(subject.id()), subject.moment());
        let mut change = self.tree.change(&session.start, &sitting.now.snapshot, self.no_read())?;
        let all_paths = change.changed().to_vec();
        let calls: Vec<Call> = [sitting.calls.clone(), self.outside_calls(&sitting.dir, session.mark.at)].concat();
        let owners = Owners::new(all_paths.iter().map(|path| (path.as_str(), change.written_at(path))), &calls);
        let sides = Sides::of(sitting, subject);
        // A write that no call explains falls on a task, on the lead, and on whoever has run a command.
        let takes_doubt = subject.agent.is_none()
            || moment == Moment::Task
            || owners.has_run_commands(subject.id())
            || (moment == Moment::Idle && calls.is_empty());
        let is_own = |path: &str| {
            owners.edits.get(path).is_some_and(|edit| {
                edit.agents.iter().any(|agent| !sides.is_other(agent)) || (edit.in_doubt && takes_doubt)
            })
        };
        let contents: Contents = all_paths
            .iter()
            .filter(|path| is_own(path))
            .map(|path| (path.clone(), change.content_id(path).to_owned()))
            .collect();
        let progress = progress_of(session, subject.task);
        let is_last_task =
            self.config.gate.mode == Mode::Progressive && moment == Moment::Task && progress.0 + 1 >= progress.1;
        let settled = match moment {
            Moment::Task => &member.completed_with,
            Moment::Subagent | Moment::Idle => &member.released_with,
            _ => &Contents::new(),
        };
        let mut changed = if is_last_task { all_paths.clone() } else { differing(settled, &contents) };
        changed.retain(|path| is_own(path) || is_last_task || !change.contains(path));
        change.retain(|path| changed.binary_search_by(|own| own.as_str().cmp(path)).is_ok());
        let since = if member.state == MemberState::Idle && moment != Moment::Stop {
            member.gated_at
        } else {
            session.turn_start.taken_at
        };
        changed.extend(sitting.ignored_writes(since, |agent| !sides.is_other(agent)));
        if !changed.is_empty() && !manner.origin.is_background() {
            background::cancel(self.repo(), |job| job.is_baseline);
        }

        let is_final = moment == Moment::Stop && sitting.is_last_stop(subject.running);
        let answers_for: Vec<String> = session
            .agents
            .values()
            .map(|member| &member.name)
            .chain(sitting.calls.iter().map(|call| &call.name))
            .filter(|_| is_final)
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let left_red: Vec<String> = session.left_red.keys().filter(|_| is_final).cloned().collect();
        let topic = match subject.task {
            Some(task) => &task.subject,
            None if moment == Moment::Idle && !member.subject.is_empty() => &member.subject,
            None => &session.prompt,
        };
        let occasion = Occasion {
            moments: subject.moments,
            agent: Some(subject.name()),
            answers_for: &answers_for,
            subject: topic,
            changed: &changed,
            everything: subject.goal.is_some_and(|goal| !matches!(goal, Goal::Run(_))),
            names: manner.names,
            eager_only: manner.origin == Origin::Eager,
            left_red: &left_red,
            tier: manner.tier,
            progress,
            is_final,
        };
        let first_write = sitting
            .calls
            .iter()
            .find(|call| call.may_write() && !call.runs_us)
            .map_or(session.mark.at, |call| call.began);
        let last_call = calls.iter().filter(|call| call.may_write()).map(Call::latest_moment).max().unwrap_or(0);
        let quiet_since = if member.ending_turn { member.began_ending_at } else { member.gated_at }
            .max(last_call)
            .max(session.turn_start.taken_at);
        let past = Past {
            baselines: Some(&session.baselines),
            start: Some(&session.start),
            left_red: Some(&session.left_red),
            first_write,
            quiet_since,
        };
        let spent_entries = if moment == Moment::Task { &session.spent_entries[..] } else { &[] };
        let since = session.turn_start.taken_at.max(if moment == Moment::Task { member.completed_at } else { 0 });
        let is_aside = manner.origin == Origin::Manual
            || (moment == Moment::Task && !member.ending_turn)
            || (member.has_reported && subject.message.len() < LONGEST_ASIDE);
        let brief = Brief {
            message: subject.message,
            is_aside,
            spent_entries,
            memory_dir: sitting.dir.file("memory"),
            host: Some(session.host),
            since,
            accept: false,
        };
        let is_whole_gate = manner.names.is_empty() && moment != Moment::Plan && !manner.origin.is_background();
        let protect = is_whole_gate.then(|| {
            let this_turn = self.tree.differences(&session.turn_start, &sitting.now.snapshot).unwrap_or_default();
            let reverted: Vec<String> = this_turn
                .into_iter()
                .filter(|path| moment == Moment::Stop && !owners.edits.contains_key(path.as_str()))
                .collect();
            let mut outcome = self.protected_files(&change, &sitting.now.snapshot, Some(&owners), &reverted);
            outcome.notices.extend(
                (moment == Moment::Stop)
                    .then(|| self.overrule_config(&sitting.dir, owners.edits.contains_key(FILE_NAME)))
                    .flatten(),
            );
            outcome
        });
        let Manner { use_cache, deadline, progress, .. } = *manner;
        let (now, origin, goal) = (&sitting.now, manner.origin.clone(), subject.goal);
        let mut assessment = self.assess(Question {
            occasion,
            now,
            change: &change,
            origin,
            past,
            brief,
            protect,
            goal,
            waivers: &[],
            use_cache,
            deadline,
            progress,
        })?;

        self.note_red_runs(sitting, &assessment.outcomes, is_own);
        let has_doubt =
            change.changed().iter().any(|path| owners.edits.get(path.as_str()).is_some_and(|edit| edit.in_doubt));
        let others = owners.names(|agent| sides.is_other(agent));
        for outcome in
            assessment.outcomes.iter_mut().filter(|outcome| !others.is_empty() && is_about_code(outcome.kind))
        {
            let history = session.history.get(&outcome.name).cloned().unwrap_or_default();
            verdict::excuse(outcome, |finding| {
                let places = || finding.path.iter().chain(&finding.related);
                let in_their_files = places().any(|path| owners.is_only_of(path, |agent| sides.is_other(agent)))
                    && !places().any(|path| is_own(path));
                // It began between the check's last pass and the moment it was first seen.
                let first_seen = history.failing_since.get(&finding.id).copied().unwrap_or(u64::MAX);
                let was_at_work = |theirs: bool| {
                    owners.was_at_work(|agent| sides.is_other(agent) == theirs, history.passed_at, first_seen)
                };
                in_their_files || (!has_doubt && !was_at_work(false) && was_at_work(true))
            });
        }
        let remarks = remarks(&assessment.outcomes, &others, |path| {
            !calls.is_empty() && change.contains(path) && owners.edits.get(path).is_some_and(|edit| edit.in_doubt)
        });
        let entries = self
            .entries_used(&change, spent_entries, &assessment.outcomes, !others.is_empty())
            .into_iter()
            .filter(|_| moment == Moment::Task)
            .collect();
        let mut run = assessment.take_run(moment, &sitting.now, &change);
        run.task = subject.task.map(|task| (task.id.clone(), self.mask(&task.subject)));
        run.subset =
            !manner.names.is_empty() || (moment == Moment::Stop && contents.len() < all_paths.len() && !is_final);
        run.mended = member.blocked_with.as_ref().map(|blocked| differing(blocked, &contents)).unwrap_or_default();
        Ok(Examination { run, assessment, contents, remarks, entries })
    }

    /// Puts a run of a test check on record if it reproduces a bug in this turn's unfixed source.
    pub(super) fn note_red_runs(&self, sitting: &Sitting, outcomes: &[Outcome], is_own: impl Fn(&str) -> bool) {
        let is_relied_on = |outcome: &&Outcome| {
            self.config.checks.values().any(|check| check.repro.as_deref() == outcome.name.split('@').next())
        };
        for outcome in outcomes.iter().filter(|outcome| outcome.status == Status::Failed).filter(is_relied_on) {
            let Ok(mut change) = self.tree.change(&sitting.session.turn_start, &sitting.now.snapshot, self.no_read())
            else {
                return;
            };
            let is_completed = |path: &str| {
                sitting.session.agents.values().any(|member| {
                    member.completed_with.get(path).is_some_and(|content| content == change.content_id(path))
                })
            };
            let open: BTreeSet<String> =
                change.changed().iter().filter(|path| is_own(path) && !is_completed(path)).cloned().collect();
            change.retain(|path| open.contains(path));
            if repro::note(&sitting.dir.file("memory"), &change, outcome, |text| self.mask(text)) {
                lifecycle::withdraw_repro_demand(&sitting.dir);
            }
        }
    }

    /// With others at work, the rest of the new entries may be for their tasks.
    fn entries_used(&self, change: &Change, spent: &[String], outcomes: &[Outcome], has_company: bool) -> Vec<String> {
        let passed = outcomes.iter().filter(|outcome| outcome.status == Status::Passed);
        let files = passed.filter_map(|outcome| self.config.checks.get(&outcome.name)?.require_change.as_ref());
        let unspent = |files| {
            require_change::entries(files, change).into_iter().map(|entry| entry.id).filter(|id| !spent.contains(id))
        };
        files.flat_map(|files| unspent(files).take(if has_company { 1 } else { usize::MAX })).collect()
    }
}

/// Kinds whose failures may come from anyone's edit. The rest look only at this agent's change.
pub(super) fn is_about_code(kind: Kind) -> bool {
    matches!(kind, Kind::Command | Kind::Expect | Kind::Screenshot)
}

fn differing(before: &Contents, after: &Contents) -> Vec<String> {
    let paths: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    paths.into_iter().filter(|path| before.get(*path) != after.get(*path)).cloned().collect()
}

/// Tasks completed, and tasks in all, `current` among them.
fn progress_of(session: &Session, current: Option<&Task>) -> (usize, usize) {
    let others = session
        .tasks
        .iter()
        .filter(|(id, task)| task.state != TaskProgress::Deleted && current.is_none_or(|current| current.id != **id));
    let completed = others.clone().filter(|(_, task)| task.state == TaskProgress::Completed).count();
    (completed, others.count() + usize::from(current.is_some()))
}

fn remarks(outcomes: &[Outcome], others: &BTreeSet<&str>, is_unexplained: impl Fn(&str) -> bool) -> Vec<String> {
    let failures = || {
        outcomes
            .iter()
            .filter(|outcome| outcome.status == Status::Failed && is_about_code(outcome.kind))
            .flat_map(|outcome| &outcome.reading.findings)
    };
    let unexplained: BTreeSet<&String> = failures()
        .flat_map(|finding: &Finding| finding.path.iter().chain(&finding.related))
        .filter(|path| is_unexplained(path))
        .collect();
    let mut remarks = Vec::new();
    if !unexplained.is_empty() {
        remarks.push(format!(
            "No tool call of yours touched {}, but it changed during your turn.",
            text::list(unexplained, 3)
        ));
    }
    if !others.is_empty() && failures().next().is_some() {
        remarks.push(format!(
            "Also editing this tree: {}. If the failure is theirs, tell them, and leave their files alone.",
            text::list(others, 5)
        ));
    }
    remarks
}
