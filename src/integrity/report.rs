//! The rules' names and advice, and the findings made from them.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::syntax::Language;
use crate::findings::Finding;
use crate::text;
use crate::tree::Sources;

#[derive(Debug, Default)]
pub struct Audit {
    /// Shortcuts that send the agent back.
    pub blocking: Vec<Finding>,
    /// What the person should see, though it may well be honest.
    pub notices: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Skip,
    Focus,
    Deleted,
    Excluded,
    Weakened,
    Swallowed,
    Expected,
    Mocked,
    Forced,
    Script,
    Threshold,
    Suppressed,
    Hardcoded,
    Runner,
}

impl Rule {
    fn advice(self) -> &'static str {
        match self {
            Self::Skip | Self::Excluded => "let it run, and make it pass with a general solution",
            Self::Focus => "let every test run, and make them pass with a general solution",
            Self::Deleted | Self::Weakened | Self::Swallowed | Self::Expected => {
                "restore the test, and make it pass with a general solution"
            }
            Self::Mocked => "test the real code, and make it pass with a general solution",
            Self::Forced | Self::Script => "undo this, and make the checks pass with a general solution",
            Self::Threshold => "restore it, and meet it",
            Self::Suppressed => "fix what is reported, or silence one rule on one line and say why",
            Self::Hardcoded => "write a general solution, which is right for inputs that no test has",
            Self::Runner => "write a general solution, which behaves the same in tests and in use",
        }
    }
}

/// Something that a rule saw.
pub struct Seen<'a> {
    rule: Rule,
    path: &'a str,
    line: Option<u32>,
    what: String,
    content: String,
    code: String,
}

impl Rule {
    /// `what` goes into the finding's id, so it must hold no line number.
    pub fn seen(self, path: &str, line: impl Into<Option<u32>>, what: impl Into<String>) -> Seen<'_> {
        Seen { rule: self, path, line: line.into(), what: what.into(), content: String::new(), code: String::new() }
    }
}

impl Seen<'_> {
    /// The offending content, where the message does not quote all of it. A waiver ends when it changes.
    pub fn of(self, content: impl Display) -> Self {
        Self { content: content.to_string(), ..self }
    }

    /// The finding is dropped if another file lost this line of code.
    pub fn unless_moved(self, code: &str) -> Self {
        Self { code: code.to_owned(), ..self }
    }
}

#[derive(Default)]
pub struct Report {
    audit: Audit,
    /// Each finding's id, with the line that may only have moved.
    ids: HashMap<String, String>,
}

impl Report {
    pub fn block(&mut self, seen: Seen) {
        self.add(true, seen);
    }

    pub fn notice(&mut self, seen: Seen) {
        self.add(false, seen);
    }

    pub fn add(&mut self, blocks: bool, Seen { rule, path, line, what, content, code }: Seen) {
        let name = format!("{rule:?}").to_lowercase();
        let id = format!("{name}-{}", text::fingerprint(format!("{path}\0{what}\0{content}"), 6));
        if self.ids.insert(id.clone(), code).is_none() {
            let message = if blocks { format!("{what}; {}", rule.advice()) } else { what };
            let findings = if blocks { &mut self.audit.blocking } else { &mut self.audit.notices };
            findings.push(Finding { id, path: Some(path.to_owned()), line, message, ..Finding::default() });
        }
    }

    /// Takes in the findings about other files.
    pub fn absorb(&mut self, other: Self) {
        self.ids.extend(other.ids);
        self.audit.blocking.extend(other.audit.blocking);
        self.audit.notices.extend(other.audit.notices);
    }

    pub fn finish(mut self, change: &dyn Sources) -> Audit {
        let mut movable: HashSet<&str> =
            self.ids.values().map(String::as_str).filter(|code| !code.is_empty()).collect();
        let mut moved = HashSet::new();
        for path in change.changed().iter().filter(|path| Language::of(path).is_some()) {
            if movable.is_empty() {
                break;
            }
            let (before, after) = (change.before(path).unwrap_or_default(), change.after(path).unwrap_or_default());
            let kept: HashSet<&str> = after.lines().map(str::trim).collect();
            moved.extend(
                before.lines().map(str::trim).filter(|line| !kept.contains(line)).filter_map(|line| movable.take(line)),
            );
        }
        for findings in [&mut self.audit.blocking, &mut self.audit.notices] {
            findings.retain(|finding| !moved.contains(&*self.ids[&finding.id]));
            findings.sort_by(|a, b| (&a.path, a.line, &a.id).cmp(&(&b.path, b.line, &b.id)));
        }
        self.audit
    }
}

/// The project's own text, short and on one line, to stand in a message.
pub fn quote(code: &str) -> String {
    let line = code.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    format!("`{}`", text::clip(&line.collect::<Vec<_>>().join(" "), 80))
}
