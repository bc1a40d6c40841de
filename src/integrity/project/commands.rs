//! The test runners, linters and type checkers that a script starts, and whether their failure fails it.

use super::formats::{Format, Setting, joined_lines};
use crate::integrity::paths::{self, among};

const TESTERS: &str =
    "pytest py.test unittest tox nox jest vitest mocha ava tap jasmine gotestsum ginkgo nextest tarpaulin llvm-cov";
const CHECKERS: &str = "ruff flake8 pylint mypy pyright eslint biome tsc clippy golangci-lint staticcheck vet";
/// Programs whose arguments say what is run.
const LAUNCHERS: &str = "npm yarn pnpm bun deno node make just task go cargo cross mvn mvnw gradle gradlew playwright";
const IDLE: &str = "true : echo printf exit cd set";
/// Arguments with which a tool finds nothing, or does not fail on what it finds.
const DISARMING: &str = "--collect-only --co --no-run --exit-zero --listTests --list -list --help --version --dry-run \
    -DskipTests -DskipTests=true -Dmaven.test.skip -Dmaven.test.skip=true -Dmaven.test.failure.ignore \
    -Dmaven.test.failure.ignore=true -DtestFailureIgnore=true --fail-never -fn --issues-exit-code=0 --noCheck \
    --updateSnapshot --update-snapshots --snapshot-update --cap-lints -count=0 --setup-only --setup-plan \
    --pass-on-failing-test-suite --suppress-tests-failed-exit-code --ignore-run-fail";
/// Options of the runners that take their value as the next argument.
const VALUED: &str = "-k -m -p -n -c -o -t -g -x -D -A -W -run -skip -tags -timeout -count -coverprofile -covermode \
    --ignore --ignore-glob --deselect --skip --exclude --test --tests --grep --config --features --target --package \
    --manifest-path --testPathIgnorePatterns --testNamePattern --testPathPattern --test-name-pattern \
    --test-skip-pattern --cov --cov-report --cov-fail-under --fail-under --fail-under-lines --lines --branches \
    --functions --statements --max-warnings --reporter --require --profile --project --maxfail --test-threads --jobs \
    -j --match --filter -testify.m --focus --color --bin --tb";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Purpose {
    Test,
    Check,
    /// Does nothing that can fail.
    Idle,
    Other,
}

#[derive(Debug, Clone)]
pub struct Invocation {
    /// The script or target that holds it. Empty in CI, where steps have no lasting names.
    pub script: String,
    pub command: String,
    pub purpose: Purpose,
    pub tool: String,
    pub arguments: Vec<String>,
    pub can_fail: bool,
}

pub fn invocations(settings: &[Setting], format: Format, file: &str) -> Vec<Invocation> {
    let pipes_fail = file.contains("pipefail") || file.contains("shell: bash");
    let mut found = Vec::new();
    for setting in settings {
        let is_named = setting.context.ends_with(" scripts ")
            || setting.context.ends_with(" tasks ")
            || setting.context.ends_with(" recipe ");
        let command = match setting.name.as_str() {
            _ if is_named => setting.value.clone(),
            "addopts" | "pytestaddopts" => format!("pytest {}", setting.value),
            "run" if setting.context.starts_with("maven.config") => {
                format!("mvn test {}", setting.value.replace('\n', " "))
            }
            "run" | "script" | "command" | "commands" | "cmd" | "cmds" | "entry" => setting.value.clone(),
            _ => continue,
        };
        let script = if is_named || setting.name == "addopts" { &setting.key } else { "" };
        let command = command.trim_start_matches('@');
        let is_ignored = setting.is_excused
            || command.starts_with('-') && matches!(format, Format::Make | Format::Ini | Format::Toml);
        // CI steps stop at the first failure; scripts do so only if they ask to.
        let stops = format == Format::Yaml
            || command.contains("set -e")
            || command.contains("sh -e")
            || command.contains("errexit");
        let mut read = read(command.trim_start_matches(['-', '@']), script, stops, pipes_fail);
        read.iter_mut().for_each(|invocation| invocation.can_fail &= !is_ignored);
        found.append(&mut read);
    }
    found
}

