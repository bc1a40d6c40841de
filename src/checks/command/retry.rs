//! Tells a flaky test from a failing one.

use std::collections::HashSet;

use super::Command;
use crate::checks::{Attachment, Outcome, Status};
use crate::findings::{self, FindingKind};

/// A suite this short is retried whole, which also tells a flake from a test that depends on order.
const SHORT_SUITE_MS: u64 = 3000;
const MAX_RETRIED_TESTS: usize = 20;

impl Command<'_> {
    /// Gives failing tests one more run where that is cheap, and moves those that then pass to `flaky`.
    /// `is_settled` picks the failures that have been seen before, and need no second look.
    pub fn retry(&self, scripts: &[String], first: &mut Outcome, is_settled: impl Fn(&str) -> bool) {
        let failed = &first.reading.findings;
        let fresh: Vec<_> = failed.iter().filter(|finding| !is_settled(&finding.id)).cloned().collect();
        let only_tests = failed.iter().all(|finding| finding.kind == FindingKind::Test);
        if first.status != Status::Failed || !only_tests || !(1..=MAX_RETRIED_TESTS).contains(&fresh.len()) {
            return;
        }
        let is_whole = first.duration_ms <= SHORT_SUITE_MS;
        let again = match scripts {
            _ if is_whole => scripts.to_vec(),
            [script] if !first.reading.partial => findings::retry_command(script, &fresh).into_iter().collect(),
            _ => Vec::new(),
        };
        if again.is_empty() {
            return;
        }
        let file_stem = format!("{}-retry", self.file_stem);
        let second = Command { file_stem: &file_stem, secrets: &|| (self.secrets)(), ..*self }.run(&again, None);
        first.duration_ms += second.duration_ms;
        let ran_them = second.reading.counts.is_none_or(|counts| counts.at_least || counts.ran >= fresh.len() as u64);
        let is_conclusive = second.status == Status::Passed
            || (second.status == Status::Failed
                && !second.reading.partial
                && !first.reading.partial
                && second.reading.findings.iter().all(|finding| finding.kind == FindingKind::Test));
        if !ran_them || !is_conclusive {
            return;
        }
        let still: HashSet<&str> = second.reading.findings.iter().map(|finding| finding.id.as_str()).collect();
        first.flaky = first
            .reading
            .findings
            .extract_if(.., |finding| !still.contains(finding.id.as_str()) && (is_whole || !is_settled(&finding.id)))
            .collect();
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
}
