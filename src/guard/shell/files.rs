//! Programs that show, write, copy, move, delete and patch files.

use std::path::Path;
use std::rc::Rc;

use super::{Shell, Stream};
use crate::guard::effects::Verb;
use crate::guard::programs::{Invocation, Role, patch};
use crate::{host, platform, text};

impl Shell<'_> {
    pub(super) fn show(&mut self, call: &Invocation, input: &Stream) -> Stream {
        let verb = if call.has("-r --recursive") { Verb::Read } else { Verb::ReadFile };
        self.touch_all(&call.operands, &verb);
        match (call.name.as_str(), &call.operands[..]) {
            ("cat" | "sort", []) => input.clone(),
            ("cat", [file]) => self.contents(file),
            _ => Stream::Unknown,
        }
    }

    /// A count over all that `find` lists shows nothing of any one file.
    pub(super) fn measure(&mut self, files: &[String]) {
        files.iter().filter(|file| !file.starts_with(super::LISTING)).for_each(|file| self.touch(file, Verb::ReadFile));
    }

    pub(super) fn filter(&mut self, call: &Invocation, script_flags: &str) {
        // BSD's `sed -i ''` leaves an empty operand.
        let operands = call.operands.iter().map(String::as_str).filter(|operand| !operand.is_empty());
        // jq's variables and yq's subcommand stand before the script, which may well read `.env`.
        let variables = call.flags.iter().filter(|flag| matches!(flag.name.as_str(), "--arg" | "--argjson")).count();
        let is_subcommand = |word: &&str| call.name == "yq" && matches!(*word, "e" | "eval" | "eval-all");
        let mut operands = operands.skip(2 * variables).skip_while(is_subcommand);
        let own_script = if call.has(script_flags) { None } else { operands.next() };
        // Scripts can write files and start programs themselves.
        let marks: &[&str] = if call.name.ends_with("awk") { &[">", "|", "system"] } else { &["w ", "W ", "/e", "e "] };
        let mut scripts = own_script.into_iter().chain(call.values(script_flags));
        let may_act = !call.inputs.is_empty() || scripts.any(|script| marks.iter().any(|mark| script.contains(mark)));
        if may_act && !call.name.ends_with('q') {
            self.may_do_anything();
        }
        let verb = if call.has(call.program.in_place) { Verb::WRITE } else { Verb::ReadFile };
        operands.for_each(|file| self.touch(file, verb.clone()));
    }

    pub(super) fn write(&mut self, call: &Invocation, input: &Stream) {
        let verb = match call.name.as_str() {
            "tee" | "sponge" if !call.has("-a") => self.overwrite_with(input),
            _ => Verb::WRITE,
        };
        let has_mode = call.name.starts_with("ch") && call.operands.len() > 1;
        let inside = call.has("--recursive").then(|| Rc::new(self.everything()));
        let keeps = call.has("-a") || call.name == "touch" || call.name.starts_with("ch");
        for file in &call.operands[usize::from(has_mode)..] {
            if !self.effects.too_complex {
                self.keeping_content(keeps, |shell| shell.touch_inside(file, verb.clone(), inside.clone()));
            }
        }
    }

    pub(super) fn delete(&mut self, path: &str) {
        self.touch_inside(path, Verb::DELETE, Some(Rc::new(self.everything())));
    }

    /// `cp`, `mv`, `ln` and their like.
    pub(super) fn transfer(&mut self, call: &Invocation) {
        let role = call.program.role;
        let folder = call.values("-t --target-directory").next();
        let (target, sources) = match (folder, call.operands.split_last()) {
            (Some(folder), _) => (folder, &call.operands[..]),
            (None, Some((_, []))) if role == Role::Links => (".", &call.operands[..]),
            (None, Some((target, sources))) => (target.as_str(), sources),
            (None, None) => return,
        };
        let is_folder = folder.is_some()
            || target.ends_with('/')
            || sources.len() > 1
            || !call.has("-T -n") && self.path(target).is_some_and(|path| path.is_dir());
        let spares_target = call.has("-n --no-clobber --ignore-existing")
            || call.values("--update").any(|mode| mode.starts_with("none"))
            || role == Role::Links && !call.has("-f --force");
        for source in sources {
            let name = Path::new(source).file_name().map(|name| platform::name_from_path(name.as_ref()));
            let is_contents = source.ends_with("/.") || call.name == "rsync" && source.ends_with('/');
            let destination = match name.filter(|_| is_folder && !is_contents && self.listing(source).is_none()) {
                Some(name) => format!("{target}/{name}"),
                None => target.into(),
            };
            if role == Role::Links && call.has("-s") {
                let link = self.path(&destination);
                let behind = link.as_ref().and_then(|link| Some(platform::path_in(link.parent()?, source)));
                self.keeping_content(spares_target, |shell| shell.touch(&destination, Verb::WRITE));
                self.links.extend(link.zip(behind));
                continue;
            }
            // A copy under another name would be free to read.
            self.touch(source, Verb::Read);
            if role == Role::Moves {
                self.keeping_content(true, |shell| shell.delete(source));
            }
            self.keeping_content(spares_target, |shell| shell.touch(&destination, Verb::WRITE));
        }
    }

    pub(super) fn patch(&mut self, call: &Invocation, input: &Stream) {
        self.may_do_anything();
        let mut patches: Vec<Stream> = match (call.name.as_str(), &call.operands[..]) {
            ("git", files) => files.iter().filter(|file| *file != "-").map(|file| self.contents(file)).collect(),
            ("patch", [file, ..]) => return self.touch(file, Verb::WRITE),
            ("patch", []) => call.values("-i").map(|file| self.contents(file)).collect(),
            (_, texts) => texts.iter().map(Stream::line).collect(),
        };
        if patches.is_empty() {
            patches.push(input.clone());
        }
        let strip = call.values("-p").next().and_then(|count| count.parse().ok());
        for patch in patches {
            let text = self.text_of(&patch).or_else(|| match &patch {
                Stream::File(file) if file.is_file() => text::read(file).ok().map(Rc::from),
                _ => None,
            });
            let Some(text) = text.filter(|text| self.afford(text.len())) else { continue };
            for edit in host::patch::edits(&text) {
                self.touch(&platform::name_from_path(&edit.path), Verb::Change(edit.change));
            }
            patch::files(&text, strip).into_iter().for_each(|file| self.touch(file, Verb::WRITE));
        }
    }
}
