//! Conditions whose outcome is settled before they run.

use super::value::Value;
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node};

/// Systems that tests are commonly run on, as the languages spell them.
const COMMON_SYSTEMS: &str = "linux linux2 darwin mac macos osx win win32 windows nt posix unix cpython";
/// Every Python that is still in use is this minor version or a later one.
const OLDEST_PYTHON: f64 = 9.0;

pub fn is_common_system(name: &str) -> bool {
    among(&name.to_ascii_lowercase(), COMMON_SYSTEMS)
}

/// What `!`, `&&` and `||` make of what is `known` of their operands.
fn combined(node: &Node, parts: &[Value], known: fn(&Value) -> Option<bool>) -> Option<bool> {
    match (node.kind, node.text.as_str(), parts) {
        (Kind::Not, _, [operand]) => known(operand).map(|truth| !truth),
        (Kind::Binary, operator @ ("&&" | "||"), [left, right]) => {
            let (decides, left, right) = (Some(operator == "||"), known(left), known(right));
            if left == decides || right == decides { decides } else { left.and(right) }
        }
        _ => None,
    }
}

/// The outcome on a common system with a living version of the language.
pub fn presumed(node: &Node, parts: &[Value]) -> Option<bool> {
    let (Kind::Binary, [left, right]) = (node.kind, parts) else { return combined(node, parts, |part| part.presumed) };
    match (node.text.as_str(), right.literals.as_slice()) {
        (operator @ ("==" | "!="), [system]) if left.uses("platform GOOS system") && left.literals.is_empty() => {
            (!is_common_system(system)).then_some(operator == "!=")
        }
        (">" | ">=", [major, minor, ..]) if left.uses("version_info") && left.uses("sys") && &**major == "3" => {
            (minor.parse::<f64>().ok()? < OLDEST_PYTHON).then_some(true)
        }
        _ => combined(node, parts, |part| part.presumed),
    }
}

fn is_negation(one: &Value, other: &Value) -> bool {
    let are_opposites = match (&one.names[..], &other.names[..]) {
        ([subject @ .., this], [same @ .., that]) => {
            subject == same
                && one.literals == other.literals
                && matches!((&**this, &**that), ("is_some", "is_none") | ("is_ok", "is_err") | ("==", "!="))
        }
        _ => false,
    };
    are_opposites || one.hash == Value::joined((Kind::Not, ""), [other.clone()]).hash
}

/// The outcome anywhere.
pub fn of(node: &Node, parts: &[Value]) -> Option<bool> {
    match (node.kind, node.text.as_str(), parts) {
        (Kind::List, _, _) => Some(!parts.is_empty()),
        (Kind::Binary, "||", [left, right]) if is_negation(left, right) || is_negation(right, left) => Some(true),
        (Kind::Not, ..) | (Kind::Binary, "&&" | "||", _) => combined(node, parts, |part| part.truth),
        (Kind::Binary, operator, [left, right]) => {
            let number = |side: &Value| side.literals.first()?.parse::<f64>().ok();
            let order = match (left.is_constant() && right.is_constant(), left.uses("version_info")) {
                (true, _) if left.hash == right.hash => std::cmp::Ordering::Equal,
                (true, _) if left.names.is_empty() && right.names.is_empty() => {
                    number(left)?.partial_cmp(&number(right)?)?
                }
                // Every Python in use is later than 3.0.
                (_, true) if number(right)? <= 3.0 && right.literals.get(1).is_none_or(|minor| &**minor == "0") => {
                    operator.starts_with('>').then_some(std::cmp::Ordering::Greater)?
                }
                _ => return None,
            };
            Some(match operator {
                "==" => order.is_eq(),
                "!=" => order.is_ne(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                _ => return None,
            })
        }
        _ => None,
    }
}
