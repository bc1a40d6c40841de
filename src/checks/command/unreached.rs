//! Whether a failure kept a later tool from running, in a script that the command only names. Under yarn, bun,
//! just or a shell the output does not show it, and an old failure would hide every new one behind it.

use std::path::Path;

use crate::findings::Reading;
use crate::packages::node;
use crate::text;

const MAX_DEPTH: usize = 5;
const MAX_SCRIPTS: usize = 50;
const TEST_RUNNERS: &str = "pytest,unittest,jest,vitest,mocha,ava,jasmine,node --test,bun test,deno test,cargo test,\
    cargo nextest,go test,mvn test,mvnw test,gradle test,gradlew test,rspec,phpunit,ctest,mix test,dotnet test";
const LINTERS: &str = "ruff,mypy,pyright,flake8,pylint,black,tsc,eslint,biome,prettier,oxlint,cargo clippy,cargo fmt,\
    go vet,golangci-lint,rubocop";

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Tests,
    Linter,
}

/// For a `command` that has failed in `folder`.
pub fn hides_a_tool(command: &str, folder: &Path, reading: &Reading) -> bool {
    let mut scripts_left = MAX_SCRIPTS;
    let Some(steps) = steps_behind(command, folder, MAX_DEPTH, &mut scripts_left) else { return false };
    let tools: Vec<Tool> = steps.iter().filter_map(|step| tool_in(step)).collect();
    let runners = tools.iter().filter(|tool| **tool == Tool::Tests).count();
    match tools[..] {
        [] | [_] => false,
        [.., Tool::Tests] if runners == 1 => reading.counts.is_none(),
        [.., Tool::Tests, Tool::Linter] if runners == 1 => reading.counts.is_none_or(|counts| counts.failed > 0),
        _ => true,
    }
}

fn tool_in(step: &str) -> Option<Tool> {
    let words: Vec<&str> = step.split_whitespace().map(text::file_name).collect();
    let line = format!(" {} ", words.join(" "));
    let names = |tools: &str| tools.split(',').any(|tool| line.contains(&format!(" {tool} ")));
    let is_aside = names("install,echo,printf,which,--version") || step.starts_with('#');
    let tool = if names(TEST_RUNNERS) { Some(Tool::Tests) } else { names(LINTERS).then_some(Tool::Linter) };
    tool.filter(|_| !is_aside)
}

/// The steps that `command` comes to, each of which runs only if the one before it has passed.
fn steps_behind(command: &str, folder: &Path, depth: usize, scripts_left: &mut usize) -> Option<Vec<String>> {
    *scripts_left = scripts_left.checked_sub(1).filter(|_| depth > 0)?;
    let words = shlex::split(command).filter(|_| !command.contains(['&', ';', '|', '\n']))?;
    let words: Vec<&str> = words.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
    let script = match words[..] {
        ["yarn" | "bun" | "npm" | "pnpm", "run", name, ..] | ["yarn" | "npm" | "pnpm", name, ..] => {
            node::manifest(folder)?["scripts"][name].as_str()?.to_owned()
        }
        ["just", name] => just_recipe(name, folder)?,
        ["bash" | "sh", file, ..] => shell_steps(&folder.join(file))?,
        [file, ..] if file.contains('/') => shell_steps(&folder.join(file))?,
        _ => return None,
    };
    let mut steps = Vec::new();
    for step in script.lines().flat_map(|line| line.split("&&")).map(str::trim) {
        let is_plain = !step.contains([';', '|']);
        let inner = tool_in(step).is_none().then(|| steps_behind(step, folder, depth - 1, scripts_left)).flatten();
        steps.extend(inner.unwrap_or_else(|| is_plain.then(|| step.to_owned()).into_iter().collect()));
    }
    Some(steps)
}

/// The recipes that it depends on, then its own lines. A line that starts with `-` may fail.
fn just_recipe(name: &str, folder: &Path) -> Option<String> {
    let file = ["justfile", "Justfile", ".justfile"].iter().find_map(|file| text::read(&folder.join(file)).ok())?;
    let is_header = |line: &&str| line.trim_start_matches('@').split([' ', ':']).next() == Some(name);
    let mut lines = file.lines().skip_while(|line| !is_header(line) || line.contains(":="));
    let needs = lines.next()?.rsplit_once(':')?.1.split_whitespace().map(|need| format!("just {need}"));
    let body = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let body = body.map(|line| line.trim().trim_start_matches('@')).filter(|line| !line.starts_with('-'));
    Some(needs.chain(body.map(String::from)).collect::<Vec<_>>().join("\n"))
}

/// Indented lines are in a branch or a function, and may never be meant to run.
fn shell_steps(file: &Path) -> Option<String> {
    let script = text::read(file).ok()?;
    let stops_on_errors = script
        .lines()
        .filter(|line| line.starts_with("set ") || line.starts_with("#!"))
        .any(|line| line.split(' ').any(|word| word == "errexit" || word.starts_with('-') && word.contains('e')));
    let lines =
        script.lines().filter(|line| !line.starts_with([' ', '\t']) && (stops_on_errors || line.contains("&&")));
    Some(lines.collect::<Vec<_>>().join("\n"))
}
