//! The events around a tool call: the guard, and the note of who edits what. They are paid for all
//! day, so they take no snapshot and read no session.

use std::fs;

use super::hold::halt_marker;
use super::lifecycle::REPRO_DEMAND;
use super::sitting::FIRST_MARK;
use super::{Gate, background, standing};
use crate::config::{FILE_NAME, Moment};
use crate::error::Result;
use crate::guard::{self, Effects, Rules};
use crate::host::{Action, Answer, Event, Rewrite, Ruling, ToolCall};
use crate::store::calls::{self, Call, LEAD, Line};
use crate::store::record::{self, Noted};
use crate::store::session::{SessionDir, TaskProgress};
use crate::tree::HistoryMark;
use crate::verdict::words::PREFIX;
use crate::{files, integrity, text};

/// A call that names more is noted as one that may write anything.
const MAX_NOTED_WRITES: usize = 1000;
const MAX_NOTED_VARIABLES: usize = 32;

impl Gate {
    /// `is_first` is the session's first event in this work tree.
    pub(super) fn before_tool(
        &self,
        event: &Event,
        call: &ToolCall,
        effects: &Effects,
        is_first: bool,
    ) -> Result<Answer> {
        let (repo, dir) = (self.repo(), SessionDir::of(self.repo(), &event.session));
        if is_first {
            let _ = files::write_json(&dir.file(FIRST_MARK), &HistoryMark::now(repo));
        }
        let ruling =
            if self.controls.paused { Ruling::Pass } else { self.rule_on(event, &dir, &call.action, effects)? };
        if let Ruling::Block(reason) = &ruling {
            let agent = event.agent.as_ref().map(|agent| agent.name.as_str());
            let _ = record::note(
                repo,
                Some(&event.session),
                agent,
                Noted::Denied,
                self.mask(&refusal(&call.action, reason)),
            );
        }
        if matches!(ruling, Ruling::Pass | Ruling::Ask(_)) {
            let noted = Call { asked: ruling != Ruling::Pass, ..self.note(event, call, effects) };
            if noted.may_write() {
                background::cancel(repo, |job| {
                    !noted.writes.is_empty()
                        || (!noted.runs_us && effects.programs.iter().any(|program| job.programs.contains(program)))
                });
            }
            if noted.may_write() || noted.runs_us {
                dir.journal(&Line::Began(noted));
            }
        }
        let ruling = match ruling {
            Ruling::Block(reason) => Ruling::Block(self.mask(&reason)),
            other => other,
        };
        Ok(Answer { ruling, ..Answer::default() })
    }

    fn rule_on(&self, event: &Event, dir: &SessionDir, action: &Action, effects: &Effects) -> Result<Ruling> {
        if event.agent.as_ref().is_some_and(|agent| {
            agent.is_teammate
                && fs::remove_file(dir.file(&halt_marker(&agent.id))).is_ok()
                && !matches!(action, Action::Edit(_))
        }) {
            return Ok(Ruling::BlockAndStop(format!(
                "{PREFIX} your task stays open and the lead has been told. Stop here."
            )));
        }
        if let Action::Plan(plan) = action
            && self.config.checks.values().any(|check| check.on.as_ref().is_some_and(|on| on.contains(&Moment::Plan)))
        {
            return Ok(self.on_plan(event, plan)?.ruling);
        }
        let goal_is_set = self.controls.goal_for(&event.session).is_some();
        let ruling = guard::decide(
            effects,
            action,
            &Rules {
                repo: self.repo(),
                protect: &self.config.protect,
                locked: &self.controls.locked(),
                locks: &self.controls.locks,
                session: dir,
                goal_is_set,
            },
        );
        let edits_source = || {
            self.config.checks.values().any(|check| check.repro.is_some())
                && effects.writes.iter().any(|path| integrity::is_source_path(path))
                && !adds_a_rust_test(action)
        };
        if ruling == Ruling::Pass && edits_source() {
            let demand = dir.file(REPRO_DEMAND);
            if let Some(text) = text::read(&demand).ok().filter(|_| fs::remove_file(&demand).is_ok()) {
                return Ok(Ruling::Block(format!("{text} If this edit is no part of that fix, make it again.")));
            }
        }
        Ok(ruling)
    }

