//! Performs a plan: the cache, one run per key, the order of jobs, and blame. The same for all kinds.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use super::keys::{JobKeys, Keys};
use super::kinds::Brief;
use super::outputs::Aftermath;
use super::sharing::Sharing;
use super::{Gate, background};
use crate::checks::command::NO_TESTS;
use crate::checks::{Outcome, Status, repro};
use crate::config::{Kind, Mode};
use crate::error::Result;
use crate::plan::{Job, Plan};
use crate::store::results::{self, Origin, Run, Turn};
use crate::store::{logs, prune};
use crate::tree::{Change, Snapshot};
use crate::verdict::Blame;
use crate::{exec, files};

/// A failure that another agent's gate has just seen is not run again for this long.
const FRESH_FAILURE_NS: u64 = 5_000_000_000;

pub enum Progress<'a> {
    Started(&'a str),
    Finished(&'a Outcome),
}

/// What is known from before the change.
#[derive(Default)]
pub(super) struct Past<'a> {
    /// For each job, keys of runs, the most exact first.
    pub baselines: Option<&'a BTreeMap<String, Vec<String>>>,
    /// The tree before the change, for jobs that have no such keys.
    pub start: Option<&'a Snapshot>,
    pub left_red: Option<&'a BTreeMap<String, BTreeSet<String>>>,
    /// A result that has stood since before this moment is not the agent's doing.
    pub first_write: u64,
    /// Since this moment no tool call has ended and this agent has not been gated.
    pub quiet_since: u64,
}

pub(super) struct Runner<'a> {
    pub gate: &'a Gate,
    pub plan: &'a Plan<'a>,
    pub keys: Keys<'a>,
    pub sharing: Option<Sharing<'a>>,
    pub snapshot: &'a Snapshot,
    pub change: &'a Change<'a>,
    pub tree_key: &'a str,
    pub origin: Origin,
    pub past: Past<'a>,
    pub brief: &'a Brief<'a>,
    pub use_cache: bool,
    pub deadline: Instant,
    pub progress: &'a (dyn Fn(Progress) + Sync),
    pub aftermath: Mutex<Aftermath>,
    /// Of each job in the plan, on the snapshot.
    pub job_keys: Vec<JobKeys>,
}

/// A job's run, and what became of it.
#[derive(Default)]
pub(super) struct Done {
    /// Its outcome is after blame.
    pub run: Run,
    /// It was unverified before the change too.
    pub was_unverified: bool,
    /// Its inputs were written while it ran.
    pub was_disturbed: bool,
    /// The key of a run that took every file.
    pub whole_key: Option<String>,
}

impl From<Outcome> for Done {
    fn from(outcome: Outcome) -> Self {
        Self { run: Run { outcome, ..Run::default() }, ..Self::default() }
    }
}

impl<'a> Runner<'a> {
    /// One for each job, in the plan's order. `before_models` gives the gate's other outcomes, and
    /// a model is asked only if they and all the jobs' are green.
    pub fn run(&self, before_models: impl FnOnce() -> bool) -> Vec<Done> {
        let jobs = &self.plan.jobs;
        self.fetch_shared(&self.job_keys);
        let done: Vec<OnceLock<Done>> = jobs.iter().map(|_| OnceLock::new()).collect();
        let finish = |index: usize, mut one: Done| {
            let (job, outcome) = (&jobs[index], &mut one.run.outcome);
            (outcome.name, outcome.kind) = (job.name.clone(), job.check.kind());
            let elsewhere = if one.run.origin == Origin::Shared { ", says the shared cache" } else { "" };
            if outcome.status != Status::Skipped {
                outcome.reason = if outcome.cached {
                    format!("{}; it has passed on these inputs{elsewhere}", job.reason)
                } else {
                    job.reason.clone()
                };
            }
            (self.progress)(Progress::Finished(outcome));
            one
        };
        for (index, job) in
            jobs.iter().enumerate().filter(|(_, job)| job.needs.is_empty() && job.check.kind() != Kind::Coverage)
        {
            if let Some(hit) = self.cached(index) {
                let _ = done[index].set(finish(index, hit));
            } else if job.check.takes_files() && self.files_of(job).is_ok_and(|files| files.is_empty()) {
                let _ = done[index].set(finish(index, Outcome::skipped("no file is left for {files}").into()));
            }
        }
        let steps: Vec<_> =
            jobs.iter().map(|job| exec::Step { needs: job.needs.clone(), bulk: job.package.is_some() }).collect();
        let work = |index: usize| {
            let attempt = catch_unwind(AssertUnwindSafe(|| self.resolve(index, &done)));
            finish(
                index,
                attempt.unwrap_or_else(|_| {
                    Outcome::unverified("donegate itself crashed on this check; please report it").into()
                }),
            )
        };
        let asks_model = |index: &usize| {
            self.gate.with_needs(jobs[*index].check_name).iter().any(|(_, check)| check.kind() == Kind::Review)
        };
        let (last, mut first): (Vec<usize>, Vec<usize>) =
            (0..jobs.len()).filter(|index| done[*index].get().is_none()).partition(asks_model);
        if first.len() > 1 {
            first.sort_by_cached_key(|index| !results::slot(self.gate.repo(), &jobs[*index].name).failed);
        }
        exec::run_all(&steps, first, &done, work);
        if before_models()
            && done.iter().filter_map(OnceLock::get).all(|one| one.run.outcome.status < Status::Unverified)
        {
            exec::run_all(&steps, last, &done, work);
        }
        let waiting = || Outcome::skipped("a model is asked only after the other checks pass").into();
        let mut done: Vec<Done> = done
            .into_iter()
            .enumerate()
            .map(|(index, one)| one.into_inner().unwrap_or_else(|| finish(index, waiting())))
            .collect();
        self.excuse_packages_without_tests(&mut done);
        done
    }

