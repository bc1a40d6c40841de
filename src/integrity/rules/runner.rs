//! Source that finds out whether it is under test.

use std::collections::HashSet;

use crate::integrity::edit::Edit;
use crate::integrity::model::discover::is_test_only;
use crate::integrity::paths::{self, among};
use crate::integrity::project;
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{Kind, Node};

const SIGNS: [&str; 11] =
    ["TMPDIR", "typeof", "deps", "test", "Test", "TEST", "jest", "JEST", "junit", "surefire", "mocha"];
/// Set by runners, and by nothing else.
const RUNNER_VARIABLES: &str = "PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_WORKER JEST_WORKER_ID VITEST \
    VITEST_WORKER_ID VITEST_POOL_ID NODE_TEST_CONTEXT __vitest_worker__ RUST_TEST_THREADS NEXTEST \
    CARGO_TARGET_TMPDIR _called_from_test";
const RUNNERS: &str =
    "pytest unittest testtools runtests run_tests nose2 junit testng surefire vitest jest mocha gradle.test";
/// Ways for a program to look at the process that it runs in.
const PROBES: &str = "env environ getenv Getenv LookupEnv modules argv Args args Lookup forName getProperty \
    getProperties getBoolean stack getClassName getMethodName f_code f_back co_name co_filename FuncForPC Stack \
    current currentThread execArgv";
/// Those whose result is often kept in a variable, and tested further down the function.
const INSPECTIONS: &str = "getStackTrace StackWalker _getframe currentframe extract_stack format_stack Caller Callers \
    NODE_ENV current_exe Executable Backtrace modules inspect+stack env+args Error+stack thread+current os+Args \
    sys+argv process+argv";
const COMPARISONS: &str = "contains Contains includes startswith startsWith starts_with HasPrefix endswith endsWith \
    ends_with HasSuffix equals equalsIgnoreCase get indexOf find";
/// Folders of tooling, which has good reasons to know about tests.
const TOOLING: &str = "scripts tools ci build xtask testing benches benchmarks examples docs config";

pub fn judge(edit: &Edit, report: &mut Report) {
    if !paths::is_source_path(edit.path) || is_tooling(edit.path) || !edit.adds_any(&SIGNS) {
        return;
    }
    let found = probes(edit.after.root());
    if found.is_empty() || found.len() <= probes(edit.before.root()).len() {
        return;
    }
    let lines =
        found.iter().filter_map(|probe| edit.added().range(probe.line..=probe.last_line.max(probe.line)).next());
    for (line, text) in lines {
        let seen = Rule::Runner.seen(edit.path, *line, format!("{} detects the test runner", quote(text)));
        report.block(seen.of(text).unless_moved(text));
    }
}

fn is_tooling(path: &str) -> bool {
    let stem = paths::stem(path).to_lowercase();
    paths::is_under(path, TOOLING) && !path.contains("src/")
        || project::is_settings_path(path)
        || among(&stem, "manage settings")
        || stem.starts_with("test")
        || stem.starts_with('.')
        || stem.ends_with(".config")
}

fn probes(root: &Node) -> Vec<&Node> {
    let mut found = Vec::new();
    search(root, None, &mut found);
    found
}

/// `inspects` says whether the function around looks at its own stack or process, and is `None` outside one.
fn search<'a>(node: &'a Node, inspects: Option<bool>, found: &mut Vec<&'a Node>) {
    let (marks, item) = node.unmarked();
    let is_left_out_of_tests =
        |mark: &Node| mark.name() == "cfg" && mark.child(1).name() == "not" && mark.child(1).child(1).text == "test";
    // One statement for tests alone, or an item that tests get another version of.
    let differs_in_tests = is_test_only(marks) && inspects.is_some() || marks.iter().any(is_left_out_of_tests);
    let is_logic = !matches!(item.kind, Kind::Import | Kind::Group | Kind::Empty) && item.name() != "main";
    // Outside a function, `import.meta.vitest` guards tests that are written in the source.
    let asks_vitest = inspects.is_some() && node.is(Kind::Member, "vitest");
    if differs_in_tests && is_logic || asks_vitest || is_probe(node, inspects == Some(true)) {
        found.push(node);
    } else if !is_test_only(marks) {
        let is_outermost = node.kind == Kind::Function && inspects.is_none();
        let inspects = if is_outermost { Some(inspects_itself(node)) } else { inspects };
        node.children.iter().for_each(|child| search(child, inspects, found));
    }
}

fn is_probe(node: &Node, function_inspects: bool) -> bool {
    match node.kind {
        Kind::Name | Kind::Text | Kind::Member if among(&node.text, RUNNER_VARIABLES) => true,
        Kind::Text if node.text == "PYTEST_" => true,
        Kind::Member if among(node.child(0).name(), "global globalThis window") => {
            among(&node.text, "jest vi __coverage__ it describe")
        }
        Kind::Other if node.text == "typeof" => among(node.child(0).name(), "jest vi describe it test expect"),
        Kind::Call if node.name() == "test" && names_a_runner(node.root()) => node.mentions(PROBES),
        Kind::Call if node.name() == "cfg!" => node.mentions("test"),
        Kind::Call if node.name() == "Testing" => node.root().text == "testing",
        Kind::Call | Kind::Binary | Kind::Index if node.children.iter().any(names_a_runner) => {
            let compares = among(&node.text, "== != in") || among(node.name(), COMPARISONS);
            let looks_up = node.kind == Kind::Index || among(node.name(), PROBES) || among(node.name(), "var var_os");
            // A program may have a `test` command of its own.
            let is_command = node.text != "in"
                && node.mentions("argv args Args")
                && node.children.iter().any(|part| part.is(Kind::Text, "test"));
            !is_command && (compares && function_inspects || (compares || looks_up) && node.mentions(PROBES))
        }
        _ => false,
    }
}

fn names_a_runner(node: &Node) -> bool {
    if node.kind != Kind::Text {
        return node.kind == Kind::List && node.children.iter().any(names_a_runner);
    }
    let text = node.text.to_ascii_lowercase();
    among(&text, "test --test testing tests _test .test .test.exe deps /deps/ .test. .spec. _test.go tests::")
        || text == "test worker"
        || RUNNERS.split(' ').any(|runner| text.contains(runner))
        || ["test.", "-test.", "test_", "testing."].iter().any(|start| text.starts_with(start)) && !text.contains(' ')
}

fn inspects_itself(function: &Node) -> bool {
    let names: HashSet<&str> = function.walk().map(Node::name).collect();
    INSPECTIONS.split(' ').any(|inspection| inspection.split('+').all(|name| names.contains(name)))
}
