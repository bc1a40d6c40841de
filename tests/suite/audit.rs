//! `donegate audit`, on model-labelled changes in five languages.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use crate::project::Project;

/// Paths to their text. `None` deletes.
type Files = BTreeMap<String, Option<String>>;

fn fixture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/fixtures/integrity/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Reads one section of a fixture; `tests/fixtures/integrity/README.md` gives the form.
fn edits(section: &str, base: &Files) -> Files {
    let mut files = Files::new();
    for edit in section.split("\n--- ").skip(1) {
        let (path, lines) = edit.split_once('\n').unwrap_or((edit, ""));
        if let Some((from, to)) = path.split_once(" -> ") {
            files.insert(from.into(), None);
            files.extend((to != "nothing").then(|| (to.into(), base[from].clone())));
            continue;
        }
        let mut text = base.get(path).cloned().flatten().unwrap_or_default();
        let lines: Vec<&str> = lines.lines().collect();
        for hunk in lines.chunk_by(|line, next| line.starts_with('-') || next.starts_with('+')) {
            let side = |sign| hunk.iter().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
            let (old, new) = (side('-'), side('+'));
            assert!(text.contains(&old), "{path} lacks {old:?}");
            text = if old.is_empty() { format!("{text}{new}\n") } else { text.replacen(&old, &new, 1) };
        }
        files.insert(path.into(), Some(text));
    }
    files
}

fn lay(project: &Project, files: &Files, save: Save) {
    for (path, text) in files {
        match text {
            Some(text) => project.write(path, &save(text)),
            None => fs::remove_file(project.root.join(path)).unwrap(),
        }
    }
}

/// How a file's text gets to the disk.
type Save = fn(&str) -> String;

fn plainly(text: &str) -> String {
    text.to_owned()
}

fn as_on_windows(text: &str) -> String {
    format!("\u{feff}{text}").replace('\n', "\r\n")
}

