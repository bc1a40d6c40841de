//! An agent's own CLI as the judge: headless, without tools, in an empty folder.
//!
//! Read tools would let it see `no_read` files and unmasked secrets, and the project's folder
//! would bring the project's hooks and instructions, which the author can edit.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use super::{Failure, MAX_REPLY_BYTES, Question, Reply, anthropic, gist, unwrap};
use crate::exec::{Ending, Process, Stream};
use crate::host::Host;
use crate::text;

/// Set in the judge's environment. A hook that sees it stays silent.
pub const JUDGE_VARIABLE: &str = "DONEGATE_JUDGE";

const HARMLESS_AT: &str = "\u{ff20}";
const GEMINI_POLICY: &str = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 999\n";
/// Set as config values, since `--disable` fails on a feature that the installed version lacks.
const CODEX_FEATURES_OFF: &str =
    "hooks shell_tool unified_exec view_image apps plugins multi_agent browser_use computer_use image_generation goals";

pub(super) struct Client {
    host: Host,
    program: PathBuf,
}

impl Client {
    /// `wanted`, or else the first client that is installed.
    pub fn find(wanted: Option<Host>) -> Result<Self, Failure> {
        let hosts = if wanted.is_some() { wanted.as_slice() } else { &Host::ALL };
        let installed = |&host: &Host| Some(Self { host, program: which::which(host.wiring().name).ok()? });
        hosts.iter().find_map(installed).ok_or_else(|| {
            let names = text::list(hosts.iter().map(|host| format!("`{}`", host.wiring().name)), 4);
            Failure::refused(format!("no judge is on PATH ({names}); install one, or set `provider` under [judge]"))
        })
    }

    pub fn ask(&self, question: &Question, model: Option<&str>, deadline: Instant) -> Result<Reply, Failure> {
        let name = self.host.wiring().name;
        let cannot_start =
            |cause: std::io::Error| Failure::refused(format!("cannot start `{name}` as the judge: {cause}"));
        let folder = tempfile::Builder::new().prefix("donegate-judge-").tempdir().map_err(cannot_start)?;
        let process = self.process(question, model, folder.path()).map_err(cannot_start)?;
        let (mut out, mut err) = (Vec::new(), Vec::new());
        let ending = process.run(deadline, &mut |stream, bytes| {
            let kept = if stream == Stream::Out { &mut out } else { &mut err };
            kept.extend(&bytes[..bytes.len().min(MAX_REPLY_BYTES - kept.len())]);
        });
        let code = match ending.map_err(cannot_start)? {
            Ending::Exited(code) => code,
            Ending::TimedOut => return Err(Failure::timed_out()),
            Ending::Interrupted => return Err(Failure::interrupted()),
        };
        let (out, err) = (text::decode(&out), text::decode(&err));
        let events: Vec<Value> = unwrap::objects(&out).collect();
        let reply = match self.host {
            Host::Claude => claude_reply(&events),
            Host::Codex => codex_reply(&events),
            Host::Gemini => gemini_reply(&events),
            Host::Copilot => copilot_reply(&events),
        };
        reply.filter(|_| code == 0).ok_or_else(|| {
            let reported = events.iter().cloned().chain(unwrap::objects(&err)).filter_map(complaint).last();
            let error_line = err.lines().find(|line| line.to_lowercase().starts_with("error"));
            let last_line = || out.lines().chain(err.lines()).rfind(|line| !line.trim().is_empty());
            let said = reported.as_deref().or(error_line).or_else(last_line).unwrap_or("no output");
            let why = format!(
                "`{name}` gave no answer as the judge (exit {code}: {}); sign in to it, or set `provider` under [judge]",
                gist(said)
            );
            if code == 0 { Failure::wasted(why) } else { Failure::refused(why) }
        })
    }

