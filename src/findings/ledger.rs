//! What the readers have found so far, in bounded memory, and what becomes of the lines that none knew.

use std::hash::{DefaultHasher, Hasher};

use super::excerpt::excerpt;
use super::signs::{Sign, is_alarm, sign};
use super::steady::{steady, without_line_numbers};
use super::trace::Trace;
use super::transcript::Transcript;
use super::{Counts, FEEDBACK_BYTES, Finding, FindingKind, Place, Reading, scan};
use crate::text::{clip, fingerprint, one_line};

/// Past this many, a reading is partial.
pub const MAX_FINDINGS: usize = 10_000;
/// Past this many bytes in one list, findings lose their detail; past twice as many, they are dropped.
const DETAIL_BYTES: usize = 3 << 20;
/// Longer output that no reader knows is never taken to be the same as before.
const MAX_COMPARED_BYTES: usize = 1 << 20;
/// An excerpt costs far more than a finding does, and only a few can be shown.
const MAX_EXCERPTS: usize = 30;
/// Up to this much of what no reader claims is kept whole.
const STRAY_BYTES: usize = 256 << 10;
const MAX_TEXT: usize = 500;
const MAX_DETAIL: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    /// A finding only in a step that failed with no error.
    Warning,
    /// A bare `file:line: text`, which unknown test runners and loggers print too. A finding only
    /// in a failed step where no such tool seems to have run.
    Unmarked,
}

#[derive(Default)]
struct List {
    findings: Vec<Finding>,
    bytes: usize,
    /// With those that did not fit.
    offered: u64,
    overflowed: bool,
}

/// Lines that no reader claimed.
#[derive(Default)]
struct Stray {
    lines: Transcript<STRAY_BYTES>,
    digest: u64,
}

/// The output since `make` last said that a step failed. Most output is one step.
#[derive(Default)]
struct Step {
    errors_before: u64,
    warnings: List,
    unmarked: List,
    /// Of every line, except those that were claimed after the step's first error.
    bytes: usize,
    digest: u64,
    /// Outside any test run.
    stray: Stray,
    /// The chatter of tests, which is of interest only if nothing else explains a failure.
    chatter: Transcript<{ 64 << 10 }>,
    /// Not yet known to be one or the other.
    undecided: Stray,
}

#[derive(Default)]
pub struct Ledger {
    pub place: Place,
    pub partial: bool,
    /// Between a test runner's first line and its summary, where diagnostics are only chatter.
    pub in_run: bool,
    /// Make stopped at a failure, and may have had more to run.
    pub steps_left: bool,
    errors: List,
    step: Step,
    last: Option<Severity>,
    counts: Option<Counts>,
    /// From runners of which only the totals are known.
    summed: Option<Counts>,
    says_no_tests: bool,
    /// A step failed with a marked failure that no reader claimed.
    alarmed: bool,
    run_died: bool,
    skipped: Vec<String>,
    skip_reason: Option<String>,
    excerpts: usize,
}

impl Ledger {
    pub fn new(place: Place) -> Self {
        Self { place, ..Self::default() }
    }

    /// Records a failing test, unless the ledger is full, and gives its position.
    pub fn test(&mut self, describe: impl FnOnce(Trace) -> Finding) -> Option<usize> {
        self.errors.offer(|| describe(Trace::new(&self.place)))
    }

    pub fn diagnostic(&mut self, severity: Severity, path: Option<&str>, line: Option<u32>, message: &str) {
        let list = match severity {
            Severity::Error => &mut self.errors,
            Severity::Warning => &mut self.step.warnings,
            Severity::Unmarked => &mut self.step.unmarked,
        };
        let added = list.offer(|| {
            let path = path.map(|path| self.place.resolve(path));
            let message = self.place.shorten(message.trim());
            let rule = without_line_numbers(&one_line(&message.replace("[*] ", "")));
            let id = path.as_ref().map_or_else(|| rule.clone(), |path| format!("{path}: {rule}"));
            Finding { id, path, line, message, ..Finding::default() }
        });
        self.last = added.map(|_| severity);
    }

    /// Whether the last diagnostic was kept.
    pub fn wants_detail(&self) -> bool {
        self.last.is_some()
    }

    /// Adds a line of detail to the last diagnostic.
    pub fn explain(&mut self, text: &str) {
        let list = match self.last {
            Some(Severity::Error) => &mut self.errors,
            Some(Severity::Warning) => &mut self.step.warnings,
            Some(Severity::Unmarked) => &mut self.step.unmarked,
            None => return,
        };
        if let Some(finding) = list.findings.last_mut().filter(|last| last.detail.len() < MAX_DETAIL)
            && list.bytes < DETAIL_BYTES
            && !scan::is_drawing(text)
        {
            list.bytes += text.len().min(MAX_TEXT) + size_of::<String>();
            finding.detail.push(clip(&self.place.shorten(text), MAX_TEXT).into_owned());
        }
    }

