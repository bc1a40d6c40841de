//! Lowers a tree-sitter tree: the node kinds that the grammars share, and the tools for those they do not.

use super::{EMPTY, Kind, Language, Node, Parsed, go, java, javascript, python, rust};

pub type Raw<'t> = tree_sitter::Node<'t>;

/// Code nested deeper is kept as its text. This bounds every recursion over the lowered tree.
pub const MAX_DEPTH: usize = 120;

pub struct Lowering<'s> {
    source: &'s str,
    language: Language,
    pub depth: usize,
    /// The file uses JUnit 3 or 4, whose assertions take their message first.
    pub has_leading_messages: bool,
}

pub fn file(root: Raw, source: &str, language: Language) -> Parsed {
    let has_leading_messages =
        language == Language::Java && ["org.junit.Assert", "junit.framework."].iter().any(|name| source.contains(name));
    let mut lowering = Lowering { source, language, depth: 0, has_leading_messages };
    let comments = comments(root, source, language);
    let mut lowered = lowering.node(root);
    lowered.kind = Kind::Block;
    Parsed { language, root: lowered, comments }
}

/// Found by their openers, which is far cheaper than visiting every token.
fn comments(root: Raw, source: &str, language: Language) -> Vec<(u32, String)> {
    let opener = if language == Language::Python { b'#' } else { b'/' };
    let (mut found, mut resume) = (Vec::new(), 0);
    for at in memchr::memchr_iter(opener, source.as_bytes()) {
        if at < resume || opener == b'/' && !matches!(source.as_bytes().get(at + 1), Some(b'/' | b'*')) {
            continue;
        }
        let Some(node) = root.named_descendant_for_byte_range(at, at + 1) else { continue };
        if node.kind().ends_with("comment") {
            found.push((line_of(node), source.get(node.byte_range()).unwrap_or_default().trim_end().to_owned()));
            resume = node.end_byte();
        }
    }
    found
}

fn line_of(raw: Raw) -> u32 {
    raw.start_position().row as u32 + 1
}

pub fn make(kind: Kind, raw: Raw, text: &str, children: Vec<Node>) -> Node {
    Node { kind, text: text.to_owned(), line: line_of(raw), last_line: raw.end_position().row as u32 + 1, children }
}

