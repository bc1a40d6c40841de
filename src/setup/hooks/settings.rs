//! Our entries in a host's JSON settings, added and removed with the rest of the text left as it is.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde_json::{Value, json};

use super::launch::{self, Reach};
use crate::error::{Error, Result};
use crate::host::{Hook, Host, Layout, Role};

/// Above the gate's own deadline, so that it always answers first.
pub const GATE_SECONDS: u64 = 3 * 60 * 60;
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Settings {
    host: Host,
    has_mark: bool,
    root: CstRootNode,
}

/// One hook in a settings file, anyone's.
pub struct Entry {
    pub event: String,
    pub command: String,
    pub seconds: Option<u64>,
}

/// The `hooks` object of a file that holds only ours.
pub fn hooks_object(host: Host, reach: Reach) -> Value {
    host.wiring().hooks.iter().map(|hook| (hook.event, json!([element(host, hook, reach)]))).collect()
}

fn element(host: Host, hook: &Hook, reach: Reach) -> Value {
    let wiring = host.wiring();
    let (timeout_key, units_per_second) = wiring.timeout;
    let seconds = match hook.role {
        Role::Gate => GATE_SECONDS,
        Role::Greeting | Role::Guard | Role::Note => 600,
        // Codex warns of anything longer.
        Role::Farewell => 3,
    };
    let command = launch::command(host, hook.role, reach);
    let mut handler = json!({"type": "command", "command": command, timeout_key: seconds * units_per_second});
    if let Some(key) = wiring.label_key {
        handler[key] = "donegate".into();
    }
    match (wiring.layout, hook.matcher) {
        (Layout::Flat, _) => handler,
        (Layout::Grouped, None) => json!({"hooks": [handler]}),
        (Layout::Grouped, Some(matcher)) => json!({"matcher": matcher, "hooks": [handler]}),
    }
}

impl Settings {
    /// As strict as the host, which would ignore the whole file. `name` is for errors.
    pub fn parse(host: Host, name: &str, text: &str) -> Result<Self> {
        let body = text.strip_prefix(BYTE_ORDER_MARK);
        let options = ParseOptions {
            allow_comments: host == Host::Gemini,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        let root = CstRootNode::parse(body.unwrap_or(text), &options).map_err(|cause| {
            Error::usage(format!("{name} is not valid JSON: {}", cause.kind()))
                .at(format!("{name}:{}:{}", cause.line_display(), cause.column_display()))
                .hint(format!("mend it and try again; {} cannot load it either", host.wiring().title))
        })?;
        let settings = Self { host, has_mark: body.is_some(), root };
        match settings.misshapen() {
            Some(problem) => Err(Error::usage(format!("in {name}, {problem}")).hint("mend it and try again")),
            None => Ok(settings),
        }
    }

    fn misshapen(&self) -> Option<String> {
        let Some(top) = self.root.value()?.as_object() else { return Some("the top level is not an object".into()) };
        let Some(hooks) = top.get("hooks")?.object_value() else { return Some("`hooks` is not an object".into()) };
        // We would edit the first of two keys, and the host would read the last.
        let events = self.host.wiring().hooks.iter().map(|hook| (&hooks, hook.event));
        for (object, key) in events.chain([(&top, "hooks")]) {
            match &object.properties().iter().filter(|it| it.decoded_name().as_deref() == Some(key)).collect::<Vec<_>>()
                [..]
            {
                [_, _, ..] => return Some(format!("`{key}` is given twice")),
                [list] if key != "hooks" && list.array_value().is_none() => {
                    return Some(format!("`{key}` is not a list"));
                }
                _ => {}
            }
        }
        None
    }

    pub fn text(&self) -> String {
        format!("{}{}", if self.has_mark { BYTE_ORDER_MARK } else { "" }, self.root)
    }

    /// Only Claude Code loads a file that starts with a byte-order mark.
    pub fn has_fatal_mark(&self) -> bool {
        self.has_mark && self.host != Host::Claude
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// Whether nothing is left that a person wrote.
    pub fn is_bare(&self) -> bool {
        let visible: String = self.root.to_string().split_whitespace().collect();
        visible == "{}" || (self.host.wiring().layout == Layout::Flat && visible == r#"{"version":1}"#)
    }

    pub fn entries(&self) -> Vec<Entry> {
        let (timeout_key, units_per_second) = self.host.wiring().timeout;
        let mut entries = Vec::new();
        for (event, list) in self.event_lists() {
            for handler in list.elements().iter().flat_map(handlers).filter_map(|node| node.to_serde_value()) {
                let seconds = handler[timeout_key].as_u64().map(|units| units / units_per_second);
                entries.push(Entry { event: event.clone(), command: command_of(&handler), seconds });
            }
        }
        entries
    }

    fn event_lists(&self) -> Vec<(String, CstArray)> {
        let hooks = self.root.object_value().and_then(|top| top.object_value("hooks"));
        let events = hooks.map(|hooks| hooks.properties()).unwrap_or_default();
        events.iter().filter_map(|event| Some((event.decoded_name()?, event.array_value()?))).collect()
    }

    /// Adds our entries in place of any older ones. One that is already right keeps its place.
    pub fn install(&mut self, reach: Reach) {
        self.has_mark &= !self.has_fatal_mark();
        let wanted = hooks_object(self.host, reach);
        let top = self.root.object_value_or_set();
        if self.host.wiring().layout == Layout::Flat && top.get("version").is_none() {
            top.append("version", 1.into());
        }
        let hooks = top.object_value_or_set("hooks");
        for (event, ours) in wanted.as_object().into_iter().flatten() {
            let list = hooks.array_value_or_set(event);
            let elements = list.elements();
            let current = elements.iter().position(|element| element.to_serde_value().as_ref() == Some(&ours[0]));
            if current.is_none() {
                list.append(input(&ours[0]));
            }
            for (_, older) in elements.into_iter().enumerate().filter(|(index, _)| Some(*index) != current) {
                remove_ours(older);
            }
        }
    }

    /// Takes our entries out, and the lists and objects that held nothing else.
    pub fn uninstall(&self) {
        let Some(property) = self.root.object_value().and_then(|top| top.get("hooks")) else { return };
        let Some(hooks) = property.object_value().filter(|hooks| !hooks.properties().is_empty()) else { return };
        for event in hooks.properties() {
            let Some(list) = event.array_value().filter(|list| !list.elements().is_empty()) else { continue };
            list.elements().into_iter().for_each(remove_ours);
            if list.elements().is_empty() {
                event.remove();
            }
        }
        if hooks.properties().is_empty() {
            property.remove();
        }
    }
}

/// A group's hooks or, in the flat layout, the element itself.
fn handlers(element: &CstNode) -> Vec<CstNode> {
    let group = element.as_object().and_then(|group| group.array_value("hooks"));
    group.map_or_else(|| vec![element.clone()], |hooks| hooks.elements())
}

fn command_of(handler: &Value) -> String {
    let program = handler["command"].as_str().or(handler["bash"].as_str());
    let arguments = handler["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
    program.into_iter().chain(arguments).collect::<Vec<_>>().join(" ")
}

fn remove_ours(element: CstNode) {
    let (ours, theirs): (Vec<_>, Vec<_>) = handlers(&element)
        .into_iter()
        .partition(|handler| handler.to_serde_value().is_some_and(|handler| launch::is_ours(&command_of(&handler))));
    if theirs.is_empty() && !ours.is_empty() {
        element.remove();
    } else {
        ours.into_iter().for_each(CstNode::remove);
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}
