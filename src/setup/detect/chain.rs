//! A package script such as `eslint . && jest`, taken apart. As one check it would stop at an old lint error,
//! and never show a new test failure.

use serde_json::Value;

use super::proposal::Role;
use super::survey::is_one_of;

/// Scripts that are nested deeper or run longer are left whole.
const MAX_DEPTH: usize = 4;
const MAX_STEPS: usize = 12;
/// Tools that leave nothing behind for a later step.
const TOOLS: [(&str, Role); 4] = [
    ("eslint oxlint stylelint xo standard ts-standard biome markdownlint markdownlint-cli2", Role::Lint),
    ("prettier oxfmt", Role::Format),
    ("tsd", Role::Types),
    ("jest vitest mocha ava tap uvu jasmine", Role::Test),
];

pub struct Step {
    pub command: String,
    /// What it comes to, if it calls another script.
    pub body: String,
    /// Nothing for the steps that must stay together, because one may prepare for the next.
    pub role: Option<Role>,
}

/// The parts of the script `name` that can run on their own. Nothing if it is more than a plain chain.
pub fn steps(scripts: &Value, name: &str) -> Option<Vec<Step>> {
    let mut steps = flatten(scripts, name, 0)?;
    if steps.iter().any(|step| step.role.is_none()) {
        // An unknown step may also read what a test run wrote, as a coverage report does.
        let start = steps.iter().position(|step| matches!(step.role, None | Some(Role::Test)))?;
        let command = steps.drain(start..).map(|step| step.command).collect::<Vec<_>>().join(" && ");
        steps.push(Step { body: command.clone(), command, role: None });
    }
    Some(steps)
}

fn flatten(scripts: &Value, name: &str, depth: usize) -> Option<Vec<Step>> {
    let names = [format!("pre{name}"), name.to_owned(), format!("post{name}")];
    let mut steps = Vec::new();
    for command in names.iter().filter_map(|name| scripts[name].as_str()).flat_map(|body| body.split("&&")) {
        let command = command.trim().to_owned();
        let words = shlex::split(&command).filter(|_| !command.contains(['|', '&', ';', '$', '`', '(', '#', '\n']))?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let called = called_script(&words).filter(|(called, _)| scripts[*called].is_string());
        let inner = called.filter(|_| depth < MAX_DEPTH).and_then(|(called, _)| flatten(scripts, called, depth + 1));
        let has_arguments = called.is_some_and(|(_, arguments)| !arguments.is_empty());
        match inner.filter(|inner| inner.iter().all(|step| step.role.is_some())) {
            // Arguments would go to the last of its steps alone.
            Some(inner) if inner.len() > 1 && !has_arguments => steps.extend(inner),
            Some(mut inner) if inner.len() == 1 => steps.push(Step { command, ..inner.pop()? }),
            _ => {
                steps.push(Step { body: command.clone(), command, role: role_of(&words).filter(|_| called.is_none()) })
            }
        }
        if steps.len() > MAX_STEPS {
            return None;
        }
    }
    Some(steps)
}

/// The script's name, and its arguments.
fn called_script<'a>(words: &'a [&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    let (name, arguments) = match words {
        ["npm" | "pnpm" | "yarn" | "bun", "run", name, arguments @ ..]
        | ["pnpm" | "yarn", name, arguments @ ..]
        | ["npm", name @ "test", arguments @ ..] => (name, arguments),
        _ => return None,
    };
    // Flags before `--` are npm's own, and may send it to other packages.
    (words[0] != "npm" || matches!(arguments, [] | ["--", ..])).then_some((name, arguments))
}

fn role_of(words: &[&str]) -> Option<Role> {
    // A package manager's own flags may send it to other packages, so with those the step stays unknown.
    let words = match words {
        ["pnpm" | "yarn" | "npm", "exec", tool @ ..] | ["pnpm" | "yarn" | "bunx", tool @ ..] => tool,
        _ => words,
    };
    words.first().filter(|first| !first.starts_with('-'))?;
    let is_wrapper =
        |word: &&str| word.contains('=') || word.starts_with('-') || is_one_of(word, "cross-env npx c8 nyc");
    match words.iter().copied().find(|word| !is_wrapper(word))? {
        "tsc" | "tsgo" | "vue-tsc" => words.contains(&"--noEmit").then_some(Role::Types),
        "bun" => (words.get(1) == Some(&"test")).then_some(Role::Test),
        "node" => words.contains(&"--test").then_some(Role::Test),
        program => TOOLS.iter().find(|(tools, _)| is_one_of(program, tools)).map(|(_, role)| *role),
    }
}
