//! The check that a change comes with words in a changelog or in the docs.

use std::collections::HashMap;

use super::Outcome;
use super::prose::{self, Shape};
use crate::config::{Check, Globs};
use crate::findings::Finding;
use crate::text;
use crate::tree::Sources;

/// A bullet, a paragraph or a fragment file that has gained words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: String,
    /// A hash of its words, so it stays the same when the entry is moved or wrapped anew.
    pub id: String,
}

type Words = Vec<String>;

/// `spent` holds the ids of the entries that earlier tasks used.
pub fn evaluate(check: &Check, files: &Globs, change: &dyn Sources, spent: &[String]) -> Outcome {
    let causes: Vec<&String> =
        change.changed().iter().filter(|path| check.covers(path) && !files.matches(path)).collect();
    if causes.is_empty() {
        return Outcome { summary: Some("no change calls for an entry".into()), ..Outcome::passed() };
    }
    let entries = entries(files, change);
    if let Some(entry) = entries.iter().find(|entry| !spent.contains(&entry.id)) {
        return Outcome { summary: Some(format!("new entry in {}", entry.path)), ..Outcome::passed() };
    }
    let places = files.sources().filter(|glob| !glob.starts_with('!')).collect::<Vec<_>>().join(" or ");
    let touched = change.changed().iter().find(|path| files.matches(path));
    let message = match (entries.is_empty(), touched) {
        (false, _) => format!("add an entry for this task to {places}: the new ones there belong to earlier tasks"),
        (true, Some(path)) => format!("describe the change in {places}: {path} has gained no words, headings aside"),
        (true, None) => format!("add an entry that describes the change to {places}"),
    };
    Outcome::from_findings(vec![Finding {
        id: format!("require_change:{places}"),
        message,
        detail: vec![format!("called for by {}", text::list(causes, 3))],
        ..Finding::default()
    }])
}

/// The entries in `files` that the change gave real words.
pub fn entries(files: &Globs, change: &dyn Sources) -> Vec<Entry> {
    // All files are taken together, so that words which move between two are not new.
    let mut earlier: HashMap<Words, usize> = HashMap::new();
    let mut later: Vec<(&String, Words)> = Vec::new();
    for path in change.changed().iter().filter(|path| files.matches(path)) {
        let (before, after) = (change.before(path), change.after(path).unwrap_or_default());
        for block in blocks(before.as_deref().unwrap_or_default()) {
            *earlier.entry(block).or_default() += 1;
        }
        match after_front_matter(&after) {
            Some(_) if before.is_none() => later.push((path, blocks(&after).concat())),
            _ => later.extend(blocks(&after).into_iter().map(|block| (path, block))),
        }
    }
    later.retain(|(_, block)| !take_one(earlier.get_mut(block)));

    let mut freed: HashMap<&str, usize> = HashMap::new();
    for (block, copies) in earlier.iter().filter(|(_, copies)| **copies > 0) {
        block.iter().for_each(|word| *freed.entry(word).or_default() += copies);
    }
    let mut entries = Vec::new();
    for (path, block) in later {
        let gained: Vec<&str> =
            block.iter().filter(|word| !take_one(freed.get_mut(word.as_str()))).map(String::as_str).collect();
        let words = block.join(" ");
        if words.contains(char::is_alphabetic) && gained.into_iter().any(prose::says_something) {
            entries.push(Entry { path: path.clone(), id: text::fingerprint(words, 16) });
        }
    }
    entries
}

fn take_one(stock: Option<&mut usize>) -> bool {
    stock.filter(|left| **left > 0).map(|left| *left -= 1).is_some()
}