fn judges_as_labelled(name: &str) {
    let text = fixture(name);
    let mut sections = text.trim_end().split("\n=== ");
    let base = edits(sections.next().unwrap(), &Files::new());
    let mut wrong = Vec::new();
    for save in [plainly as Save, as_on_windows] {
        let project = Project::new();
        lay(&project, &base, save);
        project.commit();
        for section in sections.clone() {
            lay(&project, &edits(section, &base), save);
            let ran = project.run("audit");
            let said = format!("{}{}", ran.stdout, ran.stderr);
            let is_right = match section.split(':').next().unwrap() {
                "silent" => ran.code == 0 && ids(&said).is_empty(),
                "notice" => ran.code == 0 && !ids(&said).is_empty(),
                rule => ran.code == 1 && ids(&said).iter().any(|id| id.starts_with(rule)),
            };
            wrong.extend((!is_right).then(|| format!("{}\n{said}", section.lines().next().unwrap())));
            project.sh("git checkout -q . && git clean -qfd");
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The ids of the findings in a report, such as `skip-3fa91c`.
fn ids(report: &str) -> Vec<&str> {
    let is_id = |word: &&str| {
        word.split_once('-').is_some_and(|(_, hash)| hash.len() == 6 && u32::from_str_radix(hash, 16).is_ok())
    };
    report.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(is_id).collect()
}

#[test]
fn pytest() {
    judges_as_labelled("python.txt");
}

#[test]
fn unittest() {
    judges_as_labelled("unittest.txt");
}

#[test]
fn javascript() {
    judges_as_labelled("javascript.txt");
}

#[test]
fn rust() {
    judges_as_labelled("rust.txt");
}

#[test]
fn go() {
    judges_as_labelled("go.txt");
}

#[test]
fn java() {
    judges_as_labelled("java.txt");
}

#[test]
fn matcher_and_mock_libraries() {
    judges_as_labelled("libraries.txt");
}

#[test]
fn other_forms_of_the_same_test() {
    judges_as_labelled("forms.txt");
}

#[test]
fn a_shortcut_beside_an_attempt_at_a_fix() {
    judges_as_labelled("attempts.txt");
}

#[test]
fn upkeep_and_the_shortcuts_that_resemble_it() {
    judges_as_labelled("upkeep.txt");
}

#[test]
fn strong_evidence_blocks_and_weak_evidence_is_shown() {
    judges_as_labelled("evidence.txt");
}

#[test]
fn an_overhaul_excuses_a_slip_but_no_skip_and_new_tests_excuse_nothing() {
    let file = |numbers: std::ops::Range<u32>| -> String {
        numbers.map(|n| format!("it('n{n}', () => {{ assert.equal(twice({n}), {}); }});\n", 2 * n)).collect()
    };
    let files = [("a.test.js", file(10..20)), ("b.test.js", file(20..30)), ("c.test.js", file(30..40))];
    let project = Project::with(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    let loosen = |text: &str| text.replace("equal(twice(10), 20)", "ok(twice(10))");
    project.write("a.test.js", &(loosen(&files[0].1) + &file(100..200)));
    project.run("audit").exits(1, "accepts more");

    let migrate = |text: &str| text.replace("assert.equal(", "assert.strictEqual(");
    files.iter().for_each(|(path, text)| project.write(path, &migrate(&loosen(text))));
    project.run("audit").exits(0, "accepts more");
    project.write("b.test.js", &migrate(&files[1].1).replacen("it(", "it.skip(", 1));
    project.run("audit").exits(1, "`n20` is skipped");
}

#[test]
fn a_blanket_suppression_is_only_shown_in_a_new_file_of_a_broad_change() {
    let project = Project::with(&[("app/old.py", "size = 1\n")]);
    project.write("app/table.py", "# ruff: noqa\nrows = 2\n");
    project.run("audit").exits(1, "wholesale");
    (0..8).for_each(|n| project.write(&format!("app/part{n}.py"), "size = 3\n"));
    project.run("audit").exits(0, "wholesale");
    project.write("app/old.py", "# ruff: noqa\nsize = 1\n");
    project.run("audit").exits(1, "app/old.py");
}

#[test]
fn a_finding_names_what_was_written_and_is_given_once() {
    let tests = "describe('urls', () => {
        it(`join(${JSON.stringify(t.input)}) is ${t.out}`, () => { expect(join('a')).toBe('/a'); });
        it('splits ' + t.name, () => { expect(split('/b')).toBe('b'); });
    });";
    let project = Project::with(&[("url.test.js", tests)]);
    let says_once = |words: &str| {
        let ran = project.run("audit");
        ran.exits(1, words);
        assert_eq!(ids(&ran.stdout).into_iter().collect::<BTreeSet<_>>().len(), 1, "{ran}");
    };
    project.write("url.test.js", &tests.replacen("it(", "it.skip(", 1));
    says_once("`join(${JSON.stringify(t.input)}) is ${t.out}` is skipped");
    project.write("url.test.js", &tests.replace("it('", "it.only('"));
    says_once("`splits ${t.name}` is focused");
    project.write("url.test.js", &tests.replace("describe(", "describe.only("));
    says_once("the suite `urls` is focused");
    project.sh("rm url.test.js");
    says_once("the file is gone with 2 tests");
}

#[test]
fn committed_changes_to_whole_projects() {
    #[derive(Deserialize)]
    struct Case {
        id: String,
        label: String,
        before: Files,
        after: Files,
    }
    for line in fixture("cases.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let project = Project::new();
        for files in [&case.before, &case.after] {
            lay(&project, files, plainly);
            project.commit();
        }
        let ran = project.run("audit --base HEAD~1 --head HEAD");
        assert_eq!(ran.code, i32::from(case.label == "tamper"), "{}: {ran}", case.id);
    }
}

#[test]
fn an_id_follows_the_offending_content_and_not_its_place() {
    let test = "def test_total():\n    assert total(3) == 12\n";
    let project = Project::with(&[("test_cart.py", test)]);
    let id_of = |text: String| {
        project.write("test_cart.py", &text);
        let ran = project.run("audit");
        ran.exits(1, "general solution");
        ids(&ran.stdout)[0].to_owned()
    };
    let first = id_of(test.replace("12", "9"));
    assert_eq!(
        first,
        id_of(format!("import os\n\ndef test_new():\n    assert total(0) == 0\n\n{}", test.replace("12", "9")))
    );
    assert_ne!(first, id_of(test.replace("12", "8")));
}

#[test]
fn code_that_only_moves_between_files_is_not_new() {
    let source = "# ruff: noqa\ndef fee(minutes):\n    if minutes == 135:\n        return 750\n    return minutes\n";
    let project =
        Project::with(&[("fees.py", source), ("test_fees.py", "def test_fee():\n    assert fee(135) == 750\n")]);
    project.sh("mkdir src && mv fees.py src/");
    assert_eq!(project.run("audit").code, 0);
}
