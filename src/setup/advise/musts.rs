//! Sentences that require a command to pass, or a changelog entry, before work counts as done.
//!
//! A word that is not understood may narrow the rule, so a clause counts only if it has none, or has them only where
//! they describe its command. Other clauses are remarks, which must not sound like a condition.

use super::Demand;
use super::checks::{could_check, in_full, is_check, is_runnable};
use super::moments::{AREAS, Scope, names_occasion};
use super::words::{Cursor, Sentence, Token};
use crate::setup::detect::is_one_of;

const OBLIGATIONS: &str =
    "always|must|make sure|be sure|remember to|need to|needs to|has to|have to|should pass|never skip|keep";
const RUNNING: &str = "run|running|execute|re-run|rerun|verify|validate";
const PASSING: &str = "pass|passes|passing|clear|succeed|succeeds|green|clean|cleanly|compile|compiles|exit 0|exits 0|\
    no errors|zero errors|0 errors|without errors|without warnings";
/// With these and no moment, a sentence may only say how to run something.
const MEANS: &str = "use|using|with|via|from|first|in|through";
/// Words that narrow nothing.
const NEUTRAL: &str = ",|/|+|&|important|critical|mandatory|required|non-negotiable|note|rule|rules|you|please|agents|claude|\
    immediately|also|then|and|to|that|the|a|all|any|of|these|this|it|them|they|following|both|is|are|be|do|should|still|\
    ensure|confirm|check|checks|checking|checklist|command|commands|step|steps|order|sequence|full|entire|whole|complete|\
    existing|unit|suite|code|quality|validation|verification|testing|workflow|project|repo|repository|root|locally|local|\
    manually|successfully|error|errors|warning|warnings|issues|failures|violations|no new|zero|if any|at minimum|\
    at least|everything|format|formatter|formatting|formatted|type|types|typescript|eslint|static analysis|gate|gates|fix|features|contributions|check for|project's|directory|workspace|\
    no exceptions|every time|each time|without exception|changes|change|task|work|your|every|each|pr|prs|with no|two|three|four|five|six|have|report|produce|stay|\
    remain|once|final|yourself|contributors|agent|everyone|plus|is required|as well as|make your change|make your changes";
const NO_FAULTS: &str = "no type|no typescript|no lint|no linting|no eslint|no warnings|no failures|no build";
/// What follows them in a clause gives a reason.
const REASONS: &str = "to verify|to ensure|to check|to catch|to make sure|to confirm|to validate|to avoid|to keep|to fix|to auto-fix|to prevent|to detect|\
    and fix|and resolve|and address|because|since|so|which|or ci";
/// After a whole rule, they open another one, whose conditions are its own.
const OTHER_WORK: &str = "attach|include|document|mention|describe|explain|paste|add tests|update docs|update the docs";
/// In a remark, they may make the rule one of several choices, or of some work only.
const HEDGES: &str = "if|when|whenever|where|unless|except|only|optional|optionally|before|after|or|relevant|affected|\
    applicable|needed|specific|single|individual|individually|alternatively|instead|prefer|recommended|ideally|changed|\
    touched|modified|touching|slow|requires|e.g|example|wrong|bad|currently|known|pre-existing|ignore|\
    appropriate|narrowest|matching|advisory|non-blocking|not blocking|heavy|expensive|nightly|releases|don't run|do not run";
const LABEL_HEDGES: &str = "for|in|from|on|change|changes|new|never|not|don't|no|avoid|skip";
/// They say whose job it is, where, or how likely, and so are no description of a command.
const NOT_DESCRIBING: &str = "can|may|might|could|will|would|runs|ci|hook|hooks|automatically|ask|user|but|as|at|against|by|per|\
    under|within|into|than|without|either|one|consider|try";
/// A label with none of these stems may name one kind of work: "Database: …".
const ON_CHECKING: &str = "test lint check format fmt verif valid type build compil style qualit clean green gate commit push rule \
    secur audit analy import critic mandat requir warn error pass run cover clippy vet ruff mypy prettier rubocop biome git done";
const ROLES: [(&str, &str); 4] = [
    ("tests|test suite|test", "test"),
    ("linter|linters|lint|linting", "lint"),
    ("build|builds", "build"),
    ("typecheck|type-check|type checker|type check|type checks|type checking|typechecking", "types"),
];

