//! What the repository shows of a rule's path or command: that it is there, and where.

use crate::config::Globs;
use crate::packages::{folders, node};
use crate::setup::detect::{Survey, is_one_of};

/// Up to this size, a rule may be about something that is yet to come.
const FILES_IN_A_NEW_PROJECT: usize = 50;
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun";
/// Their first operand is a task that their manifest defines.
const TASK_RUNNERS: &str = "make just task mise";
/// Programs that work only in a folder with one of these files.
const MANIFESTS: [(&str, &[&str]); 18] = [
    ("npm pnpm yarn bun npx bunx tsc eslint biome prettier vitest jest turbo nx", &["package.json"]),
    ("deno", &["deno.json", "deno.jsonc"]),
    ("cargo", &["Cargo.toml"]),
    ("go gofmt golangci-lint", &["go.mod", "go.work"]),
    ("terraform", &["main.tf"]),
    ("uv poetry", &["pyproject.toml"]),
    (
        "python python3 pytest ruff mypy pyright black tox nox",
        &["pyproject.toml", "setup.py", "pytest.ini", "requirements.txt"],
    ),
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
    ("mise", &["mise.toml", ".mise.toml"]),
    ("bundle rake rails rspec rubocop", &["Gemfile"]),
    ("composer", &["composer.json"]),
    ("mvn gradle", &["pom.xml", "build.gradle", "build.gradle.kts"]),
    ("flutter dart", &["pubspec.yaml"]),
    ("swift", &["Package.swift"]),
    ("pre-commit", &[".pre-commit-config.yaml"]),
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

    /// The glob for `path`, if it has files as seen from the root or from the instruction file.
    pub fn glob(self, path: &str) -> Option<String> {
        let globs = ["", self.home].map(|dir| self.spell(&folders::join(dir, path)));
        let has_files = |glob: &&String| {
            Globs::new([*glob]).is_ok_and(|globs| self.survey.files_under("").any(|file| globs.matches(file)))
        };
        let is_meant_anyway =
            |glob: &&String| (self.is_new_project() || is_secret(path)) && Globs::new([*glob]).is_ok();
        globs.iter().find(has_files).or(globs.first().filter(is_meant_anyway)).cloned()
    }

    fn spell(self, path: &str) -> String {
        let folder = ["/*", "/**", "/"].iter().find_map(|end| path.strip_suffix(end));
        match folder.or(self.survey.root.join(path.trim_start_matches('/')).is_dir().then_some(path)) {
            Some(folder) => format!("{}/**", folder.trim_end_matches("/**")),
            None => path.to_owned(),
        }
    }

    /// Where `command` works: at the root, beside the instruction file, or in the one project of its kind.
    pub fn folder_for(self, command: &str) -> Option<&'a str> {
        let projects = self.survey.outermost_with(manifests(words(command).next().unwrap_or_default()));
        let only = projects.first().copied().filter(|_| projects.len() == 1);
        let found = ["", self.home].into_iter().chain(only).find(|dir| self.resolves(dir, command));
        found.or((self.is_new_project() && projects.len() < 2).then(|| only.unwrap_or_default()))
    }

    fn resolves(self, dir: &str, command: &str) -> bool {
        let mut dir = dir.to_owned();
        command.split("&&").all(|step| match words(step).collect::<Vec<_>>()[..] {
            ["cd", folder] => folders::resolve(&dir, folder).map(|inner| dir = inner).is_some(),
            [program, ref operands @ ..] => self.has_program(&dir, program, operands),
            [] => false,
        })
    }

    fn has_program(self, dir: &str, program: &str, operands: &[&str]) -> bool {
        let exists = |path: &str| self.survey.root.join(dir).join(path.trim_end_matches("...")).exists();
        let is_path = |word: &&&str| word.contains('/') && !word.contains(['*', '@', '"', '\'']);
        if !operands.iter().filter(is_path).all(|path| exists(path)) {
            return false;
        }
        let Some(manifest) = manifests(program).iter().find(|name| self.survey.has(dir, name)) else {
            let script =
                if is_one_of(program, "bash sh node python python3") { operands.first() } else { Some(&program) };
            return script.is_some_and(|script| script.contains(['/', '.']) && exists(script));
        };
        let task = operands.iter().copied().find(|word| !is_one_of(word, "run exec")).unwrap_or_default();
        if is_one_of(program, SCRIPT_RUNNERS) {
            let package = node::manifest(&self.survey.root.join(dir)).unwrap_or_default();
            (program, task) == ("bun", "test")
                || package["scripts"].get(task).is_some()
                || node::dependencies(&package).any(|(name, _)| name == task)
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
    let line = line.trim_start_matches([' ', '@']).trim_start_matches("[tasks.").trim_start_matches('"');
    line.strip_prefix(task).is_some_and(|rest| rest.starts_with([':', ' ', ']', '"']))
}

fn manifests(program: &str) -> &'static [&'static str] {
    MANIFESTS.iter().find(|(programs, _)| is_one_of(program, programs)).map_or(&[], |(_, names)| names)
}

/// The program and its operands, without flags and variables.
fn words(step: &str) -> impl Iterator<Item = &str> {
    step.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='))
}
