//! Picks the requirements out of a spec's blocks.

use std::sync::LazyLock;

use regex::Regex;

use super::blocks::{Block, Shape, blocks};
use super::named::{self, Named};
use super::{Criterion, pattern, vague};
use crate::text::{self, one_line};

pattern!(
    EXCLUDED,
    r"(?i)^[\W\d]*(non[- ]?goals?|out[- ]of[- ]scope|not in scope|won'?t (do|have|fix)|future (work|ideas|enhancements|considerations)|open questions|(table of )?contents|alternatives( considered)?|change ?log|revision history)\W*($|\(|(for|in|and) )"
);
pattern!(
    BACKGROUND,
    r"(?i)^[\W\d]*(background|context|motivation|overview|introduction|notes?|references|links|see also|glossary|authors?|stakeholders)\W*$"
);
pattern!(
    REQUIREMENTS,
    r"(?i)^[\W\d]*([\w-]+ )?(requirements|acceptance( criteria)?|(success|done) criteria|definition of done)\W*$"
);
pattern!(ABOUT_THE_SPEC, r"(?i)^(this (section|document|spec)|these|the following|see|note)\b");
pattern!(PASTED_BULLET, r"(?m)^([ \t]*)[•◦▪●○■‣·\u{f0b7}\u{f0a7}][ \t]*");
pattern!(EDGE_CASES, r"(?i)\b(edge|corner|boundary)[- ](case|condition)s?\b");
pattern!(BINDING, r"(?i)\b(must|shall|should|ha(s|ve) to|needs? to|(is|are) required)\b");
pattern!(pub(super) NUMBERED, r"^\W*(?:[A-Z]{1,5}[-_]?\d[\d.]*|(?i:requirement)(?: [\d.]+)?)\s*[:.)\]–—-]\s+");
pattern!(STEP, r"(?i)^(given|when|then|and|but)\b");
pattern!(SCENARIO, r"(?i)^(scenario( outline)?|example|background)( \d+)?:");
pattern!(MUST_PASS, r"(?i)\b(pass(es)?|succeeds?|verif\w+|validat\w+|acceptance|done|checks?)\b");

/// The most of a heading or a parent item that is repeated before each requirement under it.
const MAX_LABEL_BYTES: usize = 200;

/// What the headings and labels above a block say about it.
#[derive(Clone, Default)]
struct Setting {
    excluded: bool,
    background: bool,
    /// The heading says that what follows is required.
    binding: bool,
    edge_cases: bool,
    title: String,
}

impl Setting {
    fn under(&self, title: &str) -> Self {
        Self {
            excluded: self.excluded || EXCLUDED.is_match(title),
            background: BACKGROUND.is_match(title),
            binding: REQUIREMENTS.is_match(title),
            edge_cases: self.edge_cases || EDGE_CASES.is_match(title),
            title: text::clip(title, MAX_LABEL_BYTES).into_owned(),
        }
    }
}

#[derive(Default)]
struct Picker {
    found: Vec<Criterion>,
    /// Paragraphs that bind no one. They are the requirements of a spec that has no others.
    plain: Vec<Criterion>,
    /// The lines of those that only set the scene.
    scenery: Vec<u32>,
    /// Items under a heading such as "Notes", which may all the same be meant as requirements.
    aside: Vec<Criterion>,
    headings: Vec<(usize, Setting)>,
    /// From a line such as "Edge cases:" to the end of what it introduces.
    intro: Option<Setting>,
    /// The items above this one, by depth.
    parents: Vec<Setting>,
    /// A scenario whose steps are still coming, and whether it has had its Then.
    scenario: Option<(u32, String, bool)>,
}

/// The requirements, and the statements that were passed over although their author may have meant them as such.
pub(super) fn criteria(markdown: &str) -> (Vec<Criterion>, Vec<Criterion>) {
    // Text pasted from a page has no-break spaces, after which Markdown sees no list item.
    let markdown = text::with_line_feeds(markdown.trim_start_matches('\u{feff}')).replace('\u{a0}', " ");
    let blocks = blocks(&PASTED_BULLET.replace_all(&markdown, "$1- "));
    let mut picker = Picker::default();
    for (index, block) in blocks.iter().enumerate() {
        picker.take(block, blocks.get(index + 1).map(|next| &next.shape));
    }
    picker.end_scenario();
    let Picker { found, plain, scenery, mut aside, .. } = picker;
    if found.is_empty() {
        return (plain, aside);
    }
    aside.extend(plain.into_iter().filter(|statement| scenery.binary_search(&statement.line).is_err()));
    aside.sort_by_key(|statement| statement.line);
    (found, aside)
}

