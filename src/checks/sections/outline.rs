//! Finds the required sections in a report, and where each ends.

use std::ops::Range;

use crate::checks::prose::{self, Line, Shape};

/// Words that leave a label the same section: "Key risks", "Rollback plan".
const FILLERS: [&str; 17] = [
    "the",
    "key",
    "main",
    "review",
    "potential",
    "known",
    "overall",
    "supporting",
    "detailed",
    "plan",
    "strategy",
    "summary",
    "level",
    "found",
    "step",
    "analysi",
    "assessment",
];
const MAX_LABEL_BYTES: usize = 200;
/// Ranks below the six levels of heading. A section holds those of a higher number that follow it.
const LABEL_RANK: usize = 7;
const ITEM_RANK: usize = 8;

pub(super) struct Outline<'a> {
    pub lines: Vec<Line<'a>>,
    /// In the order in which they start. One name may have many.
    pub sections: Vec<Section<'a>>,
}

pub(super) struct Section<'a> {
    /// Its place among the required names.
    pub name: usize,
    /// From its label's line on.
    pub lines: Range<usize>,
    /// What follows the label on its own line.
    pub inline: &'a str,
    pub has_content: bool,
    /// Its label is not in a table or after other text.
    pub starts_line: bool,
    rank: usize,
}

impl<'a> Outline<'a> {
    pub fn read(report: &'a str, names: &[String]) -> Self {
        let names = Names::new(names);
        let lines = prose::lines(report);
        let mut sections: Vec<Section<'a>> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.shape != Shape::Blank) {
            let (label, inline) = split_label(line.text);
            let named =
                if line.shape == Shape::Code || is_table_row(line) { Vec::new() } else { names.in_label(label) };
            let is_heading = matches!(line.shape, Shape::Heading(_));
            let rank = match line.shape {
                Shape::Heading(level) => level,
                Shape::Item => ITEM_RANK + line.indent,
                _ => LABEL_RANK,
            };
            if is_heading || !named.is_empty() {
                open.retain(|index| sections[*index].rank < rank);
            }
            let has_content = if named.is_empty() {
                !is_heading && prose::says_something(line.text)
            } else {
                prose::says_something(inline)
            };
            for index in &open {
                sections[*index].lines.end = at + 1;
                sections[*index].has_content |= has_content;
            }
            for name in named {
                open.push(sections.len());
                sections.push(Section { name, lines: at..at + 1, inline, has_content, starts_line: true, rank });
            }
            for (at, label, inline) in labels_within(&lines, at) {
                let has_content = prose::says_something(inline);
                let section = |name| Section { name, lines: at..at + 1, inline, has_content, starts_line: false, rank };
                sections.extend(names.in_label(label).into_iter().map(section));
            }
        }
        Self { lines, sections }
    }
}

/// Labels that do not start their line: in a table, or in bold after other text. Each comes with its
/// value, and the line that the value is on.
fn labels_within<'a>(lines: &[Line<'a>], at: usize) -> Vec<(usize, &'a str, &'a str)> {
    let line = &lines[at];
    if is_table_head(lines, at) {
        let rows = (at + 2..lines.len()).take_while(|row| is_table_row(&lines[*row]) && !is_table_rule(&lines[*row]));
        rows.flat_map(|row| cells(line).zip(cells(&lines[row])).map(move |(label, value)| (row, label, value)))
            .collect()
    } else if is_table_row(line) {
        cells(line).zip(cells(line).skip(1)).take(1).map(|(label, value)| (at, label, value)).collect()
    } else if line.shape == Shape::Code {
        Vec::new()
    } else {
        let pieces: Vec<&str> = line.text.split("**").collect();
        let skipped = if line.text.starts_with("**") { 3 } else { 1 };
        let pairs = pieces.get(skipped..).unwrap_or_default().as_chunks().0.iter();
        let labelled = pairs.filter(|[label, value]| label.ends_with(':') || value.starts_with(':'));
        labelled.map(|[label, value]| (at, *label, *value)).collect()
    }
}

fn cells<'a>(row: &Line<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    row.text.strip_prefix('|').unwrap_or(row.text).split('|')
}

pub(super) fn is_table_row(line: &Line<'_>) -> bool {
    line.shape == Shape::Text && line.text.starts_with('|')
}

fn is_table_rule(line: &Line<'_>) -> bool {
    is_table_row(line) && line.text.contains('-') && line.text.chars().all(|c| "|-: ".contains(c))
}

pub(super) fn is_table_head(lines: &[Line<'_>], at: usize) -> bool {
    is_table_row(&lines[at]) && lines.get(at + 1).is_some_and(is_table_rule)
}

/// What would be the line's label, and what follows it.
pub(super) fn split_label(text: &str) -> (&str, &str) {
    let separator = [":", "：", " - ", "–", "—"].iter().filter_map(|separator| text.find(separator)).min();
    let bold_end = ["**", "__"].iter().find_map(|mark| Some(text.strip_prefix(mark)?.find(mark)? + mark.len()));
    text.split_at(separator.into_iter().chain(bold_end).min().unwrap_or(text.len()))
}

/// The required names, each as its [`gist`].
struct Names(Vec<Vec<String>>);

impl Names {
    fn new(names: &[String]) -> Self {
        Self(names.iter().map(|name| gist(name)).collect())
    }

    /// One label may name two sections: "Risks and rollback".
    fn in_label(&self, label: &str) -> Vec<usize> {
        if label.len() > MAX_LABEL_BYTES {
            return Vec::new();
        }
        let whole = gist(label);
        let label = label.split('(').next().unwrap_or(label).to_lowercase().replace(" and ", "&");
        let parts: Vec<Vec<String>> = label.split(['&', '/']).map(gist).collect();
        // Longer parts are those of a sentence.
        let parts = if parts.len() <= 3 && parts.iter().all(|part| part.len() <= 2) { &parts[..] } else { &[] };
        let unbracketed = gist(&label.replace('&', " and "));
        let fits =
            |name: &Vec<String>| !name.is_empty() && (*name == whole || *name == unbracketed || parts.contains(name));
        (0..self.0.len()).filter(|index| fits(&self.0[*index])).collect()
    }
}

/// A label's words in the singular, without numbers and fillers unless it has no others.
pub(super) fn gist(label: &str) -> Vec<String> {
    let singular = |word: String| match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if word.ends_with("xes") => word.trim_end_matches("es").to_owned(),
        None => word.strip_suffix('s').unwrap_or(&word).to_owned(),
    };
    let all: Vec<String> = prose::words(label).map(singular).collect();
    let lettered: Vec<String> = all.iter().filter(|word| word.contains(char::is_alphabetic)).cloned().collect();
    let telling: Vec<String> = lettered.iter().filter(|word| !FILLERS.contains(&word.as_str())).cloned().collect();
    [telling, lettered].into_iter().find(|words| !words.is_empty()).unwrap_or(all)
}
