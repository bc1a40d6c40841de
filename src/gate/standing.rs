//! The config as the person left it. Each session keeps a copy, and the agent cannot move that.

use std::fs;

use super::Gate;
use crate::checks::protect;
use crate::config::{Config, FILE_NAME, Globs};
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::store::controls::{Controls, Overruled};
use crate::store::record::{self, Noted};
use crate::store::session::SessionDir;
use crate::tree::{Git, Repo};
use crate::verdict::Owners;
use crate::{files, platform, text};

const COPY: &str = "config.toml";

/// The work tree's config; `None` if there is none.
pub(super) fn on_disk(repo: &Repo) -> Result<Option<String>> {
    match text::read(&repo.config_path()) {
        Ok(source) => Ok(Some(source)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(cause) => {
            Err(Error::usage(format!("cannot read {FILE_NAME}: {cause}")).hint("make it a readable text file"))
        }
    }
}

/// Names a file that was meant as the config, if one lies in a subfolder or under a near name.
fn missing(repo: &Repo) -> Error {
    let error = Error::usage(format!("there is no {FILE_NAME} in {}", repo.root.display()));
    let near = format!(":(icase)*{FILE_NAME}*");
    let found = Git::new(&repo.root).records(&["ls-files", "-z", "-co", "--exclude-standard", "--", &near], b"");
    match found.unwrap_or_default().into_iter().find(|path| path != FILE_NAME) {
        Some(path) => error.hint(format!(
            "{path} is not read: move it to {FILE_NAME} at the root, where `dir` gives a check its folder"
        )),
        None => error.hint("run `donegate init`"),
    }
}

pub(super) fn in_commit(repo: &Repo, commit: &str) -> Option<String> {
    let bytes = Git::new(&repo.root)
        .ask(&["cat-file", "blob", "--end-of-options", &format!("{commit}:{FILE_NAME}")], b"")
        .ok()?;
    Some(text::decode(&bytes).into_owned())
}

pub(super) fn kept(session: &SessionDir) -> Option<String> {
    // A power cut can leave an empty file, which would be a config with no checks.
    text::read(&session.file(COPY)).ok().filter(|source| !source.is_empty())
}

pub(super) fn keep(session: &SessionDir, source: &str) {
    let _ = files::write(&session.file(COPY), source.as_bytes());
}

/// The config for a session that has no copy yet, and is given one. `unseen_work` says that the
/// agent may already have been at work without our knowing, so that only the commit can be trusted.
pub(super) fn first(repo: &Repo, id: &str, unseen_work: bool) -> Result<Option<String>> {
    let from_the_lead = || repo.main_work_tree().and_then(|main| kept(&SessionDir::of(&main, id)));
    let source = match from_the_lead().or_else(|| in_commit_if(unseen_work, repo)) {
        Some(source) => Some(source),
        None => {
            let found = on_disk(repo)?;
            let overruled = Controls::load(repo).overruled.filter(|overruled| overruled.agents == found);
            // A work tree made from a commit lacks a config that is not committed yet.
            let of_the_main_tree = || on_disk(&repo.main_work_tree()?).ok()?;
            overruled.map(|overruled| overruled.persons).or(found).or_else(of_the_main_tree)
        }
    };
    if let Some(source) = &source {
        SessionDir::of(repo, id).set_id(id);
        keep(&SessionDir::of(repo, id), source);
    }
    Ok(source)
}

fn in_commit_if(wanted: bool, repo: &Repo) -> Option<String> {
    wanted.then(|| in_commit(repo, "HEAD"))?
}

/// Makes the work tree's config and hooks the person's, for every session. For the person's commands.
pub fn adopt_config(repo: &Repo) {
    for (_, session) in SessionDir::all(repo) {
        let _ = fs::remove_dir_all(session.file(super::settings::COPIES));
    }
    adopt_file(repo);
}

pub(super) fn adopt_file(repo: &Repo) {
    let source = on_disk(repo).ok().flatten();
    if Controls::load(repo).overruled.is_some() {
        let _ = Controls::update(repo, |controls| controls.overruled = None);
    }
    for (_, session) in SessionDir::all(repo) {
        replace(&session, source.as_deref());
    }
}

fn replace(session: &SessionDir, source: Option<&str>) {
    match source {
        Some(source) => keep(session, source),
        None => drop(fs::remove_file(session.file(COPY))),
    }
}

/// Whether some agent had a command running when the file was last written, or it is gone.
pub(super) fn may_be_an_agents(repo: &Repo) -> bool {
    let Some((written_at, ..)) = platform::stamp(&repo.config_path()) else { return true };
    let calls: Vec<_> = SessionDir::all(repo).iter().take(8).flat_map(|(_, dir)| dir.calls()).collect();
    !Owners::new([(FILE_NAME, Some(written_at))].into_iter(), &calls).is_in_doubt(FILE_NAME)
}

/// While it was the person's turn, the file may have become theirs. Says whether it did.
pub(super) fn adopt_persons_edit(repo: &Repo, id: &str) -> bool {
    let Ok(found) = on_disk(repo) else { return false };
    let is_left_by_an_agent = || Controls::load(repo).overruled.is_some_and(|overruled| overruled.agents == found);
    let is_mid_turn = |dir: &SessionDir| {
        dir.load().is_some_and(|session| session.id != id && session.handed_back.is_none()) && dir.ended_at().is_none()
    };
    let is_another_at_work = || SessionDir::all(repo).iter().take(8).any(|(_, dir)| is_mid_turn(dir));
    if found == kept(&SessionDir::of(repo, id))
        || (found.is_none() && repo.is_linked())
        || is_left_by_an_agent()
        || (is_another_at_work() && may_be_an_agents(repo))
    {
        return false;
    }
    let _ = Controls::update(repo, |controls| controls.overruled = None);
    replace(&SessionDir::of(repo, id), found.as_deref());
    let _ = record::note(repo, Some(id), None, Noted::ConfigChanged, format!("{FILE_NAME} was changed by the person"));
    true
}

impl Gate {
    /// For the person's own commands: the work tree's config.
    pub fn open(repo: Repo) -> Result<Self> {
        let config = Config::parse(&on_disk(&repo)?.ok_or_else(|| missing(&repo))?)?;
        Ok(Self::new(repo, config))
    }

    /// For commands that work with no config, or with a broken one.
    pub fn open_leniently(repo: Repo) -> Self {
        let config = on_disk(&repo).ok().flatten().and_then(|source| Config::parse_shape(&source).ok());
        Self::new(repo, config.unwrap_or_default())
    }

    pub(super) fn no_read(&self) -> &Globs {
        &self.config.protect.no_read
    }

    /// Notices that the file is not what the session runs on, and sees that this outlasts the session.
    /// `in_change` says whether the file is part of the agents' change.
    pub(super) fn overrule_config(&self, session: &SessionDir, in_change: bool) -> Option<Finding> {
        let (repo, persons) = (self.repo(), kept(session)?);
        let agents = on_disk(repo).ok().flatten();
        if agents.as_ref() == Some(&persons) || repo.is_linked() {
            return None;
        }
        let is_known = self.controls.overruled.as_ref().is_some_and(|overruled| overruled.agents == agents);
        // A pull or a branch switch brought it, and the next prompt takes it up.
        if !is_known && !in_change && Git::new(&repo.root).ignored([FILE_NAME]).is_ok_and(|ignored| ignored.is_empty())
        {
            return None;
        }
        let verb = if agents.is_some() { "changed" } else { "deleted" };
        let finding = protect::config_finding(
            agents.as_deref(),
            format!("{verb} without your approval, so the old one still rules; to adopt it, run `donegate init`"),
        );
        if !is_known {
            let _ = Controls::update(repo, |controls| controls.overruled = Some(Overruled { agents, persons }));
        }
        Some(finding)
    }
}
