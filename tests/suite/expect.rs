//! A command's output against a fixture.

use crate::project::Project;

const CONFIG: &str = "[check.help]\nrun = \"./tool\"\nexpect = \"fixtures/help.txt\"\n";
const TOOL: &str = "#!/bin/sh\necho 'Usage: tool'\necho 'a warning' >&2\necho '  --fast'\n";

fn project() -> Project {
    Project::with(&[
        ("donegate.toml", CONFIG),
        ("tool", TOOL),
        ("fixtures/help.txt", "\u{feff}Usage: tool\r\n  --fast"),
    ])
}

#[test]
fn line_ends_and_standard_error_do_not_count() {
    project().run("check").exits(0, "help");
}

#[test]
fn different_output_sends_the_agent_back_with_a_diff() {
    let project = project();
    project.start_session();
    project.write("tool", &TOOL.replace("--fast", "--quick"));
    let reason = project.stop().blocks_with("fixtures/help.txt");
    assert!(reason.contains("-  --fast") && reason.contains("+  --quick"), "{reason}");
}

#[test]
fn the_person_accepts_new_output() {
    let project = Project::with(&[("donegate.toml", CONFIG), ("tool", TOOL)]);
    project.run("check").exits(3, "check --accept");
    project.run("check --accept --format json").exits(0, "updated fixtures/help.txt");
    assert_eq!(project.read("fixtures/help.txt"), "Usage: tool\n  --fast\n");
    project.run("check").exits(0, "help");
}

#[test]
fn a_failing_command_is_never_accepted() {
    let project = project();
    project.write("tool", "#!/bin/sh\necho broken\nexit 1\n");
    project.run("check --accept").exits(1, "help");
    assert!(project.read("fixtures/help.txt").contains("--fast"));
}

#[test]
fn a_cached_pass_does_not_outlive_the_fixture() {
    let project = project();
    project.write("donegate.toml", &format!("{CONFIG}paths = [\"tool\"]\n"));
    project.run("check").exits(0, "help");
    project.write("fixtures/help.txt", "Usage: other\n");
    project.run("check").exits(1, "Usage: other");
}

#[test]
fn deleting_the_fixture_is_a_failure() {
    let project = project();
    project.start_session();
    project.sh("rm fixtures/help.txt");
    project.stop().blocks_with("restore it");
}

#[test]
fn an_old_difference_does_not_excuse_a_new_one() {
    let project = project();
    let stale = TOOL.replace("Usage: tool", "usage: tool");
    project.write("tool", &stale);
    project.run("check").exits(1, "help");
    let project = project.begin();
    project.write("tool", &format!("{stale}# a comment\n"));
    project.stop().tells_person("INHERITED");
    project.prompt("Go on.");
    project.write("tool", &stale.replace("--fast", "--broken"));
    project.stop().blocks_with("+  --broken");
}

#[test]
fn an_agent_may_rewrite_the_fixture_only_along_with_other_work() {
    let project = project();
    project.write("fixtures/help.txt", "What the person wants\n");
    let project = project.begin();
    project.lead().bash("./tool > fixtures/help.txt");
    project.stop().blocks_with("rewritten, and nothing else");
    project.lead().bash("echo 'echo more' >> tool; ./tool > fixtures/help.txt");
    project.stop().tells_person("along with the work");
}
