//! Raw output, in chunks of any size, to the lines that a terminal would have shown.

use memchr::{memchr, memchr_iter, memchr2, memchr3, memrchr};

/// A longer line is cut into pieces of this size.
const MAX_LINE: usize = 16 << 10;
/// A flood of one line says nothing new after this many copies in a row.
const MAX_REPEATS: usize = super::MAX_FINDINGS + 1;
const ESCAPE: u8 = 0x1b;
const BOM_START: u8 = 0xef;

/// One line that is not blank.
pub struct Line<'a> {
    /// With its indent.
    pub raw: &'a str,
    /// Without it.
    pub text: &'a str,
    pub indent: usize,
    /// Among the lines that are not blank.
    pub number: u64,
    /// The text of the next line that is not blank. Many headings are known only by what follows.
    pub next: &'a str,
}

#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
    plain: Vec<u8>,
    /// The line that waits for its `next`.
    held: String,
    number: u64,
    repeats: usize,
}

impl Lines {
    pub fn feed(&mut self, bytes: &[u8], each: &mut impl FnMut(&Line)) {
        let start = memchr(b'\n', bytes).map_or(0, |at| at + 1);
        let end = memrchr(b'\n', bytes).map_or(0, |at| at + 1);
        self.feed_any(&bytes[..start], each);
        // Short lines cost far less when they are decoded and searched together.
        let whole = &bytes[start..end];
        match std::str::from_utf8(whole).ok().filter(|_| memchr3(ESCAPE, b'\r', BOM_START, whole).is_none()) {
            Some(text) => self.feed_clean(text, each),
            None => self.feed_any(whole, each),
        }
        self.feed_any(&bytes[end..], each);
    }

    /// Takes whole lines that are already as a terminal shows them, without copying each.
    fn feed_clean(&mut self, text: &str, each: &mut impl FnMut(&Line)) {
        let carried = std::mem::take(&mut self.held);
        let (mut held, mut start) = (carried.as_str(), 0);
        for end in memchr_iter(b'\n', text.as_bytes()) {
            if end - start >= MAX_LINE {
                break;
            }
            let raw = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end();
            if !self.is_flood(raw == held) && !raw.is_empty() {
                self.emit(held, raw.trim_ascii_start(), each);
                held = raw;
            }
        }
        self.held = held.to_owned();
        self.feed_any(&text.as_bytes()[start..], each);
    }

    fn feed_any(&mut self, mut bytes: &[u8], each: &mut impl FnMut(&Line)) {
        while !bytes.is_empty() {
            let room = MAX_LINE - self.unfinished.len();
            let (piece, rest) = match memchr(b'\n', &bytes[..bytes.len().min(room)]) {
                Some(end) => (&bytes[..end], &bytes[end + 1..]),
                None if bytes.len() >= room => bytes.split_at(room),
                None => return self.unfinished.extend_from_slice(bytes),
            };
            bytes = rest;
            if self.unfinished.is_empty() {
                self.take(piece, each);
            } else {
                self.unfinished.extend_from_slice(piece);
                self.take_unfinished(each);
            }
        }
    }

    pub fn finish(&mut self, each: &mut impl FnMut(&Line)) {
        self.take_unfinished(each);
        self.release("", each);
    }

    fn take_unfinished(&mut self, each: &mut impl FnMut(&Line)) {
        let mut whole = std::mem::take(&mut self.unfinished);
        self.take(&whole, each);
        whole.clear();
        self.unfinished = whole;
    }

    fn take(&mut self, bytes: &[u8], each: &mut impl FnMut(&Line)) {
        let bytes = bytes.trim_ascii_end();
        if self.is_flood(bytes == self.held.as_bytes()) {
            return;
        }
        if memchr2(ESCAPE, b'\r', bytes).is_none() {
            return self.hold(bytes, each);
        }
        let mut plain = std::mem::take(&mut self.plain);
        strip_escapes(bytes, &mut plain);
        let shown = plain.trim_ascii_end();
        self.hold(&shown[memrchr(b'\r', shown).map_or(0, |at| at + 1)..], each);
        self.plain = plain;
    }

