//! Goals: a command, a sentence or a spec that every stop must meet.

use crate::model::{Model, answer, met, not_met};
use crate::project::Project;
use crate::review::is_released;

const PASSING: &str = "[check.lint]\nrun = \"true\"\n";

fn with_goal(goal: &str, config: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::with(
        &[&[("donegate.toml", config), (".gitignore", "__pycache__\ntarget\nCargo.lock\n")], files].concat(),
    );
    project.run(&format!("goal {goal}")).exits(0, "");
    project.start_session();
    project.prompt("Go on.");
    project
}

#[test]
fn a_command_goal_needs_no_model_and_no_change() {
    let project = with_goal("--run 'test -f done.txt'", PASSING, &[]);
    project.stop().blocks_with("test -f done.txt");
    project.write("done.txt", "yes\n");
    is_released(&project);
}

#[test]
fn a_goal_in_words_is_judged_on_our_own_results_and_the_change() {
    let model = Model::answering(&[
        answer(&[not_met("R1", "The README does not mention --json.")], &[]),
        answer(&[met("R1", "check:lint", 1, "status: passed")], &[]),
    ]);
    let project =
        with_goal("'lint is clean and --json is documented'", &(PASSING.to_owned() + &model.config("openai")), &[]);
    project.stop().blocks_with("The README does not mention --json");
    project.stop().blocks_with("lint is clean and --json is documented");
    assert_eq!(model.calls(), 1);
    project.write("README.md", "Use --json.\n");
    is_released(&project);
    assert!(model.saw(1).contains("command: true") && model.saw(1).contains("+1| Use --json."));
}

#[test]
fn a_check_that_never_ran_proves_nothing() {
    let model = Model::answering(&[answer(&[met("R1", "check:e2e", 1, "status: passed")], &[])]);
    let project = with_goal("'the e2e tests pass'", &(PASSING.to_owned() + &model.config("openai")), &[]);
    project.stop().blocks_with("no proof");
}

#[test]
fn requirements_that_name_commands_are_settled_by_running_them() {
    let spec = "- [x] `test -f a.txt` passes\n\n| Requirement | Verify |\n|-|-|\n| b is there | `grep -q b b.txt` |\n";
    let project = with_goal("--spec SPEC.md", PASSING, &[("SPEC.md", spec), ("b.txt", "b\n")]);
    assert!(!project.stop().blocks_with("SPEC.md:1").contains("b is there"));
    project.write("SPEC.md", "- `true` passes\n");
    project.stop().blocks_with("test -f a.txt");
    project.write("a.txt", "a\n");
    is_released(&project);
}

#[test]
fn a_command_that_a_requirement_only_mentions_is_not_run() {
    let model = Model::answering(&[answer(&[not_met("R1", "No guard."), not_met("R2", "No flag.")], &[])]);
    let spec = "- `rm -rf build` must be refused\n- `touch ran` exits 2\n";
    let project = with_goal("--spec SPEC.md", &model.config("openai"), &[("SPEC.md", spec), ("build/keep", "kept")]);
    project.stop().blocks_with("No guard");
    assert!(project.read("build/keep") == "kept" && !project.root.join("ran").exists());
}

#[test]
fn a_named_test_is_run_with_the_projects_runner() {
    let config = "[check.test]\nrun = \"pytest -q tests\"\nenv = { RATE = \"2\" }\ndir = \"api\"\non = [\"manual\"]\n";
    let test = |value| {
        format!(
            "import os\n\ndef test_tax():\n    assert os.environ['RATE'] == '{value}'\n\ndef test_other():\n    assert 0\n"
        )
    };
    let spec = "- Tax is added (`test_tax`)\n- `tests/test_cart.py::test_tax` passes\n";
    let project = with_goal("--spec SPEC.md", config, &[("SPEC.md", spec)]);
    project.stop().blocks_with("there is no test `test_tax`");
    project.write("api/tests/test_cart.py", &test(3));
    project.stop().blocks_with("assert '2' == '3'");
    project.write("api/tests/test_cart.py", &test(2));
    is_released(&project);
}

