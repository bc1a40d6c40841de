//! A file's items, found by brackets and indentation alone, some fifty times faster than a parser finds them.

pub mod abridge;
mod lines;

use std::ops::Range;

use aho_corasick::{AhoCorasick, Match};

use super::model::discover::{SUITE_CALLS, TEST_CALLS, TEST_MARKS};
use super::model::scope::SETUP;
use super::paths::{self, among};
use super::syntax::{Language, MAX_SOURCE_BYTES, hash_of};
use lines::Line;

const GROUPS: &str = "class impl mod trait interface record namespace";
const CONTINUATIONS: &str = "else elif except finally catch where";
/// Groups nested deeper are taken whole.
const MAX_NESTING: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Import,
    Test,
    /// A class, a module or a suite, whose members are items too.
    Group,
    Function,
    Value,
    /// Anything else. Among tests it may bear on every one in its group, as a hook does.
    Statement,
}

struct Item<'a> {
    /// The same for the same text in the same groups.
    key: u64,
    parent: Option<usize>,
    role: Role,
    /// Empty if it defines none.
    name: &'a str,
    /// Its first line of code after any decorators.
    head: &'a str,
    /// With the comments above it. Of a group, only what comes before its members.
    text: &'a str,
    lines: Range<usize>,
    is_test_code: bool,
}

struct Outline<'a> {
    text: &'a str,
    language: Language,
    lines: Vec<Line<'a>>,
    /// In the order of the source, so a group comes before its members.
    items: Vec<Item<'a>>,
}

/// The names and numbers in `text`.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|token| !token.is_empty())
}

/// The tokens of `text` that may be data: numbers, and words in quotes or on a line that reads as no code.
pub fn literal_tokens(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| {
        let (is_text, mut open) = (!line.contains(['(', ';', '"', '\'']), None);
        line.split_inclusive(['"', '\'', '`']).flat_map(move |stretch| {
            let is_quoted = is_text || open.is_some();
            match stretch.as_bytes() {
                [.., b'\\', _] | [] => {}
                [.., quote] => open = open.map_or(Some(*quote), |open| Some(open).filter(|open| open != quote)),
            }
            tokens(stretch).filter(move |token| is_quoted || token.starts_with(|c: char| c.is_ascii_digit()))
        })
    })
}

/// Each line without its indentation and comments. None, if the brackets do not match.
pub fn code_lines(text: &str, language: Language) -> impl Iterator<Item = &str> {
    lines::read(text, language).into_iter().flatten().map(|line| line.code)
}

/// Names to look for, as whole words.
pub struct Names(Option<AhoCorasick>);

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(AhoCorasick::new(names.into_iter().filter(|name| !name.is_empty())).ok())
    }

    pub fn occur_in(&self, text: &str) -> bool {
        let is_inner = |c: char| c.is_alphanumeric() || c == '_';
        let is_whole =
            |name: Match| !text[..name.start()].ends_with(is_inner) && !text[name.end()..].starts_with(is_inner);
        self.0.as_ref().is_none_or(|names| names.find_overlapping_iter(text).any(is_whole))
    }
}

fn is_mark(code: &str) -> bool {
    code.starts_with('@') || code.starts_with("#[")
}

impl<'a> Outline<'a> {
    fn of(text: &'a str, path: &str) -> Option<Self> {
        let language = Language::of(path).filter(|_| text.len() <= MAX_SOURCE_BYTES)?;
        let mut outline = Self { text, language, lines: lines::read(text, language)?, items: Vec::new() };
        outline.take_in(0..outline.lines.len(), None, paths::is_test_path(path), 0);
        Some(outline)
    }