    /// The errors so far, for a runner that learns their names only later.
    pub fn errors(&mut self) -> &mut Vec<Finding> {
        &mut self.errors.findings
    }

    /// How many errors have been read, kept or not.
    pub fn errors_read(&self) -> u64 {
        self.errors.offered
    }

    /// The tool says that it had `stated` failures since `errors_read` gave `before`.
    pub fn expect_errors(&mut self, before: u64, stated: u64) {
        self.partial |= self.errors.offered.saturating_sub(before) < stated;
    }

    /// Takes back the last failure of a test that passed when the runner tried it again.
    pub fn withdraw(&mut self, id: &str) {
        if let Some(at) = self.errors.findings.iter().rposition(|finding| finding.id == id) {
            self.errors.findings.remove(at);
            self.errors.offered -= 1;
        }
    }

    pub fn skip(&mut self, id: impl FnOnce() -> String) {
        if self.skipped.len() < MAX_FINDINGS {
            self.skipped.push(bounded_id(id()));
        }
    }

    pub fn skip_reason(&mut self, reason: &str) {
        if self.skip_reason.is_none() && !reason.is_empty() {
            self.skip_reason = Some(clip(reason, MAX_TEXT).into_owned());
        }
    }

    /// A test runner starts, so what came before is not its chatter.
    pub fn begin_run(&mut self) {
        if !std::mem::replace(&mut self.in_run, true) {
            self.step.settle_as_stray();
        }
    }

    /// A test runner gives its summary.
    pub fn end_run(&mut self, counts: Counts) {
        self.counts = Some(self.counts.unwrap_or_default().plus(counts));
        self.leave_run();
    }

    /// What was printed since the run began is its chatter.
    pub fn leave_run(&mut self) {
        self.in_run = false;
        self.step.chatter.append(&self.step.undecided.lines);
        self.step.undecided.lines.clear();
        self.step.undecided.digest = 0;
    }

    /// The totals of a runner that has no reader. `says_none` if it said in words that there are no tests.
    pub fn sum_up(&mut self, counts: Counts, says_none: bool) {
        self.summed = Some(self.summed.unwrap_or_default().plus(counts));
        self.says_no_tests |= says_none;
    }

    /// A build tool failed at something that was not read, so tests may not have run and its chatter may say why.
    pub fn fail_build(&mut self) {
        self.show_chatter();
        self.abandon_run();
    }

    /// A test runner died before its summary.
    pub fn abandon_run(&mut self) {
        (self.in_run, self.partial, self.run_died) = (false, true, true);
        self.step.settle_as_stray();
    }

    /// The runner reported a failure whose reason is only in what was printed during the run.
    pub fn show_chatter(&mut self) {
        self.step.stray.lines.append(&std::mem::take(&mut self.step.chatter));
    }

    /// Takes note of every line, after the readers have seen it.
    pub fn saw(&mut self, raw: &str, claimed: bool) {
        if !claimed {
            self.step.undecided.lines.push(raw);
        } else if self.step_has_errors() {
            return;
        }
        self.step.bytes += raw.len();
        if self.step.bytes <= MAX_COMPARED_BYTES {
            let mut hasher = DefaultHasher::new();
            hasher.write(steady(raw).as_bytes());
            self.step.digest = chain(self.step.digest, hasher.finish());
            if !claimed {
                self.step.undecided.digest = chain(self.step.undecided.digest, hasher.finish());
            }
        }
    }

    /// Whether the step has printed anything.
    pub fn step_has_output(&self) -> bool {
        self.step.bytes > 0 || self.step_has_errors()
    }

    pub fn step_has_complaints(&self) -> bool {
        self.step_has_errors() || self.step.warnings.offered > 0
    }

    fn step_has_errors(&self) -> bool {
        self.errors.offered > self.step.errors_before
    }

    /// The step failed, so something in it must become a finding. `ending` says how it ended.
    pub fn fail_step(&mut self, ending: &str) {
        if self.in_run {
            self.abandon_run();
        }
        self.step.settle_as_stray();
        let had_errors = self.step_has_errors();
        let excerpts = self.excerpts;
        let Step { warnings, unmarked, bytes, digest, stray, chatter, .. } = std::mem::take(&mut self.step);
        let alarmed = stray.lines.lines().any(|line| is_alarm(line.trim_ascii_start()));
        self.alarmed |= alarmed;
        let ran_tests = !chatter.is_empty();
        if had_errors {
            if alarmed {
                self.unread(stray.digest, stray.lines.lines(), "");
            } else if !ran_tests {
                self.promote(unmarked);
            }
        } else if let Some(files) = self.listed_files(&stray).filter(|_| !ran_tests && warnings.offered == 0) {
            let message = format!("the check lists this file, and {ending}");
            files.into_iter().for_each(|file| self.diagnostic(Severity::Error, Some(file), None, &message));
            self.partial |= bytes > STRAY_BYTES;
        } else if ran_tests || warnings.offered + unmarked.offered == 0 {
            self.unread(digest, chatter.lines().chain(stray.lines.lines()), ending);
        } else {
            // Unmarked lines are among the stray ones.
            let others = stray.without_banners().count() as u64;
            if others > unmarked.offered {
                self.unread(stray.digest, stray.lines.lines(), ending);
            } else {
                self.promote(unmarked);
            }
            self.promote(warnings);
        }
        self.partial |= self.excerpts > excerpts && bytes > MAX_COMPARED_BYTES;
        self.last = None;
        self.step.errors_before = self.errors.offered;
    }

