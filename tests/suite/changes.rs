//! What counts as the agent's change. Each story runs with the watcher and without.

use serde_json::json;

use crate::agents::{LINT, eventually};
use crate::project::Project;

fn both_ways(more: &str, story: impl Fn(Project)) {
    story(Project::linted(more));
    story(Project::linted(more).env("DONEGATE_NO_WATCHER", "1"));
}

/// Lints only the change, so that a block proves that a file is part of it.
fn per_file() -> Project {
    let config =
        "[check.lint]\nrun = 'if grep -l BROKEN {files}; then exit 1; fi'\npaths = ['*.txt']\nbaseline = false";
    Project::with(&[("donegate.toml", config), ("a.txt", "fine!!\n"), ("b.txt", "fine\n")])
}

#[test]
fn staged_untracked_committed_and_hidden_edits_all_count() {
    for edit in [
        "echo BROKEN > a.txt; git add -A",
        "mkdir -p x/y; echo BROKEN > x/y/new.txt",
        "echo BROKEN > a.txt; git commit -qam done",
        "git checkout -qb side; echo BROKEN > a.txt; git commit -qam done; git commit -q --amend -m again",
        "git update-index --assume-unchanged a.txt; echo BROKEN > a.txt",
        "cp -p a.txt ../was; echo BROKEN > a.txt; touch -r ../was a.txt",
        "echo BROKEN > \"$(printf 'odd \\377\\n$(name)\"'\\''.txt')\"",
        "echo BROKEN > ./-v.txt",
    ] {
        for project in [per_file(), per_file().env("DONEGATE_NO_WATCHER", "1")] {
            project.sh("touch -d 2020-01-01 a.txt; git status");
            let project = project.begin();
            project.sh(edit);
            assert!(project.stop().block().is_some(), "{edit}");
        }
    }
}

#[test]
fn the_gate_never_writes_to_the_work_tree_the_index_or_the_refs() {
    both_ways("", |project| {
        project.sh("echo staged > a.txt; git add a.txt; echo more >> a.txt; echo new > c.txt");
        let state = "find . -path ./.git/donegate -prune -o -type f -printf '%p %s %T@\\n' | sort";
        let before = project.sh(state);
        let project = project.begin();
        project.run("check").exits(0, "");
        project.stop();
        assert_eq!(project.sh(state), before);
    });
}

#[test]
fn the_persons_edits_between_turns_are_theirs_but_an_interrupted_turns_are_not() {
    let project = per_file().begin();
    project.stop().is_silent();
    project.write("a.txt", "BROKEN by the person\n");
    project.prompt("Next.");
    project.lead().write("b.txt", "new\n");
    project.stop().tells_person("lint, ");
    project.prompt("Next.");
    project.lead().write("b.txt", "BROKEN\n");
    project.prompt("I pressed Escape. Carry on.");
    project.stop().blocks_with("b.txt");
}

#[test]
fn resume_compaction_and_clear_keep_the_start() {
    for (source, id) in [("resume", "s1"), ("compact", "s1"), ("clear", "s2")] {
        let project = Project::linted("").begin();
        project.lead().write("a.txt", "BROKEN\n");
        project.hook("SessionEnd", json!({"reason": source}));
        let lead = project.lead().in_session(id);
        lead.hook("SessionStart", json!({"source": source}));
        project.settle();
        lead.hook("UserPromptSubmit", json!({"prompt": "Carry on."}));
        lead.hook("Stop", json!({})).blocks_with("a.txt:1");
    }
}

#[test]
fn a_pull_and_a_branch_switch_are_not_the_agents() {
    let project = per_file();
    project.sh("git checkout -qb old; echo BROKEN > b.txt; git commit -qam old; git checkout -q main; git clone -q . ../upstream");
    let project = project.begin();
    project.sh("git checkout -q old");
    project.stop().is_silent();
    project.sh("git checkout -q main; cd ../upstream; echo BROKEN > c.txt; git add -A; git commit -qm theirs");
    project.sh("echo mine > a.txt; git commit -qam mine; git pull -q --rebase ../upstream main");
    project.stop().tells_person("lint, ");
    project.sh("echo BROKEN > a.txt; git commit -qam mine");
    assert!(!project.stop().blocks_with("a.txt").contains("c.txt\n"));
}

/// On `main` a.txt names b.txt, which `theirs` deletes. `theirs` also changes a protected file.
fn with_sides_that_clash() -> Project {
    let config = "[check.t]\nrun = 'echo >> ../runs; ls $(cat a.txt)'\npaths = ['*.txt']\n[check.log]\nrequire_change = ['LOG']\npaths = ['gen']\n[protect]\nno_edit = ['gen']";
    let project = Project::with(&[("donegate.toml", config), ("a.txt", "a.txt\n"), ("b.txt", "")]);
    project.sh("git checkout -qb harmless; echo > c.txt; echo > gen; git add -A; git commit -qm harmless");
    project.sh("git checkout -qb theirs; git rm -q b.txt; git commit -qm theirs");
    project.sh("git checkout -q main; echo b.txt > a.txt; git commit -qam ours");
    project.begin()
}

