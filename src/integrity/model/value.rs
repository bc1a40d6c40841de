//! What an expression comes to once its variables are filled in, so that renaming or extracting one changes nothing.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::scope::Scope;
use super::truth;
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node, hash_of};

pub type Word = Arc<str>;

/// A value keeps this many literals and names. Its hash still covers them all.
const MAX_WORDS: usize = 48;
/// How many definitions are followed, one within another.
const MAX_LOOKUPS: usize = 3;
/// Keys under which a table's row or an assertion carries its description.
const LABELS: &str =
    "name Name desc description Description title id ids label msg message reason comment about scenario";
/// Wrappers that make data and compute nothing.
const CONSTRUCTORS: &str = "Some Ok Err of asList from to_string to_owned into String new Decimal Path";
/// Calls that hand on all the rows of their first argument or receiver.
const ITERATORS: &str = "iter into_iter items entries enumerate values sorted list zip stream copied cloned";

#[derive(Debug, Clone, Default)]
pub struct Value {
    pub hash: u64,
    /// The hash with every literal blanked.
    pub shape: u64,
    pub literals: Vec<Word>,
    /// Names that the test does not define, and operators.
    pub names: Vec<Word>,
    /// Those of the names that are called.
    pub calls: Vec<Word>,
    /// Its value as a condition, when that cannot vary.
    pub truth: Option<bool>,
    /// Its value as a condition on the machines that people use, when that can hardly vary.
    pub presumed: Option<bool>,
    /// A collection's elements, or the operands of a `Diff`, each with its line.
    pub rows: Option<Arc<[(u32, Value)]>>,
}

impl Value {
    pub fn literal(text: &str) -> Self {
        Self { hash: hash_of(text), literals: vec![text.into()], truth: Some(!is_falsy(text)), ..Self::default() }
    }

    pub fn unknown(name: &str) -> Self {
        Self { hash: hash_of((name, 0)), shape: hash_of(name), names: vec![name.into()], ..Self::default() }
    }

    pub fn joined(tag: impl std::hash::Hash, parts: impl IntoIterator<Item = Self>) -> Self {
        let tag = hash_of(tag);
        let mut whole = Self { hash: tag, shape: tag, ..Self::default() };
        for part in parts {
            whole.hash = hash_of((whole.hash, part.hash));
            whole.shape = hash_of((whole.shape, part.shape));
            for (all, more) in
                [(&mut whole.literals, part.literals), (&mut whole.names, part.names), (&mut whole.calls, part.calls)]
            {
                all.extend(more.into_iter().take(MAX_WORDS - all.len()));
            }
        }
        whole
    }

    pub fn is_constant(&self) -> bool {
        self.names.iter().all(|name| {
            among(name, CONSTRUCTORS) || !name.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
        })
    }

    /// Whether it is written out, in literals and the names of types, and not computed.
    pub fn is_data(&self) -> bool {
        self.names.iter().all(|name| among(name, CONSTRUCTORS) || !name.starts_with(char::is_lowercase))
    }

    /// Whether it uses any of the space-separated `names`.
    pub fn uses(&self, names: &str) -> bool {
        self.names.iter().any(|name| among(name, names))
    }
}

/// The runs of letters and digits in a literal.
pub fn pieces(literal: &str) -> impl Iterator<Item = &str> {
    literal.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty())
}

pub fn is_constructor(name: &str) -> bool {
    among(name, CONSTRUCTORS)
}

fn is_import(definition: &Node) -> bool {
    definition.root().is(Kind::Name, "require")
}

pub fn is_falsy(literal: &str) -> bool {
    matches!(literal, "false" | "null" | "0" | "")
}

/// Too common to say which case a test is about.
pub fn is_trivial(literal: &str) -> bool {
    is_falsy(literal) || literal == "true"
}

/// The variables in force at some point of a function.
pub struct Variables<'a> {
    pub scope: Rc<Scope<'a>>,
    pub locals: HashMap<&'a str, Value>,

    lookups: usize,
}

impl<'a> Variables<'a> {
    pub fn new(scope: Rc<Scope<'a>>) -> Self {
        Self { scope, locals: HashMap::new(), lookups: 0 }
    }

    /// Gives `value` to every name in `target`, which may be a pattern.
    pub fn bind(&mut self, target: &'a Node, value: Value) {
        if value.calls.first().is_some_and(|first| &**first == "require") && value.calls.len() == 1 {
            return;
        }
        match (target.kind, &value.rows) {
            (Kind::Name, _) => drop(self.locals.insert(&target.text, value)),
            (Kind::List, Some(rows)) if rows.len() == target.children.len() => {
                target.children.iter().zip(rows.iter()).for_each(|(name, (_, part))| self.bind(name, part.clone()));
            }
            (Kind::Member | Kind::Index, _) => {}
            _ => {
                let parts = if target.kind == Kind::Call { target.rest() } else { &target.children };
                for (at, part) in parts.iter().enumerate() {
                    self.bind(part, Value::joined(at, [value.clone()]));
                }
            }
        }
    }

