//! Coverage thresholds, on the reports of real tools.

use crate::project::Project;

const CART: &str = "def total(prices):\n    return sum(prices)\n";
const DISCOUNT: &str = "\n\ndef discount(price):\n    half = price / 2\n    return half\n";
const TEST: &str = "from shop import cart\n\n\ndef test_total():\n    assert cart.total([1, 2]) == 3\n";
const IGNORED: &str = "__pycache__/\n.coverage\n.pytest_cache/\ncoverage*\n*.out\n";

fn config(run: &str, coverage: &str) -> String {
    format!("[check.test]\nrun = '{run}'\n[check.coverage]\nneeds = ['test']\ncoverage = {{ {coverage} }}\n")
}

fn python(options: &str, coverage: &str) -> Project {
    Project::with(&[
        ("donegate.toml", &config(&format!("pytest -q {options}"), coverage)),
        (".gitignore", IGNORED),
        ("pytest.ini", "[pytest]\npythonpath = src\n"),
        ("src/shop/__init__.py", ""),
        ("src/shop/cart.py", CART),
        ("tests/test_cart.py", TEST),
    ])
}

/// A project whose "tests" give a prepared report.
fn prepared(report: &str, files: &[(&str, &str)]) -> Project {
    let config = config("cp prepared coverage.txt", "report = 'coverage.txt', changed_lines = 100");
    Project::with(&[&[("donegate.toml", &*config), (".gitignore", IGNORED), ("prepared", report)], files].concat())
}

const LCOV: &str = "--cov=shop --cov-report=lcov";
const CHANGED_80: &str = "report = 'coverage.lcov', changed_lines = 80";

#[test]
fn uncovered_ranges_are_named_from_lcov_and_cobertura() {
    for (options, coverage) in
        [(LCOV, CHANGED_80), ("--cov=src/shop --cov-report=xml", "report = 'coverage.xml', changed_lines = 80")]
    {
        let project = python(options, coverage);
        project.start_session();
        project.write("src/shop/cart.py", &format!("{CART}{DISCOUNT}"));
        let reason = project.stop().blocks_with("lines 6-7 not covered");
        assert!(reason.contains("src/shop/cart.py") && reason.contains("33.3% of changed lines"), "{reason}");
        project.write("tests/test_cart.py", &format!("{TEST}    assert cart.discount(4) == 2\n"));
        assert_eq!(project.stop().block(), None);
        project.run("check --base HEAD --format json").exits(0, "100% of changed lines");
    }
}

#[test]
fn the_total_has_its_own_threshold() {
    let project = python(LCOV, "report = 'coverage.lcov', total = 61");
    project.write("src/shop/cart.py", &format!("{CART}{DISCOUNT}"));
    project.commit();
    project.run("check").exits(1, "total coverage is 60%").exits(1, "src/shop/cart.py: 6-7");
    project.sh("sed -i.old s/61/60/ donegate.toml");
    project.run("check --format json").exits(0, "60% in total");
}

#[test]
fn a_source_file_that_the_report_omits_is_not_covered() {
    let project = python("--cov --cov-report=lcov", CHANGED_80);
    project.write("src/shop/tax.py", "# Never imported.\ndef tax(price):\n    return price\n");
    project.run("check --base HEAD").exits(1, "lines 2-3 not covered (the report omits this file)");
}

#[test]
fn what_no_test_could_run_is_not_held_against_the_change() {
    let project =
        prepared("SF:src/a.ts\nDA:1,1\nend_of_record\n", &[("src/a.ts", "f();\n"), ("src/old.ts", "g(1);\n")]);
    for (path, text) in [
        ("src/old.ts", "// Why.\ng( 1 ); // How.\n"),
        ("src/types.ts", "export interface A {\n  b: string;\n}\n"),
        ("src/a.test.ts", "f();\n"),
        ("vite.config.ts", "export default f();\n"),
        ("tools/release.py", "print(1)\n"),
        ("README.md", "Words.\n"),
    ] {
        project.write(path, text);
    }
    project.run("check --base HEAD --format json").exits(0, "no changed line to cover");
}

#[test]
fn a_renamed_file_keeps_its_lines() {
    let project = prepared("SF:new.py\nDA:1,1\nDA:2,0\nend_of_record\n", &[("old.py", CART)]);
    project.sh("git mv old.py new.py");
    project.run("check --base HEAD --format json").exits(0, "no changed line to cover");
}

#[test]
fn a_stale_report_is_not_believed() {
    let project = python("", CHANGED_80);
    project.write("src/shop/cart.py", &format!("{CART}{DISCOUNT}"));
    project.write("coverage.lcov", "SF:src/shop/cart.py\nDA:5,1\nDA:6,1\nDA:7,1\nend_of_record\n");
    project.run("check --base HEAD").exits(3, "coverage.lcov");
}

#[test]
fn a_cached_run_is_judged_by_its_own_report() {
    let project = python(LCOV, CHANGED_80);
    project.write("src/shop/cart.py", &format!("{CART}{DISCOUNT}"));
    project.run("check --base HEAD").exits(1, "6-7");
    project.write("coverage.lcov", "SF:src/shop/cart.py\nDA:5,1\nDA:6,1\nDA:7,1\nend_of_record\n");
    let again = project.run("check --base HEAD --format json");
    again.exits(1, "6-7");
    assert_eq!(again.json()["checks"][0]["cached"], true, "{again}");
}

