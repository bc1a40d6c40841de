//! What the agent and the person are told.

use std::collections::BTreeMap;

use crate::checks::{Outcome, Status};
use crate::config::{Config, Kind, Moment};
use crate::findings::{self, FEEDBACK_BYTES, Finding, FindingKind};
use crate::text;

/// Past this many red checks, the rest are only named.
const MAX_DETAILED: usize = 5;
/// All that we say starts with this, which is how we know it when a host hands it back as a prompt.
pub const PREFIX: &str = "donegate:";

pub fn is_red(outcome: &Outcome) -> bool {
    matches!(outcome.status, Status::Failed | Status::Unverified)
}

/// What the agent hears at a session's start.
pub fn briefing(config: &Config) -> String {
    let describe = |(name, check): (&String, &crate::config::Check)| match &check.run {
        Some(run) => format!("{name} (`{}`)", text::clip(run.lines().next().unwrap_or(""), 60)),
        None => name.clone(),
    };
    let mut checks = text::list(config.checks.iter().map(describe), 6);
    if config.gate.integrity {
        checks += if checks.is_empty() {
            "that no test was skipped, weakened or special-cased"
        } else {
            "; and that no test was skipped, weakened or special-cased"
        };
    }
    format!(
        "{PREFIX} when you finish after changing files, the gate checks {checks}.\nRun `donegate check` to see its verdict early. If you cannot get it green, or need the person, run `donegate stuck \"why\"`."
    )
}

/// A failure's name in a list.
pub fn label(finding: &Finding) -> String {
    let place =
        finding.path.as_ref().map(|path| finding.line.map_or(format!("{path}: "), |line| format!("{path}:{line}: ")));
    let label = if finding.kind == FindingKind::Test {
        finding.id.clone()
    } else {
        format!("{}{}", place.unwrap_or_default(), finding.message)
    };
    text::clip(&label, 160).into_owned()
}

/// What failed before the agent began, in a line.
pub fn old_failures(outcomes: &[&Outcome]) -> Option<String> {
    let failed = outcomes.iter().filter(|outcome| outcome.status == Status::Failed);
    let (cut_short, whole): (Vec<&&Outcome>, Vec<_>) = failed.partition(|outcome| outcome.reading.partial);
    let line = |outcomes: Vec<&&Outcome>, consequence: &str| {
        let each = outcomes
            .iter()
            .map(|outcome| format!("{} ({})", outcome.name, text::list(outcome.reading.findings.iter().map(label), 3)));
        (!outcomes.is_empty())
            .then(|| format!("{PREFIX} already failing before you began: {}. {consequence}", text::list(each, 3)))
    };
    let lines = [
        line(whole, "These will not block you; mend them only if they are part of your task."),
        line(cut_short, "This ends the run early and would hide new failures, so it blocks until it is mended."),
    ];
    lines.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
}

/// The first line of a red check: its name, its command and how that ended.
pub fn heading(outcome: &Outcome) -> String {
    let mut heading =
        format!("{} {}", outcome.name, if outcome.status == Status::Unverified { "is UNVERIFIED" } else { "FAILED" });
    if let Some(command) = &outcome.command {
        let folder = outcome.dir.as_ref().map(|dir| format!(" in {dir}")).unwrap_or_default();
        heading += &format!(": `{}`{folder}", text::clip(command.lines().next().unwrap_or(""), 120));
    }
    match (&outcome.summary, outcome.exit_code) {
        (Some(summary), _) => heading += &format!(": {}", text::clip(summary, 300)),
        (None, Some(code @ 1..)) => heading += &format!(" (exit {code})"),
        _ => {}
    }
    heading
}

/// Each red check's heading and findings, within `budget` bytes.
pub fn accounts(outcomes: &[Outcome], budget: usize) -> String {
    let mut red: Vec<&Outcome> = outcomes.iter().filter(|outcome| is_red(outcome)).collect();
    red.sort_by_key(|outcome| std::cmp::Reverse(outcome.status));
    let (detailed, named) = red.split_at(red.len().min(MAX_DETAILED));
    let rest = if named.is_empty() {
        String::new()
    } else {
        format!("Also red: {}.\n", text::list(named.iter().map(|outcome| &outcome.name), 5))
    };
    let frame = |outcome: &Outcome| {
        let old = (!outcome.inherited.is_empty())
            .then(|| format!("({} left out: not yours)\n", text::count(outcome.inherited.len(), "other failure")));
        (text::clip(&heading(outcome), budget / detailed.len() * 3 / 4).into_owned(), old.unwrap_or_default())
    };
    let frames: Vec<_> = detailed.iter().map(|outcome| frame(outcome)).collect();
    let room = budget
        .saturating_sub(rest.len() + frames.iter().map(|(heading, old)| heading.len() + old.len() + 3).sum::<usize>());
    let wants: Vec<usize> = detailed.iter().map(|outcome| findings::account(&outcome.reading, room).len()).collect();
    let mut all = String::new();
    for ((outcome, (heading, old)), share) in detailed.iter().zip(frames).zip(findings::share(room, &wants)) {
        let body = findings::account(&outcome.reading, share);
        all += &format!("{heading}\n{}{}{old}\n", body.trim_end(), if body.is_empty() { "" } else { "\n" });
    }
    text::clip(&(all + &rest), budget).into_owned()
}

