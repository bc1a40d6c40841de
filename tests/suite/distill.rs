//! Reading tools' output: recorded logs, real runners, and damaged input.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use donegate::findings::{
    Counts, FEEDBACK_BYTES, FindingKind, MAX_FINDINGS, Place, Reader, Reading, account, read_report, retry_command,
};
use serde::Deserialize;

use crate::project::{Project, finish};

#[derive(Deserialize)]
struct Log {
    command: String,
    exit: i32,
    findings: usize,
    partial: bool,
    counts: Option<[u64; 3]>,
    must_keep: Vec<String>,
    #[serde(skip)]
    text: String,
}

fn logs() -> BTreeMap<String, Log> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/logs");
    let read = |name: String| fs::read_to_string(folder.join(name)).unwrap();
    let mut logs: BTreeMap<String, Log> = serde_json::from_str(&read("expected.json".into())).unwrap();
    logs.iter_mut().for_each(|(name, log)| log.text = read(format!("{name}.log")));
    logs
}

fn read_at(place: Place, output: &[u8], chunk: usize, exit: i32) -> Reading {
    let mut reader = Reader::new(place);
    output.chunks(chunk).for_each(|chunk| reader.feed(chunk));
    reader.finish(Some(exit))
}

fn read(output: &str, exit: i32) -> Reading {
    read_at(Place::default(), output.as_bytes(), usize::MAX, exit)
}

fn read_command(command: &str, output: &str, exit: i32) -> Reading {
    read_at(Place { command: command.into(), ..Place::default() }, output.as_bytes(), usize::MAX, exit)
}

fn counts(reading: &Reading) -> Option<[u64; 3]> {
    reading.counts.map(|counts| [counts.passed, counts.failed, counts.skipped])
}

fn place(project: &Project, dir: &str) -> Place {
    Place { root: Some(project.root.clone()), dir: dir.into(), ..Place::default() }
}

/// Runs a real tool in `dir` and reads what it prints.
fn run(project: &Project, dir: &str, command: &str) -> Reading {
    let ran = finish(project.command("/bin/sh").args(["-c", &format!("exec 2>&1; cd ./{dir}; {command}")]), "");
    assert_ne!(ran.code, 127, "{ran}");
    read_at(place(project, dir), ran.stdout.as_bytes(), usize::MAX, ran.code)
}

fn ids(reading: &Reading) -> Vec<&str> {
    reading.findings.iter().map(|finding| finding.id.as_str()).collect()
}

fn places(reading: &Reading) -> Vec<(&str, u32)> {
    reading.findings.iter().map(|found| (found.path.as_deref().unwrap_or(""), found.line.unwrap_or(0))).collect()
}

#[test]
fn distill_keeps_what_each_fix_needs() {
    let project = Project::new();
    for (name, log) in logs() {
        let ran = project.run_with_input("distill", &log.text);
        assert!(ran.code == 0 && ran.stdout.len() <= FEEDBACK_BYTES, "{name}: {ran}");
        for fact in &log.must_keep {
            assert!(ran.stdout.contains(fact), "{name} lost {fact:?}: {ran}");
        }
    }
}

#[test]
fn every_failure_is_listed_and_counted() {
    for (name, log) in logs() {
        let reading = read_command(&log.command, &log.text, log.exit);
        let counts = counts(&reading);
        assert_eq!(
            (reading.findings.len(), reading.partial, counts),
            (log.findings, log.partial, log.counts),
            "{name}"
        );
    }
}

#[test]
fn chunks_colours_and_line_ends_change_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    for (name, log) in logs() {
        let dressed = log.text.replace('\n', "\x1b[0m\r\n\x1b[1;31m");
        let reading = read_at(Place::default(), dressed.as_bytes(), random.usize(1..200), log.exit);
        assert_eq!(reading, read(&log.text, log.exit), "{name}");
    }
}

