//! Work that nobody waits for: the watcher, baselines, and eager checks. Every verdict is right
//! without it. A work tree has one run of checks in the background at a time.

use std::fs::File;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::examine::Manner;
use super::subject::Subject;
use super::{Gate, standing};
use crate::config::{Config, Moment};
use crate::error::Result;
use crate::guard::Effects;
use crate::host::{Action, Agent, Event};
use crate::platform::{self, Force};
use crate::store::results::Origin;
use crate::store::session::SessionDir;
use crate::tree::{Repo, watch};
use crate::{exec, files};

/// Edits come in bursts, and each would cancel the run that the last one started.
const EAGER_DELAY: Duration = Duration::from_millis(200);
/// Longer than a run takes to end its children.
const CANCEL_PATIENCE: Duration = Duration::from_millis(800);
/// Marks a session whose baseline has not run to its end.
const BASELINE_OWED: &str = "baseline-owed";
const LONGEST_RUN: Duration = Duration::from_secs(3 * 3600);

/// The content of the lock that the run holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Holder {
    process: u32,
    pub is_baseline: bool,
    /// The tools that it starts, which the agent must not have to share.
    pub programs: Vec<String>,
}

#[derive(clap::Subcommand)]
pub enum Job {
    Watch,
    Baseline { session: String },
    Eager { session: String, agent: Option<String>, name: Option<String> },
}

fn lock_path(repo: &Repo) -> std::path::PathBuf {
    repo.tree_dir().join("background.lock")
}

/// `held` is a lock that the child keeps for as long as it lives.
fn launch(repo: &Repo, arguments: &[&str], held: Option<&File>) -> Option<u32> {
    let mut command = Command::new(std::env::current_exe().ok()?);
    // Standing in the work tree would keep it from being deleted or unmounted.
    command.arg("background").arg(&repo.root).arg(arguments[0]).arg("--").args(&arguments[1..]).current_dir("/");
    command
        .stdin(held.and_then(|lock| lock.try_clone().ok()).map_or(Stdio::null(), Stdio::from))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    platform::detach(&mut command);
    command.spawn().ok().map(|child| child.id())
}

pub(super) fn start_watcher(gate: &Gate) {
    if !gate.tree.is_watched() && watch::is_wanted(gate.repo()) {
        launch(gate.repo(), &["watch"], None);
    }
}

pub(super) fn start_baseline(gate: &Gate, session: &str) {
    cancel(gate.repo(), |_| true);
    let _ = files::write(&SessionDir::of(gate.repo(), session).file(BASELINE_OWED), b"");
    start_run(gate, &["baseline", session], true);
}

/// After a tool call. A baseline that gave way to the agent's own run starts again, until the first
/// edit, and git may have brought another tree to compare with.
pub(super) fn resume(gate: &Gate, event: &Event, has_edited: bool, ran_git: bool) {
    let owed = SessionDir::of(gate.repo(), &event.session).file(BASELINE_OWED);
    if has_edited {
        let _ = std::fs::remove_file(&owed);
    }
    if owed.exists() || (ran_git && !has_edited) {
        start_run(gate, &["baseline", &event.session], true);
    } else if !event.planning && gate.config.checks.values().any(|check| check.eager) {
        let agent = event.agent.iter().flat_map(|agent| [agent.id.as_str(), &agent.name]);
        start_run(gate, &["eager", &event.session].into_iter().chain(agent).collect::<Vec<_>>(), false);
    }
}

fn start_run(gate: &Gate, arguments: &[&str], is_baseline: bool) {
    let Some(mut lock) = files::lock_file(&lock_path(gate.repo())).ok().filter(|lock| lock.try_lock().is_ok()) else {
        return;
    };
    let runs =
        gate.config.checks.values().filter(|check| is_baseline || check.eager).filter_map(|check| check.run.clone());
    let root = &gate.repo().root;
    let programs = runs
        .flat_map(|command| Effects::of(&Action::Shell { command, dir: None, background: false }, root, root).programs)
        .collect();
    let _ = lock.set_len(0);
    if let Some(process) = launch(gate.repo(), arguments, Some(&lock)) {
        let _ = lock
            .rewind()
            .and_then(|()| lock.write_all(&serde_json::to_vec(&Holder { process, is_baseline, programs })?));
    }
}

/// Ends the background run, if there is one that `should_end`, and waits for it to be gone.
pub(super) fn cancel(repo: &Repo, should_end: impl Fn(&Holder) -> bool) {
    let Ok(lock) = File::open(lock_path(repo)) else { return };
    // While the lock is held its holder lives, so the id in it is no other process's.
    let is_held = || lock.try_lock_shared().is_err();
    let Some(holder) = is_held().then(|| files::read_json::<Holder>(&lock_path(repo))).flatten().filter(should_end)
    else {
        return;
    };
    platform::end_process(holder.process, Force::Ask);
    let asked = Instant::now();
    while is_held() && asked.elapsed() < CANCEL_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The body of the hidden `background` command.
pub fn perform(repo: Repo, job: Job) -> Result<()> {
    let (Job::Baseline { session } | Job::Eager { session, .. }) = &job else {
        watch::serve(repo);
        return Ok(());
    };
    platform::lower_own_priority();
    if matches!(job, Job::Eager { .. }) {
        std::thread::sleep(EAGER_DELAY);
    }
    let dir = SessionDir::of(&repo, session);
    let Some((source, stored)) = standing::kept(&dir).zip(dir.load()) else { return Ok(()) };
    let gate = Gate::new(repo, Config::parse(&source)?);
    let mut sitting = gate.sit(session, stored.host)?;
    let deadline = Instant::now() + LONGEST_RUN;
    if let Job::Eager { agent, name, .. } = &job {
        let agent = agent.clone().zip(name.clone()).map(|(id, name)| Agent { id, name, is_teammate: false });
        let moments =
            if agent.is_some() { &[Moment::Subagent, Moment::Task, Moment::Idle][..] } else { &[Moment::Stop] };
        let subject = Subject::new(agent.as_ref(), moments, "");
        return gate
            .examine(
                &sitting,
                &subject,
                &Manner { origin: Origin::Eager, names: &[], tier: None, use_cache: true, deadline, progress: &|_| {} },
            )
            .map(drop);
    }
    let outcome = gate.run_baselines(&mut sitting, deadline);
    if !exec::interrupted() {
        let _ = std::fs::remove_file(dir.file(BASELINE_OWED));
    }
    outcome
}
