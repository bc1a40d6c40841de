//! Whether a session started in a folder would be gated, and why not.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::Value;

use super::hooks::Change;
use super::hooks::launch::{self, Reach};
use super::hooks::settings::{Entry, GATE_SECONDS, Settings};
use super::trust;
use crate::config::{Config, FILE_NAME};
use crate::error::{Doing, Error, Result};
use crate::exec::{self, Process, Stream};
use crate::host::{Host, Role};
use crate::store::controls::Controls;
use crate::tree::Repo;
use crate::{platform, text};

const PATIENCE: Duration = Duration::from_secs(60);
/// Where an administrator's settings for Claude Code are, on Linux and on macOS.
const MANAGED_SETTINGS: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Good,
    /// Worth knowing, but the gate holds.
    Note,
    Fault,
}

pub struct Observation {
    pub health: Health,
    pub text: String,
}

fn observe(health: Health, text: impl Into<String>) -> Observation {
    Observation { health, text: text.into() }
}

pub fn project(repo: &Repo) -> Vec<Observation> {
    let config = match read_config(repo) {
        Ok(config) => config,
        Err(error) => return vec![observe(Health::Fault, error.one_line())],
    };
    let mut found = vec![match config.checks.len() {
        0 => observe(Health::Note, format!("{FILE_NAME} has no checks, so no command is run at a stop")),
        count => observe(Health::Good, format!("{FILE_NAME} is valid, with {}", text::count(count, "check"))),
    }];
    if Controls::load(repo).paused {
        found.push(observe(Health::Fault, "the gate is paused; run `donegate resume`"));
    }
    for (name, check) in
        config.checks.iter().filter(|(_, check)| check.each.is_none() && !check.env.contains_key("PATH"))
    {
        let Some(program) = check.run.as_deref().and_then(|run| run.split_whitespace().next()) else { continue };
        let is_plain_name = program.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let folder = repo.root.join(check.dir.as_deref().unwrap_or_default());
        let lookup = || output(exec::shell(&format!("command -v -- {program}"), &repo.root, &folder));
        if is_plain_name && lookup().is_ok_and(|(path, _)| path.is_empty()) {
            found.push(observe(
                Health::Fault,
                format!("check `{name}` would be UNVERIFIED: `{program}` is not on PATH"),
            ));
        }
    }
    found
}

pub fn read_config(repo: &Repo) -> Result<Config> {
    let source = text::read(&repo.config_path())
        .map_err(|cause| Error::usage(format!("cannot read {FILE_NAME}: {cause}")).hint("run `donegate init`"))?;
    Config::parse(&source)
}

/// The hosts whose settings for this project name us.
pub fn installed_hosts(repo: &Repo) -> Vec<Host> {
    let names_us = |name: &str| text::read(&repo.root.join(name)).is_ok_and(|text| text.contains("donegate"));
    Host::ALL.into_iter().filter(|host| host.wiring().project_files().any(names_us)).collect()
}

/// A settings file that the host would load.
struct Loaded {
    name: String,
    is_user_wide: bool,
    value: Value,
    ours: Vec<Entry>,
}

