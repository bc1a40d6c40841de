//! What the hosts spell alike, most of it after Claude Code.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::fields::Fields;
use super::{
    Action, Agent, Answer, Event, FileEdit, Happening, Host, Reply, Rewrite, Ruling, StartReason, ToolCall, TurnEnd,
};

const PATH_KEYS: [&str; 10] = [
    "file_path",
    "path",
    "paths",
    "notebook_path",
    "absolute_path",
    "relative_path",
    "filePath",
    "filepath",
    "pathInProject",
    "filename",
];

pub fn event(host: Host, mut fields: Fields, agent: Option<Agent>, what: Happening) -> Event {
    let session = fields.text("session_id");
    Event {
        host,
        session,
        cwd: working_folder(&mut fields),
        agent,
        planning: fields.is("permission_mode", "plan"),
        what,
    }
}

/// Hosts start a hook in the agent's folder, so ours will do where the payload names none.
fn working_folder(fields: &mut Fields) -> PathBuf {
    fields.paths(&["cwd"]).pop().or_else(|| std::env::current_dir().ok()).unwrap_or_default()
}

pub fn subagent(fields: &mut Fields) -> Option<Agent> {
    let id = fields.take("agent_id").filter(|id| !id.is_empty())?;
    Some(Agent { id, name: fields.text("agent_type"), is_teammate: false })
}

pub fn session_start(fields: &Fields) -> Happening {
    Happening::SessionStart(match fields.get("source").and_then(Value::as_str) {
        Some("resume" | "compact") => StartReason::Continued,
        Some("clear") => StartReason::Cleared,
        _ => StartReason::New,
    })
}

pub fn turn_end(fields: &mut Fields, message_key: &str) -> TurnEnd {
    TurnEnd {
        last_message: fields.text(message_key),
        after_block: fields.flag("stop_hook_active"),
        running: Vec::new(),
    }
}

/// A host's reading of one tool call, from the tool's name and arguments. `None` is a tool that it
/// does not know.
pub type ReadTool = fn(&str, &mut Fields) -> Option<Action>;

pub fn before_tool(fields: &mut Fields, read: ReadTool) -> Happening {
    Happening::BeforeTool(tool_call(fields, read))
}

pub fn after_tool(fields: &mut Fields, read: ReadTool) -> Happening {
    let duration_ms = fields.get("duration_ms").and_then(Value::as_f64).map(|ms| ms as u64);
    Happening::AfterTool { call: tool_call(fields, read), duration_ms }
}

fn tool_call(fields: &mut Fields, read: ReadTool) -> ToolCall {
    let tool = fields.text("tool_name");
    let input = if fields.has("tool_args") { "tool_args" } else { "tool_input" };
    let mut arguments = Fields::from(match fields.take_value(input) {
        // A bare text is either the arguments encoded twice, or a free-form tool's only one.
        Value::String(text) => serde_json::from_str(&text).unwrap_or_else(|_| json!({"command": text})),
        object => object,
    });
    let action = read(&tool, &mut arguments).or_else(|| server_file_tool(&tool, &mut arguments));
    ToolCall { id: fields.take("tool_use_id"), action: action.unwrap_or(Action::Other { tool }) }
}

pub fn read(arguments: &mut Fields) -> Option<Action> {
    Some(arguments.paths(&PATH_KEYS)).filter(|paths| !paths.is_empty()).map(Action::Read)
}

pub fn edit(arguments: &mut Fields, change: impl FnOnce(&mut Fields) -> Rewrite) -> Option<Action> {
    let path = arguments.paths(&PATH_KEYS).into_iter().next()?;
    Some(Action::Edit(vec![FileEdit { path, change: change(arguments) }]))
}

pub fn write(arguments: &mut Fields) -> Option<Action> {
    edit(arguments, |arguments| arguments.take_any(&["content", "file_text"]).map_or(Rewrite::Unknown, Rewrite::Whole))
}

/// One replacement, or a list of them under `edits`.
pub fn replace(arguments: &mut Fields) -> Option<Action> {
    fn pair(fields: &mut Fields) -> Option<(String, String)> {
        let old = fields.take_any(&["old_string", "old_str", "oldText"])?;
        Some((old, fields.take_any(&["new_string", "new_str", "newText"]).unwrap_or_default()))
    }
    edit(arguments, |arguments| {
        let pairs = match arguments.has("edits") {
            true => arguments.objects("edits").map(|mut edit| pair(&mut edit)).collect(),
            false => pair(arguments).map(|pair| vec![pair]),
        };
        pairs.map_or(Rewrite::Unknown, Rewrite::Replace)
    })
}

