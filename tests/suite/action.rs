//! The GitHub Action's script, with the variables that action.yml and the runner give it.

use std::fs;

use crate::project::{Project, Ran, finish};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/action/gate");

/// A pull request that breaks the check, and loosens the config to hide it.
fn pull_request() -> Project {
    let project =
        Project::with(&[("donegate.toml", "[check.test]\nrun = '! grep BUG app.txt'\n"), ("app.txt", "ok\n")]);
    project.sh("git update-ref refs/remotes/origin/main HEAD");
    project.write("app.txt", "BUG\n");
    project.write("donegate.toml", "[check.test]\nrun = 'true'\n");
    project.commit();
    project
}

/// The step's run, and its outputs.
fn step(project: &Project, variables: &[(&str, &str)]) -> (Ran, String) {
    let outputs = project.outside("outputs");
    fs::write(&outputs, "").unwrap();
    let mut command = project.command("bash");
    command.arg(SCRIPT).env("GITHUB_OUTPUT", &outputs).env("GITHUB_BASE_REF", "main").envs(variables.iter().copied());
    (finish(&mut command, ""), fs::read_to_string(outputs).unwrap())
}

#[test]
fn a_label_approves_the_config_change_that_it_names() {
    let project = pull_request();
    let (ran, outputs) = step(&project, &[("PULL_REQUEST_LABELS", "bug\ndonegate:config-000000")]);
    ran.exits(1, "::error file=donegate.toml").exits(1, "test FAILED");
    assert_eq!(outputs, "verdict=failed\n");

    let id = regex::Regex::new("config-[0-9a-f]+").unwrap().find(&ran.stdout).unwrap().as_str();
    step(&project, &[("PULL_REQUEST_LABELS", &format!("not donegate:{id}"))]).0.exits(1, id);
    let (ran, outputs) = step(&project, &[("PULL_REQUEST_LABELS", &format!("needs review\ndonegate:{id}"))]);
    ran.exits(0, "waived");
    assert_eq!(outputs, "verdict=passed\n");
}

#[test]
fn outside_a_pull_request_every_check_runs() {
    step(&pull_request(), &[("GITHUB_BASE_REF", "")]).0.exits(0, "test passed");
}

#[test]
fn names_and_labels_stay_text() {
    let project = pull_request();
    step(&project, &[("PULL_REQUEST_LABELS", "donegate:$(>ran)\ndonegate:--fix")]).0.exits(1, "test FAILED");
    step(&project, &[("INPUT_CHECKS", "--accept")]).0.exits(2, "no check `--accept`");
    step(&project, &[("INPUT_CHECKS", "test *")]).0.exits(2, "no check `*`");
    let (ran, outputs) = step(&project, &[("GITHUB_BASE_REF", "$(>ran)")]);
    ran.exits(2, "is not a commit");
    assert_eq!(outputs, "verdict=error\n");
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_branch_is_audited_in_a_job_for_one_check_too_and_its_generated_files_are_pointed_out() {
    let config = "[check.t]\nrun = 'true'\n[protect]\nno_edit = ['gen']\ngenerators = { 'make gen' = ['gen'] }";
    let test = "def test_a():\n    assert int('1') == 1\n";
    let project = Project::with(&[("donegate.toml", config), ("gen", "1"), ("test_a.py", test)]);
    project.write("gen", "2");
    project.run("check t --base HEAD").exits(0, "nothing here shows that `make gen` did it");
    project.write("test_a.py", &format!("import pytest\n@pytest.mark.skip\n{test}"));
    project.run("check t --base HEAD").exits(1, "integrity");
    project.run("check --base HEAD~5").exits(2, "check the spelling, or run `git fetch`");
}
