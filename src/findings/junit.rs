//! JUnit XML, in the dialects of pytest, jest-junit, nextest, Surefire and their kin.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::ledger::Ledger;
use super::scan::{is_file_name, location};
use super::trace::Trace;
use super::{Counts, Finding};

#[derive(Default)]
struct Case {
    id: String,
    file: Option<String>,
    line: Option<u32>,
    skipped: bool,
    /// The `message` of its first failure or error, and the text of all of them.
    failure: Option<(String, String)>,
}

pub fn read(xml: &str, ledger: &mut Ledger) -> Result<(), Box<dyn std::error::Error>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut counts, mut case) = (Counts::default(), None::<Case>);
    let (mut depth, mut has_suite, mut in_failure) = (0_usize, false, false);
    let mut stated_failures = 0;
    loop {
        let event = reader.read_event()?;
        let text = case.as_mut().and_then(|case| case.failure.as_mut()).filter(|_| in_failure).map(|(_, text)| text);
        match (event, text) {
            (Event::Start(tag), _) => {
                depth += 1;
                match (tag.local_name().as_ref(), &mut case) {
                    ("testsuite" | "testsuites", _) => {
                        has_suite = true;
                        let count = |name| attribute(&tag, name).and_then(|count| count.parse::<u32>().ok());
                        let stated = [count("failures"), count("errors")].into_iter().flatten().map(u64::from).sum();
                        stated_failures = u64::max(stated_failures, stated);
                    }
                    ("testcase", _) => case = Some(Case::new(&tag)),
                    ("failure" | "error", Some(case)) => {
                        in_failure = true;
                        case.failure.get_or_insert((attribute(&tag, "message").unwrap_or_default(), String::new()));
                    }
                    ("skipped", Some(case)) => {
                        case.skipped = true;
                        ledger.skip_reason(&attribute(&tag, "message").unwrap_or_default());
                    }
                    _ => {}
                }
            }
            (Event::End(tag), _) => {
                depth = depth.saturating_sub(1);
                in_failure = false;
                if let Some(case) = case.take_if(|_| tag.local_name().as_ref() == "testcase") {
                    counts = counts.plus(case.record(ledger));
                }
            }
            (Event::Text(part), Some(text)) => *text += &part.xml10_content(),
            (Event::CData(part), Some(text)) => *text += &part.xml10_content(),
            (Event::GeneralRef(name), Some(text)) => {
                *text += &quick_xml::escape::unescape(&format!("&{};", name.xml10_content())).unwrap_or_default();
            }
            (Event::Eof, _) if !has_suite => return Err("it has no <testsuite>".into()),
            (Event::Eof, _) if depth > 0 => return Err("it ends in the middle".into()),
            (Event::Eof, _) => break,
            _ => {}
        }
    }
    ledger.expect_errors(0, stated_failures);
    ledger.end_run(counts);
    Ok(())
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let value = tag.try_get_attribute(name).ok()??.normalized_value(XmlVersion::Implicit1_0).ok()?;
    Some(value.into_owned()).filter(|value| !value.is_empty())
}

impl Case {
    fn new(tag: &BytesStart) -> Self {
        let (class, name) = (attribute(tag, "classname"), attribute(tag, "name").unwrap_or_default());
        let file =
            attribute(tag, "file").or_else(|| class.clone().filter(|class| class.contains('/') && is_file_name(class)));
        let id = class.filter(|class| *class != name).map_or_else(|| name.clone(), |class| format!("{class}::{name}"));
        Self { id, file, line: attribute(tag, "line").and_then(|line| line.parse().ok()), ..Self::default() }
    }

    fn record(self, ledger: &mut Ledger) -> Counts {
        if let Some((message, text)) = &self.failure {
            ledger.test(|trace| self.describe(message, text, trace));
            Counts::new(0, 1, 0)
        } else if self.skipped {
            ledger.skip(|| self.id);
            Counts::new(0, 0, 1)
        } else {
            Counts::new(1, 0, 0)
        }
    }

    fn describe(&self, message: &str, text: &str, mut trace: Trace) -> Finding {
        message.lines().for_each(|line| trace.say(line));
        let is_pytest = text.lines().any(|line| line.starts_with("E  "));
        for line in text.lines() {
            match location(line).filter(|at| is_file_name(at.path)) {
                Some(at) if is_pytest => drop(trace.callee(at.path, at.line)),
                Some(at) if at.rest.is_empty() => trace.caller(at.path, at.line),
                _ if is_pytest => line.strip_prefix("E ").into_iter().for_each(|said| trace.say(said)),
                _ => trace.line(line),
            }
        }
        let finding = trace.finding(self.id.clone(), self.file.as_deref());
        Finding { line: finding.line.or(self.line), ..finding }
    }
}
