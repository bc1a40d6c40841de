//! Puts items and edits before the judge, in as many questions as they need, and keeps what the
//! answers prove.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use super::answer::{self, Answer};
use super::diff::{CONTEXT_LINES, Edits};
use super::evidence::{Evidence, Proof};
use super::findings::{Findings, Item};
use super::prompt::{self, Role, Scope};
use crate::checks::spec::Spec;
use crate::error::{Error, Result};
use crate::integrity::is_test_path;
use crate::judge::{Judge, Question};
use crate::text::{self, folder, one_line};

const DEFAULT_MAX_DIFF_BYTES: usize = 120_000;
/// More items than this in one answer risk its being cut off.
const ITEMS_PER_QUESTION: usize = 50;
const QUESTIONS_AT_ONCE: usize = 4;
/// How often a model may ask for more files before its answer stands.
const MAX_FOLLOW_UPS: usize = 2;
const MAX_LISTED_FILES: usize = 300;

pub struct Inquiry<'a> {
    pub judge: &'a Judge<'a>,
    pub evidence: &'a Evidence<'a>,
    pub role: Role,
    pub spec: Option<&'a Spec>,
    pub items: &'a [Item],
    pub edits: &'a Edits,
    /// In a later round, the places that the round before cited.
    pub earlier: Option<&'a [Proof]>,
}

