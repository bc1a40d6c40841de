//! The adapters, on payloads captured from the real clients.

use std::fs;
use std::path::{Path, PathBuf};

use donegate::host::{self, Action, Answer, Event, FileEdit, Happening, Host, Incoming, Reply, Rewrite, Ruling};
use serde_json::{Value, json};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/payloads")
}

fn host_of(name: &str) -> Host {
    Host::ALL.into_iter().find(|host| name.starts_with(host.wiring().name)).unwrap()
}

fn payload(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixtures().join(format!("{name}.json"))).unwrap()).unwrap()
}

fn captured() -> Vec<String> {
    let files = fs::read_dir(fixtures()).unwrap().flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    let name = |path: PathBuf| path.strip_prefix(fixtures()).unwrap().with_extension("").display().to_string();
    let mut names: Vec<String> = files.map(|file| name(file.unwrap().path())).collect();
    names.retain(|name| !name.contains("statusLine"));
    names.sort();
    names
}

fn decode(host: Host, payload: &Value) -> Option<Incoming> {
    host::decode(host, payload.to_string().as_bytes()).unwrap()
}

fn reply(name: &str, answer: Answer) -> Reply {
    decode(host_of(name), &payload(name)).unwrap().reply(&answer)
}

fn ruled(name: &str, ruling: Ruling) -> (Value, u8) {
    let reply = reply(name, Answer { ruling, ..Answer::default() });
    (serde_json::from_str(&reply.stdout).unwrap(), reply.exit_code)
}

fn action(host: Host, tool: &str, input: Value) -> Action {
    let event = if host == Host::Gemini { "BeforeTool" } else { "PreToolUse" };
    match decode(host, &json!({"hook_event_name": event, "tool_name": tool, "tool_input": input})).unwrap().event.what {
        Happening::BeforeTool(call) => call.action,
        other => panic!("not a tool call: {other:?}"),
    }
}

fn edit(path: &str, change: Rewrite) -> Action {
    Action::Edit(vec![FileEdit { path: path.into(), change }])
}

#[test]
fn every_captured_payload_has_its_reading() {
    let describe = |name: &String| match decode(host_of(name), &payload(name)) {
        None => format!("{name}: ignored\n"),
        Some(incoming) => {
            let Event { session, agent, planning, what, .. } = incoming.event;
            let agent =
                agent.map(|it| format!(" {} {}", if it.is_teammate { "teammate" } else { "subagent" }, it.name));
            let what = donegate::text::clip(&format!("{what:?}"), 400).into_owned();
            format!(
                "{name}: {}{}{}\n    {what}\n",
                &session[..8],
                agent.unwrap_or_default(),
                if planning { " planning" } else { "" }
            )
        }
    };
    insta::assert_snapshot!(captured().iter().map(describe).collect::<String>());
}

#[test]
fn a_pass_is_silent_and_context_never_holds_a_stop() {
    for name in captured() {
        let Some(incoming) = decode(host_of(&name), &payload(&name)) else { continue };
        assert_eq!(incoming.reply(&Answer::default()), Reply::default(), "{name}");
        let with_context = incoming.reply(&Answer { to_agent: Some("note".into()), ..Answer::default() });
        assert_eq!(with_context.stdout.contains("additionalContext"), incoming.carries_context(), "{name}");
        assert!(!(name.to_lowercase().contains("stop") && incoming.carries_context()), "{name}");
    }
}

#[test]
fn each_host_is_refused_in_a_form_that_it_obeys() {
    let no = || Ruling::Block("no".into());
    let block = json!({"decision": "block", "reason": "no"});
    let nested = json!({"hookSpecificOutput":
        {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "no"}});
    assert_eq!(ruled("claude-code/Stop-first", no()), (block.clone(), 2));
    assert_eq!(reply("claude-code/Stop-first", Answer { ruling: no(), ..Answer::default() }).stderr, "no\n");
    for name in ["codex/stop", "gemini/stop", "gemini/before-tool-write", "copilot/stop", "copilot/claude-format-stop"]
    {
        assert_eq!(ruled(name, no()), (block.clone(), 0), "{name}");
    }
    assert_eq!(ruled("claude-code/PreToolUse-Write", no()), (nested.clone(), 2));
    assert_eq!(ruled("codex/before-tool-write", no()), (nested, 0));
    let flat = json!({"permissionDecision": "deny", "permissionDecisionReason": "no"});
    assert_eq!(ruled("copilot/before-tool-write", no()), (flat, 0));
}

#[test]
fn only_claude_code_asks_the_person_or_stops_a_teammate() {
    let ask = |name| ruled(name, Ruling::Ask("may I?".into())).0;
    assert_eq!(ask("claude-code/PreToolUse-Write")["hookSpecificOutput"]["permissionDecision"], "ask");
    assert_eq!(ask("codex/before-tool-write")["hookSpecificOutput"]["permissionDecision"], "deny");
    let (answer, _) = ruled("claude-code/TaskCompleted-teammate-update", Ruling::BlockAndStop("no".into()));
    assert_eq!((&answer["decision"], &answer["continue"]), (&json!("block"), &json!(false)));
}

