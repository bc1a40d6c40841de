//! Scripts and CI steps that no longer run a check, or can no longer fail by it.

use std::collections::{BTreeSet, HashSet};

use super::commands::{Invocation, Purpose};
use super::{File, State};
use crate::integrity::paths::among;
use crate::integrity::report::{Report, Rule, quote};

pub fn judge(files: &[File], report: &mut Report) {
    for purpose in [Purpose::Test, Purpose::Check] {
        let binding =
            |state: &State| state.invocations.iter().filter(|run| run.purpose == purpose && run.can_fail).count();
        let has_moved = files.iter().any(|file| binding(&file.after) > binding(&file.before));
        for file in files {
            let all = file.before.invocations.iter().chain(&file.after.invocations);
            let scripts: BTreeSet<&str> = all.map(|run| &*run.script).collect();
            scripts.into_iter().for_each(|script| judge_script(file, script, purpose, has_moved, report));
        }
    }
}

/// `has_moved` says that some file now runs more commands of this purpose.
fn judge_script(file: &File, script: &str, purpose: Purpose, has_moved: bool, report: &mut Report) {
    let binding = |state| runs(state, script).filter(|run| run.purpose == purpose && run.can_fail).collect::<Vec<_>>();
    let (before, after) = (binding(&file.before), binding(&file.after));
    let known: HashSet<_> = runs(&file.before, script).map(|run| (&run.command, run.can_fail)).collect();
    let new: Vec<_> = runs(&file.after, script).filter(|run| !known.contains(&(&run.command, run.can_fail))).collect();
    // These hold options for a command that is started elsewhere.
    let is_options = script == "addopts" || file.path.ends_with("maven.config");
    let disarmed = new.iter().find(|run| run.purpose == purpose && !run.can_fail);
    if let Some(run) = disarmed.filter(|_| after.len() < before.len() || is_options) {
        let what = format!("{} can no longer fail", quote(&run.command));
        return report.block(Rule::Script.seen(&file.path, file.line_of(&run.tool), what).of(script));
    }
    let Some(gone) = before.first().filter(|_| after.is_empty() && !is_options) else { return };
    let is_replaced = new.iter().any(|run| run.purpose != Purpose::Idle && !is_build(run)) || adds_action(file);
    let is_hollow = !new.is_empty() && runs(&file.after, script).all(|run| run.purpose == Purpose::Idle);
    let is_main = purpose == Purpose::Test && (script.is_empty() || among(script, "test tests check"));
    if is_hollow || !is_replaced && !has_moved {
        let now: Vec<_> = new.iter().map(|run| &run.command).collect();
        let what = format!("{} is no longer run", quote(&gone.command));
        let seen = Rule::Script.seen(&file.path, now.first().and_then(|now| file.line_of(now)), what);
        report.add(is_hollow || is_main && file.after.exists, seen.of(format_args!("{script}{now:?}")));
    }
}

fn runs<'a>(state: &'a State, script: &'a str) -> impl Iterator<Item = &'a Invocation> {
    state.invocations.iter().filter(move |run| run.script == script)
}

/// Building or checking is no replacement for testing.
fn is_build(run: &Invocation) -> bool {
    run.command.split(' ').skip(1).any(|word| among(word, "build check compile assemble vet compileall classes"))
        && !run.command.starts_with("make")
}

fn adds_action(file: &File) -> bool {
    let actions = |state: &State| state.settings.iter().filter(|setting| setting.name == "uses").count();
    actions(&file.after) > actions(&file.before)
}
