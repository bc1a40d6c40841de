//! One gate's checks, from the plan to the outcomes, for an agent and a person alike.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use super::Gate;
use super::keys::{Keys, Reach};
use super::kinds::Brief;
use super::observe::Observed;
use super::runner::{Past, Progress, Runner};
use super::sharing::Sharing;
use crate::checks::goal::{self, Goal};
use crate::checks::{Outcome, Status};
use crate::config::{Check, Kind, Moment, Tier};
use crate::error::Result;
use crate::packages;
use crate::plan::{self, Layout, Occasion, Plan};
use crate::store::logs;
use crate::store::record::GateRun;
use crate::store::results::Origin;
use crate::tree::{Change, Sources};
use crate::verdict;

pub(super) struct Question<'a> {
    pub occasion: Occasion<'a>,
    pub now: &'a Observed,
    pub change: &'a Change<'a>,
    pub origin: Origin,
    pub past: Past<'a>,
    pub brief: Brief<'a>,
    /// The state of the protected files. `None`, as for a plan, also leaves out the audit.
    pub protect: Option<Outcome>,
    pub goal: Option<&'a Goal>,
    /// Ids waived for this run alone.
    pub waivers: &'a [String],
    pub use_cache: bool,
    pub deadline: Instant,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

#[derive(Default)]
pub(super) struct Assessment {
    pub outcomes: Vec<Outcome>,
    /// The key of the tree that the outcomes are of.
    pub tree_key: String,
    pub tier: Option<Tier>,
    pub duration_ms: u64,
    /// Files that turned out to be the checks' outputs.
    pub outputs: BTreeSet<String>,
    /// Files that no longer hold what the checks ran on.
    pub altered: BTreeSet<String>,
    /// The jobs that were unverified before the change too, and those whose inputs moved as they ran.
    pub were_unverified: BTreeSet<String>,
    pub disturbed: Vec<String>,
    /// By job, the old failing tests that no longer fail.
    pub mended: Vec<(String, Vec<String>)>,
    /// For each job that took every file, the key of its run.
    pub whole_keys: BTreeMap<String, String>,
}

