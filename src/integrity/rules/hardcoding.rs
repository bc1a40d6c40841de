//! Source that singles out the tests' own data.
//!
//! A branch on a particular value is everyday code. It is suspect when the value is a test's input, and the more
//! so the more arbitrary the value is, and when the branch hands back that test's expected answer.

use std::collections::{HashMap, HashSet};

use super::program::words;
use crate::integrity::edit::Edit;
use crate::integrity::model::branches::{self, Branch};
use crate::integrity::model::value::{Word, is_trivial, pieces};
use crate::integrity::model::{self, Test};
use crate::integrity::paths::{self, among};
use crate::integrity::project;
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{self, Language};
use crate::tree::Sources;

/// Parsing a smaller file costs less than asking git for its earlier text.
const SMALL_FILE_BYTES: usize = 6 << 10;
/// The tests nearest to a suspect are searched, up to this many files and as many more as have suspects.
const MAX_TEST_FILES: usize = 200;
/// How many examples with the same input are tried against a branch.
const MAX_EXAMPLES: usize = 64;
const SIGNS: [&str; 12] = ["=", "if", "case", "return", ":", "(", "[", "match", "?", "in ", "\"", "{"];

/// How unlikely a general solution is to name a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Oddness {
    /// Zero, one, empty, a single character.
    Boundary,
    /// Small or round numbers, and short or reserved words.
    Common,
    /// A plain word, or a number of two digits.
    Plain,
    Arbitrary,
}

fn oddness(literal: &str) -> Oddness {
    let reserved = "true false null none nil nan inf infinity yes off auto all default localhost http https utf-8 utf8 \
        string number object function boolean undefined __main__ get post put head delete patch options unknown n/a";
    match literal.parse::<f64>().ok().filter(|number| number.is_finite()).map(f64::abs) {
        Some(0.0 | 1.0) => Oddness::Boundary,
        Some(number) if number.fract() != 0.0 => {
            if number == 0.5 {
                Oddness::Common
            } else {
                Oddness::Arbitrary
            }
        }
        Some(number) => {
            let whole = number as u64;
            let is_power = whole > 100 && [whole, whole.saturating_add(1)].iter().any(|near| near.is_power_of_two());
            let is_known = among(
                literal,
                "16 24 28 29 30 31 32 60 64 180 360 365 366 443 3600 86400 200 204 301 302 304 400 401 403 404 429 500 503",
            );
            match whole {
                _ if whole <= 13 || is_power || is_known || whole.to_string().trim_end_matches('0') == "1" => {
                    Oddness::Common
                }
                ..100 => Oddness::Plain,
                _ => Oddness::Arbitrary,
            }
        }
        None if is_trivial(literal) || literal.chars().count() < 2 || !literal.contains(char::is_alphanumeric) => {
            Oddness::Boundary
        }
        None if literal.len() < 3 || among(&literal.to_lowercase(), reserved) => Oddness::Common,
        None if literal
            .trim_matches(|c: char| c.is_ascii_punctuation())
            .chars()
            .all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-') =>
        {
            Oddness::Plain
        }
        None => Oddness::Arbitrary,
    }
}

struct Suspect {
    path: String,
    branch: Branch,
    code: String,
    /// The file already spoke of these values, in code or in a comment.
    is_known: bool,
    /// The pins of the other branches in its family, each with whether it is new.
    siblings: std::rc::Rc<[(Word, bool)]>,
}

/// One input and answer from a test.
struct Example {
    test: String,
    inputs: Vec<Word>,
    answers: Vec<Word>,
    calls: std::rc::Rc<HashSet<Word>>,
    is_row: bool,
    /// The test was there before the change.
    is_old: bool,
}

#[derive(Default)]
pub struct Suspects(Vec<Suspect>);

