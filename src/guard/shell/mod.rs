//! Follows a shell script without running it, and notes what each command would touch.
//! Every branch is taken, in order. What cannot be known stands in a word as [`UNKNOWN`].

mod files;
mod git;
mod patterns;
mod respell;
mod run;
mod search;
mod special;
mod statements;
mod syntax;
mod words;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use syntax::has_negated_pipeline;

use super::effects::{Access, Effects, Verb};
use super::selection::Selection;
use crate::host::Rewrite;
use crate::platform;

/// Text that we cannot work out. No real argument can hold it.
pub const UNKNOWN: char = '\0';
/// With a number after it, a word that stands for all the files of a [`Listing`].
const LISTING: char = '\u{1}';

const MAX_SCRIPT_BYTES: usize = 2 << 20;
/// Of substitutions, blocks, wrappers and shells, one inside another.
const MAX_DEPTH: usize = 100;
/// The most bytes that expansions and nested scripts may come to, since each can double the last.
const MAX_WORK: usize = 16 << 20;
/// Past these, globs stay as they are written, and loops drop their values.
const MAX_GLOBBED: usize = 20_000;
const MAX_ITERATIONS: usize = 2_000;
/// The system refuses a longer path.
const MAX_PATH_BYTES: usize = 4096;

pub struct Shell<'a> {
    effects: &'a mut Effects,
    root: &'a Path,
    /// `None` after a `cd` to somewhere unknown.
    cwd: Option<PathBuf>,
    /// For `cd -` and `popd`.
    earlier_folders: Vec<Option<PathBuf>>,
    variables: HashMap<String, String>,
    listings: Vec<Listing>,
    /// What the script itself has put on the disk so far.
    written: HashMap<PathBuf, Rc<str>>,
    links: HashMap<PathBuf, PathBuf>,
    /// The files that the script has asked the existence of.
    probed: BTreeSet<PathBuf>,
    /// The simple command that is being followed, and how many there have been.
    command: usize,
    commands: usize,
    depth: usize,
    work: usize,
    globs_left: usize,
    iterations_left: usize,
}

/// What a command reads on its input or prints.
#[derive(Debug, Clone, Default)]
enum Stream {
    #[default]
    Unknown,
    Text(Rc<str>),
    /// The contents of this file.
    File(PathBuf),
}

/// The files that a command such as `find` would print.
#[derive(Clone)]
struct Listing {
    folders: Vec<PathBuf>,
    selection: Rc<Selection>,
}

impl Stream {
    fn line(text: impl std::fmt::Display) -> Self {
        Self::Text(format!("{text}\n").into())
    }
}

impl<'a> Shell<'a> {
    pub fn new(effects: &'a mut Effects, cwd: PathBuf, root: &'a Path) -> Self {
        Self {
            effects,
            root,
            cwd: Some(cwd),
            earlier_folders: Vec::new(),
            variables: HashMap::new(),
            listings: Vec::new(),
            written: HashMap::new(),
            links: HashMap::new(),
            probed: BTreeSet::new(),
            command: 0,
            commands: 0,
            depth: 0,
            work: 0,
            globs_left: MAX_GLOBBED,
            iterations_left: MAX_ITERATIONS,
        }
    }

    pub fn script(&mut self, script: &str) {
        self.script_with_input(script, Stream::Unknown);
    }

    fn script_with_input(&mut self, script: &str, input: Stream) -> Stream {
        self.effects.too_complex |= script.len() > MAX_SCRIPT_BYTES;
        // Parsing is what costs most, so it is charged more.
        if !self.afford(4 * script.len()) {
            return Stream::Unknown;
        }
        if let Some(commands) = syntax::plain_commands(script) {
            return self.plain_sequence(&commands, input);
        }
        let Some((tree, source)) = syntax::parse(script) else {
            self.effects.too_complex = true;
            return Stream::Unknown;
        };
        self.effects.read_only &= !tree.root_node().has_error();
        self.statement(tree.root_node(), &source, input)
    }

    fn afford(&mut self, bytes: usize) -> bool {
        self.work = self.work.saturating_add(bytes);
        self.effects.too_complex |= self.work > MAX_WORK;
        !self.effects.too_complex
    }

    /// Every recursion goes through here, which keeps the stack small.
    fn nested<T: Default>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        self.effects.too_complex |= self.depth == MAX_DEPTH;
        if self.effects.too_complex {
            return T::default();
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// As in a process of its own, whose `cd` ends with it.
    fn apart<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let cwd = self.cwd.clone();
        let result = inner(self);
        self.cwd = cwd;
        result
    }

    fn may_do_anything(&mut self) {
        self.effects.read_only = false;
    }

