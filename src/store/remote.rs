//! Results on a server that machines share, over S3 or plain GET and PUT. Whatever goes wrong with
//! it is a miss, never a verdict.

use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use serde::{Deserialize, Serialize};

use super::logs;
use super::results::Run;
use crate::config::SharedCache;
use crate::tree::Repo;
use crate::{files, http, text};

const TIME_LIMIT: Duration = Duration::from_millis(700);
/// After one answer this slow we stop asking, so that waits do not add up.
const SLOW: Duration = Duration::from_millis(250);
const MAX_ENTRY_BYTES: u64 = 32 << 20;
const MAX_LOG_BYTES: usize = 256 << 10;
const SIGNATURE_LIFE: Duration = Duration::from_secs(600);

/// Stored behind a line with its hash.
#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    run: Run,
    log: Option<String>,
    /// Coverage reports' texts, by their path in the tree.
    reports: BTreeMap<String, String>,
}

pub struct Remote<'a> {
    config: &'a SharedCache,
    agent: ureq::Agent,
    given_up: AtomicBool,
}

impl<'a> Remote<'a> {
    pub fn new(config: &'a SharedCache) -> Self {
        let server = if config.url.starts_with("s3://") { endpoint(config) } else { config.url.clone() };
        Self { config, agent: http::agent(&server, TIME_LIMIT), given_up: AtomicBool::new(false) }
    }

    /// The run under `key`, with its files put in our log folder.
    pub fn get(&self, repo: &Repo, key: &str) -> Option<Run> {
        let body = self.request(|| {
            let mut response = self.authorised(self.agent.get(self.address(key, false)?)).call().ok()?;
            match response.status().as_u16() {
                200 => response.body_mut().with_config().limit(MAX_ENTRY_BYTES).read_to_vec().ok().map(Some),
                // Without the right to list, S3 says 403 of a key that is absent.
                403 | 404 => Some(None),
                _ => None,
            }
        })??;
        let (hash, json) = body.split_at_checked(memchr::memchr(b'\n', &body)?)?;
        let entry = serde_json::from_slice::<Entry>(json)
            .ok()
            .filter(|entry| entry.key == key && hash == text::fingerprint(json, 64).as_bytes())?;
        // The server's word is never a file name of ours.
        let (mut run, stem) = (entry.run, logs::new_stem("shared"));
        let keep = |name: String, content: &str| {
            files::write(&logs::dir(repo).join(&name), content.as_bytes()).ok().map(|()| name)
        };
        run.outcome.log = entry.log.and_then(|log| keep(format!("{stem}.log"), &log));
        run.outcome.attachments.clear();
        let reports = entry.reports.into_iter().enumerate();
        run.reports = reports
            .map(|(index, (path, report))| Some((path, keep(format!("{stem}-{index}.coverage"), &report)?)))
            .collect::<Option<_>>()?;
        Some(run)
    }

    pub fn put(&self, repo: &Repo, key: &str, run: &Run) {
        let read = |name: &String| Some(text::decode(&fs::read(logs::dir(repo).join(name)).ok()?).into_owned());
        let log = run
            .outcome
            .log
            .as_ref()
            .and_then(read)
            .map(|log| log[log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG_BYTES))..].to_owned());
        let Some(reports) = run.reports.iter().map(|(path, copy)| Some((path.clone(), read(copy)?))).collect() else {
            return;
        };
        let Ok(json) = serde_json::to_string(&Entry { key: key.into(), run: run.clone(), log, reports }) else {
            return;
        };
        let json = format!("\n{json}");
        let body = text::fingerprint(&json, 64) + &json;
        if body.len() as u64 <= MAX_ENTRY_BYTES {
            self.request(|| {
                self.authorised(self.agent.put(self.address(key, true)?))
                    .send(body)
                    .ok()
                    .filter(|response| response.status().is_success())
            });
        }
    }

    fn request<T>(&self, exchange: impl FnOnce() -> Option<T>) -> Option<T> {
        let began = (!self.given_up.load(Ordering::Relaxed)).then(Instant::now)?;
        let answer = exchange();
        self.given_up.fetch_or(answer.is_none() || began.elapsed() > SLOW, Ordering::Relaxed);
        answer
    }

    fn authorised<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match self.config.token_env.as_ref().and_then(|name| std::env::var(name).ok()).filter(|token| !token.is_empty())
        {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    fn address(&self, key: &str, to_write: bool) -> Option<String> {
        let url = self.config.url.trim_end_matches('/');
        let Some(place) = url.strip_prefix("s3://") else { return Some(format!("{url}/{key}")) };
        let (name, object) =
            place.split_once('/').map_or((place, key.to_owned()), |(name, folder)| (name, format!("{folder}/{key}")));
        let endpoint = endpoint(self.config);
        // A dot in the name would not match Amazon's wildcard certificate.
        let style = if endpoint.ends_with(".amazonaws.com") && !name.contains('.') {
            UrlStyle::VirtualHost
        } else {
            UrlStyle::Path
        };
        let bucket = Bucket::new(endpoint.parse().ok()?, style, name.to_owned(), region(self.config)).ok()?;
        let credentials = Credentials::from_env();
        let signed = match to_write {
            true => bucket.put_object(credentials.as_ref(), &object).sign(SIGNATURE_LIFE),
            false => bucket.get_object(credentials.as_ref(), &object).sign(SIGNATURE_LIFE),
        };
        Some(signed.into())
    }
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn region(config: &SharedCache) -> String {
    config
        .region
        .clone()
        .or_else(|| variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]))
        .unwrap_or_else(|| "us-east-1".into())
}

fn endpoint(config: &SharedCache) -> String {
    let named = config.endpoint.clone().or_else(|| variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]));
    named.unwrap_or_else(|| format!("https://s3.{}.amazonaws.com", region(config)))
}
