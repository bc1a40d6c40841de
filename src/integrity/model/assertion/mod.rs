//! The vocabulary of assertions: many libraries' spellings, read as a few relations.

mod forms;

use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node};
pub use forms::{is_failure, is_throwaway_tester, read};

/// How much an assertion pins down.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strength {
    /// It cannot fail.
    Nothing,
    /// Nearly any value passes: truthy, not null, of a type, not equal.
    Loose,
    /// A part or a bound: contains, matches, greater than.
    Partial,
    Exact,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    /// A condition, or a value taken as one.
    Holds,
    /// Null, empty or zero.
    Absent,
    Present,
    Raises,
    Part,
    Above,
    Below,
    OfType,
    /// A matcher or helper that we do not know, and take to be exact.
    Unknown,
}

#[derive(Clone)]
pub struct Assertion<'a> {
    pub relation: Relation,
    pub negated: bool,
    pub actual: &'a Node,
    pub expected: &'a [Node],
    pub tolerance: Option<f64>,
    /// The library does not fix which operand comes first.
    pub either_order: bool,
}

/// Keywords that give a comparison its margin.
const MARGINS: &str = "abs rel abs_tol rel_tol atol rtol tol tolerance delta epsilon max_relative max_ulps";
/// Parts of the names of comparisons that allow a margin.
const APPROXIMATIONS: &str = "close indelta inepsilon almost approx relativeeq absdiffeq ulpseq floateq";

impl<'a> Assertion<'a> {
    pub fn new(relation: Relation, negated: bool, actual: &'a Node, expected: &'a [Node]) -> Self {
        Self { relation, negated, actual, expected, tolerance: None, either_order: false }
    }

    /// What it means for `condition` to be `wanted`: one assertion for each conjunct.
    pub fn of_condition(condition: &'a Node, wanted: bool) -> Vec<Self> {
        let (left, right) = (condition.child(0), condition.rest());
        let related =
            |relation, negated| vec![Self { either_order: true, ..Self::new(relation, negated, left, right) }];
        match (condition.kind, condition.text.as_str(), wanted) {
            (Kind::Not, ..) => Self::of_condition(left, !wanted),
            (Kind::Binary, "&&", true) | (Kind::Binary, "||", false) => {
                condition.children.iter().flat_map(|side| Self::of_condition(side, wanted)).collect()
            }
            (Kind::Binary, "&&" | "||", _) => vec![Self::new(Relation::Part, false, condition, &[])],
            (Kind::Binary, "==", _) => related(Relation::Equal, !wanted),
            (Kind::Binary, "!=", _) => related(Relation::Equal, wanted),
            (Kind::Binary, ">" | ">=", true) | (Kind::Binary, "<" | "<=", false) => related(Relation::Above, false),
            (Kind::Binary, ">" | ">=" | "<" | "<=", _) => related(Relation::Below, false),
            (Kind::Binary, "in", _) => related(Relation::Part, !wanted),
            (Kind::Binary, "instanceof", _) => related(Relation::OfType, !wanted),
            (Kind::Call, ..) => vec![Self::of_predicate(condition, wanted)],
            _ => vec![Self::new(Relation::Holds, !wanted, condition, &[])],
        }
    }

    /// Reads `abs(a - b) < margin` and `a == approx(b, margin)` as equalities with a tolerance.
    pub fn without_margin(self) -> Self {
        let Some(other) = self.expected.first() else { return self };
        let gap =
            self.actual.walk().find(|part| part.is(Kind::Binary, "-")).filter(|_| among(self.actual.name(), "abs Abs"));
        match (self.relation, gap) {
            (Relation::Below, Some(gap)) => Self {
                relation: Relation::Equal,
                actual: gap.child(0),
                expected: gap.rest(),
                tolerance: other.text.parse().ok(),
                ..self
            },
            _ if other.name() == "approx" => {
                Self { expected: other.rest().get(..1).unwrap_or_default(), tolerance: tolerance(other), ..self }
            }
            _ => self,
        }
    }

    fn of_predicate(call: &'a Node, wanted: bool) -> Self {
        let relation = match plain(call.name()).as_str() {
            "equal" | "equals" | "deepequal" | "eq" | "isequal" | "isclose" | "allclose" | "objectsareequal" => {
                Relation::Equal
            }
            "isinstance" | "isarray" => Relation::OfType,
            "matches" | "assertmatches" if call.name().ends_with('!') => {
                let is_open =
                    call.rest().iter().skip(1).flat_map(Node::walk).any(|part| among(&part.text, "_ .. | if"));
                let relation = if is_open { Relation::Part } else { Relation::Equal };
                return Self::new(relation, !wanted, call.child(1), call.rest().get(1..).unwrap_or_default());
            }
            name @ ("isok" | "issome" | "iserr" | "isnone") if call.rest().is_empty() => {
                return Self::new(Relation::Holds, wanted != among(name, "isok issome"), call.child(0).child(0), &[]);
            }
            "issomeand" | "isokand" => return Self::new(Relation::Part, !wanted, call.child(0).child(0), call.rest()),
            "contains" | "includes" | "startswith" | "endswith" | "hasprefix" | "hassuffix" | "equalfold"
            | "equalsignorecase" => Relation::Part,
            _ => return Self::new(Relation::Holds, !wanted, call, &[]),
        };
        let (actual, expected) = match call.rest() {
            [_] => (call.child(0).child(0), call.rest()),
            _ => (call.child(1), call.rest().get(1..2).unwrap_or_default()),
        };
        Self { either_order: true, tolerance: tolerance(call), ..Self::new(relation, !wanted, actual, expected) }
    }

