//! Make. Each `***` line ends a step that failed, whichever tool ran in it.

use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::steady::without_line_numbers;

pub fn is_failed_step(text: &str) -> bool {
    message(text)
        .is_some_and(|message| message.starts_with("*** [") || message.ends_with("not remade because of errors."))
}

pub fn fail_step(line: &Line, ledger: &mut Ledger) {
    let Some(step) = message(line.raw).and_then(|message| message.strip_prefix("*** ")) else {
        // Only `make -k` says this, having run all that it could.
        ledger.steps_left = false;
        return;
    };
    ledger.steps_left = true;
    // An outer make only repeats that the inner one failed.
    if ledger.step_has_output() || ledger.errors_read() == 0 {
        ledger.fail_step(&format!("make: {}", without_line_numbers(step)));
    }
}

/// What follows `make: ` or `gmake[2]: `.
pub fn message(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("make").or_else(|| text.strip_prefix("gmake"))?;
    rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '[' || c == ']').strip_prefix(": ")
}
