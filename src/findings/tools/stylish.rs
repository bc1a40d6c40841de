//! A file's name with a row for each problem below it: ESLint, Stylelint and yamllint.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::number;
use crate::text::one_line;

#[derive(Default)]
pub struct Stylish {
    file: Option<String>,
}

impl Tool for Stylish {
    fn programs(&self) -> &'static [&'static str] {
        &["eslint", "stylelint"]
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        if line.indent == 0 {
            self.file = row(line.next).map(|_| line.text.to_owned());
            return if self.file.is_some() { Claim::Hold } else { Claim::No };
        }
        let Some(file) = &self.file else { return Claim::No };
        let Some((number, severity, message)) = row(line.text) else { return Claim::No };
        ledger.diagnostic(severity, Some(file), Some(number).filter(|number| *number > 0), &one_line(message));
        Claim::Hold
    }
}

/// `12:3  error  message  rule`
fn row(text: &str) -> Option<(u32, Severity, &str)> {
    let (line, rest) = number(text)?;
    let (_, rest) = number(rest.strip_prefix(':')?)?;
    let (label, message) = rest.strip_prefix(' ')?.trim_ascii_start().split_once(' ')?;
    let severity = match label {
        "error" | "✖" | "×" => Severity::Error,
        "warning" | "⚠" | "‼" => Severity::Warning,
        _ => return None,
    };
    Some((line.try_into().ok()?, severity, message))
}
