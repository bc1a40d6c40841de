//! One hook event, from payload to reply. Hosts take a crash for a pass, so this always answers.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Gate, background, elsewhere, lifecycle, person, standing};
use crate::checks::command;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::guard::Effects;
use crate::host::{self, Agent, Answer, Event, Happening, Host, Reply, Ruling};
use crate::judge::JUDGE_VARIABLE;
use crate::setup::trust;
use crate::store::session::SessionDir;
use crate::tree::{Repo, watch};
use crate::verdict::words::PREFIX;

/// `named` is the host whose settings called us; `user_wide` says that they are not the project's.
pub fn respond(named: Host, user_wide: bool, payload: &[u8]) -> Reply {
    if std::env::var_os(JUDGE_VARIABLE).is_some() {
        return Reply::default();
    }
    let incoming = match catch_unwind(|| host::decode(named, payload)) {
        Ok(Ok(Some(incoming))) => incoming,
        Ok(Ok(None)) => return Reply::default(),
        Ok(Err(error)) => return host::unreadable(named, &error.one_line()),
        Err(_) => return host::unreadable(named, CRASH),
    };
    let event = &incoming.event;
    let Some(repo) = repo_of(event).filter(|repo| trust::admits(repo, named, user_wide)) else {
        return Reply::default();
    };
    // A check that starts an agent here would wait for its own turn.
    if command::is_inside_a_check(&repo.root) {
        return Reply::default();
    }
    let answer_in = |repo: &Repo, effects: &Effects| {
        caught(|| answer(repo.clone(), &with_known_id(repo, event), effects))
            .unwrap_or_else(|error| apology(event, &error))
    };
    let answered = caught(|| Ok(elsewhere::answer_everywhere(&repo, event, answer_in)));
    incoming.reply(&answered.unwrap_or_else(|error| apology(event, &error)))
}

fn caught(act: impl FnOnce() -> Result<Answer>) -> Result<Answer> {
    catch_unwind(AssertUnwindSafe(act)).unwrap_or_else(|_| Err(Error::system(CRASH)))
}

const CRASH: &str = "donegate itself crashed; please report it";

/// The payload's folder says which work tree. An agent that has wandered out of the project, or into
/// a clone inside it, is still gated by the project and never by that clone's config.
fn repo_of(event: &Event) -> Option<Repo> {
    let here = Repo::discover(&event.cwd).ok();
    let launched_in =
        std::env::var_os("CLAUDE_PROJECT_DIR").filter(|folder| here.as_ref().is_none_or(|here| here.root != *folder));
    let project = launched_in.and_then(|folder| Repo::discover(folder.as_ref()).ok()).filter(|project| {
        here.as_ref().is_none_or(|here| here.common_dir != project.common_dir)
            && SessionDir::of(project, &event.session).id().is_some()
    });
    project.or(here)
}

/// A teammate's task and idle events may give only its name, where its tool calls gave an id.
fn with_known_id<'a>(repo: &Repo, event: &'a Event) -> Cow<'a, Event> {
    let is_gate = matches!(event.what, Happening::TaskCompleted { .. } | Happening::TeammateIdle);
    let Some(agent) = event.agent.as_ref().filter(|agent| is_gate && agent.id == agent.name) else {
        return Cow::Borrowed(event);
    };
    let dir = SessionDir::of(repo, &event.session);
    let members = dir.load().into_iter().flat_map(|session| session.agents).map(|(id, member)| (id, member.name));
    let known = dir
        .calls()
        .into_iter()
        .rev()
        .map(|call| (call.agent, call.name))
        .chain(members)
        .find(|(_, name)| *name == agent.name);
    known.map_or(Cow::Borrowed(event), |(id, _)| {
        Cow::Owned(Event { agent: Some(Agent { id, ..agent.clone() }), ..event.clone() })
    })
}

