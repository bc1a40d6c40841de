//! What a session remembers of its judge: small JSON files, each behind its own lock.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Doing, Error, Result};
use crate::{exec, files};

pub struct Memory {
    folder: PathBuf,
    deadline: Instant,
}

/// One remembered value, ours alone until this is dropped.
pub struct Slot {
    path: PathBuf,
    _lock: File,
}

impl Memory {
    pub(super) fn new(folder: PathBuf, deadline: Instant) -> Self {
        Self { folder, deadline }
    }

    /// Waits, at most to the deadline, for whoever holds `name`.
    pub fn lock(&self, name: &str) -> Result<Slot> {
        let path = self.folder.join(name);
        let lock = files::lock_file(&path.with_extension("lock"))?;
        while let Err(cause) = lock.try_lock() {
            if let TryLockError::Error(cause) = cause {
                return Err(cause).doing(|| format!("lock {}", path.display()));
            }
            if Instant::now() >= self.deadline || exec::interrupted() {
                return Err(Error::system("another run is still waiting for the judge").hint("run it again later"));
            }
            std::thread::sleep(super::POLL);
        }
        Ok(Slot { path: path.with_extension("json"), _lock: lock })
    }
}

impl Slot {
    /// A value that is missing or damaged is only asked for again.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        files::read_json(&self.path)
    }

    pub fn write(&self, value: &impl Serialize) -> Result<()> {
        files::write_json(&self.path, value)
    }
}
