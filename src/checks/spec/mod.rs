//! Acceptance criteria: requirements as people write them in Markdown, and those of them that a command settles.

mod blocks;
mod named;
mod python;
mod read;
mod runner;
#[cfg(test)]
mod tests;
mod vague;

use std::collections::HashMap;

pub use named::{Named, Run};

use super::{Context, Outcome, Requirement, Status};
use crate::error::{Error, Result};
use crate::findings::Finding;
use crate::text::{self, one_line};
use crate::{exec, platform};

const MAX_SPEC_BYTES: usize = 1 << 20;
/// How many of a command's own findings stand beside the requirement that names it.
const MAX_DETAILS: usize = 5;

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($visibility:vis $name:ident, $source:literal) => {
        $visibility static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($source).expect("a fixed pattern"));
    };
}
use pattern;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Criterion {
    pub line: u32,
    /// On one line, without markup but for code spans.
    pub text: String,
    /// Listed as an edge case, so it needs a test.
    pub edge_case: bool,
    /// The word that keeps it from being verified.
    pub vague: Option<String>,
    /// The commands and tests that settle it.
    pub named: Named,
}

/// The requirements in `markdown`, in order. A ticked box counts like an empty one.
pub fn requirements(markdown: &str) -> Vec<Criterion> {
    read::criteria(markdown).0
}

/// A notice for each requirement in `markdown` that cannot be verified as it is written, and one for what is left out.
pub fn unverifiable(path: &str, markdown: &str) -> Vec<Finding> {
    let (criteria, passed_over) = read::criteria(markdown);
    let vague = criteria.iter().filter_map(|criterion| criterion.vague_notice(path));
    vague.chain(passed_over_notice(path, &passed_over)).collect()
}

fn passed_over_notice(path: &str, statements: &[Criterion]) -> Option<Finding> {
    let (first, others) = statements.split_first()?;
    let lines = text::list(others.iter().map(|statement| statement.line.to_string()), 8);
    let likewise = match others.len() {
        0 => String::new(),
        1 => format!(", nor is line {lines}"),
        _ => format!(", nor are lines {lines}"),
    };
    let quote = text::clip(&first.text, 80);
    let message = format!("not taken for a requirement: \"{quote}\"{likewise}; to have one judged, say \"must\"");
    Some(first.finding(path, message))
}

impl Criterion {
    /// The id holds while the words do, wherever they move.
    pub fn finding(&self, path: &str, message: String) -> Finding {
        let id = format!("requirement:{}", text::fingerprint(&self.text, 8));
        let in_a_file = !path.is_empty();
        Finding {
            id,
            path: in_a_file.then(|| path.into()),
            line: in_a_file.then_some(self.line),
            message,
            ..Finding::default()
        }
    }

    /// Whether a test should encode it. One that names only commands is its own test.
    pub fn wants_a_test(&self) -> bool {
        let Named { runs, says_more } = &self.named;
        *says_more || runs.is_empty() || runs.iter().any(|run| matches!(run, Run::Test(_)))
    }

    pub fn vague_notice(&self, path: &str) -> Option<Finding> {
        let (word, text) = (self.vague.as_ref()?, text::clip(&self.text, 200));
        let message =
            format!("cannot be verified: \"{text}\" has no measure for \"{word}\"; give a number, a command or a test");
        Some(self.finding(path, message))
    }
}

pub struct Spec {
    /// Empty for a goal in words.
    pub path: String,
    pub text: String,
    pub criteria: Vec<Criterion>,
    /// Statements that are not judged, though they may have been meant to be.
    passed_over: Vec<Criterion>,
    /// What the person should know about the file itself.
    notice: Option<&'static str>,
}

/// What is known of one requirement.
#[derive(Debug, Clone, Default)]
pub struct Ruling {
    pub status: Status,
    /// A citation or a command's result; otherwise what is missing.
    pub proof: String,
    pub detail: Vec<String>,
}

impl Ruling {
    pub fn new(status: Status, proof: impl Into<String>) -> Self {
        Self { status, proof: proof.into(), detail: Vec::new() }
    }