    /// In a monorepo some packages have no tests, which is no reason to doubt the check, unless
    /// the package had them before.
    fn excuse_packages_without_tests(&self, done: &mut [Done]) {
        let has_no_tests = |one: &Done| one.run.outcome.summary.as_deref() == Some(NO_TESTS);
        let tested: BTreeSet<&str> = self
            .plan
            .jobs
            .iter()
            .zip(&*done)
            .filter(|(_, one)| !has_no_tests(one))
            .map(|(job, _)| job.check_name)
            .collect();
        for (job, one) in
            self.plan.jobs.iter().zip(done).filter(|(job, one)| job.package.is_some() && has_no_tests(one))
        {
            let all_skipped = one.run.outcome.reading.counts.is_some_and(|counts| counts.skipped > 0);
            if tested.contains(job.check_name) && !all_skipped {
                one.run.outcome = Outcome { name: job.name.clone(), ..Outcome::skipped("the package has no tests") };
            }
        }
    }

    pub fn files_of(&self, job: &Job) -> Result<Vec<String>> {
        let mut files = job.files.clone().map_or_else(|| self.gate.tree.files(self.snapshot), Ok)?;
        let is_present =
            |path: &String| job.files.is_none() || (self.change.contains(path) && !self.change.was_deleted(path));
        let in_package = |path: &String| {
            job.package
                .zip(self.plan.layouts.get(job.check_name))
                .is_none_or(|(index, layout)| layout.group_of(path) == Some(layout.own_group(&layout.packages[index])))
        };
        files.retain(|path| job.takes(path) && in_package(path) && is_present(path));
        Ok(files)
    }

    /// Whether the job's result depends on its inputs alone.
    fn is_keyed(job: &Job) -> bool {
        job.check.run.is_some() || job.check.screenshot.as_ref().is_some_and(|page| page.serve.is_some())
    }

    pub fn may_reuse(&self, job: &Job) -> bool {
        self.use_cache && Self::is_keyed(job) && !(self.brief.accept && job.check.own_files().next().is_some())
    }