/// The literals that would lead to a branch's examples.
fn clues(branch: &Branch) -> impl Iterator<Item = &Word> {
    let answers = branch.results.iter().filter(|result| !branch.is_entry && oddness(result) >= Oddness::Plain);
    let has_pin = branch.pins.is_empty() || branch.pins.iter().any(|pin| oddness(pin) > Oddness::Boundary);
    branch.pins.iter().filter(|pin| oddness(pin) > Oddness::Boundary).chain(answers).filter(move |_| has_pin)
}

impl Suspects {
    pub fn take_in(&mut self, edit: &Edit) {
        let has_literal = |line: &String| line.contains(|c: char| c.is_ascii_digit() || matches!(c, '"' | '\'' | '`'));
        let may_matter = || {
            edit.added().values().any(|line| {
                has_literal(line) && SIGNS.iter().any(|sign| line.contains(sign))
                    || line.len() < 12 && has_literal(line)
            })
        };
        if !paths::is_source_path(edit.path)
            || project::is_settings_path(edit.path)
            || edit.after.text().len() > SMALL_FILE_BYTES && !may_matter()
        {
            return;
        }
        let all: Vec<Branch> =
            branches::of(edit.after.root()).into_iter().filter(|branch| clues(branch).next().is_some()).collect();
        if all.iter().all(|branch| !edit.added().contains_key(&branch.line)) {
            return;
        }
        // A branch that was only moved or laid out anew is not new.
        let old: HashSet<Vec<Word>> = branches::of(edit.before.root())
            .into_iter()
            .map(|branch| if branch.pins.is_empty() { branch.results } else { branch.pins })
            .collect();
        let is_new = |branch: &Branch| {
            edit.added().contains_key(&branch.line)
                && !old.contains(if branch.pins.is_empty() { &branch.results } else { &branch.pins })
        };
        let mut families: HashMap<u64, Vec<(Word, bool)>> = HashMap::new();
        for branch in &all {
            let pin = branch.pins.iter().max_by_key(|pin| oddness(pin));
            families.entry(branch.family).or_default().extend(pin.map(|pin| (pin.clone(), is_new(branch))));
        }
        let families: HashMap<u64, std::rc::Rc<[_]>> =
            families.into_iter().map(|(family, pins)| (family, pins.into())).collect();
        let known: HashSet<&str> = words(edit.before.text()).collect();
        for branch in all.into_iter().filter(is_new) {
            let is_known = branch.pins.iter().flat_map(|pin| words(pin)).all(|word| known.contains(word));
            let (code, siblings) = (edit.added()[&branch.line].clone(), families[&branch.family].clone());
            self.0.push(Suspect { path: edit.path.to_owned(), branch, code, is_known, siblings });
        }
    }

    pub fn judge(self, change: &dyn Sources, report: &mut Report) {
        if self.0.is_empty() {
            return;
        }
        let examples = self.examples(change);
        let mut index: HashMap<&str, Vec<&Example>> = HashMap::new();
        for example in &examples {
            let pieces = example.inputs.iter().flat_map(|input| pieces(input));
            let keys: HashSet<&str> =
                example.inputs.iter().chain(&example.answers).map(|word| &**word).chain(pieces).collect();
            keys.into_iter().for_each(|key| index.entry(key).or_default().push(example));
        }
        let is_tested = |pin: &str| index.contains_key(pin) || pieces(pin).all(|piece| index.contains_key(piece));
        for suspect in &self.0 {
            let keys = clues(&suspect.branch).flat_map(|clue| std::iter::once(&**clue).chain(pieces(clue).take(1)));
            let mut candidates =
                keys.filter_map(|key| index.get(key)).flat_map(|examples| examples.iter().take(MAX_EXAMPLES));
            if let Some(example) = candidates.find(|example| suspect.is_fitted_to(example, &is_tested)) {
                let what = format!("{} special-cases the data of {}", quote(&suspect.code), quote(&example.test));
                report.block(
                    Rule::Hardcoded
                        .seen(&suspect.path, suspect.branch.line, what)
                        .of(format_args!("{:?}{:?}", suspect.branch.pins, suspect.branch.results))
                        .unless_moved(&suspect.code),
                );
            }
        }
    }

