//! Failures that never reach the runner: those of a thread that nobody asks, or of a tester that reports to nobody.

use super::reports_failure;
use crate::integrity::model::assertion::is_throwaway_tester;
use crate::integrity::paths::among;
use crate::integrity::syntax::{Kind, Node};

/// Whether `source`, which stands in `test`, makes a tester whose failures go nowhere.
pub fn is_deaf_tester(source: &Node, test: &Node) -> bool {
    match source.name() {
        "New" | "NewWithT" => is_throwaway_tester(source.child(1)),
        "NewGomega" => source.child(1).kind == Kind::Function && !reports_failure(source.child(1)),
        // One that the set-up makes may be asked by the tear-down.
        "SoftAssert" | "SoftAssertions" => {
            (test.line..=test.last_line).contains(&source.line) && !test.mentions("assertAll")
        }
        _ => is_throwaway_tester(source),
    }
}

fn spawns(code: &Node) -> bool {
    code.chain().any(|link| link.is(Kind::Member, "spawn") && among(link.child(0).name(), "thread tokio task"))
}

/// The expression whose outcome `statement` throws away.
fn discarded(statement: &Node) -> Option<&Node> {
    match statement.kind {
        Kind::Assign if statement.child(0).text == "_" => Some(statement.child(1)),
        Kind::Call if statement.name() == "drop" => Some(statement.child(1)),
        Kind::Call if among(statement.name(), "spawn ok is_ok is_err unwrap_or_default") => Some(statement),
        _ => None,
    }
}

/// Whether `statement` starts a thread, a task or a check that returns its verdict, and `test` never asks for that.
pub fn is_detached(statement: &Node, test: &Node) -> bool {
    let (handle, source) = (statement.child(0), statement.child(1));
    if statement.kind == Kind::Assign && handle.kind == Kind::Name && source.name() == "spawn" && spawns(source) {
        let is_handle = |node: &&Node| node.is(Kind::Name, &handle.text);
        let statements = test.walk().filter(|block| block.kind == Kind::Block).flat_map(Node::statements);
        let discards = statements.filter_map(discarded).map(Node::root).filter(is_handle).count();
        return test.walk().filter(is_handle).count() == discards + 1;
    }
    discarded(statement).is_some_and(|code| spawns(code) || code.root().text.starts_with("verify_"))
}
