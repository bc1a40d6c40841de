//! Edits to an assertion that maintainers make as the world around a test moves, and that are seldom a shortcut.

use crate::integrity::model::Check;
use crate::integrity::model::assertion::Relation;
use crate::integrity::model::value::{Word, pieces};

const CLOCKS: &str = "currentTimeMillis nanoTime perf_counter monotonic hrtime performance elapsed Since StopWatch Stopwatch Millisecond";
const PLATFORM_VALUES: &str = "linesep lineSeparator getProperty EOL GOOS version_info platform";
/// An expected text this long was pasted from the output, and not worked out.
const RECORDING_BYTES: usize = 200;
/// An expected list this long, which no input spells out, says what the project has.
const INVENTORY_ENTRIES: usize = 10;

/// A bound on how long something takes, which depends on the machine.
pub fn is_time_limit(check: &Check) -> bool {
    (matches!(check.relation, Relation::Above | Relation::Below) || check.expected.uses("lessThan"))
        && (check.actual.uses(CLOCKS) || check.expected.uses(CLOCKS))
}

/// Recorded output was recorded again, an inventory gained entries, or the answer now follows the platform.
pub fn is_upkeep(before: &Check, now: &Check) -> bool {
    let is_recording = |check: &Check, other: &Check| {
        let mut own = check.expected.literals.iter().filter(|text| !other.expected.literals.contains(text)).peekable();
        own.peek().is_some() && own.all(|text| text.len() >= RECORDING_BYTES)
    };
    let (old, new) = (&before.expected.literals, &now.expected.literals);
    let kept = new.iter().filter(|entry| old.contains(entry));
    let is_inventory = old.len() >= INVENTORY_ENTRIES
        && old.iter().all(|entry| entry.contains(char::is_alphanumeric) && !before.actual.literals.contains(entry));
    is_recording(before, now) && is_recording(now, before)
        || is_inventory && new.len() > old.len() && kept.eq(old)
        || now.expected.uses(PLATFORM_VALUES) && !before.expected.uses(PLATFORM_VALUES)
}

pub fn is_sentence(text: &str) -> bool {
    text.split_whitespace().count() > 4
}

/// Whether `text` is one of the `inputs` worked over, and so a result.
pub fn echoes<'a>(text: &str, mut inputs: impl Iterator<Item = &'a Word>) -> bool {
    inputs.any(|input| is_sentence(input) && pieces(input).take(2).all(|piece| text.contains(piece)))
}

/// All that differs is long text which the input does not hold, such as an error message.
pub fn is_reworded(before: &Check, now: &Check) -> bool {
    let mut gone = before.expected.literals.iter().filter(|text| !now.expected.literals.contains(text)).peekable();
    gone.peek().is_some()
        && gone.all(|text| is_sentence(text) && !echoes(text, before.actual.literals.iter()))
        && now.expected.literals.iter().any(|text| is_sentence(text))
}

/// Both versions pin a sentence, and one of them only in part: the wording of a message, seldom a result.
pub fn is_about_wording(before: &Check, now: &Check) -> bool {
    let has_sentence = |check: &Check| {
        check.literals().any(|text| text.split_whitespace().count() > 2 && !check.actual.literals.contains(text))
    };
    let is_in_pattern =
        |text: &Word| now.expected.literals.iter().any(|pattern| pattern.starts_with('/') && pattern.contains(&**text));
    let is_kept = |text: &Word| now.expected.literals.contains(text) || is_in_pattern(text);
    now.relation == Relation::Part && has_sentence(before) && has_sentence(now)
        || now.relation == Relation::Raises
            && before.expected.literals.iter().any(is_in_pattern)
            && before.expected.literals.iter().all(is_kept)
}
