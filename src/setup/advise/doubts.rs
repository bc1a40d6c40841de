//! Wording around a firm rule that makes it narrower than its setting would be.

use super::files::File;
use super::managers::PACKAGE_MANAGERS;
use super::moments::{AREAS, has_outside_moments, names_occasion, names_task};
use super::words::{self, Cursor, Sentence, Token, has_word};
use super::{Demand, checks, musts};
use crate::setup::detect::is_one_of;

const EXCEPTIONS: &str = "unless|except|only if|only when|not needed|explicitly|user asks|is fine|are fine|is ok|is allowed|\
    ask first|ask the user|approval|permission|may skip|can skip|skip it|skip this|skip them|skip for|skip if|skip when|is enough|\
    suffices|is sufficient|i ask|i say|i tell|when asked|if asked|when told|if told|instructed|requested|wait for|confirmation";
/// Under them, "never use" is about the text that the agent writes, not about what it runs.
const WRITINGS: &str = "dockerfile|dockerfiles|shell scripts|bash scripts|scripting|github actions|ci/cd|documentation";
/// A rule against editing one is mostly about its version or its dependencies.
const MANIFESTS: &str = "package.json pyproject.toml Cargo.toml composer.json";
const PARTS_OF_FILES: &str = "field|fields|section|sections|block|blocks|existing|applied";
const APPROVALS: &str = "good|correct|right|ok|fine|safe|allowed|instead|use this|use instead|do this|prefer";
const USES_OF_A_BUILD: &str = "restart|reload|to see|refresh|take effect|pick up|to update";
const BRANCHES: &str = "main|master|shared|protected|published|pushed";

/// Why `demands`, read from the first of `sentences`, which follow `before` in the passage `at`, may not hold for all work.
pub fn of(
    file: &File,
    at: usize,
    titles: &[Sentence],
    (before, sentences): (&[Sentence], &[Sentence]),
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
    let is_narrowed = |ban: &&str| {
        (sentence.has("bare|raw|plain") && !is_one_of(ban, PACKAGE_MANAGERS))
            || (ban.contains(' ') && is_afterthought(opening))
            || (!sentence.has("run") && titles.last().is_some_and(|title| title.has(WRITINGS)))
            || is_approved(sentence)
            // A test runner is needed for single tests too.
            || (has_word(ban, "test pytest vitest jest rspec")
                && sentences.iter().any(|sentence| sentence.has("full|whole|entire|all tests|single|specific|filter|targeted")))
    };
    // "Commit only when I ask" names no command, so `Mentions` does not have it.
    let is_allowed_elsewhere = |ban: &&str| {
        let Some(verb) = ["commit", "push"].into_iter().find(|verb| *ban == format!("git {verb}")) else {
            return false;
        };
        let mut all = file.document.passages.iter().flat_map(|passage| words::sentences(&passage.text));
        all.any(|sentence| sentence.has(verb) && makes_exception(&sentence))
    };
    if name.iter().chain(titles).any(|title| names_occasion(title.at(0)) && !musts::is_gate(title))
        || (!runs && names_occasion(opening))
        || (runs && titles.iter().any(|title| names_task(title.at(0)) && !musts::is_gate(title)))
        || before.last().is_some_and(sets_scene)
    {
        Some("it may hold for one kind of work only")
    } else if sentences.iter().take(3).any(makes_exception)
        || is_exception(&next)
        || bans.iter().any(is_allowed_elsewhere)
    {
        Some("it has an exception")
    } else if runs && (offers_choice || next.starts_with("or ") || next.starts_with("or:")) {
        Some("it leaves a choice of commands")
    } else if names_branch && bans.contains(&"git push --force") {
        Some("it may hold for one branch only")
    } else if !bans.is_empty() && opening.rest.iter().any(|token| token.path().is_some_and(|path| path.ends_with('/')))
    {
        Some("it may hold for one folder only")
    } else if bans.iter().any(is_narrowed) {
        Some("it may forbid only one use of the command")
    } else {
        demands.iter().find_map(|demand| about_subject(demand, sentences))
    }
}

/// A doubt about what is meant by the path or command of `demand`, which was read from the first of `sentences`.
fn about_subject(demand: &Demand, sentences: &[Sentence]) -> Option<&'static str> {
    let sentence = &sentences[0];
    match demand {
        Demand::NoEdit { path, .. } => (sentence.has(PARTS_OF_FILES) || is_one_of(path, MANIFESTS))
            .then_some("it may be about a part of the files only"),
        Demand::NoRead(_) => {
            let is_about_code = opening(sentence).has(AREAS) || opening(sentence).has("code|tests");
            let names_other_way = sentences.iter().any(|sentence| sentence.has("grep|import"));
            (is_about_code || names_other_way).then_some("it may forbid only one way to read the files")
        }
        Demand::Run { command, .. } => (checks::only_builds(command) && sentence.has(USES_OF_A_BUILD))
            .then_some("the build may be there for its output, not as a check"),
        _ => None,
    }
}

fn makes_exception(sentence: &Sentence) -> bool {
    has_outside_moments(sentence.at(0), EXCEPTIONS) && !sentence.has("never skip|not skip|don't skip")
}

/// In a block of what not to run, a comment may mark the line to run in its place.
fn is_approved(line: &Sentence) -> bool {
    let approves = |clause: &[Token]| clause.len() < 4 && Cursor { rest: clause }.take(APPROVALS);
    line.text.contains(['✅', '✓']) || line.tokens.split(Token::is_break).any(approves)
}

/// Whether it opens with a condition, which may last into the next sentence.
fn sets_scene(sentence: &Sentence) -> bool {
    sentence.at(0).take("if|when|whenever|while|during|for")
        && !sentence.at(0).take(words::ANY_OCCASION)
        && !musts::is_gate(sentence)
}

/// Whether a passage is there to make an exception to the one before it.
fn is_exception(passage: &str) -> bool {
    let allows = || words::sentences(passage).first().is_some_and(makes_exception);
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
