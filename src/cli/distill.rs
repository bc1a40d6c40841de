//! `donegate distill`: any tool's output on stdin, its short account on stdout.

use std::cell::OnceCell;
use std::io::{self, IsTerminal, Read};

use crate::error::{Doing, Error, Result};
use crate::findings::{self, FEEDBACK_BYTES, FindingKind, Place, Reader};
use crate::gate::Gate;
use crate::secrets::{self, Secrets};

const CHUNK_BYTES: usize = 64 << 10;

pub fn run() -> Result<u8> {
    let mut input = io::stdin().lock();
    if input.is_terminal() {
        return Err(
            Error::usage("`distill` reads a tool's output on stdin").hint("try `pytest 2>&1 | donegate distill`")
        );
    }
    let (gate, of_environment) = (super::repo().ok().map(Gate::open_leniently), OnceCell::new());
    let secrets = || match &gate {
        Some(gate) => gate.secrets(),
        None => of_environment.get_or_init(|| Secrets::find(secrets::environment(), std::iter::empty())),
    };
    let mut reader = Reader::new(Place { root: super::folder().ok(), ..Place::default() });
    let (mut masked, mut chunk) = (None, Vec::with_capacity(CHUNK_BYTES));
    while input.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk).doing(|| "read stdin")? > 0 {
        masked.get_or_insert_with(|| secrets().stream()).push(&chunk, &mut |bytes| reader.feed(bytes));
        chunk.clear();
    }
    masked.iter_mut().for_each(|masked| masked.finish(&mut |bytes| reader.feed(bytes)));
    // A pipe does not carry the exit code. Read as a failure, any output gets an account.
    let mut reading = reader.finish(Some(1));
    reading.findings.retain(|finding| finding.kind != FindingKind::Unread || !finding.detail.is_empty());
    anstream::println!("{}", findings::account(&reading, FEEDBACK_BYTES - 1));
    Ok(0)
}
