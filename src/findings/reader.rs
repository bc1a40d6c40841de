//! The two ways in: a command's output as it streams, and a report file.

use super::ledger::Ledger;
use super::lines::{Line, Lines};
use super::tools::Tools;
use super::{Place, Reading, junit, sarif};
use crate::error::{Error, Result};
use crate::text;

/// Reads one command's merged output, in bounded memory.
pub struct Reader {
    lines: Lines,
    tools: Tools,
    ledger: Ledger,
}

impl Reader {
    pub fn new(place: Place) -> Self {
        Self { lines: Lines::default(), tools: Tools::new(), ledger: Ledger::new(place) }
    }

    /// Takes the next chunk, which may end anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.lines.feed(bytes, &mut |line: &Line| self.tools.read(line, &mut self.ledger));
    }

    /// `exit_code` is `None` for a command that was killed. A failure always has a finding.
    pub fn finish(self, exit_code: Option<i32>) -> Reading {
        let Self { mut lines, mut tools, mut ledger } = self;
        lines.finish(&mut |line: &Line| tools.read(line, &mut ledger));
        tools.end(&mut ledger);
        if exit_code == Some(0) {
            // A linter that exits 0 has judged its own complaints harmless; failed tests never are.
            let mut reading = ledger.finish();
            let tests_failed = reading.counts.is_some_and(|counts| counts.failed > 0);
            reading.findings.retain(|finding| tests_failed && finding.kind == super::FindingKind::Test);
            reading.partial &= tests_failed;
            return reading;
        }
        if ledger.step_has_output() || ledger.errors_read() == 0 {
            let ending = exit_code.map_or("it was killed".into(), |code| format!("it exited with code {code}"));
            ledger.fail_step(&ending);
        }
        ledger.partial |= exit_code.is_none();
        ledger.finish()
    }
}

/// Reads a JUnit XML or SARIF file.
pub fn read_report(bytes: &[u8], place: &Place) -> Result<Reading> {
    let text = text::decode(bytes);
    let mut ledger = Ledger::new(place.clone());
    let read = match text.trim_start().as_bytes().first() {
        Some(b'<') => junit::read(&text, &mut ledger).map_err(|why| format!("the report is not JUnit XML: {why}")),
        Some(b'{') => sarif::read(&text, &mut ledger).map_err(|why| format!("the report is not SARIF: {why}")),
        Some(_) => Err("the report is neither JUnit XML nor SARIF".into()),
        None => Err("the report is empty".into()),
    };
    read.map_err(|message| {
        Error::system(message).hint("have the command write JUnit XML or SARIF to the `report` path")
    })?;
    Ok(ledger.finish())
}
