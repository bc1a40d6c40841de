//! `bun test`, which prints a failure's reason first and its name after it.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::{after_gutter, is_drawing, is_script, number, starts_with_any};
use crate::findings::steady::steady;
use crate::findings::trace::Trace;
use crate::findings::transcript::Body;

const NO_TESTS: [&str; 4] =
    ["No tests found!", "The following filters did not match", "error: 0 test files matching", "error: regex \""];

#[derive(Default)]
pub struct Bun {
    running: bool,
    file: String,
    /// Since the last result: what tests printed, then perhaps an error.
    body: Body,
    /// How many rules are still to come around an error outside any test.
    rules_left: u8,
    /// A long run names its failures a second time.
    repeating: bool,
    counts: Option<Counts>,
    read: u64,
}

impl Tool for Bun {
    fn programs(&self) -> &'static [&'static str] {
        &["bun"]
    }

    fn openers(&self) -> &'static [u8] {
        b"b"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let raw = line.raw;
        let after = |marks: [&str; 2]| marks.iter().find_map(|mark| raw.strip_prefix(mark));
        if raw.starts_with("bun test v") {
            *self = Self { running: true, ..Self::default() };
            ledger.begin_run();
            if starts_with_any(line.next, &NO_TESTS) {
                self.finish(Counts::default(), ledger);
            }
        } else if !self.running {
            return Claim::No;
        } else if let Some(title) = after(["(fail) ", "✗ "]) {
            self.fail(title, line.next.strip_prefix("^ "), ledger);
        } else if let Some(title) = after(["(skip) ", "» "]).or_else(|| after(["(todo) ", "✎ "])) {
            if !self.repeating {
                ledger.skip(|| format!("{} > {title}", self.file));
            }
        } else if after(["(pass) ", "✓ "]).is_some() {
            self.body.clear();
        } else if let Some(file) = raw.trim_start_matches("::group::").strip_suffix(':').filter(|file| is_script(file))
        {
            file.trim_start_matches("./").clone_into(&mut self.file);
            self.body.clear();
        } else if raw == "# Unhandled error between tests" {
            self.rules_left = 2;
            self.body.clear();
        } else if self.rules_left > 0 && raw.starts_with("-----") {
            self.rules_left -= 1;
            if self.rules_left == 0 {
                self.fail_between_tests(ledger);
            }
        } else if let Some((total, _)) = raw.strip_prefix("Ran ").and_then(number).filter(|_| raw.contains(" across "))
        {
            // With `--bail` there are no totals.
            ledger.partial |= self.counts.is_none();
            self.finish(self.counts.unwrap_or(Counts::new(total.saturating_sub(self.read), self.read, 0)), ledger);
        } else if raw.starts_with("error: regex \"") && raw.contains(" matched 0 tests") {
            self.finish(Counts::default(), ledger);
            return Claim::No;
        } else {
            self.count(line.text);
            self.body.push(raw);
            return Claim::No;
        }
        Claim::Hold
    }
}

impl Bun {
    fn count(&mut self, text: &str) {
        match (number(text), &mut self.counts) {
            (Some((passed, " pass")), counts) => *counts = Some(Counts::new(passed, 0, 0)),
            (Some((failed, " fail")), Some(counts)) => *counts = counts.plus(Counts::new(0, failed, 0)),
            (Some((skipped, " skip" | " todo")), Some(counts)) => *counts = counts.plus(Counts::new(0, 0, skipped)),
            (Some((_, " tests skipped:" | " tests todo:" | " tests failed:")), _) => self.repeating = true,
            _ => {}
        }
    }

    fn finish(&mut self, counts: Counts, ledger: &mut Ledger) {
        ledger.partial |= self.read < counts.failed;
        ledger.end_run(counts);
        *self = Self::default();
    }

    /// `remark` is the reason that follows the name, as a time-out's does.
    fn fail(&mut self, title: &str, remark: Option<&str>, ledger: &mut Ledger) {
        if !self.repeating {
            let timed = title.rsplit_once(" [").filter(|(_, time)| time.ends_with("s]") && number(time).is_some());
            let title = timed.map_or(title, |(title, _)| title);
            // A failed hook keeps the rest of its suite from running.
            ledger.partial |= title.ends_with("(unnamed)");
            self.read += 1;
            ledger.test(|mut trace| {
                match remark {
                    Some(remark) => trace.say(remark),
                    None => self.explain(&mut trace),
                }
                trace.finding(format!("{} > {title}", self.file), Some(&self.file))
            });
        }
        self.body.clear();
    }

    fn fail_between_tests(&mut self, ledger: &mut Ledger) {
        ledger.partial = true;
        ledger.test(|mut trace| {
            self.explain(&mut trace);
            let mut finding = trace.finding(String::new(), Some(&self.file));
            finding.id = format!("{} > unhandled {}", self.file, steady(&finding.message));
            finding
        });
        self.body.clear();
    }

    /// The last error in the body. What stands before it may be from other tests.
    fn explain(&self, trace: &mut Trace) {
        let lines: Vec<&str> = self.body.lines().filter(|line| !line.starts_with("::error ")).collect();
        let is_heading = |line: &&str| {
            line.split_once(": ")
                .is_some_and(|(kind, _)| kind == "error" || kind.ends_with("Error") && !kind.contains(' '))
        };
        let last_caret = lines.iter().rposition(|line| line.trim_start() == "^");
        let start = last_caret.map(|at| at + 1).max(lines.iter().rposition(is_heading)).unwrap_or(0);
        if let [.., code, caret] = lines[..start]
            && let Some(code) = after_gutter(code).filter(|_| is_drawing(caret))
        {
            trace.source(code);
        }
        lines[start..].iter().for_each(|line| trace.line(line.strip_prefix("error: ").unwrap_or(line)));
    }
}