/// What `host` would do if it were launched in `folder`.
pub fn host(repo: &Repo, host: Host, folder: &Path) -> Vec<Observation> {
    let (wiring, mut found) = (host.wiring(), Vec::new());
    let loaded = load_settings(repo, host, folder, &mut found);
    for (pointer, off) in wiring.off_switches {
        let decisive = loaded.iter().find_map(|file| Some((file, file.value.pointer(pointer)?.as_bool()?)));
        if let Some((file, _)) = decisive.filter(|(_, value)| value == off) {
            let key = pointer[1..].replace('/', ".");
            found.push(observe(Health::Fault, format!("`{key}` is {off} in {}, which turns the hooks off", file.name)));
        }
    }
    // Gemini's `/hooks disable` lists a hook's name here.
    let disables_us = |file: &&Loaded| {
        file.value["hooksConfig"]["disabled"].as_array().is_some_and(|names| names.contains(&"donegate".into()))
    };
    found.extend(
        loaded
            .iter()
            .find(disables_us)
            .map(|file| observe(Health::Fault, format!("`hooksConfig.disabled` in {} lists donegate", file.name))),
    );
    let plugin = plugin(&loaded);
    let Some(source) = loaded.iter().find(|file| !file.ours.is_empty()).or(plugin.as_ref()) else {
        found.push(observe(Health::Fault, why_not_loaded(repo, host, folder)));
        return found;
    };
    found.extend(review_entries(host, source));
    if source.is_user_wide && !trust::is_granted(repo) {
        found.push(observe(Health::Fault, "user-wide hooks do nothing here until you run `donegate init --no-hooks`"));
    }
    let stop_event = wiring.hooks.iter().find(|hook| hook.role == Role::Gate).map(|hook| hook.event);
    if let Some(stop) = source.ours.iter().find(|entry| Some(entry.event.as_str()) == stop_event) {
        found.push(match launch_on_failing_project(host, &stop.command, folder) {
            Ok(()) => {
                observe(Health::Good, format!("the {} command ran, and blocked a failing scratch project", stop.event))
            }
            Err(error) => observe(Health::Fault, error.one_line()),
        });
    }
    let step = wiring.trust_step.map(|step| format!("{} skips a project's hooks until you {step}", wiring.title));
    found.extend(step.map(|step| observe(Health::Note, step)));
    found
}

/// In order of rank, highest first.
fn load_settings(repo: &Repo, host: Host, folder: &Path, found: &mut Vec<Observation>) -> Vec<Loaded> {
    let managed = MANAGED_SETTINGS.iter().filter(|_| host == Host::Claude).map(PathBuf::from);
    let user_file = trust::user_file(host);
    let mut loaded = Vec::new();
    for path in managed.chain(trust::project_files(repo, host, folder)).chain(user_file.clone()) {
        let shown = |path: &Path| path.strip_prefix(&repo.root).unwrap_or(path).display().to_string();
        if let Some(file) = host.wiring().switch_file.map(|name| path.with_file_name(name)) {
            let value = text::read(&file).ok().and_then(|source| toml::from_str(&source).ok()).unwrap_or_default();
            loaded.push(Loaded { name: shown(&file), is_user_wide: false, value, ours: Vec::new() });
        }
        let Some(source) = Change::of(path.clone()).ok().and_then(|file| file.before) else { continue };
        let name = shown(&path);
        match Settings::parse(host, &name, &source) {
            Ok(settings) if settings.has_fatal_mark() => {
                let health = if source.contains("donegate") { Health::Fault } else { Health::Note };
                found.push(observe(health, format!("{name} is not loaded, because it starts with a byte-order mark")));
            }
            Ok(settings) => {
                let ours = settings.entries().into_iter().filter(|entry| launch::calls_us(&entry.command)).collect();
                loaded.push(Loaded { name, is_user_wide: Some(path) == user_file, value: settings.value(), ours });
            }
            Err(error) if source.contains("donegate") => found.push(observe(Health::Fault, error.one_line())),
            Err(error) => found.push(observe(Health::Note, error.one_line())),
        }
    }
    loaded
}

/// The plugin's entries, if the settings switch it on.
fn plugin(loaded: &[Loaded]) -> Option<Loaded> {
    let mut switches = loaded.iter().filter_map(|file| file.value["enabledPlugins"].as_object()).flatten();
    switches.find(|(name, _)| name.starts_with("donegate@")).filter(|(_, is_on)| **is_on == true)?;
    let mut settings = Settings::parse(Host::Claude, "", "").ok()?;
    settings.install(Reach::UserWide);
    Some(Loaded { name: "the plugin".into(), is_user_wide: true, value: Value::Null, ours: settings.entries() })
}

fn why_not_loaded(repo: &Repo, host: Host, folder: &Path) -> String {
    let wiring = host.wiring();
    if folder == repo.root || !super::hooks::calls_us(host, &repo.root.join(wiring.shared_file)) {
        return format!("no settings that it loads have donegate's hooks; run `donegate init --host {}`", wiring.name);
    }
    let other_way = if wiring.local_file.is_some() { ", or run `donegate init --local`" } else { "" };
    format!(
        "launched in a subdirectory, it skips {}; start it in {}{other_way}",
        wiring.shared_file,
        repo.root.display()
    )
}

