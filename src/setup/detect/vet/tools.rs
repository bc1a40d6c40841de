//! What single tools do, by their name and flags. Lists have spaces between their words.

use super::shell::{Word, spell};
use super::{Hazard, Vetted, Vetter, names};
use crate::setup::detect::python::ruff_fixes;
use crate::setup::detect::survey::{file_name, is_one_of};

/// Commands that prepare or report, and whose failure says nothing about the project.
const CHORES: &str = "echo printf true : exit cd pushd popd export set unset trap shift rm rimraf mkdir touch which command \
    type hash test [ cat ls sleep source . kill tput";

/// Flags that are a hazard in any tool.
const FLAGS: [(&str, Hazard); 3] = [
    (
        "--fix --fix-only --write --apply --apply-unsafe --in-place --autocorrect --bless --update --update-snapshot \
         --update-snapshots --updateSnapshot --snapshot-update --test-update-snapshots -update --accept \
         --auto-correct --autocorrect-all --fix-layout",
        Hazard::Rewrites,
    ),
    ("--watch --watchAll --watch-all --ui --looponfail --inspect-brk --pdb", Hazard::Watches),
    ("--exit-zero --exit-zero-even-if-changed --issues-exit-code=0 --ignoreFailures", Hazard::HidesFailure),
];

/// Tools that still check when the flags above are taken out.
const CHECK_WITHOUT_FLAGS: &str = "eslint eslint_d oxlint stylelint tslint xo standard ts-standard biome next ng markdownlint \
    markdownlint-cli2 ruff flake8 pylint golangci-lint prettier jest vitest mocha ava tap tsc vue-tsc node bun pytest \
    playwright react-scripts rubocop erb_lint erblint";

/// A tool, or a tool and its verb, with short flags of its own that are a hazard.
const SHORT_FLAGS: [(&str, &str, Hazard); 6] = [
    ("jest vitest ava playwright bun react-scripts", "-u", Hazard::Rewrites),
    ("rubocop erb_lint erblint haml-lint", "-a -A -x", Hazard::Rewrites),
    ("biome", "--unsafe", Hazard::Rewrites),
    ("prettier gofmt gofumpt goimports shfmt", "-w", Hazard::Rewrites),
    ("sed perl clang-format autopep8 yapf", "-i -pi -i.bak", Hazard::Rewrites),
    ("vitest mocha ava tsc vue-tsc ruff rollup", "-w", Hazard::Watches),
];

/// A command that is a hazard unless it has one of these flags. The first is the one to add.
const NEEDS_FLAG: [(&str, &str, Hazard); 24] = [
    ("prettier", "--check -c --list-different -l", Hazard::Rewrites),
    ("oxfmt", "--check", Hazard::Rewrites),
    ("sort-package-json", "--check -c", Hazard::Rewrites),
    ("stylua", "--check -c", Hazard::Rewrites),
    ("taplo fmt", "--check", Hazard::Rewrites),
    ("mix format", "--check-formatted", Hazard::Rewrites),
    ("black", "--check", Hazard::Rewrites),
    ("isort", "--check-only --check -c", Hazard::Rewrites),
    ("rustfmt", "--check", Hazard::Rewrites),
    ("ruff format", "--check --diff", Hazard::Rewrites),
    ("cargo fmt", "--check", Hazard::Rewrites),
    ("deno fmt", "--check", Hazard::Rewrites),
    ("zig fmt", "--check", Hazard::Rewrites),
    ("forge fmt", "--check", Hazard::Rewrites),
    ("dotnet format", "--verify-no-changes", Hazard::Rewrites),
    ("pint", "--test", Hazard::Rewrites),
    ("terraform fmt", "-check", Hazard::Rewrites),
    ("go mod tidy", "-diff", Hazard::Rewrites),
    ("vue-cli-service lint", "--no-fix", Hazard::Rewrites),
    ("cargo test", "--no-fail-fast --no-run", Hazard::StopsEarly),
    ("react-scripts test", "--watchAll=false", Hazard::Watches),
    ("craco test", "--watchAll=false", Hazard::Watches),
    ("ng test", "--watch=false --no-watch", Hazard::Watches),
    ("karma start", "--single-run", Hazard::Watches),
];

/// Commands that no flag makes fit, with commas between them.
const UNFIT: [(&str, Hazard); 4] = [
    (
        "go fmt,go fix,go generate,cargo fix,cargo update,cargo insta accept,dprint fmt,lint-staged,pre-commit,prek,pyupgrade,\
         git add,git checkout,git stash,git reset,git clean,git restore,uv lock,poetry lock",
        Hazard::Rewrites,
    ),
    ("nodemon,watch,watchexec,entr,ptw,cargo watch,tsx watch,cypress open,next dev,vite dev", Hazard::Watches),
    (
        "curl,wget,uvx,pipx,tox,nox,pip install,pip3 install,uv sync,uv pip,uv tool,poetry install,pdm install,pipenv install,\
         go install,go get,cargo install,rustup,apt,apt-get,brew,gem install,bundle install,playwright install",
        Hazard::Downloads,
    ),
    ("sudo,git push,git commit,git tag,docker push,cargo publish,twine,terraform apply,kubectl", Hazard::Publishes),
];

/// They fetch the project's tools if those are missing, and change nothing in it.
const FETCH_TOOLS: &str = "uv sync,go install,cargo install,rustup";

/// They write nothing but a cache.
const READERS: &str = "eslint oxlint stylelint xo standard biome prettier markdownlint ruff mypy pyright";

