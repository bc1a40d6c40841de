//! `init` and `uninstall` on settings as people keep them, and the commands that they install.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use donegate::host::{Host, Role};
use donegate::setup::hooks::launch::Reach;
use donegate::setup::hooks::settings::hooks_object;
use serde_json::{Value, json};

use crate::project::{BINARY, Project, Ran, finish};

const CONFIG: (&str, &str) = ("donegate.toml", "[check.answer]\nrun = \"grep -qx 42 answer.txt\"\n");
pub const SETTINGS: &str = ".claude/settings.json";
pub const LOCAL: &str = ".claude/settings.local.json";
const EVERY_HOST: &str = "init --host claude,codex,gemini,copilot";
const THEIRS: &str = r#"{
  "permissions": { "allow": ["Bash(donegate check)"] },
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "./notify-donegate.sh && donegate hook | tee log" }] }
    ]
  },
  "zebra": 1.50
}
"#;

pub fn project() -> Project {
    Project::with(&[CONFIG, ("answer.txt", "42\n")])
}

fn settings(project: &Project, file: &str) -> Value {
    serde_json::from_str(project.read(file).trim_start_matches('\u{feff}')).unwrap()
}

/// Runs the last command that `host` has for `event`, in `folder`.
fn launch(project: &Project, host: Host, event: &str, folder: &str, payload: &str) -> Ran {
    let settings = settings(project, host.wiring().shared_file);
    let element = settings["hooks"][event].as_array().unwrap().last().unwrap();
    let command = element["command"].as_str().or(element["hooks"][0]["command"].as_str()).unwrap();
    finish(project.command("/bin/sh").args(["-c", command]).current_dir(project.root.join(folder)), payload)
}

#[test]
fn init_drafts_a_config_and_runs_nothing_that_it_found() {
    let project = Project::with(&[("Makefile", "test:\n\ttouch ran && ./run-tests.sh\n")]);
    project.run("init").exits(0, "make test").exits(0, "Created .claude/settings.json");
    assert!(project.read("donegate.toml").contains("make test"));
    assert!(!project.root.join("ran").exists());
    assert_eq!(settings(&project, SETTINGS)["hooks"]["Stop"][0]["hooks"][0]["timeout"], 10800);
}

#[test]
fn a_dry_run_writes_nothing() {
    let project = Project::with(&[("Makefile", "test:\n\ttrue\n")]);
    project.run("init --dry-run --local").exits(0, "Would create donegate.toml");
    assert_eq!(project.sh("git status --porcelain --ignored"), "");
    assert!(!project.root.join(".git/donegate").exists());
}

#[test]
fn an_invalid_config_is_kept_and_reported() {
    let project = Project::with(&[("donegate.toml", "[check.a]\nrnu = \"true\"\n")]);
    project.run("init").exits(2, "donegate.toml:2");
    assert_eq!(project.read("donegate.toml"), "[check.a]\nrnu = \"true\"\n");
}

#[test]
fn init_is_idempotent_and_uninstall_leaves_no_trace_in_the_tree() {
    let project = project();
    project.run(EVERY_HOST).exits(0, "Created .github/hooks/donegate.json");
    project.commit();
    project.run(EVERY_HOST).exits(0, "up to date");
    assert_eq!(project.sh("git status --porcelain"), "");
    project.run("uninstall --host codex").exits(0, "Removed .codex/hooks.json");
    assert_eq!(project.sh("git status --porcelain"), " D .codex/hooks.json\n");
    project.run("uninstall").exits(0, "Removed .claude/settings.json");
    assert_eq!(project.sh("LC_ALL=C ls -A"), ".git\nanswer.txt\ndonegate.toml\n");
}

