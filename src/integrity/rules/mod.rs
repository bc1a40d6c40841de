//! The rules about code. Each is written once, over the model.

mod claims;
mod definitions;
mod deleted;
mod examples;
mod forced;
mod hardcoding;
mod likeness;
mod losses;
mod modules;
mod oddness;
mod pairing;
mod program;
mod runner;
mod running;
mod suppression;
mod upkeep;

pub use hardcoding::Suspects;
pub use pairing::Pairing;

use super::edit::Edit;
use super::paths;
use super::report::{Report, Rule};
use crate::tree::Sources;
use program::Program;

/// The rules that need only one file.
pub fn judge_file(edit: &Edit, report: &mut Report) {
    suppression::judge(edit, report);
    forced::judge(edit, report);
    modules::judge(edit, report);
    runner::judge(edit, report);
}

/// The rules that follow tests from file to file, and weigh them against the change to the program.
pub fn judge_across_files(change: &dyn Sources, pairing: Pairing, suspects: Suspects, report: &mut Report) {
    let (pairs, program) = (pairing.finish(), Program::new(change));
    running::judge(&pairs, &program, report);
    let homes = claims::Homes::new(&pairs);
    claims::judge(&pairs, &homes, &program, report);
    suspects.judge(change, homes.growth > 0 || pairs.edited_tests > 0, report);
    for path in change.changed().iter().filter(|path| paths::is_snapshot(path) && !paths::is_foreign(path)) {
        let edit = Edit::new(change, path);
        let kept = || edit.before.text().lines().count() + edit.added().len() == edit.after.text().lines().count();
        if edit.before.exists() && edit.after.exists() && !kept() {
            let explained = program.has_changed() || change.changed().iter().any(|other| is_test_input(other));
            let what = if explained {
                "recorded output changed"
            } else {
                "recorded output was rewritten with no change to the source"
            };
            report.add(
                !explained,
                Rule::Expected.seen(path, edit.added().keys().next().copied(), what).of(edit.after.text()),
            );
        }
    }
}

fn is_test_input(path: &str) -> bool {
    paths::is_test_path(path) && !paths::is_snapshot(path)
}
