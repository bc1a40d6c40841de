//! What a check's command line tells: how to run its failed tests alone, and whether it stops early.

use indexmap::IndexSet;

use super::{Finding, FindingKind};
use crate::exec::quote;
use crate::text::file_name;

/// With more failures than this, a retry is not cheap and flakiness is not the likely cause.
const MAX_RETRIED: usize = 50;
/// Programs that only start the runner, and their subcommands.
const LAUNCHERS: [&str; 14] =
    ["uv", "poetry", "pipenv", "pdm", "run", "python", "python3", "-m", "npx", "pnpm", "yarn", "exec", "bunx", "env"];
const PYTEST_SWITCHES: [&str; 13] = [
    "-x",
    "-s",
    "-l",
    "--quiet",
    "--verbose",
    "--exitfirst",
    "--showlocals",
    "--strict-markers",
    "--strict-config",
    "--no-header",
    "--disable-warnings",
    "--doctest-modules",
    "--no-cov",
];
const PYTEST_OPTIONS: [&str; 12] =
    ["-k", "-m", "-p", "-c", "-o", "-W", "-n", "--tb", "--maxfail", "--rootdir", "--timeout", "--ignore"];

/// A command that runs only these failed tests, if `run` is one plain call of a runner that we know.
/// It may match no test after all, so a pass counts only if some test ran.
pub fn retry_command(run: &str, failed: &[Finding]) -> Option<String> {
    let is_plain = !run.trim().contains(['|', '&', ';', '<', '>', '$', '`', '(', '{', '*', '?', '~', '#', '\n']);
    let are_tests = failed.iter().all(|finding| finding.kind == FindingKind::Test && !finding.id.contains('…'));
    if !is_plain || !are_tests || !(1..=MAX_RETRIED).contains(&failed.len()) {
        return None;
    }
    let words = shlex::split(run)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (variables, words) = words.split_at(words.iter().take_while(|word| is_assignment(word)).count());
    let at = words.iter().position(|word| !LAUNCHERS.contains(&file_name(word)))?;
    let ids: IndexSet<&str> = failed.iter().map(|finding| finding.id.as_str()).collect();
    let arguments = match (file_name(words[at]), &words[at + 1..]) {
        ("pytest" | "py.test", given) => pytest(given, &ids)?,
        ("cargo", given @ ["test", ..]) => cargo(given, &ids)?,
        ("cargo", given @ ["nextest", "run", ..]) => nextest(given, &ids)?,
        ("go", given @ ["test", ..]) => go(given, &ids)?,
        ("jest", given) => by_title(given, &ids, " › ")?,
        ("vitest", given) => by_title(given, &ids, " > ")?,
        _ => return None,
    };
    let variables = variables.iter().filter_map(|word| word.split_once('='));
    let variables = variables.map(|(name, value)| format!("{name}={}", quote(value)));
    let words = words[..=at].iter().copied().chain(arguments.iter().map(String::as_str)).map(quote);
    Some(variables.chain(words).collect::<Vec<_>>().join(" "))
}

/// Whether `run` tells a runner to stop at a failure. Mocha, Go and unittest then print no sign of it.
pub fn stops_at_first_failure(run: &str) -> bool {
    let has = |flags: &[&str]| run.split([' ', '=', '\n']).any(|word| flags.contains(&word));
    has(&["--bail", "-failfast", "--failfast", "--fail-fast"])
        || (run.contains("mocha") && has(&["-b"]))
        || (run.contains("unittest") && has(&["-f"]))
}

fn is_assignment(word: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

fn with(given: &[&str], more: impl IntoIterator<Item = String>) -> Vec<String> {
    given.iter().map(|word| (*word).to_owned()).chain(more).collect()
}

/// The ids take the place of the paths, so every flag must be known to take a value or not.
fn pytest(given: &[&str], ids: &IndexSet<&str>) -> Option<Vec<String>> {
    let (mut kept, mut words) = (Vec::new(), given.iter().copied());
    while let Some(word) = words.next() {
        let is_volume =
            word.len() > 1 && word.strip_prefix('-').is_some_and(|flags| flags.trim_matches(['q', 'v']).is_empty());
        if word.starts_with("--cov") {
            // A few tests would miss the threshold and overwrite the report.
            kept.push("--no-cov");
        } else if word.starts_with("--junit") || !word.starts_with('-') {
            continue;
        } else if PYTEST_OPTIONS.contains(&word) {
            kept.extend([word, words.next()?]);
        } else if is_volume
            || PYTEST_SWITCHES.contains(&word)
            || word.contains('=')
            || (word.starts_with("-r") && word.len() > 2)
        {
            kept.push(word);
        } else {
            return None;
        }
    }
    let are_ids = ids.iter().all(|id| id.contains(".py::") && !id.starts_with(['-', '@']));
    are_ids.then(|| with(&kept, ids.iter().map(|id| (*id).to_owned())))
}

/// The part of each id after its binary or package.
fn names<'a>(ids: &IndexSet<&'a str>) -> Option<IndexSet<&'a str>> {
    let name = |id: &&'a str| {
        id.split_once(' ').map(|(_, name)| name).filter(|name| !name.contains(' ') && !name.starts_with('-'))
    };
    ids.iter().map(name).collect()
}

fn cargo(given: &[&str], ids: &IndexSet<&str>) -> Option<Vec<String>> {
    let separator = (!given.contains(&"--")).then_some("--");
    let exact = (!given.contains(&"--exact")).then_some("--exact");
    Some(with(given, separator.into_iter().chain(exact).chain(names(ids)?).map(String::from)))
}

fn nextest(given: &[&str], ids: &IndexSet<&str>) -> Option<Vec<String>> {
    let names = names(ids)
        .filter(|names| !given.contains(&"--") && names.iter().all(|name| !name.contains([')', ',', '\\'])))?;
    let tests: Vec<String> = names.iter().map(|name| format!("test(={name})")).collect();
    Some(with(given, ["-E".into(), tests.join(" | ")]))
}

/// Subtests are run through their parents, since `-run` matches each level on its own.
fn go(given: &[&str], ids: &IndexSet<&str>) -> Option<Vec<String>> {
    let parents: IndexSet<&str> = names(ids)?.iter().filter_map(|name| name.split('/').next()).collect();
    let is_unsafe = |word: &&str| *word == "-args" || word.contains("-coverprofile");
    (!given.iter().any(is_unsafe)).then(|| with(given, ["-count=1".into(), "-run".into(), any_of(parents)]))
}

/// Jest and Vitest take files, and a pattern for the titles of suite and test.
fn by_title(given: &[&str], ids: &IndexSet<&str>, separator: &str) -> Option<Vec<String>> {
    let is_unsafe =
        |word: &&str| *word == "--" || *word == "-t" || word.contains("NamePattern") || word.contains("coverage");
    let parts: Vec<(&str, &str)> = ids.iter().map(|id| id.split_once(separator)).collect::<Option<_>>()?;
    let files: IndexSet<&str> = parts.iter().map(|(file, _)| *file).collect();
    if given.iter().any(is_unsafe)
        || files.iter().any(|file| !super::scan::is_file_name(file) || file.contains(['[', '(', '+']))
    {
        return None;
    }
    let titles = any_of(parts.iter().map(|(_, title)| *title)).replace(separator, " (> )?");
    // After `-t=…` no flag is waiting for a value, so the files are read as files.
    Some(with(given, [format!("-t={titles}")].into_iter().chain(files.into_iter().map(String::from))))
}

fn any_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let escaped: Vec<String> = names.into_iter().map(regex::escape).collect();
    format!("^({})$", escaped.join("|"))
}
