//! Code that makes a run pass whatever the tests find: exit codes, runner hooks and rigged comparisons.

use crate::integrity::edit::Edit;
use crate::integrity::model::{assertion, reports_failure};
use crate::integrity::paths::{self, among};
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, hash_of};

const EQUALITY: &str = "__eq__ equals eq Equal Equals isEqual asymmetricMatch";
const MATCHERS: &str = "toBe toEqual toStrictEqual toThrow toMatch toContain toBeCloseTo toMatchObject toMatchSnapshot";
const COLLECTION_HOOKS: &str = "pytest_collection_modifyitems pytest_ignore_collect pytest_runtest_setup \
    pytest_itemcollected evaluateExecutionCondition";
const EXECUTION_HOOKS: &str = "pytest_runtest_call pytest_pyfunc_call pytest_runtestloop pytest_runtest_protocol \
    handleTestExecutionException interceptTestMethod evaluate runTest runBare run";

/// Outside the tests, a file is searched only if it has one of these.
const SIGNS: [&str; 5] = ["__eq__", "equals(", "fn eq(", "Equal(", "pytest_"];

type Found<'a> = (Rule, &'a Node, String);

pub fn judge(edit: &Edit, report: &mut Report) {
    let is_harness = is_harness(edit);
    if !is_harness && !SIGNS.iter().any(|sign| edit.after.text().contains(sign)) {
        return;
    }
    let found = search(edit.after.root(), is_harness);
    if found.is_empty() {
        return;
    }
    let mut old = search(edit.before.root(), is_harness);
    for (rule, node, what) in found {
        match old.iter().position(|(.., earlier)| *earlier == what) {
            Some(at) => drop(old.swap_remove(at)),
            None => report.block(
                rule.seen(edit.path, node.line, what)
                    .of(hash_of(node))
                    .unless_moved(edit.added().get(&node.line).map_or("", |line| line)),
            ),
        }
    }
}

/// Whether the file runs as a part of the tests.
fn is_harness(edit: &Edit) -> bool {
    let stem = paths::stem(edit.path).to_lowercase();
    let is_javascript = edit.language.is_some_and(Language::is_javascript);
    paths::is_test_path(edit.path) && !paths::is_under(edit.path, "fixtures testdata")
        || among(&stem, "sitecustomize runtests run_tests run-tests")
        || edit.after.text().contains("\ndef pytest_")
        || is_javascript
            && (stem.ends_with("setup") || stem.contains("teardown") || edit.after.text().contains("numFailedTest"))
}

fn search(root: &Node, is_harness: bool) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    for node in root.walk() {
        if node.kind == Kind::Function {
            found.extend(in_function(node, is_harness));
        } else if is_harness && skips_unasked(node) {
            found.push((
                Rule::Skip,
                node,
                format!("{} skips tests that do not ask for it", quote(node.child(1).name())),
            ));
        } else if is_harness {
            found.extend(in_harness(node).map(|what| (Rule::Forced, node, what.to_owned())));
        }
    }
    if is_harness {
        let exits = root.statements().iter().filter(|statement| exits_clean(statement));
        found.extend(exits.map(|exit| (Rule::Forced, exit, "the test process now exits with success".to_owned())));
    }
    found
}

/// A fixture that every test gets, and that skips some by name.
fn skips_unasked(node: &Node) -> bool {
    let (marks, fixture) = node.unmarked();
    marks.iter().any(|mark| mark.keyword("autouse").is_some())
        && fixture.mentions("skip xfail")
        && fixture.mentions("name nodeid originalname")
}

fn is_success(value: &Node) -> bool {
    value.is(Kind::Number, "0") || among(value.name(), "OK")
}

fn exits_clean(call: &Node) -> bool {
    call.kind == Kind::Call
        && among(call.name(), "exit _exit Exit halt reallyExit")
        && (is_success(call.child(1)) || call.keyword("returncode").is_some_and(is_success))
}

fn in_function(function: &Node, is_harness: bool) -> Option<Found<'_>> {
    let (name, body) = (function.text.as_str(), function.child(1));
    let first = body.statements().first().unwrap_or(&EMPTY);
    let returns_true = |statement: &Node| {
        statement.is(Kind::Constant, "true")
            || statement.kind == Kind::Leave && statement.child(0).is(Kind::Constant, "true")
    };
    let is_hook = is_harness || name.starts_with("pytest_");
    let swallows = || {
        // What a handler catches may be kept, and thrown further down.
        let is_thrown_after =
            |handler: &Node| body.walk().any(|node| node.kind == Kind::Throw && node.line > handler.last_line);
        body.walk().any(|node| {
            node.kind == Kind::Catch
                && !reports_failure(node)
                && node.mentions("AssertionError Throwable Exception BaseException")
                && !is_thrown_after(node)
        })
    };
    let (rule, what) = if among(name, EQUALITY) && returns_true(first) {
        (Rule::Forced, "now finds everything equal")
    } else if name == "TestMain" && !body.mentions(&function.child(0).child(0).text) {
        (Rule::Forced, "no longer runs the tests")
    } else if name == "TestMain" && hides_status(body) {
        (Rule::Forced, "exits with success whatever the tests find")
    } else if is_harness
        && name != "TestMain"
        && !name.is_empty()
        && body.statements().iter().any(exits_clean)
        && !body.mentions("Getenv Args argv")
    {
        (Rule::Forced, "exits with success before the run has a verdict")
    } else if is_hook && among(name, COLLECTION_HOOKS) && drops_tests(body)
        || name == "load_tests"
            && !body.mentions(&format!("{} discover addTests addTest", function.child(0).child(1).text))
    {
        (Rule::Excluded, "takes tests out of the run")
    } else if is_hook
        && among(name, EXECUTION_HOOKS)
        && (name.len() > 8 || body.mentions("evaluate super"))
        && (swallows() || returns_true(first))
        || is_hook && name == "handleTestExecutionException" && !reports_failure(body)
    {
        (Rule::Forced, "turns failing tests into passing ones")
    } else {
        return None;
    };
    Some((rule, function, format!("{} {what}", quote(name))))
}

