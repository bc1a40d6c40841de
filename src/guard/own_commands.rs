//! The commands that move the bar, which are the person's to run.

use super::programs::Invocation;
use crate::host::Host;

const INSTALLERS: [&str; 9] = ["cargo", "pip", "pipx", "uv", "npm", "pnpm", "yarn", "bun", "brew"];
/// Commands that hosts and donegate itself call.
const INTERNAL: [&str; 3] = ["hook", "background", "reap"];

pub fn refusal(call: &Invocation, goal_is_set: bool) -> Option<String> {
    let arguments = || call.arguments.iter().map(String::as_str);
    if call.name == "donegate" {
        return command_refusal(&arguments().collect::<Vec<_>>(), goal_is_set);
    }
    let is_client = Host::named(&call.name).is_some();
    if !is_client && !INSTALLERS.contains(&call.family()) {
        return None;
    }
    let removes_us = arguments().any(|word| matches!(word, "uninstall" | "remove" | "rm" | "disable"))
        && arguments().any(|word| word.split('@').next() == Some("donegate"));
    if removes_us {
        return Some(for_the_person("removing donegate"));
    }
    let slash_commands = arguments().filter(|_| is_client).filter_map(|word| word.trim().strip_prefix("/donegate:"));
    slash_commands
        .into_iter()
        .find_map(|line| command_refusal(&line.split_whitespace().collect::<Vec<_>>(), goal_is_set))
}

fn command_refusal(arguments: &[&str], goal_is_set: bool) -> Option<String> {
    let at = arguments.iter().position(|word| !word.starts_with('-'))?;
    let has = |flag: &str| {
        arguments.iter().take_while(|word| **word != "--").any(|word| word.split('=').next() == Some(flag))
    };
    let what = match arguments[at] {
        _ if has("--help") || has("-h") => return None,
        command @ ("waive" | "unlock" | "pause" | "uninstall") => format!("`donegate {command}`"),
        "check" if has("--accept") => "`donegate check --accept`".into(),
        "check" if has("--approve") => "`donegate check --approve`".into(),
        "advise" if has("--apply") => "`donegate advise --apply`".into(),
        "init" if !has("--dry-run") => "`donegate init`".into(),
        "goal" if has("--clear") => "`donegate goal --clear`".into(),
        "goal" if goal_is_set && at + 1 < arguments.len() => "replacing the goal".into(),
        command if INTERNAL.contains(&command) => {
            return Some(format!(
                "`donegate {command}` is not to be run by hand. To run the gate, use `donegate check`."
            ));
        }
        _ => return None,
    };
    Some(for_the_person(&what))
}

fn for_the_person(what: &str) -> String {
    format!(
        "{what} is for the person alone, since it changes what counts as done. Mend the work instead, or tell them \
         why it is needed: `donegate stuck \"why\"`."
    )
}
