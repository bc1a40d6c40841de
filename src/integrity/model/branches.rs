//! The places where a program singles out particular values: conditions, cases and lookup tables.

use std::sync::Arc;

use super::discover::is_test_only;
use super::scope::Scope;
use super::value::{Variables, Word, is_trivial};
use crate::integrity::paths::among;
use crate::integrity::syntax::{EMPTY, Kind, Node, hash_of};

/// Calls that compare their receiver or an argument with a value.
const COMPARERS: &str = "equals equalsIgnoreCase contentEquals Equal EqualFold DeepEqual deepEqual isEqual eq matches! \
    eq_ignore_ascii_case contains Contains includes has startswith startsWith starts_with HasPrefix endswith endsWith \
    ends_with HasSuffix isclose abs Abs test matches match fullmatch compareTo indexOf is";

#[derive(Debug, Default)]
pub struct Branch {
    /// The lines of its condition or key.
    pub line: u32,
    pub last_line: u32,
    /// The function that it stands in, if any.
    pub function: Word,
    /// The values that it singles out. None, for a function that only returns a constant.
    pub pins: Vec<Word>,
    /// The literals that it then uses.
    pub results: Vec<Word>,
    /// All that it does is raise an error.
    pub raises: bool,
    /// Shared by the entries of a table, and by the branches of a function that look at the same thing.
    pub family: u64,
    pub is_entry: bool,
    /// The pins are given by a constant's name or are looked up as keys, as a rule of the domain would be.
    pub is_named: bool,
    /// The pins are alternatives, and need not hold together.
    pub is_choice: bool,
}

struct Search<'a> {
    variables: Variables<'a>,
    function: Word,
    found: Vec<Branch>,
}

pub fn of(root: &Node) -> Vec<Branch> {
    let variables = Variables::new(Scope::of(root, None, true));
    let mut search = Search { variables, function: "".into(), found: Vec::new() };
    search.visit(root, &[]);
    search.found
}

impl<'a> Search<'a> {
    /// `around` are the pins of the conditions that lead here.
    fn visit(&mut self, node: &'a Node, around: &[Word]) {
        match node.kind {
            Kind::Marked if is_test_only(node.unmarked().0) => return,
            Kind::Function if !node.text.is_empty() => return self.function(&node.text, node),
            Kind::Assign if node.child(1).kind == Kind::Function => {
                return self.function(node.child(0).name(), node.child(1));
            }
            Kind::Group => {
                let outer = self.variables.scope.clone();
                self.variables.scope = Scope::of(node.child(1), Some(outer.clone()), true);
                self.visit(node.child(1), around);
                return self.variables.scope = outer;
            }
            Kind::If => {
                let condition = node.child(0);
                let is_inverted = condition.is(Kind::Binary, "!=") || condition.kind == Kind::Not;
                let (special, general) = if is_inverted { (2, 1) } else { (1, 2) };
                let pins = self.condition(condition, node.child(special), around);
                self.visit(node.child(special), &pins);
                return self.visit(node.child(general), around);
            }
            Kind::Switch => {
                for case in node.rest() {
                    let mut branch = self.branch(case, case.child(1), hash_of(node.child(0)));
                    for pattern in &case.child(0).children {
                        self.pins(pattern, &mut branch);
                        if branch.pins.is_empty()
                            && !pattern.walk().any(|part| part.kind == Kind::Binary || part.text.starts_with(".."))
                        {
                            branch.pins = literals(pattern);
                        }
                    }
                    // A guard looks at something other than what the other arms do.
                    if let Some(guard) = case
                        .child(0)
                        .children
                        .iter()
                        .skip(1)
                        .find(|part| part.walk().any(|inner| inner.is(Kind::Binary, "==")))
                    {
                        self.condition(guard, case.child(1), around);
                    }
                    branch.is_choice |= case.child(0).children.len() > 1 || case.child(0).child(0).text == "|";
                    self.keep(branch);
                    self.visit(case.child(1), around);
                }
                return;
            }
            Kind::Binary if among(&node.text, "== != in && ||") => return drop(self.condition(node, &EMPTY, around)),
            Kind::List => {
                let entries = node.children.iter().filter(|entry| matches!(entry.kind, Kind::Pair | Kind::List));
                for entry in entries {
                    if let [keys @ .., result] = entry.children.as_slice() {
                        self.entry(entry, keys, result, hash_of(node.line));
                    }
                }
            }
            Kind::Call if among(node.name(), "of put insert set entry replace replaceAll") => {
                let family = if node.name() == "of" { hash_of(node.line) } else { hash_of(node.name()) };
                node.rest()
                    .as_chunks::<2>()
                    .0
                    .iter()
                    .for_each(|pair| self.entry(&pair[0], &pair[..1], &pair[1], family));
            }
            _ => {}
        }
        node.children.iter().for_each(|child| self.visit(child, around));
    }

    fn function(&mut self, name: &str, function: &'a Node) {
        let body = function.child(1);
        let outer = (std::mem::replace(&mut self.function, name.into()), self.variables.scope.clone());
        self.variables.scope = Scope::of(body, Some(outer.1.clone()), true);
        let first = body.statements().first().unwrap_or(&EMPTY);
        let returned = if first.kind == Kind::Leave { first.child(0) } else { first };
        let takes_input = function.child(0).children.iter().any(|parameter| parameter.text != "self");
        if takes_input && returned.kind != Kind::Assign && self.variables.value(returned).is_constant() {
            let branch = self.branch(first, returned, 0);
            self.found.push(branch);
        }
        self.visit(body, &[]);
        (self.function, self.variables.scope) = outer;
    }

