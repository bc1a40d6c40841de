//! A scratch repository with a home of its own, and the binary run inside it.

use std::fmt;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_donegate");

/// The tools that tests may find. The rest of PATH is hidden, so no test reaches an agent client
/// that is installed on the machine.
const TOOLS: &str = "git bash sh env cat cp mv rm ln ls mkdir touch chmod echo printf true false test sleep seq yes head tail grep sed awk \
    tr cut sort wc tee date dirname basename uname xargs find kill setsid readlink expr make cc gcc ld as cargo rustc rustdoc \
    cargo-clippy clippy-driver cargo-fmt rustfmt python3 pytest ruff mypy uv node npm npx c8 go gofmt chromium";

pub struct Project {
    scratch: TempDir,
    pub root: PathBuf,
    variables: Vec<(String, String)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// An empty repository with no commit.
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let project = Self { root: top.join("project"), scratch, variables: Vec::new() };
        for folder in ["project", "home", "bin"] {
            fs::create_dir(top.join(folder)).unwrap();
        }
        fs::write(
            top.join("home/.gitconfig"),
            "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        std::os::unix::fs::symlink(BINARY, top.join("bin/donegate")).unwrap();
        project.sh("git init -q");
        project
    }

    /// A repository whose first commit holds `files`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.commit();
        project
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// A path beside the repository: `home`, `bin` (first on PATH) or any of the test's own.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(name)
    }

    /// A file that starts with `#!` is made executable.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_default()
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -q --allow-empty -m change");
    }

    /// `program` in the repository, with a cleared environment.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        let path = std::env::join_paths([self.outside("bin"), tool_folder()]).unwrap();
        command.current_dir(&self.root).env_clear().env("PATH", path).env("HOME", self.outside("home"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("LANG", "C.UTF-8");
        let real_home = std::env::home_dir().unwrap();
        for (name, folder) in [("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")] {
            command.env(name, std::env::var_os(name).unwrap_or(real_home.join(folder).into()));
        }
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs a script that must succeed, and gives its output.
    pub fn sh(&self, script: &str) -> String {
        let ran = finish(self.command("/bin/sh").args(["-ec", script]), "");
        assert_eq!(ran.code, 0, "`{script}` failed: {ran}");
        ran.stdout
    }

    /// `donegate` with these arguments, split as a shell would.
    pub fn run(&self, arguments: &str) -> Ran {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &str, input: &str) -> Ran {
        finish(self.command(BINARY).args(shlex::split(arguments).unwrap()), input)
    }

    /// A Claude Code payload for `event`, with `fields` laid over the common ones.
    pub fn payload(&self, event: &str, fields: Value) -> String {
        let mut payload =
            json!({"session_id": "s1", "cwd": self.root, "hook_event_name": event, "permission_mode": "default"});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    pub fn hook(&self, event: &str, fields: Value) -> Ran {
        self.run_with_input("hook", &self.payload(event, fields))
    }

    pub fn start_session(&self) -> Ran {
        self.hook("SessionStart", json!({"source": "startup"}))
    }

    pub fn prompt(&self, text: &str) -> Ran {
        self.hook("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn stop(&self) -> Ran {
        self.hook("Stop", json!({"stop_hook_active": false, "last_assistant_message": "Done."}))
    }
}

pub fn finish(command: &mut Command, input: &str) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Links to those of [`TOOLS`] that are installed, made once for each PATH.
fn tool_folder() -> PathBuf {
    static FOLDER: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();
    let make = || {
        let name = donegate::text::fingerprint(format!("{:?}{TOOLS}", std::env::var_os("PATH")), 12);
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("tools-{name}"));
        fs::create_dir_all(&folder).unwrap();
        for tool in TOOLS.split_whitespace() {
            // A version manager's shim needs the real home, so the program behind it is preferred.
            let mut found = which::which_all(tool).into_iter().flatten();
            if let Some(program) = found.find(|path| !path.iter().any(|part| part == "shims")) {
                let _ = std::os::unix::fs::symlink(program, folder.join(tool));
            }
        }
        folder
    };
    FOLDER.get_or_init(make).clone()
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self}"))
    }

    /// The reason of a hook's block or denial.
    pub fn block(&self) -> Option<String> {
        let answer: Value = serde_json::from_str(&self.stdout).ok()?;
        let specific = &answer["hookSpecificOutput"];
        let reason = match (answer["decision"].as_str(), specific["permissionDecision"].as_str()) {
            (Some("block"), _) => &answer["reason"],
            (_, Some("deny")) => &specific["permissionDecisionReason"],
            _ => return None,
        };
        reason.as_str().map(String::from)
    }

    #[track_caller]
    pub fn blocks_with(&self, text: &str) -> String {
        let reason = self.block().unwrap_or_else(|| panic!("expected a block: {self}"));
        assert!(reason.contains(text), "expected {text:?} in the block: {self}");
        reason
    }

    /// The hook lets the event pass, and tells the person this.
    #[track_caller]
    pub fn tells_person(&self, text: &str) {
        assert!(self.block().is_none() && self.code == 0, "expected no block: {self}");
        let message = self.json()["systemMessage"].as_str().unwrap_or_default().to_owned();
        assert!(message.contains(text), "expected {text:?} for the person: {self}");
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert!(self.code == 0 && self.stdout.is_empty() && self.stderr.is_empty(), "expected silence: {self}");
    }

    /// The command exits with `code` and prints `text` on either stream.
    #[track_caller]
    pub fn exits(&self, code: i32, text: &str) -> &Self {
        assert!(
            self.code == code && (self.stdout.contains(text) || self.stderr.contains(text)),
            "expected exit {code} and {text:?}: {self}"
        );
        self
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}\n--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
