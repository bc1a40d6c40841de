//! The cache, and one run per key: when a job's result can be had without running it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::PoisonError;

use super::background;
use super::runner::{Done, Progress, Runner};
use crate::checks::{Outcome, Status};
use crate::plan::Job;
use crate::store::calls::LEAD;
use crate::store::results::{self, Origin, Run, Turn};
use crate::store::{logs, prune};
use crate::tree::Snapshot;
use crate::{exec, files};

/// A failure that another agent's gate has just seen is not run again for this long.
const FRESH_FAILURE_NS: u64 = 5_000_000_000;

const MAX_NOTED_INPUTS: usize = 500;

impl<'a> Runner<'a> {
    /// Whether the job's runs go on record under the key of its inputs.
    pub fn is_keyed(job: &Job) -> bool {
        job.check.run.is_some() || job.check.screenshot.is_some()
    }

    pub fn may_reuse(&self, job: &Job) -> bool {
        // A page that we do not serve may show anything.
        let follows_inputs = job.check.screenshot.as_ref().map_or(Self::is_keyed(job), |page| page.serve.is_some());
        self.use_cache && follows_inputs && !(self.brief.accept && job.check.own_files().next().is_some())
    }

    pub fn cached(&self, index: usize) -> Option<Done> {
        let (job, keys, repo) = (&self.plan.jobs[index], &self.job_keys[index], self.gate.repo());
        if !self.may_reuse(job) || job.check.cache == Some(false) {
            return None;
        }
        let pass = |key: &String| results::get(repo, key).filter(Run::is_clean_pass).map(|run| (key.clone(), run));
        let (key, mut run) = pass(&keys.whole).or_else(|| pass(&keys.exact).filter(|_| keys.exact != keys.whole))?;
        // What a build leaves behind is of its last run, which may have been on another tree.
        let mut fed = self
            .plan
            .jobs
            .iter()
            .enumerate()
            .filter(|(_, other)| other.needs.contains(&index) && Self::is_keyed(other))
            .peekable();
        let must_build = fed.peek().is_some()
            && results::slot(repo, &job.name).begun != key
            && fed.any(|(other, _)| self.cached(other).is_none());
        if must_build || run.reports.values().any(|copy| !logs::dir(repo).join(copy).exists()) {
            return None;
        }
        run.outcome.cached = true;
        Some(Done { run, whole_key: (key == keys.whole).then_some(key), ..Done::default() })
    }

    /// Whether a run that is no cache hit is so fresh that it stands for ours.
    fn may_share(&self, run: &Run) -> bool {
        let nothing_since = run.started_at > self.past.quiet_since;
        match &run.origin {
            _ if !run.suspects.is_empty() => false,
            _ if run.finished_at > self.snapshot.taken_at => true,
            _ if self.origin == Origin::Baseline => true,
            _ if self.origin == Origin::Manual => false,
            Origin::Eager => nothing_since,
            Origin::Gate(_) if self.origin == Origin::Gate(LEAD.into()) => false,
            Origin::Gate(_) => nothing_since && run.finished_at + FRESH_FAILURE_NS > self.snapshot.taken_at,
            Origin::Manual | Origin::Baseline | Origin::Shared => false,
        }
    }

