//! A word's syntax to the arguments that it becomes.
//! Between the two it is a *pattern*: text in which a backslash protects whatever was quoted.

use tree_sitter::Node;

use super::syntax::children;
use super::{Shell, Stream, UNKNOWN, patterns};
use crate::platform;

/// Parts the items of an array or of `$@`, even inside quotes.
pub const FIELD_BREAK: char = '\u{2}';
/// Marks where quotes were, so that `""` is still an argument.
pub const QUOTES: char = '\u{3}';

impl Shell<'_> {
    pub(super) fn words(&mut self, node: Node, source: &str) -> Vec<String> {
        let pattern = self.pattern(node, source);
        let mut words = Vec::new();
        for alternative in patterns::expand_braces(&pattern) {
            self.afford(alternative.len());
            for field in patterns::split(&alternative) {
                let cwd = self.cwd.as_deref();
                let matches = cwd.map(|cwd| patterns::expand_glob(field, cwd, &mut self.globs_left));
                words.extend(
                    matches.filter(|files| !files.is_empty()).unwrap_or_else(|| vec![patterns::unescape(field)]),
                );
            }
        }
        words
    }

    /// A word where the shell neither splits nor globs, as in an assignment.
    pub(super) fn text(&mut self, node: Node, source: &str) -> String {
        patterns::unescape(&self.pattern(node, source))
    }

    fn pattern(&mut self, node: Node, source: &str) -> String {
        let mut pattern = String::new();
        self.add_part(node, source, &mut pattern);
        if source[node.byte_range()].starts_with('~') && (pattern == "~" || pattern.starts_with("~/")) {
            pattern.replace_range(..1, &patterns::escape(&self.variable("HOME")));
        }
        pattern
    }

    fn add_part(&mut self, node: Node, source: &str, pattern: &mut String) {
        let text = &source[node.byte_range()];
        let quoted = match node.kind() {
            "concatenation" | "command_name" | "translated_string" => {
                return children(node).into_iter().for_each(|part| self.add_part(part, source, pattern));
            }
            "raw_string" => between(text, "'", "'").into(),
            "ansi_c_string" => patterns::decode_escapes(between(text, "$'", "'")),
            "string" => {
                let start = node.start_byte() + text.find('"').map_or(0, |at| at + 1);
                let end = node.end_byte() - usize::from(text.ends_with('"'));
                self.interpolate(node, start..end.max(start), source)
            }
            "brace_expression" => return pattern.push(UNKNOWN),
            _ if node.named_child_count() == 0 => return pattern.push_str(text),
            _ => return pattern.push_str(&patterns::escape_but_globs(&self.value(node, source))),
        };
        pattern.push(QUOTES);
        pattern.push_str(&patterns::escape(&quoted));
    }

    /// The text of `range`, inside double quotes, with the expansions of `node` made.
    fn interpolate(&mut self, node: Node, range: std::ops::Range<usize>, source: &str) -> String {
        let literal = |from, to| patterns::unescape_quoted(source.get(from..to).unwrap_or_default());
        let (mut text, mut done) = (String::new(), range.start);
        for part in children(node).into_iter().filter(|part| !part.kind().ends_with("_content")) {
            // The grammar counts the space before an expansion as a part of it.
            let start = part.end_byte() - source[part.byte_range()].trim_start().len();
            text += &literal(done, start);
            text += &self.value(part, source);
            done = part.end_byte();
        }
        text + &literal(done, range.end)
    }

    /// What an expansion or a substitution stands for.
    fn value(&mut self, node: Node, source: &str) -> String {
        let text = source[node.byte_range()].trim_start();
        let parts = children(node);
        let value = self.nested(|shell| match (node.kind(), &parts[..]) {
            ("simple_expansion", _) => Some(shell.variable(text.trim_start_matches('$'))),
            ("expansion", _) => shell.parameter(between(text, "${", "}"), &parts, source),
            (kind, _) => {
                let printed = shell.apart(|shell| shell.sequence(parts.clone(), source, Stream::Unknown));
                let printed = shell.text_of(&printed).filter(|_| kind == "command_substitution")?;
                Some(printed.trim_end_matches('\n').into())
            }
        });
        value.filter(|value| self.afford(value.len())).unwrap_or_else(|| UNKNOWN.into())
    }

    /// `${name}`, `${name[@]}` and `${name:-fallback}`.
    fn parameter(&mut self, inner: &str, parts: &[Node], source: &str) -> Option<String> {
        let (name, operator) =
            inner.split_at(inner.find(['[', ':', '-', '=', '%', '#', '/', '?']).unwrap_or(inner.len()));
        let value = self.variable(name);
        let argument: String = parts.iter().skip(1).map(|part| self.text(*part, source)).collect();
        match operator.trim_start_matches(':').chars().next() {
            Some('-' | '=') if value.is_empty() || value.starts_with(UNKNOWN) => Some(argument),
            None | Some('-' | '=' | '?') => Some(value),
            _ if matches!(operator, "[@]" | "[*]") => Some(value),
            _ => None,
        }
    }

    pub(super) fn variable(&self, name: &str) -> String {
        let value = match name {
            "PWD" => self.cwd.as_deref().map(platform::name_from_path),
            _ if self.variables.contains_key(name) => self.variables.get(name).cloned(),
            "CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR" => Some(platform::name_from_path(self.root)),
            // The host gives the agent's shell much the same environment as it gives us.
            _ if name.contains(['=', UNKNOWN]) => None,
            _ => std::env::var(name).ok(),
        };
        value.unwrap_or_else(|| UNKNOWN.into())
    }
}

fn between<'a>(text: &'a str, opening: &str, closing: &str) -> &'a str {
    let text = text.strip_prefix(opening).unwrap_or(text);
    text.strip_suffix(closing).unwrap_or(text)
}