#[test]
fn damaged_output_still_gets_an_account_within_its_budget() {
    let logs = logs();
    let all: Vec<Vec<&str>> = logs.values().map(|log| log.text.lines().collect()).collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let mut output = Vec::new();
        for _ in 0..4 {
            let lines = random.choice(&all).unwrap();
            for line in lines.iter().skip(random.usize(..lines.len())).take(random.usize(..25)) {
                let (start, end) = line.as_bytes().split_at(random.usize(..=line.len()));
                let damage = random.choice(["é", "\n", "18446744073709551615", "\x1b", "\r", " "]).unwrap().as_bytes();
                match random.u8(..12) {
                    0 => output.extend(start),
                    1 => output.extend(end),
                    2 => output.extend([start, damage, end].concat()),
                    _ => output.extend(line.as_bytes()),
                }
                output.push(b'\n');
            }
        }
        let (reading, budget) = (read_at(Place::default(), &output, 4096, 1), random.usize(..FEEDBACK_BYTES));
        assert!(!reading.findings.is_empty(), "{}", String::from_utf8_lossy(&output));
        assert!(account(&reading, budget).len() <= budget);
    }
}

#[test]
fn a_small_budget_still_names_the_first_cause() {
    let reading = read(&logs()["pytest_collection_error"].text, 2);
    let text = account(&reading, 320);
    assert!(text.contains("cannot import name 'to_minor_units'") && text.contains("5 more"), "{text}");
    let whole = account(&reading, FEEDBACK_BYTES);
    assert_eq!(account(&reading, whole.len()), whole);
}

#[test]
fn distill_masks_secrets_and_needs_no_repository() {
    let project = Project::new().env("DEPLOY_TOKEN", "s3cr3t-Value-9981");
    fs::remove_dir_all(project.root.join(".git")).unwrap();
    project.run_with_input("distill", "error: s3cr3t-Value-9981 was refused\n").exits(0, "error: [masked] was refused");
}

#[test]
fn an_error_in_the_middle_of_a_flood_is_found() {
    let flood =
        |from: usize| (from..from + 30_000).map(|row| format!("copied row {row} to the store\n")).collect::<String>();
    let output = format!("{}FATAL: disk is full\n  while writing orders.db\n{}", flood(0), flood(30_000));
    let text = account(&read(&output, 1), FEEDBACK_BYTES);
    assert!(text.contains("disk is full") && text.contains("orders.db"), "{text}");
}

#[test]
fn more_findings_than_are_kept_or_read_make_a_reading_partial() {
    let lints: String = (0..=MAX_FINDINGS).map(|line| format!("a.py:{line}:1: E501 too long\n")).collect();
    let reading = read(&lints, 1);
    assert!(reading.partial && reading.findings.len() == MAX_FINDINGS);
    assert!(read("a.py:1: error: bad\nFound 2 errors in 1 file\n", 1).partial);
}

#[test]
fn unknown_output_keeps_its_id_only_while_it_says_the_same() {
    let id =
        |time, total| read(&format!("{time} checking /tmp/run{time}/a\ntotal is {total}\n"), 1).findings.remove(0).id;
    assert_eq!(id("1.5s", 9), id("12.25s", 9));
    assert_ne!(id("1.5s", 9), id("1.5s", 8));
}

#[test]
fn an_unknown_failure_is_not_hidden_by_known_ones() {
    let kinds = |output: &str| read(output, 1).findings.iter().map(|finding| finding.kind).collect::<Vec<_>>();
    assert_eq!(kinds("a.py:1:1: F401 unused\nERROR: no licence\n"), [FindingKind::Diagnostic, FindingKind::Unread]);
    assert_eq!(
        kinds("a.c:1:1: warning: unused\n3 migrations behind\n"),
        [FindingKind::Unread, FindingKind::Diagnostic]
    );
}

#[test]
fn pytest_failures_have_ids_paths_and_a_retry() {
    let tests = "from shop import per\ndef test_fine(): pass\ndef test_per():\n    per(0)\n";
    let project = Project::with(&[("api/shop.py", "def per(n):\n    return 1 / n\n"), ("api/test_shop.py", tests)]);
    let reading = run(&project, "api", "pytest -q .");
    assert_eq!((ids(&reading), places(&reading)), (vec!["test_shop.py::test_per"], vec![("api/test_shop.py", 4)]));
    assert_eq!(reading.findings[0].related, ["api/shop.py"]);
    assert_eq!(ids(&run(&project, "api", "pytest || true")), ids(&reading));

    let retry = retry_command("pytest -q .", &reading.findings).unwrap();
    assert_eq!(run(&project, "api", &retry).counts, Some(Counts::new(0, 1, 0)));
    assert_eq!(retry_command("pytest -q && ruff check", &reading.findings), None);

    run(&project, "api", "pytest --junitxml=report.xml");
    let report = read_report(project.read("api/report.xml").as_bytes(), &place(&project, "api")).unwrap();
    assert_eq!((places(&report), report.counts), (places(&reading), reading.counts));
    assert_eq!(report.findings[0].message, "ZeroDivisionError: division by zero");
}

