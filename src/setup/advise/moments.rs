//! Phrases that say when a rule holds: for all work, for the work on some files, or on some other occasion.

use super::words::Cursor;

const ENDINGS: &str = "commit|commits|committing|push|pushes|pushing|finish|finishing|done|complete|completed|completing|\
    completion|submit|submitting|submission|pr|prs|pull request|pull requests|merge|merges|merging|merged|stop|stopping|\
    handoff|handing|ending|finished|finalizing|ready|finalize|wrapping up|review|commit/pr|commit/push|committing/pushing|\
    hand|hand-off|handover|yield|yielding|concluding|conclude|ship|shipping|land|landing|end|wrap up|committed|submitted|\
    returning control|return control|success|delivering|commits/prs";
/// They lead up to an ending: "before you mark any task as done".
const APPROACH: &str = "you|we|are|you're|a|an|any|every|each|the|your|open|opening|updating|create|creating|raising|marking|\
    considering|considered|declaring|calling|claiming|reporting|requesting|report|declare|call|series|of|saying|say|consider|\
    mark|task|tasks|work|turn|change|changes|code|as|it|is|or|/|up|off|back|making|git|anything|for review|feature|\
    implementation|session|over|to the user|to main|into main|to github|to remote|to the remote|do|can be|be|being|them|new";
const CHANGING: &str = "making|you make|you|any|every|each|all|code|a|your|source|of|set|series|the|implementing|completing|\
    finishing|writing|editing|modifying|changing|touching|updating|edit|modify|change|touch";
const CHANGES: &str = "changes|change|edits|edit|modifications|modification|implementation|task|tasks|files|file|anything|code|source|turn";
/// Phrases that tie a rule to every piece of work.
const ALL_WORK: &str = "finish by|end every task|end each task|finish every task|every change|all changes|\
    every pr|all prs|every commit|all commits|each commit|when making changes|when committing|definition of done|quality gate|quality gates|required checks|\
    mandatory checks|pre-commit checklist|pre-commit checks|pre-commit check|required for pr|required for prs|pre-commit requirements|pre-commit validation|\
    pre-commit verification|pre-push checklist|pre-push checks|pre-pr checklist|pr checklist|pull request checklist|\
    commit checklist|completion checklist|pr requirements|on every commit|when writing code|each pr|every task|any commit";
const NOT_YET: &str = "never|do not|don't|must not|not|isn't|nothing is|no task is";
const LONGEST_HEADING: usize = 7;
const LANGUAGES: [(&str, &str); 5] = [
    ("python", "*.py"),
    ("rust", "*.rs"),
    ("go", "*.go"),
    ("ruby", "*.rb"),
    ("javascript|typescript|javascript/typescript|js/ts", "*.{js,jsx,mjs,cjs,ts,tsx}"),
];
/// Parts of a project that often have a folder of the same name.
pub const AREAS: &str = "frontend|backend|server|client|web|mobile|api|ui|ios|android|desktop|docs|contracts|infra";
/// They tie what they stand over to one kind of work, or to someone's leave.
const OCCASIONS: &str = "if|when|during|while|before|after|unless|without|release|releases|releasing|publishing|deploy|\
    deployment|deploying|production|worktree|worktrees|troubleshooting|debugging|example|examples|adding|creating|\
    upgrading|migrating|refactoring|hotfix|subagent|subagents|orchestrator|reviewer|optional|phase|sprint|milestone|mode|\
    tdd|test-driven|pre-deployment|approval|ask first|recommended";

/// What all work involves.
const EVERYDAY: &str = "testing|linting|formatting|building|running|coding|contributing|committing|working|getting|checking|\
    tooling|submitting|engineering|operating|verifying|validating|finishing|landing|typing|programming|standing|guiding";

/// Whether the words name an occasion, other than one that comes with all work.
pub fn names_occasion(words: Cursor) -> bool {
    has_outside_moments(words, OCCASIONS)
}

/// Whether one of `phrases` is there, other than in a moment of all work such as "done only when".
pub fn has_outside_moments(mut words: Cursor, phrases: &str) -> bool {
    while !words.rest.is_empty() {
        let (mut scope, mut ahead) = (Scope::default(), words);
        if scope.take_moment(&mut ahead) && scope.is_all_work() {
            words = ahead;
        } else if words.take("even when|even if") {
            continue;
        } else if words.take(phrases) {
            return true;
        } else {
            words.rest = &words.rest[1..];
        }
    }
    false
}

/// Whether a heading names one job, as "Updating the schema" and "How to add a page" do.
pub fn names_task(mut heading: Cursor) -> bool {
    heading.skip("how to");
    let mut rest = heading;
    let has_gerund = rest.next_if(|token| token.word.ends_with("ing").then_some(())).is_some();
    let is_job = has_gerund || rest.take("add|create|new|update|upgrade|bump|sync|port|fix");
    let has_object =
        !rest.at_clause_end() && !rest.has("changes|code|checks|work|pr|prs|requests|tests|rules|guidelines");
    is_job && has_object && !heading.take(EVERYDAY)
}

/// Moves past "marking the task as done", if it gets to the end of a piece of work.
fn take_ending(cursor: &mut Cursor) -> bool {
    let (mut ahead, mut ends_work) = (*cursor, false);
    loop {
        let mut next = ahead;
        next.skip(if ends_work { ",|and" } else { "or" });
        if next.take(ENDINGS) {
            (ahead, ends_work) = (next, true);
        } else if !ahead.take(APPROACH) {
            break;
        }
    }
    *cursor = if ends_work { ahead } else { *cursor };
    ends_work
}

