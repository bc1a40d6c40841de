//! The totals of test runners that have no reader, so that a run of no tests is known for one. Their lines are
//! only watched: the failures are left to the general excerpt.

use crate::findings::Counts;
use crate::findings::ledger::Ledger;
use crate::findings::scan::number;
use crate::findings::shape::Stated;

/// A longer line is not a summary.
const MAX_LINE: usize = 400;

/// The rule above its totals, and above its failures too.
const AVA: &str = "─";

/// For each runner, the shape of a line that it starts or sums up with, then those that may follow. A line that
/// other programs might print is only ever among the latter. Nothing is believed until one of those has come that
/// does not start with `+`.
const RUNNERS: [&[&str]; 31] = [
    &[
        AVA,
        "#p test{s} passed",
        "#f test{s} failed",
        "#f hook{s} failed",
        "#p known failure{s}",
        "#s test{s} skipped",
        "#s test{s} todo",
        "#f uncaught exception{s}",
        "#f unhandled rejection{s}",
    ],
    &["✘ No tests found in *"],
    &["✘ Couldn’t find any files to test"],
    // Busted
    &["#p success{es} / #f failure{s} / #f error{s} / #s pending : * seconds"],
    // CTest
    &["#_% tests passed{, #f tests failed} out of #t", "Total Test time (real) = #_*", "+#1 - * (Skipped)"],
    &["No tests were found!!!"],
    // Cucumber, beside which Rails prints an empty run of Minitest
    &["#t scenario{s} ({#f failed}*)", "#_ step{s} (*)"],
    // Deno
    &["ok | #p passed{ (*)} | #f failed{ (*)}{ | #s ignored} *"],
    &["FAILED | #p passed{ (*)} | #f failed{ (*)}{ | #s ignored} *"],
    &["error: No test modules found"],
    // dotnet test
    &["Passed! - Failed: #f, Passed: #p, Skipped: #s, Total: *"],
    &["Failed! - Failed: #f, Passed: #p, Skipped: #s, Total: *"],
    &["Skipped! - Failed: #f, Passed: #p, Skipped: #s, Total: *"],
    &["Test Run *.", "Total tests: #t", "+Failed: #f", "+Skipped: #s"],
    &["Test summary: total: #_, failed: #f, succeeded: #p, skipped: #s*"],
    &["No test is available in *"],
    &["No test matches the given testcase filter *"],
    // ExUnit
    &[
        "Finished in * seconds (*sync)",
        "{#t doctest, }{#t doctests, }{#t property, }{#t properties, }{#t test, }{#t tests, }#f failure{s}{, #s excluded}{, #f invalid}{, #s skipped}{ (#_ excluded)}",
    ],
    &["There are no tests to run"],
    // GoogleTest
    &[
        "[==========] #_ test{s} from * ran.*",
        "[ PASSED ] #p test{s}.",
        "[ SKIPPED ] #s test{s}, listed below:",
        "[ FAILED ] #f test{s}, listed below:",
    ],
    // Jasmine
    &["#t spec{s}, #f failure{s}{, #s pending spec}{s}", "Finished in * second{s}"],
    &["Incomplete: No specs found"],
    // Meson
    &["Ok: #p", "+Expected Fail: #p", "+Fail: #f", "+Timeout: #f", "+Skipped: #s", "Full log written to *testlog*"],
    &["No tests defined."],
    // Minitest, then test-unit
    &["#t {runs}{tests}, #_ assertions, #f failures, #f errors, #s skips"],
    &["#t tests, #_ assertions, #f failures, #f errors, #s pendings, #s omissions, #_ notifications"],
    // PHPUnit
    &[
        "PHPUnit * by Sebastian Bergmann*",
        "OK (#p test{s}, #_ assertion{s})",
        "Tests: #t, Assertions: #_{, Errors: #f}{, Failures: #f}{*Skipped: #s}*.",
        "No tests executed!",
    ],
    // prove
    &["Test Summary Report", "+* (Wstat: * Failed: #f)", "Files=#_, Tests=#t, * wallclock secs *"],
    &["Files=#_, Tests=#t, * wallclock secs *", "Result: PASS", "Result: NOTESTS"],
    // RSpec
    &[
        "Finished in * (files took * to load)",
        "#t example{s}, #f failure{s}{, #s pending}{, #f error}{s}{ occurred outside of examples}",
    ],
    // uvu
    &["Total: #r", "+Passed: #p", "+Skipped: #s", "Duration: #_.#_ms"],
];

