//! `cargo nextest run`. Each failure's output follows its status line, and the summary lists them again.

use indexmap::IndexSet;

use super::cargo::{describe, keep_only};
use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::{Ledger, MAX_FINDINGS, bounded_id};
use crate::findings::lines::Line;
use crate::findings::scan::{number, starts_with_any, tally};
use crate::findings::transcript::Body;

#[derive(Default)]
pub struct Nextest {
    /// Where this run's findings start in the ledger.
    first: Option<usize>,
    /// How many failed, once the summary has been read.
    stated: Option<u64>,
    failed: IndexSet<String>,
    open: Option<String>,
    body: Body,
}

impl Tool for Nextest {
    fn openers(&self) -> &'static [u8] {
        b"SN"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        if self.first.is_none() {
            if !text.strip_prefix("Starting ").and_then(number).is_some_and(|(_, rest)| rest.contains(" across ")) {
                return if text.starts_with("Nextest run ID ") { Claim::Line } else { Claim::No };
            }
            self.first = Some(ledger.errors().len());
            ledger.begin_run();
        } else if let Some((status, rest)) = status(text) {
            self.close(ledger);
            self.status(status, rest, ledger);
        } else if self.stated.is_some() && line.indent == 0 {
            self.end(ledger);
            return Claim::No;
        } else if self.open.as_ref().is_some_and(|id| !is_harness(text, id)) {
            self.body.push(line.raw);
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.close(ledger);
        if let Some((first, stated)) = self.first.zip(self.stated) {
            ledger.partial |= (self.failed.len() as u64) < stated;
            keep_only(std::mem::take(&mut self.failed), first, ledger);
        }
        *self = Self::default();
    }
}

impl Nextest {
    fn status(&mut self, status: &str, rest: &str, ledger: &mut Ledger) {
        let id = rest.strip_prefix('(').and_then(|rest| rest.split_once(") ")).map_or(rest, |(_, id)| id);
        let outcome = status.rsplit(' ').next().unwrap_or(status);
        if status == "Summary" {
            let failed = tally(rest, &["failed", "timed", "exec"]);
            // "57/112 tests run"
            ledger.partial |= number(rest).is_some_and(|(_, rest)| rest.starts_with('/'));
            ledger.end_run(Counts::new(tally(rest, &["passed"]), failed, tally(rest, &["skipped"])));
            self.stated = Some(failed);
        } else if outcome == "SKIP" {
            ledger.skip(|| id.to_owned());
        } else if ["FAIL", "SIG", "ABORT", "TIMEOUT", "TMT", "SEGV", "ABRT"].iter().any(|word| outcome.contains(word)) {
            self.open = Some(bounded_id(id.to_owned()));
            if self.stated.is_some() && self.failed.len() < MAX_FINDINGS {
                self.failed.extend(self.open.clone());
            }
        }
    }

    fn close(&mut self, ledger: &mut Ledger) {
        if let Some(id) = self.open.take().filter(|_| !self.body.is_empty()) {
            ledger.test(|trace| describe(id, &self.body, trace));
        }
        self.body.clear();
    }
}

/// `FAIL [   0.029s] the rest`, as status and rest.
fn status(text: &str) -> Option<(&str, &str)> {
    let (status, rest) = text.split_once('[').filter(|(status, _)| status.len() < 20 && status.ends_with(' '))?;
    let (time, rest) = rest.split_once(']')?;
    let is_time = time.len() >= 9 && (time.ends_with('s') || time.trim().is_empty());
    is_time.then(|| (status.trim_end(), rest.trim_start()))
}

/// What libtest prints around each single test, and nextest's own headings.
fn is_harness(text: &str, id: &str) -> bool {
    let starts = [
        "running 1 test",
        "test result: ",
        "failures:",
        "stdout ─",
        "stderr ─",
        "output ─",
        "Cancelling due",
        "--- STD",
        "──",
    ];
    starts_with_any(text, &starts)
        || text.ends_with(" ... FAILED")
        || id.ends_with(text.trim_start_matches("---- ").trim_end_matches(" stdout ----"))
}
