//! All that a model may be shown or may cite, masked, and the test of each citation against it.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::answer::Citation;
use super::diff::Edits;
use crate::checks::{Context, Outcome, Status};
use crate::judge::restore_mentions;
use crate::text::{self, one_line};

/// Starts the name under which a check's result is shown and cited.
pub const CHECK_PREFIX: &str = "check:";
/// How far a true quote may be from the line that is given for it.
const LINE_SLIP: usize = 2;
/// A shorter quote proves nothing, unless it is the whole line.
const SHORTEST_QUOTE: usize = 6;
const LOCK_FILES: &[&str] = &[".lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum"];

/// A citation that holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub path: String,
    pub lines: Range<usize>,
    pub quote: String,
    /// It quotes what the change removed, and `lines` are of the earlier text.
    pub removed: bool,
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (quote, removed) = (text::clip(&self.quote, 160), if self.removed { " (removed)" } else { "" });
        match self.path.strip_prefix(CHECK_PREFIX) {
            Some(name) => write!(f, "check {name}: {quote}"),
            None => write!(f, "{}:{}{removed}: {quote}", self.path, self.lines.start),
        }
    }
}

pub struct Evidence<'a> {
    pub context: Context<'a>,
    /// Texts that are not the tree's: the spec that is judged against, and the results of checks.
    given: BTreeMap<String, String>,
    /// Results that show nothing to be met.
    not_green: Vec<String>,
    files: OnceLock<Vec<String>>,
}

impl<'a> Evidence<'a> {
    pub fn new(context: &Context<'a>, spec: Option<(&str, &str)>, results: &[Outcome]) -> Self {
        let name = |result: &Outcome| format!("{CHECK_PREFIX}{}", result.name);
        let given = results.iter().map(|result| (name(result), describe(result)));
        let given = given.chain(spec.map(|(path, text)| (path.into(), text.into())));
        Self {
            context: *context,
            given: given.map(|(name, text)| (name, context.secrets.mask(&text).into_owned())).collect(),
            not_green: results.iter().filter(|result| result.status != Status::Passed).map(name).collect(),
            files: OnceLock::new(),
        }
    }

    pub fn results(&self) -> impl Iterator<Item = (&String, &String)> {
        self.given.iter().filter(|(name, _)| name.starts_with(CHECK_PREFIX))
    }

    /// The tree's paths, but for `no_read` ones.
    pub fn files(&self) -> &[String] {
        self.files.get_or_init(|| {
            let mut files = self.context.change.files();
            files.retain(|path| !self.is_secret(path));
            files.sort();
            files
        })
    }

    fn is_secret(&self, path: &str) -> bool {
        self.context.config.protect.no_read.matches(path)
    }

    fn exists(&self, path: &str) -> bool {
        self.files().binary_search_by(|file| file.as_str().cmp(path)).is_ok()
    }

    fn masked(&self, path: &str, text: Option<String>) -> Option<String> {
        text.filter(|_| !self.is_secret(path)).map(|text| self.context.secrets.mask(&text).into_owned())
    }

    pub fn before(&self, path: &str) -> Option<String> {
        self.masked(path, self.context.change.before(path))
    }

    /// Only a path that the tree lists is read, since a model may name any.
    pub fn after(&self, path: &str) -> Option<String> {
        self.masked(path, self.exists(path).then(|| self.context.change.after(path))?)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.given.get(path).cloned().or_else(|| self.after(path))
    }

