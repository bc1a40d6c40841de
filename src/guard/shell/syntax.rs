//! Shell text to a syntax tree.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::respell::{PIPE, respell};

/// The grammar's recovery from errors is not linear, and a host takes a slow hook for a pass.
const PATIENCE: Duration = Duration::from_secs(5);

/// The tree, and the respelled text that it points into. `None` if the script is past our limits.
pub fn parse(script: &str) -> Option<(Tree, String)> {
    let script = respell(script)?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let start = Instant::now();
    let mut progress =
        |_: &ParseState| if start.elapsed() < PATIENCE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut read = |at: usize, _| script.as_bytes().get(at..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))?;
    Some((tree, script))
}

/// A command of bare words.
pub struct Plain<'a> {
    pub text: &'a str,
    /// It reads what the command before it printed or, if it is the first, the script's input.
    pub is_piped: bool,
}

/// The commands of a script that has no syntax but the operators between them. That spares a short one the
/// parser's page faults, and a long one a tree of a hundred times its size.
pub fn plain_commands(script: &str) -> Option<Vec<Plain<'_>>> {
    const KEYWORDS: [&str; 16] = [
        "if", "then", "else", "elif", "while", "until", "do", "for", "select", "case", "function", "export", "declare",
        "local", "readonly", "unset",
    ];
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b" _-./:=@%+,".contains(byte);
    let (mut commands, mut rest, mut is_piped) = (Vec::new(), script, true);
    loop {
        let (text, after) = rest.split_at(rest.bytes().take_while(is_plain).count());
        text.split_ascii_whitespace().next().filter(|first| !first.contains('=') && !KEYWORDS.contains(first))?;
        commands.push(Plain { text, is_piped });
        if after.is_empty() {
            return Some(commands);
        }
        let operator = ["&&", "||", "|", ";", "\n"].into_iter().find(|operator| after.starts_with(operator))?;
        (rest, is_piped) = (&after[operator.len()..], operator == "|");
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

pub fn fields<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).collect()
}

/// Whether `node` joins two statements with a pipe.
pub fn is_pipe(node: Node, source: &str) -> bool {
    node.kind() == "list" && node.child(1).is_some_and(|operator| source[operator.start_byte()..].starts_with(PIPE))
}

/// Whether `script` has `! a | b`, which passes when `b` leaves early and `a` dies of the broken pipe.
pub fn has_negated_pipeline(script: &str) -> bool {
    // The config is read on each tool call, so nearly every script must be cleared without a parse.
    let has_bang = script.split([' ', '\t', '\n', ';', '(', '&', '|']).any(|word| word == "!");
    let has_pipe = || script.replace("||", "").contains('|');
    let Some((tree, source)) = (has_bang && has_pipe()).then(|| parse(script)).flatten() else { return false };
    let mut pending = vec![(tree.root_node(), false)];
    while let Some((node, is_negated)) = pending.pop() {
        let inside = children(node);
        if is_pipe(node, &source) && (is_negated || inside.first().copied().is_some_and(ends_negated)) {
            return true;
        }
        let is_negated = (is_negated || node.kind() == "negated_command") && !node.kind().ends_with("_substitution");
        pending.extend(inside.into_iter().map(|child| (child, is_negated)));
    }
    false
}

/// The left side of a pipe is the whole list before it.
fn ends_negated(node: Node) -> bool {
    let inner = |node: &Node<'_>| matches!(node.kind(), "redirected_statement" | "list");
    let mut node = node;
    while inner(&node) {
        let Some(last) = node.child_by_field_name("body").or_else(|| children(node).pop()) else { break };
        node = last;
    }
    node.kind() == "negated_command"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_negated_pipeline_is_one() {
        for script in ["! a | b", "x && ! a 2>&1 | b", "! (a | b)", "x\nif ! a | b; then exit 1; fi"] {
            assert!(has_negated_pipeline(script), "{script}");
        }
        for script in ["! a", "! a || b", "! grep 'a | b' f", "! a; b | c", "find ! -name x | b", "! a \"$(b | c)\""] {
            assert!(!has_negated_pipeline(script), "{script}");
        }
    }
}
