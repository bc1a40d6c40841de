//! Keys for the names, modes and contents of sets of files. A key is a sum over files, so keys add
//! up across sets, update per changed path, and stay the same when files are committed.

use std::path::PathBuf;

use super::snapshot::{Base, Entry};
use super::{Snapshot, Tree};
use crate::error::Result;
use crate::{files, text};

/// Sums for groups of files, and the way to a file's group.
struct Sums<'a> {
    sums: Vec<u128>,
    sort: &'a dyn Fn(&str) -> Option<usize>,
}

impl Sums<'_> {
    fn replace(&mut self, path: &str, was: Option<&Entry>, is: Option<&Entry>) {
        if let Some(group) = (self.sort)(path) {
            self.sums[group] = self.sums[group].wrapping_sub(weight(path, was)).wrapping_add(weight(path, is));
        }
    }
}

impl Tree {
    /// A key for each of `groups` groups of files. `sort` picks a file's group, and `rule` must
    /// differ whenever `sort` would.
    pub fn keys(
        &self,
        snapshot: &Snapshot,
        rule: &str,
        groups: usize,
        sort: impl Fn(&str) -> Option<usize>,
    ) -> Result<Vec<u128>> {
        let rule = text::fingerprint(rule, 24);
        let stored = |base: &Base| {
            files::read_json::<Vec<u128>>(&self.sums_path(base, &rule)).filter(|sums| sums.len() == groups)
        };
        let mut keys = Sums { sums: stored(&snapshot.base).unwrap_or_default(), sort: &sort };
        if keys.sums.is_empty() {
            // A new commit differs little from the last one that was summed.
            let pointer = self.bases_dir().join(format!("{rule}.last"));
            let last =
                files::read_json::<Base>(&pointer).and_then(|base| Some((stored(&base)?, self.listing(&base).ok()?)));
            let (sums, earlier) = last.unwrap_or_else(|| (vec![0; groups], Default::default()));
            keys.sums = sums;
            earlier
                .differences(&*self.listing(&snapshot.base)?)
                .for_each(|(path, was, is)| keys.replace(path, was, is));
            let _ = files::write_json(&self.sums_path(&snapshot.base, &rule), &keys.sums)
                .and_then(|()| files::write_json(&pointer, &snapshot.base));
        }
        snapshot.delta.iter().for_each(|(path, delta)| keys.replace(path, delta.base.as_ref(), delta.now.as_ref()));
        Ok(keys.sums)
    }

    /// Names the contents of the whole tree.
    pub fn key(&self, snapshot: &Snapshot) -> Result<String> {
        Ok(format!("{:032x}", self.keys(snapshot, "everything", 1, |_| Some(0))?[0]))
    }

    fn sums_path(&self, base: &Base, rule: &str) -> PathBuf {
        self.bases_dir().join(format!("{}-{rule}.sums", base.id()))
    }
}

fn weight(path: &str, entry: Option<&Entry>) -> u128 {
    let Some(entry) = entry else { return 0 };
    let hash = blake3::hash(&[path.as_bytes(), b"\0", &entry.mode.to_le_bytes(), entry.oid.as_bytes()].concat());
    u128::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}