pub fn apply_patch(arguments: &mut Fields) -> Option<Action> {
    let edits = super::patch::edits(&arguments.take_any(&["command", "input", "patch"])?);
    (!edits.is_empty()).then_some(Action::Edit(edits))
}

pub fn search(arguments: &mut Fields) -> Option<Action> {
    let mut paths = arguments.paths(&["path", "paths", "dir_path"]);
    if paths.len() > 1 {
        return Some(Action::Read(paths));
    }
    let glob = arguments.take_any(&["glob", "include_pattern", "include"]);
    // A glob outranks the rules on ignored files.
    let glob = glob.or_else(|| arguments.flag("no_ignore").then(|| "**".into()));
    Some(Action::Search { path: paths.pop().unwrap_or_else(|| ".".into()), glob, pattern: arguments.take("pattern") })
}

pub fn shell(arguments: &mut Fields, background: bool) -> Option<Action> {
    let command = arguments.take_any(&["command", "cmd"])?;
    Some(Action::Shell { command, dir: arguments.paths(&["dir_path", "workdir"]).pop(), background })
}

/// An MCP server's tool whose name and arguments show that it works on local files.
fn server_file_tool(tool: &str, arguments: &mut Fields) -> Option<Action> {
    // A code host's `create_or_update_file` has a `path` too, but in a repository elsewhere.
    if ["owner", "repo", "repository", "project_id", "bucket", "url"].iter().any(|key| arguments.has(key)) {
        return None;
    }
    let name = tool.rsplit("__").next()?.to_ascii_lowercase();
    let says = |words: &[&str]| name.split(['_', '-']).any(|word| words.contains(&word));
    if !says(&["file", "files"]) {
        None
    } else if says(&["move", "rename"]) {
        let (from, to) = (arguments.take("source")?, arguments.take("destination")?);
        let ends = [(from, Rewrite::Delete), (to, Rewrite::Unknown)];
        Some(Action::Edit(ends.map(|(path, change)| FileEdit { path: path.into(), change }).into()))
    } else if says(&["delete", "remove"]) {
        edit(arguments, |_| Rewrite::Delete)
    } else if says(&["write", "create"]) {
        write(arguments)
    } else if says(&["edit", "replace", "update", "append", "patch"]) {
        replace(arguments)
    } else if says(&["read", "view", "contents", "text"]) {
        read(arguments)
    } else {
        None
    }
}

/// The parts of an answer that do not rule: context for the model and a notice for the person.
pub fn remarks(event_name: &str, answer: &Answer) -> Value {
    let mut output = json!({});
    if let Some(notice) = &answer.to_person {
        output["systemMessage"] = notice.as_str().into();
    }
    if let Some(context) = &answer.to_agent {
        *specific(&mut output, event_name, "additionalContext") = context.as_str().into();
    }
    output
}

pub fn specific<'a>(output: &'a mut Value, event_name: &str, key: &str) -> &'a mut Value {
    output["hookSpecificOutput"]["hookEventName"] = event_name.into();
    &mut output["hookSpecificOutput"][key]
}

pub fn block(output: &mut Value, reason: &str) {
    output["decision"] = "block".into();
    output["reason"] = reason.into();
}

/// `decision` is `deny` or `ask`. An `allow` would skip the host's own permission prompt.
pub fn permission(output: &mut Value, decision: &str, reason: &str) {
    *specific(output, "PreToolUse", "permissionDecision") = decision.into();
    *specific(output, "PreToolUse", "permissionDecisionReason") = reason.into();
}

/// The reason to refuse, on a host that can neither ask the person nor stop a teammate.
pub fn refusal(ruling: Ruling) -> Option<String> {
    match ruling {
        Ruling::Pass => None,
        Ruling::Block(reason) | Ruling::BlockAndStop(reason) => Some(reason),
        Ruling::Ask(question) => {
            Some(format!("{question}\nThis client cannot ask for approval: leave it to the user."))
        }
    }
}

/// `output` with exit code 0, or silence if it says nothing.
pub fn print(output: &Value) -> Reply {
    let stdout = if *output == json!({}) { String::new() } else { format!("{output}\n") };
    Reply { stdout, ..Reply::default() }
}
