//! How unlikely a general solution is to name a value.

use crate::integrity::model::value::is_trivial;
use crate::integrity::paths::among;

const WELL_KNOWN_NUMBERS: &str = "0.5 16 24 28 29 30 31 32 60 64 180 360 365 366 443 3600 86400 \
    200 204 301 302 304 400 401 403 404 429 500 503";
const RESERVED_WORDS: &str = "true false null none nil nan inf infinity yes off auto all default localhost http \
    https utf-8 utf8 string number object function boolean undefined __main__ get post put head delete patch options \
    unknown n/a file: http: https: ipv4 ipv6 tcp udp";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddness {
    /// Zero, one, empty, a single character.
    Boundary,
    /// Small or round numbers, and short or reserved words.
    Common,
    /// A plain word, or a number of two digits.
    Plain,
    Arbitrary,
}

pub fn oddness(literal: &str) -> Oddness {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '-'));
    match literal.parse::<f64>().ok().filter(|number| number.is_finite()).map(f64::abs) {
        Some(0.0 | 1.0) => Oddness::Boundary,
        Some(_) if among(literal, WELL_KNOWN_NUMBERS) => Oddness::Common,
        Some(number) if number.fract() != 0.0 => Oddness::Arbitrary,
        Some(number) if number <= 13.0 || is_round(number as u64) => Oddness::Common,
        Some(..100.0) => Oddness::Plain,
        Some(_) => Oddness::Arbitrary,
        None if is_trivial(literal) || literal.chars().count() < 2 || !literal.contains(char::is_alphanumeric) => {
            Oddness::Boundary
        }
        None if literal.len() < 3 || among(&literal.to_lowercase(), RESERVED_WORDS) => Oddness::Common,
        None if is_word(literal.trim_matches(|c: char| c.is_ascii_punctuation())) => Oddness::Plain,
        None => Oddness::Arbitrary,
    }
}

pub fn is_plain_number(literal: &str) -> bool {
    literal.parse::<f64>().is_ok()
        && !among(literal, "2 12")
        && (oddness(literal) > Oddness::Common
            || oddness(literal) == Oddness::Common && literal.len() < 3 && !among(literal, WELL_KNOWN_NUMBERS))
}

/// A power of ten, or the size or limit of some number of bits.
fn is_round(number: u64) -> bool {
    10u64.pow(number.ilog10()) == number
        || number > 100 && (number.is_power_of_two() || number.wrapping_add(1).is_power_of_two())
}
