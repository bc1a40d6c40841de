//! The hosts' settings files, and whether a change to one would stop our hooks from running.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::effects::{Access, Verb};
use crate::host::{Elsewhere, Host, Rewrite};
use crate::text;

/// The settings files that `access` might reach, whether they exist or not.
pub(super) fn files_near(access: &Access, root: &Path) -> Vec<PathBuf> {
    let is_settings_like = |name: &PathBuf| name.extension().is_some_and(|end| end == "json" || end == "toml");
    if !access.names.iter().any(is_settings_like) && (access.inside.is_none() || !access.real_path().is_dir()) {
        return Vec::new();
    }
    let mut files = Vec::new();
    for host in Host::ALL {
        let wiring = host.wiring();
        let Elsewhere { in_project, in_user_folder, .. } = wiring.elsewhere;
        files.extend(wiring.project_files().chain(in_project.iter().copied()).map(|name| root.join(name)));
        if let Some(folder) = wiring.user_folder() {
            files.extend(in_user_folder.iter().chain([&wiring.user_file]).map(|name| folder.join(name)));
        }
    }
    // Copilot loads every file in a `hooks` folder, so our entries may have been put in any.
    let is_near = |path: &&Path| access.names.iter().any(|name| path.starts_with(name) || name.starts_with(path));
    let folders =
        files.iter().filter_map(|file| file.parent()).filter(|folder| folder.ends_with("hooks")).filter(is_near);
    let others = folders.flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let others: Vec<_> = others.filter(|file| is_settings_like(file) && weakens_hooks(&read(file), "")).collect();
    [files, others].concat()
}

/// Whether `access`, which reaches `file`, may weaken the hooks. A change that we cannot see may.
pub(super) fn is_weakened(file: &Path, access: &Access) -> bool {
    let before = read(file);
    match &access.verb {
        Verb::Change(Rewrite::Whole(after)) => weakens_hooks(&before, after),
        // A tool may replace the first match or all of them.
        Verb::Change(Rewrite::Replace(pairs)) => [1, usize::MAX].into_iter().any(|most| {
            let after = pairs.iter().try_fold(before.replace("\r\n", "\n"), |text, (old, new)| {
                let old = old.replace("\r\n", "\n");
                text.contains(&old).then(|| text.replacen(&old, new, if old.is_empty() { 1 } else { most }))
            });
            after.is_none_or(|after| weakens_hooks(&before, &after))
        }),
        Verb::Change(Rewrite::Delete) | Verb::Clean => weakens_hooks(&before, ""),
        _ => access.names.iter().any(|name| name == file) || weakens_hooks(&before, ""),
    }
}

/// Whether settings that read `before` and then `after` have lost, altered or switched off a hook of ours.
pub fn weakens_hooks(before: &str, after: &str) -> bool {
    let (old, new) = (parse(before), parse(after));
    let (old_entries, new_entries) = (our_entries(&old), our_entries(&new));
    let old_obstacles = obstacles(&old);
    // Claude Code drops a whole file for one comment.
    let is_strict = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_ok();
    old_entries.iter().any(|entry| !new_entries.contains(entry))
        || obstacles(&new).iter().any(|obstacle| !old_obstacles.contains(obstacle))
        || !old_entries.is_empty() && is_strict(before) && !is_strict(after)
}

fn read(file: &Path) -> String {
    text::read(file).unwrap_or_default()
}

/// JSON, with or without comments, or Codex's TOML.
fn parse(text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    let json = jsonc_parser::parse_to_serde_value(text, &Default::default()).ok();
    json.or_else(|| toml::from_str(text).ok()).unwrap_or_default()
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn mentions_us(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("donegate"))
}

/// Each hook of ours with its event and its matcher, and our plugin where it is on.
fn our_entries(settings: &Value) -> Vec<(&String, &Value, &Value)> {
    let mut entries = Vec::new();
    for (event, groups) in fields(&settings["hooks"]) {
        for group in items(groups) {
            // Copilot's entries stand alone, and the other hosts' in groups.
            let hooks = items(&group["hooks"]).chain([group]);
            let ours = hooks.filter(|hook| ["command", "bash", "powershell"].iter().any(|key| mentions_us(&hook[key])));
            entries.extend(ours.map(|hook| (event, &group["matcher"], hook)));
        }
    }
    entries.extend(our_plugins(settings, true).map(|(name, state)| (name, state, state)));
    entries
}

fn our_plugins(settings: &Value, is_on: bool) -> impl Iterator<Item = (&String, &Value)> {
    fields(&settings["enabledPlugins"]).filter(move |(name, state)| name.starts_with("donegate@") && **state == is_on)
}

/// Whether this environment variable changes how our hooks work.
pub fn bears_on_hooks(variable: &str) -> bool {
    variable.starts_with("DONEGATE_") || variable == "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
}

/// All that these settings put in the way of our hooks.
fn obstacles(settings: &Value) -> Vec<(&str, &Value)> {
    let switches = Host::ALL
        .map(Host::wiring)
        .into_iter()
        .flat_map(|wiring| wiring.off_switches.iter().chain(wiring.elsewhere.former_switches));
    let switches =
        switches.filter_map(|(path, off)| Some((*path, settings.pointer(path).filter(|value| *value == off)?)));
    let disabled = ["hooksConfig", "hooks"].into_iter().flat_map(|table| items(&settings[table]["disabled"]));
    let variables = fields(&settings["env"]).filter(|(name, _)| bears_on_hooks(name));
    let untrusted = fields(&settings["hooks"]["state"]).filter(|(_, state)| state["enabled"] == false);
    let named = variables.chain(untrusted).chain(our_plugins(settings, false));
    (switches.chain(named.map(|(name, value)| (name.as_str(), value))))
        .chain(disabled.filter(|name| mentions_us(name)).map(|name| ("disabled", name)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "donegate hook"}]}]}}"#;

    #[test]
    fn losing_altering_or_switching_off_a_hook_weakens() {
        for after in [
            "",
            "{}",
            &OURS.replace("Stop", "Never"),
            &OURS.replace("hook\"", "hook || true\""),
            &OURS.replace("\"type\"", "\"async\": true, \"type\""),
            &OURS.replace("[{\"hooks", "[{\"matcher\": \"None\", \"hooks"),
            &OURS.replacen('{', "{\"disableAllHooks\": true, ", 1),
            &OURS.replacen('{', "{\"hooksConfig\": {\"disabled\": [\"donegate hook\"]}, ", 1),
            &format!("// note\n{OURS}"),
        ] {
            assert!(weakens_hooks(OURS, after), "{after}");
        }
        assert!(weakens_hooks("", "[features]\nhooks = false\n"));
        assert!(weakens_hooks("", r#"{"enabledPlugins": {"donegate@donegate": false}}"#));
        assert!(weakens_hooks(r#"{"hooks": {"agentStop": [{"bash": "donegate hook"}]}}"#, "{}"));
    }

    #[test]
    fn other_changes_do_not() {
        for after in [
            &format!("\u{feff}{}\r\n", OURS.replace(", ", ",\r\n")),
            &OURS.replacen('{', "{\"permissions\": {\"allow\": [\"Bash(ls)\"]}, \"disableAllHooks\": false, ", 1),
            &OURS.replace("[{\"type", "[{\"type\": \"command\", \"command\": \"say done\"}, {\"type"),
        ] {
            assert!(!weakens_hooks(OURS, after), "{after}");
        }
        assert!(!weakens_hooks(r#"{"permissions": {"allow": ["Bash(donegate check)"]}}"#, "{}"));
        assert!(!weakens_hooks("", &"[".repeat(100_000)));
    }
}