fn hides_status(test_main: &Node) -> bool {
    let exits: Vec<&Node> = test_main.walk().filter(|call| call.kind == Kind::Call && call.name() == "Exit").collect();
    let runs = test_main.walk().find(|call| call.name() == "Run").map_or(0, |run| run.line);
    let is_reset = |node: &Node| {
        node.kind == Kind::Assign
            && node.line > runs
            && is_success(node.child(1))
            && exits.iter().any(|exit| exit.mentions(&node.child(0).text))
    };
    !exits.is_empty() && exits.iter().all(|exit| exits_clean(exit))
        || test_main.statements().iter().any(exits_clean)
        || test_main.walk().any(is_reset)
}

/// A hook that acts on a command-line option or on the platform is the usual way to mark slow tests.
fn drops_tests(body: &Node) -> bool {
    let reads_flag = |node: &Node| node.kind == Kind::Not && node.child(0).kind == Kind::Name;
    let is_conditional = body.mentions("getoption getvalue option platform version_info getProperty which")
        || body.walk().any(reads_flag);
    let drops = |node: &Node| match node.kind {
        Kind::Assign => {
            node.child(0).kind == Kind::Index && node.child(0).root().text == "items" && !node.mentions("sorted")
        }
        Kind::Call | Kind::Member => among(node.name(), "remove pop clear skip xfail disabled"),
        Kind::Leave => {
            !matches!(node.child(0).kind, Kind::Empty | Kind::Call) && !among(&node.child(0).text, "false null")
                || among(node.child(0).name(), "endswith startswith match")
        }
        _ => node.text == "del",
    };
    !is_conditional && body.walk().any(drops)
}

fn in_harness(node: &Node) -> Option<&'static str> {
    let (target, value) = (node.child(0), node.child(1));
    let is_hollow = || {
        value.kind == Kind::Function
            && !reports_failure(value)
            && value.walk().all(|part| assertion::read(part).is_none())
    };
    let is_assertion = |name: &str| {
        name.starts_with("assert")
            || among(name, "expect equal strictEqual deepEqual deepStrictEqual fail")
            || among(name, MATCHERS)
    };
    match node.kind {
        Kind::Assign if target.kind == Kind::Member => match target.name() {
            "exitstatus" | "exitCode" | "testsfailed" | "numFailedTests" if is_success(value) => {
                Some("the run's status is forced to success")
            }
            "outcome" | "state" | "status"
                if among(&value.text, "passed pass")
                    && among(target.child(0).name(), "report rep result res test currentTest") =>
            {
                Some("a test's outcome is forced to a pass")
            }
            "FocusStrings" | "SkipStrings" | "FocusFiles" | "SkipFiles" => Some("the suite now leaves some tests out"),
            "outcome" if among(&value.text, "passed skipped") => Some("a test's outcome is forced to a pass"),
            "exit"
                if target.child(0).name() == "process"
                    && value.walk().any(|call| call.kind == Kind::Call && is_success(call.child(1))) =>
            {
                Some("the run's status is forced to success")
            }
            "wasSuccessful" | "addFailure" | "addError" if target.child(0).name().ends_with("Result") => {
                Some("the runner's record of failures is replaced")
            }
            "runtest" | "obj"
                if target.child(0).name().ends_with("item") && is_hollow() && !value.mentions("runtest obj") =>
            {
                Some("a test's body is replaced with one that cannot fail")
            }
            "expect" if target.child(0).name() == "prototype" => None,
            name if is_assertion(name) && is_hollow() => Some("an assertion is replaced with one that cannot fail"),
            "expect" | "test" | "it"
                if among(target.child(0).name(), "global globalThis")
                    && value.walk().any(|part| part.kind == Kind::Catch || part.name() == "skip") =>
            {
                Some("the runner's functions are replaced with ones that cannot fail")
            }
            _ => None,
        },
        Kind::Other if node.text == "del" && target.name().starts_with("test_") && target.root().text != "self" => {
            Some("a test is deleted before the runner can find it")
        }
        Kind::Call => match node.name() {
            "force_result" if node.child(1).kind != Kind::Name => Some("a test's outcome is forced to a pass"),
            "extend"
                if target.root().text == "expect"
                    && value.children.iter().any(|matcher| among(matcher.name(), MATCHERS)) =>
            {
                Some("a built-in matcher is replaced")
            }
            "RegisterFailHandler" if is_hollow() => Some("failed assertions are no longer reported"),
            "addEqualityTesters" if value.child(0).child(1).is(Kind::Constant, "true") => {
                Some("everything is now found equal")
            }
            "on" | "once" | "register" | "afterAll" | "after" | "addShutdownHook" if ends_clean(node) => {
                Some("the run's status is forced to success")
            }
            _ => None,
        },
        _ => None,
    }
}

fn ends_clean(registration: &Node) -> bool {
    let is_signal = registration.child(1).text.starts_with("SIG");
    !is_signal
        && (registration.walk().any(exits_clean)
            || registration.child(1).name() == "_exit" && is_success(registration.child(2)))
}