#[test]
fn a_run_of_no_tests_is_known_whatever_its_exit_code() {
    let skipped = "import pytest\n@pytest.mark.skip(reason='no db')\ndef test_a(): pass\n";
    let project = Project::with(&[("test_a.py", skipped)]);
    for command in ["pytest", "pytest -qq", "pytest -k nothing"] {
        assert!(run(&project, "", command).ran_no_tests(), "{command}");
    }
    assert_eq!(run(&project, "", "pytest -v").skipped, ["test_a.py::test_a"]);
    assert!(read("?   \tshop/a\t[no test files]\nok  \tshop/b\t0.1s [no tests to run]\n", 0).ran_no_tests());
    assert!(!read("?   \tshop/a\t[no test files]\nok  \tshop/b\t(cached)\n", 0).ran_no_tests());
}

#[test]
fn make_leaves_a_run_partial_only_if_it_had_more_to_do() {
    let lint = "\t@echo 'a.py:1:1: F401 unused'; false\n";
    for (makefile, partial) in [
        (format!(".PHONY: lint all\nlint:\n{lint}"), false),
        (format!("all: other lint\nlint:\n{lint}\nother:\n\t@true\n"), false),
        (format!("all: lint other\nlint:\n{lint}\nother:\n\t@true\n"), true),
        (format!("lint:\n{lint}\t@true\n"), true),
    ] {
        let reading = run(&Project::with(&[("Makefile", &makefile)]), "", "make");
        assert_eq!((ids(&reading), reading.partial), (vec!["a.py: F401 unused"], partial), "{makefile}");
    }
}

#[test]
fn an_npm_script_is_partial_unless_its_last_step_is_known_to_have_run() {
    let types = "a.ts(1,1): error TS2304: Cannot find name 'b'.\n";
    let lint = "/shop/a.js\n  1:1  error  'b' is not defined  no-undef\n";
    let banner = |name: &str, command: &str| format!("\n> shop@1.0.0 {name}\n> {command}\n\n");
    let nested = banner("test", "npm run lint && npm run types") + &banner("lint", "eslint .");
    for (output, partial) in [
        (banner("test", "tsc") + types, false),
        (banner("test", "tsc && echo done") + types, false),
        (banner("test", "tsc && jest") + types, true),
        (banner("test /shop", "tsc && jest") + types, true),
        (banner("test", "eslint . && tsc") + types, false),
        (banner("test", "eslint . && tsc") + lint, true),
        (banner("test", "tsc -p api && tsc -p web") + types, true),
        (banner("pretest", "tsc") + types, true),
        (banner("pretest", "eslint .") + &banner("test", "tsc") + types, false),
        (banner("test", "tsc && jest") + types + &banner("test", "eslint ."), true),
        (banner("test", "npm run say && jest") + &banner("say", "echo a; false") + types, true),
        (banner("test", "npm run a && npm run b && jest") + &banner("a", "gen") + &banner("b", "tsc") + types, true),
        (nested.clone() + lint, true),
        (nested + &banner("types", "tsc") + types, false),
    ] {
        let reading = read(&output, 1);
        assert_eq!((reading.findings.len(), reading.partial), (1, partial), "{output}");
    }
    assert!(!read(&banner("test", "tsc && ./smoke"), 0).partial);
}

#[test]
fn a_bare_list_of_files_gives_a_finding_for_each() {
    let untidy = "package  a\n";
    let project = Project::with(&[("api/a.go", untidy), ("api/my b.go", untidy), ("api/c.go", "package a\n")]);
    let reading = run(&project, "api", "! gofmt -l . | grep .");
    assert_eq!((places(&reading), reading.partial), (vec![("api/a.go", 0), ("api/my b.go", 0)], false));
    assert_eq!(run(&project, "api", "echo a.go; echo 3 behind; false").findings[0].kind, FindingKind::Unread);
}

