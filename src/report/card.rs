//! One check's result, with all that a report shows of it.

use serde::Serialize;

use super::{logs, phrases};
use crate::checks::{Outcome, Status};
use crate::text;
use crate::tree::Repo;

const MAX_DETAILS: usize = 20;
const LOG_BYTES: u64 = 16 << 10;
const ALL_LOGS_BYTES: usize = 512 << 10;
const LEFT_OUT: &str = "Left out, to keep this report small. `donegate log NAME` shows a check's latest output.";

#[derive(Debug, Serialize)]
pub struct Card {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// The key of the tree that it ran on.
    pub tree: Option<String>,
    /// Its counts, exit code and time, in words.
    pub figures: String,
    /// Why it ran, where, and on what.
    pub circumstances: String,
    /// Its findings and requirements, in words.
    pub details: Vec<String>,
    /// The end of its log, then of each other log that it has.
    pub outputs: Vec<Output>,
}

#[derive(Debug, Serialize)]
pub struct Output {
    pub label: String,
    pub text: String,
}

/// Makes cards. The first ones get their logs, until the report holds enough.
pub struct Cards<'a> {
    repo: &'a Repo,
    room: usize,
}

pub fn is_image(file: &str) -> bool {
    file.ends_with(".png")
}

impl<'a> Cards<'a> {
    pub fn new(repo: &'a Repo) -> Self {
        Self { repo, room: ALL_LOGS_BYTES }
    }

    pub fn make(&mut self, outcome: Outcome, tree: Option<&str>) -> Card {
        let others = outcome.attachments.iter().filter(|attached| !is_image(&attached.file));
        let others = others.map(|attached| (format!("Output: {}", attached.label), &attached.file));
        let files = outcome.log.iter().map(|file| ("Output".to_owned(), file)).chain(others);
        Card {
            tree: tree.map(String::from),
            figures: phrases::figures(&outcome),
            circumstances: circumstances(&outcome, tree),
            details: phrases::details(&outcome, MAX_DETAILS),
            outputs: files.map(|(label, file)| Output { label, text: self.excerpt(file) }).collect(),
            outcome,
        }
    }

    fn excerpt(&mut self, file: &str) -> String {
        if self.room == 0 {
            return LEFT_OUT.into();
        }
        let Some((bytes, is_whole)) = logs::read(self.repo, file, LOG_BYTES) else { return logs::PRUNED.into() };
        self.room = self.room.saturating_sub(bytes.len());
        format!("{}{}", if is_whole { "" } else { "…" }, phrases::inert(&text::decode(&bytes)).trim_end())
    }
}

fn circumstances(outcome: &Outcome, tree: Option<&str>) -> String {
    let Outcome { reason, dir, exit_code, usage, status, .. } = outcome;
    let parts = [
        Some(reason.clone()).filter(|reason| !reason.is_empty()),
        dir.as_ref().map(|dir| format!("in {dir}")),
        exit_code.filter(|code| *code == 0).map(|_| "exit 0".to_owned()),
        usage.map(|usage| {
            let calls = text::count(usage.calls as usize, "model call");
            format!("{calls}, {} tokens in, {} out", usage.input_tokens, usage.output_tokens)
        }),
        tree.filter(|_| *status != Status::Skipped).map(|tree| format!("tree {}", phrases::short(tree))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
