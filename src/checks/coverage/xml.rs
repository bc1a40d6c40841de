//! Reads Cobertura and JaCoCo reports, as a stream: no depth of nesting costs stack.

use std::borrow::Cow;
use std::error::Error;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::report::{Format, Report, Span, is_positive};

type Parsed<T> = Result<T, Box<dyn Error>>;

pub(super) fn parse(text: &str) -> Result<Report, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let format = loop {
        match reader.read_event() {
            Ok(Event::Start(root)) if root.local_name().into_inner() == "coverage" => break Format::Cobertura,
            Ok(Event::Start(root)) if root.local_name().into_inner() == "report" => break Format::Jacoco,
            Ok(Event::Start(_) | Event::Eof) | Err(_) => return Err("is neither Cobertura nor JaCoCo XML".into()),
            Ok(_) => {}
        }
    };
    let mut report = Report::new(format);
    match read_root(&mut reader, &mut report) {
        Ok(true) => Ok(report),
        Ok(false) => Err("is cut short".into()),
        Err(cause) => Err(format!("is malformed near byte {} ({cause})", reader.buffer_position())),
    }
}

/// Whether the root element was read to its end.
fn read_root(reader: &mut Reader<&[u8]>, report: &mut Report) -> Parsed<bool> {
    let (number_key, count_key) = if report.format == Format::Jacoco { ("nr", "ci") } else { ("number", "hits") };
    let mut package = String::new();
    let mut file: Option<usize> = None;
    loop {
        let element = match reader.read_event()? {
            Event::Start(element) => element,
            Event::End(element) if matches!(element.local_name().into_inner(), "coverage" | "report") => {
                return Ok(true);
            }
            Event::Eof => return Ok(false),
            _ => continue,
        };
        match (element.local_name().into_inner(), report.format, file) {
            ("line", _, Some(file)) => {
                let number = attribute(&element, number_key)?.trim().parse()?;
                let ran = is_positive(&attribute(&element, count_key)?) == Some(true);
                report.files[file].push(Span::line(number, ran));
            }
            // They repeat the lines of their class.
            ("methods", ..) => {
                reader.read_to_end(element.name())?;
            }
            ("source", Format::Cobertura, _) => {
                let raw = reader.read_text(element.name())?.into_inner();
                report.sources.push(quick_xml::escape::unescape(raw.trim())?.replace('\\', "/"));
            }
            ("class", Format::Cobertura, _) => file = Some(report.file(&attribute(&element, "filename")?)),
            ("package", Format::Jacoco, _) => package = attribute(&element, "name")?.into_owned(),
            ("sourcefile", Format::Jacoco, _) => {
                let name = format!("{package}/{}", attribute(&element, "name")?);
                file = Some(report.file(name.trim_start_matches('/')));
            }
            _ => {}
        }
    }
}

/// Empty if it is absent.
fn attribute<'a>(element: &'a BytesStart<'_>, key: &str) -> Parsed<Cow<'a, str>> {
    match element.try_get_attribute(key)? {
        Some(found) => Ok(found.normalized_value(XmlVersion::Implicit1_0)?),
        None => Ok("".into()),
    }
}
