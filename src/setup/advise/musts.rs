//! Sentences that require a command to pass, or a changelog entry, before work counts as done.

use super::Demand;
use super::words::{Cursor, Sentence, Token, is_command};
use crate::setup::detect::is_one_of;

const OPENERS: &str = "important|critical|mandatory|required|you|please|agents|claude|immediately|also|then|all of these must pass|all of the following must pass|:|,|—";
const OBLIGATIONS: &str =
    "always|must|must always|should always|make sure to|make sure you|be sure to|remember to|need to";
const ENDINGS: &str = "commit|commits|committing|push|pushing|finish|finishing|done|complete|completing|completion|submit|submitting|\
    pr|prs|pull request|merge|merging|stop|stopping|handoff|handing|ending|finished|finalizing|ready|finalize";
const CHANGING: &str =
    "making|you make|any|every|each|all|code|a|your|source|of|set|series|the|implementing|completing|finishing|writing";
const CHANGES: &str = "changes|change|edits|edit|editing|modifications|modification|modifying|changing|implementation|task|touching|updating|files|file|anything|code|any";
/// Phrases that tie a rule to every piece of work.
const ALL_WORK: &str = "at the end|at the end of every task|at the end of each task|at the end of a task|definition of done|\
    every change|all changes|every pr|all prs|every commit|pre-commit checklist";
/// They go on to name what has to pass.
const NOT_BEFORE: &str = "never commit|never push|never finish|do not commit|do not push|do not finish|do not stop|don't commit|\
    don't push|don't finish|don't stop|a task is not done|a task is not complete|work is not done|you are not done";
const LANGUAGES: [(&str, &str); 5] = [
    ("python", "*.py"),
    ("rust", "*.rs"),
    ("go", "*.go"),
    ("ruby", "*.rb"),
    ("javascript|typescript", "*.{js,jsx,mjs,cjs,ts,tsx}"),
];
/// Words that make a command a check, as opposed to a step such as an install or a deployment.
const CHECKING: &str = "test tests lint check checks verify validate typecheck types tsc clippy vet pytest ruff mypy pyright \
    eslint biome vitest jest rspec rubocop phpstan pest analyze build ci qa fmt format prettier black shellcheck precommit preflight";
const NOT_CHECKING: &str = "install deploy dev start watch publish release e2e docker fix write";

/// `scope` are the files that the sentence's document is about.
pub fn read(sentence: &Sentence, scope: &[String]) -> Vec<Demand> {
    let demands = read_from(sentence, 0, scope);
    // A label such as "Testing:" may come first, as long as it names no occasion.
    let is_label = |token: &&Token| {
        !token.is_code && !is_one_of(&token.word, ": — before after when if for in on never not don't")
    };
    let label = sentence.tokens.iter().take(4).take_while(is_label).count();
    let has_label = sentence.tokens.get(label).is_some_and(Token::is_break);
    if demands.is_empty() && has_label { read_from(sentence, label + 1, scope) } else { demands }
}

fn read_from(sentence: &Sentence, start: usize, scope: &[String]) -> Vec<Demand> {
    let mut reading = Reading { paths: scope.to_vec(), ..Reading::default() };
    let mut cursor = sentence.at(start);
    let mut has_aside;
    loop {
        has_aside = { cursor }.take("—") && !sentence.has_condition();
        cursor.skip(OPENERS);
        if cursor.take(OBLIGATIONS) {
            reading.is_required = true;
        } else if !reading.moment(&mut cursor) && !reading.action(&mut cursor) {
            break;
        }
    }
    cursor
        .skip("first|manually|locally|from the root|from the repo root|from the repository root|from the project root");
    let is_plain = cursor.take("with zero|with no|with 0|without errors|cleanly") || cursor.at_clause_end() || (has_aside && cursor.take("don't|do not|never|no|it|this|ci|must")) || cursor.take("to verify|to ensure|to check|to catch|to make sure|to confirm|to validate|and fix|and make sure|and ensure|and confirm|and verify|because|so");
    let mut aside = cursor.rest.iter().take_while(|token| !is_one_of(&token.word, ") ;"));
    let is_hedged = cursor.at_clause_end() && aside.any(|token| is_one_of(&token.word, "if only where"));
    if !is_plain
        || is_hedged
        || !reading.is_required
        || sentence.has("unless|except|optional|optionally|if possible|if needed|if applicable|relevant|affected")
    {
        return Vec::new();
    }
    // "Always run the tests:" goes on to name their command.
    if !reading.commands.is_empty() || sentence.text.ends_with(':') {
        reading.others.retain(|demand| !matches!(demand, Demand::RunKnown(_)));
    }
    let paths = reading.paths;
    let runs = reading
        .commands
        .into_iter()
        .filter(|command| is_check(command))
        .map(|command| Demand::Run { command, paths: paths.clone() });
    runs.chain(reading.others.into_iter().filter(|_| paths.is_empty())).collect()
}

#[derive(Default)]
struct Reading {
    /// It says "always" or "must", or names the moment.
    is_required: bool,
    paths: Vec<String>,
    commands: Vec<String>,
    others: Vec<Demand>,
}

