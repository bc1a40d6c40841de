//! pytest. Tracebacks come first under a short title; the ids come last, in the summary.

use std::collections::{HashMap, VecDeque};

use super::{Claim, Tool};
use crate::findings::ledger::{Ledger, MAX_FINDINGS, Severity, bounded_id};
use crate::findings::lines::Line;
use crate::findings::scan::{banner, is_file_name, location, number, tally};
use crate::findings::trace::{Trace, is_same_file, python_frame};
use crate::findings::transcript::Body;
use crate::findings::{Counts, Finding};

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    None,
    Tracebacks,
    Summary,
    Other,
}

#[derive(Default)]
pub struct Pytest {
    /// How many errors had been read when this run started.
    run: Option<u64>,
    section: Section,
    open: Option<String>,
    body: Body,
    /// The findings that wait for their ids, by title.
    untitled: HashMap<String, VecDeque<usize>>,
    /// Failures named while the tests ran, for a run that prints no summary.
    announced: Vec<String>,
    /// The `path:line: message` of each failure under `--tb=line`.
    one_liners: VecDeque<String>,
    /// With `-qq` there are no totals but the rows of dots.
    dots: Counts,
    reached_end: bool,
}

impl Tool for Pytest {
    fn programs(&self) -> &'static [&'static str] {
        &["pytest"]
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.raw;
        if let Some(title) = banner(text, '=') {
            return self.heading(title, ledger);
        }
        if text.ends_with(['s', ')']) && is_totals(text) {
            return self.heading(text, ledger);
        }
        if self.run.is_none() {
            // With -q, the row of dots is the first sign of a run.
            if row_of_dots(text).is_none() {
                return Claim::No;
            }
            self.begin(ledger);
        }
        if let Some(why) = banner(text, '!') {
            self.close(ledger);
            ledger.partial = true;
            return if why.contains("stopping after") || why.contains("during collection") {
                Claim::Line
            } else {
                Claim::No
            };
        }
        if text.starts_with("FAIL Required test coverage") {
            ledger.diagnostic(Severity::Error, None, None, text);
            return Claim::Line;
        }
        match self.section {
            Section::Tracebacks => self.traceback(text, ledger),
            Section::Summary => self.summary(text, ledger),
            Section::None => self.progress(text, ledger),
            Section::Other => Claim::No,
        }
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.name_the_rest(ledger);
        if self.reached_end {
            self.finish(self.dots, ledger);
        }
    }
}

impl Pytest {
    fn name_the_rest(&mut self, ledger: &mut Ledger) {
        self.close(ledger);
        for id in std::mem::take(&mut self.announced) {
            self.name(&id, "", ledger);
        }
    }

    fn finish(&mut self, counts: Counts, ledger: &mut Ledger) {
        ledger.expect_errors(self.run.unwrap_or(ledger.errors_read()), counts.failed);
        ledger.end_run(counts);
        *self = Self::default();
    }
    fn begin(&mut self, ledger: &mut Ledger) {
        self.run.get_or_insert(ledger.errors_read());
        ledger.begin_run();
    }

    fn heading(&mut self, title: &str, ledger: &mut Ledger) -> Claim {
        self.close(ledger);
        if is_totals(title) {
            self.name_the_rest(ledger);
            let failed = tally(title, &["failed", "error", "errors"]);
            let passed = tally(title, &["passed", "xfailed", "xpassed"]);
            self.finish(Counts::new(passed, failed, tally(title, &["skipped"])), ledger);
            return Claim::Line;
        }
        self.section = match title {
            "test session starts" => Section::None,
            "FAILURES" | "ERRORS" => Section::Tracebacks,
            "short test summary info" => Section::Summary,
            _ if self.run.is_none() && title != "warnings summary" => return Claim::No,
            _ => Section::Other,
        };
        self.begin(ledger);
        Claim::Hold
    }

    /// A line of `-v`: `id OUTCOME [ 5%]`, or under xdist `[gw0] [ 5%] OUTCOME id`.
    fn progress(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        if let Some(row) = row_of_dots(text) {
            let count = |marks: &[char]| row.matches(marks).count() as u64;
            self.dots = self.dots.plus(Counts::new(count(&['.', 'x', 'X']), count(&['F', 'E']), count(&['s'])));
            self.reached_end = text.ends_with("[100%]");
        }
        let outcome = if text.starts_with("[gw") {
            text.split_once("%] ").and_then(|(_, rest)| rest.split_once(' '))
        } else if text.ends_with("%]") && text.contains("::") {
            let (id, rest) = split_id(text, " ");
            Some((rest, id))
        } else {
            None
        };
        let Some((outcome, id)) = outcome else { return Claim::No };
        if outcome.starts_with("SKIPPED") {
            ledger.skip(|| id.to_owned());
            let reason = outcome.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
            ledger
                .skip_reason(reason.map(|(reason, _)| reason).filter(|why| !why.ends_with("...")).unwrap_or_default());
        } else if (outcome.starts_with("FAILED") || outcome.starts_with("ERROR")) && self.announced.len() < MAX_FINDINGS
        {
            self.announced.push(bounded_id(id.to_owned()));
        }
        Claim::Hold
    }

    fn traceback(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        if let Some(title) = banner(text, '_').filter(|title| !title.starts_with("_ ")) {
            self.close(ledger);
            self.open = Some(title.to_owned());
        } else if banner(text, '-')
            .is_some_and(|title| title.starts_with("coverage:") || title.starts_with("generated "))
        {
            self.close(ledger);
            self.section = Section::Other;
        } else if self.open.is_some() {
            self.body.push(text);
        } else if location(text).is_some_and(|at| is_file_name(at.path)) && self.one_liners.len() < MAX_FINDINGS {
            self.one_liners.push_back(bounded_id(text.to_owned()));
        }
        Claim::Hold
    }

