//! The Chat Completions API, as OpenAI and the servers that copy it speak it.

use serde_json::{Value, json};

use super::api::Api;
use super::{Failure, Question, Reply};

pub(super) const API: Api = Api {
    default_url: "https://api.openai.com/v1",
    default_key_env: "OPENAI_API_KEY",
    path: "/chat/completions",
    headers,
    request,
    schema_field: "response_format",
    reply,
};

fn headers(key: Option<&str>) -> Vec<(&'static str, String)> {
    key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
}

// No token limit and no temperature: reasoning models reject `max_tokens` and `temperature`,
// and not every server knows `max_completion_tokens`.
fn request(model: &str, question: &Question) -> Value {
    json!({
        "model": model,
        "messages": [
            {"role": "system", "content": question.instructions},
            {"role": "user", "content": question.material},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "verdict", "strict": true, "schema": question.schema},
        },
    })
}

fn reply(body: &Value) -> Reply {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let text = match (choice["finish_reason"].as_str(), refusal) {
        (_, Some(refusal)) => Err(Failure::declined(refusal)),
        (Some("length"), _) => Err(Failure::cut_off()),
        (Some("content_filter"), _) => Err(Failure::declined("content filter")),
        (Some("error"), _) => Err(Failure::malformed("the server failed part of the way through")),
        _ => {
            let list = |field: &str| message[field].as_array().into_iter().flatten();
            let parts = list("content").map(|part| &part["text"]);
            let calls = list("tool_calls").map(|call| &call["function"]["arguments"]);
            Ok([&message["content"]].into_iter().chain(parts).chain(calls).filter_map(Value::as_str).collect())
        }
    };
    let tokens = |field: &str| body["usage"][field].as_u64().unwrap_or(0);
    Reply { text, input_tokens: tokens("prompt_tokens"), output_tokens: tokens("completion_tokens") }
}
