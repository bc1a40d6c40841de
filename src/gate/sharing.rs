//! Passes and baselines on their way to and from the shared cache.

use super::keys::{JobKeys, Keys, Reach};
use super::runner::Runner;
use crate::checks::{Outcome, Status};
use crate::config::CacheWriters;
use crate::files;
use crate::plan::{Job, Plan};
use crate::store::remote::Remote;
use crate::store::results::{self, Origin, Run};
use crate::tree::Snapshot;

const MAX_PARALLEL_REQUESTS: usize = 16;

pub(super) struct Sharing<'a> {
    remote: Remote<'a>,
    keys: Keys<'a>,
    writes: bool,
}

impl<'a> Sharing<'a> {
    /// `None` unless a shared cache is configured. `in_session` is true for an agent's runs.
    pub fn new(gate: &'a super::Gate, plan: &'a Plan<'a>, in_session: bool) -> Option<Self> {
        let config = gate.config.cache.as_ref().filter(|_| !plan.jobs.is_empty())?;
        let in_ci = std::env::var("CI").is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false"));
        let writes = config.write == CacheWriters::Always || (config.write == CacheWriters::Ci && in_ci && !in_session);
        Some(Self { remote: Remote::new(config), keys: Keys::new(gate, plan, Reach::Anywhere), writes })
    }
}

impl<'a> Runner<'a> {
    /// Copies into the local cache what it lacks and the shared one has.
    pub fn fetch_shared(&self, local: &[JobKeys]) {
        let (Some(sharing), repo) = (&self.sharing, self.gate.repo()) else { return };
        let lacks = |keys: &JobKeys| [&keys.whole, &keys.exact].iter().all(|key| results::get(repo, key).is_none());
        let wanted: Vec<_> = self
            .plan
            .jobs
            .iter()
            .zip(local)
            .filter(|(job, keys)| self.may_reuse(job) && job.check.cache != Some(false) && lacks(keys))
            .collect();
        let fetch = |job: &Job<'a>, local: &JobKeys| {
            let shared = sharing.keys.of(job, self.snapshot).ok()?;
            let mut places = vec![(&shared.whole, &local.whole), (&shared.exact, &local.exact)];
            places.dedup();
            let (run, key) =
                places.into_iter().find_map(|(theirs, ours)| Some((sharing.remote.get(repo, theirs)?, ours)))?;
            // Another machine's clock says nothing here, and its failure serves only as a baseline.
            let same_since = if self.origin == Origin::Baseline { 0 } else { files::now() };
            results::put(repo, key, &Run { origin: Origin::Shared, started_at: 0, finished_at: 0, same_since, ..run });
            Some(())
        };
        crate::parallel::map(&wanted, MAX_PARALLEL_REQUESTS, |(job, local)| fetch(job, local));
    }

    /// The job's run on the tree before the change, from another machine.
    pub fn shared_baseline(&self, job: &Job<'a>) -> Option<Outcome> {
        let sharing = self.sharing.as_ref()?;
        let [before, now] = [self.past.start?, self.snapshot]
            .map(|snapshot| sharing.keys.of(job, snapshot).ok().map(|keys| keys.whole));
        sharing
            .remote
            .get(self.gate.repo(), &before.filter(|before| Some(before) != now.as_ref())?)
            .map(|run| run.outcome)
    }

    /// `inputs` is the tree that the run was of.
    pub fn share(&self, job: &Job<'a>, inputs: &Snapshot, run: &Run) {
        let Some(sharing) = self
            .sharing
            .as_ref()
            .filter(|sharing| sharing.writes && run.suspects.is_empty() && job.check.cache != Some(false))
        else {
            return;
        };
        // What is missing or slow on this machine need not be on another.
        if let (Status::Passed | Status::Failed, Ok(keys)) = (run.outcome.status, sharing.keys.of(job, inputs)) {
            sharing.remote.put(self.gate.repo(), &keys.exact, run);
        }
    }
}
