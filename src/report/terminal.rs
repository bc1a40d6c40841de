//! Text for a terminal, or for the agent that reads a pipe. It carries colours, which the printer
//! drops where they do not belong.

use clap::builder::styling::{AnsiColor, Style};

use super::board::Board;
use super::phrases::{self, inert, inline};
use super::{Overview, Standing};
use crate::checks::{Outcome, Status};
use crate::findings::Finding;
use crate::text;
use crate::verdict::words;

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
/// Of each list of findings that is only mentioned.
const MAX_MENTIONED: usize = 5;
const MAX_ROWS: usize = 50;
const MAX_NAME_WIDTH: usize = 32;

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", inline(text))
}

fn colour(status: Status) -> Style {
    match status {
        Status::Passed => AnsiColor::Green.on_default(),
        Status::Failed => AnsiColor::Red.on_default().bold(),
        Status::Unverified | Status::Inherited => AnsiColor::Yellow.on_default().bold(),
        Status::Skipped => DIM,
    }
}

/// Lines under construction. All that comes from outside goes through [`inert`] on its way in.
#[derive(Default)]
struct Page(String);

impl Page {
    fn styled(&mut self, line: String) {
        self.0 += line.trim_end();
        self.0.push('\n');
    }

    fn line(&mut self, line: &str) {
        self.styled(inline(line));
    }

    /// The first `most` of `lines`, and how many more there are.
    fn lines(&mut self, indent: &str, mut lines: impl Iterator<Item = String>, most: usize) {
        lines.by_ref().take(most).for_each(|line| self.line(&format!("{indent}{line}")));
        if let more @ 1.. = lines.count() {
            self.line(&format!("{indent}and {more} more"));
        }
    }

    fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    fn heading(&mut self, title: &str) {
        self.gap();
        self.styled(paint(BOLD, title));
    }

    fn verdict(&mut self, standing: &Standing) {
        let word = paint(colour(standing.verdict).bold(), &standing.word());
        self.styled(format!("{word}  {}", inline(&standing.summary)));
        standing.stuck.iter().for_each(|why| self.line(&format!("The agent's reason: {why}")));
        if let Some((claim, verdict)) = standing.claim.as_ref().zip(standing.recorded_verdict) {
            self.line(&format!("The agent said \"{claim}\", but the record says {}.", verdict.name()));
        }
    }

    fn rows(&mut self, checks: &[Outcome], with_reasons: bool) {
        let width = checks.iter().map(|check| check.name.chars().count()).max().unwrap_or(0).min(MAX_NAME_WIDTH);
        checks.iter().for_each(|check| self.styled(row(check, width, with_reasons)));
    }

    /// What did not count against the change, and the requirements.
    fn remarks(&mut self, check: &Outcome, indent: &str, most: usize) {
        for (label, list) in phrases::asides(check) {
            self.lines(indent, list.iter().map(|finding| format!("{label}: {}", phrases::finding(finding))), most);
        }
        let mut requirements: Vec<_> = check.requirements.iter().collect();
        requirements.sort_by_key(|requirement| std::cmp::Reverse(requirement.status));
        let described = requirements.into_iter().map(|requirement| {
            let source = requirement.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
            let (text, proof) = (text::clip(&requirement.text, 200), text::clip(&requirement.proof, 200));
            format!("{}: {text}{source}: {proof}", phrases::requirement_state(requirement.status))
        });
        self.lines(indent, described, most.max(MAX_ROWS));
    }

    fn board(&mut self, board: &Board) {
        if !board.teammates.is_empty() {
            self.heading("Teammates");
            let rows = board.teammates.iter().map(|teammate| {
                let tasks = text::list(teammate.tasks.iter().map(|id| format!("#{id}")), 8);
                format!("{:10} {}  {tasks}", teammate.state, teammate.name)
            });
            self.lines("  ", rows, MAX_ROWS);
        }
        if !board.tasks.is_empty() {
            self.heading("Tasks");
            let rows = board.tasks.iter().map(|task| {
                let agent = task.agent.as_ref().map(|agent| format!(" ({agent})")).unwrap_or_default();
                format!("{:10} #{} {}{agent}", task.state, task.id, text::clip(&task.subject, 100))
            });
            self.lines("  ", rows, MAX_ROWS);
        }
    }
}

/// One check in a line.
pub fn row(check: &Outcome, name_width: usize, with_reason: bool) -> String {
    let status = paint(colour(check.status), &format!("{:10}", check.status.name()));
    let summary = check.summary.as_deref().filter(|_| !words::is_red(check)).map(|summary| text::clip(summary, 200));
    let facts = [summary.unwrap_or_default().into_owned(), phrases::figures(check)];
    let facts = facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(", ");
    let reason = match (check.reason.as_str(), facts.as_str()) {
        ("", _) => String::new(),
        (reason, "") => paint(DIM, reason),
        (reason, _) if with_reason => paint(DIM, &format!(" ({reason})")),
        _ => String::new(),
    };
    format!("{status} {:name_width$}  {}{reason}", inline(&check.name), inline(&facts))
}

fn with_id(check: &Outcome, finding: &Finding) -> String {
    let id = if phrases::takes_waivers(check) { format!(" [{}]", finding.id) } else { String::new() };
    format!("{}{id}", phrases::finding(finding))
}

pub fn status(overview: &Overview) -> String {
    let (standing, mut page) = (&overview.standing, Page::default());
    page.verdict(standing);
    if let Some((at, tree)) = standing.at.zip(standing.tree.as_ref()) {
        page.styled(paint(DIM, &format!("Last run {}, on tree {}.", phrases::ago(at), phrases::short(tree))));
    }
    page.gap();
    page.rows(&standing.checks, false);
    for check in &standing.checks {
        let summary = check.summary.clone().filter(|_| words::is_red(check));
        let findings = check.reading.findings.iter().map(|finding| {
            let since = if overview.waivers.contains(&finding.id) { " (waived since)" } else { "" };
            format!("{}{since}", with_id(check, finding))
        });
        let mut details = Page::default();
        let most = if phrases::takes_waivers(check) { MAX_ROWS } else { MAX_MENTIONED };
        details.lines("  ", summary.into_iter().chain(findings), most);
        details.remarks(check, "  ", MAX_MENTIONED);
        if !details.0.is_empty() {
            page.heading(&check.name);
            page.0 += &details.0;
        }
    }
    page.gap();
    if standing.checks.iter().any(|check| phrases::takes_waivers(check) && check.status == Status::Failed) {
        page.line("To accept a finding: `donegate waive ID`, with the id in brackets.");
    }
    if let Some(logged) = standing.checks.iter().find(|check| words::is_red(check) && check.log.is_some()) {
        page.line(&format!("Full output: `donegate log {}`.", logged.name));
    }
    if overview.paused {
        page.line("The gate is paused: nothing is checked or guarded until `donegate resume`.");
    }
    overview.goal.iter().for_each(|goal| page.line(&format!("Goal, not yet met: {goal}")));
    for (label, items) in [("Locked", &overview.locks), ("Waived", &overview.waivers)] {
        if !items.is_empty() {
            page.line(&format!("{label}: {}", text::list(items, 10)));
        }
    }
    page.board(&overview.board);
    page.0
}

/// Above a check's output, where several are shown.
pub fn log_heading(check: &Outcome) -> String {
    let command = check.command.as_ref().map(|command| format!(": {}", text::clip(command, 200))).unwrap_or_default();
    paint(BOLD, &inert(&format!("── {} {}{command}", check.name, check.status.name())))
}