    fn slice(&self, lines: Range<usize>) -> &'a str {
        let offset = |line: usize| self.lines.get(line).map_or(self.text.len(), |line| line.bytes.start);
        &self.text[offset(lines.start)..offset(lines.end)]
    }

    fn take_in(&mut self, body: Range<usize>, parent: Option<usize>, is_test_code: bool, nesting: usize) {
        for (lines, head) in self.split(body) {
            let marks: Vec<&str> = self.lines[lines.start..head].iter().map(|line| line.code).collect();
            let (role, name) = self.identify(&marks, head..lines.end);
            let is_test_code = is_test_code
                || self.language == Language::Rust && marks.iter().flat_map(|mark| tokens(mark)).any(is_test_mark);
            let members = self.members(head..lines.end).filter(|_| role == Role::Group && nesting < MAX_NESTING);
            let role = if role == Role::Group && members.is_none() { Role::Statement } else { role };
            let inner = members.clone().unwrap_or(lines.end..lines.end);
            let (text, tail) = (self.slice(lines.start..inner.start).trim(), self.slice(inner.end..lines.end).trim());
            let key = hash_of((parent.map(|parent| self.items[parent].key), text, tail));
            self.items.push(Item { key, parent, role, name, head: self.lines[head].code, text, lines, is_test_code });
            if let Some(members) = members {
                self.take_in(members, Some(self.items.len() - 1), is_test_code, nesting + 1);
            }
        }
    }

    /// The lines of each item in `body`, and its head.
    fn split(&self, body: Range<usize>) -> Vec<(Range<usize>, usize)> {
        let mut items: Vec<(Range<usize>, usize)> = Vec::new();
        let mut outermost = None;
        for at in body.clone().filter(|at| !self.lines[*at].code.is_empty()) {
            let line = &self.lines[at];
            let (depth, indent) = *outermost.get_or_insert((line.depth, line.indent));
            let is_outermost = line.depth == depth && line.indent <= indent && !line.is_in_string;
            let starts = is_outermost
                && line.code.starts_with(|c: char| c.is_alphabetic() || "_$@#'\"".contains(c))
                && !tokens(line.code).next().is_some_and(|first| among(first, CONTINUATIONS));
            match items.last_mut() {
                Some((lines, _)) if !starts => lines.end = at + 1,
                Some((lines, head))
                    if is_mark(self.lines[*head].code) && !self.lines[lines.end - 1].code.ends_with(['}', ';']) =>
                {
                    (lines.end, *head) = (at + 1, at)
                }
                last => {
                    let start = last.map_or(body.start, |(lines, _)| lines.end);
                    items.push((start..at + 1, at));
                }
            }
        }
        items
    }

    /// The lines that hold a group's members.
    fn members(&self, mut group: Range<usize>) -> Option<Range<usize>> {
        let opener = if self.language == Language::Python { ':' } else { '{' };
        let header = group.find(|at| self.lines[*at].code.ends_with(opener))?;
        let depth = self.lines.get(header + 1)?.depth;
        // The line before the first that starts further out is the one that closes the group.
        let closer = group.clone().find(|at| self.lines.get(at + 1).map_or(0, |next| next.depth) < depth);
        Some(group.start..closer.unwrap_or(group.end))
    }

    fn identify(&self, marks: &[&str], lines: Range<usize>) -> (Role, &'a str) {
        let head = self.lines[lines.start].code;
        let (declaration, sign) = declaration(head);
        let words: Vec<&str> = declaration.iter().flat_map(|part| tokens(part)).collect();
        let has = |list: &str| words.iter().any(|word| among(word, list));
        let is_marked = |list: &str| marks.iter().flat_map(|mark| tokens(mark)).any(|word| among(word, list));
        let name = words.last().copied().unwrap_or_default();
        let is_call = self.language.is_javascript() && !has("function class") && sign == '('
            || self.language == Language::Go && !has("func var const type import");
        let declares_tests = || {
            let is_test = |line: &Line| tokens(line.code).take(2).any(|word| among(word, TEST_CALLS));
            self.lines[lines.clone()].iter().any(|line| line.code.contains('(') && is_test(line))
        };
        match words.first().copied().unwrap_or_default() {
            first if among(first, "import from use package") => (Role::Import, ""),
            _ if is_call && has(SUITE_CALLS) && !has(TEST_CALLS) || head.starts_with("var _ = Describe") => {
                (Role::Group, "")
            }
            _ if is_call && !has(SETUP) && (has(TEST_CALLS) || declares_tests()) => (Role::Test, ""),
            first if among(first, "if for while try with return static") && words.len() == 1 => (Role::Statement, ""),
            first if among(first, "if for while with del") || head.starts_with("#!") => (Role::Statement, ""),
            _ if has(GROUPS) && sign != '=' && !has("def fn func function") => {
                (Role::Group, words.iter().skip_while(|word| !among(word, GROUPS)).nth(1).unwrap_or(&""))
            }
            _ if has(SETUP) || is_marked(SETUP) || is_marked("autouse Parameters") || has("pytestmark __test__") => {
                (Role::Statement, "")
            }
            _ if is_marked(TEST_MARKS) || sign == '(' && !is_call && name.to_ascii_lowercase().starts_with("test") => {
                (Role::Test, name)
            }
            "macro_rules" => (Role::Function, name),
            _ if declaration.iter().any(|part| part.contains('!')) => (Role::Test, ""),
            // Several names in one statement, or a member of something else.
            _ if among(name, "const var let") || words.len() > 1 && declaration[0].contains('.') && sign != '(' => {
                (Role::Statement, "")
            }
            _ if sign == '('
                && (words.len() == 1 || is_call || declaration[0].contains('.') && !head.ends_with('{')) =>
            {
                (Role::Statement, "")
            }
            "const" | "var" if self.language == Language::Go => (Role::Value, words.get(1).unwrap_or(&"")),
            _ if sign == '(' || has("struct enum type") => (Role::Function, name),
            _ => (Role::Value, name),
        }
    }

    /// The text with only the items that `is_kept` picks. Every line keeps its number.
    fn with(&self, is_kept: impl Fn(&Item) -> bool) -> String {
        let (mut text, mut next) = (String::new(), 0);
        for item in &self.items {
            if item.lines.start >= next && !is_kept(item) {
                text.push_str(self.slice(next..item.lines.start));
                text.extend(std::iter::repeat_n('\n', item.lines.len()));
                next = item.lines.end;
            }
        }
        text + self.slice(next..self.lines.len())
    }
}

fn is_test_mark(word: &str) -> bool {
    among(word, TEST_MARKS)
}

/// The stretches of `head` up to the name that it declares, without type arguments, a receiver or a visibility's
/// brackets, and the sign that follows.
fn declaration(head: &str) -> (Vec<&str>, char) {
    let (mut parts, mut from, mut skipped) = (Vec::new(), 0, 0usize);
    for (at, sign) in head.char_indices() {
        let is_aside =
            matches!(sign, '<' | '[') || sign == '(' && (skipped > 0 || among(head[..at].trim(), "func pub"));
        match sign {
            _ if is_aside => {
                parts.extend((skipped == 0).then(|| &head[from..at]));
                skipped += 1;
            }
            '>' | ']' | ')' if skipped > 0 => (skipped, from) = (skipped - 1, at + 1),
            '(' | '=' | '{' | ':' | ';' if skipped == 0 => {
                parts.push(&head[from..at]);
                return (parts, sign);
            }
            _ => {}
        }
    }
    parts.extend((skipped == 0).then(|| &head[from..]));
    (parts, ' ')
}