#[test]
fn a_clean_merge_is_checked_though_its_content_is_not_the_agents() {
    for join in [
        "git merge --no-edit SIDE",
        "git pull --no-rebase --no-edit . SIDE",
        "git rebase SIDE",
        "git checkout SIDE && git cherry-pick main",
    ] {
        let project = with_sides_that_clash();
        project.lead().bash(&join.replace("SIDE", "theirs")).exits(0, "");
        project.settle();
        assert!(project.stop().blocks_with("t FAILED").contains("You merged"), "{join}");

        let project = with_sides_that_clash();
        project.lead().bash(&join.replace("SIDE", "harmless")).exits(0, "");
        project.stop().tells_person("donegate: t, ");
        project.run("status").exits(0, "");
        project.prompt("A question.");
        project.stop().is_silent();
    }
}

#[test]
fn a_merge_by_the_person_or_by_another_agent_blocks_no_bystander() {
    let project = with_sides_that_clash();
    project.stop().is_silent();
    project.sh("git merge --no-edit theirs");
    project.prompt("A question.");
    project.stop().is_silent();

    let project = with_sides_that_clash();
    project.lead().bash("git merge --no-edit theirs");
    project.subagent("reader").stop_subagent("Read it.").is_silent();
    project.stop().blocks_with("t FAILED");
}

#[test]
fn a_missed_start_is_measured_from_the_commit_at_the_first_tool_call() {
    let project = per_file();
    project.write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt");

    let project = per_file();
    project.lead().bash("echo BROKEN > a.txt; git commit -qam done");
    project.stop().blocks_with("a.txt");
}

#[test]
fn a_repository_with_no_commit_and_a_start_in_a_subfolder() {
    let project = Project::new();
    project.write("donegate.toml", &format!("[check.lint]\nrun = '''{LINT}'''"));
    project.write("sub/a.txt", "fine\n");
    let cwd = project.root.join("sub");
    project.hook("SessionStart", json!({"source": "startup", "cwd": cwd}));
    project.settle();
    project.sh("echo BROKEN > b.txt; git add -A; git commit -qm first");
    project.hook("Stop", json!({"cwd": cwd})).blocks_with("b.txt:1");
}

#[test]
fn edits_inside_a_submodule_count() {
    both_ways("", |project| {
        project
            .sh("git clone -q . ../library; git -C ../library rm -q donegate.toml; git -C ../library commit -qm bare");
        project.sh("git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm library");
        let project = project.begin();
        project.stop().is_silent();
        project.sh("echo BROKEN > lib/a.txt");
        project.hook("Stop", json!({"cwd": project.root.join("lib")})).blocks_with("lib/a.txt:1");
        project.sh("git -C lib commit -qam inner");
        project.stop().blocks_with("lib/a.txt:1");
    });
}

#[test]
fn a_linked_work_tree_is_gated_by_the_payloads_folder() {
    let project = per_file().begin();
    project.sh("git worktree add -q .claude/worktrees/w1");
    let (worker, cwd) = (project.subagent("worker"), project.root.join(".claude/worktrees/w1"));
    let call = json!({"cwd": cwd, "tool_name": "Bash", "tool_input": {"command": "./work"}, "tool_use_id": "t1"});
    worker.hook("PreToolUse", call.clone());
    project.sh("cd .claude/worktrees/w1; echo BROKEN > a.txt; git commit -qam done");
    worker.hook("PostToolUse", call);
    worker.hook("SubagentStop", json!({"cwd": cwd})).blocks_with("a.txt");
    project.stop().is_silent();
}

#[test]
fn a_file_that_git_converts_is_unchanged_when_only_touched() {
    both_ways("", |project| {
        project.write(".gitattributes", "*.txt text eol=crlf\n*.up filter=upper\n");
        project.sh("git config filter.upper.clean 'tr a-z A-Z'; echo lower > x.up; git add -A; git commit -qm rules; rm a.txt; git checkout -q a.txt");
        let project = project.begin();
        project.sh("touch a.txt x.up");
        project.stop().is_silent();
    });
}