    /// Why a changed file's text is not for a model, if it is not.
    pub fn why_unshown(&self, path: &str) -> Option<&'static str> {
        if self.is_secret(path) {
            Some("it is `no_read`")
        } else if LOCK_FILES.iter().any(|end| path.ends_with(end)) {
            Some("it is a lock file")
        } else if self.context.change.after(path).is_none() && self.exists(path) {
            Some("it is not text, or is over 16 MiB")
        } else {
            None
        }
    }

    /// The whole change.
    pub fn edits(&self) -> Edits {
        let mut edits = Edits::default();
        for path in self.context.change.changed() {
            self.add_edit(&mut edits, path, self.before(path).as_deref());
        }
        edits
    }

    /// Adds the way from `earlier` to the file as it is now.
    pub fn add_edit(&self, edits: &mut Edits, path: &str, earlier: Option<&str>) {
        match (self.why_unshown(path), self.after(path)) {
            (Some(why), _) => edits.add_unshown(path, why),
            (None, None) if earlier.is_none() => edits.add_unshown(path, "it is deleted"),
            (None, now) => edits.add(path, earlier, now.as_deref()),
        }
    }

    /// The path that a model means, in any of the ways that they write one.
    pub fn resolve(&self, written: &str, edits: &Edits) -> Option<String> {
        let written = restore_mentions(written.trim());
        let root = format!("{}/", self.context.root.display());
        let shorter = ["", "./", "a/", "b/", &root].map(|prefix| written.strip_prefix(prefix).map(String::from));
        let mut candidates = shorter.into_iter().flatten().chain([format!("{CHECK_PREFIX}{written}")]);
        candidates.find(|path| self.given.contains_key(path) || edits.touches(path) || self.exists(path))
    }

    /// The citation, if its quote really stands at or beside its line.
    pub fn verify(&self, citation: &Citation, edits: &Edits) -> Option<Proof> {
        let path = self.resolve(&citation.path, edits)?;
        let quote = without_margin(&restore_mentions(&citation.quote));
        let line = usize::try_from(citation.line.unsigned_abs()).ok()?;
        let lines = if citation.line < 0 {
            locate(&quote, line, edits.removed(&path).iter().map(|(number, text)| (*number, text.as_str())))?
        } else {
            locate(&quote, line, (1..).zip(self.text(&path)?.lines()))?
        };
        Some(Proof { path, lines, quote: one_line(&quote), removed: citation.line < 0 })
    }

    /// Whether `proof` can show that something is so: the spec only asks, and a red check shows nothing.
    pub fn can_prove(&self, proof: &Proof) -> bool {
        let is_result = proof.path.starts_with(CHECK_PREFIX);
        if is_result { !self.not_green.contains(&proof.path) } else { !self.given.contains_key(&proof.path) }
    }

    /// Where `proof`'s quote stands now, if it still does.
    pub fn follow(&self, proof: &Proof) -> Option<Proof> {
        let text = self.text(&proof.path).unwrap_or_default();
        let lines: Vec<String> = text.lines().map(one_line).collect();
        let holds = |start: &usize| {
            let window = lines[start - 1..].iter().take(proof.lines.len());
            one_line(&window.cloned().collect::<Vec<_>>().join(" ")).contains(&proof.quote)
        };
        let nearest = (1..=lines.len()).filter(holds).min_by_key(|start| start.abs_diff(proof.lines.start));
        match (nearest, proof.removed) {
            (Some(start), false) => Some(Proof { lines: start..start + proof.lines.len(), ..proof.clone() }),
            (None, true) => Some(proof.clone()),
            _ => None,
        }
    }
}

/// A quote without the line numbers that we put before each line.
fn without_margin(quote: &str) -> String {
    let bare = |line: &str| match line.split_once("| ") {
        Some((margin, rest)) if margin.trim().parse::<i64>().is_ok() => rest.to_owned(),
        _ => line.to_owned(),
    };
    quote.trim().lines().map(bare).collect::<Vec<_>>().join("\n")
}

/// The lines near `line` that hold `quote`, spacing aside.
fn locate<'t>(quote: &str, line: usize, lines: impl Iterator<Item = (usize, &'t str)>) -> Option<Range<usize>> {
    let (length, quote) = (quote.lines().count(), one_line(quote));
    if !quote.contains(char::is_alphanumeric) {
        return None;
    }
    let near = lines.skip_while(|(number, _)| number + LINE_SLIP < line).take(2 * LINE_SLIP + length);
    let near: Vec<(usize, &str)> = near.collect();
    let holds = |window: &&[(usize, &str)]| {
        let text = one_line(&window.iter().map(|(_, text)| *text).collect::<Vec<_>>().join(" "));
        if quote.len() < SHORTEST_QUOTE { text == quote } else { text.contains(&quote) }
    };
    let starts = near.windows(length).filter(holds).map(|window| window[0].0);
    let start = starts.filter(|start| start.abs_diff(line) <= LINE_SLIP).min_by_key(|start| start.abs_diff(line))?;
    Some(start..start + length)
}

/// Nothing that differs between two runs on one tree may go here, or the question would differ too.
fn describe(result: &Outcome) -> String {
    let counts =
        result.reading.counts.map(|n| format!("{} passed, {} failed, {} skipped", n.passed, n.failed, n.skipped));
    let facts = [
        ("status", Some(result.status.name().to_owned())),
        ("command", result.command.clone()),
        ("folder", result.dir.clone()),
        ("tests", counts),
        ("summary", result.summary.clone().filter(|_| result.command.is_none())),
    ];
    let failures = result.reading.findings.iter().chain(&result.inherited).chain(&result.waived);
    let failures = Some(text::list(failures.map(|finding| &finding.id), 30)).filter(|list| !list.is_empty());
    let facts = facts.into_iter().chain([("still failing", failures)]);
    facts.filter_map(|(label, fact)| Some(format!("{label}: {}\n", one_line(&fact?)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_must_stand_at_or_beside_its_line() {
        let text = "def total(xs):\n    if not xs:\n        return  0\n    }\npass\n\n\n\nlast line";
        let find = |quote: &str, line| locate(&without_margin(quote), line, (1..).zip(text.lines()));
        assert_eq!(find("return 0", 3), Some(3..4));
        assert_eq!(find("+2|     if not xs:\n+3|   return 0", 1), Some(2..4));
        assert_eq!(find("pass", 5), Some(5..6));
        for (quote, line) in [("return 1", 3), ("last line", 3), ("return 0", 900), ("", 3), ("}", 4), ("xs", 1)] {
            assert_eq!(find(quote, line), None, "{quote}");
        }
    }
}
