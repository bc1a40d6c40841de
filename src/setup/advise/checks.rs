//! Whether a command is a check, going by its words.

use super::words::{has_word, is_command};
use crate::setup::detect::is_one_of;

/// Words that make a command a check, as opposed to a step such as an install or a deployment.
const CHECKING: &str = "test tests lint check checks verify validate typecheck types tsc clippy vet pytest ruff mypy pyright \
    eslint biome vitest jest rspec rubocop phpstan phpunit pest analyze build ci qa fmt format prettier black shellcheck \
    precommit preflight flake8 swiftlint credo isort staticcheck oxlint stylelint pylint basedpyright brakeman govulncheck knip";
const NOT_CHECKING: &str = "install deploy dev start serve watch publish release e2e docker update generate gen debug ui git gh \
    migrate seed reset push sync add";
/// They stand for a name that the reader is to fill in.
const SAMPLES: &str = "foo bar my your name package something x xx vx xyz";
/// These check something with no arguments. Any other program alone is just the name of a tool.
const STAND_ALONE: &str =
    "make just task pytest pyright basedpyright flake8 tox nox tsc jest vitest oxlint rspec rubocop swiftlint";

/// `/validate` is the agent's own slash command, and `src/a.py` is a file.
pub fn is_runnable(command: &str) -> bool {
    let program = command.split(' ').next().unwrap_or_default();
    let is_script = program.ends_with(".sh")
        || ((program.contains("bin/") || program.starts_with("script")) && !program.contains('.'));
    is_command(command) || (is_script && program.contains('/') && !program.starts_with('/') && !program.ends_with('/'))
}

pub fn is_check(command: &str) -> bool {
    could_check(command)
        && !has_word(command, "fix write")
        && (has_word(command, CHECKING) || command.contains("pre-commit") || command.ends_with("Check"))
}

/// Whether a tool that a script comes down to looks for faults. Any script may build something.
pub fn finds_faults(command: &str) -> bool {
    let start: Vec<&str> = command.split(' ').take(2).collect();
    start[0] != "test"
        && (has_word(&start.join(" ").replace("build", ""), CHECKING) || has_word(start[0], "tsgo oxlint"))
}

/// Whether it builds, and by its name does nothing else.
pub fn only_builds(command: &str) -> bool {
    has_word(command, "build") && !has_word(&command.replace("build", ""), CHECKING)
}

pub fn could_check(command: &str) -> bool {
    let has_placeholder =
        command.contains(['<', '[', '{', '…', '$']) || command.contains("path/to") || command.contains(" ...");
    let mut operands = command.split([' ', '=']).filter(|word| !word.starts_with('-')).map(str::to_lowercase);
    let is_sample = operands.any(|word| has_word(&word, SAMPLES) || word.contains("file."));
    let picks_tests = command.contains("::")
        || ([" -run ", " -k "].iter().any(|flag| command.contains(flag)) && !command.contains("not "));
    let is_complete = !has_placeholder
        && !is_sample
        && !picks_tests
        && (command.contains([' ', '/']) || is_one_of(command, STAND_ALONE))
        && !command.ends_with([':', '*']);
    // A flag such as `--fix` can be taken out.
    let names = command.split(' ').filter(|word| !word.starts_with("--")).collect::<Vec<_>>().join(" ");
    is_runnable(command) && is_complete && !has_word(&names, NOT_CHECKING) && !command.contains("npm ci")
}

/// With no package named, Go would look at one folder alone.
pub fn in_full(command: String) -> String {
    let mut words = command.split(' ');
    let is_go = words.next() == Some("go") && words.next().is_some_and(|verb| is_one_of(verb, "test vet build"));
    if is_go && words.all(|word| word.starts_with('-')) { command + " ./..." } else { command }
}
