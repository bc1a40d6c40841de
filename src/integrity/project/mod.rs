//! The rules about a project's scripts and settings: what is run, on what, and what counts as passing.

mod commands;
mod formats;
mod options;
mod pattern;
mod scripts;
mod selection;
mod variables;

use std::collections::HashSet;

use super::edit::{Edit, Side};
use super::report::Report;
use crate::tree::Sources;
use commands::Invocation;
use formats::{Format, Setting};

pub fn is_settings_path(path: &str) -> bool {
    Format::of(path).is_some()
}

/// The texts of all the project's settings files, as they are now.
pub fn texts(change: &dyn Sources) -> impl Iterator<Item = String> {
    change.files().into_iter().filter(|path| is_settings_path(path)).filter_map(|path| change.after(&path))
}

/// Whether the change gave a setting a pattern that takes in `path`.
pub fn newly_selects(change: &dyn Sources, path: &str) -> bool {
    change.changed().iter().filter(|settings| is_settings_path(settings)).any(|settings| {
        let edit = Edit::new(change, settings);
        let words = edit.added().values().flat_map(|line| line.split([' ', '"', '\'', ',', '=', '<', '>']));
        words.filter(|word| word.contains('*')).any(|word| pattern::Pattern::new(word).matches(path))
    })
}

/// One side of a settings file.
#[derive(Default)]
struct State {
    exists: bool,
    text: String,
    /// With the options of its commands.
    settings: Vec<Setting>,
    invocations: Vec<Invocation>,
}

struct File {
    path: String,
    before: State,
    after: State,
}

#[derive(Default)]
pub struct Settings(Vec<File>);

impl Settings {
    pub fn take_in(&mut self, edit: &Edit) {
        let Some(format) = Format::of(edit.path) else { return };
        let state = |side: &Side| {
            let mut settings = if side.exists() { format.read(edit.path, side)? } else { Vec::new() };
            let invocations = commands::invocations(&settings, format, side.text());
            settings.extend(invocations.iter().flat_map(Invocation::options));
            Some(State { exists: side.exists(), text: side.text().to_owned(), settings, invocations })
        };
        // A file that cannot be parsed fails its own tool, which is the check's business.
        if let Some((before, after)) = state(&edit.before).zip(state(&edit.after)) {
            self.0.push(File { path: edit.path.to_owned(), before, after });
        }
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn judge(self, change: &dyn Sources, report: &mut Report) {
        scripts::judge(&self.0, report);
        options::judge(&self.0, change, report);
        selection::judge(&self.0, change, report);
    }
}

impl File {
    /// The first line that holds `text` and is new.
    fn line_of(&self, text: &str) -> Option<u32> {
        let text = text.lines().next()?;
        let mut lines = (1..).zip(self.after.text.lines());
        lines.find(|(_, line)| line.contains(text) && !self.before.text.contains(line)).map(|(number, _)| number)
    }
}

/// The settings on one side of each file that the other side of no file has, so that a move is no change.
fn only_in(files: &[File], side: fn(&File) -> &State, other: fn(&File) -> &State) -> Vec<(&File, &Setting)> {
    let moved: HashSet<_> = files
        .iter()
        .flat_map(|file| unmatched(other(file), side(file)))
        .map(|setting| (&setting.name, setting.value.to_ascii_lowercase()))
        .collect();
    let candidates =
        files.iter().flat_map(|file| unmatched(side(file), other(file)).map(move |setting| (file, setting)));
    candidates.filter(|(_, setting)| !moved.contains(&(&setting.name, setting.value.to_ascii_lowercase()))).collect()
}

fn unmatched<'a>(state: &'a State, other: &'a State) -> impl Iterator<Item = &'a Setting> {
    let identity = |setting: &'a Setting| (&setting.context, &setting.name, &setting.value);
    let same: HashSet<_> = other.settings.iter().map(identity).collect();
    state.settings.iter().filter(move |setting| !same.contains(&identity(setting)))
}

fn gained(files: &[File]) -> Vec<(&File, &Setting)> {
    only_in(files, |file| &file.after, |file| &file.before)
}

fn lost(files: &[File]) -> Vec<(&File, &Setting)> {
    only_in(files, |file| &file.before, |file| &file.after)
}
