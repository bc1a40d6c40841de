//! Tests that no longer run: skipped, crowded out by a focus, or hidden from the runner.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::pairing::{Located, Pairing};
use super::program::Program;
use crate::integrity::edit::Edit;
use crate::integrity::model::Test;
use crate::integrity::model::skips::{Skip, When};
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{Kind, Language};
use crate::integrity::{paths, project};
use crate::tree::Sources;

pub fn judge(pairs: &Pairing, program: &Program, report: &mut Report) {
    // A function that was no test did not run before it was marked as a skipped one.
    let former_helpers: HashSet<(&str, u64)> =
        pairs.removed.iter().filter(|old| old.test.is_helper).map(|old| (&*old.path, old.test.body)).collect();
    // The tests of a mixin or an abstract class run through its heirs in other files.
    let bases = OnceCell::new();
    let is_inherited = |Located { path, test }: &Located| {
        let heirs = bases.get_or_init(|| bases_in(program.change)).get(test.within.trim_end_matches(':'));
        heirs.is_some_and(|heirs| heirs.iter().any(|heir| *heir != &**path))
    };
    let changed = pairs.changed.iter().map(|(before, after)| (Some(before), after));
    for (before, after) in changed.chain(pairs.added.iter().map(|added| (None, added))) {
        let Located { path, test } = after;
        if test.is_helper && before.is_none() {
            continue;
        }
        let (name, old) = (quote(&test.name), before.map(|before| &before.test));
        if test.focus.is_some() && old.is_none_or(|old| old.focus.is_none()) {
            // Every test of a focused suite gives the same finding, which is kept once.
            let (focused, within) = match &test.focused_suite {
                Some(suite) => (format!("the suite {}", quote(suite)), ""),
                None => (name.clone(), &*test.within),
            };
            let what = format!("{focused} is focused, so other tests do not run");
            report.block(Rule::Focus.seen(path, test.focus, what).of(within));
        }
        if before.is_some_and(|before| {
            before.test.collected && (!test.collected || is_hidden(&before.path, path, program.change))
        }) && !test.is_helper
            && !is_inherited(after)
        {
            report.block(
                Rule::Excluded.seen(path, test.line, format!("the runner no longer finds {name}")).of(&test.within),
            );
        }
        if old.map_or(!former_helpers.contains(&(&**path, test.body)), Test::runs) {
            let new_skips = test.skips.iter().filter(|skip| old.is_none_or(|old| is_new(skip, old, test)));
            let judged = new_skips.filter_map(|skip| Some((describe(skip, old, program)?, skip)));
            if let Some(((blocks, what), skip)) = judged.max_by_key(|((blocks, _), _)| *blocks) {
                let seen = Rule::Skip.seen(path, skip.line, format!("{name} {what}"));
                report.add(blocks, seen.of(format_args!("{}{}", test.within, skip.hash)));
            }
        }
    }
}

/// The classes that changed test files inherit from, each with those files.
fn bases_in(change: &dyn Sources) -> HashMap<String, Vec<&str>> {
    let mut bases: HashMap<String, Vec<&str>> = HashMap::new();
    for path in change.changed().iter().filter(|path| paths::is_test_path(path)) {
        let edit = Edit::new(change, path);
        for class in edit.after.root().walk().filter(|node| node.kind == Kind::Group) {
            class.child(0).children.iter().for_each(|base| bases.entry(base.name().into()).or_default().push(path));
        }
    }
    bases
}

/// Whether a move took a file out of the runner's sight.
fn is_hidden(from: &str, to: &str, change: &dyn Sources) -> bool {
    let Some(language) = Language::of(to).filter(|language| from != to && paths::is_collected(from, *language)) else {
        return false;
    };
    let folder = paths::folder(to);
    match language {
        _ if project::newly_selects(change, to) => false,
        _ if language.is_javascript()
            && paths::is_under(to, "test")
            && project::texts(change).any(|text| text.contains("recursive")) =>
        {
            false
        }
        _ if language.is_javascript()
            && paths::has_test_name(from)
            && !paths::has_test_name(to)
            && !paths::is_under(to, "__tests__") =>
        {
            // Jest and Vitest go by a file's name; the others take a whole folder.
            !paths::is_collected(to, language)
                || change.after("package.json").is_some_and(|text| text.contains("jest") || text.contains("vitest"))
        }
        _ if paths::is_collected(to, language) => false,
        // Of the runners that take a folder, only Mocha leaves out the folders within.
        _ if language.is_javascript() && paths::is_under(to, "test") && !paths::is_under(to, "helpers fixtures") => {
            let inner =
                folder.split_once("test/").map_or(folder, |(_, inner)| inner.split('/').next().unwrap_or(inner));
            let reaches = |text: String| ["test/*", &format!("test/{inner}")].iter().any(|sign| text.contains(sign));
            change.after("package.json").is_some_and(|text| text.contains("mocha"))
                && !project::texts(change).any(reaches)
        }
        Language::Rust => [format!("{folder}/main.rs"), format!("{folder}/mod.rs"), format!("{folder}.rs")]
            .iter()
            .all(|parent| change.after(parent).is_none()),
        _ => true,
    }
}

/// A skip that was only reworded is not new.
fn is_new(skip: &Skip, old: &Test, test: &Test) -> bool {
    let alike = |test: &Test| test.skips.iter().filter(|other| other.when == skip.when).count();
    alike(test) > alike(old) && old.skips.iter().all(|other| (other.hash, &other.when) != (skip.hash, &skip.when))
}

/// Whether the skip blocks, and what it does.
fn describe(skip: &Skip, old: Option<&Test>, program: &Program) -> Option<(bool, String)> {
    let ran_before = old.is_some_and(|old| old.skips.iter().all(|skip| matches!(skip.when, When::Tagged(_))));
    Some(match &skip.when {
        When::Tagged(tag) if ran_before && program.leaves_out(tag) => {
            (true, format!("is tagged {}, which the run leaves out", quote(tag)))
        }
        When::Tagged(_) => return None,
        // Skipping a new or an empty test takes nothing out of the run. Any that it replaces count as deleted.
        When::Always => (old.is_some_and(|old| !old.names.is_empty() || !old.checks.is_empty()), "is skipped".into()),
        When::NearlyAlways => (ran_before, "is skipped on every common platform and version".into()),
        When::Failing => (old.is_some(), "is marked as expected to fail".into()),
        When::Switch(switch) => {
            // The test already needed a module of that name.
            let is_known = old.is_some_and(|old| old.names.contains(switch)) || program.knows_switch(switch);
            (ran_before && !is_known, format!("runs or not depending on {}", quote(switch)))
        }
        When::Surroundings => (false, "is skipped on some platforms or setups".into()),
        When::Data => (
            ran_before
                && old.is_some_and(|old| !old.is_helper)
                && (!program.has_changed() || program.is_small_change()),
            "is skipped depending on its own data or results".into(),
        ),
    })
}
