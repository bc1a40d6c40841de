//! `status` and `log`.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::project::{BINARY, Project, finish};

const CONFIG: &str = r#"
[check.test]
run = "echo started; grep -q good app.txt || { echo 'app.txt:1: error: not good'; exit 1; }"

[check.lint]
run = "echo tidy"
"#;
pub const RECORD: &str = ".git/donegate/main/runs.jsonl";

pub fn project() -> Project {
    Project::with(&[("donegate.toml", CONFIG), ("app.txt", "good\n")])
}

/// A session in which the agent has written `text` to app.txt.
pub fn edited(text: &str) -> Project {
    let project = project();
    project.start_session();
    project.prompt("Change the app.");
    project.write("app.txt", text);
    project
}

pub fn task(name: &str, id: &str) -> Value {
    json!({"agent_id": format!("a{name}"), "agent_type": name, "teammate_name": name, "task_id": id, "task_subject": "Fix the app"})
}

fn verdict(project: &Project) -> (i32, String) {
    let ran = project.run("status --format json");
    (ran.code, ran.json()["verdict"].as_str().unwrap().to_owned())
}

#[test]
fn the_verdict_holds_only_while_the_tree_stays() {
    let project = project();
    project.run("status").exits(3, "No run is on record");
    project.run("check");
    project.run("status").exits(0, "PASSED");
    project.commit();
    assert_eq!(verdict(&project), (0, "passed".into()));

    project.write("app.txt", "bad\n");
    project.run("status").exits(3, "STALE");
    let status = project.run("status --format json").json();
    assert_eq!(
        [&status["verdict"], &status["stale"], &status["recorded_verdict"]],
        [&json!("unverified"), &json!(true), &json!("passed")]
    );

    project.run("check");
    project.run("status").exits(1, "app.txt:1: ").exits(1, "donegate log test");
    let test = &project.run("status --format json").json()["checks"][0];
    assert_eq!([&test["name"], &test["status"], &test["cached"]], [&json!("test"), &json!("failed"), &json!(false)]);
    assert_eq!(test["findings"][0]["line"], 1);
}

#[test]
fn a_narrower_run_can_only_make_the_verdict_worse() {
    let project = edited("bad\n");
    project.run("check lint").exits(0, "PASSED");
    project.run("status").exits(3, "Only some of the checks");
    project.stop().blocks_with("not good");
    project.run("check lint");
    project.hook("SubagentStop", json!({"agent_id": "a1", "agent_type": "Explore"}));
    assert_eq!(verdict(&project), (1, "failed".into()));

    let project = Project::with(&[("donegate.toml", "[check.up]\nrun = 'test ! -e ../down'\ncache = false\n")]);
    project.run("check");
    project.sh("touch ../down");
    project.run("check up");
    assert_eq!(verdict(&project), (1, "failed".into()));
    project.sh("rm ../down");
    project.run("check up");
    assert_eq!(verdict(&project), (0, "passed".into()));
}

#[test]
fn a_stuck_stop_is_failed_though_the_checks_pass() {
    let project = edited("good too\n");
    project.run("check").exits(0, "PASSED");
    project.run("stuck 'I need the key'");
    project.stop();
    project.run("status").exits(1, "I need the key");
}

#[test]
fn what_the_person_has_set_is_shown() {
    let project = project();
    for command in ["lock app.txt", "goal --run 'make demo'", "pause"] {
        project.run(command).exits(0, "");
    }
    project.run("status").exits(3, "Locked: app.txt").exits(3, "`make demo` passes").exits(3, "paused");
    project.run("status --format line").exits(0, "donegate: paused · goal open\n");
}

#[test]
fn a_team_has_a_board() {
    let project = edited("good too\n");
    project.hook("TaskCompleted", task("alice", "1"));
    project.run("status").exits(0, "the work of alice alone");
    project.write("app.txt", "bad\n");
    project.hook("TaskCompleted", task("bob", "2"));
    project.run("status").exits(1, "completed  #1 Fix the app (alice)").exits(1, "blocked    bob  #2");
    project.run("status --format line").exits(0, "donegate: FAILED test · tasks 1/2\n");
}

