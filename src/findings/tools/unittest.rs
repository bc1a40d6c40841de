//! Python's unittest, and Django's runner on top of it.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::number;
use crate::findings::scan::starts_with_any;
use crate::findings::transcript::Body;

#[derive(Default)]
pub struct Unittest {
    open: Option<String>,
    body: Body,
    read: u64,
    /// From the "Ran 9 tests" line, until the verdict below it.
    total: Option<u64>,
}

impl Tool for Unittest {
    fn openers(&self) -> &'static [u8] {
        b"=Rt"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        if let Some(total) = self.total.take() {
            return self.verdict(total, line.text, ledger);
        }
        if line.raw.starts_with("==========") && heading(line.next).is_some() {
            self.end(ledger);
            self.open = heading(line.next).map(id);
        } else if let Some(total) = ran(line.raw) {
            self.end(ledger);
            self.total = Some(total);
        } else if self.open.is_some() {
            self.body.push(line.raw);
        } else {
            if line.raw.ends_with('\'')
                && let Some((test, reason)) = line.raw.split_once(" ... skipped ")
            {
                ledger.skip(|| id(test));
                ledger.skip_reason(reason.trim_matches('\''));
            }
            return Claim::No;
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        let Some(id) = self.open.take() else { return };
        // A module or fixture that failed hides the tests behind it.
        ledger.partial |= id.contains("_FailedTest") || id.contains("setUpClass") || id.contains("setUpModule");
        self.read += 1;
        ledger.test(|mut trace| {
            let traceback = self.body.lines().skip_while(|line| !line.starts_with("----------"));
            traceback
                .filter(|line| !line.starts_with("ImportError: Failed to import test"))
                .for_each(|line| trace.line(line));
            trace.finding(id, None)
        });
        self.body.clear();
    }
}

impl Unittest {
    /// `OK (skipped=1)` or `FAILED (failures=1, errors=2)`.
    fn verdict(&mut self, total: u64, text: &str, ledger: &mut Ledger) -> Claim {
        let stated = |label: &str| {
            let values = text.split(['(', ',']).filter_map(|part| number(part.trim_start().strip_prefix(label)?));
            values.map(|(count, _)| count).next().unwrap_or(0)
        };
        let failed =
            ["failures=", "errors=", "unexpected successes="].map(stated).into_iter().fold(0, u64::saturating_add);
        let skipped = stated("skipped=");
        ledger.partial |= std::mem::take(&mut self.read) < failed;
        ledger.end_run(Counts::new(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped));
        if starts_with_any(text, &["OK", "FAILED", "NO TESTS RAN"]) { Claim::Line } else { Claim::No }
    }
}

fn heading(text: &str) -> Option<&str> {
    let test = ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "].iter().find_map(|label| text.strip_prefix(label))?;
    test.split_once(" (").filter(|(name, _)| !name.contains(' ')).map(|_| test)
}

fn ran(text: &str) -> Option<u64> {
    let (total, rest) = number(text.strip_prefix("Ran ")?)?;
    (rest.starts_with(" tests in ") || rest.starts_with(" test in ")).then_some(total)
}

/// `test_a (pkg.Case.test_a) (i=1)` as `pkg.Case.test_a (i=1)`. Before 3.11 the name is not repeated.
fn id(test: &str) -> String {
    let parts = test.split_once(" (").and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
    match parts {
        Some((name, (case, subtest))) => {
            format!("{}.{name}{subtest}", case.strip_suffix(&format!(".{name}")).unwrap_or(case))
        }
        None => test.to_owned(),
    }
}