    fn close(&mut self, ledger: &mut Ledger) {
        let Some(title) = self.open.take() else { return };
        let prefixes = ["ERROR collecting ", "ERROR at setup of ", "ERROR at teardown of ", "[doctest] "];
        let name = prefixes.iter().find_map(|prefix| title.strip_prefix(prefix)).unwrap_or(&title);
        if let Some(at) = ledger.test(|trace| describe(name, &self.body, trace)) {
            self.untitled.entry(bounded_id(name.to_owned())).or_default().push_back(at);
        }
        self.body.clear();
    }

    fn summary(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        if let Some(rest) = text.strip_prefix("FAILED ").or_else(|| text.strip_prefix("ERROR ")) {
            let (id, message) = split_id(rest, " - ");
            self.announced.clear();
            self.name(id, message, ledger);
        } else if let Some((_, reason)) = text.strip_prefix("SKIPPED ").and_then(|rest| rest.split_once(": ")) {
            ledger.skip_reason(reason);
            return Claim::No;
        }
        Claim::Hold
    }

    /// Gives a traceback its id, or makes a finding of a failure that had none.
    fn name(&mut self, id: &str, message: &str, ledger: &mut Ledger) {
        let (file, name) = id.split_once("::").unwrap_or((id, id));
        let (names, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
        let title = bounded_id(names.replace("::", ".") + parameters);
        if let Some(at) = self.untitled.get_mut(&title).and_then(VecDeque::pop_front) {
            let path = ledger.place.resolve(file);
            let finding = &mut ledger.errors()[at];
            finding.id = id.to_owned();
            // The traceback of a fixture or an inherited test starts in another file.
            if let Some(other) = finding.path.replace(path.clone()).filter(|other| !is_same_file(other, &path)) {
                finding.detail.insert(0, format!("at {other}:{}", finding.line.take().unwrap_or(1)));
                finding.related.push(other);
            }
        } else {
            let one_liner = self.one_liners.pop_front();
            ledger.test(|mut trace| {
                match one_liner.as_deref().and_then(location) {
                    Some(at) => {
                        trace.caller(at.path, at.line);
                        trace.say(at.rest.trim_start_matches(':'));
                    }
                    None => trace.say(message),
                }
                trace.finding(id.to_owned(), Some(file))
            });
        }
    }
}

fn describe(name: &str, body: &Body, mut trace: Trace) -> Finding {
    let has_marks = body.lines().any(|line| line.starts_with("E  "));
    let (mut captured, mut marked, mut in_own_frame) = (false, None, false);
    for text in body.lines() {
        if banner(text, '-').is_some_and(|title| title.starts_with("Captured ")) {
            captured = true;
        } else if captured {
            trace.printed(text);
        } else if let Some(said) = text.strip_prefix("E ") {
            match python_frame(said.trim_start()) {
                Some((path, line)) => drop(trace.callee(path, line)),
                None => trace.say(said),
            }
        } else if let Some(at) = location(text).filter(|at| at.path.ends_with(".py") && !text.starts_with(' ')) {
            // The long style shows a frame's source above its place, and the short style below.
            let own = trace.callee(at.path, at.line);
            marked.take().filter(|_| own).inspect(|code: &&str| trace.source(code));
            in_own_frame = own && at.rest.starts_with(": in ");
        } else if !has_marks {
            if !text.starts_with("[gw") {
                trace.line(text);
            }
        } else if let Some(code) = text.strip_prefix("> ") {
            marked = Some(code);
        } else if std::mem::take(&mut in_own_frame) {
            trace.source(text);
        }
    }
    let mut finding = trace.finding(name.to_owned(), None);
    if let Some(path) = finding.path.as_ref().filter(|_| !name.ends_with(".py")) {
        let (names, parameters) = name.split_at(name.find('[').unwrap_or(name.len()));
        finding.id = format!("{path}::{}{parameters}", names.replace('.', "::"));
    }
    finding
}

fn row_of_dots(text: &str) -> Option<&str> {
    let (row, progress) = text.strip_suffix("%]")?.split_once(' ')?;
    (row.bytes().all(|mark| b".FEsxXRu,".contains(&mark)) && progress.trim_start().starts_with('[')).then_some(row)
}

/// "2 failed, 9 passed in 0.31s" or "no tests ran in 61.0s (0:01:01)".
fn is_totals(text: &str) -> bool {
    let outcomes = ["passed", "failed", "skipped", "deselected", "xfailed", "xpassed", "error", "warning"];
    let counted = number(text).is_some_and(|(_, rest)| outcomes.iter().any(|word| rest.trim_start().starts_with(word)));
    (counted || text.starts_with("no tests ran"))
        && text.rsplit_once(" in ").and_then(|(_, time)| number(time)).is_some_and(|(_, rest)| rest.starts_with('.'))
}

/// Splits at the first `separator` that is past the id's file and outside its parameters.
fn split_id<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    let from = text.find(".py").unwrap_or(0);
    let mut cuts = text[from..].match_indices(separator).map(|(at, _)| from + at);
    let cut = cuts.find(|at| text[..*at].ends_with(']') || !text[from..*at].contains('['));
    cut.map_or((text, ""), |at| (&text[..at], &text[at + separator.len()..]))
}
