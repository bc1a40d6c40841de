//! Lists, pipelines, blocks, loops and redirections.

use tree_sitter::Node;

use super::respell::INLINE_INPUT;
use super::syntax::{Plain, children, fields, is_pipe};
use super::words::FIELD_BREAK;
use super::{Shell, Stream, UNKNOWN};
use crate::guard::effects::Verb;

/// A statement that waits its turn.
struct Step<'t> {
    node: Node<'t>,
    /// It reads what the step before it printed.
    is_piped: bool,
    /// The grammar hangs these on a whole list or pipeline; the shell gives them to its last command.
    redirects: Vec<Node<'t>>,
}

#[derive(Default)]
struct Redirections {
    input: Option<Stream>,
    outputs: Vec<Output>,
    /// Arguments that stand after a redirection.
    arguments: Vec<String>,
}

struct Output {
    file: String,
    /// What the command prints is all that the file then holds.
    is_whole: bool,
    appends: bool,
}

impl<'t> Step<'t> {
    fn new(node: Node<'t>, is_piped: bool) -> Self {
        Self { node, is_piped, redirects: Vec::new() }
    }
}

impl Shell<'_> {
    /// Follows `node`, and gives what its last command prints.
    pub(super) fn statement(&mut self, node: Node, source: &str, input: Stream) -> Stream {
        self.sequence(vec![node], source, input)
    }

    /// Chains such as `a && b | c` are as deep as they are long, so they take a stack of our own.
    pub(super) fn sequence(&mut self, nodes: Vec<Node>, source: &str, input: Stream) -> Stream {
        self.nested(|shell| {
            let mut steps: Vec<Step> =
                nodes.into_iter().enumerate().rev().map(|(at, node)| Step::new(node, at == 0)).collect();
            let mut printed = input;
            while let Some(step) = steps.pop().filter(|_| shell.afford(1)) {
                if matches!(step.node.kind(), "list" | "redirected_statement" | "negated_command") {
                    unfold(step, source, &mut steps);
                } else {
                    let input = if step.is_piped { printed } else { Stream::Unknown };
                    printed = shell.step(step, source, input);
                }
            }
            printed
        })
    }

    pub(super) fn plain_sequence(&mut self, commands: &[Plain], input: Stream) -> Stream {
        let outer_command = self.command;
        let printed = commands.iter().fold(input, |printed, Plain { text, is_piped }| {
            // One alone is still the command of the wrapper that started it.
            if commands.len() > 1 {
                self.begin_command();
            }
            let words: Vec<String> = text.split_ascii_whitespace().map(String::from).collect();
            self.run(&words, if *is_piped { printed } else { Stream::Unknown })
        });
        self.command = outer_command;
        printed
    }

    fn begin_command(&mut self) {
        self.commands += 1;
        self.command = self.commands;
    }

    fn step(&mut self, Step { node, mut redirects, .. }: Step, source: &str, input: Stream) -> Stream {
        let outer_command = self.command;
        self.begin_command();
        let mut words = Vec::new();
        match node.kind() {
            "command" => {
                for child in children(node) {
                    match child.kind() {
                        "variable_assignment" => self.assign(child, source),
                        "file_redirect" => redirects.push(child),
                        _ => words.extend(self.words(child, source)),
                    }
                }
            }
            "file_redirect" => redirects.push(node),
            _ => {}
        }
        let mut redirections = Redirections::default();
        redirects.into_iter().for_each(|redirect| self.redirect(redirect, source, &mut redirections));
        let input = redirections.input.unwrap_or(input);
        let folder = self.cwd.clone();
        let printed = match node.kind() {
            "command" => self.run(&[words, redirections.arguments].concat(), input),
            "file_redirect" => Stream::Unknown,
            _ => self.compound(node, source, input),
        };
        // The shell opens these files before the command can leave the folder.
        let folder = std::mem::replace(&mut self.cwd, folder);
        for Output { file, is_whole, appends } in &redirections.outputs {
            let verb = if *is_whole && node.kind() == "command" { self.overwrite_with(&printed) } else { Verb::WRITE };
            self.keeping_content(*appends, |shell| shell.touch(file, verb));
        }
        (self.cwd, self.command) = (folder, outer_command);
        printed
    }

    fn compound(&mut self, node: Node, source: &str, input: Stream) -> Stream {
        match node.kind() {
            "variable_assignment" => self.assign(node, source),
            "for_statement" => self.for_loop(node, source),
            "unary_expression" if node.child(0).is_some_and(|first| first.kind() == "test_operator") => {
                for operand in children(node).into_iter().skip(1) {
                    let words = self.words(operand, source);
                    self.probe(&words);
                }
            }
            "subshell" | "function_definition" | "command_substitution" | "process_substitution" => {
                return self.apart(|shell| shell.sequence(children(node), source, input));
            }
            _ if node.named_child_count() > 0 => return self.sequence(children(node), source, input),
            _ => {}
        }
        Stream::Unknown
    }

    fn assign(&mut self, node: Node, source: &str) {
        let value = node.child_by_field_name("value").map(|value| match value.kind() {
            "array" => {
                let items: Vec<String> =
                    children(value).into_iter().flat_map(|item| self.words(item, source)).collect();
                items.join(&FIELD_BREAK.to_string())
            }
            _ => self.text(value, source),
        });
        if let Some(name) = node.child_by_field_name("name") {
            let is_appended = source[name.end_byte()..].starts_with('+');
            let value = if is_appended { UNKNOWN.into() } else { value.unwrap_or_default() };
            self.variables.insert(source[name.byte_range()].into(), value);
        }
    }

    fn for_loop(&mut self, node: Node, source: &str) {
        let mut values: Vec<String> =
            fields(node, "value").into_iter().flat_map(|value| self.words(value, source)).collect();
        let (Some(variable), Some(body)) = (node.child_by_field_name("variable"), node.child_by_field_name("body"))
        else {
            return;
        };
        // A long body counts for more, so that a loop costs no more than a script of some size.
        let cost = 1 + body.byte_range().len() / 200;
        values.truncate(self.iterations_left / cost);
        self.iterations_left -= values.len() * cost;
        if values.is_empty() {
            values.push(UNKNOWN.into());
        }
        for value in values {
            self.variables.insert(source[variable.byte_range()].into(), value);
            self.statement(body, source, Stream::Unknown);
        }
    }

    fn redirect(&mut self, node: Node, source: &str, found: &mut Redirections) {
        let targets = fields(node, "destination");
        let Some((target, arguments)) = targets.split_first() else { return };
        let operator = source[node.start_byte()..target.start_byte()].trim();
        if source[target.byte_range()].starts_with(INLINE_INPUT) {
            found.input = Some(Stream::Text(self.text(*target, source).trim_start_matches(INLINE_INPUT).into()));
        } else if target.kind() == "process_substitution" {
            let printed = self.statement(*target, source, Stream::Unknown);
            found.input = (operator == "<").then_some(printed).or(found.input.take());
        } else {
            for file in self.words(*target, source) {
                let is_descriptor = operator.ends_with('&') && file.bytes().all(|byte| byte.is_ascii_digit());
                if operator.contains('>') && !is_descriptor {
                    let (is_whole, appends) = (matches!(operator, ">" | "1>"), operator.ends_with(">>"));
                    found.outputs.push(Output { file, is_whole, appends });
                } else if !is_descriptor {
                    self.touch(&file, Verb::Read);
                    found.input = Some(self.contents(&file));
                }
            }
        }
        for argument in arguments {
            found.arguments.extend(self.words(*argument, source));
        }
    }
}

/// Puts the parts of a chain on `steps`, the first on top.
fn unfold<'t>(Step { node, is_piped, mut redirects }: Step<'t>, source: &str, steps: &mut Vec<Step<'t>>) {
    let mut parts = children(node);
    if node.kind() == "redirected_statement" && parts.len() > 1 {
        redirects.extend(parts.split_off(1));
    }
    for (at, part) in parts.into_iter().enumerate().rev() {
        let is_piped = if at == 0 { is_piped } else { is_pipe(node, source) };
        steps.push(Step { node: part, is_piped, redirects: std::mem::take(&mut redirects) });
    }
}
