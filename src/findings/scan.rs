//! Small parsers for what many tools print alike: places in files, tallies and source excerpts.

use crate::text::file_name;

/// `path:line`, as it stood at the start of some text.
#[derive(Debug, PartialEq)]
pub struct Location<'a> {
    pub path: &'a str,
    pub line: u32,
    pub has_column: bool,
    /// All that follows the last number.
    pub rest: &'a str,
}

/// The number that `text` starts with, and what follows it.
#[inline]
pub fn number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if digits.is_empty() { None } else { Some((digits.parse().ok()?, rest)) }
}

/// Inlined, a constant list becomes a few comparisons of the first byte.
#[inline(always)]
pub fn starts_with_any(text: &str, starts: &[&str]) -> bool {
    let first = text.as_bytes().first();
    starts.iter().any(|start| start.as_bytes().first() == first && text.starts_with(start))
}

/// Reads `path:1`, `path:1:2`, `path:1:2-3:4` or `path(1,2):`. The path may be any text.
pub fn location(text: &str) -> Option<Location<'_>> {
    let text = text.strip_prefix("file://").unwrap_or(text);
    let colon = memchr::memchr(b':', text.as_bytes())?;
    let (head, tail) = text.split_at(colon);
    if let Some((line, mut rest)) = number(&tail[1..]) {
        let has_column = rest.strip_prefix([':', '.']).and_then(number).is_some();
        while let Some((_, after)) = rest.strip_prefix([':', '-', '.']).and_then(number) {
            rest = after;
        }
        return Some(Location { path: head, line: line.try_into().ok()?, has_column, rest });
    }
    let (path, numbers) = head.strip_suffix(')')?.rsplit_once('(')?;
    let (line, column) = number(numbers).filter(|(_, rest)| rest.is_empty() || rest.starts_with(','))?;
    Some(Location { path, line: line.try_into().ok()?, has_column: !column.is_empty(), rest: tail })
}

/// The first place in a file that any word of `text` names.
pub fn location_within(text: &str) -> Option<Location<'_>> {
    let words = text.split([' ', '\t', '(', ')', '[', ']', '\'', '"']);
    words.filter_map(location).find(|found| is_file_name(found.path))
}

/// Whether `text` reads as the path of a file, and not as a time, an address or a sentence.
pub fn is_file_name(text: &str) -> bool {
    let name = file_name(text);
    let has_extension = name.rsplit_once('.').is_some_and(|(_, extension)| {
        extension.len() <= 10
            && extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
    });
    (has_extension || name.ends_with("file") || (text.contains('/') && name.starts_with(char::is_alphabetic)))
        && !text.starts_with(['[', '(', '-', '#'])
        && !text.contains([' ', '\t', '"', '\'', '=', '<', '|', ':'])
}

/// Whether `path` ends as a JavaScript or TypeScript file does.
pub fn is_script(path: &str) -> bool {
    [".js", ".jsx", ".ts", ".tsx", ".mjs", ".cjs", ".mts", ".cts"].iter().any(|end| path.ends_with(end))
}

/// The sum of the numbers that stand before any of these words, as in "2 failed, 9 passed".
pub fn tally(text: &str, labels: &[&str]) -> u64 {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|word| !word.is_empty());
    let pairs = words.clone().zip(words.skip(1));
    let counted = pairs.filter(|(_, label)| labels.contains(&label.trim_end_matches('.')));
    counted.filter_map(|(count, _)| count.parse().ok()).fold(0, u64::saturating_add)
}

/// The title in `==== title ====`, drawn with this character.
pub fn banner(text: &str, rule: char) -> Option<&str> {
    let title = text.strip_prefix(rule)?.strip_suffix(rule)?.trim_matches(rule);
    title.strip_prefix(' ')?.strip_suffix(' ')
}

/// What follows `make: ` or `gmake[2]: `.
#[inline]
pub fn make_message(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("make").or_else(|| text.strip_prefix("gmake"))?;
    rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '[' || c == ']').strip_prefix(": ")
}

/// The code in a numbered line of source: `12 | code`, `> 12 │ code`, or a bare `| code`.
pub fn after_gutter(text: &str) -> Option<&str> {
    let code = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '>');
    code.strip_prefix(['|', '│']).map(str::trim_ascii_start)
}

/// Whether the line only draws: a rule, a caret or a box.
pub fn is_drawing(text: &str) -> bool {
    let draws = |c| matches!(c, '^' | '~' | '-' | '_' | '=' | '|' | '+' | '?' | '*' | '.' | ' ' | '⎯' | '─'..='╿');
    text.trim_ascii_start().chars().all(draws)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_are_read_in_each_spelling() {
        for text in ["a/b.ts:12:3: x", "a/b.ts:12: x", "a/b.ts(12,3): x", "a/b.ts:12:3-14:1: x", "a/b.ts:12.3-9: x"] {
            let found = location(text).unwrap();
            assert_eq!((found.path, found.line, found.rest), ("a/b.ts", 12, ": x"), "{text}");
        }
        assert_eq!(location_within("at 12:30:01 on 127.0.0.1:80 or http://a.b:80/"), None);
    }

    #[test]
    fn tallies_add_up_by_label() {
        assert_eq!(tally("2 failed, 1 xfailed, 3 errors in 0.5s", &["failed", "errors"]), 5);
    }
}
