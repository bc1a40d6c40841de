//! ShellCheck's own format. Every comment fails the run, whatever its level.

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, Severity};
use crate::findings::lines::Line;

#[derive(Default)]
pub struct ShellCheck {
    place: Option<(String, u32)>,
    source: String,
    in_suggestion: bool,
}

impl Tool for ShellCheck {
    fn openers(&self) -> &'static [u8] {
        b"I"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let heading = line.raw.strip_prefix("In ").and_then(|rest| rest.strip_suffix(':')?.rsplit_once(" line "));
        if let Some((path, Ok(number))) = heading.map(|(path, number)| (path, number.parse())) {
            self.place = Some((path.to_owned(), number));
            self.source = format!("> {}", line.next);
            return Claim::Hold;
        }
        let Some((path, number)) = &self.place else { return Claim::No };
        if let Some(message) = comment(line.text) {
            ledger.diagnostic(Severity::Error, Some(path), Some(*number), message);
            ledger.explain(&self.source);
        } else if std::mem::replace(&mut self.in_suggestion, line.text == "Did you mean:") {
            ledger.explain(&format!("did you mean: {}", line.text));
        } else if !self.in_suggestion
            && comment(line.next).is_none()
            && !line.text.contains("shellcheck.net/")
            && !line.next.contains("shellcheck.net/")
        {
            self.place = None;
            return Claim::No;
        }
        Claim::Hold
    }
}

fn comment(text: &str) -> Option<&str> {
    text.strip_prefix('^')?.trim_start_matches(['-', '^']).strip_prefix(' ').filter(|message| message.starts_with("SC"))
}
