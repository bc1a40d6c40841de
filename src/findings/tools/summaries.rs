//! Lines that only sum up or pass on a failure, and so are no failure of their own. Some of them
//! show that the tool stopped early, or found more than was read.

use super::{Claim, Tool};
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::{make_message, number, starts_with_any, tally};

const STOPPED: [&str; 6] = [
    "error: could not compile ",
    "error: aborting due to ",
    "compilation terminated.",
    "ninja: build stopped",
    "Diagnostics not shown: ",
    "The number of diagnostics exceeds",
];
const ECHOES: [&str; 22] = [
    "npm error Lifecycle",
    "npm error code ",
    "npm error path ",
    "npm error workspace ",
    "npm error location ",
    "npm error command ",
    "npm ERR! Lifecycle",
    "npm ERR! code ELIFECYCLE",
    "ELIFECYCLE ",
    "\u{2009}ELIFECYCLE",
    "error Command failed with exit code",
    "error: script \"",
    "error: Recipe `",
    "error: test run failed",
    "warning: build failed, waiting",
    "For more information about ",
    "Some errors have detailed ",
    "Error occurred when checking code style",
    "[warn] Code style issues",
    "Errors  Files",
    "ESLint found too many warnings",
    "evaluation failed :(",
];
/// These differ from run to run with the state of the build.
const CARGO_PROGRESS: [&str; 4] = ["Compiling ", "Checking ", "Blocking waiting for file lock", "Finished `"];

#[derive(Default)]
pub struct Summaries;

impl Tool for Summaries {
    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        if let Some(totals) = totals(text) {
            let labels: &[&str] = if totals.contains(" remaining") { &["remaining"] } else { &["error", "errors"] };
            let stated = tally(totals, labels);
            ledger.partial |=
                totals.contains("prevented further checking") || (1..stated).contains(&ledger.errors_read());
        } else if starts_with_any(text, &STOPPED) {
            ledger.partial = true;
        } else if !is_echo(line) {
            return Claim::No;
        }
        // With nothing else read, these lines are all there is to show.
        if ledger.step_has_complaints() || line.indent > 0 { Claim::Line } else { Claim::No }
    }
}

/// "Found 4 errors in 2 files", "✖ 9 problems (3 errors, 6 warnings)" or "2 errors".
fn totals(text: &str) -> Option<&str> {
    let totals = text.strip_prefix("Found ").or_else(|| text.strip_prefix("✖ ")).unwrap_or(text);
    let (_, rest) = number(totals)?;
    starts_with_any(rest, &[" error", " problem", " warning"]).then_some(totals)
}

fn is_echo(line: &Line) -> bool {
    starts_with_any(line.text, &ECHOES)
        || (line.indent > 0 && starts_with_any(line.text, &CARGO_PROGRESS))
        || is_tox(line.text)
        || make_message(line.text)
            .is_some_and(|message| message.contains("ing directory") || message.contains("Waiting for"))
}

/// "py311: FAIL code 1 (…)".
fn is_tox(text: &str) -> bool {
    text.ends_with(" seconds)") && text.contains(": FAIL code ")
}
