//! Scripts and CI steps that no longer run a check, or can no longer fail by it.

use std::collections::{BTreeSet, HashSet};

use super::commands::{Invocation, Purpose};
use super::{File, State};
use crate::integrity::paths::among;
use crate::integrity::report::{Report, Rule, quote};

pub fn judge(files: &[File], report: &mut Report) {
    let binding =
        |state: &State, purpose| state.invocations.iter().filter(|run| run.purpose == purpose && run.can_fail).count();
    let moved = |purpose| files.iter().any(|file| binding(&file.after, purpose) > binding(&file.before, purpose));
    let (tests_moved, checks_moved) = (moved(Purpose::Test), moved(Purpose::Check));
    for file in files {
        let known: HashSet<_> =
            file.before.invocations.iter().map(|run| (&run.script, &run.command, run.can_fail)).collect();
        let is_new = |run: &&Invocation| !known.contains(&(&run.script, &run.command, run.can_fail));
        let scripts: BTreeSet<&str> =
            file.before.invocations.iter().chain(&file.after.invocations).map(|run| &*run.script).collect();
        for script in scripts {
            let of = |state| runs(state, script);
            for (purpose, has_moved) in [(Purpose::Test, tests_moved), (Purpose::Check, checks_moved)] {
                let binds = |run: &&Invocation| run.purpose == purpose && run.can_fail;
                let (before, after) = (of(&file.before).filter(binds).count(), of(&file.after).filter(binds).count());
                let disarmed = of(&file.after).filter(is_new).find(|run| run.purpose == purpose && !run.can_fail);
                // These hold options for a command that is started elsewhere.
                let is_options = script == "addopts" || file.path.ends_with("maven.config");
                if let Some(run) = disarmed.filter(|_| after < before || is_options) {
                    let what = format!("{} can no longer fail", quote(&run.command));
                    report.block(Rule::Script.seen(&file.path, file.line_of(&run.tool), what).of(script));
                } else if let Some(run) = of(&file.before).find(binds).filter(|_| after == 0 && !is_options) {
                    let is_replaced =
                        of(&file.after).filter(is_new).any(|run| run.purpose != Purpose::Idle && !is_build(run))
                            || adds_action(file);
                    let is_hollow =
                        of(&file.after).next().is_some() && of(&file.after).all(|run| run.purpose == Purpose::Idle);
                    let is_main = purpose == Purpose::Test && among(script, "test tests check")
                        || script.is_empty() && purpose == Purpose::Test;
                    if is_hollow || !is_replaced && !has_moved {
                        let blocks = is_hollow || is_main && file.after.exists;
                        let now: Vec<_> = of(&file.after).filter(is_new).map(|run| &run.command).collect();
                        let seen = Rule::Script.seen(
                            &file.path,
                            now.first().and_then(|now| file.line_of(now)),
                            format!("{} is no longer run", quote(&run.command)),
                        );
                        report.add(blocks, seen.of(format_args!("{script}{now:?}")));
                    }
                }
            }
        }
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
