//! What is particular to Java's grammar.

use super::lower::{Lowering, Raw, make, marked, parts};
use super::{Kind, Node};

pub fn lower(cx: &mut Lowering, raw: Raw, kind: &str) -> Option<Node> {
    Some(match kind {
        "decimal_integer_literal" | "hex_integer_literal" | "decimal_floating_point_literal" => {
            cx.leaf(Kind::Number, raw)
        }
        "character_literal" => cx.leaf(Kind::Text, raw),
        "field_access" => cx.member(raw, "object", "field"),
        "scoped_identifier" => cx.member(raw, "scope", "name"),
        "instanceof_expression" => cx.fields(Kind::Binary, raw, "instanceof", &["left", "right"]),
        "array_access" => cx.fields(Kind::Index, raw, "", &["array", "index"]),
        "method_invocation" => {
            let has_object = raw.child_by_field_name("object").is_some();
            let callee = if has_object { cx.member(raw, "object", "name") } else { cx.field(raw, "name") };
            cx.call(raw, callee)
        }
        "object_creation_expression" => {
            let class = cx.field(raw, "type");
            let mut call = cx.call(raw, class);
            call.children
                .extend(parts(raw).last().filter(|part| part.kind() == "class_body").map(|body| cx.node(*body)));
            call
        }
        "marker_annotation" => cx.field(raw, "name"),
        "annotation" => {
            let mut children = vec![cx.field(raw, "name")];
            children.extend(cx.each(&parts(raw.child_by_field_name("arguments")?)));
            make(Kind::Call, raw, "", children)
        }
        "array_initializer" | "element_value_array_initializer" => cx.all(Kind::List, raw),
        "array_creation_expression" => cx.node(raw.child_by_field_name("value")?),
        "generic_type" | "class_literal" => cx.inner(raw),
        "local_variable_declaration" | "field_declaration" => {
            let declarators: Vec<Raw> = raw.children_by_field_name("declarator", &mut raw.walk()).collect();
            make(Kind::Block, raw, "", cx.each(&declarators))
        }
        "constructor_body" | "interface_body" | "enum_body" | "enum_body_declarations" => cx.all(Kind::Block, raw),
        "switch_expression" => cx.switch(raw, "condition"),
        "switch_block_statement_group" | "switch_rule" => {
            let (labels, body): (Vec<Raw>, Vec<Raw>) =
                parts(raw).into_iter().partition(|part| part.kind() == "switch_label");
            let patterns = labels.into_iter().flat_map(|label| cx.each(&parts(label))).collect();
            cx.case(raw, patterns, &body)
        }
        "enhanced_for_statement" => cx.fields(Kind::Loop, raw, "", &["name", "value", "body"]),
        "catch_clause" => cx.all(Kind::Catch, raw),
        "try_with_resources_statement" => {
            let mut own = cx.each(&parts(raw)).into_iter();
            make(Kind::Block, raw, "", vec![own.next()?, make(Kind::Try, raw, "", own.collect())])
        }
        "lambda_expression" => cx.function(raw),
        "method_declaration" | "constructor_declaration" => {
            let method = cx.function(raw);
            with_modifiers(cx, raw, method)
        }
        "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration" => {
            let mut class = cx.group(raw, "superclass");
            let interfaces = raw.child_by_field_name("interfaces").and_then(|clause| clause.named_child(0));
            class.children[0].children.extend(cx.each(&interfaces.map(parts).unwrap_or_default()));
            with_modifiers(cx, raw, class)
        }
        "package_declaration" => cx.all(Kind::Import, raw),
        _ => return None,
    })
}

/// Annotations, and the keywords that hide a test from JUnit.
fn with_modifiers(cx: &mut Lowering, raw: Raw, item: Node) -> Node {
    let Some(modifiers) = raw.child(0).filter(|first| first.kind() == "modifiers") else { return item };
    let mut marks = Vec::new();
    for modifier in modifiers.children(&mut modifiers.walk()) {
        match modifier.kind() {
            "annotation" | "marker_annotation" => marks.push(cx.node(modifier)),
            "private" | "static" | "abstract" => marks.push(cx.leaf(Kind::Name, modifier)),
            _ => {}
        }
    }
    marked(raw, marks, item)
}

/// A JUnit 4 assertion without the message that may come before its operands.
pub fn without_message(mut call: Node) -> Node {
    let operands = match call.name() {
        "assertTrue" | "assertFalse" | "assertNull" | "assertNotNull" => 1,
        "assertSame" | "assertNotSame" | "assertThrows" => 2,
        // Without a message, a third argument is a margin.
        "assertEquals" | "assertNotEquals" | "assertArrayEquals" => {
            let first = call.child(1);
            let is_text = |part: &Node| part.kind == Kind::Text;
            let is_message = is_text(first) || first.kind == Kind::Binary && first.walk().any(is_text);
            if is_message { 2 } else { 3 }
        }
        _ => return call,
    };
    if call.rest().len() > operands {
        call.children.remove(1);
    }
    call
}
