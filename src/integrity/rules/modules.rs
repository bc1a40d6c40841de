//! Rust builds a file of tests only while a `mod` line names it.

use crate::integrity::edit::Edit;
use crate::integrity::model::discover::is_test_only;
use crate::integrity::model::skips::is_never_built;
use crate::integrity::paths;
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{Kind, Language, Node};

pub fn judge(edit: &Edit, report: &mut Report) {
    let is_rust = edit.language == Some(Language::Rust) && edit.after.exists();
    if !is_rust || telling_lines(edit.before.text()).eq(telling_lines(edit.after.text())) {
        return;
    }
    for (marks, module) in built(edit.before.root()) {
        let name = &module.text;
        let is_file_of_tests =
            module.child(1).kind == Kind::Empty && (is_test_only(marks) || paths::is_test_path(edit.path));
        if !is_file_of_tests || built(edit.after.root()).any(|(_, other)| other.text == *name) {
            continue;
        }
        let folders = [paths::folder(edit.path), edit.path.trim_end_matches(".rs")];
        let mut files =
            folders.iter().flat_map(|folder| [format!("{folder}/{name}.rs"), format!("{folder}/{name}/mod.rs")]);
        if files.any(|file| edit.change.after(&file).is_some_and(|text| text.contains("test]"))) {
            let what = format!("the tests in module {} are no longer built", quote(name));
            report.block(Rule::Excluded.seen(edit.path, None, what));
        }
    }
}

fn telling_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.contains("mod ") || line.contains("cfg"))
}

fn built(root: &Node) -> impl Iterator<Item = (&[Node], &Node)> {
    let items = root.statements().iter().map(Node::unmarked);
    items.filter(|(marks, item)| item.kind == Kind::Group && !marks.iter().any(is_never_built))
}
