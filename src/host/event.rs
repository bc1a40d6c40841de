//! What a host tells us and what we answer, in terms that no host owns.

use std::path::PathBuf;

use super::Host;

#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Who really called, which is not always whose settings named us.
    pub host: Host,
    pub session: String,
    pub cwd: PathBuf,
    /// `None` is the main agent, the lead of a team.
    pub agent: Option<Agent>,
    /// The agent is in plan mode.
    pub planning: bool,
    pub what: Happening,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub id: String,
    /// A teammate's name, or a subagent's type.
    pub name: String,
    pub is_teammate: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Happening {
    SessionStart(StartReason),
    /// `from_person` is false for prompts that the host makes up, such as a task's notification.
    Prompt {
        text: String,
        from_person: bool,
    },
    /// The person typed one of our slash commands: `waive`, with its arguments.
    SlashCommand {
        name: String,
        arguments: String,
    },
    BeforeTool(ToolCall),
    /// Also after a call that failed.
    AfterTool {
        call: ToolCall,
        duration_ms: Option<u64>,
    },
    Stop(TurnEnd),
    SubagentStart,
    SubagentStop(TurnEnd),
    TaskCreated(Task),
    /// `at_turn_end`: the teammate only ended its turn, and the task stays open whatever we say.
    TaskCompleted {
        task: Task,
        at_turn_end: bool,
    },
    TeammateIdle,
    /// A settings file changed on disk, and the host asks whether to load it.
    SettingsChanged(PathBuf),
    SessionEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartReason {
    New,
    /// A resume or a compaction.
    Continued,
    /// The person cleared the conversation: a new id for the same work.
    Cleared,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TurnEnd {
    pub last_message: String,
    /// The host says that a hook blocked this turn before.
    pub after_block: bool,
    /// Subagents and teammates that are still at work, by id and by name. Shells are not listed.
    pub running: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub subject: String,
    pub description: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    /// Pairs the events before and after, where the host gives one.
    pub id: Option<String>,
    pub action: Action,
}

/// Paths are as the tool was given them: absolute, or relative to the event's `cwd`.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Read(Vec<PathBuf>),
    /// A search of the contents of the files under `path` whose names match `glob`.
    Search {
        path: PathBuf,
        glob: Option<String>,
        /// The regular expression, without which whole files are shown.
        pattern: Option<String>,
    },
    Edit(Vec<FileEdit>),
    /// `dir` is the call's own folder, where the tool has one.
    Shell {
        command: String,
        dir: Option<PathBuf>,
        background: bool,
    },
    /// A plan goes to the person, or to the lead, for approval.
    Plan(String),
    /// A task is dropped from the list.
    DeleteTask(String),
    /// A task is given to the agent of this name or, with none, taken up by the caller.
    AssignTask {
        id: String,
        owner: Option<String>,
    },
    /// Any other tool, such as an MCP server's, which may do anything.
    Other {
        tool: String,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct FileEdit {
    pub path: PathBuf,
    pub change: Rewrite,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Rewrite {
    Whole(String),
    /// Each `(old, new)` in turn.
    Replace(Vec<(String, String)>),
    Delete,
    Unknown,
}

/// The default lets the event pass in silence.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    pub ruling: Ruling,
    /// Context for the model that does not block.
    pub to_agent: Option<String>,
    /// A notice for the person that the model does not see.
    pub to_person: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Ruling {
    #[default]
    Pass,
    /// Refuse the tool call, or send the agent back, for this reason.
    Block(String),
    /// Put the tool call to the person. A host that cannot ask refuses.
    Ask(String),
    /// Keep the task open and end the teammate's loop.
    BlockAndStop(String),
}

/// An [`Answer`] as the hook process must give it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
}