impl Picker {
    fn section(&self) -> Setting {
        self.headings.last().map(|(_, setting)| setting.clone()).unwrap_or_default()
    }

    fn setting(&self) -> Setting {
        self.parents.last().or(self.intro.as_ref()).cloned().unwrap_or_else(|| self.section())
    }

    fn take(&mut self, block: &Block, next: Option<&Shape>) {
        let text = one_line(&block.text);
        match &block.shape {
            Shape::Heading(level) => self.heading(*level, block.line, &text),
            Shape::Item { depth, checkbox } => {
                let has_children = matches!(next, Some(Shape::Item { depth: below, .. }) if below > depth);
                self.parents.truncate(*depth);
                let introduces = has_children || matches!(next, Some(Shape::Code(_)));
                self.item(block.line, &text, *checkbox, introduces);
                self.parents.push(self.setting().under(&text));
            }
            Shape::Row if !self.setting().background => self.add(block.line, &text),
            Shape::Row => {}
            Shape::Prose => self.prose(block, &text, next),
            Shape::Code(language) => self.code(block, language),
        }
    }

    fn heading(&mut self, level: usize, line: u32, text: &str) {
        self.end_scenario();
        (self.intro, self.parents) = (None, Vec::new());
        self.headings.retain(|(above, _)| *above < level);
        // A document's title names its subject, as in "Edge cases in billing", and sets nothing.
        let is_title = level == 1 && text.split(' ').count() > 3;
        let setting = if is_title { Setting::default() } else { self.section().under(text) };
        self.headings.push((level, setting));
        if !self.step(line, text, true) && NUMBERED.is_match(text) {
            self.add(line, text);
        }
    }

    fn item(&mut self, line: u32, text: &str, checkbox: bool, introduces: bool) {
        if self.step(line, text, false) {
            return;
        }
        let is_label = introduces && is_label(text);
        if is_label {
            return;
        }
        if self.setting().background && !checkbox && !BINDING.is_match(text) {
            let is_a_statement = text.split(' ').count() > 3 && !text.contains("://");
            return self.aside.extend(self.criterion(line, text).filter(|_| is_a_statement));
        }
        match self.parents.last().filter(|parent| self::is_label(&parent.title)) {
            Some(parent) => self.add(line, &format!("{}: {text}", parent.title.trim_end_matches(':'))),
            None => self.add(line, text),
        }
    }

    fn prose(&mut self, block: &Block, text: &str, next: Option<&Shape>) {
        (self.intro, self.parents) = (None, Vec::new());
        let introduces = matches!(next, Some(Shape::Item { .. } | Shape::Row | Shape::Code(_)));
        if introduces && is_label(text) && !SCENARIO.is_match(text) {
            self.end_scenario();
            self.intro = Some(self.section().under(text));
            return;
        }
        // A line goes on from the one before, unless it starts a step or a numbered requirement.
        let mut statements: Vec<(u32, String)> = Vec::new();
        let has_steps = block.text.lines().any(|line| line.to_lowercase().starts_with("then"));
        for (line, words) in (block.line..).zip(block.text.lines()) {
            let starts = NUMBERED.is_match(words) || SCENARIO.is_match(words) || (has_steps && STEP.is_match(words));
            match statements.last_mut().filter(|_| !starts) {
                Some((_, statement)) => statement.extend([" ", words]),
                None => statements.push((line, words.to_owned())),
            }
        }
        for (line, statement) in statements {
            let statement = one_line(&statement);
            if self.step(line, &statement, false) {
                continue;
            }
            if self.is_bound_by_its_heading(&statement, next)
                || NUMBERED.is_match(&statement)
                || BINDING.is_match(&statement)
                || !named::find(&statement).runs.is_empty()
            {
                self.add(line, &statement);
            } else {
                let opens_the_spec = self.found.is_empty()
                    && self.plain.is_empty()
                    && self.headings.iter().all(|(level, _)| *level == 1);
                self.scenery.extend((opens_the_spec || self.section().background).then_some(line));
                self.plain.extend(self.criterion(line, &statement));
            }
        }
    }

    /// A paragraph under "Requirements" is one, unless it only leads up to others.
    fn is_bound_by_its_heading(&self, statement: &str, next: Option<&Shape>) -> bool {
        let Some((level, setting)) = self.headings.last() else { return false };
        let ends_its_part = next.is_none_or(|next| match next {
            Shape::Heading(below) => below <= level,
            other => *other == Shape::Prose,
        });
        setting.binding && *level > 1 && ends_its_part && !is_label(statement) && !ABOUT_THE_SPEC.is_match(statement)
    }

