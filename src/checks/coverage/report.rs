//! Coverage reports of any format, read into one shape.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::xml;
use crate::text;

pub const MAX_REPORT_BYTES: usize = 512 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Lcov,
    Cobertura,
    Jacoco,
    Go,
}

/// Lines that are measured as one: a single line or, in Go, a block of statements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Span {
    pub first: u32,
    pub last: u32,
    /// Its share of the total: one line, or the block's statements.
    pub weight: u32,
    pub ran: bool,
}

impl Span {
    pub fn line(number: u32, ran: bool) -> Self {
        Self { first: number, last: number, weight: 1, ran }
    }
}

#[derive(Debug)]
pub(super) struct Report {
    pub format: Format,
    /// Cobertura's folders, which its file names start from.
    pub sources: Vec<String>,
    /// By the name that the report gives, with `/` between folders.
    pub files: IndexMap<String, Vec<Span>>,
}

impl Report {
    /// The error completes "the report …".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > MAX_REPORT_BYTES {
            return Err(format!("is over the limit of {} MiB", MAX_REPORT_BYTES >> 20));
        }
        let text = text::decode(bytes);
        let mut report = match text.trim_start() {
            "" => return Err("is empty".into()),
            start if start.starts_with('<') => xml::parse(start)?,
            start if start.starts_with("mode:") => go_profile(&text)?,
            _ => lcov(&text)?,
        };
        if report.format != Format::Go {
            report.files.values_mut().for_each(merge_repeats);
        }
        if report.files.values().all(Vec::is_empty) {
            return Err("measures no lines".into());
        }
        Ok(report)
    }

    pub fn new(format: Format) -> Self {
        Self { format, sources: Vec::new(), files: IndexMap::new() }
    }

    /// The place in `files` of the file called `name`, which is added if it is new.
    pub fn file(&mut self, name: &str) -> usize {
        let entry = self.files.entry(name.trim().trim_start_matches("file://").replace('\\', "/"));
        let index = entry.index();
        entry.or_default();
        index
    }
}

/// Joined reports list a line once for each run. It is covered if any ran it.
fn merge_repeats(spans: &mut Vec<Span>) {
    spans.sort_by_key(|span| span.first);
    spans.dedup_by(|repeat, kept| {
        let is_repeat = repeat.first == kept.first;
        if is_repeat {
            *kept = Span { ran: kept.ran || repeat.ran, weight: kept.weight.max(repeat.weight), ..*kept };
        }
        is_repeat
    });
}

/// Counts overflow any integer, and some tools write `1.0` or `1e3`.
pub(super) fn is_positive(count: &str) -> Option<bool> {
    count.trim().parse::<f64>().ok().map(|count| count > 0.0)
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.lines().flat_map(|line| line.split('\r')).map(str::trim).enumerate()
}

fn malformed(index: usize, line: &str) -> String {
    format!("is malformed at line {} ({:?})", index + 1, text::clip(line, 60))
}

fn lcov(text: &str) -> Result<Report, String> {
    let mut report = Report::new(Format::Lcov);
    let mut file = None;
    // A function's or branch's line counts when no `DA` lists it, as in diff-cover.
    let mut functions: HashMap<&str, Span> = HashMap::new();
    let mut branches: Vec<Span> = Vec::new();
    for (index, line) in lines(text) {
        let (tag, value) = line.split_once(':').unwrap_or((line, ""));
        let (head, rest) = value.split_once(',').unwrap_or((value, ""));
        let number = || head.trim().parse::<u32>().map_err(|_| malformed(index, line));
        match (tag, file) {
            ("SF", _) => file = Some(report.file(value)),
            ("DA", Some(file)) => {
                let ran = rest.split(',').next().and_then(is_positive).ok_or_else(|| malformed(index, line))?;
                report.files[file].push(Span::line(number()?, ran));
            }
            ("DA", None) => return Err(malformed(index, line)),
            ("FN", Some(_)) => {
                let after_end_line = rest.split_once(',').filter(|(end, _)| end.parse::<u32>().is_ok());
                functions
                    .extend(number().map(|at| (after_end_line.map_or(rest, |(_, name)| name), Span::line(at, false))));
            }
            ("FNDA", Some(_)) => {
                functions.entry(rest).and_modify(|span| span.ran |= is_positive(head) == Some(true));
            }
            ("BRDA", Some(_)) => {
                let taken = rest.rsplit(',').next().and_then(is_positive) == Some(true);
                branches.extend(number().map(|at| Span::line(at, taken)));
            }
            ("end_of_record", Some(ended)) => {
                add_unlisted(&mut report.files[ended], std::mem::take(&mut branches), std::mem::take(&mut functions));
                file = None;
            }
            _ => {}
        }
    }
    match file {
        _ if report.files.is_empty() => Err("is not LCOV, Cobertura, JaCoCo or a Go profile, or names no file".into()),
        Some(_) => Err("is cut short".into()),
        None => Ok(report),
    }
}

