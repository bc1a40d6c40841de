//! Integrity by outcomes: a test that ran before and no longer does, or that failed and was then
//! edited, is evidence however that was spelled.

use super::{Outcome, repro};
use crate::findings::{Finding, FindingKind};
use crate::integrity::{self, Audit};
use crate::text;
use crate::tree::Sources;

/// Compares one check's runs before and after `change`. `has_failed` says that it failed in between.
pub fn compare(before: &Outcome, now: &Outcome, has_failed: bool, change: &dyn Sources) -> Audit {
    let mut audit = Audit::default();
    let whole_counts = |run: &Outcome| run.reading.counts.filter(|_| !run.reading.partial);
    let Some((then, counts)) = whole_counts(before).zip(whole_counts(now)) else { return audit };
    let source_changed = || change.changed().iter().any(|path| repro::changes_source(change, path));
    let finding = |rule: &str, subject: &str, message: String| Finding {
        id: format!("{rule}-{}", text::fingerprint(format!("{} {subject}", now.name), 6)),
        message,
        ..Finding::default()
    };

    if counts.ran < then.ran && !counts.at_least && !then.at_least {
        let lost = text::count((then.ran - counts.ran) as usize, "test");
        let newly_skipped: Vec<&String> =
            now.reading.skipped.iter().filter(|id| !before.reading.skipped.contains(id)).collect();
        let named =
            if newly_skipped.is_empty() { String::new() } else { format!(" ({})", text::list(newly_skipped, 3)) };
        let is_skipping = counts.skipped > then.skipped;
        let how = if is_skipping { "now skipped" } else { "no longer run" };
        let lost = finding(
            "lost",
            &format!("{then:?} {counts:?}"),
            format!("`{}`: {lost} that ran before, {how}{named}. Let every test run, and fix the code", now.name),
        );
        // Tests that are generated from the source come and go with it, and the syntax rules judge deleted ones.
        let is_unexplained = || {
            (has_failed || !source_changed())
                && !change.changed().iter().any(|path| integrity::loses_tests(change, path))
        };
        if is_skipping || is_unexplained() { &mut audit.blocking } else { &mut audit.notices }.push(lost);
    }

    let still_fails =
        |test: &Finding| now.reading.findings.iter().chain(&now.inherited).any(|other| other.id == test.id);
    let mended = before.reading.findings.iter().filter(|test| test.kind == FindingKind::Test && !still_fails(test));
    for test in mended.filter(|test| repro::is_edited_test(change, test)) {
        let content = test.path.as_ref().and_then(|path| change.after(path)).unwrap_or_default();
        let message = format!("{} failed, and passes now that the test itself was edited", test.id);
        let edited = Finding {
            path: test.path.clone(),
            line: test.line,
            ..finding("edited", &format!("{} {content}", test.id), message)
        };
        match source_changed() {
            true => audit.notices.push(edited),
            false => audit
                .blocking
                .push(Finding { message: edited.message + ". Fix the code, or say why the test was wrong", ..edited }),
        }
    }
    audit
}