fn review_entries(host: Host, source: &Loaded) -> Vec<Observation> {
    let (wiring, name) = (host.wiring(), &source.name);
    let repair = format!("run `donegate init --host {}`", wiring.name);
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    for hook in wiring.hooks {
        match source.ours.iter().find(|entry| entry.event == hook.event) {
            None => missing.push(hook.event),
            Some(entry) if hook.role == Role::Gate && entry.seconds.is_none_or(|seconds| seconds < GATE_SECONDS) => {
                let risk = format!("{} in {name} has a short time-out, and a hook that times out passes", hook.event);
                found.push(observe(Health::Fault, format!("{risk}; {repair}")));
            }
            Some(_) => {}
        }
    }
    found.push(match &missing[..] {
        [] => observe(Health::Good, format!("{name} has all {} hooks", wiring.hooks.len())),
        _ => observe(Health::Fault, format!("{name} has no hook for {}; {repair}", text::list(&missing, 4))),
    });
    found
}

/// Starts the command as the host would, with only PATH and HOME. The payload names a scratch
/// repository, so none of the project's checks run and its record stays as it is.
fn launch_on_failing_project(host: Host, command: &str, folder: &Path) -> Result<()> {
    let scratch = tempfile::tempdir().doing(|| "make a scratch folder")?;
    let root = scratch.path().canonicalize().doing(|| "make a scratch folder")?;
    fs::write(root.join(FILE_NAME), "[check.doctor-probe]\nrun = \"test ! -e broken\"\n")
        .doing(|| "write a scratch config")?;
    let commit = "git -c user.name=doctor -c user.email=doctor@localhost commit -qm start";
    let mut prepare = bare_shell(&format!("git init -q && git add -A && {commit} && echo x > broken"), &root);
    prepare.command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    let (_, complaint) = output(prepare)?;
    let repo = Repo::at(&root).ok_or_else(|| Error::system(format!("git cannot make a repository: {complaint}")))?;
    trust::grant(&repo)?;

    let mut payload: Value = serde_json::from_str(host.wiring().sample_stop).doing(|| "read the sample stop")?;
    payload["session_id"] = "doctor".into();
    payload["cwd"] = platform::name_from_path(&root).into();
    let mut hook = bare_shell(command, folder);
    hook.command.env("CLAUDE_PROJECT_DIR", folder);
    hook.input = Some(payload.to_string().into());
    let (answer, complaint) = output(hook)?;
    let json: Value = serde_json::from_str(&answer).unwrap_or_default();
    if json["decision"] == "block" && answer.contains("doctor-probe") {
        return Ok(());
    }
    Err(match format!("{answer} {complaint}").trim() {
        "" => Error::usage("the hook command gave no answer, as it does when `donegate` is not found on PATH")
            .hint("put the binary on PATH, or run `donegate init` so that the hooks find it where it is"),
        said => Error::usage(format!("the hook command did not block a failing project: {}", text::clip(said, 400))),
    })
}

fn bare_shell(script: &str, folder: &Path) -> Process {
    let mut shell = Process::new("/bin/sh");
    let kept = ["PATH", "HOME"].into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
    shell.command.args(["-c", script]).current_dir(folder).env_clear().envs(kept);
    shell
}

/// Standard output and standard error.
fn output(mut process: Process) -> Result<(String, String)> {
    let (mut out, mut err) = (Vec::new(), Vec::new());
    process.split_streams = true;
    let mut keep = |stream, bytes: &[u8]| {
        let kept = if stream == Stream::Out { &mut out } else { &mut err };
        kept.extend(bytes.iter().take((1usize << 16).saturating_sub(kept.len())));
    };
    process.run(Instant::now() + PATIENCE, &mut keep).doing(|| "start a shell")?;
    Ok((text::decode(&out).into_owned(), text::decode(&err).into_owned()))
}
