//! Every command that the instructions name, and what they say around it. One rule is weighed against all the others.

use super::files::File;
use super::words::{self, Cursor, Sentence, Token, is_command};

const NEGATIVE: &str = "never|not|don't|no|avoid|forbidden|prohibited|banned|blocked|wrong|bad|don'ts|instead of";
const REFUSALS: &str =
    "never run|do not run|don't run|avoid running|never use|do not use|don't use|avoid|no need to run";
/// They keep a command for some occasions.
const RESERVATIONS: &str = "only when|only if|only for|only before|only after|only on|only in|only with|only run|run only|only use|\
    only needed|only required|unless|reserve|reserved|sparingly|optional|rarely|ci only|ci-only|on request|when asked|if asked|\
    currently broken|currently fails|not configured";
const WHOLE_SUITE: &str = "all tests|all the tests|tests yourself|tests automatically|full test suite|full suite|whole test suite|\
    whole suite|entire test suite|entire suite";
const ONE_BY_ONE: &str =
    "only one test at a time|only run specific tests|user runs the tests|user runs tests|user will run the tests";
const SOME_WORK: &str = "when applicable|if applicable|where applicable|when relevant|if you change|if you changed|if you touch|if you touched|\
    when you change|when changing|when touching|when modifying";
const WRITING: &str = "auto-fix|auto-fixes|autofix|autofixes|auto-correct|auto-corrects|autocorrect|auto-format|auto-formats|\
    regenerate|regenerates|rewrites|in place|in-place";

pub struct Mention {
    pub command: String,
    /// Its file, and the number of its passage there.
    pub place: (String, usize),
    pub sentence: String,
    /// It is not forbidden here.
    pub is_used: bool,
    pub is_conditional: bool,
    is_for_some_work: bool,
    is_refused: bool,
    is_reserved: bool,
    is_writer: bool,
}

pub struct Mentions {
    pub all: Vec<Mention>,
    /// What the shell blocks call, well-known or not.
    programs: Vec<String>,
    /// Some sentence tells the agent not to run all the tests.
    pub spares_suite: bool,
}

impl Mentions {
    pub fn of(files: &[File]) -> Self {
        let programs = files.iter().flat_map(|file| file.document.programs.clone()).collect();
        let mut mentions = Self { all: Vec::new(), programs, spares_suite: false };
        let passages = files.iter().flat_map(|file| &file.document.passages);
        let on_tests = passages.filter(|passage| passage.text.to_lowercase().contains("test"));
        mentions.spares_suite =
            on_tests.flat_map(|passage| words::sentences(&passage.text)).any(|sentence| spares_suite(&sentence));
        for file in files {
            let passages = file.document.passages.iter().enumerate();
            for (index, passage) in passages.filter(|(_, passage)| passage.text.contains('`')) {
                let lead = words::sentences(&passage.lead);
                for sentence in words::sentences(&passage.text) {
                    mentions.add((&file.path, index), &sentence, &lead);
                }
            }
        }
        mentions
    }

    fn add(&mut self, (file, index): (&str, usize), sentence: &Sentence, lead: &[Sentence]) {
        let commands: Vec<&str> = sentence.commands().collect();
        let is_used = !lead.iter().chain([sentence]).any(|sentence| sentence.has(NEGATIVE));
        let has_one_subject = sentence.tokens.iter().filter(|token| token.is_code).count() == 1;
        let is_writer = has_one_subject && is_used && sentence.has(WRITING) && !sentence.has("without");
        for clause in sentence.tokens.split(|token| token.word == ";") {
            let is_call =
                |token: &Token| token.is_code && (commands.contains(&&*token.text) || self.knows(&token.text));
            let calls: Vec<usize> = (0..clause.len()).filter(|at| is_call(&clause[*at])).collect();
            let whole = Cursor { rest: clause };
            self.all.extend(calls.into_iter().map(|at| Mention {
                command: clause[at].text.clone(),
                place: (file.to_owned(), index),
                sentence: sentence.text.clone(),
                is_used,
                is_conditional: sentence.has_condition() || lead.last().is_some_and(Sentence::sets_condition),
                is_for_some_work: whole.has(SOME_WORK)
                    || whole.has("for") && whole.has("edits|changes") && !whole.has("all|any|every"),
                is_refused: Cursor { rest: &clause[at.saturating_sub(4)..at] }.has(REFUSALS),
                is_reserved: whole.has(RESERVATIONS) && !whole.has("pass|passes|green"),
                is_writer,
            }));
        }
    }

    /// Whether `code` calls a program, as opposed to being a piece of some language.
    pub fn knows(&self, code: &str) -> bool {
        is_command(code) || self.programs.iter().any(|program| code.split(' ').next() == Some(program))
    }

    /// The commands with arguments that the instructions name without forbidding them.
    pub fn in_use(&self) -> impl Iterator<Item = &Mention> {
        self.all.iter().filter(|mention| mention.is_used && mention.command.contains(' '))
    }

    /// Whether some sentence allows `command` on certain occasions only.
    pub fn reserve(&self, command: &str) -> bool {
        self.naming(command).any(|mention| mention.is_reserved)
    }

    /// Whether `command` is named for some kind of work as often as not.
    pub fn mostly_limit(&self, command: &str) -> bool {
        let limited = self.naming(command).filter(|mention| mention.is_for_some_work).count();
        limited > 0 && 2 * limited >= self.naming(command).count()
    }

    /// Whether some sentence describes `command` as one that changes files.
    pub fn say_it_writes(&self, command: &str) -> bool {
        self.naming(command).any(|mention| mention.is_writer)
    }

    pub fn refuse(&self, command: &str) -> bool {
        self.naming(command).any(|mention| mention.is_refused)
    }

    fn naming(&self, command: &str) -> impl Iterator<Item = &Mention> {
        let plain = |command: &str| command.replace(" run ", " ");
        self.all.iter().filter(move |mention| plain(&mention.command) == plain(command))
    }
}

fn spares_suite(sentence: &Sentence) -> bool {
    let refuses = |at: usize| {
        let mut cursor = sentence.at(at);
        cursor.take(REFUSALS) && {
            cursor.skip("the|any");
            cursor.take(WHOLE_SUITE)
        }
    };
    sentence.has(ONE_BY_ONE) || (0..sentence.tokens.len()).any(refuses)
}