#[test]
fn settings_come_back_byte_for_byte_however_they_were_saved() {
    let one_line = serde_json::from_str::<Value>(THEIRS).unwrap().to_string();
    let saved = [
        THEIRS.to_owned(),
        THEIRS.replace('\n', "\r\n"),
        format!("\u{feff}{}", THEIRS.replace("  ", "\t").trim_end()),
        one_line,
        String::new(),
        "{}".into(),
        "{\n  \"hooks\": {\n    \"Stop\": []\n  }\n}\n\n".into(),
    ];
    for text in saved {
        let project = Project::with(&[CONFIG, (SETTINGS, &text)]);
        project.run("init").exits(0, "Updated .claude/settings.json");
        let merged = project.read(SETTINGS);
        assert_eq!(merged.matches("exec donegate hook").count(), 10, "{merged}");
        assert_eq!(merged.starts_with('\u{feff}'), text.starts_with('\u{feff}'));
        assert_eq!(merged.replace("\r\n", "").contains('\n'), !text.contains('\r'), "{merged:?}");
        assert_eq!(settings(&project, SETTINGS)["zebra"].is_number(), text.contains("zebra"));
        project.run("init").exits(0, "up to date");
        project.run("uninstall").exits(0, "Updated");
        assert_eq!(project.read(SETTINGS), text);
    }
}

#[test]
fn a_colleague_uninstalls_and_keeps_what_was_added_since() {
    let project = Project::with(&[CONFIG, (SETTINGS, THEIRS)]);
    project.run("init").exits(0, "");
    fs::remove_dir_all(project.root.join(".git/donegate")).unwrap();
    project.write(SETTINGS, &project.read(SETTINGS).replace("1.50", "2.50"));
    project.write(".claude/commands/donegate/review.md", "My own review.\n");
    project.run("uninstall").exits(0, "");
    assert_eq!(project.read(SETTINGS), THEIRS.replace("1.50", "2.50"));
    assert_eq!(project.sh("ls .claude/commands/donegate"), "review.md\n");
}

#[test]
fn a_hand_written_entry_is_replaced_and_its_neighbour_kept() {
    let (plain, other) = (json!({"command": "/opt/donegate", "args": ["hook"]}), json!({"command": "say done"}));
    let project =
        Project::with(&[CONFIG, (SETTINGS, &json!({"hooks": {"Stop": [{"hooks": [plain, other]}]}}).to_string())]);
    project.run("init").exits(0, "");
    let expected = json!([{"hooks": [other]}, hooks_object(Host::Claude, Reach::Path)["Stop"][0]]);
    assert_eq!(settings(&project, SETTINGS)["hooks"]["Stop"], expected);
}

