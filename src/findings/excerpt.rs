//! The lines most likely to explain a failure, from a tool that we have no reader for.
//!
//! Two things mark them out: their words, and being unlike the rest, since progress and passes
//! repeat one shape. Lines near such a line share in its worth.

use std::collections::HashMap;

use super::Place;
use super::scan::{after_gutter, is_drawing, location_within, number, starts_with_any};
use super::signs::{Sign, sign};
use super::trace::{called, python_frame};
use crate::text::{clip, one_line};

/// A shape that this many lines have is routine.
const ROUTINE: usize = 6;
const MAX_LINE: usize = 320;
/// Lines worth less are left out even when there is room.
const WORTH_SHOWING: f32 = 1.5;
/// Lines worth more bring their neighbours with them.
const WORTH_CONTEXT: f32 = 5.0;

struct Candidate {
    text: String,
    indent: usize,
    sign: Sign,
    /// All of a trace's frames look alike, and each may be the one that matters.
    is_native_frame: bool,
    routine: bool,
    worth: f32,
}

/// The chosen lines in their own order, at most `budget` bytes with their line breaks.
pub fn excerpt(lines: &[String], budget: usize) -> Vec<String> {
    // Python prints a frame's source below it.
    let is_library_source = |at: usize| {
        at > 0
            && lines[at].starts_with("    ")
            && lines[at - 1].starts_with("  File \"")
            && is_library_frame(lines[at - 1].trim_start())
    };
    let mut candidates: Vec<Candidate> =
        (0..lines.len()).filter(|at| !is_library_source(*at)).filter_map(|at| candidate(&lines[at])).collect();
    if candidates.iter().map(|line| line.text.len() + 1).sum::<usize>() <= budget {
        return candidates.into_iter().map(|line| line.text).collect();
    }
    mark_routine(&mut candidates);
    appraise(&mut candidates);
    // With no failure marked, any unusual line may be the one.
    let is_marked = candidates.iter().any(|line| line.sign == Sign::Alarm);
    let (leading, least) =
        if is_marked { (WORTH_CONTEXT, WORTH_SHOWING) } else { (WORTH_CONTEXT * 0.7, WORTH_SHOWING / 3.0) };
    spread(&mut candidates, leading);

    let mut order: Vec<usize> = (0..candidates.len()).filter(|at| candidates[*at].worth >= least).collect();
    order.sort_by(|a, b| candidates[*b].worth.total_cmp(&candidates[*a].worth));
    let mut room = budget;
    order.retain(|at| room.checked_sub(candidates[*at].text.len() + 1).map(|left| room = left).is_some());
    order.sort_unstable();
    order.into_iter().map(|at| std::mem::take(&mut candidates[at].text)).collect()
}

fn candidate(raw: &str) -> Option<Candidate> {
    let raw = without_process_id(raw);
    let text = raw.trim_start();
    if is_drawing(text) || is_library_frame(text) {
        return None;
    }
    let indent = raw.len() - text.len();
    let frame = native_frame(text).map(|call| format!("at {call}"));
    let (is_native_frame, text) = (frame.is_some(), frame.as_deref().unwrap_or(text));
    let shown = format!("{}{}", if indent > 0 { " " } else { "" }, clip(&compact(text), MAX_LINE));
    Some(Candidate {
        sign: sign(&shown[indent.min(1)..]),
        text: shown,
        indent,
        is_native_frame,
        routine: false,
        worth: 0.0,
    })
}

/// Valgrind starts each line with `==6067== `, which hides its indent.
fn without_process_id(raw: &str) -> &str {
    let rest = raw.strip_prefix("==").and_then(number).and_then(|(_, rest)| rest.strip_prefix("=="));
    rest.map_or(raw, |rest| rest.strip_prefix(' ').unwrap_or(rest))
}

/// The function and place in `#1 0x55d7 in main a.c:9` or `by 0x10A5: main (a.c:9)`.
fn native_frame(text: &str) -> Option<&str> {
    let (lead, rest) = text.split_once(" 0x")?;
    let is_lead = matches!(lead, "at" | "by") || lead.strip_prefix('#').and_then(number).is_some();
    let call = rest.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    call.strip_prefix(": ").or_else(|| call.strip_prefix(" in ")).filter(|_| is_lead)
}

/// The line without padding, control characters and long rules.
fn compact(text: &str) -> String {
    let (mut kept, mut run, mut previous) = (String::new(), 0, ' ');
    let text = if text.contains("   ") || text.contains('\t') { &one_line(text) } else { text };
    for c in text.chars().filter(|c| !c.is_control()) {
        run = if c == previous && !c.is_alphanumeric() { run + 1 } else { 0 };
        previous = c;
        if run < 4 {
            kept.push(c);
        }
    }
    kept
}

fn is_numbered_source(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && after_gutter(text).is_some()
}

fn is_library_frame(text: &str) -> bool {
    let path = python_frame(text).map(|(path, _)| path).or_else(|| location_within(text).map(|found| found.path));
    let is_frame = called(text).is_some()
        || text.starts_with(['#', '/'])
        || text.starts_with("File ")
        || text.starts_with("from ");
    (is_frame && path.is_some_and(|path| Place::default().is_library(path)))
        || native_frame(text)
            .is_some_and(|call| starts_with_any(call, &["__", "_start "]) || call.contains("(in /usr/"))
        || called(text).is_some_and(|call| call.contains("node:") || super::trace::is_java_library(call))
}

