//! What `--base` leads to: the commit that a branch grew from, and the config that rules it.

use std::thread;

use super::{Gate, standing};
use crate::checks::protect;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::tree::{Repo, Snapshot, Tree};

pub(super) struct Branch {
    pub fork: String,
    /// With whether it needs approval.
    pub config_change: Option<(Finding, bool)>,
}

/// Also gives the work tree's snapshot, since git can be asked for that meanwhile.
pub(super) fn open(repo: Repo, base: &str, approved: &[String]) -> Result<(Gate, Branch, Option<Snapshot>)> {
    let tree = Tree::new(repo.clone());
    thread::scope(|scope| {
        let (at_base, snapshot) = (scope.spawn(|| standing::in_commit(&repo, base)), scope.spawn(|| tree.snapshot()));
        let fork = tree.merge_base(base, "HEAD")?;
        let at_base = at_base.join().ok().flatten();
        let (gate, config_change) = under_config_of(repo.clone(), (base, at_base), &fork, approved)?;
        Ok((gate, Branch { fork, config_change }, snapshot.join().ok().transpose()?))
    })
}

/// A branch is gated by its base's config. A change to that must be approved, unless it only adds checks.
fn under_config_of(
    repo: Repo,
    (base, at_base): (&str, Option<String>),
    fork: &str,
    approved: &[String],
) -> Result<(Gate, Option<(Finding, bool)>)> {
    let ours = standing::on_disk(&repo)?;
    if let Some(same) = ours.as_deref().filter(|_| at_base == ours) {
        return Ok((Gate::new(repo, Config::parse(same)?), None));
    }
    let at_fork = standing::in_commit(&repo, fork);
    let Some(theirs) = at_base.or(at_fork.clone()) else { return Ok((Gate::open(repo)?, None)) };
    let same = |a: &Option<String>, b: &Option<String>| {
        a.as_ref().map(|text| text.replace("\r\n", "\n")) == b.as_ref().map(|text| text.replace("\r\n", "\n"))
    };
    let of_base = || {
        Config::parse(&theirs).map_err(|error| Error { message: format!("in `{base}`, {}", error.message), ..error })
    };
    if same(&ours, &at_fork) {
        return Ok((Gate::new(repo, of_base()?), None));
    }
    let own = ours.as_deref().map(Config::parse).transpose()?;
    let only_adds = own.as_ref().zip(of_base().ok()).is_some_and(|(own, base)| own.only_adds_to(&base));
    let verb = if only_adds { "is changed by this branch, which loosens nothing" } else { "is changed by this branch" };
    let mut finding = protect::config_finding(ours.as_deref(), verb.into());
    if only_adds || approved.contains(&finding.id) {
        let config = own.map_or_else(of_base, Ok)?;
        return Ok((Gate::new(repo, config), Some((finding, !only_adds))));
    }
    finding.message +=
        &format!(", so the checks are those of `{base}`. A person approves it with `--approve {}`", finding.id);
    Ok((Gate::new(repo, of_base().or_else(|error| own.ok_or(error))?), Some((finding, true))))
}
