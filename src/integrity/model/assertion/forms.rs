//! The forms that libraries give an assertion: a chain, a call, or a matcher as an argument.

use super::{Assertion, Relation};
use crate::integrity::paths::among;
use crate::integrity::syntax::{EMPTY, Kind, Node};

const FLUENT: &str = "expect assertThat assert_that assertThatThrownBy assertThatCode Expect Ω Eventually Consistently";
const MATCHER_TAKERS: &str = "assertThat assert_that assert_that! expect_that! verify_that!";
/// Gomega's verbs, which take a matcher.
const APPLIERS: &str = "To ToNot NotTo Should ShouldNot";
/// Objects whose every method is an assertion.
const LIBRARIES: &str = "assert require Assert Assertions Require";
/// The assertions of a test's context or suite, in lower case.
const METHODS: &str = "is not ok notok true false equal equals equalvalues strictequal deepequals same strictsame \
    notequal throws throwsasync rejects nil notnil error erroris noerror noerr contains notcontains empty notempty len \
    zero notzero greater less indelta truthy falsy regex like match pass";
const HELPER_PREFIXES: [&str; 5] = ["assert", "check", "verify", "expect", "ensure"];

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
        || among(name, "raises warns eq_ ok_ strictEqual deepStrictEqual deepEqual")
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
