//! Wording around a firm rule that makes it narrower than its setting would be.

use super::Demand;
use super::files::File;
use super::markdown::Passage;
use super::words::{self, Sentence};

const NEGATIVE: &str = "never|not|don't|no|avoid|forbidden|prohibited|banned|blocked|don'ts|instead of";
/// In a heading, a list's lead or a file's name, they tie the rules below to one kind of work.
const OCCASIONS: &str = "if|when|during|release|releases|releasing|deploy|deployment|deploying|production|worktree|worktrees|\
    troubleshooting|debugging|example|examples|adding|upgrading|migrating|subagent|subagents|optional";
const ALL_WORK: &str = "done|finished|finish|finishing|commit|committing|changes";
const EXCEPTIONS: &str =
    "unless|except|only if|only when|not needed|explicitly|user asks|is fine|are fine|is ok|is allowed";

/// Why `demands`, read from the sentence at `index` of `passage`, may not hold for all work.
pub fn of(
    file: &File,
    passage: &Passage,
    sentences: &[Sentence],
    index: usize,
    demands: &[Demand],
) -> Option<&'static str> {
    let name = file.path.rsplit('/').next().unwrap_or_default().replace(['-', '_', '.'], " ");
    let titles =
        [&name, &passage.heading, &passage.lead].map(|title| words::sentences(title).pop().unwrap_or_default());
    let sentence = &sentences[index];
    let bans = demands.iter().any(|demand| matches!(demand, Demand::NoRun(command) if command.contains(' ')));
    let runs = demands.iter().filter(|demand| matches!(demand, Demand::Run { .. })).count();
    let offers_choice = sentence.tokens.windows(2).any(|pair| pair[0].word == "or" && pair[1].is_code);
    if titles.iter().any(|title| title.has(OCCASIONS) && !title.has(ALL_WORK)) {
        Some("it may hold for one kind of work only")
    } else if sentences[index..].iter().take(2).any(|sentence| sentence.has(EXCEPTIONS)) {
        Some("it has an exception")
    } else if runs > 0 && offers_choice {
        Some("it leaves a choice of commands")
    } else if bans && (sentence.has("bare|raw|plain") || is_afterthought(sentence)) {
        Some("it may forbid only one use of the command")
    } else {
        None
    }
}

/// "Deploy by rsync, never `git push`" is about deploying.
fn is_afterthought(sentence: &Sentence) -> bool {
    let first = (0..sentence.tokens.len()).find(|at| sentence.at(*at).take("never|not|do not|don't"));
    first.is_some_and(|at| at > 0 && sentence.tokens[at - 1].word == ",")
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
