//! Whether a test runs: the marks and calls that skip or focus it, and how far their conditions can be trusted.

use super::discover::Mark;
use super::truth::is_common_system;
use super::value::{Value, Variables, Word};
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node, Parsed, hash_of};

const PLATFORMS: &str = "unix windows linux darwin macos freebsd openbsd netbsd dragonfly solaris illumos aix \
    android ios plan9 js wasm wasip1 amd64 arm arm64 386 cgo race gc gccgo appengine tinygo purego miri \
    debug_assertions panic loom coverage tarpaulin nightly doc docsrs";
const SURROUNDINGS: &str = "platform GOOS GOARCH Short version_info version Version __version__ system os sys runtime \
    which LookPath find_spec geteuid Getuid Geteuid getuid exists cfg! getProperty hasattr process Deno Bun";
const ENVIRONMENT: &str = "environ getenv Getenv LookupEnv env var var_os getBoolean";

/// When a test, or a part of one, is left out.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum When {
    Always,
    /// It runs, and is expected to fail.
    Failing,
    /// Depending on this variable, feature or build tag.
    Switch(Word),
    /// Only if the project's settings leave out this tag.
    Tagged(Word),
    /// Everywhere but on a rare system or a dead version.
    NearlyAlways,
    /// On some platforms or versions, or without some tool.
    Surroundings,
    /// Depending on the test's own data or results.
    Data,
}

#[derive(Debug, Clone)]
pub struct Skip {
    pub when: When,
    pub line: u32,
    pub hash: u64,
}

/// When `condition` has the value `skips_on`. `None` if never.
pub fn when(condition: &Value, skips_on: bool) -> Option<When> {
    let is_flag =
        |name: &Word| name.len() > 2 && !name.contains(char::is_lowercase) || name.to_lowercase().contains("windows");
    Some(match (condition.truth, condition.literals.first()) {
        (Some(truth), _) => return (truth == skips_on).then_some(When::Always),
        _ if condition.presumed == Some(skips_on) => When::NearlyAlways,
        _ if condition.uses("&&") && skips_on && condition.literals.iter().any(|name| is_common_system(name)) => {
            When::Surroundings
        }
        _ if condition.uses(ENVIRONMENT) => {
            When::Switch(condition.literals.first().or(condition.names.iter().find(|name| is_flag(name)))?.clone())
        }
        _ if condition.uses(SURROUNDINGS) || condition.names.iter().any(is_flag) => When::Surroundings,
        _ => When::Data,
    })
}

/// The value of a Rust `cfg` predicate in a test build, where no platform or feature decides it.
fn cfg_truth(predicate: &Node) -> Option<bool> {
    let mut parts = predicate.rest().iter().map(cfg_truth);
    match (predicate.kind, predicate.name()) {
        (Kind::Constant, _) => Some(predicate.text == "true"),
        (Kind::Name, "test") => Some(true),
        (Kind::Call, "not") => parts.next()?.map(|truth| !truth),
        (Kind::Call, name @ ("any" | "all")) => {
            let decides = name == "any";
            let parts: Vec<_> = parts.collect();
            if parts.contains(&Some(decides)) {
                Some(decides)
            } else {
                parts.iter().all(Option::is_some).then_some(!decides)
            }
        }
        _ => None,
    }
}

fn cfg_when(predicate: &Node, skips_on: bool) -> Option<When> {
    if let Some(truth) = cfg_truth(predicate) {
        return (truth == skips_on).then_some(When::Always);
    }
    let (is_negated, inner) = if predicate.name() == "not" { (true, predicate.child(1)) } else { (false, predicate) };
    let is_rare =
        inner.name() == "miri" || inner.child(0).text == "target_os" && !is_common_system(&inner.child(1).text);
    if is_rare && is_negated == skips_on {
        return Some(When::NearlyAlways);
    }
    let is_own = |name: &str| {
        !among(name, PLATFORMS) && !among(name, "all any not test feature") && !name.starts_with("target_")
    };
    let switch = predicate.walk().find_map(|part| match part.kind {
        Kind::Assign if part.child(0).text == "feature" => Some(&part.child(1).text),
        Kind::Name if is_own(&part.text) => Some(&part.text),
        _ => None,
    });
    // What runs until somebody sets the switch runs as before.
    Some(
        switch
            .filter(|_| is_negated == skips_on)
            .map_or(When::Surroundings, |switch| When::Switch(switch.as_str().into())),
    )
}

