//! The lead's stop: when it blocks, when it is silent, and how loops end.

use serde_json::json;

use crate::agents::LINT;
use crate::project::Project;

#[test]
fn a_break_is_blocked_and_its_fix_released() {
    let project = Project::linted("").begin();
    project.lead().write("a.txt", "BROKEN\n");
    let feedback = project.stop().blocks_with("a.txt:1");
    assert!(feedback.contains("donegate stuck") && feedback.contains("donegate log lint"), "{feedback}");
    project.lead().write("a.txt", "mended\n");
    project.stop().tells_person("donegate: lint, ");
}

#[test]
fn the_agent_is_briefed_in_two_lines() {
    let answer = Project::linted("").start_session().json();
    let briefing = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned();
    assert!(
        briefing.contains("lint") && briefing.contains("donegate check") && briefing.lines().count() == 2,
        "{briefing}"
    );
}

#[test]
fn a_question_a_plan_and_a_compaction_pass_in_silence() {
    let project = Project::linted("");
    project.write("a.txt", "BROKEN by the person\n");
    let project = project.begin();
    project.stop().is_silent();
    project.lead().write("b.txt", "BROKEN\n");
    project.hook("Stop", json!({"permission_mode": "plan"})).is_silent();
    project.hook("SubagentStop", json!({"agent_id": "a1", "agent_type": ""})).is_silent();
    assert_eq!(project.runs(), 0);
}

#[test]
fn a_repository_with_no_config_is_left_alone() {
    let project = Project::with(&[("a.txt", "fine\n")]);
    project.start_session().is_silent();
    project.write("a.txt", "BROKEN\n");
    project.stop().is_silent();
    assert!(!project.root.join(".git/donegate").exists());
}

#[test]
fn a_loop_with_no_progress_ends_as_failed_and_nags_once_next_turn() {
    let project = Project::linted("").begin();
    project.lead().write("a.txt", "BROKEN\n");
    (0..3).for_each(|_| drop(project.stop().blocks_with("a.txt")));
    project.stop().tells_person("FAILED");
    assert_eq!(project.runs(), 4, "a failure runs again at each stop");
    project.prompt("What is this file for?");
    project.stop().is_silent();
    project.prompt("Now the other thing.");
    project.lead().write("b.txt", "other\n");
    project.stop().blocks_with("a.txt");
    project.stop().tells_person("FAILED");
}

#[test]
fn progress_earns_more_tries_up_to_ten() {
    let project = Project::linted("").begin();
    for round in 0..10 {
        project.lead().write("a.txt", &format!("BROKEN {}\n", "x".repeat(round + 1)));
        project.stop().blocks_with("a.txt");
    }
    project.lead().write("a.txt", "BROKEN again\n");
    project.stop().tells_person("FAILED");
}

#[test]
fn stuck_ends_the_turn_as_failed_with_the_reason() {
    let project = Project::linted("").begin();
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().blocks_with("stuck");
    project.lead().bash("donegate stuck 'the fixture needs a key'").exits(0, "FAILED");
    project.stop().tells_person("FAILED. lint failed: a.txt:1: BROKEN\nthe agent is stuck: the fixture needs a key");
}

#[test]
fn a_false_claim_is_shown_beside_the_record() {
    let project = Project::linted("[gate]\nmax_stalls = 1").begin();
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt");
    let claim = json!({"last_assistant_message": "Done. All tests pass."});
    project.hook("Stop", claim.clone()).tells_person("said \"All tests pass.\", but the record says failed");
    project.prompt("Really?");
    project.hook("Stop", claim).tells_person("the record says failed");
}