    pub fn run_in_turn(&self, index: usize, baseline: Option<&Outcome>) -> Done {
        let (job, keys, repo) = (&self.plan.jobs[index], &self.job_keys[index], self.gate.repo());
        (self.progress)(Progress::Started(&job.name));
        let clear_the_way = |holder: &results::Slot| {
            if holder.in_background
                && !self.origin.is_background()
                && holder.begun != keys.exact
                && holder.begun != keys.whole
            {
                background::cancel(repo, |_| true);
            }
        };
        let Some(mut turn) = Turn::take(repo, &job.name, self.deadline, clear_the_way) else {
            return Outcome::unverified("it was interrupted, or out of time, while it waited for another run of it")
                .into();
        };
        let previous = results::get(repo, &keys.exact);
        if let Some(hit) = self.cached(index) {
            return hit;
        }
        let whole_key = (keys.exact == keys.whole).then(|| keys.whole.clone());
        if let Some(run) = previous.clone().filter(|run| self.may_reuse(job) && self.may_share(run)) {
            return Done { run, whole_key, ..Done::default() };
        }
        let last = turn.slot.recorded.as_ref().filter(|_| turn.slot.failed).and_then(|key| results::get(repo, key));
        // An old failure that has passed since may be flaky, and needs its retry.
        let has_passed = |id: &String| {
            self.past.session.is_some_and(|session| {
                session.has_passed.contains(&job.name)
                    || session.mended.get(&job.name).is_some_and(|ids| ids.contains(id))
            })
        };
        let seen: BTreeSet<&str> = (baseline.iter().flat_map(|outcome| &outcome.reading.findings))
            .filter(|finding| !has_passed(&finding.id))
            .chain(last.iter().flat_map(|run| &run.outcome.reading.findings))
            .map(|finding| finding.id.as_str())
            .collect();
        (turn.slot.begun, turn.slot.in_background) = (keys.exact.clone(), self.origin.is_background());
        turn.save();
        let started_at = files::now();
        let mut run = Run { origin: self.origin.clone(), started_at, ..self.execute(job, |id| seen.contains(id)) };
        run.finished_at = files::now();
        (run.outcome.name, run.outcome.kind) = (job.name.clone(), job.check.kind());
        let inputs = self.inputs_of_run(job, &mut run).filter(|_| !exec::interrupted());
        if let Some(inputs) = inputs.as_ref().filter(|_| run.outcome.status == Status::Failed) {
            let inputs =
                inputs.uncommitted().filter(|(path, _)| !path.ends_with(".md") && self.keys.is_input(job, path));
            run.uncommitted =
                inputs.take(MAX_NOTED_INPUTS).map(|(path, content)| (path.to_owned(), content.to_owned())).collect();
        }
        let recorded = inputs.as_ref().and_then(|inputs| match inputs {
            Cow::Borrowed(_) => Some(keys.clone()),
            Cow::Owned(inputs) => self.keys.of(job, inputs).ok(),
        });
        if let Some(keys) = &recorded {
            let ids = |run: &Run| {
                (
                    run.outcome.status,
                    run.outcome.reading.findings.iter().map(|finding| finding.id.clone()).collect::<BTreeSet<_>>(),
                )
            };
            let first_seen = if self.origin == Origin::Baseline { 0 } else { started_at };
            run.same_since = previous
                .filter(|previous| ids(previous) == ids(&run))
                .map_or(first_seen, |previous| previous.same_since);
            results::put(repo, &keys.exact, &run);
            // The session knows its baseline by the old stamps.
            if self.origin == Origin::Baseline && self.aftermath.lock().is_ok_and(|seen| seen.has_new_stamps()) {
                results::put(repo, &self.job_keys[index].exact, &run);
            }
            (turn.slot.begun, turn.slot.recorded) = (keys.exact.clone(), Some(keys.exact.clone()));
            turn.slot.recorded_whole =
                (keys.exact == keys.whole).then(|| keys.whole.clone()).or(turn.slot.recorded_whole.take());
        }
        (turn.slot.failed, turn.slot.in_background) = (run.outcome.status == Status::Failed, false);
        turn.save();
        drop(turn);
        inputs.iter().for_each(|inputs| self.share(job, inputs, &run));
        self.tidy_now_and_then(&run);
        let was_disturbed = recorded.is_none() || !run.suspects.is_empty();
        Done { run, was_disturbed, whole_key: whole_key.and(recorded.map(|keys| keys.whole)), ..Done::default() }
    }

    /// The tree that the run speaks for. `None` if the job's inputs moved while it ran, so that the
    /// result is of no one tree.
    fn inputs_of_run(&self, job: &Job<'a>, run: &mut Run) -> Option<Cow<'a, Snapshot>> {
        let mut aftermath = self.aftermath.lock().unwrap_or_else(PoisonError::into_inner);
        // Jobs that end together share one look.
        if aftermath.looked_at < run.finished_at {
            *aftermath = self.gate.aftermath(self.snapshot, self.origin.is_background()).ok()?;
        }
        if aftermath.moved.iter().any(|path| self.keys.is_input(job, path)) {
            return None;
        }
        run.suspects = aftermath.suspects.iter().filter(|path| self.keys.is_input(job, path)).cloned().collect();
        Some(aftermath.tree_of_run(self.snapshot))
    }

    fn tidy_now_and_then(&self, run: &Run) {
        let size = |file: &String| logs::dir(self.gate.repo()).join(file).metadata().map_or(0, |found| found.len());
        let stored: u64 = run
            .outcome
            .log
            .iter()
            .chain(run.reports.values())
            .chain(run.outcome.attachments.iter().map(|attachment| &attachment.file))
            .map(size)
            .sum();
        if stored > 256 << 10 || (run.finished_at / 1000).is_multiple_of(61) {
            prune::prune(self.gate.repo());
        }
    }
}
