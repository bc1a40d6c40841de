//! A reading as a few lines for an agent or a person, within a budget of bytes.
//!
//! Findings with one cause form a group. Every line that could be shown has a rank, and lines are
//! taken by rank while they fit: each cause is named before any is explained at length.

use indexmap::IndexMap;

use super::excerpt::excerpt;
use super::steady::pattern;
use super::{Counts, FEEDBACK_BYTES, Finding, FindingKind, Reading};
use crate::text::clip;

/// Fewer findings than this are each shown in their own right, however alike.
const SMALLEST_GROUP: usize = 4;
/// With more causes than this, causes are told apart more coarsely.
const MANY_CAUSES: usize = 10;
/// The most findings of one group that get lines of their own.
const MAX_EXAMPLES: usize = 12;
/// The most lines of detail under a diagnostic.
const MAX_NOTES: usize = 5;
/// Room for the line that counts what is not shown.
const COUNT_BYTES: usize = 32;
/// The most room for the names in that line: of files, which each need mending, and of the rest.
const FILES_BYTES: usize = 1000;
const NAMES_BYTES: usize = 200;

/// What went wrong in one check, in at most `budget` bytes, with no final line break.
pub fn account(reading: &Reading, budget: usize) -> String {
    // Cutting keeps some room in reserve, so a budget that just holds the fullest account must not cut it.
    let fullest = compose(reading, budget.max(FEEDBACK_BYTES));
    if fullest.len() <= budget { fullest } else { compose(reading, budget) }
}

fn compose(reading: &Reading, budget: usize) -> String {
    let mut text = headline(reading);
    let (unread, known): (Vec<&Finding>, Vec<&Finding>) =
        reading.findings.iter().partition(|finding| finding.kind == FindingKind::Unread);
    let room = budget.saturating_sub(text.len());
    let part = |at: usize, room| if at == 0 { describe(&known, room) } else { quote(unread[at - 1], room) };
    let parts: Vec<String> = (0..=unread.len().min(MANY_CAUSES)).map(|at| part(at, room)).collect();
    let shares = share(room, &parts.iter().map(String::len).collect::<Vec<_>>());
    for (at, (whole, room)) in parts.into_iter().zip(shares).enumerate() {
        text += &if whole.len() <= room { whole } else { part(at, room) };
    }
    text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    text.truncate(text.floor_char_boundary(budget));
    text.trim_end().to_owned()
}

/// Divides `budget` so that those who want little get all of it, and the rest get equal parts.
pub fn share(budget: usize, wants: &[usize]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..wants.len()).collect();
    order.sort_by_key(|at| wants[*at]);
    let (mut shares, mut left) = (vec![0; wants.len()], budget);
    for (served, at) in order.into_iter().enumerate() {
        shares[at] = wants[at].min(left / (wants.len() - served));
        left -= shares[at];
    }
    shares
}

fn headline(reading: &Reading) -> String {
    let mut parts = Vec::new();
    match reading.counts {
        Some(Counts { skipped: 0, .. }) if reading.ran_no_tests() => parts.push("no tests ran".into()),
        Some(Counts { skipped, .. }) if reading.ran_no_tests() => {
            let reason = reading.skip_reason.as_ref().map(|why| format!(" ({})", clip(why, 200))).unwrap_or_default();
            parts.push(format!("no tests ran: {skipped} skipped{reason}"));
        }
        Some(counts) if counts.ran > 0 => {
            let passed = if counts.at_least { 0 } else { counts.passed };
            let all = [(counts.failed, "failed"), (passed, "passed"), (counts.skipped, "skipped")];
            let some: Vec<String> =
                all.iter().filter(|(n, _)| *n > 0).map(|(n, label)| format!("{n} {label}")).collect();
            parts.extend((!some.is_empty()).then(|| format!("tests: {}", some.join(", "))));
        }
        _ => {}
    }
    if reading.partial && !reading.findings.is_empty() {
        parts.push("these may not be all the failures".into());
    }
    if parts.is_empty() { String::new() } else { parts.join("; ") + "\n" }
}

/// Output that no reader knew, cut down further if it has to be.
fn quote(finding: &Finding, room: usize) -> String {
    let lines = excerpt(&finding.detail, room);
    if lines.is_empty() {
        format!("{}\n", clip(&finding.message, room.saturating_sub(1)))
    } else {
        lines.join("\n") + "\n"
    }
}

/// A line or two that may be shown.
struct Piece {
    rank: usize,
    group: usize,
    /// Which finding of the group, and which of its lines.
    member: usize,
    part: usize,
    text: String,
}

