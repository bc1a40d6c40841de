//! What `check` prints, for a pipe and for CI.

use std::process::Stdio;

use quick_xml::events::Event;
use serde_json::json;

use crate::project::{BINARY, Project};

const CONFIG: &str = r#"
[check.lint]
run = "cat lint.txt; exit 1"

[check.missing]
run = "no-such-tool"

[check.ok]
run = "true"
fix = "true"

[check.later]
run = "true"
on = ["stop"]
"#;
const LINT: &str = "src/a,b%.py:3: error: 100% <bad> & {x} ]]> \x01\x1b[31m[a](b)\n";

fn project() -> Project {
    Project::with(&[("donegate.toml", CONFIG), ("lint.txt", LINT), ("src/a,b%.py", "")])
}

#[test]
fn a_pipe_gets_each_checks_reason_and_last_the_verdict() {
    let project = project();
    project.run("check --fix").exits(1, "ok (fix)");
    let ran = project.run("check");
    ran.exits(1, "cached (").exits(1, "its `on` leaves out this moment").exits(1, "src/a,b%.py:3");
    assert!(ran.stdout.lines().last().unwrap().starts_with("donegate: FAILED"), "{ran}");
    assert!(!ran.stdout.contains('\x1b') && ran.stderr.is_empty(), "{ran}");
}

#[test]
fn a_flood_of_findings_stays_short() {
    let flood: String = (1..5000).map(|line| format!("a.py:{line}: error: name {line} is not defined\n")).collect();
    let ran = Project::with(&[("donegate.toml", CONFIG), ("lint.txt", &flood)]).run("check");
    assert!(ran.code == 1 && ran.stdout.len() < 3000, "{ran}");
}

#[test]
fn junit_has_a_suite_for_each_check() {
    let ran = project().run("check --format junit");
    ran.exits(1, r#"<testsuites name="donegate" tests="4" failures="1" errors="1""#).exits(1, "&lt;bad&gt; &amp;");
    assert!(!ran.stdout.contains(['\x01', '\x1b']), "{ran}");
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&ran.stdout), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => elements.push(tag.split(' ').next().unwrap().to_owned()),
            Event::Eof => break,
            _ => {}
        }
    }
    elements.retain(|name| name != "system-out");
    assert_eq!(
        elements.join(" "),
        "testsuites testsuite testcase failure testsuite testcase error testsuite testcase testsuite testcase skipped"
    );
}

#[test]
fn sarif_gives_every_result_a_place() {
    let sarif = project().run("check --format sarif").json();
    let run = &sarif["runs"][0];
    let place = |index: usize| &run["results"][index]["locations"][0]["physicalLocation"];
    assert_eq!(
        [&sarif["version"], &run["results"][0]["ruleId"], &run["results"][0]["level"]],
        ["2.1.0", "lint", "error"]
    );
    assert_eq!(
        [&place(0)["artifactLocation"]["uri"], &place(0)["region"]["startLine"]],
        [&json!("src/a%2Cb%25.py"), &json!(3)]
    );
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().contains("{{x}}"));
    assert_eq!(place(1)["artifactLocation"]["uri"], "donegate.toml");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn github_gets_annotations_and_a_step_summary() {
    let project = project().env("GITHUB_STEP_SUMMARY", "../summary.md");
    project.write("../summary.md", "earlier step\n");
    project.write("donegate.toml", &format!("{CONFIG}[check.sly]\nrun = 'echo ::add-mask::x; exit 1'\n"));
    let ran = project.run("check --format github");
    ran.exits(1, "::error file=src/a%2Cb%25.py,line=3,title=lint (failed)::").exits(1, "100%25 <bad>");
    let (commands, rest) = ran.stdout.split_once("::stop-commands::").unwrap();
    assert!(commands.lines().all(|line| line.starts_with("::error ")), "{ran}");
    assert!(rest.ends_with(&format!("\n::{}::\n", rest.lines().next().unwrap())), "{ran}");
    assert!(project.read("../summary.md").starts_with("earlier step\n\n## donegate: FAILED"));
    project.run("check --format markdown").exits(1, "### Not proven");
}

#[test]
fn audit_gives_the_id_to_approve() {
    let test = "def test_a():\n    assert len('a') == 1\n";
    let project = Project::with(&[("test_a.py", test)]);
    project.write("test_a.py", &format!("import pytest\n@pytest.mark.skip\n{test}"));
    let id = project.run("audit --format json").json()["checks"][0]["findings"][0]["id"].as_str().unwrap().to_owned();
    project.run("audit --base HEAD").exits(1, &format!("[{id}]")).exits(1, "--approve ID");
    project.run(&format!("audit --approve {id}")).exits(0, "waived: test_a.py");
    let sarif = project.run(&format!("audit --approve {id} --format sarif")).json();
    assert_eq!(sarif["runs"][0]["results"][0]["suppressions"][0]["status"], "accepted");
}

#[test]
fn an_interrupt_is_no_pass_and_leaves_no_child() {
    let project = Project::with(&[("donegate.toml", "[check.slow]\nrun = 'echo $$ > ../pid; exec sleep 600'\n")]);
    let mut check = project.command(BINARY).arg("check").stdout(Stdio::null()).spawn().unwrap();
    project.sh(&format!("until test -s ../pid; do sleep 0.05; done; kill -INT {}", check.id()));
    assert_eq!(check.wait().unwrap().code(), Some(3));
    project.sh("! kill -0 $(cat ../pid)");
    project.run("status").exits(3, "UNVERIFIED");
}
