//! Marks of what results depend on and git does not track: programs, installed dependencies, `.env*`, variables.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::config::Check;
use crate::{exec, platform, text};

/// Package managers rewrite one of these at each install. The folder itself changes with its names.
const INSTALL_RECORDS: [&str; 5] = ["", ".package-lock.json", ".pnpm/lock.yaml", ".yarn-state.yml", ".yarn-integrity"];
const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "env"];
/// A larger file is marked by its stamp, not its content.
const MAX_READ_BYTES: u64 = 16 << 10;

/// Programs that are a version manager's front, or run on a runtime of their own, with the
/// command that names the real version. No other program is ever started to ask.
const VERSION_COMMANDS: [(&[&str], &str); 6] = [
    (&["cargo", "rustc", "rustfmt"], "rustc -V"),
    (&["python", "python3", "pytest", "mypy", "tox", "poetry", "uv"], "python3 -V"),
    (&["node", "npm", "npx", "pnpm", "yarn", "tsc", "eslint", "vitest", "jest", "mocha", "prettier"], "node -v"),
    (&["go", "gofmt"], "go version"),
    (&["mvn", "mvnw", "gradle", "gradlew", "java"], "java -version"),
    (&["make", "cc", "gcc", "cmake"], "cc --version"),
];

/// Variables that choose which tests run, or on what code.
const STEERING_VARIABLES: [&str; 10] = [
    "PYTHONPATH",
    "PYTEST_ADDOPTS",
    "MYPYPATH",
    "DJANGO_SETTINGS_MODULE",
    "NODE_OPTIONS",
    "NODE_PATH",
    "NODE_ENV",
    "RUSTFLAGS",
    "GOFLAGS",
    "MAVEN_ARGS",
];

/// The values of those, and of the variables that an agent's own command line has `assigned`. Or its
/// `SKIP_DB=1 donegate check` would leave a pass for the gate to reuse.
pub(super) fn variables(assigned: &[String]) -> String {
    let names = STEERING_VARIABLES.into_iter().chain(assigned.iter().map(String::as_str));
    names.filter_map(|name| Some(format!("{name}={:?}\n", std::env::var_os(name)?))).collect()
}

/// Cheap, and good on this machine only.
pub(super) fn local(path: &Path) -> String {
    match fs::metadata(path) {
        Ok(found) if found.is_file() && found.len() <= MAX_READ_BYTES => {
            format!(
                "{path:?} {} {}\n",
                platform::is_executable(&found),
                text::fingerprint(fs::read(path).unwrap_or_default(), 16)
            )
        }
        Ok(_) => format!("{path:?} {:?}\n", platform::stamp(path)),
        Err(_) => String::new(),
    }
}

/// The same wherever the project and its tools are installed: names and contents, no paths or times.
pub(super) fn portable(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if let Ok(entries) = fs::read_dir(path) {
        let names = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into_owned());
        let installed =
            |inner: &String| if name == "site-packages" { inner.ends_with("-info") } else { !inner.starts_with('.') };
        return format!("{name} {:?}\n", names.filter(installed).collect::<BTreeSet<_>>());
    }
    let mut hasher = blake3::Hasher::new();
    match fs::metadata(path) {
        // An installer writes the interpreter's own path into a script's first line.
        Ok(found) if found.len() <= MAX_READ_BYTES => {
            let bytes = fs::read(path).unwrap_or_default();
            let first_line = memchr::memchr(b'\n', &bytes).filter(|_| bytes.starts_with(b"#!")).unwrap_or(0);
            hasher.update(&bytes[memchr::memrchr(b'/', &bytes[..first_line]).unwrap_or(0)..]);
        }
        Ok(_) => _ = fs::File::open(path).and_then(|file| hasher.update_reader(file).map(drop)),
        Err(_) => return String::new(),
    }
    format!("{name} {}\n", hasher.finalize())
}

/// What stands for `program` across machines.
pub(super) fn portable_program(program: &Path, root: &Path, folder: &Path) -> String {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let mut version = Vec::new();
    if let Some((_, command)) = VERSION_COMMANDS.iter().find(|(programs, _)| programs.contains(&&*name)) {
        let _ = exec::shell(command, root, folder)
            .run(Instant::now() + Duration::from_secs(5), &mut |_, bytes| version.extend(bytes));
    }
    // Two builds of one release differ in their bytes.
    let is_the_runtime =
        ["cargo", "rustc", "rustfmt", "python", "python3", "node", "go", "gofmt", "java"].contains(&&*name);
    let beside =
        program.ancestors().nth(2).filter(|_| version.starts_with(b"Python")).map(site_packages).unwrap_or_default();
    let marks: String =
        (!is_the_runtime).then(|| program.to_owned()).into_iter().chain(beside).map(|path| portable(&path)).collect();
    format!("{name} {} {marks}", String::from_utf8_lossy(&version))
}

/// What in `folder` shows that dependencies were installed, and its `.env*` files.
pub(super) fn installed_in(folder: &Path) -> Vec<PathBuf> {
    let mut marks = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_name().to_str() {
            Some("node_modules") => marks.extend(INSTALL_RECORDS.map(|record| entry.path().join(record))),
            Some(".venv" | "venv") => marks.extend(site_packages(&entry.path())),
            Some(name) if name.starts_with(".env") && entry.path().is_file() => marks.push(entry.path()),
            _ => {}
        }
    }
    marks.sort();
    marks
}

pub(super) fn site_packages(environment: &Path) -> Vec<PathBuf> {
    let libraries = fs::read_dir(environment.join("lib")).into_iter().flatten().flatten();
    libraries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"))
        .map(|python| python.path().join("site-packages"))
        .collect()
}

/// The files behind the programs that the check starts, and the scripts that it hands to interpreters.
pub(super) fn programs(check: &Check, root: &Path, folder: &Path) -> Vec<PathBuf> {
    let search_path = check.env.get("PATH").map_or_else(|| exec::search_path(root, folder), Into::into);
    let mut found = Vec::new();
    for command in check.run.iter().flat_map(|run| run.split(['&', '|', ';', '\n', '(', '`'])) {
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', ')']));
        for word in words.filter(|word| !word.contains('=') && !word.starts_with(['-', '!'])).take(3) {
            let script = || Some(folder.join(word)).filter(|path| path.is_file());
            found.extend(which::which_in(word, Some(&search_path), folder).ok().or_else(script));
            if !INTERPRETERS.contains(&text::file_name(word)) {
                break;
            }
        }
    }
    found
}