#[test]
fn an_empty_report_is_unverified() {
    let project = prepared("", &[]);
    project.write("a.py", CART);
    project.run("check --base HEAD").exits(3, "is empty");
}

#[test]
fn c8_in_a_package_of_a_monorepo() {
    let source = "exports.one = () => 1;\n";
    let project = Project::with(&[
        (
            "donegate.toml",
            &config("cd web && c8 -r lcovonly node test.js", "report = 'web/coverage/lcov.info', changed_lines = 80"),
        ),
        (".gitignore", IGNORED),
        ("src/a.js", source),
        ("web/src/a.js", source),
        ("web/test.js", "require('assert').equal(require('./src/a').one(), 1);\n"),
    ]);
    project.write("web/src/a.js", &format!("{source}function two() {{\n  return 2;\n}}\n"));
    project.run("check --base HEAD").exits(1, "web/src/a.js").exits(1, "lines 2-4 not covered;");
}

#[test]
fn a_go_profile_names_files_by_module() {
    let source = "package cart\n\nfunc One() int { return 1 }\n";
    let test =
        "package cart\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif One() != 1 {\n\t\tt.Fail()\n\t}\n}\n";
    let config = "[check.coverage]\ndir = 'api'\nrun = 'go test -coverprofile=c.out ./...'\ncoverage = { report = 'c.out', changed_lines = 80 }\n";
    let project = Project::with(&[
        ("donegate.toml", config),
        (".gitignore", IGNORED),
        ("api/go.mod", "module example.com/shop/v2\n\ngo 1.20\n"),
        ("api/cart/cart.go", source),
        ("api/cart/cart_test.go", test),
    ])
    .env("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache"));
    project.write("api/cart/cart.go", &format!("{source}\nfunc Two() int {{\n\t// Why.\n\treturn 2\n}}\n"));
    project.write("api/cart/types.go", "package cart\n\ntype Item struct{ Price int }\n");
    let ran = project.run("check --base HEAD");
    ran.exits(1, "api/cart/cart.go").exits(1, "lines 5, 7-8 not covered;").exits(1, "50% in total");
    assert!(!ran.stdout.contains("omits"), "{ran}");
}

#[test]
fn jacoco_names_files_by_package() {
    let report = r#"<report name="shop"><package name="com/shop"><sourcefile name="Cart.kt">
        <line nr="2" mi="0" ci="2"/><line nr="3" mi="2" ci="0"/></sourcefile></package></report>"#;
    let project = prepared(report, &[("app/src/main/kotlin/other/Cart.kt", "package com.other\n")]);
    project.write("app/src/main/kotlin/Cart.kt", "package com.shop\nfun a() = 1\nfun b() = 2\n");
    project.run("check --base HEAD").exits(1, "line 3 not covered;");
}

#[test]
fn paths_from_a_container_are_found_by_their_tails() {
    let project = prepared("SF:/build/app/src/a.py\nDA:1,1\nDA:2,1\nend_of_record\n", &[("a.py", "")]);
    project.write("src/a.py", CART);
    project.run("check --base HEAD --format json").exits(0, "(2 of 2)");
}

#[test]
fn a_name_that_fits_two_files_is_unverified() {
    let report = r#"<coverage><sources><source>a</source><source>b</source></sources>
        <class filename="util.py"><lines><line number="1" hits="1"/></lines></class></coverage>"#;
    let project = prepared(report, &[("a/util.py", ""), ("b/util.py", "")]);
    project.write("b/util.py", "x = 1\n");
    project.run("check --base HEAD").exits(3, "could be any of a/util.py, b/util.py");
}

#[test]
fn a_total_that_was_too_low_already_blocks_only_if_it_gets_worse() {
    let project = python(LCOV, "report = 'coverage.lcov', total = 90");
    project.write("src/shop/cart.py", &format!("{CART}{DISCOUNT}"));
    project.commit();
    let project = project.begin();
    project.lead().write("notes.md", "words\n");
    project.stop().tells_person("INHERITED");
    project.lead().write("src/shop/cart.py", &format!("{CART}{DISCOUNT}{}", DISCOUNT.replace("discount", "again")));
    project.stop().blocks_with("total coverage is 50%");
}

#[test]
fn each_package_is_held_to_its_own_report() {
    let config = "[check.test]\neach = 'packages/*'\nrun = 'cp prepared coverage.txt'\n\
        [check.coverage]\neach = 'packages/*'\nneeds = ['test']\ncoverage = { report = 'coverage.txt', changed_lines = 80 }";
    let project = Project::with(&[
        ("donegate.toml", config),
        (".gitignore", IGNORED),
        ("packages/a/prepared", "SF:index.js\nDA:1,1\nend_of_record\n"),
        ("packages/b/prepared", "SF:index.js\nDA:1,0\nend_of_record\n"),
    ]);
    project.write("packages/a/index.js", "run();\n");
    project.run("check --base HEAD").exits(0, "coverage@packages/a");
    project.write("packages/b/index.js", "run();\n");
    let ran = project.run("check coverage@packages/b --base HEAD");
    assert!(!ran.exits(1, "packages/b/index.js:1").stdout.contains("packages/a/index.js:1"), "{ran}");
}