    /// A requirement that must meet both stands as the worse does.
    pub fn and(self, other: Self) -> Self {
        match self.status.cmp(&other.status) {
            std::cmp::Ordering::Equal => Self { proof: format!("{}; {}", self.proof, other.proof), ..self },
            std::cmp::Ordering::Less => other,
            std::cmp::Ordering::Greater => self,
        }
    }
}

impl Spec {
    pub fn parse(path: &str, markdown: &str) -> Result<Self> {
        if markdown.len() > MAX_SPEC_BYTES {
            return Err(Error::usage("the spec is over the limit of 1 MiB").at(path).hint("split it"));
        }
        let (criteria, passed_over) = read::criteria(markdown);
        if criteria.is_empty() {
            let hint = "write them as a list, a table or Given/When/Then";
            return Err(Error::usage("the spec holds no requirements").at(path).hint(hint));
        }
        Ok(Self { path: path.into(), text: text::with_line_feeds(markdown), criteria, passed_over, notice: None })
    }

    /// A goal in words: one requirement, for the judge.
    pub fn from_words(words: &str) -> Self {
        let criterion = Criterion { text: one_line(words), ..Criterion::default() };
        Self {
            path: String::new(),
            text: words.into(),
            criteria: vec![criterion],
            passed_over: Vec::new(),
            notice: None,
        }
    }

    /// The spec at `path` as it was before the change, so that the change cannot lower its own bar.
    pub fn load(path: &str, context: &Context<'_>) -> Result<Self> {
        let path = path.strip_prefix(&format!("{}/", context.root.display())).unwrap_or(path).trim_start_matches("./");
        if context.config.protect.no_read.matches(path) {
            return Err(Error::usage("the spec is `no_read`, so no judge may see it")
                .at(path)
                .hint("name another file"));
        }
        let is_edited = context.change.changed().iter().any(|changed| changed == path);
        if let Some(before) = context.change.before(path) {
            let notice = is_edited.then_some("the change edits the spec, and is judged against it as it was before");
            return Ok(Self { notice, ..Self::parse(path, &before)? });
        }
        let unreadable = |cause| Error::usage(format!("cannot read the spec: {cause}")).at(path).hint("check its path");
        let mut spec = Self::parse(path, &text::read(&platform::path_in(context.root, path)).map_err(unreadable)?)?;
        // The agent may have written it, and its commands would get past the guard and the host's prompts.
        if context.host.is_some() && is_edited && spec.criteria.iter().any(|criterion| !criterion.named.runs.is_empty())
        {
            spec.criteria.iter_mut().for_each(|criterion| criterion.named = Named::default());
            spec.notice = Some("the spec is new in this change, so the commands that it names were not run");
        }
        Ok(spec)
    }

    /// Runs what the requirements name, each command once. Gives a ruling for each that names
    /// something, and the indexes of those that still need the judge.
    pub fn run_named(&self, context: &Context<'_>) -> (Vec<Option<Ruling>>, Vec<usize>) {
        let mut ran: HashMap<String, Outcome> = HashMap::new();
        let mut run = |command: String, is_one_test: bool| {
            let outcome = ran.entry(command.clone()).or_insert_with(|| (context.run_command)(&command));
            if is_one_test && outcome.status == Status::Passed && runner::has_expected_failure(outcome, context) {
                return Ruling::new(
                    Status::Failed,
                    format!("`{command}`: it is marked as an expected failure, and fails"),
                );
            }
            command_ruling(&command, outcome)
        };
        let (mut rulings, mut open) = (Vec::new(), Vec::new());
        for (index, Criterion { named, .. }) in self.criteria.iter().enumerate() {
            let each = named.runs.iter().map(|what| match what {
                Run::Command(command) => is_runnable(command, context).then(|| run(command.clone(), false)),
                Run::Test(test) => match runner::command(test, context) {
                    runner::Lookup::Command(command) => Some(run(command, runner::is_one_function(test))),
                    runner::Lookup::Missing => Some(Ruling::new(Status::Failed, format!("there is no test `{test}`"))),
                    runner::Lookup::Unknown => None,
                },
            });
            let each: Vec<Option<Ruling>> = each.collect();
            if named.says_more || each.is_empty() || each.iter().any(Option::is_none) {
                open.push(index);
            }
            rulings.push(each.into_iter().flatten().reduce(Ruling::and));
        }
        (rulings, open)
    }