/// How a line starts and how it is punctuated, which lines of one kind have in common.
fn shape(line: &Candidate) -> String {
    let mut shape = format!("{} ", line.indent.min(12) / 2);
    for c in line.text.chars().filter(|c| !c.is_alphanumeric() && !matches!(c, ' ' | '_' | '-' | '.' | '/')).take(6) {
        shape.push(c);
    }
    shape
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// A line is routine when many have its shape, unless it lacks the words that nearly all of those
/// have, or brings several that none has.
fn mark_routine(lines: &mut [Candidate]) {
    let mut kinds: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, line) in lines.iter().enumerate().filter(|(_, line)| !line.is_native_frame) {
        kinds.entry(shape(line)).or_default().push(at);
    }
    for members in kinds.values().filter(|members| members.len() >= ROUTINE) {
        let mut uses: HashMap<&str, usize> = HashMap::new();
        for word in members.iter().flat_map(|at| words(&lines[*at].text)) {
            *uses.entry(word).or_default() += 1;
        }
        // A clock's hour is usual for a while too, so a number has to be far more so.
        let is_usual = |word: &str, uses: usize| {
            uses * 100 >= members.len() * if word.starts_with(char::is_numeric) { 95 } else { 70 }
        };
        let usual: Vec<&str> =
            uses.iter().filter(|(word, uses)| is_usual(word, **uses)).map(|(word, _)| *word).collect();
        let is_routine = |text: &str| {
            let is_new = |word: &&str| uses[word] <= 2 && !word.contains(|c: char| c.is_ascii_digit());
            usual.iter().all(|word| text.contains(word))
                && words(text).filter(is_new).count() * 2 <= words(text).count()
        };
        let verdicts: Vec<bool> = members.iter().map(|at| is_routine(&lines[*at].text)).collect();
        members.iter().zip(verdicts).for_each(|(at, routine)| lines[*at].routine = routine);
    }
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    words(text).filter(|word| !word.starts_with(char::is_numeric))
}

/// Which lines only put common words in a new order, as a program's own log does.
fn stale_lines(lines: &[Candidate]) -> Vec<bool> {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    for name in lines.iter().flat_map(|line| names(&line.text)) {
        *uses.entry(name).or_default() += 1;
    }
    let is_stale = |text: &str| names(text).count() >= 3 && names(text).all(|name| uses[name] >= ROUTINE);
    lines.iter().map(|line| is_stale(&line.text)).collect()
}

/// Gives each line its own worth. The more often a thing has been said, the less it is worth.
fn appraise(lines: &mut [Candidate]) {
    let total = lines.len();
    let (mut said, mut shapes) = (HashMap::<String, f32>::new(), HashMap::<String, f32>::new());
    let mut in_warning = None;
    let stale = stale_lines(lines);
    for (at, line) in lines.iter_mut().enumerate() {
        let text = line.text.trim_start();
        let is_code = is_numbered_source(text);
        in_warning = match line.sign {
            Sign::Warning => Some(line.indent),
            Sign::Alarm => None,
            _ => in_warning.filter(|indent| line.indent > *indent),
        };
        let mut worth = match (line.sign, line.routine) {
            (Sign::Fine, _) => 0.0,
            _ if in_warning.is_some() => 1.0 + f32::from(!line.routine),
            _ if is_code => 1.0,
            (Sign::Alarm, false) => 10.0,
            (Sign::Alarm, true) => 8.0,
            (Sign::Suspect, false) => 7.0,
            (_, false) => 4.0,
            (Sign::Suspect, true) => 3.0,
            (_, true) => 1.0,
        };
        let has_place = location_within(text).is_some() || python_frame(text).is_some();
        if worth > 0.0 && in_warning.is_none() && has_place {
            worth += 3.0;
        }
        let gist = match stale[at] && !has_place {
            true => format!("{:?} {}", line.sign, names(text).next().unwrap_or_default()),
            false => text.replace(|c: char| c.is_ascii_digit(), ""),
        };
        let repeats = said.entry(gist).or_default();
        let alike = shapes.entry(format!("{:?}{}{}", line.sign, line.routine, shape(line))).or_default();
        worth /= (1.0 + *repeats * 0.35) * (1.0 + *alike * 0.04);
        *repeats += 1.0;
        *alike += 1.0;
        // Tools sum up at the end, and a script's last words are often its only complaint.
        line.worth = if at + 3 >= total { worth.max(WORTH_CONTEXT) } else { worth };
    }
}

/// A message goes on below its first line, and the name of what failed stands above it.
fn spread(lines: &mut [Candidate], leading: f32) {
    let own: Vec<f32> = lines.iter().map(|line| line.worth).collect();
    for (at, worth) in own.iter().copied().enumerate().filter(|(_, worth)| *worth > leading) {
        let indent = lines[at].indent;
        let mut raise = |near: usize, share: f32| {
            let line = &mut lines[near];
            let dull = line.routine || is_numbered_source(line.text.trim_start());
            let related = !matches!(line.sign, Sign::Fine | Sign::Warning);
            if related {
                line.worth = line.worth.max(worth * share * if dull { 0.6 } else { 1.0 });
            }
            related
        };
        let _ = (1..=8).take_while(|step| at + step < own.len()).all(|step| raise(at + step, 0.9 - 0.05 * step as f32));
        let _ = (1..=at.min(2)).all(|step| raise(at - step, 0.9 - 0.2 * step as f32));
        let mut above = (at.saturating_sub(200)..at).rev();
        if let Some(heading) =
            above.find(|above| lines[*above].indent < indent).filter(|at| lines[*at].sign != Sign::Fine)
        {
            lines[heading].worth = lines[heading].worth.max(worth * 0.9);
        }
    }
}
