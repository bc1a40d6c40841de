//! An agent that works in more than one work tree of its repository.

use serde_json::json;

use crate::project::Project;

fn with_a_side_tree(more: &str) -> Project {
    let project = Project::linted(more).begin();
    project.lead().bash("git worktree add -q ../side");
    project
}

#[test]
fn a_tree_edited_from_afar_is_guarded_and_gated() {
    let project = with_a_side_tree("[protect]\nno_edit = ['b.txt']");
    let edit = json!({"tool_name": "Write", "tool_input": {"file_path": project.outside("side/b.txt"), "content": ""}});
    project.hook("PreToolUse", edit).blocks_with("no_edit");
    project.lead().write("../side/a.txt", "BROKEN\n");
    let reason = project.stop().blocks_with("a.txt:1");
    assert!(reason.starts_with(&format!("donegate: in the work tree {}:", project.outside("side").display())));
    project.stop().blocks_with("a.txt:1");
    project.lead().write("../side/a.txt", "mended\n");
    project.stop().tells_person("side: lint, ");
    project.prompt("Thanks.");
    project.stop().is_silent();
}

#[test]
fn a_script_run_in_another_tree_is_gated_there() {
    let project = with_a_side_tree("");
    project.write("../bin/work", "#!/bin/sh\necho BROKEN > a.txt\n");
    project.lead().bash("cd ../side && work");
    project.stop().blocks_with("a.txt:1");
    project.lead().bash("donegate stuck 'too hard'");
    project.stop().tells_person("FAILED");
}

#[test]
fn a_tree_that_the_agent_has_left_is_gated() {
    let project = with_a_side_tree("");
    project.lead().write("a.txt", "BROKEN\n");
    project.hook("Stop", json!({"cwd": project.outside("side")})).blocks_with("a.txt:1");
}

#[test]
fn the_persons_work_in_another_tree_is_not_held_against_a_visitor() {
    let project = with_a_side_tree("");
    project.write("../side/a.txt", "BROKEN by the person\n");
    std::thread::sleep(std::time::Duration::from_millis(30));
    project.write("../bin/look", "#!/bin/sh\ncat a.txt\n");
    project.lead().bash("cat ../side/a.txt; cd ../side && look");
    project.stop().is_silent();
}
