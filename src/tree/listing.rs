//! Every file of a base, read from git once and kept on disk.

use std::cmp::Ordering;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError};

use super::snapshot::{Base, Entry};
use super::{Git, Tree};
use crate::error::Result;
use crate::{files, platform};

const SUBMODULE_MODE: u32 = 0o160000;
/// Closes a stored listing, so that a cut one is not believed.
const END: &[u8] = b"\0end\0";

/// In order of path.
#[derive(Default)]
pub(super) struct Listing(Vec<(String, Entry)>);

impl Listing {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.0.iter().map(|(path, entry)| (path.as_str(), entry))
    }

    pub fn entries(&self) -> &[(String, Entry)] {
        &self.0
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.0.binary_search_by(|(listed, _)| listed.as_str().cmp(path)).ok().map(|at| &self.0[at].1)
    }

    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let first = self.0.partition_point(|(path, _)| path.as_str() < prefix);
        self.0[first..].iter().map(|(path, _)| path.as_str()).take_while(move |path| path.starts_with(prefix))
    }

    /// Each path that differs, with its entry here and in `other`.
    pub fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a str, Option<&'a Entry>, Option<&'a Entry>)> {
        let (mut ours, mut theirs) = (self.iter().peekable(), other.iter().peekable());
        let pairs = std::iter::from_fn(move || {
            let (path, order) = match (ours.peek(), theirs.peek()) {
                (None, None) => return None,
                (Some(a), None) => (a.0, Ordering::Less),
                (None, Some(b)) => (b.0, Ordering::Greater),
                (Some(a), Some(b)) => (a.0.min(b.0), a.0.cmp(b.0)),
            };
            let [here, there] = [ours.next_if(|_| order.is_le()), theirs.next_if(|_| order.is_ge())]
                .map(|found| found.map(|(_, entry)| entry));
            Some((path, here, there))
        });
        pairs.filter(|(_, here, there)| here != there)
    }

    /// Adds the output of `git ls-tree -r -z`.
    fn extend(&mut self, prefix: &str, output: &[u8]) {
        let parse = |record: &[u8]| {
            let tab = memchr::memchr(b'\t', record)?;
            let (mode, rest) = str::from_utf8(&record[..tab]).ok()?.split_once(' ')?;
            let entry = Entry { mode: u32::from_str_radix(mode, 8).ok()?, oid: rest.split_once(' ')?.1.to_owned() };
            let mut path = platform::name_from_bytes(&record[tab + 1..]);
            path.insert_str(0, prefix);
            (entry.mode != SUBMODULE_MODE).then_some((path, entry))
        };
        self.0.extend(output.split(|byte| *byte == 0).filter_map(parse));
    }
}

impl Tree {
    pub(super) fn stored_listing(&self, commit: &str) -> PathBuf {
        self.bases_dir().join(format!("{commit}.files"))
    }

    pub(super) fn listing(&self, base: &Base) -> Result<Arc<Listing>> {
        let mut loaded = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = loaded.get(&base.id()) {
            return Ok(listing.clone());
        }
        let mut listing = Listing::default();
        for (prefix, commit) in base.0.iter().filter(|(_, commit)| !commit.is_empty()) {
            let stored = self.stored_listing(commit);
            let output = match fs::read(&stored).ok().filter(|output| output.ends_with(END)) {
                Some(output) => output,
                None => {
                    let root = platform::path_in(&self.repo.root, prefix);
                    let mut output = Git::new(&root).ask(&["ls-tree", "-r", "-z", "--full-tree", commit], b"")?;
                    output.extend(END);
                    let _ = files::write(&stored, &output);
                    output
                }
            };
            listing.extend(prefix, &output);
        }
        listing.0.sort_by(|a, b| a.0.cmp(&b.0));
        // The watcher lives through many commits, and needs only the last.
        if loaded.len() >= 3 {
            loaded.clear();
        }
        Ok(loaded.entry(base.id()).or_insert(Arc::new(listing)).clone())
    }
}
