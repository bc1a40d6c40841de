//! Reads the arguments of a Rust macro as expressions. The grammar leaves them as bare tokens, and
//! every assertion is a macro.

use super::lower::{Lowering, MAX_DEPTH, Raw, make, negative};
use super::{EMPTY, Kind, Node};

/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 6] =
    [&["=", ":"], &["||"], &["&&"], &["==", "!=", "<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"]];

/// A macro's name ends in `!`, which keeps it apart from a function's.
pub fn invocation(mut name: Node, arguments: Vec<Node>, raw: Raw) -> Node {
    if name.name() == "vec" {
        return make(Kind::List, raw, "", arguments);
    }
    name.text.push('!');
    let line = name.line;
    Node { line, ..make(Kind::Call, raw, "", std::iter::once(name).chain(arguments).collect()) }
}

/// What stands between the brackets of `tree`, split at commas and semicolons.
pub fn arguments(cx: &mut Lowering, tree: Raw) -> Vec<Node> {
    if cx.depth >= MAX_DEPTH {
        return vec![cx.opaque(tree)];
    }
    let tokens: Vec<Raw> = tree.children(&mut tree.walk()).filter(|token| !token.is_extra()).collect();
    let inside = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
    let pieces = inside.split(|token| matches!(token.kind(), "," | ";")).filter(|piece| !piece.is_empty());
    pieces.map(|piece| expression(cx, piece)).collect()
}

fn expression(cx: &mut Lowering, tokens: &[Raw]) -> Node {
    let Some(&first) = tokens.first() else { return EMPTY.clone() };
    cx.depth += 1;
    let has_generics = tokens.windows(2).any(|pair| pair[0].kind() == "::" && pair[1].kind() == "<");
    let position = |operators: &&[&str]| {
        let splits = |kind: &str| operators.contains(&kind) && !(has_generics && matches!(kind, "<" | ">"));
        (1..tokens.len()).find(|&at| splits(tokens[at].kind()) && tokens[at - 1].is_named())
    };
    let node = match (OPERATORS.iter().find_map(position), first.kind()) {
        _ if cx.depth >= MAX_DEPTH => make(Kind::Other, first, "", tokens.iter().map(|t| cx.opaque(*t)).collect()),
        (_, "let" | "&" | "mutable_specifier") => expression(cx, &tokens[1..]),
        (Some(at), _) => {
            let sides = vec![expression(cx, &tokens[..at]), expression(cx, &tokens[at + 1..])];
            match tokens[at].kind() {
                "=" => make(Kind::Assign, first, "", sides),
                ":" => make(Kind::Pair, first, "", sides),
                operator => cx.binary(first, operator, sides),
            }
        }
        (_, "*") => expression(cx, &tokens[1..]),
        (_, "!") => make(Kind::Not, first, "", vec![expression(cx, &tokens[1..])]),
        (_, "-") if tokens.len() == 2 && tokens[1].kind().ends_with("_literal") => negative(cx.node(tokens[1])),
        _ => postfix(cx, tokens),
    };
    cx.depth -= 1;
    node
}

/// A run of values, members and calls.
fn postfix(cx: &mut Lowering, tokens: &[Raw]) -> Node {
    let (mut values, mut rest, depth) = (Vec::<Node>::new(), tokens, cx.depth);
    while let [token, after @ ..] = rest {
        let next = after.first().copied();
        // Each link of a chain nests the links before it.
        cx.depth += 1;
        let subject = if cx.depth < MAX_DEPTH { values.pop() } else { None };
        let opener = token.child(0).filter(|_| token.kind() == "token_tree").map(|bracket| bracket.kind());
        rest = after;
        let value = match (subject, token.kind(), next) {
            (Some(object), "." | "::", Some(name)) if name.kind() != "token_tree" => {
                rest = &after[1..];
                make(Kind::Member, tokens[0], cx.text(name), vec![object])
            }
            (Some(name), "!", Some(tree)) if tree.kind() == "token_tree" => {
                rest = &after[1..];
                invocation(name, arguments(cx, tree), tree)
            }
            (Some(callee), ..) if matches!(opener, Some("(" | "[")) && callee.kind != Kind::Other => {
                let kind = if opener == Some("(") { Kind::Call } else { Kind::Index };
                make(kind, tokens[0], "", std::iter::once(callee).chain(arguments(cx, *token)).collect())
            }
            (earlier, ..) => {
                values.extend(earlier);
                cx.depth = depth + 1;
                primary(cx, *token, opener)
            }
        };
        values.push(value);
    }
    cx.depth = depth;
    if values.len() == 1 { values.remove(0) } else { make(Kind::Other, tokens[0], "", values) }
}

fn primary(cx: &mut Lowering, token: Raw, opener: Option<&str>) -> Node {
    let Some(opener) = opener else {
        return if token.is_named() { cx.node(token) } else { cx.leaf(Kind::Other, token) };
    };
    let mut inside = arguments(cx, token);
    match opener {
        "(" if inside.len() == 1 => inside.remove(0),
        "{" => make(Kind::Block, token, "", inside),
        _ => make(Kind::List, token, "", inside),
    }
}
