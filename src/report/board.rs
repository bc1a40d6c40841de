//! A team's teammates and tasks.

use serde::Serialize;

use crate::store::session::{MemberState, Session, TaskProgress};
use crate::text;

#[derive(Debug, Default, Serialize)]
pub struct Board {
    pub teammates: Vec<Teammate>,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize)]
pub struct Teammate {
    pub name: String,
    pub state: &'static str,
    /// The ids of its tasks.
    pub tasks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub id: String,
    pub subject: String,
    pub agent: Option<String>,
    pub state: &'static str,
}

impl Task {
    /// Its subject, and who has it.
    pub fn described(&self) -> String {
        let agent = self.agent.as_ref().map(|agent| format!(" ({agent})")).unwrap_or_default();
        format!("{}{agent}", text::clip(&self.subject, 100))
    }
}

impl Board {
    pub fn of(session: &Session) -> Self {
        let tasks: Vec<Task> = session
            .tasks
            .iter()
            .filter_map(|(id, task)| {
                let state = match task.state {
                    TaskProgress::Open => "open",
                    TaskProgress::Blocked => "blocked",
                    TaskProgress::GaveUp => "failed",
                    TaskProgress::Completed => "completed",
                    TaskProgress::Deleted => return None,
                };
                Some(Task { id: id.clone(), subject: task.subject.clone(), agent: task.agent.clone(), state })
            })
            .collect();
        let teammates = session.agents.values().filter(|member| member.is_teammate).map(|member| {
            let own = tasks.iter().filter(|task| task.agent.as_ref() == Some(&member.name));
            let state = match member.state {
                MemberState::Working => "working",
                MemberState::Blocked => "blocked",
                MemberState::Idle => "idle",
                MemberState::GaveUp => "failed",
            };
            Teammate { name: member.name.clone(), state, tasks: own.map(|task| task.id.clone()).collect() }
        });
        Self { teammates: teammates.collect(), tasks }
    }
}
