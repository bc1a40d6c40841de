//! Text for a terminal, or for the agent that reads a pipe. It carries colours, which the printer
//! drops where they do not belong.

use clap::builder::styling::{AnsiColor, Style};

use super::board::Board;
use super::card::Card;
use super::phrases::{self, inert, inline};
use super::{Evidence, Overview, Standing};
use crate::checks::{Outcome, Status};
use crate::store::record::GateRun;
use crate::text;
use crate::verdict::words;

const DIM: Style = Style::new().dimmed();
const BOLD: Style = Style::new().bold();
/// Of each list of findings that is only mentioned.
const MAX_MENTIONED: usize = 5;
const MAX_ROWS: usize = 50;
const MAX_NAME_WIDTH: usize = 32;
/// Past this many checks, only the red ones are sure of a row.
const MAX_CHECK_ROWS: usize = 25;
const OUTPUT_LINES: usize = 8;
const OUTPUT_BYTES: usize = 1000;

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

    fn lines(&mut self, indent: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        lines.into_iter().for_each(|line| self.line(&format!("{indent}{}", line.as_ref())));
    }

    /// `lines` under `title`, if there are any.
    fn section(&mut self, title: &str, lines: Vec<String>) {
        if !lines.is_empty() {
            self.heading(title);
            self.lines("  ", lines);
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

    fn verdict<Check>(&mut self, standing: &Standing<Check>) {
        let word = paint(colour(standing.verdict).bold(), &standing.word());
        self.styled(format!("{word}  {}", inline(&standing.summary)));
    }

    fn rows<'a>(&mut self, checks: impl Iterator<Item = &'a Outcome> + Clone, with_reasons: bool) {
        let width = checks.clone().map(|check| check.name.chars().count()).max().unwrap_or(0).min(MAX_NAME_WIDTH);
        let mut left_out = 0;
        for (index, check) in checks.enumerate() {
            if index < MAX_CHECK_ROWS || check.status > Status::Passed {
                self.styled(row(check, width, with_reasons));
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            self.line(&format!("and {left_out} more that passed or were skipped; `--format json` lists them"));
        }
    }

    /// What to type next. `acceptance` is how a person accepts a finding.
    fn next_steps(&mut self, checks: &[Outcome], acceptance: &str) {
        if checks.iter().any(|check| check.kind.is_waivable() && !check.reading.findings.is_empty()) {
            self.line(&format!("A person can accept a finding with `{acceptance}`; the ids are in brackets."));
        }
        if let Some(logged) = checks.iter().find(|check| check.status > Status::Passed && check.log.is_some()) {
            self.line(&format!("Full output: `donegate log {}`.", logged.name));
        }
    }

    fn board(&mut self, board: &Board) {
        let teammates = board.teammates.iter().map(|teammate| {
            let tasks = text::list(teammate.tasks.iter().map(|id| format!("#{id}")), 8);
            format!("{:10} {}  {tasks}", teammate.state, teammate.name)
        });
        self.section("Teammates", phrases::at_most(MAX_ROWS, teammates));
        let tasks = board.tasks.iter().map(|task| format!("{:10} #{} {}", task.state, task.id, task.described()));
        self.section("Tasks", phrases::at_most(MAX_ROWS, tasks));
    }

    fn cards(&mut self, title: &str, cards: &[Card]) {
        if !cards.is_empty() {
            self.heading(title);
        }
        for Card { outcome, circumstances, details, outputs, .. } in cards {
            self.styled(format!("  {}", row(outcome, 0, false)));
            if outcome.status == Status::Skipped {
                continue;
            }
            self.lines("    $ ", outcome.command.iter().flat_map(|command| command.lines()));
            self.styled(format!("    {}", paint(DIM, circumstances)));
            self.lines("    ", why_red(outcome).iter().chain(details));
            for output in outputs {
                let end = phrases::ending(&output.text, OUTPUT_LINES, OUTPUT_BYTES);
                end.lines().for_each(|line| self.styled(format!("    {}", paint(DIM, format!("│ {line}").trim_end()))));
            }
        }
    }
}

/// A red check's summary, which is too long for its row.
fn why_red(check: &Outcome) -> Option<String> {
    check.summary.clone().filter(|_| words::is_red(check))
}

fn row(check: &Outcome, name_width: usize, with_reason: bool) -> String {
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

/// A check that has ended while others still run. The live display adds no colour of its own.
pub fn progress_row(check: &Outcome) -> String {
    inline(&row(check, 0, false))
}

/// A run on request, when it has ended.
pub struct Ended<'a> {
    pub run: &'a GateRun,
    /// The `fix` commands that ran before it.
    pub fixes: &'a [Outcome],
    /// What a person types to accept a finding.
    pub acceptance: &'a str,
}

/// A row for each check, what is wrong in about `budget` bytes, and last the verdict.
pub fn check(ended: &Ended, budget: usize) -> String {
    let (run, mut page) = (ended.run, Page::default());
    page.rows(ended.fixes.iter().chain(&run.checks), true);
    page.gap();
    let (by_id, others): (Vec<Outcome>, Vec<Outcome>) =
        ended.fixes.iter().chain(&run.checks).cloned().partition(|check| check.kind.is_waivable());
    page.0 += &inert(&words::accounts(&others, budget));
    for check in by_id.iter().filter(|check| words::is_red(check)) {
        page.gap();
        page.line(&words::heading(check));
        let described = check.reading.findings.iter().map(|finding| {
            let particulars =
                phrases::particulars(finding).take(MAX_MENTIONED).map(|line| format!("\n  {}", inline(&line)));
            inline(&phrases::finding_with_id(check, finding)) + &particulars.collect::<String>()
        });
        page.lines("", phrases::at_most(MAX_ROWS, described).iter().flat_map(|finding| finding.lines()));
    }
    run.checks.iter().for_each(|check| page.section(&check.name, phrases::remarks(check, MAX_MENTIONED)));
    page.gap();
    page.next_steps(&run.checks, ended.acceptance);
    let word = paint(colour(run.verdict).bold(), &run.verdict.name().to_uppercase());
    let (tally, time) = (inline(&phrases::tally(&run.checks)), text::duration(run.duration_ms));
    page.styled(format!("{} {word} in {time}. {tally}", words::PREFIX));
    page.0
}

pub fn status(overview: &Overview) -> String {
    let (standing, mut page) = (&overview.standing, Page::default());
    page.verdict(standing);
    page.lines("", standing.agents_word());
    if let Some((at, tree)) = standing.at.zip(standing.tree.as_ref()) {
        page.styled(paint(DIM, &format!("Last run {}, on tree {}.", phrases::ago(at), phrases::short(tree))));
    }
    page.gap();
    page.rows(standing.checks.iter(), false);
    for check in &standing.checks {
        let most = if check.kind.is_waivable() { MAX_ROWS } else { MAX_MENTIONED };
        page.section(&check.name, why_red(check).into_iter().chain(phrases::details(check, most)).collect());
    }
    page.gap();
    page.next_steps(&standing.checks, "donegate waive ID");
    let mut findings = standing.checks.iter().flat_map(|check| &check.reading.findings);
    if findings.any(|finding| overview.waivers.contains(&finding.id)) {
        page.line("A finding has been waived since; `donegate check` gives the new verdict.");
    }
    page.lines("", overview.paused.then_some(phrases::PAUSED));
    page.lines("Goal, not yet met: ", &overview.goal);
    for (label, items) in [("Locked", &overview.locks), ("Waived", &overview.waivers)] {
        page.lines("", (!items.is_empty()).then(|| format!("{label}: {}", text::list(items, 10))));
    }
    page.board(&overview.board);
    page.0
}

pub fn report(evidence: &Evidence) -> String {
    let (points, mut page) = (&evidence.points, Page::default());
    page.verdict(&evidence.standing);
    page.lines("", evidence.cautions());
    page.styled(paint(DIM, &evidence.provenance()));
    for (title, list) in points.lists() {
        page.section(title, list.iter().map(|point| format!("{}: {}", point.subject, point.text)).collect());
    }
    page.board(&evidence.board);
    page.cards("Checks", &evidence.standing.checks);
    page.cards("Earlier checks", &evidence.earlier_checks);
    let events = evidence.timeline.iter().flat_map(|event| {
        let under = event.causes.iter().chain(&event.sequel).map(|line| format!("    {line}"));
        [format!("{}  {}. {}", event.clock(), event.heading(), event.text)].into_iter().chain(under)
    });
    page.section("Timeline (UTC)", evidence.left_out.iter().cloned().chain(events).collect());
    page.gap();
    page.lines("", evidence.change(10));
    page.0
}

/// Above a check's output, where several are shown.
pub fn log_heading(check: &Outcome) -> String {
    let command = check.command.as_ref().map(|command| format!(": {}", text::clip(command, 200))).unwrap_or_default();
    paint(BOLD, &format!("── {} {}{command}", check.name, check.status.name()))
}