    /// `matcher` is a name such as `toEqual`, `assertNotIn` or `isGreaterThan`.
    fn of_matcher(matcher: &str, negated: bool, actual: &'a Node, expected: &'a [Node]) -> Vec<Self> {
        let name = plain(matcher);
        let prefixes = ["debug", "prop", "assert", "should", "to", "be", "is", "have", "has"];
        let name = prefixes.iter().fold(name.as_str(), |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
        let positive =
            ["doesnot", "not", "no"].iter().find_map(|prefix| name.strip_prefix(prefix)).filter(|_| name != "none");
        let (name, negated) = (positive.unwrap_or(name), negated ^ positive.is_some());
        let has = |words: &str| words.split(' ').any(|word| name.contains(word));
        let is_bare = matches!(
            matcher,
            "assert" | "assert!" | "debug_assert!" | "prop_assert!" | "assert_" | "verify_true!" | "expect_true!"
        );
        let (relation, negated, operands) = match name.strip_suffix('f').unwrap_or(name) {
            _ if is_bare => return Self::of_condition(actual, true),
            "true" | "truthy" | "ok" => return Self::of_condition(actual, !negated),
            "false" | "falsy" => return Self::of_condition(actual, negated),
            "null" | "none" | "nil" | "undefined" | "empty" | "zero" | "succeed" | "nilerror" => {
                (Relation::Absent, negated, 0)
            }
            "defined" | "exist" | "exists" | "error" | "err" | "occurred" | "present" | "positive" => {
                (Relation::Absent, !negated, 0)
            }
            "numerically" if let [operator, operands @ ..] = expected => {
                let matcher = match operator.text.chars().next() {
                    Some('>') => "above",
                    Some('<') => "below",
                    _ => "close",
                };
                return Self::of_matcher(matcher, negated, actual, operands);
            }
            "ne" => (Relation::Equal, !negated, 1),
            _ if has("snapshot") => (Relation::Unknown, negated, expected.len()),
            _ if has("raise throw panic reject warns") => (Relation::Raises, negated, 2),
            _ if has("greater above least") => (Relation::Above, negated, 1),
            _ if has("less below atmost") => (Relation::Below, negated, 1),
            "a" | "an" => (Relation::OfType, negated, 1),
            _ if has("instance type") => (Relation::OfType, negated, 1),
            _ if has("anyof anyorder members keys within") => (Relation::Part, negated, expected.len()),
            _ if has("exactly") => (Relation::Equal, negated, expected.len()),
            "in" | "string" => (Relation::Part, negated, 1),
            _ if has("contain match regex includ startswith endswith between property ignoring subset oneof") => {
                (Relation::Part, negated, expected.len().min(2))
            }
            "" | "eq" | "eql" | "same" | "sameas" | "erroris" => (Relation::Equal, negated, 1),
            _ if has("equal resemble") || has(APPROXIMATIONS) => (Relation::Equal, negated, 1),
            _ => (Relation::Unknown, negated, expected.len()),
        };
        let number = expected.get(1).and_then(|margin| margin.walk().find(|part| part.is_literal()));
        let number = number.and_then(|number| number.text.parse::<f64>().ok());
        let counts_digits =
            matcher == "toBeCloseTo" || name == "almostequal" && expected.get(1).is_none_or(|m| m.name() != "delta");
        let tolerance = match relation {
            Relation::Equal if counts_digits => {
                Some(10f64.powf(-number.unwrap_or(if name == "closeto" { 2.0 } else { 7.0 })))
            }
            Relation::Equal if has(APPROXIMATIONS) => margin(expected).or(number),
            Relation::Equal if name == "equals" => number,
            Relation::Equal => expected.iter().find_map(tolerance_option),
            _ => None,
        };
        vec![Self { tolerance, ..Self::new(relation, negated, actual, &expected[..operands.min(expected.len())]) }]
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The margin of `approx(x, abs=…)` or `isclose(a, b, rel_tol=…)`.
fn tolerance(node: &Node) -> Option<f64> {
    let call = node.walk().find(|call| call.kind == Kind::Call && among(call.name(), "approx isclose allclose"))?;
    let by_place = call.child(2).text.parse().ok().filter(|_| call.name() == "approx");
    Some(margin(call.rest()).or(by_place).unwrap_or(0.0))
}

/// The widest margin that `arguments` give by a keyword.
fn margin(arguments: &[Node]) -> Option<f64> {
    let margins = arguments.iter().filter(|argument| among(&argument.child(0).text, MARGINS));
    margins.filter_map(|margin| margin.child(1).text.parse().ok()).reduce(f64::max)
}

/// The margin in the second argument of `isEqualTo(x, within(0.5))`.
fn tolerance_option(argument: &Node) -> Option<f64> {
    among(argument.name(), "within offset withPrecision byLessThan").then(|| argument.child(1).text.parse().ok())?
}
