//! What a runner says of one failing test, sorted into message, the project's own frames, and detail.

use std::collections::VecDeque;

use super::scan::{after_gutter, is_drawing, location_within, number, starts_with_any};
use super::signs::{Sign, sign};
use super::{Finding, FindingKind, Place};
use crate::text::one_line;

const MAX_FRAMES: usize = 4;
const MAX_SAID: usize = 14;
const MAX_PRINTED: usize = 3;
/// The runners' advice on their own flags, and the legends of diffs.
const BOILERPLATE: [&str; 10] = [
    "note: run with `RUST_BACKTRACE",
    "note: Some details are omitted",
    "stack backtrace:",
    "Traceback (most recent call last)",
    "Use -v to get more diff",
    "...Full output truncated",
    "Omitting ",
    "Full diff:",
    "{...",
    "@@ ",
];
const JAVA_LIBRARIES: [&str; 7] = ["java.", "jdk.", "sun.", "junit.", "org.junit.", "org.apache.", "org.gradle."];

pub struct Trace<'a> {
    place: &'a Place,
    /// The project's own, innermost first.
    frames: VecDeque<(String, u32)>,
    said: Vec<String>,
    source: Option<String>,
    printed: VecDeque<String>,
    /// The indent of the Python frame whose source may follow, and whether it is the project's.
    python_frame: Option<(usize, bool)>,
}

impl<'a> Trace<'a> {
    pub fn new(place: &'a Place) -> Self {
        let (frames, printed) = Default::default();
        Self { place, frames, said: Vec::new(), source: None, printed, python_frame: None }
    }

    /// A frame that called those before it.
    pub fn caller(&mut self, path: &str, line: u32) {
        if !self.place.is_library(path) {
            self.frames.push_back((self.place.resolve(path), line));
        }
    }

    /// A frame that those before it called, as Python lists them. Tells whether it is the project's.
    pub fn callee(&mut self, path: &str, line: u32) -> bool {
        let own = !self.place.is_library(path);
        if own {
            self.frames.push_front((self.place.resolve(path), line));
        }
        own
    }

    /// Where the test is declared, which serves when no frame is in its file.
    pub fn test_starts(&mut self, path: &str, line: u32) {
        let path = self.place.resolve(path);
        if self.frames.iter().all(|(file, _)| !is_same_file(file, &path)) {
            self.frames.push_back((path, line));
        }
    }

    /// A line of the failure's message.
    pub fn say(&mut self, text: &str) {
        let text = text.trim();
        if !is_drawing(text) && !starts_with_any(text, &BOILERPLATE) {
            self.said.push(self.place.shorten(text));
        }
    }

    /// The line of code that failed.
    pub fn source(&mut self, code: &str) {
        self.source = Some(format!("> {}", code.trim()));
    }

    /// A line that the test printed. The last few that differ are kept.
    pub fn printed(&mut self, text: &str) {
        self.printed.retain(|earlier| earlier != text.trim());
        if self.printed.len() == MAX_PRINTED {
            self.printed.pop_front();
        }
        self.printed.push_back(text.trim().to_owned());
    }

    /// Sorts a line of a stack trace as Python, JavaScript, Rust or Java print it.
    pub fn line(&mut self, raw: &str) {
        let text = raw.trim_ascii_start();
        let indent = raw.len() - text.len();
        if let Some((path, line)) = python_frame(text) {
            self.python_frame = Some((indent, self.callee(path, line)));
        } else if let Some((_, own)) = self.python_frame.filter(|(frame, _)| indent > *frame) {
            if own && !is_drawing(text) {
                self.source(text);
            }
        } else if let Some(call) = called(text) {
            if let Some(at) = location_within(call).filter(|_| !is_java_library(call)) {
                self.caller(at.path, at.line);
            }
        } else if let Some(code) = after_gutter(text) {
            if text.starts_with('>') {
                self.source(code);
            }
        } else {
            self.python_frame = None;
            self.say(text);
        }
    }

