//! Subagents, teammates and tasks in one work tree.

use serde_json::{Value, json};

use crate::agents::LINT;
use crate::project::{Project, Ran};

fn create(project: &Project, subjects: &[&str]) {
    for (index, subject) in subjects.iter().enumerate() {
        project.hook("TaskCreated", json!({"task_id": (index + 1).to_string(), "task_subject": subject})).is_silent();
    }
}

fn stop_with_teammates(project: &Project) -> Ran {
    project.hook(
        "Stop",
        json!({"background_tasks": [{"id": "t1", "type": "teammate", "status": "running", "description": "work"}]}),
    )
}

#[test]
fn a_subagent_is_held_to_its_own_edits_only() {
    let project = Project::linted("").begin();
    project.lead().write("a.txt", "BROKEN\n");
    let (reader, writer) = (project.subagent("Explore"), project.subagent("worker"));
    reader.bash("grep -r BROKEN .");
    reader.stop_subagent("Found it.").is_silent();
    assert_eq!(project.runs(), 0);
    writer.write("b.txt", "BROKEN\n");
    assert!(!writer.stop_subagent("Done.").blocks_with("b.txt:1").contains("a.txt"));
}

#[test]
fn only_the_teammate_who_broke_it_is_sent_back() {
    let project = Project::linted("").begin();
    let (alice, bob) = (project.teammate("alice"), project.teammate("bob"));
    bob.write("b.txt", "fine by bob\n");
    project.write("../bin/work", "#!/bin/sh\necho BROKEN > a.txt\n");
    alice.bash("work");
    bob.complete("2", "Bob's").is_silent();
    bob.idle("Done.").is_silent();
    alice.complete("1", "Alice's").blocks_with("Also editing this tree: bob");
    project.runs();
    bob.idle("Still done.").is_silent();
    assert_eq!(project.runs(), 0, "no new edits, no run");
}

#[test]
fn a_failure_in_nobodys_file_blocks_unless_it_was_on_record_before() {
    let config = "[check.test]\nrun = 'if grep -q BROKEN a.txt; then echo \"spec.txt:1:1: error: unmet\"; exit 1; fi'";
    let project = Project::with(&[("donegate.toml", config), ("a.txt", "fine\n"), ("spec.txt", "spec\n")]).begin();
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| project.teammate(name));
    bob.write("b.txt", "early\n");
    alice.write("a.txt", "BROKEN\n");
    bob.complete("2", "Bob's").blocks_with("Also editing this tree: alice");
    carol.write("c.txt", "late\n");
    carol.complete("3", "Carol's").is_silent();
    alice.complete("1", "Alice's").blocks_with("unmet");
}

#[test]
fn a_turn_end_is_one_run_and_one_message() {
    let project = Project::linted("").begin();
    let alice = project.teammate("alice");
    alice.write("a.txt", "BROKEN\n");
    for task in [Some("1"), Some("1"), None] {
        assert_eq!(alice.end_turn(task, "Done.").iter().filter_map(Ran::block).count(), 1);
        assert_eq!(project.runs(), 1);
    }
    alice.write("a.txt", "mended\n");
    alice.end_turn(Some("1"), "Done.").iter().for_each(Ran::is_silent);
    assert_eq!(project.runs(), 1);
}

#[test]
fn a_hopeless_task_stays_open_its_teammate_stops_and_the_lead_is_told() {
    let project = Project::linted("").begin();
    create(&project, &["Fix it"]);
    let alice = project.teammate("alice");
    alice.write("a.txt", "BROKEN\n");
    for _ in 0..3 {
        assert_eq!(alice.complete("1", "Fix it").json()["continue"], Value::Null);
    }
    stop_with_teammates(&project).is_silent();
    for _ in 0..2 {
        let last = alice.complete("1", "Fix it");
        assert!(last.block().is_some() && last.json()["continue"] == false, "{last}");
    }
    alice.end_turn(Some("1"), "I could not.").iter().for_each(Ran::is_silent);
    let news = stop_with_teammates(&project).blocks_with("alice could not finish task 1 (Fix it), which stays open");
    assert!(news.contains("a.txt:1") && news.matches("could not finish").count() == 1, "{news}");
}

