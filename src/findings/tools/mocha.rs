//! Mocha, whose built-in reporters all end alike: the totals, then each failure under a number.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::number;
use crate::findings::trace::called;
use crate::findings::transcript::Body;

#[derive(Default)]
pub struct Mocha {
    after_totals: bool,
    failing: u64,
    read: u64,
    title: String,
    body: Body,
    after_frame: bool,
}

impl Tool for Mocha {
    fn programs(&self) -> &'static [&'static str] {
        &["mocha"]
    }

    fn openers(&self) -> &'static [u8] {
        b"0123456789"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        match number(line.text).filter(|_| line.indent == 2) {
            Some((passed, rest)) if rest.starts_with(" passing (") => {
                self.end(ledger);
                self.after_totals = true;
                ledger.end_run(Counts::new(passed, 0, 0));
            }
            _ if !self.after_totals => return Claim::No,
            Some((skipped, " pending")) => ledger.end_run(Counts::new(0, 0, skipped)),
            Some((failed, " failing")) => {
                self.failing = failed;
                ledger.end_run(Counts::new(0, failed, 0));
            }
            Some((ordinal, rest)) if ordinal == self.read + 1 && rest.starts_with(") ") => {
                self.close(ledger);
                self.read = ordinal;
                self.title = rest[2..].to_owned();
            }
            // Only a message can reach the margin, and that comes before the frames.
            _ if self.title.is_empty() || (self.after_frame && line.indent == 0) => {
                self.end(ledger);
                return Claim::No;
            }
            _ if !self.title.ends_with(':') && self.title.len() < 1000 => {
                self.title = format!("{} › {}", self.title, line.text)
            }
            _ => {
                self.after_frame |= called(line.text).is_some();
                self.body.push(line.raw);
            }
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.close(ledger);
        ledger.partial |= self.read < self.failing;
        *self = Self::default();
    }
}

impl Mocha {
    fn close(&mut self, ledger: &mut Ledger) {
        let title = std::mem::take(&mut self.title);
        if let Some(id) = title.strip_suffix(':') {
            // A failed hook keeps the rest of its suite from running.
            ledger.partial |= id.contains("\" hook");
            ledger.test(|mut trace| {
                // Node's assertions bring a diff of their own, with the signs the other way round.
                let has_diff = self.body.lines().any(|line| line == "+ actual - expected");
                let mut in_second_diff = false;
                for line in self.body.lines() {
                    in_second_diff |= has_diff && line.ends_with("+ expected - actual");
                    if !in_second_diff || called(line.trim_start()).is_some() {
                        trace.line(line);
                    }
                }
                trace.finding(id.to_owned(), None)
            });
        }
        self.body.clear();
        self.after_frame = false;
    }
}