impl Reading {
    /// "before you commit", "after any change", "after editing `schema/`".
    fn moment(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        if ahead.take(NOT_BEFORE) {
            if !ahead.take("without|without first|until") {
                return false;
            }
        } else if ahead.take("before|prior to|when you are|when you're|when") {
            let is_when = cursor.rest[0].word == "when";
            let mut ends_work = false;
            loop {
                if ahead.take(if is_when { "done|finished|finish" } else { ENDINGS }) {
                    ends_work = true;
                } else if !ahead.take("you|are|you're|a|an|any|every|each|the|your|opening|creating|marking|considering|declaring|calling|claiming|reporting|report|declare|series|of|saying|say|consider|mark|task|work|turn|change|changes|code|as|it|is|or|and pushing|/|up|off|back|making|git") {
                    break;
                }
            }
            if !ends_work {
                return false;
            }
            self.language(&mut ahead);
        } else if ahead.take("after|for|with|on") {
            ahead.skip(CHANGING);
            if !self.language(&mut ahead) && !ahead.take(CHANGES) {
                return false;
            }
            ahead.skip(CHANGES);
            // The "to" of "to make sure" names no place.
            let mut place = ahead;
            place.skip("to|in|under|files|file|any|anything|code");
            let paths = place.list(|cursor| cursor.next_if(|token| token.path().map(String::from)));
            ahead = if paths.is_empty() { ahead } else { place };
            self.paths.extend(paths);
        } else if !ahead.take(ALL_WORK) {
            return false;
        }
        (*cursor, self.is_required) = (ahead, true);
        true
    }

    /// "Rust code changes" limits a rule to that language's files.
    fn language(&mut self, cursor: &mut Cursor) -> bool {
        let Some((_, glob)) = LANGUAGES.into_iter().find(|(names, _)| cursor.take(names)) else { return false };
        cursor.skip(CHANGES);
        self.paths.push(glob.to_owned());
        true
    }

    /// "run `make verify`", "`make verify` must pass", "update CHANGELOG.md".
    fn action(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        if ahead.take("update|add an entry to|add an entry in|add a line to|add a|include a") {
            ahead.skip("the");
            let log = ahead.next_if(|token| {
                ["changelog", "changeset"]
                    .iter()
                    .any(|name| token.text.to_lowercase().starts_with(name))
                    .then_some(token)
            });
            ahead.skip("entry|file");
            self.others.extend(log.map(|log| Demand::Changelog(log.text.clone())));
            *cursor = if log.is_some() { ahead } else { *cursor };
            return log.is_some();
        }
        let has_verb = ({ ahead }.take("typecheck|type-check") && self.is_required)
            || ahead.take("run|running|do|execute|pass|verify with|ensure|confirm|make sure|ensure that");
        ahead.skip("these|the following|all of|commands|checks|in order|in sequence|:|both");
        let mut known = Vec::new();
        let commands = ahead.list(|item| {
            item.skip("run|the|all|full|entire|unit");
            let name = [
                ("tests|test suite", "test"),
                ("linter|lint|linting", "lint"),
                ("build", "build"),
                ("typecheck|type-check|type checker|type check", "types"),
            ];
            let Some((_, name)) = name.into_iter().find(|(phrases, _)| item.take(phrases)) else {
                return item.command().map(Some);
            };
            // "the tests (`make test`)" names its command; "the tests with `make test`" may only say how.
            let mut named = *item;
            let says_when = named.rest.iter().any(|token| is_one_of(&token.word, "before after"));
            if (named.take("(|:") || (says_when && named.take("with|using")))
                && let Some(command) = named.command()
            {
                named.take(")");
                *item = named;
                return Some(Some(command));
            }
            known.push(Demand::RunKnown(name));
            Some(None)
        });
        let must_pass = ahead.take(
            "must pass|must compile|should pass|must always pass|must succeed|must be green|must be clean|has to pass|must all pass",
        );
        let _ = must_pass || ahead.take("passes|pass|succeeds|succeed");
        let is_listed = self.is_required && cursor.rest.first().is_some_and(|first| first.is_code);
        if commands.is_empty() || !(has_verb || must_pass || is_listed) {
            // In "run these before committing: …" the commands come later.
            let is_bare_verb = has_verb && commands.is_empty();
            *cursor = if is_bare_verb { ahead } else { *cursor };
            return is_bare_verb;
        }
        self.is_required |= must_pass;
        self.commands.extend(commands.into_iter().flatten());
        self.others.extend(known);
        *cursor = ahead;
        true
    }
}

fn is_check(command: &str) -> bool {
    let has = |list: &str| command.split(|c: char| !c.is_alphanumeric()).any(|word| is_one_of(word, list));
    let has_placeholder =
        command.contains(['<', '[', '{', '…']) || command.contains("path/to") || command.contains(" ...");
    // `/validate` is the agent's own slash command, not a program.
    let is_runnable = is_command(command)
        || command.split(' ').next().is_some_and(|program| program.contains('/') && !program.starts_with('/'));
    is_runnable && (has(CHECKING) || command.contains("pre-commit")) && !has(NOT_CHECKING) && !has_placeholder
}