/// By a hash of a line's first four bytes, a bit for each runner that it may start. Nearly every line has none.
static OPENED_BY: [u32; 1024] = {
    let (mut runners, mut at) = ([0; 1024], 0);
    while at < RUNNERS.len() {
        runners[opener(RUNNERS[at][0].as_bytes())] |= 1 << at;
        at += 1;
    }
    runners
};

/// All that start with a number share a place, whether it is a shape's or a line's.
#[inline]
const fn opener(text: &[u8]) -> usize {
    let start = match *text {
        [b'#', b'a'..=b'z' | b'_', ..] | [b'0'..=b'9', ..] => return 0,
        [a, b, c, d, ..] => [a, b, c, d],
        [a, b, c] => [a, b, c, 0],
        _ => return 1,
    };
    (u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> 22) as usize
}

#[derive(Default)]
pub struct Totals {
    open: Option<Summary>,
    /// With the runner that spoke last.
    sum: Option<(Counts, usize)>,
    says_none: bool,
    /// Some runner's summary was not as we know it, so tests may have run.
    is_unsure: bool,
}

struct Summary {
    runner: usize,
    stated: Stated,
    is_believed: bool,
}

impl Totals {
    #[inline]
    pub fn watch(&mut self, text: &str) {
        if text.len() > MAX_LINE || (self.open.is_some() && self.go_on(text)) {
            return;
        }
        let runners = OPENED_BY[opener(text.as_bytes())];
        // Logs start with dates and times. A count is of runs, specs, successes or tests, or is a share.
        let is_count = |(_, rest): (u64, &str)| matches!(rest.as_bytes(), [b' ', b'r'..=b't', ..] | [b'%', ..]);
        if runners != 0 && number(text).is_none_or(is_count) {
            self.start(runners, text);
        }
    }

    fn go_on(&mut self, text: &str) -> bool {
        let Some(open) = &mut self.open else { return false };
        let read = |shape: &&'static str| Some((*shape, open.stated.with(shape.trim_start_matches('+'), text)?));
        let Some((shape, stated)) = RUNNERS[open.runner][1..].iter().find_map(read) else { return false };
        open.stated = stated;
        open.is_believed |= !shape.starts_with('+');
        self.says_none |= says_none(shape);
        true
    }

    fn start(&mut self, runners: u32, text: &str) {
        let read = |runner: usize| Some((runner, Stated::default().with(RUNNERS[runner][0], text)?));
        if let Some((runner, stated)) = (0..RUNNERS.len()).filter(|at| runners & (1 << at) != 0).find_map(read) {
            self.close();
            let is_believed = RUNNERS[runner].len() == 1;
            self.says_none |= says_none(RUNNERS[runner][0]);
            self.open = Some(Summary { runner, stated, is_believed });
        }
    }

    fn close(&mut self) {
        let Some(Summary { runner, stated, is_believed }) = self.open.take() else { return };
        let is_ava = RUNNERS[runner][0] == AVA;
        if !is_believed {
            self.is_unsure |= !is_ava;
            return;
        }
        let mut counts = stated.counts();
        // After a failure AVA does not say how many passed.
        counts.at_least = is_ava && counts.failed > 0;
        // CTest and Meson repeat the output of a runner that failed, and then count it themselves.
        let earlier = self.sum.filter(|(sum, last)| *last == runner || sum.failed == 0 || counts.failed == 0);
        self.sum = Some((earlier.map_or(counts, |(sum, _)| sum.plus(counts)), runner));
    }

    pub fn end(&mut self, ledger: &mut Ledger) {
        self.close();
        if let Some((counts, _)) = self.sum.filter(|(counts, _)| counts.ran > 0 || !self.is_unsure) {
            ledger.sum_up(counts, self.says_none);
        }
        *self = Self::default();
    }
}

/// Whether a line of this shape says in words that there are no tests.
fn says_none(shape: &str) -> bool {
    ["No ", "no ", "NOTESTS", "Couldn’t"].iter().any(|word| shape.contains(word))
}