    fn process(&self, question: &Question, model: Option<&str>, folder: &Path) -> std::io::Result<Process> {
        let mut process = Process::new(&self.program);
        let command = process.command.current_dir(folder).env("PWD", folder).env(JUDGE_VARIABLE, "1");
        let words = str::split_whitespace;
        let mut input = defuse_mentions(&question.material);
        match self.host {
            Host::Claude => {
                command.args(words("-p --safe-mode --setting-sources user --strict-mcp-config"));
                command.args(words("--permission-mode dontAsk --no-session-persistence --output-format json"));
                command.args(["--tools", "", "--system-prompt", &question.instructions]);
                command.arg("--json-schema").arg(question.schema.to_string());
            }
            Host::Codex => {
                fs::write(folder.join("schema.json"), question.schema.to_string())?;
                command.args(words("exec --sandbox read-only --ephemeral --skip-git-repo-check --json"));
                command.args(words("--output-schema schema.json -c approval_policy=never -c web_search=disabled"));
                command.args(words(CODEX_FEATURES_OFF).map(|feature| format!("--config=features.{feature}=false")));
            }
            Host::Gemini => {
                fs::write(folder.join("policy.toml"), GEMINI_POLICY)?;
                command.args(words("--skip-trust --output-format json --policy")).arg(folder.join("policy.toml"));
                command.args(["--prompt", "Answer as the instructions at the top say."]);
            }
            // An empty list of tools would mean all of them.
            Host::Copilot => {
                command.args(words("--available-tools none --disable-builtin-mcps --no-custom-instructions"));
                command.args(words("--output-format json"));
            }
        }
        command.args(model.into_iter().flat_map(|model| ["--model", model]));
        if self.host != Host::Claude {
            input = format!("{}\n\n{input}", question.instructions);
        }
        Ok(Process { input: Some(input.into_bytes()), split_streams: true, ..process })
    }
}

/// Clients attach the file that `@some/path` in a prompt names, with no tool call. A look-alike
/// takes the place of each `@` whose word could lead out of the empty folder.
fn defuse_mentions(material: &str) -> String {
    let defuse = |word: &str| match word.split_once('@') {
        Some((_, rest)) if rest.contains(['/', '\\', '~', '"', '\'']) || rest.contains("..") => {
            word.replace('@', HARMLESS_AT)
        }
        _ => word.to_owned(),
    };
    material.split_inclusive([' ', '\n']).map(defuse).collect()
}

/// A quote as it stood before it was sent to a client.
pub fn restore_mentions(quote: &str) -> String {
    quote.replace(HARMLESS_AT, "@")
}

fn complaint(event: Value) -> Option<String> {
    let said = match event["type"].as_str() {
        Some("result") if event["is_error"] == true => &event["result"],
        Some("session.error") => &event["data"]["message"],
        _ => &event["error"]["message"],
    };
    said.as_str().map(String::from)
}

fn last_of<'a>(events: &'a [Value], kind: &str) -> Option<&'a Value> {
    events.iter().rfind(|event| event["type"] == kind)
}

/// A model that never answers still gives exit 0 and `success`.
fn claude_reply(events: &[Value]) -> Option<Reply> {
    let result = events.last().filter(|result| result["is_error"] != true)?;
    let text = match &result["structured_output"] {
        Value::Null => result["result"].as_str()?.to_owned(),
        verdict => verdict.to_string(),
    };
    Some(anthropic::with_usage(Ok(text), &result["usage"]))
}

fn codex_reply(events: &[Value]) -> Option<Reply> {
    let message = events.iter().rfind(|event| event["item"]["type"] == "agent_message")?;
    let usage = &last_of(events, "turn.completed")?["usage"];
    Some(anthropic::with_usage(Ok(message["item"]["text"].as_str()?.to_owned()), usage))
}

fn gemini_reply(events: &[Value]) -> Option<Reply> {
    let result = events.last().filter(|result| result["error"].is_null())?;
    let tokens = |field: &str| {
        let models = result["stats"]["models"].as_object().into_iter().flat_map(|models| models.values());
        models.filter_map(|model| model["tokens"][field].as_u64()).fold(0, u64::saturating_add)
    };
    let text = Ok(result["response"].as_str()?.to_owned());
    Some(Reply { text, input_tokens: tokens("prompt"), output_tokens: tokens("candidates") })
}

fn copilot_reply(events: &[Value]) -> Option<Reply> {
    let message = &last_of(events, "assistant.message")?["data"];
    let text = Ok(message["content"].as_str()?.to_owned());
    Some(Reply { text, input_tokens: 0, output_tokens: message["outputTokens"].as_u64().unwrap_or(0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mentions_that_could_name_a_file_elsewhere_are_defused() {
        let plain = "@property\nmail me@example.com";
        assert_eq!(defuse_mentions(plain), plain);
        let mentions = "see @/etc/hosts @../.env @~/.netrc @\"/a b/c\" x@a@/b";
        assert!(!defuse_mentions(mentions).contains('@'));
        assert_eq!(restore_mentions(&defuse_mentions(mentions)), mentions);
    }
}
