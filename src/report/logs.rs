//! Finds a check's output again.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::phrases;
use crate::checks::{Outcome, Status};
use crate::error::{Error, Result};
use crate::store::{logs, record};
use crate::tree::Repo;
use crate::{findings, text};

/// The most runs that are looked through for a check.
const LOOK_BACK: usize = 1000;
const MAX_ACCOUNT_BYTES: usize = 1 << 20;
pub(super) const PRUNED: &str = "The log has been pruned. `donegate check --no-cache` makes it again.";

/// The checks that `name` stands for, from the latest run of any of them. With no name, those that
/// are red in the last run, or else all of it. `configured` are the names in the config.
pub fn find(repo: &Repo, name: Option<&str>, configured: &[&str]) -> Result<Vec<Outcome>> {
    let mut known: BTreeSet<String> = configured.iter().map(|name| name.to_string()).collect();
    let is_named =
        |check: &Outcome| name.is_none_or(|name| check.name == name || check.name.split('@').next() == Some(name));
    for run in record::newest_first(repo).take(LOOK_BACK).filter_map(|record| record.gate().cloned()) {
        known.extend(run.checks.iter().map(|check| check.name.clone()));
        let mut found: Vec<Outcome> =
            run.checks.into_iter().filter(|check| check.status != Status::Skipped && is_named(check)).collect();
        if name.is_none() && found.iter().any(|check| check.status != Status::Passed) {
            found.retain(|check| check.status != Status::Passed);
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    Err(match name {
        None => Error::system("no check has run here yet").hint("run `donegate check`"),
        Some(name) if known.contains(name) => {
            Error::system(format!("`{name}` has not run here yet")).hint(format!("run `donegate check {name}`"))
        }
        Some(name) => {
            let hint = match text::nearest(name, known.iter().map(String::as_str)) {
                Some(right) => format!("did you mean `{right}`?"),
                None if known.is_empty() => "run `donegate init`".into(),
                None => format!("the checks are: {}", text::list(&known, 20)),
            };
            Error::usage(format!("there is no check `{name}`")).hint(phrases::inline(&hint))
        }
    })
}

/// The last `most_bytes` of a file in the log folder, and whether that is all of it. `None` if it
/// has been pruned.
pub(super) fn read(repo: &Repo, file: &str, most_bytes: u64) -> Option<(Vec<u8>, bool)> {
    let mut file = File::open(logs::dir(repo).join(Path::new(file).file_name()?)).ok()?;
    let start = file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(most_bytes))).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok().map(|_| (bytes, start == 0))
}

/// All that the check printed or, failing that, all that it found.
pub fn output(repo: &Repo, check: &Outcome) -> String {
    let stored = check.log.as_ref().map(|file| read(repo, file, u64::MAX));
    if let Some(Some((bytes, _))) = &stored {
        return phrases::inert(&text::decode(bytes));
    }
    let mut lines: Vec<String> = stored.map(|_| PRUNED.to_owned()).into_iter().chain(check.summary.clone()).collect();
    lines.extend(findings::account(&check.reading, MAX_ACCOUNT_BYTES).lines().map(String::from));
    lines.extend(phrases::remarks(check, usize::MAX));
    if lines.is_empty() {
        lines.push(format!("{} {}, and printed nothing.", check.name, check.status.name()));
    }
    phrases::inert(&lines.join("\n"))
}
