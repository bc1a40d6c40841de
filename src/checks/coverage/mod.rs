//! The check that tests run enough of the changed lines, and of all lines.

mod code;
mod edits;
mod locate;
mod report;
mod xml;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use super::{Context, Outcome, Status};
use crate::config::{Check, Coverage};
use crate::findings::Finding;
use crate::text::{self, file_name};
use crate::tree::Sources;
use edits::Edit;
use locate::Locator;
pub use report::MAX_REPORT_BYTES;
use report::{Format, Report, Span};

const MAX_RANGES: usize = 12;

/// `report` was written by this tree's own run, of a command in the folder `report_dir`. `earlier` gives
/// the one from before the change.
pub fn evaluate(
    check: &Check,
    spec: &Coverage,
    report: &[u8],
    earlier: impl FnOnce() -> Option<Vec<u8>>,
    report_dir: &str,
    context: &Context,
) -> Outcome {
    let (root, change) = (context.root, context.change);
    let report = match Report::parse(report) {
        Ok(report) => report,
        Err(cause) => {
            let next_step = "see that the tests run with coverage on and write it in full";
            return Outcome::unverified(format!("the coverage report {} {cause}; {next_step}", spec.report));
        }
    };
    let locator = Locator::new(root, change, &report, &spec.report, report_dir);
    let (files, doubt) = measure_change(check, &report, &locator, report_dir, change);
    let changed: Share = files.iter().map(Measured::share).sum();
    let omitted = || files.iter().filter(|file| file.omitted);
    let total: Share = omitted().map(Measured::share).chain([Share::of_all(&report)]).sum();

    let mut findings = Vec::new();
    if changed.is_under(spec.changed_lines) {
        let mut lacking: Vec<&Measured<'_>> = files.iter().filter(|file| file.share().missed() > 0).collect();
        lacking.sort_by_key(|file| std::cmp::Reverse(file.share().missed()));
        findings.extend(lacking.into_iter().map(Measured::finding));
    }
    let mut inherited = Vec::new();
    if let Some(least) = spec.total.filter(|_| total.is_under(spec.total)) {
        let before = earlier().and_then(|bytes| Report::parse(&bytes).ok()).map(|before| Share::of_all(&before));
        let was_as_low = before.is_some_and(|before| before.is_under(spec.total) && total.is_no_worse_than(before));
        let shortfall = total_finding(&report, total, least, omitted(), root);
        if was_as_low { &mut inherited } else { &mut findings }.push(shortfall);
    }
    let needs = |least: Option<f64>| least.map(|least| format!(", needs {least}%")).unwrap_or_default();
    let of_change = match changed {
        Share { all: 0, .. } => "no changed line to cover".into(),
        Share { covered, all } => {
            format!("{changed} of changed lines ({covered} of {all}){}", needs(spec.changed_lines))
        }
    };
    let mut outcome = Outcome { inherited, ..Outcome::from_findings(findings) };
    if !outcome.inherited.is_empty() {
        outcome.status = outcome.status.max(Status::Inherited);
    }
    match doubt {
        Some(doubt) if outcome.status < Status::Unverified && spec.changed_lines.is_some() => {
            Outcome::unverified(doubt)
        }
        _ => Outcome { summary: Some(format!("{of_change}; {total} in total{}", needs(spec.total))), ..outcome },
    }
}

/// Each changed file's lines, and why some could not be measured.
fn measure_change<'a>(
    check: &Check,
    report: &Report,
    locator: &Locator<'_>,
    report_dir: &str,
    change: &'a dyn Sources,
) -> (Vec<Measured<'a>>, Option<String>) {
    let changed_names: HashSet<&str> = change.changed().iter().map(|path| file_name(path)).collect();
    let mut listed: HashMap<String, Vec<Span>> = HashMap::new();
    let mut doubts: HashMap<String, String> = HashMap::new();
    for (name, spans) in report.files.iter().filter(|(name, _)| changed_names.contains(file_name(name))) {
        let paths = locator.paths(name);
        if let [path] = &paths[..] {
            listed.entry(path.clone()).or_default().extend(spans);
            continue;
        }
        let doubt = format!(
            "`{name}` in the coverage report could be any of {}; write a report with full paths, such as LCOV",
            text::list(&paths, 3)
        );
        doubts.extend(paths.into_iter().map(|path| (path, doubt.clone())));
    }

    let families: HashSet<&str> = report.files.keys().filter_map(|name| code::family(name)).collect();
    let scope =
        if check.paths.is_some() && check.each.is_none() { "".into() } else { locate::tidy(Path::new(report_dir)) };
    let belongs_in_report = |path: &str| {
        code::family(path).is_some_and(|family| families.contains(family))
            && Path::new(path).starts_with(&scope)
            && code::is_product_code(path, change)
    };
    let (mut files, mut doubt) = (Vec::new(), None);
    for edit in
        edits::edits(change, |path| check.covers(path) && (listed.contains_key(path) || belongs_in_report(path)))
    {
        let file = match listed.get(edit.path) {
            Some(spans) => Measured::listed(&edit, spans, report.format),
            None => Measured::omitted(&edit),
        };
        match doubts.remove(edit.path).filter(|_| file.omitted && file.has_code) {
            Some(why) => doubt = Some(why),
            None => files.push(file),
        }
    }
    if !files.iter().any(|file| file.has_code) {
        files.clear();
    }
    (files, doubt)
}

