//! Files that the checks stamp anew at each run, as with a build's time. No run is ever of the tree as it
//! then stands, so a pass is taken to hold for the new stamp too.
//!
//! We cannot see who wrote a file. So it counts as stamped only when two runs in a row have written it,
//! with no tool call in flight, and nothing but the stamp differs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::tree::Snapshot;
use crate::{findings, integrity, platform, text};

/// For each content id that one file had before and after the last run to write it, a hash of all but the stamp.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Stamped(BTreeMap<String, String>);

impl Stamped {
    fn differs_only_in_a_stamp(&self) -> bool {
        self.0.len() == 2 && self.0.values().min() == self.0.values().max()
    }
}

impl Gate {
    /// Notes what a run has left in `paths`, and gives those of them that it only stamped anew.
    /// `is_report` picks the files that are a check's own in whole.
    pub(super) fn restamped(
        &self,
        paths: &BTreeSet<String>,
        before: &Snapshot,
        after: &Snapshot,
        is_report: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut restamped = Vec::new();
        if paths.is_empty() || !before.shares_base(after) {
            return restamped;
        }
        self.update_known(|known| {
            for (path, content) in after.uncommitted().filter(|(path, _)| paths.contains(*path)) {
                let Some(rest) = self.without_stamp(path, is_report(path)) else { continue };
                let stamped = known.stamped.entry(path.to_owned()).or_default();
                // The earlier content stays known, since a look after another check may find the file half written.
                stamped.0.retain(|left, _| self.tree.holds(before, path, left));
                stamped.0.insert(content.to_owned(), rest);
                restamped.extend(stamped.differs_only_in_a_stamp().then(|| path.to_owned()));
            }
        });
        restamped
    }

    /// A file that one gate's runs wrote and the next one's did not was edited or formatted.
    pub(super) fn forget_single_writes(&self, written_now: &BTreeSet<String>) {
        let stays = |path: &String, stamped: &Stamped| {
            self.is_file(path) && (stamped.differs_only_in_a_stamp() || written_now.contains(path))
        };
        if !self.known().stamped.iter().all(|(path, stamped)| stays(path, stamped)) {
            self.update_known(|known| known.stamped.retain(|path, stamped| stays(path, stamped)));
        }
    }

    /// In code only times and the like may be a stamp. Elsewhere any number may.
    fn without_stamp(&self, path: &str, is_report: bool) -> Option<String> {
        let is_code = integrity::is_source_path(path) || integrity::is_test_path(path);
        let file = Some(platform::path_in(&self.repo().root, path)).filter(|file| file.is_file())?;
        if is_report && !is_code {
            return Some(String::new());
        }
        let mut rest: String = text::read(&file).ok()?.split_inclusive('\n').map(findings::steady).collect();
        rest.retain(|c| is_code || !c.is_ascii_digit());
        Some(text::fingerprint(rest, 16))
    }
}