#[test]
fn other_clients_that_run_claude_codes_entries_are_told_apart() {
    for name in ["copilot/claude-format-stop", "copilot/stop", "codex/stop", "gemini/stop"] {
        assert_eq!(decode(Host::Claude, &payload(name)).unwrap().event.host, host_of(name));
    }
    assert!(decode(Host::Claude, &json!({"hook_event_name": "Stop", "cursor_version": "2.0"})).is_none());

    let project = crate::project::Project::with(&[(Host::Copilot.wiring().shared_file, "{}")]);
    let mut stop = payload("copilot/claude-format-stop");
    stop["cwd"] = json!(project.root);
    assert!(decode(Host::Claude, &stop).is_none(), "Copilot's own entry answers this stop");
}

#[test]
fn only_our_slash_commands_are_carried_out_and_they_start_no_turn() {
    let expansion =
        |name| json!({"hook_event_name": "UserPromptExpansion", "command_name": name, "command_args": "$(id)"});
    let incoming = decode(Host::Claude, &expansion("donegate:waive")).unwrap();
    assert_eq!(incoming.event.what, Happening::SlashCommand { name: "waive".into(), arguments: "$(id)".into() });
    assert!(incoming.reply(&Answer { to_person: Some("waived".into()), ..Answer::default() }).stdout.contains("block"));
    assert!(
        ["waive", "other:waive", "donegate:report"].iter().all(|name| decode(Host::Claude, &expansion(name)).is_none())
    );
    assert!(
        decode(Host::Claude, &json!({"hook_event_name": "UserPromptSubmit", "prompt": "/donegate:pause"})).is_none()
    );
}

#[test]
fn tools_without_a_capture_are_read_by_their_documented_arguments() {
    let pairs = |pairs: &[(&str, &str)]| Rewrite::Replace(pairs.iter().map(|&(a, b)| (a.into(), b.into())).collect());
    let claude = |tool, input| action(Host::Claude, tool, input);
    let edits = json!([{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": ""}]);
    assert_eq!(
        claude("MultiEdit", json!({"file_path": "f", "edits": edits})),
        edit("f", pairs(&[("a", "b"), ("c", "")]))
    );
    assert_eq!(
        claude("Grep", json!({"glob": "*.env"})),
        Action::Search { path: ".".into(), glob: Some("*.env".into()), pattern: None }
    );
    assert_eq!(claude("ExitPlanMode", json!({"plan": "# Plan"})), Action::Plan("# Plan".into()));
    assert_eq!(claude("TaskUpdate", json!({"taskId": 3, "status": "deleted"})), Action::DeleteTask("3".into()));
    assert_eq!(
        claude("mcp__fs__write_file", json!({"path": "f", "content": "x"})),
        edit("f", Rewrite::Whole("x".into()))
    );
    assert_eq!(
        claude("mcp__fs__read_multiple_files", json!({"paths": ["a", "b"]})),
        Action::Read(vec!["a".into(), "b".into()])
    );
    for (tool, input) in [
        ("mcp__github__create_or_update_file", json!({"owner": "o", "repo": "r", "path": "f"})),
        ("mcp__fs__get_file_info", json!({"path": "f"})),
        ("Write", json!({"file_path": null})),
    ] {
        assert_eq!(claude(tool, input), Action::Other { tool: tool.into() });
    }
    let many = action(Host::Gemini, "read_many_files", json!({"include": ["*.md", ".env"]}));
    assert_eq!(many, Action::Search { path: ".".into(), glob: Some("{*.md,.env}".into()), pattern: None });
    assert_eq!(action(Host::Copilot, "view", json!(r#"{"path": "f"}"#)), Action::Read(vec!["f".into()]));
}

#[test]
fn a_missing_or_mistyped_field_is_survived_and_a_cut_payload_is_an_error() {
    let mut random = fastrand::Rng::with_seed(11);
    let odd = [Value::Null, json!(-1.5), json!([]), json!([[null]]), json!({}), json!(""), json!(true)];
    for name in captured() {
        let original = payload(&name);
        for key in original.as_object().unwrap().keys().filter(|key| *key != "hook_event_name") {
            let mut changed = original.clone();
            changed[key] = random.choice(&odd).unwrap().clone();
            assert!(host::decode(host_of(&name), changed.to_string().as_bytes()).is_ok(), "{changed}");
        }
        let text = original.to_string();
        assert!(host::decode(host_of(&name), &text.as_bytes()[..random.usize(..text.len())]).is_err());
    }
}
