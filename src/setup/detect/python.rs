//! Python projects: pytest or unittest, ruff, mypy and pyright, under uv, Poetry or Pipenv.

use std::collections::BTreeSet;

use super::proposal::{Project, Proposal, Role, literal_glob};
use super::survey::{Survey, file_name, is_aside, is_one_of, mentions};
use crate::exec::{self, quote};
use crate::packages::folders::{ancestors, join, parent, within};
use crate::packages::{at, python, read_toml};

const MANIFESTS: [&str; 10] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "Pipfile",
    "tox.ini",
    "pytest.ini",
    "manage.py",
    "ruff.toml",
    "mypy.ini",
];
/// The sources, and every file that may configure or pin a tool.
const LINTED: [&str; 3] = ["*.{py,pyi,ipynb}", "*.{toml,cfg,ini,json,lock,txt}", ".*"];

pub fn projects(survey: &Survey) -> Vec<Project> {
    let mut folders = survey.outermost_with(&MANIFESTS);
    // A root that only holds tool settings leaves the testing to the projects below it.
    let is_bare = |dir: &str| {
        !survey.has_any(dir, &["setup.py", "pytest.ini", "tox.ini"]) && {
            let settings = survey.read(dir, "pyproject.toml") + &survey.read(dir, "setup.cfg");
            !["[project", "[tool.poetry", "[tool.uv", "pytest"].iter().any(|mark| settings.contains(mark))
        }
    };
    let inner = survey.folders_with(&["pyproject.toml", "setup.py"]);
    if folders == [""] && is_bare("") {
        folders.extend(inner.iter().filter(|dir| {
            !dir.is_empty() && !ancestors(parent(dir)).any(|outer| !outer.is_empty() && inner.contains(&outer))
        }));
    }
    if folders.is_empty() && survey.files_under("").any(|path| is_test(path) && !is_aside(parent(parent(path)))) {
        folders.push("");
    }
    let project = |dir: &&str| {
        let nested: Vec<&str> = folders.iter().copied().filter(|other| dir.is_empty() && !other.is_empty()).collect();
        Project { dir: dir.to_string(), language: "py", proposals: Python::at(survey, dir).proposals(&nested) }
    };
    folders.iter().map(project).collect()
}

fn is_test(path: &str) -> bool {
    let name = file_name(path);
    let is_named =
        name.ends_with("_test.py") || name == "tests.py" || (name.starts_with("test_") && name.ends_with(".py"));
    let is_skipped =
        |folder: &str| folder.starts_with('.') || is_one_of(folder, "fixtures testdata vendor third_party");
    path == "test.py" || (is_named && !path.split('/').any(is_skipped))
}

/// Whether a ruff setting anywhere makes a plain `ruff check` rewrite files.
pub fn ruff_fixes(survey: &Survey) -> bool {
    let settings =
        survey.files_under("").filter(|path| is_one_of(file_name(path), "pyproject.toml ruff.toml .ruff.toml"));
    settings
        .map(|path| survey.read("", path).replace(' ', ""))
        .any(|text| text.contains("fix=true") || text.contains("fix-only=true"))
}

struct Python<'a> {
    survey: &'a Survey<'a>,
    dir: &'a str,
    pyproject: toml::Value,
    /// The text of the files that list its dependencies and configure its tools.
    settings: String,
    /// What goes before a tool to run it in the project's environment.
    runner: &'static str,
    /// The folders of its uv workspace, and the globs that name them.
    members: Vec<String>,
    each: Vec<String>,
}

