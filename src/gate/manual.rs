//! The checks on request: `check`, `audit` and `review`.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::assess::Question;
use super::branch::{self, Branch};
use super::examine::Manner;
use super::kinds::Brief;
use super::observe::Observed;
use super::runner::{Past, Progress};
use super::subject::Subject;
use super::{Gate, caller, decision, standing};
use crate::checks::command;
use crate::checks::{Outcome, Status, protect};
use crate::config::{Check, Config, Kind, Moment, Review, Tier};
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::parallel;
use crate::plan::Occasion;
use crate::store::record::{self, Entry, GateRun};
use crate::store::results::Origin;
use crate::store::session::SessionDir;
use crate::tree::{Change, Repo, Snapshot, Sources};
use crate::{exec, platform, text};

const LONGEST_RUN: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub struct Request {
    pub names: Vec<String>,
    pub base: Option<String>,
    pub tier: Option<Tier>,
    pub fix: bool,
    pub accept: bool,
    pub no_cache: bool,
    /// Ids of findings, or of a config change, that a person has approved for this run.
    pub approved: Vec<String>,
    /// The command line, by which the guard's note of the calling agent is found.
    pub arguments: Vec<String>,
}

type Watching<'a> = &'a (dyn Fn(Progress) + Sync);

pub fn check(repo: Repo, request: &Request, progress: Watching) -> Result<GateRun> {
    if command::is_inside_a_check(&repo.root) {
        return Err(Error::usage("a check ran `donegate check`, which would wait for itself")
            .hint("have that check run the tools directly"));
    }
    let caller = caller::identify(&repo, &request.arguments).filter(|_| request.base.is_none());
    if let Some((caller, source)) = caller.and_then(|caller| standing::kept(&caller.dir).map(|source| (caller, source)))
    {
        let gate = Gate { assigned_variables: caller.assigned.clone(), ..Gate::new(repo, Config::parse(&source)?) };
        return gate.check_for_agent(&caller, request, progress);
    }
    let Some(base) = &request.base else { return Gate::open(repo)?.check_alone(None, None, request, progress) };
    let (gate, branch, snapshot) = branch::open(repo, base, &request.approved)?;
    gate.check_alone(Some(branch), snapshot, request, progress)
}

pub fn review(repo: Repo, review: Review, base: Option<String>, progress: Watching) -> Result<GateRun> {
    let mut config = standing::on_disk(&repo)?.as_deref().map(Config::parse).transpose()?.unwrap_or_default();
    let configured = config.checks.values().find_map(|check| check.review.clone()).filter(|_| review.spec.is_none());
    let review = Review { spec: review.spec.or(configured.and_then(|review| review.spec)), lenses: review.lenses };
    // The other checks stay, since a requirement that names a test is run with their runner.
    config.checks.insert("review".into(), Check { review: Some(review), ..Check::default() });
    let gate = Gate::new(repo, config);
    let fork = base.as_deref().map(|base| gate.tree.merge_base(base, "HEAD")).transpose()?;
    gate.check_alone(
        fork.map(|fork| Branch { fork, config_change: None }),
        None,
        &Request { names: vec!["review".into()], ..Request::default() },
        progress,
    )
}

/// Integrity alone. With no `head`, the later state is the work tree.
pub fn audit(repo: Repo, base: Option<&str>, head: Option<&str>, approved: &[String]) -> Result<Outcome> {
    let gate = Gate::open_leniently(repo);
    let tree = &gate.tree;
    let fork = || base.or(head.and(Some("HEAD"))).map(|base| tree.merge_base(base, head.unwrap_or("HEAD"))).transpose();
    let (after, fork) = match head {
        Some(head) => parallel::both(|| tree.named(head), fork),
        None => parallel::both(|| Ok(gate.observe()?.snapshot), || fork().inspect(|_| tree.prepare_head())),
    };
    let after = after?;
    let before = match fork? {
        Some(fork) => tree.forked_at(&fork, &after),
        None => tree.committed(&after, None)?,
    };
    let audit = gate.audit(&gate.tree.change(&before, &after, gate.no_read())?);
    let clean = || Outcome { name: "integrity".into(), kind: Kind::Integrity, ..Outcome::passed() };
    Ok(gate.present(Kind::Integrity, audit, approved).unwrap_or_else(clean))
}

