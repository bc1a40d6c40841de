//! Who edited what. A file tool names its file. A shell command may not, so a file also belongs to
//! each agent that had such a command running when the file was last written.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::store::calls::{CLOCK_LAG_NS, Call};

/// One changed path.
#[derive(Debug, Clone, Default)]
pub struct Edit<'a> {
    /// Ids of the agents that are known to have written it, or may have.
    pub agents: BTreeSet<&'a str>,
    /// No call explains its last write, so any agent that has run a command may have made it.
    pub in_doubt: bool,
    /// `None` if it was deleted.
    written_at: Option<u64>,
    /// The generators that were running at its last write.
    pub generators: BTreeSet<&'a str>,
}

impl Edit<'_> {
    pub fn may_follow(&self, moment: u64) -> bool {
        self.written_at.is_none_or(|at| at + CLOCK_LAG_NS >= moment)
    }
}

#[derive(Default)]
pub struct Owners<'a> {
    pub edits: BTreeMap<&'a str, Edit<'a>>,
    calls: &'a [Call],
}

impl<'a> Owners<'a> {
    /// `changed` pairs each path with the time of its last write; `None` if it was deleted.
    pub fn new(changed: impl Iterator<Item = (&'a str, Option<u64>)>, calls: &'a [Call]) -> Self {
        let mut named: HashMap<&str, Vec<&Call>> = HashMap::new();
        for call in calls {
            call.writes.iter().for_each(|path| named.entry(path.trim_end_matches('/')).or_default().push(call));
        }
        let opaque: Vec<&Call> = calls.iter().filter(|call| call.opaque).collect();
        let edit = |path: &str, written_at: Option<u64>| {
            let places = [path].into_iter().chain(path.rmatch_indices('/').map(|(end, _)| &path[..end]));
            let naming: Vec<&Call> = places.filter_map(|place| named.get(place)).flatten().copied().collect();
            let last_named = naming.iter().map(|call| call.latest_moment()).max();
            let is_named =
                naming.iter().any(|call| written_at.is_none_or(|at| call.ended.is_none_or(|ended| at <= ended)));
            let running =
                opaque.iter().copied().filter(|call| written_at.is_none_or(|at| call.overlaps(at, at + CLOCK_LAG_NS)));
            let generators = running.clone().flat_map(|call| &call.generators).map(String::as_str).collect();
            let running: Vec<&Call> = running.filter(|call| !is_named || Some(call.began) > last_named).collect();
            Edit {
                in_doubt: !is_named && running.is_empty(),
                agents: naming.iter().chain(&running).map(|call| call.agent.as_str()).collect(),
                generators,
                written_at,
            }
        };
        Self { edits: changed.map(|(path, written_at)| (path, edit(path, written_at))).collect(), calls }
    }

    pub fn is_in_doubt(&self, path: &str) -> bool {
        self.edits.get(path).is_some_and(|edit| edit.in_doubt)
    }

    /// Whether the evidence gives `path` to agents that `is_other` picks, and to no one else.
    pub fn is_only_of(&self, path: &str, is_other: impl Fn(&str) -> bool) -> bool {
        self.edits.get(path).is_some_and(|edit| !edit.in_doubt && edit.agents.iter().all(|agent| is_other(agent)))
    }

    /// Whether an agent that `picks` may have changed a file at some point from `from` to `to`.
    pub fn was_at_work(&self, picks: impl Fn(&str) -> bool, from: u64, to: u64) -> bool {
        self.calls.iter().any(|call| picks(&call.agent) && call.may_write() && call.overlaps(from, to))
    }

    /// The names of the agents that `is_other` picks and that have a changed file.
    pub fn names(&self, is_other: impl Fn(&str) -> bool) -> BTreeSet<&'a str> {
        let editors: BTreeSet<&str> =
            self.edits.values().flat_map(|edit| edit.agents.iter().copied()).filter(|agent| is_other(agent)).collect();
        self.calls.iter().filter(|call| editors.contains(call.agent.as_str())).map(|call| call.name.as_str()).collect()
    }
}
