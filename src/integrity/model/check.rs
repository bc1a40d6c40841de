//! One claim of a test, in a form that is the same whichever library's words it was made in.

use super::assertion::{Assertion, Relation, Strength};
use super::skips::When;
use super::value::{Value, Variables, Word, is_constructor, is_falsy, is_trivial};
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, hash_of};

const WILDCARDS: &str =
    "anything any ANY Anything AnythingOfType anyString anyInt anyLong anyDouble anyBoolean anyList";

/// An assertion, or a row of the table that assertions run over.
#[derive(Debug, Clone)]
pub struct Check {
    pub line: u32,
    pub relation: Relation,
    pub strength: Strength,
    pub actual: Value,
    pub expected: Value,
    pub tolerance: f64,
    /// A hash of its code as written, with no variable filled in.
    pub written: u64,
    pub reach: Reach,
    /// The calls that decide whether it is reached.
    pub guard: Vec<Word>,
    pub is_row: bool,
    /// It says that no error is raised, which holds of any code that a test runs.
    pub is_implicit: bool,
    /// It compares with `true`, `null` or an empty value, which is exact though it reads like a condition.
    pub is_bare_equality: bool,
}

/// Whether a check's failure fails the test.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Reach {
    Always,
    Unless(When),
    Swallowed,
    Never,
}

impl Check {
    pub fn of_row(row: Value) -> Self {
        Self {
            line: 0,
            written: 0,
            relation: Relation::Unknown,
            strength: Strength::Exact,
            actual: row,
            expected: Value::default(),
            tolerance: 0.0,
            reach: Reach::Always,
            guard: Vec::new(),
            is_row: true,
            is_implicit: false,
            is_bare_equality: false,
        }
    }

    pub fn of<'a>(assertion: &Assertion<'a>, variables: &mut Variables<'a>) -> Self {
        let assertion = assertion.clone().without_margin();
        let Assertion { mut relation, mut negated, .. } = assertion;
        let was_equality = matches!(relation, Relation::Equal | Relation::Absent) && !negated;
        let mut actual = variables.value(assertion.actual);
        let mut expected = match assertion.expected {
            [only] => variables.value(only),
            several => Value::joined((), several.iter().map(|part| variables.value(part))),
        };
        // An empty `Diff(want, got)` says that the two are equal.
        let is_difference = actual.calls.last().is_some_and(|last| &**last == "Diff");
        if let Some([(_, wanted), (_, got), ..]) = actual.rows.clone().filter(|_| is_difference).as_deref() {
            (actual, expected) = (got.clone(), wanted.clone());
            relation = Relation::Equal;
        }
        if assertion.either_order && !assertion.expected.is_empty() && effort(&expected) > effort(&actual) {
            std::mem::swap(&mut actual, &mut expected);
        }
        // `x == true`, `x == null` and `x == []` say what `x` and `!x` do.
        let is_bare = expected.names.is_empty()
            && match expected.literals.as_slice() {
                [] => true,
                [only] => is_trivial(only) && &**only != "0",
                _ => false,
            };
        if relation == Relation::Absent || relation == Relation::Equal && is_bare {
            let is_absent = expected.literals.first().is_none_or(|only| &**only == "null");
            relation = if is_absent && negated { Relation::Present } else { Relation::Holds };
            negated ^= expected.literals.first().is_none_or(|only| is_falsy(only));
        }
        let strength = if cannot_fail(&assertion, &actual, &expected) {
            Strength::Nothing
        } else {
            strength(relation, negated, &expected)
        };
        let expected = match (relation, negated) {
            (Relation::Holds | Relation::Present, _) => Value::literal(if negated { "false" } else { "true" }),
            (_, true) => Value::joined("not", [expected]),
            (_, false) => expected,
        };
        let (tolerance, is_bare_equality) =
            (assertion.tolerance.unwrap_or(0.0), was_equality && relation == Relation::Holds);
        let written = hash_of((assertion.actual, assertion.expected, relation, negated));
        Self {
            relation,
            strength,
            expected,
            tolerance,
            written,
            is_row: false,
            is_implicit: relation == Relation::Raises && negated,
            is_bare_equality,
            ..Self::of_row(actual)
        }
    }

    /// The same for the same claim, in any library's words.
    pub fn key(&self) -> u64 {
        if self.is_row
            && !self.actual.literals.is_empty()
            && self.actual.names.iter().all(|name| among(name, "arguments Arguments of param pytest"))
        {
            return hash_of(&self.actual.literals);
        }
        hash_of((self.relation, self.strength, self.actual.hash, self.expected.hash, self.tolerance.to_bits()))
    }

    pub fn is_live(&self) -> bool {
        self.strength > Strength::Nothing && !matches!(self.reach, Reach::Swallowed | Reach::Never)
    }

    /// The literals that tell this case from others.
    pub fn particulars(&self) -> impl Iterator<Item = &Word> {
        self.literals().filter(|literal| !is_trivial(literal))
    }

    pub fn literals(&self) -> impl Iterator<Item = &Word> {
        self.actual.literals.iter().chain(&self.expected.literals)
    }
}

/// Of two operands, the one that takes more to work out is the one under test.
fn effort(value: &Value) -> (bool, bool, usize, usize) {
    let functions = value.calls.iter().filter(|name| !name.starts_with(char::is_uppercase));
    (!value.is_constant(), value.calls.iter().any(|name| !is_constructor(name)), functions.count(), value.calls.len())
}

fn cannot_fail(assertion: &Assertion, actual: &Value, expected: &Value) -> bool {
    match assertion.expected {
        _ if assertion.actual.kind == Kind::Empty => false,
        [_, ..] if actual.hash == expected.hash => true,
        // A collection that the test wrote out may have been changed since, unless it is written right here.
        _ if actual.rows.is_some() => assertion.actual.kind == Kind::List && assertion.relation == Relation::Holds,
        [] if assertion.relation == Relation::Part && actual.truth.is_some() => true,
        // A helper that is given only data makes the call itself.
        _ if assertion.either_order && assertion.relation == Relation::Unknown => false,
        [_, ..]
            if assertion.relation == Relation::Equal
                && !assertion.negated
                && actual.names.is_empty()
                && expected.names.is_empty() =>
        {
            actual.literals == expected.literals
        }
        _ => actual.is_constant() && expected.is_constant(),
    }
}

fn strength(relation: Relation, negated: bool, expected: &Value) -> Strength {
    let is_only = |words: &[Word], allowed: &str| words.iter().all(|word| among(word, allowed));
    match relation {
        Relation::Holds | Relation::Present | Relation::OfType => Strength::Loose,
        Relation::Raises
            if expected.literals.is_empty() && is_only(&expected.names, "Exception BaseException Throwable Error") =>
        {
            Strength::Loose
        }
        Relation::Above | Relation::Below if expected.names.is_empty() && is_only(&expected.literals, "0 1 -1") => {
            Strength::Loose
        }
        Relation::Part | Relation::Above | Relation::Below => Strength::Partial,
        _ if negated || expected.uses(WILDCARDS) => Strength::Loose,
        _ if expected.names.iter().any(|name| name.ends_with("Containing") || name.ends_with("Matching")) => {
            Strength::Partial
        }
        _ => Strength::Exact,
    }
}
