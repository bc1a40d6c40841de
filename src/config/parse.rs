//! Text to [`Config`], with errors that point at the line.

use toml::de::{DeTable, DeValue};

use super::validate::{Problem, validate};
use super::{Config, FILE_NAME, Globs, Protect};
use crate::error::{Error, Result};
use crate::text;

const MAX_BYTES: usize = 1 << 20;

impl Config {
    pub fn parse(source: &str) -> Result<Self> {
        let config = Self::parse_shape(source)?;
        validate(&config).map_err(|Problem { keys, error }| error.at(place(source, offset_of(source, &keys))))?;
        Ok(config)
    }

    /// What can be read of a broken config's `[protect]` rules, so that a typo elsewhere does not lift them.
    pub fn salvage(source: &str) -> Self {
        let (table, _) = DeTable::parse_recoverable(if source.len() > MAX_BYTES { "" } else { source });
        let root = DeValue::Table(table.into_inner());
        let list = |key: &str| -> Vec<String> {
            let items = root.get("protect").and_then(|protect| protect.get_ref().get(key)?.get_ref().as_array());
            items.into_iter().flatten().filter_map(|item| item.get_ref().as_str()).map(String::from).collect()
        };
        let [no_edit, no_read] = ["no_edit", "no_read"].map(|key| Globs::new(list(key)).unwrap_or_default());
        Self { protect: Protect { no_edit, no_read, no_run: list("no_run"), ..Protect::default() }, ..Self::default() }
    }

    /// Checks keys and types but not how they fit together: enough for the guard, and cheaper.
    pub fn parse_shape(source: &str) -> Result<Self> {
        if source.len() > MAX_BYTES {
            return Err(
                Error::usage(format!("{FILE_NAME} is over the limit of 1 MiB")).hint("move long commands into scripts")
            );
        }
        // The parser keeps CRLF inside multi-line strings, where a shell would take the CR for part of a word.
        let source = &source.replace("\r\n", "\n");
        toml::from_str(source).map_err(|cause| {
            let offset = cause.span().map_or(0, |span| span.start);
            explain(cause.message(), line_at(source, offset)).at(place(source, offset))
        })
    }
}

/// Rewords serde's message, and adds the next step.
fn explain(message: &str, line: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    for (prefix, noun) in [("unknown field", "key"), ("unknown variant", "value")] {
        if let Some(typed) = message.starts_with(prefix).then(|| quoted.next()).flatten() {
            let known: Vec<&str> = quoted.collect();
            let hint = match text::nearest(typed, known.iter().copied()).or_else(|| synonym(typed, &known)) {
                Some(right) => format!("change it to `{right}`"),
                None => format!("use one of: {}", known.join(", ")),
            };
            return Error::usage(format!("unknown {noun} `{typed}`")).hint(hint);
        }
    }
    let (key, value) = line.split_once('=').map_or(("", ""), |(key, value)| (key.trim(), value.trim()));
    let hint = if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes, not curly ones".to_owned()
    } else if line.contains('\u{a0}') {
        "the line has a no-break space; type a plain one".to_owned()
    } else if message.ends_with("expected a sequence") && !key.is_empty() {
        format!("write a list: {key} = [{}]", text::clip(value, 60))
    } else if message.ends_with("expected a sequence") {
        "write each rule under [[tier]], with double brackets".to_owned()
    } else if key == "timeout" && value.parse::<u32>().is_ok() {
        format!("give it a unit: timeout = \"{value}s\"")
    } else if message.contains("escape") {
        "put text with backslashes in single quotes".to_owned()
    } else {
        format!("correct this line: {}", text::clip(line.trim(), 100))
    };
    Error::usage(message.replace("missing field", "missing key").trim()).hint(hint)
}

/// What other hook runners call our keys.
fn synonym<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let ours = match typed {
        "command" | "cmd" | "script" | "entry" => "run",
        "glob" | "globs" | "files" | "include" | "inputs" => "paths",
        "cwd" | "root" | "working_directory" => "dir",
        "depends" | "depends_on" | "requires" | "after" => "needs",
        _ => return None,
    };
    known.iter().copied().find(|key| *key == ours)
}

/// Where the deepest of `keys` that exists is written. A number indexes an array.
fn offset_of(source: &str, keys: &[String]) -> usize {
    let Ok(table) = DeTable::parse(source) else { return 0 };
    let root = DeValue::Table(table.into_inner());
    let (mut value, mut offset) = (&root, 0);
    for key in keys {
        let inner = value.get(key.as_str()).or_else(|| value.get(key.parse::<usize>().ok()?));
        let Some(inner) = inner else { break };
        (value, offset) = (inner.get_ref(), inner.span().start);
    }
    offset
}

fn line_start(source: &str, offset: usize) -> usize {
    source[..source.floor_char_boundary(offset)].rfind('\n').map_or(0, |at| at + 1)
}

fn line_at(source: &str, offset: usize) -> &str {
    source[line_start(source, offset)..].lines().next().unwrap_or("")
}

fn place(source: &str, offset: usize) -> String {
    let (start, offset) = (line_start(source, offset), source.floor_char_boundary(offset));
    let line = source[..start].matches('\n').count() + 1;
    format!("{FILE_NAME}:{line}:{}", source[start..offset].chars().count() + 1)
}