/// `titles` stand over the sentence, the nearest last. `before` are the sentences that precede it in its passage.
pub fn read(sentence: &Sentence, before: &[Sentence], titles: &[Sentence], paths: &[String]) -> Vec<Demand> {
    let Some(mut reading) = Reading::of(sentence) else { return Vec::new() };
    let is_listed = before.is_empty() && opens_checklist(titles);
    if !reading.is_firm() && !is_listed {
        return Vec::new();
    }
    // "`make ci` does it all. Run it before you push."
    if let [earlier] = before
        && (reading.runs || reading.passes)
        && (sentence.has("it|this") || sentence.at(0).take("run before|run after|must pass"))
        && reading.commands.is_empty()
        && reading.roles.is_empty()
        && !earlier.has_condition()
        && let [command] = earlier.commands().collect::<Vec<_>>()[..]
    {
        reading.commands.push(command.to_owned());
    }
    let mut scope = Scope { paths: paths.to_vec(), ..Scope::default() };
    for title in titles {
        // The paragraph above a list may be a rule of its own, whose paths say nothing about the items.
        let heading = || (!title.sounds_like_a_rule()).then(|| Scope::of_heading(title.at(0)));
        scope.extend(Reading::of_title(title).map(|title| title.scope).or_else(heading).unwrap_or_default());
    }
    scope.extend(reading.scope);
    // "Always run the tests:" goes on to name their command.
    let is_by_role = (reading.runs || reading.passes) && reading.commands.is_empty() && !sentence.text.ends_with(':');
    // "Tests must still pass" is said of single steps too.
    let is_by_role = is_by_role && (reading.has_moment || is_listed || sentence.has("always|all tests"));
    let roles = reading
        .roles
        .into_iter()
        .filter(|_| is_by_role && !reading.has_unread_code && !reading.is_loose)
        .map(Demand::RunKnown);
    let others = roles.chain(reading.changelog.map(Demand::Changelog)).filter(|_| scope.is_all_work());
    let must_pass = reading.passes && reading.commands.len() == 1;
    // Beside a command in backticks, plain words such as "the pytest suite" only describe it.
    let quotes = |command: &String| sentence.tokens.iter().any(|token| token.is_code && token.text == *command);
    if reading.commands.iter().any(quotes) {
        reading.commands.retain(quotes);
    }
    let checks = reading.commands.into_iter().filter(|command| could_check(command));
    checks
        .map(|command| Demand::Run { command: in_full(command), scope: scope.clone(), must_pass })
        .chain(others)
        .collect()
}

/// Whether `title` makes a duty of what stands under it, as "Before committing" does.
pub fn is_gate(title: &Sentence) -> bool {
    Reading::of_title(title).is_some_and(|title| title.is_firm())
}

/// Whether one of `titles` is a gate, with nothing between it and the item that could change the subject.
fn opens_checklist(titles: &[Sentence]) -> bool {
    // In a reference of commands, or as one of two topics, "Quality gates" only names a group of them.
    let has_title = |phrases: &str| titles.iter().any(|title| title.has(phrases));
    let has_two_topics = titles.iter().any(|title| title.has("&|and") && title.has("quality gate|quality gates"));
    if (has_title("commands|reference|scripts") || has_two_topics)
        && !has_title("before|after|must|always|required|mandatory|done|checklist")
    {
        return false;
    }
    let is_gate = |title: &Reading| title.is_firm() && title.commands.is_empty();
    // In "Run these before you commit. Stop at the first failure:", either sentence may point to the list.
    let is_aside = |last: &Sentence| !is_hedge(last.at(0)) && !last.has("for") && !names_occasion(last.at(0));
    let titles = match titles {
        [.., first, last] if is_aside(last) && Reading::of_title(last).is_none() => {
            let points_on = [first, last].iter().any(|title| title.has("these|following"));
            &titles[..titles.len() - usize::from(points_on)]
        }
        _ => titles,
    };
    titles.iter().rev().map_while(Reading::of_title).any(|title| is_gate(&title))
}

#[derive(Default)]
struct Reading {
    has_moment: bool,
    is_obliged: bool,
    runs: bool,
    passes: bool,
    names_means: bool,
    scope: Scope,
    commands: Vec<String>,
    /// The checks that it names by their kind: "the tests".
    roles: Vec<&'static str>,
    changelog: Option<String>,
    has_remark: bool,
    has_unread_code: bool,
    /// Some words were taken for a description without being understood.
    is_loose: bool,
    /// It asks to verify the work, whatever the means.
    verifies: bool,
    /// What follows is another rule, with commands of its own.
    is_closed: bool,
}