impl Gate {
    fn know(&self, names: &[String]) -> Result<()> {
        let Some(unknown) = names.iter().find(|name| !self.config.checks.contains_key(*name)) else { return Ok(()) };
        let known = self.config.checks.keys().map(String::as_str);
        let hint = text::nearest(unknown, known.clone()).map_or_else(
            || format!("the checks are: {}", text::list(known, 20)),
            |right| format!("did you mean `{right}`?"),
        );
        Err(Error::usage(format!("there is no check `{unknown}`")).hint(hint))
    }

    /// What the agent's gate would run.
    fn check_for_agent(&self, caller: &caller::Caller, request: &Request, progress: Watching) -> Result<GateRun> {
        self.know(&request.names)?;
        let stored = caller.dir.load().unwrap_or_default();
        let id = caller.dir.id().unwrap_or(stored.id);
        let mut sitting = self.sit(&id, stored.host)?;
        if request.fix {
            let changed = self.tree.differences(&sitting.session.start, &sitting.now.snapshot)?;
            let occasion = Occasion {
                moments: &[Moment::Stop, Moment::Task, Moment::Manual],
                changed: &changed,
                names: &request.names,
                ..Occasion::default()
            };
            self.fix(&occasion, &sitting.now.snapshot, progress)?;
            sitting = self.sit(&id, stored.host)?;
        }
        let moments = match &caller.agent {
            None => &[Moment::Stop][..],
            Some(agent) if agent.is_teammate => &[Moment::Idle, Moment::Task],
            Some(_) => &[Moment::Subagent],
        };
        let goal = self.controls.goal_for(&id).filter(|_| caller.agent.is_none() && request.names.is_empty());
        let subject = Subject { goal: goal.map(|set| &set.goal), ..Subject::new(caller.agent.as_ref(), moments, "") };
        let deadline = Instant::now() + LONGEST_RUN;
        let manner = Manner {
            origin: Origin::Manual,
            names: &request.names,
            tier: request.tier,
            use_cache: !request.no_cache,
            deadline,
            progress,
        };
        let mut examination = self.examine(&sitting, &subject, &manner)?;
        if examination.run.changed_count == 0 && request.names.is_empty() {
            self.recall_old_failures(&sitting.now.snapshot, &mut examination.run);
        }
        sitting.forget(&examination.assessment.outputs);
        let _ = sitting.update(|session| decision::remember(session, &examination, sitting.now.snapshot.taken_at));
        let run = GateRun {
            moment: Moment::Manual,
            subset: examination.run.subset || request.tier.is_some(),
            ..examination.run
        };
        Ok(self.put_on_record(
            run,
            &sitting.now.snapshot,
            Some(&id),
            caller.agent.as_ref().map(|agent| agent.name.as_str()),
        ))
    }

    /// The verdict stands even if it cannot be kept, and says that it was not.
    fn put_on_record(&self, mut run: GateRun, now: &Snapshot, session: Option<&str>, agent: Option<&str>) -> GateRun {
        // The run speaks of the change, and the record of the tree.
        let mut recorded = run.clone();
        self.recall_old_failures(now, &mut recorded);
        if let Err(error) = record::append(self.repo(), session, agent, Entry::Gate(Box::new(recorded))) {
            let message = format!("this run is not on record, so `status` will not know of it: {}", error.one_line());
            let notices = vec![Finding { id: "unrecorded".into(), message, ..Finding::default() }];
            run.checks.push(Outcome {
                name: "record".into(),
                kind: Kind::Protect,
                notices,
                ..Outcome::skipped("it could not be written")
            });
        }
        run
    }

