//! Source that singles out the tests' own data.
//!
//! A branch on a particular value is everyday code. It is suspect when the value is a test's input, and the more
//! so the more arbitrary the value is, and when the branch hands back that test's expected answer.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::examples::{Example, Search, opening};
use super::oddness::Oddness::{Arbitrary, Boundary, Common, Plain};
use super::oddness::{Oddness, is_plain_number, oddness};
use super::program::words;
use crate::integrity::edit::Edit;
use crate::integrity::model::branches::{self, Branch};
use crate::integrity::model::value::{Word, is_trivial, pieces};
use crate::integrity::paths::among;
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::{paths, project};
use crate::tree::Sources;

/// How many examples with the same value are tried against a branch, and how many of its siblings are looked at.
const MAX_COMPARED: usize = 64;

/// A new branch on a particular value.
struct Suspect {
    path: String,
    branch: Branch,
    code: String,
    /// The file already spoke of these values, in code or in a comment.
    is_known: bool,
    /// Its function is new, so the branch is no patch on code that failed.
    is_in_new_function: bool,
    /// The oddest pin of each branch in its family, and whether that branch is new.
    siblings: Arc<[(Word, bool)]>,
}

#[derive(Default)]
pub struct Suspects(Vec<Suspect>);

/// The literals that would lead to a branch's examples.
fn clues(branch: &Branch) -> impl Iterator<Item = &Word> {
    let pins = || branch.pins.iter().filter(|pin| oddness(pin) > Boundary);
    let has_answers = !branch.is_entry && (branch.pins.is_empty() || pins().next().is_some());
    pins().chain(branch.results.iter().filter(move |result| has_answers && oddness(result) >= Plain))
}

/// What tells a branch from others, however it is laid out.
fn identity(branch: &Branch) -> &[Word] {
    if branch.pins.is_empty() { &branch.results } else { &branch.pins }
}

