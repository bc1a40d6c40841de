//! A payload's JSON, read leniently: a field that is absent, null or of another type has no value.

use std::fmt;
use std::path::PathBuf;

use regex::{Captures, Regex};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::text;

/// What a tool printed can run to megabytes and is never needed, so only its presence is kept.
const BULKY: [&str; 4] = ["tool_response", "tool_result", "toolResult", "error"];

/// One JSON object. Payloads have few keys, so a list is quicker than a map.
#[derive(Debug, Default)]
pub struct Fields(Vec<(String, Value)>);

pub fn not_a_payload(why: impl fmt::Display) -> Error {
    Error::usage(format!("standard input is not a hook's payload: {why}"))
        .hint("an agent client runs `donegate hook`; to run the checks yourself, use `donegate check`")
}

impl Fields {
    pub fn parse(payload: &[u8]) -> Result<Self> {
        let json = text::decode(payload);
        serde_json::from_str(&json)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&json)))
            .map_err(not_a_payload)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().rfind(|(name, value)| name == key && !value.is_null()).map(|(_, value)| value)
    }

    pub fn is(&self, key: &str, text: &str) -> bool {
        self.get(key).is_some_and(|value| value == text)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value == true)
    }

    pub fn take_value(&mut self, key: &str) -> Value {
        self.0.iter_mut().rfind(|(name, _)| name == key).map_or(Value::Null, |(_, value)| value.take())
    }

    /// Moves a text out, so that a file's content is never copied. A number counts as its digits.
    pub fn take(&mut self, key: &str) -> Option<String> {
        into_text(self.take_value(key))
    }

    pub fn take_any(&mut self, keys: &[&str]) -> Option<String> {
        keys.iter().find_map(|key| self.take(key))
    }

    pub fn text(&mut self, key: &str) -> String {
        self.take(key).unwrap_or_default()
    }

    /// The texts under each of `keys`, whether single or in a list.
    pub fn paths(&mut self, keys: &[&str]) -> Vec<PathBuf> {
        let values = keys.iter().flat_map(|key| into_list(self.take_value(key)));
        values.filter_map(into_text).filter(|path| !path.is_empty()).map(PathBuf::from).collect()
    }

    pub fn objects(&mut self, key: &str) -> impl Iterator<Item = Self> + use<> {
        into_list(self.take_value(key)).into_iter().map(Self::from)
    }

    /// Makes `parentAgentId` read as `parent_agent_id`.
    pub fn use_snake_case(&mut self) {
        for (name, _) in &mut self.0 {
            let letters = name.chars().flat_map(|c| c.is_ascii_uppercase().then_some('_').into_iter().chain([c]));
            *name = letters.collect::<String>().to_ascii_lowercase();
        }
    }
}

impl From<Value> for Fields {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(object) => Self(object.into_iter().collect()),
            _ => Self::default(),
        }
    }
}

fn into_text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn into_list(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

/// JavaScript clients escape half an emoji when they cut a text. Refusing that would skip the gate.
fn without_lone_surrogates(json: &str) -> String {
    let escapes = r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?<lone>\\u[dD][89a-fA-F]..)";
    let mend = |found: &Captures<'_>| found.name("lone").map_or(&found[0], |_| r"\ufffd").to_owned();
    Regex::new(escapes).expect("the pattern is valid").replace_all(json, mend).into_owned()
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let value = match BULKY.contains(&key.as_str()) {
                true => map.next_value().map(|IgnoredAny| Value::Bool(true))?,
                false => map.next_value()?,
            };
            self.0.push((key, value));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_is_replaced_and_nothing_else() {
        let mut fields = Fields::parse(br#"{"a": "\ud83d", "b": "\ud83d\ude00 \\ud83d \ude00"}"#).unwrap();
        assert_eq!((fields.text("a"), fields.text("b")), ("\u{fffd}".into(), "😀 \\ud83d \u{fffd}".into()));
    }

    #[test]
    fn a_tools_output_may_nest_to_any_depth() {
        let payload = format!(r#"{{"tool_response": {}{}, "a": 1}}"#, "[".repeat(100_000), "]".repeat(100_000));
        let mut fields = Fields::parse(payload.as_bytes()).unwrap();
        assert!(fields.has("tool_response"));
        assert_eq!(fields.text("a"), "1");
    }
}
