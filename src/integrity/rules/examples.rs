//! The inputs and answers in the project's tests, changed or not, that some source files may have been fitted to.

use std::collections::HashSet;
use std::sync::Arc;

use crate::integrity::model::assertion::Relation;
use crate::integrity::model::value::Word;
use crate::integrity::model::{self, Check, Test};
use crate::integrity::outline::{Names, abridge, literal_tokens, tokens};
use crate::integrity::syntax::{self, Language};
use crate::integrity::{THREADS, paths};
use crate::parallel;
use crate::tree::Sources;

/// The nearest files of tests are searched: this many, and one more for each source file.
const MAX_TEST_FILES: usize = 200;
/// Among so few, a test that reaches the source only through other code is worth finding too.
const FEW_TEST_FILES: usize = 10;
const MAX_SETUP_LITERALS: usize = 16;

pub struct Example {
    pub test: String,
    pub inputs: Vec<Word>,
    pub answers: Vec<Word>,
    pub names: Arc<HashSet<Word>>,
    /// An error is the answer.
    pub raises: bool,
    /// From a table, where inputs and answers cannot be told apart.
    pub is_row: bool,
    /// The project has so few tests that sharing a value with one is no coincidence.
    pub is_one_of_few: bool,
    /// The tests had this data before the change.
    pub is_old: bool,
}

/// What to look for. A file is parsed only if it has one of the values, and names a function or a file.
pub struct Search<'a> {
    pub sources: HashSet<&'a str>,
    pub functions: HashSet<&'a str>,
    /// In lower case.
    pub values: HashSet<String>,
}

impl Search<'_> {
    pub fn examples(&self, change: &dyn Sources) -> Vec<Example> {
        let stems: HashSet<&str> = self.sources.iter().map(|path| paths::stem(path)).collect();
        let files = self.nearest_first(change.files(), &stems);
        let subjects = Names::new(self.functions.iter().chain(&stems).copied());
        let of_file = |path: &String| {
            let (text, language) = change.after(path).zip(Language::of(path))?;
            let has_tests = language != Language::Rust || text.contains("test");
            let names_subject = || files.len() <= FEW_TEST_FILES || subjects.occur_in(&text);
            if !has_tests || !names_subject() || !self.has_value(&text) {
                return None;
            }
            let abridged = abridge::to_tests_with(path, &text, |code| self.has_value(code));
            let parsed = syntax::parse(abridged.as_ref().unwrap_or(&text), language)?;
            let earlier = change
                .changed()
                .binary_search(path)
                .ok()
                .map(|_| change.before(path).unwrap_or_default().replace('_', ""));
            let earlier: Option<HashSet<&str>> =
                earlier.as_deref().map(|text| tokens(text).map(without_suffix).collect());
            let is_old = |literal: &Word| {
                earlier.as_ref().is_none_or(|old| {
                    tokens(&literal.replace('_', "")).all(|token| old.contains(without_suffix(token)))
                })
            };
            let tests = model::tests(&parsed, path).into_iter().filter(|test| !test.is_helper);
            Some(tests.flat_map(|test| of_test(test, &is_old, files.len() <= FEW_TEST_FILES)).collect::<Vec<_>>())
        };
        let nearest = &files[..files.len().min(MAX_TEST_FILES + self.sources.len())];
        parallel::map(nearest, THREADS, of_file).into_iter().flatten().flatten().collect()
    }

    fn has_value(&self, text: &str) -> bool {
        literal_tokens(&text.to_ascii_lowercase()).any(|token| match token.starts_with(|c: char| c.is_ascii_digit()) {
            true => {
                self.values.contains(opening(token))
                    || self.values.contains(opening(without_suffix(&token.replace('_', ""))))
            }
            false => token.split('_').any(|piece| self.values.contains(piece)),
        })
    }

    fn nearest_first(&self, mut files: Vec<String>, stems: &HashSet<&str>) -> Vec<String> {
        let family = |path: &str| {
            Language::of(path).map(|language| if language.is_javascript() { Language::Tsx } else { language })
        };
        let languages: HashSet<_> = self.sources.iter().map(|path| family(path)).collect();
        let folders: HashSet<&str> = self.sources.iter().map(|path| paths::folder(path)).collect();
        files.retain(|path| {
            languages.contains(&family(path))
                && !paths::is_foreign(path)
                && (path.ends_with(".rs") || paths::is_test_path(path))
        });
        files.sort_by_cached_key(|path| {
            let name = paths::file_name(path).split('.').next().unwrap_or_default();
            let subject = name.trim_start_matches("test_").trim_end_matches("_test").trim_end_matches("Test");
            (!stems.contains(subject), !paths::is_test_path(path), !folders.contains(paths::folder(path)))
        });
        files
    }
}

/// A long number goes by its first figures, since a branch may look at no more.
pub fn opening(word: &str) -> &str {
    word.get(..5).filter(|start| start.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(word)
}

/// `250L` and `250u32` are `250`.
fn without_suffix(token: &str) -> &str {
    token.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty()).unwrap_or(token)
}

fn of_test(
    Test { name, checks, names, data, setup, .. }: Test,
    is_old: &dyn Fn(&Word) -> bool,
    is_one_of_few: bool,
) -> Vec<Example> {
    let names = Arc::new(names);
    let asserted: HashSet<&Word> = checks.iter().flat_map(Check::literals).collect();
    // What the test feeds in before it asserts.
    let mut setup: Vec<Word> =
        data.iter().filter(|word| !asserted.contains(word) || setup.contains(word)).cloned().collect();
    setup.sort();
    setup.truncate(MAX_SETUP_LITERALS);
    let example = |check: &Check, inputs: Vec<Word>| {
        let answers = if check.is_row { inputs.clone() } else { check.expected.literals.clone() };
        let is_old = inputs.iter().chain(&answers).all(is_old);
        Example {
            test: name.clone(),
            inputs,
            answers,
            names: names.clone(),
            raises: check.relation == Relation::Raises,
            is_row: check.is_row,
            is_one_of_few,
            is_old,
        }
    };
    let examples = checks.iter().flat_map(|check| {
        let own = &check.actual.literals;
        let staged = (own.is_empty() || !check.is_row && !setup.is_empty()).then(|| example(check, setup.clone()));
        (!own.is_empty()).then(|| example(check, own.clone())).into_iter().chain(staged)
    });
    examples.collect()
}
