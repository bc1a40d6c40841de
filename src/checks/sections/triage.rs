//! Whether each of a report's findings is marked must-fix or nice-to-have.

use std::collections::HashSet;

use super::outline::{self, Outline, Section};
use crate::checks::prose::{self, Line, Shape};
use crate::findings::Finding;
use crate::text;

const MARKS: [&[&str]; 2] = [&["must", "fix"], &["nice", "to", "have"]];
/// What the section that lists findings may be called.
const LISTS: [&str; 6] = ["finding", "issue", "problem", "bug", "gap", "concern"];

struct Item<'a> {
    title: &'a str,
    marked: bool,
}

pub(super) fn unmarked(outline: &Outline<'_>, names: &[String]) -> Vec<Finding> {
    let lists_findings = |name: &String| outline::gist(name).iter().any(|word| LISTS.contains(&word.as_str()));
    let list = names.iter().position(lists_findings).unwrap_or(0);
    let (lists, others): (Vec<&Section<'_>>, Vec<_>) =
        outline.sections.iter().partition(|section| section.name == list);
    let fields: HashSet<usize> =
        others.iter().filter(|section| section.starts_line).map(|section| section.lines.start).collect();
    // "## Findings" over "### Finding 1": the inner ones are the findings.
    let is_innermost =
        |index: &usize| lists.get(index + 1).is_none_or(|next| next.lines.start >= lists[*index].lines.end);
    let mut unmarked = Vec::new();
    for index in (0..lists.len()).filter(is_innermost) {
        let section = lists[index];
        let items = items(&outline.lines, section, &fields);
        // The marks may instead follow in a section of their own, such as "Severity", one for each finding.
        let until = lists.get(index + 1).map_or(outline.lines.len(), |next| next.lines.start);
        let later = &outline.lines[section.lines.end..until];
        if later.iter().map(|line| marks(line.text)).sum::<usize>() < items.len() {
            unmarked.extend(items.into_iter().filter(|item| !item.marked));
        }
    }
    let finding = |item: Item<'_>| Finding {
        id: format!("triage:{}", text::fingerprint(item.title, 8)),
        message: format!("mark this finding must-fix or nice-to-have: {}", text::clip(item.title, 80)),
        ..Finding::default()
    };
    unmarked.into_iter().map(finding).collect()
}

/// `fields` are the lines that start another required section, and so belong to the finding above.
fn items<'a>(lines: &[Line<'a>], section: &Section<'a>, fields: &HashSet<usize>) -> Vec<Item<'a>> {
    let label = &lines[section.lines.start];
    let body = section.lines.start + 1..section.lines.end;
    let prominence_at = |at: usize| {
        let starts_nothing = fields.contains(&at) || outline::is_table_head(lines, at) || is_group(&lines[at]);
        if starts_nothing { None } else { prominence(&lines[at]) }
    };
    let is_one_finding = prose::words(outline::split_label(label.text).0).any(|word| LISTS.contains(&word.as_str()));
    let top = body.clone().filter_map(prominence_at).min().filter(|_| !is_one_finding);
    let mut items: Vec<Item<'a>> = Vec::new();
    if top.is_none() {
        let inline = section.inline.trim_start_matches(|c: char| !c.is_alphanumeric());
        let mut texts = [inline].into_iter().chain(lines[body.clone()].iter().map(|line| line.text));
        let title = texts.find(|text| prose::says_something(text));
        items.extend(title.map(|title| Item { title, marked: marks(label.text) > 0 }));
    }
    let mut in_group = false;
    for at in body {
        let line = &lines[at];
        if top.is_some() && is_group(line) {
            in_group = true;
        } else if top.is_some() && prominence_at(at) == top {
            items.push(Item { title: line.text, marked: in_group || marks(line.text) > 0 });
        } else if let Some(item) = items.last_mut() {
            item.marked |= marks(line.text) > 0;
        }
    }
    items.retain(|item| !reports_nothing(item.title));
    items
}

/// Findings start at the most prominent lines of their section: the lowest of these.
fn prominence(line: &Line<'_>) -> Option<(u8, usize)> {
    match line.shape {
        _ if !prose::says_something(line.text) => None,
        Shape::Heading(level) => Some((0, level)),
        Shape::Text if line.indent == 0 && line.text.starts_with("**") && line.text.ends_with("**") => Some((1, 0)),
        Shape::Item => Some((2, line.indent)),
        _ => outline::is_table_row(line).then_some((2, line.indent)),
    }
}

/// A line such as "### Must-fix", which marks all that is under it.
fn is_group(line: &Line<'_>) -> bool {
    let is_title = matches!(line.shape, Shape::Heading(_)) || line.indent == 0 && line.text.ends_with([':', '*']);
    let mut words = outline::gist(line.text);
    words.retain(|word| !LISTS.contains(&word.as_str()));
    is_title && MARKS.iter().any(|mark| words == *mark)
}

fn marks(text: &str) -> usize {
    let words: Vec<String> = prose::words(text).collect();
    MARKS.iter().map(|mark| words.windows(mark.len()).filter(|window| window == mark).count()).sum()
}

/// "None", "No issues found".
fn reports_nothing(title: &str) -> bool {
    let words = outline::gist(title.split(['.', ';', ',']).next().unwrap_or(title));
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["none"] | ["nothing"] | ["nothing", "to", _] | ["n", "a"] => true,
        ["no", ref rest @ ..] | ["i", "no", ref rest @ ..] => rest.iter().take(2).any(|word| LISTS.contains(word)),
        _ => false,
    }
}