/// The named children, without comments.
pub fn parts(raw: Raw) -> Vec<Raw> {
    raw.named_children(&mut raw.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// `item` with its marks, if it has any.
pub fn marked(raw: Raw, marks: Vec<Node>, item: Node) -> Node {
    let Some(line) = marks.first().map(|mark| mark.line) else { return item };
    Node { line, ..make(Kind::Marked, raw, "", vec![make(Kind::List, raw, "", marks), item]) }
}

/// One spelling for a number in any language: `1_000u32`, `1000L` and `1000.0` are `1000`.
fn number(written: &str) -> String {
    let plain = written.replace('_', "").to_ascii_lowercase();
    if let Some(value) = plain.strip_prefix("0x").and_then(|digits| u128::from_str_radix(digits, 16).ok()) {
        return value.to_string();
    }
    let digits = plain.split(['u', 'i', 'f', 'l', 'd', 'n']).next().unwrap_or_default();
    let value = digits.parse::<f64>().ok().filter(|_| digits.contains(['.', 'e']));
    value.map_or_else(|| digits.to_owned(), |value| value.to_string())
}

/// A string's contents, the same whichever quotes and line ends it was written with.
fn contents(written: &str) -> String {
    let quoted = written.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_matches('#');
    let is_triple = quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let width = if is_triple { 3 } else { 1 };
    let inner = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or_default();
    if !inner.contains(['\\', '\r']) {
        return inner.to_owned();
    }
    let escapes =
        [("\r\n", "\n"), ("\\\n", ""), ("\\\"", "\""), ("\\'", "'"), ("\\n", "\n"), ("\\t", "\t"), ("\\\\", "\\")];
    escapes.iter().fold(inner.to_owned(), |text, (escape, plain)| text.replace(escape, plain))
}

pub fn negative(operand: Node) -> Node {
    Node { text: format!("-{}", operand.text), ..operand }
}

impl<'s> Lowering<'s> {
    pub fn text(&self, raw: Raw) -> &'s str {
        self.source.get(raw.byte_range()).unwrap_or_default()
    }

    pub fn field_text(&self, raw: Raw, field: &str) -> &'s str {
        raw.child_by_field_name(field).map_or("", |child| self.text(child))
    }

    pub fn opaque(&self, raw: Raw) -> Node {
        make(Kind::Other, raw, &self.text(raw).split_whitespace().collect::<String>(), Vec::new())
    }

    pub fn node(&mut self, raw: Raw) -> Node {
        if self.depth >= MAX_DEPTH {
            return self.opaque(raw);
        }
        self.depth += 1;
        let kind = raw.kind();
        let own = match self.language {
            Language::Python => python::lower(self, raw, kind),
            Language::TypeScript | Language::Tsx => javascript::lower(self, raw, kind),
            Language::Rust => rust::lower(self, raw, kind),
            Language::Go => go::lower(self, raw, kind),
            Language::Java => java::lower(self, raw, kind),
        };
        let node = own.unwrap_or_else(|| self.shared(raw, kind));
        self.depth -= 1;
        node
    }

    pub fn field(&mut self, raw: Raw, field: &str) -> Node {
        raw.child_by_field_name(field).map_or_else(|| EMPTY.clone(), |child| self.node(child))
    }

    pub fn fields(&mut self, kind: Kind, raw: Raw, text: &str, fields: &[&str]) -> Node {
        make(kind, raw, text, fields.iter().map(|field| self.field(raw, field)).collect())
    }

    pub fn each(&mut self, raws: &[Raw]) -> Vec<Node> {
        raws.iter().map(|raw| self.node(*raw)).collect()
    }

    pub fn all(&mut self, kind: Kind, raw: Raw) -> Node {
        make(kind, raw, "", self.each(&parts(raw)))
    }

    /// The first part, in place of its wrapper.
    pub fn inner(&mut self, raw: Raw) -> Node {
        parts(raw).first().map_or_else(|| EMPTY.clone(), |part| self.node(*part))
    }

    pub fn leaf(&self, kind: Kind, raw: Raw) -> Node {
        let text = match kind {
            Kind::Number => number(self.text(raw)),
            Kind::Text => contents(self.text(raw)),
            _ => self.text(raw).to_owned(),
        };
        Node { text, ..make(kind, raw, "", Vec::new()) }
    }

    pub fn member(&mut self, raw: Raw, object: &str, name: &str) -> Node {
        self.fields(Kind::Member, raw, self.field_text(raw, name), &[object])
    }

    pub fn call(&mut self, raw: Raw, callee: Node) -> Node {
        let mut children = vec![callee];
        match raw.child_by_field_name("arguments") {
            Some(list) if matches!(list.kind(), "arguments" | "argument_list") => {
                children.extend(self.each(&parts(list)))
            }
            Some(only) => children.push(self.node(only)),
            None => {}
        }
        let call = make(Kind::Call, raw, "", children);
        if self.has_leading_messages { java::without_message(call) } else { call }
    }

    /// Of each parameter, only the name and the default value are kept.
    pub fn function(&mut self, raw: Raw) -> Node {
        let (mut names, mut defaults) = (Vec::new(), Vec::new());
        let list = raw.child_by_field_name("parameters").or_else(|| raw.child_by_field_name("parameter"));
        let parameters = list.map(|list| if list.kind() == "identifier" { vec![list] } else { parts(list) });
        for parameter in parameters.unwrap_or_default() {
            defaults.extend(parameter.child_by_field_name("value").map(|value| self.node(value)));
            let before = names.len();
            names.extend(
                parameter.children_by_field_name("name", &mut parameter.walk()).map(|n| self.leaf(Kind::Name, n)),
            );
            if names.len() == before {
                let pattern = parameter.child_by_field_name("pattern").or_else(|| parameter.named_child(0));
                names.push(self.node(pattern.unwrap_or(parameter)));
            }
        }
        let mut children = vec![make(Kind::List, raw, "", names), self.field(raw, "body")];
        children.append(&mut defaults);
        make(Kind::Function, raw, self.field_text(raw, "name"), children)
    }

    pub fn group(&mut self, raw: Raw, bases: &str) -> Node {
        let bases = raw.child_by_field_name(bases).map_or_else(|| EMPTY.clone(), |bases| self.all(Kind::List, bases));
        make(Kind::Group, raw, self.field_text(raw, "name"), vec![bases, self.field(raw, "body")])
    }

    pub fn binary(&self, raw: Raw, operator: &str, sides: Vec<Node>) -> Node {
        let operator = match operator {
            "===" | "is" => "==",
            "!==" | "is not" => "!=",
            "and" => "&&",
            "or" => "||",
            "not in" => return make(Kind::Not, raw, "", vec![make(Kind::Binary, raw, "in", sides)]),
            other => other,
        };
        make(Kind::Binary, raw, operator, sides)
    }

    pub fn case(&mut self, raw: Raw, patterns: Vec<Node>, body: &[Raw]) -> Node {
        let body = make(Kind::Block, raw, "", self.each(body));
        make(Kind::Case, raw, "", vec![make(Kind::List, raw, "", patterns), body])
    }

    /// A switch on the field `subject`, with its cases in the field `body`.
    pub fn switch(&mut self, raw: Raw, subject: &str) -> Node {
        let mut children = vec![self.field(raw, subject)];
        children.extend(self.each(&raw.child_by_field_name("body").map(parts).unwrap_or_default()));
        make(Kind::Switch, raw, "", children)
    }

    /// A loop that runs over no collection.
    pub fn plain_loop(&mut self, raw: Raw) -> Node {
        let body = raw.child_by_field_name("body");
        let header: Vec<Raw> = parts(raw).into_iter().filter(|part| Some(*part) != body).collect();
        let header = make(Kind::Other, raw, "", self.each(&header));
        make(Kind::Loop, raw, "", vec![EMPTY.clone(), header, self.field(raw, "body")])
    }

    fn unary(&mut self, raw: Raw) -> Node {
        let operator = raw.child(0).map_or("", |token| token.kind());
        let operand = self.inner(raw);
        match operator {
            "!" | "not" => make(Kind::Not, raw, "", vec![operand]),
            "-" if operand.kind == Kind::Number => negative(operand),
            "&" | "*" => operand,
            _ => make(Kind::Other, raw, operator, vec![operand]),
        }
    }

    fn shared(&mut self, raw: Raw, kind: &str) -> Node {
        match kind {
            "true" | "false" => make(Kind::Constant, raw, kind, Vec::new()),
            "none" | "nil" | "null" | "null_literal" | "undefined" => make(Kind::Constant, raw, "null", Vec::new()),
            "self" | "this" => make(Kind::Name, raw, "self", Vec::new()),
            "string" | "string_literal" | "raw_string_literal" => self.leaf(Kind::Text, raw),
            "block" | "statement_block" | "class_body" | "module" | "program" | "source_file" => {
                self.all(Kind::Block, raw)
            }
            "expression_statement" | "parenthesized_expression" | "else_clause" => self.inner(raw),
            "call" | "call_expression" => {
                let callee = self.field(raw, "function");
                self.call(raw, callee)
            }
            "binary_expression" | "binary_operator" | "boolean_operator" => {
                let sides = vec![self.field(raw, "left"), self.field(raw, "right")];
                self.binary(raw, self.field_text(raw, "operator"), sides)
            }
            "unary_expression" | "unary_operator" | "not_operator" => self.unary(raw),
            "assignment"
            | "assignment_expression"
            | "assignment_statement"
            | "short_var_declaration"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr" => self.fields(
                Kind::Assign,
                raw,
                self.field_text(raw, "operator").trim_end_matches('='),
                &["left", "right"],
            ),
            "update_expression" | "inc_statement" | "dec_statement" => {
                let step = make(Kind::Number, raw, if self.text(raw).contains("++") { "1" } else { "-1" }, Vec::new());
                make(Kind::Assign, raw, "+", vec![self.inner(raw), step])
            }
            "variable_declarator"
            | "const_item"
            | "static_item"
            | "const_spec"
            | "var_spec"
            | "public_field_definition" => self.fields(Kind::Assign, raw, "", &["name", "value"]),
            "pair" | "element_value_pair" => self.fields(Kind::Pair, raw, "", &["key", "value"]),
            "if_statement" | "if_expression" | "ternary_expression" => {
                self.fields(Kind::If, raw, "", &["condition", "consequence", "alternative"])
            }
            "for_statement" | "while_statement" | "while_expression" | "loop_expression" => self.plain_loop(raw),
            "try_statement" => self.all(Kind::Try, raw),
            "return_statement"
            | "return_expression"
            | "continue_statement"
            | "continue_expression"
            | "break_statement"
            | "break_expression" => {
                make(Kind::Leave, raw, kind.split('_').next().unwrap_or_default(), vec![self.inner(raw)])
            }
            "throw_statement" | "raise_statement" => self.all(Kind::Throw, raw),
            "assert_statement" => {
                let mut call = self.all(Kind::Call, raw);
                call.children.insert(0, make(Kind::Name, raw, "assert", Vec::new()));
                call
            }
            "import_statement" | "import_from_statement" | "import_declaration" | "use_declaration" => {
                self.all(Kind::Import, raw)
            }
            _ if kind.ends_with("identifier") => self.leaf(Kind::Name, raw),
            _ if raw.child_count() == 0 => self.leaf(Kind::Other, raw),
            _ => {
                let mut cursor = raw.walk();
                let tokens = raw.children(&mut cursor).filter(|child| !child.is_named()).map(|token| token.kind());
                let text: String = tokens.filter(|token| !matches!(*token, "," | ";" | "(" | ")")).collect();
                Node { text, ..self.all(Kind::Other, raw) }
            }
        }
    }
}
