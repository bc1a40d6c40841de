//! `grep`, `rg` and `find`: which files they take in, and what they hand on.

use std::rc::Rc;

use super::{Listing, Shell, Stream, UNKNOWN};
use crate::guard::effects::Verb;
use crate::guard::programs::{Invocation, Search};
use crate::guard::selection::Selection;

impl Shell<'_> {
    pub(super) fn search(&mut self, call: &Invocation, kind: Search) -> Stream {
        let lists_all = call.has("--files");
        let has_own_pattern = !call.has("-e -f") && !lists_all;
        let (pattern, paths) = call.operands.split_at(usize::from(has_own_pattern).min(call.operands.len()));
        let is_recursive = kind != Search::Grep || call.has("-r");
        if paths.is_empty() && !is_recursive {
            return Stream::Unknown;
        }
        let patterns: Vec<&str> = pattern.iter().map(String::as_str).chain(call.values("-e")).collect();
        let mut selection = self.search_selection(call, kind);
        selection.containing = line_pattern(call, kind, &patterns);
        let mut paths = if kind == Search::Git { self.pathspecs(paths, &mut selection) } else { paths.to_vec() };
        if paths.is_empty() {
            paths.push(".".into());
        }
        let shows_lines = !lists_all && !call.has(if kind == Search::Ripgrep { "-l -c -q" } else { "-l -L -c -q" });
        let inside = (is_recursive && shows_lines).then(|| Rc::new(selection.clone()));
        for path in paths.iter().filter(|_| !lists_all) {
            match self.listing(path) {
                Some(Listing { folders, selection: listed }) if shows_lines => {
                    let matching = Rc::new(Selection { containing: selection.containing.clone(), ..(*listed).clone() });
                    folders.iter().for_each(|folder| self.record(folder, Verb::Read, Some(matching.clone())));
                }
                Some(_) => {}
                None if is_recursive => self.touch_inside(path, Verb::Read, inside.clone()),
                None => self.touch(path, Verb::ReadFile),
            }
        }
        if is_recursive && call.has("-l --files") {
            Stream::line(self.list(&paths, selection))
        } else {
            Stream::Unknown
        }
    }

    fn search_selection(&self, call: &Invocation, kind: Search) -> Selection {
        let unrestricted = call.flags.iter().filter(|flag| flag.name == "-u").count();
        let mut selection = Selection {
            include: call.values("--include").map(String::from).collect(),
            exclude: call.values("--exclude --exclude-dir").map(String::from).collect(),
            skips_hidden: kind == Search::Ripgrep && !call.has("--hidden") && unrestricted < 2,
            skips_ignored: kind != Search::Grep
                && !call.has("--no-ignore --no-ignore-vcs --no-index --no-exclude-standard -u"),
            max_depth: call.values("--max-depth").next().and_then(|depth| depth.parse().ok()),
            ..self.everything()
        };
        selection.include.extend(call.values("-t").map(|kind| format!("*.{kind}")));
        call.values("-g").for_each(|glob| selection.add_search_glob(glob));
        selection
    }

    pub(super) fn find(&mut self, call: &Invocation) -> Stream {
        let arguments = &call.arguments
            [call.arguments.iter().take_while(|word| matches!(word.as_str(), "-H" | "-L" | "-P")).count()..];
        let (folders, tests) =
            arguments.split_at(arguments.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
        let folders = if folders.is_empty() { &[".".to_owned()] } else { folders };
        let mut selection = self.everything();
        let (mut actions, mut latest) = (Vec::new(), 0);
        // Negation reaches to the end of a group, and so does the list of names that `-prune` leaves out.
        let (mut is_negated, mut groups, mut is_knowable) = (false, Vec::new(), true);
        let mut words = tests.iter();
        while let Some(word) = words.next() {
            let negates = std::mem::take(&mut is_negated) != groups.last().is_some_and(|(negates, _)| *negates);
            match word.as_str() {
                "!" | "-not" => is_negated = true,
                "(" => groups.push((negates, selection.include.len())),
                ")" => latest = groups.pop().map_or(latest, |(_, start)| start),
                "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                    latest = selection.include.len();
                    let list = if negates { &mut selection.exclude } else { &mut selection.include };
                    list.extend(words.next().map(|pattern| find_glob(pattern)));
                }
                "-prune" if words.as_slice().first().is_some_and(|next| next == "-o") => {
                    selection.exclude.extend(selection.include.drain(latest.min(selection.include.len())..));
                }
                "-maxdepth" => selection.max_depth = words.next().and_then(|depth| depth.parse().ok()),
                "-delete" => actions.push(vec!["rm".to_owned(), "{}".to_owned()]),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    actions
                        .push(words.by_ref().take_while(|word| !matches!(word.as_str(), ";" | "+")).cloned().collect());
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    words.next().into_iter().for_each(|file| self.touch(file, Verb::WRITE))
                }
                "-empty" | "-regex" | "-iregex" | "-newer" | "-mtime" | "-mmin" | "-size" | "-perm" => {
                    is_knowable = false
                }
                _ => {}
            }
        }
        let files =
            if is_knowable || !selection.include.is_empty() { self.list(folders, selection) } else { UNKNOWN.into() };
        actions.iter().for_each(|action| self.run_with(action, "{}", &files));
        if actions.is_empty() { Stream::line(files) } else { Stream::Unknown }
    }
}

/// In a pattern of `find -path`, `*` also matches `/`.
fn find_glob(pattern: &str) -> String {
    if !pattern.contains('/') {
        return pattern.into();
    }
    pattern.split('/').map(|part| if part == "*" { "**" } else { part }).collect::<Vec<_>>().join("/")
}

/// The search's patterns as one regular expression. `None` if any file may match.
fn line_pattern(call: &Invocation, kind: Search, patterns: &[&str]) -> Option<String> {
    if patterns.is_empty() || call.has("-v -f --passthru") || patterns.iter().any(|pattern| pattern.contains(UNKNOWN)) {
        return None;
    }
    let translate = |pattern: &str| match call.name.as_str() {
        name if name == "fgrep" || call.has("-F") => regex::escape(pattern),
        name if name == "egrep" || kind == Search::Ripgrep || call.has("-E -P") => pattern.into(),
        _ => from_basic(pattern),
    };
    let any = patterns.iter().flat_map(|pattern| pattern.split('\n')).map(translate).collect::<Vec<_>>().join("|");
    let (case, edge) = (if call.has("-i -S") { "(?i)" } else { "" }, if call.has("-w") { "\\b" } else { "" });
    Some(format!("{case}{edge}(?:{any}){edge}"))
}

/// In grep's basic syntax, these characters are operators only after a backslash.
fn from_basic(pattern: &str) -> String {
    let is_flipped = |c: &char| "|(){}+?".contains(*c);
    let (mut extended, mut rest) = (String::new(), pattern.chars());
    while let Some(c) = rest.next() {
        match (c == '\\').then(|| rest.next()).flatten() {
            Some(next) if is_flipped(&next) => extended.push(next),
            Some(next) => extended.extend([c, next]),
            None if is_flipped(&c) => extended.extend(['\\', c]),
            None => extended.push(c),
        }
    }
    extended
}
