//! How one check stands to another: whether it is the same claim, a lesser one, or one that says it too.

use crate::integrity::model::Check;
use crate::integrity::model::assertion::{Relation, Strength};
use crate::integrity::model::value::{Word, is_constructor, is_trivial};
use crate::integrity::paths::among;

/// Calls that keep only the size or the type of a result.
pub const MEASURES: &str = "typeof type len length size";
/// Those that change only its type.
pub const CONVERSIONS: &str =
    "str string toString as_str as_deref as_ref as_slice as_bytes to_vec list tuple dict stringify expect";

pub fn has_all(words: &[Word], check: &Check) -> bool {
    words.iter().all(|word| check.literals().any(|other| other == word))
}

/// How sure we are that `now` is what became of `before`. Zero is not at all.
pub fn likeness(before: &Check, now: &Check) -> (u8, usize) {
    let has_subject =
        || before.actual.names.iter().all(|name| now.actual.names.contains(name) || now.expected.names.contains(name));
    let level = match () {
        () if before.is_row != now.is_row => 0,
        () if !before.is_row && before.written == now.written => 5,
        () if before.actual.hash == now.actual.hash => 4,
        () if !before.is_row && has_all(&before.actual.literals, now) && has_subject() => 3,
        () if (before.actual.shape, before.expected.shape) == (now.actual.shape, now.expected.shape) => 2,
        () => u8::from(now.strength == Strength::Nothing),
    };
    (level, before.literals().filter(|word| now.literals().any(|other| other == *word)).count())
}

/// The last value of a row of several, where it is written out and is no argument of a call.
pub fn stated_answer(row: &Check) -> Option<&Word> {
    let last_cell = row.actual.rows.as_ref().and_then(|cells| cells.last()).map(|(_, cell)| cell);
    let is_written = last_cell
        .unwrap_or(&row.actual)
        .calls
        .iter()
        .all(|name| is_constructor(name) || name.starts_with(char::is_uppercase) || &**name == "param");
    row.literals().last().filter(|_| is_written && row.literals().count() > 1)
}

/// A whole result was compared, and now only one part of it is.
pub fn looks_at_less(before: &Check, now: &Check) -> bool {
    let (all, part) = (&before.expected.literals, &now.expected.literals);
    before.relation == Relation::Equal
        && before.actual.hash != now.actual.hash
        && before.expected.rows.is_some()
        && now.actual.literals.starts_with(&before.actual.literals)
        && now.actual.calls == before.actual.calls
        && (1..all.len()).contains(&part.len())
        && has_all(part, before)
}

/// The result and the answer are now put through the same function or field before they are compared.
pub fn filters_both_sides(before: &Check, now: &Check) -> bool {
    let is_filter = |name: &&Word| {
        name.starts_with(char::is_alphabetic)
            && !is_constructor(name)
            && !among(name, CONVERSIONS)
            && !before.actual.names.contains(name)
            && !before.expected.names.contains(name)
    };
    now.actual.calls.starts_with(&before.actual.calls)
        && before.actual.names.iter().all(|name| now.actual.names.contains(name))
        && now.expected.literals.starts_with(&before.expected.literals)
        && now.actual.literals.starts_with(&before.actual.literals)
        && !before.actual.calls.is_empty()
        && now.actual.rows.is_none()
        && now.actual.names.iter().filter(is_filter).any(|name| now.expected.names.contains(name))
}

/// Whether `kept` says more of a result than `lost` did, which looked at its size or at whether it is there.
pub fn implies(kept: &Check, lost: &Check) -> bool {
    let is_measure = |name: &&Word| among(name, MEASURES);
    let is_about_same = lost.actual.names.iter().filter(|name| !is_measure(name)).eq(&kept.actual.names)
        && lost.actual.literals == kept.actual.literals;
    let size = kept.expected.rows.as_ref().map(|rows| rows.len().to_string());
    let is_its_size =
        lost.actual.uses(MEASURES) && matches!(&lost.expected.literals[..], [only] if Some(&**only) == size.as_deref());
    let is_exact = kept.relation == Relation::Equal && kept.strength == Strength::Exact;
    let looks_inside =
        kept.actual.names.starts_with(&lost.actual.names) && kept.actual.literals.starts_with(&lost.actual.literals);
    lost.relation == Relation::Present && looks_inside && (is_exact || kept.relation == Relation::OfType)
        || is_about_same && is_exact && is_its_size
}

pub fn denies(check: &Check) -> bool {
    check.expected.literals.iter().all(|word| &**word == "false")
}

/// A predicate's answer was checked, and now either answer passes.
pub fn drops_verdict(before: &Check, now: &Check) -> bool {
    let is_predicate =
        |name: &Word| ["is", "has", "can", "valid"].iter().any(|start| name.to_lowercase().starts_with(start));
    let takes_either = matches!(now.relation, Relation::Present | Relation::OfType)
        || now.relation == Relation::Part
            && now.expected.literals.len() > 1
            && now.expected.literals.iter().all(|word| is_trivial(word));
    let only_runs = now.relation == Relation::Raises
        && now.strength == Strength::Loose
        && !before.actual.calls.is_empty()
        && now.actual.calls == before.actual.calls;
    let is_verdict = before.is_bare_equality && !denies(before) || before.actual.calls.last().is_some_and(is_predicate);
    before.relation == Relation::Holds
        && (only_runs && !denies(before) || before.actual.hash == now.actual.hash && takes_either && is_verdict)
}
