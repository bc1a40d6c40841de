//! A check's full output on disk, bounded: its start and its end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::files;
use crate::tree::Repo;

const HEAD_BYTES: u64 = 2 << 20;
const TAIL_BYTES: usize = 2 << 20;

pub fn dir(repo: &Repo) -> PathBuf {
    repo.state_dir().join("logs")
}

/// The start of the file names of one run of the check `name`.
pub fn new_stem(name: &str) -> String {
    let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(40).collect();
    format!("{plain}-{:x}-{:x}", files::now(), std::process::id())
}

/// A log that cannot be written is no reason to lose the verdict, so errors end the log and no more.
pub struct Log {
    path: PathBuf,
    /// Made at the first byte: most passing checks print nothing.
    file: Option<File>,
    seen: u64,
    tail: VecDeque<u8>,
}

impl Log {
    pub fn new(dir: &Path, stem: &str) -> Self {
        Self { path: dir.join(format!("{stem}.log")), file: None, seen: 0, tail: VecDeque::new() }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        if self.seen == 0 && !bytes.is_empty() {
            self.file = files::create(&self.path).ok();
        }
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES.saturating_sub(self.seen) as usize));
        self.seen += bytes.len() as u64;
        if let Some(file) = self.file.as_mut().filter(|_| !head.is_empty()) {
            let _ = file.write_all(head);
        }
        let rest = &rest[rest.len().saturating_sub(TAIL_BYTES)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(TAIL_BYTES));
        self.tail.extend(rest);
    }

    /// The file's name, if there is one.
    pub fn finish(mut self) -> Option<String> {
        let mut file = self.file?;
        let dropped = self.seen.saturating_sub(HEAD_BYTES + self.tail.len() as u64);
        if dropped > 0 {
            let _ = write!(file, "\n[donegate: {dropped} bytes left out here]\n");
        }
        let _ = file.write_all(self.tail.make_contiguous());
        Some(self.path.file_name()?.to_string_lossy().into_owned())
    }
}