pub fn is_chore(program: &str) -> bool {
    is_one_of(program, CHORES)
}

/// Whether some rule here is about this program.
pub fn is_known(program: &str) -> bool {
    let commands =
        NEEDS_FLAG.iter().map(|(command, ..)| *command).chain(UNFIT.iter().flat_map(|(list, _)| list.split(',')));
    commands.into_iter().any(|command| command.split(' ').next() == Some(program))
        || is_one_of(program, CHECK_WITHOUT_FLAGS)
        || SHORT_FLAGS.iter().any(|(programs, ..)| is_one_of(program, programs))
}

impl Vetter<'_> {
    /// A command that calls no other. `is_read` if another command takes its output.
    pub(super) fn tool(&mut self, words: &[Word], is_read: bool) -> Vetted {
        let program = file_name(&words[0].text);
        if is_chore(program) && program != "test" {
            self.only_reads &= is_one_of(program, "echo printf");
            return Ok(None);
        }
        let mut command = Command { program, words: words.to_vec(), hazard: None };
        if self.is_asked_for && FETCH_TOOLS.split(',').any(|fetch| command.is(fetch).is_some()) {
            return Ok(None);
        }
        if let Some((_, hazard)) =
            UNFIT.iter().find(|(list, _)| list.split(',').any(|unfit| command.is(unfit).is_some()))
        {
            return Err(*hazard);
        }
        // As in `gts fix` and `sqlfluff fix`, whichever the tool.
        if words.get(1).is_some_and(|verb| verb.text == "fix") && !command.has("--dry-run --check") {
            return Err(Hazard::Rewrites);
        }
        if !self.is_asked_for && command.is("go run").is_some() && words.iter().any(|word| word.text.contains('@')) {
            return Err(Hazard::Downloads);
        }
        let own_flags = SHORT_FLAGS.iter().filter(|(programs, ..)| is_one_of(program, programs));
        for (flags, hazard) in FLAGS.into_iter().chain(own_flags.map(|(_, flags, hazard)| (*flags, *hazard))) {
            command.remove(flags, hazard)?;
        }
        for (name, flags, hazard) in NEEDS_FLAG {
            // Stopping early is no reason to turn down a script that the instructions ask for.
            if !(self.is_asked_for && hazard == Hazard::StopsEarly && !self.trail.is_empty()) {
                command.require(name, flags, hazard);
            }
        }
        if is_one_of(program, "gofmt gofumpt goimports") && !is_read {
            return Err(Hazard::HidesFailure);
        }
        if command.is("ruff check").is_some() && ruff_fixes(self.survey) {
            command.require("ruff check", "--no-fix", Hazard::Rewrites);
            command.require("ruff check", "--no-fix-only", Hazard::Rewrites);
        }
        if program == "vitest" && !command.has("run --run --watch=false --no-watch") {
            command.words.retain(|word| !is_one_of(&word.text, "watch dev"));
            command.require("vitest", "run", Hazard::Watches);
        }
        if let Some(hazard) = names::likely_hazard(&command.words).filter(|_| self.is_asked_for) {
            return Err(hazard);
        }
        self.reached.push(spell(&command.words));
        self.does_work = true;
        self.only_reads &= is_one_of(program, READERS) || (program.ends_with("tsc") && command.has("--noEmit"));
        command.hazard.map_or(Ok(None), |hazard| self.mend(hazard, spell(&command.words)))
    }
}

/// A command as it is being mended.
struct Command<'a> {
    program: &'a str,
    words: Vec<Word>,
    /// The first hazard taken out.
    hazard: Option<Hazard>,
}

impl Command<'_> {
    /// If it starts with these words, where they end. A toolchain such as `+nightly` may come between.
    fn is(&self, name: &str) -> Option<usize> {
        let mut names = name.split(' ');
        let mut verbs = self.words.iter().enumerate().skip(1).filter(|(_, word)| !word.text.starts_with('+'));
        names.next().filter(|program| *program == self.program)?;
        names.try_fold(1, |_, name| verbs.next().filter(|(_, verb)| verb.text == name).map(|(at, _)| at + 1))
    }

    fn has(&self, flags: &str) -> bool {
        self.words.iter().any(|word| is_one_of(&word.text, flags))
    }

    fn remove(&mut self, flags: &str, hazard: Hazard) -> Result<(), Hazard> {
        let is_flag = |at: usize, word: &Word| {
            let (name, value) = word.text.split_once('=').unwrap_or((&word.text, ""));
            let is_off = value == "false" || self.words.get(at + 1).is_some_and(|next| next.text == "false");
            at > 0 && !is_off && (is_one_of(name, flags) || is_one_of(&word.text, flags))
        };
        let kept: Vec<Word> = self
            .words
            .iter()
            .enumerate()
            .filter(|(at, word)| !is_flag(*at, word))
            .map(|(_, word)| word.clone())
            .collect();
        if kept.len() < self.words.len() {
            if !is_one_of(self.program, CHECK_WITHOUT_FLAGS) {
                return Err(hazard);
            }
            self.words = kept;
            self.hazard.get_or_insert(hazard);
        }
        Ok(())
    }

    fn require(&mut self, name: &str, flags: &str, hazard: Hazard) {
        if let Some(end) = self.is(name).filter(|_| !self.has(flags) && !self.has("--version")) {
            self.words.insert(end, Word::new(flags.split(' ').next().unwrap_or(flags)));
            self.hazard.get_or_insert(hazard);
        }
    }
}
