//! The providers: what is sent, and what each kind of reply comes to.

use std::time::Duration;

use serde_json::{Value, json};

use crate::model::{Model, Response, answer};
use crate::project::Project;

const KEY: &str = "k3y-for-the-l00pback-mock";

/// A changed project whose one check is a review.
fn reviewed(judge: &str) -> Project {
    let config = format!("[check.review]\nreview = {{}}\n{judge}");
    let project = Project::with(&[("donegate.toml", &config), ("app.py", "x = 1\n")]).env("JUDGE_KEY", KEY);
    project.start_session();
    project.write("app.py", "x = 2\n");
    project
}

fn no_gaps() -> Value {
    answer(&[], &[])
}

fn message(content: Value, stop_reason: &str) -> Response {
    let usage = json!({"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 10});
    Response::new(200, json!({"type": "message", "content": content, "stop_reason": stop_reason, "usage": usage}))
}

fn error(status: u16, kind: &str, message: &str) -> Response {
    Response::new(status, json!({"type": "error", "error": {"type": kind, "message": message}}))
}

fn usage(project: &Project) -> Value {
    project.run("check --format json").json()["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == "review")
        .unwrap()["usage"]
        .clone()
}

#[test]
fn openai_gets_a_strict_schema_and_a_bearer_key() {
    let model = Model::answering(&[no_gaps()]);
    let project = reviewed(&(model.config("openai") + "key_env = \"JUDGE_KEY\""));
    assert_eq!(usage(&project), json!({"calls": 1, "input_tokens": 100, "output_tokens": 10}));
    let request = &model.requests()[0];
    assert!(request.head.starts_with("post /v1/chat/completions ") && request.head.contains(&format!("bearer {KEY}")));
    assert_eq!(request.body["response_format"]["json_schema"]["strict"], true);
}

#[test]
fn anthropic_gets_its_version_its_key_and_a_schema() {
    let content =
        json!([{"type": "thinking", "thinking": "{\"gaps\": 1}"}, {"type": "text", "text": no_gaps().to_string()}]);
    let model = Model::scripted(vec![message(content, "end_turn")]);
    let project = reviewed(&(model.config("anthropic") + "key_env = \"JUDGE_KEY\""));
    assert_eq!(usage(&project), json!({"calls": 1, "input_tokens": 100, "output_tokens": 10}));
    project.run("check").exits(0, "");
    let request = &model.requests()[0];
    assert!(request.head.starts_with("post /v1/messages ") && request.head.contains("anthropic-version: 2023-06-01"));
    assert!(request.head.contains(&format!("x-api-key: {KEY}")) && request.body["max_tokens"].is_u64());
    assert_eq!(request.body["output_config"]["format"]["type"], "json_schema");
}

#[test]
fn a_vendors_key_is_not_sent_to_another_server_unasked() {
    let model = Model::answering(&[no_gaps()]);
    reviewed(&model.config("openai")).env("OPENAI_API_KEY", KEY).run("review").exits(0, "");
    assert!(!model.requests()[0].head.contains(KEY));
}

#[test]
fn an_answer_may_come_in_any_wrapping() {
    let call =
        json!({"content": null, "tool_calls": [{"function": {"name": "verdict", "arguments": no_gaps().to_string()}}]});
    for (provider, response) in [
        ("openai", Response::says(format!("Here you are:\n```json\n{}\n```", no_gaps()))),
        ("openai", Response::chat(call, "tool_calls")),
        ("anthropic", message(json!([{"type": "tool_use", "name": "verdict", "input": no_gaps()}]), "tool_use")),
    ] {
        reviewed(&Model::scripted(vec![response]).config(provider)).run("review").exits(0, "");
    }
}

#[test]
fn a_reply_that_is_no_verdict_is_unverified_and_is_not_retried() {
    let whole = json!([{"type": "text", "text": no_gaps().to_string()}]);
    let quota = json!({"error": {"message": "You exceeded your quota", "code": "insufficient_quota"}});
    for (provider, response, why) in [
        ("openai", Response::says("Looks good to me."), "malformed"),
        ("openai", Response::says("{}"), "lacks `gaps`"),
        ("openai", Response::says(json!({"gaps": [{"message": "x"}], "need_files": []})), "malformed"),
        ("openai", Response::new(200, "<html>"), "did not answer in JSON"),
        ("openai", Response::new(200, json!({"error": {"message": "upstream died"}})), "upstream died"),
        ("openai", Response::chat(json!({"content": no_gaps().to_string()}), "length"), "cut off"),
        ("openai", Response::chat(json!({"content": null, "refusal": "I cannot."}), "stop"), "refused to answer"),
        ("openai", Response::chat(json!({"content": ""}), "content_filter"), "content filter"),
        ("openai", Response::new(429, quota), "credit"),
        ("openai", error(500, "server_error", "no").header("x-should-retry: false"), "HTTP 500"),
        ("anthropic", message(whole.clone(), "max_tokens"), "cut off"),
        ("anthropic", message(whole.clone(), "model_context_window_exceeded"), "cut off"),
        ("anthropic", message(whole.clone(), "schema_enforcement_failed"), "malformed"),
        ("anthropic", message(whole, "refusal"), "refused to answer"),
        ("anthropic", error(400, "invalid_request_error", "prompt is too long: 9 > 8"), "max_diff_bytes"),
        ("anthropic", error(413, "request_too_large", "big"), "max_diff_bytes"),
        ("anthropic", error(404, "not_found_error", "model: mock"), "`model`"),
        ("anthropic", error(429, "rate_limit_error", "slow down").header("Retry-After: 3600"), "try again later"),
    ] {
        let model = Model::scripted(vec![response]);
        reviewed(&model.config(provider)).run("review").exits(3, why);
        assert_eq!(model.calls(), 1, "{why}");
    }
}

#[test]
fn a_refused_key_is_named_and_never_shown() {
    let model = Model::scripted(vec![error(401, "authentication_error", &format!("bad key {KEY}"))]);
    let ran = reviewed(&(model.config("anthropic") + "key_env = \"JUDGE_KEY\"")).run("review");
    assert!(!ran.exits(3, "check JUDGE_KEY").to_string().contains(KEY));
    reviewed(&(model.config("anthropic") + "key_env = \"ABSENT\"")).run("review").exits(3, "ABSENT is not set");
    assert_eq!(model.calls(), 1);
}

#[test]
fn a_busy_server_gets_three_tries_and_its_outage_is_not_remembered() {
    let busy = |status| error(status, "overloaded_error", "Overloaded").header("Retry-After: 0");
    let model = Model::scripted(vec![busy(429), busy(503), busy(529), busy(500), Response::says(no_gaps())]);
    let project = reviewed(&model.config("openai"));
    project.run("review").exits(3, "HTTP 529 (Overloaded)");
    assert_eq!(model.calls(), 3);
    project.run("review").exits(0, "");
}

#[test]
fn a_server_without_schemas_is_asked_again_without_one() {
    let refusal = error(400, "invalid_request_error", "This response_format type is unavailable");
    let model = Model::scripted(vec![refusal, Response::says(no_gaps())]);
    reviewed(&model.config("openai")).run("review").exits(0, "");
    assert!(model.requests()[1].body["response_format"].is_null() && model.saw(1).contains("need_files"));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Model::answering(&[no_gaps()]);
    let model = Model::scripted(vec![Response::new(302, "").header(&format!("Location: {}", elsewhere.url))]);
    reviewed(&(model.config("anthropic") + "key_env = \"JUDGE_KEY\"")).run("review").exits(3, "redirects");
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn a_silent_server_times_out() {
    let model = Model::serve(|_, _| {
        loop {
            std::thread::park();
        }
    });
    reviewed(&(model.config("openai") + "timeout = \"300ms\"")).run("review").exits(3, "timed out");
}

#[test]
fn callers_at_the_same_moment_share_one_call() {
    let model = Model::serve(|_, _| {
        std::thread::sleep(Duration::from_millis(300));
        Response::says(no_gaps())
    });
    let project = reviewed(&model.config("openai"));
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| assert_eq!(project.run("review").code, 0)))));
    assert_eq!(model.calls(), 1);
}

