//! A session brought up to the present: the tree as it is now, and the journal of tool calls.

use std::collections::BTreeSet;

use super::Gate;
use super::observe::Observed;
use crate::error::Result;
use crate::host::Host;
use crate::store::calls::{Call, LEAD};
use crate::store::session::{Member, MemberState, Session, SessionDir};
use crate::tree::HistoryMark;
use crate::{files, platform};

/// Taken at a session's first tool call, if we missed its start.
pub(super) const FIRST_MARK: &str = "first-call.json";
/// Begins the id of an agent of another session in the same work tree.
pub(super) const OUTSIDER: &str = "outside:";
const MAX_OTHER_SESSIONS: usize = 16;

pub(super) struct Sitting {
    pub dir: SessionDir,
    pub session: Session,
    pub now: Observed,
    /// This session's, in order.
    pub calls: Vec<Call>,
    /// The session's snapshots have been changed here, and the stored ones are behind.
    pub restated: bool,
}

impl Gate {
    pub(super) fn sit(&self, id: &str, host: Host) -> Result<Sitting> {
        let (snapshot, dir) = (self.tree.snapshot_later(), SessionDir::of(self.repo(), id));
        let (stored, calls) = (dir.load(), dir.calls());
        let written: BTreeSet<&str> = calls
            .iter()
            .filter(|call| call.ended.is_some())
            .flat_map(|call| &call.writes)
            .map(String::as_str)
            .collect();
        let now = self.observe_with(snapshot()?, &written);
        let mut restated = stored.is_none();
        let mut session = match stored {
            Some(session) => session,
            None => {
                let mark: Option<HistoryMark> = files::read_json(&dir.file(FIRST_MARK));
                let start = self.tree.committed(&now.snapshot, mark.as_ref())?;
                let mut session = Session::new(id, host, mark.unwrap_or_else(|| HistoryMark::now(self.repo())), start);
                // No commit says what ignored files held, so only a tool call makes one the agent's.
                let mut found = self.tree.differences(&session.start, &now.snapshot)?;
                found.retain(|path| now.snapshot.is_ignored(path) && !written.contains(path.as_str()));
                session.start.adopt(&now.snapshot, &found);
                session.turn_start = session.start.clone();
                self.recall_baselines(&mut session, &now.snapshot)?;
                session
            }
        };
        session.id = id.to_owned();
        if !session.start.shares_base(&now.snapshot) {
            let before = session.start.clone();
            self.tree.follow_head(&mut [&mut session.start, &mut session.turn_start], &now.snapshot, &session.mark)?;
            let brought = self.tree.differences(&before, &session.start)?;
            session.start_has_moved |= !brought.is_empty();
            if !brought.is_empty() && self.tree.has_joined_histories(&before, &now.snapshot, &session.mark) {
                session.merged.extend(brought);
            }
            restated = true;
        }
        let mut sitting = Sitting { dir, session, now, calls, restated };
        sitting.forget(&sitting.now.outputs.clone());
        Ok(sitting)
    }

    pub(super) fn has_changed_this_turn(&self, Sitting { session, now, .. }: &Sitting) -> Result<bool> {
        Ok(!session.merged.is_empty() || !self.tree.differences(&session.turn_start, &now.snapshot)?.is_empty())
    }

    /// The paths that the turn's merges brought, each with the time of its last write.
    pub(super) fn merged_files<'s>(&self, session: &'s Session) -> impl Iterator<Item = (&'s str, Option<u64>)> {
        let written_at = |path| platform::stamp(&platform::path_in(&self.repo().root, path)).map(|(at, ..)| at);
        session.merged.iter().map(move |path| (path.as_str(), written_at(path)))
    }

    /// The calls of other sessions in this work tree since `since`.
    pub(super) fn outside_calls(&self, own: &SessionDir, since: u64) -> Vec<Call> {
        let others = SessionDir::all(self.repo())
            .into_iter()
            .filter(|(at, dir)| *at >= since && dir != own)
            .take(MAX_OTHER_SESSIONS);
        let calls = others.flat_map(|(_, dir)| dir.calls()).filter(|call| call.latest_moment() >= since);
        calls
            .map(|call| Call { agent: format!("{OUTSIDER}{}", call.agent), name: "another session".into(), ..call })
            .collect()
    }
}

