//! The structure of a script: its commands, and the ways in which it can lose an exit code.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::tools::is_chore;
use super::{Hazard, Vetted, Vetter};
use crate::packages::folders::resolve;

const MAX_SCRIPT_BYTES: usize = 64 << 10;

/// One word of a command.
#[derive(Clone)]
pub struct Word {
    /// As it is written, quotes and all.
    pub raw: String,
    /// As the program receives it.
    pub text: String,
}

impl Word {
    pub fn new(raw: &str) -> Self {
        Self { raw: raw.to_owned(), text: shlex::split(raw).map_or_else(|| raw.to_owned(), |parts| parts.join(" ")) }
    }
}

pub fn spell(words: &[Word]) -> String {
    words.iter().map(|word| word.raw.as_str()).collect::<Vec<_>>().join(" ")
}

impl Vetter<'_> {
    /// `source` as `sh -c` runs it in `dir`. Mended text is for a check's shell, which stops at any failure.
    pub(super) fn shell(&mut self, dir: &str, source: &str) -> Vetted {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Hazard::Unreadable)?;
        let tree = (source.len() <= MAX_SCRIPT_BYTES).then(|| parser.parse(source, None)).flatten();
        let tree = tree.filter(|tree| !tree.root_node().has_error()).ok_or(Hazard::Unreadable)?;
        let text = |node: Node| &source[node.byte_range()];
        // Such a script looks after exit codes itself.
        let keeps_status = ["$?", "exit $", "exit \"$"].iter().any(|mark| source.contains(mark))
            || (self.is_asked_for && source.starts_with("#!") && source.contains("exit 1"));
        let stops_on_error = keeps_status || sets_errexit(source);

        let mut dir = dir.to_owned();
        let mut edits: Vec<(Range<usize>, String)> = Vec::new();
        let mut loses_status = false;
        // Each node comes with whether its output is read by another command.
        let mut waiting = vec![(tree.root_node(), false)];
        while let Some((node, is_read)) = waiting.pop() {
            let mut children: Vec<Node> =
                node.children(&mut node.walk()).filter(|child| child.kind() != "comment").collect();
            let statements: Vec<Node> = children.iter().copied().filter(Node::is_named).collect();
            let before_last = statements.split_last().map_or(&[][..], |(_, before)| before);
            let can_fail = |statement: &Node| matters(*statement, source) && !text(*statement).contains("exit");
            match node.kind() {
                "command" => {
                    let words: Vec<Word> = children.iter().map(|word| Word::new(text(*word))).collect();
                    if let [cd, target] = &words[..]
                        && cd.text == "cd"
                    {
                        dir =
                            resolve(&dir, &target.text).filter(|to| self.survey.root.join(to).is_dir()).unwrap_or(dir);
                    } else if let Some(mended) = self.command(&dir, &words, is_read)? {
                        edits.push((node.byte_range(), mended));
                    }
                }
                "list" if children.get(1).is_some_and(|operator| operator.kind() == "||") && !keeps_status => {
                    let (tried, fallback) = (children[0], text(children[children.len() - 1]));
                    if matters(tried, source) && !fails(fallback) {
                        if !is_chore(fallback.split(' ').next().unwrap_or_default()) {
                            return Err(Hazard::HidesFailure);
                        }
                        self.mended.get_or_insert(Hazard::HidesFailure);
                        edits.push((tried.end_byte()..node.end_byte(), String::new()));
                        children.truncate(1);
                    }
                }
                "&" if !keeps_status && node.parent().is_some_and(|parent| parent.kind() != "binary_expression") => {
                    return Err(Hazard::HidesFailure);
                }
                "pipeline" if !source.contains("pipefail") && !is_read => {
                    loses_status |=
                        before_last.iter().any(can_fail) && !text(statements[statements.len() - 1]).contains("grep");
                }
                "program" | "subshell" | "compound_statement" if !stops_on_error => {
                    loses_status |= before_last.iter().any(can_fail)
                }
                "do_group" if !stops_on_error => {
                    loses_status |= statements.iter().any(can_fail) && !text(node).contains("exit")
                }
                _ => {}
            }
            let is_read = is_read || node.kind() == "command_substitution";
            let feeds_grep =
                node.kind() == "pipeline" && ["grep", "read", "diff"].iter().any(|reader| text(node).contains(reader));
            waiting.extend(children.into_iter().rev().map(|child| (child, is_read || feeds_grep)));
        }
        if loses_status {
            self.mended.get_or_insert(Hazard::HidesFailure);
        } else if edits.is_empty() {
            return Ok(None);
        }
        apply(source, edits).map(Some)
    }
}

fn apply(source: &str, mut edits: Vec<(Range<usize>, String)>) -> Result<String, Hazard> {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut mended, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        // An edit inside another: a command substitution in a mended command.
        mended += source.get(done..range.start).ok_or(Hazard::Unreadable)?;
        mended += &replacement;
        done = range.end;
    }
    Ok(mended + &source[done..])
}

fn sets_errexit(source: &str) -> bool {
    let statements =
        source.split(['\n', ';']).map(str::trim).filter(|line| line.starts_with("set ") || line.starts_with("#!"));
    let is_errexit = |word: &str| word == "errexit" || (word.starts_with('-') && word.contains('e'));
    statements.flat_map(str::split_whitespace).any(is_errexit) && !source.contains("set +e")
}

/// Whether the right side of `||` still ends in failure.
fn fails(fallback: &str) -> bool {
    let words: Vec<&str> =
        fallback.split([' ', '\n', '\t', ';', '(', ')', '{', '}']).filter(|word| !word.is_empty()).collect();
    words.last() == Some(&"false")
        || words == ["exit"]
        || words.windows(2).any(|pair| matches!(pair[0], "exit" | "return") && pair[1] != "0")
}

/// Whether a failure of `statement` would say something about the project.
fn matters(statement: Node, source: &str) -> bool {
    let mut waiting = vec![statement];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "command" if node.child_by_field_name("name").is_some_and(|name| !is_chore(&source[name.byte_range()])) => {
                return true;
            }
            "list"
            | "pipeline"
            | "redirected_statement"
            | "subshell"
            | "compound_statement"
            | "for_statement"
            | "do_group" => {
                waiting.extend(node.named_children(&mut node.walk()));
            }
            _ => {}
        }
    }
    false
}