impl Inquiry<'_> {
    pub fn run(&self) -> Result<Findings> {
        let parts = self.edits.parts(self.limit());
        let batches: Vec<&[Item]> =
            if self.items.is_empty() { vec![&[]] } else { self.items.chunks(ITEMS_PER_QUESTION).collect() };
        let questions: Vec<_> = parts.iter().flat_map(|part| batches.iter().map(move |batch| (part, *batch))).collect();
        let cap = self.judge.max_calls() as usize;
        if questions.len() > cap {
            let why = format!("judging this takes {}, over the cap of {cap}", text::count(questions.len(), "call"));
            return Err(Error::system(why).hint("raise `max_calls` or `max_diff_bytes` under [judge]"));
        }
        let answers = side_by_side(&questions, |(part, batch)| self.ask(part, batch, parts.len() > 1))?;
        Ok(Findings::sift(self, &answers))
    }

    fn limit(&self) -> usize {
        self.evidence.context.config.judge.max_diff_bytes.unwrap_or(DEFAULT_MAX_DIFF_BYTES)
    }

    fn ask(&self, part: &str, items: &[Item], is_split: bool) -> Result<Answer> {
        let mut scope = Scope {
            has_items: !items.is_empty(),
            is_later_round: self.earlier.is_some(),
            is_split,
            is_last_asking: false,
        };
        let ids: Vec<&str> = items.iter().map(|item| item.id.as_str()).collect();
        let whole = |path: &str, text: &str| prompt::listing(path, text, |_| true);
        let spec = self
            .spec
            .filter(|spec| !spec.path.is_empty())
            .map(|spec| whole(&spec.path, &spec.text))
            .unwrap_or_default();
        let results: String = self.evidence.results().map(|(name, result)| whole(name, result)).collect();
        let items: String = items.iter().map(|item| format!("{item}\n")).collect();
        let (excerpts, tree) = (self.excerpts(), self.tree());
        let mut attached = self.first_attachments(&items);
        let mut follow_ups = 0;
        loop {
            let material = prompt::material(&[
                ("SPEC", &spec),
                ("CHECK RESULTS", &results),
                ("CHANGE", if part.is_empty() { "No file has changed." } else { part }),
                ("CODE CITED BEFORE, AS IT IS NOW", &excerpts),
                ("FILES, AS THEY ARE NOW", &self.attachments(&attached)),
                ("PATHS IN THE REPOSITORY", &tree),
                ("ITEMS", &items),
            ]);
            let schema = answer::schema(&ids, self.role != Role::Goal);
            let question = Question { instructions: prompt::instructions(self.role, &scope), material, schema };
            let answer: Answer = self.judge.ask(&question)?;
            let asked = answer.need_files.iter().filter_map(|path| self.evidence.resolve(path, self.edits));
            let new: BTreeSet<String> =
                asked.filter(|path| !attached.contains(path) && self.evidence.after(path).is_some()).collect();
            if scope.is_last_asking && answer.is_undecided() {
                let wanted = one_line(&self.evidence.context.secrets.mask(&text::list(&answer.need_files, 3)));
                let why = format!("the judge would not decide without {}", text::clip(&wanted, 200));
                return Err(Error::system(why).hint("raise `max_diff_bytes`, or try another `model` under [judge]"));
            }
            if scope.is_last_asking || new.is_empty() && !answer.is_undecided() {
                return Ok(answer);
            }
            follow_ups += 1;
            scope.is_last_asking = new.is_empty() || follow_ups == MAX_FOLLOW_UPS;
            attached.splice(..0, new);
        }
    }

    /// Unchanged files that a first round will plainly need: those that the items name, and for
    /// the tests lens with no test in the change, the tests.
    fn first_attachments(&self, items: &str) -> Vec<String> {
        let words: BTreeSet<&str> =
            items.split([' ', '`', ',', ':', '(', ')', '\n']).map(|word| word.trim_end_matches('.')).collect();
        let changed = self.evidence.context.change.changed();
        let wants_tests =
            self.role == Role::Lens(crate::config::Lens::Tests) && !changed.iter().any(|path| is_test_path(path));
        let is_spec = |path: &str| self.spec.is_some_and(|spec| spec.path == path);
        let is_needed = |path: &&String| {
            (words.contains(path.as_str()) || (wants_tests && is_test_path(path)))
                && !self.edits.touches(path)
                && !is_spec(path)
        };
        self.evidence.files().iter().filter(|_| self.earlier.is_none()).filter(is_needed).cloned().collect()
    }

    /// As much of `paths` as one part's worth of room holds, saying what is left out.
    fn attachments(&self, paths: &[String]) -> String {
        let mut shown = String::new();
        for (index, path) in paths.iter().enumerate() {
            let Some(text) = self.evidence.after(path) else { continue };
            let listing = prompt::listing(path, &text, |_| true);
            let room = self.limit().saturating_sub(shown.len());
            shown.push_str(&text::clip(&listing, room));
            if listing.len() > room {
                return shown + &format!("\n(No room for the rest of: {})", one_line(&text::list(&paths[index..], 20)));
            }
        }
        shown
    }

    fn excerpts(&self) -> String {
        let places = self.earlier.unwrap_or_default();
        let paths: BTreeSet<&String> = places.iter().map(|place| &place.path).collect();
        let excerpt = |path: &String| {
            let cited: Vec<usize> =
                places.iter().filter(|place| place.path == *path).map(|place| place.lines.start).collect();
            let is_near = |line: usize| cited.iter().any(|cited| cited.abs_diff(line) <= CONTEXT_LINES);
            Some(prompt::listing(path, &self.evidence.after(path)?, is_near))
        };
        text::clip(&paths.into_iter().filter_map(excerpt).collect::<String>(), self.limit()).into_owned()
    }

    /// The paths that a model may ask for, those beside the change first.
    fn tree(&self) -> String {
        let busy: BTreeSet<&str> = self.evidence.context.change.changed().iter().map(|path| folder(path)).collect();
        let mut paths: Vec<&String> = self.evidence.files().iter().collect();
        paths.sort_by_cached_key(|path| {
            (!busy.contains(folder(path)), path.starts_with('.'), path.matches('/').count())
        });
        one_line(&text::list(paths, MAX_LISTED_FILES))
    }
}

/// `work` on each job, a few at a time, in order. After a failure no more are started.
fn side_by_side<J: Sync, T: Send>(jobs: &[J], work: impl Fn(&J) -> Result<T> + Sync) -> Result<Vec<T>> {
    let failed = AtomicBool::new(false);
    let attempt = |job| {
        let result = (!failed.load(Ordering::Relaxed)).then(|| work(job))?;
        failed.fetch_or(result.is_err(), Ordering::Relaxed);
        Some(result)
    };
    crate::parallel::map(jobs, QUESTIONS_AT_ONCE, attempt).into_iter().flatten().collect()
}
