//! Lines kept in bounded memory: the start, the end and, of what lies between, the alarming parts.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::signs::is_alarm;
use super::steady::pattern;
use crate::text::clip;

/// How many lines are kept after an alarming one in the middle.
const CONTEXT_LINES: usize = 8;

/// How many alike are kept from the middle, and how many are looked at in all.
const MAX_ALIKE: usize = 2;
const MAX_CANDIDATES: usize = 20_000;

/// Finds candidates far faster than reading each line's words. Built only once some output has overflowed.
static ALARMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    // Up to 16 words, leftmost first, are searched for with vector instructions.
    let words = "Error|ERR|error:|error[|FAIL|Fail|failed|FATAL|fatal|panic|Exception|not ok|!! |✗|✘|❌";
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words.split('|')).expect("a few short words")
});

/// Holds at most about four times `PART` bytes, and what one `append` brings.
#[derive(Default)]
pub struct Transcript<const PART: usize> {
    start: String,
    middle: String,
    end: String,
    /// How often each pattern of alarm has been seen in the middle.
    alarms: BTreeMap<String, usize>,
    candidates: usize,
}

/// What a runner printed about one failure.
pub type Body = Transcript<{ 16 << 10 }>;

impl<const PART: usize> Transcript<PART> {
    #[inline]
    pub fn push(&mut self, line: &str) {
        let part = if self.start.len() < PART { &mut self.start } else { &mut self.end };
        part.push_str(line);
        part.push('\n');
        if self.end.len() > 2 * PART {
            self.drop_older_half();
        }
    }

    pub fn append<const OTHER: usize>(&mut self, other: &Transcript<OTHER>) {
        for part in [&other.start, &other.middle, &other.end] {
            part.strip_suffix('\n').into_iter().for_each(|lines| self.push(lines));
        }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.start.lines().chain(self.middle.lines()).chain(self.end.lines())
    }

    pub fn is_empty(&self) -> bool {
        self.start.is_empty()
    }

    pub fn clear(&mut self) {
        self.start.clear();
        self.middle.clear();
        self.end.clear();
        self.alarms.clear();
        self.candidates = 0;
    }

    fn drop_older_half(&mut self) {
        let cut = line_end(&self.end, self.end.len() - PART);
        let mut older = &self.end[..cut];
        while self.middle.len() < PART
            && self.candidates < MAX_CANDIDATES
            && let Some(found) = ALARMS.find(older)
        {
            let from = older[..found.start()].rfind('\n').map_or(0, |at| at + 1);
            let mut to = line_end(older, from);
            let line = older[from..to].trim();
            self.candidates += 1;
            if is_alarm(line)
                && *self.alarms.entry(pattern(&clip(line, 100))).and_modify(|seen| *seen += 1).or_insert(1) <= MAX_ALIKE
            {
                to = (0..CONTEXT_LINES).fold(to, |to, _| line_end(older, to));
                self.middle.push_str(&older[from..to]);
            }
            older = &older[to..];
        }
        self.end.drain(..cut);
    }
}

/// Just past the first line break at or after `from`.
fn line_end(text: &str, from: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[from..]).map_or(text.len(), |at| from + at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ends_and_an_alarm_between_them_are_kept() {
        let mut kept = Transcript::<200>::default();
        for step in 0..5000 {
            kept.push(&if step == 2500 { "ERROR: disk full".into() } else { format!("step {step}") });
        }
        let lines: Vec<&str> = kept.lines().collect();
        assert!(lines.len() < 100);
        assert!(["step 0", "ERROR: disk full", "step 4999"].iter().all(|line| lines.contains(line)));
    }
}
