//! What installing or removing a host's hooks changes in a project.

mod change;
pub mod launch;
pub mod settings;

use std::path::Path;

use crate::error::{Error, Result};
use crate::host::{COMMAND_FOLDER, Host, Role};
use crate::text;
use crate::tree::{Git, Repo};

pub use change::Change;
use launch::Reach;
pub use launch::settle;
use settings::{Entry, Settings};

/// The plugin's slash commands, which a project's install gets too. Their front matter has no quotes, since
/// the project's formatter may want either kind.
const SLASH_COMMANDS: [(&str, &str); 6] = [
    ("goal", include_str!("../../../plugin/commands/goal.md")),
    ("pause", include_str!("../../../plugin/commands/pause.md")),
    ("report", include_str!("../../../plugin/commands/report.md")),
    ("resume", include_str!("../../../plugin/commands/resume.md")),
    ("review", include_str!("../../../plugin/commands/review.md")),
    ("waive", include_str!("../../../plugin/commands/waive.md")),
];
/// Stands above each line that we add to git's own ignore file.
const EXCLUDE_MARK: &str = "# donegate init --local";

/// Which of a host's files for the project get our entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Shared,
    /// Nothing that would be committed.
    Local,
    /// For a person who works in a subdirectory, where Claude Code loads only the root's local file.
    /// It runs a command that both files list once.
    Both,
}

pub fn install(repo: &Repo, hosts: &[Host], scope: Scope, reach: Reach) -> Result<Vec<Change>> {
    let (mut changes, mut excluded) = (Vec::new(), Vec::new());
    for &host in hosts {
        let wiring = host.wiring();
        let files = match (scope, wiring.local_file) {
            (Scope::Local, None) if is_tracked(repo, wiring.shared_file)? => {
                let why = format!("{} has no local settings, and {} is committed", wiring.title, wiring.shared_file);
                return Err(Error::usage(why).hint("leave out --local"));
            }
            (Scope::Local, local) => vec![(local.unwrap_or(wiring.shared_file), true)],
            (Scope::Both, Some(local)) => vec![(wiring.shared_file, false), (local, true)],
            _ => vec![(wiring.shared_file, false)],
        };
        // A colleague may need the longer search, so the shared file must not flip with whoever ran
        // init last. And the host takes two files' commands for one only if they are the same.
        let mut entries = wiring.project_files().flat_map(|name| entries_in(host, &repo.root.join(name)));
        let searches = entries.any(|entry| Reach::of_command(&entry.command) == Reach::Project);
        for name in wiring.project_files() {
            if files.iter().any(|(chosen, _)| *chosen == name)
                || (scope != Scope::Local && calls_us(host, &repo.root.join(name)))
            {
                changes.extend(add_entries(repo, host, name, if searches { Reach::Project } else { reach })?);
            }
        }
        excluded.extend(files);
        if host == Host::Claude {
            excluded.push((COMMAND_FOLDER, scope == Scope::Local));
            for (file, text) in slash_commands(repo)? {
                changes.extend(file.before.is_none().then(|| file.to(Some(text.into()))));
            }
        }
    }
    changes.push(set_excluded(repo, &excluded)?);
    changes.retain(Change::is_needed);
    Ok(changes)
}

pub fn uninstall(repo: &Repo, hosts: &[Host]) -> Result<Vec<Change>> {
    let (mut changes, mut excluded) = (Vec::new(), Vec::new());
    for &host in hosts {
        let wiring = host.wiring();
        for name in wiring.project_files() {
            let file = Change::of(repo.root.join(name))?;
            if let Some(text) = file.before.as_deref().filter(|text| text.contains("donegate")) {
                let (original, kept_copy) = (without_entries(repo, host, name, text)?, kept_copy(repo, name, text)?);
                changes.extend([file.to(original), kept_copy.to(None)]);
            }
            excluded.push((name, false));
        }
        if host == Host::Claude {
            excluded.push((COMMAND_FOLDER, false));
            for (file, text) in slash_commands(repo)? {
                let is_untouched = file.before.as_ref().is_some_and(|found| found.lines().eq(text.lines()));
                changes.extend(is_untouched.then(|| file.to(None)));
            }
        }
    }
    changes.push(set_excluded(repo, &excluded)?);
    changes.retain(Change::is_needed);
    Ok(changes)
}