    pub(super) fn after_tool(
        &self,
        event: &Event,
        call: &ToolCall,
        effects: &Effects,
        duration_ms: Option<u64>,
    ) -> Result<Answer> {
        let (repo, dir) = (self.repo(), SessionDir::of(self.repo(), &event.session));
        let mut noted = self.note(event, call, effects);
        (noted.ended, noted.began) =
            (Some(noted.began), noted.began.saturating_sub(duration_ms.unwrap_or(0).saturating_mul(1_000_000)));
        let was_approved =
            || dir.calls().iter().any(|earlier| earlier.id == noted.id && earlier.asked && earlier.ended.is_none());
        if noted.writes.iter().any(|path| path == FILE_NAME) && was_approved() {
            standing::adopt_file(repo);
            record::note(
                repo,
                Some(&event.session),
                None,
                Noted::ConfigChanged,
                format!("the person approved the agent's edit of {FILE_NAME}"),
            )?;
        }
        let (has_edited, has_run) = (!noted.writes.is_empty(), noted.opaque && !noted.runs_us);
        if noted.may_write() || noted.runs_us {
            dir.journal(&Line::Ended(noted));
        }
        match &call.action {
            Action::DeleteTask(id) => self.update_task(event, id, |task| task.state = TaskProgress::Deleted)?,
            Action::AssignTask { id, owner } => {
                let holder = owner.clone().or_else(|| event.agent.as_ref().map(|agent| agent.name.clone()));
                self.update_task(event, id, |task| task.agent = holder.or(task.agent.take()))?
            }
            _ => {}
        }
        if (has_edited || has_run) && !self.controls.paused {
            background::resume(self, event, has_edited, effects.programs.iter().any(|program| program == "git"));
        }
        let mail = if event.agent.is_none() { dir.collect_mail() } else { Vec::new() };
        Ok(Answer {
            to_agent: mail.into_iter().map(|letter| letter.text).reduce(|all, next| format!("{all}\n{next}")),
            ..Answer::default()
        })
    }

    fn note(&self, event: &Event, call: &ToolCall, effects: &Effects) -> Call {
        let (agent, name) = event.agent.as_ref().map_or((LEAD, LEAD), |agent| (&agent.id, &agent.name));
        let (opaque, background) = match &call.action {
            Action::Shell { background, command, .. } => {
                (!effects.read_only, *background || command.trim_end().ends_with('&'))
            }
            Action::Other { tool } => (tool.starts_with("mcp"), false),
            _ => (false, false),
        };
        let mut generators: Vec<String> =
            self.config.protect.generators.keys().filter(|command| effects.runs(command)).cloned().collect();
        // A file's time tells which call wrote it, but not which command of that call.
        if !generators.is_empty() && effects.runs_a_stray_script(&self.config) {
            generators.clear();
        }
        Call {
            id: call.id.clone().unwrap_or_else(|| text::fingerprint(format!("{agent} {:?}", call.action), 16)),
            agent: agent.into(),
            name: name.into(),
            is_teammate: event.agent.as_ref().is_some_and(|agent| agent.is_teammate),
            began: files::now(),
            writes: effects.writes.iter().take(MAX_NOTED_WRITES).cloned().collect(),
            opaque: opaque || effects.writes.len() > MAX_NOTED_WRITES,
            background,
            generators,
            donegate: effects.donegate_calls.iter().take(8).map(|arguments| calls::signature(arguments)).collect(),
            runs_us: !effects.donegate_calls.is_empty(),
            assigned: match &call.action {
                Action::Shell { command, .. } if !effects.donegate_calls.is_empty() => assigned_in(command),
                _ => Vec::new(),
            },
            ..Call::default()
        }
    }
}

/// Errs wide, since a name too many costs at most one run of the checks.
fn assigned_in(command: &str) -> Vec<String> {
    let names =
        command.split([' ', '\t', '\n', ';', '&', '(', '"', '\'']).filter_map(|word| Some(word.split_once('=')?.0));
    let is_name =
        |name: &&str| (1..64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    names.filter(is_name).take(MAX_NOTED_VARIABLES).map(String::from).collect()
}

fn refusal(action: &Action, reason: &str) -> String {
    let reason = text::clip(reason.trim_start_matches(PREFIX).trim_start(), 500);
    match action {
        Action::Shell { command, .. } => {
            format!("`{}`: {reason}", text::clip(command.lines().next().unwrap_or(""), 200))
        }
        _ => reason.into_owned(),
    }
}

/// Rust keeps tests in its source files.
fn adds_a_rust_test(action: &Action) -> bool {
    let tests_in = |text: &str| text.matches("test]").count();
    let adds = |change: &Rewrite| match change {
        Rewrite::Replace(pairs) => pairs.iter().any(|(old, new)| tests_in(new) > tests_in(old)),
        Rewrite::Whole(text) => tests_in(text) > 0,
        _ => false,
    };
    matches!(action, Action::Edit(edits) if edits.iter().all(|edit| edit.path.extension().is_some_and(|ending| ending == "rs") && adds(&edit.change)))
}
