//! The repository's other work trees. An agent may edit one without standing in it, or leave it before it stops,
//! so its events go to each tree that it has worked in.

use super::standing;
use crate::guard::Effects;
use crate::host::{Answer, Event, Happening, Ruling};
use crate::store::calls::{CLOCK_LAG_NS, Call, LEAD};
use crate::store::session::{Member, MemberState, SessionDir};
use crate::tree::{Repo, Tree};
use crate::verdict::words::PREFIX;

/// `answer` gives one work tree's answer to the event, from the event's effects there. `home` is the
/// one that the agent stands in.
pub(super) fn answer_everywhere(home: &Repo, event: &Event, answer: impl Fn(&Repo, &Effects) -> Answer) -> Answer {
    let effects = effects_in(home, event);
    let others = concerned(home, event, &effects);
    let mut all = answer(home, &effects);
    for other in others {
        if all.ruling != Ruling::Pass {
            break;
        }
        let Answer { ruling, to_person, .. } = answer(&other, &effects_in(&other, event));
        let located =
            |words: String| words.replacen(PREFIX, &format!("{PREFIX} in the work tree {}:", other.root.display()), 1);
        all.ruling = match ruling {
            Ruling::Block(reason) => Ruling::Block(located(reason)),
            other => other,
        };
        all.to_person = all.to_person.into_iter().chain(to_person.map(located)).reduce(|a, b| format!("{a}\n{b}"));
    }
    all
}

/// Only a tool call has any.
fn effects_in(repo: &Repo, event: &Event) -> Effects {
    match &event.what {
        Happening::BeforeTool(call) | Happening::AfterTool { call, .. } => {
            Effects::of(&call.action, &event.cwd, &repo.root)
        }
        _ => Effects::default(),
    }
}

fn concerned(home: &Repo, event: &Event, effects: &Effects) -> Vec<Repo> {
    if !home.has_other_work_trees() {
        return Vec::new();
    }
    let agent = event.agent.as_ref().map_or(LEAD, |agent| &agent.id);
    let visited = |is_concerned: &dyn Fn(&Repo, &SessionDir) -> bool| {
        let has_session = |other: &Repo| {
            let dir = SessionDir::of(other, &event.session);
            standing::kept(&dir).is_some() && is_concerned(other, &dir)
        };
        home.other_work_trees().filter(has_session).collect()
    };
    match &event.what {
        Happening::BeforeTool(_) | Happening::AfterTool { .. } => {
            let mut reached: Vec<Repo> = Vec::new();
            for folder in effects.folders_at_stake() {
                let tree = folder.ancestors().find_map(Repo::at).filter(|tree| tree.common_dir == home.common_dir);
                reached.extend(tree.filter(|tree| tree != home && !reached.contains(tree)));
            }
            reached
        }
        Happening::Prompt { from_person: true, .. } => {
            visited(&|_, dir| dir.calls().iter().any(|call| call.agent == LEAD))
        }
        Happening::SessionEnd => visited(&|_, _| true),
        Happening::Stop(_) | Happening::SubagentStop(_) | Happening::TaskCompleted { .. } | Happening::TeammateIdle => {
            // The honest exit ends the turn, wherever the trouble is.
            match member(&SessionDir::of(home, &event.session), agent).stuck {
                Some(_) => Vec::new(),
                None => visited(&|other, dir| has_unchecked_work(other, dir, agent)),
            }
        }
        _ => Vec::new(),
    }
}

fn member(dir: &SessionDir, agent: &str) -> Member {
    dir.load().and_then(|mut session| session.agents.swap_remove(agent)).unwrap_or_default()
}

/// A command that only ran there, as a test does, leaves the tree the person's own business.
fn has_unchecked_work(repo: &Repo, dir: &SessionDir, agent: &str) -> bool {
    let member = member(dir, agent);
    let mut calls = dir.calls();
    calls.retain(|call| call.agent == agent && call.may_write() && call.began > member.gated_at);
    let is_written_after = |first: &Call| {
        let look = Tree::new(repo.clone()).look(first.began.saturating_sub(CLOCK_LAG_NS));
        look.is_ok_and(|look| !look.written.is_empty())
    };
    member.state == MemberState::Blocked
        || calls.iter().any(|call| !call.writes.is_empty())
        || calls.first().is_some_and(is_written_after)
}
