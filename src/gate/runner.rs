//! Performs a plan: the order of jobs, and blame. The same for all kinds.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, OnceLock};
use std::time::Instant;

use super::Gate;
use super::keys::{JobKeys, Keys};
use super::kinds::Brief;
use super::outputs::Aftermath;
use super::sharing::Sharing;
use crate::checks::command::NO_TESTS;
use crate::checks::{Outcome, Status, repro};
use crate::config::{Kind, Mode};
use crate::error::Result;
use crate::exec;
use crate::plan::{Job, Plan};
use crate::store::results::{self, Origin, Run};
use crate::store::session::Session;
use crate::tree::{Change, Snapshot};
use crate::verdict::{self, Blame};

pub enum Progress<'a> {
    Started(&'a str),
    Finished(&'a Outcome),
}

/// What is known from before the change.
#[derive(Default)]
pub(super) struct Past<'a> {
    pub session: Option<&'a Session>,
    /// The tree before the change, for jobs that the session has no baseline for.
    pub start: Option<&'a Snapshot>,
    /// The change is all that lies between the baseline's tree and this one.
    pub is_exact: bool,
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
    /// Looked for when the first command is about to run.
    pub bytecode_folder: OnceLock<Option<String>>,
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
    /// The tests that failed before the change and no longer do.
    pub mended: Vec<String>,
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
            if let Some(key) = one.whole_key.as_ref().filter(|_| outcome.cached) {
                results::reaffirm(self.gate.repo(), &job.name, key);
            }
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
        files.retain(|path| job.takes(path) && in_package(path) && is_present(path) && !self.snapshot.is_ignored(path));
        Ok(files)
    }

    fn resolve(&self, index: usize, done: &[OnceLock<Done>]) -> Done {
        let job = &self.plan.jobs[index];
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
        let baseline = self.baseline(index);
        let mut one = match Self::is_keyed(job) {
            true => self.cached(index).unwrap_or_else(|| self.run_in_turn(index, baseline.as_ref())),
            false => Outcome::passed().into(),
        };
        let baseline = baseline.or_else(|| {
            // This run may have shown whose the files were that cast doubt on the baseline.
            (one.run.outcome.status == Status::Failed)
                .then(|| self.baseline(index).or_else(|| self.shared_baseline(job)))?
        });
        if let Some(before) = baseline.as_ref().filter(|_| one.whole_key.is_some()) {
            one.mended = verdict::mended_tests(before, &one.run.outcome);
        }
        self.blame(job, &mut one.run.outcome, baseline.as_ref());
        if one.run.outcome.status < Status::Unverified && !self.origin.is_background() {
            let all: Vec<(&Job, &Done)> =
                self.plan.jobs.iter().zip(done).filter_map(|(job, one)| Some((job, one.get()?))).collect();
            self.evaluate(job, &mut one.run, &all);
        }
        let cause = |outcome: &Outcome| {
            outcome.summary.as_deref().and_then(|why| why.split(['(', ';']).next()).map(String::from)
        };
        one.was_unverified = baseline
            .is_some_and(|before| before.status == Status::Unverified && cause(&before) == cause(&one.run.outcome));
        one
    }

    fn blame(&self, job: &Job, outcome: &mut Outcome, baseline: Option<&Outcome>) {
        let left_red = self.past.session.and_then(|session| session.left_red.get(&job.name));
        // A failure that has been mended once is new if it comes back.
        let baseline =
            baseline.filter(|_| self.past.session.is_none_or(|session| !session.has_passed.contains(&job.name)));
        let edited_test = |failure: &_| repro::is_edited_test(self.change, failure);
        let renames = &if outcome.status == Status::Failed { self.change.renames() } else { Vec::new() };
        Blame {
            baseline,
            left_red,
            mended: self.past.session.and_then(|session| session.mended.get(&job.name)),
            renames,
            edited_test: &edited_test,
            strict: self.gate.config.gate.mode == Mode::Strict,
        }
        .apply(outcome);
    }

    fn baseline(&self, index: usize) -> Option<Outcome> {
        self.baseline_run(index).map(|run| run.outcome)
    }

    /// The job's latest run from before the change.
    pub fn baseline_run(&self, index: usize) -> Option<Run> {
        let is_of_kept_work = |run: &Run| {
            self.past.start.is_none_or(|start| {
                run.uncommitted.iter().all(|(path, content)| self.gate.tree.holds(start, path, content))
            })
        };
        let runs = self
            .baseline_keys(index)
            .into_iter()
            .enumerate()
            .filter_map(|(rank, key)| Some((rank, self.earlier_run(index, &key)?)));
        runs.filter(|(rank, run)| *rank == 0 || is_of_kept_work(run)).map(|(_, run)| run).next()
    }

    /// The same, only if the change is all that has happened since.
    pub fn exact_baseline(&self, index: usize) -> Option<Outcome> {
        Some(self.earlier_run(index, self.baseline_keys(index).first().filter(|_| self.past.is_exact)?)?.outcome)
    }

    fn baseline_keys(&self, index: usize) -> Vec<String> {
        let job = &self.plan.jobs[index];
        let noted = self.past.session.and_then(|session| session.baselines.get(&job.name)).cloned();
        noted.or_else(|| Some(vec![self.keys.of(job, self.past.start?).ok()?.whole])).unwrap_or_default()
    }

    fn earlier_run(&self, index: usize, key: &str) -> Option<Run> {
        // Under the key that is about to run, the record may be of this very change.
        let is_current = key == self.job_keys[index].whole || key == self.job_keys[index].exact;
        let run =
            results::get(self.gate.repo(), key).filter(|run| !is_current || run.same_since < self.past.first_write);
        let is_confirmed = |run: &Run| {
            run.suspects.is_empty()
                || Some(self.gate.known().outputs)
                    .is_some_and(|outputs| run.suspects.iter().all(|path| outputs.contains_key(path)))
        };
        run.filter(is_confirmed)
    }
}