/// These lines weigh nothing, so that the total stays the one that the tool prints.
fn add_unlisted(spans: &mut Vec<Span>, mut branches: Vec<Span>, functions: HashMap<&str, Span>) {
    merge_repeats(spans);
    branches.sort_by_key(|span| (span.first, span.ran));
    branches.dedup_by_key(|span| span.first);
    let listed = spans.len();
    for extra in branches.into_iter().chain(functions.into_values()) {
        if spans[..listed].binary_search_by_key(&extra.first, |span| span.first).is_err() {
            spans.push(Span { weight: 0, ..extra });
        }
    }
}

fn go_profile(text: &str) -> Result<Report, String> {
    // With `-coverpkg`, each package's tests list every block again.
    let mut blocks: IndexMap<(&str, &str), Span> = IndexMap::new();
    for (index, line) in lines(text) {
        if !line.is_empty() && !line.starts_with("mode:") {
            let (place, span) = go_block(line).ok_or_else(|| malformed(index, line))?;
            blocks.entry(place).or_insert(span).ran |= span.ran;
        }
    }
    let mut report = Report::new(Format::Go);
    for ((name, _), span) in blocks {
        let file = report.file(name);
        report.files[file].extend((span.weight > 0).then_some(span));
    }
    Ok(report)
}

/// `name.go:line.column,line.column statements count`
fn go_block(line: &str) -> Option<((&str, &str), Span)> {
    let (name, numbers) = line.rsplit_once(':')?;
    let mut fields = numbers.split_whitespace();
    let range = fields.next()?;
    let line_of = |position: &str| position.split_once('.')?.0.parse().ok();
    let (start, end) = range.split_once(',')?;
    let (first, last) = (line_of(start)?, line_of(end)?);
    Some(((name, range), Span { first, last, weight: fields.next()?.parse().ok()?, ran: is_positive(fields.next()?)? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LCOV: &str = "TN:\nSF:src\\a.js\nFN:1,f\nFNDA:2,f\nDA:2,0\nDA:3,0,hash\nend_of_record\nSF:src/a.js\nDA:2,1e3\nend_of_record\n";
    const COBERTURA: &str = r#"<?xml version="1.0"?><!DOCTYPE coverage SYSTEM "c.dtd"><coverage><sources><source>/r&amp;d</source></sources>
        <class filename="src/a.js"><methods><method><lines><line number="9" hits="0"/></lines></method></methods>
        <lines><line number="1" hits="1"/><line hits="4" number="2"><conditions/></line><line number="3" hits="0"/></lines></class></coverage>"#;
    const JACOCO: &str = r#"<report name="r"><group name="g"><package name="src"><class name="src/a"><method line="9"/></class>
        <sourcefile name="a.js"><line nr="1" mi="0" ci="3"/><line nr="2" mi="1" ci="1"/><line nr="3" mi="2" ci="0"/></sourcefile></package></group></report>"#;
    const GO: &str = "mode: set\nsrc/a.js:1.2,1.9 1 1\nsrc/a.js:2.2,2.9 1 0\nsrc/a.js:3.2,3.9 1 0\nmode: set\nsrc/a.js:2.2,2.9 1 1\n";

    #[test]
    fn every_format_gives_the_same_lines_however_it_is_saved() {
        for sample in [LCOV, COBERTURA, JACOCO, GO] {
            for text in
                [sample.to_owned(), sample.replace('\n', "\r"), format!("\u{feff}\n{}\n", sample.replace('\n', "\r\n"))]
            {
                let report = Report::parse(text.as_bytes()).unwrap();
                let lines: Vec<_> = report.files["src/a.js"].iter().map(|span| (span.first, span.ran)).collect();
                assert_eq!(lines, [(1, true), (2, true), (3, false)], "{text}");
            }
        }
        assert_eq!(Report::parse(COBERTURA.as_bytes()).unwrap().sources, ["/r&d"]);
    }

    #[test]
    fn a_report_that_proves_nothing_is_refused() {
        for (text, cause) in [
            (" \n", "is empty"),
            ("mode: set\n", "measures no lines"),
            ("{\"total\": 100}", "is not LCOV"),
            ("<html></html>", "is neither"),
            ("<coverage><project><file><line num=\"1\"/></file></project></coverage>", "measures no lines"),
            ("SF:a\nDA:1,1\n", "is cut short"),
            (COBERTURA.trim_end_matches("</coverage>"), "is cut short"),
            ("SF:a\nDA:one,1\nend_of_record", "is malformed at line 2"),
        ] {
            let error = Report::parse(text.as_bytes()).unwrap_err();
            assert!(error.starts_with(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_damaged_report_is_refused_or_has_lines() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..4000 {
            let mut bytes = random.choice([LCOV, COBERTURA, JACOCO, GO]).unwrap().as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                let end = bytes.len().min(at + random.usize(..6));
                bytes.splice(at..end, [random.choice(*b"<>/\"&:,.\n 9-\xff").unwrap()]);
            }
            if let Ok(report) = Report::parse(&bytes) {
                assert!(report.files.values().any(|spans| !spans.is_empty()));
            }
        }
    }
}