    fn branch(&self, at: &Node, outcome: &Node, subject: u64) -> Branch {
        let (function, family) = (self.function.clone(), hash_of((&self.function, subject)));
        let head = if at.kind == Kind::Case { at.child(0).children.last().unwrap_or(at) } else { at };
        Branch {
            line: at.line,
            last_line: head.last_line.max(at.line),
            function,
            family,
            results: literals(outcome),
            raises: outcome.statements().first().is_some_and(|first| first.kind == Kind::Throw),
            ..Branch::default()
        }
    }

    fn keep(&mut self, branch: Branch) {
        self.found.extend((!branch.pins.is_empty()).then_some(branch));
    }

    fn entry(&mut self, at: &Node, keys: &'a [Node], result: &Node, family: u64) {
        let pins = keys.iter().flat_map(literals).collect();
        self.keep(Branch { pins, is_entry: true, ..self.branch(at, result, family) });
    }

    fn condition(&mut self, condition: &'a Node, outcome: &Node, around: &[Word]) -> Vec<Word> {
        // `parcel.grams` and `parcel.zone` are different things to look at.
        let is_field = |part: &Node| {
            part.kind == Kind::Member && part.child(0).kind == Kind::Name && !among(&part.text, COMPARERS)
        };
        let subject = condition.walk().find(|part| part.kind == Kind::Name || is_field(part)).map_or("", Node::name);
        let mut branch = self.branch(condition, outcome, hash_of(subject));
        self.pins(condition, &mut branch);
        if branch.pins.iter().any(|pin| !is_trivial(pin)) {
            branch.pins.extend(around.iter().take(4).cloned());
        }
        let pins = branch.pins.clone();
        self.keep(branch);
        pins
    }

    fn pins(&mut self, condition: &'a Node, branch: &mut Branch) {
        let compared: Vec<&Node> = match condition.kind {
            Kind::Binary if among(&condition.text, "== != in") => condition.children.iter().collect(),
            Kind::Call if among(condition.name(), "abs Abs") => condition
                .walk()
                .filter(|part| part.is(Kind::Binary, "-"))
                .take(1)
                .flat_map(|gap| &gap.children)
                .collect(),
            Kind::Call if among(condition.name(), COMPARERS) => {
                condition.rest().iter().chain([condition.child(0).child(0)]).collect()
            }
            _ => Vec::new(),
        };
        branch.is_choice |= condition.is(Kind::Binary, "||")
            || condition.is(Kind::Binary, "in")
            || among(condition.name(), "includes has contains");
        branch.pins.extend(only_value_between(condition));
        for side in compared {
            let value = self.variables.value(side);
            // A local that starts as a constant may have changed since.
            if is_written(side) || value.is_constant() && !value.literals.iter().all(|literal| literal.len() < 3) {
                branch.is_named |=
                    side.kind == Kind::Name || condition.text == "in" && condition.child(0).kind == Kind::Text;
                // A regular expression pins what it spells out.
                branch.pins.extend(value.literals.iter().map(|pin| {
                    Arc::from(if pin.contains(['^', '$']) || condition.name() == "test" {
                        pin.trim_matches(['/', '^', '$'])
                    } else {
                        pin
                    })
                }));
            }
        }
        if matches!(condition.kind, Kind::Binary | Kind::Not | Kind::Other | Kind::Call | Kind::Member | Kind::Function)
        {
            condition.children.iter().for_each(|part| self.pins(part, branch));
        }
    }
}

/// Whether `code` spells a value out, in literals and the names of types and constants.
fn is_written(code: &Node) -> bool {
    match code.kind {
        Kind::Index => false,
        Kind::List => code.children.iter().all(is_written),
        // As in `date(2024, 3, 3)`.
        Kind::Call if code.rest().len() > 1 && code.rest().iter().all(|part| part.kind == Kind::Number) => true,
        _ => code.walk().all(|part| part.kind != Kind::Name || part.text.starts_with(char::is_uppercase)),
    }
}

/// The first literals of a short piece of code. A long one is a rule of its own, not a planted answer.
fn literals(code: &Node) -> Vec<Word> {
    code.walk().take(64).filter(|part| part.is_literal()).map(|part| Arc::from(&*part.text)).collect()
}

/// `41 < n < 43` is `n == 42` in disguise.
fn only_value_between(condition: &Node) -> Option<Word> {
    let is_order = |node: &Node| node.kind == Kind::Binary && among(&node.text, "< <= > >=");
    let is_range = is_order(condition) && condition.children.len() == 3
        || condition.is(Kind::Binary, "&&") && condition.children.iter().all(is_order);
    let bounds: Vec<i64> =
        is_range.then(|| literals(condition))?.iter().filter_map(|bound| bound.parse().ok()).collect();
    let [low, high] = bounds[..] else { return None };
    matches!(low.abs_diff(high), 0 | 2).then(|| low.midpoint(high).to_string().into())
}