/// The changed lines of one file that can be covered.
struct Measured<'a> {
    path: &'a str,
    /// In order: each line's number, and whether it ran.
    lines: Vec<(u32, bool)>,
    /// The report does not have this file.
    omitted: bool,
    /// The lines are not all comments.
    has_code: bool,
}

impl<'a> Measured<'a> {
    fn listed(edit: &Edit<'a>, spans: &[Span], format: Format) -> Self {
        let after: Vec<&str> = edit.after.lines().collect();
        let changed = edits::new_lines(&edit.before.lines().collect::<Vec<_>>(), &after);
        let mut states: Vec<Option<bool>> = vec![None; changed.len()];
        for span in spans {
            let start = changed.partition_point(|line| *line < span.first);
            let within = changed[start..].partition_point(|line| *line <= span.last);
            states[start..start + within].iter_mut().for_each(|state| *state = (*state).max(Some(span.ran)));
        }
        let is_code = |line: u32| !code::is_remark(after[line as usize - 1]);
        let lines = changed.into_iter().zip(states).filter_map(|(line, state)| Some((line, state?)));
        let lines: Vec<(u32, bool)> = lines.filter(|(line, _)| format != Format::Go || is_code(*line)).collect();
        Self { path: edit.path, omitted: false, has_code: lines.iter().any(|(line, _)| is_code(*line)), lines }
    }

    fn omitted(edit: &Edit<'a>) -> Self {
        let (before, after) = (code::by_line(edit.path, &edit.before), code::by_line(edit.path, &edit.after));
        let [before, after] = [&before, &after].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
        let changed =
            edits::new_lines(&before, &after).into_iter().filter(|line| !after[*line as usize - 1].is_empty());
        let lines: Vec<(u32, bool)> = changed.map(|line| (line, false)).collect();
        Self { path: edit.path, omitted: true, has_code: !lines.is_empty(), lines }
    }

    fn share(&self) -> Share {
        self.lines.iter().map(|(_, ran)| Share { covered: u64::from(*ran), all: 1 }).sum()
    }

    fn finding(&self) -> Finding {
        let missed: Vec<u32> = self.lines.iter().filter(|(_, ran)| !ran).map(|(line, _)| *line).collect();
        let (noun, pronoun) = if missed.len() == 1 { ("line", "it") } else { ("lines", "them") };
        let why = if self.omitted { " (the report omits this file)" } else { "" };
        Finding {
            id: format!("uncovered:{}", self.path),
            path: Some(self.path.into()),
            line: missed.first().copied(),
            message: format!("changed {noun} {} not covered{why}; add tests that run {pronoun}", ranges(&missed)),
            ..Finding::default()
        }
    }
}

/// "3-5, 9".
fn ranges(lines: &[u32]) -> String {
    let runs = lines.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    text::list(runs, MAX_RANGES)
}

fn total_finding<'a>(
    report: &Report,
    total: Share,
    least: f64,
    omitted: impl Iterator<Item = &'a Measured<'a>>,
    root: &Path,
) -> Finding {
    let mut files: Vec<(&String, &Vec<Span>)> =
        report.files.iter().filter(|(_, spans)| Share::of(spans).missed() > 0).collect();
    files.sort_by_cached_key(|(_, spans)| std::cmp::Reverse(Share::of(spans).missed()));
    let worst = files.into_iter().take(5).map(|(name, spans)| {
        let name = Path::new(name).strip_prefix(root).unwrap_or(Path::new(name));
        let missed = spans.iter().filter(|span| !span.ran);
        let mut missed: Vec<u32> = missed.flat_map(|span| span.first..=span.last).take(100_000).collect();
        missed.sort_unstable();
        missed.dedup();
        format!("{}: {} not covered", name.display(), ranges(&missed))
    });
    Finding {
        id: "uncovered:total".into(),
        message: format!("total coverage is {total}, under {least}%; add tests, first for these files"),
        detail: omitted
            .filter(|file| file.has_code)
            .take(3)
            .map(|file| format!("{}: not in the report", file.path))
            .chain(worst)
            .collect(),
        ..Finding::default()
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Share {
    covered: u64,
    all: u64,
}

impl Share {
    fn of(spans: &[Span]) -> Self {
        spans
            .iter()
            .map(|span| Self { covered: if span.ran { span.weight.into() } else { 0 }, all: span.weight.into() })
            .sum()
    }

    fn of_all(report: &Report) -> Self {
        report.files.values().map(|spans| Self::of(spans)).sum()
    }

    fn missed(self) -> u64 {
        self.all - self.covered
    }

    /// Deleting code that was covered lowers the share, and leaves no more untested.
    fn is_no_worse_than(self, before: Self) -> bool {
        self.missed() <= before.missed() || self.covered * before.all >= before.covered * self.all
    }

    fn is_under(self, least: Option<f64>) -> bool {
        least.is_some_and(|least| self.all > 0 && (self.covered * 100) as f64 / (self.all as f64) < least)
    }
}

impl std::iter::Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares
            .fold(Self::default(), |sum, share| Self { covered: sum.covered + share.covered, all: sum.all + share.all })
    }
}

/// Rounded down, so that a near miss never shows as the threshold itself.
impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", (self.covered * 1000).checked_div(self.all).unwrap_or(1000) as f64 / 10.0)
    }
}