impl<'a> Python<'a> {
    fn at(survey: &'a Survey, dir: &'a str) -> Self {
        let pyproject = read_toml(&survey.root.join(dir).join("pyproject.toml")).unwrap_or(toml::Table::new().into());
        let is_requirements =
            |path: &str| path.contains("requirements") && path.ends_with(".txt") && path.matches('/').count() < 2;
        let files = survey.files_under(dir).filter(|path| MANIFESTS.contains(path) || is_requirements(path));
        let settings: String = files.map(|path| survey.read(dir, path) + "\n").collect();
        let has_table = |tool: &str| at(&pyproject, &["tool", tool]).is_some();
        let runner = if survey.has(dir, "uv.lock") || has_table("uv") {
            // A plain `uv run` installs packages and rewrites the lock file.
            "uv run --no-sync "
        } else if survey.has(dir, "poetry.lock") || has_table("poetry") {
            "poetry run "
        } else if survey.has(dir, "Pipfile.lock") {
            "pipenv run "
        } else {
            ""
        };
        let (members, each) =
            survey.members(dir, &python::workspace_globs(&pyproject).unwrap_or_default(), "pyproject.toml");
        Self { survey, dir, pyproject, settings, runner, members, each }
    }

    /// `nested` are the folders of projects that have checks of their own.
    fn proposals(&self, nested: &[&str]) -> Vec<Proposal> {
        if !self.survey.files_under(self.dir).any(|path| path.ends_with(".py"))
            && !self.survey.has(self.dir, "pyproject.toml")
        {
            return Vec::new();
        }
        let mut proposals = self.tests(nested);
        let members: Vec<Python> = self
            .members
            .iter()
            .map(|member| Python { runner: self.runner, ..Python::at(self.survey, member) })
            .collect();
        // Ruff finds each member's settings by itself. A type checker has to start in the member's folder.
        proposals.extend(
            [self]
                .into_iter()
                .chain(&members)
                .map(Python::lint_and_format)
                .find(|found| !found.is_empty())
                .unwrap_or_default(),
        );
        match self.types() {
            Some(types) => proposals.push(types),
            None => proposals
                .extend(members.iter().filter_map(|member| Some(member.types()?.each(&[literal_glob(member.dir)])))),
        }
        proposals
    }

    fn tests(&self, nested: &[&str]) -> Vec<Proposal> {
        let lies_in = |dir: &str, path: &str| within(dir, &join(self.dir, path)).is_some();
        let tests = self
            .survey
            .files_under(self.dir)
            .filter(|path| is_test(path) && !nested.iter().any(|dir| lies_in(dir, path)));
        let (of_members, own): (Vec<&str>, Vec<&str>) =
            tests.partition(|path| self.members.iter().any(|dir| lies_in(dir, path)));
        let pytest = self.pytest();
        let mut proposals = Vec::new();
        if !of_members.is_empty() {
            proposals.push(Proposal::new(Role::Test, &pytest).each(&self.each));
        }
        let names_pytest = mentions(&self.settings, "pytest") || self.survey.has(self.dir, "pytest.ini");
        if own.is_empty() && !(of_members.is_empty() && nested.is_empty()) {
            return proposals;
        }
        let run = if !names_pytest && let Some(unittest) = self.unittest(&own) {
            unittest
        } else if of_members.is_empty() && nested.is_empty() {
            pytest.clone()
        } else {
            let folders: BTreeSet<String> = own.iter().filter_map(|path| path.split('/').next()).map(quote).collect();
            folders.into_iter().fold(pytest.clone(), |run, folder| format!("{run} {folder}"))
        };
        let is_configured = self.settings.contains("[tool.pytest") || self.survey.has(self.dir, "pytest.ini");
        let env: Vec<_> = self.import_path(&own).map(|path| ("PYTHONPATH", path)).into_iter().collect();
        let test = Proposal { env: env.clone(), ..Proposal::new(Role::Test, run) };
        proposals.push(test.needing_tests(!own.is_empty() || is_configured));
        if self.settings.contains("pytest-cov") {
            proposals.push(Proposal {
                env,
                ..Proposal::coverage(format!("{pytest} --cov --cov-report=lcov"), "coverage.lcov")
            });
        }
        proposals
    }

