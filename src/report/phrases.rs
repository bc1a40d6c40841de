//! The wording that every format shares.

use std::time::{Duration, UNIX_EPOCH};

use crate::checks::{Outcome, Status};
use crate::config::Kind;
use crate::findings::{Finding, FindingKind};
use crate::{files, text};

/// `text` with nothing that a terminal would obey, or that would reorder what is shown.
pub fn inert(text: &str) -> String {
    let is_kept = |c: &char| {
        matches!(c, '\n' | '\t')
            || !(c.is_control()
                || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}'))
    };
    // Line by line, or an escape that is never closed would hide all that follows.
    let lines = text.split('\n').map(|line| anstream::adapter::strip_str(line).to_string());
    lines.collect::<Vec<_>>().join("\n").chars().filter(is_kept).collect()
}

/// [`inert`], on one line.
pub fn inline(text: &str) -> String {
    inert(text).replace(['\n', '\t'], " ")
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
        let names = text::list(checks.iter().filter(|check| check.status == status).map(|check| &check.name), 4);
        (!names.is_empty()).then(|| format!("{names} {verb}"))
    });
    match clauses.collect::<Vec<_>>().join("; ") {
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

/// "src/cart.py:12".
pub fn place(finding: &Finding) -> Option<String> {
    let path = finding.path.as_ref()?;
    Some(finding.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}")))
}

/// A finding in a line: which test or where, and what.
pub fn finding(finding: &Finding) -> String {
    let name = (finding.kind == FindingKind::Test).then(|| finding.id.clone()).or_else(|| place(finding));
    let parts: Vec<&str> =
        name.iter().chain([&finding.message]).map(String::as_str).filter(|part| !part.is_empty()).collect();
    text::clip(&parts.join(": "), 400).into_owned()
}

/// Whether a person can accept this check's findings by id.
pub fn takes_waivers(check: &Outcome) -> bool {
    matches!(check.kind, Kind::Integrity | Kind::Protect | Kind::Review)
}

/// The findings that do not count against the change, each list with its name.
pub fn asides(check: &Outcome) -> [(&'static str, &[Finding]); 4] {
    [
        ("inherited", &check.inherited),
        ("flaky", &check.flaky),
        ("waived", &check.waived),
        ("worth a look", &check.notices),
    ]
}

pub fn requirement_state(status: Status) -> &'static str {
    match status {
        Status::Passed => "met",
        Status::Failed => "not met",
        _ => "unproven",
    }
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