#[test]
fn the_status_line_follows_the_payload_and_never_waits() {
    let project = project();
    project.run("check");
    let from_elsewhere = |payload: Value| {
        finish(
            project.command(BINARY).current_dir(project.outside("home")).args(["status", "--format", "line"]),
            &payload.to_string(),
        )
    };
    from_elsewhere(json!({"cwd": project.root})).exits(0, "donegate: passed\n");
    from_elsewhere(json!({})).is_silent();
    Project::new().run("status --format line").is_silent();

    let mut command = project.command(BINARY);
    let mut child =
        command.args(["status", "--format", "line"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"donegate: passed\n");
}

#[test]
fn log_gives_the_red_checks_or_the_one_named() {
    let project = project();
    project.run("log test").exits(3, "has not run");
    project.run("check");
    project.run("log").exits(0, "started").exits(0, "tidy");
    project.write("app.txt", "bad\n");
    project.run("check");
    assert!(!project.run("log").exits(0, "not good").stdout.contains("tidy"));
    project.run("check lint");
    assert_eq!(project.run("log test").stdout, "started\napp.txt:1: error: not good\n");
    project.run("log tset").exits(2, "did you mean `test`?");
    project.sh("rm .git/donegate/logs/*");
    project.run("log test").exits(0, "pruned").exits(0, "not good");
}

#[test]
fn log_finds_a_check_in_each_package() {
    let config = "[check.name]\neach = 'packages/*'\nrun = 'cat name'\n";
    let project =
        Project::with(&[("donegate.toml", config), ("packages/a/name", "first"), ("packages/b/name", "second")]);
    project.run("check");
    project.run("log name").exits(0, "first").exits(0, "second");
    assert_eq!(project.run("log name@packages/b").stdout, "second\n");
}

#[test]
fn no_command_minds_a_closed_pipe() {
    let project = edited("bad\n");
    let commands = [
        ("check", 1),
        ("status", 1),
        ("log", 0),
        ("report --format html", 0),
        ("team x", 0),
        ("audit", 0),
        ("goal", 0),
        ("advise", 0),
        ("init --dry-run", 0),
        ("completions bash", 0),
        ("--help", 0),
    ];
    for (arguments, code) in commands {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran =
            project.command(BINARY).args(arguments.split(' ')).stdin(Stdio::null()).stdout(writer).output().unwrap();
        assert_eq!((ran.status.code(), String::from_utf8_lossy(&ran.stderr).as_ref()), (Some(code), ""), "{arguments}");
    }
}

#[test]
fn a_write_that_is_cut_short_loses_only_its_own_run() {
    let project = project();
    project.run("check");
    project.write("app.txt", "bad\n");
    // A limit on file size tears a write as a full disk does. Bash counts it in KiB.
    let padding = 8000 - project.read(RECORD).len();
    project.write(RECORD, &(project.read(RECORD) + &"\n".repeat(padding)));
    let cut = finish(project.command("bash").args(["-c", "trap '' XFSZ; ulimit -f 8; donegate check"]), "");
    cut.exits(1, "not good");
    assert_eq!(project.read(RECORD).len(), 8192);
    project.run("status").exits(3, "STALE");
    project.run("check");
    project.run("status").exits(1, "not good");
    project.run("report").exits(0, "Check by hand: passed").exits(0, "Check by hand: failed");
}

#[test]
fn a_run_that_skips_a_red_check_does_not_turn_the_tree_green() {
    let project = Project::linted("paths = ['*.txt']");
    project.write("a.txt", "BROKEN\n");
    project.commit();
    project.run("check").exits(1, "");
    project.write("notes.md", "words\n");
    project.run("check --base HEAD").exits(0, "");
    project.run("status").exits(4, "lint");
    let project = project.begin();
    project.lead().write("notes.md", "more words\n");
    project.hook("Stop", serde_json::json!({"last_assistant_message": "All tests pass."})).tells_person("record says");

    let project = Project::linted("[check.log]\nrequire_change = ['CHANGES']").begin();
    project.lead().bash("echo new > a.txt; git commit -qam new; donegate stuck no");
    project.stop().tells_person("FAILED");
    project.run("check").exits(0, "");
    project.run("status").exits(1, "log failed");
}
