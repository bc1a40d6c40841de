//! `go test`, plain, with `-v` or with `-json`. An id is the package, a space, and the test.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Deserialize;

use super::{Claim, Tool, located};
use crate::findings::ledger::{Ledger, MAX_FINDINGS, bounded_id};
use crate::findings::lines::Line;
use crate::findings::scan::{location, number, starts_with_any};
use crate::findings::signs::{Sign, sign};
use crate::findings::trace::Trace;
use crate::findings::transcript::{Body, Transcript};
use crate::findings::{Counts, Finding, Place};

/// The most packages, and tests in each, whose output is held at once.
const MAX_PACKAGES: usize = 64;
const MAX_HELD: usize = 512;

type Log = Transcript<{ 2 << 10 }>;

#[derive(Default)]
pub struct Go {
    plain: Package,
    /// With `-json` the packages' lines are interleaved.
    streams: HashMap<String, Package>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event<'a> {
    action: Cow<'a, str>,
    #[serde(default, borrow)]
    package: Cow<'a, str>,
    #[serde(default)]
    output: String,
}

/// A package's name comes only after its tests.
#[derive(Default)]
struct Package {
    active: bool,
    /// The test that the next lines belong to.
    current: String,
    /// Whether `current` has failed. Without `-v` its lines come after the verdict.
    failing: bool,
    logs: IndexMap<String, Log>,
    crash: Body,
    /// The positions of its findings in the ledger.
    found: Vec<usize>,
    /// The tests with a failed subtest, which `-json` reports before them.
    parents: HashSet<String>,
    skipped: Vec<String>,
    counts: Counts,
}

impl Tool for Go {
    fn openers(&self) -> &'static [u8] {
        b"{oFP?=-"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let is_event =
            line.raw.starts_with('{') && starts_with_any(line.raw, &["{\"Time\":", "{\"Action\":", "{\"ImportPath\":"]);
        let Some(event) = is_event.then(|| serde_json::from_str::<Event>(line.raw).ok()).flatten() else {
            return self.plain.read(line.raw, ledger);
        };
        if event.action == "build-output" {
            located::record(event.output.trim_end(), ledger);
        } else if event.output.trim().is_empty() {
            // The text that an event comes with says all that the event does.
        } else if self.streams.len() < MAX_PACKAGES || self.streams.contains_key(&*event.package) {
            let package = self.streams.entry(event.package.to_string()).or_default();
            package.read(event.output.trim_end(), ledger);
            if !package.active {
                self.streams.remove(&*event.package);
            }
        } else {
            ledger.partial = true;
        }
        Claim::Line
    }

    fn end(&mut self, ledger: &mut Ledger) {
        for package in self.streams.values_mut().chain([&mut self.plain]).filter(|package| package.active) {
            package.close(None, ledger);
            ledger.partial = true;
        }
    }
}

impl Package {
    fn read(&mut self, raw: &str, ledger: &mut Ledger) -> Claim {
        let text = raw.trim_ascii_start();
        if let Some((verdict, rest)) =
            ["ok  \t", "FAIL\t", "?   \t"].iter().find_map(|start| Some((*start, raw.strip_prefix(start)?)))
        {
            self.finish(verdict.starts_with("FAIL"), rest, ledger);
            return if verdict.starts_with('?') { Claim::No } else { Claim::Line };
        }
        if let Some(name) =
            ["=== RUN ", "=== CONT ", "=== NAME ", "=== PAUSE "].iter().find_map(|start| raw.strip_prefix(start))
        {
            self.turn_to(name.trim_ascii_start(), ledger);
        } else if let Some((outcome, name)) = verdict(text) {
            self.turn_to(name, ledger);
            self.failing = outcome == "FAIL";
            self.counts = self.counts.plus(Counts::new(
                (outcome == "PASS").into(),
                self.failing.into(),
                (outcome == "SKIP").into(),
            ));
            if outcome == "SKIP" && self.skipped.len() < MAX_FINDINGS {
                self.skipped.push(bounded_id(name.to_owned()));
            }
            if !self.failing && !self.logs.is_empty() {
                self.logs.swap_remove(name);
            }
        } else if !self.active {
            return if matches!(raw, "FAIL" | "PASS") { Claim::Line } else { Claim::No };
        } else if !self.crash.is_empty() || raw.starts_with("panic: ") || raw.starts_with("fatal error: ") {
            self.crash.push(raw);
        } else if matches!(raw, "FAIL" | "PASS") {
            self.turn_to("", ledger);
        } else if self.current.is_empty()
            || (self.failing && raw.len() == text.len() && !text.starts_with(char::is_alphanumeric))
        {
            return Claim::No;
        } else if let Some(log) = self.logs.get_mut(&self.current) {
            log.push(raw);
        } else if self.logs.len() < MAX_HELD || self.failing {
            self.logs.entry(self.current.clone()).or_default().push(raw);
        }
        Claim::Hold
    }

    fn turn_to(&mut self, name: &str, ledger: &mut Ledger) {
        self.close(Some(name), ledger);
        self.active = true;
        name.clone_into(&mut self.current);
    }

