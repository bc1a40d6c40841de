//! A planned change to one of the person's files. All are planned before any is made, so an error
//! in one file leaves every file as it was.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Doing, Error, Result};
use crate::text::MAX_TEXT_BYTES;

#[derive(Debug, Clone)]
pub struct Change {
    pub path: PathBuf,
    /// `None` is no file.
    pub before: Option<String>,
    pub after: Option<String>,
    /// Bookkeeping inside git's folder, which the person is not shown.
    pub is_internal: bool,
}

impl Change {
    /// A change that changes nothing yet. The text is exact, since it will be written back.
    pub fn of(path: PathBuf) -> Result<Self> {
        let mut text = String::new();
        let before =
            match fs::File::open(&path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_string(&mut text)) {
                Ok(size) if size as u64 <= MAX_TEXT_BYTES => Some(text),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
                other => {
                    let cause = other.map_or_else(|cause| cause.to_string(), |_| "it is too large".into());
                    let hint = format!("it must be a UTF-8 file of at most {} MiB", MAX_TEXT_BYTES >> 20);
                    return Err(Error::usage(format!("cannot read {}: {cause}", path.display())).hint(hint));
                }
            };
        Ok(Self { path, after: before.clone(), before, is_internal: false })
    }

    pub fn to(self, after: Option<String>) -> Self {
        Self { after, ..self }
    }

    pub fn internal(self) -> Self {
        Self { is_internal: true, ..self }
    }

    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// Folders that a removal leaves empty go too, up to `root`.
    pub fn apply(&self, root: &Path) -> Result<()> {
        let Some(text) = &self.after else {
            fs::remove_file(&self.path).doing(|| format!("remove {}", self.path.display()))?;
            let mut folders =
                self.path.ancestors().skip(1).take_while(|folder| folder.starts_with(root) && *folder != root);
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        };
        replace(&self.path, text).doing(|| format!("write {}", self.path.display()))
    }
}

/// A running client reloads its settings at once, so it must never see half a file.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let Ok(target) = path.canonicalize() else {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        return fs::write(path, text);
    };
    let mut draft = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(fs::metadata(&target)?.permissions())?;
    draft.persist(&target)?;
    Ok(())
}
