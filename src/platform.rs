//! All that differs between operating systems, but for the watcher. Linux and macOS are Unix here;
//! a port to Windows supplies these same functions.

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fd::AsFd;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// Bytes that are not UTF-8 stand in names as these private-use characters, so that any file name
/// is a `String` and converts back without loss.
const RAW_BYTES: u32 = 0x10_FF00;

pub fn name_from_bytes(bytes: &[u8]) -> String {
    let mut name = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        name.push_str(chunk.valid());
        name.extend(chunk.invalid().iter().filter_map(|byte| char::from_u32(RAW_BYTES + u32::from(*byte))));
    }
    name
}

pub fn name_to_bytes(name: &str) -> Vec<u8> {
    if name.is_ascii() {
        return name.into();
    }
    let mut bytes = Vec::with_capacity(name.len());
    for c in name.chars() {
        match u32::from(c).checked_sub(RAW_BYTES) {
            Some(byte @ 0x80..) => bytes.push(byte as u8),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn name_from_path(path: &Path) -> String {
    name_from_bytes(path.as_os_str().as_bytes())
}

pub fn os_string(name: &str) -> OsString {
    OsString::from_vec(name_to_bytes(name))
}

/// The file that the tree calls `name`.
pub fn path_in(root: &Path, name: &str) -> PathBuf {
    root.join(os_string(name))
}

/// When the file last changed in any way, in nanoseconds since 1970. No program can set this back.
pub fn changed_at(metadata: &Metadata) -> u64 {
    nanoseconds(metadata.ctime(), metadata.ctime_nsec())
}

fn nanoseconds(seconds: i64, fraction: i64) -> u64 {
    (seconds as u64).saturating_mul(1_000_000_000).saturating_add(fraction as u64)
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

pub fn has_other_names(metadata: &Metadata) -> bool {
    metadata.nlink() > 1
}

/// Looks up many files in order, opening each folder once: half the cost of whole paths.
pub struct FolderCursor<'a> {
    root: &'a Path,
    folder: Option<(&'a str, Option<std::fs::File>)>,
}

impl<'a> FolderCursor<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, folder: None }
    }

    /// The file's [`changed_at`] and [`has_other_names`], or `None` if it is absent.
    pub fn stat(&mut self, path: &'a str) -> Option<(u64, bool)> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if self.folder.as_ref().is_none_or(|(open, _)| *open != folder) {
            self.folder = Some((folder, std::fs::File::open(path_in(self.root, folder).join(".")).ok()));
        }
        let stat = rustix::fs::statat(
            self.folder.as_ref()?.1.as_ref()?,
            os_string(name),
            rustix::fs::AtFlags::SYMLINK_NOFOLLOW,
        )
        .ok()?;
        Some((nanoseconds(stat.st_ctime, stat.st_ctime_nsec as i64), stat.st_nlink > 1))
    }
}

pub fn is_root_user() -> bool {
    rustix::process::geteuid().is_root()
}

/// A temporary folder whose path leaves room for a socket's name, which has about 100 bytes in all.
pub fn short_temp_dir() -> PathBuf {
    Some(std::env::temp_dir()).filter(|folder| folder.as_os_str().len() <= 32).unwrap_or_else(|| "/tmp".into())
}

/// Where Chrome and Chromium are installed without being on PATH.
pub fn installed_browsers() -> Vec<PathBuf> {
    if !cfg!(target_os = "macos") {
        return Vec::new();
    }
    let folders = [PathBuf::from("/")].into_iter().chain(std::env::home_dir());
    let names = ["Google Chrome", "Chromium", "Microsoft Edge"];
    folders
        .flat_map(|top| names.map(|name| top.join(format!("Applications/{name}.app/Contents/MacOS/{name}"))))
        .collect()
}

/// Logs and snapshots are for their owner's eyes.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Moves `draft` over `path` in one step.
pub fn replace(draft: &Path, path: &Path) -> io::Result<()> {
    // Renaming over a file makes ext4 start writing the new one to disk, which costs more than a
    // whole hook. Swapping does not, and after a power cut an empty state file counts as absent.
    #[cfg(target_os = "linux")]
    if rustix::fs::renameat_with(rustix::fs::CWD, draft, rustix::fs::CWD, path, rustix::fs::RenameFlags::EXCHANGE)
        .is_ok()
    {
        return std::fs::remove_file(draft);
    }
    std::fs::rename(draft, path)
}

pub fn ends_mid_line(file: &std::fs::File) -> io::Result<bool> {
    let Some(last) = file.metadata()?.len().checked_sub(1) else { return Ok(false) };
    let mut byte = [0];
    std::os::unix::fs::FileExt::read_at(file, &mut byte, last)?;
    Ok(byte != *b"\n")
}

/// Differs after any write to the file, or its replacement. `None` if it is absent.
pub fn stamp(path: &Path) -> Option<(u64, u64, u64)> {
    std::fs::metadata(path).ok().map(|metadata| (changed_at(&metadata), metadata.len(), metadata.ino()))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes the child lead a process group, so that one signal reaches all that it starts.
pub fn lead_group(command: &mut Command) {
    command.process_group(0);
}

/// Makes the child outlive us and the host's signals, with no terminal.
pub fn detach(command: &mut Command) {
    // SAFETY: setsid is async-signal-safe and touches no memory.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

pub fn lower_own_priority() {
    let _ = rustix::process::nice(10);
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Force {
    Ask,
    Kill,
}

fn signal_for(force: Force) -> Signal {
    if force == Force::Kill { Signal::KILL } else { Signal::TERM }
}

pub fn end_group(leader: u32, force: Force) {
    if let Some(pid) = Pid::from_raw(leader as i32) {
        let _ = kill_process_group(pid, signal_for(force));
    }
}

pub fn end_process(id: u32, force: Force) {
    if let Some(pid) = Pid::from_raw(id as i32) {
        let _ = kill_process(pid, signal_for(force));
    }
}

pub fn is_running(id: u32) -> bool {
    Pid::from_raw(id as i32).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// The processes below `ancestor`, and on Linux also orphans that carry `mark` in their
/// environment. This finds those that left the group, as `setsid` and test runners' workers do.
pub fn descendants(ancestor: u32, mark: &str) -> Vec<u32> {
    let table = process_table(mark);
    let mut found = vec![ancestor];
    found.extend(table.iter().filter(|row| row.marked && row.id != ancestor).map(|row| row.id));
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        let children: Vec<u32> =
            table.iter().filter(|row| row.parent == parent && !found.contains(&row.id)).map(|row| row.id).collect();
        found.extend(children);
        next += 1;
    }
    found.split_off(1)
}

struct ProcessRow {
    id: u32,
    parent: u32,
    marked: bool,
}

#[cfg(target_os = "linux")]
fn process_table(mark: &str) -> Vec<ProcessRow> {
    let row = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let parent = String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        Some(ProcessRow {
            id,
            parent,
            marked: environment.split(|byte| *byte == 0).any(|pair| pair == mark.as_bytes()),
        })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(row).collect()
}

#[cfg(not(target_os = "linux"))]
fn process_table(_mark: &str) -> Vec<ProcessRow> {
    let listing =
        Command::new("ps").args(["-A", "-o", "pid=,ppid="]).output().map(|done| done.stdout).unwrap_or_default();
    let row = |line: &str| {
        let mut numbers = line.split_whitespace().map(str::parse);
        Some(ProcessRow { id: numbers.next()?.ok()?, parent: numbers.next()?.ok()?, marked: false })
    };
    String::from_utf8_lossy(&listing).lines().filter_map(row).collect()
}

/// As a shell reports it: 128 and the signal's number for a killed process.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}

/// Waits up to `patience` for data or an end on any of `sources`, and says which are ready.
pub fn readable<F: AsFd>(sources: &[F], patience: Duration) -> Vec<bool> {
    let mut polled: Vec<PollFd<'_>> = sources.iter().map(|source| PollFd::new(source, PollFlags::IN)).collect();
    let _ = poll(&mut polled, Timespec::try_from(patience).ok().as_ref());
    polled.iter().map(|source| !source.revents().is_empty()).collect()
}

/// Sets `flag`, in place of dying, when we are told to stop.
pub fn flag_termination(flag: &std::sync::Arc<std::sync::atomic::AtomicBool>) {
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT, signal_hook::consts::SIGHUP] {
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
}
