//! Python takes cached bytecode for current while its source has the same size and the same time in
//! whole seconds, so after a quick edit it runs the old code. The work tree is not ours to clean, so
//! while it holds such bytecode, checks get a cache folder of our own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

use super::Gate;
use crate::store::calls::CLOCK_LAG_NS;
use crate::tree::Snapshot;
use crate::{files, platform, text};

pub(super) const CACHE_VARIABLE: &str = "PYTHONPYCACHEPREFIX";

/// Only a write to its source makes bytecode stale, so each look starts from the last.
#[derive(Serialize, Deserialize)]
struct LastLook {
    at: u64,
    stale: BTreeSet<String>,
}

impl Gate {
    /// The folder that Python must cache in, if its usual cache would mislead it.
    /// `began` is when the session began, if there is one.
    pub(super) fn bytecode_folder(&self, now: &Snapshot, began: Option<u64>) -> Option<String> {
        let is_python = |path: &str| path.ends_with(".py");
        self.tree.keys(now, "python", 1, |path| is_python(path).then_some(0)).ok().filter(|sums| sums[0] != 0)?;
        let (root, own) = (&self.repo().root, self.repo().tree_dir().join("bytecode"));
        let memo = own.with_extension("json");
        let (since, mut sources) =
            files::read_json::<LastLook>(&memo).map_or((began, BTreeSet::new()), |last| (Some(last.at), last.stale));
        // A file that was edited and put back is no part of any change.
        let look = since.and_then(|since| self.tree.look(since.saturating_sub(2 * CLOCK_LAG_NS)).ok());
        sources.extend(look.into_iter().flat_map(|look| look.written).filter(|path| is_python(path)));
        sources.extend(now.uncommitted().map(|(path, _)| path).filter(|path| is_python(path)).map(String::from));

        let usual = std::env::var_os(CACHE_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let stale: BTreeSet<String> =
            stale_bytecode(root, &sources, usual.as_deref()).into_iter().map(|(source, _)| source).collect();
        let is_needed = !stale.is_empty();
        if is_needed {
            stale_bytecode(root, &sources, Some(&own)).into_iter().for_each(|(_, file)| _ = fs::remove_file(file));
        } else {
            let _ = fs::remove_dir_all(&own);
        }
        let _ = files::write_json(&memo, &LastLook { at: now.taken_at, stale });
        is_needed.then(|| platform::name_from_path(&own))
    }
}

/// Each of `sources` with a file of bytecode that would pass for it. `prefix` is as in [`CACHE_VARIABLE`].
fn stale_bytecode(root: &Path, sources: &BTreeSet<String>, prefix: Option<&Path>) -> Vec<(String, PathBuf)> {
    let mut stale = Vec::new();
    let folders: BTreeMap<&str, PathBuf> =
        sources.iter().map(|source| text::folder(source)).map(|name| (name, platform::path_in(root, name))).collect();
    for (name, folder) in folders {
        let cache = match prefix {
            Some(prefix) => prefix.join(folder.strip_prefix("/").unwrap_or(&folder)),
            None => folder.join("__pycache__"),
        };
        for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
            // After the module's name come tags for the interpreter and for pytest.
            let file = platform::name_from_path(entry.file_name().as_ref());
            let module = file.split('.').next().unwrap_or_default();
            let source = format!("{name}{}{module}.py", if name.is_empty() { "" } else { "/" });
            if sources.contains(&source) && misleads(&entry.path(), &platform::path_in(root, &source)) == Some(true) {
                stale.push((source, entry.path()));
            }
        }
    }
    stale
}

/// Whether `bytecode` is older than `source`, though its header (PEP 552) has that file's time and size.
fn misleads(bytecode: &Path, source: &Path) -> Option<bool> {
    let (compiled, source) = (fs::metadata(bytecode).ok().filter(|found| found.is_file())?, fs::metadata(source).ok()?);
    if platform::changed_at(&compiled) > platform::changed_at(&source) {
        return Some(false);
    }
    let mut header = [0; 16];
    File::open(bytecode).ok()?.read_exact(&mut header).ok()?;
    let second = source.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs();
    Some(header[4..] == [0, second as u32, source.len() as u32].map(u32::to_le_bytes).concat())
}
