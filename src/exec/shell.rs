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

/// `script` with each `placeholder` replaced by `words`, which stay plain words wherever it stands.
/// Inside quotes, as in `sh -c 'tool {files}'`, they arrive quoted for the inner shell.
pub fn substitute(script: &str, placeholder: &str, words: &[String]) -> String {
    let list = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    let script = ["\"", "'"].iter().fold(script.to_owned(), |script, mark| {
        script.replace(&format!(" {mark}{placeholder}{mark}"), &format!(" {placeholder}"))
    });
    let (mut filled, mut rest, mut open) = (String::new(), script.as_str(), Vec::new());
    while let Some(next) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix(placeholder) {
            match open.last() {
                Some(mark @ ('"' | '\'')) => filled.push_str(&format!("{mark}{}{mark}", quote(&list))),
                _ => filled.push_str(&list),
            }
            rest = after;
            continue;
        }
        let mut length = next.len_utf8();
        match (open.last().copied(), next) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') | (Some('#'), '\n') => _ = open.pop(),
            (Some('\'' | '#'), _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (Some('"'), '(') if filled.ends_with('$') => open.push('('),
            (Some('"'), _) => {}
            (_, '#') if filled.is_empty() || filled.ends_with(char::is_whitespace) => open.push('#'),
            (_, '"' | '\'' | '(') => open.push(next),
            _ => {}
        }
        filled.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substituted_words_stay_words_wherever_they_stand() {
        let words = ["a b", "$(echo x)", "it's", "\"; echo y", "*"].map(String::from);
        for script in [
            "printf '%s\\n' {files}",
            "printf '%s\\n' \"{files}\"",
            "sh -c 'printf \"%s\\n\" {files}'",
            "sh -c \"printf '%s\\n' {files}\"",
            "# don't stop\necho \"$(printf '%s\\n' {files})\"",
        ] {
            let output = std::process::Command::new("bash")
                .args(["-c", &substitute(script, "{files}", &words)])
                .output()
                .unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), words.join("\n") + "\n", "{script}");
        }
    }
}