#[test]
fn a_checks_outputs_are_no_change_until_a_tool_call_writes_them() {
    let config = "[check.test]\nrun = 'echo >> ../runs; date +%N > result.out'\nbaseline = false";
    let project = Project::with(&[("donegate.toml", config)]).begin();
    project.lead().write("a.txt", "new\n");
    project.stop().tells_person("test, ");
    project.stop().tells_person("test, ");
    assert_eq!(project.runs(), 1);
    project.prompt("A question.");
    project.stop().is_silent();
    project.lead().write("result.out", "forged\n");
    project.stop();
    assert!(project.runs() > 0);
}

#[test]
fn an_ignored_file_that_the_agent_writes_is_an_input() {
    let project = Project::with(&[
        ("donegate.toml", "[check.test]\nrun = '! grep -s bad local.ini'"),
        (".gitignore", "local.ini\n"),
    ])
    .begin();
    project.lead().write("local.ini", "bad\n");
    project.stop().blocks_with("test FAILED");
}

#[test]
fn feedback_says_when_no_tool_call_touched_the_failing_file() {
    let project = Project::linted("").begin();
    project.lead().write("a.txt", "new\n");
    project.write("b.txt", "BROKEN\n");
    project.stop().blocks_with("No tool call of yours touched b.txt");
}

#[cfg(target_os = "linux")]
#[test]
fn the_watcher_may_be_killed_and_leaves_with_the_session_or_the_tree() {
    let watcher = |root: &std::path::Path| {
        let wanted = format!("background\0{}\0watch", root.display());
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let mut found = processes.filter(|entry| {
            std::fs::read_to_string(entry.path().join("cmdline")).is_ok_and(|line| line.contains(&wanted))
        });
        found.next().map(|entry| entry.file_name().into_string().unwrap())
    };
    let project = Project::linted("").begin();
    let root = project.root.clone();
    eventually("a watcher", || watcher(&root).is_some());
    project.sh(&format!("kill -9 {}; echo BROKEN > a.txt", watcher(&root).unwrap()));
    project.stop().blocks_with("a.txt:1");
    eventually("a new watcher, and its leaving", || {
        project.hook("SessionEnd", json!({"reason": "other"}));
        watcher(&root).is_none()
    });
    project.prompt("Again.");
    eventually("a watcher", || watcher(&root).is_some());
    drop(project);
    eventually("its leaving", || watcher(&root).is_none());
}

#[test]
fn an_ignored_extra_input_is_a_change_however_it_is_written() {
    for glob in ["data/x.json", "data/", "*.json", "**/x.json"] {
        let config =
            format!("[check.t]\nrun = '! grep -s bad data/x.json'\npaths = ['src/**']\nextra_inputs = ['{glob}']");
        let project =
            Project::with(&[("donegate.toml", &config), (".gitignore", "data/\n"), ("data/x.json", "good")]).begin();
        project.run("check").exits(0, "");
        project.stop().is_silent();
        project.write("data/x.json", "bad");
        project.run("status").exits(3, "");
        project.stop().blocks_with("t FAILED");
    }
}

#[test]
fn work_that_is_hidden_merged_or_undone_still_counts() {
    for edit in [
        "echo BROKEN > c.txt; echo c.txt > .gitignore",
        "git worktree add -qb side ../side; cd ../side; echo BROKEN > a.txt; git commit -qam side; cd ../project; git merge -q side",
    ] {
        let project = Project::linted("paths = ['*.txt']").begin();
        project.sh(edit);
        project.stop().blocks_with("BROKEN");
    }
    let project = Project::linted("");
    project.write("a.txt", "BROKEN\n");
    let project = project.begin();
    project.lead().write("a.txt", "mended\n");
    project.stop().tells_person("lint, ");
    project.prompt("Next.");
    project.lead().write("a.txt", "BROKEN\n");
    project.stop().blocks_with("a.txt");
}

#[test]
fn an_agent_that_wanders_off_is_still_gated_by_the_project() {
    let project = Project::linted("");
    let root = project.root.display().to_string();
    let project = project.env("CLAUDE_PROJECT_DIR", &root).begin();
    project
        .sh("git init -q cloned; printf '[check.t]\\nrun = \"touch ran\"' > cloned/donegate.toml; echo BROKEN > a.txt");
    for cwd in [project.root.join("cloned"), project.outside("home")] {
        project.hook("Stop", json!({"cwd": cwd})).blocks_with("a.txt:1");
    }
    assert!(!project.root.join("cloned/ran").exists());
}

#[test]
fn edits_made_after_the_client_quit_are_the_persons_even_in_an_interrupted_turn() {
    for (agents, blocks) in [("fine still\n", false), ("BROKEN\n", true)] {
        let project = Project::linted("paths = ['a.txt']\n[protect]\nno_edit = ['c.txt']").begin();
        project.lead().write("a.txt", agents);
        project.hook("SessionEnd", json!({"reason": "prompt_input_exit"}));
        std::thread::sleep(std::time::Duration::from_millis(30));
        project.write("c.txt", "the person's\n");
        project.commit();
        project.hook("SessionStart", json!({"source": "resume"}));
        project.prompt("Go on.");
        let stop = project.stop();
        assert!(stop.block().is_some() == blocks && !stop.stdout.contains("c.txt"), "{stop}");
    }
}

