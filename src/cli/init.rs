//! `donegate init`.

use std::io::{self, IsTerminal, Write};

use anstream::{eprintln, print, println};

use crate::config::FILE_NAME;
use crate::error::{Doing, Result};
use crate::host::Host;
use crate::setup::hooks::launch::{self, Reach};
use crate::setup::hooks::{self, Change, Scope};
use crate::setup::{detect, doctor, trust};
use crate::tree::Repo;

#[derive(clap::Args)]
pub struct Args {
    /// Do not ask before writing
    #[arg(long, short)]
    yes: bool,
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// The client to install hooks for; may be repeated
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',', default_value = "claude")]
    hosts: Vec<Host>,
    /// Install the hooks for you alone, in files that git ignores
    #[arg(long)]
    local: bool,
    /// Install no hooks, and let the plugin or your user-wide hooks act here
    #[arg(long, conflicts_with_all = ["hosts", "local"])]
    no_hooks: bool,
}

pub fn run(args: Args) -> Result<u8> {
    let folder = super::folder()?;
    let repo = Repo::discover(&folder)?;
    let hosts: Vec<Host> = Host::ALL.into_iter().filter(|host| !args.no_hooks && args.hosts.contains(host)).collect();
    let scope = match (args.local, folder == repo.root) {
        (true, _) => Scope::Local,
        (false, true) => Scope::Shared,
        (false, false) => Scope::Both,
    };
    let reach = Reach::of_this_binary(&repo);
    let mut changes = hooks::install(&repo, &hosts, scope, reach)?;

    let existing = repo.config_path().exists().then(|| doctor::read_config(&repo));
    if existing.is_some() {
        println!("Keeping {FILE_NAME} as it is.");
    } else {
        let draft = detect::draft(&repo.root);
        show_draft(&draft, args.dry_run);
        changes.insert(0, Change::of(repo.config_path())?.to(Some(draft.text)));
    }
    if changes.is_empty() && !hosts.is_empty() {
        println!("The hooks are up to date.");
    }
    let asks = !args.yes && !changes.is_empty() && io::stdin().is_terminal() && io::stdout().is_terminal();
    if args.dry_run || asks {
        show_changes(&repo, &changes, ["Would create", "Would update", "Would remove"]);
    }
    if asks && !args.dry_run && !confirm()? {
        println!("Nothing was written.");
        return Ok(1);
    }
    if !args.dry_run {
        trust::grant(&repo)?;
        changes.iter().try_for_each(|change| change.apply(&repo.root))?;
        match reach {
            Reach::Path => launch::unlink(&repo),
            _ => launch::link(&repo)?,
        }
        crate::gate::adopt_config(&repo);
        show_changes(&repo, &changes, DONE);
    }
    if let Some(Err(error)) = existing {
        eprintln!("{FILE_NAME} is not valid, so every stop is UNVERIFIED until it is mended.");
        return Err(error);
    }
    if !args.dry_run {
        show_next_steps(&hosts);
    }
    Ok(0)
}

fn show_draft(draft: &detect::Draft, in_full: bool) {
    if in_full {
        println!("{}", draft.text);
    } else if draft.checks.is_empty() {
        println!("Found no checks. Add yours to {FILE_NAME}: two lines are enough.");
    } else {
        println!("Found these checks, and ran none of them:");
        let width = draft.checks.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        draft.checks.iter().for_each(|(name, command)| println!("  {name:<width$}  {command}"));
    }
}

pub const DONE: [&str; 3] = ["Created", "Updated", "Removed"];

/// `verbs` are for a file that is new, changed and gone.
pub fn show_changes(repo: &Repo, changes: &[Change], verbs: [&str; 3]) {
    let shown: Vec<&Change> = changes.iter().filter(|change| !change.is_internal).collect();
    let verb = |change: &Change| verbs[if change.after.is_none() { 2 } else { usize::from(change.before.is_some()) }];
    for group in shown.chunk_by(|a, b| a.path.parent() == b.path.parent() && verb(a) == verb(b)) {
        let first = group[0].path.strip_prefix(&repo.root).unwrap_or(&group[0].path);
        let others = group[1..].iter().filter_map(|change| change.path.file_name());
        println!(
            "{} {}{}",
            verb(group[0]),
            first.display(),
            others.map(|name| format!(", {}", name.display())).collect::<String>()
        );
    }
}

fn confirm() -> Result<bool> {
    print!("Go ahead? [Y/n] ");
    let mut line = String::new();
    let read = io::stdout().flush().and_then(|()| io::stdin().read_line(&mut line)).doing(|| "read the answer")?;
    Ok(read > 0 && matches!(line.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}

fn show_next_steps(hosts: &[Host]) {
    println!();
    for wiring in hosts.iter().map(|host| host.wiring()) {
        wiring.trust_step.iter().for_each(|step| println!("In {}, {step}.", wiring.title));
    }
    println!("Next: `donegate check` runs the checks, and `donegate doctor` tests the hooks.");
}
