//! The Anthropic Messages API.

use serde_json::{Value, json};

use super::api::Api;
use super::{Failure, Question, Reply};

/// Thinking counts against it. Much more would call for streaming.
const MAX_TOKENS: u32 = 16_000;

pub(super) const API: Api = Api {
    default_url: "https://api.anthropic.com/v1",
    default_key_env: "ANTHROPIC_API_KEY",
    path: "/messages",
    headers,
    request,
    schema_field: "output_config",
    reply,
};

fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
    let version = ("anthropic-version", "2023-06-01".to_owned());
    [version].into_iter().chain(key.map(|key| ("x-api-key", key.to_owned()))).collect()
}

fn request(model: &str, question: &Question) -> Value {
    json!({
        "model": model,
        "max_tokens": MAX_TOKENS,
        "system": question.instructions,
        "messages": [{"role": "user", "content": question.material}],
        "output_config": {"format": {"type": "json_schema", "schema": question.schema}},
    })
}

fn reply(body: &Value) -> Reply {
    let block_text = |block: &Value| match block["type"].as_str()? {
        "text" => block["text"].as_str().map(String::from),
        "tool_use" => Some(block["input"].to_string()),
        _ => None,
    };
    let text = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Err(Failure::cut_off()),
        Some("refusal") => Err(Failure::declined(body["stop_details"]["explanation"].as_str().unwrap_or("refusal"))),
        Some("schema_enforcement_failed") => Err(Failure::malformed("it does not fit the schema")),
        _ => Ok(body["content"].as_array().into_iter().flatten().filter_map(block_text).collect()),
    };
    with_usage(text, &body["usage"])
}

/// Claude Code reports usage in the API's own shape, where cached input is counted apart.
pub(super) fn with_usage(text: Result<String, Failure>, usage: &Value) -> Reply {
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input_tokens = inputs.iter().filter_map(|field| usage[field].as_u64()).fold(0, u64::saturating_add);
    Reply { text, input_tokens, output_tokens: usage["output_tokens"].as_u64().unwrap_or(0) }
}
