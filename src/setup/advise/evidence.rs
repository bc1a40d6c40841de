//! What the repository shows of a rule's path or command: that it is there, and where.

use std::collections::BTreeSet;

use super::planner::LOCK_FILES;
use super::words::has_word;
use crate::config::Globs;
use crate::integrity::is_test_path;
use crate::packages::{folders, node};
use crate::setup::detect::{Survey, is_one_of};

/// Up to this size, a rule may be about something that is yet to come.
const FILES_IN_A_NEW_PROJECT: usize = 50;
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun";
const FOLDER_FLAGS: &str = "-C --prefix --cwd --dir";
const WORKSPACE_FLAGS: &str = "-r --recursive --workspaces --workspace workspace --filter -F";
/// Their first operand is a task that their manifest defines.
const TASK_RUNNERS: &str = "make just";
/// Programs that work only in a folder with one of these files.
const MANIFESTS: [(&str, &[&str]); 24] = [
    ("dotnet", &["*.sln", "*.slnx", "*.csproj"]),
    ("mage", &["magefile.go"]),
    ("forge", &["foundry.toml"]),
    (
        "npm pnpm yarn bun npx bunx tsc eslint biome prettier vitest jest turbo nx vp oxlint oxfmt stylelint",
        &["package.json"],
    ),
    ("deno", &["deno.json", "deno.jsonc"]),
    ("cargo", &["Cargo.toml"]),
    ("go gofmt golangci-lint staticcheck govulncheck", &["go.mod", "go.work"]),
    ("terraform", &["main.tf"]),
    ("zig", &["build.zig"]),
    ("swiftlint", &[".swiftlint.yml"]),
    ("pixi", &["pixi.toml"]),
    ("uv uvx poetry pdm hatch poe", &["pyproject.toml"]),
    (
        "python python3 pytest ruff mypy pyright black flake8 tox nox isort pylint basedpyright",
        &["pyproject.toml", "setup.py", "pytest.ini", "requirements.txt"],
    ),
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    (
        "mise",
        &[
            "mise.toml",
            ".mise.toml",
            ".config/mise.toml",
            ".config/mise/config.toml",
            ".mise/config.toml",
            "mise/config.toml",
        ],
    ),
    ("bundle rake rails rspec rubocop", &["Gemfile"]),
    ("composer php phpstan", &["composer.json"]),
    ("mvn gradle", &["pom.xml", "build.gradle", "build.gradle.kts"]),
    ("flutter dart", &["pubspec.yaml"]),
    ("swift", &["Package.swift"]),
    ("pre-commit prek", &[".pre-commit-config.yaml"]),
    ("mix", &["mix.exs"]),
];

#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub survey: &'a Survey<'a>,
    /// The folder of the instruction file.
    pub home: &'a str,
}

impl<'a> Evidence<'a> {
    pub fn is_new_project(self) -> bool {
        self.survey.files_under("").nth(FILES_IN_A_NEW_PROJECT).is_none()
    }

    /// The glob for `path`, if it has files as seen from the root, from the instruction file or from one other folder.
    pub fn glob(self, path: &str) -> Option<String> {
        let spelled = |dir: &str| self.spell(&folders::join(dir, path));
        let is_meant_anyway = || self.is_new_project() || is_secret(path);
        let found = ["", self.home].into_iter().map(spelled).find(|glob| self.count(glob) > 0);
        let is_at_root = self.is_ignored(path) || self.survey.has("", path);
        // A bare name would also match its namesakes in other folders.
        let has_namesakes =
            is_at_root && !is_secret(path) && !path.contains(['/', '*']) && self.count(&format!("*/**/{path}")) > 0;
        has_namesakes
            .then(|| format!("/{path}"))
            .or(found)
            .or_else(|| is_at_root.then(|| spelled("")))
            .or_else(|| self.only_parent_of(path).map(spelled))
            .or_else(|| is_meant_anyway().then(|| spelled("")))
            .filter(|glob| Globs::new([glob]).is_ok())
    }