    fn code(&mut self, block: &Block, language: &str) {
        let lines = (block.line..).zip(block.text.lines().map(str::trim)).filter(|(_, words)| !words.is_empty());
        let has_steps = block.text.lines().any(|line| line.trim_start().starts_with("Then "));
        if has_steps && matches!(language, "" | "text" | "gherkin" | "feature" | "cucumber") {
            for (line, words) in lines.filter(|(_, words)| !words.starts_with(['#', '@'])) {
                match &mut self.scenario {
                    Some((_, steps, _)) if words.starts_with('|') || words == "Examples:" => steps.extend([" ", words]),
                    _ => drop(self.step(line, words, true)),
                }
            }
            return self.end_scenario();
        }
        self.end_scenario();
        let title = self.setting().title;
        let is_shell = matches!(language, "" | "sh" | "bash" | "shell" | "zsh" | "console");
        let lines: Vec<_> = lines.filter(|(_, words)| !words.starts_with('#')).collect();
        // One line of a script may depend on those before it, so all must stand alone.
        let stand_alone = || lines.iter().all(|(_, words)| named::is_verifier(words.trim_start_matches("$ ")));
        if is_shell && MUST_PASS.is_match(&title) && stand_alone() {
            lines.iter().for_each(|(line, words)| self.add(*line, &format!("`{words}`")));
        } else if !self.parents.is_empty() && is_label(&title) {
            self.add(block.line, &format!("{title} {}", one_line(&block.text)));
        }
    }

    /// Takes `text` if it is part of a Given/When/Then scenario; otherwise ends any that is open.
    fn step(&mut self, line: u32, text: &str, may_be_title: bool) -> bool {
        let word = STEP.find(text).map(|word| word.as_str().to_lowercase()).unwrap_or_default();
        let is_title = SCENARIO.is_match(text) && (may_be_title || text.to_lowercase().starts_with("scenario"));
        let is_whole = word == "then" || text.to_lowercase().contains(" then ");
        let goes_on = match (&self.scenario, word.as_str()) {
            (None, _) | (_, "") => false,
            (Some((_, _, concluded)), "given") => !concluded && self.scenario_is_only_a_title(),
            // "When x, do y" is a whole requirement, and so is the next one like it.
            (Some((_, steps, concluded)), "when") => !concluded && !steps.to_lowercase().starts_with("when"),
            _ => true,
        };
        if let Some((_, steps, concluded)) = self.scenario.as_mut().filter(|_| goes_on) {
            steps.extend([" ", text]);
            *concluded |= is_whole;
            return true;
        }
        self.end_scenario();
        if is_title || matches!(word.as_str(), "given" | "when") {
            self.scenario = Some((line, text.to_owned(), is_whole));
        }
        self.scenario.is_some()
    }

    fn scenario_is_only_a_title(&self) -> bool {
        self.scenario.as_ref().is_some_and(|(_, steps, _)| SCENARIO.is_match(steps))
    }

    fn end_scenario(&mut self) {
        let is_setup = |steps: &str| steps.to_lowercase().starts_with("background");
        if let Some((line, steps, _)) = self.scenario.take().filter(|(_, steps, _)| !is_setup(steps)) {
            self.found.extend(self.criterion(line, &steps));
        }
    }

    fn add(&mut self, line: u32, text: &str) {
        self.end_scenario();
        self.found.extend(self.criterion(line, text));
    }

    fn criterion(&self, line: u32, text: &str) -> Option<Criterion> {
        let setting = self.setting();
        if setting.excluded || EXCLUDED.is_match(text.split(':').next()?) || !text.contains(char::is_alphanumeric) {
            return None;
        }
        let forbidden = is_label(&setting.title) && named::speaks_of_failure(&setting.title);
        let named = if forbidden { Named::default() } else { named::find(text) };
        let edge_case = setting.edge_cases || text.split_once(':').is_some_and(|(label, _)| EDGE_CASES.is_match(label));
        let vague = vague::word(text).filter(|_| named.runs.is_empty());
        Some(Criterion { line, text: text.to_owned(), edge_case, vague, named })
    }
}

/// "The parser must:" or "Edge cases", which say nothing without what follows.
fn is_label(text: &str) -> bool {
    text.ends_with(':') || (text.split(' ').count() <= 3 && !text.ends_with('.') && !text.contains('`'))
}