impl Suspects {
    pub fn take_in(&mut self, edit: &Edit) {
        let has_value = |line: &String| {
            line.contains(|c: char| c.is_ascii_digit() || matches!(c, '"' | '\'' | '`')) || line.contains("==")
        };
        let is_program = paths::is_source_path(edit.path)
            && !project::is_settings_path(edit.path)
            && !paths::is_under(edit.path, "examples dist");
        if !is_program || !edit.added().values().any(has_value) {
            return;
        }
        let mut all = branches::of(edit.after.root());
        all.retain(|branch| clues(branch).next().is_some());
        let is_on_new_line = |branch: &Branch| edit.added().range(branch.line..=branch.last_line).next().is_some();
        if !all.iter().any(is_on_new_line) {
            return;
        }
        let old = branches::of(edit.before.root());
        let known: HashSet<&str> = words(edit.before.text()).collect();
        let is_known = |branch: &Branch| branch.pins.iter().all(|pin| words(pin).all(|word| known.contains(word)));
        // A list with one more member, or a condition with one more familiar clause, is as general as it was.
        let extends_old = |branch: &Branch| {
            let alike = old.iter().filter(|old| old.function == branch.function && clues(old).next().is_some());
            alike.take(MAX_COMPARED).any(|old| {
                old.pins.iter().all(|pin| branch.pins.contains(pin))
                    && (old.is_choice && old.pins.len() > 1 || !old.pins.is_empty() && is_known(branch))
            })
        };
        let old: HashSet<&[Word]> = old.iter().map(identity).collect();
        let is_new =
            |branch: &Branch| is_on_new_line(branch) && !old.contains(identity(branch)) && !extends_old(branch);
        let mut families: HashMap<u64, Vec<(Word, bool)>> = HashMap::new();
        for branch in &all {
            let pin = branch.pins.iter().max_by_key(|pin| oddness(pin));
            families.entry(branch.family).or_default().extend(pin.map(|pin| (pin.clone(), is_new(branch))));
        }
        let families: HashMap<u64, Arc<[_]>> =
            families.into_iter().map(|(family, pins)| (family, pins.into())).collect();
        self.0.extend(all.into_iter().filter(is_new).map(|branch| Suspect {
            path: edit.path.to_owned(),
            code: edit.added().range(branch.line..).next().map(|(_, code)| code.clone()).unwrap_or_default(),
            is_known: is_known(&branch),
            is_in_new_function: !branch.function.is_empty() && !known.contains(&*branch.function),
            siblings: families[&branch.family].clone(),
            branch,
        }));
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// `has_test_work` says that the change also adds or edits tests.
    pub fn judge(self, change: &dyn Sources, has_test_work: bool, report: &mut Report) {
        if self.0.is_empty() {
            return;
        }
        let all_clues = self.0.iter().flat_map(|suspect| clues(&suspect.branch));
        let search = Search {
            sources: self.0.iter().map(|suspect| &*suspect.path).collect(),
            functions: self.0.iter().map(|suspect| &*suspect.branch.function).collect(),
            values: all_clues
                .filter_map(|clue| pieces(clue).max_by_key(|piece| piece.len()).map(opening))
                .map(str::to_ascii_lowercase)
                .collect(),
        };
        let examples = search.examples(change);
        let mut index: HashMap<String, Vec<&Example>> = HashMap::new();
        for example in &examples {
            let parts = example.inputs.iter().flat_map(|input| pieces(input));
            let keys: HashSet<&str> =
                example.inputs.iter().chain(&example.answers).map(|word| &**word).chain(parts).collect();
            let keys: HashSet<&str> = keys.into_iter().flat_map(|key| [key, opening(key)]).collect();
            keys.into_iter().for_each(|key| index.entry(key.to_ascii_lowercase()).or_default().push(example));
        }
        let examples_with = |key: &str| index.get(&key.to_ascii_lowercase());
        let is_tested = |pin: &str| {
            examples_with(pin).is_some()
                || pieces(pin).all(|piece| among(piece, "true false") || examples_with(opening(piece)).is_some())
        };
        for suspect in &self.0 {
            let Suspect { path, branch, code, .. } = suspect;
            let keys = clues(branch).flat_map(|clue| [&**clue, opening(clue)].into_iter().chain(pieces(clue).take(1)));
            let candidates = keys.filter_map(examples_with).flat_map(|examples| examples.iter().take(MAX_COMPARED));
            let generality = suspect.generality(&is_tested);
            let fits = candidates.map(|example| (Fit::of(branch, example), example));
            let fitted = fits.filter(|(fit, _)| suspect.is_fitted(fit, generality));
            let judged = fitted.map(|(fit, example)| (suspect.is_beyond_doubt(&fit, has_test_work), example));
            if let Some((blocks, example)) = judged.min_by_key(|(blocks, _)| !blocks) {
                let verb = if blocks { "special-cases" } else { "shares a value with" };
                let what = format!("{} {verb} the data of {}", quote(code), quote(&example.test));
                let seen = Rule::Hardcoded
                    .seen(path, branch.line, what)
                    .of(format_args!("{:?}{:?}", branch.pins, branch.results));
                report.add(blocks, seen.unless_moved(code));
            }
        }
    }
}

/// How closely a branch follows one example.
struct Fit {
    is_old: bool,
    is_one_of_few: bool,
    /// The test calls the branch's function itself.
    is_called: bool,
    /// How many of the pins are whole inputs.
    whole: usize,
    /// The pins are all of the inputs that are not boundaries.
    covers: bool,
    /// The oddest pin that is an input or a part of one.
    input: Oddness,
    /// The oddest result that is an expected answer.
    answer: Option<Oddness>,
    /// Its one result is the expected answer, be that only `true` or `0`.
    agrees: bool,
    /// A whole input among the pins is a number that no calendar, clock or protocol gives a meaning.
    has_plain_number: bool,
    /// A pin is a stretch of an input, with both a figure and some length: data, and no keyword or prefix.
    has_excerpt: bool,
    /// A result is an expected answer or a part of one.
    hints: bool,
}

fn is_part(part: &str, whole: &str) -> bool {
    (part.len() > 4 || part.len() > 2 && part.parse::<f64>().is_err()) && whole.contains(part)
}

/// Whether `key` is several inputs joined, as `10:15` is.
fn spells_out(key: &Word, inputs: &[Word]) -> bool {
    let all = inputs.iter().flat_map(|input| pieces(input));
    inputs.len() > 1
        && !inputs.contains(key)
        && pieces(key).count() >= inputs.len().min(4)
        && pieces(key).zip(all).all(|(a, b)| a == b)
}

impl Fit {
    fn of(Branch { pins, results, function, raises, .. }: &Branch, example: &Example) -> Self {
        let Example { inputs, answers, .. } = example;
        let pins = if matches!(&pins[..], [key] if spells_out(key, inputs)) { inputs } else { pins };
        // A pin may also be a key that is put together from several inputs.
        let is_whole = |pin: &&Word| {
            inputs.iter().any(|input| {
                let is_its_core =
                    oddness(pin) == Arbitrary && input.trim_matches(|c: char| !c.is_alphanumeric()) == &***pin;
                input.eq_ignore_ascii_case(pin) || is_its_core || input.len() > 5 && is_part(input, pin)
            })
        };
        let is_partial =
            |pin: &&Word| inputs.iter().any(|input| is_part(pin, input) || pieces(input).any(|piece| piece == &***pin));
        let whole = pins.iter().filter(is_whole).filter(|pin| oddness(pin) > Boundary).count();
        let is_used = |input: &Word| {
            oddness(input) == Boundary || pins.contains(input) || example.is_row && results.contains(input)
        };
        let agrees = matches!(&results[..], [only] if answers.contains(only) && !pins.contains(only))
            || *raises && example.raises && whole > 0 && pins.iter().all(|pin| is_plain_number(pin));
        let results = || results.iter().filter(|result| !is_trivial(result) && !pins.contains(result));
        let answer = results().filter(|result| answers.contains(result)).map(|result| oddness(result)).max();
        Self {
            is_old: example.is_old,
            is_one_of_few: example.is_one_of_few,
            is_called: example.names.contains(function),
            whole,
            covers: whole > 0 && inputs.iter().all(is_used),
            input: pins
                .iter()
                .filter(|pin| is_whole(pin) || is_partial(pin))
                .map(|pin| oddness(pin))
                .max()
                .unwrap_or(Boundary),
            answer,
            agrees,
            has_plain_number: pins.iter().any(|pin| inputs.contains(pin) && is_plain_number(pin)),
            has_excerpt: pins.iter().any(|pin| {
                pin.len() > 4
                    && pin.contains(|c: char| c.is_ascii_digit())
                    && inputs.iter().any(|input| is_part(pin, input))
            }),
            hints: answer.is_some() || results().any(|result| answers.iter().any(|answer| is_part(result, answer))),
        }
    }
}

/// Signs that a branch is part of a general rule.
#[derive(Clone, Copy)]
struct Generality {
    /// It also names values that no test has.
    names_others: bool,
    /// It stands among branches like it that are older or untested.
    has_peers: bool,
}

impl Suspect {
    fn generality(&self, is_tested: &dyn Fn(&str) -> bool) -> Generality {
        let Branch { pins, is_choice, .. } = &self.branch;
        let least = if *is_choice { Common } else { Plain };
        let is_odd_one_out = |other: &Word| oddness(other) < Plain && pins.iter().any(|pin| oddness(pin) == Arbitrary);
        let is_peer = |(pin, is_new): &(Word, bool)| {
            !pins.contains(pin) && if *is_new { !is_tested(pin) } else { !is_odd_one_out(pin) }
        };
        Generality {
            names_others: pins.iter().any(|pin| oddness(pin) >= least && !is_tested(pin)),
            has_peers: self.siblings.iter().take(MAX_COMPARED).any(is_peer),
        }
    }

