//! Edits as a model is shown them: numbered lines, in parts that each fit one question.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use similar::{DiffOp, TextDiff};

use crate::text::one_line;

/// Unchanged lines on each side of an edit.
pub const CONTEXT_LINES: usize = 12;
/// Past this the diff is longer than it need be, but still right.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Edits {
    files: BTreeMap<String, FileEdit>,
}

struct FileEdit {
    heading: String,
    shown: String,
    /// The later text's lines, counted from 1, that are new or that border on a removal.
    edited: Vec<Range<usize>>,
    /// With their numbers in the earlier text.
    removed: Vec<(usize, String)>,
}

pub fn numbered(mark: char, number: usize, line: &str) -> String {
    format!("{mark}{number}| {line}\n")
}

impl Edits {
    pub fn add(&mut self, path: &str, before: Option<&str>, after: Option<&str>) {
        let old: Vec<&str> = before.unwrap_or_default().lines().collect();
        let new: Vec<&str> = after.unwrap_or_default().lines().collect();
        let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
        let state = match (before, after) {
            (None, _) => "new file",
            (_, None) => "deleted",
            _ if old == new => "mode or line ends only",
            _ => "edited",
        };
        let mut edit = FileEdit::new(path, state);
        for group in diff.grouped_ops(CONTEXT_LINES) {
            edit.shown.push_str(if edit.shown.is_empty() { "" } else { "...\n" });
            group.iter().for_each(|op| edit.take(op, &old, &new));
        }
        self.files.insert(path.into(), edit);
    }

    /// Names a changed file whose text is left out, and says why.
    pub fn add_unshown(&mut self, path: &str, why: &str) {
        self.files.insert(path.into(), FileEdit::new(path, &format!("changed, not shown: {why}")));
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn touches(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn is_within(&self, reach: usize, path: &str, lines: &Range<usize>) -> bool {
        let is_near = |edited: &Range<usize>| edited.start < lines.end + reach && lines.start < edited.end + reach;
        self.files.get(path).is_some_and(|file| file.edited.iter().any(is_near))
    }

    pub fn removed(&self, path: &str) -> &[(usize, String)] {
        self.files.get(path).map_or(&[], |file| &file.removed)
    }

    /// All of the edits, in at least one part of about `limit` bytes. A file is divided only if it is larger than that.
    pub fn parts(&self, limit: usize) -> Vec<String> {
        let (mut parts, mut part) = (Vec::new(), String::new());
        for FileEdit { heading, shown, .. } in self.files.values() {
            if !part.is_empty() && part.len() + heading.len() + shown.len() > limit {
                parts.push(std::mem::take(&mut part));
            }
            let mut rest = shown.as_str();
            part.push_str(heading);
            while rest.len() > limit {
                let most = rest.ceil_char_boundary(limit.max(1));
                let (piece, later) = rest.split_at(rest[..most].rfind('\n').map_or(most, |end| end + 1));
                parts.push(part + piece);
                (part, rest) = (format!("{heading}(continued)\n"), later);
            }
            part.push_str(rest);
        }
        parts.push(part);
        parts
    }
}

impl FileEdit {
    fn new(path: &str, state: &str) -> Self {
        let heading = format!("\nFILE {} ({state})\n", one_line(path));
        Self { heading, shown: String::new(), edited: Vec::new(), removed: Vec::new() }
    }

    fn take(&mut self, op: &DiffOp, old: &[&str], new: &[&str]) {
        let (gone, kept) = (op.old_range(), op.new_range());
        let is_edit = !matches!(op, DiffOp::Equal { .. });
        if is_edit {
            self.edited.push(if kept.is_empty() { kept.start..kept.start + 2 } else { kept.start + 1..kept.end + 1 });
            self.shown.extend(gone.clone().map(|at| numbered('-', at + 1, old[at])));
            self.removed.extend(gone.map(|at| (at + 1, old[at].to_owned())));
        }
        self.shown.extend(kept.map(|at| numbered(if is_edit { '+' } else { ' ' }, at + 1, new[at])));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_carry_the_numbers_that_a_citation_needs() {
        let mut edits = Edits::default();
        edits.add("a.py", Some("one\r\ntwo\r\nthree\r\n"), Some("one\n2\n2.5\nthree\n"));
        assert_eq!(edits.parts(1000), ["\nFILE a.py (edited)\n 1| one\n-2| two\n+2| 2\n+3| 2.5\n 4| three\n"]);
        assert!(edits.is_within(0, "a.py", &(3..4)) && !edits.is_within(0, "a.py", &(4..5)));
    }

    #[test]
    fn splitting_loses_nothing_and_keeps_to_the_limit() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let mut edits = Edits::default();
            let mut written = 0;
            for file in 0..random.usize(1..5) {
                let lines: String = (0..random.usize(..20)).map(|_| "é".repeat(random.usize(..150)) + "\n").collect();
                written += lines.matches('é').count();
                edits.add(&format!("f{file}"), None, Some(&lines));
            }
            let limit = random.usize(1..600);
            let parts = edits.parts(limit);
            assert_eq!(parts.concat().matches('é').count(), written);
            assert!(parts.iter().all(|part| part.len() <= limit + 40 && part.contains("FILE f")));
        }
    }
}
