//! Claude Code.

use super::fields::Fields;
use super::wiring::{Elsewhere, Hook, Layout, Role, Wiring};
use super::{Action, Agent, Answer, Event, Happening, Host, Reply, Rewrite, Ruling, Task, TurnEnd, shared};

/// Where a project has our slash commands.
pub const COMMAND_FOLDER: &str = ".claude/commands/donegate";
/// The commands that the hook itself carries out, so that their arguments meet no shell and no model.
const SLASH_COMMANDS: [&str; 4] = ["goal", "waive", "pause", "resume"];

/// How prompts start when the client made them up.
const SYNTHETIC_PROMPTS: [&str; 4] =
    ["<task-notification", "<teammate-message", "<system-reminder", "Another Claude session sent a message"];

const BEFORE_TOOLS: &str =
    "^(Bash|Monitor|Edit|MultiEdit|Write|NotebookEdit|Read|Grep|ExitPlanMode|TaskUpdate|mcp__.*)$";
const WRITING_TOOLS: &str = "^(Bash|Monitor|Edit|MultiEdit|Write|NotebookEdit|mcp__.*)$";

pub const WIRING: Wiring = Wiring {
    name: "claude",
    title: "Claude Code",
    shared_file: ".claude/settings.json",
    local_file: Some(".claude/settings.local.json"),
    reads_launch_folder: true,
    user_folder: ("CLAUDE_CONFIG_DIR", ".claude"),
    user_file: "settings.json",
    layout: Layout::Grouped,
    timeout: ("timeout", 1),
    label_key: Some("statusMessage"),
    hooks: &[
        Hook::on("SessionStart", Role::Greeting),
        Hook::on("UserPromptSubmit", Role::Note),
        Hook::on("UserPromptExpansion", Role::Note),
        Hook::on("PreToolUse", Role::Guard).matching(BEFORE_TOOLS),
        Hook::on("PostToolUse", Role::Note).matching(WRITING_TOOLS),
        Hook::on("PostToolUseFailure", Role::Note).matching(WRITING_TOOLS),
        Hook::on("Stop", Role::Gate),
        Hook::on("SubagentStart", Role::Note),
        Hook::on("SubagentStop", Role::Gate),
        Hook::on("TaskCreated", Role::Note),
        Hook::on("TaskCompleted", Role::Gate),
        Hook::on("TeammateIdle", Role::Gate),
        Hook::on("ConfigChange", Role::Note),
        Hook::on("SessionEnd", Role::Farewell),
    ],
    off_switches: &[("/disableAllHooks", true), ("/allowManagedHooksOnly", true)],
    switch_file: None,
    elsewhere: Elsewhere { in_project: &[], in_user_folder: &["settings.local.json"], former_switches: &[] },
    sample_stop: r#"{"hook_event_name": "Stop"}"#,
    trust_step: None,
};

pub fn decode(name: &str, mut fields: Fields) -> Option<Event> {
    let is_compaction = fields.is("agent_type", "");
    let agent = agent(&mut fields);
    let what = match name {
        "SessionStart" => shared::session_start(&fields),
        "UserPromptSubmit" => prompt(fields.text("prompt"), agent.is_some())?,
        "UserPromptExpansion" => Happening::SlashCommand {
            name: slash_command(&fields.text("command_name"))?.into(),
            arguments: fields.text("command_args"),
        },
        "PreToolUse" => shared::before_tool(&mut fields, action),
        "PostToolUse" | "PostToolUseFailure" => shared::after_tool(&mut fields, action),
        "Stop" => Happening::Stop(turn_end(&mut fields)),
        "SubagentStart" if !is_compaction => Happening::SubagentStart,
        "SubagentStop" if !is_compaction => Happening::SubagentStop(turn_end(&mut fields)),
        "TaskCreated" => Happening::TaskCreated(task(&mut fields)),
        "TaskCompleted" => {
            // TaskUpdate's event is the one that leaves out the permission mode.
            let at_turn_end = fields.has("permission_mode") && agent.as_ref().is_some_and(|agent| agent.is_teammate);
            Happening::TaskCompleted { task: task(&mut fields), at_turn_end }
        }
        "TeammateIdle" => Happening::TeammateIdle,
        "ConfigChange" => Happening::SettingsChanged(fields.paths(&["file_path"]).pop()?),
        "SessionEnd" => Happening::SessionEnd,
        _ => return None,
    };
    Some(shared::event(Host::Claude, fields, agent, what))
}

