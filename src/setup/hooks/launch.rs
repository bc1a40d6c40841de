//! The shell command in a host's settings, and how it finds the binary.
//!
//! Settings are committed, so a command holds no path of one machine. A binary that is off PATH, or
//! behind a package manager's launcher, is reached through a link in git's folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Doing, Result};
use crate::host::{Host, Role};
use crate::tree::Repo;
use crate::{exec, platform};

/// Opens every command, and tells ours from a person's own script around `donegate hook`.
const PRESENT: &str = "command -v donegate >/dev/null ||";
const LINK_FOLDER: &str = "donegate/bin";
const MISSING: &str = "donegate is not installed or not on PATH, so nothing in donegate.toml is checked in this session. \
    Install it, then run: donegate init";
const CRASHED: &str = "donegate: UNVERIFIED, because it crashed. Run: donegate check";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Path,
    /// The link, then PATH, then the project's own tool folders.
    Project,
    /// The link, then PATH: these entries run in any repository, so never one of its own programs.
    UserWide,
}

impl Reach {
    /// What the running binary needs.
    pub fn of_this_binary(repo: &Repo) -> Self {
        let on_path = which::which("donegate").ok().and_then(|found| found.canonicalize().ok());
        match (this_binary(), on_path) {
            (Some(this), Some(found)) if this == found && !is_packaged(&this, repo) => Self::Path,
            _ => Self::Project,
        }
    }

    pub fn of_command(command: &str) -> Self {
        if command.contains(LINK_FOLDER) { Self::Project } else { Self::Path }
    }
}

/// A missing binary is silent but for the session's start, and a dead gate never passes for green.
pub fn command(host: Host, role: Role, reach: Reach) -> String {
    let mut hook = String::from("donegate hook");
    if host != Host::Claude {
        hook += &format!(" --host {}", host.wiring().name);
    }
    let git_folder = if host == Host::Claude { "${CLAUDE_PROJECT_DIR:-.}/.git" } else { ".git" };
    let find = format!(r#"g={git_folder}; [ -d "$g" ] || g=$(git rev-parse --git-common-dir 2>/dev/null); "#);
    let path = match reach {
        Reach::Path => String::new(),
        Reach::Project => format!(r#"{find}PATH="$g/{LINK_FOLDER}:$PATH:$g/../.venv/bin:$g/../node_modules/.bin"; "#),
        Reach::UserWide => {
            hook += " --user-wide";
            format!(r#"{find}PATH="$g/{LINK_FOLDER}:$PATH"; "#)
        }
    };
    let say = |text| format!("echo '{}'", host.notice(text));
    match role {
        Role::Greeting => format!("{path}{PRESENT} exec {}; exec {hook}", say(MISSING)),
        // Only Claude Code's answers use exit code 2.
        Role::Gate if host == Host::Claude => {
            format!("{path}{PRESENT} exit 0; {hook} || {{ [ $? = 2 ] && exit 2; {}; }}", say(CRASHED))
        }
        Role::Gate => format!("{path}{PRESENT} exit 0; {hook} || {}", say(CRASHED)),
        Role::Guard | Role::Note | Role::Farewell => format!("{path}{PRESENT} exit 0; exec {hook}"),
    }
}

/// Whether `command` starts our hook in any way.
pub fn calls_us(command: &str) -> bool {
    command.replace(['"', '\''], "").contains("donegate hook")
}

/// Whether `command` does nothing else, so that it is ours to replace or remove.
pub fn is_ours(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    let is_plain = matches!(&words[..], [program, hook, flags @ ..]
        if Path::new(program).ends_with("donegate") && hook == "hook"
            && flags.iter().all(|flag| flag.chars().all(|c| c.is_ascii_lowercase() || "-=".contains(c))));
    is_plain || (command.contains(PRESENT) && calls_us(command))
}

fn this_binary() -> Option<PathBuf> {
    env::current_exe().and_then(|path| path.canonicalize()).ok()
}

/// Such a binary is on PATH only while a package manager or a virtual environment puts it there.
fn is_packaged(binary: &Path, repo: &Repo) -> bool {
    binary.starts_with(&repo.root)
        || binary.iter().any(|part| part == "node_modules")
        || binary.ancestors().nth(2).is_some_and(|environment| environment.join("pyvenv.cfg").exists())
}

fn link_folder(repo: &Repo) -> PathBuf {
    repo.common_dir.join(LINK_FOLDER)
}

/// Points the link at the running binary.
pub fn link(repo: &Repo) -> Result<()> {
    let folder = link_folder(repo);
    let make = || {
        let binary = env::current_exe()?.canonicalize()?;
        platform::create_private_dir(&folder)?;
        unlink(repo);
        platform::symlink(&binary, &folder.join("donegate"))
    };
    make().doing(|| format!("link the binary in {}", folder.display()))
}

pub fn unlink(repo: &Repo) {
    let _ = fs::remove_file(link_folder(repo).join("donegate"));
}

/// For a session's start. A colleague who only installed the project's packages gets the link too, so
/// later hooks skip Node. The agent's shell gets it on PATH, where the host offers a way.
pub fn settle(repo: &Repo) {
    let folder = link_folder(repo);
    let is_linked = || folder.join("donegate").exists();
    if !is_linked() && this_binary().is_some_and(|binary| is_packaged(&binary, repo)) {
        let _ = link(repo);
    }
    if let Some(script) = env::var_os("CLAUDE_ENV_FILE").filter(|_| is_linked()) {
        let line = format!("export PATH=\"$PATH\":{}\n", exec::quote(&folder.to_string_lossy()));
        let _ = fs::File::options()
            .create(true)
            .append(true)
            .open(script)
            .and_then(|mut file| file.write_all(line.as_bytes()));
    }
}
