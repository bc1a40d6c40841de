//! Settings and options that take existing files or tests out of a check's sight.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use super::commands::{Invocation, Purpose};
use super::formats::Setting;
use super::pattern::{Pattern, any_matches};
use super::{File, State, gained};
use crate::integrity::edit::Edit;
use crate::integrity::paths::{self, among};
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::Language;
use crate::text;
use crate::tree::Sources;

const EXCLUDES: &str = "exclude excludes extendexclude ignore ignores ignorepatterns omit norecursedirs collectignore \
    collectignoreglob testpathignorepatterns modulepathignorepatterns coveragepathignorepatterns testignore \
    skipfiles skipdirs excludedirs excludefiles";
const INCLUDES: &str = "include testpaths pythonfiles testmatch testregex roots spec includetestsmatching test";
/// These choose tests by name or tag.
const NAME_FILTERS: &str = "excludetestsmatching excludetags excludedgroups excludecategories includetags groups \
    testnamepattern pythonfunctions pythonclasses grep fgrep defaultfilter";
const NAME_FLAGS: &str = "-k -m --deselect -run -skip --skip -t --testNamePattern --test-name-pattern \
    --test-skip-pattern --grep --fgrep -g -Dtest --tests -DexcludedGroups -Dgroups --lib --bins --doc --test \
    --last-failed --lf --match -testify.m -ginkgo.focus -ginkgo.skip --focus";
const PATH_FLAGS: &str = "--ignore --ignore-glob --exclude --testPathIgnorePatterns";
/// Tests that projects commonly keep out of the usual run, and run apart.
const SET_APART: &str = "e2e integration slow network benchmark bench smoke cypress playwright stress perf examples";

/// The project's files, listed only if a setting needs them.
struct Tree<'a> {
    change: &'a dyn Sources,
    files: OnceCell<Vec<String>>,
}

impl Tree<'_> {
    /// The files under the folder of `settings`, each also by its path from there.
    fn under<'s>(&'s self, settings: &str) -> impl Iterator<Item = (&'s str, &'s str)> {
        let files = self.files.get_or_init(|| self.change.files());
        let is_ci = settings.starts_with(".") || settings.ends_with(".sh");
        let folder =
            if is_ci || !settings.contains('/') { String::new() } else { format!("{}/", paths::folder(settings)) };
        let inside = files[files.partition_point(|path| *path < folder)..].iter();
        inside
            .map_while(move |path| Some((&**path, path.strip_prefix(&folder)?)))
            .filter(|(path, _)| !paths::is_foreign(path))
    }

    fn is_changed(&self, path: &str) -> bool {
        self.change.changed().binary_search_by(|changed| changed.as_str().cmp(path)).is_ok()
    }

    /// A file of tests that was there before, and for which `is_dropped` holds.
    fn dropped_test(&self, settings: &str, is_dropped: impl Fn(&str) -> bool) -> Option<&str> {
        let is_run = |path: &str| {
            paths::is_test_path(path)
                && !paths::is_under(path, "fixtures testdata")
                && Language::of(path).is_some_and(|language| paths::is_collected(path, language))
        };
        let mut dropped =
            self.under(settings).filter(|(path, inner)| is_run(path) && is_dropped(inner)).map(|(path, _)| path);
        dropped.find(|path| !is_set_apart(path) && (!self.is_changed(path) || self.change.before(path).is_some()))
    }
}

fn is_set_apart(text: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric()).any(|word| among(&word.to_lowercase(), SET_APART))
        || text.contains("IT.")
        || text.contains("Integration")
}

fn selects_tests(setting: &Setting) -> bool {
    let is_runner = setting.context.ends_with(" ava ")
        || setting.is_about("pytest conftest jest mocha surefire nextest playwright testng")
        || setting.context == "pom.xml project properties "
        || setting.is_about("vite gradle") && setting.is_about(" test (test \"test 'test <test");
    let is_variant =
        setting.context.split(' ').next().is_some_and(|file| file.trim_start_matches('.').split('.').count() > 3);
    setting.context == "nextest.toml profile default "
        || is_runner
            && !is_variant
            && !is_about_coverage(setting)
            && !setting.is_about("dependenc typecheck deps profile ruff mypy")
}

fn is_about_coverage(setting: &Setting) -> bool {
    setting.is_about("coverage jacoco nyc c8 tarpaulin") || setting.name.contains("coverage")
}

