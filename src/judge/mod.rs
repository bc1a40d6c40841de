//! A question to a model, a validated answer back.
//!
//! No provider gets a tool or a file: the model sees the question, masked, and nothing else.

mod anthropic;
mod api;
mod client;
mod memory;
mod openai;
mod unwrap;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use client::{JUDGE_VARIABLE, restore_mentions};
pub use memory::Memory;

use crate::checks::{Context, Usage};
use crate::config::{self, Provider};
use crate::error::{Error, Result};
use crate::{exec, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const DEFAULT_MAX_CALLS: u32 = 50;
const MAX_ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A server that asks for a longer pause is as good as down.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// How long a call that was paid for and gave nothing stands, before the same question may be put again.
const WASTED_CALL_STANDS: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: usize = 8 << 20;
const POLL: Duration = Duration::from_millis(20);

pub struct Question {
    /// Ours alone: no text of the project's goes here.
    pub instructions: String,
    pub material: String,
    /// The answer's JSON Schema, in the subset that the providers' strict modes share.
    pub schema: Value,
}

/// What came back from one call. Tokens are spent even on a reply that is of no use.
struct Reply {
    text: Result<String, Failure>,
    input_tokens: u64,
    output_tokens: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Failure {
    /// The cause and the next step.
    why: String,
    kind: FailureKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum FailureKind {
    /// Worth another try, after the pause that the server asked for, if it did.
    Passing(Option<Duration>),
    /// The server does not take a schema, so the next try goes without.
    NoSchemas,
    /// No model was reached, and none will be until someone mends something.
    Refused,
    /// A model worked on it and gave nothing that we can use.
    Wasted,
}

impl Failure {
    fn refused(why: impl Into<String>) -> Self {
        Self { why: why.into(), kind: FailureKind::Refused }
    }

    fn wasted(why: impl Into<String>) -> Self {
        Self { why: why.into(), kind: FailureKind::Wasted }
    }

    fn timed_out() -> Self {
        Self::wasted("the judge timed out; raise `timeout` under [judge], or lower `max_diff_bytes`")
    }

    fn interrupted() -> Self {
        Self::refused("interrupted before the judge answered; run it again")
    }

    fn cut_off() -> Self {
        Self::wasted("the judge's answer was cut off at the model's limit; lower `max_diff_bytes` under [judge]")
    }

    fn declined(reason: &str) -> Self {
        Self::wasted(format!("the judge refused to answer ({}); try another `model` under [judge]", gist(reason)))
    }

    fn malformed(how: &str) -> Self {
        Self::wasted(format!("the judge's answer was malformed: {}; check `model` under [judge]", gist(how)))
    }
}

/// Another program's words, fit for one line of ours.
fn gist(words: &str) -> String {
    text::clip(&text::one_line(words), 300).into_owned()
}

#[derive(Serialize, Deserialize)]
struct Record {
    at: SystemTime,
    answer: Result<Value, Failure>,
}

pub struct Judge<'a> {
    context: Context<'a>,
    pub memory: Memory,
    started: SystemTime,
    usage: Mutex<Usage>,
}

impl<'a> Judge<'a> {
    pub fn new(context: &Context<'a>) -> Self {
        let memory = Memory::new(context.memory_dir.join("judge"), context.deadline);
        Self { context: *context, memory, started: SystemTime::now(), usage: Mutex::default() }
    }

    fn settings(&self) -> &config::Judge {
        &self.context.config.judge
    }

    /// Names the model: what one model said does not stand for another.
    pub fn identity(&self) -> String {
        let config::Judge { provider, host, model, url, .. } = self.settings();
        format!("{} {provider:?} {host:?} {model:?} {url:?}", env!("CARGO_PKG_VERSION"))
    }

    pub fn max_calls(&self) -> u32 {
        self.settings().max_calls.unwrap_or(DEFAULT_MAX_CALLS)
    }

    /// What this judge has spent. Answers from memory cost nothing.
    pub fn usage(&self) -> Usage {
        *self.locked_usage()
    }

    fn locked_usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The answer to `question` on this tree state. Callers at the same moment share one call.
    pub fn ask<T: DeserializeOwned>(&self, question: &Question) -> Result<T> {
        let Question { instructions, material, schema } = question;
        let timeout = self.settings().timeout;
        let key =
            format!("{} {timeout:?} {} {instructions} {material} {schema}", self.identity(), self.context.tree_key);
        let slot = self.memory.lock(&format!("answer-{}", text::fingerprint(key, 32)))?;
        let record = match slot.read::<Record>().filter(|record| self.still_stands(record)) {
            Some(record) => record,
            None => {
                let answer = self.call_with_retries(question).and_then(|reply| unwrap::answer::<T>(&reply, schema));
                let masked =
                    |failure: Failure| Failure { why: self.context.secrets.mask(&failure.why).into(), ..failure };
                let record = Record { answer: answer.map_err(masked), at: SystemTime::now() };
                slot.write(&record)?;
                record
            }
        };
        let answer = record.answer.map_err(|failure| Error::system(failure.why))?;
        T::deserialize(answer).map_err(|cause| Error::system(Failure::malformed(&cause.to_string()).why))
    }

    /// An outage or a refused key can end with no file changed, so it stands only for those who waited on it.
    fn still_stands(&self, record: &Record) -> bool {
        let is_recent = || record.at.elapsed().is_ok_and(|age| age < WASTED_CALL_STANDS);
        match &record.answer {
            Ok(_) => true,
            Err(failure) => record.at >= self.started || (failure.kind == FailureKind::Wasted && is_recent()),
        }
    }

    fn call_with_retries(&self, question: &Question) -> Result<String, Failure> {
        let question = Question {
            instructions: format!(
                "{}\n\nAnswer with one JSON object and nothing else. Its JSON Schema:\n{}",
                question.instructions, question.schema
            ),
            material: self.context.secrets.mask(&question.material).into_owned(),
            schema: question.schema.clone(),
        };
        let limit = self.settings().timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0);
        let deadline =
            Instant::now().checked_add(limit).map_or(self.context.deadline, |own| own.min(self.context.deadline));
        let (mut attempt, mut with_schema) = (1, true);
        loop {
            let failure = match self.call(&question, with_schema, deadline) {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let pause = match failure.kind {
                FailureKind::Passing(asked) => asked.unwrap_or(FIRST_PAUSE * attempt),
                FailureKind::NoSchemas if std::mem::take(&mut with_schema) => Duration::ZERO,
                _ => return Err(failure),
            };
            if attempt == MAX_ATTEMPTS || pause > MAX_PAUSE || Instant::now() + pause >= deadline {
                return Err(failure);
            }
            let resume = Instant::now() + pause;
            while Instant::now() < resume && !exec::interrupted() {
                std::thread::sleep(POLL);
            }
            attempt += 1;
        }
    }

    fn call(&self, question: &Question, with_schema: bool, deadline: Instant) -> Result<String, Failure> {
        if exec::interrupted() {
            return Err(Failure::interrupted());
        }
        if Instant::now() >= deadline {
            return Err(Failure::refused("no time was left to ask the judge; raise the check's `timeout`"));
        }
        let settings = self.settings();
        let through = |api: &api::Api| {
            let endpoint = api::Endpoint::new(api, settings)?;
            self.count_call()?;
            endpoint.ask(question, with_schema, deadline)
        };
        let reply = match settings.provider {
            Provider::Anthropic => through(&anthropic::API)?,
            Provider::OpenAi => through(&openai::API)?,
            Provider::Host => {
                let client = client::Client::find(settings.host.or(self.context.host))?;
                self.count_call()?;
                client.ask(question, settings.model.as_deref(), deadline)?
            }
        };
        let mut usage = self.locked_usage();
        usage.input_tokens = usage.input_tokens.saturating_add(reply.input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_add(reply.output_tokens);
        reply.text
    }

    /// Outside an agent's session nothing would ever reset a stored count, so the cap is on this run.
    fn count_call(&self) -> Result<(), Failure> {
        let unrecorded = |error: Error| Failure::refused(error.one_line());
        let mut usage = self.locked_usage();
        let session = self.context.host.map(|_| self.memory.lock("calls")).transpose().map_err(unrecorded)?;
        let made = session.as_ref().map_or(usage.calls, |slot| slot.read().unwrap_or(0));
        if made >= self.max_calls() {
            let cap = text::count(self.max_calls() as usize, "call");
            return Err(Failure::refused(format!(
                "the judge's cap of {cap} is used up; raise `max_calls` under [judge]"
            )));
        }
        session.map(|slot| slot.write(&(made + 1))).transpose().map_err(unrecorded)?;
        usage.calls += 1;
        Ok(())
    }
}
