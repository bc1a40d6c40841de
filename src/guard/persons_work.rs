//! The person's work that no commit holds, so that nothing could bring it back.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::decide::Rules;
use super::effects::{Discard, Effects, Loss};
use super::{paths, settings};
use crate::config::FILE_NAME;
use crate::host::Host;
use crate::store::calls::{CLOCK_LAG_NS, Call};
use crate::tree::Git;
use crate::{platform, text};

/// The first protected file whose uncommitted content the call's git commands would take away, and the command.
/// Git is asked only when the record shows such a file within their reach.
pub fn discarded<'e>(effects: &'e Effects, rules: &Rules) -> Option<(String, &'e Discard)> {
    if effects.discards.is_empty() {
        return None;
    }
    let (root, on_record) = (&rules.repo.root, on_record(rules));
    let is_staged_first = effects.runs("git add");
    let mut statuses = HashMap::new();
    effects.discards.iter().find_map(|discard| {
        let (name, _) = on_record.iter().find(|(name, content)| {
            let file = platform::path_in(root, name);
            let is_reached = file.starts_with(&discard.path) && discard.selection.takes(&file, &discard.path, root);
            let Some(inner) = paths::relative(&file, &discard.top).filter(|_| is_reached) else { return false };
            let status = statuses.entry(&discard.top).or_insert_with(|| status(&discard.top));
            match (status.get(&inner), discard.loss) {
                (None, _) => false,
                (Some(State::Untracked), loss) => loss == Loss::Untracked || loss == Loss::Tracked && is_staged_first,
                (Some(State::Edited { committed, .. }), _) if committed == content => false,
                (Some(State::Edited { staged, .. }), Loss::Unstaged) => staged != content,
                (Some(State::Edited { .. }), loss) => loss == Loss::Tracked,
            }
        })?;
        Some((name.clone(), discard))
    })
}

/// The protected files that were uncommitted when the person locked them or handed over, with their content ids.
fn on_record(rules: &Rules) -> BTreeSet<(String, String)> {
    let (protect, session) = (rules.protect, rules.session.load());
    let is_protected = |name: &str| {
        let is_generated = || protect.generators.values().any(|globs| globs.matches(name));
        name == FILE_NAME
            || rules.locked.matches(name)
            || protect.no_read.matches(name)
            || protect.no_edit.matches(name) && !is_generated()
    };
    let locked = rules.locks.iter().flat_map(|lock| lock.approved.written());
    let handed_over = session.iter().flat_map(|session| session.start.written());
    let holds_our_hooks = |name: &str| {
        Host::ALL.iter().any(|host| host.wiring().project_files().any(|file| file == name))
            && text::read(&rules.repo.root.join(name)).is_ok_and(|settings| settings::weakens_hooks(&settings, ""))
    };
    // After an `init` in the middle of a session, only the turn's start has them.
    let hooks =
        session.iter().flat_map(|session| session.turn_start.written()).filter(|(name, _)| holds_our_hooks(name));
    let all = locked.chain(hooks).chain(handed_over.filter(|(name, _)| is_protected(name)));
    all.map(|(name, content)| (name.into(), content.into())).collect()
}

/// How a file differs from the commit.
enum State {
    Untracked,
    Edited { committed: String, staged: String },
}

fn status(top: &Path) -> HashMap<String, State> {
    let arguments = ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all"];
    let parse = |record: &String| match record.splitn(9, ' ').collect::<Vec<_>>()[..] {
        ["?", ..] => Some((record.get(2..)?.to_owned(), State::Untracked)),
        ["1", _, _, _, _, _, committed, staged, name] => {
            Some((name.to_owned(), State::Edited { committed: committed.into(), staged: staged.into() }))
        }
        _ => None,
    };
    Git::new(top).records(&arguments, b"").unwrap_or_default().iter().filter_map(parse).collect()
}

/// The agent's finished calls since the person last handed over.
pub fn calls_of_this_turn(rules: &Rules) -> Vec<Call> {
    let handed_over = rules.session.load().map_or(0, |session| session.turn_start.taken_at);
    let mut calls = rules.session.calls();
    calls.retain(|call| call.began >= handed_over && call.ended.is_some() && !call.background);
    calls
}

/// Whether `calls` both made the file and last changed it. In doubt they did not.
pub fn is_made_by(path: &Path, calls: &[Call]) -> bool {
    let Ok(metadata) = path.metadata() else { return false };
    let born = metadata.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
    let is_during_a_call = |at: u64| calls.iter().any(|call| call.overlaps(at, at + CLOCK_LAG_NS));
    born.is_some_and(|born| is_during_a_call(born.as_nanos() as u64))
        && is_during_a_call(platform::changed_at(&metadata))
}