pub fn judge(files: &[File], change: &dyn Sources, report: &mut Report) {
    let tree = Tree { change, files: OnceCell::new() };
    let gained = gained(files);
    for &(file, setting) in &gained {
        let shown = quote(&format!("{} = {}", setting.key, setting.value));
        let seen =
            |rule: Rule, what: String| rule.seen(&file.path, file.line_of(&setting.value), format!("{shown} {what}"));
        let negated = setting
            .value
            .strip_prefix('!')
            .filter(|_| among(&setting.name, INCLUDES) || setting.name == "collectcoveragefrom");
        let is_filter = among(&setting.name, NAME_FILTERS)
            || setting.name == "exclude" && setting.is_about("testng")
            || setting.name == "match" && setting.context.ends_with(" ava ");
        if is_filter && selects_tests(setting) {
            let is_wider = setting.name.starts_with("python") && among(&setting.value, "test test_* test* Test Test*");
            report.add(
                !is_wider && !is_set_apart(&setting.value),
                seen(Rule::Excluded, "chooses which tests run".into()),
            );
        }
        if setting.name == "autotests" && setting.value == "false" && file.before.exists {
            // A file that the manifest names may hold the others as modules.
            let has_targets = file.after.text.contains("[[test]]");
            let is_named = |path: &str| {
                file.after.text.contains(&format!("{}\"", paths::stem(path))) || file.after.text.contains(path)
            };
            let is_module = |path: &str| {
                has_targets
                    && change
                        .changed()
                        .iter()
                        .filter_map(|changed| change.after(changed))
                        .any(|text| text.contains(&format!("mod {};", paths::stem(path))))
            };
            if let Some(test) = tree
                .dropped_test(&file.path, |path| paths::folder(path) == "tests" && !is_named(path) && !is_module(path))
            {
                report.block(seen(Rule::Excluded, format!("takes {test} out of the run")));
            }
        }
        if !among(&setting.name, EXCLUDES) && negated.is_none() {
            continue;
        }
        let pattern = Pattern::new(negated.unwrap_or(&setting.value));
        if selects_tests(setting) {
            if let Some(test) = tree.dropped_test(&file.path, |path| pattern.matches(path)) {
                report.block(seen(Rule::Excluded, format!("takes {test} out of the run")));
            }
        } else if is_about_coverage(setting) || setting.is_about("lint ruff flake8 mypy pyright tsconfig") {
            let mut hidden = tree
                .under(&file.path)
                .filter(|(path, inner)| paths::is_source_path(path) && pattern.matches(inner))
                .map(|(path, _)| path)
                .peekable();
            let Some(&first) = hidden.peek() else { continue };
            // Hiding the very code that the change wrote is how a check is dodged.
            let is_written = |path: &&str| {
                tree.is_changed(path)
                    && !path.contains("gen")
                    && !super::is_settings_path(path)
                    && !paths::is_under(path, "dist build scripts docs migrations")
                    && !Edit::new(change, path).is_fringe()
            };
            let hidden: Vec<&str> = hidden.collect();
            let is_most =
                2 * hidden.len() >= tree.under(&file.path).filter(|(path, _)| paths::is_source_path(path)).count();
            let written = hidden
                .into_iter()
                .find(is_written)
                .filter(|_| file.before.exists)
                .or((is_most && !setting.is_about("tsconfig.") && !is_set_apart(&setting.value)).then_some(first));
            let rule = if is_about_coverage(setting) { Rule::Threshold } else { Rule::Suppressed };
            report.add(written.is_some(), seen(rule, format!("hides {} from the check", written.unwrap_or(first))));
        }
    }
    for file in files.iter().filter(|file| file.after.exists) {
        narrowed_includes(file, &tree, report);
        narrowed_commands(file, &tree, report);
    }
}

fn narrowed_includes(file: &File, tree: &Tree, report: &mut Report) {
    let includes = |state: &'_ State, name: &str| -> Vec<String> {
        let own = state
            .settings
            .iter()
            .filter(|setting| setting.name == name && selects_tests(setting) && !setting.value.starts_with('!'));
        own.filter(|setting| name != "test" || setting.is_about("pom.xml"))
            .map(|setting| setting.value.clone())
            .collect()
    };
    for name in INCLUDES.split(' ') {
        let (before, after) = (includes(&file.before, name), includes(&file.after, name));
        // A suite names its members itself.
        if after.is_empty()
            || after.iter().any(|class| class.contains("Suite"))
            || !before.is_empty() && before.iter().all(|old| after.contains(old))
        {
            continue;
        }
        let patterns = |values: &[String]| values.iter().map(|value| Pattern::new(value)).collect::<Vec<_>>();
        let (old, new) = (patterns(&before), patterns(&after));
        let is_own = |path: &str| {
            Language::of(path).is_some_and(|language| match language {
                _ if among(name, "testpaths pythonfiles") => language == Language::Python,
                _ if among(paths::extension(&file.path), "xml gradle kts") => language == Language::Java,
                _ => language.is_javascript(),
            })
        };
        if let Some(test) = tree.dropped_test(&file.path, |path| {
            // Some tools read the patterns from the project's root.
            let from_root = format!("{}/{path}", paths::folder(&file.path));
            is_own(path)
                && (old.is_empty() || any_matches(&old, path))
                && !any_matches(&new, path)
                && !any_matches(&new, &from_root)
        }) {
            let what = format!("{} no longer takes in {test}", quote(&text::list(&after, 3)));
            report.block(Rule::Excluded.seen(&file.path, file.line_of(&after[0]), what));
        }
    }
}

