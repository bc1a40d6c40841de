//! What one agent answers for at one moment, and its checks' outcomes on that.

use std::collections::BTreeSet;
use std::time::Instant;

use super::assess::{Assessment, Question};
use super::kinds::Brief;
use super::runner::{Past, Progress};
use super::sitting::{OUTSIDER, Sitting};
use super::subject::Subject;
use super::{Gate, background, lifecycle};
use crate::checks::goal::Goal;
use crate::checks::{Outcome, Status, repro, require_change};
use crate::config::{FILE_NAME, Mode, Moment, Tier};
use crate::error::Result;
use crate::host::Task;
use crate::plan::Occasion;
use crate::store::calls::{Call, LEAD};
use crate::store::record::GateRun;
use crate::store::results::Origin;
use crate::store::session::{Contents, Member, MemberState, Session, TaskProgress};
use crate::tree::{Change, Sources};
use crate::verdict::{self, Owners, Sides};

/// After its report, a teammate's shorter messages are replies and farewells.
const LONGEST_ASIDE: usize = 200;
const MERGE_REMARK: &str = "You merged or rebased, so the cause may lie in either side, or in how they combine.";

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

impl Gate {
    pub(super) fn examine(&self, sitting: &Sitting, subject: &Subject, manner: &Manner) -> Result<Examination> {
        let (session, member, moment) = (&sitting.session, sitting.member(subject.id()), subject.moment());
        let mut change = self.tree.change(&session.start, &sitting.now.snapshot, self.no_read())?;
        let all_paths = change.changed().to_vec();
        let calls: Vec<Call> = [sitting.calls.clone(), self.outside_calls(&sitting.dir, session.mark.at)].concat();
        let owners = Owners::new(all_paths.iter().map(|path| (path.as_str(), change.written_at(path))), &calls);
        let sides = Sides {
            owners: &owners,
            is_other: &others_of(sitting, subject),
            doubt_since: doubt_since(subject, &member, &calls),
        };
        let own_paths = all_paths.iter().filter(|path| sides.owns(path));
        let contents: Contents = own_paths.map(|path| (path.clone(), change.content_id(path).to_owned())).collect();
        let mergers = Owners::new(self.merged_files(session), &calls);
        let is_own_merge = |path: &&String| Sides { owners: &mergers, ..sides }.owns(path);
        let merged: Vec<String> = session.merged.iter().filter(is_own_merge).cloned().collect();

        let progress = progress_of(session, subject.task);
        let is_last_task =
            self.config.gate.mode == Mode::Progressive && moment == Moment::Task && progress.0 + 1 >= progress.1;
        let mut changed = if is_last_task { all_paths.clone() } else { new_work(&member, moment, &contents, &owners) };
        change.retain(|path| changed.binary_search_by(|own| own.as_str().cmp(path)).is_ok());
        let this_turn = self.tree.differences(&session.turn_start, &sitting.now.snapshot)?;
        // Putting a file back as the session found it undoes an earlier turn's work, which is a change too.
        let reverted: Vec<String> = this_turn
            .iter()
            .filter(|path| moment == Moment::Stop && !owners.edits.contains_key(path.as_str()))
            .cloned()
            .collect();
        // After a block, so is putting it back within the turn: the person is owed a verdict on the result.
        let withdrawn = member
            .blocked_with
            .iter()
            .flat_map(Contents::keys)
            .filter(|_| moment == Moment::Stop && member.state == MemberState::Blocked);
        changed
            .extend(reverted.iter().chain(withdrawn.filter(|path| !owners.edits.contains_key(path.as_str()))).cloned());
        if !(changed.is_empty() && merged.is_empty()) && !manner.origin.is_background() {
            background::cancel(self.repo(), |job| job.is_baseline);
        }

        let is_final = moment == Moment::Stop && sitting.is_last_stop(subject.running);
        let (answers_for, left_red) = if is_final {
            (team_of(sitting), session.left_red.keys().cloned().collect::<Vec<_>>())
        } else {
            Default::default()
        };
        let is_whole_gate = manner.names.is_empty() && moment != Moment::Plan && !manner.origin.is_background();
        let brief = Brief { this_turn: &this_turn, ..brief_for(sitting, subject, &member, manner) };
        let spent_entries = brief.spent_entries;
        let mut assessment = self.assess(Question {
            occasion: Occasion {
                moments: subject.moments,
                agent: Some(subject.name()),
                answers_for: &answers_for,
                subject: topic_of(session, subject, &member),
                changed: &changed,
                merged: &merged,
                everything: subject.goal.is_some_and(|goal| !matches!(goal, Goal::Run(_))),
                names: manner.names,
                eager_only: manner.origin == Origin::Eager,
                left_red: &left_red,
                tier: manner.tier,
                progress,
                is_final,
                ..Occasion::default()
            },
            now: &sitting.now,
            change: &change,
            origin: manner.origin.clone(),
            past: Past {
                is_exact: !session.start_has_moved && change.changed().len() == all_paths.len(),
                ..past_of(sitting, &member, &calls)
            },
            brief,
            protect: is_whole_gate.then(|| {
                let overruled = (moment == Moment::Stop)
                    .then(|| self.overrule_config(&sitting.dir, owners.edits.contains_key(FILE_NAME)));
                Outcome {
                    notices: overruled.flatten().into_iter().collect(),
                    ..self.protected_files(&change, &sitting.now.snapshot, Some(&owners), &reverted)
                }
            }),
            goal: subject.goal,
            waivers: &[],
            use_cache: manner.use_cache,
            deadline: manner.deadline,
            progress: manner.progress,
        })?;

        self.note_red_runs(sitting, &assessment.outcomes, |path| sides.owns(path));
        let is_untouched = all_paths.is_empty() && this_turn.is_empty() && merged.is_empty();
        if is_untouched && moment == Moment::Stop && manner.names.is_empty() {
            let is_old =
                |outcome: &&mut Outcome| outcome.kind.is_about_code() && !session.left_red.contains_key(&outcome.name);
            assessment.outcomes.iter_mut().filter(is_old).for_each(|outcome| verdict::excuse(outcome, |_| true));
        }
        let has_company = !sides.others().is_empty();
        let is_red = |outcome: &&mut Outcome| outcome.kind.is_about_code() && outcome.status == Status::Failed;
        let red: Vec<&mut Outcome> = assessment.outcomes.iter_mut().filter(is_red).collect();
        if has_company && !red.is_empty() {
            let everyones = self.tree.change(&session.start, &sitting.now.snapshot, self.no_read())?;
            let tests_this_work = |failure: &_| repro::is_old_test_of(&everyones, failure, change.changed());
            for outcome in red {
                let history = session.history.get(&outcome.name).cloned().unwrap_or_default();
                sides.excuse_others(outcome, &history, change.changed(), tests_this_work);
            }
        }
        let mut run = assessment.take_run(moment, &sitting.now, &change);
        run.task = subject.task.map(|task| (task.id.clone(), self.mask(&task.subject)));
        let is_beside_others = contents.len() < all_paths.len() && (!is_final || contents.is_empty());
        let has_proven_nothing = changed.is_empty() && run.checks.iter().all(|check| check.status == Status::Skipped);
        run.subset = !manner.names.is_empty() || (moment == Moment::Stop && (is_beside_others || has_proven_nothing));
        run.mended = member.blocked_with.as_ref().map(|blocked| differing(blocked, &contents)).unwrap_or_default();
        let entries = subject
            .task
            .map(|_| self.entries_used(&change, spent_entries, &run.checks, has_company))
            .unwrap_or_default();
        let mut remarks = sides.remarks(&run.checks);
        remarks.extend((!merged.is_empty()).then(|| MERGE_REMARK.into()));
        Ok(Examination { remarks, run, assessment, contents, entries })
    }

