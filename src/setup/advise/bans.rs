//! The commands that a sentence forbids.

use super::Demand;
use super::nevers::{ends, has_setting};
use super::words::{Cursor, Sentence, Token, is_command};
use crate::setup::detect::is_one_of;

const PACKAGE_MANAGERS: &str = "npm yarn pnpm bun pip pip3 poetry uv conda";
/// They name all that a package manager is for.
const EVERYWHERE: &str = "for everything|for package management|for dependency management|for dependencies|as the package manager|\
    as package manager|for all commands|for all package management|for all operations|for all package operations";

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
    let _ = is_run || cursor.take("use|call|invoke|do|pass|start");
    // A description may come first: "destructive commands such as", "the dev server (".
    let mut named = cursor;
    named.skip("the|a|any|destructive|dangerous|git|shell");
    if named.take("commands|operations|dev server|development server") && named.take("(|:|like|such as") {
        cursor = named;
    }
    let commands = cursor.list(|cursor| {
        cursor.skip("the|these|following|commands|command|:|bare|raw|plain");
        let is_quoted = cursor.rest.first()?.is_code;
        let command = cursor.command()?;
        let is_git = command.split_once(" -").is_some_and(|(verb, _)| is_one_of(verb, "commit push reset rebase"));
        let command = if is_git { format!("git {command}") } else { command };
        let is_program = is_quoted
            && is_run
            && command.starts_with(|c: char| c.is_ascii_lowercase())
            && !command.contains(['(', '.']);
        // Without "run", an unquoted "make changes" or "mix styles" is plain English.
        let is_spelled = command.contains(' ') && (is_run || is_git_call(&command) || command.contains(" -"));
        let is_clear = is_quoted || is_spelled || is_one_of(&command, PACKAGE_MANAGERS) || command == "sudo";
        (is_clear && (is_command(&command) || is_program)).then_some(command)
    });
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
    (!commands.is_empty() && ends(cursor)).then(|| plain.map(String::from).collect())
}

/// The command without its trailing placeholder, if the rest can be matched word for word.
fn literal(command: &str) -> Option<&str> {
    let command = command.split(" <").next()?.trim_end_matches([' ', '…']).trim_end_matches(" ...");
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
        "use|pass|bypass|skip|or|commit|push|them|it|the|git|pre-commit|pre-push|hooks|hook|checks|with|using|via|(",
    );
    if flagged.next_if(|token| (token.text == "--no-verify").then_some(())).is_some() {
        flagged.skip("flag|with git commit|with git|on git commit");
        flagged.take("to bypass|to skip|on commits").then(|| flagged.rest = &[]);
        return ends(flagged).then(|| vec!["git commit --no-verify".into(), "git push --no-verify".into()]);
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
    cursor.skip("directly|straight");
    let names_branch =
        cursor.take("to|on") || (push.ends_with("--force") && { cursor }.next_if(branch_names).is_some());
    if !names_branch {
        return (ends(cursor) && push.ends_with("--force")).then(|| vec![push.to_owned()]);
    }
    cursor.skip("the");
    let branches = cursor.list(|cursor| cursor.next_if(branch_names));
    cursor.skip("branch|branches");
    let commands = branches.iter().flat_map(|names| names.split('/')).map(|branch| format!("{push} origin {branch}"));
    ends(cursor).then(|| commands.collect())
}

/// "main", "`origin/main`", "main/master".
fn branch_names(token: &Token) -> Option<&str> {
    let names = token.text.trim_start_matches("origin/");
    names.split('/').all(|name| is_one_of(name, "main master develop dev staging production")).then_some(names)
}

/// "Always use pnpm, not npm or yarn", "Use `uv add` instead of `pip install`".
pub fn other_managers(sentence: &Sentence) -> Vec<Demand> {
    let program = |command: &str| command.split(' ').next().unwrap_or_default().to_owned();
    let managers = |cursor: &mut Cursor| {
        cursor.next_if(|token| {
            let names = token.text.to_lowercase();
            let names: Vec<String> = if names.contains(' ') {
                vec![token.text.clone()]
            } else {
                names.split('/').map(String::from).collect()
            };
            names.iter().all(|name| is_one_of(&program(name), PACKAGE_MANAGERS)).then_some(names)
        })
    };
    let from = |start: usize| {
        let mut cursor = sentence.at(start);
        cursor.skip(
            "always|use|uses|we|you|must|only|this project|this repo|this repository|the project|package manager is",
        );
        let chosen = program(managers(&mut cursor)?.first()?);
        cursor.skip(",|(|—|;|:|only|exclusively|always|workspaces|commands");
        cursor.skip(EVERYWHERE);
        cursor.skip(",|(|—|;");
        cursor.take("not|never|instead of|rather than|never use|do not use|don't use|no").then_some(())?;
        let others = cursor.list(managers).concat();
        cursor.skip(EVERYWHERE);
        let others = others.iter().filter(|other| program(other) != chosen).filter_map(|other| literal(other));
        ends(cursor).then(|| others.map(|other| Demand::NoRun(other.into())).collect())
    };
    sentence.clause_starts().filter(|start| !has_setting(&sentence.tokens[..*start])).find_map(from).unwrap_or_default()
}
