//! `report` and `team`.

use serde_json::json;

use crate::project::Project;
use crate::status::{RECORD, edited, project, task};

const FORMATS: [&str; 4] = ["text", "markdown", "html", "json"];

#[track_caller]
fn every_format_says(project: &Project, texts: &[&str]) {
    for format in FORMATS {
        let ran = project.run(&format!("report --format {format}"));
        texts.iter().for_each(|text| _ = ran.exits(0, text));
    }
}

#[test]
fn a_block_is_shown_with_what_mended_it() {
    let project = edited("bad\n");
    project.stop().blocks_with("not good");
    every_format_says(&project, &["Stop: sent back", "Not mended."]);
    project.write("app.txt", "good again\n");
    project.stop();
    every_format_says(&project, &["echo tidy", "started", "exit 0", "not good", "Mended by changes to app.txt."]);
    assert!(project.run("report").stdout.starts_with("PASSED"));
    assert!(project.run("report --format markdown").stdout.starts_with("## donegate: PASSED"));
}

#[test]
fn nothing_is_proven_once_the_tree_has_moved() {
    let project = project();
    every_format_says(&project, &["No run is on record"]);
    project.run("check");
    assert_eq!(project.run("report --format json").json()["proven"].as_array().unwrap().len(), 2);
    project.write("app.txt", "bad\n");
    let report = project.run("report --format json").json();
    assert_eq!(
        [&report["verdict"], &report["stale"], &report["proven"]],
        [&json!("unverified"), &json!(true), &json!([])]
    );
    project.run("report --format html").exits(0, "<h1>STALE</h1>");
}

#[test]
fn the_agents_claim_stands_beside_the_record() {
    let project = edited("bad\n");
    project.run("stuck 'no idea'");
    project.hook("Stop", json!({"last_assistant_message": "All tests pass."}));
    every_format_says(&project, &["All tests pass.", "but the record says failed", "no idea"]);
}

#[test]
fn a_waiver_is_worth_a_look() {
    let test = "def test_a():\n    assert len('a') == 1\n";
    let project = Project::with(&[("donegate.toml", "[check.ok]\nrun = 'true'\n"), ("test_a.py", test)]);
    project.start_session();
    project.write("test_a.py", &format!("import pytest\n@pytest.mark.skip\n{test}"));
    project.stop().blocks_with("skip");
    let status = project.run("status --format json").json();
    let id = status["checks"][1]["findings"][0]["id"].as_str().unwrap();
    project.run("status").exits(1, &format!("[{id}]")).exits(1, "donegate waive ID");
    project.run("log integrity").exits(0, "test_a");
    project.run(&format!("waive {id}")).exits(0, "waived");
    project.stop();
    every_format_says(&project, &["Waived by the person.", id]);
    let report = project.run("report --format json").json();
    assert_eq!([&report["verdict"], &report["worth_a_look"][0]["subject"]], ["passed", "Waived"]);
    assert_eq!(report["proven"].as_array().unwrap().len(), 1);
}

#[test]
fn an_open_task_is_not_proven() {
    let project = edited("bad\n");
    project.hook("TaskCompleted", task("alice", "7"));
    every_format_says(&project, &["alice", "Fix the app", "blocked"]);
    assert_eq!(project.run("report --format json").json()["unproven"][1]["subject"], "Task #7");
}

#[test]
fn a_report_is_of_one_session_or_one_branch() {
    let project = edited("bad\n");
    project.stop();
    project.sh("git checkout -q -b next");
    project.hook("SessionStart", json!({"session_id": "s2-long", "source": "startup"}));
    project.write("app.txt", "good again\n");
    project.hook("Stop", json!({"session_id": "s2-long"}));
    project.run("check");
    let titles = |arguments: &str| -> Vec<String> {
        let report = project.run(&format!("report --format json {arguments}")).json();
        report["timeline"].as_array().unwrap().iter().map(|event| event["title"].as_str().unwrap().into()).collect()
    };
    assert_eq!(titles(""), ["Stop: passed", "Check by hand: passed"]);
    assert_eq!(titles("--branch"), titles(""));
    assert_eq!(titles("--session s2"), ["Stop: passed"]);
    assert_eq!(titles("--session s1"), ["Stop: sent back"]);
    assert_eq!(titles("--branch main"), ["Stop: sent back"]);
    project.run("report --session s").exits(2, "more than one");
    project.run("report --session t").exits(2, "name one of s1, s2-long");
}

#[test]
fn a_long_record_is_cut_and_says_so() {
    let project = edited("bad\n");
    project.stop();
    project.write("app.txt", "good again\n");
    project.stop();
    project.write(RECORD, &project.read(RECORD).repeat(5000));
    every_format_says(&project, &["Earlier ones are left out"]);
    assert!(project.run("report --format markdown").stdout.len() < 65_536);
    project.run("status").exits(0, "PASSED");
}

#[test]
fn output_stays_text() {
    let project = Project::with(&[
        ("donegate.toml", "[check.test]\nrun = 'cat out.txt; exit 1 # <i>'\n"),
        (
            "out.txt",
            "a.py:1: error: <script>alert(1)</script> \x1b]0;title\x07\x1b[2J\u{202e}\n```\n</details><img src=x>\n",
        ),
    ]);
    project.run("check");
    let project = project.env("CLICOLOR_FORCE", "1");
    for command in ["check", "status", "log", "report", "report --format markdown", "report --format html"] {
        let shown = project.run(command).stdout;
        assert!(
            shown.contains("alert(1)") && !shown.contains("[2J") && !shown.contains(['\x07', '\u{202e}']),
            "{shown}"
        );
    }
    let page = project.run("report --format html").stdout;
    assert!(["<script", "<img", "<i>", "://"].iter().all(|markup| !page.contains(markup)), "{page}");
    let markdown = project.run("report --format markdown").stdout;
    for event in pulldown_cmark::Parser::new(&markdown) {
        if let pulldown_cmark::Event::Html(html) | pulldown_cmark::Event::InlineHtml(html) = event {
            assert!(["<details><summary>Output</summary>", "</details>"].contains(&html.trim()), "{markdown}");
        }
    }
}

#[test]
fn the_spawn_prompt_states_the_projects_gates() {
    let config = r#"
        gate.mode = "tiered"
        tier = [{ paths = ["auth/**"], use = "full" }]
        protect = { no_edit = ["gen/**"], no_read = [".env"], no_run = ["git push --force"] }
        check.web = { run = "npm test", paths = ["web/**"], agents = ["frontend*"], on = ["task"], tier = "light" }
        check.board = { sections = ["Findings", "Evidence"], cite = true, agents = ["*reviewer*"], tasks = "(?i)review" }
    "#;
    let project = Project::with(&[("donegate.toml", config)]);
    let ran = project.run("team add coupons");
    for text in [
        "\nadd coupons\n",
        "The mode is tiered",
        "- full when `auth/**` changed",
        "- web: `npm test` must pass; when `web/**` changed; for teammates named `frontend*`; only on task\n",
        "`Findings`, `Evidence`, citing a `file:line`",
        "for tasks that match `(?i)review`",
        "- edit `gen/**`\n- read `.env`\n- run `git push --force`",
        "`donegate check`",
        "donegate stuck",
    ] {
        ran.exits(0, text);
    }
    project.run("team ' '").exits(2, "the goal is empty");
    Project::new().run("team x").exits(2, "donegate init");
}
