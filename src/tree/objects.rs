//! Reads git's objects, with one `git cat-file` for each repository.

use std::collections::hash_map::Entry as Slot;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::PoisonError;

use super::snapshot::Base;
use super::{Git, Tree};
use crate::platform;
use crate::text::MAX_TEXT_BYTES;

pub(super) struct Object {
    id: String,
    pub content: Vec<u8>,
}

impl Tree {
    /// The object `name` of the repository at `prefix`. `None` if it is missing or too large to be text.
    pub(super) fn object(&self, prefix: &str, name: &str) -> Option<Object> {
        let mut readers = self.readers.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = match readers.entry(prefix.to_owned()) {
            Slot::Occupied(slot) => slot.into_mut(),
            Slot::Vacant(slot) => {
                slot.insert(Reader::start(Git::new(&platform::path_in(&self.repo.root, prefix))).ok()?)
            }
        };
        reader.read(name).ok()?
    }

    /// Gets ready to read the commit that is checked out. It takes about as long as a scan, and can go on beside one.
    pub fn prepare_head(&self) {
        // A watcher has stored the listing, and may spare us reading it.
        if let Some(head) = self.object("", "HEAD").filter(|head| !self.stored_listing(&head.id).exists()) {
            let _ = self.listing(&Base([(String::new(), head.id)].into()));
        }
    }
}

pub(super) struct Reader {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Reader {
    fn start(git: Git<'_>) -> io::Result<Self> {
        let mut child = git.command(&["cat-file", "--batch"]).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { child, answers })
    }

    fn read(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{name}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let fields: Vec<&str> = header.split_whitespace().collect();
        let Some(size) = fields.get(2).and_then(|size| size.parse::<u64>().ok()) else { return Ok(None) };
        let mut answer = (&mut self.answers).take(size + 1);
        if size > MAX_TEXT_BYTES {
            return io::copy(&mut answer, &mut io::sink()).map(|_| None);
        }
        let mut content = Vec::with_capacity(size as usize + 1);
        answer.read_to_end(&mut content)?;
        content.pop();
        Ok(Some(Object { id: fields[0].to_owned(), content }))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
