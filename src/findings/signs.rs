//! What a line's words say about it, whichever tool printed it.

use super::scan::{number, starts_with_any};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sign {
    /// Something passed or was skipped.
    Fine,
    Warning,
    Plain,
    /// It has words that failures use, but so do the names of tests.
    Suspect,
    /// It is marked as a failure.
    Alarm,
}

const FAILURE_MARKS: [&str; 9] = ["✗", "✘", "✖", "×", "✕", "❌", "!!", "not ok", "(fail)"];
const PASS_MARKS: [&str; 5] = ["✓", "✔", "√", "✅", "(pass)"];
const FAILURE_WORDS: [&str; 13] = [
    "error",
    "err",
    "fail",
    "failed",
    "failure",
    "failing",
    "fatal",
    "panic",
    "panicked",
    "exception",
    "traceback",
    "critical",
    "mismatch",
];
const SUSPECT_WORDS: [&str; 40] = [
    "errors",
    "failures",
    "expected",
    "expect",
    "actual",
    "got",
    "want",
    "wanted",
    "received",
    "assert",
    "assertion",
    "missing",
    "cannot",
    "can't",
    "couldn't",
    "unable",
    "not",
    "invalid",
    "undefined",
    "unknown",
    "unexpected",
    "denied",
    "refused",
    "timeout",
    "timed",
    "violation",
    "broken",
    "bad",
    "wrong",
    "differ",
    "differs",
    "exceeds",
    "must",
    "should",
    "aborted",
    "killed",
    "segmentation",
    "leak",
    "lost",
    "issue",
];
const PASS_WORDS: [&str; 7] = ["ok", "pass", "passed", "success", "skip", "skipped", "done"];
const WARNING_WORDS: [&str; 6] = ["warning", "warn", "deprecated", "deprecation", "notice", "debug"];

pub fn is_alarm(text: &str) -> bool {
    sign(text) == Sign::Alarm
}

pub fn sign(text: &str) -> Sign {
    if starts_with_any(text, &FAILURE_MARKS) {
        return Sign::Alarm;
    }
    if starts_with_any(text, &PASS_MARKS) || text.starts_with("ok ") {
        return Sign::Fine;
    }
    let mut found = Sign::Plain;
    let mut previous = "";
    for (word, after) in words(text) {
        let among = |list: &[&str]| list.iter().any(|known| word.eq_ignore_ascii_case(known));
        let shouted = word.len() > 1 && !word.bytes().any(|byte| byte.is_ascii_lowercase());
        let is_label = shouted || after.starts_with([':', ']', '[', '!']);
        let is_none = matches!(previous, "0" | "no" | "No" | "without") || is_zero(after);
        let is_class = word.len() > 5 && ["Error", "Exception", "Failure"].iter().any(|end| word.ends_with(end));
        if is_none && (among(&FAILURE_WORDS) || among(&SUSPECT_WORDS)) {
            // "0 failed" and "errors=0" are good news.
        } else if among(&FAILURE_WORDS) || is_class {
            let capital = word.starts_with(|c: char| c.is_ascii_uppercase());
            let counted = previous.starts_with(|c: char| c.is_ascii_digit());
            let verb = word == "failed" && !counted && !matches!(previous, "a" | "the" | "on" | "of" | "for");
            if found != Sign::Warning && (is_label || capital || verb || previous.is_empty()) {
                return Sign::Alarm;
            }
            found = if found == Sign::Plain { Sign::Suspect } else { found };
        } else if (among(&WARNING_WORDS) || word.ends_with("Warning")) && (is_label || previous.is_empty()) {
            found = Sign::Warning;
        } else if among(&PASS_WORDS) && previous != "not" && (shouted || after.is_empty() || word == "Passed") {
            found = Sign::Fine;
        } else if found == Sign::Plain && among(&SUSPECT_WORDS) {
            found = Sign::Suspect;
        }
        previous = word;
    }
    found
}

fn is_zero(after: &str) -> bool {
    let value = after.strip_prefix([':', '=']).map(str::trim_start);
    value.and_then(number).is_some_and(|(count, rest)| count == 0 && !rest.starts_with(['.', 'x']))
}

/// Each word with the text after it. Parts of paths and of hyphenated names are not words.
fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let joins = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\'' | b'/' | b'-');
    let mut rest = text;
    std::iter::from_fn(move || {
        let start = rest.bytes().position(|byte| byte.is_ascii_alphanumeric())?;
        let length = rest.as_bytes()[start..].iter().take_while(|byte| joins(byte)).count();
        let word = &rest[start..start + length];
        rest = &rest[start + length..];
        // RSpec joins two words of its own with a slash.
        Some((if word == "Failure/Error" { "Failure" } else { word }, rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_zero_counts_are_not_alarms() {
        for line in ["test_reports_error ... ok", "✓ shows an Error", "Failures: 0, Errors: 0", "cc src/error/a.c"] {
            assert!(!is_alarm(line), "{line}");
        }
        for line in ["[ERROR] no", "ld: error: x", "KeyError: 'a'", "1) Failure:", "upload failed", "not ok 3"] {
            assert!(is_alarm(line), "{line}");
        }
    }
}
