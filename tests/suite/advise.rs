//! `donegate advise`.

use donegate::config::Config;
use serde_json::json;

use crate::project::Project;

const RULES: &str = "\
# Rules

IMPORTANT: never edit src/gen/

- Always run `make verify` before you finish.
- Always prefer small functions.

See @docs/git.md, and `@docs/unread.md`.
";

fn project(config: &str) -> Project {
    Project::with(&[
        ("CLAUDE.md", RULES),
        ("docs/git.md", "@../CLAUDE.md\n\nNever run `git push --force`.\n"),
        ("docs/unread.md", "Never edit `docs/`.\n"),
        (".claude/rules/deep/keys.md", "Do not read `keys/`.\n"),
        ("Makefile", "verify:\n\t./run\n"),
        ("donegate.toml", config),
    ])
}

#[test]
fn proposals_are_printed_and_nothing_is_written() {
    let project = project("");
    let ran = project.run("advise");
    for expected in [
        "CLAUDE.md:3  IMPORTANT: never edit src/gen/\n      [protect]\n      no_edit = [\"src/gen/**\"]",
        "[check.verify]\n      run = \"make verify\"",
        "docs/git.md:3  Never run `git push --force`.",
        "no_read = [\"keys/**\"]",
        "judgement:\n  CLAUDE.md:6  Always prefer small functions.",
    ] {
        ran.exits(0, expected);
    }
    assert!(!ran.stdout.contains("docs/**"), "{ran}");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn apply_keeps_comments_and_line_ends_and_is_idempotent() {
    let config = "# Ours\n[protect]\nno_edit = [\n  \"a/\", # first\n  \"b/\" # last\n]\n\n[check.verify] # taken\nrun = \"true\"\n\n# The end\n";
    let project = project(&format!("\u{feff}{}", config.replace('\n', "\r\n")));
    project.run("advise --apply").exits(0, "Added the settings");
    let applied = project.read("donegate.toml");
    assert_eq!(applied.matches('\n').count(), applied.matches("\r\n").count());
    assert_eq!(
        applied.replace('\r', "").trim_start_matches('\u{feff}'),
        "# Ours\n[protect]\nno_edit = [\n  \"a/\", # first\n  \"b/\", # last\n  \"src/gen/**\",\n]\nno_read = [\"keys/**\"]\n\
         no_run = [\"git push --force\"]\n\n[check.verify] # taken\nrun = \"true\"\n\n# The end\n\n\
         [check.verify-2]\nrun = \"make verify\"\n"
    );
    project.run("advise --apply").exits(0, "already enforced by check `verify-2`").exits(0, "nothing to add");
    assert_eq!(project.read("donegate.toml"), applied);
}

#[test]
fn apply_extends_inline_and_dotted_tables() {
    for config in [
        "protect = { no_edit = [\"a/\"] }\ncheck = { a = { run = \"true\" } }\n",
        "protect.no_edit = [\"a/\"]\ncheck.a.run = \"true\"\n",
    ] {
        let project = project(config);
        project.run("advise --apply").exits(0, "Added the settings");
        let applied = Config::parse(&project.read("donegate.toml")).unwrap();
        assert!(applied.protect.no_edit.matches("src/gen/a") && applied.protect.no_edit.matches("a/b"));
        assert_eq!(applied.checks.keys().collect::<Vec<_>>(), ["a", "verify"]);
    }
}

#[test]
fn a_wider_setting_counts_as_enforcing() {
    let project = project("[protect]\nno_edit = [\"src/\"]\nno_run = [\"git push\"]\n");
    project.run("advise").exits(0, "already enforced by no_edit `src/`").exits(0, "by no_run `git push`");
}

#[test]
fn applied_rules_hold_in_a_session_that_is_already_running() {
    let project = project("[check.ok]\nrun = \"true\"\n");
    project.start_session();
    project.prompt("Go on");
    project.run("advise --apply").exits(0, "Added the settings");
    let call = json!({"tool_name": "Bash", "tool_input": {"command": "git push -f"}});
    project.hook("PreToolUse", call).blocks_with("git push --force");
}

#[test]
fn a_command_runs_where_its_manifest_is() {
    let project = Project::with(&[("CLAUDE.md", "Always run `go vet ./...`.\n"), ("api/go.mod", "module api\n")]);
    project.run("advise --apply").exits(0, "Run `donegate init`");
    assert_eq!(project.read("donegate.toml"), "[check.vet]\nrun = \"go vet ./...\"\ndir = \"api\"\n");
}

#[test]
fn a_firm_rule_that_the_repository_does_not_bear_out_is_listed_and_not_applied() {
    let rules = "\
- IMPORTANT: never edit src/gen/
- Never read .env
- NEVER run git push --force
- always run make verify
- Never edit `lib/old/`.
- Never edit `api/` by hand.
- Always run `make lint`.
- Always run `npm test`.
- Never run `cargo test`. Use `cargo test -p one`.
- Deploy over SSH, never `git push`.

@web/RULES.md

## Releasing

Never run `make clean`.
";
    let project = Project::with(&[
        ("CLAUDE.md", rules),
        ("web/RULES.md", "Never edit `fixed/`. Always run `npm run lint`.\n"),
        ("web/package.json", r#"{"scripts": {"lint": "eslint ."}}"#),
        ("web/fixed/a.js", ""),
        ("api/client.js", ""),
        ("Makefile", "verify:\n\t./run\n"),
    ]);
    (0..60).for_each(|number| project.write(&format!("src/gen/{number}.js"), ""));
    let ran = project.run("advise --apply");
    let (_, unsure) = ran.stdout.split_once("need your own wording").unwrap();
    for line in [5, 6, 7, 8, 9, 10, 16] {
        assert!(unsure.contains(&format!("CLAUDE.md:{line} ")), "{line}: {ran}");
    }
    assert_eq!(
        project.read("donegate.toml").replace("\n\n", "\n"),
        "[protect]\nno_edit = [\"src/gen/**\", \"web/fixed/**\"]\nno_read = [\".env\"]\nno_run = [\"git push --force\"]\n\
         [check.verify]\nrun = \"make verify\"\n[check.lint]\nrun = \"npm run lint\"\ndir = \"web\"\n"
    );
}

#[test]
fn a_broken_config_is_left_alone() {
    let project = project("[check.test]\nrnu = \"true\"\n");
    project.run("advise --apply").exits(2, "donegate.toml:2");
    assert_eq!(project.sh("git status --porcelain"), "");
}

#[test]
fn the_line_that_runs_the_checks_is_offered_until_it_is_there() {
    let project = Project::with(&[("AGENTS.md", "Be brief.\n"), ("donegate.toml", "[check.test]\nrun = \"pytest\"\n")]);
    project.run("advise").exits(0, "Run `donegate check` before you finish");
    project.write("AGENTS.md", "Run `donegate check` before you finish, and fix what it reports.\n");
    assert!(!project.run("advise").exits(0, "nothing to add").stdout.contains("Add this line"));
}

/// What `--apply` writes for `rule` among these files, on one line, and what it prints.
fn applied(files: &[(&str, &str)], rule: &str) -> (String, String) {
    let project = Project::with(&[files, &[("CLAUDE.md", rule), ("donegate.toml", "")]].concat());
    let ran = project.run("advise --apply");
    ran.exits(0, "Read CLAUDE.md");
    (project.read("donegate.toml").split_whitespace().collect::<Vec<_>>().join(" "), ran.stdout)
}

#[test]
fn a_task_that_rewrites_files_is_seen_behind_its_runner() {
    let mise =
        "[tasks.tidy]\nrun = 'cargo fmt'\n[tasks.lint]\nrun = 'cargo clippy'\n[tasks.ci]\ndepends = ['tidy', 'lint']";
    let task = "tasks:\n  ci:\n    cmds:\n      - task: tidy\n  tidy: gofmt -w .\n  lint: go vet ./...\n";
    let pixi = "[feature.qa.tasks]\nci = 'ruff format'\nlint = 'ruff check'";
    for (runner, file) in
        [("mise run", ("mise.toml", mise)), ("task", ("Taskfile.yml", task)), ("pixi run", ("pixi.toml", pixi))]
    {
        let rules = format!("- Always run `{runner} ci`.\n- Always run `{runner} lint`.\n");
        let (config, output) = applied(&[file], &rules);
        assert_eq!(config, format!("[check.lint] run = \"{runner} lint\""));
        assert!(output.contains(&format!("`{runner} ci` rewrites files")), "{output}");
    }
}

#[test]
fn a_script_gives_way_to_its_checking_twin_and_not_to_a_copy_of_its_steps() {
    let scripts = json!({"scripts": {
        "format": "prettier --write .", "format:check": "prettier --check .",
        "test": "vitest", "once": "vitest run",
        "verify": "tsc && eslint --fix .", "fix": "tidy --write",
    }});
    for (command, expected) in [
        ("pnpm format", "[check.format] run = \"pnpm run format:check\""),
        ("pnpm test", "[check.test] run = \"pnpm run once\" env = { CI = \"true\" }"),
        ("pnpm once && pnpm fix", "[check.verify] run = \"pnpm once\""),
        ("pnpm verify", ""),
    ] {
        let rule = format!("Run `{command}` before you push.");
        assert_eq!(applied(&[("package.json", &scripts.to_string())], &rule).0, expected);
    }
}

#[test]
fn a_command_that_another_sentence_reserves_is_no_check() {
    let rules = "Run `make test` before you push.\n\n`make test` is slow, so use it only for parser work.\n";
    let (config, output) = applied(&[("Makefile", "test:\n\t./run\n")], rules);
    assert!(config.is_empty() && output.contains("for some occasions"), "{output}");
}

#[test]
fn a_build_whose_output_git_keeps_is_no_check() {
    let files = [("package.json", r#"{"scripts": {"build": "tsc"}}"#), ("dist/index.js", "")];
    let (config, output) = applied(&files, "Run `npm run build` before you push.");
    assert!(config.is_empty() && output.contains("git keeps in `dist/`"), "{output}");
}

#[test]
fn a_proposal_says_what_it_leaves_out_of_its_rule() {
    let project = Project::with(&[("CLAUDE.md", "Never use npm or yarn.\n\nBuild the site with `npm run site`.\n")]);
    let ran = project.run("advise");
    ran.exits(0, "no_run = [\"yarn\"]");
    ran.exits(0, "Part of the rule is left out: a ban on `npm` would also stop `npm run site`");
}
