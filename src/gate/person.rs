//! The person's commands, and the agent's one: `stuck`. Each gives the line to show.

use std::path::Path;

use super::{Gate, caller};
use crate::checks::goal::Goal;
use crate::checks::spec;
use crate::config::{Globs, Mode};
use crate::error::{Error, Result};
use crate::host::{Answer, Ruling};
use crate::store::calls::LEAD;
use crate::store::controls::{Controls, Lock, SetGoal};
use crate::store::record::{self, Noted};
use crate::store::session::{MemberState, SessionDir};
use crate::tree::Repo;
use crate::verdict::words::{self, PREFIX};
use crate::{platform, text};

fn note(repo: &Repo, what: Noted, text: &str) -> Result<()> {
    let session = SessionDir::latest(repo).and_then(|dir| dir.id());
    record::note(repo, session.as_deref(), None, what, text)
}

pub fn pause(repo: &Repo, paused: bool) -> Result<String> {
    Controls::update(repo, |controls| controls.paused = paused)?;
    let (what, line) = match paused {
        true => (Noted::Paused, "paused: nothing is checked or guarded until `donegate resume`"),
        false => (Noted::Resumed, "resumed: the gate is on"),
    };
    if paused {
        super::background::cancel(repo, |_| true);
    }
    note(repo, what, line).map(|()| line.into())
}

pub fn waive(repo: Repo, id: &str) -> Result<String> {
    let gate = Gate::open_leniently(repo.clone());
    if gate.config.gate.mode == Mode::Strict {
        return Err(
            Error::usage("strict mode takes no waivers").hint("mend the finding, or change `mode` in donegate.toml")
        );
    }
    let runs = record::newest_first(&repo).take(200).filter_map(|record| record.gate().cloned());
    let mut checks: Vec<_> = runs.flat_map(|run| run.checks).collect();
    checks.extend(super::manual::audit(repo.clone(), None, None, &[]));
    let (waivable, others): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.kind.is_waivable());
    let findings = || waivable.iter().flat_map(|check| check.reading.findings.iter().chain(&check.waived));
    let Some(finding) = findings().find(|finding| finding.id == id) else {
        if others.iter().any(|check| check.name == id || check.reading.findings.iter().any(|finding| finding.id == id))
        {
            return Err(Error::usage(format!("`{id}` is a check's failure, which cannot be waived"))
                .hint("mend it, or run `donegate pause`"));
        }
        let near = text::nearest(id, findings().map(|finding| finding.id.as_str()));
        let hint = near.map_or("`donegate status` and `donegate audit` show the ids".to_owned(), |right| {
            format!("did you mean `{right}`?")
        });
        return Err(Error::usage(format!("no finding has the id `{id}`")).hint(hint));
    };
    Controls::update(&repo, |controls| {
        controls.waivers.extend((!controls.waivers.iter().any(|known| known == id)).then(|| id.to_owned()))
    })?;
    let what = format!("{id}: {}", words::without_advice(&words::label(finding)));
    note(&repo, Noted::Waived, &what).map(|()| format!("waived {what}"))
}

/// `paths` are files, folders or globs, from `cwd`.
pub fn lock(repo: Repo, cwd: &Path, paths: &[String]) -> Result<String> {
    let gate = Gate::open_leniently(repo);
    let (root, mut approved) = (&gate.repo().root, gate.observe()?.snapshot);
    let files = gate.tree.files(&approved)?;
    let mut patterns = Vec::new();
    for path in paths {
        let (place, exists) = cwd
            .join(path)
            .canonicalize()
            .map_or_else(|_| (cwd.canonicalize().unwrap_or_default().join(path), false), |real| (real, true));
        let outside = |_| Error::usage(format!("{path} is outside the repository")).hint("name files or folders in it");
        let name = platform::name_from_path(place.strip_prefix(root).map_err(outside)?);
        // An existing name is meant as it is, brackets and all.
        let escaped =
            name.chars().flat_map(|c| (exists && "*?[]{}!".contains(c)).then_some('\\').into_iter().chain([c]));
        let pattern = if name.is_empty() { "*".to_owned() } else { format!("/{}", escaped.collect::<String>()) };
        let globs = Globs::new([&pattern]).map_err(Error::usage)?;
        if !files.iter().any(|file| globs.matches(file)) {
            return Err(Error::usage(format!("{path} matches no file that git sees")).hint("check the spelling"));
        }
        patterns.push(pattern);
    }
    let globs = Globs::new(patterns).map_err(Error::usage)?;
    let count = files.iter().filter(|file| globs.matches(file)).count();
    approved.narrow(|path| globs.matches(path));
    Controls::update(gate.repo(), |controls| controls.locks.push(Lock { paths: globs, approved }))?;
    let what = format!("{} ({})", text::list(paths, 5), text::count(count, "file"));
    let next = if gate.repo().config_path().exists() {
        "`donegate unlock` lifts it"
    } else {
        "nothing holds an agent to that until you run `donegate init`"
    };
    note(gate.repo(), Noted::Locked, &what).map(|()| format!("locked {what}; {next}"))
}