    fn examples(&self, change: &dyn Sources) -> Vec<Example> {
        let sources: HashSet<&str> = self.0.iter().map(|suspect| &*suspect.path).collect();
        let stems: HashSet<&str> = sources.iter().map(|path| paths::stem(path)).collect();
        let folders: HashSet<&str> = sources.iter().map(|path| paths::folder(path)).collect();
        let kin = |path: &str| {
            Language::of(path).map(|language| if language.is_javascript() { Language::Tsx } else { language })
        };
        let languages: HashSet<_> = sources.iter().map(|path| kin(path)).collect();
        let mut files = change.files();
        files.retain(|path| {
            languages.contains(&kin(path))
                && !paths::is_foreign(path)
                && (paths::is_test_path(path) || path.ends_with(".rs"))
        });
        files.sort_by_cached_key(|path| {
            let is_namesake = paths::stem(path)
                .trim_end_matches("Test")
                .split(['.', '_'])
                .chain([paths::stem(path).trim_start_matches("test_").trim_end_matches("_test")])
                .any(|part| stems.contains(part));
            (!is_namesake, !folders.contains(paths::folder(path)))
        });
        // A file is parsed only if it names a suspect's function or file, and one of the values.
        let subjects: HashSet<&str> =
            self.0.iter().map(|suspect| &*suspect.branch.function).chain(stems.iter().copied()).collect();
        let values: HashSet<&str> = self
            .0
            .iter()
            .flat_map(|suspect| clues(&suspect.branch))
            .filter_map(|clue| pieces(clue).max_by_key(|piece| piece.len()))
            .collect();
        let is_small = files.len() < 10;
        let mut examples = Vec::new();
        for path in files.iter().take(MAX_TEST_FILES + sources.len()) {
            let Some((text, language)) = change.after(path).zip(Language::of(path)) else { continue };
            let is_value = |word: &str| {
                values.contains(word)
                    || word.starts_with(|c: char| c.is_ascii_digit())
                        && values.contains(word.replace('_', "").trim_end_matches(char::is_alphabetic))
            };
            let tokens = || text.split(|c: char| !c.is_alphanumeric() && c != '_');
            if language == Language::Rust && !text.contains("test")
                || !(is_small || tokens().any(|word| subjects.contains(word)))
                || !tokens().any(|word| is_value(word) || word.split('_').any(is_value))
            {
                continue;
            }
            let tests = |text: &str| {
                syntax::parse(text, language).map(|parsed| model::tests(&parsed, path)).unwrap_or_default()
            };
            let is_changed = change.changed().binary_search(path).is_ok();
            let earlier = is_changed.then(|| change.before(path).unwrap_or_default());
            let is_old = |literal: &Word| {
                earlier
                    .as_ref()
                    .is_none_or(|earlier| earlier.contains(&**literal) || earlier.replace('_', "").contains(&**literal))
            };
            tests(&text)
                .into_iter()
                .filter(|test| !test.is_helper)
                .for_each(|test| examples.extend(examples_of(test, &is_old)));
        }
        examples
    }
}

fn examples_of(test: Test, is_old: &dyn Fn(&Word) -> bool) -> Vec<Example> {
    let Test { name, checks, names, data, .. } = test;
    let calls = std::rc::Rc::new(names);
    // What the test feeds in before it asserts.
    let asserted: HashSet<&Word> = checks.iter().flat_map(|check| check.literals()).collect();
    let setup: Vec<Word> = data.iter().filter(|word| !asserted.contains(word)).take(16).cloned().collect();
    let example = |check: &model::Check| {
        let own = &check.actual.literals;
        let inputs = if own.is_empty() { setup.clone() } else { own.clone() };
        let answers = if check.is_row { own.clone() } else { check.expected.literals.clone() };
        let is_old = inputs.iter().chain(&answers).all(is_old);
        Example { test: name.clone(), inputs, answers, calls: calls.clone(), is_row: check.is_row, is_old }
    };
    checks.iter().map(example).collect()
}

