//! Gathers the secrets to mask, on first need: most gates print nothing.

use super::Gate;
use crate::checks::Outcome;
use crate::secrets::{self, Secrets};
use crate::{platform, text};

impl Gate {
    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let declared = self.config.checks.values().flat_map(|check| check.env.clone());
            let texts = self
                .tree
                .find_anywhere(self.no_read())
                .into_iter()
                .filter_map(|path| text::read(&platform::path_in(&self.repo().root, &path)).ok());
            Secrets::find(secrets::environment().chain(declared), texts)
        })
    }

    pub fn mask(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.secrets().mask(text).into_owned() }
    }

    pub(super) fn masked(&self, mut outcome: Outcome) -> Outcome {
        outcome.mask(|text| *text = self.mask(text));
        outcome
    }
}
