//! What moved while checks ran, and which of those files the checks wrote themselves.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Gate;
use super::observe::is_byproduct;
use crate::config::Globs;
use crate::error::Result;
use crate::guard::Effects;
use crate::host::Action;
use crate::store::session::SessionDir;
use crate::tree::Snapshot;
use crate::{integrity, platform};

/// What may be taken for a check's output even though somebody else might have written it.
const USUAL_OUTPUTS: [&str; 14] = [
    "target/",
    "build/",
    "dist/",
    "coverage/",
    "htmlcov/",
    ".gradle/",
    ".hypothesis/",
    "*.egg-info/",
    "*.tsbuildinfo",
    "*.lcov",
    "coverage.*",
    ".coverage.*",
    "Cargo.lock",
    "uv.lock",
];

#[derive(Clone, Default)]
pub(super) struct Aftermath {
    pub looked_at: u64,
    /// Inputs that were written.
    pub moved: BTreeSet<String>,
    /// Those of them that now differ.
    pub altered: BTreeSet<String>,
    /// New files that would be taken for outputs, had nobody else been able to write them.
    pub suspects: Vec<String>,
    /// Files that were in the snapshot and have turned out to be outputs.
    pub outputs: BTreeSet<String>,
    /// Files in which only a stamp is new, and the tree that has the new stamps.
    restamped: Vec<String>,
    after: Snapshot,
}

impl Aftermath {
    /// The tree that a run on `before` speaks for: less its outputs, and with its new stamps.
    pub fn tree_of_run<'s>(&self, before: &'s Snapshot) -> Cow<'s, Snapshot> {
        let mut tree = Cow::Borrowed(before);
        self.outputs.iter().for_each(|path| tree.to_mut().forget(path));
        if self.has_new_stamps() {
            tree.to_mut().adopt(&self.after, &self.restamped);
        }
        tree
    }

    pub fn has_new_stamps(&self) -> bool {
        !self.restamped.is_empty()
    }
}

impl Gate {
    /// Looks at the tree after a run on `before`, and learns which files the checks wrote.
    pub(super) fn aftermath(&self, before: &Snapshot, in_background: bool) -> Result<Aftermath> {
        let look = self.tree.look(before.taken_at)?;
        let mut after = look.snapshot;
        let known = self.add_ignored_inputs(&mut after, &BTreeSet::new());
        let differing = self.tree.differences(before, &after)?;
        let mut stirred: BTreeSet<String> = differing.iter().cloned().chain(look.written).collect();
        let is_as_it_was_left = |path: &String| {
            before.untracked(path).is_none()
                && after
                    .untracked(path)
                    .is_some_and(|content| known.outputs.get(path).is_some_and(|left| left == content))
        };
        stirred.retain(|path| !is_byproduct(path) && !is_as_it_was_left(path));
        let mut aftermath = Aftermath { looked_at: after.taken_at, ..Aftermath::default() };
        if stirred.is_empty() {
            return Ok(aftermath);
        }
        let recent = SessionDir::all(self.repo()).into_iter().take(8).flat_map(|(_, session)| session.calls());
        let calls: Vec<_> = recent.filter(|call| call.may_write()).collect();
        // The call that runs `donegate check` is always in flight, and is not at work itself.
        let in_flight = || {
            calls.iter().filter(|call| !call.runs_us && !call.background && call.overlaps(before.taken_at, u64::MAX))
        };
        let has_company = in_background || in_flight().next().is_some();
        let named: BTreeSet<&String> = calls.iter().flat_map(|call| &call.writes).collect();
        let (declared, usual) = (self.declared_outputs(), Globs::new(USUAL_OUTPUTS).unwrap_or_default());
        let is_report = |path: &str| declared.matches(path) || usual.matches(path);
        let is_regenerated = |path: &str| stirred.contains(path) && self.config.protect.no_edit.matches(path);
        let regenerated: Vec<(String, String)> = (after.uncommitted())
            .filter(|(path, _)| is_regenerated(path) && in_flight().next().is_none())
            .map(|(path, content)| (path.to_owned(), content.to_owned()))
            .collect();
        let mut learnt = Vec::new();
        for path in stirred {
            let (was_there, is_code) =
                (before.untracked(&path).is_some(), integrity::is_source_path(&path) || integrity::is_test_path(&path));
            // A check that formats the agent's new file does not make that file its own.
            let is_anothers = in_flight().any(|call| call.writes.contains(&path))
                || (was_there && !known.outputs.contains_key(&path) && (is_code || named.contains(&path)));
            let is_output = !is_anothers && (!has_company || known.outputs.contains_key(&path) || is_report(&path));
            let is_in_neither =
                || !before.is_uncommitted(&path) && !after.is_uncommitted(&path) && before.shares_base(&after);
            match after.untracked(&path) {
                Some(content) if is_output => {
                    aftermath.outputs.extend(was_there.then(|| path.clone()));
                    learnt.push((path, content.to_owned()));
                }
                Some(_) if in_background && !was_there && !is_anothers => aftermath.suspects.push(path),
                // It was made and removed again.
                None if is_in_neither() && !platform::path_in(&self.repo().root, &path).exists() => {}
                _ => _ = aftermath.moved.insert(path),
            }
        }
        if !learnt.is_empty() || !regenerated.is_empty() {
            self.update_known(|known| {
                known.outputs.extend(learnt);
                known.regenerated.extend(regenerated);
            });
        }
        aftermath.altered = differing.into_iter().filter(|path| aftermath.moved.contains(path)).collect();
        if in_flight().next().is_none() {
            aftermath.restamped = self.restamped(&aftermath.altered, before, &after, is_report);
        }
        for path in &aftermath.restamped {
            aftermath.moved.remove(path);
            aftermath.altered.remove(path);
        }
        Ok(Aftermath { after, ..aftermath })
    }

    /// The checks' reports, and the files that their commands are seen to write.
    fn declared_outputs(&self) -> Globs {
        let (root, checks) = (&self.repo().root, self.config.checks.values());
        let reports = checks
            .clone()
            .flat_map(|check| check.report.iter().chain(check.coverage.as_ref().map(|coverage| &coverage.report)));
        let written = checks.filter_map(|check| {
            let action = Action::Shell { command: check.run.clone()?, dir: None, background: false };
            Some(Effects::of(&action, &root.join(check.dir.as_deref().unwrap_or("")), root).writes)
        });
        let globs = reports
            .map(|report| format!("**/{}", report.trim_start_matches("./")))
            .chain(written.flatten().map(|path| format!("/{path}")));
        Globs::new(globs.filter(|glob| Globs::new([glob]).is_ok())).unwrap_or_default()
    }
}