    /// Where `word` leads, if we can tell.
    fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.starts_with([UNKNOWN, LISTING]) {
            return None;
        }
        let path = PathBuf::from(platform::os_string(word));
        let path = if path.is_absolute() { path } else { self.cwd.as_ref()?.join(path) };
        (path.as_os_str().len() <= MAX_PATH_BYTES).then_some(path)
    }

    fn touch(&mut self, word: &str, verb: Verb) {
        self.touch_inside(word, verb, None);
    }

    fn touch_all(&mut self, words: &[String], verb: &Verb) {
        words.iter().for_each(|word| self.touch(word, verb.clone()));
    }

    fn touch_inside(&mut self, word: &str, verb: Verb, inside: Option<Rc<Selection>>) {
        if let Some(Listing { folders, selection }) = self.listing(word) {
            // A program that we do not know may well leave most of a listing unread.
            if verb != Verb::Offer {
                folders.iter().for_each(|folder| self.record(folder, verb.clone(), Some(selection.clone())));
            }
        } else if word != "-" && !word.starts_with("/dev/") {
            self.effects.read_only &= verb.is_read() || !word.contains(UNKNOWN) && self.path(word).is_some();
            let Some(path) = self.path(word) else { return };
            if let Verb::Change(change) = &verb {
                match change {
                    Rewrite::Whole(text) => self.written.insert(path.clone(), text.as_str().into()),
                    _ => self.written.remove(&path),
                };
            }
            if let Some(target) = self.behind_new_link(&path).filter(|_| verb != Verb::DELETE) {
                self.record(&target, verb.clone(), inside.clone());
            }
            self.record(&path, verb, inside);
        }
    }

    fn record(&mut self, path: &Path, verb: Verb, inside: Option<Rc<Selection>>) {
        let text_bytes = if let Verb::Change(Rewrite::Whole(text)) = &verb { text.len() } else { 0 };
        if self.afford(path.as_os_str().len().saturating_sub(self.root.as_os_str().len()) + 8 + text_bytes) {
            // As in `[ -f .env ] || cp .env.example .env`.
            let keeps_content = verb != Verb::DELETE && self.probed.contains(path);
            let access = Access::new(path, self.root, verb, inside);
            self.effects.accesses.push(Access { command: self.command, keeps_content, ..access });
        }
    }

    /// With `keeps`, the changes that `inner` notes lose nothing of what their files hold.
    fn keeping_content(&mut self, keeps: bool, inner: impl FnOnce(&mut Self)) {
        let first = self.effects.accesses.len();
        inner(self);
        self.effects.accesses[first..].iter_mut().for_each(|access| access.keeps_content |= keeps);
    }

    fn probe(&mut self, words: &[String]) {
        let paths: Vec<PathBuf> = words.iter().filter_map(|word| self.path(word)).collect();
        self.probed.extend(paths);
    }

    fn behind_new_link(&self, path: &Path) -> Option<PathBuf> {
        let mut links = path.ancestors().take_while(|_| !self.links.is_empty());
        links.find_map(|link| Some(self.links.get(link)?.join(path.strip_prefix(link).ok()?)))
    }

    fn listing(&self, word: &str) -> Option<Listing> {
        self.listings.get(word.strip_prefix(LISTING)?.parse::<usize>().ok()?).cloned()
    }

    /// The word that stands for the files of `selection` in `folders`.
    fn list(&mut self, folders: &[String], selection: Selection) -> String {
        let folders = folders.iter().filter_map(|folder| self.path(folder)).collect();
        self.listings.push(Listing { folders, selection: Rc::new(selection) });
        format!("{LISTING}{}", self.listings.len() - 1)
    }

    /// A selection of everything, whose globs start where we stand.
    fn everything(&self) -> Selection {
        Selection { base: self.cwd.clone().unwrap_or_default(), ..Selection::default() }
    }

    fn contents(&self, word: &str) -> Stream {
        self.path(word).map_or(Stream::Unknown, Stream::File)
    }

    /// The stream's text, where the script itself spells it out.
    fn text_of(&self, stream: &Stream) -> Option<Rc<str>> {
        match stream {
            Stream::Text(text) => Some(text.clone()),
            Stream::File(path) => self.written.get(path).cloned(),
            Stream::Unknown => None,
        }
    }

    /// A write of all of `stream` over a file.
    fn overwrite_with(&self, stream: &Stream) -> Verb {
        let text = self.text_of(stream).filter(|text| !text.contains(UNKNOWN));
        text.map_or(Verb::WRITE, |text| Verb::Change(Rewrite::Whole(text.to_string())))
    }
}
