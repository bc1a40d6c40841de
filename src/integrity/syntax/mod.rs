//! Source text to one small tree that is the same for every language, so each rule is written once.

mod go;
mod java;
mod javascript;
mod lower;
mod macros;
mod python;
mod rust;

use std::hash::{DefaultHasher, Hash, Hasher};

use super::paths;

/// Larger files are generated, and are not parsed.
pub const MAX_SOURCE_BYTES: usize = 2 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    TypeScript,
    /// Also reads JavaScript.
    Tsx,
    Rust,
    Go,
    Java,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match paths::extension(path) {
            "py" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "js" | "jsx" | "mjs" | "cjs" | "tsx" => Self::Tsx,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "java" => Self::Java,
            _ => return None,
        })
    }

    pub fn is_javascript(self) -> bool {
        matches!(self, Self::TypeScript | Self::Tsx)
    }

    pub fn grammar(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
        }
        .into()
    }
}

/// Each kind's comment gives its `text`, then its children.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A part that is absent.
    Empty,
    Name,
    /// Its value, without separators or suffix.
    Number,
    /// Its contents, without quotes.
    Text,
    /// `true`, `false` or `null`.
    Constant,
    /// The member's name; the object.
    Member,
    /// The callee, then the arguments. Also a macro, a constructor and an `assert` statement.
    Call,
    /// The object, the index.
    Index,
    /// The operator, as C spells it, or `in`; the two sides.
    Binary,
    Not,
    /// Any collection or record.
    List,
    /// The key, the value. Also a keyword argument.
    Pair,
    /// The operator of an update such as `+=`; the target, the value.
    Assign,
    /// The condition, then, else. Also a conditional expression.
    If,
    /// The subject, then the cases.
    Switch,
    /// A list of patterns, the body.
    Case,
    /// The variable, what it runs over, the body.
    Loop,
    /// The body, then the handlers.
    Try,
    /// What is caught, the body.
    Catch,
    /// `return`, `continue` or `break`; the value.
    Leave,
    Throw,
    /// Its name, if it has one; a list of parameters, the body, then any default values.
    Function,
    /// A class, module or `impl`: its name; a list of bases, the body.
    Group,
    /// A list of decorators, attributes or modifiers, and what they mark: nothing, when it is the block around.
    Marked,
    Block,
    Import,
    /// Its keywords and operators; its parts.
    Other,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub kind: Kind,
    pub text: String,
    pub line: u32,
    pub last_line: u32,
    pub children: Vec<Node>,
}

pub static EMPTY: Node = Node { kind: Kind::Empty, text: String::new(), line: 0, last_line: 0, children: Vec::new() };

pub struct Parsed {
    pub language: Language,
    pub root: Node,
    /// Each with the line that it starts on.
    pub comments: Vec<(u32, String)>,
}

pub fn parse(text: &str, language: Language) -> Option<Parsed> {
    if text.len() > MAX_SOURCE_BYTES {
        return None;
    }
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&language.grammar()).ok()?;
    Some(lower::file(parser.parse(text, None)?.root_node(), text, language))
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Lines are left out, so code hashes the same wherever it stands and however it is laid out.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kind, &self.text, &self.children).hash(state);
    }
}

impl Node {
    pub fn child(&self, index: usize) -> &Node {
        self.children.get(index).unwrap_or(&EMPTY)
    }

    /// The children after the first: a call's arguments, a switch's cases, a try's handlers.
    pub fn rest(&self) -> &[Node] {
        self.children.get(1..).unwrap_or_default()
    }

    pub fn is(&self, kind: Kind, text: &str) -> bool {
        self.kind == kind && self.text == text
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Text | Kind::Constant)
    }

    /// A template literal as it was written, with its `${…}`.
    pub fn template(&self) -> Option<&str> {
        self.text.strip_prefix('`').filter(|_| self.kind == Kind::Other)
    }

    /// The last name in `a.b.c` or `a.b.c(…)`.
    pub fn name(&self) -> &str {
        match self.kind {
            Kind::Name | Kind::Member | Kind::Function | Kind::Group => &self.text,
            Kind::Call | Kind::Pair => self.child(0).name(),
            _ => "",
        }
    }

    /// The links of `a.b(…).c`, from the whole down to `a`.
    pub fn chain(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |node| {
            matches!(node.kind, Kind::Member | Kind::Call | Kind::Index).then(|| node.child(0))
        })
    }

    /// The `a` of `a.b(…).c`.
    pub fn root(&self) -> &Node {
        self.chain().last().unwrap_or(self)
    }

    /// The value of the keyword argument or field `key`.
    pub fn keyword(&self, key: &str) -> Option<&Node> {
        self.children.iter().find(|pair| pair.kind == Kind::Pair && pair.child(0).text == key).map(|pair| pair.child(1))
    }

    /// This node and all below it, in the order of the source.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            stack.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// Whether any of the space-separated `names` is used here.
    pub fn mentions(&self, names: &str) -> bool {
        self.walk().any(|node| matches!(node.kind, Kind::Name | Kind::Member) && paths::among(&node.text, names))
    }

    /// An item's marks, and the item without them.
    pub fn unmarked(&self) -> (&[Node], &Node) {
        if self.kind == Kind::Marked { (&self.child(0).children, self.child(1)) } else { (&[], self) }
    }

    /// A block's statements; anything else is its own.
    pub fn statements(&self) -> &[Node] {
        if self.kind == Kind::Block { &self.children } else { std::slice::from_ref(self) }
    }
}