    pub fn named(&mut self, name: &str) -> Value {
        if let Some(value) = self.locals.get(name) {
            return value.clone();
        }
        let Some(definition) = self.scope.find(name).filter(|found| self.lookups < MAX_LOOKUPS && !is_import(found))
        else {
            return Value::unknown(name);
        };
        let key = (std::ptr::from_ref(definition), self.lookups);
        if let Some(value) = self.scope.values.borrow().get(&key) {
            return value.clone();
        }
        let locals = std::mem::take(&mut self.locals);
        self.lookups += 1;
        let value = self.value(definition);
        self.lookups -= 1;
        self.locals = locals;
        self.scope.values.borrow_mut().insert(key, value.clone());
        value
    }

    pub fn value(&mut self, node: &'a Node) -> Value {
        match node.kind {
            Kind::Number | Kind::Text | Kind::Constant => return Value::literal(&node.text),
            Kind::Name => return self.named(&node.text),
            Kind::Call
                if among(node.name(), "unwrap clone")
                    && node.rest().is_empty()
                    && node.child(0).kind == Kind::Member =>
            {
                return self.value(node.child(0).child(0));
            }
            // A label says nothing of what is checked.
            Kind::Pair
                if node.child(1).kind == Kind::Text && among(&node.child(0).text, "desc description msg reason") =>
            {
                return Value::default();
            }
            Kind::Pair if node.child(0).kind == Kind::Name => {
                let value = self.value(node.child(1));
                return Value { rows: value.rows.clone(), ..Value::joined(&node.child(0).text, [value]) };
            }
            _ => {}
        }
        let parts: Vec<Value> = node.children.iter().map(|child| self.value(child)).collect();
        if let Some(number) = arithmetic(node, &parts) {
            return Value::literal(&number.to_string());
        }
        let (truth, presumed, rows) = (truth::of(node, &parts), truth::presumed(node, &parts), rows(node, &parts));
        let text = if node.kind == Kind::Function || node.template().is_some() { "" } else { &node.text };
        let mut value = Value { truth, presumed, rows, ..Value::joined((node.kind, text), parts) };
        match node.kind {
            Kind::Member | Kind::Binary if value.names.len() < MAX_WORDS => value.names.push(text.into()),
            Kind::Other if among(text, "typeof : [:] ..") => value.names.push(text.into()),
            Kind::Call if value.calls.len() < MAX_WORDS => value.calls.push(node.name().into()),
            _ => {}
        }
        value
    }
}

/// `60 * 60` is `3600`.
fn arithmetic(node: &Node, parts: &[Value]) -> Option<f64> {
    let is_number = |side: &Node| matches!(side.kind, Kind::Number | Kind::Binary);
    let number = |side: &Value| match (&side.literals[..], &side.names[..]) {
        ([only], []) => only.parse::<f64>().ok(),
        _ => None,
    };
    let (Kind::Binary, [left, right], true) = (node.kind, parts, node.children.iter().all(is_number)) else {
        return None;
    };
    let (left, right) = (number(left)?, number(right)?);
    match node.text.as_str() {
        "+" => Some(left + right),
        "-" => Some(left - right),
        "*" => Some(left * right),
        "/" => Some(left / right),
        _ => None,
    }
}

fn rows(node: &Node, parts: &[Value]) -> Option<Arc<[(u32, Value)]>> {
    let listed = |from: usize| {
        node.children.iter().zip(parts).skip(from).map(|(row, value)| (row.line, unlabelled(row, value))).collect()
    };
    match node.kind {
        Kind::List => Some(listed(0)),
        Kind::Call if among(node.name(), "of asList Diff") => Some(listed(1)),
        Kind::Member if among(&node.text, ITERATORS) => parts.first()?.rows.clone(),
        Kind::Call if among(node.name(), ITERATORS) => parts.iter().find_map(|part| part.rows.clone()),
        // A function that only hands back a table.
        Kind::Call if parts.len() == 1 => parts[0].rows.clone(),
        Kind::Function | Kind::Block | Kind::Leave => parts.last()?.rows.clone(),
        _ => None,
    }
}

/// A row without the description that many tables give it.
fn unlabelled(row: &Node, value: &Value) -> Value {
    let cells = if row.kind == Kind::Call { row.rest() } else { &row.children };
    let keyed = cells.iter().find(|cell| cell.kind == Kind::Pair && among(&cell.child(0).text, LABELS));
    let leading = cells.first().filter(|first| cells.len() > 2 && first.kind == Kind::Text && first.text.contains(' '));
    let mut value = value.clone();
    if let Some(label) = keyed.map(|pair| pair.child(1)).or(leading) {
        value.literals.retain(|literal| **literal != label.text);
    }
    value
}