    /// The outcome that `rulings`, one for each requirement, add up to.
    pub fn outcome(&self, rulings: Vec<Option<Ruling>>) -> Outcome {
        let mut outcome = Outcome::passed();
        let about_file = |message: &str| Finding {
            id: format!("spec:{}", self.path),
            path: Some(self.path.clone()),
            message: message.into(),
            ..Finding::default()
        };
        outcome.notices.extend(self.notice.map(about_file));
        let mut doubt = None;
        for (criterion, ruling) in self.criteria.iter().zip(rulings) {
            let Ruling { status, proof, detail } =
                ruling.unwrap_or_else(|| Ruling::new(Status::Skipped, "not part of this review"));
            let source = (!self.path.is_empty()).then(|| format!("{}:{}", self.path, criterion.line));
            if status == Status::Failed {
                let message = format!("not met: {} ({proof})", text::clip(&criterion.text, 200));
                outcome.reading.findings.push(Finding { detail, ..criterion.finding(&self.path, message) });
            } else if status == Status::Unverified {
                doubt.get_or_insert_with(|| {
                    format!("{} is unverified: {proof}", source.as_deref().unwrap_or("the goal"))
                });
            }
            outcome.notices.extend(criterion.vague_notice(&self.path));
            outcome.status = outcome.status.max(status);
            outcome.requirements.push(Requirement { text: criterion.text.clone(), source, status, proof });
        }
        outcome.notices.extend(passed_over_notice(&self.path, &self.passed_over));
        let met = outcome.requirements.iter().filter(|requirement| requirement.status == Status::Passed).count();
        let tally = (!self.path.is_empty())
            .then(|| format!("{met} of {} met", text::count(self.criteria.len(), "requirement")));
        let doubt = doubt.filter(|_| outcome.status == Status::Unverified);
        outcome.summary = tally.into_iter().chain(doubt).reduce(|tally, doubt| format!("{tally}; {doubt}"));
        outcome
    }
}

/// "`login admin` succeeds" may speak of the product's own verbs, which are no programs.
fn is_runnable(command: &str, context: &Context<'_>) -> bool {
    let program = command.split(' ').find(|word| !word.contains('=') && *word != "!").unwrap_or_default();
    let path = exec::search_path(context.root, context.root);
    named::is_verifier(command)
        || program.contains('/')
        || matches!(program, "cd" | "exit" | "[")
        || which::which_in(program, Some(path), context.root).is_ok()
}

pub(super) fn command_ruling(command: &str, outcome: &Outcome) -> Ruling {
    let describe = |finding: &Finding| match (&finding.path, finding.line) {
        (Some(path), Some(line)) => format!("{path}:{line}: {}", finding.message),
        _ => finding.message.clone(),
    };
    let (status, result) = match (outcome.status, outcome.exit_code) {
        (Status::Passed, _) => (Status::Passed, "passed".to_owned()),
        (Status::Failed | Status::Inherited, Some(code)) => (Status::Failed, format!("failed with exit {code}")),
        (Status::Failed | Status::Inherited, None) => (Status::Failed, "failed".to_owned()),
        _ => (Status::Unverified, format!("proved nothing: {}", outcome.summary.as_ref().unwrap_or(&outcome.reason))),
    };
    let lines = outcome
        .reading
        .findings
        .iter()
        .flat_map(|finding| [describe(finding)].into_iter().chain(finding.detail.clone()));
    Ruling { status, proof: format!("`{command}` {result}"), detail: lines.take(MAX_DETAILS).collect() }
}
