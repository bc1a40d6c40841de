//! The manual's examples, run in one small shop that has all that they name. Those of docs/teams.md are run in
//! `recipes`, and the commands that build and install in `scripts/try-packages`.

use std::net::TcpListener;

use donegate::config::Config;

use crate::manual::{self, Page};
use crate::model::{Model, Response, answer, gap, met};
use crate::project::{Project, finish};

const TESTS: &str = "[check.test]\nrun = 'pytest'\n";
const CART: &str = "def total(prices):\n    return sum(prices)\n";
const BROKEN_CART: &str = "import os  # BROKEN\n\n\ndef total(prices):\n    return max(prices)\n";
const TEST: &str = "from shop.cart import total\n\n\ndef test_total():\n    assert total([4, 6]) == 10\n";
const PAGE: &str = "<!doctype html><h1>Shop</h1><p class=clock>12:00</p>";
const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\n[tool.pytest.ini_options]\npythonpath = ['.']\n";
const PACKAGE: &str = r#"{"scripts": {"build": "sound", "test": "sound", "e2e": "junit results/e2e.xml",
    "dev": "python3 -m http.server PORT -b 127.0.0.1 -d web"}}"#;

/// Stand-ins for the tools that are not installed. Each fails when the cart is broken.
const TOOLS: [(&str, &str); 7] = [
    ("sound", "! grep -n BROKEN \"$(git rev-parse --show-toplevel)/shop/cart.py\""),
    ("junit", "mkdir -p \"$(dirname \"$1\")\"; echo '<testsuite><testcase name=\"a\"/></testsuite>' > \"$1\"; sound"),
    ("phpunit", "junit \"$2\""),
    ("tsc", "sound"),
    ("mytool", "echo usage; sound || true"),
    ("npx", "exec \"$@\""),
    ("claude", "true"),
];

/// Finds a gap in the broken cart and none in the sound one. As a cache, it holds nothing.
fn server() -> Model {
    Model::serve(|_, request| {
        if request.body.is_null() || !request.head.contains("/chat/") {
            return Response::new(404, "");
        }
        let gaps = request.text().contains("BROKEN").then(|| gap("shop/cart.py", 5, "max(prices)", "It does not add."));
        Response::says(answer(
            &[met("R1", "tests/auth/test_cart.py", 5, "assert total([4, 6]) == 10")],
            gaps.as_slice(),
        ))
    })
}

/// The shop under `example`, whose addresses lead to `server` and to a free port.
fn shop(example: &str, server: &Model) -> Project {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut config = example.replace("localhost:3000", &format!("127.0.0.1:{port}"));
    for address in ["http://localhost:8080/v1", "https://s3.example.com", "https://cache.example.com"] {
        config = config.replace(address, &server.url);
    }
    assert!(!config.replace("http://127.0.0.1", "").contains("http"), "an address leaves this machine: {config}");
    if !config.contains("[check.") {
        config += TESTS;
    }
    if !config.contains("[judge]") {
        config += &server.config("openai");
    }
    let package = PACKAGE.replace("PORT", &port);
    let mut project = Project::with(&[
        ("donegate.toml", &config),
        (".gitignore", "__pycache__\n.*\nbuild\nresults\ncoverage.lcov\ndonegate.*\n!donegate.toml\n"),
        ("pyproject.toml", PYPROJECT),
        ("package.json", &package),
        ("packages/app/package.json", &package),
        ("web/package.json", &package),
        ("web/index.html", PAGE),
        ("shop/cart.py", CART),
        ("tests/auth/test_cart.py", TEST),
        ("tests/fixtures/help.txt", "usage\n"),
        ("src/gen/api.test.ts", "export {}\n"),
        ("SPEC.md", "- total adds the prices up\n"),
    ]);
    TOOLS.iter().for_each(|(name, body)| project.write(&format!("../bin/{name}"), &format!("#!/bin/sh\n{body}\n")));
    for name in ["JUDGE_KEY", "CACHE_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        project = project.env(name, "made-up");
    }
    project.env("npm_config_update_notifier", "false").env("UV_OFFLINE", "1")
}

/// Each check passes on a sound change, and sends back the agent that breaks the shop.
fn try_config(example: &str) {
    let server = server();
    let project = shop(example, &server);
    if example.contains("mockup") {
        project.run("check --accept").exits(0, "");
        project.commit();
    }
    let change = |cart: &str, page: &str, word: &str| {
        project.write("shop/cart.py", cart);
        project.write("web/index.html", page);
        ["src/notes.txt", "packages/app/notes.txt"].iter().for_each(|path| project.write(path, word));
    };
    change(&CART.replace("sum(prices)", "sum(prices) + 0"), &PAGE.replace("12:00", "12:01"), "sound");
    project.write("CHANGELOG.md", "- The cart adds up.\n");
    let sound = project.run("check --base HEAD --format json");
    assert_eq!(sound.code, 0, "{example}{sound}");
    assert!(!example.contains("[cache]") || server.calls() > 0, "the cache was not asked: {example}");
    project.commit();

    let project = &project;
    project.start_session();
    project.settle();
    project.prompt("Fix the bug.");
    change(BROKEN_CART, &PAGE.replace("Shop", "Closed for good"), "broken");
    let config = Config::parse(example).unwrap();
    if example.contains("no_edit") {
        project.write("src/gen/api.test.ts", "export {} // by hand\n");
    }
    let blocks = [project.subagent("code-reviewer").stop_subagent("Fine."), project.stop()];
    let told: String = blocks.iter().filter_map(|answer| answer.block()).collect();
    // What needs a failing check, or is asked only after the commands pass, has had its turn on the sound change.
    let waits = |check: &donegate::config::Check| {
        !check.needs.is_empty() || check.repro.is_some() || check.review.is_some() && config.checks.len() > 1
    };
    for (name, check) in &config.checks {
        assert!(waits(check) || told.contains(&format!("\n{name}")), "{name} did not block:\n{example}{told}");
    }
    assert!(!told.is_empty() && told.contains("src/gen") == example.contains("no_edit"), "{example}{told}");
}

fn for_each_page(try_page: impl Fn(&Page) -> usize) {
    let pages = manual::pages().filter(|(path, _)| !path.ends_with("teams.md"));
    assert!(pages.map(|(_, page)| try_page(&page)).sum::<usize>() > 10);
}

#[test]
fn every_config_passes_a_sound_change_and_blocks_a_break() {
    for_each_page(|page| page.configs().map(try_config).count());
}

#[test]
fn every_command_succeeds() {
    let server = server();
    let try_script = |script: &String| {
        let project = shop(TESTS, &server);
        project.sh("git tag v1.2.0; git update-ref refs/remotes/origin/main HEAD; git switch -qc work");
        project.write("shop/cart.py", &format!("{CART}\n\nZERO = 0\n"));
        project.commit();
        project.sh("git tag v1.3.0; ln -s \"$PWD\" ~/your-project; cd; mkdir -p .zfunc .config/fish/completions");
        project.sh("mkdir -p ~/.local/share/bash-completion/completions");
        // The stand-in for the client, as a real one would, leaves a verdict on record.
        project.run("check").exits(0, "");
        let ours: Vec<&str> = script.lines().filter(|line| !manual::our_commands(line).is_empty()).collect();
        let ran = finish(project.command("bash").args(["-exo", "pipefail", "-c", &ours.join("\n")]), "");
        assert_eq!(ran.code, 0, "{script}{ran}");
    };
    for_each_page(|page| {
        page.scripts().filter(|script| !manual::our_commands(script).is_empty()).inspect(try_script).count()
    });
}
