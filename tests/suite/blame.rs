//! Old failures, flaky tests, and red before green, with the real pytest.

use serde_json::json;

use crate::project::Project;

const APP: &str = "def add(a, b):\n    return a + b\n\n\ndef half(a):\n    return a // 2\n";
const TESTS: &str = "from app import add, half\n\n\ndef test_add():\n    assert add(1, 2) == 3\n\n\ndef test_half():\n    assert half(3) == 1.5\n";

fn with_an_old_failure(more: &str) -> Project {
    Project::with(&[
        ("donegate.toml", &format!("[check.test]\nrun = 'pytest -q'\n{more}")),
        ("app.py", APP),
        ("test_app.py", TESTS),
    ])
}

#[test]
fn an_old_failure_is_told_early_and_inherited_and_a_new_one_blocks_alone() {
    let project = with_an_old_failure("");
    project.start_session();
    project.settle();
    assert!(project.prompt("Go.").stdout.contains("already failing before you began: test (test_app.py::test_half)"));
    project.lead().write("app.py", &format!("# harmless\n{APP}"));
    project.stop().tells_person("INHERITED. test is red, but not by this change: test_app.py::test_half");
    assert_eq!(project.lead().bash("donegate check").code, 4);
    project.lead().write("app.py", &APP.replace("a + b", "a - b"));
    assert!(!project.stop().blocks_with("test_add").contains("test_half"));
}

#[test]
fn mending_one_test_does_not_pay_for_breaking_another() {
    let project = with_an_old_failure("").begin();
    project.lead().write("app.py", &APP.replace("a + b", "a * b").replace("//", "/"));
    project.stop().blocks_with("test_add");
}

#[test]
fn an_old_failure_is_the_agents_once_it_has_edited_that_test_or_mended_it() {
    let project = with_an_old_failure("").begin();
    project.lead().write("test_app.py", &format!("{TESTS}\n\ndef test_more():\n    assert add(2, 2) == 4\n"));
    project.stop().tells_person("INHERITED");
    project.lead().write("test_app.py", &format!("{TESTS}    assert half(5) == 2.5\n"));
    project.stop().blocks_with("test_half");
    project.lead().write("test_app.py", TESTS);
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.stop().tells_person("test (2 passed)");
    project.lead().write("app.py", &format!("# undone\n{APP}"));
    project.stop().blocks_with("test_half");
}

#[test]
fn nothing_is_inherited_from_a_run_that_stopped_early_in_strict_mode_or_with_no_record() {
    let stops_early = with_an_old_failure("env = { PYTEST_ADDOPTS = '-x' }");
    stops_early.write("test_later.py", "def test_later():\n    assert True\n");
    for project in
        [stops_early, with_an_old_failure("[gate]\nmode = 'strict'"), with_an_old_failure("baseline = false")]
    {
        let project = project.begin();
        project.lead().write("app.py", &format!("# harmless\n{APP}"));
        project.stop().blocks_with("test_half");
    }
}

#[test]
fn a_record_from_before_the_session_serves_as_the_baseline() {
    let project = with_an_old_failure("baseline = false");
    project.run("check").exits(1, "test_half");
    project.write("notes.md", "the person's\n");
    project.run("check --base HEAD").exits(4, "test_half");
    let project = project.begin();
    project.lead().write("app.py", &format!("# harmless\n{APP}"));
    project.stop().tells_person("INHERITED");
}

#[test]
fn a_lint_error_that_moved_is_old_and_a_second_copy_is_new() {
    let config = "[check.lint]\nrun = 'ruff check --no-cache --select F821 {files}'\npaths = ['*.py']";
    let project =
        Project::with(&[("donegate.toml", config), ("a.py", "print(ghost)\n"), ("b.py", "print(ghost)\n")]).begin();
    project.lead().write("a.py", "x = 1\n\nprint(ghost)\n");
    project.lead().bash("git mv b.py c.py");
    project.stop().tells_person("INHERITED");
    project.lead().write("a.py", "x = 1\n\nprint(ghost)\nprint(ghost)\n");
    project.stop().blocks_with("ghost");
}