/// The words of each bullet and paragraph.
fn blocks(text: &str) -> Vec<Words> {
    let mut blocks = vec![Words::new()];
    for line in prose::lines(after_front_matter(text).unwrap_or(text)) {
        let defines_link = line.text.starts_with('[') && line.text.contains("]: ") && line.text.contains("://");
        let is_wording = !matches!(line.shape, Shape::Blank | Shape::Heading(_)) && !defines_link;
        if !is_wording || line.shape == Shape::Item {
            blocks.push(Words::new());
        }
        if is_wording && let Some(block) = blocks.last_mut() {
            block.extend(prose::words(line.text));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn after_front_matter(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let mut lines = text.split_inclusive('\n');
    let opening = lines.next().filter(|line| matches!(line.trim(), "---" | "+++"))?;
    let mut end = opening.len();
    let closing = lines.inspect(|line| end += line.len()).find(|line| line.trim() == opening.trim());
    closing.map(|_| &text[end..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checks::Status;
    use crate::tree::Imagined;

    const LOG: &str = "# Changelog\n\n## Unreleased\n\n- Add a cart\n  with totals.\n- Fix the login page\n";

    fn files() -> Globs {
        Globs::new(["CHANGELOG.md", ".changeset/"]).unwrap()
    }

    fn change(edits: &[(&str, Option<&str>)]) -> Imagined {
        Imagined::new(&[("CHANGELOG.md", LOG)], &[edits, &[("src/a.py", Some("x"))]].concat())
    }

    fn gained(log: &str) -> Vec<Entry> {
        entries(&files(), &change(&[("CHANGELOG.md", Some(log))]))
    }

    #[test]
    fn only_new_words_make_an_entry() {
        for log in [
            LOG.replace('\n', "  \r\n"),
            LOG.replace("cart\n  with", "cart with"),
            LOG.replace("cart\n  with", "cart\n\nwith"),
            LOG.replace("the login page", "the *Login* page!"),
            LOG.replace("the login", "login"),
            "- Fix the login page\n- Add a cart with totals\n".into(),
            format!("{LOG}\n### Fixed\n\n- \n- ...\n- TODO\n<!-- say more -->\n\nAdded\n-----\n"),
            format!("{LOG}\n[1.0]: https://example.com/v1\n"),
        ] {
            assert_eq!(gained(&log), [], "{log}");
        }
        assert_eq!(gained(&format!("{LOG}- Fix the cart\n- 修复登录\n")).len(), 2);
        assert_eq!(gained(&LOG.replace("page", "page on phones")).len(), 1);
    }

    #[test]
    fn a_fragment_needs_words_below_its_front_matter() {
        let count = |text| entries(&files(), &change(&[(".changeset/a.md", Some(text))])).len();
        assert_eq!(count("---\r\n\"shop\": patch\r\n---\r\n\r\n"), 0);
        assert_eq!(count("---\n\"shop\": patch\n---\n\nRound totals.\n\nHalf up.\n"), 1);
    }

    #[test]
    fn a_renamed_file_gains_nothing() {
        assert_eq!(entries(&files(), &change(&[("CHANGELOG.md", None), (".changeset/old.md", Some(LOG))])), []);
    }

    #[test]
    fn an_earlier_tasks_entry_does_not_serve_again_when_rewrapped() {
        let spent = [gained(&format!("{LOG}- Round totals up\n")).remove(0).id];
        let status = |log: String| {
            evaluate(&Check::default(), &files(), &change(&[("CHANGELOG.md", Some(&log))]), &spent).status
        };
        assert_eq!(status(format!("* Round\n  totals up.\n{LOG}")), Status::Failed);
        assert_eq!(status(format!("{LOG}- Round totals up\n- Show tax\n")), Status::Passed);
    }

    #[test]
    fn random_white_space_never_makes_an_entry() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..200 {
            let gap = |word| format!("{word}{}", random.choice([" ", "\n", "\r\n", "\n\n", "\t", "\n    "]).unwrap());
            let body: String = "Add a cart with totals. Fix the login page".split(' ').map(gap).collect();
            assert_eq!(gained(&body), [], "{body:?}");
        }
    }
}
