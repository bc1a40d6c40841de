//! The names and values in a file of settings, whatever its format.

use serde_json::Value;

use crate::text;

/// Of a value among others on one line.
const MAX_INLINE_BYTES: usize = 4096;
/// Of values inside an unquoted one, as in `URL=db?password=x`. Each is read again, so `a=a=a=…` must end.
const MAX_NESTED: usize = 3;

/// Takes a name, which may be empty, and its value.
type Sink<'a> = &'a mut dyn FnMut(&str, &str);

pub(super) fn scan_file(text: &str, sink: Sink) {
    // Kubernetes and .NET give a setting as two fields: `name: DB_PASSWORD`, then `value: …`.
    let mut label = String::new();
    let mut labelled = |name: &str, value: &str| {
        let field = trailing_name(name.trim_end());
        if field.eq_ignore_ascii_case("name") || field.eq_ignore_ascii_case("key") {
            value.clone_into(&mut label);
        }
        sink(if field.eq_ignore_ascii_case("value") { &label } else { name }, value);
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => scan_json("", &json, &mut labelled),
        _ if text.contains('\0') => {}
        _ => scan_lines(&text::with_line_feeds(text), &mut labelled),
    }
}

/// A value may hold settings of its own, as a connection string does.
pub(super) fn scan_value(name: &str, value: &str, sink: Sink) {
    sink(name, value);
    inline_pairs(value).for_each(|(name, value)| sink(name, value));
}

fn scan_json(name: &str, json: &Value, sink: Sink) {
    match json {
        Value::String(value) => scan_value(name, value, sink),
        Value::Array(items) => items.iter().for_each(|item| scan_json(name, item, sink)),
        Value::Object(fields) => fields.iter().for_each(|(name, field)| scan_json(name, field, sink)),
        _ => {}
    }
}

/// Dotenv, YAML, ini, TOML, XML, netrc, PEM and bare tokens are all lines of names and values, or of a value alone.
fn scan_lines(text: &str, sink: Sink) {
    let is_one_line = !text.contains('\n');
    // The name of the YAML block that we are in, and the column that it stands in.
    let mut block: Option<(&str, usize)> = None;
    for raw in text.lines().filter(|line| !line.trim().is_empty()) {
        let column = raw.len() - raw.trim_start_matches([' ', '-']).len();
        let line = raw.trim().trim_start_matches(['#', ';', ' ']);
        block = block.filter(|(_, above)| column > *above);
        if line.starts_with(['<', '{']) || line.contains(" {") || inline_pairs(line).nth(1).is_some() {
            inline_pairs(line).for_each(|(name, value)| sink(name, value));
        }
        match (pgpass_password(line), split_assignment(line)) {
            (Some(password), _) => sink("password", password),
            _ if line.starts_with('<') && line.ends_with('>') && inline_pairs(line).next().is_some() => {}
            (_, Some((name, "|" | "|-" | "|+" | ">" | ">-" | ">+"))) => block = Some((name, column)),
            (_, Some((name, value))) => scan_value(name, unquote(value), sink),
            (_, None) => {
                block.iter().filter(|_| !line.starts_with('[')).for_each(|(name, _)| sink(name, line));
                scan_words(line, is_one_line, sink);
            }
        }
    }
}

fn scan_words(line: &str, is_whole_file: bool, sink: Sink) {
    // A properties file needs no space after its colon.
    let is_property = |(name, value): &(&str, &str)| trailing_name(name) == *name && !value.starts_with("//");
    line.split_once(':').filter(is_property).into_iter().for_each(|(name, value)| sink(name, value));
    let mut name = if is_whole_file && !line.contains(' ') { "secret" } else { "" };
    for word in line.split_whitespace() {
        sink(name, word.trim_matches(['"', '\'', ',']));
        name = if word == "password" { word } else { "" };
    }
}

/// `a=b;c=d`, a URL's query, attributes, `{a: b, c: d}` and `<a>b</a>`.
pub(super) fn inline_pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let has_braces = text.contains('{');
    let (mut bare_end, mut nested) = (0, 0);
    text.match_indices(['=', ':', '>']).filter_map(move |(at, mark)| {
        if at >= bare_end {
            nested = 0;
        } else if nested > MAX_NESTED {
            return None;
        }
        let (before, after) = (&text[..at], &text[at + 1..]);
        let after = &after[..after.floor_char_boundary(MAX_INLINE_BYTES)];
        let name = trailing_name(before.trim_end_matches([' ', '"', '\'']));
        let value = match (mark, after.trim_start_matches(' ')) {
            _ if name.is_empty() => return None,
            (">", _) if before.strip_suffix(name)?.ends_with('<') => after.split_once('<')?.0,
            (">", _) => return None,
            // Elsewhere a colon is prose, or part of an address.
            (":", _) if !has_braces || !after.starts_with([' ', '"']) => return None,
            (_, quoted) if quoted.starts_with(['"', '\'']) => unquote(quoted),
            (_, bare) => {
                let value = bare.split([';', '&', ',', ' ', '\n', '}', '"', '\'', '<']).next()?;
                (bare_end, nested) = (at + 1 + value.len(), nested + 1);
                value
            }
        };
        (!value.trim_matches('=').is_empty() && !value.starts_with(['{', '['])).then_some((name, value))
    })
}

fn trailing_name(text: &str) -> &str {
    &text[text.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')).len()..]
}

/// `host:port:database:user:password`.
fn pgpass_password(line: &str) -> Option<&str> {
    let [host, port, _, _, password] = line.splitn(5, ':').collect::<Vec<_>>()[..] else { return None };
    (!host.contains(['=', ' ']) && (port == "*" || port.parse::<u16>().is_ok())).then_some(password)
}

fn split_assignment(line: &str) -> Option<(&str, &str)> {
    let at = [line.find('='), line.find(": ")].into_iter().flatten().min()?;
    let value = line[at + 1..].trim();
    // Base64 ends in `=`, and a URL may hold one.
    (!value.trim_matches('=').is_empty() && !line[..at].contains("://")).then(|| (&line[..at], value))
}

/// A value without its quotes or its comment.
fn unquote(value: &str) -> &str {
    match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => {
            let inner = &value[1..];
            let closing = inner.match_indices(quote).find(|(at, _)| !inner[..*at].ends_with('\\'));
            closing.map_or(inner, |(at, _)| &inner[..at])
        }
        _ => value.split_once(" #").map_or(value, |(value, _)| value),
    }
}
