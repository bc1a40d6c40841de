//! Commands as CI runs them.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Process;
use crate::platform;

/// `script` under `bash -eo pipefail` in `dir`, with the project's own tools first on PATH.
pub fn shell(script: &str, root: &Path, dir: &Path) -> Process {
    let mut process = Process::new(which::which("bash").unwrap_or_else(|_| "bash".into()));
    process.command.args(["--noprofile", "--norc", "-eo", "pipefail", "-c"]).arg(platform::os_string(script));
    process.command.current_dir(dir).env("PATH", search_path(root, dir)).env_remove("BASH_ENV");
    process
}

/// The tool folders of `dir` and of each folder above it in the project, then our own PATH.
pub fn search_path(root: &Path, dir: &Path) -> OsString {
    let folders = dir.ancestors().take_while(|folder| folder.starts_with(root));
    let tools =
        folders.flat_map(|folder| [".venv/bin", "venv/bin", "node_modules/.bin"].map(|tools| folder.join(tools)));
    let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let all: Vec<PathBuf> = tools.filter(|tools| tools.is_dir()).chain(env::split_paths(&inherited)).collect();
    env::join_paths(all).unwrap_or(inherited)
}

/// `word` as the shell must be given it to read it as one plain word.
pub fn quote(word: &str) -> String {
    let word = word.replace('\0', "");
    shlex::try_quote(&word).map_or_else(|_| "''".into(), Into::into)
}
