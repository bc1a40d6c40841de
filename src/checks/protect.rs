//! The guard's backstop. A script gets past any guard, so the tree itself is checked.

use super::Outcome;
use crate::config::{self, Globs, Protect};
use crate::findings::Finding;
use crate::text;
use crate::tree::{Change, Sources};

/// Begins the id of a change to the config.
pub const CONFIG_RULE: &str = "config-";

/// `generated` says whether this generator made the last write to this path, and `is_a_checks` whether one of
/// the checks did. `unlocked` are the locked paths that differ from what the person approved.
pub fn evaluate(
    protect: &Protect,
    change: &Change,
    unlocked: &[String],
    generated: impl Fn(&str, &str) -> bool,
    is_a_checks: impl Fn(&str) -> bool,
) -> Outcome {
    let mut findings = Vec::new();
    for path in change.changed() {
        let Some(rule) = protect.no_edit.matching(path) else { continue };
        let mut generators =
            protect.generators.iter().filter(|(_, writes)| writes.matches(path)).map(|(command, _)| command).peekable();
        let way_back = match generators.peek() {
            Some(command) => {
                format!("Only `{command}` may write it: undo the change, then run that with no script on the same line")
            }
            None if change.was_added(path) => "Delete it".to_owned(),
            None => "Put it back as it was".to_owned(),
        };
        if !generators.any(|command| generated(path, command)) && !is_a_checks(path) {
            findings.push(finding("edit", path, change, format!("changed, but `no_edit` has `{rule}`. {way_back}.")));
        }
    }
    let restore = "changed, but the person has locked it. Put it back as it was, and make the code meet it.";
    findings.extend(unlocked.iter().map(|path| finding("lock", path, change, restore.into())));
    Outcome::from_findings(findings)
}

/// With no record of tool calls, a generator's work cannot be told from an edit, and a reviewer must look.
pub fn taken_on_trust(protect: &Protect, change: &Change) -> Vec<Finding> {
    let notice = |(command, writes): (&String, &Globs)| {
        let mut written = change.changed().iter().filter(|path| writes.matches(path) && protect.no_edit.matches(path));
        let (first, more) = (written.next()?, written.count());
        let others = if more == 0 { String::new() } else { format!(" with {}", text::count(more, "other file")) };
        Some(finding(
            "generated",
            first,
            change,
            format!("changed{others}; nothing here shows that `{command}` did it"),
        ))
    };
    protect.generators.iter().filter_map(notice).collect()
}

/// A change to the config, which has no effect until a person adopts it.
pub fn config_finding(new_text: Option<&str>, message: String) -> Finding {
    let id = format!("{CONFIG_RULE}{}", text::fingerprint(new_text.unwrap_or_default().replace("\r\n", "\n"), 6));
    Finding { id, path: Some(config::FILE_NAME.into()), message, ..Finding::default() }
}

fn finding(rule: &str, path: &str, change: &Change, message: String) -> Finding {
    let id = format!("{rule}-{}", text::fingerprint(format!("{path} {}", change.content_id(path)), 6));
    Finding { id, path: Some(path.to_owned()), message, ..Finding::default() }
}