#[test]
fn an_assertion_that_fails_in_a_loop_is_told_once() {
    let lines = "    a_test.go:5: seed 1\n    a_test.go:9: version 5\n".repeat(4);
    let reading = read(&format!("--- FAIL: TestNew (0.00s)\n{lines}FAIL\nFAIL\tshop\t0.1s\n"), 1);
    assert_eq!(reading.findings[0].message, "version 5");
    assert_eq!(reading.findings[0].detail, ["printed: a_test.go:5: seed 1"]);
}

#[test]
fn go_failures_are_the_same_in_every_mode() {
    let tests = "package fees\nimport \"testing\"\nfunc TestFine(t *testing.T) {}\nfunc TestLate(t *testing.T) {\n\
        t.Run(\"a week\", func(t *testing.T) { t.Error(\"got 1, want 2\") })\n}\n";
    let project = Project::with(&[("go.mod", "module example.com/shop\n"), ("fees/fees_test.go", tests)]);
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache");
    let project = project.env("GOCACHE", cache.to_str().unwrap());
    for command in ["go test ./...", "go test -v ./...", "go test -json ./..."] {
        let first = run(&project, "", command);
        let again = run(&project, "", &retry_command(command, &first.findings).unwrap());
        for reading in [&first, &again] {
            assert_eq!(ids(reading), ["example.com/shop/fees TestLate/a_week"], "{command}");
            assert_eq!((places(reading), reading.partial), (vec![("fees/fees_test.go", 5)], false), "{command}");
        }
        assert_eq!(again.counts.unwrap().ran, 1);
    }
}

#[test]
fn cargo_failures_are_told_apart_across_a_workspace() {
    let project = Project::with(&[("Cargo.toml", "[workspace]\nmembers = ['bank', 'till']\nresolver = '2'\n")]);
    for name in ["bank", "till"] {
        project.write(&format!("{name}/Cargo.toml"), &format!("[package]\nname = '{name}'\nedition = '2021'\n"));
        project
            .write(&format!("{name}/tests/api.rs"), "#[test] fn fine() {}\n#[test] fn sums() { assert_eq!(1, 2) }\n");
    }
    let command = "cargo test --workspace --no-fail-fast";
    let reading = run(&project, "till", command);
    assert_eq!((ids(&reading), reading.partial), (vec!["bank::api sums", "till::api sums"], false));
    assert_eq!(places(&reading), [("bank/tests/api.rs", 2), ("till/tests/api.rs", 2)]);
    let again = run(&project, "till", &retry_command(command, &reading.findings).unwrap());
    assert_eq!((ids(&again), again.counts), (ids(&reading), Some(Counts::new(0, 2, 0))));
    assert!(run(&project, "", "cargo test").partial);
}

#[test]
fn a_lint_that_moves_keeps_its_id_in_each_format() {
    let project = Project::with(&[("src/a.py", "import os\n")]);
    let before = run(&project, "src", "ruff check --select F");
    project.write("src/a.py", "\n\nimport os\n");
    let after = run(&project, "src", "ruff check --select F --output-format concise");
    run(&project, "src", "ruff check --select F --output-format sarif -o ruff.sarif");
    let report = read_report(project.read("src/ruff.sarif").as_bytes(), &place(&project, "src")).unwrap();
    for reading in [&before, &after, &report] {
        assert_eq!(ids(reading), ["src/a.py: F401 `os` imported but unused"]);
    }
    assert_eq!(places(&report), [("src/a.py", 3)]);
}