    /// For a person or CI. `snapshot` is one that has just been taken.
    fn check_alone(
        &self,
        branch: Option<Branch>,
        snapshot: Option<Snapshot>,
        request: &Request,
        progress: Watching,
    ) -> Result<GateRun> {
        let (fork, config_change) = branch.map(|branch| (branch.fork, branch.config_change)).unzip();
        let (fork, config_change) = (fork.as_deref(), config_change.flatten());
        self.know(&request.names)?;
        if self.config.checks.is_empty() && fork.is_none() {
            return Err(Error::usage("donegate.toml has no checks")
                .hint("add one: [check.test], and under it run = \"pytest\""));
        }
        let start_of = |now: &Observed| {
            fork.map_or_else(
                || self.tree.committed(&now.snapshot, None),
                |fork| Ok(self.tree.forked_at(fork, &now.snapshot)),
            )
        };
        let occasion = Occasion {
            moments: &[Moment::Manual],
            everything: fork.is_none(),
            names: &request.names,
            tier: request.tier,
            ..Occasion::default()
        };
        let mut now = self.observe_with(snapshot.map_or_else(|| self.tree.snapshot(), Ok)?, &BTreeSet::new());
        if request.fix {
            let changed = self.tree.differences(&start_of(&now)?, &now.snapshot)?;
            self.fix(&Occasion { changed: &changed, ..occasion }, &now.snapshot, progress)?;
            now = self.observe()?;
        }
        let start = start_of(&now)?;
        let change = self.tree.change(&start, &now.snapshot, self.no_read())?;
        // A CI that runs each check in a job of its own must not lose these.
        let is_whole_gate = request.names.is_empty() || request.base.is_some();
        let protect = is_whole_gate.then(|| self.protect_alone(&change, &now.snapshot, fork.is_some(), config_change));
        let past = Past { start: fork.map(|_| &start), is_exact: true, ..Past::default() };
        let memory_dir = self
            .repo()
            .tree_dir()
            .join("memory")
            .join(text::fingerprint(format!("{:?} {}", start.head(), crate::files::now() / 86_400_000_000_000), 12));
        let mut assessment = self.assess(Question {
            occasion: Occasion { changed: change.changed(), ..occasion },
            now: &now,
            change: &change,
            origin: Origin::Manual,
            past,
            brief: Brief { memory_dir, accept: request.accept, ..Brief::default() },
            protect,
            goal: None,
            waivers: &request.approved,
            use_cache: !request.no_cache,
            deadline: Instant::now() + LONGEST_RUN,
            progress,
        })?;
        // The guard may not have seen an agent start us, as through a script.
        if self.config.checks.values().any(|check| check.repro.is_some())
            && let Some(session) = SessionDir::latest(self.repo()).and_then(|dir| dir.load())
        {
            self.note_red_runs(&self.sit(&session.id, session.host)?, &assessment.outcomes, |_| true);
        }
        let mut run = assessment.take_run(Moment::Manual, &now, &change);
        run.subset = !request.names.is_empty() || request.tier.is_some_and(|tier| tier < Tier::Full);
        if request.accept {
            run.tree = self.tree_key()?;
        }
        Ok(self.put_on_record(run, &now.snapshot, None, None))
    }

    /// `no_edit` binds agents, and here nobody knows who edited. On a branch a reviewer is shown it.
    fn protect_alone(
        &self,
        change: &Change,
        now: &Snapshot,
        on_branch: bool,
        config_change: Option<(Finding, bool)>,
    ) -> Outcome {
        let (mut findings, mut notices) = (Vec::new(), Vec::new());
        if on_branch {
            findings = self.protected_files(change, now, None, &[]).reading.findings;
            notices = protect::taken_on_trust(&self.config.protect, change);
        }
        if let Some((finding, needs_approval)) = config_change {
            if needs_approval { &mut findings } else { &mut notices }.push(finding);
        }
        let found = standing::on_disk(self.repo()).ok().flatten();
        if self.controls.overruled.as_ref().is_some_and(|overruled| overruled.agents == found && !on_branch) {
            let message =
                "these are the checks as an agent left them, which you have not approved; `donegate init` adopts them";
            notices.push(protect::config_finding(found.as_deref(), message.into()));
        }
        Outcome { notices, ..Outcome::from_findings(findings) }
    }

    /// One after another: two fixers may write the same file.
    fn fix(&self, occasion: &Occasion, now: &Snapshot, progress: Watching) -> Result<()> {
        let (root, plan) = (&self.repo().root, self.plan(occasion));
        for job in &plan.jobs {
            let Some(fix) = &job.check.fix else { continue };
            let mut files = if fix.contains("{files}") {
                job.files.clone().map_or_else(|| self.tree.files(now), Ok)?
            } else {
                Vec::new()
            };
            files.retain(|path| job.takes(path) && platform::path_in(root, path).exists());
            let name = format!("{} (fix)", job.name);
            progress(Progress::Started(&name));
            let stem = crate::store::logs::new_stem(&name);
            let fixer = Check { report: None, ..job.check.clone() };
            let outcome = self.with_command(&fixer, &job.dir, &stem, Instant::now() + LONGEST_RUN, |command| {
                command.run(&command::scripts(fix, &job.dir, &files), None)
            });
            // Fixers often exit 1 when they have changed something. The check that follows decides.
            let status = if outcome.status == Status::Unverified { outcome.status } else { Status::Passed };
            progress(Progress::Finished(&Outcome {
                name,
                status,
                reason: "--fix".into(),
                reading: Default::default(),
                ..outcome
            }));
            if exec::interrupted() {
                break;
            }
        }
        Ok(())
    }
}