    fn hold(&mut self, bytes: &[u8], each: &mut impl FnMut(&Line)) {
        let lossy;
        let text = match std::str::from_utf8(bytes) {
            Ok(text) => text,
            Err(_) => {
                lossy = String::from_utf8_lossy(bytes);
                &lossy
            }
        };
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if text.is_empty() {
            return;
        }
        self.release(text.trim_ascii_start(), each);
        self.held.push_str(text);
    }

    fn is_flood(&mut self, is_repeat: bool) -> bool {
        self.repeats = if is_repeat { self.repeats + 1 } else { 0 };
        self.repeats > MAX_REPEATS
    }

    fn release(&mut self, next: &str, each: &mut impl FnMut(&Line)) {
        let mut held = std::mem::take(&mut self.held);
        self.emit(&held, next, each);
        held.clear();
        self.held = held;
    }

    #[inline]
    fn emit(&mut self, raw: &str, next: &str, each: &mut impl FnMut(&Line)) {
        if !raw.is_empty() {
            self.number += 1;
            let text = raw.trim_ascii_start();
            each(&Line { raw, text, indent: raw.len() - text.len(), number: self.number, next });
        }
    }
}

/// Copies `bytes` without colours, links and cursor moves. It runs on bytes that may not be UTF-8.
fn strip_escapes(mut bytes: &[u8], plain: &mut Vec<u8>) {
    plain.clear();
    while let Some(at) = memchr(ESCAPE, bytes) {
        plain.extend_from_slice(&bytes[..at]);
        let sequence = &bytes[at + 1..];
        let length = match sequence {
            [b'[', rest @ ..] => rest.iter().position(|byte| (b'@'..=b'~').contains(byte)).map(|end| end + 2),
            [b']', rest @ ..] => memchr2(0x07, ESCAPE, rest).map(|end| end + 1 + usize::from(rest[end] == 0x07)),
            [b'(' | b')', ..] => Some(2),
            _ => Some(1),
        };
        bytes = length.and_then(|length| sequence.get(length..)).unwrap_or_default();
    }
    plain.extend_from_slice(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(bytes: &[u8], chunk: usize) -> Vec<String> {
        let (mut lines, mut seen) = (Lines::default(), Vec::new());
        let mut each = |line: &Line| seen.push(line.raw.to_owned());
        bytes.chunks(chunk).for_each(|chunk| lines.feed(chunk, &mut each));
        lines.finish(&mut each);
        seen
    }

    #[test]
    fn lines_are_as_a_terminal_shows_them() {
        let raw = b"\xef\xbb\xbfa\r\n\n\x1b[1;31m b\x1b[0m\n10%\r99%\r\x1b[K\n\x1b]8;;http://x\x1b\\c\x1b]8;;\x07\xff";
        for chunk in [1, 3, 100] {
            assert_eq!(shown(raw, chunk), ["a", " b", "99%", "c\u{fffd}"]);
        }
    }

    #[test]
    fn the_size_of_the_chunks_changes_nothing() {
        let giant = "x".repeat(MAX_LINE);
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..50 {
            let parts = ["a", " é ", "\n", "\n", "\n", "a\n", &giant];
            let text: String = (0..20).map(|_| random.choice(parts).unwrap()).collect();
            assert_eq!(shown(text.as_bytes(), usize::MAX), shown(text.as_bytes(), 1));
        }
    }

    #[test]
    fn a_giant_line_comes_in_pieces() {
        let lengths: Vec<usize> = shown(&vec![b'x'; MAX_LINE * 2 + 5], 1000).iter().map(String::len).collect();
        assert_eq!(lengths, [MAX_LINE, MAX_LINE, 5]);
    }
}
