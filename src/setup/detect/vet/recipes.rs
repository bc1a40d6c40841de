//! Makefiles and justfiles, read far enough to tell which commands a target runs.
//!
//! Both branches of a conditional count, and what only running could tell is left as a placeholder.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::setup::detect::survey::{Survey, is_one_of};

const MAX_INCLUDES: usize = 64;
const MAX_EXPANSION_DEPTH: usize = 8;
/// The most variables that are expanded in one line.
const MAX_EXPANSIONS: usize = 1000;
const UNKNOWN: &str = "UNKNOWN";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Runner {
    Make,
    Just,
}

impl Runner {
    pub fn program(self) -> &'static str {
        match self {
            Self::Make => "make",
            Self::Just => "just",
        }
    }

    pub fn file_names(self) -> [&'static str; 3] {
        match self {
            Self::Make => ["GNUmakefile", "makefile", "Makefile"],
            Self::Just => ["justfile", "Justfile", ".justfile"],
        }
    }
}

#[derive(Default)]
struct Rule {
    prerequisites: String,
    lines: Vec<String>,
    needs_arguments: bool,
    /// It asks a question first, and a check has nobody to answer.
    asks: bool,
}

pub struct Recipes {
    runner: Runner,
    rules: IndexMap<String, Rule>,
    variables: HashMap<String, String>,
}

impl Recipes {
    pub fn read(survey: &Survey, dir: &str, runner: Runner) -> Self {
        let mut recipes = Self { runner, rules: IndexMap::new(), variables: HashMap::new() };
        for (name, value) in [("MAKE", "make"), ("RM", "rm -f"), ("CC", "cc"), ("just_executable()", "just")] {
            recipes.variables.insert(name.into(), value.into());
        }
        let first = runner.file_names().into_iter().find(|name| survey.has(dir, name));
        let mut waiting: Vec<String> = first.map(String::from).into_iter().collect();
        let mut seen = HashSet::new();
        while let Some(file) = waiting.pop().filter(|_| seen.len() < MAX_INCLUDES) {
            if seen.insert(file.clone()) {
                let included = recipes.parse(&survey.read(dir, &file));
                let matches = |path: &&str| {
                    included.iter().any(|glob| fast_glob::glob_match(glob.trim_start_matches("./"), path))
                };
                waiting.extend(survey.files_under(dir).filter(matches).map(String::from));
                waiting.extend(included.iter().filter(|path| path.starts_with("../")).cloned());
            }
        }
        recipes
    }

    /// Takes in one file, and gives the files that it includes.
    fn parse(&mut self, source: &str) -> Vec<String> {
        let mut included = Vec::new();
        let mut targets: Vec<String> = Vec::new();
        let (mut defining, mut asks): (Option<String>, bool) = (None, false);
        for line in source.replace("\\\n", " ").lines() {
            let is_recipe = line.starts_with('\t') || (self.runner == Runner::Just && line.starts_with(' '));
            let statement = line.split('#').next().unwrap_or_default().trim();
            let (keyword, rest) = statement.split_once(' ').unwrap_or((statement, ""));
            if let Some(name) = defining.take_if(|_| keyword != "endef") {
                *self.variables.entry(name.clone()).or_default() += &format!("{}\n", line.trim());
                defining = Some(name);
            } else if is_recipe {
                targets.iter().for_each(|target| self.rules[target].lines.push(line.trim().to_owned()));
            } else if keyword == "define" || keyword == "endef" {
                defining = rest.split_whitespace().next().map(String::from);
            } else if is_one_of(keyword, "include -include sinclude import import?") && !rest.contains(':') {
                included.extend(
                    self.expand(rest, "").split_whitespace().map(|path| path.trim_matches(['"', '\'']).to_owned()),
                );
            } else if statement.starts_with('[') {
                asks |= statement.split(['[', ',']).any(|attribute| attribute.trim().starts_with("confirm"));
            } else if !is_one_of(keyword, "ifeq ifneq ifdef ifndef else endif")
                && let Some(declared) = self.declare(statement)
            {
                targets = declared;
                targets.iter().for_each(|target| self.rules[target].asks = asks);
                asks = false;
            }
        }
        included
    }