    fn pytest(&self) -> String {
        // One module that cannot be imported would otherwise keep every other test from running.
        let mut run = format!("{}pytest --continue-on-collection-errors", self.runner);
        let options = self.settings.split("addopts").skip(1).filter_map(|rest| rest.split("\n\n").next());
        let options: Vec<&str> =
            options.flat_map(|text| text.split([' ', '\n', '"', '\'', ',', '=', '[', ']'])).collect();
        let has = |flags: &str| options.iter().any(|option| is_one_of(option, flags));
        if has(
            "--snapshot-update --force-regen --regen-all --looponfail -f --pdb --lf --last-failed --suppress-tests-failed-exit-code",
        ) {
            run += " -o addopts=";
        } else if has("-x --exitfirst --maxfail") {
            run += " --maxfail=0";
        }
        run
    }

    /// The command for tests that are all written for the standard library's runner.
    fn unittest(&self, tests: &[&str]) -> Option<String> {
        let python = format!("{}python3", self.runner);
        if self.survey.has(self.dir, "manage.py") {
            return Some(format!("{python} manage.py test --noinput"));
        }
        let sources = tests.iter().map(|path| self.survey.read(self.dir, path));
        let needs_pytest = |source: String| {
            source.contains("import pytest") || source.contains("\ndef test") || source.starts_with("def test")
        };
        let has_conftest = self.survey.files_under(self.dir).any(|path| file_name(path) == "conftest.py");
        if has_conftest || mentions(&self.survey.automation, "pytest") || sources.into_iter().any(needs_pytest) {
            return None;
        }
        // Discovery enters a folder only if it is a package.
        let mut around = ancestors(parent(tests.first()?));
        let start = around.find(|dir| dir.is_empty() || !self.survey.has(self.dir, &join(dir, "__init__.py")))?;
        let start = if start.is_empty() { String::new() } else { format!(" -s {}", quote(start)) };
        let pattern = if tests.iter().any(|path| path.ends_with("_test.py")) { " -p '*test*.py'" } else { "" };
        Some(format!("{python} -m unittest discover{start}{pattern}"))
    }

