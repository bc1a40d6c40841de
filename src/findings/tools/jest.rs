//! Jest.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{is_file_name, is_script, number, tally};
use crate::findings::transcript::Body;

const SUITE_FAILED: &str = "Test suite failed to run";

#[derive(Default)]
pub struct Jest {
    /// The test file being reported, once a run has begun.
    file: Option<String>,
    open: Option<String>,
    body: Body,
    read: u64,
    /// A long run prints its failures a second time.
    repeating: bool,
}

impl Tool for Jest {
    fn programs(&self) -> &'static [&'static str] {
        &["jest"]
    }

    fn openers(&self) -> &'static [u8] {
        b"PFcNTS"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        if self.open.is_some() && line.indent >= 4 {
            self.body.push(line.raw);
            return Claim::Hold;
        }
        self.end(ledger);
        if let Some(file) = suite(line) {
            self.file = Some(file.to_owned());
            ledger.begin_run();
        } else if text.starts_with("console.") && line.indent == 2 {
            // A file's logs come before its name when Jest runs in one process.
            ledger.begin_run();
            return Claim::No;
        } else if text.starts_with("No tests found")
            && (text.contains("exiting with code") || text.contains("related to"))
        {
            ledger.end_run(Counts::default());
            return Claim::No;
        } else if let Some(totals) = text.strip_prefix("Test Suites: ") {
            // "1 failed, 2 skipped, 3 of 9 total"
            let accounted = tally(totals, &["of"]).saturating_add(tally(totals, &["skipped"]));
            ledger.partial |= totals.contains(" of ") && accounted < tally(totals, &["total"]);
        } else if let Some(totals) = text.strip_prefix("Tests:  ").filter(|totals| totals.ends_with(" total")) {
            let failed = tally(totals, &["failed"]);
            ledger.partial |= self.read < failed;
            ledger.end_run(Counts::new(tally(totals, &["passed"]), failed, tally(totals, &["skipped", "todo"])));
            *self = Self::default();
        } else if let Some(file) = &self.file {
            if let Some(title) = text.strip_prefix("● ").filter(|title| *title != "Console") {
                self.open = Some(title.to_owned());
                return Claim::Hold;
            } else if let Some(title) = text.strip_prefix("○ skipped ") {
                ledger.skip(|| format!("{file} › {title}"));
            } else if text.starts_with("Jest: ") && text.contains("threshold") {
                ledger.diagnostic(Severity::Error, None, None, text);
            } else {
                self.repeating |= text == "Summary of all failing tests";
                return Claim::No;
            }
        } else if !text.starts_with("Snapshots:  ") {
            return Claim::No;
        }
        Claim::Line
    }

    fn end(&mut self, ledger: &mut Ledger) {
        let (Some(title), Some(file)) = (self.open.take(), &self.file) else { return };
        if !self.repeating {
            ledger.partial |= title == SUITE_FAILED;
            self.read += u64::from(title != SUITE_FAILED);
            ledger.test(|mut trace| {
                self.body.lines().for_each(|line| trace.line(line));
                trace.finding(format!("{file} › {title}"), Some(file))
            });
        }
        self.body.clear();
    }
}

/// The file in `FAIL [project] path (5.1 s)`.
fn suite<'a>(line: &Line<'a>) -> Option<&'a str> {
    let rest =
        line.text.strip_prefix("PASS ").or_else(|| line.text.strip_prefix("FAIL ")).filter(|_| line.indent <= 1)?;
    let timed = rest.rsplit_once(" (").filter(|(_, time)| number(time).is_some());
    let file = timed.map_or(rest, |(name, _)| name).rsplit(' ').next()?;
    (is_script(file) && is_file_name(file)).then(|| file.trim_start_matches("./"))
}
