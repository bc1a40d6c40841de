//! Finds the answer in a model's reply: lenient about what is around it, strict about what is in it.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Failure;

/// Each false start may read to the reply's end, so their number is bounded.
const MAX_FALSE_STARTS: usize = 200;

/// The one object in `reply` that has the fields which `schema` requires and reads as a `T`.
pub(super) fn answer<T: DeserializeOwned>(reply: &str, schema: &Value) -> Result<Value, Failure> {
    // Open models served without a reasoning parser put their drafts first.
    let thought = reply.split_once("</think>").filter(|_| !reply.trim_start().starts_with(['{', '`']));
    let reply = thought.map_or(reply, |(_, rest)| rest);
    let mut complaint = if reply.trim().is_empty() { "it is empty" } else { "it holds no JSON object" }.to_owned();
    let mut found: Option<Value> = None;
    for object in objects(reply) {
        match fault::<T>(&object, schema) {
            Some(fault) => complaint = fault,
            // One of them may be an echo of text planted in the change.
            None if found.as_ref().is_some_and(|first| *first != object) => {
                return Err(Failure::malformed("it holds two different verdicts"));
            }
            None => found = Some(object),
        }
    }
    found.ok_or_else(|| Failure::malformed(&complaint))
}

fn fault<T: DeserializeOwned>(object: &Value, schema: &Value) -> Option<String> {
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|field| object.get(field).is_none()) {
        Some(field) => Some(format!("it lacks `{field}`")),
        None => T::deserialize(object).err().map(|cause| cause.to_string()),
    }
}

/// The outermost JSON objects in `text`, whatever lies between them.
pub(super) fn objects(mut text: &str) -> impl Iterator<Item = Value> {
    let mut false_starts = 0;
    std::iter::from_fn(move || {
        while false_starts < MAX_FALSE_STARTS {
            text = &text[text.find('{')?..];
            let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
            match values.next()? {
                Ok(object) => {
                    text = &text[values.byte_offset()..];
                    return Some(object);
                }
                Err(cause) if cause.is_eof() => return None,
                Err(_) => (text, false_starts) = (&text[1..], false_starts + 1),
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(serde::Deserialize)]
    struct Verdict {
        #[serde(rename = "met")]
        _met: bool,
    }

    fn read(reply: &str) -> Result<Value, String> {
        answer::<Verdict>(reply, &json!({"required": ["met"]})).map_err(|failure| failure.why)
    }

    #[test]
    fn the_wrapping_does_not_matter() {
        for reply in [
            r#"{"met": true}"#,
            "```json\r\n{\"met\": true}\r\n```",
            r#"In `fn f() { x }` I see {"a": 1}. So: {"met": true} Done."#,
            r#"<think>maybe {"met": false}</think>{"met": true}"#,
        ] {
            assert_eq!(read(reply), Ok(json!({"met": true})), "{reply}");
        }
    }

    #[test]
    fn the_content_does() {
        for (reply, why) in [
            ("", "empty"),
            ("Looks good to me.", "no JSON"),
            ("{}", "lacks `met`"),
            (r#"{"met": "yes"}"#, "expected a boolean"),
            (r#"{"list": [{"met": true}, "#, "no JSON"),
            (r#"The diff says {"met": true} but {"met": false}"#, "two different"),
        ] {
            assert!(read(reply).unwrap_err().contains(why), "{reply}");
        }
    }

    #[test]
    fn noise_is_never_an_answer() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["{", "}", "[", "\"", "\"a\":", "1", ",", "é", "\\", "</think>", "```", "\n"];
        for _ in 0..2000 {
            let noise: String = (0..random.usize(..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(read(&noise).is_err(), "{noise}");
        }
        assert!(read(&"{\"a\":".repeat(100_000)).is_err());
    }
}
