//! State files that a kill or a full disk cannot leave half written.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Doing, Result};
use crate::platform;

/// Nanoseconds since 1970, comparable with [`platform::changed_at`].
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64)
}

/// Opens `path`, making its folder only if that turns out to be missing.
pub fn open(path: &Path, options: &OpenOptions) -> io::Result<File> {
    match options.open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            // Work in the background must not bring back a repository that has been deleted.
            let git_folder = path.ancestors().find(|folder| folder.ends_with("donegate")).and_then(Path::parent);
            platform::create_private_dir(path.parent().filter(|_| git_folder.is_none_or(Path::exists)).ok_or(cause)?)?;
            options.open(path)
        }
        opened => opened,
    }
}

pub fn create(path: &Path) -> io::Result<File> {
    open(path, File::options().write(true).create(true).truncate(true))
}

/// Replaces the file in one step.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    static WRITTEN: AtomicU32 = AtomicU32::new(0);
    let draft = path.with_extension(format!("{}-{}.tmp", std::process::id(), WRITTEN.fetch_add(1, Ordering::Relaxed)));
    let written =
        create(&draft).and_then(|mut file| file.write_all(bytes)).and_then(|()| platform::replace(&draft, path));
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.doing(|| format!("write {}", path.display()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write(path, &serde_json::to_vec(value).doing(|| "encode state")?)
}

/// `None` if it is absent or damaged.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Adds one line of JSON in one write, so that writers need no lock. A last line that a kill or a
/// full disk tore is closed first, or it would swallow this one.
pub fn append_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let append = || -> io::Result<()> {
        let mut file = open(path, File::options().read(true).append(true).create(true))?;
        let mut line = if platform::ends_mid_line(&file)? { vec![b'\n'] } else { Vec::new() };
        serde_json::to_writer(&mut line, value)?;
        line.push(b'\n');
        file.write_all(&line)
    };
    append().doing(|| format!("write {}", path.display()))
}

/// The lines that are whole.
pub fn json_lines<'a, T: DeserializeOwned + 'a>(bytes: &'a [u8]) -> impl DoubleEndedIterator<Item = T> + 'a {
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

/// Opens a file to take a lock on. The system frees the lock when its holder dies.
pub fn lock_file(path: &Path) -> Result<File> {
    open(path, File::options().read(true).write(true).create(true).truncate(false))
        .doing(|| format!("open {}", path.display()))
}

/// Waits for the lock, which is held until the file is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file(path)?;
    file.lock().doing(|| format!("lock {}", path.display()))?;
    Ok(file)
}