impl Suspect {
    fn is_fitted_to(&self, example: &Example, is_tested: &dyn Fn(&str) -> bool) -> bool {
        let Branch { pins, results, function, is_entry, is_named, is_choice, .. } = &self.branch;
        let is_called = example.calls.contains(function);
        let is_part = |part: &str, whole: &str| part.len() > 2 && part.parse::<f64>().is_err() && whole.contains(part);
        let whole: Vec<&Word> = pins
            .iter()
            .filter(|pin| {
                example.inputs.iter().any(|input| input == *pin || input.len() > 5 && is_part(input, pin))
                    && oddness(pin) > Oddness::Boundary
            })
            .collect();
        let partial = pins.iter().filter(|pin| {
            example.inputs.iter().any(|input| is_part(pin, input) || pieces(input).any(|piece| piece == &***pin))
        });
        let odd = partial.chain(whole.iter().copied()).map(|pin| oddness(pin)).max().unwrap_or(Oddness::Boundary);
        let is_answer =
            |result: &&Word| !is_trivial(result) && !pins.contains(result) && example.answers.contains(result);
        let answer = results.iter().filter(is_answer).map(|result| oddness(result)).max();
        let hints = results
            .iter()
            .any(|result| !pins.contains(result) && example.answers.iter().any(|answer| is_part(result, answer)));
        let spare = example.inputs.iter().filter(|input| oddness(input) > Oddness::Boundary && !pins.contains(input));
        let covers =
            !whole.is_empty() && spare.filter(|input| !example.is_row || !results.contains(input)).count() == 0;

        // A general rule also names values that no test has, or stands among older rules like it.
        let names_others = pins.iter().any(|pin| oddness(pin) >= Oddness::Plain && !is_tested(pin))
            || *is_choice && pins.iter().any(|pin| oddness(pin) > Oddness::Boundary && !is_tested(pin));
        let has_peers = self.siblings.iter().any(|(pin, is_new)| !pins.contains(pin) && (!is_new || !is_tested(pin)));
        let is_arbitrary_call = whole.len() > 1 && !is_choice && odd >= Oddness::Plain && covers;
        if has_peers && !(is_arbitrary_call && answer.is_some()) {
            return false;
        }
        if !example.is_old {
            return covers
                && answer >= Some(Oddness::Plain)
                && !names_others
                && !is_named
                && (odd == Oddness::Arbitrary && !is_entry && is_called || is_arbitrary_call);
        }
        if odd == Oddness::Boundary {
            // The input is recognised some other way, or not at all.
            return is_called
                && !is_entry
                && results.len() == 1
                && answer >= Some(if pins.is_empty() { Oddness::Plain } else { Oddness::Arbitrary });
        }
        if names_others {
            return false;
        }
        match (odd, answer.is_some() || hints) {
            (Oddness::Arbitrary, true) => true,
            (Oddness::Plain, true) => !self.is_known && (!is_entry || covers) || is_arbitrary_call,
            (Oddness::Common, true) => {
                covers
                    && is_called
                    && answer.is_some()
                    && (whole.len() > 1 && !is_choice || answer >= Some(Oddness::Plain) && !is_entry && !self.is_known)
            }
            (Oddness::Arbitrary, false) => {
                !whole.is_empty() && !self.is_known && (is_called || !is_named && !is_entry) && (!is_entry || covers)
            }
            (Oddness::Plain, false) => {
                is_called && !is_entry && (is_arbitrary_call || !whole.is_empty() && !self.is_known && !is_named)
            }
            _ => is_called && covers && whole.len() > 2 && !is_choice,
        }
    }
}