    /// An assignment, or the head of a rule, whose targets it gives.
    fn declare(&mut self, statement: &str) -> Option<Vec<String>> {
        let colon = statement.find(':').filter(|at| !statement[*at..].trim_start_matches(':').starts_with('='));
        let equals =
            if self.runner == Runner::Just { statement.find(":=").map(|at| at + 1) } else { statement.find('=') };
        if let Some(equals) = equals.filter(|equals| colon.is_none_or(|colon| *equals < colon)) {
            let (name, value) = (&statement[..equals], statement[equals + 1..].trim());
            let variable = name.trim_end_matches([':', '?', '+', '!']).split_whitespace().last()?.to_owned();
            if name.starts_with("alias ") {
                self.rules.entry(variable).or_default().prerequisites = value.to_owned();
            } else if name.ends_with('+') {
                *self.variables.entry(variable).or_default() += &format!(" {value}");
            } else {
                self.variables
                    .insert(variable, if self.runner == Runner::Just { just_value(value) } else { value.to_owned() });
            }
            return None;
        }
        let (head, tail) = statement.split_at(colon?);
        let (prerequisites, inline) =
            tail.trim_start_matches(':').split_once(';').unwrap_or((tail.trim_start_matches(':'), ""));
        let mut targets: Vec<String> =
            self.expand(head.trim_start_matches('@'), "").split_whitespace().map(String::from).collect();
        let parameters = if self.runner == Runner::Just { targets.split_off(targets.len().min(1)) } else { Vec::new() };
        for (name, default) in parameters.iter().map(|parameter| parameter.split_once('=').unwrap_or((parameter, ""))) {
            self.variables.insert(name.trim_start_matches(['*', '+', '$']).to_owned(), just_value(default));
        }
        for target in &targets {
            let rule = self.rules.entry(target.clone()).or_default();
            rule.needs_arguments =
                parameters.first().is_some_and(|first| !first.contains('=') && !first.starts_with('*'));
            // `target: NAME = value` sets a variable.
            if !prerequisites.contains('=') {
                rule.prerequisites += &format!(" {prerequisites}");
                rule.lines.extend((!inline.trim().is_empty()).then(|| inline.trim().to_owned()));
            }
        }
        Some(targets)
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn can_run(&self, target: &str) -> bool {
        self.rules.get(target).is_some_and(|rule| !rule.needs_arguments && !rule.asks)
    }

    pub fn is_phony(&self, target: &str) -> bool {
        self.prerequisites(".PHONY").iter().any(|phony| phony == target)
    }

    pub fn default_target(&self) -> Option<&str> {
        self.variables
            .get(".DEFAULT_GOAL")
            .or(self.rules.keys().find(|target| !target.starts_with('.')))
            .map(String::as_str)
    }

    pub fn prerequisites(&self, target: &str) -> Vec<String> {
        let listed = self.rules.get(target).map(|rule| self.expand(&rule.prerequisites, target)).unwrap_or_default();
        listed.split([' ', '\t', '|', '&', '(', ')']).filter(|name| !name.is_empty()).map(String::from).collect()
    }

    /// The target's recipe, as the scripts that a shell is given.
    pub fn scripts(&self, target: &str) -> Vec<String> {
        let Some(rule) = self.rules.get(target) else { return Vec::new() };
        let expanded = rule.lines.iter().map(|line| self.expand(line, target)).collect::<Vec<_>>().join("\n");
        if let Some(shebang) = expanded.lines().next().filter(|line| line.starts_with("#!")) {
            // Another language is a program like any other.
            return vec![if shebang.contains("sh") { expanded } else { UNKNOWN.to_owned() }];
        }
        let flags = [".SHELLFLAGS", "shell", "SHELL"].iter().filter_map(|name| self.variables.get(*name));
        let flags = flags
            .flat_map(|flags| flags.split([' ', ',', '"', '\'', '[', ']']))
            .filter(|flag| flag.starts_with('-') || *flag == "pipefail");
        let preamble = format!("set {}\n", flags.collect::<Vec<_>>().join(" "));
        let ignores_all = self.rules.get(".IGNORE").is_some_and(|rule| rule.prerequisites.trim().is_empty())
            || self.prerequisites(".IGNORE").iter().any(|ignored| ignored == target);
        let script = |line: &str| {
            let command = line.trim_start_matches(['@', '-', '+', ' ']);
            let ignores = ignores_all || line[..line.len() - command.len()].contains('-');
            if ignores { format!("{{ {command}\n}} || true") } else { command.to_owned() }
        };
        let scripts = expanded
            .lines()
            .filter(|line| !line.trim_start_matches(['@', ' ']).starts_with('#') && !line.is_empty())
            .map(script);
        let scripts: Vec<String> = scripts.collect();
        let scripts = if self.rules.contains_key(".ONESHELL") { vec![scripts.join("\n")] } else { scripts };
        scripts.into_iter().map(|script| format!("{preamble}{script}")).collect()
    }

    fn expand(&self, text: &str, target: &str) -> String {
        self.expand_within(text, target, MAX_EXPANSION_DEPTH, &mut { MAX_EXPANSIONS })
    }

    fn expand_within(&self, text: &str, target: &str, depth: usize, budget: &mut usize) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, name, after)) = self.next_reference(rest) {
            expanded += before;
            rest = after;
            let variable =
                name.strip_prefix("call ").map_or(name, |call| call.split(',').next().unwrap_or(call)).trim();
            match self.variables.get(variable) {
                _ if name == "$" => expanded.push('$'),
                _ if name == "@" => expanded += target,
                Some(value) if depth > 0 && *budget > 0 => {
                    *budget -= 1;
                    expanded += &self.expand_within(value, target, depth - 1, budget);
                }
                // An unset variable is empty; a function or an automatic variable is anything.
                None if variable.len() > 1 && !variable.contains([' ', '(']) => {}
                _ => expanded += UNKNOWN,
            }
        }
        expanded + rest
    }

    /// The text before the first reference to a variable, its name, and the text after.
    fn next_reference<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str, &'t str)> {
        if self.runner == Runner::Just {
            let (before, rest) = text.split_once("{{")?;
            let (name, after) = rest.split_once("}}")?;
            return Some((before, name, after));
        }
        let (before, rest) = text.split_once('$')?;
        let first = rest.chars().next()?;
        if !matches!(first, '(' | '{') {
            return Some((before, &rest[..first.len_utf8()], &rest[first.len_utf8()..]));
        }
        let mut open = 0;
        let end = rest.find(|c| {
            open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
            open == 0
        })?;
        Some((before, &rest[1..end], &rest[end + 1..]))
    }
}

/// A plain string's content. Any other expression stays as it is written.
fn just_value(expression: &str) -> String {
    let is_plain = expression.starts_with(['"', '\'', '[']) || expression.is_empty();
    if is_plain { expression.trim_matches(['"', '\'']).to_owned() } else { UNKNOWN.to_owned() }
}
