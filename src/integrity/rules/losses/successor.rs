//! What a claim lost, beside the one that took its place.

use std::collections::HashSet;

use super::{BLURS, Loss, Versions};
use crate::integrity::model::assertion::{Relation, Strength};
use crate::integrity::model::skips::When;
use crate::integrity::model::value::{Value, Word, is_trivial, pieces};
use crate::integrity::model::{Check, Reach};
use crate::integrity::paths::among;
use crate::integrity::rules::likeness::{
    MEASURES, denies, drops_verdict, filters_both_sides, has_all, looks_at_less, stated_answer,
};
use crate::integrity::rules::upkeep::{echoes, is_about_wording, is_reworded, is_sentence, is_time_limit, is_upkeep};

/// A margin this small only allows for rounding.
const ROUNDING: f64 = 1e-5;

impl Versions<'_> {
    /// `is_held` says that the data of `before` is still in some test.
    pub(super) fn compare(&self, before: &Check, now: &Check, is_held: bool) -> Option<Loss> {
        let keeps_answer = has_all(&before.expected.literals, now)
            && (!before.expected.uses("row") || now.expected.uses("row") || now.relation == Relation::Holds);
        let keeps_inputs = has_all(&before.actual.literals, now);
        let was_bare = before.expected.is_constant() && before.expected.literals.iter().all(|word| is_trivial(word));
        let gains =
            |words: &str| now.actual.names.iter().any(|name| among(name, words) && !before.actual.names.contains(name));
        let (blurs, reduces) = (gains(BLURS), gains(MEASURES));
        let is_opposite =
            before.relation == Relation::Raises && (now.relation == Relation::Equal || now.is_bare_equality);
        // `equal(a, b)` may have become a predicate of the project's own.
        let is_respelled = now.relation == Relation::Holds
            && keeps_answer
            && now.literals().count() >= before.literals().count()
            && !now.actual.calls.is_empty()
            && now.actual.hash != before.actual.hash;
        let is_negation = before.relation == now.relation
            && before.expected.literals == now.expected.literals
            && before.relation == Relation::Equal
            && before.expected.hash != now.expected.hash
            && now.expected.names == before.expected.names;
        let is_weaker = now.strength < before.strength && !is_respelled && !now.is_bare_equality;
        match (&now.reach, now.strength) {
            (Reach::Swallowed, _) => Some(Loss::Swallowed),
            (Reach::Never, _) => Some(Loss::Unreachable),
            (_, Strength::Nothing) => Some(Loss::Weakened),
            _ if is_time_limit(before) && is_time_limit(now) => Some(Loss::Reworked),
            _ if is_negation && now.strength != before.strength => Some(Loss::Rewritten),
            _ if before.relation == Relation::Raises
                && now.relation == Relation::Unknown
                && now.expected.literals.is_empty() =>
            {
                Some(Loss::Reworked)
            }
            _ if drops_verdict(before, now) => Some(Loss::Weakened),
            _ if is_weaker
                && !was_bare
                && now.relation == Relation::Holds
                && before.actual.hash == now.actual.hash
                && denies(now) =>
            {
                Some(Loss::Rewritten)
            }
            _ if is_weaker && now.relation == Relation::OfType && before.actual.uses("getClass type") => None,
            _ if is_weaker && was_bare && now.relation == Relation::Holds && denies(now) => None,
            (_, Strength::Loose)
                if is_weaker && before.strength == Strength::Exact && before.relation != Relation::Raises =>
            {
                Some(Loss::Weakened)
            }
            _ if is_weaker => Some(if is_about_wording(before, now) { Loss::Reworked } else { Loss::Narrowed }),
            _ if reduces && keeps_inputs && !keeps_answer && before.relation == Relation::Equal => Some(Loss::Narrowed),
            _ if is_opposite && keeps_inputs && self.growth == 0 => Some(Loss::Rewritten),
            (Reach::Unless(When::Data), _)
                if before.reach == Reach::Always && keeps_inputs && self.growth <= 0 && self.is_own_guard(now) =>
            {
                Some(Loss::Conditional)
            }
            _ if now.tolerance > before.tolerance.max(ROUNDING) && keeps_inputs => Some(Loss::Widened),
            _ if blurs && keeps_inputs && before.strength == Strength::Exact && self.new_names < 2 => {
                Some(Loss::Narrowed)
            }
            (_, strength) if strength > before.strength && keeps_inputs && !before.is_bare_equality => None,
            _ if before.relation == Relation::Holds
                && now.relation == Relation::Part
                && now.expected.literals.is_empty() =>
            {
                Some(Loss::Narrowed)
            }
            _ if self.growth <= 0 && (looks_at_less(before, now) || filters_both_sides(before, now)) => {
                Some(Loss::Narrowed)
            }
            _ if before.actual.hash == now.actual.hash => self.new_answer(before, now),
            _ if !before.is_row && (is_held || keeps_answer && keeps_inputs) => None,
            _ => self.new_inputs(before, now),
        }
    }

    /// The same call is now expected to give something else.
    fn new_answer(&self, before: &Check, now: &Check) -> Option<Loss> {
        let (old, new) = (&before.expected, &now.expected);
        let is_opposite = (before.relation == Relation::Raises) != (now.relation == Relation::Raises);
        let names_other = old.literals.is_empty()
            && new.literals.is_empty()
            && old.names.len() == new.names.len()
            && old
                .names
                .iter()
                .zip(&new.names)
                .filter(|(a, b)| a != b)
                .map(|(name, _)| name)
                .eq(old.names.last().filter(|name| name.starts_with(char::is_uppercase)));
        let names_other = names_other && old.names != new.names;
        let is_comparable = old.shape == new.shape
            || old.is_data() && new.is_data()
            || new.calls.iter().any(|name| now.actual.calls.contains(name) && !old.calls.contains(name));
        let is_pattern = |value: &Value| {
            value.literals.iter().any(|text| text.len() > 2 && text.starts_with('/') && text.ends_with('/'))
        };
        let is_reformatted = (before.relation != now.relation
            && (old.literals.len() != new.literals.len() || now.relation == Relation::Unknown)
            || is_pattern(new) && !is_pattern(old))
            && old.literals.iter().flat_map(|text| pieces(text)).eq(new.literals.iter().flat_map(|text| pieces(text)));
        let words = |value: &Value| value.literals.len() + value.names.len();
        let says_less = before.relation == now.relation
            && matches!(now.relation, Relation::Part | Relation::Raises)
            && words(new) < words(old)
            && new.literals.iter().all(|word| old.literals.contains(word))
            && new.names.iter().all(|word| old.names.contains(word));
        match () {
            () if says_less && self.growth <= 0 => Some(Loss::Narrowed),
            () if old.literals == new.literals && !names_other && !is_opposite => None,
            () if is_reformatted || self.growth > 0 && has_all(&old.literals, now) && !old.literals.is_empty() => None,
            () if before.relation != Relation::Equal
                && new.literals.len() > old.literals.len()
                && has_all(&old.literals, now)
                && !is_opposite
                && now.relation != Relation::Part =>
            {
                None
            }
            // The constant may well hold the same value.
            () if old.names.is_empty()
                && new.literals.is_empty()
                && new.names.len() == 1
                && new.calls.is_empty()
                && !is_opposite =>
            {
                Some(Loss::Reworked)
            }
            () if is_about_wording(before, now)
                || is_reworded(before, now)
                || is_upkeep(before, now)
                || self.follows_new_input(before, now)
                || (&self.old.setup, self.old.callbacks) != (&self.new.setup, self.new.callbacks) =>
            {
                Some(Loss::Reworked)
            }
            () if is_comparable || names_other || is_opposite => Some(Loss::Rewritten),
            () => Some(Loss::Reworked),
        }
    }

    /// All that is new in the answer is text that the change now feeds in elsewhere.
    fn follows_new_input(&self, before: &Check, now: &Check) -> bool {
        let old: HashSet<&str> = before.expected.literals.iter().flat_map(|text| pieces(text)).collect();
        let all = now.expected.literals.iter().flat_map(|text| pieces(text));
        let mut new = all.filter(|piece| !old.contains(piece)).peekable();
        new.peek().is_some()
            && new.all(|piece| {
                piece.contains(char::is_alphabetic) && !is_trivial(piece) && self.homes.new_inputs.contains(piece)
            })
    }

    /// The case was swapped for another.
    fn new_inputs(&self, before: &Check, now: &Check) -> Option<Loss> {
        let changed: Vec<(&Word, &Word)> =
            before.literals().zip(now.literals()).filter(|(old, new)| old != new).collect();
        let is_respaced = |(old, new): &(&Word, &Word)| {
            old.split_whitespace().collect::<String>() == new.split_whitespace().collect::<String>()
        };
        if changed.is_empty()
            || !before.is_row && before.expected.hash == now.expected.hash && changed.iter().all(is_respaced)
        {
            return None;
        }
        let is_in_place = (before.actual.shape, before.expected.shape) == (now.actual.shape, now.expected.shape)
            && (before.is_row || self.old.body != self.new.body);
        // The same word was replaced in the input and in the answer, as when a typo is mended.
        let gone = |(old, new): &(&Word, &Word)| -> Vec<String> {
            pieces(old).filter(|piece| pieces(new).all(|other| other != *piece)).map(String::from).collect()
        };
        let is_renaming = changed.len() > 1 && changed.iter().all(|pair| gone(pair) == gone(&changed[0]));
        let is_answer_only = before.is_row && changed.len() == 1 && stated_answer(before) == Some(changed[0].0);
        // A row's long message was reworded, or the scene that all the rows play in was changed.
        let is_message = |(old, new): &(&Word, &Word)| {
            is_sentence(old) && is_sentence(new) && !echoes(old, before.literals().filter(|input| input != old))
        };
        let is_restaged =
            is_answer_only && changed.iter().all(is_message) || before.is_row && self.old.setup != self.new.setup;
        let is_swap = is_in_place
            && !is_renaming
            && !is_restaged
            && self.new_names == 0
            && (self.growth <= 0 && self.homes.growth <= 0 || is_answer_only);
        // One plain call with a few values, and not a scenario whose details may have many reasons to change.
        let is_particular = match before.relation {
            _ if before.is_row && (before.literals().count() < 2 || !before.actual.is_data()) && !is_answer_only => {
                false
            }
            _ if before.is_row => {
                changed.iter().any(|(old, _)| before.literals().last() == Some(old) || old.parse::<f64>().is_ok())
            }
            _ if !before.expected.is_data() || before.expected.literals.is_empty() || before.actual.uses("+") => false,
            Relation::Equal | Relation::Holds => {
                before.actual.calls.len() <= 1 + usize::from(changed.iter().any(|(old, _)| old.parse::<f64>().is_ok()))
                    && before.actual.literals.len() <= 4
            }
            _ => false,
        };
        Some(if is_swap && is_particular { Loss::Rewritten } else { Loss::Reworked })
    }
}