impl Reading {
    /// Nothing if a remark hedges it.
    fn of(sentence: &Sentence) -> Option<Self> {
        let mut whole = Self::default();
        for clause in sentence.tokens.split(Token::is_break).map(|rest| Cursor { rest }) {
            if whole.is_closed || whole.is_followed_by_another(clause) {
                break;
            }
            match Self::of_clause(clause) {
                // In "`a` (Go), `b` (frontend)", each part goes with one command only.
                Some(part) if whole.commands.len() > 1 && !whole.scope.is_all_work() && !part.scope.is_all_work() => {
                    return None;
                }
                Some(part) => whole.absorb(part),
                None => {
                    let is_label = whole.commands.is_empty() && !whole.is_firm();
                    if is_hedge(clause)
                        || (is_label
                            && (clause.has(LABEL_HEDGES)
                                || clause.has(AREAS)
                                || names_occasion(clause)
                                || is_topic(clause)))
                    {
                        return None;
                    }
                    whole.has_remark = true;
                    whole.has_unread_code |= clause.rest.iter().any(|token| token.is_code);
                }
            }
        }
        Some(whole)
    }

    /// A title has to be understood in full, unless what is understood makes it firm.
    fn of_title(title: &Sentence) -> Option<Self> {
        Self::of(title).filter(|title| !title.has_remark || title.is_firm())
    }

    fn of_clause(mut cursor: Cursor) -> Option<Self> {
        let (mut reading, words) = (Self::default(), cursor.rest);
        while !cursor.rest.is_empty() {
            let read = &words[..words.len() - cursor.rest.len()];
            reading.verifies |= { cursor }.take("verify with|validate with|verify changes|verify your|to verify changes|to verify your|to validate changes|to validate your");
            if reading.take_other_work(&mut cursor) {
                reading.is_closed = true;
            } else if cursor.take(REASONS) || reading.has_said_all(read, cursor) {
                // A moment may still follow: "to catch type errors before you commit".
                while !cursor.rest.is_empty() {
                    if reading.scope.take_moment(&mut cursor) {
                        reading.has_moment = true;
                    } else if !cursor.take("if any") {
                        (!{ cursor }.take(HEDGES)).then_some(())?;
                        cursor.rest = &cursor.rest[1..];
                    }
                }
            } else if !reading.take_phrase(&mut cursor) {
                reading.is_description(read, cursor).then_some(())?;
                (reading.is_loose, cursor.rest) = (true, &cursor.rest[1..]);
            }
        }
        let has_code = words.iter().any(|token| token.is_code);
        (!reading.is_loose || has_code || reading.has_moment).then_some(reading)
    }

    fn is_complete(&self) -> bool {
        self.has_moment && !self.commands.is_empty()
    }

    /// Whether `rest` is a rule of its own: "attach a screenshot if it helps", "and `b` when you change the parser".
    fn is_followed_by_another(&self, mut rest: Cursor) -> bool {
        rest.skip(",|and|also|plus|run");
        if self.is_complete() && { rest }.take(OTHER_WORK) {
            return true;
        }
        let has_command = rest.next_if(|token| (token.is_code && is_runnable(&token.text)).then_some(())).is_some();
        self.is_complete() && has_command && rest.take("when|if|for|whenever") && !rest.has("instead")
    }

    /// Moves past what is asked for on top of the commands, and is left to judgement: "and the relevant tests".
    fn take_other_work(&self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        if !ahead.take("and|, and|, plus|plus") || self.commands.is_empty() {
            return false;
        }
        if self.is_followed_by_another(ahead) {
            cursor.rest = &[];
            return true;
        }
        ahead.skip("the|any|run");
        let is_other =
            ahead.take("relevant|affected|targeted|focused|related") && ahead.take("tests|test suites|checks");
        (is_other && !ahead.rest.iter().any(|token| token.is_code)).then(|| *cursor = ahead).is_some()
    }

    /// Whether the rule is whole, and `rest` goes on to something else: "and paste the output".
    fn has_said_all(&self, read: &[Token], mut rest: Cursor) -> bool {
        let is_purpose = read.last().is_some_and(|last| last.is_code) && { rest }.take("to") && self.has_moment;
        let goes_on = rest.take("and|, and") && !rest.rest.iter().any(|token| token.is_code);
        self.is_complete()
            && (is_purpose || (goes_on && !rest.has(LABEL_HEDGES) && !Self::default().take_phrase(&mut rest)))
    }

    /// Whether the unknown word that starts `rest` can only describe what is run: "run the usual battery with `a`".
    fn is_description(&self, read: &[Token], rest: Cursor) -> bool {
        let word = Cursor { rest: &rest.rest[..1] };
        let mut since_verb =
            read.iter().rev().take_while(|token| !is_one_of(&token.word, "run running execute verify validate ensure"));
        let is_object = since_verb.clone().count() < read.len()
            && since_verb.all(|token| !is_one_of(&token.word, "with in from via to of before after prior for on"));
        is_object
            && word.rest[0].word.chars().all(|c| c.is_ascii_lowercase() || c == '-')
            && !word.rest[0].is_code
            && ![HEDGES, LABEL_HEDGES, NOT_DESCRIBING].iter().any(|list| word.has(list))
            && !names_occasion(word)
            && !rest.rest.get(1).is_some_and(|next| is_one_of(&next.word, "changes change code files work"))
    }

