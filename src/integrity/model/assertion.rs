//! The vocabulary of assertions: many libraries' spellings, read as a few relations.

use crate::integrity::paths::among;
use crate::integrity::syntax::{EMPTY, Kind, Node};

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

const FLUENT: &str = "expect assertThat assert_that assertThatThrownBy assertThatCode Expect Ω Eventually Consistently";
const MATCHER_TAKERS: &str = "assertThat assert_that assert_that! expect_that! verify_that!";
/// Gomega's verbs, which take a matcher.
const APPLIERS: &str = "To ToNot NotTo Should ShouldNot";
/// Keywords that give a comparison its margin.
const MARGINS: &str = "abs rel abs_tol rel_tol atol rtol tol tolerance delta epsilon max_relative max_ulps";
/// Objects whose every method is an assertion.
const LIBRARIES: &str = "assert require Assert Assertions Require";
/// Parts of the names of comparisons that allow a margin.
const APPROXIMATIONS: &str = "close indelta inepsilon almost approx relativeeq absdiffeq ulpseq floateq";
/// The assertions of a test's context or suite, in lower case.
const METHODS: &str = "is not ok notok true false equal equals equalvalues strictequal deepequals same strictsame \
    notequal throws throwsasync rejects nil notnil error erroris noerror noerr contains notcontains empty notempty len \
    zero notzero greater less indelta truthy falsy regex like match pass";
const HELPER_PREFIXES: [&str; 5] = ["assert", "check", "verify", "expect", "ensure"];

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

/// A tester made on the spot reports to nobody.
pub fn is_throwaway_tester(node: &Node) -> bool {
    node.name() == "new" && node.mentions("testing") || node.is(Kind::List, "T")
}

/// A call that fails the test outright.
pub fn is_failure(call: &Node) -> bool {
    let (name, object) = (call.name(), call.child(0).child(0));
    let on_tester = among(object.name(), "t tb b f tt T") && (call.children.len() > 1 || name != "Error");
    among(name, "fail panic! unreachable! panic Fail FailNow Failf")
        || among(name, "assert assert!") && call.child(1).is(Kind::Constant, "false")
        || among(name, "Errorf Error Fatal Fatalf") && (on_tester || name.starts_with("Fatal"))
}

/// The assertions that `node` makes, if it is one. An unfinished one, such as `expect(x)`, makes none.
pub fn read(node: &Node) -> Option<Vec<Assertion<'_>>> {
    let links: Vec<&Node> = node.chain().collect();
    let starts_fluent = |link: &&Node| {
        let callee = link.child(0);
        link.is(Kind::Member, "should")
            || link.kind == Kind::Call
                && !(link.child(1).is(Kind::Name, "t") && link.children.len() > 2)
                && (among(callee.name(), FLUENT)
                    && (callee.kind == Kind::Name
                        || callee.name().starts_with("assertThat")
                        || among(callee.child(0).name(), "chai g gomega NewWithT"))
                    || callee.name() == "that" && callee.root().text.starts_with("assert")
                    || among(callee.name(), "soft poll") && callee.child(0).name() == "expect")
    };
    match links.iter().rposition(starts_fluent) {
        // Hamcrest gives its matcher as a second argument.
        _ if node.kind == Kind::Call && among(node.name(), MATCHER_TAKERS) && node.children.len() > 2 => {
            let reason = node.rest().last().is_some_and(|last| last.kind == Kind::Text);
            let [.., actual, matcher] = &node.rest()[..node.rest().len() - usize::from(reason)] else { return None };
            Some(applied(matcher, false, actual, &[]))
        }
        Some(start) => Some(fluent(&links[..=start])),
        None if node.kind == Kind::Call => direct(node),
        None => None,
    }
}

/// A matcher that is given as a value. Its operands are its own arguments, or else those that follow it.
fn applied<'a>(matcher: &'a Node, negated: bool, actual: &'a Node, following: &'a [Node]) -> Vec<Assertion<'a>> {
    let (name, inner) = (matcher.name(), matcher.child(1));
    if among(name, "is is_ not is_not") && inner.kind == Kind::Call || name == "Not" {
        return applied(inner, negated ^ !among(name, "is is_"), actual, following);
    }
    let operands = if matcher.kind == Kind::Call { matcher.rest() } else { following };
    Assertion::of_matcher(name.trim_end_matches("Value"), negated, actual, operands)
}