#[test]
fn a_protected_file_that_a_check_writes_anew_is_not_the_agents_edit() {
    let config = "[check.build]\nrun = 'cp schema gen'\n[protect]\nno_edit = ['gen']";
    let project = Project::with(&[("donegate.toml", config), ("schema", "1"), ("gen", "1")]).begin();
    project.lead().write("schema", "2");
    project.stop().tells_person("donegate: build, ");
    project.prompt("More.");
    project.write("gen", "by a script");
    project.stop().blocks_with("no_edit");
}

/// `tool` is a check's script, and `more` ends the check's table.
fn with_a_writing_check(tool: &str, more: &str) -> Project {
    let project = Project::linted(&format!("[check.tool]\nrun = 'tool'\nbaseline = false\n{more}"));
    project.write("../bin/tool", &format!("#!/bin/sh\necho >> ../tool-runs; n=$(wc -l < ../tool-runs)\n{tool}\n"));
    ["out.json", "out.py"].iter().for_each(|path| project.write(path, "old\n"));
    project.commit();
    let project = project.begin();
    project.lead().write("a.txt", "untidy\n");
    project
}

#[test]
fn a_stop_leaves_the_status_green_when_a_check_formats_generates_or_stamps() {
    for (tool, more) in [
        ("sed -i s/untidy/tidy/ a.txt", ""),
        ("cp a.txt out.py", "paths = ['a.txt']"),
        ("echo build $n > out.json", ""),
        ("echo \"BUILT = '2030-01-01T00:00:0$n'\" > out.py", "paths = ['a.txt']"),
    ] {
        let project = with_a_writing_check(tool, more);
        for next in ["more\n", "untidy again\n"] {
            project.stop().tells_person("lint, tool, ");
            assert_eq!(project.run("status").code, 0, "{tool}");
            project.prompt("Next.");
            project.settle();
            project.lead().write("a.txt", next);
        }
    }
}

#[test]
fn a_known_stamp_costs_no_second_run_and_hides_no_edit() {
    let project = with_a_writing_check("echo build $n > out.json", "");
    project.stop().tells_person("lint, tool, ");
    project.lead().write("a.txt", "more\n");
    (0..2).for_each(|_| project.stop().tells_person("lint, tool, "));
    assert_eq!(project.read("out.json"), "build 3\n");
    project.write("out.json", "build 4\n");
    project.run("status").exits(3, "STALE");
}

#[test]
fn what_a_check_writes_is_checked_and_is_never_green_unseen() {
    with_a_writing_check("echo BROKEN > b.txt", "paths = ['a.txt']").stop().blocks_with("b.txt:1");
    for tool in ["echo \"LIMIT = $n\" > out.py", "echo more >> out.json"] {
        let project = with_a_writing_check(tool, "");
        project.stop().tells_person("changed while the checks ran");
        project.run("status").exits(3, "STALE");
    }
}

#[test]
fn python_never_runs_the_bytecode_of_an_earlier_edit() {
    let config = "[check.t]\nrun = 'echo \"<$PYTHONPYCACHEPREFIX>\" > ../prefix; python3 -c \"import lib.app\"'";
    let files = [("donegate.toml", config), ("lib/app.py", "assert 1 == 1\n")];
    for project in [Project::with(&files), Project::with(&files).env("DONEGATE_NO_WATCHER", "1")] {
        let project = project.begin();
        let edit =
            |sum: &str| project.sh(&format!("echo 'assert {sum}' > lib/app.py; touch -t 203001010000 lib/app.py"));
        edit("2 == 2");
        project.stop().tells_person("t, ");
        let bytecode = || project.sh("ls -li lib/__pycache__");
        let before = bytecode();
        for (sum, holds) in [("2 == 3", false), ("3 == 3", true), ("3 == 4", false)] {
            edit(sum);
            assert_eq!(project.stop().block().is_none(), holds, "{sum}");
        }
        assert_eq!(bytecode(), before);

        project.sh("rm -r lib/__pycache__; ! python3 -c 'import lib.app'");
        edit("1 == 1");
        (0..2).for_each(|_| _ = project.run("check --no-cache").exits(0, ""));
        project.write("lib/app.py", "assert 10 == 10\n");
        project.run("check").exits(0, "");
        assert_eq!(project.read("../prefix"), "<>\n");
    }
}
