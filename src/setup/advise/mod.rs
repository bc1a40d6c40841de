//! Finds the rules in CLAUDE.md and AGENTS.md that a hook can enforce, and the config that would.
//!
//! A wrong proposal costs more than a missed one, so config is proposed only for an unconditional rule whose path
//! or command the repository bears out.

mod doubts;
mod evidence;
mod files;
mod markdown;
mod measure;
mod musts;
mod nevers;
mod planner;
mod words;

use std::path::Path;

use crate::config::Config;
use crate::error::Result;
use crate::packages::folders;
use crate::setup::detect::Survey;
use files::File;
use markdown::Passage;
pub use measure::{Measure, amend};
use words::Sentence;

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
    /// With `paths`, only after one of them changed.
    Run {
        command: String,
        paths: Vec<String>,
    },
    /// The project's check of this name, such as "the tests".
    RunKnown(&'static str),
    Changelog(String),
}

impl Rule {
    /// Its files are written by a tool that it does not name, whose next run would count as an edit.
    pub fn lacks_generator(&self) -> bool {
        let Standing::Enforceable(measures) = &self.standing else { return false };
        let text = self.text.to_lowercase();
        ["generat", "manually", "by hand", "hand-edit"].iter().any(|mark| text.contains(mark))
            && measures.iter().all(Measure::forbids_edits)
    }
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
    let mut planner = planner::Planner::new(&survey, config, doubts::commands_in_use(&files));
    let mut rules = Vec::new();
    for file in &files {
        for passage in &file.document.passages {
            for (sentence, demands, doubt) in demands(&survey, file, passage) {
                let place = format!("{}:{}", file.path, passage.line);
                let standing = planner.standing(demands, folders::parent(&file.path), doubt);
                rules.push(Rule { place, text: sentence.text, standing });
            }
        }
    }
    let is_named = |command: &str| files.iter().any(|file| file.text.contains(command));
    let mut commands = config.checks.values().filter_map(|check| check.run.as_deref());
    let lacks_check_line = !is_named("donegate check") && !commands.all(is_named);
    Ok(Advice { files: files.iter().map(|file| file.path.clone()).collect(), rules, lacks_check_line })
}

/// Each sentence of `passage` that states a rule, with what a hook could enforce of it, and any reason not to.
fn demands(survey: &Survey, file: &File, passage: &Passage) -> Vec<(Sentence, Vec<Demand>, Option<&'static str>)> {
    let scope = &file.document.scope;
    let sentences = words::sentences(&passage.text);
    let lead = words::sentences(&passage.lead).pop();
    let mut found = Vec::new();
    for (index, sentence) in sentences.iter().enumerate() {
        let read = |sentence: &Sentence| {
            let mut demands = nevers::read(survey, sentence, &sentences[..index], &sentences[index + 1..]);
            // A ban cannot be limited to the work on some files.
            demands.retain(|demand| scope.is_empty() || !matches!(demand, Demand::NoRun(_)));
            demands.extend(musts::read(sentence, scope));
            demands
        };
        let continued = lead.as_ref().filter(|_| index == 0).and_then(|lead| lead.continued_by(sentence));
        let is_conditional = lead.as_ref().is_some_and(Sentence::sets_condition);
        let demands = if is_conditional { Vec::new() } else { read(sentence) };
        let (sentence, demands) = match continued.filter(|_| demands.is_empty()).map(|whole| (read(&whole), whole)) {
            Some((demands, whole)) if !demands.is_empty() => (whole, demands),
            _ => (sentence.clone(), demands),
        };
        if !demands.is_empty() {
            let doubt = doubts::of(file, passage, &sentences, index, &demands);
            found.push((sentence, demands, doubt));
        } else if sentence.sounds_like_a_rule() {
            found.push((sentence, demands, None));
        }
    }
    found
}

#[cfg(test)]
mod tests;
