//! Drafts for small projects. Each must parse, as it is and with its offers uncommented.

use std::fs;

use super::*;
use crate::config::Config;

fn draft_of(files: &[(&str, &str)]) -> Draft {
    let scratch = tempfile::tempdir().unwrap();
    assert!(std::process::Command::new("git").args(["init", "-q"]).current_dir(&scratch).status().unwrap().success());
    for (path, text) in files {
        let path = scratch.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let draft = draft(scratch.path());
    for text in [draft.text.clone(), uncommented(&draft.text)] {
        Config::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    }
    draft
}

fn uncommented(text: &str) -> String {
    let block = |block: &str| match block.find("# [check.") {
        Some(at) => block[at + 2..].replace("\n# ", "\n"),
        None => block.to_owned(),
    };
    text.split("\n\n").map(block).collect::<Vec<_>>().join("\n\n")
}

/// "name: command" for each check that is on.
fn checks(files: &[(&str, &str)]) -> Vec<String> {
    draft_of(files).checks.iter().map(|(name, run)| format!("{name}: {run}")).collect()
}

fn npm_test(scripts: serde_json::Value) -> Option<String> {
    let manifest = serde_json::json!({"scripts": scripts, "devDependencies": {"mocha": "11"}}).to_string();
    let files = [("package.json", &*manifest), ("fix.sh", "#!/bin/sh\nset -e\nprettier --write .\n")];
    draft_of(&files).checks.into_iter().find(|(name, _)| name == "test").map(|(_, run)| run)
}

#[test]
fn an_empty_repository_is_told_how_to_add_a_check() {
    let draft = draft_of(&[]);
    assert!(draft.checks.is_empty() && draft.text.contains("To add one"), "{}", draft.text);
}

#[test]
fn package_scripts_are_used_mended_or_left_out() {
    for (script, expected) in [
        ("jest --coverage", Some("npm run test")),
        ("jest --watchAll=false", Some("npm run test")),
        ("mocha || exit 1", Some("npm run test")),
        ("jest --watchAll", Some("jest")),
        ("cross-env A=1 jest -u 'a b'", Some("cross-env A=1 jest 'a b'")),
        ("vitest", Some("vitest run")),
        ("vitest watch --coverage", Some("vitest run --coverage")),
        ("node --test --watch", Some("node --test")),
        ("react-scripts test", Some("react-scripts test --watchAll=false")),
        ("mocha || true", Some("mocha")),
        ("mocha | tee log", Some("mocha | tee log")),
        ("mocha; exit 0", Some("mocha; exit 0")),
        ("npx mocha", Some("mocha")),
        ("npm run style && mocha", Some("mocha")),
        ("npm run unit -- -u", Some("jest")),
        ("run-s style:* unit", Some("eslint . && run-s unit")),
        ("npm test", None),
        ("npx cowsay", None),
        ("mocha & jest", None),
        ("mocha || jest", None),
        ("./fix.sh && mocha", None),
        ("concurrently 'npm:style' mocha", None),
        ("homemade --fix", None),
        ("gts fix", None),
        ("cargo insta test --accept", None),
        ("rubocop -A", Some("rubocop")),
        ("sort-package-json", Some("sort-package-json --check")),
        ("echo \"Error: no test specified\" && exit 1", None),
        ("exit 0", None),
    ] {
        let scripts = serde_json::json!({
            "test": script, "unit": "jest", "style": "prettier --write . && npm run style:js", "style:js": "eslint --fix ."
        });
        assert_eq!(npm_test(scripts).as_deref(), expected, "{script}");
    }
}

#[test]
fn a_chain_becomes_a_check_for_each_step_that_stands_alone() {
    for (scripts, expected) in [
        (r#""test": "eslint . && jest""#, "test: jest; lint: eslint ."),
        (r#""pretest": "eslint --fix .", "test": "mocha""#, "test: mocha; lint: eslint ."),
        (r#""test": "npm run lint && jest", "lint": "eslint .""#, "test: jest; lint: npm run lint"),
        (r#""lint": "tsc --noEmit && eslint src""#, "lint: eslint src; types: tsc --noEmit"),
        (r#""lint": "npm run format:check", "format:check": "prettier -c .""#, "format: npm run format:check"),
        (r#""test": "npm run p -- -c && ava", "p": "prettier .""#, "test: ava; format: npm run p -- -c"),
        (
            r#""test": "pnpm lint && pnpm tsgo --noEmit && pnpm vitest run", "lint": "oxlint && oxfmt --check""#,
            "test: pnpm vitest run; lint: oxlint; format: oxfmt --check; types: pnpm tsgo --noEmit",
        ),
        (r#""test": "yarn p --check && bun test", "p": "prettier .""#, "test: bun test; format: yarn p --check"),
        (r#""test": "xo && c8 ava && c8 report""#, "test: c8 ava && c8 report; lint: xo"),
        (r#""test": "tsc && eslint . && mocha""#, "test: npm run test"),
        (r#""test": "cd a && eslint . && mocha""#, "test: npm run test"),
        (r#""test": "eslint . && mocha -g 'a && b'""#, "test: npm run test"),
    ] {
        assert_eq!(checks(&[("package.json", &format!(r#"{{"scripts": {{{scripts}}}}}"#))]).join("; "), expected);
    }
    let member = r#"{"scripts": {"test": "xo && ava"}}"#;
    let files = [("package.json", r#"{"workspaces": ["p/*"]}"#), ("p/a/package.json", member)];
    let config = Config::parse(&draft_of(&files).text).unwrap();
    assert_eq!(checks(&files), ["test: ava", "lint: xo"]);
    assert!(config.checks.values().all(|check| check.each.is_some()));
}

#[test]
fn packages_that_import_built_files_are_built_first() {
    let files = [
        ("package.json", r#"{"workspaces": ["p/*"], "scripts": {"compile": "tsc -b"}}"#),
        ("p/a/package.json", r#"{"name": "a", "main": "lib/a.js", "scripts": {"compile": "tsc"}}"#),
        ("p/b/package.json", r#"{"name": "b", "dependencies": {"a": "*"}, "scripts": {"test": "mocha"}}"#),
    ];
    assert_eq!(Config::parse(&draft_of(&files).text).unwrap().checks["test"].needs, ["build"]);
}

#[test]
fn make_and_just_targets_are_followed_through_prerequisites_and_variables() {
    for (file, text, is_fit) in [
        ("Makefile", "test: app\n\t./app --selftest\napp: app.c\n\t$(CC) -o $@ $<\n", true),
        ("Makefile", "test:\r\n\t-rm out\r\n\tfor t in t/*; do $$t || exit 1; done\r\n", true),
        ("Makefile", "test:\n\ttest -z \"$$(gofmt -l .)\"\n", true),
        ("Makefile", "test:\n\tgofmt -l .\n", false),
        ("Makefile", "test:\n\tfor t in t/*; do $$t; done\n", false),
        ("Makefile", "test:\n\t-./run\n", false),
        ("Makefile", "test:\n\t./run \\\n\t  || true\n", false),
        ("Makefile", "test:\n\t@echo todo\n", false),
        ("Makefile", "F := clang-format\nF += -i\ntest: all\n\t./run\nall: fmt\nfmt: ; $(F) a.c\n", false),
        ("Makefile", "test:\n\t$(MAKE) deps\n\t./run\ndeps:\n\tpython3 -m pip install x\n", false),
        ("Makefile", "A = $(A) $(A)\ntest: test\n\t./run $(A)\n", true),
        ("justfile", "# Run it\n[no-cd]\ntest *args: build\n  ./run {{args}}\nbuild:\n  cc a.c\n", true),
        ("justfile", "flags := '--watch'\ntest:\n  ./run {{ flags }}\n", false),
        ("justfile", "test: && tidy\n  ./run\n@tidy:\n  black .\n", false),
        ("justfile", "test name:\n  ./run {{name}}\n", false),
    ] {
        assert_eq!(checks(&[(file, text)]).len(), usize::from(is_fit), "{text}");
    }
    assert_eq!(checks(&[("Makefile", "test:\n\t./run\n"), ("test/a", "")]), ["test: make -B test"]);
}

#[test]
fn python_tools_run_in_the_projects_environment_and_never_fix() {
    let pyproject =
        "[project]\nname = 'a'\n[dependency-groups]\ndev = ['pytest-cov', 'mypy']\n[tool.ruff]\nfix = true\n";
    let files = [("pyproject.toml", pyproject), ("uv.lock", ""), ("src/a/__init__.py", ""), ("tests/test_a.py", "")];
    assert_eq!(
        checks(&files),
        [
            "test: uv run --no-sync pytest --continue-on-collection-errors",
            "lint: uv run --no-sync ruff check --no-fix --no-fix-only .",
            "types: uv run --no-sync mypy src",
        ]
    );
    assert!(draft_of(&files).text.contains("# coverage = { report = \"coverage.lcov\", changed_lines = 80 }"));
    let formatted = [
        ("pyproject.toml", "[project]\nname = 'a'"),
        ("uv.lock", ""),
        ("a.py", ""),
        (".pre-commit-config.yaml", "- id: black\n"),
    ];
    assert!(draft_of(&formatted).text.contains("run = \"uv run --no-sync black --check .\""));
    assert_eq!(checks(&[("tests/test_a.py", "import unittest\n")]), ["test: python3 -m unittest discover -s tests"]);
}

#[test]
fn a_project_without_tests_is_built_and_its_test_check_waits() {
    let files = [("Cargo.toml", "[package]\nname = 'a'"), ("src/main.rs", "fn main() {}")];
    assert_eq!(checks(&files), ["build: cargo check --all-targets"]);
    assert!(draft_of(&files).text.contains("# run = \"cargo test --no-fail-fast\""));
}

#[test]
fn projects_in_subfolders_ignore_only_each_other() {
    let draft = draft_of(&[
        ("api/pom.xml", "<project/>"),
        ("web/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("web/yarn.lock", ""),
        ("examples/a/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("CHANGELOG.md", ""),
    ]);
    let config = Config::parse(&draft.text).unwrap();
    assert_eq!(config.checks.keys().collect::<Vec<_>>(), ["web-test", "api-test"]);
    let web = &config.checks["web-test"];
    assert_eq!((web.run.as_deref(), web.dir.as_deref()), (Some("yarn run test"), Some("web")));
    assert!(web.covers("web/a.js") && web.covers("schema.json") && !web.covers("api/A.java"));
    assert!(draft.text.contains("# require_change = [\"/CHANGELOG.md\"]"));
}

#[test]
fn a_front_end_is_not_checked_for_a_change_to_the_server_around_it() {
    let covers_go = |test: &str| {
        let manifest = format!(r#"{{"scripts": {{"test": "{test}"}}}}"#);
        let draft = draft_of(&[("go.mod", "module a"), ("a.go", ""), ("web/package.json", &manifest)]);
        Config::parse(&draft.text).unwrap().checks["web-test"].covers("cmd/a.go")
    };
    assert!(!covers_go("jest") && covers_go("go build ../cmd && jest"));
}

#[test]
fn monorepos_get_a_check_for_each_package() {
    let each = |files: &[(&str, &str)]| {
        let config = Config::parse(&draft_of(files).text).unwrap();
        let with_each = config.checks.values().filter_map(|check| Some((check.each.as_ref()?, check.run.as_ref()?)));
        with_each.map(|(each, run)| format!("{}: {run}", each.globs().join(" "))).collect::<Vec<_>>()
    };
    let pnpm = [
        ("package.json", r#"{"scripts": {"test": "pnpm -r test"}}"#),
        ("pnpm-workspace.yaml", "packages: ['p/*']"),
        ("p/a/package.json", r#"{"scripts": {"test": "jest"}}"#),
        ("p/b/package.json", "{}"),
        ("p/c/package.json", r#"{"scripts": {"test": "vitest"}}"#),
    ];
    assert_eq!(each(&pnpm), ["p/* !p/c: pnpm run --if-present test", "p/c: vitest run"]);
    let cargo = [
        ("Cargo.toml", "[package]\nname = 'a'\n[workspace]\nmembers = ['c/*']\n[dependencies]\nm.path = 'macros'"),
        ("Cargo.lock", ""),
        ("c/b/Cargo.toml", "[package]\nname = 'b'"),
        ("c/b/tests/it.rs", ""),
        ("macros/Cargo.toml", "[package]\nname = 'm'"),
    ];
    assert_eq!(each(&cargo), [". c/* macros: cargo test --locked --no-fail-fast"]);
}

#[test]
fn any_text_in_scripts_and_recipes_gives_a_valid_config() {
    let mut random = fastrand::Rng::with_seed(2);
    let pieces = [
        "test", ":", "\n", "\n\t", " ", "=", ":=", "$(", ")", "{{", "}}", "$", "é", "'", "\"", "\\", "||", "&&", ";",
        "|", "#", "npm run ", "npx ", "jest ", "--watch ", "make ", "-C ", "sh ", "-c ", "define ", "include ", "A",
        "\u{7f}",
    ];
    for _ in 0..60 {
        let mut text = || (0..random.usize(..20)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let manifest = serde_json::json!({"scripts": {"test": text(), "lint": format!("jest --watch {}", text())}});
        let (make, just) = (format!("test:{}", text()), format!("test:{}", text()));
        draft_of(&[("a/package.json", &manifest.to_string()), ("b/Makefile", &make), ("c/justfile", &just)]);
    }
}

#[test]
fn coverage_is_offered_only_for_the_runner_in_use() {
    let offers_jest = |scripts: &str| {
        let manifest = format!(r#"{{"scripts": {{{scripts}}}, "devDependencies": {{"jest": "29"}}}}"#);
        draft_of(&[("package.json", &manifest), ("a.test.js", "")]).text.contains("jest --ci --coverage")
    };
    assert!(offers_jest(r#""test": "jest""#) && offers_jest("") && !offers_jest(r#""test": "vitest run""#));
}

#[test]
fn eslint_is_not_drafted_for_a_config_that_it_cannot_read() {
    let lint = |version: &str, config| {
        checks(&[("package.json", &format!(r#"{{"devDependencies": {{"eslint": "{version}"}}}}"#)), (config, "")])
    };
    assert_eq!([lint("^8.1.0", ".eslintrc.js"), lint("9.6.0", "eslint.config.js")].concat(), ["lint: eslint ."; 2]);
    assert!(lint("9.6.0", ".eslintrc.js").is_empty());
}

#[test]
fn a_second_jvm_build_is_named() {
    let files = [("pom.xml", "<project/>"), ("build.gradle", ""), ("gradlew", "")];
    assert!(draft_of(&files).text.contains("Maven build too. To use that one, run `mvn -B --fail-at-end test`"));
    assert!(draft_of(&files[..2]).text.contains("Gradle build too"));
    assert!(!draft_of(&files[..1]).text.contains("build too"));
}

#[test]
fn a_recipe_that_asks_first_is_passed_over() {
    let justfile = "[confirm(\"Wipe the database?\")]\n[unix]\ntest:\n    ./all\n\ncheck:\n    ./quick\n";
    assert_eq!(checks(&[("justfile", justfile)]), ["test: just check"]);
}
