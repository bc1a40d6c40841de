//! The Test Anything Protocol, as Node's runner, Bats, tape and Perl's Test::More print it.

use super::{Claim, Tool};
use crate::findings::ledger::Ledger;
use crate::findings::lines::Line;
use crate::findings::scan::{is_file_name, location, location_within, number};
use crate::findings::trace::Trace;
use crate::findings::transcript::Body;
use crate::findings::{Counts, Finding};

const MAX_NESTING: usize = 32;
/// Fields of a failure's YAML that say nothing of its cause.
const DULL_FIELDS: [&str; 8] = ["duration_ms", "type", "failureType", "code", "name", "operator", "signal", "severity"];

#[derive(Default)]
pub struct Tap {
    /// Some while a stream is being read.
    counts: Option<Counts>,
    planned: u64,
    /// Test points at the margin, which is what the plan counts.
    points: u64,
    /// The subtests that are open, with their indents.
    parents: Vec<(usize, String)>,
    open: Option<String>,
    body: Body,
    /// The indent of the YAML block being read.
    yaml: Option<usize>,
    /// Tape names a test in a comment above its assertions.
    heading: String,
    /// Some failure came with no reason. Perl prints its reasons on stderr, out of step.
    unexplained: bool,
    /// The comments since the last test point: what a file printed before it died.
    comments: Body,
}

impl Tool for Tap {
    fn programs(&self) -> &'static [&'static str] {
        &["--test", "tap", "tape"]
    }

    fn openers(&self) -> &'static [u8] {
        b"T1on"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let text = line.text;
        let point = point(text);
        if self.counts.is_none() {
            let starts =
                text.starts_with("TAP version ") || plan(line.raw).is_some() || point.is_some_and(|(_, n, _)| n == 1);
            if !starts {
                return Claim::No;
            }
            self.counts = Some(Counts::default());
        }
        if let Some(indent) = self.yaml.or((text == "---" && line.indent > 0).then_some(line.indent)) {
            if text == "..." && line.indent <= indent {
                self.yaml = None;
                self.close(ledger);
            } else {
                self.yaml = Some(indent);
                if self.open.is_some() {
                    self.body.push(line.raw);
                }
            }
        } else if let Some((passed, _, title)) = point {
            self.close(ledger);
            self.point(passed, title, line, ledger);
        } else if let Some(title) = text.strip_prefix("# Subtest: ") {
            self.close(ledger);
            self.parents.retain(|(indent, _)| *indent < line.indent);
            self.parents.extend((self.parents.len() < MAX_NESTING).then(|| (line.indent, title.to_owned())));
        } else if let Some(planned) = plan(text) {
            self.close(ledger);
            if line.indent == 0 {
                if self.planned > 0 {
                    self.end(ledger);
                    self.counts = Some(Counts::default());
                }
                self.planned = planned;
            }
        } else if let Some(comment) = text.strip_prefix('#') {
            if self.open.is_none() {
                comment.trim().clone_into(&mut self.heading);
                self.comments.push(comment);
                return Claim::No;
            }
            self.body.push(comment);
        } else if !text.starts_with("TAP version ") {
            ledger.partial |= text.starts_with("Bail out!");
            if self.points >= self.planned && self.planned > 0 {
                self.end(ledger);
            }
            return Claim::No;
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        self.close(ledger);
        if let Some(counts) = self.counts {
            ledger.partial |= self.points < self.planned || (self.planned == 0 && counts.failed > 0);
            ledger.end_run(counts);
            if self.unexplained {
                ledger.show_chatter();
            }
        }
        *self = Self::default();
    }
}

impl Tap {
    fn point(&mut self, passed: bool, title: &str, line: &Line, ledger: &mut Ledger) {
        let directive = title.rsplit_once("# ").filter(|(_, word)| {
            word.get(..4).is_some_and(|word| word.eq_ignore_ascii_case("skip") || word.eq_ignore_ascii_case("todo"))
        });
        let had_children = self.parents.last().is_some_and(|(indent, _)| *indent > line.indent);
        self.parents.retain(|(indent, _)| *indent <= line.indent);
        let id = |title: &str| {
            let parents =
                self.parents.iter().filter(|(indent, _)| *indent < line.indent).map(|(_, title)| title.as_str());
            parents.chain([title.trim()]).collect::<Vec<_>>().join(" › ")
        };
        self.points += u64::from(line.indent == 0);
        let mut one = Counts::new(u64::from(passed), u64::from(!passed), 0);
        if let Some((title, reason)) = directive {
            ledger.skip(|| id(title));
            ledger.skip_reason(reason[4..].trim());
            one = Counts::new(0, 0, 1);
        } else if !passed {
            self.open = Some(if title.is_empty() { id(line.text) } else { id(title) });
        }
        if !had_children {
            self.counts = self.counts.map(|counts| counts.plus(one));
        }
        if self.open.is_none() {
            self.comments.clear();
        }
    }