#[test]
fn named_tests_are_run_in_rust_and_javascript_too() {
    let files = [
        ("SPEC.md", "- `tests::adds` passes\n- Sums are right, covered by `sum.test.js`\n"),
        ("Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2021\"\n[workspace]\n"),
        (
            "src/lib.rs",
            "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {}\n    #[test]\n    fn other() { panic!() }\n}\n",
        ),
        ("web/sum.test.js", "require('node:test')('sum', () => require('node:assert').equal(require('./sum'), 2));\n"),
        ("web/sum.js", "module.exports = 3;\n"),
    ];
    let project = with_goal("--spec SPEC.md", "[check.js]\nrun = \"node --test\"\non = [\"manual\"]\n", &files);
    assert!(!project.stop().blocks_with("SPEC.md:2").contains("SPEC.md:1"));
    project.write("web/sum.js", "module.exports = 2;\n");
    is_released(&project);
}

#[test]
fn a_vague_requirement_is_pointed_out_and_is_never_green_without_proof() {
    let model = Model::answering(&[answer(&[not_met("R2", "It could be nicer.")], &[])]);
    let spec = "- `true` passes\n- The page should feel fast\n";
    let project = Project::with(&[("donegate.toml", &model.config("openai")), ("SPEC.md", spec)]);
    project.run("goal --spec SPEC.md").exits(0, "The page should feel fast");
    project.start_session();
    project.stop();
    project.stop();
    project.run("status").exits(3, "vague");
}

#[test]
fn a_named_test_that_is_skipped_proves_nothing() {
    let test = "import pytest\n\n@pytest.mark.skip\ndef test_tax():\n    assert 0\n";
    let project = with_goal("--spec SPEC.md", PASSING, &[("SPEC.md", "- `test_tax` passes\n"), ("test_cart.py", test)]);
    project.stop();
    project.stop();
    project.run("status").exits(3, "proved nothing");
}

#[test]
fn named_tests_are_run_in_go_and_unittest_too() {
    let python = "import unittest\n\nclass Cart(unittest.TestCase):\n    def test_tax(self): pass\n    def test_other(self): self.fail()\n";
    let files = [
        ("SPEC.md", "- `TestAdds` passes\n- `test_tax` passes\n- `tests/test_cart.py::Cart::test_tax` passes\n"),
        ("go.mod", "module sums\n"),
        (
            "sum/sum_test.go",
            "package sum\nimport \"testing\"\nfunc TestAdds(t *testing.T) {}\nfunc TestAddsMore(t *testing.T) { t.Fail() }\n",
        ),
        ("tests/test_cart.py", python),
    ];
    let config = "[check.py]\nrun = \"python3 -m unittest discover\"\non = [\"manual\"]\n";
    let go_cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache");
    is_released(&with_goal("--spec SPEC.md", config, &files).env("GOCACHE", go_cache));
}

#[test]
fn a_goal_holds_until_a_stop_is_let_go_with_it_met() {
    let project = Project::linted("");
    project.run("check").exits(0, "");
    project.run("goal --run 'test -e c.txt'").exits(0, "goal set");
    project.run("status").exits(3, "goal has not been checked");
    let project = project.begin();
    project.lead().bash("donegate check").exits(1, "goal FAILED");
    project.lead().write("c.txt", "BROKEN\n");
    project.stop().blocks_with("lint FAILED");
    project.lead().bash("rm c.txt");
    project.stop().blocks_with("goal FAILED");

    let cleared = project.lead().in_session("s2");
    project.hook("SessionEnd", serde_json::json!({"reason": "clear"}));
    cleared.hook("SessionStart", serde_json::json!({"source": "clear"}));
    cleared.hook("Stop", serde_json::json!({})).blocks_with("goal FAILED");
}
