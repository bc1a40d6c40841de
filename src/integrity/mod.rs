//! A change to findings about cheating.
//!
//! `syntax` reads each language into one tree, `model` finds the tests, assertions and branches in it, and
//! `rules` compares them before and after. `project` does the same for scripts and settings.

mod edit;
mod model;
mod outline;
mod paths;
mod project;
mod report;
#[cfg(test)]
mod robustness;
mod rules;
mod syntax;
mod touched;

pub use paths::{is_source_path, is_test_path};
pub use report::Audit;
pub(crate) use syntax::{Language, MAX_SOURCE_BYTES};
pub use touched::{loses_tests, only_tests_differ, touched_tests};

use crate::parallel;
use crate::tree::Sources;
use edit::Edit;
use report::Report;

/// How many files' trees are in memory at a time.
const THREADS: usize = 4;

/// What the rules found in some files, and a summary of what must be compared across files.
#[derive(Default)]
struct Reading {
    report: Report,
    tests: rules::Pairing,
    suspects: rules::Suspects,
    settings: project::Settings,
}

impl Reading {
    fn of(edit: &Edit, prepare: fn(&Edit)) -> Self {
        let mut reading = Self::default();
        reading.settings.take_in(edit);
        if edit.language.is_some() && !edit.is_generated() {
            prepare(edit);
            // First, since it parses the two sides at once.
            reading.tests.take_in(edit);
            rules::judge_file(edit, &mut reading.report);
            reading.suspects.take_in(edit);
        }
        reading
    }

    fn joined(mut self, other: Self) -> Self {
        self.report.absorb(other.report);
        self.tests.absorb(other.tests);
        self.suspects.absorb(other.suspects);
        self.settings.absorb(other.settings);
        self
    }
}

pub fn audit(change: &dyn Sources) -> Audit {
    audit_prepared(change, |edit| edit.abridge())
}

/// `prepare` is given each file of code before it is parsed.
fn audit_prepared(change: &dyn Sources, prepare: fn(&Edit)) -> Audit {
    let is_read =
        |path: &&String| !paths::is_foreign(path) && (Language::of(path).is_some() || project::is_settings_path(path));
    let paths: Vec<&String> = change.changed().iter().filter(is_read).collect();
    let readings = parallel::map(&paths, THREADS, |path| Reading::of(&Edit::new(change, path), prepare));
    let Reading { mut report, tests, suspects, settings } =
        readings.into_iter().reduce(Reading::joined).unwrap_or_default();
    rules::judge_across_files(change, tests, suspects, &mut report);
    settings.judge(change, &mut report);
    report.finish(change)
}