fn describe(findings: &[&Finding], budget: usize) -> String {
    let groups = group(findings);
    let width = (budget / groups.len().max(1) / 2).clamp(160, 500);
    let mut pieces: Vec<Piece> = Vec::new();
    for (at, members) in groups.iter().enumerate().take(budget / 16) {
        offer(at, members, width, &mut pieces);
    }
    pieces.sort_by_key(|piece| piece.rank);

    // For each group, how many lines each of its findings has been given.
    let mut given: Vec<IndexMap<usize, Vec<String>>> = vec![IndexMap::new(); groups.len()];
    let mut room = budget.saturating_sub(if groups.len() > 1 { COUNT_BYTES } else { 0 });
    for Piece { group, member, part, mut text, .. } in pieces {
        let shown = &mut given[group];
        let is_first = member == 0 && part == 0;
        let follows = shown.get(&member).map_or(0, Vec::len) == part && (is_first || !shown.is_empty());
        let reserved = 1 + if is_first && groups[group].len() > 1 { COUNT_BYTES } else { 0 };
        if is_first && group == 0 {
            text = clip(&text, room.saturating_sub(reserved)).into_owned();
        }
        if follows && text.len() + reserved <= room {
            room -= text.len() + reserved;
            shown.entry(member).or_default().push(text);
        }
    }

    let (mut text, mut left_out) = (String::new(), Vec::new());
    for (members, shown) in groups.iter().zip(&mut given) {
        shown.sort_keys();
        text.extend(shown.values().flatten().flat_map(|line| [line, "\n"]));
        let rest = members.iter().enumerate().filter(|(at, _)| !shown.contains_key(at)).map(|(_, finding)| *finding);
        if shown.is_empty() {
            left_out.extend(rest);
        } else {
            text += &count_line("  and", &rest.collect::<Vec<_>>(), " like it", &mut room);
        }
    }
    text + &count_line("and", &left_out, "", &mut room)
}

/// Findings by cause, in the order of each cause's first showing.
fn group<'a>(findings: &[&'a Finding]) -> Vec<Vec<&'a Finding>> {
    let causes: [fn(&Finding) -> String; 3] = [
        |finding| {
            let told = if finding.kind == FindingKind::Test { 3 } else { 0 };
            finding.detail.iter().take(told).chain([&finding.message]).map(|text| pattern(text)).collect()
        },
        |finding| pattern(&finding.message),
        |finding| pattern(&finding.message).split_whitespace().take(2).collect(),
    ];
    let mut groups: IndexMap<String, Vec<&Finding>> = IndexMap::new();
    for cause in causes {
        groups.clear();
        findings.iter().for_each(|finding| groups.entry(cause(finding)).or_default().push(finding));
        if groups.len() <= MANY_CAUSES {
            break;
        }
    }
    let split = |members: Vec<&'a Finding>| match members.len() {
        SMALLEST_GROUP.. => vec![members],
        _ => members.into_iter().map(|finding| vec![finding]).collect(),
    };
    groups.into_values().flat_map(split).collect()
}

/// The lines of one group's examples. A finding that says the same as an example is only named.
fn offer(group: usize, members: &[&Finding], width: usize, pieces: &mut Vec<Piece>) {
    let same = |a: &Finding, b: &Finding| {
        (&a.message, &a.expected, &a.actual) == (&b.message, &b.expected, &b.actual)
            && (a.kind != FindingKind::Test || a.detail.iter().take(3).eq(b.detail.iter().take(3)))
    };
    // In a large group, more examples would only repeat the cause.
    let most = if members.len() > 2 * MAX_EXAMPLES { 3 } else { MAX_EXAMPLES };
    let mut examples: Vec<&Finding> = Vec::new();
    for (member, finding) in members.iter().enumerate() {
        if examples.len() == most || examples.iter().any(|example| same(example, finding)) {
            continue;
        }
        let is_test = finding.kind == FindingKind::Test;
        let (first, step) = (examples.len().min(1) * 4 + examples.len(), if is_test { 1 } else { 5 });
        let lines = match (examples.is_empty(), is_test) {
            (true, true) => usize::MAX,
            (true, false) => MAX_NOTES,
            (false, true) => 3,
            (false, false) => 0,
        };
        let detail = finding.detail.iter().take(lines);
        let detail = detail.map(|line| format!("  {}", clip(line, width)));
        for (part, text) in [heading(finding, width)].into_iter().chain(detail).enumerate() {
            pieces.push(Piece { rank: first + part * step, group, member, part, text });
        }
        examples.push(finding);
    }
}

fn heading(finding: &Finding, width: usize) -> String {
    let mut text = match finding.kind {
        FindingKind::Test => {
            let place = finding.place();
            let place = place.filter(|place| !finding.id.contains(place)).map(|place| format!(" ({place})"));
            format!("{}{}\n  {}", clip(&finding.id, width), place.unwrap_or_default(), clip(&finding.message, width))
        }
        _ => located(finding, width),
    };
    for (label, value) in [("Expected", &finding.expected), ("Received", &finding.actual)] {
        text.extend(value.iter().map(|value| format!("\n  {label}: {}", clip(value, width))));
    }
    text
}

/// `path:line: message`.
fn located(finding: &Finding, width: usize) -> String {
    let place = finding.place().map(|place| place + ": ").unwrap_or_default();
    format!("{place}{}", clip(&finding.message, width))
}

/// "and 7 more", with as many of their names as there is room for.
fn count_line(start: &str, findings: &[&Finding], kind: &str, room: &mut usize) -> String {
    if findings.is_empty() {
        return String::new();
    }
    let name = |finding: &Finding| match finding.kind {
        FindingKind::Test => finding.id.clone(),
        _ => finding.place().unwrap_or_else(|| finding.id.clone()),
    };
    let are_files =
        findings.iter().all(|finding| finding.kind != FindingKind::Test && finding.line.is_none_or(|line| line == 1));
    let most = if are_files || kind.is_empty() { FILES_BYTES } else { NAMES_BYTES };
    let mut names = String::new();
    for name in findings.iter().map(|finding| name(finding)) {
        let separator = if names.is_empty() { ": " } else { ", " };
        if names.len() + separator.len() + name.len() > most.min(*room) {
            names += if names.is_empty() { "" } else { ", …" };
            break;
        }
        names = names + separator + &name;
    }
    *room = room.saturating_sub(names.len());
    format!("{start} {} more{kind}{names}\n", findings.len())
}
