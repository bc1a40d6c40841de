//! What some source files define, and which definitions use which.

use std::collections::{HashMap, HashSet};

use crate::integrity::edit::Side;
use crate::integrity::model::discover::is_test_only;
use crate::integrity::outline::{self, tokens};
use crate::integrity::paths;
use crate::integrity::syntax::{EMPTY, Kind, Language, Node, hash_of};

const DEPRECATIONS: &str = "deprecated Deprecated deprecate DeprecationWarning";

#[derive(Default)]
pub struct Definitions {
    /// For each name, the sum of its definitions' hashes.
    pub hashes: HashMap<String, u64>,
    /// For each name, the definitions that use it.
    pub users: HashMap<String, HashSet<String>>,
    pub words: HashSet<String>,
    pub deprecated: HashSet<String>,
    /// For each method, its class.
    pub owners: HashMap<String, String>,
    pub size: isize,
}

/// Stands for code that runs without being called by name.
pub const UNNAMED: &str = "";

impl Definitions {
    pub fn take_in(&mut self, side: &Side) {
        if let Some(parsed) = side.parsed() {
            self.block(&parsed.root, None, &unlowered(side.parsed_text(), parsed.language));
        }
    }

    fn block(&mut self, block: &Node, owner: Option<&str>, lines: &[u64]) {
        for statement in block.statements() {
            let (marks, item) = statement.unmarked();
            let name = match item.kind {
                _ if is_test_only(marks) => continue,
                Kind::Empty => continue,
                Kind::Import => {
                    item.walk()
                        .filter(|part| !part.name().is_empty())
                        .for_each(|part| self.define(part.name(), hash_of(item), &EMPTY));
                    continue;
                }
                Kind::Block => {
                    self.block(item, owner, lines);
                    continue;
                }
                Kind::Group => {
                    self.define(&item.text, hash_of((marks, item.child(0))), item.child(0));
                    self.block(item.child(1), Some(&item.text), lines);
                    continue;
                }
                Kind::Function if !paths::among(&item.text, "main init") => &item.text,
                Kind::Assign if item.child(0).kind == Kind::Name => &item.child(0).text,
                _ => owner.unwrap_or(UNNAMED),
            };
            let own_lines = lines
                .get((statement.line as usize).saturating_sub(1)..statement.last_line as usize)
                .unwrap_or_default();
            self.define(name, own_lines.iter().copied().fold(hash_of(statement), u64::wrapping_add), statement);
            self.owners.extend(owner.map(|owner| (name.to_owned(), owner.to_owned())));
            // A method can be called without its name, as by an operator; a decorator can register a function.
            let is_registered = marks.iter().any(|mark| mark.kind == Kind::Call && mark.child(0).kind == Kind::Member);
            if let Some(user) = owner.or(is_registered.then_some(UNNAMED)) {
                self.users.entry(name.to_owned()).or_default().insert(user.to_owned());
            }
        }
    }

    fn define(&mut self, name: &str, hash: u64, code: &Node) {
        let sum = self.hashes.entry(name.to_owned()).or_default();
        *sum = sum.wrapping_add(hash);
        self.words.insert(name.to_owned());
        // A list of exports uses nothing, but a function that is exported where it is written does.
        let is_export = code.mentions("exports __all__") && code.walk().all(|part| part.kind != Kind::Function);
        for part in code.walk() {
            self.size += 1;
            if part.is_literal() || matches!(part.kind, Kind::Name | Kind::Member) {
                self.words.insert(part.text.clone());
            }
            if part.kind == Kind::Name && paths::among(&part.text, DEPRECATIONS) {
                self.deprecated.insert(name.to_owned());
            }
            if matches!(part.kind, Kind::Name | Kind::Member) && !is_export {
                self.users.entry(part.text.clone()).or_default().insert(name.to_owned());
            }
        }
    }
}

/// A hash, for each line, of the words that bear on what the code does and that our trees leave out, such as types.
fn unlowered(text: &str, language: Language) -> Vec<u64> {
    let is_typed = matches!(language, Language::Rust | Language::Go | Language::Java);
    let of_line =
        |code| tokens(code).filter(|word| is_typed || *word == "await").map(hash_of).fold(0, u64::wrapping_add);
    outline::code_lines(text, language).map(of_line).collect()
}
