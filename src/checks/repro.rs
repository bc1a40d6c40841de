//! Red before green: a bug fix needs a test that was seen to fail against the unfixed source.

use std::path::Path;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::{Attachment, Outcome, Status};
use crate::findings::{Finding, FindingKind};
use crate::tree::Sources;
use crate::{files, integrity, text};

/// A run in which new or changed tests failed while the source was as it had been.
#[derive(Debug, Serialize, Deserialize)]
struct RedRun {
    at: u64,
    failures: Vec<Finding>,
    /// The changed files that hold tests, as they were then.
    tests: Vec<(String, String)>,
    log: Option<String>,
}

const MEMORY_FILE: &str = "red-runs.jsonl";

pub fn instruction(test_check: &str) -> String {
    format!(
        "first add a test that shows the bug, and see it fail with `donegate check {test_check}`; only then change the source"
    )
}

/// `prompt` less its mentions of a bug or a fix that is already known, as in "explain the bug" or "tidy your fix".
/// They all stay if it asks for a fix, says which bug it means, or tells of more trouble.
pub fn without_back_references(prompt: &str) -> String {
    const MENTION: &str = r"(?ix)
        (?<trouble> \b(?:another|still|again)\b )
        | (?<asks> \b(?:fix|solve|resolve|debug|find|reproduce|investigate)\s+ )? (?:\bfix(?:ed|ing)\s+)?
          \b(?:the|that|this|your)\s+(?:same\s+)?
          (?: (?:bug[-\x20]?)?fix\b | bug\b (?<names> \s*[:\#] | \s+(?:in|on|with|where|when|that|which|is\s+(?:in|that))\b )? )";
    let Ok(mention) = Regex::new(MENTION) else { return prompt.into() };
    let is_news = |found: Captures| ["trouble", "asks", "names"].iter().any(|part| found.name(part).is_some());
    if mention.captures_iter(prompt).any(is_news) { prompt.into() } else { mention.replace_all(prompt, "").into() }
}

/// Whether `failure` is of a test that the change wrote or altered.
pub fn is_edited_test(change: &dyn Sources, failure: &Finding) -> bool {
    let names_it = |name: &String| {
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let id = &failure.id;
        id.match_indices(name.as_str())
            .any(|(at, _)| !id[..at].ends_with(is_part) && !id[at + name.len()..].starts_with(is_part))
    };
    match &failure.path {
        Some(path) if change.changed().contains(path) => {
            integrity::touched_tests(change, path).is_none_or(|names| names.iter().any(names_it))
        }
        Some(path) if integrity::is_test_path(path) => false,
        // The output named no file, or one that the test only passes through.
        _ => change
            .changed()
            .iter()
            .filter(|path| may_hold_tests(path))
            .any(|path| integrity::touched_tests(change, path).is_some_and(|names| names.iter().any(names_it))),
    }
}

/// Whether `failure` is of a test that the change left as it was, in a file that names one of `sources` and
/// with no other changed file in its way.
pub fn is_old_test_of(change: &dyn Sources, failure: &Finding, sources: &[String]) -> bool {
    let Some(path) = failure.path.as_ref().filter(|path| integrity::is_test_path(path)) else { return false };
    let is_named_in = |tests: String| {
        sources.iter().filter(|source| integrity::is_source_path(source)).any(|source| {
            let stem = text::file_name(source).split('.').next();
            // Go's tests need no import.
            (source.ends_with(".go") && text::folder(source) == text::folder(path))
                || tests.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).any(|word| Some(word) == stem)
        })
    };
    failure.kind == FindingKind::Test
        && !failure.related.iter().any(|frame| change.changed().contains(frame))
        && !is_edited_test(change, failure)
        && change.after(path).is_some_and(is_named_in)
}

fn may_hold_tests(path: &str) -> bool {
    integrity::is_test_path(path) || path.ends_with(".rs")
}

pub(super) fn changes_source(change: &dyn Sources, path: &str) -> bool {
    let only_tests = || {
        change
            .before(path)
            .zip(change.after(path))
            .is_some_and(|(before, after)| integrity::only_tests_differ(&before, &after, path))
    };
    integrity::is_source_path(path) && !(path.ends_with(".rs") && only_tests())
}

/// Puts `run` on record if it reproduces a bug, and says whether it does. `recent` is the part of
/// `change` that belongs to this piece of work.
pub fn note(
    memory_dir: &Path,
    change: &dyn Sources,
    recent: &dyn Sources,
    run: &Outcome,
    mask: impl Fn(&str) -> String,
) -> bool {
    if run.status != Status::Failed || recent.changed().iter().any(|path| changes_source(recent, path)) {
        return false;
    }
    let holders = change.changed().iter().filter(|path| may_hold_tests(path));
    let tests: Vec<(String, String)> =
        holders.filter_map(|path| Some((path.clone(), mask(&change.after(path)?)))).collect();
    let shows_a_bug = |finding: &&Finding| match finding.kind {
        FindingKind::Test => is_edited_test(change, finding),
        // A runner that we cannot read names no test. An error that we can read is a build's.
        FindingKind::Unread => !tests.is_empty(),
        FindingKind::Diagnostic => false,
    };
    let failures: Vec<Finding> = run.reading.findings.iter().filter(shows_a_bug).cloned().collect();
    !failures.is_empty()
        && files::append_json(
            &memory_dir.join(MEMORY_FILE),
            &RedRun { at: files::now(), failures, tests, log: run.log.clone() },
        )
        .is_ok()
}

/// Whether any of `paths` is a change to the source, which calls for a red run.
pub fn is_called_for(change: &dyn Sources, paths: &[String]) -> bool {
    paths.iter().any(|path| change.changed().contains(path) && changes_source(change, path))
}

fn red_runs(memory_dir: &Path, since: u64) -> Vec<RedRun> {
    let memory = std::fs::read(memory_dir.join(MEMORY_FILE)).unwrap_or_default();
    files::json_lines::<RedRun>(&memory).filter(|red| red.at >= since).collect()
}

pub fn has_red_run(memory_dir: &Path, since: u64) -> bool {
    !red_runs(memory_dir, since).is_empty()
}

/// Red runs before `since` have served already. `now` is the test check's runs at this gate.
pub fn evaluate(
    test_check: &str,
    memory_dir: &Path,
    since: u64,
    change: &dyn Sources,
    now: &[&Outcome],
    mask: impl Fn(&str) -> String + Sync,
) -> Outcome {
    let reds = red_runs(memory_dir, since);
    let fails_now = |id: &str| {
        now.iter().any(|run| run.reading.findings.iter().chain(&run.inherited).any(|finding| finding.id == id))
    };
    for red in reds.iter().rev() {
        let paths = red.tests.iter().map(|(path, _)| path.clone()).collect();
        let since_red = SinceRed { red, paths, change, mask: &mask };
        let is_intact = |failure: &&Finding| match failure.kind {
            FindingKind::Test => {
                !is_edited_test(&since_red, failure) && red.tests.iter().all(|(path, _)| change.after(path).is_some())
            }
            _ => red.tests.iter().all(|(path, then)| since_red.after(path).as_ref() == Some(then)),
        };
        let proven: Vec<&str> = red
            .failures
            .iter()
            .filter(is_intact)
            .filter(|failure| !fails_now(&failure.id))
            .map(|failure| if failure.kind == FindingKind::Test { &failure.id } else { "the new test" })
            .collect();
        if !proven.is_empty() {
            let logs =
                [("before the fix", red.log.clone()), ("after the fix", now.iter().find_map(|run| run.log.clone()))];
            let attachments = logs
                .into_iter()
                .filter_map(|(label, file)| Some(Attachment { label: label.into(), file: file? }))
                .collect();
            return Outcome {
                summary: Some(format!("{} failed before the fix", text::list(proven, 2))),
                attachments,
                ..Outcome::passed()
            };
        }
    }
    let fault = if reds.is_empty() {
        "no new or changed test is on record failing against the unfixed source"
    } else {
        "the test that failed before the fix has since been changed"
    };
    let detail = vec![format!(
        "Undo your source edits for a moment, see the test fail with `donegate check {test_check}`, then put the fix back."
    )];
    Outcome::from_findings(vec![Finding {
        id: "no-red-run".into(),
        message: fault.into(),
        detail,
        ..Finding::default()
    }])
}

/// The test files from the red run to now.
struct SinceRed<'a, M> {
    red: &'a RedRun,
    paths: Vec<String>,
    change: &'a dyn Sources,
    mask: &'a M,
}

impl<M: Fn(&str) -> String + Sync> Sources for SinceRed<'_, M> {
    fn changed(&self) -> &[String] {
        &self.paths
    }

    fn files(&self) -> Vec<String> {
        self.paths.clone()
    }

    fn before(&self, path: &str) -> Option<String> {
        self.red.tests.iter().find(|(held, _)| held == path).map(|(_, text)| text.clone())
    }

    fn after(&self, path: &str) -> Option<String> {
        self.change.after(path).map(|text| (self.mask)(&text))
    }
}
