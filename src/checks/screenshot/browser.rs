//! Finds and starts headless Chromium or Chrome, and speaks the DevTools protocol to it.

use std::env;
use std::io::ErrorKind;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

use super::background::{Background, TICK, is_over, wait_for};
use crate::error::{Doing, Error, Result};
use crate::exec::Process;
use crate::{platform, text};

const OVERRIDE: &str = "DONEGATE_BROWSER";
/// What Karma, Lighthouse and Puppeteer read.
const OTHER_VARIABLES: [&str; 3] = ["CHROME_BIN", "CHROME_PATH", "PUPPETEER_EXECUTABLE_PATH"];
const PROGRAMS: [&str; 7] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "chrome-headless-shell",
    "microsoft-edge",
];
const FLAGS: [&str; 13] = [
    "--headless",
    "--remote-debugging-port=0",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--use-mock-keychain",
    "--password-store=basic",
    "--hide-scrollbars",
    "--force-color-profile=srgb",
];
const START_LIMIT: Duration = Duration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 256 << 20;

/// The browser that screenshots are taken with.
pub fn find_browser() -> Result<PathBuf> {
    if let Some(named) = env::var_os(OVERRIDE).filter(|named| !named.is_empty()) {
        return which::which(&named).map_err(|_| {
            Error::usage(format!("{OVERRIDE} names {}, which is not a program", named.display()))
                .hint("set it to the path of Chromium or Chrome, or unset it")
        });
    }
    let named = OTHER_VARIABLES.iter().filter_map(env::var_os).map(PathBuf::from);
    let mut candidates = named.chain(PROGRAMS.map(PathBuf::from)).chain(platform::installed_browsers());
    candidates.find_map(|program| which::which(program).ok()).ok_or_else(|| {
        Error::system("no browser was found").hint(format!(
            "install Chromium or Chrome (`apt install chromium`, `brew install --cask google-chrome`), or set {OVERRIDE} to its path"
        ))
    })
}

/// A browser with one tab. The fields are dropped in this order, so the profile goes last.
pub(super) struct Browser {
    socket: WebSocket<TcpStream>,
    _process: Background,
    _profile: TempDir,
    session: Option<Value>,
    last_id: u64,
    deadline: Instant,
    /// Events that came while we waited for an answer.
    events: Vec<Value>,
}

impl Browser {
    pub fn launch(program: &Path, deadline: Instant) -> Result<Self> {
        let profile =
            tempfile::tempdir_in(platform::short_temp_dir()).doing(|| "make a folder for the browser's profile")?;
        let mut process = Process::new(program);
        process.command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        // When it is killed it leaves its temporary files, so they go where we clear up.
        process.command.env("TMPDIR", profile.path());
        // Chromium refuses to run its sandbox as root.
        process.command.args(platform::is_root_user().then_some("--no-sandbox")).arg("about:blank");
        let process = Background::start(process).doing(|| format!("start {}", program.display()))?;
        let socket = connect(&process, deadline.min(Instant::now() + START_LIMIT))?;
        let mut browser = Self {
            socket,
            _process: process,
            _profile: profile,
            session: None,
            last_id: 0,
            deadline,
            events: Vec::new(),
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let attached = browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}))?;
        browser.session = Some(attached["sessionId"].clone());
        Ok(browser)
    }

    /// Sends a command to the tab and waits for its result.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params)?;
        loop {
            match self.receive()? {
                Some(mut answer) if answer["id"] == id => {
                    return match answer["error"]["message"].as_str() {
                        Some(cause) => Err(Error::system(format!("the browser refused {method}: {cause}"))),
                        None => Ok(answer["result"].take()),
                    };
                }
                other => self.events.extend(other),
            }
        }
    }

    /// The events since the last call, after a short wait if there are none.
    pub fn events(&mut self) -> Result<Vec<Value>> {
        if self.events.is_empty() {
            return Ok(self.receive()?.into_iter().collect());
        }
        Ok(std::mem::take(&mut self.events))
    }

    fn send(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        self.socket.send(Message::text(command.to_string())).doing(|| "reach the browser")?;
        Ok(self.last_id)
    }

    fn receive(&mut self) -> Result<Option<Value>> {
        if is_over(self.deadline) {
            return Err(Error::system("timed out waiting for the page")
                .hint("see that it finishes loading, or raise `timeout`"));
        }
        let is_pause = |kind| matches!(kind, ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted);
        let message = match self.socket.read() {
            Err(tungstenite::Error::Io(cause)) if is_pause(cause.kind()) => return Ok(None),
            other => other.doing(|| "hear from the browser")?,
        };
        let message: Value = serde_json::from_slice(&message.into_data()).unwrap_or_default();
        match message["method"].as_str() {
            // An open `alert()` would hold up every command.
            Some("Page.javascriptDialogOpening") => {
                self.send("Page.handleJavaScriptDialog", json!({"accept": true}))?;
            }
            Some("Inspector.targetCrashed") => return Err(Error::system("the page crashed the browser's tab")),
            _ => {}
        }
        Ok(Some(message))
    }
}

fn connect(process: &Background, deadline: Instant) -> Result<WebSocket<TcpStream>> {
    let announced =
        || Some(process.output().split_once("DevTools listening on ws://")?.1.split_once('\n')?.0.trim().to_owned());
    let has_failed = || process.exit_code().is_some_and(|code| code != 0);
    let Some(endpoint) = wait_for(deadline, || announced().map(Some).or(has_failed().then_some(None))).flatten() else {
        let output = process.output();
        let said = output
            .lines()
            .find(|line| line.contains("FATAL"))
            .or(output.lines().last())
            .unwrap_or("it printed nothing");
        return Err(Error::system(format!("the browser did not start ({})", text::clip(said, 300)))
            .hint(format!("set {OVERRIDE} to a Chromium or Chrome that runs here")));
    };
    let connecting = || "connect to the browser";
    let stream = TcpStream::connect(endpoint.split('/').next().unwrap_or_default()).doing(connecting)?;
    let handshake_limit = deadline.saturating_duration_since(Instant::now()).max(TICK);
    stream.set_nodelay(true).and(stream.set_read_timeout(Some(handshake_limit))).doing(connecting)?;
    let limits =
        WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE_BYTES)).max_frame_size(Some(MAX_MESSAGE_BYTES));
    let (socket, _) =
        tungstenite::client::client_with_config(format!("ws://{endpoint}"), stream, Some(limits)).doing(connecting)?;
    socket.get_ref().set_read_timeout(Some(TICK)).doing(connecting)?;
    Ok(socket)
}
