//! The check that a command's output equals a fixture.

use std::time::Duration;
use std::{fs, io};

use similar::{ChangeTag, TextDiff};

use super::{Context, Outcome, fixture};
use crate::findings::Finding;
use crate::{platform, text};

const MAX_DIFF_LINES: usize = 12;
const MAX_LINE_BYTES: usize = 120;
/// Past this the diff is still right, but not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// `path` is the fixture's, from the root.
pub fn compare(path: &str, actual_stdout: &[u8], context: &Context) -> Outcome {
    let limit = format!("over the limit of {} MiB", text::MAX_TEXT_BYTES >> 20);
    if actual_stdout.len() as u64 > text::MAX_TEXT_BYTES {
        return Outcome::unverified(format!("the output is {limit}; compare a part or a hash of it"));
    }
    let file = platform::path_in(context.root, path);
    let expected = fs::metadata(&file).and_then(|metadata| match metadata.len() {
        0..=text::MAX_TEXT_BYTES => fs::read(&file),
        _ => Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is {limit}"))),
    });
    let actual = comparable(actual_stdout);
    match expected.map(|bytes| comparable(&bytes)) {
        Ok(expected) if expected == actual => fixture::matched(path, context),
        _ if context.accept => fixture::accept(path, actual_stdout, context),
        Err(cause) => fixture::unreadable(path, &cause, context),
        // Masked before lines are cut, since a part of a secret would not be recognised.
        Ok(expected) => {
            let (expected, actual) = (context.secrets.mask(&expected), context.secrets.mask(&actual));
            Outcome::from_findings(vec![difference(path, &expected, &actual)])
        }
    }
}

/// Text with `\n` between lines and none after the last. Bytes that are not UTF-8 stay distinct.
fn comparable(bytes: &[u8]) -> String {
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some(_) => text::decode(bytes).into_owned(),
        None => platform::name_from_bytes(bytes),
    };
    text::with_line_feeds(&text).trim_end_matches('\n').to_owned()
}

fn difference(path: &str, expected: &str, actual: &str) -> Finding {
    let (expected, actual): (Vec<&str>, Vec<&str>) = (expected.lines().collect(), actual.lines().collect());
    let diff = TextDiff::configure().timeout(DIFF_PATIENCE).diff_slices(&expected, &actual);
    let mut detail = Vec::new();
    let (mut first_line, mut differing, mut identity) = (None, 0, String::new());
    for (tag, old, new) in diff.ops().iter().map(|op| op.as_tag_tuple()) {
        if tag == similar::DiffTag::Equal {
            continue;
        }
        first_line.get_or_insert(old.start as u32 + 1);
        differing += old.len() + new.len();
        let (removed, added) = (&expected[old], &actual[new]);
        identity += &format!("{removed:?}{added:?}");
        // Both sides of a long replacement must show.
        for (tag, side, other) in [(ChangeTag::Delete, removed, added), (ChangeTag::Insert, added, removed)] {
            let room = (MAX_DIFF_LINES - detail.len()).min(MAX_DIFF_LINES / 2);
            let shown = side.iter().enumerate().take(room);
            detail
                .extend(shown.map(|(index, line)| format!("{tag}{}", excerpt(line, other.get(index).unwrap_or(&"")))));
        }
    }
    if differing > detail.len() {
        detail.push(format!("and {}", text::count(differing - detail.len(), "more differing line")));
    }
    Finding {
        // Or one old difference would pass for every new one.
        id: format!("expect:{path}:{}", text::fingerprint(identity, 6)),
        path: Some(path.into()),
        line: first_line,
        message: format!(
            "the output (+) differs from this fixture (-); mend the program or, if the change is meant, {}",
            fixture::HOW_TO_ACCEPT
        ),
        detail,
        ..Finding::default()
    }
}

/// The part of `line` where it leaves `other`, with what would not show spelled out.
fn excerpt(line: &str, other: &str) -> String {
    let shared = line.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let start = if shared < MAX_LINE_BYTES * 3 / 4 { 0 } else { line.floor_char_boundary(shared - MAX_LINE_BYTES / 4) };
    let part = text::clip(&line[start..], MAX_LINE_BYTES);
    let mut shown = String::from(if start > 0 { "…" } else { "" });
    for c in part.chars() {
        if c.is_control() || c.is_whitespace() && c != ' ' {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    if part.ends_with(' ') {
        shown.push_str("(space at the end)");
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_do_not_count() {
        for bytes in [&b"a\r\nb\r\n"[..], b"\xef\xbb\xbfa\nb", b"a\rb\r", b"\xff\xfea\0\n\0b\0"] {
            assert_eq!(comparable(bytes), "a\nb");
        }
        assert_ne!(comparable(b"a \nb"), comparable(b"a\nb"));
        assert_ne!(comparable(b"caf\xe9"), comparable(b"caf\xe8"));
    }

    #[test]
    fn the_diff_is_short_and_shows_both_sides() {
        let finding =
            difference("f", &format!("same\n{}", "old\n".repeat(500)), &format!("same\n{}", "new\n".repeat(500)));
        assert_eq!(finding.line, Some(2));
        assert_eq!(
            [&finding.detail[0], &finding.detail[6], &finding.detail[12]],
            ["-old", "+new", "and 988 more differing lines"]
        );
    }

    #[test]
    fn a_difference_that_is_hard_to_see_is_shown() {
        let long = "é".repeat(400);
        assert!(difference("f", &format!("{long}1"), &format!("{long}2")).detail[1].ends_with("é2"));
        assert_eq!(difference("f", "a b", "a\tb ").detail, ["-a b", "+a\\tb (space at the end)"]);
    }
}