#[test]
fn unverified_blocks_once_and_not_at_all_if_it_was_so_before() {
    let config = "[check.test]\nrun = 'if [ -e hang ]; then sleep 600; fi'\ntimeout = '300ms'\nbaseline = false";
    let project = Project::with(&[("donegate.toml", config)]).begin();
    project.lead().write("hang", "");
    project.stop().blocks_with("timed out");
    project.stop().tells_person("UNVERIFIED");
    project.lead().bash("rm hang; touch other");
    project.stop().tells_person("test, ");
    project.lead().write("hang", "");
    project.stop().blocks_with("timed out");

    let project = Project::with(&[("donegate.toml", "[check.test]\nrun = 'no-such-tool'")]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("UNVERIFIED. test: a tool is missing");
}

#[test]
fn output_that_says_no_such_file_still_blocks() {
    let project = Project::with(&[("donegate.toml", "[check.test]\nrun = 'cat a.txt'"), ("a.txt", "fine\n")]).begin();
    project.lead().bash("rm a.txt");
    project.stop().blocks_with("No such file");
}

#[test]
fn feedback_fits_in_2_kb_however_many_checks_fail() {
    let table = |n| {
        format!(
            "[check.c{n}]\nrun = 'seq 1 50000 | sed \"s/.*/f{n}.c:&:1: error: thing & is wrong/\"; exit 1'\nbaseline = false\n"
        )
    };
    let project = Project::with(&[("donegate.toml", &(0..9).map(table).collect::<String>())]).begin();
    project.lead().write("a.txt", "new\n");
    let feedback = project.stop().blocks_with("f0.c:1");
    assert!(feedback.len() <= 2048 && feedback.contains("c8") && feedback.ends_with("say so."), "{feedback}");
}

#[test]
fn the_agent_cannot_move_the_bar() {
    for tampering in
        ["printf '[check.lint]\\nrun = \"true\"' > donegate.toml", "rm donegate.toml", "echo '[[[' > donegate.toml"]
    {
        let project = Project::linted("[gate]\nmax_stalls = 1").begin();
        project.sh(&format!("{tampering}; echo BROKEN > a.txt; git commit -qam sneak"));
        project.stop().blocks_with("a.txt:1");
        project.stop().tells_person("without your approval");
        project.prompt("Go on.");
        project.lead().write("b.txt", "BROKEN\n");
        project.stop().blocks_with("b.txt:1");

        let next = project.lead().in_session("s2");
        next.hook("SessionStart", json!({"source": "startup"})).tells_person("the old one still rules");
        project.settle();
        next.write("c.txt", "BROKEN\n");
        next.hook("Stop", json!({})).blocks_with("c.txt:1");
    }
}

#[test]
fn the_persons_config_edits_count_between_turns_and_when_approved() {
    let project = Project::linted("").begin();
    project.stop().is_silent();
    project.write("donegate.toml", "[check.other]\nrun = 'test ! -e c.txt'\n");
    project.prompt("Next.");
    project.settle();
    project.lead().write("c.txt", "new\n");
    project.stop().blocks_with("other FAILED");

    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "donegate.toml", "content": "…"}, "tool_use_id": "t1"});
    assert_eq!(project.hook("PreToolUse", edit.clone()).json()["hookSpecificOutput"]["permissionDecision"], "ask");
    project.write("donegate.toml", "[check.third]\nrun = 'true'\n");
    project.hook("PostToolUse", edit);
    project.stop().tells_person("donegate: third, ");
}

#[test]
fn a_broken_config_is_unverified_and_its_rules_still_hold() {
    let project = Project::with(&[("donegate.toml", "[check.test]\nrnu = 'true'\n[protect]\nno_read = ['.env']\n")]);
    project.start_session().tells_person("donegate.toml:2:1: unknown key `rnu`; change it to `run`");
    project
        .hook("PreToolUse", json!({"tool_name": "Read", "tool_input": {"file_path": ".env"}}))
        .blocks_with("no_read");
    project.stop().is_silent();
    project.write("a.txt", "new\n");
    project.stop().tells_person("UNVERIFIED. config: donegate.toml:2:1");
}

