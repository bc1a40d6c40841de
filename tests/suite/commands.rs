//! Command checks: how they are run, cached and ended.

use std::process::Stdio;

use serde_json::Value;

use crate::agents::{eventually, is_alive};
use crate::project::{BINARY, Project};

fn with_config(config: &str) -> Project {
    Project::with(&[("donegate.toml", config), ("src/a.txt", "a\n"), ("src/b.txt", "b\n"), ("README.md", "read me\n")])
}

fn statuses(result: &Value) -> Vec<String> {
    let line = |check: &Value| {
        format!(
            "{} {}{}",
            check["name"].as_str().unwrap(),
            check["status"].as_str().unwrap(),
            if check["cached"] == true { " cached" } else { "" }
        )
    };
    result["checks"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_pass_is_cached_until_something_that_it_depends_on_moves() {
    let project = with_config("[check.t]\nrun = 'tool'\npaths = ['src/**']\nextra_inputs = ['data/*.bin']\n");
    project.write("../bin/tool", "#!/bin/sh\necho >> ../runs\n");
    project.write(".gitignore", ".env\nnode_modules/\ndata/\n");
    for (step, runs) in [
        ("true", 1),
        ("true", 0),
        ("echo more >> README.md; touch src/a.txt", 0),
        ("echo c > src/c.txt", 1),
        ("git add -A; git commit -qm same", 0),
        ("chmod +x src/a.txt", 1),
        ("chmod -x src/a.txt", 0),
        ("git mv src/c.txt src/d.txt", 1),
        ("echo A=1 > .env", 1),
        ("mkdir -p node_modules/dep", 1),
        ("mkdir data; echo 1 > data/x.bin", 1),
        ("echo 2 > data/x.bin", 1),
        ("echo '# newer' >> ../bin/tool", 1),
        ("echo \"env = { A = 'b' }\" >> donegate.toml", 1),
    ] {
        project.sh(step);
        project.run("check").exits(0, "");
        assert_eq!(project.runs(), runs, "after `{step}`");
    }
    project.run("check --no-cache").exits(0, "");
    assert_eq!(project.runs(), 1);
}

#[test]
fn a_result_whose_inputs_moved_is_not_recorded_even_if_they_moved_back() {
    let project = with_config("[check.t]\nrun = 'echo >> ../runs; sleep 0.05; echo x > src/a.txt; echo a > src/a.txt'");
    (0..2).for_each(|_| drop(project.run("check")));
    assert_eq!(project.runs(), 2);
}

#[test]
fn files_are_the_changed_matches_quoted_and_from_the_checks_folder() {
    let project = with_config(
        "[check.t]\nrun = 'printf \"<%s>\" {files} > ../../seen'\ndir = 'src'\npaths = ['*.txt']\nextra_inputs = ['README.md']",
    );
    let seen = |arguments: &str| (project.run(arguments).code, project.read("../seen"));
    project.sh("echo 1 > 'src/x $(y).txt'; echo 1 > src/-n.txt; echo 1 > top.txt; rm src/b.txt");
    assert_eq!(seen("check --base HEAD"), (0, "<./-n.txt><x $(y).txt><../top.txt>".into()));
    project.write("README.md", "changed\n");
    assert_eq!(seen("check --base HEAD"), (0, "<./-n.txt><a.txt><x $(y).txt><../top.txt>".into()));
    project.commit();
    project.sh("rm top.txt");
    assert_eq!(statuses(&project.run("check --base HEAD --format json").json()), ["t skipped"]);
}

#[test]
fn a_long_list_of_files_is_split_and_every_part_counts() {
    let project = with_config(
        "[check.t]\nrun = 'printf \"%s\\n\" {files} >> ../runs; ! grep -l BROKEN {files}'\npaths = ['many/**']",
    );
    (0..1500).for_each(|n| project.write(&format!("many/{n:0200}"), if n == 0 { "BROKEN" } else { "" }));
    project.run("check").exits(1, "");
    assert_eq!(project.runs(), 1500);
}

#[test]
fn checks_run_side_by_side_and_after_what_they_need() {
    let meet = |me: &str, other: &str| {
        format!("[check.{me}]\nrun = 'touch ../{me}; until [ -e ../{other} ]; do sleep 0.01; done'\ntimeout = '60s'\n")
    };
    let rest = "[check.c]\nneeds = ['a', 'b']\nrun = 'test -e ../a && false'\n[check.d]\nneeds = ['c']\nrun = 'true'\n[check.e]\nneeds = ['d']\nrun = 'true'";
    let project = with_config(&(meet("a", "b") + &meet("b", "a") + rest));
    assert_eq!(
        statuses(&project.run("check --format json").json()),
        ["a passed", "b passed", "c failed", "d skipped", "e skipped"]
    );
    assert_eq!(
        statuses(&project.run("check c --format json").json()),
        ["a passed cached", "b passed cached", "c failed"]
    );
    project.run("check cc").exits(2, "did you mean `c`?");
}

#[test]
fn a_cached_build_runs_again_if_another_trees_build_came_between() {
    let config = "[check.build]\nrun = 'cp src/a.txt ../built'\npaths = ['src/a.txt']\n[check.test]\nneeds = ['build']\nrun = 'test \"$(cat ../built)\" = \"$(cat src/a.txt)\"'";
    let project = with_config(config);
    for step in ["true", "echo other > src/a.txt", "echo a > src/a.txt; echo new > src/b.txt"] {
        project.sh(step);
        project.run("check").exits(0, "");
    }
}

#[test]
fn commands_run_as_in_ci() {
    let project = with_config("[check.t]\nrun = 'own-tool; test \"$A\" = b; test -z \"$(cat)\"'\nenv = { A = 'b' }");
    project.write("node_modules/.bin/own-tool", "#!/bin/sh\n");
    project.run_with_input("check", "not for the check").exits(0, "");
    for (run, code, text) in [
        ("false | cat", 1, ""),
        ("false; true", 1, ""),
        ("yes | head -1", 3, "a pipe closed early"),
        ("no-such-tool", 3, "not found"),
        ("sh -c no-such-tool || exit 1", 3, "not found"),
        ("python3 -m no_such_tool", 3, "No module named"),
        ("donegate check", 1, "wait for itself"),
    ] {
        with_config(&format!("[check.t]\nrun = '{run}'")).run("check").exits(code, text);
    }
}

#[test]
fn a_time_out_ends_the_whole_tree() {
    let run = "sleep 600 & echo $! > ../child; (setsid sh -c \"echo \\$\\$ > ../stray; exec sleep 600\" &); trap \"\" TERM; sleep 600";
    let project = with_config(&format!("[check.t]\nrun = '{run}'\ntimeout = '2s'"));
    project.run("check").exits(3, "timed out after 2s");
    eventually("their end", || !is_alive(&project, "../child") && !is_alive(&project, "../stray"));
}

#[test]
fn a_signal_ends_the_whole_tree_and_is_no_pass() {
    let project = with_config("[check.t]\nrun = 'sleep 600 & echo $! > ../child; wait'");
    let mut check = project.command(BINARY).arg("check").stdout(Stdio::null()).spawn().unwrap();
    eventually("the check's start", || project.read("../child").ends_with('\n'));
    project.sh(&format!("kill {}", check.id()));
    assert!(!check.wait().unwrap().success());
    eventually("its end", || !is_alive(&project, "../child"));
}

#[test]
fn a_background_child_never_holds_the_gate() {
    let project = with_config(
        "[check.t]\nrun = 'yes & setsid sh -c \"echo \\$\\$ > ../daemon; exec sleep 600\" & until [ -s ../daemon ]; do sleep 0.01; done'",
    );
    project.run("check").exits(0, "");
    assert!(is_alive(&project, "../daemon"), "a daemon that a tool detaches is meant to stay");
    project.sh("kill $(cat ../daemon)");
}

#[test]
fn a_log_keeps_the_start_and_the_end_of_huge_output() {
    let project = with_config("[check.t]\nrun = 'echo first; seq -f %01000g 1 6000; echo last; exit 1'");
    project.run("check").exits(1, "last");
    let log = project.sh("cat .git/donegate/logs/*");
    assert!(
        log.starts_with("first\n") && log.ends_with("last\n") && log.contains("bytes left out") && log.len() < 5 << 20
    );
}

#[test]
fn simultaneous_callers_share_one_run() {
    let project = with_config("[check.t]\nrun = 'echo >> ../runs; until [ -e ../go ]; do sleep 0.01; done'");
    let callers: Vec<_> =
        (0..6).map(|_| project.command(BINARY).arg("check").stdout(Stdio::null()).spawn().unwrap()).collect();
    eventually("a run", || project.outside("runs").exists());
    project.write("../go", "");
    callers.into_iter().for_each(|mut caller| assert!(caller.wait().unwrap().success()));
    assert_eq!(project.runs(), 1);
}

#[test]
fn fix_runs_only_when_asked() {
    let project = with_config(
        "[check.t]\nrun = '! grep -l a {files}'\nfix = 'sed -i.bak s/a/z/ {files}; rm src/*.bak'\npaths = ['*.txt']",
    );
    project.run("check").exits(1, "");
    assert_eq!(project.read("src/a.txt"), "a\n");
    project.write("src/c.txt", "a\n");
    project.stop().blocks_with("`donegate check --fix t`");
    project.run("check --fix").exits(0, "");
    assert_eq!(project.read("src/a.txt"), "z\n");
}

#[test]
fn a_run_of_no_tests_is_unverified() {
    let project = with_config("[check.t]\nrun = 'pytest -q'");
    project.run("check").exits(3, "no test ran");
    project.write("test_a.py", "import pytest\n\n@pytest.mark.skip\ndef test_a(): assert 1\n");
    project.commit();
    project.run("check").exits(3, "no test ran");
}

#[test]
fn a_report_file_is_believed_only_if_this_run_wrote_it() {
    let project = with_config(
        "[check.t]\nrun = 'test -e ../lazy || pytest -q --junitxml=out/junit.xml > /dev/null'\nreport = 'out/*.xml'",
    );
    project.write("test_a.py", "def test_a():\n    assert 1 == 2\n");
    assert!(
        project.run("check --format json").json()["checks"][0]["findings"][0]["id"]
            .as_str()
            .unwrap()
            .contains("test_a")
    );
    project.write("../lazy", "");
    project.run("check").exits(3, "did not write its report");
}

#[test]
fn each_runs_a_changed_package_and_its_dependents() {
    let project = Project::with(&[
        ("donegate.toml", "[check.t]\neach = 'packages/*'\nrun = 'basename $PWD >> ../../../runs'"),
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("packages/core/package.json", r#"{"name": "core"}"#),
        ("packages/app/package.json", r#"{"name": "app", "dependencies": {"core": "*"}}"#),
        ("packages/solo/package.json", r#"{"name": "solo"}"#),
    ])
    .begin();
    for (path, expected) in [
        ("packages/app/a.js", "app "),
        ("CHANGELOG.md", ""),
        ("packages/core/a.js", "app core "),
        ("shared.json", "app core solo "),
    ] {
        project.lead().write(path, "1\n");
        project.stop().tells_person("donegate: t, ");
        assert_eq!(project.ran(), expected, "after {path}");
    }
}

#[test]
fn each_runs_the_dependents_of_a_renamed_package() {
    for (manifest, named, needing) in [
        ("package.json", r#"{"name": "NAME"}"#, r#"{"name": "app", "dependencies": {"core": "*"}}"#),
        ("pyproject.toml", "project.name = 'NAME'", "project = { name = 'app', dependencies = ['core'] }"),
        ("go.mod", "module NAME", "module app\nrequire core v0.0.0"),
    ] {
        let core = format!("packages/core/{manifest}");
        let project = Project::with(&[
            ("donegate.toml", "[check.t]\neach = 'packages/*'\nrun = 'basename $PWD >> ../../../runs'"),
            ("go.work", "use (\n./packages/core\n./packages/app\n./packages/solo\n)"),
            (&core, &named.replace("NAME", "core")),
            (&format!("packages/app/{manifest}"), needing),
            (&format!("packages/solo/{manifest}"), &named.replace("NAME", "solo")),
        ])
        .begin();
        project.lead().write(&core, &named.replace("NAME", "kernel"));
        project.stop().tells_person("donegate: t, ");
        assert_eq!(project.ran(), "app core ", "{manifest}");
    }
}

#[test]
fn a_branch_is_gated_by_its_bases_config_until_a_person_approves() {
    let project = Project::linted("");
    project.sh("git checkout -qb work; echo BROKEN > a.txt; printf 'gate.mode = \"strict\"\\n[check.lint]\\nrun = \"true\"\\n' > donegate.toml; git commit -qam loosen");
    let result = project.run("check --base main --format json").json();
    assert_eq!(statuses(&result), ["lint failed", "protect failed"]);
    let id = result["checks"][1]["findings"][0]["id"].as_str().unwrap();
    project.run(&format!("check --base main --approve {id}")).exits(0, "waived");

    project.sh("git checkout -q main -- .; printf '[check.more]\\nrun = \"false\"\\n' >> donegate.toml; git commit -qam tighten");
    assert_eq!(
        statuses(&project.run("check --base main --format json").json()),
        ["lint passed", "more failed", "protect passed"]
    );

    project.sh("git clone -q --depth 1 file://$PWD ../shallow");
    crate::project::finish(
        project.command(BINARY).args(["check", "--base", "origin/main"]).current_dir(project.outside("shallow")),
        "",
    )
    .exits(2, "git fetch --unshallow origin main");
}
