//! The part of the record that a report is about.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::phrases;
use crate::error::{Error, Result};
use crate::store::record::{self, Record};
use crate::store::session::SessionDir;
use crate::text;
use crate::tree::Repo;

const MAX_RECORDS: usize = 300;
const MAX_BYTES: usize = 2 << 20;

pub enum Scope {
    /// The last session on record, and the runs by hand since it began.
    Latest,
    /// By its id, or the start of that.
    Session(String),
    Branch(String),
}

pub(super) struct History {
    pub newest_first: Vec<Record>,
    /// The scope holds more, which were not read.
    pub is_cut: bool,
    pub session: Option<String>,
}

/// The fields that come before a record's entry, which is far dearer to parse.
#[derive(Deserialize)]
struct Header {
    at: u64,
    session: Option<String>,
    branch: Option<String>,
}

fn headed_lines(repo: &Repo) -> impl Iterator<Item = (Header, Vec<u8>)> + use<> {
    let entry = memchr::memmem::Finder::new(b"\"entry\":");
    record::lines_newest_first(repo).filter_map(move |line| {
        let before = &line[..entry.find(&line)?];
        Some((serde_json::from_slice(&[before, b"\"entry\":0}"].concat()).ok()?, line))
    })
}

impl History {
    pub fn read(repo: &Repo, scope: &Scope) -> Self {
        let mut history = Self { newest_first: Vec::new(), is_cut: false, session: None };
        let (mut began_at, mut bytes) = (0, 0);
        for (header, line) in headed_lines(repo) {
            let belongs = match (scope, &header.session) {
                (Scope::Branch(name), _) => header.branch.as_ref() == Some(name),
                (Scope::Latest, None) => header.at >= began_at,
                (Scope::Latest, Some(_)) => history.session.is_none() || history.session == header.session,
                (Scope::Session(wanted), id) => id.as_ref() == Some(wanted),
            };
            if !belongs {
                continue;
            }
            history.is_cut = history.newest_first.len() >= MAX_RECORDS || bytes >= MAX_BYTES;
            if history.is_cut {
                break;
            }
            let Ok(record) = serde_json::from_slice::<Record>(&line) else { continue };
            if let (None, Some(id)) = (&history.session, header.session) {
                began_at = SessionDir::of(repo, &id).load().map_or(0, |session| session.mark.at / 1_000_000);
                history.session = Some(id);
            }
            bytes += line.len();
            history.newest_first.push(record);
        }
        history
    }
}

impl Scope {
    /// With a session's whole id in place of its start. One that nothing is known of is an error.
    pub(super) fn resolve(self, repo: &Repo) -> Result<Self> {
        let Self::Session(typed) = &self else { return Ok(self) };
        let mut known = BTreeSet::new();
        let in_folders = SessionDir::all(repo).into_iter().filter_map(|(_, dir)| dir.id());
        for id in in_folders.chain(headed_lines(repo).filter_map(|(header, _)| header.session)) {
            if id == *typed {
                return Ok(self);
            }
            known.insert(id);
        }
        let fitting: Vec<&String> = known.iter().filter(|id| id.starts_with(typed)).collect();
        let (problem, choices) = match fitting[..] {
            [id] => return Ok(Self::Session(id.clone())),
            [] => (format!("no session `{typed}` is on record in this work tree"), text::list(&known, 5)),
            _ => (format!("more than one session's id starts with `{typed}`"), text::list(fitting, 5)),
        };
        let hint = if choices.is_empty() { "leave out --session".into() } else { format!("name one of {choices}") };
        Err(Error::usage(problem).hint(phrases::inline(&hint)))
    }
}
