//! Gemini CLI. It marks no event as a subagent's, and takes most exit codes but 0 and 1 for a block.

use super::fields::Fields;
use super::wiring::{Elsewhere, Hook, Layout, Role, Wiring};
use super::{Action, Answer, Event, Happening, Host, Reply, shared};
use crate::text;

const BEFORE_TOOLS: &str =
    "^(run_shell_command|write_file|replace|read_file|read_many_files|grep_search|exit_plan_mode|mcp_.*)$";
const WRITING_TOOLS: &str = "^(run_shell_command|write_file|replace|mcp_.*)$";

pub const WIRING: Wiring = Wiring {
    name: "gemini",
    title: "Gemini CLI",
    shared_file: ".gemini/settings.json",
    local_file: None,
    reads_launch_folder: true,
    user_folder: ("GEMINI_CLI_HOME", ""),
    user_file: ".gemini/settings.json",
    layout: Layout::Grouped,
    timeout: ("timeout", 1000),
    label_key: Some("name"),
    hooks: &[
        Hook::on("SessionStart", Role::Greeting),
        Hook::on("BeforeAgent", Role::Note),
        Hook::on("BeforeTool", Role::Guard).matching(BEFORE_TOOLS),
        Hook::on("AfterTool", Role::Note).matching(WRITING_TOOLS),
        Hook::on("AfterAgent", Role::Gate),
        Hook::on("SessionEnd", Role::Farewell),
    ],
    off_switches: &[("/hooksConfig/enabled", false)],
    switch_file: None,
    elsewhere: Elsewhere { in_project: &[], in_user_folder: &[], former_switches: &[("/hooks/enabled", false)] },
    sample_stop: r#"{"hook_event_name": "AfterAgent"}"#,
    trust_step: Some("trust the folder"),
};

/// Whether no other host has an event of this name.
pub fn owns_event(name: &str) -> bool {
    matches!(name, "BeforeAgent" | "AfterAgent" | "BeforeTool" | "AfterTool")
}

pub fn decode(name: &str, mut fields: Fields) -> Option<Event> {
    let what = match name {
        "SessionStart" => shared::session_start(&fields),
        "BeforeAgent" => Happening::Prompt { text: fields.text("prompt"), from_person: true },
        "BeforeTool" => shared::before_tool(&mut fields, action),
        "AfterTool" => shared::after_tool(&mut fields, action),
        "AfterAgent" => Happening::Stop(shared::turn_end(&mut fields, "prompt_response")),
        "SessionEnd" => Happening::SessionEnd,
        _ => return None,
    };
    Some(shared::event(Host::Gemini, fields, None, what))
}

fn action(tool: &str, arguments: &mut Fields) -> Option<Action> {
    match tool {
        "run_shell_command" => shared::shell(arguments, arguments.flag("is_background")),
        "read_file" => shared::read(arguments),
        "read_many_files" => Some(read_many(arguments)),
        "grep_search" | "search_file_content" => shared::search(arguments),
        "write_file" => shared::write(arguments),
        "replace" => shared::replace(arguments),
        "exit_plan_mode" => text::read(arguments.take("plan_path")?.as_ref()).ok().map(Action::Plan),
        _ => None,
    }
}

/// Its list holds paths and globs alike.
fn read_many(arguments: &mut Fields) -> Action {
    let paths = arguments.paths(&["include", "paths"]);
    let patterns: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let glob = match &patterns[..] {
        _ if !patterns.iter().any(|pattern| pattern.contains(['*', '?', '{'])) => return Action::Read(paths),
        [only] => only.to_string(),
        several => format!("{{{}}}", several.join(",")),
    };
    Action::Search { path: ".".into(), glob: Some(glob), pattern: None }
}

pub fn reply(name: &str, answer: Answer) -> Reply {
    let mut output = shared::remarks(name, &answer);
    if let Some(reason) = shared::refusal(answer.ruling) {
        shared::block(&mut output, &reason);
    }
    shared::print(&output)
}
