//! A run as JUnit XML, within the schema that Jenkins uses: a suite for each check, and a case
//! for each of its failures.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::phrases::{self, inert, inline};
use super::problems::{self, Problem, Sort};
use crate::checks::{Outcome, Status};
use crate::error::{Doing, Result};
use crate::findings::FindingKind;
use crate::store::record::GateRun;

type Xml = Writer<Vec<u8>>;

struct Suite<'a> {
    check: &'a Outcome,
    /// With none, the check itself is the one case.
    red: Vec<Problem<'a>>,
}

impl Suite<'_> {
    /// Cases, failures and errors.
    fn counts(&self) -> [usize; 3] {
        let errors = self.red.iter().filter(|problem| problem.sort == Sort::Unverified).count();
        [self.red.len().max(1), self.red.len() - errors, errors]
    }
}

pub fn render(run: &GateRun) -> Result<String> {
    let suites: Vec<Suite> = run
        .checks
        .iter()
        .map(|check| Suite {
            check,
            red: problems::of(check).into_iter().filter(|one| one.sort <= Sort::Inherited).collect(),
        })
        .collect();
    let totals = [0, 1, 2].map(|column| suites.iter().map(|suite| suite.counts()[column]).sum());
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    let mut write = || {
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites")
            .with_attributes(borrowed(&attributes("donegate", totals, run.duration_ms)))
            .write_inner_content(|xml| suites.iter().try_for_each(|suite| write_suite(xml, suite)))
            .map(drop)
    };
    write().doing(|| "write JUnit XML")?;
    Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned())
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

fn attributes(name: &str, [tests, failures, errors]: [usize; 3], ms: u64) -> [(&'static str, String); 5] {
    [
        ("name", inline(name)),
        ("tests", tests.to_string()),
        ("failures", failures.to_string()),
        ("errors", errors.to_string()),
        ("time", seconds(ms)),
    ]
}

fn borrowed<'a>(attributes: &'a [(&'static str, String)]) -> impl Iterator<Item = (&'a str, &'a str)> {
    attributes.iter().map(|(name, value)| (*name, value.as_str()))
}

fn write_suite(xml: &mut Xml, suite: &Suite) -> io::Result<()> {
    let (check, name) = (suite.check, inline(&suite.check.name));
    let is_skipped = check.status == Status::Skipped;
    let element = xml
        .create_element("testsuite")
        .with_attributes(borrowed(&attributes(&name, suite.counts(), check.duration_ms)))
        .with_attribute(("skipped", if is_skipped { "1" } else { "0" }));
    element.write_inner_content(|xml| {
        if suite.red.is_empty() {
            let time = seconds(check.duration_ms);
            let case = xml.create_element("testcase").with_attributes([
                ("classname", &*name),
                ("name", &name),
                ("time", &time),
            ]);
            if is_skipped {
                case.write_inner_content(|xml| {
                    xml.create_element("skipped")
                        .with_attribute(("message", &*inline(&check.reason)))
                        .write_empty()
                        .map(drop)
                })?;
            } else {
                case.write_empty()?;
            }
        }
        suite.red.iter().try_for_each(|problem| write_red_case(xml, &name, problem))?;
        let facts = check.command.iter().map(|command| format!("$ {command}")).chain([phrases::figures(check)]);
        let output: Vec<String> =
            facts.chain(check.summary.clone()).chain(phrases::remarks(check, usize::MAX)).collect();
        xml.create_element("system-out").write_text_content(BytesText::new(&inert(&output.join("\n")))).map(drop)
    })?;
    Ok(())
}

fn write_red_case(xml: &mut Xml, check: &str, problem: &Problem) -> io::Result<()> {
    let headline = problem.headline();
    let name = match problem.finding {
        Some(finding) if finding.kind == FindingKind::Test => inline(&finding.id),
        Some(_) => headline.clone(),
        None => check.to_owned(),
    };
    xml.create_element("testcase").with_attributes([("classname", check), ("name", &name)]).write_inner_content(
        |xml| {
            xml.create_element(if problem.sort == Sort::Unverified { "error" } else { "failure" })
                .with_attributes([("type", problem.sort.name()), ("message", &headline)])
                .write_text_content(BytesText::new(&problem.text()))
                .map(drop)
        },
    )?;
    Ok(())
}
