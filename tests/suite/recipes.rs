//! The recipes in docs/teams.md, run as they are written.

use serde_json::json;

use crate::project::Project;

/// The config under `heading`, with stand-ins that note each call of `make` and `gh`.
fn recipe(heading: &str) -> Project {
    let section = include_str!("../../docs/teams.md").split_once(&format!("### {heading}\n")).unwrap().1;
    let config = section.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    let project = Project::with(&[("donegate.toml", config), ("src/app.py", "x = 1\n")]);
    ["make", "gh"].iter().for_each(|tool| project.write(&format!("../bin/{tool}"), "#!/bin/sh\necho $1 >> ../runs\n"));
    project.begin()
}

/// What runs when `teammate` writes `path` and completes the task `id`.
fn runs_for(project: &Project, teammate: &str, path: &str, id: &str, subject: &str) -> String {
    project.teammate(teammate).write(path, id);
    project.teammate(teammate).complete(id, subject).is_silent();
    project.ran()
}

#[test]
fn strict_runs_every_check_whatever_changed_and_takes_no_waiver() {
    let project = recipe("Strict");
    assert_eq!(runs_for(&project, "alice", "notes.md", "1", "Fix a typo"), "lint test ");
    project.run("waive skip-123456").exits(2, "strict mode");
}

#[test]
fn a_tasks_wording_cannot_lower_the_tier_of_its_paths() {
    let project = recipe("Tiered");
    assert_eq!(runs_for(&project, "alice", "a", "1", "Fix a typo"), "lint ");
    assert_eq!(runs_for(&project, "alice", "b", "2", "Add a thing"), "lint test ");
    assert_eq!(runs_for(&project, "alice", "src/auth/c", "3", "Fix a typo"), "e2e lint test ");
    project.run("check --tier light --no-cache").exits(0, "");
    assert_eq!(project.ran(), "lint ");
}

#[test]
fn progressive_rises_to_everything() {
    let project = recipe("Progressive");
    ["1", "2", "3"]
        .iter()
        .for_each(|id| project.hook("TaskCreated", json!({"task_id": id, "task_subject": "Work"})).is_silent());
    for (id, expected) in [("1", "lint "), ("2", "lint test "), ("3", "e2e lint test ")] {
        assert_eq!(runs_for(&project, "alice", id, id, "Work"), expected);
    }
    project.stop().tells_person("lint, test, e2e");
}

#[test]
fn each_layer_has_its_own_gate() {
    let project = recipe("Layers of a feature");
    assert_eq!(runs_for(&project, "frontend", "a", "1", "Add a button"), "ui ");
    assert_eq!(runs_for(&project, "backend-1", "b", "2", "Change the Schema"), "api migrate ");
    project.stop().tells_person("ui, api, ");
    assert_eq!(project.ran(), "ui ");
}

#[test]
fn a_reviewer_is_told_its_sections_and_held_to_them_once() {
    let project = recipe("Review board");
    let reviewer = project.teammate("code-reviewer");
    assert!(reviewer.hook("SubagentStart", json!({})).stdout.contains("Findings, Severity"));
    reviewer.complete("1", "Review it").is_silent();
    reviewer.idle("## Findings\nOne thing.").blocks_with("Severity");
    let report = "## Findings\n- must-fix: x is wrong\n\n**severity:** low\n\nEvidence: src/app.py:1\n\n## Suggested fix\nMake it 2.";
    reviewer.idle(&report.replace("py:1", "py:9")).blocks_with("src/app.py:9");
    reviewer.idle(report).is_silent();
    reviewer.idle("Goodbye.").is_silent();
}

#[test]
fn a_plan_is_held_to_its_sections() {
    let project = recipe("Risky refactor");
    let propose = |plan: &str| {
        project.hook(
            "PreToolUse",
            json!({"permission_mode": "plan", "tool_name": "ExitPlanMode", "tool_input": {"plan": plan}}),
        )
    };
    propose("# Risks\nFew.\n# Tests\nThe suite.").blocks_with("Rollback");
    propose("# Risks\nFew.\n# Rollback\nRevert it.\n# Tests\nThe suite.").is_silent();
}

#[test]
fn a_green_teammate_opens_a_pull_request() {
    let project = recipe("A pull request per teammate");
    project.teammate("alice").write("a", "new");
    project.teammate("alice").idle("Done.").is_silent();
    assert_eq!(project.ran(), "pr test ");
}
