//! `doctor`, and which entries may act in a repository.

use std::fs;

use serde_json::json;

use crate::install::{LOCAL, SETTINGS, project};
use crate::project::{BINARY, Project, Ran, finish};

const USER_SETTINGS: &str = "../home/.claude/settings.json";

fn installed() -> Project {
    let project = project();
    project.run("init").exits(0, "");
    project
}

fn stop_with(project: &Project, arguments: &str) -> Ran {
    project.run_with_input(arguments, &project.payload("Stop", json!({})))
}

#[test]
fn every_hosts_command_is_launched_and_no_check_is_run() {
    let project = Project::with(&[("donegate.toml", "[check.a]\nrun = \"touch ran\"\n")]);
    project.run("doctor").exits(1, "run `donegate init --host claude`");
    project.run("init --host claude,codex,gemini,copilot").exits(0, "");
    let ran = project.run("doctor");
    assert_eq!(ran.exits(0, "would be gated").stdout.matches("blocked a failing scratch project").count(), 4);
    assert!(!project.root.join("ran").exists());
}

#[test]
fn a_binary_that_is_missing_or_lets_all_pass_is_a_fault() {
    let project = installed();
    fs::remove_file(project.outside("bin/donegate")).unwrap();
    project.run("doctor").exits(1, "not found on PATH").exits(1, "would NOT be gated");
    project.write("../bin/donegate", "#!/bin/sh\necho '{}'\n");
    project.run("doctor").exits(1, "did not block");
}

#[test]
fn settings_that_undo_the_gate_are_named() {
    let edits = [
        ("\"timeout\": 10800", "\"timeout\": 60", "short time-out"),
        ("\"TeammateIdle\"", "\"Notification\"", "no hook for TeammateIdle"),
        ("\"hooks\": {", "// mine\n\"hooks\": {", "not valid JSON"),
        ("\"hooks\": {", "\"disableAllHooks\": true, \"hooks\": {", "`disableAllHooks` is true"),
    ];
    for (old, new, complaint) in edits {
        let project = installed();
        project.write(SETTINGS, &project.read(SETTINGS).replacen(old, new, 1));
        project.run("doctor").exits(1, complaint);
    }
}

#[test]
fn the_nearest_settings_decide_whether_hooks_are_off() {
    let project = installed();
    project.write(USER_SETTINGS, r#"{"disableAllHooks": true}"#);
    project.run("doctor").exits(1, "disableAllHooks");
    project.write(LOCAL, r#"{"disableAllHooks": false}"#);
    project.run("doctor").exits(0, "would be gated");
}

#[test]
fn a_pause_a_missing_tool_and_a_broken_config_are_faults() {
    let project = installed();
    project.run("pause").exits(0, "");
    project.run("doctor").exits(1, "donegate resume");
    project.write("donegate.toml", "[check.a]\nrun = \"no-such-linter --all\"\n");
    project.run("doctor").exits(1, "`no-such-linter` is not on PATH");
    project.write("donegate.toml", "[check.a\n");
    project.run("doctor").exits(1, "donegate.toml:1");
}

#[test]
fn a_subdirectory_is_gated_once_init_has_been_run_there() {
    let project = installed();
    project.sh("mkdir sub");
    let in_sub = |command| finish(project.command(BINARY).arg(command).current_dir(project.root.join("sub")), "");
    in_sub("doctor").exits(1, "launched in a subdirectory");
    in_sub("init").exits(0, LOCAL);
    in_sub("doctor").exits(0, "would be gated");
}

#[test]
fn user_wide_entries_act_only_after_init_and_never_beside_the_projects() {
    let project = project();
    project.write("answer.txt", "41\n");
    stop_with(&project, "hook --user-wide").is_silent();
    project.run("init --no-hooks").exits(0, "");
    stop_with(&project, "hook --user-wide").blocks_with("answer");
    project.run("init").exits(0, "");
    stop_with(&project, "hook --user-wide").is_silent();
    project.run("uninstall").exits(0, "");
    stop_with(&project, "hook --user-wide").is_silent();
}

#[test]
fn a_bare_entry_in_the_users_settings_is_user_wide_too() {
    let project = project();
    project.write("answer.txt", "41\n");
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"command": "donegate", "args": ["hook"]}]}]}}).to_string();
    project.write(USER_SETTINGS, &settings);
    project.stop().is_silent();
    project.write(SETTINGS, &settings);
    project.stop().blocks_with("answer");
}

#[test]
fn the_other_hosts_switches_are_found() {
    let switches = [
        ("codex", "../home/.codex/config.toml", "[features]\nhooks = false\n", "`features.hooks` is false"),
        ("gemini", "../home/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#, "hooksConfig.enabled"),
        ("gemini", "../home/.gemini/settings.json", r#"{"hooksConfig": {"disabled": ["donegate"]}}"#, "lists donegate"),
    ];
    for (host, file, text, complaint) in switches {
        let project = project();
        project.run(&format!("init --host {host}")).exits(0, "");
        project.write(file, text);
        project.run("doctor").exits(1, complaint);
    }
}

#[test]
fn a_byte_order_mark_that_the_host_cannot_read_is_dropped_until_uninstall() {
    let (file, marked) = (".codex/hooks.json", "\u{feff}{\"hooks\": {}}\n");
    let project = project();
    project.write(file, marked);
    project.run("init --host codex").exits(0, "");
    project.run("doctor").exits(0, "would be gated");
    let installed = project.read(file);
    project.write(file, &format!("\u{feff}{installed}"));
    project.run("doctor").exits(1, "byte-order mark");
    project.write(file, &installed);
    project.run("uninstall").exits(0, "");
    assert_eq!(project.read(file), marked);
}