impl Gate {
    pub(super) fn plan(&self, occasion: &Occasion) -> Plan<'_> {
        plan::select(&self.config, occasion, |globs| packages::discover(&self.repo().root, globs).map(Layout::new))
    }

    pub(super) fn assess(&self, question: Question) -> Result<Assessment> {
        let Question {
            occasion,
            now,
            change,
            origin,
            past,
            brief,
            protect,
            goal,
            waivers,
            use_cache,
            deadline,
            progress,
        } = question;
        let has_packages = self.config.checks.values().any(|check| check.each.is_some());
        let renamed = if has_packages { packages::renamed(change) } else { Vec::new() };
        let occasion = Occasion { renamed: &renamed, ..occasion };
        let (began, plan, tree_key) = (Instant::now(), self.plan(&occasion), self.tree.key(&now.snapshot)?);
        let keys = Keys::new(self, &plan, Reach::ThisWorkTree);
        let job_keys = keys.all(&now.snapshot)?;
        let sharing = Sharing::new(self, &plan, brief.host.is_some() || origin != Origin::Manual);
        let (snapshot, brief, aftermath) = (&now.snapshot, &brief, Mutex::default());
        let runner = Runner {
            gate: self,
            plan: &plan,
            keys,
            job_keys,
            sharing,
            snapshot,
            change,
            tree_key: &tree_key,
            origin,
            past,
            brief,
            use_cache,
            deadline,
            progress,
            aftermath,
            bytecode_folder: OnceLock::new(),
        };
        let is_whole_gate = protect.is_some();
        let protect = protect.and_then(|outcome| self.present(Kind::Protect, outcome, waivers));
        let mut audit = if is_whole_gate { self.remembered_audit(change, &tree_key) } else { Some(Outcome::passed()) };
        let done = thread::scope(|scope| {
            let auditing = audit.is_none().then(|| scope.spawn(|| self.audit_and_remember(change, &tree_key)));
            runner.run(|| {
                let crashed = |_| Outcome::unverified("donegate itself crashed on this change; please report it");
                audit = audit.take().or_else(|| Some(auditing?.join().unwrap_or_else(crashed)));
                let integrity = audit.clone().and_then(|audit| self.present(Kind::Integrity, audit, waivers));
                integrity.iter().chain(&protect).all(|outcome| outcome.status < Status::Unverified)
            })
        });
        // Where the syntax has shown the trick already, its outcome says nothing new.
        if let Some(audit) = audit.as_mut().filter(|audit| audit.status == Status::Passed && is_whole_gate) {
            self.audit_outcomes(&runner, &done, audit);
        }
        let built_in = audit.and_then(|audit| self.present(Kind::Integrity, audit, waivers)).into_iter().chain(protect);
        let mut assessment = Assessment { tier: plan.tier, ..Assessment::default() };
        for mut one in done {
            let name = &one.run.outcome.name;
            assessment.were_unverified.extend(one.was_unverified.then(|| name.clone()));
            assessment.disturbed.extend(one.was_disturbed.then(|| name.clone()));
            assessment.mended.extend((!one.mended.is_empty()).then(|| (name.clone(), one.mended)));
            assessment.whole_keys.extend(one.whole_key.map(|key| (name.clone(), key)));
            self.apply_waivers(&mut one.run.outcome, waivers);
            assessment.outcomes.push(one.run.outcome);
        }
        assessment.outcomes.extend(plan.settled.iter().cloned());
        assessment.outcomes.sort_by_key(|outcome| self.config.checks.get_index_of(outcome.check_name()));
        assessment.outcomes.extend(built_in);
        if let Some(fault) = &self.config_fault {
            // The person left it so, and the agent may not mend it.
            assessment.were_unverified.insert("config".into());
            assessment.outcomes.push(Outcome {
                name: "config".into(),
                kind: Kind::Protect,
                ..Outcome::unverified(fault.one_line())
            });
        }
        if let Some(goal) = goal {
            let outcome = self.judge_goal(&runner, goal, &assessment.outcomes);
            assessment.outcomes.push(outcome);
        }
        let aftermath = runner.aftermath.into_inner().unwrap_or_else(PoisonError::into_inner);
        assessment.tree_key = match aftermath.tree_of_run(&now.snapshot) {
            Cow::Borrowed(_) => tree_key.clone(),
            Cow::Owned(tree) => self.tree.key(&tree)?,
        };
        if aftermath.looked_at > 0 {
            self.forget_single_writes(&aftermath.moved);
        }
        (assessment.outputs, assessment.altered) = (aftermath.outputs, aftermath.altered);
        assessment.duration_ms = began.elapsed().as_millis() as u64;
        Ok(assessment)
    }

    fn judge_goal(&self, runner: &Runner, goal: &Goal, results: &[Outcome]) -> Outcome {
        let outcome = if verdict::overall(results) >= Status::Unverified && !matches!(goal, Goal::Run(_)) {
            Outcome::skipped("the goal is judged only after the other checks pass")
        } else {
            (runner.progress)(Progress::Started("goal"));
            let outcome = runner
                .with_context(&Check::default(), &logs::new_stem("goal"), |context| goal::run(goal, results, context));
            // Its commands may have left files, which must not count as the agent's next change.
            if let Ok(aftermath) = self.aftermath(runner.snapshot, false) {
                *runner.aftermath.lock().unwrap_or_else(PoisonError::into_inner) = aftermath;
            }
            Outcome { reason: self.mask(&goal.describe()), ..outcome }
        };
        let outcome = Outcome { name: "goal".into(), kind: Kind::Goal, ..outcome };
        (runner.progress)(Progress::Finished(&outcome));
        outcome
    }
}

impl Assessment {
    /// Moves the outcomes into a record of a gate that lets go.
    pub fn take_run(&mut self, moment: Moment, now: &Observed, change: &Change) -> GateRun {
        let changed: Vec<String> =
            change.changed().iter().filter(|path| !self.outputs.contains(*path)).cloned().collect();
        GateRun {
            moment,
            tree: self.tree_key.clone(),
            head: now.snapshot.head().map(String::from),
            tier: self.tier,
            duration_ms: self.duration_ms,
            changed_count: changed.len(),
            changed,
            ..GateRun::of(std::mem::take(&mut self.outcomes))
        }
    }
}
