//! Runs one child to its end. No child ever holds our own pipes, and none is waited for once the
//! one that we started has exited.

use std::ffi::OsStr;
use std::io::{self, PipeReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::reaper::Ward;
use crate::platform::{self, Force};

/// How often a quiet child is looked at.
const TICK: Duration = Duration::from_millis(20);
/// Between asking and killing. Claude Code kills us 1.5 s after it asks.
const GRACE: Duration = Duration::from_millis(500);
/// More than a pipe holds, so all that the child wrote before it exited is read.
const MAX_DRAIN_BYTES: usize = 2 << 20;
/// Set in every child, so that its orphans can be found.
const MARK_VARIABLE: &str = "DONEGATE_RUN";

/// Inside a git hook these would point a child's git commands at the wrong index or repository.
pub const GIT_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR"];

static INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on a signal to stop ends our children, and [`interrupted`] says so.
pub fn catch_termination() {
    INTERRUPTED.get_or_init(|| {
        let flag = Arc::default();
        platform::flag_termination(&flag);
        flag
    });
}

pub fn interrupted() -> bool {
    INTERRUPTED.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    TimedOut,
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Also standard error, unless the two were asked for apart.
    Out,
    Err,
}

pub struct Process {
    pub command: Command,
    /// Without it the child has no standard input.
    pub input: Option<Vec<u8>>,
    /// Keep standard error apart, at the price of the order between the two.
    pub split_streams: bool,
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self { command: Command::new(program), input: None, split_streams: false }
    }

    pub fn start(mut self) -> io::Result<Running> {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        catch_termination();
        let mark = format!("{}.{}", std::process::id(), STARTED.fetch_add(1, Ordering::Relaxed));
        let (out, out_writer) = io::pipe()?;
        let mut pipes = vec![(Stream::Out, out)];
        let err_writer = if self.split_streams {
            let (err, writer) = io::pipe()?;
            pipes.push((Stream::Err, err));
            writer
        } else {
            out_writer.try_clone()?
        };
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(out_writer).stderr(err_writer).env(MARK_VARIABLE, &mark);
        GIT_VARIABLES.iter().fold(&mut self.command, Command::env_remove);
        platform::lead_group(&mut self.command);
        let mut child = self.command.spawn()?;
        if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input) {
            thread::spawn(move || stdin.write_all(&input));
        }
        let mark = format!("{MARK_VARIABLE}={mark}");
        Ok(Running { _ward: Ward::new(child.id(), &mark), child, pipes, mark, ended: false })
    }

    /// Runs to the end or to `deadline`, handing output to `sink` as it comes.
    pub fn run(self, deadline: Instant, sink: &mut dyn FnMut(Stream, &[u8])) -> io::Result<Ending> {
        self.start()?.finish(deadline, sink)
    }
}

/// A started child. Dropping it ends its whole tree.
pub struct Running {
    child: Child,
    pipes: Vec<(Stream, PipeReader)>,
    mark: String,
    ended: bool,
    _ward: Ward,
}

impl Running {
    /// Passes on output for up to `patience`, and gives the exit code if the child has exited.
    pub fn pump(&mut self, patience: Duration, sink: &mut dyn FnMut(Stream, &[u8])) -> io::Result<Option<i32>> {
        let had_pipes = !self.pipes.is_empty();
        self.read_ready(patience, sink);
        let mut status = self.child.try_wait()?;
        // Pipes close a moment before their process can be reaped.
        for _ in 0..if had_pipes && self.pipes.is_empty() { 100 } else { 0 } {
            if status.is_none() {
                thread::sleep(Duration::from_micros(20));
                status = self.child.try_wait()?;
            }
        }
        let Some(status) = status else { return Ok(None) };
        let mut drained = 0;
        while drained < MAX_DRAIN_BYTES && !self.pipes.is_empty() {
            match self.read_ready(Duration::ZERO, sink) {
                0 => break,
                bytes => drained += bytes,
            }
        }
        Ok(Some(platform::exit_code(status)))
    }

    pub fn finish(mut self, deadline: Instant, sink: &mut dyn FnMut(Stream, &[u8])) -> io::Result<Ending> {
        loop {
            if let Some(code) = self.pump(TICK, sink)? {
                // What it left in its group would hold ports and locks. A daemon that it detached,
                // such as Gradle's, is meant to stay.
                platform::end_group(self.child.id(), Force::Kill);
                self.ended = true;
                return Ok(Ending::Exited(code));
            }
            if interrupted() {
                return Ok(Ending::Interrupted);
            }
            if Instant::now() >= deadline {
                return Ok(Ending::TimedOut);
            }
        }
    }

    fn read_ready(&mut self, patience: Duration, sink: &mut dyn FnMut(Stream, &[u8])) -> usize {
        let readers: Vec<&PipeReader> = self.pipes.iter().map(|(_, reader)| reader).collect();
        let mut ready = platform::readable(&readers, patience).into_iter();
        let (mut buffer, mut total) = ([0; 1 << 16], 0);
        self.pipes.retain_mut(|(stream, reader)| {
            if ready.next() != Some(true) {
                return true;
            }
            match reader.read(&mut buffer) {
                Ok(0) => false,
                Ok(bytes) => {
                    sink(*stream, &buffer[..bytes]);
                    total += bytes;
                    true
                }
                Err(cause) => cause.kind() == io::ErrorKind::Interrupted,
            }
        });
        total
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.ended {
            return;
        }
        end_tree(self.child.id(), &self.mark.clone(), |pause| {
            self.read_ready(pause, &mut |_, _| {});
            matches!(self.child.try_wait(), Ok(None))
        });
        let _ = self.child.wait();
    }
}

/// Asks all that `leader` started to end, then kills what is left. `outlasts` waits for up to the
/// given time, and says whether the leader still runs.
pub(super) fn end_tree(leader: u32, mark: &str, mut outlasts: impl FnMut(Duration) -> bool) {
    let signal = |strays: &[u32], force| {
        strays.iter().for_each(|id| platform::end_process(*id, force));
        platform::end_group(leader, force);
    };
    let strays = platform::descendants(leader, mark);
    signal(&strays, Force::Ask);
    let asked = Instant::now();
    while asked.elapsed() < GRACE && outlasts(Duration::from_millis(2)) {}
    signal(&[strays, platform::descendants(leader, mark)].concat(), Force::Kill);
}