fn answer(repo: Repo, event: &Event, effects: &Effects) -> Result<Answer> {
    use Happening::*;
    let dir = SessionDir::of(&repo, &event.session);
    let mut config_changed = false;
    match &event.what {
        // Two hosts hand our own feedback back as a prompt.
        Prompt { text, .. } if text.trim_start().starts_with(PREFIX) => return Ok(Answer::default()),
        Prompt { from_person: true, .. } if dir.load().is_some_and(|session| session.handed_back.is_some()) => {
            config_changed = standing::adopt_persons_edit(&repo, &event.session)
        }
        SessionStart(reason) => lifecycle::prepare_start(&repo, event, *reason),
        SlashCommand { name, arguments } => return Ok(person::slash_command(repo, &event.session, name, arguments)),
        SessionEnd => return Ok(end_session(&repo, &dir)),
        _ => {}
    }
    let is_gate = matches!(event.what, Stop(_) | SubagentStop(_) | TaskCompleted { .. } | TeammateIdle);
    let kept = standing::kept(&dir);
    let is_first = kept.is_none();
    let Some(source) = kept.map_or_else(
        || standing::first(&repo, &event.session, is_gate || matches!(event.what, AfterTool { .. })),
        |source| Ok(Some(source)),
    )?
    else {
        return Ok(Answer::default());
    };
    let is_tool = matches!(event.what, BeforeTool(_) | AfterTool { .. });
    let (config, fault) = match if is_tool { Config::parse_shape(&source) } else { Config::parse(&source) } {
        Ok(config) => (config, None),
        // The rules that can still be read go on holding.
        Err(error) => (Config::salvage(&source), Some(error)),
    };
    let mut gate = Gate::new(repo, config);
    let is_between_turns =
        matches!(event.what, Stop(_) | SubagentStop(_) | TeammateIdle | Prompt { from_person: true, .. });
    if is_between_turns {
        gate.close_calls(event);
    }
    if is_first || matches!(event.what, SessionStart(_)) {
        gate.keep_settings(event);
    }
    gate.config_fault = fault;
    let stands_down = gate.controls.paused || event.planning;
    match &event.what {
        SessionStart(reason) => gate.on_start(event, *reason),
        Prompt { text, from_person } => gate.on_prompt(event, text, *from_person, config_changed),
        BeforeTool(call) => gate.before_tool(event, call, effects, is_first),
        AfterTool { call, duration_ms } => gate.after_tool(event, call, effects, *duration_ms),
        Stop(end) => gate.on_stop(event, end),
        SubagentStart => gate.on_subagent_start(event),
        TaskCreated(task) => gate.on_task_created(event, task),
        SettingsChanged(file) => Ok(gate.on_settings_changed(event, file)),
        SubagentStop(end) if !stands_down => gate.on_subagent_stop(event, end),
        TaskCompleted { task, at_turn_end } if !stands_down => gate.on_task_completed(event, task, *at_turn_end),
        TeammateIdle if !stands_down => gate.on_idle(event),
        SubagentStop(_) | TaskCompleted { .. } | TeammateIdle | SlashCommand { .. } | SessionEnd => {
            Ok(Answer::default())
        }
    }
}

fn end_session(repo: &Repo, dir: &SessionDir) -> Answer {
    // An interrupted turn has had no stop at which to notice this.
    if dir.load().is_some_and(|session| session.handed_back.is_none()) && standing::may_be_an_agents(repo) {
        Gate::new(repo.clone(), Config::default()).overrule_config(dir, true);
    }
    dir.mark_ended();
    // Another session here starts them again at its next prompt or stop.
    background::cancel(repo, |_| true);
    watch::dismiss(repo);
    Answer::default()
}

/// The answer when we could not do our job.
fn apology(event: &Event, error: &Error) -> Answer {
    let notice = format!("{PREFIX} UNVERIFIED. Nothing was checked: {}", error.one_line());
    match &event.what {
        // A task must not be marked complete unseen, and with no way to count, its loop must end now.
        Happening::TaskCompleted { .. } => {
            Answer { ruling: Ruling::BlockAndStop(notice.clone()), to_person: Some(notice), to_agent: None }
        }
        Happening::Stop(_) | Happening::SubagentStop(_) | Happening::TeammateIdle => {
            Answer { to_person: Some(notice), ..Answer::default() }
        }
        Happening::BeforeTool(_) => Answer {
            to_person: Some(format!("{PREFIX} UNVERIFIED. This tool call was not guarded: {}", error.one_line())),
            ..Answer::default()
        },
        Happening::SessionStart(_) => Answer {
            to_person: Some(format!("{PREFIX} this session may go UNVERIFIED: {}", error.one_line())),
            ..Answer::default()
        },
        // The stop will say it, once.
        _ => Answer::default(),
    }
}