/// Whether the host would load `file`, and find our hook in it.
pub fn calls_us(host: Host, file: &Path) -> bool {
    entries_in(host, file).iter().any(|entry| launch::calls_us(&entry.command))
}

/// The shortest time-out that the project's settings give our hook at a gate.
pub fn gate_seconds(repo: &Repo, host: Host) -> u64 {
    let wiring = host.wiring();
    let is_gate = |entry: &Entry| wiring.hooks.iter().any(|hook| hook.event == entry.event && hook.role == Role::Gate);
    let ours = wiring
        .project_files()
        .flat_map(|file| entries_in(host, &repo.root.join(file)))
        .filter(|entry| launch::calls_us(&entry.command) && is_gate(entry));
    ours.map(|entry| entry.seconds.unwrap_or(600)).min().unwrap_or(settings::GATE_SECONDS)
}

fn entries_in(host: Host, file: &Path) -> Vec<Entry> {
    let text = text::read(file).ok().filter(|text| text.contains("donegate"));
    text.and_then(|text| Settings::parse(host, "", &text).ok()).map(|settings| settings.entries()).unwrap_or_default()
}

fn add_entries(repo: &Repo, host: Host, name: &str, reach: Reach) -> Result<Vec<Change>> {
    let file = Change::of(repo.root.join(name))?;
    let before = file.before.as_deref().unwrap_or_default();
    let mut settings = Settings::parse(host, name, before)?;
    settings.install(reach);
    let after = settings.text();
    if after == before {
        return Ok(Vec::new());
    }
    let original = if file.before.is_some() { without_entries(repo, host, name, before)? } else { None };
    let is_reversible = without_entries(repo, host, name, &after)? == original;
    let copies = [
        kept_copy(repo, name, before)?.to(None),
        kept_copy(repo, name, &after)?.to(original.filter(|_| !is_reversible)),
    ];
    Ok(copies.into_iter().chain([file.to(Some(after))]).collect())
}

/// Where the text that `installed` was made from is kept. That is needed only if taking our entries
/// out would not give it back, as with a file on one line or an empty list of hooks.
fn kept_copy(repo: &Repo, name: &str, installed: &str) -> Result<Change> {
    let key = text::fingerprint(format!("{}\0{installed}", repo.root.join(name).display()), 32);
    Ok(Change::of(repo.state_dir().join("originals").join(key))?.internal())
}

/// `None` means that the file would hold nothing.
fn without_entries(repo: &Repo, host: Host, name: &str, text: &str) -> Result<Option<String>> {
    if let Some(original) = kept_copy(repo, name, text)?.before {
        return Ok(Some(original));
    }
    let settings = Settings::parse(host, name, text)?;
    settings.uninstall();
    let rest = settings.text();
    Ok((rest == text || !settings.is_bare() || repo.root.join(name).is_symlink()).then_some(rest))
}

fn slash_commands(repo: &Repo) -> Result<Vec<(Change, &'static str)>> {
    let file = |name| Change::of(repo.root.join(COMMAND_FOLDER).join(format!("{name}.md")));
    SLASH_COMMANDS.into_iter().map(|(name, text)| Ok((file(name)?, text))).collect()
}

fn set_excluded(repo: &Repo, names: &[(&str, bool)]) -> Result<Change> {
    let file = Change::of(repo.common_dir.join("info/exclude"))?.internal();
    let mut text = file.before.clone().unwrap_or_default();
    for (name, excluded) in names {
        let lines = format!("\n{EXCLUDE_MARK}\n/{name}\n");
        match (text.contains(&lines), excluded) {
            (false, true) => text += &lines,
            (true, false) => text = text.replace(&lines, ""),
            _ => {}
        }
    }
    let after = (file.before.is_some() || !text.is_empty()).then_some(text);
    Ok(file.to(after))
}

fn is_tracked(repo: &Repo, name: &str) -> Result<bool> {
    Ok(!Git::new(&repo.root).ask(&["ls-files", "--", name], b"")?.is_empty())
}
