//! Wording around a firm rule that makes it narrower than its setting would be.

use super::files::File;
use super::moments::names_occasion;
use super::words::{self, Cursor, Sentence};
use super::{Demand, musts};

const NEGATIVE: &str = "never|not|don't|no|avoid|forbidden|prohibited|banned|blocked|wrong|bad|don'ts|instead of";
const EXCEPTIONS: &str = "unless|except|only if|only when|not needed|explicitly|user asks|is fine|are fine|is ok|is allowed|\
    ask first|ask the user|approval|permission|may skip|can skip";
const BRANCHES: &str = "main|master|shared|protected|published|pushed";

/// Why `demands`, read from the first of `sentences` in the passage `at`, may not hold for all work.
pub fn of(
    file: &File,
    at: usize,
    titles: &[Sentence],
    sentences: &[Sentence],
    demands: &[Demand],
) -> Option<&'static str> {
    let name = words::sentences(&file.path.rsplit('/').next().unwrap_or_default().replace(['-', '_', '.'], " "));
    let sentence = &sentences[0];
    let bans: Vec<&str> = demands
        .iter()
        .filter_map(|demand| if let Demand::NoRun(command) = demand { Some(&**command) } else { None })
        .collect();
    let runs = demands.iter().any(|demand| matches!(demand, Demand::Run { .. }));
    let offers_choice = sentence.tokens.windows(2).any(|pair| pair[0].word == "or" && pair[1].is_code);
    let opening = opening(sentence);
    let next = file.document.passages.get(at + 1).map(|next| next.text.to_lowercase()).unwrap_or_default();
    let names_branch =
        opening.has(BRANCHES) || opening.rest.iter().any(|token| ["main", "master"].contains(&&*token.text));
    if name.iter().chain(titles).any(|title| names_occasion(title.at(0)) && !musts::is_gate(title))
        || (!runs && names_occasion(opening))
    {
        Some("it may hold for one kind of work only")
    } else if sentences.iter().take(2).any(|sentence| sentence.has(EXCEPTIONS)) || is_exception(&next) {
        Some("it has an exception")
    } else if runs && (offers_choice || next.starts_with("or ") || next.starts_with("or:")) {
        Some("it leaves a choice of commands")
    } else if names_branch && bans.contains(&"git push --force") {
        Some("it may hold for one branch only")
    } else if bans.iter().any(|ban| ban.contains(' ')) && (sentence.has("bare|raw|plain") || is_afterthought(opening)) {
        Some("it may forbid only one use of the command")
    } else {
        None
    }
}

/// Whether a passage is there to make an exception to the one before it.
fn is_exception(passage: &str) -> bool {
    let allows = || words::sentences(passage).first().is_some_and(|sentence| sentence.has(EXCEPTIONS));
    ["exception", "run only", "only run"].iter().any(|opening| passage.starts_with(opening))
        || (passage.starts_with("if ") && allows())
}

/// The words before the sentence's "never", if it has one.
fn opening(sentence: &Sentence) -> Cursor<'_> {
    let negation = (0..sentence.tokens.len()).find(|at| sentence.at(*at).take("never|not|do not|don't"));
    Cursor { rest: &sentence.tokens[..negation.unwrap_or_default()] }
}

/// "Deploy by rsync, never `git push`" is about deploying.
fn is_afterthought(opening: Cursor) -> bool {
    opening.rest.last().is_some_and(|last| last.word == ",") && !opening.has("always|use")
}

/// The commands that the instructions name without forbidding them.
pub fn commands_in_use(files: &[File]) -> Vec<String> {
    let mut commands = Vec::new();
    for passage in files.iter().flat_map(|file| &file.document.passages).filter(|passage| passage.text.contains('`')) {
        if words::sentences(&passage.lead).iter().any(|lead| lead.has(NEGATIVE)) {
            continue;
        }
        for sentence in words::sentences(&passage.text).iter().filter(|sentence| !sentence.has(NEGATIVE)) {
            commands.extend(sentence.commands().filter(|command| command.contains(' ')).map(String::from));
        }
    }
    commands.sort();
    commands.dedup();
    commands
}
