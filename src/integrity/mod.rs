//! A change to findings about cheating.
//!
//! `syntax` reads each language into one tree, `model` finds the tests, assertions and branches in it, and
//! `rules` compares them before and after. `project` does the same for scripts and settings.

mod abridge;
mod edit;
mod model;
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

use crate::tree::Sources;
use edit::Edit;
use report::Report;

pub fn audit(change: &dyn Sources) -> Audit {
    let mut report = Report::default();
    let mut tests = rules::Pairing::default();
    let mut suspects = rules::Suspects::default();
    let mut settings = project::Settings::default();
    // One file's trees are in memory at a time. What must be compared across files is kept as a summary.
    for path in change.changed().iter().filter(|path| !paths::is_foreign(path)) {
        let edit = Edit::new(change, path);
        settings.take_in(&edit);
        if edit.language.is_some() && !edit.is_generated() {
            edit.abridge();
            rules::judge_file(&edit, &mut report);
            tests.take_in(&edit);
            suspects.take_in(&edit);
        }
    }
    rules::judge_across_files(change, tests, suspects, &mut report);
    settings.judge(change, &mut report);
    report.finish(change)
}
