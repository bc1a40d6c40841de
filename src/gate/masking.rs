//! Gathers the secrets to mask, on first need: most gates print nothing.

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::checks::Outcome;
use crate::config::Globs;
use crate::secrets::Secrets;
use crate::{files, platform, text, tree};

/// In a tree with more names than this, the search of all of it is done only now and then.
const LARGE_TREE: usize = 5000;
const SEARCH_VALID_NS: u64 = 600 * 1_000_000_000;

#[derive(Serialize, Deserialize)]
struct Search {
    at: u64,
    globs: Globs,
    paths: Vec<String>,
}

impl Gate {
    pub fn secrets(&self) -> &Secrets {
        self.secrets.get_or_init(|| {
            let inherited = std::env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
            let declared = self.config.checks.values().flat_map(|check| check.env.clone());
            let texts = self
                .secret_files()
                .into_iter()
                .filter_map(|path| text::read(&platform::path_in(&self.repo().root, &path)).ok());
            Secrets::find(inherited.chain(declared), texts)
        })
    }

    pub fn mask(&self, text: &str) -> String {
        if text.is_empty() { String::new() } else { self.secrets().mask(text).into_owned() }
    }

    pub(super) fn masked(&self, mut outcome: Outcome) -> Outcome {
        outcome.mask(|text| *text = self.mask(text));
        outcome
    }

    fn secret_files(&self) -> Vec<String> {
        let (root, globs) = (&self.repo().root, &self.config.protect.no_read);
        if globs.is_empty() {
            return Vec::new();
        }
        let memo = self.repo().tree_dir().join("secret-files.json");
        let mut paths = match files::read_json::<Search>(&memo)
            .filter(|search| search.globs == *globs && files::now() < search.at + SEARCH_VALID_NS)
        {
            Some(search) => [search.paths, tree::find_on_disk(root, globs, "", 2).paths].concat(),
            None => {
                let found = tree::find_on_disk(root, globs, "", usize::MAX);
                if found.visited > LARGE_TREE {
                    let _ = files::write_json(
                        &memo,
                        &Search { at: files::now(), globs: globs.clone(), paths: found.paths.clone() },
                    );
                }
                found.paths
            }
        };
        // Opening a named pipe would wait for ever.
        paths.retain(|path| platform::path_in(root, path).is_file());
        paths
    }
}
