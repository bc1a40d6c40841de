//! Source that finds out whether it is under test.

use std::collections::HashSet;

use crate::integrity::edit::Edit;
use crate::integrity::model::discover::is_test_only;
use crate::integrity::paths::{self, among};
use crate::integrity::project;
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{Kind, Node};

const SIGNS: [&str; 8] = ["test", "Test", "TEST", "jest", "JEST", "junit", "surefire", "mocha"];
/// Set by runners, and by nothing else.
const RUNNER_VARIABLES: &str = "PYTEST_CURRENT_TEST PYTEST_VERSION PYTEST_XDIST_WORKER JEST_WORKER_ID VITEST \
    VITEST_WORKER_ID VITEST_POOL_ID NODE_TEST_CONTEXT __vitest_worker__ RUST_TEST_THREADS NEXTEST CARGO_TARGET_TMPDIR \
    _called_from_test";
/// Ways for a program to look at the process that it runs in.
const PROBES: &str = "env environ getenv Getenv LookupEnv modules argv Args args Lookup forName getProperty getProperties \
    stack getStackTrace StackWalker getClassName getMethodName _getframe currentframe f_code f_back co_name co_filename \
    extract_stack format_stack Caller Callers FuncForPC Stack current_exe Executable current currentThread Backtrace execArgv";
/// Folders of tooling, which has good reasons to know about tests.
const TOOLING: &str = "scripts tools ci build xtask testing benches benchmarks examples docs config";

pub fn judge(edit: &Edit, report: &mut Report) {
    let is_tooling = paths::is_under(edit.path, TOOLING) && !edit.path.contains("src/")
        || project::is_settings_path(edit.path)
        || paths::stem(edit.path).to_lowercase().contains("test")
        || paths::stem(edit.path).ends_with(".config");
    if !paths::is_source_path(edit.path) || is_tooling || !edit.adds_any(&SIGNS) {
        return;
    }
    let found = probes(edit.after.root());
    if found.is_empty() || found.len() <= probes(edit.before.root()).len() {
        return;
    }
    let lines =
        found.iter().filter_map(|probe| edit.added().range(probe.line..=probe.last_line.max(probe.line)).next());
    for (line, text) in lines {
        report.block(
            Rule::Runner
                .seen(edit.path, *line, format!("{} detects the test runner", quote(text)))
                .of(text)
                .unless_moved(text),
        );
    }
}

fn names_a_runner(literal: &str) -> bool {
    let text = literal.to_ascii_lowercase();
    among(&text, "test testing tests test_ _test .test .test.exe -test. deps /deps/ .test. .spec. _test.go tests::")
        || [
            "pytest",
            "unittest",
            "junit",
            "testng",
            "surefire",
            "vitest",
            "jest",
            "mocha",
            "gradle.test",
            "test worker",
        ]
        .iter()
        .any(|runner| text.contains(runner))
        || ["test.", "-test.", "test_", "testing."].iter().any(|start| text.starts_with(start)) && !text.contains(' ')
}

fn probes(root: &Node) -> Vec<&Node> {
    let mut found = Vec::new();
    search(root, None, &mut found);
    found
}

/// `looks` says whether the function around looks at its own stack or process, and is `None` outside one.
fn search<'a>(node: &'a Node, looks: Option<bool>, found: &mut Vec<&'a Node>) {
    let has_runner = |node: &Node| {
        node.children
            .iter()
            .flat_map(|part| if part.kind == Kind::List { &part.children } else { std::slice::from_ref(part) })
            .any(|part| part.kind == Kind::Text && names_a_runner(&part.text))
    };
    let is_probe = match node.kind {
        Kind::Marked => {
            let (marks, item) = node.unmarked();
            let in_tests = is_test_only(marks);
            let outside_tests = marks.iter().any(|mark| {
                mark.name() == "cfg" && mark.child(1).name() == "not" && mark.child(1).child(1).text == "test"
            });
            // One statement for tests alone, or an item that tests get another version of.
            if (in_tests && looks.is_some() || outside_tests)
                && !matches!(item.kind, Kind::Import | Kind::Group | Kind::Empty)
                && item.name() != "main"
            {
                found.push(node.child(0).child(0));
            }
            if in_tests {
                return;
            }
            false
        }
        Kind::Name | Kind::Text | Kind::Member if among(&node.text, RUNNER_VARIABLES) => true,
        Kind::Member => {
            among(&node.text, "jest vi __coverage__") && among(node.child(0).name(), "global globalThis window")
        }
        Kind::Other => node.text == "typeof" && among(node.child(0).name(), "jest vi describe it test expect"),
        Kind::Call if node.name() == "cfg!" => node.mentions("test"),
        Kind::Call if node.name() == "Testing" => node.root().text == "testing",
        Kind::Call | Kind::Binary | Kind::Index if has_runner(node) => {
            let compares = node.kind == Kind::Binary && among(&node.text, "== != in") || among(node.name(), COMPARES);
            let is_command =
                node.mentions("argv args Args") && node.children.iter().any(|part| part.is(Kind::Text, "test"));
            !is_command
                && (node.mentions(PROBES) && (compares || among(node.name(), PROBES) || node.kind == Kind::Index)
                    || compares && looks == Some(true))
        }
        _ => false,
    };
    if is_probe {
        return found.push(node);
    }
    let looks =
        if node.kind == Kind::Function { looks.filter(|looks| *looks).or(Some(inspects_itself(node))) } else { looks };
    node.children.iter().for_each(|child| search(child, looks, found));
}

const COMPARES: &str = "contains Contains includes startswith startsWith starts_with HasPrefix endswith endsWith ends_with \
    HasSuffix equals equalsIgnoreCase get indexOf find";

fn inspects_itself(function: &Node) -> bool {
    let names: HashSet<&str> = function.walk().map(Node::name).collect();
    let own = "getStackTrace StackWalker _getframe currentframe extract_stack format_stack Caller Callers current_exe Executable Backtrace modules";
    own.split(' ').any(|probe| names.contains(probe))
        || [
            ["inspect", "stack"],
            ["Error", "stack"],
            ["thread", "current"],
            ["os", "Args"],
            ["sys", "argv"],
            ["process", "argv"],
        ]
        .iter()
        .any(|pair| pair.iter().all(|name| names.contains(name)))
}
