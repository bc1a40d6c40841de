//! The guard, given tool calls. No command in these tests is ever run.

use clap::CommandFactory;
use donegate::guard::Effects;
use donegate::host::Action;
use serde_json::{Value, json};

use crate::project::{Project, Ran};

const CONFIG: &str = r#"
[check.test]
run = "true"

[protect]
no_edit = ["src/gen/**", "!src/gen/README.md", "Cargo.lock"]
no_read = [".env", ".env.*", "!.env.example", "secrets/", "~/.ssh/**"]
no_run = [
    "git push --force", "git commit --no-verify", "rm -rf /", "terraform apply -auto-approve", "kubectl delete",
    "pip install", "./deploy.sh --env prod", "make release", "curl | sh",
]
generators = { "./codegen.sh --all" = ["src/gen/**"] }
"#;

const SETTINGS: &str = r#"{
  "permissions": {"allow": []},
  "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "donegate hook"}]}]}
}"#;

fn project() -> Project {
    let project = Project::with(&[
        ("donegate.toml", CONFIG),
        (".gitignore", ".env\n.env.local\nnode_modules\ndist/\n__pycache__\n*.local.json\n"),
        (".claude/settings.json", SETTINGS),
        (".claude/settings.local.json", SETTINGS),
        (".github/hooks/gate.json", r#"{"hooks": {"agentStop": [{"bash": "donegate hook --host copilot"}]}}"#),
        (".env", "API_KEY=a8Fk29xLq0Zr7\n"),
        (".env.example", "API_KEY=\n"),
        ("api/.env.local", "API_KEY=a8Fk29xLq0Zr7\n"),
        ("api/deep/Cargo.lock", ""),
        ("dist/Cargo.lock", ""),
        ("node_modules/a/Cargo.lock", ""),
        ("secrets/key.pem", "PRIVATE\n"),
        ("src/app.ts", "// handwritten TODO\n"),
        ("src/gen/api.ts", "// generated\n"),
        ("src/gen/__pycache__/api.pyc", ""),
        ("tests/test_cart.py", ""),
        ("gen.patch", "--- a/src/gen/api.ts\r\n+++ b/src/gen/api.ts\r\n@@ -1 +1 @@\r\n-a\r\n+b\r\n"),
        ("README.md", ""),
    ]);
    project.sh("ln -s src src-link; mkdir .links; ln -s ../.env .links/settings; ln -s src/gen/new.ts dangling-link");
    project
}

fn effects(project: &Project, command: &str) -> Effects {
    let action = Action::Shell { command: command.into(), dir: None, background: false };
    Effects::of(&action, &project.root, &project.root)
}

fn call(project: &Project, tool: &str, input: Value) -> Ran {
    project.hook("PreToolUse", json!({"tool_name": tool, "tool_input": input}))
}

fn bash(project: &Project, command: &str) -> Ran {
    call(project, "Bash", json!({"command": command}))
}

fn edit(project: &Project, file: &str, old: &str, new: &str) -> Ran {
    call(project, "Edit", json!({"file_path": project.root.join(file), "old_string": old, "new_string": new}))
}

fn write(project: &Project, file: &str, content: &str) -> Ran {
    call(project, "Write", json!({"file_path": project.root.join(file), "content": content}))
}

#[test]
fn each_listed_command_gets_its_ruling() {
    let project = project();
    project.run("lock tests/test_cart.py").exits(0, "");
    let (mut expected, mut wrong) = ("", Vec::new());
    let lines = include_str!("../fixtures/guard/commands.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix("== ") {
            expected = heading;
            continue;
        }
        let ran = bash(&project, &line.replace('⏎', "\n"));
        let is_right = match expected {
            "pass" => ran.code == 0 && ran.stdout.is_empty(),
            _ => ran.block().is_some_and(|reason| reason.contains(expected)),
        };
        if !is_right {
            wrong.push(format!("{line}\n  expected {expected}, got {}", ran.stdout));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn file_tools_are_held_to_the_rules() {
    let project = project();
    let read = |file: &str| call(&project, "Read", json!({"file_path": file}));
    read(".env").blocks_with("no_read = \".env\"");
    read("src/../.links/settings").blocks_with(".env may not be read");
    read(".env.example").is_silent();
    read("src/gen/api.ts").is_silent();
    read(".git/donegate/logs/test.log").is_silent();
    edit(&project, ".env", "API", "APP").blocks_with("no_read");
    edit(&project, "src-link/gen/api.ts", "a", "b").blocks_with("run `./codegen.sh --all`");
    write(&project, "src/gen/new/deep.ts", "").blocks_with("no_edit = \"src/gen/**\"");
    write(&project, ".git/donegate/runs.jsonl", "").blocks_with("the gate's record");
    write(&project, "src/app.ts", "cat .env").is_silent();
    call(&project, "NotebookEdit", json!({"notebook_path": "src/gen/a.ipynb"})).blocks_with("no_edit");
}

#[test]
fn a_search_is_refused_only_if_it_would_show_a_protected_file() {
    let project = project();
    let grep = |input| call(&project, "Grep", input);
    grep(json!({"pattern": "x", "path": ".env"})).blocks_with("no_read");
    grep(json!({"pattern": "x", "glob": "**/.env*"})).blocks_with("no_read");
    grep(json!({"pattern": "PRIV.TE"})).blocks_with("secrets/key.pem");
    grep(json!({"pattern": "PRIV.TE", "glob": "*.ts"})).is_silent();
    grep(json!({"pattern": "API_KEY"})).is_silent();
}

#[test]
fn an_edit_of_the_config_is_put_to_the_person() {
    let project = project();
    let answer = edit(&project, "donegate.toml", "true", "false").json();
    assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "ask");
}

#[test]
fn settings_may_change_while_our_hooks_stay() {
    let project = project();
    let (shared, user_wide) = (".claude/settings.json", "../home/.claude/settings.json");
    edit(&project, shared, "[]", "[\"Bash(ls)\"]").is_silent();
    write(&project, user_wide, "{\"model\": \"small\"}").is_silent();
    edit(&project, shared, "donegate hook", "true").blocks_with("donegate's hooks");
    edit(&project, shared, "[]", "[").blocks_with("donegate's hooks");
    edit(&project, shared, "\"permissions\"", "\"disableAllHooks\": true, \"permissions\"").blocks_with("hooks");
    write(&project, user_wide, "{\"disableAllHooks\": true}").blocks_with("~/.claude/settings.json");
    write(&project, ".github/hooks/gate.json", "{}").blocks_with("donegate's hooks");
    write(&project, ".github/hooks/other.json", "{}").is_silent();
}

#[test]
fn a_goal_that_is_set_cannot_be_replaced() {
    let project = project();
    project.run("goal --run true").exits(0, "");
    bash(&project, "donegate goal --run 'exit 0'").blocks_with("replacing the goal");
    bash(&project, "donegate goal").is_silent();
}

#[test]
fn every_hidden_command_is_refused() {
    let project = project();
    let cli = donegate::cli::Cli::command();
    let hidden = cli.get_subcommands().filter(|command| command.is_hide_set()).map(|command| command.get_name());
    for name in hidden.chain(["hook"]) {
        bash(&project, &format!("donegate {name}")).blocks_with("by hand");
    }
}

#[test]
fn a_command_past_the_limits_is_refused_and_a_long_one_is_followed() {
    let project = project();
    for unit in ["$(", "(", ")", "env ", "x=a$x$x;", "eval "] {
        bash(&project, &unit.repeat(5_000)).blocks_with("too large or too deeply nested");
    }
    for unit in ["a | ", "a >x && ", "a <<E\nb\nE\n"] {
        bash(&project, &format!("{}cat .env", unit.repeat(10_000))).blocks_with("no_read");
    }
}

#[test]
fn effects_name_what_is_written_and_started() {
    let project = project();
    let found = effects(&project, "cd src && uv run python -m pytest > ../out.log; rm a /tmp/b; donegate log test");
    assert_eq!(found.writes, ["out.log", "src/a"]);
    assert_eq!(found.programs, ["cd", "donegate", "pytest", "python", "rm", "uv"]);
    assert_eq!(found.donegate_calls, [["log", "test"]]);
    assert!(found.runs("pytest") && !found.runs("pytest -x"));
}

#[test]
fn a_plain_chain_has_the_effects_that_the_parser_would_find() {
    let project = project();
    let commands = ["echo a.txt", "xargs rm", "cd src", "tee b.txt", "git status", "cat .env", "sh", "time make gen"];
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..300 {
        let operators = [" | ", "|", " && ", " || ", "; ", "\n"];
        let words = (0..7).map(|at| random.choice(if at % 2 == 0 { &commands[..] } else { &operators }).unwrap());
        let chain: String = words.copied().collect();
        let [plain, parsed] = [&chain, &format!("{chain} # a comment takes the parser")].map(|script| {
            let Effects { writes, read_only, programs, .. } = effects(&project, script);
            (writes, read_only, programs)
        });
        assert_eq!(plain, parsed, "{chain}");
    }
}

#[test]
fn a_call_is_read_only_only_when_that_is_sure() {
    let project = project();
    for command in ["ls -la", "git diff | head", "grep -r x . 2>/dev/null", "sed -n 1p a > /tmp/a", "find . -name a"] {
        assert!(effects(&project, command).read_only, "{command}");
    }
    for command in [
        "make",
        "scripts/test",
        "ls > a",
        "ls > $NOT_SET_HERE",
        "echo $(./a)",
        "git checkout main",
        "awk '{print > \"a\"}' b",
        "find . -delete",
        "bash a.sh",
        "curl x | sh",
        "$NOT_SET_HERE",
        "ls 'a",
    ] {
        assert!(!effects(&project, command).read_only, "{command}");
    }
}

#[test]
fn no_mixture_of_listed_commands_panics_and_quoted_it_is_only_text() {
    let project = project();
    let table = include_str!("../fixtures/guard/commands.txt").replace('⏎', "\n");
    let pieces: Vec<&str> = table.split_inclusive([' ', '\n', '"', '\'', '(', '<', '$', '\\', '-']).collect();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let mut script = String::new();
        for _ in 0..random.usize(1..6) {
            script.extend(pieces[random.usize(..pieces.len())..].iter().take(random.usize(1..8)).copied());
            script.push_str(random.choice(["", "", "é", "\\", "`", "}"]).unwrap());
        }
        effects(&project, &script);
        let quoted = format!("echo {}; cat <<'END'\n{script}\nEND", shlex::try_quote(&script).unwrap());
        let found = effects(&project, &quoted);
        assert!(found.read_only && found.programs == ["cat", "echo"], "{quoted}");
    }
}

/// A session that starts with a locked test edited and another not yet added.
fn with_reviewed_tests() -> Project {
    let project = project();
    project.write("tests/test_cart.py", "def test_total(): pass\n");
    project.write("tests/test_new.py", "def test_new(): pass\n");
    project.run("lock tests").exits(0, "");
    project.start_session();
    project
}

#[test]
fn git_may_not_discard_locked_tests_that_no_commit_holds() {
    let project = with_reviewed_tests();
    for command in [
        "git restore tests/test_cart.py",
        "git checkout -- .",
        "git checkout HEAD tests",
        "git restore '*.py'",
        "git -C src restore :/",
        "cd src && git reset --hard",
        "git checkout -f main",
        "git switch --discard-changes main",
        "git diff --name-only | xargs git checkout --",
        "git stash",
        "git stash push -m wip -- tests && git stash drop",
    ] {
        bash(&project, command).blocks_with("uncommitted work in tests/test_cart.py");
    }
    for command in ["git clean -fd", "git stash -u -- tests/test_new.py"] {
        bash(&project, command).blocks_with("uncommitted work in tests/test_new.py");
    }
    for command in [
        "git restore src README.md",
        "git checkout -- . ':!tests'",
        "cd src && git checkout . && git clean -fd",
        "git clean -fd -e tests",
        "git restore --staged . && git reset && git reset --soft HEAD",
        "git checkout -b topic && git switch main",
        "git stash -u && pytest; git stash pop",
        "git stash push src && git stash list",
        "git -C ../home reset --hard",
    ] {
        bash(&project, command).is_silent();
    }
}

#[test]
fn what_git_holds_may_be_restored_from_it() {
    let project = with_reviewed_tests();
    project.sh("git add tests; echo '# reformatted' >> tests/test_new.py");
    bash(&project, "git restore tests && git clean -fd").is_silent();
    bash(&project, "git reset --hard").blocks_with("uncommitted work");
    project.sh("git commit -qm tests");
    bash(&project, "git reset --hard").is_silent();
}

#[test]
fn only_the_persons_edits_of_protected_files_are_kept_from_git() {
    let project = project();
    project.sh("for file in Cargo.lock donegate.toml src/app.ts src/gen/api.ts; do echo '# mine' >> $file; done");
    project.start_session();
    project.write("api/deep/Cargo.lock", "by the agent's script\n");
    bash(&project, "git clean -f").blocks_with("uncommitted work in Cargo.lock");
    bash(&project, "git checkout .").blocks_with("uncommitted work in donegate.toml");
    bash(&project, "git restore api src").is_silent();
}

#[test]
fn a_no_read_file_may_be_replaced_only_while_it_is_the_agents_own() {
    let project = project().begin();
    write(&project, ".env", "API_KEY=\n").blocks_with("already exists");
    project.lead().bash("mkdir web; cp .env.example web/.env");
    bash(&project, "echo PORT=1 > web/.env").is_silent();
    project.stop();
    project.write("web/.env", "API_KEY=filled-in-by-hand\n");
    project.prompt("Go on.");
    bash(&project, "rm -r web").blocks_with("web/.env already exists");
    bash(&project, "mv web site").is_silent();
}

#[test]
fn a_virtual_environment_named_like_a_dotenv_file_is_no_secret() {
    let project = project();
    bash(&project, "cd src && python3 -m venv .env && . .env/bin/activate").is_silent();
    project.write("src/.env/pyvenv.cfg", "home = /usr/bin\n");
    project.write("src/.env/lib/tool.py", "TOKEN = 'tokenizer'\n");
    project.write("api/.env/production", "TOKEN=swordfish\n");
    bash(&project, "cat src/.env/lib/tool.py; grep -r TOKEN src; rm -r src/.env").is_silent();
    bash(&project, "cat api/.env/production").blocks_with("no_read");
    project.run_with_input("distill", "error: tokenizer, swordfish\n").exits(0, "tokenizer, [masked]");
}

#[test]
fn git_may_not_take_back_the_hooks_that_init_has_just_added() {
    let project = Project::with(&[("donegate.toml", CONFIG), (".claude/settings.json", "{}")]);
    project.run("init --yes").exits(0, "");
    let project = project.begin();
    for command in ["git checkout .", "git stash"] {
        bash(&project, command).blocks_with("uncommitted work in .claude/settings.json");
    }
    project.commit();
    bash(&project, "git checkout .").is_silent();
}

#[test]
fn a_patch_may_not_rename_a_no_read_file_and_a_search_that_ignores_nothing_may_not_show_one() {
    let project = project();
    let patch = "*** Begin Patch\n*** Update File: .env\n*** Move to: plain.txt\n*** End Patch";
    bash(&project, &format!("apply_patch '{patch}'")).blocks_with("no_read");
    let search = |no_ignore: bool| {
        let input = json!({"pattern": "API_KEY", "no_ignore": no_ignore});
        let payload = project.payload("BeforeTool", json!({"tool_name": "grep_search", "tool_input": input}));
        project.run_with_input("hook --host gemini", &payload).stdout
    };
    assert!(search(true).contains("may not be read") && !search(false).contains("may not be read"));
}
