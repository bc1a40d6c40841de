//! Task runners that keep their tasks in TOML, YAML or JSON.
//!
//! They differ in little but the names of their keys, so one walk reads them all.

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::shell::Word;
use super::{Hazard, Vetted, Vetter};
use crate::exec::quote;
use crate::packages::folders::resolve;
use crate::setup::detect::survey::{file_name, is_one_of};

struct TaskRunner {
    program: &'static str,
    /// Words that may come before a task's name.
    verbs: &'static str,
    files: &'static str,
    /// Where its tasks are in such a file, as a JSON pointer.
    table: &'static str,
    /// It has commands of its own too, so a name that is no task is not a fault.
    has_builtins: bool,
}

const RUNNERS: [TaskRunner; 8] = [
    TaskRunner {
        program: "mise",
        verbs: "run r",
        files: "mise.toml .mise.toml mise/config.toml .mise/config.toml .config/mise.toml .config/mise/config.toml",
        table: "/tasks",
        has_builtins: false,
    },
    TaskRunner {
        program: "task",
        verbs: "",
        files: "Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml Taskfile.dist.yml",
        table: "/tasks",
        has_builtins: false,
    },
    TaskRunner { program: "poe", verbs: "", files: "pyproject.toml", table: "/tool/poe/tasks", has_builtins: false },
    TaskRunner {
        program: "pdm",
        verbs: "run",
        files: "pyproject.toml",
        table: "/tool/pdm/scripts",
        has_builtins: true,
    },
    TaskRunner { program: "pixi", verbs: "run", files: "pixi.toml", table: "/tasks", has_builtins: false },
    TaskRunner { program: "deno", verbs: "task", files: "deno.json deno.jsonc", table: "/tasks", has_builtins: true },
    TaskRunner {
        program: "composer",
        verbs: "run run-script",
        files: "composer.json",
        table: "/scripts",
        has_builtins: true,
    },
    TaskRunner { program: "cargo", verbs: "", files: ".cargo/config.toml", table: "/alias", has_builtins: true },
];
const COMMAND_KEYS: &str = "run cmd cmds command shell script file defer";
const TASK_KEYS: &str = "depends depends_post depends-on deps dependencies task tasks ref sequence composite";
/// Each file in one of these is a task of mise.
const MISE_FOLDERS: [&str; 5] = ["mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"];

pub fn is_runner(program: &str) -> bool {
    RUNNERS.iter().any(|runner| runner.program == program)
}

