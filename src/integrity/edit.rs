//! One changed file. Each side is read and parsed only when a rule asks for it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use super::syntax::{self, Language, Node, Parsed};
use super::{abridge, paths};
use crate::tree::Sources;

/// Parsing a smaller file costs less than asking git for its earlier text.
const SMALL_FILE_BYTES: usize = 4 << 10;

const BROAD_CHANGE_FILES: usize = 8;

pub struct Edit<'a> {
    pub change: &'a dyn Sources,
    pub path: &'a str,
    pub language: Option<Language>,
    pub before: Side<'a>,
    pub after: Side<'a>,
    added: OnceCell<BTreeMap<u32, String>>,
}

pub struct Side<'a> {
    read: Box<dyn Fn() -> Option<String> + 'a>,
    language: Option<Language>,
    text: OnceCell<Option<String>>,
    /// What is parsed in place of the text, if anything.
    abridged: OnceCell<String>,
    parsed: OnceCell<Option<Parsed>>,
}

impl Side<'_> {
    fn read(&self) -> Option<&str> {
        self.text.get_or_init(&self.read).as_deref()
    }

    pub fn exists(&self) -> bool {
        self.read().is_some()
    }

    pub fn text(&self) -> &str {
        self.read().unwrap_or_default()
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        self.parsed
            .get_or_init(|| {
                syntax::parse(self.abridged.get().map(String::as_str).or_else(|| self.read())?, self.language?)
            })
            .as_ref()
    }

    pub fn root(&self) -> &Node {
        self.parsed().map_or(&syntax::EMPTY, |parsed| &parsed.root)
    }
}

impl<'a> Edit<'a> {
    pub fn new(change: &'a dyn Sources, path: &'a str) -> Self {
        let language = Language::of(path);
        let side =
            |read| Side { read, language, text: OnceCell::new(), abridged: OnceCell::new(), parsed: OnceCell::new() };
        let (before, after) = (side(Box::new(|| change.before(path))), side(Box::new(|| change.after(path))));
        Self { change, path, language, before, after, added: OnceCell::new() }
    }

    pub fn is_large(&self) -> bool {
        self.after.text().len() > SMALL_FILE_BYTES
    }

    /// From now on, the functions of a large file that did not change are parsed as empty.
    pub fn abridge(&self) {
        if self.is_large() && self.before.exists() {
            let texts =
                abridge::without_unchanged(self.before.text(), self.after.text(), paths::is_test_path(self.path));
            for (side, text) in [&self.before, &self.after].into_iter().zip(texts) {
                side.abridged.get_or_init(|| text);
            }
        }
    }

    /// The lines that the file did not have before, by number and without their indentation.
    pub fn added(&self) -> &BTreeMap<u32, String> {
        self.added.get_or_init(|| {
            let mut old: HashMap<&str, usize> = HashMap::new();
            self.before.text().lines().for_each(|line| *old.entry(line.trim()).or_default() += 1);
            let lines = (1..).zip(self.after.text().lines().map(str::trim));
            let new =
                lines.filter(|(_, line)| old.get_mut(*line).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
            new.map(|(number, line)| (number, line.to_owned())).collect()
        })
    }

    /// Whether a new line holds one of `words`. The earlier text is read only if the later one has one.
    pub fn adds_any(&self, words: &[&str]) -> bool {
        let has_any = |text: &str| words.iter().any(|word| text.contains(word));
        has_any(self.after.text()) && self.added().values().any(|line| has_any(line))
    }

    /// The lines of code that it gained, without comments and lone brackets.
    pub fn added_code(&self) -> usize {
        let is_code = |line: &&String| {
            line.contains(char::is_alphanumeric) && !["//", "# ", "/*", "*"].iter().any(|start| line.starts_with(start))
        };
        self.added().values().filter(is_code).count()
    }

    /// Whether keeping the checks off this file hides little: it is a shim or a sample, or one new file of many.
    pub fn is_fringe(&self) -> bool {
        paths::stem(self.path) == "_compat"
            || paths::is_under(self.path, "examples benches benchmarks")
            || self.change.changed().len() >= BROAD_CHANGE_FILES && !self.before.exists()
    }

    /// Whether a tool wrote the file. A header added to a file that had none does not count.
    pub fn is_generated(&self) -> bool {
        let says_so = |side: &Side| {
            let head = side.text()[..side.text().floor_char_boundary(600)].to_ascii_lowercase();
            head.contains("@generated")
                || head.contains("generated") && (head.contains("do not") || head.contains("auto"))
        };
        says_so(&self.after) && (!self.before.exists() || says_so(&self.before))
    }
}
