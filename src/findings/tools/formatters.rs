//! Formatters in their checking modes: Black, Ruff, isort, Prettier, rustfmt, and any that prints a diff.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{is_file_name, location};

const UNFORMATTED: &str = "would be reformatted";

#[derive(Default)]
pub struct Formatters {
    /// A file is one finding, however often it is named in a row.
    last: String,
    in_diff: bool,
}

impl Tool for Formatters {
    fn programs(&self) -> &'static [&'static str] {
        &["prettier"]
    }

    fn openers(&self) -> &'static [u8] {
        b"D-wW[E"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.raw;
        if let Some(path) = diff_of(line) {
            self.unformatted(path, UNFORMATTED, ledger);
            self.in_diff = true;
            return Claim::Hold;
        }
        self.in_diff = self.in_diff && (text.starts_with(['+', '-', ' ', '\\', '\t']) || text.starts_with("@@ "));
        if self.in_diff {
            return Claim::Hold;
        }
        if let Some(path) = text.strip_prefix("would reformat ").or_else(|| text.strip_prefix("Would reformat: ")) {
            self.unformatted(path, UNFORMATTED, ledger);
        } else if let Some(path) = text
            .strip_prefix("[warn] ")
            .filter(|path| is_file_name(path) || ledger.place.has(&ledger.place.resolve(path)))
        {
            self.unformatted(path, "Code style issues; it would be reformatted by Prettier", ledger);
        } else if let Some((path, _)) =
            text.strip_prefix("ERROR: ").and_then(|rest| rest.split_once(" Imports are incorrectly"))
        {
            self.unformatted(path, "Imports are incorrectly sorted and/or formatted", ledger);
        } else if let Some(rest) = text.strip_prefix("[error] ") {
            return prettier_error(rest, ledger);
        } else {
            return Claim::No;
        }
        Claim::Line
    }
}

impl Formatters {
    fn unformatted(&mut self, path: &str, message: &str, ledger: &mut Ledger) {
        let path_from_root = ledger.place.resolve(path);
        if self.last != path_from_root {
            ledger.diagnostic(Severity::Error, Some(path), None, message);
            self.last = path_from_root;
        }
    }
}

/// The file whose diff starts here. A diff between two different files is not a formatter's.
fn diff_of<'a>(line: &Line<'a>) -> Option<&'a str> {
    if let Some(place) = line.raw.strip_prefix("Diff in ") {
        return location(place).map(|at| at.path).or_else(|| Some(place.split_once(" at line ")?.0));
    }
    let name = |heading: &'a str| {
        let name = heading.split('\t').next().unwrap_or(heading);
        name.trim_end_matches(".orig").trim_end_matches(":before").trim_end_matches(":after")
    };
    let old = name(line.raw.strip_prefix("--- ")?);
    (old == name(line.next.strip_prefix("+++ ")?)).then_some(old)
}

/// `path: SyntaxError: message (110:31)`, or a line of the source below it.
fn prettier_error(text: &str, ledger: &mut Ledger) -> Claim {
    if let Some((path, message)) =
        text.split_once(": ").filter(|(path, message)| is_file_name(path) && message.contains("Error"))
    {
        let place = message.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        let number = place.and_then(|(_, place)| place.split(':').next()?.parse().ok());
        let message = place.filter(|_| number.is_some()).map_or(message, |(message, _)| message);
        ledger.diagnostic(Severity::Error, Some(path), number, message);
    } else if let Some(code) = crate::findings::scan::after_gutter(text) {
        if text.starts_with('>') {
            ledger.explain(&format!("> {code}"));
        }
    } else {
        return Claim::No;
    }
    Claim::Line
}
