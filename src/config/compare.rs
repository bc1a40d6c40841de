//! How one config stands to another.

use serde::Serialize;

use super::{Config, Globs};

impl Config {
    /// Whether this is `base` with nothing but more checks and more protection.
    pub fn only_adds_to(&self, base: &Self) -> bool {
        fn same<T: Serialize>(ours: &T, theirs: &T) -> bool {
            serde_json::to_value(ours).ok() == serde_json::to_value(theirs).ok()
        }
        let extends = |ours: &Globs, theirs: &Globs| {
            let (ours, theirs): (Vec<&str>, Vec<&str>) = (ours.sources().collect(), theirs.sources().collect());
            ours.strip_prefix(&theirs[..]).is_some_and(|added| added.iter().all(|glob| !glob.trim().starts_with('!')))
        };
        let (ours, theirs) = (&self.protect, &base.protect);
        base.checks.iter().all(|(name, check)| self.checks.get(name).is_some_and(|own| same(own, check)))
            && extends(&ours.no_edit, &theirs.no_edit)
            // More `no_read` would hide files from the integrity check.
            && ours.no_read == theirs.no_read
            && theirs.no_run.iter().all(|rule| ours.no_run.contains(rule))
            && ours.generators == theirs.generators
            && same(&(&self.gate, &self.tiers, &self.idle, &self.judge, &self.cache), &(&base.gate, &base.tiers, &base.idle, &base.judge, &base.cache))
    }
}