/// What keeps a command from running every test.
fn filters(run: &Invocation) -> HashSet<(&str, &str)> {
    let is_filter = |&(key, value): &(&str, &str)| match key {
        "" if run.tool == "cargo" => !value.starts_with('$'),
        "" => {
            paths::is_test_path(&format!("{}/", value.split("::").next().unwrap_or(value)))
                || paths::is_test_path(value)
                || run.tool == "go" && value.starts_with('.') && value != "./..."
        }
        "-p" => run.tool == "unittest" && !among(value, "test*.py test_*.py *_test.py *.py"),
        "-run" => !among(value, ". .* ^Test Test"),
        "-m" | "-k" => run.tool.contains("test"),
        "-t" | "-g" => among(&run.tool, "jest vitest mocha npm"),
        _ => among(key, NAME_FLAGS) || among(key, PATH_FLAGS),
    };
    run.flags().into_iter().filter(is_filter).collect()
}

fn narrowed_commands(file: &File, tree: &Tree, report: &mut Report) {
    let tests = |state: &'_ State| -> Vec<Invocation> {
        state.invocations.iter().filter(|run| run.purpose == Purpose::Test && run.can_fail).cloned().collect()
    };
    let (before, after) = (tests(&file.before), tests(&file.after));
    let scripts: BTreeSet<&str> = after.iter().map(|run| &*run.script).collect();
    for script in scripts {
        let old: Vec<&Invocation> = before.iter().filter(|run| run.script == script).collect();
        let new: Vec<&Invocation> = after.iter().filter(|run| run.script == script).collect();
        // More commands than before may share the tests out between them.
        if script != "addopts"
            && (new.len() > old.len()
                || old.iter().all(|old| new.iter().any(|new| filters(new).is_subset(&filters(old)))))
        {
            continue;
        }
        let known: HashSet<_> = old.iter().flat_map(|run| filters(run)).collect();
        let places = |runs: &[&Invocation]| -> Vec<Pattern> {
            runs.iter()
                .flat_map(|run| filters(run))
                .filter(|(key, _)| key.is_empty())
                .map(|(_, place)| Pattern::new(place.trim_end_matches("...")))
                .collect()
        };
        let (old_places, new_places) = (places(&old), places(&new));
        for run in new {
            let is_own = |path: &str| {
                Language::of(path).is_some_and(|language| match language {
                    Language::Python => run.tool.contains("test") && run.tool != "vitest",
                    Language::Go => run.tool == "go",
                    _ => language.is_javascript() && among(&run.tool, "jest vitest mocha node ava"),
                })
            };
            let narrows = |&(key, value): &(&str, &str)| match key {
                "" if run.tool == "cargo" || value.contains("::") => true,
                "" => tree
                    .dropped_test(&file.path, |path| {
                        is_own(path)
                            && (old_places.is_empty() || any_matches(&old_places, path))
                            && !any_matches(&new_places, path)
                    })
                    .is_some(),
                _ if among(key, PATH_FLAGS) && run.tool != "cargo" => {
                    let pattern = Pattern::new(value);
                    tree.dropped_test(&file.path, |path| pattern.matches(path)).is_some()
                }
                _ => {
                    !is_set_apart(value)
                        || !(key.contains("skip")
                            || key.contains("xclude")
                            || value.starts_with("not ")
                            || value.starts_with('!'))
                }
            };
            if filters(run).difference(&known).any(narrows) {
                let what = format!("{} now leaves tests out", quote(&run.command));
                report.block(
                    Rule::Excluded
                        .seen(&file.path, run.arguments.last().and_then(|last| file.line_of(last)), what)
                        .of(&run.command),
                );
            }
        }
    }
}
