//! Codex CLI. It drops a whole answer that holds one key which it does not know for that event.

use super::fields::Fields;
use super::wiring::{Elsewhere, Hook, Layout, Role, Wiring};
use super::{Action, Answer, Event, Happening, Host, Reply, shared};

const TOOLS: &str = "^(Bash|apply_patch|view_image|mcp__.*)$";

pub const WIRING: Wiring = Wiring {
    name: "codex",
    title: "Codex",
    shared_file: ".codex/hooks.json",
    local_file: None,
    reads_launch_folder: false,
    user_folder: ("CODEX_HOME", ".codex"),
    user_file: "hooks.json",
    layout: Layout::Grouped,
    timeout: ("timeout", 1),
    label_key: Some("statusMessage"),
    hooks: &[
        Hook::on("SessionStart", Role::Greeting),
        Hook::on("UserPromptSubmit", Role::Note),
        Hook::on("PreToolUse", Role::Guard).matching(TOOLS),
        Hook::on("PostToolUse", Role::Note).matching(TOOLS),
        Hook::on("Stop", Role::Gate),
        Hook::on("SubagentStart", Role::Note),
        Hook::on("SubagentStop", Role::Gate),
        Hook::on("SessionEnd", Role::Farewell),
    ],
    off_switches: &[("/features/hooks", false)],
    switch_file: Some("config.toml"),
    elsewhere: Elsewhere {
        in_project: &[".codex/config.toml"],
        in_user_folder: &["config.toml"],
        former_switches: &[("/features/codex_hooks", false)],
    },
    sample_stop: r#"{"hook_event_name": "Stop"}"#,
    trust_step: Some("trust the project, then approve the hooks under /hooks"),
};

pub fn decode(name: &str, mut fields: Fields) -> Option<Event> {
    let agent = shared::subagent(&mut fields);
    let what = match name {
        "SessionStart" => shared::session_start(&fields),
        "UserPromptSubmit" => Happening::Prompt { text: fields.text("prompt"), from_person: agent.is_none() },
        "PreToolUse" | "PostToolUse" if fields.flag("tool_target_is_remote") => return None,
        "PreToolUse" => shared::before_tool(&mut fields, action),
        "PostToolUse" => shared::after_tool(&mut fields, action),
        "Stop" => Happening::Stop(shared::turn_end(&mut fields, "last_assistant_message")),
        "SubagentStart" => Happening::SubagentStart,
        "SubagentStop" => Happening::SubagentStop(shared::turn_end(&mut fields, "last_assistant_message")),
        "SessionEnd" => Happening::SessionEnd,
        _ => return None,
    };
    Some(shared::event(Host::Codex, fields, agent, what))
}

fn action(tool: &str, arguments: &mut Fields) -> Option<Action> {
    match tool {
        "Bash" => shared::shell(arguments, false),
        "apply_patch" => shared::apply_patch(arguments),
        "view_image" => shared::read(arguments),
        _ => None,
    }
}

pub fn reply(what: &Happening, name: &str, answer: Answer) -> Reply {
    let mut output = shared::remarks(name, &answer);
    match (shared::refusal(answer.ruling), what) {
        (Some(reason), Happening::BeforeTool(_)) => shared::permission(&mut output, "deny", &reason),
        (Some(reason), _) => shared::block(&mut output, &reason),
        (None, _) => {}
    }
    shared::print(&output)
}
