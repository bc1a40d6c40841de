//! `cargo test`. An id is the test binary, a space, and the test's path within it.

use indexmap::IndexSet;

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, MAX_FINDINGS, bounded_id};
use crate::findings::lines::Line;
use crate::findings::scan::{banner, location, number, starts_with_any, tally};
use crate::findings::trace::{Trace, called};
use crate::findings::transcript::Body;
use crate::findings::{Counts, Finding};

#[derive(Default)]
pub struct Cargo {
    binary: String,
    running: bool,
    /// Where this binary's findings start in the ledger.
    first: usize,
    failed: IndexSet<String>,
    in_failures: bool,
    open: Option<String>,
    body: Body,
    /// A binary failed, and nothing has yet shown that the others were run.
    may_have_stopped: bool,
}

impl Tool for Cargo {
    fn openers(&self) -> &'static [u8] {
        b"erRD"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.raw;
        if let Some(target) =
            text.strip_prefix("error: ").and_then(|rest| rest.split_once("test failed, to rerun pass "))
        {
            let crashed = self.running;
            self.end_binary(ledger);
            self.qualify(target.1.trim_matches(['`', '\'']), ledger);
            self.may_have_stopped = true;
            return if crashed { Claim::No } else { Claim::Line };
        }
        if self.running {
            return self.during_run(line, ledger);
        }
        if text.strip_prefix("running ").and_then(number).is_some_and(|(_, rest)| matches!(rest, " tests" | " test")) {
            (self.running, self.first) = (true, ledger.errors().len());
            ledger.begin_run();
            return Claim::Hold;
        }
        if let Some(name) = line.text.strip_prefix("Running ").and_then(binary_name) {
            self.binary = name.to_owned();
        } else if let Some(name) = line.text.strip_prefix("Doc-tests ") {
            self.binary = name.to_owned();
        } else if text.starts_with("error: ")
            && (text.ends_with(" target failed:") || text.ends_with(" targets failed:"))
        {
            self.may_have_stopped = false;
        } else {
            return Claim::No;
        }
        Claim::Line
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.end_binary(ledger);
        ledger.partial |= self.may_have_stopped;
    }
}

/// The `shop` of `unittests src/lib.rs (…/shop-747ce70e2e5a7114)`. The folder depends on Cargo's version and settings.
fn binary_name(target: &str) -> Option<&str> {
    let (name, hash) = crate::text::file_name(target).rsplit_once('-')?;
    hash.get(..16)?.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(name)
}

impl Cargo {
    fn during_run(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.raw;
        if let Some(totals) = text.strip_prefix("test result: ") {
            let failed = tally(totals, &["failed"]);
            ledger.partial |= (self.failed.len() as u64) < failed;
            ledger.end_run(Counts::new(tally(totals, &["passed"]), failed, tally(totals, &["ignored"])));
            self.end_binary(ledger);
            return Claim::Line;
        }
        if text == "failures:" {
            self.close(ledger);
            self.in_failures = true;
        } else if let Some(name) = banner(text, '-').and_then(|title| title.strip_suffix(" stdout")) {
            self.close(ledger);
            self.open = Some(name.to_owned());
        } else if self.in_failures && self.open.is_none() && line.indent == 4 {
            self.note_failure(line.text);
        } else if !self.in_failures {
            return self.progress(text, ledger);
        } else {
            self.body.push(text);
        }
        Claim::Hold
    }