#[test]
fn settings_that_the_host_cannot_load_stop_init_before_it_writes() {
    let deep = "[".repeat(100_000);
    let cases = [
        ("{\n  \"a\": 1,\n}", ".claude/settings.json:2"),
        ("{ // mine\n}", "not valid JSON"),
        ("[]", "not an object"),
        (r#"{"hooks": []}"#, "`hooks` is not an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "`Stop` is not a list"),
        (r#"{"hooks": {}, "hooks": {}}"#, "given twice"),
        (&deep, "not valid JSON"),
    ];
    for (text, complaint) in cases {
        let project = Project::with(&[(SETTINGS, text)]);
        project.run(EVERY_HOST).exits(2, complaint);
        assert_eq!(project.sh("git status --porcelain"), "");
    }
}

#[test]
fn geminis_comments_are_kept() {
    let text = "{\n  // Dark is best.\n  \"ui\": { \"theme\": \"dark\" }\n}\n";
    let project = Project::with(&[CONFIG, (".gemini/settings.json", text)]);
    project.run("init --host gemini").exits(0, "trust the folder");
    let merged = project.read(".gemini/settings.json");
    assert!(merged.contains("// Dark is best.") && merged.contains("\"timeout\": 10800000"), "{merged}");
    project.run("uninstall").exits(0, "");
    assert_eq!(project.read(".gemini/settings.json"), text);
}

#[test]
fn a_linked_settings_file_stays_linked_and_private() {
    let project = project();
    project.write("mine.json", THEIRS);
    project.sh("chmod 600 mine.json && mkdir .claude");
    symlink("../mine.json", project.root.join(SETTINGS)).unwrap();
    project.run("init").exits(0, "");
    assert!(project.root.join(SETTINGS).is_symlink() && project.read("mine.json").contains("TeammateIdle"));
    assert_eq!(fs::metadata(project.root.join("mine.json")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_local_install_leaves_nothing_to_commit() {
    let project = project();
    let excluded = project.read(".git/info/exclude");
    project.run(&format!("{EVERY_HOST} --local")).exits(0, LOCAL);
    assert_eq!(project.sh("git status --porcelain"), "");
    project.run("uninstall").exits(0, "");
    assert_eq!(project.sh("git status --porcelain --ignored"), "");
    assert_eq!(project.read(".git/info/exclude"), excluded);

    project.write(".gemini/settings.json", "{}");
    project.commit();
    project.run("init --host gemini --local").exits(2, "is committed");
}

#[test]
fn without_the_binary_there_is_one_notice_and_nothing_is_refused() {
    let project = project();
    project.run(EVERY_HOST).exits(0, "");
    fs::remove_file(project.outside("bin/donegate")).unwrap();
    for host in Host::ALL {
        for hook in host.wiring().hooks {
            let ran = launch(&project, host, hook.event, ".", "{}");
            if hook.role == Role::Greeting {
                assert!(ran.exits(0, "not installed").json().is_object() && ran.block().is_none());
            } else {
                ran.is_silent();
            }
        }
    }
}

#[test]
fn a_crash_at_a_gate_is_unverified_and_ends_the_turn() {
    let project = project();
    project.run(EVERY_HOST).exits(0, "");
    fs::remove_file(project.outside("bin/donegate")).unwrap();
    project.write("../bin/donegate", "#!/bin/sh\nkill -KILL $$\n");
    for host in Host::ALL {
        for hook in host.wiring().hooks.iter().filter(|hook| hook.role == Role::Gate) {
            let ran = launch(&project, host, hook.event, ".", "{}");
            assert!(ran.exits(0, "UNVERIFIED").json().is_object() && ran.block().is_none());
        }
    }
}

#[test]
fn a_binary_behind_a_launcher_is_reached_directly_and_its_path_is_not_committed() {
    let project = project();
    fs::remove_file(project.outside("bin/donegate")).unwrap();
    project.write("../bin/donegate", "#!/bin/sh\necho launcher\n");
    project.run("init").exits(0, "");
    assert!(!project.read(SETTINGS).contains(BINARY));
    project.commit();
    project.sh("mkdir sub && git worktree add -q ../linked");
    for folder in [".", "sub", "../linked"] {
        let ran = launch(&project, Host::Claude, "PreToolUse", folder, "not a payload");
        assert!(!ran.stdout.contains("launcher") && ran.stderr.contains("hook"), "in {folder}: {ran}");
    }

    fs::remove_file(project.outside("bin/donegate")).unwrap();
    symlink(BINARY, project.outside("bin/donegate")).unwrap();
    project.run("init").exits(0, "up to date");
}

#[test]
fn a_colleague_who_only_installed_the_packages_meets_the_launcher_once() {
    let project = project();
    fs::remove_file(project.outside("bin/donegate")).unwrap();
    project.run("init").exits(0, "");
    fs::remove_dir_all(project.root.join(".git/donegate")).unwrap();
    project.write(".gitignore", "node_modules/\n");
    let launcher = "#!/bin/sh\necho launched >> ../log\nexec node_modules/native \"$@\"\n";
    project.write("node_modules/.bin/donegate", launcher);
    // Copied by a child, since a file that this process had open for writing may be too busy to run.
    project.sh(&format!("cp {} node_modules/native", donegate::exec::quote(BINARY)));

    let fire = |event| launch(&project, Host::Claude, event, ".", &project.payload(event, json!({})));
    fire("SessionStart").exits(0, "donegate check");
    project.write("answer.txt", "41\n");
    fire("Stop").blocks_with("answer");
    assert_eq!(project.read("../log"), "launched\n");
}

#[test]
fn the_plugin_has_the_same_hooks_and_version() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("plugin");
    let hooks = format!("{:#}\n", json!({"hooks": hooks_object(Host::Claude, Reach::UserWide)}));
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        fs::write(folder.join("hooks/hooks.json"), &hooks).unwrap();
    }
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert!(read("hooks/hooks.json") == hooks, "stale: run `UPDATE_GENERATED=1 cargo test --test suite the_plugin`");
    let manifest: Value = serde_json::from_str(&read(".claude-plugin/plugin.json")).unwrap();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
}
