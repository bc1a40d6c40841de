//! A file's entry as `git add` would record it. Git is asked only where it may convert the content.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use sha1::Digest;

use super::listing::Listing;
use super::snapshot::{Delta, Entry, Snapshot};
use super::{Git, Tree};
use crate::error::Result;
use crate::{platform, text};

const FILE: u32 = 0o100644;
const EXECUTABLE: u32 = 0o100755;
pub(super) const SYMLINK: u32 = 0o120000;
/// Not one of git's: marks an ignored file that a check depends on. It counts as a change, but is never read out.
pub(super) const IGNORED: u32 = 0;
/// Past this many, or this size, ignored files are known by their stamps.
const MAX_HASHED_IGNORED: (usize, u64) = (200, 256 << 10);
/// A larger file that git does not track is known by its stamp: a data set must not be read at a stop.
const MAX_HASHED_BYTES: u64 = 64 << 20;

impl Tree {
    pub fn add_ignored(&self, snapshot: &mut Snapshot, paths: Vec<String>) {
        let are_few = paths.len() <= MAX_HASHED_IGNORED.0;
        for path in paths {
            let file = platform::path_in(&self.repo.root, &path);
            let Some(stamp @ (changed_at, size, _)) =
                platform::stamp(&file).filter(|_| file.is_file() && !snapshot.is_uncommitted(&path))
            else {
                continue;
            };
            let content = (are_few && size <= MAX_HASHED_IGNORED.1).then(|| fs::read(&file).ok()).flatten();
            let oid = text::fingerprint(content.unwrap_or_else(|| format!("{stamp:?}").into()), 40);
            snapshot.set(path, Delta { base: None, now: Some(Entry { mode: IGNORED, oid }), changed_at });
        }
    }

    /// Brings `paths` up to date in `snapshot`, and gives the metadata of those that exist.
    pub(super) fn refresh<'p>(
        &self,
        snapshot: &mut Snapshot,
        listing: &Listing,
        paths: impl IntoIterator<Item = &'p str>,
    ) -> Result<Vec<(&'p str, Metadata)>> {
        let base = snapshot.base.clone();
        let mut present = Vec::new();
        for (prefix, paths) in base.group(paths) {
            let root = platform::path_in(&self.repo.root, prefix);
            let mut folders = Folders::new(&root, self.repo.common_dir.join("info/attributes"));
            let (mut for_git, mut trusts_modes) = (Vec::new(), None);
            for path in paths {
                let (inner, committed) = (&path[prefix.len()..], listing.get(path));
                let file = platform::path_in(&root, inner);
                let folder = folders.of(inner);
                let metadata = fs::symlink_metadata(&file)
                    .ok()
                    .filter(|found| folder.is_real && (found.is_file() || found.is_symlink()));
                let Some(metadata) = metadata else {
                    snapshot.set(path.to_owned(), Delta { base: committed.cloned(), now: None, changed_at: 0 });
                    continue;
                };
                let (mut entry, plain) = read_entry(
                    &file,
                    &metadata,
                    committed,
                    base.0.get(prefix).is_some_and(|commit| commit.len() == 64),
                    folder.converts,
                );
                if let Some(committed) =
                    committed.filter(|old| old.mode != entry.mode && old.mode != SYMLINK && entry.mode != SYMLINK)
                {
                    let ask = || {
                        !Git::new(&root)
                            .line(&["config", "--bool", "core.fileMode"])
                            .is_ok_and(|value| value == "false")
                    };
                    entry.mode = if *trusts_modes.get_or_insert_with(ask) { entry.mode } else { committed.mode };
                }
                let delta =
                    Delta { base: committed.cloned(), now: Some(entry), changed_at: platform::changed_at(&metadata) };
                if plain {
                    snapshot.set(path.to_owned(), delta);
                } else {
                    for_git.push((path, inner, delta));
                }
                present.push((path, metadata));
            }
            // If git fails, as when a file has just gone, the raw id still changes with the content.
            let mut oids =
                hash_with_git(&root, for_git.iter().map(|(_, inner, _)| *inner)).unwrap_or_default().into_iter();
            for (path, _, mut delta) in for_git {
                if let (Some(now), Some(oid)) = (&mut delta.now, oids.next()) {
                    now.oid = oid;
                }
                snapshot.set(path.to_owned(), delta);
            }
        }
        Ok(present)
    }
}

