//! What is particular to Rust's grammar.

use super::lower::{Lowering, Raw, make, marked, parts};
use super::{EMPTY, Kind, Node, macros};

pub fn lower(cx: &mut Lowering, raw: Raw, kind: &str) -> Option<Node> {
    Some(match kind {
        "integer_literal" | "float_literal" => cx.leaf(Kind::Number, raw),
        "char_literal" => cx.leaf(Kind::Text, raw),
        "boolean_literal" => cx.leaf(Kind::Constant, raw),
        "identifier" if cx.text(raw) == "None" => make(Kind::Constant, raw, "null", Vec::new()),
        "source_file" | "declaration_list" | "block" => block(cx, raw),
        "field_expression" => cx.member(raw, "value", "field"),
        "scoped_identifier" | "scoped_type_identifier" => cx.member(raw, "path", "name"),
        "index_expression" => cx.all(Kind::Index, raw),
        "array_expression" | "tuple_expression" | "tuple_pattern" | "slice_pattern" | "field_initializer_list" => {
            cx.all(Kind::List, raw)
        }
        "struct_expression" => make(Kind::Call, raw, "", vec![cx.field(raw, "name"), cx.field(raw, "body")]),
        "tuple_struct_pattern" => cx.all(Kind::Call, raw),
        "field_initializer" => cx.fields(Kind::Pair, raw, "", &["field", "value"]),
        "reference_expression" => cx.field(raw, "value"),
        "generic_function"
        | "generic_type"
        | "await_expression"
        | "type_cast_expression"
        | "attribute_item"
        | "inner_attribute_item" => cx.inner(raw),
        "let_declaration" => {
            let binding = cx.fields(Kind::Assign, raw, "", &["pattern", "value"]);
            let Some(otherwise) = raw.child_by_field_name("alternative") else { return Some(binding) };
            let unmatched = cx.fields(Kind::Binary, raw, "!=", &["value", "pattern"]);
            make(Kind::Block, raw, "", vec![make(Kind::If, raw, "", vec![unmatched, cx.node(otherwise)]), binding])
        }
        "let_condition" => cx.fields(Kind::Binary, raw, "==", &["value", "pattern"]),
        "match_expression" => cx.switch(raw, "value"),
        "match_arm" => {
            let patterns = cx.each(&parts(raw.child_by_field_name("pattern")?));
            let mut arm = cx.case(raw, patterns, &[raw.child_by_field_name("value")?]);
            // What marks an arm is put on its body.
            let marks: Vec<Raw> = parts(raw).into_iter().filter(|part| part.kind() == "attribute_item").collect();
            let body = arm.children.pop()?;
            arm.children.push(marked(raw, cx.each(&marks), body));
            arm
        }
        "for_expression" => cx.fields(Kind::Loop, raw, "", &["pattern", "value", "body"]),
        "function_item" | "closure_expression" => cx.function(raw),
        "macro_definition" => {
            let bodies = parts(raw).into_iter().filter_map(|rule| rule.child_by_field_name("right"));
            let body = make(Kind::Block, raw, "", bodies.flat_map(|body| macros::arguments(cx, body)).collect());
            make(Kind::Function, raw, &format!("{}!", cx.field_text(raw, "name")), vec![EMPTY.clone(), body])
        }
        "mod_item" | "trait_item" | "struct_item" | "enum_item" => cx.group(raw, "bounds"),
        "impl_item" => {
            let owner = cx.field(raw, "type");
            make(Kind::Group, raw, owner.name(), vec![cx.field(raw, "trait"), cx.field(raw, "body")])
        }
        "macro_invocation" => {
            let name = cx.field(raw, "macro");
            macros::invocation(name, macros::arguments(cx, *parts(raw).last()?), raw)
        }
        "attribute" => {
            let mut children = vec![cx.inner(raw)];
            children.extend(
                raw.child_by_field_name("arguments").map(|tokens| macros::arguments(cx, tokens)).unwrap_or_default(),
            );
            make(Kind::Call, raw, "", children)
        }
        _ => return None,
    })
}

/// Attributes are siblings of what they mark, and are joined to it here.
fn block(cx: &mut Lowering, raw: Raw) -> Node {
    let (mut items, mut marks) = (Vec::new(), Vec::new());
    for part in parts(raw) {
        let node = cx.node(part);
        match part.kind() {
            "attribute_item" => marks.push(node),
            "inner_attribute_item" => items.push(marked(part, vec![node], EMPTY.clone())),
            "empty_statement" => {}
            _ => items.push(marked(part, std::mem::take(&mut marks), node)),
        }
    }
    make(Kind::Block, raw, "", items)
}
