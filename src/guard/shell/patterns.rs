//! The shell's expansions of plain text: escapes, braces, field splitting and globs.

use std::fs;
use std::path::Path;

use super::words::{FIELD_BREAK, QUOTES};
use crate::platform;

/// A word with more alternatives, or more bytes, than these keeps its braces.
const MAX_ALTERNATIVES: usize = 256;
const MAX_BRACED_BYTES: usize = 2048;

fn escape_where(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

pub fn escape(text: &str) -> String {
    escape_where(text, |c| "\\*?[]{}, \t\n".contains(c))
}

/// The value of an unquoted expansion is still split and globbed.
pub fn escape_but_globs(text: &str) -> String {
    escape_where(text, |c| "\\{},".contains(c))
}

/// Each character with its place, and whether a backslash protects it.
fn characters(pattern: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let mut rest = pattern.char_indices();
    std::iter::from_fn(move || match rest.next()? {
        (at, '\\') => Some(rest.next().map_or((at, '\\', false), |(at, c)| (at, c, true))),
        (at, c) => Some((at, c, false)),
    })
}

fn unprotected(pattern: &str) -> impl Iterator<Item = (usize, char)> {
    characters(pattern).filter(|(_, _, is_escaped)| !is_escaped).map(|(at, c, _)| (at, c))
}

pub fn unescape(pattern: &str) -> String {
    characters(pattern).map(|(_, c, _)| c).filter(|c| *c != QUOTES).collect()
}

/// Inside double quotes, a backslash protects only a few characters.
pub fn unescape_quoted(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for (_, c, is_escaped) in characters(text) {
        match c {
            '\n' if is_escaped => {}
            _ if is_escaped && !"$`\"\\".contains(c) => plain.extend(['\\', c]),
            _ => plain.push(c),
        }
    }
    plain
}

/// The usual escapes of `$'…'` and `printf`.
pub fn decode_escapes(text: &str) -> String {
    let decode = |(_, c, is_escaped)| match c {
        'n' | '0' if is_escaped => '\n',
        't' if is_escaped => '\t',
        _ => c,
    };
    characters(text).map(decode).collect()
}

pub fn split(pattern: &str) -> impl Iterator<Item = &str> {
    let breaks = unprotected(pattern).filter(|(_, c)| matches!(*c, ' ' | '\t' | '\n' | FIELD_BREAK)).map(|(at, _)| at);
    let fields =
        breaks.chain([pattern.len()]).scan(0, |start, end| Some(&pattern[std::mem::replace(start, end + 1)..end]));
    fields.filter(|field| !field.is_empty())
}

pub fn expand_braces(pattern: &str) -> Vec<String> {
    let (mut done, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(word) = pending.pop() {
        let has_room = word.len() <= MAX_BRACED_BYTES && done.len() + pending.len() < MAX_ALTERNATIVES;
        let Some(marks) = has_room.then(|| first_group(&word)).flatten() else {
            done.push(word);
            continue;
        };
        let (before, after) = (&word[..marks[0]], &word[marks[marks.len() - 1] + 1..]);
        pending.extend(marks.windows(2).rev().map(|pair| [before, &word[pair[0] + 1..pair[1]], after].concat()));
    }
    done
}

/// The places of the braces and commas of the first `{a,b}` to close.
fn first_group(word: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, c) in unprotected(word) {
        match c {
            '{' => open.push(vec![at]),
            ',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            '}' => match open.pop() {
                Some(marks) if marks.len() > 1 => return Some([marks, vec![at]].concat()),
                _ => {}
            },
            _ => {}
        }
    }
    None
}

fn is_glob(pattern: &str) -> bool {
    unprotected(pattern).any(|(_, c)| matches!(c, '*' | '?' | '['))
}

/// The files that `pattern` matches, as the shell would spell them. Each folder entry costs one of `budget`.
pub fn expand_glob(pattern: &str, cwd: &Path, budget: &mut usize) -> Vec<String> {
    if !is_glob(pattern) || pattern.len() > super::MAX_PATH_BYTES {
        return Vec::new();
    }
    let mut found = vec![String::new()];
    for part in pattern.replace(QUOTES, "").split_inclusive('/') {
        if !is_glob(part) {
            let part = unescape(part);
            found.iter_mut().for_each(|path| path.push_str(&part));
            continue;
        }
        let (glob, slash) = part.strip_suffix('/').map_or((part, ""), |glob| (glob, "/"));
        // To the matcher, a leading `!` negates.
        let glob = if glob.starts_with('!') { format!("\\{glob}") } else { glob.into() };
        for folder in std::mem::take(&mut found) {
            let entries = (*budget > 0).then(|| fs::read_dir(platform::path_in(cwd, &folder)).ok()).flatten();
            for entry in entries.into_iter().flatten().flatten().take(*budget) {
                *budget -= 1;
                let name = platform::name_from_path(entry.file_name().as_ref());
                if (glob.starts_with('.') || !name.starts_with('.')) && fast_glob::glob_match(&glob, &name) {
                    found.push(format!("{folder}{name}{slash}"));
                }
            }
        }
    }
    found.retain(|path| platform::path_in(cwd, path).symlink_metadata().is_ok());
    found.sort_unstable();
    found
}
