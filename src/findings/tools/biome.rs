//! Biome: a ruled heading with place and rule, then the message behind a mark of its severity.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{after_gutter, is_file_name, location};

#[derive(Default)]
pub struct Biome {
    /// The number of the last heading's line.
    heading: Option<u64>,
    /// The closing remark has a heading too, with no file.
    is_finding: bool,
}

impl Tool for Biome {
    fn programs(&self) -> &'static [&'static str] {
        &["biome"]
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        if line.raw.ends_with('━')
            && let Some((mark @ ("×" | "✖" | "!" | "⚠" | "i" | "ℹ"), message)) = line.next.split_once(' ')
        {
            let mut words = line.raw.trim_end_matches('━').split_whitespace();
            let (place, rule) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            let (path, number) = location(place).map_or((place, None), |at| (at.path, Some(at.line)));
            (self.heading, self.is_finding) = (Some(line.number), is_file_name(path));
            if self.is_finding {
                let severity = if matches!(mark, "×" | "✖") { Severity::Error } else { Severity::Warning };
                ledger.diagnostic(severity, Some(path), number, &format!("{rule} {message}"));
            }
            return Claim::Hold;
        }
        let Some(heading) = self.heading.filter(|_| line.indent > 0) else {
            self.heading = None;
            return Claim::No;
        };
        if self.is_finding && line.number > heading + 1 {
            match after_gutter(line.text) {
                Some(code) if line.text.starts_with('>') => ledger.explain(&format!("> {code}")),
                Some(_) => {}
                None => ledger.explain(line.text.trim_start_matches("i ").trim_start_matches("ℹ ")),
            }
        }
        Claim::Hold
    }
}
