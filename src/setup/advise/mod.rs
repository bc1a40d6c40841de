//! Finds the rules in CLAUDE.md and AGENTS.md that a hook can enforce, and the config that would.
//!
//! A wrong proposal costs more than a missed one, so config is proposed only for an unconditional rule whose path
//! or command the repository bears out.

mod bans;
mod doubts;
mod evidence;
mod files;
mod markdown;
mod measure;
mod moments;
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
pub use measure::{Measure, amend};
use moments::Scope;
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
    Run {
        command: String,
        scope: Scope,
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
        for (index, passage) in file.document.passages.iter().enumerate() {
            for (sentence, demands, doubt) in demands(&survey, file, index) {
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

/// Each sentence of the passage `at` that states a rule, with what a hook could enforce of it, and any reason not to.
fn demands(survey: &Survey, file: &File, at: usize) -> Vec<(Sentence, Vec<Demand>, Option<&'static str>)> {
    let (scope, passage) = (&file.document.scope, &file.document.passages[at]);
    let sentences = words::sentences(&passage.text);
    let titles: Vec<Sentence> = passage.titles.iter().flat_map(|title| words::sentences(title)).collect();
    let lead = words::sentences(&passage.lead).pop();
    let is_conditional = lead.as_ref().is_some_and(|lead| lead.sets_condition() && !musts::is_gate(lead));
    // The next passage may say how to regenerate the files.
    let mut sequel = file.document.passages.get(at + 1).map(|next| words::sentences(&next.text)).unwrap_or_default();
    let names_path = sequel.iter().flat_map(|sentence| &sentence.tokens).any(|token| token.path().is_some());
    sequel.retain(|sentence| !names_path && sentence.has("regenerate|re-generate") && !sentence.has("unless|except"));
    let mut found = Vec::new();
    for (index, sentence) in sentences.iter().enumerate() {
        let (before, after) = (&sentences[..index], [&sentences[index + 1..], &sequel].concat());
        let forbidden = |sentence: &Sentence| {
            let mut demands = nevers::read(survey, sentence, before, &after);
            // A ban cannot be limited to the work on some files.
            demands.retain(|demand| scope.is_empty() || !matches!(demand, Demand::NoRun(_)));
            demands
        };
        let (mut rule, mut demands) = (sentence.clone(), forbidden(sentence));
        let duties = musts::read(sentence, before, &titles, scope);
        // An item of a checklist is quoted with the title that makes it a rule.
        if !duties.is_empty()
            && !musts::is_gate(sentence)
            && let Some(gate) = titles.iter().rfind(|title| musts::is_gate(title))
        {
            rule.text = format!("{}: {}", gate.text.trim_end_matches([':', '.']), rule.text);
        }
        demands.extend(duties);
        demands.retain(|_| !is_conditional);
        if demands.is_empty()
            && index == 0
            && let Some(lead) = &lead
        {
            let mut wholes = lead.continued_by(sentence).into_iter().chain(nevers::listed_under(&titles, sentence));
            if let Some(read) =
                wholes.find_map(|whole| Some(forbidden(&whole)).filter(|read| !read.is_empty()).zip(Some(whole)))
            {
                (demands, rule) = read;
            }
        }
        if !demands.is_empty() {
            let doubt = doubts::of(file, at, &titles, &sentences[index..], &demands);
            found.push((rule, demands, doubt));
        } else if rule.sounds_like_a_rule() {
            found.push((rule, demands, None));
        }
    }
    found
}

#[cfg(test)]
mod tests;