    /// Whether `glob` is a plain name such as `index.ts` that several files share, of which the rule may mean only some.
    pub fn is_ambiguous(self, glob: &str) -> bool {
        let is_made_by_a_tool = has_word(glob, "gen generated pb pb2 d lock sum snap");
        !glob.contains(['/', '*']) && !is_secret(glob) && !is_made_by_a_tool && self.count(glob) > 1
    }

    fn count(self, glob: &str) -> usize {
        Globs::new([glob]).map_or(0, |globs| self.survey.files_under("").filter(|file| globs.matches(file)).count())
    }

    /// The root's `.gitignore` names it, so it is no part of a change and may be absent.
    pub fn is_ignored(self, path: &str) -> bool {
        let name = |path: &str| path.trim().trim_matches(['/', '*']).to_owned();
        self.survey.read("", ".gitignore").lines().any(|line| name(line) == name(path))
    }

    /// The folder of a package that one of `titles` starts by naming, as "Billing Engine development" does `billing-engine`.
    pub fn part_named_in(self, titles: &[String]) -> Option<String> {
        let squashed = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let manifests = ["package.json", "pyproject.toml", "Cargo.toml", "go.mod"];
        let is_named = |folder: &str| {
            let name = squashed(folder.rsplit('/').next().unwrap_or(folder));
            name.len() > 3
                && !is_one_of(&name, "test tests build lint")
                && titles.iter().any(|title| squashed(title).starts_with(&name))
        };
        self.survey.folders_with(&manifests).into_iter().find(|folder| is_named(folder)).map(String::from)
    }

    /// A lock file of this package manager that some project here has.
    pub fn lock_file_of(self, manager: &str) -> Option<String> {
        let is_its_lock = |name: &str| LOCK_FILES.contains(&(name, manager));
        // One at the root is a leftover, since the rule is about the root if about anything.
        let in_use =
            |path: &&str| path.rsplit_once('/').is_some_and(|(_, name)| is_its_lock(name)) && !is_test_path(path);
        self.survey.files_under("").find(in_use).map(String::from)
    }

