//! What the checks said before the agent's edits. Runs are stored by key, so a baseline is a key
//! that the session has noted.

use std::time::Instant;

use super::assess::Question;
use super::keys::{Keys, Reach};
use super::kinds::Brief;
use super::runner::Past;
use super::sitting::Sitting;
use super::{Gate, background};
use crate::checks::{Outcome, Status};
use crate::config::{Check, Mode, Moment};
use crate::error::Result;
use crate::exec;
use crate::plan::{Job, Occasion};
use crate::store::record::GateRun;
use crate::store::results::{self, Origin, Run};
use crate::store::session::{Letter, Session, SessionDir};
use crate::tree::{Snapshot, Sources};
use crate::verdict::{self, words};

/// The exact key, and a few older ones to fall back on.
const MAX_KEYS: usize = 4;

fn every_check() -> Occasion<'static> {
    Occasion {
        moments: &[Moment::Stop, Moment::Subagent, Moment::Task, Moment::Idle],
        everything: true,
        ..Occasion::default()
    }
}

impl Gate {
    /// The occasion's jobs, each with its key on `snapshot`.
    fn keyed_jobs(&self, occasion: &Occasion, snapshot: &Snapshot) -> Result<Vec<(Job<'_>, String)>> {
        let plan = self.plan(occasion);
        let keys = Keys::new(self, &plan, Reach::ThisWorkTree).all(snapshot)?;
        Ok(plan.jobs.into_iter().zip(keys.into_iter().map(|keys| keys.whole)).collect())
    }

    fn latest_keys(&self, job: &Job) -> Vec<String> {
        let slot = results::slot(self.repo(), &job.name);
        slot.recorded_whole.into_iter().chain(slot.recorded).collect()
    }

    /// Saves the session with the present tree as the one that failures are compared with. Gives the
    /// runs of it that are on record, and whether one that should be is missing.
    fn note_baselines(&self, sitting: &mut Sitting) -> Result<(Vec<Outcome>, bool)> {
        self.tree.keep_contents(&sitting.now.snapshot, self.no_read(), |text| self.mask(text));
        let jobs = self.keyed_jobs(&every_check(), &sitting.now.snapshot)?;
        let (mut on_record, mut is_missing) = (Vec::new(), false);
        let (noted, saved) = sitting.update(|session| {
            let had_passed = std::mem::take(&mut session.has_passed);
            session.mended.clear();
            for (job, key) in jobs {
                let earlier = session.baselines.remove(&job.name).filter(|_| !had_passed.contains(&job.name));
                match results::get(self.repo(), &key) {
                    Some(run) => on_record.push(run.outcome),
                    None => is_missing |= self.wants_baseline(&job),
                }
                let keys = [key].into_iter().chain(earlier.unwrap_or_else(|| self.latest_keys(&job)));
                session.baselines.insert(job.name.clone(), keys.take(MAX_KEYS).collect());
            }
            session.start_has_moved = false;
            session.baselines.clone()
        });
        (sitting.session.baselines, sitting.session.start_has_moved) = (noted, false);
        saved.map(|()| (on_record, is_missing))
    }

    /// Notes the present tree as the baseline, and starts the checks that have no record on it.
    /// Gives a line on those that are on record as failing.
    pub(super) fn take_baselines(&self, sitting: &mut Sitting) -> Result<Option<String>> {
        let (on_record, is_missing) = self.note_baselines(sitting)?;
        if is_missing && !self.controls.paused {
            background::start_baseline(self, &sitting.session.id);
        }
        Ok(self.old_failures(&sitting.session, &on_record))
    }

    /// For a session whose start we missed: records from before its first edit, or in an agent's own
    /// work tree those of the lead.
    pub(super) fn recall_baselines(&self, session: &mut Session, now: &Snapshot) -> Result<()> {
        let change = self.tree.change(&session.start, now, self.no_read())?;
        let began = change.changed().iter().filter_map(|path| change.written_at(path)).fold(session.mark.at, u64::min);
        let lead = self.repo().main_work_tree().and_then(|main| SessionDir::of(&main, &session.id).load());
        for (job, key) in self.keyed_jobs(&every_check(), &session.start)? {
            let is_earlier = |key: &String| results::get(self.repo(), key).is_some_and(|run| run.finished_at < began);
            let of_the_lead = lead
                .iter()
                .filter(|lead| !lead.has_passed.contains(&job.name))
                .filter_map(|lead| lead.baselines.get(&job.name));
            let keys = [key]
                .into_iter()
                .chain(self.latest_keys(&job).into_iter().filter(is_earlier))
                .chain(of_the_lead.flatten().cloned());
            session.baselines.insert(job.name.clone(), keys.take(MAX_KEYS).collect());
        }
        Ok(())
    }