#[test]
fn a_malformed_answer_is_paid_for_once_per_tree_state() {
    let model = Model::scripted(vec![Response::says("Fine.")]);
    let project = reviewed(&model.config("openai"));
    project.stop().blocks_with("malformed");
    project.stop().tells_person("UNVERIFIED");
    assert_eq!(model.calls(), 1);
}

#[test]
fn a_session_has_a_cap_on_calls() {
    let model = Model::answering(&[no_gaps()]);
    let project = reviewed(&(model.config("openai") + "max_calls = 2"));
    for value in [3, 4] {
        assert!(project.stop().block().is_none());
        project.write("app.py", &format!("x = {value}\n"));
    }
    project.stop().blocks_with("max_calls");
    assert_eq!(model.calls(), 2);
}

#[test]
fn the_default_judge_is_the_agents_cli_in_an_empty_folder_with_our_hooks_off() {
    let project = reviewed("");
    project.run("review").exits(3, "no judge is on PATH");
    let result = json!({"type": "result", "is_error": false, "structured_output": no_gaps()});
    let script = format!(
        "#!/bin/sh\n{{ echo \"mark=$DONEGATE_JUDGE files=$(ls -A).\"; cat; }} > \"$HOME/seen\"\necho '{result}'\n"
    );
    project.write("../bin/claude", &script);
    assert!(project.stop().block().is_none());
    let seen = project.read("../home/seen");
    assert!(seen.starts_with("mark=1 files=.") && seen.contains("+1| x = 2"), "{seen}");
}

#[test]
fn a_cli_that_fails_is_unverified_with_its_own_words() {
    let project = reviewed("");
    let result = json!({"type": "result", "is_error": true, "result": "Not logged in"});
    project.write("../bin/claude", &format!("#!/bin/sh\necho '{result}'\nexit 1\n"));
    project.run("review").exits(3, "Not logged in");
}
