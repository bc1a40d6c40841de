//! The `spec` reporter of Node's own runner: the totals, then a list of the failing tests.

use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::{location, number};
use crate::findings::trace::called;
use crate::findings::transcript::Body;

#[derive(Default)]
pub struct Node {
    counts: Counts,
    in_list: bool,
    read: u64,
    /// From `test at path:1:2`.
    place: String,
    open: Option<String>,
    body: Body,
}

impl Tool for Node {
    fn programs(&self) -> &'static [&'static str] {
        &["--test"]
    }

    fn openers(&self) -> &'static [u8] {
        "ℹ✖".as_bytes()
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        if let Some((label, count)) = line.raw.strip_prefix("ℹ ").and_then(|total| total.split_once(' ')) {
            let Some((count, _)) = number(count) else { return Claim::No };
            match label {
                "tests" => self.end(ledger),
                "pass" => self.counts = Counts::new(count, 0, 0),
                "fail" | "cancelled" => self.counts = self.counts.plus(Counts::new(0, count, 0)),
                "skipped" | "todo" => self.counts = self.counts.plus(Counts::new(0, 0, count)),
                "duration_ms" => ledger.end_run(self.counts),
                _ => {}
            }
            return Claim::Line;
        }
        if line.raw == "✖ failing tests:" {
            self.in_list = true;
        } else if !self.in_list {
            return Claim::No;
        } else if let Some(place) = line.raw.strip_prefix("test at ") {
            self.close(ledger);
            self.place = place.to_owned();
        } else if let Some(title) = line.raw.strip_prefix("✖ ") {
            self.close(ledger);
            self.open = Some(
                title.rsplit_once(" (").filter(|_| title.ends_with("ms)")).map_or(title, |(title, _)| title).into(),
            );
        } else if line.indent > 0 {
            self.body.push(line.raw);
        } else {
            self.end(ledger);
            return Claim::No;
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.close(ledger);
        ledger.partial |= self.read < self.counts.failed;
        *self = Self::default();
    }
}

impl Node {
    fn close(&mut self, ledger: &mut Ledger) {
        let Some(title) = self.open.take() else { return };
        let place = std::mem::take(&mut self.place);
        let at = location(&place);
        // A file that dies is listed as a test of its own name, and the reason is only in what it printed.
        let crashed = at.as_ref().is_some_and(|at| title.ends_with(at.path));
        ledger.partial |= crashed;
        self.read += 1;
        if crashed {
            ledger.show_chatter();
        }
        ledger.test(|mut trace| {
            // After the frames come the error's fields, which repeat its message.
            let mut after_frames = false;
            for line in self.body.lines() {
                let is_frame = called(line.trim_start()).is_some();
                after_frames |= is_frame;
                if is_frame || !after_frames || line.contains("[cause]") {
                    trace.line(line);
                }
            }
            let Some(at) = at else { return trace.finding(title, None) };
            trace.test_starts(at.path, at.line);
            trace.finding(if crashed { at.path.into() } else { format!("{} › {title}", at.path) }, Some(at.path))
        });
        self.body.clear();
    }
}
