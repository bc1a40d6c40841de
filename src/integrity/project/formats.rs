//! Reads every kind of settings file into one flat list.

use quick_xml::events::Event as Xml;
use serde_json::Value;
use yaml_rust2::parser::{Event as Yaml, Parser};

use super::variables::{expanded, make_variables};
use crate::integrity::edit::Side;
use crate::integrity::paths::{self, among};
use crate::integrity::syntax::{Kind, Node};

/// A larger file is data, not settings.
const MAX_BYTES: usize = 512 << 10;
/// Keys nested deeper do not add to a setting's context.
const MAX_KEYS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
    Ini,
    Xml,
    Gradle,
    Make,
    Jenkins,
    Shell,
    Code,
}

/// One value. A list gives one setting for each element.
#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    /// The file's name and the keys around it, in lower case, each followed by a space.
    pub context: String,
    /// Its key as written.
    pub key: String,
    /// Its key in lower case, letters and digits only.
    pub name: String,
    pub value: String,
    /// It stands in a job or step that is off, or whose failure is ignored.
    pub is_excused: bool,
}

impl Setting {
    pub fn new(context: String, key: &str, value: &str) -> Self {
        let name = key.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        Self { context, key: key.to_owned(), name, value: value.trim().to_owned(), is_excused: false }
    }

    /// Whether its context holds any of the space-separated `words`.
    pub fn is_about(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.context.contains(word))
    }

    fn excuses_its_neighbours(&self) -> bool {
        let value = self.value.trim_matches(['$', '{', '}', ' ']);
        among(&self.name, "continueonerror allowfailure ignoreerror ignoreoutcome")
            && value.eq_ignore_ascii_case("true")
            || self.name == "if" && (value == "false" || value.starts_with("false &&") || value.ends_with("&& false"))
            || self.name == "when" && value == "manual"
    }
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let (name, extension) = (paths::file_name(path), paths::extension(path));
        let tool = name.trim_start_matches('.').split(['.', '-']).next()?;
        let is_tool = among(tool, "jest vitest vite eslint eslintrc mocharc nycrc nyc c8rc playwright karma ava");
        if paths::is_under(path, "fixtures testdata __fixtures__") {
            return None;
        }
        Some(match extension {
            "json" | "jsonc" if is_tool || among(tool, "package tsconfig jsconfig deno pyrightconfig biome") => {
                Self::Json
            }
            "nycrc" | "c8rc" | "eslintrc" => Self::Json,
            "toml"
                if among(tool, "pyproject Cargo ruff pytest nextest tarpaulin bunfig mypy")
                    || path.ends_with(".cargo/config.toml") =>
            {
                Self::Toml
            }
            "yml" | "yaml"
                if is_tool
                    || paths::is_under(path, ".github .circleci")
                    || among(tool, "gitlab travis azure golangci codecov Taskfile testcoverage pre") =>
            {
                Self::Yaml
            }
            "ini" | "cfg" if among(tool, "pytest tox setup mypy") => Self::Ini,
            "coveragerc" | "flake8" | "pylintrc" | "eslintignore" => Self::Ini,
            "properties" if among(tool, "gradle junit") => Self::Ini,
            "config" if name == "maven.config" => Self::Shell,
            "xml" if among(tool, "pom testng") => Self::Xml,
            "gradle" | "kts" => Self::Gradle,
            "mk" => Self::Make,
            "sh" if paths::is_under(path, "ci .ci")
                || ["test", "check", "lint", "cov", "ci", "verify"].iter().any(|word| name.contains(word)) =>
            {
                Self::Shell
            }
            "js" | "cjs" | "mjs" | "ts" | "mts" | "cts"
                if is_tool && (name.starts_with('.') || name.contains(".conf")) =>
            {
                Self::Code
            }
            "py" if among(name, "conftest.py noxfile.py") => Self::Code,
            _ if name == "Jenkinsfile" => Self::Jenkins,
            _ if among(name, "Makefile makefile GNUmakefile justfile Justfile") => Self::Make,
            _ => return None,
        })
    }

    pub fn read(self, path: &str, side: &Side) -> Option<Vec<Setting>> {
        let text = Some(side.text()).filter(|text| text.len() <= MAX_BYTES)?;
        let mut list = List { file: paths::file_name(path).to_lowercase(), ..List::default() };
        match self {
            Self::Json => list.value(&jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()?),
            Self::Toml => list.value(&toml::from_str(text).ok()?),
            Self::Yaml => list.yaml(text)?,
            Self::Xml => list.xml(text)?,
            Self::Ini => list.ini(text),
            Self::Gradle => list.gradle(text),
            Self::Jenkins => list.jenkins(text),
            Self::Make => list.make(text),
            Self::Shell => list.pair("run", text),
            Self::Code => list.code(side.root()),
        }
        Some(list.settings)
    }
}

