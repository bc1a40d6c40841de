//! Tells a flaky test from a failing one.

use std::collections::HashSet;

use super::Command;
use crate::checks::{Attachment, Outcome, Status};
use crate::findings::{self, Finding, FindingKind};

/// A longer suite is run again only if a failing test passes alone.
const SHORT_SUITE_MS: u64 = 3000;
const MAX_RETRIED_TESTS: usize = 20;
const ORDER_HINT: &str = "It passes alone and fails in the whole run: look for state that other tests leave behind.";

impl Command<'_> {
    /// Runs the command once more, and moves the tests that then pass to `flaky`. Only the whole command
    /// can clear a test, since one that fails after others passes alone.
    /// `is_settled` picks the failures that have been seen before, and need no second look.
    pub fn retry(&self, scripts: &[String], first: &mut Outcome, is_settled: impl Fn(&str) -> bool) {
        let failed = &first.reading.findings;
        let fresh: Vec<_> = failed.iter().filter(|finding| !is_settled(&finding.id)).cloned().collect();
        let only_tests = failed.iter().all(|finding| finding.kind == FindingKind::Test);
        if first.status != Status::Failed || !only_tests || !(1..=MAX_RETRIED_TESTS).contains(&fresh.len()) {
            return;
        }
        let is_long = first.duration_ms > SHORT_SUITE_MS;
        let passed_alone = if is_long { self.passing_alone(scripts, first, &fresh) } else { Vec::new() };
        if is_long && passed_alone.is_empty() {
            return;
        }
        let second = self.run_again(scripts, "retry", first);
        let still: HashSet<&str> = second.reading.findings.iter().map(|finding| finding.id.as_str()).collect();
        for finding in &mut first.reading.findings {
            if passed_alone.contains(&finding.id) && still.contains(finding.id.as_str()) {
                finding.detail.insert(0, ORDER_HINT.into());
            }
        }
        if !is_conclusive(first, &second, fresh.len()) {
            return;
        }
        first.flaky = first.reading.findings.extract_if(.., |finding| !still.contains(finding.id.as_str())).collect();
        if let Some(counts) = &mut first.reading.counts {
            let mended = counts.failed.min(first.flaky.len() as u64);
            (counts.failed, counts.passed) = (counts.failed - mended, counts.passed + mended);
        }
        if !first.flaky.is_empty() {
            first.attachments.extend(second.log.map(|file| Attachment { label: "the retry".into(), file }));
        }
        if first.reading.findings.is_empty() {
            (first.status, first.reading.partial) = (Status::Passed, false);
        }
    }

    /// The ids of the `fresh` failures that pass without the rest of the suite.
    fn passing_alone(&self, scripts: &[String], first: &mut Outcome, fresh: &[Finding]) -> Vec<String> {
        let narrowed = match scripts {
            [script] if !first.reading.partial => findings::retry_command(script, fresh),
            _ => None,
        };
        let alone = narrowed.map(|script| self.run_again(&[script], "alone", first));
        let Some(alone) = alone.filter(|alone| is_conclusive(first, alone, fresh.len())) else { return Vec::new() };
        let ids = fresh.iter().map(|finding| finding.id.clone());
        ids.filter(|id| alone.reading.findings.iter().all(|finding| finding.id != *id)).collect()
    }

    fn run_again(&self, scripts: &[String], label: &str, first: &mut Outcome) -> Outcome {
        let file_stem = format!("{}-{label}", self.file_stem);
        let again = Command { file_stem: &file_stem, secrets: &|| (self.secrets)(), ..*self }.run(scripts, None);
        first.duration_ms += again.duration_ms;
        again
    }
}

/// Whether a test that failed in `first`, and is not among the failures of `again`, has passed there.
fn is_conclusive(first: &Outcome, again: &Outcome, retried: usize) -> bool {
    let ran_them = again.reading.counts.is_none_or(|counts| counts.at_least || counts.ran >= retried as u64);
    let names_every_failure = again.status == Status::Failed
        && !again.reading.partial
        && !first.reading.partial
        && again.reading.findings.iter().all(|finding| finding.kind == FindingKind::Test);
    ran_them && (again.status == Status::Passed || names_every_failure)
}
