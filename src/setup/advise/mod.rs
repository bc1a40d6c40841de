//! Finds the rules in CLAUDE.md and AGENTS.md that a hook can enforce, and the config that would.
//!
//! A wrong proposal costs more than a missed one, so config is proposed only for an unconditional rule whose path
//! or command the repository bears out.

mod bans;
mod checks;
mod context;
mod doubts;
mod evidence;
mod files;
mod fitting;
mod generators;
mod managers;
mod markdown;
mod measure;
mod mentions;
mod moments;
mod musts;
mod nevers;
mod planner;
mod prohibitions;
mod words;

use std::path::Path;

use crate::config::Config;
use crate::error::Result;
use crate::packages::folders;
use crate::setup::detect::Survey;
use context::Statement;
pub use measure::{Measure, amend};
use moments::Scope;

/// What CLAUDE.md should say, so that the agent runs the checks before the gate has to.
pub const CHECK_LINE: &str = "Run `donegate check` before you finish, and fix what it reports.";

pub struct Advice {
    /// The instruction files that were read.
    pub files: Vec<String>,
    pub rules: Vec<Rule>,
    /// There are checks, and no instruction file says how to run them.
    pub lacks_check_line: bool,
}

pub struct Rule {
    /// `file:line`.
    pub place: String,
    pub text: String,
    pub standing: Standing,
}

pub enum Standing {
    /// This config would enforce it.
    Enforceable(Vec<Measure>),
    /// The config enforces it, with the setting that is named.
    Enforced(String),
    /// It asks for the same as an earlier rule.
    Repeated,
    /// Its command is not fit to be a check, for the reason given.
    Unfit(String),
    /// It is firm, but a setting for it would be a guess, for the reason given.
    Unsure(String),
    Judgement,
}

/// What a rule asks for, as the instructions put it.
#[derive(Debug, PartialEq)]
enum Demand {
    NoEdit {
        path: String,
        generators: Vec<String>,
        /// The passage says that a tool writes it.
        is_generated: bool,
    },
    NoRead(String),
    NoRun(String),
    Run {
        command: String,
        scope: Scope,
        /// The rule says so, which makes it a check whatever its name.
        must_pass: bool,
    },
    /// The project's check of this name, such as "the tests".
    RunKnown(&'static str),
    Changelog(String),
}

impl Advice {
    pub fn measures(&self) -> impl Iterator<Item = &Measure> {
        self.rules.iter().flat_map(|rule| match &rule.standing {
            Standing::Enforceable(measures) => measures.as_slice(),
            _ => &[],
        })
    }
}

pub fn advise(root: &Path, config: &Config) -> Result<Advice> {
    let files = files::read(root)?;
    let survey = Survey::of(root);
    let mentions = mentions::Mentions::of(&files);
    let mut planner = planner::Planner::new(&survey, config, &mentions);
    let mut rules = Vec::new();
    for file in &files {
        for (index, passage) in file.document.passages.iter().enumerate() {
            for Statement { text, demands, doubt } in context::statements(&survey, &mentions, file, index) {
                let place = format!("{}:{}", file.path, passage.line);
                let standing = planner.standing(demands, folders::parent(&file.path), &passage.titles, doubt);
                rules.push(Rule { place, text, standing });
            }
        }
    }
    let is_named = |command: &str| files.iter().any(|file| file.text.contains(command));
    let mut commands = config.checks.values().filter_map(|check| check.run.as_deref());
    let lacks_check_line = !is_named("donegate check") && !commands.all(is_named);
    Ok(Advice { files: files.iter().map(|file| file.path.clone()).collect(), rules, lacks_check_line })
}

#[cfg(test)]
mod tests;