/// A script's simple commands, each with the operator after it.
fn split(script: &str) -> Vec<(Vec<String>, &'static str)> {
    let script = joined_lines(script);
    let mut commands = Vec::new();
    for line in script.lines() {
        let spaced = line
            .replace("2>&1", "")
            .replace("||", " \u{1} ")
            .replace('|', " | ")
            .replace("&&", " && ")
            .replace(';', " ; ");
        let mut words = Vec::new();
        for word in shlex::Shlex::new(&spaced) {
            match ["\u{1}", "|", "&&", ";", "&"].into_iter().find(|operator| *operator == word) {
                Some(operator) => {
                    commands.push((std::mem::take(&mut words), if operator == "\u{1}" { "||" } else { operator }))
                }
                None => words.push(
                    word.replace(" \u{1} ", "||").replace(" | ", "|").trim_matches(['(', ')', '{', '}']).to_owned(),
                ),
            }
        }
        commands.push((words, ";"));
    }
    commands.iter_mut().for_each(|(words, _)| words.retain(|word| !word.is_empty()));
    commands.retain(|(words, _)| !words.is_empty());
    commands
}

fn read(text: &str, script: &str, mut stops: bool, pipes_fail: bool) -> Vec<Invocation> {
    let commands = split(text);
    let is_idle = |words: &[String]| {
        among(&words[0], IDLE) && (words[0] != "exit" || words.get(1).is_some_and(|code| code == "0"))
    };
    // For each command, whether a failure is hidden by what follows. It is worked out from the end.
    let mut hidden = vec![(false, false); commands.len() + 1];
    let mut is_checked_later = false;
    for (at, (_, operator)) in commands.iter().enumerate().rev() {
        let next = commands.get(at + 1);
        let next_is_idle = next.is_some_and(|(words, _)| is_idle(words));
        is_checked_later |= next.is_some_and(|(words, _)| {
            words.iter().any(|word| word.contains("$?") || word.contains("PIPESTATUS"))
                || words[0] == "exit" && !is_idle(words)
        });
        hidden[at] = match *operator {
            _ if is_checked_later && *operator != "||" => (false, false),
            // `if ! check; then echo …; fi`
            ";" if commands[at].0[0] == "if" => {
                let branches = commands[at + 1..].iter().take_while(|(words, _)| words[0] != "fi");
                let mut bodies = branches.map(|(words, _)| &words[usize::from(among(&words[0], "then else"))..]);
                (bodies.all(|words| words.is_empty() || is_idle(words)), false)
            }
            "||" => (
                next_is_idle
                    && !(is_checked_later && commands.get(at + 2).is_some_and(|(words, _)| words[0] == "exit")),
                false,
            ),
            "|" => (
                !pipes_fail && next.is_some_and(|(words, _)| among(&words[0], "true cat tail head tee"))
                    || hidden[at + 1].0,
                hidden[at + 1].1,
            ),
            "&&" => hidden[at + 1],
            "&" => (!text.contains("wait"), false),
            _ => (false, next.is_some() && commands.last().is_some_and(|(words, _)| is_idle(words))),
        };
    }
    let (mut found, mut has_exited) = (Vec::new(), false);
    for (at, (words, _)) in commands.iter().enumerate() {
        stops &= words[..] != ["set", "+e"];
        let is_dead = has_exited || at > 0 && commands[at - 1].1 == "||" && is_idle(&commands[at - 1].0);
        has_exited |= at == 0 && words[..] == ["exit", "0"]
            || at > 0 && words[..] == ["exit", "0"] && commands[..at].iter().take(8).all(|(words, _)| is_idle(words));
        let is_inline = words[0] == "node" && words.get(1).is_some_and(|flag| flag == "-e")
            || words.get(1).is_some_and(|flag| flag == "-c") && words[0].starts_with("python");
        let (purpose, tool, arguments) =
            if is_idle(words) || is_inline { (Purpose::Idle, "", &words[..0]) } else { identify(words) };
        let is_disarmed = arguments.iter().any(|argument| among(argument, DISARMING))
            || arguments.windows(2).any(|pair| among(&pair[0], "-x --exclude-task") && pair[1] == "test")
            || among(tool, "jest vitest") && arguments.iter().any(|argument| among(argument, "-u --update"));
        let can_fail = !is_dead && !is_disarmed && !hidden[at].0 && (stops || !hidden[at].1);
        let (script, command, tool) = (script.to_owned(), words.join(" "), tool.to_owned());
        let mut arguments = arguments.to_vec();
        // `go test $(go list ./... | grep -v name)`
        if let Some([grep, flag, name]) = commands.get(at + 1).map(|(words, _)| words.as_slice())
            && grep == "grep"
            && flag == "-v"
            && tool == "go"
            && !name.contains("vendor")
        {
            arguments.extend(["-skip".into(), name.clone()]);
        }
        found.push(Invocation { script, command, purpose, tool, arguments, can_fail });
    }
    found
}