#[test]
fn the_lead_is_spared_a_running_agents_files_but_its_last_stop_answers_for_all() {
    let project = Project::linted("").begin();
    project.teammate("alice").write("a.txt", "BROKEN\n");
    project.lead().write("b.txt", "the lead's\n");
    assert!(stop_with_teammates(&project).block().is_none());
    let shell_only =
        json!({"background_tasks": [{"id": "b1", "type": "shell", "status": "running", "command": "sleep 9"}]});
    project.hook("Stop", shell_only).blocks_with("a.txt:1");
}

#[test]
fn two_sessions_in_one_tree_answer_for_their_own_edits() {
    let project = Project::linted("").begin();
    let other = project.lead().in_session("s2");
    other.hook("SessionStart", json!({"source": "startup"}));
    other.write("a.txt", "BROKEN\n");
    project.lead().write("b.txt", "fine\nstill\n");
    project.stop().tells_person("INHERITED");
    other.hook("Stop", json!({})).blocks_with("a.txt:1");
}

#[test]
fn a_green_idle_runs_its_command_once_per_tree_and_a_red_one_never() {
    let project = Project::linted("[idle]\nrun = 'cat {report} >> ../requests'").begin();
    let (alice, bob) = (project.teammate("alice"), project.teammate("bob"));
    alice.write("a.txt", "new\n");
    alice.complete("1", "Add a thing").is_silent();
    (0..2).for_each(|_| alice.idle("Done.").is_silent());
    let summary = project.read("../requests");
    assert!(
        ["alice", "[x] `` Add a thing", "a.txt", "`` lint `` passed"]
            .iter()
            .all(|part| summary.matches(part).count() == 1),
        "{summary}"
    );
    bob.write("b.txt", "BROKEN\n");
    bob.idle("Done.").blocks_with("b.txt");
    alice.write("a.txt", "newer\n");
    alice.idle("Done.").is_silent();
    assert_eq!(project.read("../requests"), summary);
}

#[test]
fn sixteen_teammates_at_once_lose_no_record_and_share_each_run() {
    let rounds: usize = std::env::var("DONEGATE_TEST_ROUNDS").map_or(3, |count| count.parse().unwrap());
    let project = Project::linted(&format!("[check.second]\nrun = '''{}'''", LINT.replace("found", "found2"))).begin();
    let names: Vec<String> = (0..16).map(|n| format!("mate{n}")).collect();
    for round in 0..rounds {
        names.iter().for_each(|name| project.teammate(name).write(&format!("{name}.txt"), &round.to_string()));
        std::thread::scope(|scope| {
            for name in &names {
                let project = &project;
                scope.spawn(move || project.teammate(name).complete(&format!("{name}-{round}"), "Work").is_silent());
            }
        });
        assert_eq!(project.runs(), 2, "round {round}");
    }
    assert_eq!(project.read(".git/donegate/main/runs.jsonl").lines().count(), 16 * rounds);
    assert_eq!(
        project.sh("cat .git/donegate/main/sessions/*/session.json").matches("\"completed\"").count(),
        16 * rounds
    );
}

#[test]
fn nobody_else_can_complete_a_task_that_is_still_failing() {
    let project = Project::linted("").begin();
    project.teammate("alice").write("a.txt", "BROKEN\n");
    project.teammate("alice").complete("1", "Fix it").blocks_with("a.txt");
    project.lead().complete("1", "Fix it").blocks_with("a.txt");
    project.teammate("bob").complete("1", "Fix it").blocks_with("a.txt");
    project.lead().complete("2", "Something else").is_silent();
}

#[test]
fn a_task_that_the_lead_delegated_is_gated_on_the_subagents_edits() {
    let project = Project::linted("on = ['task']").begin();
    project.subagent("worker").write("a.txt", "BROKEN\n");
    project.subagent("worker").stop_subagent("Done.").is_silent();
    project.lead().complete("1", "Fix it").blocks_with("a.txt");
}

#[test]
fn the_leads_stop_beside_running_agents_is_no_green_for_the_tree() {
    let project = Project::linted("").begin();
    project.teammate("alice").write("a.txt", "BROKEN\n");
    stop_with_teammates(&project).is_silent();
    assert_eq!(project.run("status").code, 3);
}