/// The entry for the raw bytes, and whether that is sure to be git's too.
fn read_entry(
    file: &Path,
    metadata: &Metadata,
    committed: Option<&Entry>,
    sha256: bool,
    converts: bool,
) -> (Entry, bool) {
    let by_stamp = || text::fingerprint(format!("{:?}", platform::stamp(file)), 40);
    if metadata.is_symlink() {
        let target = fs::read_link(file).map(|target| platform::name_to_bytes(&platform::name_from_path(&target)));
        return (Entry { mode: SYMLINK, oid: blob_id(&target.unwrap_or_default(), sha256) }, true);
    }
    let mode = if platform::is_executable(metadata) { EXECUTABLE } else { FILE };
    if metadata.len() > MAX_HASHED_BYTES {
        return (Entry { mode, oid: by_stamp() }, committed.is_none());
    }
    let Ok(bytes) = fs::read(file) else { return (Entry { mode, oid: by_stamp() }, true) };
    let oid = blob_id(&bytes, sha256);
    let plain = committed.is_some_and(|entry| entry.oid == oid)
        || !(converts || memchr::memmem::find(&bytes, b"\r\n").is_some());
    (Entry { mode, oid }, plain)
}

fn blob_id(bytes: &[u8], sha256: bool) -> String {
    fn with<D: Digest>(bytes: &[u8]) -> String {
        let digest = D::new().chain_update(format!("blob {}\0", bytes.len())).chain_update(bytes).finalize();
        digest.iter().fold(String::with_capacity(64), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
    }
    if sha256 { with::<sha2::Sha256>(bytes) } else { with::<sha1::Sha1>(bytes) }
}

fn hash_with_git<'a>(root: &Path, paths: impl Iterator<Item = &'a str>) -> Result<Vec<String>> {
    // Git reads a line that starts with a quote as a C string, so any name can be given.
    let quoted =
        paths.map(|path| format!("\"{}\"\n", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")));
    let input: Vec<u8> = quoted.flat_map(|line| platform::name_to_bytes(&line)).collect();
    if input.is_empty() {
        return Ok(Vec::new());
    }
    let output = Git::new(root).ask(&["hash-object", "--stdin-paths"], &input)?;
    Ok(String::from_utf8_lossy(&output).lines().map(String::from).collect())
}

#[derive(Clone, Copy)]
struct Folder {
    /// No symlink lies on the way to it: git does not see files behind one.
    is_real: bool,
    /// Attributes here or above may have git store other bytes than the work tree holds.
    converts: bool,
}

struct Folders<'a> {
    root: &'a Path,
    known: HashMap<&'a str, Folder>,
    repository_attributes: PathBuf,
}

impl<'a> Folders<'a> {
    fn new(root: &'a Path, repository_attributes: PathBuf) -> Self {
        Self { root, known: HashMap::new(), repository_attributes }
    }

    /// The folder that holds `path`.
    fn of(&mut self, path: &'a str) -> Folder {
        let name = text::folder(path);
        if let Some(folder) = self.known.get(name) {
            return *folder;
        }
        let place = platform::path_in(self.root, name);
        let above = if name.is_empty() {
            let personal = std::env::home_dir().is_some_and(|home| converts(&home.join(".config/git/attributes")));
            Folder { is_real: true, converts: personal || converts(&self.repository_attributes) }
        } else {
            let above = self.of(name);
            Folder { is_real: above.is_real && fs::symlink_metadata(&place).is_ok_and(|found| found.is_dir()), ..above }
        };
        let folder = Folder { converts: above.converts || converts(&place.join(".gitattributes")), ..above };
        self.known.insert(name, folder);
        folder
    }
}

fn converts(attributes: &Path) -> bool {
    text::read(attributes)
        .is_ok_and(|rules| ["filter", "ident", "working-tree-encoding"].iter().any(|word| rules.contains(word)))
}
