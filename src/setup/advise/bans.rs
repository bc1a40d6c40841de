//! The commands that a sentence forbids.

use super::Demand;
use super::managers::{self, PACKAGE_MANAGERS};
use super::nevers::ends;
use super::words::{Cursor, Token, is_command};
use crate::setup::detect::is_one_of;

/// In the description of a command, they end it or tie it to an occasion.
const NARROWING: &str = "like such in on at for with to from against before after inside as full whole entire all";
const TO_SKIP_HOOKS: &str = "to bypass|to skip|to get around";

/// The commands that follow "never".
pub fn read(cursor: Cursor, alternatives: &[&str]) -> Option<Vec<Demand>> {
    let commands = git_habit(cursor).or_else(|| commands(cursor, alternatives))?;
    Some(commands.into_iter().map(Demand::NoRun).collect())
}

/// "Using `git add -A` is forbidden."
pub fn passive(mut cursor: Cursor, alternatives: &[&str]) -> Option<Vec<Demand>> {
    cursor.skip("important|critical|note|:|using|running");
    let (subject, rest) = cursor.rest.split_at(cursor.rest.iter().position(|token| is_one_of(&token.word, "is are"))?);
    let mut rest = Cursor { rest: &rest[1..] };
    rest.skip("strictly");
    let is_ban = rest.take("forbidden|banned|prohibited|not allowed|never allowed") && ends(rest);
    read(Cursor { rest: subject }, alternatives).filter(|_| is_ban && !subject.iter().any(Token::is_break))
}

/// `alternatives` are all the commands that the passage names.
fn commands(mut cursor: Cursor, alternatives: &[&str]) -> Option<Vec<String>> {
    let is_run = cursor.take("run|execute");
    let has_verb = is_run || cursor.take("use|call|invoke|start");
    cursor.skip("do|pass");
    // A description may come first: "destructive commands such as", "the dev server (".
    let is_plain = |token: &&Token| token.word.starts_with(char::is_alphabetic) && !is_one_of(&token.word, NARROWING);
    let length = cursor.rest.iter().take(5).take_while(is_plain).count();
    let mut named = Cursor { rest: &cursor.rest[length..] };
    let is_server = Cursor { rest: &cursor.rest[..length] }.has("server|servers");
    let introduces = named.take("(|:|like|such as") || (is_server && named.take("with|via"));
    if has_verb && length > 0 && introduces && { named }.command().is_some() {
        cursor = named;
    }
    let mut slashed = cursor;
    if let Some(names) = managers::names(&mut slashed).filter(|names| has_verb && names.len() > 1) {
        return ends(slashed).then_some(names);
    }
    let one = |cursor: &mut Cursor| {
        cursor.skip("the|these|following|commands|command|:|bare|raw|plain");
        let is_quoted = cursor.rest.first()?.is_code;
        let command = cursor.command()?;
        let is_git = command.split_once(" -").is_some_and(|(verb, _)| is_one_of(verb, "commit push reset rebase"));
        let command = if is_git { format!("git {command}") } else { command };
        // Whether there is such a program is for the rest of the instructions to show.
        let is_program = is_quoted
            && has_verb
            && command.starts_with(|c: char| c.is_ascii_lowercase())
            && !command.contains(['(', '.']);
        // Without "run", an unquoted "make changes" or "mix styles" is plain English.
        let is_spelled = command.contains(' ') && (is_run || is_git_call(&command) || command.contains(" -"));
        let is_clear = is_quoted || is_spelled || is_one_of(&command, PACKAGE_MANAGERS) || command == "sudo";
        (is_clear && (is_command(&command) || is_program)).then_some(command)
    };
    let mut commands = cursor.list(one);
    // The list may go on in brackets: "(or `git stash`)".
    let mut aside = cursor;
    if !commands.is_empty() && aside.take("( or|( and|( nor") && aside.rest.first().is_some_and(|next| next.is_code) {
        commands.extend(aside.list(one));
        cursor = aside;
    }
    // A ban on `pytest` would also stop the `uv run pytest` that the passage asks for in its place.
    let is_still_needed = |banned: &str| {
        let others = alternatives
            .iter()
            .filter(|other| !commands.iter().any(|command| command == *other || Some(&**command) == literal(other)));
        others.into_iter().any(|other| format!(" {other} ").contains(&format!(" {banned} ")))
    };
    // Python's tools are run through uv or Poetry, which the guard sees through.
    let is_about_launcher = { cursor }.take("directly")
        || alternatives.iter().any(|other| other.starts_with("uv run") || other.starts_with("poetry run"));
    let is_still_needed = |banned: &str| {
        let program = banned.split(' ').next().unwrap_or_default();
        is_still_needed(banned)
            || ((is_about_launcher || program == banned) && is_one_of(program, "python python3 pytest ruff mypy"))
    };
    let plain = commands.iter().filter_map(|command| literal(command)).filter(|command| !is_still_needed(command));
    // Skipping the hooks is all that the flag is for.
    let names_purpose = commands.last().is_some_and(|last| last.ends_with("--no-verify")) && cursor.take(TO_SKIP_HOOKS);
    (!commands.is_empty() && (names_purpose || ends(cursor))).then(|| plain.map(String::from).collect())
}

