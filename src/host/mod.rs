//! One adapter per agent client: payload to [`Event`], [`Answer`] to reply, and the entries that its
//! settings need. No policy.

mod claude;
mod codex;
mod copilot;
mod event;
mod fields;
mod gemini;
pub(crate) mod patch;
mod shared;
mod wiring;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use fields::Fields;

pub use claude::COMMAND_FOLDER;
pub use event::*;
pub use wiring::{Elsewhere, Hook, Layout, Role, Wiring};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Host {
    #[default]
    Claude,
    Codex,
    Gemini,
    Copilot,
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot];

    /// By the value of `--host`, which is also the client's program.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.wiring().name == name)
    }

    pub fn wiring(self) -> &'static Wiring {
        match self {
            Self::Claude => &claude::WIRING,
            Self::Codex => &codex::WIRING,
            Self::Gemini => &gemini::WIRING,
            Self::Copilot => &copilot::WIRING,
        }
    }

    /// Output that shows `text` to the person and rules on nothing, at any event.
    pub fn notice(self, text: &str) -> serde_json::Value {
        match self {
            Self::Copilot => copilot::notice(text),
            _ => serde_json::json!({"systemMessage": text}),
        }
    }
}

/// An event, with what is needed to answer it in the caller's own words.
#[derive(Debug, Clone)]
pub struct Incoming {
    pub event: Event,
    /// The event's name in the payload. Copilot's own dialect has none.
    name: Option<String>,
}

/// Reads a hook's payload. `named` is the host whose settings started us, which another client may
/// have borrowed. `None` is an event to pass in silence.
pub fn decode(named: Host, payload: &[u8]) -> Result<Option<Incoming>> {
    let mut fields = Fields::parse(payload)?;
    // Cursor runs Claude Code's entries, but its tools' arguments are not documented.
    if fields.has("cursor_version") {
        return Ok(None);
    }
    let name = fields.take("hook_event_name");
    let event = match (caller(named, name.as_deref(), &fields), name.as_deref()) {
        (Host::Copilot, name) => copilot::decode(named, name, fields),
        (_, None) => return Err(fields::not_a_payload("it has no `hook_event_name`")),
        (Host::Claude, Some(name)) => claude::decode(name, fields),
        (Host::Codex, Some(name)) => codex::decode(name, fields),
        (Host::Gemini, Some(name)) => gemini::decode(name, fields),
    };
    Ok(event.map(|event| Incoming { event, name }))
}

fn caller(named: Host, event_name: Option<&str>, fields: &Fields) -> Host {
    if named != Host::Claude || fields.has("prompt_id") {
        named
    } else if fields.has("turn_id") {
        Host::Codex
    } else if event_name.is_some_and(gemini::owns_event) {
        Host::Gemini
    } else if fields.has("sessionId") || (fields.has("timestamp") && !fields.has("permission_mode")) {
        Host::Copilot
    } else {
        Host::Claude
    }
}

impl Incoming {
    pub fn reply(&self, answer: &Answer) -> Reply {
        let mut answer = answer.clone();
        let context = answer.to_agent.take();
        match &mut answer.ruling {
            Ruling::Block(reason) | Ruling::BlockAndStop(reason) => {
                reason.extend(context.map(|text| format!("\n{text}")))
            }
            _ => answer.to_agent = context.filter(|_| self.carries_context()),
        }
        let (what, name) = (&self.event.what, self.name.as_deref());
        match self.event.host {
            Host::Claude => claude::reply(what, name.unwrap_or_default(), answer),
            Host::Codex => codex::reply(what, name.unwrap_or_default(), answer),
            Host::Gemini => gemini::reply(name.unwrap_or_default(), answer),
            Host::Copilot => copilot::reply(what, name, answer),
        }
    }

    /// Whether [`Answer::to_agent`] reaches the model here without a block. At a stop, hosts either
    /// drop context or take it for a block.
    pub fn carries_context(&self) -> bool {
        match self.event.what {
            Happening::SessionStart(_) | Happening::Prompt { .. } | Happening::AfterTool { .. } => true,
            Happening::BeforeTool(_) | Happening::SubagentStart => self.event.host == Host::Claude,
            _ => false,
        }
    }
}

/// Tells the person that an event could not be read, and lets it pass on every host.
pub fn unreadable(named: Host, why: &str) -> Reply {
    let notice = format!("donegate: UNVERIFIED, because the hook could not read this event: {why}");
    Reply { stdout: format!("{}\n", named.notice(&notice)), stderr: format!("{notice}\n"), exit_code: 0 }
}
