//! Copilot CLI. It has two dialects: its own, in camel case and with no event name, and one like
//! Claude Code's for entries with Claude Code's event names, which it also runs.

use serde_json::{Value, json};

use super::fields::Fields;
use super::wiring::{Elsewhere, Hook, Layout, Role, Wiring};
use super::{Action, Answer, Event, Happening, Host, Reply, shared};
use crate::tree::Repo;

pub const WIRING: Wiring = Wiring {
    name: "copilot",
    title: "Copilot CLI",
    shared_file: ".github/hooks/donegate.json",
    local_file: None,
    reads_launch_folder: false,
    user_folder: ("COPILOT_HOME", ".copilot"),
    user_file: "hooks/donegate.json",
    layout: Layout::Flat,
    timeout: ("timeoutSec", 1),
    label_key: None,
    // No matchers: an MCP tool's name has no mark that tells it from a built-in one.
    hooks: &[
        Hook::on("sessionStart", Role::Greeting),
        Hook::on("userPromptSubmitted", Role::Note),
        Hook::on("preToolUse", Role::Guard),
        Hook::on("postToolUse", Role::Note),
        Hook::on("postToolUseFailure", Role::Note),
        Hook::on("agentStop", Role::Gate),
        Hook::on("subagentStart", Role::Note),
        Hook::on("subagentStop", Role::Gate),
        Hook::on("sessionEnd", Role::Farewell),
    ],
    off_switches: &[("/disableAllHooks", true)],
    switch_file: None,
    elsewhere: Elsewhere {
        in_project: &[".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        in_user_folder: &["settings.json", "config.json"],
        former_switches: &[],
    },
    sample_stop: r#"{"stopReason": "end_turn"}"#,
    trust_step: Some("trust the folder"),
};

pub fn decode(named: Host, name: Option<&str>, mut fields: Fields) -> Option<Event> {
    fields.use_snake_case();
    let name = name.or_else(|| name_by_shape(&fields))?;
    let agent = shared::subagent(&mut fields);
    // A subagent's events carry its own id in place of the session's.
    let parent = fields.take("parent_agent_id");
    let what = match (name, &agent) {
        ("SessionStart", None) => shared::session_start(&fields),
        ("UserPromptSubmit", _) => Happening::Prompt { text: fields.text("prompt"), from_person: agent.is_none() },
        ("PreToolUse", _) => shared::before_tool(&mut fields, action),
        ("PostToolUse" | "PostToolUseFailure", _) => shared::after_tool(&mut fields, action),
        // Inside a subagent this comes just before the subagent's own stop.
        ("Stop", None) => Happening::Stop(shared::turn_end(&mut fields, "last_assistant_message")),
        ("SubagentStart", _) => Happening::SubagentStart,
        ("SubagentStop", _) => {
            let message = if fields.has("response") { "response" } else { "last_assistant_message" };
            Happening::SubagentStop(shared::turn_end(&mut fields, message))
        }
        ("SessionEnd", None) => Happening::SessionEnd,
        _ => return None,
    };
    let event = shared::event(Host::Copilot, fields, agent, what);
    let fires_twice = named != Host::Copilot
        && Repo::discover(&event.cwd).is_ok_and(|repo| repo.root.join(WIRING.shared_file).exists());
    (!fires_twice).then(|| Event { session: parent.unwrap_or(event.session), ..event })
}

fn name_by_shape(fields: &Fields) -> Option<&'static str> {
    let shapes: [(&[&str], &str); 10] = [
        (&["tool_name", "tool_result"], "PostToolUse"),
        (&["tool_name", "error"], "PostToolUseFailure"),
        (&["tool_name"], "PreToolUse"),
        (&["stop_reason", "agent_name"], "SubagentStop"),
        (&["stop_reason", "response"], "SubagentStop"),
        (&["stop_reason"], "Stop"),
        (&["agent_name"], "SubagentStart"),
        (&["source"], "SessionStart"),
        (&["prompt"], "UserPromptSubmit"),
        (&["reason"], "SessionEnd"),
    ];
    shapes.into_iter().find(|(keys, _)| keys.iter().all(|key| fields.has(key))).map(|(_, name)| name)
}

fn action(tool: &str, arguments: &mut Fields) -> Option<Action> {
    match tool {
        "bash" | "Bash" => shared::shell(arguments, arguments.is("mode", "async") || arguments.flag("detach")),
        "view" | "Read" => shared::read(arguments),
        "grep" | "rg" | "Grep" => shared::search(arguments),
        "create" | "Write" => shared::write(arguments),
        "str_replace_editor" | "Edit" if arguments.is("command", "view") => shared::read(arguments),
        "str_replace_editor" | "Edit" if arguments.is("command", "create") => shared::write(arguments),
        "edit" | "str_replace_editor" | "apply_patch" | "Edit" => {
            shared::replace(arguments).or_else(|| shared::apply_patch(arguments))
        }
        _ => None,
    }
}

/// `name` is the event's name in the second dialect.
pub fn reply(what: &Happening, name: Option<&str>, answer: Answer) -> Reply {
    let mut output = json!({});
    if let Some(context) = answer.to_agent {
        output["additionalContext"] = context.into();
    }
    match (shared::refusal(answer.ruling), what) {
        (Some(reason), Happening::BeforeTool(_)) => {
            if name.is_some() {
                shared::permission(&mut output, "deny", &reason);
            }
            output["permissionDecision"] = "deny".into();
            output["permissionDecisionReason"] = reason.into();
        }
        (Some(reason), _) => shared::block(&mut output, &reason),
        (None, _) => {}
    }
    let mut reply = shared::print(&output);
    if let Some(text) = answer.to_person {
        reply.stdout.insert_str(0, &format!("{}\n", notice(&text)));
    }
    reply
}

/// Copilot shows no `systemMessage`, but keeps a line of progress on the screen.
pub fn notice(text: &str) -> Value {
    json!({"type": "progress", "message": text})
}