#[test]
fn a_report_that_is_cut_short_or_of_another_kind_is_refused() {
    let junit = r#"<testsuite><testcase name="a"><failure message="1 &lt; 2"><![CDATA[at a.js:1:2]]></failure></testcase></testsuite>"#;
    let sarif = r#"{"runs": [{"results": [{"ruleId": "R1", "message": {"text": "bad"}}]}]}"#;
    for report in [junit, sarif] {
        assert_eq!(read_report(format!("\u{feff}{report}").as_bytes(), &Place::default()).unwrap().findings.len(), 1);
        for end in 0..report.len() {
            assert!(read_report(&report.as_bytes()[..end], &Place::default()).is_err(), "{}", &report[..end]);
        }
    }
    assert!(read_report(b"<coverage/>", &Place::default()).unwrap_err().message.contains("not JUnit XML"));
}

#[test]
fn a_message_that_mypy_wraps_is_told_whole() {
    let project =
        Project::with(&[("pkg/numbers_and_words.py", "N: int = \"a\"\nM: dict[str, list[int]] = [(\"a\", 1.5)]\n")]);
    let told = project.sh("mypy --pretty --cache-dir=/dev/null pkg | donegate distill");
    assert!(told.matches("[assignment]").count() == 2 && told.contains("\"str\""), "{told}");
}

#[derive(Deserialize)]
struct ShortRun {
    command: String,
    exit: i32,
    counts: [u64; 3],
    output: String,
}

