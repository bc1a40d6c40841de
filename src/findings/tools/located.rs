//! The `file:line:column: message` family: gcc, javac, go vet, mypy, pyright, flake8, tsc and many more.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{Location, after_gutter, is_drawing, is_file_name, location, number};

#[derive(Default)]
pub struct Located {
    /// The last diagnostic, while the lines that follow may be its own.
    open: Option<Open>,
    /// Where the last diagnostic was, to know its notes.
    place: (String, u32),
    /// The project's line that a compiler has named as the reason it is inside a library's header.
    includer: Option<(String, u32)>,
}

struct Open {
    last_line: u64,
    indent: usize,
    /// Lines that are about something else are claimed but not kept.
    explains: bool,
    /// Mypy's `pretty` wraps a message without an indent, until the error's code closes it.
    is_wrapped: bool,
}

enum Kind {
    Finding(Severity),
    Note,
}

impl Tool for Located {
    fn programs(&self) -> &'static [&'static str] {
        &["tsc", "vue-tsc"]
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let open = self.open.take().filter(|open| open.last_line + 1 == line.number);
        let Some((at, kind, message)) = diagnostic(line.text, ledger) else {
            return match open {
                Some(open) => self.follow(open, line, ledger),
                // Pyright's heading for a file.
                None if line.text.starts_with('/') && line.next.starts_with(line.text) => Claim::Line,
                None => Claim::No,
            };
        };
        let mut explains = true;
        match kind {
            Kind::Finding(severity) => {
                let includer = self.includer.as_ref().filter(|_| ledger.place.is_library(at.path));
                let (path, number) = includer.map_or((at.path, at.line), |(path, number)| (path, *number));
                ledger.diagnostic(severity, Some(path), Some(number), message);
                at.path.clone_into(&mut self.place.0);
                self.place.1 = at.line;
                if severity == Severity::Unmarked {
                    return Claim::No;
                }
            }
            Kind::Note if message == "required from here" => self.includer = Some((at.path.to_owned(), at.line)),
            Kind::Note if ledger.place.is_library(at.path) => explains = false,
            Kind::Note if (self.place.0.as_str(), self.place.1) == (at.path, at.line) => ledger.explain(message),
            // A compiler's notes have columns and follow their error. Mypy's may stand alone.
            Kind::Note if open.is_some() && at.has_column => {
                ledger.explain(line.text);
                explains = false;
            }
            Kind::Note => explains = false,
        }
        let is_wrapped = at.path.ends_with(".py") && at.rest.starts_with(": error:") && !message.ends_with(']');
        self.open = Some(Open { last_line: line.number, indent: line.indent, explains, is_wrapped });
        Claim::Line
    }
}

impl Located {
    /// Takes the source excerpt or the further lines of the open diagnostic.
    fn follow(&mut self, open: Open, line: &Line, ledger: &mut Ledger) -> Claim {
        if open.is_wrapped
            && line.indent == 0
            && (line.text.ends_with(']') || line.next.ends_with(']') && location(line.next).is_none())
        {
            ledger.explain(line.text);
            self.open = Some(Open { last_line: line.number, is_wrapped: !line.text.ends_with(']'), ..open });
            return Claim::Line;
        }
        let is_source = is_drawing(line.next) && line.next.contains(['^', '~']);
        let is_deeper = line.indent > open.indent || line.text.starts_with('\u{a0}');
        if !is_deeper && !is_source && !is_drawing(line.text) {
            return Claim::No;
        }
        if open.explains && ledger.wants_detail() {
            match after_gutter(line.text) {
                _ if is_source => {
                    let code = after_gutter(line.text).or_else(|| Some(number(line.text)?.1.trim_start()));
                    ledger.explain(&format!("> {}", code.unwrap_or(line.text)));
                }
                Some(_) => {}
                None => ledger.explain(line.text.trim_start()),
            }
        }
        self.open = Some(Open { last_line: line.number, ..open });
        Claim::Line
    }
}

/// For a reader that knows a line to be a compiler's. Tells whether it was a diagnostic.
pub fn record(text: &str, ledger: &mut Ledger) -> bool {
    let found = diagnostic(text, ledger);
    found.map(|(at, _, message)| ledger.diagnostic(Severity::Error, Some(at.path), Some(at.line), message)).is_some()
}

fn diagnostic<'a>(text: &'a str, ledger: &Ledger) -> Option<(Location<'a>, Kind, &'a str)> {
    let at = location(text)?;
    let message =
        [": ", " - ", ":\t", " ", ":"].iter().find_map(|separator| at.rest.strip_prefix(separator))?.trim_start();
    let has_spaces =
        || at.path.len() < 200 && at.path.contains('.') && ledger.place.has(&ledger.place.resolve(at.path));
    if !is_file_name(at.path) && !has_spaces() {
        return None;
    }
    let label = message.trim_start_matches('[').split([' ', ':', '[', ']']).next().unwrap_or_default();
    let is = |names: &[&str]| names.iter().any(|name| label.eq_ignore_ascii_case(name));
    let has_rule = label.starts_with(|c: char| c.is_ascii_uppercase()) && label.ends_with(|c: char| c.is_ascii_digit());
    // ShellCheck fails a run for its warnings and notes too.
    let kind = if is(&["error", "fatal"]) || has_rule || (message.ends_with(']') && message.contains("[SC")) {
        Kind::Finding(Severity::Error)
    } else if is(&["warning", "warn", "info", "information", "hint"]) || label.ends_with("Warning") {
        Kind::Finding(Severity::Warning)
    } else if is(&["note", "help", "remark", "required"]) {
        Kind::Note
    } else if at.has_column && at.rest.starts_with(':') {
        Kind::Finding(Severity::Error)
    } else {
        Kind::Finding(Severity::Unmarked)
    };
    let message = message.strip_prefix("error: ").or_else(|| message.strip_prefix("error ")).unwrap_or(message);
    Some((at, kind, message))
}