#[test]
fn breaking_a_file_that_another_has_finished_is_ones_own_doing() {
    let config = "[check.test]\nrun = 'if grep -q BROKEN a.txt; then echo \"b.txt:1:1: error: unmet\"; exit 1; fi'";
    let project = Project::with(&[("donegate.toml", config), ("a.txt", "fine\n")]).begin();
    project.teammate("bob").write("b.txt", "bob's\n");
    project.teammate("bob").complete("1", "Bob's").is_silent();
    project.teammate("alice").write("a.txt", "BROKEN\n");
    project
        .hook("TaskCompleted", json!({"task_id": "2", "task_subject": "By name alone", "teammate_name": "alice"}))
        .blocks_with("unmet");
}

#[test]
fn an_unexplained_write_falls_on_a_subagent_only_from_its_first_command_on() {
    let project = Project::linted("").begin();
    project.write("a.txt", "BROKEN\n");
    std::thread::sleep(std::time::Duration::from_millis(30));
    let worker = project.subagent("worker");
    worker.bash("expr 1 + 1; sleep 0; ./absent || true");
    worker.stop_subagent("Done.").is_silent();
    std::thread::sleep(std::time::Duration::from_millis(30));
    project.write("b.txt", "BROKEN\n");
    worker.stop_subagent("Done.").blocks_with("b.txt");
}

#[test]
fn an_agent_in_its_own_work_tree_inherits_the_leads_old_failures() {
    let project = Project::linted("");
    project.write("b.txt", "BROKEN\n");
    project.commit();
    let project = project.begin();
    project.sh("git worktree add -q ../own");
    let (worker, cwd) = (project.subagent("worker"), project.outside("own"));
    worker.hook("SubagentStart", json!({"cwd": cwd}));
    project.write("../own/a.txt", "harmless\n");
    worker.hook("SubagentStop", json!({"cwd": cwd})).is_silent();
    project.write("../own/a.txt", "BROKEN\n");
    assert!(!worker.hook("SubagentStop", json!({"cwd": cwd})).blocks_with("a.txt").contains("b.txt"));
}

#[test]
fn a_lead_that_undoes_what_a_subagent_gave_up_on_ends_green() {
    let project = Project::linted("").begin();
    let worker = project.subagent("worker");
    worker.write("a.txt", "BROKEN\n");
    worker.bash("donegate stuck 'too hard'");
    worker.stop_subagent("I could not.").tells_person("FAILED");
    project.lead().bash("git checkout a.txt");
    project.stop().tells_person("donegate: lint, ");
    project.run("status").exits(0, "");
}

#[test]
fn whoever_completes_a_task_answers_for_its_holder() {
    for (caller, input) in [("alice", json!({"status": "in_progress"})), ("", json!({"owner": "alice"}))] {
        let project = Project::linted("").begin();
        create(&project, &["Alice's", "The lead's"]);
        let (mut input, caller) = (input, if caller.is_empty() { project.lead() } else { project.teammate(caller) });
        input["taskId"] = "1".into();
        caller.hook("PostToolUse", json!({"tool_name": "TaskUpdate", "tool_input": input})).is_silent();
        project.teammate("alice").write("a.txt", "BROKEN\n");
        project.lead().complete("2", "The lead's").is_silent();
        project.lead().complete("1", "Alice's").blocks_with("a.txt");
    }
}

#[test]
fn an_old_test_points_at_the_code_that_it_tests_whoever_has_touched_its_file() {
    let tests = "import cart\n\n\ndef test_size():\n    assert cart.SIZE == 1\n";
    let config = "[check.test]\nrun = 'pytest -q'";
    let project =
        Project::with(&[("donegate.toml", config), ("cart.py", "SIZE = 1\n"), ("test_cart.py", tests)]).begin();
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| project.teammate(name));
    bob.write("test_cart.py", &format!("{tests}\n\ndef test_soon():\n    assert cart.SOON\n"));
    carol.write("other.py", "x = 1\n");
    alice.write("cart.py", "SIZE = 20\n");
    carol.complete("3", "Carol's").is_silent();
    assert!(!alice.complete("1", "Alice's").blocks_with("test_size").contains("cart.SOON"));
}

#[test]
fn an_interrupted_subagents_files_fall_to_the_lead() {
    let project = Project::linted("").begin();
    project.teammate("alice").idle("Nothing to do.").is_silent();
    project.subagent("worker").write("a.txt", "BROKEN\n");
    project.prompt("Go on without it.");
    stop_with_teammates(&project).blocks_with("a.txt");
}