impl Vetter<'_> {
    /// Nothing if `words` call no task of the project.
    pub(super) fn task_call(&mut self, dir: &str, words: &[Word]) -> Option<Vetted> {
        let runner = RUNNERS.iter().find(|runner| runner.program == file_name(&words[0].text))?;
        let file = runner.files.split(' ').find(|name| self.survey.has(dir, name))?;
        let manifest = parse(file, &self.survey.read(dir, file));
        let mut tasks = manifest.pointer(runner.table).and_then(Value::as_object).cloned().unwrap_or_default();
        // pixi also has a table of tasks for each feature.
        let features = manifest["feature"].as_object().into_iter().flat_map(|features| features.values());
        tasks.extend(features.filter_map(|feature| feature["tasks"].as_object().cloned()).flatten());
        if runner.program == "mise" {
            tasks.extend(self.file_tasks(dir));
        }
        let is_name = |word: &Word| !word.text.starts_with(['-', '+']) && !is_one_of(&word.text, runner.verbs);
        let at = words.iter().skip(1).position(is_name).map(|at| at + 1);
        let name = at.map_or("default", |at| &words[at].text);
        if runner.has_builtins && !tasks.contains_key(name) {
            return None;
        }
        let rest = &words[at.map_or(words.len(), |at| at + 1)..];
        let table = Table { runner, tasks, variables: &manifest["vars"] };
        // Several tasks may be named at once, and a flag such as `--fix` is passed on.
        let others = rest.iter().map(|word| word.text.as_str()).filter(|name| table.tasks.contains_key(*name));
        let mut names = std::iter::once(name).chain(others);
        let vetted = names.try_for_each(|name| self.task(dir, &table, name).map(drop)).and_then(|()| {
            let flags = rest.iter().filter(|word| word.text.starts_with('-')).cloned();
            self.tool(&[Word::new("task")].into_iter().chain(flags).collect::<Vec<_>>(), false)
        });
        Some(self.unmendable(vetted))
    }

    /// Every task that `pattern` names, with those that it depends on.
    fn task(&mut self, dir: &str, table: &Table, pattern: &str) -> Vetted {
        let is_named = |(name, task): &(&String, &Value)| {
            fast_glob::glob_match(pattern, name)
                || ["alias", "aliases"].iter().any(|key| strings(&task[key]).contains(&pattern))
        };
        let mut found = table.tasks.iter().filter(is_named).peekable();
        found.peek().ok_or(Hazard::Unreadable)?;
        for (name, task) in found {
            let folder = task["dir"].as_str().and_then(|folder| resolve(dir, folder));
            let folder = folder.filter(|folder| self.survey.has_prefix(folder, "")).unwrap_or(dir.to_owned());
            self.follow(format!("{dir}: {} {name}", table.runner.program), |this| {
                if table.runner.program == "cargo" {
                    let vetted = this.shell(dir, &format!("cargo {}", strings(task).join(" ")));
                    return this.unmendable(vetted);
                }
                for (step, is_task) in steps(task, false) {
                    let first = step.split(' ').next().unwrap_or_default().trim_start_matches('@');
                    let is_sibling = first != name && step.trim_start_matches('@') == first;
                    let vetted = if (is_task && !step.contains(' ')) || (is_sibling && table.tasks.contains_key(first))
                    {
                        this.task(dir, table, first)
                    } else if is_task && table.tasks.contains_key(first) {
                        this.shell(dir, &format!("{} {step}", table.runner.program))
                    } else if first.contains("::") {
                        // A callback in PHP.
                        Ok(None)
                    } else {
                        this.shell(&folder, &format!("set -e\n{}", table.expand(step.trim_start_matches('@'))))
                    };
                    this.unmendable(vetted)?;
                }
                Ok(None)
            })?;
        }
        Ok(None)
    }

    /// mise's tasks that are files, as if they were in its table.
    fn file_tasks(&self, dir: &str) -> Vec<(String, Value)> {
        let task = |path: &str| {
            let name = MISE_FOLDERS.iter().find_map(|folder| path.strip_prefix(folder)?.strip_prefix('/'))?;
            let name = name.split('.').next()?.trim_end_matches("/_default").replace('/', ":");
            let source = self.survey.read(dir, path);
            let header =
                source.lines().filter_map(|line| line.strip_prefix("#MISE ").or(line.strip_prefix("# [MISE] ")));
            let mut task: Value = toml::from_str(&header.collect::<Vec<_>>().join("\n")).ok()?;
            task["run"] = quote(&format!("./{path}")).into();
            Some((name, task))
        };
        self.survey.files_under(dir).filter_map(task).collect()
    }
}

struct Table<'a> {
    runner: &'a TaskRunner,
    tasks: serde_json::Map<String, Value>,
    variables: &'a Value,
}

impl Table<'_> {
    /// `{{.NAME}}` and `{{vars.name}}` become their values. Any other template leaves nothing, so both branches count.
    fn expand(&self, command: &str) -> String {
        let mut parts = command.split("{{");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |expanded, part| {
            let (name, rest) = part.split_once("}}").unwrap_or(("", part));
            let value = &self.variables[name.trim().trim_start_matches("vars").trim_start_matches('.')];
            expanded + value.as_str().filter(|value| !value.contains("{{")).unwrap_or_default() + rest
        })
    }
}

/// The strings in a task that say what runs, each with whether it names another task.
fn steps(value: &Value, is_task: bool) -> Vec<(&str, bool)> {
    match value {
        Value::String(step) => vec![(step, is_task)],
        Value::Array(items) => items.iter().flat_map(|item| steps(item, is_task)).collect(),
        Value::Object(keys) => keys
            .iter()
            .filter(|(key, _)| is_one_of(key, COMMAND_KEYS) || is_one_of(key, TASK_KEYS))
            .flat_map(|(key, inner)| steps(inner, is_one_of(key, TASK_KEYS)))
            .collect(),
        _ => Vec::new(),
    }
}

fn strings(value: &Value) -> Vec<&str> {
    steps(value, false).into_iter().map(|(text, _)| text).collect()
}

/// A file that does not parse has no tasks.
fn parse(name: &str, source: &str) -> Value {
    match name.rsplit('.').next() {
        Some("toml") => toml::from_str(source).unwrap_or_default(),
        Some("yml" | "yaml") => {
            YamlLoader::load_from_str(source).unwrap_or_default().first().map_or(Value::Null, from_yaml)
        }
        _ => jsonc_parser::parse_to_serde_value(source, &Default::default()).unwrap_or_default(),
    }
}

fn from_yaml(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::String(text) => text.as_str().into(),
        Yaml::Array(items) => items.iter().map(from_yaml).collect(),
        Yaml::Hash(keys) => keys.iter().filter_map(|(key, value)| Some((key.as_str()?, from_yaml(value)))).collect(),
        _ => Value::Null,
    }
}