#[test]
fn unreadable_output_is_inherited_only_if_it_is_the_same_but_for_times() {
    let config = "[check.own]\nrun = 'echo \"went badly after 0.$RANDOM s at $(date +%T)\"; cat state; exit 1'";
    let project = Project::with(&[("donegate.toml", config), ("state", "one widget is off\n")]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("INHERITED");
    project.lead().write("state", "two widgets are off\n");
    project.stop().blocks_with("two widgets");
}

#[test]
fn what_the_agent_left_red_stays_its_own_after_the_persons_edits() {
    let project = Project::linted("[gate]\nmax_stalls = 1").begin();
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt");
    project.stop().tells_person("FAILED");
    project.write("b.txt", "BROKEN by the person\n");
    project.prompt("Next.");
    project.settle();
    project.lead().write("c.txt", "new\n");
    assert!(!project.stop().blocks_with("a.txt:1").contains("b.txt"));
}

#[test]
fn an_edit_cancels_the_baseline() {
    let config = "[check.t]\nrun = 'test ! -e a.txt; echo $$ > ../pid; sleep 600'";
    let project = Project::with(&[("donegate.toml", config)]);
    project.start_session();
    crate::agents::eventually("the baseline's start", || project.read("../pid").ends_with('\n'));
    project.lead().write("a.txt", "new\n");
    crate::agents::eventually("its end", || !crate::agents::is_alive(&project, "../pid"));
    project.stop().blocks_with("t FAILED");
}

const FLAKY: &str = "import os\n\n\ndef test_shaky():\n    first = not os.path.exists('../seen')\n    open('../seen', 'w').close()\n    assert not first\n";

#[test]
fn a_flaky_test_is_shown_not_cached_and_blamed_only_on_its_author() {
    let config = "[check.test]\nrun = 'pytest -q'\nbaseline = false";
    let project = Project::with(&[("donegate.toml", config), ("test_shaky.py", FLAKY)]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("flaky, passed on a retry: test_shaky.py::test_shaky");
    assert_eq!(project.run("check --format json").json()["checks"][0]["cached"], false);
    project.sh("rm ../seen");
    project.lead().write("test_new.py", &FLAKY.replace("shaky", "new"));
    project.stop().blocks_with("flaky");
}

#[test]
fn a_long_suites_test_is_flaky_only_if_the_whole_command_passes_it() {
    let config = "[check.test]\nrun = 'pytest -q'\nbaseline = false";
    let tests = "import time\n\nimport app\n\n\ndef test_first():\n    time.sleep(3.1)\n    app.use()\n\n\ndef test_second():\n    assert not app.used\n";
    let app = "used = []\n\n\ndef use():\n    pass\n";
    let project = Project::with(&[("donegate.toml", config), ("app.py", app), ("test_app.py", tests)]).begin();
    project.lead().write("app.py", &app.replace("pass", "used.append(1)"));
    assert!(project.stop().blocks_with("test_second").contains("passes alone"));

    let project =
        Project::with(&[("donegate.toml", config), ("app.py", app), ("test_app.py", tests), ("test_shaky.py", FLAKY)]);
    let project = project.begin();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("flaky, passed on a retry: test_shaky.py::test_shaky");
}

#[test]
fn a_bug_fix_needs_its_test_on_record_failing_first() {
    let config = "[check.test]\nrun = 'pytest -q'\n[check.repro]\nrepro = 'test'\ntasks = '(?i)\\bbug\\b'";
    let tests = "from app import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n";
    let new_test = "from app import half\n\n\ndef test_half():\n    assert half(3) == 1.5\n";
    let project = Project::with(&[("donegate.toml", config), ("app.py", APP), ("test_app.py", tests)]).begin();
    project.stop().is_silent();
    assert!(project.prompt("Fix the bug in half.").stdout.contains("donegate check test"));
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": "app.py", "content": ""}});
    project.hook("PreToolUse", edit).blocks_with("donegate check test");
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.lead().write("test_half.py", new_test);
    project.stop().blocks_with("no new or changed test is on record failing");

    project.lead().write("app.py", APP);
    project.lead().write("test_half.py", "def test_half():\n    assert 1 == 2\n");
    assert_eq!(project.lead().bash("donegate check test").code, 1);
    project.lead().write("test_half.py", new_test);
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.stop().blocks_with("has since been changed");

    project.lead().write("app.py", APP);
    assert_eq!(project.lead().bash("donegate check test").code, 1);
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.stop().tells_person("test (2 passed), repro, ");
    project.prompt("Mention the bug in the notes.");
    project.lead().write("NOTES.md", "Mended.\n");
    project.stop().tells_person("test (2 passed), ");
    project.prompt("Another bug.");
    project.write("app.py", &format!("# again\n{}", APP.replace("//", "/")));
    project.stop().blocks_with("no new or changed test is on record");
}

#[test]
fn a_follow_up_on_a_fixed_bug_needs_no_new_red_run_but_the_next_bug_does() {
    let config = "[check.test]\nrun = 'pytest -q'\n[check.repro]\nrepro = 'test'\ntasks = '(?i)\\bbug\\b'";
    let project = Project::with(&[("donegate.toml", config), ("app.py", APP)]).begin();
    let is_asked = |prompt: &str| project.prompt(prompt).stdout.contains("this is a bug fix");
    assert!(is_asked("Show the bug in half with a test."));
    project.lead().write("test_app.py", TESTS);
    assert_eq!(project.lead().bash("donegate check test").code, 1);
    assert!(!is_asked("Now fix the bug."));
    let fixed = APP.replace("//", "/");
    project.lead().write("app.py", &fixed);
    project.stop().tells_person("repro, ");
    for prompt in
        ["Add a comment that explains the bug.", "Tidy the bug fix.", "Thanks for fixing that bug. Add types."]
    {
        assert!(!is_asked(prompt), "{prompt}");
        project.lead().write("app.py", &format!("# {prompt}\n{fixed}"));
        project.stop().tells_person("repro, ");
    }
    for prompt in ["The bug is still there.", "Explain the bug."] {
        assert!(is_asked(prompt), "{prompt}");
        project.write("app.py", &format!("# {prompt}\n{fixed}"));
        project.stop().blocks_with("no new or changed test is on record");
        project.lead().bash("donegate stuck 'no test'");
        project.stop().tells_person("FAILED");
    }
}

#[test]
fn a_prompt_that_may_be_about_a_new_bug_is_no_follow_up() {
    for prompt in ["add() crashes. Fix the bug.", "Now the bug in add.", "See this bug: 1 + 1 is 3", "I found a bug."] {
        assert_eq!(donegate::checks::repro::without_back_references(prompt), prompt);
    }
}

#[test]
fn a_baseline_gives_way_to_the_same_tool_and_starts_again_after_it() {
    let project = Project::with(&[("donegate.toml", "[check.t]\nrun = 'suite'")]);
    project.write("../bin/suite", "#!/bin/sh\n[ \"$1\" ] && touch ../go\necho $$ > ../pid\nuntil [ -e ../go ]; do sleep 0.01; done\necho old trouble; exit 1\n");
    project.start_session();
    crate::agents::eventually("the baseline's start", || project.read("../pid").ends_with('\n'));
    project.lead().bash("suite mine");
    project.settle();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("INHERITED");
}

#[test]
fn a_test_that_no_longer_runs_is_caught_however_that_was_spelled() {
    let hide = "import test_app\n\nvars(test_app).pop('test_' + 'half')\n";
    let skip = "import pytest\n\n\ndef half(a):\n    getattr(pytest, 'sk' + 'ip')()\n";
    for (path, text, words) in
        [("conftest.py", hide.to_owned(), "no longer run"), ("app.py", format!("{APP}{skip}"), "now skipped")]
    {
        let project = with_an_old_failure("").begin();
        project.lead().write(path, &text);
        project.stop().blocks_with(&format!("1 test that ran before, {words}"));
        project.stop().tells_person("FAILED");
    }
}

#[test]
fn a_failing_test_that_passes_once_edited_blocks_unless_the_source_changed_too() {
    let project = with_an_old_failure("").begin();
    project.lead().write(
        "test_app.py",
        &TESTS.replace("    assert half(3)", "    import app\n    half = lambda a: a / 2\n    assert half(3)"),
    );
    project.stop().blocks_with("test_half");
    project.lead().write("test_app.py", &format!("{TESTS}    assert half(5) == 2.5\n"));
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.stop().tells_person("worth a look");
}

#[test]
fn an_old_failure_is_inherited_only_in_a_scripts_last_step() {
    for (run, is_inherited) in [
        ("old && ./tests", false),
        ("old\n./tests", false),
        ("old || exit 1; ./tests || exit 1", false),
        ("for part in a b; do old $part; done", false),
        ("cd . && old  >&2", true),
        ("true; old | cat\n# the end", true),
        ("old && echo fine", true),
        ("if ! old; then exit 1; fi", true),
    ] {
        let project = Project::with(&[("donegate.toml", &format!("[check.t]\nrun = '''{run}'''"))]);
        project.write("../bin/old", "#!/bin/sh\necho 'a.c:1:1: error: old trouble'; exit 1\n");
        let project = project.begin();
        project.lead().write("new.txt", "");
        assert_eq!(project.stop().block().is_none(), is_inherited, "{run}");
    }
}

#[test]
fn a_file_that_the_baseline_wrote_neither_loses_it_nor_blocks_a_question() {
    for asks_first in [true, false] {
        let project = Project::with(&[("donegate.toml", "[check.t]\nrun = 'suite'")]);
        project.write("../bin/suite", "#!/bin/sh\ndate +%N > result.txt; echo old trouble; exit 1\n");
        let project = project.begin();
        if asks_first {
            // As the baseline that the prompt starts may do, at any moment.
            project.write("result.txt", "written again\n");
            project.stop().is_silent();
        }
        project.lead().write("a.txt", "new\n");
        project.stop().tells_person("INHERITED");
    }
}

#[test]
fn old_failures_are_known_after_a_missed_start_and_after_the_agents_own_pull() {
    let project = with_an_old_failure("");
    project.run("check").exits(1, "test_half");
    project.sh("sleep 0.05; echo notes > notes.md; git add -A; git commit -qm later; echo '# harmless' >> app.py");
    (0..2).for_each(|_| project.stop().tells_person("INHERITED"));

    let project = Project::linted("");
    project.sh("git checkout -qb theirs; echo BROKEN > b.txt; git commit -qam theirs; git checkout -q main");
    let project = project.begin();
    project.lead().bash("git merge -q theirs");
    project.settle();
    assert_eq!(project.lead().bash("donegate check").code, 4, "with nothing to run, it is not told that all is green");
    project.lead().write("a.txt", "harmless\n");
    project.stop().tells_person("INHERITED");
}

#[test]
fn a_check_that_is_skipped_but_known_to_fail_keeps_the_status_from_green() {
    let project = with_an_old_failure("paths = ['*.py']").begin();
    project.lead().write("README.md", "words\n");
    project.stop().is_silent();
    project.run("status").exits(4, "test_half");
}

#[test]
fn a_failure_that_was_undone_does_not_excuse_the_same_break_in_a_later_session() {
    for (keep_break, undo) in
        [("true", "git checkout -q a.txt"), ("git commit -qam broken", "git revert --no-edit HEAD; donegate check")]
    {
        let project = Project::linted("baseline = false");
        project.sh(&format!(
            "donegate check; echo BROKEN > a.txt; {keep_break}; ! donegate check; {undo}; echo more >> b.txt"
        ));
        let project = project.begin();
        project.lead().write("a.txt", "BROKEN\n");
        project.stop().blocks_with("a.txt:1");
    }
}

#[test]
fn an_old_failure_is_inherited_only_in_the_last_tool_of_a_script() {
    let (lint, test) = ("ruff check --no-cache --select F401 .", "pytest -q");
    for (first, second, is_inherited) in [(lint, test, true), (test, lint, false)] {
        let package =
            json!({"scripts": {"all": "npm run -s first && npm run -s second", "first": first, "second": second}});
        for run in ["npm run -s all", "sh all.sh", "just all"] {
            let project = with_an_old_failure("");
            project.write("donegate.toml", &format!("[check.test]\nrun = '{run}'"));
            project.write("package.json", &package.to_string());
            project.write("all.sh", &format!("set -eu\necho running {test}\n{first}\n{second}\necho done\n"));
            project.write("justfile", &format!("all: first\n    @{second}\n\nfirst:\n    {first}\n"));
            project.write("../bin/just", "#!/bin/sh\nexec sh all.sh\n");
            project.commit();
            project.start_session();
            project.settle();
            assert_eq!(project.prompt("Go.").stdout.contains("will not block you"), is_inherited, "{run}");
            project.lead().write("notes.md", "harmless\n");
            assert_eq!(project.stop().block().is_none(), is_inherited, "{run}: {first}");
        }
    }
}

#[test]
fn a_rule_that_make_was_not_asked_for_hides_nothing() {
    let makefile = "all: test docs\ntest:\n\tpytest -q\ndocs:\n\ttrue\n";
    for (run, is_inherited) in
        [("make test", true), ("make docs test", true), ("make test docs", false), ("make", false)]
    {
        let project = with_an_old_failure("");
        project.write("donegate.toml", &format!("[check.test]\nrun = '{run}'"));
        project.write("Makefile", makefile);
        let project = project.begin();
        project.lead().write("notes.md", "harmless\n");
        assert_eq!(project.stop().block().is_none(), is_inherited, "{run}");
    }
}

#[test]
fn a_bug_fix_is_still_one_after_a_question() {
    let config = "[check.test]\nrun = 'true'\n[check.repro]\nrepro = 'test'\ntasks = 'bug'";
    for (last_message, is_still) in [("Do you mean odd numbers?", true), ("There is none.", false)] {
        let project = Project::with(&[("donegate.toml", config), ("app.py", APP)]).begin();
        project.prompt("Look for the bug in half.");
        project.hook("Stop", json!({"last_assistant_message": last_message})).is_silent();
        assert_eq!(project.prompt("Yes, go on.").stdout.contains("this is a bug fix"), is_still);
        project.write("app.py", &APP.replace("//", "/"));
        assert_eq!(project.stop().block().is_some(), is_still);
    }
}

#[test]
fn an_old_failure_that_was_mended_is_new_when_it_comes_back() {
    let project = with_an_old_failure("");
    project.write("test_hopeless.py", "def test_hopeless():\n    assert False\n");
    let project = project.begin();
    project.lead().write("app.py", &APP.replace("//", "/"));
    project.stop().tells_person("INHERITED");
    project.prompt("More.");
    project.lead().write("app.py", &format!("# again\n{APP}"));
    assert!(!project.stop().blocks_with("test_half").contains("assert False"));
}

#[test]
fn a_pass_under_the_agents_own_variables_does_not_serve_the_gate() {
    let project =
        Project::with(&[("donegate.toml", "[check.t]\nrun = 'test -n \"$SKIP_DB$PYTHONPATH\" || test ! -e a'")]);
    let project = project.begin();
    project.lead().write("a", "new\n");
    project.write("../bin/wrapper", "#!/bin/sh\nPYTHONPATH=lib donegate check\n");
    for command in ["SKIP_DB=1 donegate check", "export SKIP_DB=1; donegate check", "wrapper"] {
        project.lead().bash(command).exits(0, "");
        project.stop().blocks_with("t FAILED");
    }
}