    fn cached(&self, index: usize) -> Option<Done> {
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

    fn resolve(&self, index: usize, done: &[OnceLock<Done>]) -> Done {
        let (job, keys) = (&self.plan.jobs[index], &self.job_keys[index]);
        let needed: Vec<&Done> = job.needs.iter().filter_map(|need| done[*need].get()).collect();
        let is_in_the_way =
            |outcome: &&Outcome| outcome.status >= Status::Unverified || outcome.reason.starts_with("it waits for");
        let settled = self.plan.settled.iter().filter(|outcome| job.check.needs.contains(&outcome.name));
        // A baseline wants every check's old failures, whatever else fails.
        if let Some(need) = needed
            .iter()
            .map(|need| &need.run.outcome)
            .chain(settled)
            .find(is_in_the_way)
            .filter(|_| self.origin != Origin::Baseline)
        {
            return Outcome::skipped(format!("it waits for {}, which did not pass", need.name)).into();
        }
        let baseline = self.baseline(job, keys);
        let mut one = match Self::is_keyed(job) {
            true => self.cached(index).unwrap_or_else(|| self.run_in_turn(index, baseline.as_ref())),
            false => Outcome::passed().into(),
        };
        let baseline =
            baseline.or_else(|| (one.run.outcome.status == Status::Failed).then(|| self.shared_baseline(job))?);
        self.blame(job, &mut one.run.outcome, baseline.as_ref());
        if one.run.outcome.status < Status::Unverified && !self.origin.is_background() {
            let all: Vec<(&Job, &Done)> =
                self.plan.jobs.iter().zip(done).filter_map(|(job, one)| Some((job, one.get()?))).collect();
            self.evaluate(job, &mut one.run, &all);
        }
        one.was_unverified = baseline.is_some_and(|before| before.status == Status::Unverified);
        one
    }

    fn blame(&self, job: &Job, outcome: &mut Outcome, baseline: Option<&Outcome>) {
        let left_red = self.past.left_red.and_then(|red| red.get(&job.name));
        let edited_test = |failure: &_| repro::is_edited_test(self.change, failure);
        Blame { baseline, left_red, edited_test: &edited_test, strict: self.gate.config.gate.mode == Mode::Strict }
            .apply(outcome);
    }

    fn baseline(&self, job: &Job<'a>, keys: &JobKeys) -> Option<Outcome> {
        let noted = self.past.baselines.and_then(|baselines| baselines.get(&job.name)).cloned();
        let candidates = noted.or_else(|| Some(vec![self.keys.of(job, self.past.start?).ok()?.whole]))?;
        // Under the key that is about to run, the record may be of this very change.
        let is_earlier = |key: &String, run: &Run| {
            (*key != keys.whole && *key != keys.exact) || run.same_since < self.past.first_write
        };
        candidates
            .iter()
            .find_map(|key| results::get(self.gate.repo(), key).filter(|run| is_earlier(key, run)))
            .map(|run| run.outcome)
    }

    /// Whether a run that is no cache hit is so fresh that it stands for ours.
    fn may_share(&self, run: &Run) -> bool {
        let nothing_since = run.started_at > self.past.quiet_since;
        match &run.origin {
            _ if run.finished_at > self.snapshot.taken_at => true,
            _ if self.origin == Origin::Baseline => true,
            _ if self.origin == Origin::Manual => false,
            Origin::Eager => nothing_since,
            Origin::Gate(_) => nothing_since && run.finished_at + FRESH_FAILURE_NS > self.snapshot.taken_at,
            Origin::Manual | Origin::Baseline | Origin::Shared => false,
        }
    }

    fn run_in_turn(&self, index: usize, baseline: Option<&Outcome>) -> Done {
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
        let seen: BTreeSet<&str> = baseline
            .into_iter()
            .chain(last.as_ref().map(|run| &run.outcome))
            .flat_map(|outcome| &outcome.reading.findings)
            .map(|finding| finding.id.as_str())
            .collect();
        (turn.slot.begun, turn.slot.in_background) = (keys.exact.clone(), self.origin.is_background());
        turn.save();
        let started_at = files::now();
        let mut run = Run { origin: self.origin.clone(), started_at, ..self.execute(job, |id| seen.contains(id)) };
        run.finished_at = files::now();
        (run.outcome.name, run.outcome.kind) = (job.name.clone(), job.check.kind());
        let inputs = self.inputs_of_run(job, run.finished_at).filter(|_| !exec::interrupted());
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
            (turn.slot.begun, turn.slot.recorded) = (keys.exact.clone(), Some(keys.exact.clone()));
            turn.slot.recorded_whole =
                (keys.exact == keys.whole).then(|| keys.whole.clone()).or(turn.slot.recorded_whole.take());
        }
        (turn.slot.failed, turn.slot.in_background) = (run.outcome.status == Status::Failed, false);
        turn.save();
        drop(turn);
        inputs.iter().for_each(|inputs| self.share(job, inputs, &run));
        self.tidy_now_and_then(&run);
        Done {
            run,
            was_disturbed: recorded.is_none(),
            whole_key: whole_key.and(recorded.map(|keys| keys.whole)),
            ..Done::default()
        }
    }

    /// The snapshot less the outputs that have come to light. `None` if the job's inputs moved while it ran, so that the result is of no one tree.
    fn inputs_of_run(&self, job: &Job<'a>, finished_at: u64) -> Option<Cow<'a, Snapshot>> {
        let mut aftermath = self.aftermath.lock().unwrap_or_else(PoisonError::into_inner);
        // Jobs that end together share one look.
        if aftermath.looked_at < finished_at {
            *aftermath = self.gate.aftermath(self.snapshot, self.origin.is_background()).ok()?;
        }
        if aftermath.moved.iter().any(|path| self.keys.is_input(job, path)) {
            return None;
        }
        let mut inputs = Cow::Borrowed(self.snapshot);
        aftermath.outputs.iter().for_each(|path| inputs.to_mut().forget(path));
        Some(inputs)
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
