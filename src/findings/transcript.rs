//! Lines kept in bounded memory: the start, the end and, of what lies between, the alarming parts.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

/// How many lines are kept after an alarming one in the middle.
const CONTEXT_LINES: usize = 8;

/// Built only once some output has overflowed. Several spellings, as ignoring case is far slower.
static ALARMS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let stems = ["rror", "ERR", "FAIL", "Fail", "fail", "FATAL", "atal", "panic", "xception", "not ok", "✗", "✘", "✖"];
    AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(stems).expect("a few short words")
});

/// Holds at most about four times `PART` bytes.
#[derive(Default)]
pub struct Transcript<const PART: usize> {
    start: String,
    middle: String,
    end: String,
}

/// What a runner printed about one failure.
pub type Body = Transcript<{ 16 << 10 }>;

impl<const PART: usize> Transcript<PART> {
    pub fn push(&mut self, line: &str) {
        let part = if self.start.len() < PART { &mut self.start } else { &mut self.end };
        part.push_str(line);
        part.push('\n');
        if self.end.len() > 2 * PART {
            self.drop_older_half();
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
    }

    fn drop_older_half(&mut self) {
        let cut = line_end(&self.end, PART);
        let mut older = &self.end[..cut];
        while self.middle.len() < PART
            && let Some(found) = ALARMS.find(older)
        {
            let from = older[..found.start()].rfind('\n').map_or(0, |at| at + 1);
            let mut to = line_end(older, from);
            if super::signs::is_alarm(older[from..to].trim()) {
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