pub fn unlock(repo: &Repo) -> Result<String> {
    let lifted = Controls::update(repo, |controls| std::mem::take(&mut controls.locks))?;
    if lifted.is_empty() {
        return Ok("nothing was locked".into());
    }
    let line = format!(
        "unlocked {}",
        text::list(lifted.iter().flat_map(|lock| lock.paths.sources()).map(|path| path.trim_start_matches('/')), 5)
    );
    note(repo, Noted::Unlocked, &line).map(|()| line)
}

/// What `goal` was asked to do.
pub enum GoalOrder {
    Show,
    Clear,
    Words(String),
    Run(String),
    Spec(std::path::PathBuf),
}

/// `session` is the one that a slash command was typed in. `arguments` are the command line's.
pub fn goal(repo: Repo, order: GoalOrder, session: Option<String>, arguments: &[String]) -> Result<String> {
    let session = session.or_else(|| caller::identify(&repo, arguments)?.dir.id());
    let gate = Gate::open_leniently(repo.clone());
    let mut vague = Vec::new();
    let goal = match order {
        GoalOrder::Show => {
            return Ok(gate
                .controls
                .goals
                .last()
                .map_or("no goal is set".into(), |set| format!("goal: {}", set.goal.describe())));
        }
        GoalOrder::Clear => {
            let cleared = Controls::update(&repo, |controls| {
                controls
                    .goals
                    .extract_if(.., |set| session.is_none() || set.session.is_none() || set.session == session)
                    .count()
            })?;
            return if cleared == 0 {
                Ok("no goal was set".into())
            } else {
                note(&repo, Noted::GoalCleared, "goal cleared").map(|()| "goal cleared".into())
            };
        }
        GoalOrder::Words(text) | GoalOrder::Run(text) if text.trim().is_empty() => {
            return Err(Error::usage("the goal is empty").hint("say what must be true, or give --run or --spec"));
        }
        GoalOrder::Words(words) => Goal::Words(gate.mask(&words)),
        GoalOrder::Run(command) => Goal::Run(command),
        GoalOrder::Spec(file) => {
            let unreadable = |cause| {
                Error::usage(format!("cannot read {}: {cause}", file.display()))
                    .hint("name a Markdown file of requirements")
            };
            let (text, real) =
                (gate.mask(&text::read(&file).map_err(unreadable)?), file.canonicalize().map_err(unreadable)?);
            let path = platform::name_from_path(real.strip_prefix(&repo.root).unwrap_or(&real));
            if gate.no_read().matches(&path) {
                return Err(Error::usage(format!("{path} is a `no_read` file, and a spec goes to the judge"))
                    .hint("name another file"));
            }
            spec::Spec::parse(&path, &text)?;
            vague = spec::unverifiable(&path, &text);
            Goal::Spec { path, text }
        }
    };
    if !repo.config_path().exists() {
        return Err(Error::usage("there is no gate here to hold an agent to a goal").hint("run `donegate init` first"));
    }
    let described = gate.mask(&goal.describe());
    Controls::update(&repo, |controls| {
        controls.goals.retain(|set| set.session != session);
        controls.goals.push(SetGoal { goal, session: session.clone() });
    })?;
    note(&repo, Noted::GoalSet, &described)?;
    let notices = vague.iter().map(|finding| {
        format!("\n{}:{}: {}", finding.path.as_deref().unwrap_or(""), finding.line.unwrap_or(1), finding.message)
    });
    Ok(format!("goal set, and checked at every stop until it is met: {described}{}", notices.collect::<String>()))
}