/// The command, if it can be matched word for word. A placeholder may go only where a flag says what is meant.
pub fn literal(command: &str) -> Option<&str> {
    let start = command.split(" <").next()?;
    let last = start.rsplit(' ').next()?;
    let is_manager = start.split(' ').next().is_some_and(|program| is_one_of(program, "pip pip3 yarn"));
    (last != "--" && (start == command || last.starts_with('-') || is_manager)).then_some(())?;
    let command = start.trim_end_matches([' ', '…']).trim_end_matches(" ...");
    let is_sample = command.split([' ', '.']).any(|word| is_one_of(word, "script foo file package X"));
    (!is_sample && !command.contains(['|', '&', ';', '<', '>', '$', '*', '[', '{'])).then_some(command)
}

/// "git stash" is one, and "git worktrees" is not.
fn is_git_call(words: &str) -> bool {
    let verbs =
        "add commit push pull merge rebase reset revert checkout switch restore stash clean tag config worktree";
    words.strip_prefix("git ").and_then(|rest| rest.split(' ').next()).is_some_and(|verb| is_one_of(verb, verbs))
}

/// Git commands that rules name in plain words.
pub fn git_habit(mut cursor: Cursor) -> Option<Vec<String>> {
    let mut flagged = cursor;
    flagged.skip(
        "use|pass|add|bypass|skip|or|commit|push|them|it|the|git|pre-commit|pre-push|hooks|hook|checks|linting|with|using|via|(",
    );
    // A whole command that comes first is read like any other.
    let is_means = flagged.rest.len() + 1 < cursor.rest.len();
    let is_flag = |token: &Token| {
        token.text == "--no-verify"
            || is_means && token.text.starts_with("git ") && token.text.ends_with(" --no-verify")
    };
    if flagged.next_if(|token| is_flag(token).then_some(())).is_some() {
        let names = |token: &Token, verb: &str| {
            token.text.split([' ', '-', '/']).any(|word| word.to_lowercase().starts_with(verb))
        };
        let is_filler = |token: &Token| {
            is_one_of(&token.word, "flag with on for when git or and a")
                || names(token, "commit")
                || names(token, "push")
        };
        while flagged.next_if(|token| is_filler(token).then_some(())).is_some() {}
        let said = &cursor.rest[..cursor.rest.len() - flagged.rest.len()];
        let is_named = |verb: &str| said.iter().any(|token| names(token, verb));
        let verbs = [("commit", "push"), ("push", "commit")]
            .into_iter()
            .filter(|(verb, other)| is_named(verb) || !is_named(other));
        let is_whole = flagged.take(TO_SKIP_HOOKS) || ends(flagged);
        return is_whole.then(|| verbs.map(|(verb, _)| format!("git {verb} --no-verify")).collect());
    }
    if cursor.take("amend|amend commits|amend a commit") {
        return ends(cursor).then(|| vec!["git commit --amend".into()]);
    }
    let push =
        if cursor.take("force-push|force push|force-pushes|force pushes|force-pushing|force pushing|use force push") {
            "git push --force"
        } else if cursor
            .take("push|commit or push|commit and push|direct pushes|direct push|push code|push changes|push commits")
        {
            "git push"
        } else {
            cursor.skip("run|use");
            let command = cursor.command()?;
            // With no branch after it, it is read like any other command.
            ["git push --force", "git push"].into_iter().find(|push| *push == command && { cursor }.take("to|on"))?
        };
    let is_direct = cursor.take("directly|straight");
    let names_branch =
        cursor.take("to|on") || (push.ends_with("--force") && { cursor }.next_if(branch_names).is_some());
    let mut remote = cursor;
    remote.skip("the|a|any");
    if names_branch && remote.take("remote|remotes|origin|github") && push == "git push" {
        return (!is_direct && ends(remote)).then(|| vec![push.to_owned()]);
    }
    if !names_branch {
        return (ends(cursor) && push.ends_with("--force")).then(|| vec![push.to_owned()]);
    }
    cursor.skip("the");
    // After a well-known branch, any name in backticks is one too.
    let is_known = { cursor }.next_if(branch_names).is_some();
    let is_name = |token: &Token| {
        is_known && token.is_code && token.text.chars().all(|c| c.is_alphanumeric() || "-._".contains(c))
    };
    let branches =
        cursor.list(|cursor| cursor.next_if(|token| branch_names(token).or(is_name(token).then_some(&token.text))));
    cursor.skip("branch|branches");
    let commands = branches.iter().flat_map(|names| names.split('/')).map(|branch| format!("{push} origin {branch}"));
    ends(cursor).then(|| commands.collect())
}

/// "main", "`origin/main`", "main/master".
fn branch_names(token: &Token) -> Option<&str> {
    let names = token.text.trim_start_matches("origin/");
    names.split('/').all(|name| is_one_of(name, "main master develop dev staging production")).then_some(names)
}