/// Sends the agent back. `remarks` are lines on whose the failures may be.
pub fn feedback(moment: Moment, outcomes: &[Outcome], remarks: &[String]) -> String {
    let (opening, again) = match moment {
        Moment::Task => ("the task stays open", "complete the task again"),
        Moment::Plan => ("the plan is not ready", "put the plan forward again"),
        _ => ("not done yet", "finish again"),
    };
    let mut closing: String = remarks.iter().map(|remark| format!("{}\n", text::clip(remark, 240))).collect();
    let only_unverified = super::overall(outcomes) == Status::Unverified;
    closing += &if only_unverified {
        format!("Mend this if you can, then {again}; otherwise say so.")
    } else {
        format!("Fix the cause, then {again}.")
    };
    if let Some(logged) = outcomes.iter().find(|outcome| is_red(outcome) && outcome.log.is_some()) {
        closing += &format!(" Full output: `donegate log {}`.", logged.name);
    }
    closing += " If you cannot, or need the person, run `donegate stuck \"why\"` and say so.";
    let opening = format!("{PREFIX} {opening}.\n\n");
    let body = accounts(outcomes, FEEDBACK_BYTES.saturating_sub(opening.len() + closing.len()));
    format!("{opening}{body}{closing}")
}

/// The checks that passed, each `each` check once: "test (214 passed), lint".
fn passes(outcomes: &[Outcome]) -> Vec<String> {
    let mut tests: BTreeMap<&str, u64> = BTreeMap::new();
    let mut order = Vec::new();
    for outcome in outcomes
        .iter()
        .filter(|outcome| outcome.status == Status::Passed && !matches!(outcome.kind, Kind::Integrity | Kind::Protect))
    {
        let name = outcome.check_name();
        order.extend((!tests.contains_key(name)).then_some(name));
        *tests.entry(name).or_default() +=
            outcome.reading.counts.filter(|counts| !counts.at_least).map_or(0, |counts| counts.passed);
    }
    order
        .into_iter()
        .map(|name| if tests[name] == 0 { name.to_owned() } else { format!("{name} ({} passed)", tests[name]) })
        .collect()
}

/// Our own findings end in advice for the agent, after their first clause.
pub fn without_advice(label: &str) -> &str {
    ["; ", ". "].iter().filter_map(|end| label.find(end)).min().map_or(label, |end| &label[..end])
}

/// What the person sees when a turn ends; `None` if there is nothing to say.
pub fn for_person(verdict: Status, outcomes: &[Outcome], duration_ms: u64, remarks: &[String]) -> Option<String> {
    let named = |findings: &[Finding]| text::list(findings.iter().map(label), 3);
    let to_waive = |finding: &Finding| {
        format!("{} (to accept it: `donegate waive {}`)", without_advice(&label(finding)), finding.id)
    };
    let with_ids = |findings: &[Finding]| text::list(findings.iter().map(to_waive), 3);
    let cause = |outcome: &Outcome| match (outcome.status, outcome.kind) {
        (Status::Failed, Kind::Integrity | Kind::Protect) => {
            Some(format!("{}: {}", outcome.name, with_ids(&outcome.reading.findings)))
        }
        (Status::Failed, _) => Some(format!("{} failed: {}", outcome.name, named(&outcome.reading.findings))),
        (Status::Unverified, _) => {
            Some(format!("{}: {}", outcome.name, outcome.summary.as_deref().unwrap_or("no result")))
        }
        (Status::Inherited, _) => {
            Some(format!("{} is red, but not by this change: {}", outcome.name, named(&outcome.inherited)))
        }
        _ => None,
    };
    let mut ranked: Vec<&Outcome> = outcomes.iter().collect();
    ranked.sort_by_key(|outcome| std::cmp::Reverse(outcome.status));
    let mut lines: Vec<String> = ranked.into_iter().filter_map(cause).collect();
    if lines.len() > MAX_DETAILED {
        let more = lines.split_off(MAX_DETAILED).len();
        lines.push(format!("and {}", text::count(more, "more red check")));
    }
    let passed = passes(outcomes);
    if verdict == Status::Passed && !passed.is_empty() {
        let is_cached = outcomes.iter().all(|outcome| outcome.cached || outcome.command.is_none())
            && outcomes.iter().any(|outcome| outcome.cached);
        lines.push(format!(
            "{}, {}{}",
            text::list(passed, 8),
            text::duration(duration_ms),
            if is_cached { " (cached)" } else { "" }
        ));
    }
    for outcome in outcomes {
        for (findings, heading) in [
            (&outcome.flaky, "flaky, passed on a retry"),
            (&outcome.waived, "waived"),
            (&outcome.notices, "worth a look"),
        ] {
            let labels = findings.iter().map(|finding| {
                if heading == "waived" { without_advice(&label(finding)).to_owned() } else { label(finding) }
            });
            lines.extend((!findings.is_empty()).then(|| format!("{heading}: {}", text::list(labels, 3))));
        }
    }
    lines.extend(remarks.iter().cloned());
    let capitals =
        if verdict == Status::Passed { String::new() } else { format!("{}. ", verdict.name().to_uppercase()) };
    (!lines.is_empty())
        .then(|| text::clip(&format!("{PREFIX} {capitals}{}", lines.join("\n")), FEEDBACK_BYTES).into_owned())
}

pub fn contradiction(claim: &str, verdict: Status) -> String {
    format!("The agent said \"{}\", but the record says {}.", text::clip(claim, 200), verdict.name())
}