/// A teammate's type is its name, and its id is `a`, that name, a hyphen and a random part.
fn agent(fields: &mut Fields) -> Option<Agent> {
    let subagent = shared::subagent(fields);
    if let Some(name) = fields.take("teammate_name").filter(|name| !name.is_empty()) {
        return Some(Agent { id: subagent.map_or_else(|| name.clone(), |agent| agent.id), name, is_teammate: true });
    }
    let agent = subagent?;
    let named_in_id =
        agent.id.strip_prefix('a').and_then(|id| id.rsplit_once('-')).is_some_and(|id| id.0 == agent.name);
    let tasks = fields.get("background_tasks").and_then(|tasks| tasks.as_array()).map_or(&[][..], Vec::as_slice);
    let is_listed = tasks.iter().any(|task| task["type"] == "teammate" && task["description"] == agent.name)
        && !tasks.iter().any(|task| task["type"] == "subagent" && task["id"] == agent.id);
    Some(Agent { is_teammate: named_in_id || is_listed, ..agent })
}

fn prompt(text: String, inside_agent: bool) -> Option<Happening> {
    let start = text.trim_start();
    // Our own commands start no turn, so they must not look like the start of one.
    if start.strip_prefix('/').and_then(|line| slash_command(line.split_whitespace().next()?)).is_some() {
        return None;
    }
    let from_person = !inside_agent && !SYNTHETIC_PROMPTS.iter().any(|opening| start.starts_with(opening));
    Some(Happening::Prompt { text, from_person })
}

fn slash_command(full_name: &str) -> Option<&str> {
    full_name.strip_prefix("donegate:").filter(|name| SLASH_COMMANDS.contains(name))
}

fn turn_end(fields: &mut Fields) -> TurnEnd {
    let mut end = shared::turn_end(fields, "last_assistant_message");
    for mut task in fields.objects("background_tasks") {
        let is_teammate = task.is("type", "teammate");
        let is_agent = is_teammate || task.is("type", "subagent") || task.is("type", "workflow");
        if is_agent && (task.is("status", "running") || task.is("status", "pending") || !task.has("status")) {
            end.running.extend(task.take("id"));
            // Subagents of one type share a name. A teammate's id here is not its agent id.
            end.running.extend(task.take("description").filter(|_| is_teammate));
        }
    }
    end
}

fn task(fields: &mut Fields) -> Task {
    Task {
        id: fields.text("task_id"),
        subject: fields.text("task_subject"),
        description: fields.text("task_description"),
    }
}

fn action(tool: &str, arguments: &mut Fields) -> Option<Action> {
    match tool {
        "Bash" | "Monitor" => shared::shell(arguments, tool == "Monitor" || arguments.flag("run_in_background")),
        "Read" => shared::read(arguments),
        "Grep" => shared::search(arguments),
        "Write" => shared::write(arguments),
        "Edit" | "MultiEdit" => shared::replace(arguments),
        "NotebookEdit" => shared::edit(arguments, |_| Rewrite::Unknown),
        // The client copies the plan file's text into the arguments, for the lead and teammates alike.
        "ExitPlanMode" => arguments.take("plan").map(Action::Plan),
        "TaskUpdate" if arguments.is("status", "deleted") => arguments.take("taskId").map(Action::DeleteTask),
        "TaskUpdate" if arguments.has("owner") || arguments.is("status", "in_progress") => {
            arguments.take("taskId").map(|id| Action::AssignTask { id, owner: arguments.take("owner") })
        }
        _ => None,
    }
}

pub fn reply(what: &Happening, name: &str, answer: Answer) -> Reply {
    let mut output = shared::remarks(name, &answer);
    let is_tool_call = matches!(what, Happening::BeforeTool(_));
    let reason = match &answer.ruling {
        _ if matches!(what, Happening::SlashCommand { .. }) => return command_result(name, answer),
        Ruling::Pass => return shared::print(&output),
        Ruling::Ask(question) if is_tool_call => {
            shared::permission(&mut output, "ask", question);
            return shared::print(&output);
        }
        Ruling::Block(reason) | Ruling::Ask(reason) | Ruling::BlockAndStop(reason) => reason,
    };
    if is_tool_call {
        shared::permission(&mut output, "deny", reason);
    } else {
        shared::block(&mut output, reason);
    }
    if matches!(answer.ruling, Ruling::BlockAndStop(_)) {
        output["continue"] = false.into();
        output["stopReason"] = reason.as_str().into();
    }
    // Each way to block fails in some case, such as a shell profile that prints, so all three are used.
    Reply { stderr: format!("{reason}\n"), exit_code: 2, ..shared::print(&output) }
}

/// Blocking the expansion shows the result to the person, and costs no model turn.
fn command_result(name: &str, answer: Answer) -> Reply {
    let result = match (answer.ruling, answer.to_person) {
        (Ruling::Block(text) | Ruling::Ask(text) | Ruling::BlockAndStop(text), _) | (Ruling::Pass, Some(text)) => text,
        (Ruling::Pass, None) => return Reply::default(),
    };
    let mut output = serde_json::json!({});
    shared::block(&mut output, &result);
    *shared::specific(&mut output, name, "suppressOriginalPrompt") = true.into();
    shared::print(&output)
}
