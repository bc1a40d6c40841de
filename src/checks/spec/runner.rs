//! The command that runs one named test, with the runner that the project's checks use.

use super::python;
use crate::checks::{Context, Outcome};
use crate::config::Check;
use crate::exec::quote;
use crate::integrity::is_test_path;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Python,
    Rust,
    Go,
    JavaScript,
}

impl Language {
    fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "go" => Some(Self::Go),
            "js" | "jsx" | "ts" | "tsx" | "mjs" | "cjs" | "mts" | "cts" => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// The words that end a runner's own name in a command. The first serves where no check has any.
    fn runners(self) -> &'static [&'static str] {
        match self {
            Self::Python => &["pytest", "-m unittest"],
            Self::Rust => &["cargo test", "cargo nextest run"],
            Self::Go => &["go test"],
            Self::JavaScript => &[
                "npm test",
                "vitest run",
                "vitest",
                "jest",
                "mocha",
                "node --test",
                "pnpm test",
                "yarn test",
                "bun test",
            ],
        }
    }
}

pub(super) enum Lookup {
    Command(String),
    Missing,
    /// It is in a language whose runners we do not know.
    Unknown,
}

pub(super) fn command(test: &str, context: &Context<'_>) -> Lookup {
    let (place, name) = match test.split_once("::") {
        Some((file, _)) if file.ends_with(".py") => (Some(file), None),
        _ if test.starts_with("Test") && !test.contains(['.', ':']) => (None, test.split('/').next()),
        _ if test.contains(['/', '.']) => (Some(test), None),
        _ => (None, test.rsplit("::").next()),
    };
    let is_there = |path: &&String| match (place, name) {
        (Some(place), _) => {
            format!("/{path}/").contains(&format!("/{}/", place.trim_start_matches("./").trim_end_matches('/')))
        }
        (_, Some(name)) => {
            let class = test.rsplit("::").nth(1).filter(|_| path.ends_with(".py"));
            let has_both = |text: String| has_word(&text, name) && class.is_none_or(|class| has_word(&text, class));
            (is_test_path(path) || path.ends_with(".rs")) && context.change.after(path).is_some_and(has_both)
        }
        _ => false,
    };
    let files = context.change.files();
    let mut holders = files.iter().filter(is_there).peekable();
    if holders.peek().is_none() {
        return Lookup::Missing;
    }
    let ids_in = |path: &str| {
        let source = (name.is_some() && path.ends_with(".py")).then(|| context.change.after(path)).flatten();
        python::ids(&source.unwrap_or_default(), test)
    };
    let mut holders: Vec<_> = holders.filter_map(|path| Some((path, Language::of(path)?, ids_in(path)))).collect();
    // A file that defines the test goes before one that only mentions it.
    holders.sort_by_key(|(.., ids)| ids.is_empty());
    let Some((file, language, ids)) = holders.into_iter().next() else { return Lookup::Unknown };
    let configured = context.config.checks.values().find_map(|check| Runner::of(check, language, file));
    let runner = configured.unwrap_or_else(|| Runner::plain(language.runners()[0]));
    let within = |path: &str| path.strip_prefix(&runner.dir).unwrap_or(path).to_owned();
    // The spec may give a file by the end of its path only.
    let target = place.map_or(file.clone(), |place| {
        let start = file.find(place.trim_start_matches("./").trim_end_matches('/')).unwrap_or(0);
        format!("{}{}", &file[..start], test.trim_start_matches("./"))
    });
    let (target, file) = (within(&target), within(file));
    let package = format!("./{}", text::folder(&file));
    let stem = text::file_name(&file).trim_end_matches(".rs");
    let python_id = |id: String| match runner.name {
        "-m unittest" => id.replace(".py", "").replace("::", ".").replace('/', "."),
        _ => id,
    };
    let arguments: Vec<String> = match (language, name) {
        (Language::Python, None) if runner.name == "-m unittest" && !target.contains(".py") => {
            vec!["discover".into(), target]
        }
        (Language::Python, None) => vec![python_id(target)],
        (Language::Python, Some(name)) if ids.is_empty() => vec![target, "-k".into(), name.into()],
        (Language::Python, Some(_)) => ids.iter().map(|id| python_id(format!("{target}::{id}"))).collect(),
        (Language::Rust, Some(_)) => vec!["--workspace".into(), test.into()],
        (Language::Rust, None) if target.ends_with(".rs") => vec!["--test".into(), stem.into()],
        (Language::Rust, None) => vec!["--tests".into()],
        (Language::Go, Some(_)) => vec!["-v".into(), package, "-run".into(), format!("^{test}$")],
        (Language::Go, None) => vec!["-v".into(), package],
        (Language::JavaScript, _) if runner.name == "npm test" => vec!["--".into(), target],
        (Language::JavaScript, _) => vec![target],
    };
    let arguments: Vec<String> = arguments.iter().map(|argument| quote(argument)).collect();
    Lookup::Command(format!("{} {}", runner.start, arguments.join(" ")))
}

/// A file or a class may hold known failures beside the tests that prove a requirement.
pub(super) fn is_one_function(test: &str) -> bool {
    test.rsplit("::").next().is_some_and(|last| last.starts_with("test") && !last.contains(['/', '.']))
}

/// pytest and unittest exit 0 when a test that is marked to fail does so.
pub(super) fn has_expected_failure(outcome: &Outcome, context: &Context<'_>) -> bool {
    let log = outcome.log.as_ref().and_then(|name| text::read(&context.log_dir.join(name)).ok()).unwrap_or_default();
    log.lines().any(|line| line.contains(" xfailed") || line.starts_with("OK (") && line.contains("expected failures="))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|other| other == word)
}

struct Runner {
    name: &'static str,
    /// The command up to the runner's arguments, which would choose other tests or set thresholds.
    start: String,
    /// Its folder, ending in `/`, or nothing for the root.
    dir: String,
}

impl Runner {
    fn plain(name: &'static str) -> Self {
        Self { name, start: name.to_owned(), dir: String::new() }
    }

    /// The runner in `check`, if it has one for `language` and `file` is in its folder.
    fn of(check: &Check, language: Language, file: &str) -> Option<Self> {
        let run = format!(" {} ", check.run.as_deref()?.replace('\n', " ; "));
        let end_of = |name: &str| {
            [' ', '/'].iter().find_map(|lead| run.find(&format!("{lead}{name} "))).map(|at| at + 1 + name.len())
        };
        let (name, end) = language.runners().iter().find_map(|name| Some((*name, end_of(name)?)))?;
        let folder = check.dir.as_deref().unwrap_or_default().trim_start_matches("./").trim_end_matches('/');
        let dir = if matches!(folder, "" | ".") { String::new() } else { format!("{folder}/") };
        let launch = run[..end].rsplit([';', '&', '|']).next()?.trim();
        let variables = check.env.iter().map(|(name, value)| format!("{name}={} ", quote(value)));
        let enter = if dir.is_empty() {
            String::new()
        } else {
            format!("cd {} && PATH=\"$PWD/.venv/bin:$PWD/node_modules/.bin:$PATH\" ", quote(folder))
        };
        let start = format!("{enter}{}{launch}", variables.collect::<String>());
        file.starts_with(&dir).then_some(Self { name, start, dir })
    }
}