/// Moves past "a task is complete only when".
fn take_definition(cursor: &mut Cursor) -> bool {
    let mut ahead = *cursor;
    ahead.skip("a|the|your|every");
    let has_subject = ahead.take("task|change|work|pr|changes|tasks") && ahead.take("is|are");
    ahead.skip("only|considered");
    let is_done = ahead.take("done|complete|finished|ready");
    ahead.skip("only");
    (has_subject && is_done && ahead.take("when|after|once|if")).then(|| *cursor = ahead).is_some()
}

/// The work that a rule is about. By default, all of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scope {
    pub paths: Vec<String>,
    /// Those of [`AREAS`] that it names.
    pub areas: Vec<String>,
    /// Where its commands are to be run.
    pub folder: Option<String>,
}

impl Scope {
    pub fn is_all_work(&self) -> bool {
        *self == Self::default()
    }

    pub fn extend(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.areas.extend(other.areas);
        self.folder = other.folder.or(self.folder.take());
        self.paths.dedup();
        self.areas.dedup();
    }

    /// Moves past a moment that comes with any work in some scope: "before you commit", "after editing `schema/`".
    pub fn take_moment(&mut self, cursor: &mut Cursor) -> bool {
        let (mut ahead, mut scope) = (*cursor, Self::default());
        let is_moment = if ahead.take(ALL_WORK) || take_definition(&mut ahead) {
            true
        } else if ahead.take("at the end of|as the last step of|as the final step of") {
            ahead.skip("a|any|every|each|your|editing|coding");
            ahead.take("task|change|session|sessions|turn|work")
        } else if ahead.take("whenever you change|whenever you edit|whenever you modify|every time you change") {
            scope.take_change(&mut ahead, true)
        } else if ahead.take(NOT_YET) {
            take_ending(&mut ahead) && ahead.take("without|without first|until|unless|that fails")
        } else if ahead.take("before|prior to") {
            ahead.skip("you|we");
            // Any verb may lead up to it: "before suggesting a PR".
            take_ending(&mut ahead) || {
                let is_verb = !names_occasion(Cursor { rest: &ahead.rest[..ahead.rest.len().min(1)] });
                ahead.next_if(Some).is_some() && is_verb && ahead.take("a|an|any|the|your") && take_ending(&mut ahead)
            }
        } else if ahead.take("when|once|whenever") {
            ahead.skip("you|are|you're|have|you've");
            let is_done = ahead.take("done|finish|finished");
            is_done && (ahead.take("a task|any task|the task") || !{ ahead }.take("with|a|the"))
        } else {
            ahead.take("after|for|on") && scope.take_change(&mut ahead, cursor.rest[0].word == "after")
        };
        if is_moment {
            *cursor = ahead;
            self.extend(scope);
        }
        is_moment
    }

    /// "any change", "editing `db/`", "changing Rust code".
    fn take_change(&mut self, cursor: &mut Cursor, is_after: bool) -> bool {
        let start = cursor.rest;
        cursor.skip(CHANGING);
        self.take_part(cursor);
        cursor.skip(CHANGES);
        let said = Cursor { rest: &start[..start.len() - cursor.rest.len()] };
        // The "to" of "to make sure" names no place.
        let mut place = *cursor;
        place.skip("to|in|under|files|file|any|anything|code");
        let paths = place.list(|cursor| cursor.next_if(|token| token.ending().or(token.path().map(String::from))));
        place.skip("file|files");
        let names_change = said.has(CHANGES) || (said.has("editing|modifying|changing|touching") && !paths.is_empty());
        let names_part = paths.is_empty() && { *cursor }.take("to|in") && self.take_part(&mut place);
        *cursor = if paths.is_empty() && !names_part { *cursor } else { place };
        self.paths.extend(paths);
        // "For Python code" says how to check it, and not that it must be done.
        names_change && (is_after || (said.has("any|every|each|all") && said.has("change|changes|edit|edits")))
    }

    /// The parts that a short heading names, whatever else it says: "Frontend (React)".
    pub fn of_heading(heading: Cursor) -> Self {
        let mut scope = Self::default();
        for (at, token) in heading.rest.iter().enumerate().filter(|_| heading.rest.len() <= LONGEST_HEADING) {
            scope.paths.extend(token.path().filter(|path| path.ends_with('/')).map(String::from));
            scope.areas.extend(Cursor { rest: &heading.rest[at..] }.take(AREAS).then(|| token.word.clone()));
        }
        scope
    }

    /// Moves past "from `web/`" or "in the `web` directory".
    pub fn take_folder(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        let is_place = ahead.take("from|in|inside|from the|in the");
        let Some(name) = ahead.next_if(Some).filter(|_| is_place) else { return false };
        let is_folder = name.text.ends_with('/') | (ahead.take("directory|folder") && name.is_code);
        if is_folder {
            (self.folder, *cursor) = (Some(name.text.trim_end_matches('/').to_owned()), ahead);
        }
        is_folder
    }

    /// Moves past "frontend" or "Rust code".
    pub fn take_part(&mut self, cursor: &mut Cursor) -> bool {
        let mut ahead = *cursor;
        if ahead.take(AREAS) {
            self.areas.push(cursor.rest[0].word.clone());
        } else if let Some((_, glob)) = LANGUAGES.into_iter().find(|(names, _)| ahead.take(names))
            && (ahead.rest.is_empty() || ahead.take(CHANGES))
        {
            self.paths.push(glob.to_owned());
        } else {
            return false;
        }
        ahead.skip(CHANGES);
        *cursor = ahead;
        true
    }
}
