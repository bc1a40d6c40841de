//! `donegate.toml` as validated types. The doc comments are the JSON Schema's and the reference's text.

mod check;
mod compare;
mod globs;
mod parse;
mod schema;
mod validate;
mod values;

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use check::{Check, Coverage, Kind, Lens, Moment, Review, Screenshot, Tier};
pub use globs::Globs;
pub use schema::schema;
pub use values::{Pattern, Timeout, Viewport};

use crate::host::Host;

pub const FILE_NAME: &str = "donegate.toml";

/// A project's Definition of Done.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "donegate.toml")]
pub struct Config {
    pub gate: Gate,
    /// The checks, by name.
    #[serde(rename = "check")]
    pub checks: IndexMap<String, Check>,
    /// In tiered mode, the rules that choose a tier. Of those that match, the highest wins; with none, normal.
    #[serde(rename = "tier")]
    pub tiers: Vec<TierRule>,
    pub idle: Option<Idle>,
    pub protect: Protect,
    pub judge: Judge,
    pub cache: Option<SharedCache>,
}

/// How the gate decides.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gate {
    /// How checks are chosen and what is forgiven.
    pub mode: Mode,
    /// After this many blocks in a row with nothing mended, the turn ends as FAILED.
    pub max_stalls: u32,
    /// Whether each gate looks for skipped, weakened and special-cased tests.
    pub integrity: bool,
}

impl Default for Gate {
    fn default() -> Self {
        Self { mode: Mode::Standard, max_stalls: 3, integrity: true }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Mode {
    Standard,
    Strict,
    Tiered,
    Progressive,
}

/// A rule matches when its `tasks` or its `paths` do.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TierRule {
    /// A regular expression on the task's subject or, outside a task, on the prompt.
    pub tasks: Option<Pattern>,
    /// Matches when one of these files changed.
    pub paths: Option<Globs>,
    /// The tier to run.
    #[serde(rename = "use")]
    pub tier: Tier,
}

/// What happens when a teammate goes idle green.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Idle {
    /// A command, run once per green tree state. `{report}` stands for the teammate's summary file, `{teammate}` for its name.
    pub run: String,
}

/// Rules with no exceptions, enforced before each tool call.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Protect {
    /// Files that the agent may not change.
    pub no_edit: Globs,
    /// Files that the agent may not read. Secrets in them are masked in all output.
    pub no_read: Globs,
    /// Commands that the agent may not run, with their flags in any order.
    pub no_run: Vec<String>,
    /// Commands that may rewrite `no_edit` files, each with the globs that it writes: `{ "make gen" = ["src/gen/**"] }`.
    pub generators: BTreeMap<String, Globs>,
}

/// The model that judges goals and reviews.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Judge {
    /// `host` is the agent's own CLI, headless and read-only; `openai` is any Chat Completions server.
    pub provider: Provider,
    /// With the `host` provider, the CLI to ask. Default: the agent's own, or outside a session the first one installed.
    pub host: Option<Host>,
    /// The model's name.
    pub model: Option<String>,
    /// The API's base, ending in `/v1`.
    pub url: Option<String>,
    /// The environment variable that holds the API key.
    pub key_env: Option<String>,
    /// How long one answer may take. Default: "5m".
    pub timeout: Option<Timeout>,
    /// The most calls in one session. Default: 50.
    pub max_calls: Option<u32>,
    /// The most bytes of diff in one question; a larger change is split. Default: 120000.
    pub max_diff_bytes: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Provider {
    #[default]
    Host,
    Anthropic,
    OpenAi,
}

/// A cache of results that machines share.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SharedCache {
    /// `https://host/folder` for plain GET and PUT, or `s3://bucket/folder` with the usual `AWS_*` variables.
    pub url: String,
    /// For S3 other than Amazon's, the service's URL.
    pub endpoint: Option<String>,
    /// The S3 region. Default: `AWS_REGION`, or us-east-1.
    pub region: Option<String>,
    /// For HTTP, the environment variable that holds a bearer token.
    pub token_env: Option<String>,
    /// Who stores results: `ci` means runs outside an agent's session with `CI` set.
    #[serde(default)]
    pub write: CacheWriters,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum CacheWriters {
    #[default]
    Ci,
    Always,
    Never,
}