    /// The folder that holds `path`, if just one does.
    fn only_parent_of(self, path: &str) -> Option<&'a str> {
        let inner = format!("/{}", path.trim_end_matches(['/', '*']));
        // A name such as `lib` alone is too common to go by.
        inner[1..].contains('/').then_some(())?;
        let parents = self.survey.files_under("").filter_map(|file| {
            let (parent, rest) = file.split_once(&inner)?;
            (rest.is_empty() || rest.starts_with('/')).then_some(parent)
        });
        let parents: BTreeSet<&str> = parents.collect();
        parents.first().copied().filter(|_| parents.len() == 1)
    }

    /// The folder of a part such as "frontend": at the root, or among the packages one level down.
    pub fn area(self, name: &str) -> Option<String> {
        let mut folders = ["", "apps", "packages"].into_iter().map(|parent| folders::join(parent, name));
        folders.find(|folder| self.survey.has_prefix(folder, ""))
    }

    fn spell(self, path: &str) -> String {
        let folder = ["/*", "/**", "/"].iter().find_map(|end| path.strip_suffix(end));
        match folder.or(self.survey.root.join(path.trim_start_matches('/')).is_dir().then_some(path)) {
            Some(folder) => format!("{}/**", folder.trim_end_matches("/**")),
            None => path.to_owned(),
        }
    }

    /// Where `command` works: at the root, beside the instruction file, in its `area`, or in the one project of its kind.
    pub fn folder_for(self, command: &str, area: Option<&str>) -> Option<String> {
        let projects = self.survey.outermost_with(manifests(words(command).next().unwrap_or_default()));
        let only = projects.first().copied().filter(|_| projects.len() == 1);
        let found = ["", self.home].into_iter().chain(area).chain(only).find(|dir| self.resolves(dir, command));
        found.or((self.is_new_project() && projects.len() < 2).then(|| only.unwrap_or_default())).map(String::from)
    }

    fn has_manifest(self, dir: &str, name: &str) -> bool {
        match name.strip_prefix('*') {
            Some(ending) => self.survey.files_under(dir).any(|file| !file.contains('/') && file.ends_with(ending)),
            None => self.survey.has(dir, name),
        }
    }

    pub fn resolves(self, dir: &str, command: &str) -> bool {
        let mut dir = dir.to_owned();
        command.split("&&").all(|step| match words(step).collect::<Vec<_>>()[..] {
            [program, folder, ref operands @ ..] if step.split(' ').any(|flag| is_one_of(flag, FOLDER_FLAGS)) => {
                folders::resolve(&dir, folder).is_some_and(|dir| self.has_program(&dir, program, operands))
            }
            [program, ref operands @ ..]
                if is_one_of(program, SCRIPT_RUNNERS)
                    && step.split([' ', '=']).any(|flag| is_one_of(flag, WORKSPACE_FLAGS)) =>
            {
                self.survey.folders_with(&["package.json"]).iter().any(|member| {
                    let package = node::manifest(&self.survey.root.join(member)).unwrap_or_default();
                    self.survey.has(&dir, "package.json")
                        && operands.iter().any(|task| package["scripts"].get(task).is_some())
                })
            }
            ["cd", folder] => folders::resolve(&dir, folder).map(|inner| dir = inner).is_some(),
            [program, ref operands @ ..] => self.has_program(&dir, program, operands),
            [] => false,
        })
    }

    fn has_program(self, dir: &str, program: &str, operands: &[&str]) -> bool {
        let exists = |path: &str| self.survey.root.join(dir).join(path.trim_end_matches("...")).exists();
        let is_path = |word: &&&str| word.contains('/') && !word.contains(['*', '@', '"', '\'']);
        // A task's name may hold a slash.
        if !is_one_of(program, TASK_RUNNERS) && !operands.iter().filter(is_path).all(|path| exists(path)) {
            return false;
        }
        let Some(manifest) = manifests(program).iter().find(|name| self.has_manifest(dir, name)) else {
            let script =
                if is_one_of(program, "bash sh node python python3") { operands.first() } else { Some(&program) };
            return script.is_some_and(|script| script.contains(['/', '.']) && exists(script));
        };
        let task = operands.iter().copied().find(|word| !is_one_of(word, "run exec")).unwrap_or_default();
        if is_one_of(program, SCRIPT_RUNNERS) {
            let package = node::manifest(&self.survey.root.join(dir)).unwrap_or_default();
            (program, task) == ("bun", "test")
                || package["scripts"].get(task).is_some()
                || node::dependencies(&package)
                    .any(|(name, _)| name.rsplit('/').next() == Some(task) || (name, task) == ("typescript", "tsc"))
        } else if is_one_of(program, TASK_RUNNERS) {
            let text = self.survey.read(dir, manifest);
            text.lines().any(|line| defines(line, task))
        } else {
            true
        }
    }
}

/// Git ignores these, so that they are not there says nothing.
fn is_secret(path: &str) -> bool {
    let name = path.trim_end_matches(['/', '*']).rsplit('/').next().unwrap_or(path);
    name.starts_with(".env") || name.starts_with("secret") || name.ends_with(".pem") || name.ends_with(".key")
}

/// Whether a line of a task file opens the definition of `task`.
fn defines(line: &str, task: &str) -> bool {
    let rest = line.trim_start_matches('@').strip_prefix(task);
    rest.is_some_and(|rest| rest.starts_with([':', ' ']) && rest.contains(':') && !rest.contains(":="))
}

fn manifests(program: &str) -> &'static [&'static str] {
    let program = if program.contains("vendor/bin/") { "composer" } else { program };
    MANIFESTS.iter().find(|(programs, _)| is_one_of(program, programs)).map_or(&[], |(_, names)| names)
}

/// The program and its operands, without flags and variables.
fn words(step: &str) -> impl Iterator<Item = &str> {
    step.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='))
}
