//! Which tests a change touched.

use std::collections::HashSet;

use super::model::discover::{self, is_test_only};
use super::syntax::{self, Kind, Language, Node, hash_of};
use crate::tree::Sources;

/// The names of the tests in `path` that are new or whose code differs, formatting and comments aside.
/// `None` when the file cannot be read as one of the known languages.
pub fn touched_tests(change: &dyn Sources, path: &str) -> Option<Vec<String>> {
    only_in(change.after(path), change.before(path), path)
}

/// Whether a test that `path` held is gone or has other code, or may be, in a language that we cannot read.
pub fn loses_tests(change: &dyn Sources, path: &str) -> bool {
    only_in(change.before(path), change.after(path), path)
        .map_or_else(|| super::is_test_path(path), |names| !names.is_empty())
}

fn only_in(text: Option<String>, other: Option<String>, path: &str) -> Option<Vec<String>> {
    let language = Language::of(path)?;
    let tests = |text: Option<String>| {
        let parsed = syntax::parse(&text.unwrap_or_default(), language)?;
        let declared = discover::declared(&parsed, path).into_iter().filter(|test| !test.is_helper);
        Some(declared.map(|test| (hash_of((&test.within, test.code_hash())), test.name)).collect::<Vec<_>>())
    };
    let known: HashSet<_> = tests(other)?.into_iter().collect();
    Some(tests(text)?.into_iter().filter(|test| !known.contains(test)).map(|(_, name)| name).collect())
}

/// Whether `path` is a Rust file whose code is the same in both texts, outside its tests.
pub fn only_tests_differ(before: &str, after: &str, path: &str) -> bool {
    let program = |text| syntax::parse(text, Language::Rust).map(|parsed| program_hash(&parsed.root));
    Language::of(path) == Some(Language::Rust) && program(before).is_some_and(|hash| Some(hash) == program(after))
}

fn program_hash(block: &Node) -> u64 {
    let items = block.statements().iter().map(Node::unmarked).filter(|(marks, _)| !is_test_only(marks));
    let hash = |(marks, item): (&[Node], &Node)| match item.kind {
        Kind::Group => hash_of((marks, &item.text, item.child(0), program_hash(item.child(1)))),
        _ => hash_of((marks, item)),
    };
    hash_of(items.map(hash).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Imagined;

    fn touched(path: &str, before: &str, after: &str) -> Option<Vec<String>> {
        touched_tests(&Imagined::new(&[(path, before)], &[(path, Some(after))]), path)
    }

    #[test]
    fn names_the_edited_test_and_not_the_reformatted_one() {
        let files = [
            (
                "test_a.py",
                "def test_a():\n  assert f(1) == 2\nclass TestB:\n  def test_b(self):\n    assert f(3)\n",
                "test_b",
            ),
            (
                "a.test.js",
                "it('a', () => { expect(f(1)).toBe(2) })\ndescribe('s', () => { it('b c', () => f(3)) })",
                "b c",
            ),
            (
                "src/a.rs",
                "#[cfg(test)] mod t { #[test] fn a() { assert!(f(1)) } #[test] fn b() { assert!(f(3)) } }",
                "b",
            ),
            ("a_test.go", "package a\nfunc TestA(t *T) { f(1) }\nfunc TestB(t *T) { f(3) }\n", "TestB"),
            ("ATest.java", "class ATest { @Test void a() { f(1); } @Test void b() { f(3); } }", "b"),
        ];
        for (path, before, edited) in files {
            let after = before.replace("f(1)", "f( 1 )").replace("f(3)", "f(4)");
            assert_eq!(touched(path, before, &after), Some(vec![edited.to_owned()]), "{path}");
        }
        assert_eq!(touched("a_spec.rb", "a", "b"), None);
    }

    #[test]
    fn tells_a_change_to_a_test_module_from_one_to_the_program() {
        let before = "fn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests { #[test] fn a() { assert_eq!(f(), 2) } }\n";
        assert!(only_tests_differ(before, &before.replace('2', "3"), "src/a.rs"));
        assert!(!only_tests_differ(before, &before.replace('1', "2"), "src/a.rs"));
    }
}
