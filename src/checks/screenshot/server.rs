//! Starts the `serve` command, waits until it listens, and stops it.

use std::fs::{File, TryLockError};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use tungstenite::http::Uri;

use super::background::{Background, wait_for};
use crate::checks::Context;
use crate::config::Check;
use crate::error::{Doing, Error, Result};
use crate::{exec, platform};

/// How long a server may take to listen, unless the check has a `timeout`.
const START_LIMIT: Duration = Duration::from_secs(120);
/// The same after the command has exited with 0, which may have left a server running.
const DETACHED_START_LIMIT: Duration = Duration::from_secs(20);
const CONNECT_LIMIT: Duration = Duration::from_millis(250);
const STOP_LIMIT: Duration = Duration::from_secs(2);

/// The fields are dropped in this order: the server ends before the next check may take its port.
pub(super) struct Server {
    pub process: Background,
    port: Port,
    started: Instant,
    timeout: Option<Duration>,
}

impl Server {
    pub fn start(command: &str, url: &str, check: &Check, context: &Context) -> Result<Self> {
        let port = Port::reserve(url, context)?;
        let dir = platform::path_in(context.root, check.dir.as_deref().unwrap_or_default());
        let mut process = exec::shell(command, context.root, &dir);
        // Some development servers would open the person's own browser.
        process.command.env("BROWSER", "none").envs(&check.env);
        let process = Background::start(process).doing(|| format!("start `serve` in {}", dir.display()))?;
        Ok(Self { process, port, started: Instant::now(), timeout: check.timeout.map(|timeout| timeout.0) })
    }

    /// The command's exit code, if it has failed.
    pub fn failure(&self) -> Option<i32> {
        self.process.exit_code().filter(|code| *code != 0)
    }

    /// Whether it is still worth waiting for an answer.
    pub fn may_be_starting(&self) -> bool {
        let limit = if self.process.exit_code().is_some() { DETACHED_START_LIMIT } else { START_LIMIT };
        self.failure().is_none() && self.started.elapsed() < self.timeout.unwrap_or(limit)
    }

    pub fn wait_until_listening(&self, url: &str, deadline: Instant) -> Result<()> {
        let has_settled =
            || is_listening(&self.port.addresses).then_some(true).or((!self.may_be_starting()).then_some(false));
        if wait_for(deadline, has_settled) == Some(true) {
            return Ok(());
        }
        Err(Error::system(format!("timed out waiting for `serve` to answer at {url}"))
            .hint("see that it listens on that port, or raise `timeout`"))
    }
}

/// A port that was free, and that no other check of this repository uses meanwhile.
struct Port {
    addresses: Vec<SocketAddr>,
    _lock: File,
}

impl Port {
    fn reserve(url: &str, context: &Context) -> Result<Self> {
        let origin: String = url.split_inclusive(['/', '?', '#']).take(3).collect();
        let uri = origin.parse::<Uri>().ok();
        let Some((uri, host)) = uri.as_ref().and_then(|uri| Some((uri, uri.host()?))) else {
            return Err(Error::usage(format!("`serve` cannot answer at {url}"))
                .hint("give a `url` such as http://localhost:3000"));
        };
        let number = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        // Browsers resolve these themselves.
        let host = if host.ends_with(".localhost") { "localhost" } else { host.trim_matches(['[', ']']) };
        let addresses: Vec<SocketAddr> =
            (host, number).to_socket_addrs().doing(|| format!("resolve {host}"))?.collect();

        let lock =
            File::create(context.log_dir.join(format!("port-{number}.lock"))).doing(|| "lock the server's port")?;
        wait_for(context.deadline, || (!matches!(lock.try_lock(), Err(TryLockError::WouldBlock))).then_some(()))
            .ok_or_else(|| {
                Error::system(format!("timed out waiting for another check to finish with port {number}"))
            })?;
        if is_listening(&addresses) {
            let doubt = format!("another server already answers at {url}, and it may not show this work tree");
            return Err(
                Error::system(doubt).hint("stop it, give the check a port of its own, or remove `serve` to use it")
            );
        }
        Ok(Self { addresses, _lock: lock })
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // A killed process holds its socket for a moment longer.
        wait_for(Instant::now() + STOP_LIMIT, || (!is_listening(&self.addresses)).then_some(()));
    }
}

fn is_listening(addresses: &[SocketAddr]) -> bool {
    addresses.iter().any(|address| TcpStream::connect_timeout(address, CONNECT_LIMIT).is_ok())
}