impl Sitting {
    /// Takes the checks' outputs out of the session's snapshots, or they would look deleted.
    pub fn forget<'p>(&mut self, outputs: impl IntoIterator<Item = &'p String>) {
        for path in outputs {
            self.now.snapshot.forget(path);
            for snapshot in [&mut self.session.start, &mut self.session.turn_start] {
                self.restated |= snapshot.untracked(path).is_some();
                snapshot.forget(path);
            }
        }
    }

    /// Makes `change` to the session as it is stored at this moment, which teammates also write.
    pub fn update<T>(&self, change: impl FnOnce(&mut Session) -> T) -> (T, Result<()>) {
        self.dir.update(&self.session, |stored| {
            stored.id.clone_from(&self.session.id);
            if self.restated {
                stored.start_has_moved |= self.session.start_has_moved;
                stored.merged.clone_from(&self.session.merged);
                (stored.start, stored.turn_start) = (self.session.start.clone(), self.session.turn_start.clone());
            }
            change(stored)
        })
    }

    /// Whether an agent that `picks` has begun a call that may write since `moment`.
    pub fn has_written_since(&self, moment: u64, picks: impl Fn(&str) -> bool) -> bool {
        self.calls.iter().rev().any(|call| call.may_write() && call.began > moment && picks(&call.agent))
    }

    pub fn member(&self, id: &str) -> Member {
        self.session.agents.get(id).cloned().unwrap_or_default()
    }

    /// The agents still at work. The host goes on listing a teammate that is idle, and not by its
    /// id, so the list says only whether any may be.
    pub fn at_work(&self, listed: &[String]) -> BTreeSet<&str> {
        let mut agents = if listed.is_empty() { BTreeSet::new() } else { self.not_resting(listed) };
        // A subagent that the person interrupted has had no stop.
        agents.retain(|id| {
            let last_call = self.calls.iter().rfind(|call| call.agent == *id);
            let is_teammate = self.session.agents.get(*id).is_some_and(|member| member.is_teammate);
            is_teammate
                || last_call.is_none_or(|call| {
                    call.is_teammate
                        || call.latest_moment() > self.session.prompted_at
                        || listed.iter().any(|running| running == id || *running == call.name)
                })
        });
        agents
    }

    pub fn not_resting(&self, listed: &[String]) -> BTreeSet<&str> {
        let known = self.session.agents.keys().chain(self.calls.iter().map(|call| &call.agent)).map(String::as_str);
        let is_resting = |id: &str| {
            let member = self
                .session
                .agents
                .get(id)
                .filter(|member| matches!(member.state, MemberState::Idle | MemberState::GaveUp));
            member.is_some_and(|member| {
                (member.is_teammate || !listed.iter().any(|running| running == id))
                    && !self.has_written_since(member.gated_at, |agent| agent == id)
            })
        };
        let others: BTreeSet<&str> = known.filter(|id| *id != LEAD).collect();
        others.into_iter().filter(|id| !is_resting(id)).collect()
    }

    /// Whether the lead's stop hands the tree back to the person.
    pub fn is_last_stop(&self, listed: &[String]) -> bool {
        listed.is_empty()
            || (self.at_work(listed).is_empty() && self.session.agents.values().any(|member| member.is_teammate))
    }

    /// Edits from now to the next prompt are the person's, unless an agent is still at work.
    pub fn hand_back(&self, session: &mut Session, listed: &[String]) {
        session.handed_back = self.is_last_stop(listed).then(|| self.now.snapshot.clone());
    }
}