fn identify(words: &[String]) -> (Purpose, &str, &[String]) {
    if words.iter().any(|word| among(word, "install add uninstall")) && !among(paths::file_name(&words[0]), "mvn mvnw")
    {
        return (Purpose::Other, "", &[]);
    }
    let mut launcher = None;
    for (at, word) in words.iter().enumerate() {
        let program = paths::file_name(word);
        let task = word
            .strip_prefix("--")
            .filter(|_| launcher == Some("node"))
            .unwrap_or(word)
            .split([':', '-', '_'])
            .next()
            .unwrap_or_default();
        let (purpose, tool) = match launcher {
            _ if among(program, TESTERS)
                || program.contains('.') && among(paths::stem(program), "run_tests run-tests runtests") =>
            {
                (Purpose::Test, program)
            }
            _ if among(program, CHECKERS) => (Purpose::Check, program),
            Some(launcher @ ("mvn" | "mvnw")) if among(word, "test verify package install") => {
                return (Purpose::Test, launcher, words);
            }
            Some(launcher @ ("gradle" | "gradlew")) if among(word, "test check build") => {
                return (Purpose::Test, launcher, words);
            }
            Some("go") if word == "tool" => break,
            Some(launcher) if among(task, "test tests coverage cover") => (Purpose::Test, launcher),
            Some(launcher) if among(task, "lint typecheck types") => (Purpose::Check, launcher),
            _ => {
                let is_launcher = among(program, LAUNCHERS) || word.starts_with('$');
                launcher = launcher.or(is_launcher.then_some(if word.contains("GO") {
                    "go"
                } else if word.contains("CARGO") {
                    "cargo"
                } else {
                    program
                }));
                continue;
            }
        };
        return (purpose, tool, &words[at + 1..]);
    }
    (Purpose::Other, "", &[])
}

impl Invocation {
    /// Its arguments as settings. One that is no option has an empty key.
    pub fn options(&self) -> Vec<Setting> {
        let purpose = if self.purpose == Purpose::Check { "lint" } else { "" };
        let context = format!("command {purpose} {} {} ", self.tool, self.script);
        let all: Vec<&str> = self.command.split(' ').collect();
        let mut options = Vec::new();
        // Thresholds are also given to wrappers, and compared in the shell.
        for (at, word) in all.iter().enumerate() {
            let (key, value) = word.split_once('=').unwrap_or((word, all.get(at + 1).copied().unwrap_or_default()));
            if among(key, "--coverage --cov c8 nyc") {
                options.push(Setting::new("measure ".into(), "--coverage", ""));
            } else if let Some(measure) = key.strip_prefix("--test-coverage-") {
                options.push(Setting::new("coverage ".into(), measure, value));
            } else if key.contains("fail-under")
                || among(key, "--lines --branches --functions --statements")
                || key.contains("thresholds.")
            {
                options.push(Setting::new("coverage ".into(), key.rsplit('.').next().unwrap_or(key), value));
            } else if among(key, "-lt -ge < >=")
                && ["cov", "COV", "total", "pct", "$3"].iter().any(|sign| self.command.contains(sign))
            {
                options.push(Setting::new(
                    "coverage ".into(),
                    "minimum",
                    value.trim_end_matches(|c: char| !c.is_ascii_digit()),
                ));
            }
        }
        if self.purpose == Purpose::Check {
            options.extend(
                self.flags()
                    .into_iter()
                    .filter(|(key, _)| !key.is_empty())
                    .map(|(key, value)| Setting::new(context.clone(), key, value)),
            );
        }
        options
    }

    /// Its options with their values. An argument that is no option has an empty key.
    pub fn flags(&self) -> Vec<(&str, &str)> {
        let mut arguments =
            self.arguments.iter().map(String::as_str).take_while(|word| !word.starts_with('>')).peekable();
        let mut flags = Vec::new();
        while let Some(argument) = arguments.next() {
            flags.push(match argument.split_once('=') {
                _ if !argument.starts_with('-') => ("", argument),
                Some(pair) => pair,
                None if among(argument, VALUED) => {
                    (argument, arguments.next_if(|value| !value.starts_with('-')).unwrap_or("true"))
                }
                None => (argument, "true"),
            });
        }
        flags
    }
}