    /// Puts a run of a test check on record if it reproduces a bug in this turn's unfixed source.
    pub(super) fn note_red_runs(&self, sitting: &Sitting, outcomes: &[Outcome], is_own: impl Fn(&str) -> bool) {
        let is_relied_on = |outcome: &&Outcome| {
            self.config.checks.values().any(|check| check.repro.as_deref() == Some(outcome.check_name()))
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
            let Ok(whole) = self.tree.change(&sitting.session.start, &sitting.now.snapshot, self.no_read()) else {
                return;
            };
            if repro::note(&sitting.dir.file("memory"), &whole, &change, outcome, |text| self.mask(text)) {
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

/// Picks the agents whose work `subject` does not answer for. It answers for its task's holder and
/// any that failed at that before it, and the lead for all that are no longer at work.
fn others_of<'a>(sitting: &'a Sitting, subject: &'a Subject) -> impl Fn(&str) -> bool {
    let task = subject.task.and_then(|task| sitting.session.tasks.get(&task.id));
    let at_work = match subject.moment() {
        Moment::Stop => Some(sitting.at_work(subject.running)),
        // A task's event does not list who is running.
        Moment::Task if subject.agent.is_none() => Some(sitting.not_resting(&[])),
        _ => None,
    };
    let holder = task.and_then(|task| task.agent.as_ref()).filter(|name| *name != LEAD);
    let holder = holder.and_then(|name| sitting.calls.iter().rfind(|call| call.name == *name));
    move |agent| {
        let is_own = agent == subject.id()
            || holder.is_some_and(|holder| holder.agent == agent)
            || task.is_some_and(|task| task.failed_by.contains(agent));
        !is_own && at_work.as_ref().is_none_or(|at_work| at_work.contains(agent) || agent.starts_with(OUTSIDER))
    }
}

/// A write that no call explains falls on the lead and on every task, and on anyone else from its first command on.
fn doubt_since(subject: &Subject, member: &Member, calls: &[Call]) -> Option<u64> {
    match subject.moment() {
        _ if subject.agent.is_none() => Some(0),
        Moment::Task => Some(0),
        // We hear of no tool calls here, so they cannot clear anyone.
        Moment::Idle if calls.is_empty() => Some(0),
        _ if calls.is_empty() => member.started_at,
        _ => calls.iter().find(|call| call.agent == subject.id() && call.opaque).map(|call| call.began),
    }
}

/// The agent's paths that differ from when a gate of this kind last let it go, in order.
fn new_work(member: &Member, moment: Moment, contents: &Contents, owners: &Owners) -> Vec<String> {
    let settled = match moment {
        Moment::Task => &member.completed_with,
        Moment::Subagent | Moment::Idle => &member.released_with,
        _ => &Contents::new(),
    };
    let mut paths = differing(settled, contents);
    // What has left its hands was either put back, which is work, or taken over, which is not.
    paths.retain(|path| contents.contains_key(path) || !owners.edits.contains_key(path.as_str()));
    paths
}

fn team_of(sitting: &Sitting) -> Vec<String> {
    let members = sitting.session.agents.values().map(|member| &member.name);
    members.chain(sitting.calls.iter().map(|call| &call.name)).collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// What `tasks` patterns are matched against.
fn topic_of<'a>(session: &'a Session, subject: &Subject<'a>, member: &'a Member) -> &'a str {
    match subject.task {
        Some(task) => &task.subject,
        None if subject.moment() == Moment::Idle && !member.subject.is_empty() => &member.subject,
        None => &session.prompt,
    }
}

/// `calls` include those of other sessions.
fn past_of<'a>(sitting: &'a Sitting, member: &Member, calls: &[Call]) -> Past<'a> {
    let session = &sitting.session;
    let first_write = sitting.calls.iter().find(|call| call.may_write() && !call.runs_us);
    let last_write = calls.iter().filter(|call| call.may_write()).map(Call::latest_moment).max().unwrap_or(0);
    // The events of one turn end share their runs.
    let last_gate = if member.ending_turn { member.began_ending_at } else { member.gated_at };
    Past {
        session: Some(session),
        start: Some(&session.start),
        is_exact: false,
        first_write: first_write.map_or(session.mark.at, |call| call.began),
        quiet_since: last_gate.max(last_write).max(session.turn_start.taken_at),
    }
}

fn brief_for<'a>(sitting: &'a Sitting, subject: &Subject<'a>, member: &Member, manner: &Manner) -> Brief<'a> {
    let (session, is_task) = (&sitting.session, subject.moment() == Moment::Task);
    Brief {
        message: subject.message,
        is_aside: manner.origin == Origin::Manual
            || (is_task && !member.ending_turn)
            || (member.has_reported && subject.message.len() < LONGEST_ASIDE),
        spent_entries: if is_task { &session.spent_entries } else { &[] },
        memory_dir: sitting.dir.file("memory"),
        host: Some(session.host),
        since: session.red_runs_since.max(if is_task { member.completed_at } else { 0 }),
        ..Brief::default()
    }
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