    /// `file` is the test's own, as printed. Without it, that is the outermost frame's.
    pub fn finding(mut self, id: String, file: Option<&str>) -> Finding {
        let mut frames: Vec<(String, u32)> = Vec::new();
        for frame in self.frames {
            if !frames.iter().any(|(file, line)| *line == frame.1 && is_same_file(file, &frame.0)) {
                frames.push(frame);
            }
        }
        let path = file.map(|file| self.place.resolve(file)).or_else(|| frames.last().map(|(path, _)| path.clone()));
        let shown = frames.iter().position(|(file, _)| path.as_ref().is_some_and(|path| is_same_file(file, path)));
        let line = shown.map(|at| frames[at].1);
        let mut related: Vec<String> = Vec::new();
        for (file, _) in &frames {
            if Some(file) != path.as_ref() && !file.starts_with('/') && !related.contains(file) {
                related.push(file.clone());
            }
        }
        if let Some(at) = shown {
            frames.remove(at);
        }

        let mut detail = Vec::new();
        if !frames.is_empty() {
            let places: Vec<String> =
                frames.iter().take(MAX_FRAMES).map(|(file, line)| format!("{file}:{line}")).collect();
            detail.push(format!("at {}", places.join(", from ")));
        }
        let (expected, actual) = take_values(&mut self.said);
        let mut said = essentials(self.said).into_iter();
        let message = said.next().unwrap_or_else(|| "failed".into());
        detail.extend(said.chain(self.source));
        detail.extend(self.printed.iter().map(|text| format!("printed: {}", self.place.shorten(text))));
        Finding { id, kind: FindingKind::Test, path, line, message, expected, actual, related, detail }
    }
}

/// Where the root is not known, one file may be named by an absolute and by a relative path.
pub fn is_same_file(one: &str, other: &str) -> bool {
    let leads_to =
        |long: &str, short: &str| long.starts_with('/') && long.strip_suffix(short).is_some_and(|to| to.ends_with('/'));
    one == other || leads_to(one, other) || leads_to(other, one)
}

pub fn python_frame(text: &str) -> Option<(&str, u32)> {
    let (path, rest) = text.strip_prefix("File \"")?.split_once("\", line ")?;
    Some((path, number(rest)?.0.try_into().ok()?))
}

/// What follows the `at` of a frame. A sentence that starts with "at" is not one.
pub fn called(text: &str) -> Option<&str> {
    let call = text.strip_prefix("at ").or_else(|| text.strip_prefix("❯ "))?.trim_end_matches([' ', '{']);
    let numbered = call.contains(':') && call.ends_with(|c: char| c.is_ascii_digit());
    (call.ends_with([')', '>']) || numbered).then_some(call)
}

pub fn is_java_library(call: &str) -> bool {
    starts_with_any(call, &JAVA_LIBRARIES)
}

/// Takes out the expected and the actual value, where each has one line of its own.
fn take_values(said: &mut Vec<String>) -> (Option<String>, Option<String>) {
    let find = |labels: &[&str]| {
        said.iter().enumerate().find_map(|(at, line)| {
            let (label, value) = line.split_once(':')?;
            let whole = !value.is_empty() && !value.ends_with(['{', '[', '(']);
            (whole && labels.contains(&label.trim_end())).then(|| (at, value.trim().to_owned()))
        })
    };
    let Some((expected, actual)) = find(&["Expected", "expected"]).zip(find(&["Received", "actual", "got"])) else {
        return (None, None);
    };
    said.remove(expected.0.max(actual.0));
    said.remove(expected.0.min(actual.0));
    (Some(expected.1), Some(actual.1))
}

/// The lines worth keeping: of a diff what changed, and of a long message both ends.
fn essentials(said: Vec<String>) -> Vec<String> {
    let changed =
        |line: &str| line.starts_with(['-', '+']) && !line.starts_with("+  where") && !line.starts_with("+  and");
    let diff = said.iter().skip(1).position(|line| changed(line)).map_or(said.len(), |at| at + 1);
    let long = diff < said.len() && said.len() > 8;
    let is_context = |at: usize, line: &str| {
        let is_data = line.ends_with([',', '[', '{', '(']) || (at > diff && sign(line) == Sign::Plain);
        long && at > 0 && is_data && !changed(line) && !line.starts_with("Messages:")
    };
    let mut kept: Vec<String> = Vec::new();
    for (at, line) in said.iter().enumerate().filter(|(at, line)| !is_context(*at, line)) {
        let line = if at > 0 && changed(line) { squeeze_sign(line) } else { line.clone() };
        if kept.iter().rev().take(MAX_SAID).all(|earlier| *earlier != line) {
            kept.push(line);
        }
    }
    if kept.len() > MAX_SAID {
        kept.drain(MAX_SAID - 4..kept.len() - 4);
    }
    kept
}

/// A diff's line without its deep indent.
fn squeeze_sign(line: &str) -> String {
    let (mark, rest) = line.split_at(1);
    match rest.strip_prefix("  ") {
        Some(_) => format!("{mark} {}", rest.trim_start()),
        None if rest.starts_with(" Expected") || rest.starts_with(" Received") => one_line(line),
        None => line.to_owned(),
    }
}