fn fluent<'a>(links: &[&'a Node]) -> Vec<Assertion<'a>> {
    let Some((start, matchers)) = links.split_last() else { return Vec::new() };
    let actual = start.child(usize::from(start.kind == Kind::Call));
    if start.name() == "assertThatThrownBy" {
        let details = matchers.iter().rev().filter(|link| link.kind == Kind::Call);
        return details.map(|detail| Assertion::new(Relation::Raises, false, actual, detail.rest())).collect();
    }
    let (mut found, mut negated) = (Vec::new(), false);
    for (at, link) in matchers.iter().enumerate().rev() {
        let is_last_word = at == 0 && among(&link.text, "true false null undefined ok empty exist");
        if link.is(Kind::Member, "not") {
            negated = true;
        } else if link.kind == Kind::Call && among(link.name(), APPLIERS) {
            found.extend(applied(link.child(1), link.name().contains("Not"), actual, &[]));
        } else if link.kind == Kind::Call && link.name() == "of" && link.child(0).child(0).name() == "isWithin" {
            let tolerance = link.child(0).child(0).child(1).text.parse().ok();
            found = vec![Assertion { tolerance, ..Assertion::new(Relation::Equal, negated, actual, link.rest()) }];
        } else if link.kind == Kind::Call && !among(link.name(), "as describedAs withFailMessage catch then")
            || is_last_word
        {
            found.extend(Assertion::of_matcher(link.name(), negated, actual, link.rest()));
        }
    }
    found
}

fn direct(call: &Node) -> Option<Vec<Assertion<'_>>> {
    let (name, callee) = (call.name(), call.child(0));
    let object = callee.child(0).name();
    // Go's helpers are handed the test.
    let takes_tester = call.child(1).is(Kind::Name, "t") || call.child(1).name() == "T";
    let arguments = &call.rest()[usize::from(takes_tester)..];
    match arguments {
        // gocheck, quicktest and GoConvey.
        [actual, checker, operands @ ..]
            if among(name, "Assert Check So") && checker.name().starts_with(char::is_uppercase) =>
        {
            return Some(applied(checker, false, actual, operands));
        }
        [comparison, ..] if among(name, "Assert Check") && takes_tester => {
            return Some(Assertion::of_condition(comparison, true));
        }
        // Mockito's `verify(mock).method(arguments)`.
        _ if object == "verify" && callee.child(0).kind == Kind::Call => {
            let is_optional = callee.child(0).child(2).name().starts_with("atMost")
                || callee.child(0).child(2).name() == "atLeast" && callee.child(0).child(2).child(1).text == "0";
            let relation = if is_optional { Relation::Present } else { Relation::Unknown };
            return Some(vec![Assertion::new(relation, false, callee, arguments)]);
        }
        _ if name == "assert_matches!" => return Some(vec![Assertion::of_predicate(call, true)]),
        _ => {}
    }
    let lowercase = name.trim_start_matches('_').to_ascii_lowercase();
    let is_library = among(object, LIBRARIES)
        || callee.root().is(Kind::Name, "assert")
        || among(name, "raises warns strictEqual deepStrictEqual deepEqual")
        || among(object, "t s suite is") && among(&lowercase, METHODS)
        || ["assert", "debug_assert", "prop_assert", "verify_true", "expect_true"]
            .iter()
            .any(|prefix| lowercase.starts_with(prefix));
    let (first, others) = arguments.split_first().unwrap_or((&EMPTY, &[]));
    if !is_library {
        let is_helper = HELPER_PREFIXES.iter().any(|prefix| lowercase.starts_with(prefix)) && name != "expect"
            || takes_tester && !arguments.is_empty()
            || name.ends_with('!') && lowercase.starts_with("eq");
        return is_helper.then(|| {
            vec![Assertion { either_order: true, ..Assertion::new(Relation::Unknown, false, first, others) }]
        });
    }
    if is_throwaway_tester(first) || among(name, "pass ObjectsAreEqual ObjectsAreEqualValues") {
        return Some(Vec::new());
    }
    // With no arguments, `assertAll` is what makes soft assertions count.
    if among(name, "New assertions") || name == "assertAll" && !arguments.is_empty() {
        return None;
    }
    if arguments.is_empty() || name.starts_with("assert_called") {
        return Some(vec![Assertion::new(Relation::Unknown, false, callee, arguments)]);
    }
    let mut found = Assertion::of_matcher(name, false, first, others);
    for assertion in &mut found {
        assertion.either_order = assertion.relation != Relation::Raises;
        // `raises(Error, body)` and `raises(Error, function, input)` name the error first.
        match (assertion.relation, arguments) {
            (Relation::Raises, [expected @ .., body]) if body.kind == Kind::Function => {
                (assertion.actual, assertion.expected) = (body, expected)
            }
            (Relation::Raises, [error, .., input]) if error.name().starts_with(char::is_uppercase) => {
                (assertion.actual, assertion.expected) = (input, &arguments[..1])
            }
            _ => {}
        }
    }
    Some(found)
}
