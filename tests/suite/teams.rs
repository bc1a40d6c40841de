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

fn ran(project: &Project) -> String {
    project.sh("touch ../runs; sort ../runs | tr '\\n' ' '; rm ../runs")
}

fn tiers(gate: &str) -> Project {
    let table = |tier| format!("[check.{tier}]\nrun = 'echo {tier} >> ../runs'\ntier = '{tier}'\ncache = false\n");
    Project::with(&[("donegate.toml", &(["light", "normal", "full"].map(table).concat() + gate))]).begin()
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
fn agents_tasks_and_on_choose_the_checks() {
    let table = |name, filter| format!("[check.{name}]\nrun = 'echo {name} >> ../runs'\ncache = false\n{filter}\n");
    let config =
        [table("ui", "agents = ['front*']"), table("api", "tasks = '(?i)endpoint'"), table("rest", "on = ['idle']")]
            .concat();
    let project = Project::with(&[("donegate.toml", &config)]).begin();
    let (front, back) = (project.teammate("frontend"), project.teammate("backend"));
    front.write("a.txt", "1\n");
    back.write("b.txt", "1\n");
    front.complete("1", "Add a button").is_silent();
    assert_eq!(ran(&project), "ui ");
    back.complete("2", "Add an Endpoint").is_silent();
    assert_eq!(ran(&project), "api ");
    back.idle("Done.").is_silent();
    assert!(ran(&project).contains("rest"));
    project.stop().tells_person("ui");
}

#[test]
fn a_tasks_wording_cannot_lower_the_tier_of_its_paths() {
    let project = tiers(
        "[gate]\nmode = 'tiered'\n[[tier]]\ntasks = '(?i)typo'\nuse = 'light'\n[[tier]]\npaths = ['auth/**']\nuse = 'full'",
    );
    for (path, subject, expected) in [
        ("a", "Fix a typo", "light "),
        ("b", "Add a thing", "light normal "),
        ("auth/c", "Fix a typo", "full light normal "),
    ] {
        project.lead().write(path, "1\n");
        project.lead().complete(path, subject).is_silent();
        assert_eq!(ran(&project), expected, "{subject} in {path}");
    }
    project.run("check --tier light").exits(0, "");
    assert_eq!(ran(&project), "light ");
}

#[test]
fn progressive_mode_rises_to_everything() {
    let project = tiers("[gate]\nmode = 'progressive'");
    create(&project, &["One", "Two", "Three"]);
    for (id, expected) in [("1", "light "), ("2", "light normal "), ("3", "full light normal ")] {
        project.teammate("alice").write(id, "1\n");
        project.teammate("alice").complete(id, "Work").is_silent();
        assert_eq!(ran(&project), expected, "task {id}");
    }
    project.stop().tells_person("light, normal, full");
}

#[test]
fn strict_mode_runs_every_check_at_every_task_and_takes_no_waiver() {
    let project = tiers("[gate]\nmode = 'strict'\n[[tier]]\ntasks = 'typo'\nuse = 'light'");
    project.lead().complete("1", "A typo").is_silent();
    assert_eq!(ran(&project), "full light normal ");
    project.run("waive skip-123456").exits(2, "strict mode");
}

#[test]
fn a_reviewer_and_a_plan_are_held_to_their_sections_and_not_to_the_code() {
    let more = "[check.report]\nagents = ['*reviewer*']\nsections = ['Findings', 'Severity']\n[check.plan]\non = ['plan']\nsections = ['Risks']";
    let project = Project::linted(more).begin();
    project.lead().write("a.txt", "BROKEN\n");
    let reviewer = project.teammate("code-reviewer");
    assert!(reviewer.hook("SubagentStart", json!({})).stdout.contains("Findings, Severity"));
    reviewer.idle("## Findings\nOne thing.").blocks_with("Severity");
    reviewer.idle("## Findings\nOne thing.\n\n**severity:** low").is_silent();
    reviewer.idle("Goodbye.").is_silent();
    let propose = |plan: &str| {
        project.hook(
            "PreToolUse",
            json!({"permission_mode": "plan", "tool_name": "ExitPlanMode", "tool_input": {"plan": plan}}),
        )
    };
    propose("Just do it.").blocks_with("Risks");
    propose("Do it.\n\n# Risks\nNone to speak of.").is_silent();
    assert_eq!(project.runs(), 0);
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