    /// The files, if the step printed their names and nothing else, as `gofmt -l` and `grep -l` do.
    fn listed_files<'a>(&self, stray: &'a Stray) -> Option<Vec<&'a str>> {
        let names = stray.without_banners().filter(|line| scan::make_message(line).is_none());
        let files = names.map(|name| self.place.has(&self.place.resolve(name)).then_some(name));
        files.collect::<Option<Vec<_>>>().filter(|files| !files.is_empty())
    }

    fn promote(&mut self, list: List) {
        self.partial |= list.overflowed;
        for finding in list.findings {
            self.errors.offer(|| finding);
        }
    }

    fn unread<'a>(&mut self, digest: u64, lines: impl Iterator<Item = &'a str>, ending: &str) {
        self.excerpts += 1;
        let in_full = self.excerpts <= MAX_EXCERPTS;
        self.errors.offer(|| {
            let lines: Vec<String> =
                lines.take(if in_full { usize::MAX } else { 1 }).map(|line| self.place.shorten(line)).collect();
            let detail = excerpt(&lines, FEEDBACK_BYTES);
            let first = |wanted| detail.iter().find(|line| sign(line.trim()) == wanted);
            let best = first(Sign::Alarm).or_else(|| first(Sign::Suspect)).or(detail.last());
            Finding {
                id: format!("output:{}", fingerprint(format!("{digest} {ending}"), 16)),
                kind: FindingKind::Unread,
                message: best.map_or(ending, |line| line.trim()).to_owned(),
                detail,
                ..Finding::default()
            }
        });
    }

    pub fn finish(mut self) -> Reading {
        for finding in &mut self.errors.findings {
            finding.id = bounded_id(std::mem::take(&mut finding.id));
        }
        // Beside a reader's run, totals may be what a test printed. Beside a failure, zero may be a suite not loaded.
        let has_read_tests = self.counts.is_some_and(|counts| counts.ran > 0 || counts.at_least);
        let summed = self.summed.filter(|sum| !has_read_tests && (sum.ran > 0 || self.says_no_tests || !self.alarmed));
        let counts = self.counts.into_iter().chain(summed).reduce(Counts::plus);
        Reading {
            partial: self.partial || self.steps_left || self.errors.overflowed,
            findings: self.errors.findings,
            counts: counts.map(|counts| Counts { at_least: counts.at_least || self.run_died, ..counts }),
            skipped: self.skipped,
            skip_reason: self.skip_reason,
        }
    }
}

impl Stray {
    /// `> ` starts npm's banner.
    fn without_banners(&self) -> impl Iterator<Item = &str> {
        self.lines.lines().filter(|line| !line.starts_with("> "))
    }
}

impl Step {
    fn settle_as_stray(&mut self) {
        if self.stray.lines.is_empty() {
            return std::mem::swap(&mut self.stray, &mut self.undecided);
        }
        let undecided = std::mem::take(&mut self.undecided);
        self.stray.lines.append(&undecided.lines);
        self.stray.digest = chain(self.stray.digest, undecided.digest);
    }
}

impl List {
    fn offer(&mut self, make: impl FnOnce() -> Finding) -> Option<usize> {
        self.offered += 1;
        if self.findings.len() >= MAX_FINDINGS || self.bytes > 2 * DETAIL_BYTES {
            self.overflowed = true;
            return None;
        }
        let mut finding = make();
        finding.id = bounded_id(finding.id);
        if self.bytes > DETAIL_BYTES {
            finding.detail = Vec::new();
        }
        finding.related.truncate(MAX_DETAIL);
        let Finding { id, path, message, expected, actual, related, detail, .. } = &mut finding;
        let texts = [id, message].into_iter().chain(path).chain(expected).chain(actual).chain(related).chain(detail);
        for text in texts {
            if text.len() > MAX_TEXT {
                *text = clip(text, MAX_TEXT).into_owned();
            }
            self.bytes += text.len() + size_of::<String>();
        }
        self.findings.push(finding);
        Some(self.findings.len() - 1)
    }
}

/// A digest that depends on the order of its parts.
fn chain(digest: u64, next: u64) -> u64 {
    (digest.rotate_left(5) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// An id that is too long keeps its start and a hash of the whole.
pub fn bounded_id(id: String) -> String {
    if id.len() <= MAX_TEXT { id } else { format!("{}{}", clip(&id, MAX_TEXT - 12), fingerprint(&id, 12)) }
}
