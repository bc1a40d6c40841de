//! What is particular to Go's grammar.

use super::lower::{Lowering, Raw, make, parts};
use super::{EMPTY, Kind, Node};

pub fn lower(cx: &mut Lowering, raw: Raw, kind: &str) -> Option<Node> {
    Some(match kind {
        "int_literal" | "float_literal" => cx.leaf(Kind::Number, raw),
        "interpreted_string_literal" | "rune_literal" => cx.leaf(Kind::Text, raw),
        "selector_expression" => cx.member(raw, "operand", "field"),
        "index_expression" => cx.fields(Kind::Index, raw, "", &["operand", "index"]),
        "composite_literal" => {
            let type_name = cx.field_text(raw, "type").rsplit(['.', ']']).next().unwrap_or_default();
            let is_named = type_name.chars().all(char::is_alphanumeric);
            Node { text: if is_named { type_name.into() } else { String::new() }, ..cx.field(raw, "body") }
        }
        "expression_list" if raw.named_child_count() == 1 => cx.inner(raw),
        "literal_value" | "expression_list" => cx.all(Kind::List, raw),
        "keyed_element" => cx.all(Kind::Pair, raw),
        "literal_element" | "block" => cx.inner(raw),
        "statement_list" | "var_declaration" | "const_declaration" | "var_spec_list" => cx.all(Kind::Block, raw),
        "if_statement" => {
            let choice = cx.fields(Kind::If, raw, "", &["condition", "consequence", "alternative"]);
            after_initializer(cx, raw, choice)
        }
        "expression_switch_statement" => {
            let cases: Vec<Raw> = parts(raw).into_iter().filter(|part| part.kind().ends_with("_case")).collect();
            let mut children = vec![cx.field(raw, "value")];
            children.extend(cx.each(&cases));
            after_initializer(cx, raw, make(Kind::Switch, raw, "", children))
        }
        "expression_case" => {
            let own = parts(raw);
            let (patterns, body) = own.split_first()?;
            let patterns = cx.each(&parts(*patterns));
            cx.case(raw, patterns, body)
        }
        "default_case" => cx.case(raw, Vec::new(), &parts(raw)),
        "for_statement" => {
            let range = raw.named_child(0).filter(|clause| clause.kind() == "range_clause")?;
            make(Kind::Loop, raw, "", vec![cx.field(range, "left"), cx.field(range, "right"), cx.field(raw, "body")])
        }
        "function_declaration" | "func_literal" => cx.function(raw),
        // A method stands in a group named for its receiver's type, as in the other languages.
        "method_declaration" => {
            let receiver = cx.field_text(raw, "receiver").trim_matches(['(', ')']);
            let owner = receiver.split('[').next()?.rsplit([' ', '*']).next()?;
            make(Kind::Group, raw, owner, vec![EMPTY.clone(), cx.function(raw)])
        }
        "type_spec" => make(Kind::Group, raw, cx.field_text(raw, "name"), vec![EMPTY.clone(), cx.field(raw, "type")]),
        "type_declaration" => cx.all(Kind::Block, raw),
        "package_clause" => cx.all(Kind::Import, raw),
        _ => return None,
    })
}

fn after_initializer(cx: &mut Lowering, raw: Raw, statement: Node) -> Node {
    match raw.child_by_field_name("initializer") {
        Some(initializer) => make(Kind::Block, raw, "", vec![cx.node(initializer), statement]),
        None => statement,
    }
}
