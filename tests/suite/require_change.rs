//! Changelog entries and docs.

use serde_json::json;

use crate::project::Project;

const CONFIG: &str = "[check.changelog]\npaths = [\"src/**\"]\nrequire_change = [\"CHANGELOG.md\", \".changeset/\"]\n";
const LOG: &str = "# Changelog\n\n- Add a cart\n";

fn session() -> Project {
    let project = Project::with(&[("donegate.toml", CONFIG), ("CHANGELOG.md", LOG), ("src/cart.py", "x = 1\n")]);
    project.start_session();
    project
}

#[test]
fn a_source_change_needs_real_words() {
    let project = session();
    project.write("src/cart.py", "x = 2\n");
    project.stop().blocks_with("CHANGELOG.md");
    project.write("CHANGELOG.md", "# Changelog\r\n\r\n## Unreleased\r\n\r\n* Add a\r\n  cart.\r\n");
    project.stop().blocks_with("gained no words");
    project.write("CHANGELOG.md", &format!("{LOG}- Round totals\n"));
    assert_eq!(project.stop().block(), None);
    project.run("check --base HEAD --format json").exits(0, "changelog");
}

#[test]
fn a_change_elsewhere_needs_no_entry() {
    let project = session();
    project.write("notes.txt", "later\n");
    project.stop().is_silent();
}

#[test]
fn a_fragment_serves_on_a_branch() {
    let project = session();
    project.sh("git checkout -qb feature");
    project.write("src/cart.py", "x = 2\n");
    project.write(".changeset/round.md", "---\n\"shop\": patch\n---\n");
    project.commit();
    project.run("check --base main").exits(1, ".changeset/");
    project.write(".changeset/round.md", "---\n\"shop\": patch\n---\n\nRound totals.\n");
    project.run("check --base main").exits(0, "changelog");
}

#[test]
fn each_task_needs_an_entry_of_its_own() {
    let project = session();
    let complete = |id: &str| {
        project.hook("TaskCompleted", json!({"task_id": id, "task_subject": "Work", "teammate_name": "ana"}))
    };
    let is_held = |id: &str| {
        let answer = complete(id);
        answer.code == 2 || answer.block().is_some()
    };
    project.write("src/cart.py", "x = 2\n");
    project.write("CHANGELOG.md", &format!("{LOG}- Round totals\n"));
    assert!(!is_held("1"));
    project.write("src/tax.py", "y = 1\n");
    assert!(is_held("2"));
    project.write("CHANGELOG.md", &format!("{LOG}- Round totals\n- Show tax\n"));
    assert!(!is_held("2"));
}
