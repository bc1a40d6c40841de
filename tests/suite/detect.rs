//! The config that `init` drafts, run with the real tools: it passes good code, fails bad code and changes no file.

use crate::project::Project;

/// A project whose drafted checks pass.
fn gated(files: &[(&str, &str)]) -> Project {
    // Go would otherwise build its standard library anew in each scratch home.
    let project = Project::with(files).env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache"));
    project.run("init --yes").exits(0, "donegate.toml");
    project.commit();
    project.run("check").exits(0, "");
    project
}

/// With `path` rewritten to `text`, `check` fails by `expected` and leaves every tracked file as it was.
#[track_caller]
fn fails(project: &Project, path: &str, text: &str, expected: &str) {
    project.write(path, text);
    let before = project.sh("git diff");
    project.run("check").exits(1, expected);
    assert_eq!(project.sh("git diff"), before);
    project.sh("git checkout -q .");
}

#[test]
fn python_with_a_ruff_that_fixes() {
    let project = gated(&[
        ("pyproject.toml", "[tool.ruff]\nfix = true\n[tool.pytest.ini_options]\naddopts = \"-x\"\n"),
        ("src/cart.py", "TOTAL = 10\n"),
        ("tests/test_cart.py", "import cart\n\n\ndef test_total():\n    assert cart.TOTAL == 10\n"),
    ]);
    fails(&project, "src/cart.py", "TOTAL = 9\n", "test_total");
    fails(&project, "src/cart.py", "import os\n\nTOTAL = 10\n", "F401");
}

#[test]
fn go_in_a_subfolder_fails_on_unformatted_code() {
    let project = gated(&[
        ("api/go.mod", "module example.com/api\n\ngo 1.20\n"),
        ("api/a.go", "package api\n\nconst N = 1\n"),
        (
            "api/a_test.go",
            "package api\n\nimport \"testing\"\n\nfunc TestN(t *testing.T) {\n\tif N != 1 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
    ]);
    fails(&project, "api/a.go", "package api\n\nconst N = 2\n", "TestN");
    fails(&project, "api/a.go", "package api\nconst   N = 1\n", "a.go");
}

#[test]
fn a_script_that_watches_and_hides_failure_does_neither_as_a_check() {
    let project = gated(&[
        ("package.json", r#"{"scripts": {"test": "npm run unit || true", "unit": "node --test --watch"}}"#),
        ("n.js", "module.exports = 1;\n"),
        ("n.test.js", "require('node:test')('is one', () => require('assert').equal(require('./n'), 1));\n"),
    ]);
    fails(&project, "n.js", "module.exports = 2;\n", "is one");
}

#[test]
fn a_make_target_named_like_a_folder_still_runs() {
    let project = gated(&[("Makefile", "test:\n\tgrep good test/state\n"), ("test/state", "good\n")]);
    fails(&project, "test/state", "bad\n", "test");
}

#[test]
fn in_a_workspace_a_break_shows_in_the_dependent_and_other_packages_do_not_run() {
    let manifest = |name: &str, needs: &str| {
        format!(r#"{{"name": "{name}", "scripts": {{"test": "node --test"}}, "dependencies": {{{needs}}}}}"#)
    };
    let test = |name: &str, value: &str| {
        let note = format!("require('fs').appendFileSync('../../../ran', '{name} ')");
        format!("{note}; require('node:test')('{name} works', () => require('assert').ok({value}));\n")
    };
    let project = gated(&[
        ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#),
        ("packages/core/package.json", &manifest("core", "")),
        ("packages/core/index.js", "module.exports = true;\n"),
        ("packages/core/a.test.js", &test("core", "true")),
        ("packages/app/package.json", &manifest("app", r#""core": "*""#)),
        ("packages/app/a.test.js", &test("app", "require('../core')")),
        ("packages/leaf/package.json", &manifest("leaf", "")),
        ("packages/leaf/a.test.js", &test("leaf", "true")),
    ]);
    project.sh("rm ../ran");
    project.write("packages/core/index.js", "module.exports = false;\n");
    project.run("check --base HEAD --no-cache").exits(1, "app works");
    assert_eq!(project.sh("xargs -n1 < ../ran | sort -u"), "app\ncore\n");
}