    /// Runs, in the background process, the checks whose baseline has no record yet.
    pub(super) fn run_baselines(&self, sitting: &mut Sitting, deadline: Instant) -> Result<()> {
        // A pull or a branch switch before the agent's first edit gives a new tree to compare with.
        // A merge does not: what it breaks would pass for old.
        if sitting.session.start_has_moved
            && sitting.session.merged.is_empty()
            && self.tree.differences(&sitting.session.start, &sitting.now.snapshot)?.is_empty()
        {
            self.note_baselines(sitting)?;
        }
        let now = &sitting.now;
        let wanted = self.keyed_jobs(&every_check(), &now.snapshot)?.into_iter().filter(|(job, key)| {
            // Otherwise the agent has edited already.
            let is_the_baseline = sitting.session.baselines.get(&job.name).is_some_and(|noted| noted.contains(key));
            self.wants_baseline(job) && is_the_baseline && results::get(self.repo(), key).is_none()
        });
        let names: Vec<String> = wanted.map(|(job, _)| job.check_name.to_owned()).collect();
        if names.is_empty() {
            return Ok(());
        }
        let mut assessment = self.assess(Question {
            occasion: Occasion { names: &names, ..every_check() },
            now,
            change: &self.tree.change(&now.snapshot, &now.snapshot, self.no_read())?,
            origin: Origin::Baseline,
            past: Past::default(),
            brief: Brief::default(),
            protect: None,
            goal: None,
            waivers: &[],
            use_cache: true,
            deadline,
            progress: &|_| {},
        })?;
        assessment.outcomes.retain(|outcome| !assessment.disturbed.contains(&outcome.name));
        if let Some(text) = self.old_failures(&sitting.session, &assessment.outcomes).filter(|_| !exec::interrupted()) {
            sitting.dir.post(&Letter { text, urgent: false });
        }
        Ok(())
    }

    /// A check that the change did not call for may be on record as failing on these very inputs, and
    /// then the tree is not green.
    pub(super) fn recall_old_failures(&self, now: &Snapshot, run: &mut GateRun) {
        let was_red = |check: &&Outcome| {
            check.status == Status::Skipped
                && (self.config.checks.get(&check.name).is_some_and(|check| check.each.is_some())
                    || results::slot(self.repo(), &check.name).failed)
        };
        let names: Vec<String> = run.checks.iter().filter(was_red).map(|check| check.name.clone()).collect();
        if names.is_empty() || run.verdict != Status::Passed {
            return;
        }
        for (job, key) in self.keyed_jobs(&Occasion { names: &names, ..every_check() }, now).unwrap_or_default() {
            let recorded = results::get(self.repo(), &key).filter(|run| run.outcome.status == Status::Failed);
            if let Some(Run { mut outcome, .. }) = recorded.filter(|_| names.iter().any(|name| name == job.check_name))
            {
                verdict::excuse(&mut outcome, |_| true);
                run.checks.retain(|check| check.name != job.check_name || check.status != Status::Skipped);
                run.checks.push(Outcome { reason: "its inputs have not changed since it last ran".into(), ..outcome });
            }
        }
        run.verdict = verdict::overall(&run.checks);
    }

    fn wants_baseline(&self, job: &Job) -> bool {
        let may_run = |check: &Check| check.run.is_some() && check.baseline != Some(false);
        self.config.gate.mode != Mode::Strict && self.with_needs(job.check_name).iter().all(|(_, check)| may_run(check))
    }

    fn old_failures(&self, session: &Session, outcomes: &[Outcome]) -> Option<String> {
        // What a check of changed files says of all the others is nobody's task.
        let is_whole = |name: &str| self.config.checks.get(name).is_some_and(|check| !check.takes_files());
        let is_old = |outcome: &&Outcome| {
            is_whole(outcome.check_name())
                && !session.left_red.contains_key(&outcome.name)
                && self.config.gate.mode != Mode::Strict
        };
        words::old_failures(&outcomes.iter().filter(is_old).collect::<Vec<_>>())
    }
}
