//! What is particular to the TypeScript and TSX grammars.

use super::lower::{Lowering, Raw, make, parts};
use super::{EMPTY, Kind, Node};
use crate::integrity::paths::among;

pub fn lower(cx: &mut Lowering, raw: Raw, kind: &str) -> Option<Node> {
    Some(match kind {
        "number" => cx.leaf(Kind::Number, raw),
        "template_string" if parts(raw).iter().all(|part| part.kind() != "template_substitution") => {
            cx.leaf(Kind::Text, raw)
        }
        // Its text is a backquote, then the template as written.
        "template_string" => Node { text: format!("`{}", cx.leaf(Kind::Text, raw).text), ..cx.all(Kind::Other, raw) },
        "string_fragment" | "regex" => Node { kind: Kind::Text, ..cx.leaf(Kind::Other, raw) },
        "jsx_text" => Node { kind: Kind::Text, ..cx.opaque(raw) },
        "member_expression" => cx.member(raw, "object", "property"),
        "subscript_expression" => {
            let access = cx.fields(Kind::Index, raw, "", &["object", "index"]);
            match access.child(1) {
                key if key.kind == Kind::Text => make(Kind::Member, raw, &key.text, vec![access.child(0).clone()]),
                _ => access,
            }
        }
        "expression_statement" if raw.named_child(0).is_some_and(|only| only.kind() == "call_expression") => {
            let call = cx.inner(raw);
            let is_promise = |link: &Node| link.kind == Kind::Member && among(&link.text, "then resolves rejects");
            if call.chain().any(is_promise) { make(Kind::Other, raw, "unawaited", vec![call]) } else { call }
        }
        "new_expression" => {
            let class = cx.field(raw, "constructor");
            cx.call(raw, class)
        }
        "array" | "object" | "array_pattern" | "object_pattern" => cx.all(Kind::List, raw),
        "shorthand_property_identifier_pattern" => cx.leaf(Kind::Name, raw),
        "shorthand_property_identifier" => make(Kind::Pair, raw, "", vec![cx.leaf(Kind::Name, raw); 2]),
        "await_expression" | "as_expression" | "satisfies_expression" | "non_null_expression" => cx.inner(raw),
        "lexical_declaration" | "variable_declaration" if raw.named_child_count() == 1 => cx.inner(raw),
        "lexical_declaration" | "variable_declaration" => cx.all(Kind::Block, raw),
        "export_statement" => cx.node(raw.child_by_field_name("declaration")?),
        "switch_statement" => cx.switch(raw, "value"),
        "switch_case" => {
            let parts = parts(raw);
            let (pattern, body) = parts.split_first()?;
            let patterns = vec![cx.node(*pattern)];
            cx.case(raw, patterns, body)
        }
        "switch_default" => cx.case(raw, Vec::new(), &parts(raw)),
        "for_in_statement" => cx.fields(Kind::Loop, raw, "", &["left", "right", "body"]),
        "catch_clause" => make(Kind::Catch, raw, "", vec![EMPTY.clone(), cx.field(raw, "body")]),
        "function_declaration"
        | "function_expression"
        | "arrow_function"
        | "method_definition"
        | "generator_function"
        | "generator_function_declaration" => cx.function(raw),
        "class_declaration" | "abstract_class_declaration" | "class" => cx.group(raw, "heritage"),
        _ => return None,
    })
}
