//! The git commands that show or rewrite files in ways of their own.

use std::rc::Rc;

use super::{Listing, Shell, Stream, UNKNOWN};
use crate::guard::effects::{Discard, Loss, Verb};
use crate::guard::paths;
use crate::guard::programs::Invocation;
use crate::guard::selection::Selection;
use crate::platform;

impl Shell<'_> {
    pub(super) fn git(&mut self, call: &Invocation) -> Stream {
        let mut selection = self.everything();
        match call.subcommand.as_deref().unwrap_or_default() {
            "rev-parse" if call.has("--show-toplevel") => return Stream::line(platform::name_from_path(self.root)),
            "rev-parse" if call.has("--git-dir --git-common-dir --absolute-git-dir") => {
                return Stream::line(platform::name_from_path(&self.root.join(".git")));
            }
            "ls-files" if call.flags.iter().all(|flag| flag.name == "-z") => {
                selection.skips_ignored = true;
                let folders = self.pathspecs_or_here(&call.operands, &mut selection);
                return Stream::line(self.list(&folders, selection));
            }
            "log" if !call.has("-p -u --patch -L") => {}
            "log" | "show" | "diff" | "cat-file" => call.operands.iter().for_each(|object| self.show_object(object)),
            "restore" if call.has("--staged") && !call.has("--worktree") => self.may_do_anything(),
            "restore" => {
                let source = call.values("--source").next().or(call.has("--staged").then_some("HEAD"));
                self.restore(source, &call.operands);
            }
            "checkout" => {
                let is_path = |word: &String| self.path(word).is_some_and(|path| path.exists());
                let revisions =
                    call.separator.unwrap_or(usize::from(call.operands.first().is_some_and(|first| !is_path(first))));
                let (revision, paths) = call.operands.split_at(revisions);
                self.restore(revision.first().map(String::as_str), paths);
                if paths.is_empty() && call.has("--force") {
                    self.discard(Loss::Tracked, &[], false);
                }
            }
            "switch" | "reset" => {
                self.may_do_anything();
                if call.has("--hard --force --discard-changes") {
                    self.discard(Loss::Tracked, &[], false);
                }
            }
            "stash" => self.stash(call),
            "add" => {
                self.may_do_anything();
                // An ignored file that is forced in shows in the next diff.
                if call.has("--force") {
                    let paths = self.pathspecs_or_here(&call.operands, &mut selection);
                    let inside = Rc::new(selection);
                    paths.iter().for_each(|path| self.touch_inside(path, Verb::Read, Some(inside.clone())));
                }
            }
            "clean" => {
                selection.skips_ignored = !call.has("-x -X");
                selection.exclude.extend(call.values("--exclude").map(String::from));
                let paths = self.pathspecs_or_here(&call.operands, &mut selection);
                if !call.has("-X") {
                    let excluded = call.values("--exclude").map(|glob| format!(":!{glob}"));
                    let here = call.operands.iter().all(|word| is_exclusion(word)).then(|| ".".to_owned());
                    let pathspecs: Vec<String> = call.operands.iter().cloned().chain(here).chain(excluded).collect();
                    self.discard(Loss::Untracked, &pathspecs, false);
                }
                let inside = Rc::new(selection);
                paths.iter().for_each(|path| self.touch_inside(path, Verb::Clean, Some(inside.clone())));
            }
            _ => {}
        }
        Stream::Unknown
    }

    /// A path, or `revision:path`, which starts at the root unless it starts with `./`.
    fn show_object(&mut self, object: &str) {
        match object.rsplit_once(':') {
            _ if is_exclusion(object) => {}
            Some((_, path)) if path.starts_with("./") || path.starts_with("../") => self.touch(path, Verb::Read),
            Some((_, path)) => self.touch(&format!("{}/{path}", platform::name_from_path(self.root)), Verb::Read),
            None => self.touch(object, Verb::Read),
        }
    }

    /// Going back to the index, to `HEAD` or to a commit named by its id undoes a change. Any other source makes one.
    fn restore(&mut self, source: Option<&str>, paths: &[String]) {
        self.may_do_anything();
        let is_id = |name: &str| name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_undo = source.is_none_or(|source| matches!(source, "HEAD" | "@") || is_id(source));
        self.touch_all(paths, if is_undo { &Verb::Restore } else { &Verb::WRITE });
        if !paths.is_empty() {
            self.discard(if source.is_some() { Loss::Tracked } else { Loss::Unstaged }, paths, false);
        }
    }

    fn stash(&mut self, call: &Invocation) {
        self.may_do_anything();
        let action = call.operands.first().filter(|_| call.separator != Some(0));
        let pathspecs = match action.map(String::as_str) {
            None => &call.operands[..],
            Some("push") => &call.operands[1..],
            Some("save") => &[],
            Some("pop" | "apply") => return self.effects.discards.retain(|discard| !discard.is_stashed),
            Some(_) => return,
        };
        self.discard(if call.has("-k --keep-index") { Loss::Unstaged } else { Loss::Tracked }, pathspecs, true);
        if call.has("-u --include-untracked -a --all") {
            self.discard(Loss::Untracked, pathspecs, true);
        }
    }

    /// With no path, or one that we cannot work out, it takes in the whole repository.
    fn discard(&mut self, loss: Loss, pathspecs: &[String], is_stashed: bool) {
        let Some(here) = self.cwd.as_ref().and_then(|cwd| paths::names(cwd, self.root, true).pop()) else { return };
        let Some(top) = here.ancestors().find(|folder| folder.join(".git").exists()) else { return };
        let (exclusions, mut wanted): (Vec<_>, Vec<_>) = pathspecs.iter().cloned().partition(|word| is_exclusion(word));
        let mut all = Selection { base: here.clone(), ..Selection::default() };
        self.pathspecs(&exclusions, &mut all);
        if wanted.is_empty() {
            wanted.push(":/".into());
        }
        let cost = here.as_os_str().len() + exclusions.iter().map(String::len).sum::<usize>();
        for pathspec in wanted {
            if !self.afford(cost) {
                return;
            }
            let (start, rest) = pathspec.strip_prefix(":/").map_or((&*here, &*pathspec), |rest| (top, rest));
            let (folders, selection) = match self.listing(rest) {
                Some(Listing { folders, selection }) => (folders, selection),
                None if rest.contains(UNKNOWN) => (vec![top.into()], all.clone().into()),
                None if rest.contains(['*', '?']) => {
                    (vec![start.into()], Selection { include: vec![rest.into()], ..all.clone() }.into())
                }
                None => (vec![platform::path_in(start, rest)], all.clone().into()),
            };
            for path in folders.iter().filter_map(|folder| paths::names(folder, self.root, false).pop()) {
                let selection = selection.clone();
                self.effects.discards.push(Discard { loss, top: top.into(), path, selection, is_stashed });
            }
        }
    }

    /// The plain paths among `pathspecs`. The globs go to `selection`.
    pub(super) fn pathspecs(&self, pathspecs: &[String], selection: &mut Selection) -> Vec<String> {
        let mut paths = Vec::new();
        for pathspec in pathspecs {
            if is_exclusion(pathspec) {
                selection
                    .exclude
                    .push(pathspec.trim_start_matches(":(exclude)").trim_start_matches([':', '!', '^']).into());
            } else if pathspec.contains(['*', '?']) {
                selection.include.push(pathspec.clone());
            } else {
                paths.push(pathspec.clone());
            }
        }
        paths
    }

    fn pathspecs_or_here(&self, pathspecs: &[String], selection: &mut Selection) -> Vec<String> {
        Some(self.pathspecs(pathspecs, selection)).filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![".".into()])
    }
}

fn is_exclusion(pathspec: &str) -> bool {
    [":!", ":^", ":(exclude)"].iter().any(|mark| pathspec.starts_with(mark))
}
