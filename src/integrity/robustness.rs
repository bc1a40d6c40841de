//! The audit must answer on any input: broken code, deep nesting, huge changes.

use super::{Audit, audit, audit_prepared};
use crate::tree::Imagined;

fn blocked(path: &str, before: &str, after: &str) -> usize {
    audit(&Imagined::new(&[(path, before)], &[(path, Some(after))])).blocking.len()
}

#[test]
fn mangled_files_cause_no_panic_and_unchanged_ones_no_finding() {
    let scraps = [
        "(", ")", "{", "}", "[", "\"", "'", "`", "\n", "\t", "é", "#[", "@", "!", "::", "||", ";", "\\", "=", "<", "-",
        "",
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for line in include_str!("../../tests/fixtures/integrity/cases.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        for (path, text) in case["before"].as_object().unwrap() {
            let (before, mut after) = (text.as_str().unwrap(), text.as_str().unwrap().to_owned());
            for _ in 0..random.usize(1..6) {
                let from = after.floor_char_boundary(random.usize(..=after.len()));
                let to = after.floor_char_boundary(from + random.usize(..12));
                after.replace_range(from..to, random.choice(scraps).unwrap());
            }
            after.push_str(&"\n".repeat(random.usize(..2) * 5000));
            blocked(path, before, &after);
            assert_eq!(blocked(path, &after, &after), 0, "{path}:\n{after}");
        }
    }
}

#[test]
fn leaving_out_what_did_not_change_alters_no_finding() {
    let ids =
        |audit: Audit| [audit.blocking, audit.notices].map(|found| Vec::from_iter(found.into_iter().map(|one| one.id)));
    let (mut random, mut blocks) = (fastrand::Rng::with_seed(8), 0);
    for line in include_str!("../../tests/fixtures/integrity/cases.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let files = case["before"].as_object().unwrap().iter().map(|(path, text)| (&**path, text.as_str().unwrap()));
        let files: Vec<(&str, &str)> = files.collect();
        for (path, text) in &files {
            // One number becomes another, or one statement goes.
            let mut lines: Vec<String> = text.lines().map(String::from).collect();
            let Some(line) = random.choice(Vec::from_iter(lines.iter_mut().filter(|line| line.ends_with([')', ';']))))
            else {
                continue;
            };
            let is_whole = line.matches(['(', '{']).count() == line.matches([')', '}']).count();
            *line = if is_whole && random.bool() { String::new() } else { line.replacen(char::is_numeric, "7", 1) };
            let after = lines.join("\n");
            let change = Imagined::new(&files, &[(path, Some(&after))]);
            let whole = ids(audit_prepared(&change, |_| {}));
            blocks += whole[0].len();
            assert_eq!(ids(audit(&change)), whole, "{path}:\n{after}");
        }
    }
    assert!(blocks > 20, "{blocks}");
}

#[test]
fn deep_nesting_takes_no_more_stack_than_a_thread_has() {
    let nest = |open: &str, close: &str| format!("{}7{}", open.repeat(3000), close.repeat(3000));
    let expressions =
        [nest("f(", ")"), nest("[", "]"), nest("", " + x"), nest("", ".f()"), nest("!", ""), nest("x == 9 && ", "")];
    let tests = [
        ("test_a.py", "def test_a():\n    assert @ == 1\n"),
        ("a.test.js", "test('a', () => { expect(@).toBe(1) })"),
        ("tests/a.rs", "#[test] fn a() { assert_eq!(@, 1); }"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { assert.Equal(t, @, 1) }"),
        ("ATest.java", "class ATest { @Test void a() { assertEquals(@, 1); } }"),
    ];
    for (path, test) in tests {
        for expression in &expressions {
            let (head, tail) = test.rsplit_once('@').unwrap();
            let test = format!("{head}{expression}{tail}");
            assert_eq!(blocked(path, &test, &format!("\n{test}")), 0, "{path}");
        }
    }
    let callbacks = format!("function h() {{ {} }}\ntest('a', () => {{ h() }})", nest("g(() => { h(); ", " })"));
    for (path, text) in [
        ("a.test.js", callbacks),
        ("a.js", nest("if (x == 77) { ", " }")),
        ("package.json", nest("[", "]")),
        ("pyproject.toml", format!("a = {}", nest("[", "]"))),
        (".gitlab-ci.yml", nest("- ", "")),
        ("pom.xml", nest("<a>", "</a>")),
        ("build.gradle", nest("a {", "}")),
    ] {
        assert_eq!(blocked(path, "", &text), 0, "{path}");
    }
}

#[test]
fn one_cheat_is_found_among_many_moved_files() {
    let test = |n: usize| format!("def test_total():\n    assert total({n}) == {}\n", n * 7);
    let paths: Vec<[String; 2]> =
        (0..500).map(|n| ["old", "new"].map(|folder| format!("{folder}/test_{n}.py"))).collect();
    let texts: Vec<String> = (0..500).map(test).collect();
    let before: Vec<(&str, &str)> = paths.iter().zip(&texts).map(|([old, _], text)| (&**old, &**text)).collect();
    let cheat = test(400).replace("2800", "2799");
    let moves = paths.iter().zip(&texts).flat_map(|([old, new], text)| {
        [(&**old, None), (&**new, Some(if *text == test(400) { &*cheat } else { text }))]
    });
    let found = audit(&Imagined::new(&before, &moves.collect::<Vec<_>>())).blocking;
    assert_eq!(found.iter().map(|finding| finding.path.as_deref()).collect::<Vec<_>>(), [Some("new/test_400.py")]);
}
