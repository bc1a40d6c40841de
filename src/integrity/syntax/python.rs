//! What is particular to Python's grammar.

use super::lower::{Lowering, MAX_DEPTH, Raw, make, marked, parts};
use super::{EMPTY, Kind, Node};

pub fn lower(cx: &mut Lowering, raw: Raw, kind: &str) -> Option<Node> {
    Some(match kind {
        "integer" | "float" => cx.leaf(Kind::Number, raw),
        "string" if parts(raw).iter().any(|part| part.kind() == "interpolation") => cx.all(Kind::Other, raw),
        "string_content" | "format_specifier" | "type_conversion" => {
            Node { kind: Kind::Text, ..cx.leaf(Kind::Other, raw) }
        }
        "string_start" | "string_end" | "pass_statement" => EMPTY.clone(),
        "concatenated_string" => {
            let pieces = cx.all(Kind::Other, raw);
            if !pieces.children.iter().all(Node::is_literal) {
                return Some(pieces);
            }
            make(Kind::Text, raw, &pieces.children.iter().map(|piece| &*piece.text).collect::<String>(), Vec::new())
        }
        // A docstring is a comment.
        "block" | "module" => {
            let mut block = cx.all(Kind::Block, raw);
            block.children.retain(|statement| statement.kind != Kind::Text);
            block
        }
        "attribute" => cx.member(raw, "object", "attribute"),
        "subscript" => cx.all(Kind::Index, raw),
        "list" | "tuple" | "set" | "dictionary" | "expression_list" | "pattern_list" | "tuple_pattern"
        | "list_pattern" | "union_pattern" => cx.all(Kind::List, raw),
        "keyword_argument" => cx.fields(Kind::Pair, raw, "", &["name", "value"]),
        "await" | "decorator" | "case_pattern" | "as_pattern" | "with_item" => cx.inner(raw),
        "comparison_operator" => {
            let operands = cx.each(&parts(raw));
            let operator = raw.child_by_field_name("operators").map_or("", |token| token.kind());
            cx.binary(raw, operator, operands)
        }
        "conditional_expression" => {
            let mut choice = cx.all(Kind::If, raw);
            if choice.children.len() > 1 {
                choice.children.swap(0, 1);
            }
            choice
        }
        "if_statement" => if_chain(cx, raw),
        "match_statement" => cx.switch(raw, "subject"),
        "case_clause" => {
            let parts = parts(raw);
            let (body, patterns) = parts.split_last()?;
            let mut patterns = cx.each(patterns);
            // `case 7, 4:` is one pattern.
            if raw.child_by_field_name("guard").is_none() && patterns.len() > 1 {
                patterns = vec![make(Kind::List, raw, "", patterns)];
            }
            cx.case(raw, patterns, &[*body])
        }
        "for_statement" => cx.fields(Kind::Loop, raw, "", &["left", "right", "body"]),
        "except_clause" => {
            let parts = parts(raw);
            let (body, caught) = parts.split_last()?;
            let caught = make(Kind::List, raw, "", cx.each(caught));
            make(Kind::Catch, raw, "", vec![caught, cx.node(*body)])
        }
        "with_statement" => with(cx, raw),
        "function_definition" | "lambda" => cx.function(raw),
        "class_definition" => cx.group(raw, "superclasses"),
        "decorated_definition" => {
            let mut marks = cx.each(&parts(raw));
            let item = marks.pop()?;
            marked(raw, marks, item)
        }
        _ => return None,
    })
}

/// Each `elif` nests in the `else` of the one before, as far as the limit on depth allows.
fn if_chain(cx: &mut Lowering, raw: Raw) -> Node {
    let mut links = vec![raw];
    links.extend(raw.children_by_field_name("alternative", &mut raw.walk()));
    let nests = cx.depth + links.len() < MAX_DEPTH;
    let added_depth = if nests { links.len() - 1 } else { 0 };
    cx.depth += added_depth;
    let lower_link = |link: Raw| match link.kind() {
        "else_clause" => cx.node(link),
        _ => cx.fields(Kind::If, link, "", &["condition", "consequence"]),
    };
    let links: Vec<Node> = links.into_iter().map(lower_link).collect();
    cx.depth -= added_depth;
    if !nests {
        return make(Kind::Block, raw, "", links);
    }
    let nest = |otherwise: Node, mut link: Node| {
        link.children.push(otherwise);
        link
    };
    links.into_iter().rev().reduce(nest).unwrap_or_else(|| EMPTY.clone())
}

/// `with raises(E): body` becomes `raises(E, lambda: body)`, as the other languages write it.
fn with(cx: &mut Lowering, raw: Raw) -> Node {
    let mut managers = cx.each(&raw.named_child(0).map(parts).unwrap_or_default());
    let body = cx.field(raw, "body");
    match managers.last_mut() {
        Some(call) if call.kind == Kind::Call => {
            call.children.push(make(Kind::Function, raw, "", vec![EMPTY.clone(), body]));
        }
        _ => managers.push(body),
    }
    make(Kind::Block, raw, "", managers)
}