#[derive(Default)]
struct List {
    file: String,
    /// The open keys, each with the place of its first setting and whether it is excused. An element has no key.
    open: Vec<(String, usize, bool)>,
    settings: Vec<Setting>,
}

impl List {
    fn open(&mut self, key: &str) {
        self.open.push((key.to_owned(), self.settings.len(), false));
    }

    fn close(&mut self) {
        if let Some((_, first, true)) = self.open.pop() {
            self.settings[first..].iter_mut().for_each(|setting| setting.is_excused = true);
        }
    }

    fn leaf(&mut self, value: &str) {
        let mut keys: Vec<&str> =
            self.open.iter().take(MAX_KEYS).map(|(key, ..)| &**key).filter(|key| !key.is_empty()).collect();
        let key = keys.pop().unwrap_or_default();
        let setting = Setting::new(format!("{} {} ", self.file, keys.join(" ").to_lowercase()), key, value);
        if let [.., (_, _, is_excused), _] = self.open.as_mut_slice() {
            *is_excused |= setting.excuses_its_neighbours();
        }
        self.settings.push(setting);
    }

    fn pair(&mut self, key: &str, value: &str) {
        self.within(key, |list| list.leaf(value));
    }

    fn within(&mut self, key: &str, fill: impl FnOnce(&mut Self)) {
        self.open(key);
        fill(self);
        self.close();
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Object(map) => map.iter().for_each(|(key, value)| self.within(key, |list| list.value(value))),
            Value::Array(values) if values.is_empty() && self.open.last().is_some_and(|(key, ..)| key == "select") => {
                self.leaf("")
            }
            Value::Array(values) => values.iter().for_each(|value| self.within("", |list| list.value(value))),
            Value::String(text) => self.leaf(text),
            other => self.leaf(&other.to_string()),
        }
    }

    /// Read as events, so that aliases are not expanded and nesting takes no stack.
    fn yaml(&mut self, text: &str) -> Option<()> {
        let mut parser = Parser::new_from_str(text);
        // For each open collection: whether it is a map, and the key that waits for its value.
        let mut collections: Vec<(bool, Option<String>)> = Vec::new();
        loop {
            let event = parser.next_token().ok()?.0;
            match (&event, collections.last_mut()) {
                (Yaml::StreamEnd, _) => return Some(()),
                (Yaml::MappingEnd | Yaml::SequenceEnd, _) => {
                    collections.pop();
                    self.close();
                }
                (Yaml::Scalar(text, ..), Some((true, key @ None))) => *key = Some(text.clone()),
                (Yaml::Scalar(text, ..), Some((_, key))) => self.pair(&key.take().unwrap_or_default(), text),
                (Yaml::Alias(_), Some((_, key))) => *key = None,
                (Yaml::MappingStart(..) | Yaml::SequenceStart(..), around) => {
                    self.open(&around.and_then(|(_, key)| key.take()).unwrap_or_default());
                    collections.push((matches!(event, Yaml::MappingStart(..)), None));
                }
                _ => {}
            }
        }
    }

    fn xml(&mut self, text: &str) -> Option<()> {
        let mut reader = quick_xml::Reader::from_str(text);
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().ok()?;
            let raw = text.get(start..reader.buffer_position() as usize)?.trim();
            match event {
                Xml::Eof => return Some(()),
                Xml::Start(_) => self.open(raw.trim_matches(['<', '>']).split_whitespace().next()?),
                Xml::End(_) => self.close(),
                // TestNG's `<exclude name="…"/>`.
                Xml::Empty(_) => {
                    if let Some((tag, name)) = raw[1..].split_once(" name=") {
                        self.pair(tag.trim(), name.split(['"', '\'']).nth(1).unwrap_or_default());
                    }
                }
                Xml::Text(_) if !raw.is_empty() => {
                    self.leaf(raw);
                    // A plugin is known by its artifact, which is a child and not a key.
                    if let [.., (owner, ..), (key, ..)] = self.open.as_mut_slice()
                        && key == "artifactId"
                        && owner == "plugin"
                    {
                        *owner = raw.to_owned();
                    }
                }
                _ => {}
            }
        }
    }

    fn ini(&mut self, text: &str) {
        let (text, mut key) = (joined_lines(text), "exclude");
        self.open("");
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(['#', ';'])) {
            if let Some(section) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                self.close();
                self.open(section);
                continue;
            }
            let mut value = line;
            if let Some((name, rest)) = line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t'])) {
                (key, value) = (name.trim(), rest);
            }
            let is_list = among(key, "testpaths norecursedirs python_files omit exclude ignore extend-ignore disable");
            let value = if is_list { value.split(" #").next().unwrap_or(value) } else { value };
            let values = value.split(|c| is_list && matches!(c, ',' | ' ')).filter(|value| !value.trim().is_empty());
            values.for_each(|value| self.pair(key, value));
        }
        self.close();
    }

    /// Blocks, and in them `key value`, `key = value` or `key(value, …)`.
    fn gradle(&mut self, text: &str) {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for piece in lines.flat_map(|line| line.split_inclusive(['{', '}', ';'])) {
            let statement = piece.trim().trim_end_matches(['{', '}', ';']).trim();
            if piece.ends_with('{') {
                self.open(statement);
                continue;
            }
            let (target, values) = statement.split_once([' ', '=', '(']).unwrap_or((statement, ""));
            let (owner, key) =
                target.trim_end_matches(".set").rsplit_once('.').unwrap_or(("", target.trim_end_matches(".set")));
            for value in values.split(',').map(|value| {
                value.trim_end_matches(".toBigDecimal()").trim_matches([' ', '=', '(', ')', '[', ']', '"', '\''])
            }) {
                match (key, self.open.last()) {
                    ("", _) => {}
                    ("false", Some((block, ..))) if block.ends_with("onlyIf") => self.pair("enabled", "false"),
                    _ => self.within(owner, |list| list.pair(key, value)),
                }
            }
            if piece.ends_with('}') {
                self.close();
            }
        }
    }

    fn jenkins(&mut self, text: &str) {
        for step in text.lines().filter_map(|line| line.trim().strip_prefix("sh")?.strip_prefix([' ', '('])) {
            self.pair("run", step.trim_matches([' ', ')', '\'', '"']));
        }
    }

    fn make(&mut self, text: &str) {
        let (text, mut target) = (joined_lines(text), "");
        let variables = make_variables(&text);
        for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
            let rule = line.split_once(':').filter(|(name, rest)| !name.contains('=') && !rest.starts_with('='));
            if line.starts_with(['\t', ' ']) {
                self.within("recipe", |list| list.pair(target, &expanded(line, &variables)));
            } else if let Some((name, needs)) = rule {
                target = name.trim();
                let needs =
                    needs.split('#').next().unwrap_or_default().split_whitespace().filter(|_| !name.starts_with('.'));
                needs.for_each(|need| self.within("recipe", |list| list.pair(target, &format!("make {need}"))));
                if target == ".IGNORE" {
                    self.pair("ignoreFailures", "true");
                }
            } else if let Some((name, value)) = line.split_once('=') {
                self.pair(name.trim_end_matches([':', '?', '+', ' ']), value);
            }
        }
    }

    fn code(&mut self, node: &Node) {
        match node.kind {
            Kind::Pair => self.within(&node.child(0).text, |list| list.code(node.child(1))),
            Kind::Assign => self.within(node.child(0).name(), |list| list.code(node.child(1))),
            Kind::Call if among(node.name(), "append extend") => {
                self.within(node.root().name(), |list| node.rest().iter().for_each(|value| list.code(value)))
            }
            Kind::Import => {}
            Kind::Function if self.file == "noxfile.py" => {
                let runs = node.walk().filter(|call| call.kind == Kind::Call && call.name() == "run");
                runs.for_each(|run| self.within("recipe", |list| list.pair(&node.text, &nox_command(run))));
            }
            // A conftest.py may leave files out on some platforms.
            Kind::If | Kind::Try | Kind::Function if self.file.ends_with(".py") => {}
            _ if node.is_literal() => self.leaf(&node.text),
            _ => node.children.iter().for_each(|child| self.code(child)),
        }
    }
}

/// Without the line breaks that a backslash escapes.
pub fn joined_lines(text: &str) -> String {
    text.replace("\\\n", " ")
}

/// `session.run("pytest", "-q")` as a shell would be given it.
fn nox_command(run: &Node) -> String {
    let words = run.rest().iter().filter(|word| word.kind == Kind::Text).map(|word| &*word.text);
    let allows_failure = run.keyword("success_codes").is_some_and(|codes| codes.walk().any(|code| code.text == "1"));
    shlex::try_join(words).unwrap_or_default() + if allows_failure { " || true" } else { "" }
}
