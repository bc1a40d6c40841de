//! The checks that have no table in the config: integrity and protected files.

use std::cell::LazyCell;

use serde::{Deserialize, Serialize};

use super::Gate;
use super::runner::{Done, Runner};
use crate::checks::{Outcome, Status, attendance, fixture, protect};
use crate::config::{Kind, Mode};
use crate::findings::Finding;
use crate::tree::{Change, Snapshot, Sources};
use crate::verdict::{self, Owners};
use crate::{files, integrity};

/// The last audit, which serves again while the change is the same.
#[derive(Serialize, Deserialize)]
struct Memo {
    change: String,
    outcome: Outcome,
}

impl Gate {
    /// The last audit, if it was of this change.
    pub(super) fn remembered_audit(&self, change: &Change, tree_key: &str) -> Option<Outcome> {
        if !self.config.gate.integrity || change.changed().is_empty() {
            return Some(Outcome::passed());
        }
        files::read_json::<Memo>(&self.repo().tree_dir().join("audit.json"))
            .filter(|memo| memo.change == name(change, tree_key))
            .map(|memo| memo.outcome)
    }

    pub(super) fn audit_and_remember(&self, change: &Change, tree_key: &str) -> Outcome {
        let memo = Memo { change: name(change, tree_key), outcome: self.audit(change) };
        let _ = files::write_json(&self.repo().tree_dir().join("audit.json"), &memo);
        memo.outcome
    }

    pub(super) fn audit(&self, change: &Change) -> Outcome {
        let began = std::time::Instant::now();
        let audit = integrity::audit(change);
        let duration_ms = began.elapsed().as_millis() as u64;
        self.masked(Outcome { notices: audit.notices, duration_ms, ..Outcome::from_findings(audit.blocking) })
    }

    /// Adds to `audit` what the checks' runs show, beside their runs from before the change.
    pub(super) fn audit_outcomes(&self, runner: &Runner, done: &[Done], audit: &mut Outcome) {
        let ran_tests = |one: &Done| one.whole_key.is_some() && one.run.outcome.reading.counts.is_some();
        for (index, one) in done.iter().enumerate().filter(|(_, one)| self.config.gate.integrity && ran_tests(one)) {
            let (Some(before), now) = (runner.exact_baseline(index), &one.run.outcome) else { continue };
            let has_failed = runner
                .past
                .session
                .and_then(|session| session.history.get(&now.name))
                .is_some_and(|history| history.has_failed);
            let found = attendance::compare(&before, now, has_failed || before.status == Status::Failed, runner.change);
            audit.reading.findings.extend(found.blocking);
            let is_news = |notice: &Finding| {
                audit.notices.is_empty()
                    || notice.path.is_some() && audit.notices.iter().all(|known| known.path != notice.path)
            };
            audit.notices.extend(found.notices.into_iter().filter(is_news).collect::<Vec<_>>());
        }
        if !audit.reading.findings.is_empty() {
            audit.status = Status::Failed;
        }
    }

    pub(super) fn protected_files(
        &self,
        change: &Change,
        now: &Snapshot,
        owners: Option<&Owners>,
        reverted: &[String],
    ) -> Outcome {
        let mut unlocked = Vec::new();
        for lock in &self.controls.locks {
            let differing = self.tree.differences(&lock.approved, now).unwrap_or_default().into_iter();
            unlocked.extend(
                differing.filter(|path| lock.paths.matches(path) && (change.contains(path) || reverted.contains(path))),
            );
        }
        unlocked.sort();
        unlocked.dedup();
        // With no session there is no telling a generator's work from an edit.
        let generated = |path: &str, command: &str| {
            owners.is_none_or(|owners| owners.edits.get(path).is_some_and(|edit| edit.generators.contains(command)))
        };
        let known = LazyCell::new(|| self.known());
        let is_a_checks = |path: &str| known.regenerated.get(path).is_some_and(|left| left == change.content_id(path));
        let mut findings =
            protect::evaluate(&self.config.protect, change, &unlocked, generated, is_a_checks).reading.findings;
        findings.extend(
            owners
                .into_iter()
                .flat_map(|owners| fixture::rewritten(&self.config, change, owners.edits.keys().copied())),
        );
        Outcome::from_findings(findings)
    }

    /// Names `outcome` and applies the person's waivers. `None` if it has nothing to say.
    pub(super) fn present(&self, kind: Kind, mut outcome: Outcome, also_waived: &[String]) -> Option<Outcome> {
        (outcome.name, outcome.kind) = (format!("{kind:?}").to_lowercase(), kind);
        outcome.reason = "it looks at every change".into();
        self.apply_waivers(&mut outcome, also_waived);
        let says = |findings: &[Finding]| !findings.is_empty();
        (outcome.status != Status::Passed || says(&outcome.notices) || says(&outcome.waived)).then_some(outcome)
    }

    pub(super) fn apply_waivers(&self, outcome: &mut Outcome, also_waived: &[String]) {
        let mut waivers = [&self.controls.waivers, also_waived].concat();
        // Strict mode takes none, but its own config must still be able to change.
        waivers.retain(|id| self.config.gate.mode != Mode::Strict || id.starts_with(protect::CONFIG_RULE));
        if outcome.kind.is_waivable() {
            verdict::waive(outcome, &waivers);
        }
    }
}

fn name(change: &Change, tree_key: &str) -> String {
    format!("{} {tree_key} {}", env!("CARGO_PKG_VERSION"), change.fingerprint())
}