    fn close(&mut self, ledger: &mut Ledger) {
        let Some(mut id) = self.open.take() else { return };
        self.unexplained |= self.body.is_empty();
        if self.parents.is_empty() && self.body.lines().any(|line| line.trim_start().starts_with("operator: ")) {
            id = format!("{} › {id}", self.heading);
        }
        if !self.body.lines().any(|line| line.ends_with("'subtestsFailed'")) {
            let crashed = self.body.lines().any(|line| line.trim_start().starts_with("exitCode: "));
            ledger.partial |= crashed;
            ledger.test(|mut trace| {
                self.comments.lines().filter(|_| crashed).for_each(|line| trace.line(line));
                describe(&id, &self.body, trace)
            });
        }
        self.body.clear();
        self.comments.clear();
    }
}

fn describe(title: &str, body: &Body, mut trace: Trace) -> Finding {
    let (mut file, mut field) = (None, "");
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_yaml = body.lines().next().is_some_and(|line| line.trim_start() == "---");
    let field_indent = body.lines().nth(1).filter(|_| is_yaml).map(indent);
    for raw in body.lines() {
        let text = raw.trim_start();
        let pair = text.split_once(':').filter(|_| field_indent.is_some_and(|fields| indent(raw) <= fields));
        let value = pair.map_or(text, |(_, value)| value.trim());
        field = pair.map_or(field, |(name, _)| name);
        match field {
            _ if value == "|-" || DULL_FIELDS.contains(&field) => {}
            "location" => file = location(value.trim_matches('\'')),
            "stack" | "at" => location_within(value).into_iter().for_each(|at| trace.caller(at.path, at.line)),
            "error" | "message" if pair.is_some() => trace.say(value.trim_matches(['\'', '"'])),
            // Node's message has a diff of a value that takes many lines.
            "expected" | "actual" if file.is_some() && (pair.is_none() || value.is_empty()) => {}
            "expected" | "actual" if pair.is_none() => trace.say(&format!("{field}: {text}")),
            _ => match prose_location(text) {
                Some((path, line)) => trace.caller(path, line),
                None => trace.line(raw),
            },
        }
    }
    if let Some(at) = &file {
        trace.test_starts(at.path, at.line);
    }
    let mut finding = trace.finding(String::new(), file.as_ref().map(|at| at.path));
    finding.id = match finding.path.as_ref().filter(|_| file.is_some()) {
        Some(path) if title.ends_with(path) => path.clone(),
        Some(path) => format!("{path} › {title}"),
        None => title.to_owned(),
    };
    finding
}

/// Bats' "(in test file a.bats, line 5)" and Perl's "at t/a.t line 5."
fn prose_location(text: &str) -> Option<(&str, u32)> {
    let (before, after) = text
        .rsplit_once(" line ")
        .filter(|_| text.starts_with(['(']) || text.starts_with("in test") || text.starts_with("at "))?;
    let path = before.trim_end_matches(',').rsplit(' ').next().filter(|path| is_file_name(path))?;
    Some((path, number(after)?.0.try_into().ok()?))
}

/// Whether it passed, its number and its title.
fn point(text: &str) -> Option<(bool, u64, &str)> {
    let rest = text.strip_prefix("not ").unwrap_or(text);
    let (ordinal, title) =
        number(rest.strip_prefix("ok ")?).filter(|(_, title)| title.is_empty() || title.starts_with(' '))?;
    Some((rest.len() == text.len(), ordinal, title.strip_prefix(" -").unwrap_or(title).trim_start()))
}

fn plan(text: &str) -> Option<u64> {
    number(text.strip_prefix("1..")?)
        .filter(|(_, rest)| rest.is_empty() || rest.starts_with(" #"))
        .map(|(count, _)| count)
}
