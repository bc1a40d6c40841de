//! A file's lines, each with what is open at its start: brackets, a string or a comment.

use std::ops::Range;

use memchr::memmem;

use crate::integrity::syntax::Language;

pub struct Line<'a> {
    /// With its line end.
    pub bytes: Range<usize>,
    /// Without indentation and comments.
    pub code: &'a str,
    pub indent: usize,
    pub depth: usize,
    pub is_in_string: bool,
}

/// `None` if the brackets do not match, as far as can be told without a grammar.
pub fn read(text: &str, language: Language) -> Option<Vec<Line<'_>>> {
    let source = text.as_bytes();
    let (mut lines, mut start, mut at, mut depth, mut is_in_string) = (Vec::new(), 0, 0, 0usize, false);
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let indent = line.len() - line.trim_ascii_start().len();
        let (opening_depth, began_in_string) = (depth, is_in_string && at > start);
        let mut code = began_in_string.then_some(start..at.min(end));
        at = at.max(start + indent);
        while at < end {
            let (rest, from) = (&source[at..], at);
            let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            if let Some(length) = comment(rest, end - at, language) {
                (at, is_in_string) = (at + length, false);
                continue;
            }
            at += match rest[0] {
                _ if word > 0 => word,
                b'"' | b'\'' | b'`' => string(source, at, end, language).unwrap_or(1),
                b'/' if language.is_javascript() => pattern(&source[..end], at).unwrap_or(1),
                // In a regular expression, it may escape a bracket.
                b'\\' if rest.get(1).is_some_and(u8::is_ascii_punctuation) => 2,
                _ => 1,
            };
            match rest[0] {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                byte if byte.is_ascii_whitespace() => continue,
                _ => {}
            }
            (code, is_in_string) = (Some(code.map_or(from, |code| code.start)..at.min(end)), true);
        }
        let code = code.and_then(|code| text.get(code)).unwrap_or_default();
        lines.push(Line { bytes: start..end, code, indent, depth: opening_depth, is_in_string: began_in_string });
        start = end;
    }
    (depth == 0).then_some(lines)
}

/// The length of the comment that `rest` starts with.
fn comment(rest: &[u8], to_line_end: usize, language: Language) -> Option<usize> {
    match (rest, language) {
        ([b'#', ..], Language::Python) => Some(to_line_end),
        (_, Language::Python) => None,
        ([b'/', b'/', ..], _) => Some(to_line_end),
        ([b'/', b'*', inside @ ..], _) => Some(memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4)),
        _ => None,
    }
}

/// The length of the regular expression that starts at `at`, in a line that ends with `source`.
fn pattern(source: &[u8], at: usize) -> Option<usize> {
    let before = source[..at].trim_ascii_end();
    if !before.last().is_none_or(|byte| b"(,=:[!&|?{;".contains(byte)) && !before.ends_with(b"return") {
        return None;
    }
    let (mut length, mut is_in_class) = (1, false);
    loop {
        match source.get(at + length)? {
            b'/' if !is_in_class => return Some(length + 1),
            b'\\' => length += 1,
            bracket @ (b'[' | b']') => is_in_class = *bracket == b'[',
            _ => {}
        }
        length += 1;
    }
}

/// The length of the string that starts at `at`. A quote that opens none is a lifetime, or part of a pattern or of markup.
fn string(source: &[u8], at: usize, line_end: usize, language: Language) -> Option<usize> {
    let rest = &source[at..];
    let hashes = source[..at].iter().rev().take_while(|byte| **byte == b'#').count();
    let is_triple = matches!(language, Language::Python | Language::Java) && rest.starts_with(&[rest[0]; 3]);
    let is_raw = match (language, rest) {
        (Language::Rust, [b'"', ..]) => source[..at - hashes].ends_with(b"r"),
        (Language::Rust, [b'\'', first, second, ..]) if first.is_ascii() && *first != b'\\' && *second != b'\'' => {
            return None;
        }
        _ => language == Language::Go && rest[0] == b'`',
    };
    if is_raw {
        let closer: Vec<u8> = std::iter::once(rest[0]).chain(std::iter::repeat_n(b'#', hashes)).collect();
        return Some(memmem::find(&rest[1..], &closer).map_or(rest.len(), |end| 1 + end + closer.len()));
    }
    let quote = &rest[..if is_triple { 3 } else { 1 }];
    let spans_lines = is_triple || rest[0] == b'`' || language == Language::Rust && rest[0] == b'"';
    let rest = if spans_lines { rest } else { &source[at..line_end] };
    let mut length = quote.len();
    while let Some(next) = rest.get(length..).and_then(|rest| memchr::memchr2(quote[0], b'\\', rest)) {
        length += next;
        if rest[length..].starts_with(quote) {
            return Some(length + quote.len());
        }
        length += if rest[length] == b'\\' { 2 } else { 1 };
    }
    spans_lines.then_some(rest.len())
}
