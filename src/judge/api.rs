//! What the two HTTP providers share: the key, the request, and what each status means.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use serde_json::Value;
use ureq::http::Response;

use super::{Failure, FailureKind, MAX_REPLY_BYTES, POLL, Question, Reply, gist};
use crate::{config, exec, http, text};

pub(super) struct Api {
    pub default_url: &'static str,
    pub default_key_env: &'static str,
    pub path: &'static str,
    pub headers: fn(key: Option<&str>) -> Vec<(&'static str, String)>,
    pub request: fn(model: &str, question: &Question) -> Value,
    /// The request's field that holds the schema.
    pub schema_field: &'static str,
    pub reply: fn(body: &Value) -> Reply,
}

pub(super) struct Endpoint<'a> {
    api: &'a Api,
    url: String,
    model: &'a str,
    key_env: Option<&'a str>,
    key: Option<String>,
}

impl<'a> Endpoint<'a> {
    pub fn new(api: &'a Api, settings: &'a config::Judge) -> Result<Self, Failure> {
        let base = settings.url.as_deref().unwrap_or(api.default_url).trim_end_matches('/');
        // The vendor's key goes to another server only when `key_env` says so.
        let key_env = settings.key_env.as_deref().or((base == api.default_url).then_some(api.default_key_env));
        let read_key = |name: &str| match std::env::var(name).unwrap_or_default().trim() {
            "" => Err(Failure::refused(format!("the judge has no key: {name} is not set; export it"))),
            key if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(Failure::refused(format!("{name} holds characters that no key has; export the key alone")))
            }
            key => Ok(key.to_owned()),
        };
        let url = format!("{}{}", base.trim_end_matches(api.path), api.path);
        let model = settings.model.as_deref().unwrap_or_default();
        Ok(Self { api, url, model, key_env, key: key_env.map(read_key).transpose()? })
    }

    pub fn ask(&self, question: &Question, with_schema: bool, deadline: Instant) -> Result<Reply, Failure> {
        let mut request = (self.api.request)(self.model, question);
        if let Some(fields) = request.as_object_mut().filter(|_| !with_schema) {
            fields.remove(self.api.schema_field);
        }
        let response = self.post(request.to_string(), deadline)?;
        let body = text::decode(response.body());
        match serde_json::from_str::<Value>(&body) {
            Ok(json) if response.status().is_success() && json["error"].is_null() => Ok((self.api.reply)(&json)),
            Err(_) if response.status().is_success() => Err(Failure::wasted(format!(
                "{} did not answer in JSON; check that `url` under [judge] is the API's base, ending in /v1",
                http::server_name(&self.url)
            ))),
            json => Err(self.explain(&response, &json.unwrap_or_else(|_| body.as_ref().into()))),
        }
    }

    /// On a thread of its own, since a blocked read would not notice a signal to stop.
    fn post(&self, body: String, deadline: Instant) -> Result<Response<Vec<u8>>, Failure> {
        let agent = http::agent(&self.url, deadline.saturating_duration_since(Instant::now()));
        let mut request = agent.post(&self.url).content_type("application/json");
        for (name, value) in (self.api.headers)(self.key.as_deref()) {
            request = request.header(name, value);
        }
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let response = request.send(body).and_then(|response| {
                let (head, body) = response.into_parts();
                Ok(Response::from_parts(head, body.into_with_config().limit(MAX_REPLY_BYTES as u64).read_to_vec()?))
            });
            drop(sender.send(response));
        });
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(response) => return response.map_err(|cause| self.unreachable(&cause)),
                Err(RecvTimeoutError::Timeout) if !exec::interrupted() => {}
                Err(_) => return Err(Failure::interrupted()),
            }
        }
    }

    fn unreachable(&self, cause: &ureq::Error) -> Failure {
        let kind = match cause {
            ureq::Error::Timeout(_) => return Failure::timed_out(),
            ureq::Error::BodyExceedsLimit(_) => return Failure::malformed("it is over the limit of 8 MiB"),
            ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_) => FailureKind::Passing(None),
            _ => FailureKind::Refused,
        };
        let server = http::server_name(&self.url);
        let why = format!("cannot reach the judge at {server} ({cause}); check the server and `url` under [judge]");
        Failure { why, kind }
    }

    fn explain(&self, response: &Response<Vec<u8>>, body: &Value) -> Failure {
        let error = &body["error"];
        let said =
            [&error["message"], error, &body["message"], &body["detail"], body].into_iter().find_map(Value::as_str);
        let said = said.unwrap_or("no reason given");
        let said = gist(&self.key.as_ref().map_or(said.to_owned(), |key| said.replace(key, "[key]")));
        let words = format!("{said} {} {} {}", error["type"], error["code"], error["param"]).to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let status = response.status().as_u16();
        let may_retry = response.headers().get("x-should-retry").is_none_or(|advice| advice != "false");
        let key_advice = match self.key_env {
            Some(name) => format!("the key was refused, so check {name}"),
            None => "it wants a key, so name its variable in `key_env` under [judge]".to_owned(),
        };
        let (kind, advice) = match status {
            300..400 => {
                (FailureKind::Refused, "redirects are not followed, so set `url` under [judge] to the final address")
            }
            401 | 403 => (FailureKind::Refused, key_advice.as_str()),
            // OpenAI reports an empty account as 429, which no pause mends.
            _ if status == 402 || mentions(&["insufficient_quota", "credit balance"]) => {
                (FailureKind::Refused, "check the account's credit")
            }
            _ if status == 413 || mentions(&["context_length", "context length", "context_size", "too long"]) => {
                (FailureKind::Refused, "the question is too large for it, so lower `max_diff_bytes` under [judge]")
            }
            400 | 422 if mentions(&[self.api.schema_field, "json_schema", "output format"]) => {
                (FailureKind::NoSchemas, "choose a `model` with structured output under [judge]")
            }
            408 | 409 | 429 | 500.. if may_retry => {
                (FailureKind::Passing(http::retry_after(response.headers())), "try again later")
            }
            _ => (FailureKind::Refused, "check `url` and `model` under [judge]"),
        };
        let server = http::server_name(&self.url);
        Failure { why: format!("the judge at {server} answered HTTP {status} ({said}); {advice}"), kind }
    }
}
