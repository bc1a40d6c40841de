//! Which agent, if any, is running this `donegate` command. Teammates share a session id and
//! nothing in their shell names them, so the guard notes who is about to call us.

use crate::files;
use crate::host::Agent;
use crate::store::calls::{self, LEAD, Line};
use crate::store::session::SessionDir;
use crate::tree::Repo;

pub(super) struct Caller {
    pub dir: SessionDir,
    /// `None` is the lead.
    pub agent: Option<Agent>,
    /// The variables that its command line sets.
    pub assigned: Vec<String>,
}

/// `arguments` are this process's own, after the program's name.
pub(super) fn identify(repo: &Repo, arguments: &[String]) -> Option<Caller> {
    let (signature, now) = (calls::signature(arguments), files::now());
    let subcommand = signature.split(' ').next();
    let mut waiting = Vec::new();
    for (_, dir) in SessionDir::all(repo).into_iter().take(8) {
        for call in dir.calls().into_iter().filter(|call| call.ended.is_none() && call.overlaps(now, now)) {
            // The shell may have expanded the arguments since the guard saw them.
            let noted = call
                .donegate
                .iter()
                .find(|noted| **noted == signature)
                .or(call.donegate.iter().find(|noted| noted.split(' ').next() == subcommand));
            waiting.extend(noted.cloned().map(|noted| (noted, dir.clone(), call)));
        }
    }
    let (command, dir, call) = waiting.into_iter().max_by_key(|(noted, _, call)| (*noted == signature, call.began))?;
    dir.journal(&Line::Claimed { id: call.id, command });
    let is_teammate = call.is_teammate;
    let agent = (call.agent != LEAD).then_some(Agent { id: call.agent, name: call.name, is_teammate });
    Some(Caller { dir, agent, assigned: call.assigned })
}