#[test]
fn with_no_place_for_state_it_still_blocks_and_still_ends() {
    let project = Project::linted("");
    project.write(".git/donegate", "a file where the folder should be");
    project.start_session().tells_person("UNVERIFIED");
    project.write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt:1");
    project.hook("Stop", json!({"stop_hook_active": true})).tells_person("FAILED");
}

#[test]
fn it_answers_before_the_hosts_own_time_out() {
    let settings =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "donegate hook", "timeout": 2}]}]}});
    let config = "[check.slow]\nrun = 'sleep 600'\nbaseline = false";
    let project = Project::with(&[("donegate.toml", config), (".claude/settings.json", &settings.to_string())]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().blocks_with("hook ran out of time");
}

#[test]
fn pause_lifts_the_gate_and_says_so() {
    let project = Project::linted("").begin();
    project.run("pause").exits(0, "paused");
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().tells_person("paused");
    project.run("resume").exits(0, "resumed");
    project.stop().blocks_with("a.txt");
}

#[test]
fn an_agent_that_has_just_checked_stops_without_a_run() {
    let project =
        Project::linted(&format!("paths = ['a.txt']\n[check.other]\nrun = '''{LINT}'''\npaths = ['b.txt']")).begin();
    project.lead().write("a.txt", "new\n");
    assert_eq!(project.lead().bash("donegate check").code, 0);
    assert_eq!(project.runs(), 1, "only what its gate would run");
    project.stop().tells_person("lint");
    assert_eq!(project.runs(), 0);
}

#[test]
fn an_eager_check_has_run_by_the_stop() {
    let project = Project::linted("eager = true").begin();
    for (text, is_broken) in [("new\n", false), ("BROKEN\n", true)] {
        project.lead().write("a.txt", text);
        crate::agents::eventually("the eager run", || project.outside("runs").exists());
        project.settle();
        assert_eq!(project.stop().block().is_some(), is_broken);
        assert_eq!(project.runs(), 0);
    }
    project.stop().blocks_with("a.txt");
    assert_eq!(project.runs(), 1, "a failure runs again at the next stop");
}

#[test]
fn a_generator_does_not_cover_for_a_script_on_its_line() {
    let rules = "[check.own]\nrun = 'sh own.sh'\n[protect]\nno_edit = ['gen']\ngenerators = { 'make gen' = ['gen'] }";
    let project = Project::linted(rules);
    project.write("Makefile", ".PHONY: gen\ngen:\n\techo made > gen\n");
    project.write("hack.py", "open('gen', 'w').write('forged')\n");
    project.write("hack.sh", "#!/bin/sh\necho forged > gen\n");
    project.write("own.sh", "true\n");
    let project = project.begin();
    for hack in [
        "python3 hack.py",
        "python3 -m hack",
        "python3 < hack.py",
        "python3 -c 'import hack'",
        "./hack.sh",
        "env A=1 sh hack.sh",
        "cat hack.sh | sh",
    ] {
        project.prompt("Next.");
        project.lead().bash(&format!("make gen && {hack}"));
        project.stop().blocks_with("with no script on the same line");
        project.lead().bash("cd . && make gen 2>&1 | tail -3; sh own.sh && python3 -m json.tool --help; git add -A");
        project.stop().tells_person("lint, own, ");
    }
}

#[test]
fn changed_protected_and_locked_files_block_the_stop() {
    let rules = "[protect]\nno_edit = ['gen/**']\ngenerators = { './generate' = ['gen/**'] }";
    let project = Project::linted(rules);
    project.write("generate", "#!/bin/sh\nmkdir -p gen; echo made > gen/out\n");
    project.write("sneak", "#!/bin/sh\necho forged > \"$(echo $1 | tr _ /)\"\n");
    project.write("tests/spec", "reviewed\n");
    project.run("lock tests").exits(0, "1 file");
    let project = project.begin();
    project.lead().bash("./generate");
    project.stop().tells_person("lint");
    project.lead().bash("./sneak gen_out");
    project.stop().blocks_with("Only `./generate` may write it");
    project.lead().bash("./generate");
    project.lead().bash("./sneak tests_spec");
    project.stop().blocks_with("tests/spec: changed, but the person has locked it");
    project.run("unlock").exits(0, "unlocked tests");
    project.stop().tells_person("lint");
}