    fn progress(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        if text.starts_with("test ") && text.ends_with(" ... ok") {
            self.close(ledger);
        } else if let Some((name, outcome)) = text.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            self.close(ledger);
            let name = name
                .trim_end_matches(" - should panic")
                .trim_end_matches(" - compile fail")
                .trim_end_matches(" - compile");
            if outcome == "FAILED" {
                self.note_failure(name);
            } else if let Some(reason) = outcome.strip_prefix("ignored") {
                ledger.skip(|| id(&self.binary, name));
                ledger.skip_reason(reason.trim_start_matches([',', ' ']));
            }
        } else {
            // With --nocapture, a panic is printed as it happens.
            if let Some((name, _)) = text.strip_prefix("thread '").and_then(|rest| rest.split_once('\'')) {
                self.close(ledger);
                self.open = Some(name.to_owned());
            }
            if self.open.is_some() {
                self.body.push(text);
            }
            return Claim::No;
        }
        Claim::Hold
    }

    fn note_failure(&mut self, name: &str) {
        if self.failed.len() < MAX_FINDINGS {
            self.failed.insert(bounded_id(name.to_owned()));
        }
    }

    fn close(&mut self, ledger: &mut Ledger) {
        if let Some(name) = self.open.take() {
            ledger.test(|trace| describe(name, &self.body, trace));
        }
        self.body.clear();
    }

    fn end_binary(&mut self, ledger: &mut Ledger) {
        if std::mem::take(&mut self.running) {
            self.close(ledger);
            keep_only(std::mem::take(&mut self.failed), self.first, ledger);
            ledger.errors().iter_mut().skip(self.first).for_each(|finding| finding.id = id(&self.binary, &finding.id));
            self.in_failures = false;
            if ledger.in_run {
                ledger.abandon_run();
            }
        }
    }

    /// Two packages may each have a `tests/api.rs`, and `-q` names no binary. Cargo's advice tells both.
    fn qualify(&mut self, arguments: &str, ledger: &mut Ledger) {
        let names: Vec<&str> = arguments.split(' ').filter(|word| !word.starts_with('-')).collect();
        if !names.is_empty() {
            for finding in ledger.errors().iter_mut().skip(self.first) {
                let name = finding.id.split_once(' ').map_or("", |(_, name)| name);
                finding.id = format!("{} {name}", names.join("::"));
            }
        }
        self.first = ledger.errors().len();
    }
}

fn id(binary: &str, name: &str) -> String {
    // A doctest's name ends in its line.
    let name = name.rsplit_once(" (line ").map_or(name, |(name, _)| name);
    format!("{} {name}", if binary.is_empty() { "lib" } else { binary })
}

/// Makes the findings from `first` on match the runner's own list: a panic may have been expected
/// or retried, and a test may fail without a word.
pub fn keep_only(mut failed: IndexSet<String>, first: usize, ledger: &mut Ledger) {
    let errors = ledger.errors();
    let read = errors.split_off(first.min(errors.len()));
    errors.extend(read.into_iter().filter(|finding| failed.swap_remove(&finding.id)));
    for name in failed {
        ledger.test(|trace| trace.finding(name, None));
    }
}

/// What one Rust test printed: its own output, then a panic, an `Error:` or the compiler's complaint.
pub fn describe(name: String, body: &Body, mut trace: Trace) -> Finding {
    let (mut failing, mut in_backtrace, mut in_closure) = (false, false, false);
    let (mut panic_path, mut package) = ("", None);
    for raw in body.lines() {
        let text = raw.trim_start();
        if let Some((_, place)) = text.strip_prefix("thread '").and_then(|rest| rest.split_once(" panicked at ")) {
            if let Some(at) = location(place) {
                panic_path = at.path;
                trace.caller(at.path, at.line);
            }
            (failing, in_backtrace) = (true, false);
        } else if let Some(at) = text.strip_prefix("--> ").and_then(location) {
            trace.caller(at.path, at.line);
        } else if in_backtrace || text == "stack backtrace:" {
            in_backtrace = true;
            let is_wrapper = std::mem::replace(&mut in_closure, text.ends_with("{{closure}}"));
            if let Some(at) = called(text).and_then(location).filter(|_| !is_wrapper) {
                // A backtrace leads from the package, but the panic from the workspace.
                let within = at.path.strip_prefix("./");
                package = package.or_else(|| panic_path.strip_suffix(within?));
                trace.caller(
                    &within.map_or(at.path.into(), |path| format!("{}{path}", package.unwrap_or_default())),
                    at.line,
                );
            }
        } else if failing || starts_with_any(text, &["Error: ", "error[", "error: ", "note: test did not", "fatal "]) {
            failing = true;
            if !starts_with_any(text, &["error: aborting", "For more information", "Couldn't compile"]) {
                trace.line(raw);
            }
        } else if !text.starts_with("Test executable failed") && !matches!(text, "stdout:" | "stderr:") {
            trace.printed(text);
        }
    }
    let doctest =
        name.split_once(" - ").and_then(|(file, rest)| Some((file, number(rest.rsplit_once("(line ")?.1)?.0)));
    let Some((file, line)) = doctest else { return trace.finding(name, None) };
    // A doctest panics at a line of generated code, so the line in its name is the better one.
    Finding { line: line.try_into().ok(), ..trace.finding(name.clone(), Some(file)) }
}