    fn take_phrase(&mut self, cursor: &mut Cursor) -> bool {
        if self.scope.take_moment(cursor) {
            self.has_moment = true;
        } else if cursor.take(OBLIGATIONS) {
            self.is_obliged = true;
        } else if let Some(command) = take_command(cursor, self.runs) {
            self.commands.push(command);
        } else if let Some(name) = take_changelog(cursor) {
            (self.changelog, self.runs) = (Some(name), true);
        } else if cursor.take(RUNNING) {
            self.runs = true;
        } else if cursor.take(PASSING) || cursor.take(NO_FAULTS) {
            self.passes = true;
        } else if let Some((_, role)) = ROLES.into_iter().find(|(names, _)| cursor.take(names)) {
            self.roles.push(role);
        } else if !self.scope.take_folder(cursor) {
            self.names_means |= { *cursor }.take(MEANS);
            return cursor.take(MEANS) || self.take_filler(cursor);
        }
        true
    }

    fn take_filler(&mut self, cursor: &mut Cursor) -> bool {
        self.scope.take_part(cursor)
            || cursor.take(NEUTRAL)
            || (!self.commands.is_empty() && cursor.take("or"))
            || cursor.next_if(|token| token.word.parse::<u8>().ok()).is_some()
    }

    fn absorb(&mut self, part: Self) {
        self.has_moment |= part.has_moment;
        self.is_obliged |= part.is_obliged;
        self.runs |= part.runs;
        self.passes |= part.passes;
        self.names_means |= part.names_means;
        self.is_loose |= part.is_loose;
        self.verifies |= part.verifies;
        self.is_closed |= part.is_closed;
        self.scope.extend(part.scope);
        self.commands.extend(part.commands);
        // In "Build: the tests must pass", the first is only a label.
        self.roles.extend(part.roles.into_iter().filter(|_| self.runs || self.passes));
        self.changelog = self.changelog.take().or(part.changelog);
    }

    fn is_firm(&self) -> bool {
        self.has_moment
            || (self.is_obliged && (self.passes || self.verifies || (self.runs && !self.names_means && !self.is_loose)))
    }
}

/// It sounds like a condition, names a place, or is in a script in which neither can be told.
fn is_hedge(remark: Cursor) -> bool {
    let names_place =
        remark.rest.windows(2).any(|pair| is_one_of(&pair[0].word, "from in inside") && pair[1].path().is_some());
    remark.has(HEDGES)
        || (remark.has("changes|needs|above|broken") && !remark.has("even|nothing"))
        || names_place
        || remark.rest.iter().any(|token| !token.word.is_ascii() && token.word.chars().all(char::is_alphabetic))
}

/// Whether a label is a few words that have nothing to do with checking.
fn is_topic(label: Cursor) -> bool {
    let is_on_checking = |token: &Token| ON_CHECKING.split(' ').any(|stem| token.word.contains(stem));
    label.rest.len() <= 3
        && !label.rest.iter().any(|token| is_on_checking(token) || is_one_of(&token.word, "ci pr prs"))
}

/// Without backticks, only a check is told from plain English, and a lone word only `after_verb`.
fn take_command(cursor: &mut Cursor, after_verb: bool) -> Option<String> {
    let mut ahead = *cursor;
    let command = ahead.command()?;
    let is_clear = if cursor.rest[0].is_code {
        is_runnable(&command)
    } else {
        is_check(&command) && (after_verb || command.contains(' '))
    };
    is_clear.then(|| *cursor = ahead).map(|()| command)
}

/// "update CHANGELOG.md", "add a changeset", "CHANGELOG.md is updated".
fn take_changelog(cursor: &mut Cursor) -> Option<String> {
    let mut ahead = *cursor;
    let is_active = ahead.take("update|add an entry to|add an entry in|add a line to|add a|include a");
    ahead.skip("the");
    let is_log =
        |token: &&Token| ["changelog", "changeset"].iter().any(|name| token.text.to_lowercase().starts_with(name));
    let log = ahead.next_if(|token| Some(token).filter(is_log))?;
    ahead.skip("entry|file");
    (is_active || ahead.take("updated|is updated")).then(|| *cursor = ahead).map(|()| log.text.clone())
}