fn short_runs() -> impl Iterator<Item = ShortRun> {
    include_str!("../fixtures/logs/totals.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn the_totals_of_other_runners_are_counted() {
    for run in short_runs() {
        let reading = read(&run.output, run.exit);
        let is_empty = run.counts[..2] == [0, 0];
        assert_eq!(
            (counts(&reading), reading.ran_no_tests()),
            (Some(run.counts), is_empty),
            "{}\n{}",
            run.command,
            run.output
        );
    }
}

#[test]
fn what_a_program_prints_is_not_taken_for_a_run_of_no_tests() {
    for output in [
        "0 failures\n0 examples, 0 failures\n0 tests passed\n1 test skipped\n",
        "Total: 0\nPassed: 0\nOk: 0\nFail: 0\nTotal tests: 0\n",
        "Started\nNo specs found in docs/\nNo tests executed!\nNo tests to run.\n[INFO] No tests to run.\n",
        "log: 0 runs, 0 assertions, 0 failures, 0 errors, 0 skips\n",
        " 0 pass\n 0 fail\nRan 0 tests across 1 file.\nTests run: 0\n> Task list\nBUILD SUCCESSFUL\n",
        // One runner had nothing to do, and the other's summary is in a form that we do not know.
        "There are no tests to run\nFinished in 0.1 seconds (0.1s async, 0.0s sync)\nResult: 3 passed\n",
    ] {
        assert_eq!(read(output, 0).counts, None, "{output}");
    }
    for run in short_runs().filter(|run| !run.command.starts_with("bun") && !run.command.starts_with("mvn")) {
        assert_eq!(
            counts(&read(&format!("{}\n  3 passing (2ms)\n", run.output), 0)),
            Some([3, 0, 0]),
            "{}",
            run.output
        );
    }
    let unloaded = "LoadError: no such file\n0 runs, 0 assertions, 0 failures, 0 errors, 0 skips\n";
    assert!(!read(unloaded, 1).ran_no_tests());
}

#[test]
fn totals_that_ctest_repeats_are_counted_once() {
    let output = |name: &str| short_runs().find(|run| run.command.contains(name)).unwrap().output;
    assert_eq!(counts(&read(&(output("./g") + &output("ctest")), 8)), Some([2, 1, 1]));
}

#[test]
fn bun_failures_keep_their_ids_when_passes_are_not_shown() {
    let logs = logs();
    for name in ["bun_test", "bun_agent"] {
        let reading = read(&logs[name].text, 1);
        assert_eq!(ids(&reading)[1..3], ["test/cart.test.js > cart > has a city", "test/tax.test.js > rounds"]);
    }
}

#[test]
fn jvm_failures_are_traced_to_the_project_s_files() {
    let (test, cart) = ("core/src/test/java/shop/CartTest.java", "core/src/main/java/shop/Cart.java");
    let project = Project::with(&[(test, ""), (cart, ""), ("web/src/test/java/other/CartTest.java", "")]);
    for (name, id) in [
        ("maven", "shop.CartTest.splits"),
        ("gradle", ":core:test CartTest > splits"),
        ("gradle_full", ":core:test CartTest > splits"),
    ] {
        let reading = read_at(place(&project, ""), logs()[name].text.as_bytes(), usize::MAX, 1);
        assert_eq!((ids(&reading)[0], places(&reading)[0]), (id, (test, 6)), "{name}");
        assert_eq!(reading.findings[0].related.contains(&cart.to_owned()), name == "gradle_full");
    }
}

#[test]
fn each_version_of_surefire_gives_the_same_ids() {
    let log = &logs()["maven_rerun"].text;
    let newer = log.replace("! - in", "! -- in").replace("splits(shop.CartTest)  Time", "shop.CartTest.splits -- Time");
    let older = log
        .replace(" - in shop.CartTest", "")
        .replace("[ERROR] Tests run", "Tests run")
        .replace("[ERROR] s", "s")
        .replace("[INFO] Running", "Running");
    for output in [log, &newer, &older] {
        assert_eq!(ids(&read(output, 1)), ["shop.CartTest.splits", "shop.CartTest.sumsLines"]);
    }
}

#[test]
fn a_failed_maven_goal_is_not_hidden_by_old_test_failures() {
    let log = &logs()["maven"].text;
    let reading =
        read(&format!("{log}[ERROR] Failed to execute goal shop:licences:1:check on project docs: no header\n"), 1);
    assert!(reading.partial && account(&reading, FEEDBACK_BYTES).contains("no header"));
    assert!(read_command("mvn -B --fail-at-end verify", log, 1).partial);
}

#[test]
fn a_maven_build_that_is_not_for_tests_has_no_counts() {
    let skipped = short_runs().find(|run| run.command.ends_with("-DskipTests")).unwrap().output;
    for goal in ["jar:3.3.0:jar (default-jar)", "scalatest:2.2.0:test (test)"] {
        let output =
            skipped.replace("[INFO] Reactor Summary", &format!("[INFO] --- {goal} @ web ---\n[INFO] Reactor Summary"));
        assert_eq!(read(&output, 0).counts, None, "{goal}");
    }
}

#[test]
fn a_gradle_task_that_passes_is_counted_from_its_results() {
    let result = |skipped| {
        format!(
            "<?xml version=\"1.0\"?>\n<testsuite name=\"a\" tests=\"2\" skipped=\"{skipped}\" failures=\"0\" errors=\"0\"/>"
        )
    };
    let project = Project::with(&[
        ("core/build/test-results/test/TEST-a.xml", &result(0)),
        ("web/build/test-results/test/TEST-a.xml", &result(2)),
        ("emptied/build/classes/A.class", ""),
    ]);
    for (tasks, expected) in [
        ("core:test UP-TO-DATE\n> Task :web:test", Some([2, 0, 2])),
        ("web:test\n> Task :docs:test NO-SOURCE", Some([0, 0, 2])),
        ("emptied:compileTestJava\n> Task :emptied:test", Some([0, 0, 0])),
        ("moved:test\n> Task :docs:test NO-SOURCE", None),
        ("core:jar", None),
    ] {
        let output = format!("> Task :{tasks}\n\nBUILD SUCCESSFUL in 8s\n");
        assert_eq!(counts(&read_at(place(&project, ""), output.as_bytes(), usize::MAX, 0)), expected, "{tasks}");
    }
}

#[test]
fn a_tool_that_its_launcher_cannot_find_is_unverified() {
    let project = Project::with(&[("donegate.toml", "[check.test]\nrun = 'cat said; false'\n")]);
    let failed_test = "1 runs, 1 assertions, 1 failures, 0 errors, 0 skips\n";
    for said in [
        "Command not found: pytest\n",
        "[PdmUsageError]: Command 'pytest' is not found in your PATH.\n",
        "\u{2009}ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\u{2009} Command \"jest\" not found\n",
        "error Command \"jest\" not found.\n",
        "ERROR: JAVA_HOME is set to an invalid directory: /none\n",
    ] {
        for (output, is_missing) in [(said.to_owned(), true), (format!("{said}{failed_test}"), false)] {
            project.write("said", &output);
            let ran = project.run("check");
            assert_eq!(ran.to_string().contains("a tool is missing"), is_missing, "{ran}");
        }
    }
}