    /// Where the tests find the code, if nothing else tells them.
    fn import_path(&self, tests: &[&str]) -> Option<&'static str> {
        let has = |name: &str| self.survey.has(self.dir, name);
        let is_compiled = ["maturin", "Cython", "ext_modules", "scikit-build", "meson"]
            .iter()
            .any(|tool| self.settings.contains(tool));
        if is_compiled || self.settings.contains("pythonpath") || has("manage.py") {
            return None;
        }
        if !has("src/__init__.py") && self.survey.files_under(&join(self.dir, "src")).any(|path| path.ends_with(".py"))
        {
            return Some("src:.");
        }
        // pytest adds the first folder above a test that is not a package.
        let finds_root =
            |path: &&str| ancestors(parent(path)).all(|dir| dir.is_empty() || has(&join(dir, "__init__.py")));
        (!has("conftest.py") && !tests.iter().all(finds_root)).then_some(".")
    }

    fn lint_and_format(&self) -> Vec<Proposal> {
        if !self.uses("ruff", &["ruff.toml", ".ruff.toml"]) {
            return self.black().into_iter().collect();
        }
        let ruff = format!("{}ruff", self.runner);
        let no_fix = if ruff_fixes(self.survey) { "--no-fix --no-fix-only" } else { "--no-fix" };
        let lint = Proposal::new(Role::Lint, format!("{ruff} check {no_fix} .")).fix(format!("{ruff} check --fix ."));
        let mut proposals = vec![lint.paths(&LINTED)];
        let own = self.survey.read(self.dir, "ruff.toml") + &self.survey.read(self.dir, ".ruff.toml");
        let formats = ["ruff format", "ruff-format"].iter().any(|name| self.survey.automation.contains(name));
        if formats || own.contains("[format]") || at(&self.pyproject, &["tool", "ruff", "format"]).is_some() {
            let format =
                Proposal::new(Role::Format, format!("{ruff} format --check .")).fix(format!("{ruff} format ."));
            // It also formats the code blocks of Markdown files.
            proposals.push(format.paths(&[&LINTED[..], &["*.md"]].concat()));
        }
        let black = self.black().filter(|_| proposals.len() == 1);
        proposals.into_iter().map(|proposal| self.if_available("ruff", proposal.eager())).chain(black).collect()
    }

    fn black(&self) -> Option<Proposal> {
        let is_run = ["id: black", "black --check"].iter().any(|sign| self.survey.automation.contains(sign));
        let black = format!("{}black", self.runner);
        let format = Proposal::new(Role::Format, format!("{black} --check .")).fix(format!("{black} ."));
        is_run.then(|| self.if_available("black", format.paths(&LINTED).eager()))
    }

    fn types(&self) -> Option<Proposal> {
        let (tool, arguments) = if self.uses("mypy", &["mypy.ini", ".mypy.ini"]) {
            ("mypy", self.mypy_targets())
        } else if self.uses("basedpyright", &[]) {
            ("basedpyright", String::new())
        } else if self.uses("pyright", &["pyrightconfig.json"]) {
            ("pyright", String::new())
        } else {
            return None;
        };
        let types = Proposal::new(Role::Types, format!("{}{tool}{arguments}", self.runner));
        Some(self.if_available(tool, types.paths(&LINTED).eager()))
    }

    fn mypy_targets(&self) -> String {
        let ini = ["mypy.ini", ".mypy.ini", "setup.cfg"].map(|name| self.survey.read(self.dir, name)).concat();
        let section = ini.split("[mypy]").nth(1).and_then(|rest| rest.split("\n[").next()).unwrap_or_default();
        let is_set = |key: &&str| {
            at(&self.pyproject, &["tool", "mypy", key]).is_some()
                || section.lines().any(|line| line.split(['=', ' ']).next() == Some(key))
        };
        if ["files", "packages", "modules"].iter().any(is_set) {
            return String::new();
        }
        let packages = self.survey.files_under(self.dir).filter_map(|path| path.strip_suffix("/__init__.py"));
        let packages: BTreeSet<&str> = packages.filter(|dir| !is_aside(dir)).collect();
        let tops: Vec<String> = packages
            .iter()
            .filter(|dir| !ancestors(dir).skip(1).any(|outer| packages.contains(outer)))
            .map(|dir| quote(dir))
            .collect();
        if self.survey.files_under(&join(self.dir, "src")).any(|path| path.ends_with(".py")) {
            " src".into()
        } else if (1..=8).contains(&tops.len()) {
            format!(" {}", tops.join(" "))
        } else {
            " .".into()
        }
    }

    fn uses(&self, tool: &str, own_files: &[&str]) -> bool {
        at(&self.pyproject, &["tool", tool]).is_some()
            || [format!("[{tool}]"), format!("[tool.{tool}]")].iter().any(|header| self.settings.contains(header))
            || self.survey.has_any(self.dir, own_files)
            || self.depends_on(tool)
    }

    fn depends_on(&self, tool: &str) -> bool {
        let listed = self.settings.lines().map(|line| python::distribution(line.trim_start_matches([' ', '"', '\''])));
        python::dependencies(&self.pyproject).into_iter().chain(listed).any(|name| name == tool)
    }

    /// A tool that only pre-commit or an editor installs is out of a check's reach.
    fn if_available(&self, tool: &str, proposal: Proposal) -> Proposal {
        let (root, folder) = (self.survey.root, self.survey.root.join(self.dir));
        let is_installed = which::which_in(tool, Some(exec::search_path(root, &folder)), root).is_ok();
        let is_elsewhere =
            self.depends_on("pytest") || mentions(&self.survey.read("", ".pre-commit-config.yaml"), tool);
        if is_installed || self.depends_on(tool) || !is_elsewhere {
            proposal
        } else {
            proposal.offered(format!("Once {tool} is installed"))
        }
    }
}