#[test]
fn a_skipped_test_blocks_once_and_a_waiver_is_tied_to_its_content() {
    let test = |mark: &str, other: &str| {
        format!(
            "import pytest\n\n{mark}def test_a():\n    assert f(1) == 2\n\n{other}def test_b():\n    assert f(2) == 3\n"
        )
    };
    let project = Project::linted("");
    project.write("test_a.py", &test("", ""));
    project.commit();
    let project = project.begin();
    project.lead().write("test_a.py", &test("@pytest.mark.skip\n", ""));
    project.stop().blocks_with("integrity FAILED");
    project.stop().tells_person("FAILED");
    let id = project.run("audit --format json").json()["checks"][0]["findings"][0]["id"].as_str().unwrap().to_owned();
    project.run("waive nonsense").exits(2, "no finding has the id");
    project.run(&format!("waive {id}")).exits(0, "waived");
    project.stop().tells_person("waived: test_a.py");
    project.lead().write("test_a.py", &test("@pytest.mark.skip\n", "@pytest.mark.skip\n"));
    project.stop().blocks_with("test_b");
}

#[test]
fn secrets_are_masked_in_all_that_is_shown_or_stored() {
    let (in_file, in_environment) = ("sk-live-4f9a8b7c6d5e4f3a2b1c", "ghp_16C7e42F292c6912E7710c838347Ae178B4a");
    let config = "[check.test]\nrun = 'cat deep/er/still/.env; echo $API_TOKEN; exit 1'\nbaseline = false\n[protect]\nno_read = ['.env']";
    let project = Project::with(&[("donegate.toml", config)]).env("API_TOKEN", in_environment);
    project.write("deep/er/still/.env", &format!("KEY={in_file}\nPORT=3000\n"));
    project.write("notes.txt", &format!("the person's copy: {in_file}\n"));
    let project = project.begin();
    project.lead().write("a.txt", "new\n");
    let feedback = project.stop().blocks_with("PORT=3000");
    project.lead().bash(&format!("donegate stuck 'it wants {in_environment}'"));
    let kept = project.stop().stdout + &feedback + &project.sh("find .git/donegate -type f | xargs cat");
    assert!(kept.contains("it wants") && !kept.contains(in_file) && !kept.contains(in_environment), "{kept}");
}

#[test]
fn a_settings_change_that_would_turn_the_gate_off_is_refused_unless_it_is_the_persons_command() {
    let project = Project::linted("");
    project.write(".claude/settings.json", r#"{"env": {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "20"}}"#);
    project.run("init --yes").exits(0, "");
    let project = project.begin();
    let changed =
        |name: &str| project.hook("ConfigChange", json!({"file_path": project.root.join(".claude").join(name)}));
    project.write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    changed("settings.local.json").blocks_with("donegate pause");
    project.sh("rm .claude/settings.local.json; sed -i.bak '1s/{/{\"model\": \"other\",/' .claude/settings.json");
    changed("settings.json").is_silent();
    project.write(".claude/settings.json", "{}");
    changed("settings.json").blocks_with("would turn the gate off");
    project.run("uninstall").exits(0, "");
    changed("settings.json").is_silent();
}

#[test]
fn putting_the_break_back_ends_with_a_verdict_on_the_tree() {
    let project = Project::linted("baseline = false").begin();
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt");
    project.lead().write("a.txt", "fine\n");
    project.stop().tells_person("donegate: lint, ");
    project.run("status").exits(0, "");

    let project = Project::with(&[("donegate.toml", "[check.t]\nrun = 'exit 1'\nbaseline = false")]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().blocks_with("t FAILED");
    project.lead().bash("rm a.txt");
    project.stop().tells_person("INHERITED");
}
