//! A message above an arrow to its place: rustc and Clippy, Ruff, ty, and tools that draw with miette.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{Location, after_gutter, location, starts_with_any};

/// Notes on how to silence a lint, and the like.
const ASIDES: [&str; 6] =
    ["further information", "implied by", "to override `", "on by default", "unsafe fix", "this error originates"];

#[derive(Default)]
pub struct Rustc {
    open: bool,
    /// The first arrow is the place in the heading.
    arrows: usize,
    /// The line of source that the next carets point at.
    source: String,
}

impl Tool for Rustc {
    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        let is_remark = self.open && starts_with_any(text, &["note: ", "help: ", "info: ", "= "]);
        if let Some(at) = arrow(line.next).filter(|_| !is_remark) {
            let is_warning = starts_with_any(text, &["warning", "info", "⚠", "! "]);
            let message = ["error: ", "× ", "x "].iter().find_map(|start| text.strip_prefix(start)).unwrap_or(text);
            let severity = if is_warning { Severity::Warning } else { Severity::Error };
            ledger.diagnostic(severity, Some(at.path), Some(at.line), message);
            (self.open, self.arrows) = (true, 0);
        } else if !self.open {
            return Claim::No;
        } else if let Some(at) = arrow(text) {
            self.arrows += 1;
            if self.arrows > 1 && !ledger.place.is_library(at.path) {
                ledger.explain(&format!("at {}:{}", at.path, at.line));
            }
        } else if is_remark {
            if !ASIDES.iter().any(|aside| text.contains(aside)) {
                ledger.explain(text.trim_start_matches("= "));
            }
        } else if let Some(code) = after_gutter(text).or_else(|| text.strip_prefix(['·', ':'])) {
            self.excerpt(text.starts_with(|c: char| c.is_ascii_digit()), code, ledger);
        } else if !is_suggestion(line) {
            self.open = false;
            return Claim::No;
        }
        Claim::Hold
    }
}

impl Rustc {
    fn excerpt(&mut self, is_source: bool, code: &str, ledger: &mut Ledger) {
        if is_source {
            return code.clone_into(&mut self.source);
        }
        let label = code.trim_start_matches(['^', '-', '|', '_', '+', '~', ' ', '/', '─', '┬', '╰', '│', '`']);
        ledger.explain(label);
        if self.arrows == 1 && code.contains('^') && !self.source.is_empty() {
            ledger.explain(&format!("> {}", std::mem::take(&mut self.source)));
        }
    }
}

fn arrow(text: &str) -> Option<Location<'_>> {
    let place = ["--> ", "╭─[", ",-[", "┌─ "].iter().find_map(|start| text.strip_prefix(start))?;
    location(place)
}

/// A line of a proposed change, or a gap in an excerpt.
fn is_suggestion(line: &Line) -> bool {
    let sign = line.text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
    let in_gutter = line.indent > 0 || sign.len() < line.text.len();
    (in_gutter && sign.starts_with(['-', '+', '~', '╰', '`'])) || line.text.starts_with("...") || line.indent > 12
}