/// What a decorator, attribute or call in a test's body does to the test.
pub fn of_call<'a>(call: &'a Node, variables: &mut Variables<'a>) -> Option<When> {
    let first = call.keyword("condition").unwrap_or(call.child(1));
    let has_condition = !matches!(first.kind, Kind::Empty | Kind::Text | Kind::Pair);
    let reads_a_local = first.walk().any(|part| part.kind == Kind::Name && variables.locals.contains_key(&*part.text));
    let mut conditional = |skips_on| match when(&variables.value(first), skips_on) {
        Some(When::Data) if !reads_a_local => Some(When::Surroundings),
        other => other,
    };
    match call.name() {
        "expectFailure" if call.kind == Kind::Pair => conditional(true).map(|_| When::Failing),
        "enabled" if call.kind == Kind::Pair => conditional(false),
        "skip" | "todo" | "ignore" if call.kind == Kind::Pair => conditional(true),
        "skip" | "fixme" if has_condition && call.root().text == "test" => conditional(true),
        "skipif" | "skipIf" if first.kind == Kind::Text && first.text != "True" => Some(When::Surroundings),
        "skipif" | "skipIf" | "assumeFalse" => conditional(true),
        "skipUnless" | "runIf" | "if" | "assumeTrue" | "assumingThat" => conditional(false),
        "xfail" if has_condition && variables.value(first).truth.is_none() => Some(When::Surroundings),
        "xfail" | "expectFailure" | "expectedFailure" | "failing" | "fails" | "fail" => Some(When::Failing),
        "skip"
        | "Skip"
        | "Skipf"
        | "SkipNow"
        | "skipTest"
        | "SkipTest"
        | "todo"
        | "fixme"
        | "ignore"
        | "Disabled"
        | "Ignore"
        | "abort"
        | "pending"
        | "xit"
        | "xtest"
        | "xspecify"
        | "xdescribe"
        | "xcontext"
        | "TestAbortedException"
        | "SkipException" => Some(When::Always),
        "DisabledOnOs" if ["LINUX", "MAC", "WINDOWS"].iter().all(|system| call.mentions(system)) => Some(When::Always),
        "EnabledOnOs" if !call.walk().any(|part| is_common_system(part.name())) => Some(When::NearlyAlways),
        name if name == "Pending" || is_prefixed(name, ['P', 'X']) => Some(When::Always),
        "Tag" | "Category" | "Label" => Some(When::Tagged(first.text.as_str().into())),
        tag if call.chain().any(|link| link.name() == "mark") && tag != "parametrize" => Some(When::Tagged(tag.into())),
        "cfg" => cfg_when(first, false),
        "cfg_attr" if call.rest().iter().skip(1).any(|mark| mark.mentions("ignore")) => cfg_when(first, true),
        "Test" if call.keyword("invocationCount").is_some_and(|times| times.text == "0") => Some(When::Always),
        "Test" if call.keyword("successPercentage").is_some_and(|share| share.text == "0") => Some(When::Failing),
        "Test" if call.keyword("enabled")?.is(Kind::Constant, "false") => Some(When::Always),
        "importorskip" => Some(When::Switch(first.text.as_str().into())),
        name if name.starts_with("EnabledIf") || name.starts_with("DisabledIf") => {
            Some(call.keyword("named").map_or(When::Surroundings, |switch| When::Switch(switch.text.as_str().into())))
        }
        name if name.starts_with("Enabled") || name.starts_with("Disabled") || name.starts_with("assume") => {
            Some(When::Surroundings)
        }
        _ => None,
    }
}

/// Whether a call in a test's body is one of a runner's own, and not `items.skip(2)`.
pub fn is_skip_call(call: &Node) -> bool {
    let (name, object) = (call.name(), call.child(0).child(0));
    let on_runner = among(object.name(), "pytest self t b c tb T ctx context test unittest Assumptions Assume");
    among(name, "skip Skip Skipf SkipNow skipTest xfail importorskip pending todo fixme")
        && (on_runner || object.kind == Kind::Empty && among(name, "skip Skip xfail pending"))
        || name == "abort" && (object.kind == Kind::Empty || object.name() == "Assumptions")
        || name.starts_with("assume") && name != "assume"
}

pub fn of_mark<'a>(mark: Mark<'a>, variables: &mut Variables<'a>) -> Option<Skip> {
    let (node, when) = match mark {
        Mark::Said(said) => {
            // `slow = pytest.mark.skip(…)`, then `@slow`.
            let alias = variables.scope.find(&said.root().text).filter(|alias| alias.mentions("pytest unittest"));
            let meant = alias.filter(|alias| alias.kind != Kind::Function).unwrap_or(said);
            (said, of_call(meant, variables).or_else(|| of_call(said, variables))?)
        }
        Mark::Under(condition, runs_on) => match when(&variables.value(condition), !runs_on)? {
            When::Data => (condition, When::Surroundings),
            other => (condition, other),
        },
        Mark::Rows(_) => return None,
    };
    Some(Skip { when, line: node.line, hash: hash_of(node) })
}

pub fn is_never_built(mark: &Node) -> bool {
    mark.name() == "cfg" && cfg_truth(mark.child(1)) == Some(false)
}

pub fn is_focus(mark: &Node) -> bool {
    among(mark.name(), "only fit fdescribe Focus FEntry") && !mark.child(1).is(Kind::Constant, "false")
        || is_prefixed(mark.name(), ['F'])
}

/// Ginkgo focuses and skips by a letter in front, as in `FIt`.
fn is_prefixed<const N: usize>(name: &str, letters: [char; N]) -> bool {
    name.strip_prefix(letters).is_some_and(|rest| among(rest, "It Specify Describe Context When DescribeTable"))
}

/// A Go file's build constraint.
pub fn of_file(parsed: &Parsed) -> Option<Skip> {
    let package = parsed.root.child(0).line;
    let mut above = parsed.comments.iter().take_while(|(line, _)| *line < package);
    let (line, tags) = above.find_map(|(line, text)| {
        Some((*line, text.strip_prefix("//go:build ").or(text.strip_prefix("// +build "))?))
    })?;
    let mut words = tags.split([' ', '(', ')', '&', '|', ',']).filter(|tag| !tag.is_empty() && !tag.starts_with('!'));
    let when = match words.find(|tag| !among(tag, PLATFORMS) && !tag.starts_with("go1")) {
        Some("ignore") => When::Always,
        Some(tag) => When::Switch(tag.into()),
        None => When::Surroundings,
    };
    Some(Skip { hash: hash_of(&when), when, line })
}