/// The goal of `session`, which takes one that was set from a terminal.
pub(super) fn take_goal(gate: &Gate, session: &str) -> Option<Goal> {
    let set = gate.controls.goal_for(session)?;
    if set.session.is_none() {
        let _ = Controls::update(gate.repo(), |controls| {
            controls.goals.retain(|set| set.session.as_deref() != Some(session));
            controls.goals.iter_mut().for_each(|set| _ = set.session.get_or_insert_with(|| session.to_owned()));
        });
    }
    Some(set.goal.clone())
}

/// A cleared conversation goes on under a new id.
pub(super) fn hand_on_goal(repo: &Repo, from: Option<String>, to: &str) {
    let _ = Controls::update(repo, |controls| {
        let held = controls.goals.iter_mut().filter(|set| from.is_some() && set.session == from);
        held.for_each(|set| set.session = Some(to.to_owned()));
    });
}

pub(super) fn goal_met(gate: &Gate, session: &str) {
    let Some(met) = gate.controls.goal_for(session) else { return };
    let _ = Controls::update(gate.repo(), |controls| {
        controls.goals.retain(|set| set.session.as_deref() != Some(session) || set.goal != met.goal)
    });
    let _ = record::note(gate.repo(), Some(session), None, Noted::GoalMet, gate.mask(&met.goal.describe()));
}

pub fn stuck(repo: Repo, why: &str, arguments: &[String]) -> Result<String> {
    if why.trim().is_empty() {
        return Err(
            Error::usage("say why").hint("as in: donegate stuck \"the fixture needs a key that I do not have\"")
        );
    }
    let caller = caller::identify(&repo, arguments);
    let none = || {
        Error::usage("no agent's session is under way here")
            .hint("`stuck` is for an agent to say that it cannot finish")
    };
    let dir =
        caller.as_ref().map(|caller| caller.dir.clone()).or_else(|| SessionDir::latest(&repo)).ok_or_else(none)?;
    let gate = Gate::open_leniently(repo);
    let sitting = gate.sit(&dir.id().ok_or_else(none)?, dir.load().unwrap_or_default().host)?;
    let why = gate.mask(&text::clip(why.trim(), 1000));
    let (_, saved) = sitting.update(|session| {
        let last_blocked = || {
            session
                .agents
                .iter()
                .filter(|(_, member)| member.state == MemberState::Blocked)
                .max_by_key(|(_, member)| member.gated_at)
                .map(|(id, _)| id.clone())
        };
        let id = caller.map_or_else(last_blocked, |caller| caller.agent.map(|agent| agent.id));
        session.agents.entry(id.unwrap_or_else(|| LEAD.into())).or_default().stuck = Some(why);
    });
    saved.map(|()| {
        "noted. End your turn now and say what is left; it goes on record as FAILED, with your reason.".into()
    })
}

/// Carries out a slash command, which only a person can type.
pub(super) fn slash_command(repo: Repo, session: &str, name: &str, arguments: &str) -> Answer {
    let arguments = arguments.trim();
    let unquoted = |text: &str| {
        shlex::split(text).filter(|words| words.len() == 1).map_or(text.trim().to_owned(), |words| words.concat())
    };
    let done = match name {
        "waive" => waive(repo, arguments),
        "pause" | "resume" => pause(&repo, name == "pause"),
        "goal" => {
            let order = match arguments.split_once(char::is_whitespace).unwrap_or((arguments, "")) {
                ("", _) => GoalOrder::Show,
                ("--clear" | "clear", "") => GoalOrder::Clear,
                ("--run", command) => GoalOrder::Run(unquoted(command)),
                ("--spec", file) => GoalOrder::Spec(repo.root.join(unquoted(file).trim_start_matches('@'))),
                _ => GoalOrder::Words(unquoted(arguments)),
            };
            goal(repo, order, Some(session.to_owned()), &[])
        }
        _ => return Answer::default(),
    };
    Answer {
        ruling: Ruling::Block(format!("{PREFIX} {}", done.unwrap_or_else(|error| error.one_line()))),
        ..Answer::default()
    }
}
