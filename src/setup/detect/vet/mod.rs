//! Whether a project's own script is fit to be a check, followed through all the scripts and targets that it calls.

mod calls;
mod names;
mod recipes;
mod shell;
mod tasks;
mod tools;

use std::fmt;

pub use recipes::{Recipes, Runner};

use super::survey::Survey;
use crate::packages::node;

/// Scripts that call scripts deeper than this, or more of them than this, are not followed.
const MAX_DEPTH: usize = 24;
const MAX_SCRIPTS: usize = 5000;

/// Displayed, it completes "it …".
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Hazard {
    Rewrites,
    Watches,
    Serves,
    Benchmarks,
    HidesFailure,
    StopsEarly,
    Downloads,
    Publishes,
    ChecksNothing,
    Malformed,
    Unreadable,
}

impl fmt::Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rewrites => "rewrites files",
            Self::Watches => "may keep running",
            Self::Serves => "may start a server or a container",
            Self::Benchmarks => "runs a benchmark",
            Self::HidesFailure => "can pass in spite of a failure",
            Self::StopsEarly => "stops at the first failure",
            Self::Downloads => "installs or downloads",
            Self::Publishes => "acts outside the work tree",
            Self::ChecksNothing => "checks nothing",
            Self::Malformed => "does not parse",
            Self::Unreadable => "cannot be followed to its end",
        })
    }
}

/// `None` if it is fit as it is; otherwise the text to run in its place.
type Vetted = Result<Option<String>, Hazard>;

/// A command as a check can use it.
pub struct Fit {
    pub command: String,
    /// Why it differs from the one that was asked for.
    pub mended: Option<Hazard>,
    /// A script's body took the place of its name.
    pub is_spelled_out: bool,
    /// The commands that it comes down to.
    pub reached: Vec<String>,
}

/// For a command that the project's instructions ask for, to be run in `dir`.
pub fn fit_to_check(survey: &Survey, dir: &str, command: &str) -> Result<Fit, Hazard> {
    let globs = node::workspace_globs(&survey.root.join(dir)).unwrap_or_default();
    let (members, _) = survey.members(dir, &globs, "package.json");
    let mut vetter = Vetter { is_asked_for: true, ..Vetter::new(survey, &members) };
    let mended = vetter.shell(dir, command)?;
    Ok(Fit {
        mended: mended.as_ref().and(vetter.mended),
        command: mended.unwrap_or_else(|| command.to_owned()),
        is_spelled_out: vetter.is_spelled_out,
        reached: vetter.reached,
    })
}

/// Vets one script or target, and keeps what it learns on the way.
pub struct Vetter<'a> {
    survey: &'a Survey<'a>,
    /// The folders of the workspace's packages.
    members: &'a [String],
    /// The calls that led here, to notice a circle.
    trail: Vec<String>,
    scripts_read: usize,
    does_work: bool,
    /// The instructions name it, so it may fetch its tools. Nothing says that it is meant as a check, so names count.
    is_asked_for: bool,
    is_spelled_out: bool,
    reached: Vec<String>,
    /// The first hazard that mending took out.
    pub mended: Option<Hazard>,
    /// Every tool reached is known to have no side effects.
    pub only_reads: bool,
    /// It runs scripts of the workspace's members.
    pub fans_out: bool,
}

impl<'a> Vetter<'a> {
    pub fn new(survey: &'a Survey, members: &'a [String]) -> Self {
        Self {
            survey,
            members,
            trail: Vec::new(),
            scripts_read: 0,
            does_work: false,
            is_asked_for: false,
            is_spelled_out: false,
            reached: Vec::new(),
            mended: None,
            only_reads: true,
            fans_out: false,
        }
    }

    /// The script `name` of the `package.json` in `dir`.
    pub fn package_script(&mut self, dir: &str, name: &str) -> Vetted {
        let vetted = self.script(dir, name, &[])?;
        if self.does_work { Ok(vetted) } else { Err(Hazard::ChecksNothing) }
    }

    /// A part of a script, to be run on its own.
    pub fn step(&mut self, dir: &str, command: &str) -> Vetted {
        let vetted = self.shell(dir, command)?;
        if self.does_work { Ok(vetted) } else { Err(Hazard::ChecksNothing) }
    }

    /// A target of the Makefile or justfile in `dir`. Its recipes cannot be mended from outside.
    pub fn checking_target(&mut self, dir: &str, runner: Runner, name: &str) -> Result<(), Hazard> {
        self.target(dir, runner, Some(name))?;
        if self.does_work { Ok(()) } else { Err(Hazard::ChecksNothing) }
    }

    fn follow(&mut self, call: String, vet: impl FnOnce(&mut Self) -> Vetted) -> Vetted {
        if self.trail.contains(&call) {
            return Ok(None);
        }
        self.scripts_read += 1;
        if self.trail.len() >= MAX_DEPTH || self.scripts_read > MAX_SCRIPTS {
            return Err(Hazard::Unreadable);
        }
        self.trail.push(call);
        let vetted = vet(self);
        self.trail.pop();
        vetted
    }

    fn mend(&mut self, hazard: Hazard, text: String) -> Vetted {
        self.mended.get_or_insert(hazard);
        Ok(Some(text))
    }

    /// For what runs out of our reach, where no mended text can take its place.
    fn unmendable(&self, vetted: Vetted) -> Vetted {
        match vetted? {
            Some(_) => Err(self.mended.unwrap_or(Hazard::Unreadable)),
            None => Ok(None),
        }
    }
}
