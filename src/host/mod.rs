//! One adapter per agent client: payload to [`Event`], [`Answer`] to reply. No policy.

mod event;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use event::*;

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
