//! Vitest.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::{Ledger, MAX_FINDINGS, bounded_id};
use crate::findings::lines::Line;
use crate::findings::scan::{banner, number, tally};
use crate::findings::steady::steady;
use crate::findings::transcript::Body;

#[derive(Default)]
pub struct Vitest {
    in_failures: bool,
    /// Tests that fail alike share one message. An unhandled error has an empty id.
    open: Vec<String>,
    body: Body,
    read: u64,
}

impl Tool for Vitest {
    fn programs(&self) -> &'static [&'static str] {
        &["vitest"]
    }

    fn openers(&self) -> &'static [u8] {
        "⎯↓TRN".as_bytes()
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        if text.starts_with('⎯') {
            self.end(ledger);
            self.in_failures = true;
            if banner(text, '⎯').is_some_and(|title| {
                title.starts_with("Un") && title != "Unhandled Errors" || title.ends_with(" Error")
            }) {
                self.open.push(String::new());
            }
        } else if let Some(totals) = text.strip_prefix("Test Files  ") {
            self.end(ledger);
            ledger.partial |= is_cut_short(totals);
        } else if let Some(totals) =
            text.strip_prefix("Tests  ").filter(|totals| totals.ends_with(')') || *totals == "no tests")
        {
            let failed = tally(totals, &["failed"]);
            ledger.partial |= self.read < failed || is_cut_short(totals);
            let passed = tally(totals, &["passed", "expected"]);
            ledger.end_run(Counts::new(passed, failed, tally(totals, &["skipped", "todo"])));
            *self = Self::default();
            return Claim::Line;
        } else if !self.in_failures {
            if text.starts_with("RUN  v") {
                ledger.begin_run();
            } else if text.starts_with("No test files found") {
                ledger.end_run(Counts::default());
            } else if let Some(id) = text.strip_prefix("↓ ").filter(|id| id.contains(" > ")) {
                ledger.skip(|| id.to_owned());
            }
            return Claim::No;
        } else if let Some(id) = text.strip_prefix("FAIL  ") {
            if !self.body.is_empty() || self.open.len() == MAX_FINDINGS {
                self.end(ledger);
            }
            self.open.push(bounded_id(id.trim_start().to_owned()));
        } else if !self.open.is_empty() {
            self.body.push(line.raw);
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        for id in self.open.drain(..) {
            // A file that could not be loaded is named `path [ path ]`.
            let unloaded = id.split_once(" [ ").filter(|_| !id.contains(" > ")).map(|(file, _)| file);
            ledger.partial |= unloaded.is_some();
            self.read += u64::from(unloaded.is_none() && !id.is_empty());
            ledger.test(|mut trace| {
                self.body
                    .lines()
                    .take_while(|line| !line.starts_with("This error originated"))
                    .for_each(|line| trace.line(line));
                let name = unloaded.unwrap_or(&id);
                let file =
                    name.split(" > ").next().and_then(|file| file.rsplit(' ').next()).filter(|file| !file.is_empty());
                let mut finding = trace.finding(name.to_owned(), file);
                if id.is_empty() {
                    finding.id = format!("unhandled {}", steady(&finding.message));
                }
                finding
            });
        }
        self.body.clear();
    }
}

/// Whether the parts of `1 failed | 2 passed (9)` fall short of the whole.
fn is_cut_short(totals: &str) -> bool {
    let whole = totals.rsplit_once('(').and_then(|(_, whole)| number(whole)).map_or(0, |(whole, _)| whole);
    tally(totals, &["failed", "passed", "skipped", "todo", "expected"]) < whole
}
