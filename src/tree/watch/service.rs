//! The watcher's process, and the way to ask it.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::watcher::Watcher;
use crate::tree::{Look, Repo, Tree};
use crate::{files, platform, text};

/// It leaves when nobody has asked for this long.
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);
/// Writes are caught up with after this much quiet, so that a stop seldom has any left to do.
const QUIET: Duration = Duration::from_millis(100);
/// Longer than a first scan of any real tree; past it the caller scans for itself.
const PATIENCE: Duration = Duration::from_secs(15);
/// After it has given up on a tree, it is not started again for this long.
const RETRY_AFTER_NS: u64 = 3600 * 1_000_000_000;
const DISMISSAL: u64 = 0;

/// An abstract address leaves no socket in `.git` for backups to trip over, and has no limit on
/// the path's length. Binding it is the lock that keeps to one watcher.
fn address(repo: &Repo) -> Option<SocketAddr> {
    let owner = format!("{:?} {:?} {}", repo.root, rustix::process::geteuid(), env!("CARGO_PKG_VERSION"));
    SocketAddr::from_abstract_name(format!("donegate-{}", text::fingerprint(owner, 32))).ok()
}

fn is_ours(stream: &UnixStream) -> bool {
    rustix::net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

fn connect(repo: &Repo) -> Option<UnixStream> {
    UnixStream::connect_addr(&address(repo)?).ok().filter(is_ours)
}

fn gave_up_marker(repo: &Repo) -> PathBuf {
    repo.tree_dir().join("unwatchable")
}

/// A question that the watcher is working on.
pub struct Question(UnixStream);

/// `None` if there is no watcher.
pub fn ask(repo: &Repo, since: u64) -> Option<Question> {
    let mut stream = connect(repo)?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.write_all(&since.max(DISMISSAL + 1).to_le_bytes()).ok().map(|()| Question(stream))
}

impl Question {
    /// `None` if the watcher gives none.
    pub fn answer(self) -> Option<Look> {
        // One line, so that we need not wait for it to close the socket.
        let mut line = Vec::new();
        BufReader::new(self.0).read_until(b'\n', &mut line).ok()?;
        serde_json::from_slice(&line).ok()
    }
}

pub fn dismiss(repo: &Repo) {
    if let Some(mut stream) = connect(repo) {
        let _ = stream.write_all(&DISMISSAL.to_le_bytes());
    }
}

/// Whether one should be started.
pub fn is_wanted(repo: &Repo) -> bool {
    let gave_up_lately =
        || platform::stamp(&gave_up_marker(repo)).is_some_and(|(at, ..)| files::now() < at + RETRY_AFTER_NS);
    std::env::var_os("DONEGATE_NO_WATCHER").is_none() && connect(repo).is_none() && !gave_up_lately()
}

/// Returns when the watcher is no longer needed or cannot work.
pub fn serve(repo: Repo) {
    let Some(listener) = address(&repo).and_then(|address| UnixListener::bind_addr(&address).ok()) else { return };
    let is_gone = || !repo.tree_dir().exists() || !repo.git_dir.join("HEAD").exists();
    let tree = Tree::new(repo.clone());
    let mut watcher = match Watcher::start(&tree) {
        Ok(watcher) => watcher,
        Err(error) => return drop(std::fs::write(gave_up_marker(&repo), error.one_line())),
    };
    let mut last_asked = Instant::now();
    while last_asked.elapsed() < MAX_IDLE {
        let patience = if watcher.is_behind() { QUIET } else { Duration::from_secs(1) };
        let outcome = match platform::readable(&[listener.as_fd(), watcher.as_fd()], patience)[..] {
            [true, _] => {
                let Some((mut stream, since)) = accept(&listener) else { continue };
                if since == DISMISSAL {
                    return;
                }
                last_asked = Instant::now();
                watcher.look(since).map(|look| {
                    drop(stream.write_all((serde_json::to_string(&look).unwrap_or_default() + "\n").as_bytes()))
                })
            }
            [_, true] => watcher.read_events(),
            _ if is_gone() => return,
            _ if watcher.is_behind() => watcher.catch_up(),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            if watcher.is_out_of_watches() {
                let _ = std::fs::write(gave_up_marker(&repo), error.one_line());
            }
            return;
        }
    }
}

fn accept(listener: &UnixListener) -> Option<(UnixStream, u64)> {
    let mut stream = listener.accept().ok().map(|(stream, _)| stream).filter(is_ours)?;
    stream.set_read_timeout(Some(Duration::from_secs(1))).and(stream.set_write_timeout(Some(PATIENCE))).ok()?;
    let mut since = [0; 8];
    stream.read_exact(&mut since).ok()?;
    Some((stream, u64::from_le_bytes(since)))
}