    /// Records the current test if it failed, unless that was only through the subtest that comes `next`.
    fn close(&mut self, next: Option<&str>, ledger: &mut Ledger) {
        if !std::mem::take(&mut self.failing) && self.crash.is_empty() {
            return;
        }
        let log = self.logs.swap_remove(&self.current).unwrap_or_default();
        let is_parent =
            next.and_then(|next| next.strip_prefix(&self.current)).is_some_and(|rest| rest.starts_with('/'));
        if let Some((parent, _)) = self.current.rsplit_once('/').filter(|_| self.parents.len() < MAX_FINDINGS) {
            self.parents.insert(bounded_id(parent.to_owned()));
        }
        if (is_parent || self.parents.contains(&self.current)) && log.is_empty() && self.crash.is_empty() {
            self.counts = Counts::new(self.counts.passed, self.counts.failed.saturating_sub(1), self.counts.skipped);
            return;
        }
        ledger.partial |= !self.crash.is_empty();
        self.found.extend(ledger.test(|trace| describe(&self.current, &log, &self.crash, trace)));
        self.crash.clear();
    }

    /// The package's last line: `name\t0.1s`, `name [build failed]` and the like.
    fn finish(&mut self, failed: bool, rest: &str, ledger: &mut Ledger) {
        self.close(None, ledger);
        let name = rest.split(['\t', ' ']).next().unwrap_or(rest);
        let place = ledger.place.clone();
        for at in &self.found {
            if let Some(finding) = ledger.errors().get_mut(*at) {
                finding.id = format!("{name} {}", finding.id);
                if let Some(path) = finding.path.as_ref().and_then(|path| within_package(path, name, &place)) {
                    finding.path = Some(path);
                }
            }
        }
        self.skipped.iter().for_each(|test| ledger.skip(|| format!("{name} {test}")));
        if failed && self.found.is_empty() {
            // It did not build, or died outside any test. What it printed says why.
            ledger.abandon_run();
            if !rest.ends_with(" failed]") {
                let log = self.logs.swap_remove(&self.current).unwrap_or_default();
                ledger.test(|trace| describe(name, &log, &self.crash, trace));
            }
        } else {
            let is_empty = rest.contains("[no test") || (rest.contains("coverage: 0.0%") && !rest.contains("s\t"));
            let uncounted = self.counts.passed + self.counts.skipped == 0 && !is_empty;
            let passed = u64::from(uncounted && !failed);
            ledger.end_run(self.counts.plus(Counts { at_least: uncounted, ..Counts::new(passed, 0, 0) }));
        }
        *self = Self::default();
    }
}

/// `--- FAIL: TestName (0.00s)`, as outcome and name.
fn verdict(text: &str) -> Option<(&str, &str)> {
    let (outcome, rest) = text.strip_prefix("--- ")?.split_at_checked(4)?;
    let (name, time) = rest.strip_prefix(": ")?.split_once(' ')?;
    (matches!(outcome, "PASS" | "FAIL" | "SKIP") && time.strip_prefix('(').and_then(number).is_some())
        .then_some((outcome, name))
}

/// Go prints a test's file without its folder, which is some tail of the package's name.
fn within_package(path: &str, package: &str, place: &Place) -> Option<String> {
    let file = path.strip_prefix(&place.dir)?.trim_start_matches('/');
    let tails = package.match_indices('/').map(|(at, _)| &package[at + 1..]).filter(|_| !file.contains('/'));
    tails.map(|folder| place.resolve(&format!("{folder}/{file}"))).find(|path| place.has(path))
}

fn describe(name: &str, log: &Log, crash: &Body, mut trace: Trace) -> Finding {
    // Only the goroutine that crashed matters, except in a time-out, where that is the timer's.
    let timed_out = crash.lines().next().is_some_and(|line| line.contains("test timed out"));
    let mut goroutines = 0;
    for line in crash.lines() {
        goroutines += usize::from(line.starts_with("goroutine "));
        match line.strip_prefix('\t').and_then(location) {
            Some(at) if goroutines == 1 || timed_out => trace.caller(at.path, at.line),
            None if goroutines == 0 => trace.say(line.split(" [recovered").next().unwrap_or(line)),
            _ => {}
        }
    }
    // Logs and errors look alike. The first that sounds like a failure leads; failing that, the last.
    let lines: Vec<&str> = log.lines().map(str::trim_start).collect();
    let entry = |line| location(line).filter(|at| at.path.ends_with(".go") && at.rest.starts_with(':'));
    let complains =
        |line| entry(line).is_some_and(|at| at.rest == ":" || matches!(sign(at.rest), Sign::Suspect | Sign::Alarm));
    let lead = lines.iter().position(|line| complains(line) || line.contains("DATA RACE"));
    let lead = lead.or_else(|| lines.iter().rposition(|line| entry(line).is_some())).unwrap_or(0);
    let (before, from_lead) = lines.split_at(if crash.is_empty() { lead } else { lines.len() });
    for (at, line) in from_lead.iter().enumerate() {
        match (entry(line), location(line.trim_start_matches("Error Trace:").trim_start())) {
            (Some(entry), _) if at == 0 => {
                trace.caller(entry.path, entry.line);
                trace.say(&entry.rest[1..]);
            }
            (None, Some(frame)) if frame.path.ends_with(".go") => {
                if frame.rest.starts_with(" +0x") {
                    trace.caller(frame.path, frame.line);
                }
            }
            _ if line.starts_with("Test: ") => {}
            _ => trace.say(&line.replace('\t', "")),
        }
    }
    // An assertion in a loop says the same many times.
    before.iter().filter(|line| from_lead.first() != Some(line)).for_each(|line| trace.printed(line));
    trace.finding(name.to_owned(), None)
}
