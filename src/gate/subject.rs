//! Whose gate this is.

use crate::checks::goal::Goal;
use crate::config::Moment;
use crate::host::{Agent, Task};
use crate::store::calls::LEAD;

pub(super) struct Subject<'a> {
    /// `None` is the lead.
    pub agent: Option<&'a Agent>,
    /// The first is the one that the record shows.
    pub moments: &'a [Moment],
    pub task: Option<&'a Task>,
    /// Its last message, or its plan.
    pub message: &'a str,
    /// The agents that the host lists as running.
    pub running: &'a [String],
    pub goal: Option<&'a Goal>,
}

impl<'a> Subject<'a> {
    pub fn new(agent: Option<&'a Agent>, moments: &'a [Moment], message: &'a str) -> Self {
        Self { agent, moments, task: None, message, running: &[], goal: None }
    }

    pub fn id(&self) -> &str {
        self.agent.map_or(LEAD, |agent| &agent.id)
    }

    pub fn name(&self) -> &str {
        self.agent.map_or(LEAD, |agent| &agent.name)
    }

    pub fn moment(&self) -> Moment {
        self.moments[0]
    }
}
