//! The wording that every format shares.

use std::time::{Duration, UNIX_EPOCH};

use crate::checks::{Outcome, Requirement, Status};
use crate::findings::{Finding, FindingKind};
use crate::{files, text};

const MAX_REQUIREMENTS: usize = 100;

pub const PAUSED: &str = "The gate is paused: nothing is checked or guarded until `donegate resume`.";

/// A control character, one that reorders what is shown, or one that XML forbids.
pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` with nothing that a terminal would obey.
pub fn inert(text: &str) -> String {
    // Line by line, or an escape that is never closed would hide all that follows.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n").replace(is_unprintable, "")
}

/// The parts of `text`, each with whether it stood between backticks.
pub fn quoted_parts(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    text.split(move |c| is_paired && c == '`').zip([false, true].into_iter().cycle())
}

/// [`inert`], on one line.
pub fn inline(text: &str) -> String {
    inert(text).replace(['\n', '\t'], " ")
}

pub fn passes_by_waiver(check: &Outcome) -> bool {
    check.status == Status::Passed && !check.waived.is_empty()
}

/// "test failed; lint, types passed."
pub fn tally(checks: &[Outcome]) -> String {
    let groups = [
        (Status::Failed, "failed"),
        (Status::Unverified, "could not be verified"),
        (Status::Inherited, "failed, but not by this change"),
        (Status::Passed, "passed"),
    ];
    let clauses = groups.into_iter().filter_map(|(status, verb)| {
        let in_group = checks.iter().filter(|check| check.status == status && !passes_by_waiver(check));
        let names = text::list(in_group.map(|check| &check.name), 4);
        (!names.is_empty()).then(|| format!("{names} {verb}"))
    });
    let waived: usize = checks.iter().map(|check| check.waived.len()).sum();
    let waived = (waived > 0).then(|| format!("{} waived", text::count(waived, "finding")));
    match clauses.chain(waived).collect::<Vec<_>>().join("; ") {
        all if all.is_empty() => "No check was called for.".into(),
        all => format!("{all}."),
    }
}

/// "212 passed, 2 failed, exit 1, 3.1 s".
pub fn figures(check: &Outcome) -> String {
    let mut parts = Vec::new();
    if let Some(counts) = check.reading.counts {
        parts.push(format!("{}{} passed", if counts.at_least { "at least " } else { "" }, counts.passed));
        parts.extend((counts.failed > 0).then(|| format!("{} failed", counts.failed)));
        parts.extend((counts.skipped > 0).then(|| format!("{} skipped", counts.skipped)));
    }
    parts.extend(check.exit_code.filter(|code| *code != 0).map(|code| format!("exit {code}")));
    if check.status != Status::Skipped {
        parts.push(if check.cached { "cached".into() } else { text::duration(check.duration_ms) });
    }
    parts.join(", ")
}

/// A finding in a line: which test or where, and what.
pub fn finding(finding: &Finding) -> String {
    let name = (finding.kind == FindingKind::Test).then(|| finding.id.clone()).or_else(|| finding.place());
    let parts: Vec<&str> =
        name.iter().chain([&finding.message]).map(String::as_str).filter(|part| !part.is_empty()).collect();
    text::clip(&parts.join(": "), 400).into_owned()
}

/// [`finding`], with the id to type where a person can accept it.
pub fn finding_with_id(check: &Outcome, found: &Finding) -> String {
    let id = if check.kind.is_waivable() { format!(" [{}]", found.id) } else { String::new() };
    format!("{}{id}", finding(found))
}

/// The lines under a finding: the values that differ, and its detail.
pub fn particulars(finding: &Finding) -> impl Iterator<Item = String> {
    let values = [("expected", &finding.expected), ("actual", &finding.actual)];
    let values = values.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", value.as_ref()?)));
    values.chain(finding.detail.iter().cloned()).map(|line| text::clip(&line, 400).into_owned())
}

/// "met: the total is rounded (SPEC.md:3): cart.py:9".
pub fn requirement(requirement: &Requirement) -> String {
    let state = match requirement.status {
        Status::Passed => "met",
        Status::Failed => "not met",
        _ => "unproven",
    };
    let source = requirement.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    format!("{state}: {}{source}: {}", text::clip(&requirement.text, 300), text::clip(&requirement.proof, 300))
}

/// The agent's reason for giving up, and its claim beside the verdict.
pub fn agents_word(stuck: Option<&str>, claim: Option<&str>, verdict: Status) -> Vec<String> {
    let stuck = stuck.map(|why| format!("The agent's reason: {why}"));
    let claim = claim.map(|claim| format!("The agent said \"{claim}\", but the record says {}.", verdict.name()));
    stuck.into_iter().chain(claim).collect()
}

/// The first `most` of `lines`, and a line that counts the rest.
pub fn at_most(most: usize, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut shown: Vec<String> = lines.by_ref().take(most).collect();
    shown.extend(Some(lines.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    shown
}

/// The end of `output`, within both limits.
pub fn ending(output: &str, most_lines: usize, most_bytes: usize) -> String {
    let output = output.trim_end();
    let by_lines = output.rmatch_indices('\n').nth(most_lines - 1).map_or(0, |(at, _)| at + 1);
    let by_bytes = output.ceil_char_boundary(output.len().saturating_sub(most_bytes));
    match by_lines.max(by_bytes) {
        0 => output.to_owned(),
        start => format!("…\n{}", &output[start..]),
    }
}

/// All that a check found, line by line, with at most `most` of each sort.
pub fn details(check: &Outcome, most: usize) -> Vec<String> {
    let mut lines = at_most(most, check.reading.findings.iter().map(|found| finding_with_id(check, found)));
    lines.extend(remarks(check, most));
    lines
}

/// What does not count against the change, and the requirements, the unmet first.
pub fn remarks(check: &Outcome, most: usize) -> Vec<String> {
    let labelled = |(label, list): (&str, &[Finding])| {
        at_most(most, list.iter().map(|found| format!("{label}: {}", finding_with_id(check, found))))
    };
    let mut requirements: Vec<_> = check.requirements.iter().collect();
    requirements.sort_by_key(|requirement| std::cmp::Reverse(requirement.status));
    let requirements = at_most(most.max(MAX_REQUIREMENTS), requirements.into_iter().map(requirement));
    asides(check).into_iter().flat_map(labelled).chain(requirements).collect()
}

/// The findings that do not count against the change, each list with its name.
fn asides(check: &Outcome) -> [(&'static str, &[Finding]); 4] {
    [
        ("inherited", &check.inherited),
        ("flaky", &check.flaky),
        ("waived", &check.waived),
        ("worth a look", &check.notices),
    ]
}

/// "2026-08-14T09:30:05Z".
pub fn timestamp(ms: u64) -> String {
    const YEAR_10000_MS: u64 = 253_402_300_800_000;
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(ms.min(YEAR_10000_MS - 1))).to_string()
}

/// "3 min ago".
pub fn ago(ms: u64) -> String {
    match (files::now() / 1_000_000).saturating_sub(ms) / 1000 {
        0..60 => "just now".into(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..86_400 => format!("{} ago", text::count((seconds / 3600) as usize, "hour")),
        seconds => format!("{} ago", text::count((seconds / 86_400) as usize, "day")),
    }
}

/// The start of a hash or an id.
pub fn short(id: &str) -> &str {
    &id[..id.floor_char_boundary(8)]
}