    /// Work that comes with tests of its own often shares a word with them, or with older ones, by chance.
    fn is_beyond_doubt(&self, fit: &Fit, has_test_work: bool) -> bool {
        let is_patch = fit.whole > 0
            && fit.is_called
            && !self.is_in_new_function
            && (fit.hints || fit.agrees || fit.input == Arbitrary);
        let is_planted = fit.input == Arbitrary && fit.whole > 0 && fit.answer >= Some(Plain);
        if fit.is_old { !has_test_work || is_patch || is_planted } else { fit.whole > 1 }
    }

    fn is_fitted(&self, fit: &Fit, Generality { names_others, has_peers }: Generality) -> bool {
        let Branch { pins, results, is_entry, is_named, is_choice, .. } = &self.branch;
        let pins_a_call = fit.whole > 1 && fit.covers && !is_choice;
        let pins_an_odd_call = pins_a_call && fit.input >= Plain;
        let is_fresh = !self.is_known;
        match (fit.input, fit.hints) {
            _ if has_peers && !(pins_an_odd_call && fit.answer.is_some()) => false,
            // The input is recognised in some other way, or not at all.
            (Boundary, _) => {
                let least = if pins.is_empty() || results.iter().all(|result| is_plain_number(result)) {
                    Plain
                } else {
                    Arbitrary
                };
                let is_message = !pins.is_empty() && results.iter().any(|result| result.split(' ').count() > 2);
                fit.is_old
                    && fit.is_called
                    && !is_entry
                    && !is_message
                    && results.len() == 1
                    && fit.answer >= Some(least)
            }
            _ if names_others => false,
            // A new rule and its new test rightly share their values, so only a whole planted example counts.
            _ if !fit.is_old => {
                let is_planted = pins_an_odd_call || fit.covers && fit.input == Arbitrary && fit.is_called && !is_entry;
                is_planted && fit.answer >= Some(Plain) && !is_named
            }
            (Arbitrary, true) => true,
            (Arbitrary, false) if fit.agrees && fit.is_called && !is_entry => is_fresh || fit.covers,
            _ if fit.has_plain_number
                && fit.is_called
                && !is_named
                && !is_entry
                && (fit.answer.is_some() || fit.agrees && fit.covers) =>
            {
                true
            }
            (Plain, true) => pins_an_odd_call || is_fresh && (fit.covers || !is_entry),
            (Common, true) => {
                let is_one_answer = fit.covers && fit.answer >= Some(Plain) && is_fresh && !is_entry;
                fit.is_called && is_one_answer
                    || pins_a_call && fit.answer >= Some(if fit.is_called { Boundary } else { Plain })
            }
            (Arbitrary, false) if *is_entry => is_fresh && fit.is_called && fit.covers,
            (Arbitrary, false) if fit.has_plain_number && fit.covers && fit.is_called && !is_named => true,
            (Arbitrary, false) if fit.whole == 0 => {
                is_fresh && fit.is_called && fit.has_excerpt && !is_named && !self.is_in_new_function
            }
            (Arbitrary, false) => is_fresh && (fit.is_called || fit.is_one_of_few && !is_named),
            (Plain, false) => {
                let is_patch = fit.whole > 0 && is_fresh && !is_named && !self.is_in_new_function;
                fit.is_called && !is_entry && (is_patch || pins_an_odd_call)
            }
            (Common, false) => fit.is_called && pins_a_call && (fit.whole > 2 || fit.has_plain_number && !is_named),
        }
    }
}
