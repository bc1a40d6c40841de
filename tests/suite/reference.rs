//! The files that are generated from the code: the JSON Schema, docs/config.md and docs/cli.md.

use std::fs;
use std::path::Path;

use clap::{Arg, Command, CommandFactory, ValueEnum};
use clap_complete::Shell;
use donegate::cli::Cli;
use donegate::config;
use serde_json::Value;

use crate::project::Project;

const REFRESH: &str = "REFRESH=1 cargo test --test suite reference";

const CONFIG_OPENING: &str = r#"# donegate.toml

The file sits at the repository's root. Two lines are a whole config:

```toml
[check.test]
run = "pytest"
```

Globs on files follow gitignore. An unknown key or a bad value is an error that names its line.
[Checks](checks.md) has examples of each kind.

For completion in an editor that uses Taplo or Tombi, save the schema, and name it on the config's first line with
`#:schema ./donegate.schema.json`:

```sh
donegate schema > donegate.schema.json
```
"#;

const CLI_OPENING: &str = "# Commands

`donegate COMMAND --help` prints the same text. For exit codes and formats, see [CI](ci.md).
";

#[test]
fn the_schema_is_current() {
    let ran = Project::new().run("schema");
    ran.exits(0, "donegate.toml");
    is_current("schema/donegate.schema.json", &ran.stdout);
}

#[test]
fn the_config_page_is_current() {
    let schema = config::schema();
    let mut page = generated(CONFIG_OPENING);
    for (key, table) in schema["properties"].as_object().unwrap() {
        page += &config_section(&schema, key, table);
    }
    is_current("docs/config.md", &page);
}

#[test]
fn the_command_page_is_current() {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let commands: Vec<_> = cli.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let mut page = generated(CLI_OPENING) + "\n| Command | Does |\n| --- | --- |\n";
    for command in &commands {
        page += &row(&[&format!("[`{0}`](#{0})", command.get_name()), &command.get_about().unwrap().to_string()]);
    }
    page.extend(commands.into_iter().map(command_section));
    is_current("docs/cli.md", &page);
}

#[test]
fn every_shell_gets_completions() {
    let project = Project::new();
    for shell in Shell::value_variants() {
        project.run(&format!("completions {shell}")).exits(0, "doctor").exits(0, "no-cache");
    }
    project.run("completions tcsh").exits(2, "bash");
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::new();
    project.write(
        "complete.bash",
        r#"eval "$(donegate completions bash)"
        complete -p donegate >/dev/null
        COMP_WORDS=(donegate "$@") COMP_CWORD=$#
        _donegate donegate "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[@]}""#,
    );
    assert_eq!(project.sh("bash -e complete.bash doc"), "doctor\n");
    assert_eq!(project.sh("bash -e complete.bash check --no-c"), "--no-cache\n");
    assert_eq!(project.sh("bash -e complete.bash check --tier li"), "light\n");
}

#[track_caller]
fn is_current(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    if std::env::var_os("REFRESH").is_some() {
        fs::write(&path, text).unwrap();
    }
    let committed = fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    let difference = similar::TextDiff::from_lines(committed.as_str(), text).unified_diff().to_string();
    assert!(committed == text, "{difference}\n{name} is stale. Refresh it: {REFRESH}");
}

fn generated(opening: &str) -> String {
    format!("<!-- Generated from the code's doc comments. Refresh it: {REFRESH} -->\n\n{opening}")
}

fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|").replace('\n', " ")).collect();
    format!("| {} |\n", cells.join(" | "))
}

/// The named type that `value` stands for, if it does.
fn definition<'a>(schema: &'a Value, value: &Value) -> Option<&'a Value> {
    let reference = value["$ref"].as_str().or(value["allOf"][0]["$ref"].as_str())?;
    schema.pointer(reference.trim_start_matches('#'))
}

/// A table's keys, then the tables within it.
fn config_section(schema: &Value, key: &str, value: &Value) -> String {
    let shapes = [
        (value, key.to_owned(), "[", "]"),
        (&value["additionalProperties"], format!("{key}.NAME"), "[", "]"),
        (&value["items"], key.to_owned(), "[[", "]]"),
    ];
    let Some((table, path, open, close)) =
        shapes.into_iter().find_map(|(value, path, open, close)| Some((definition(schema, value)?, path, open, close)))
    else {
        return String::new();
    };
    let about: Vec<_> = [value, table].iter().filter_map(|part| part["description"].as_str()).collect();
    let mut section = format!("\n## `{open}{path}{close}`\n\n{}\n\n", about.join(" "));
    section += "| Key | Value | Default | Meaning |\n| --- | --- | --- | --- |\n";
    let mut inner = String::new();
    for (key, value) in table["properties"].as_object().unwrap() {
        let is_required = table["required"].as_array().is_some_and(|keys| keys.iter().any(|name| name == key));
        let about = value["description"].as_str().unwrap_or_else(|| panic!("`{path}.{key}` needs a doc comment"));
        let (meaning, default) = match (about.split_once(" Default: "), value.get("default")) {
            (Some((meaning, default)), _) => (meaning, default.trim_end_matches('.').to_owned()),
            (None, Some(default)) => (about, format!("`{default}`")),
            (None, None) => (about, if is_required { "required" } else { "" }.to_owned()),
        };
        section += &row(&[&format!("`{key}`"), &kind_of_value(value), &default, meaning]);
        inner += &config_section(schema, &format!("{path}.{key}"), value);
    }
    section + &inner
}

fn kind_of_value(value: &Value) -> String {
    if let Some(words) = value["enum"].as_array() {
        return words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    }
    if let Some(choices) = value["oneOf"].as_array().or(value["anyOf"].as_array()).or(value["allOf"].as_array()) {
        return choices.iter().map(kind_of_value).collect::<Vec<_>>().join(" or ");
    }
    match (value.get("const"), value["type"].as_str()) {
        (Some(word), _) => format!("`{word}`"),
        (_, Some("array")) if value["items"].get("enum").is_some() => {
            format!("list of {}", kind_of_value(&value["items"]))
        }
        (_, Some("array")) => "list".into(),
        (_, Some("object") | None) => "table".into(),
        (_, Some(plain)) => plain.into(),
    }
}

fn command_section(command: &Command) -> String {
    let about = command.get_long_about().or(command.get_about()).unwrap();
    let usage = command.clone().render_usage().to_string().replace("Usage: ", "");
    let mut section = format!("\n## {}\n\n{about}.\n\n```text\n{usage}\n```\n", command.get_name());
    let shown = command.get_arguments().filter(|argument| !argument.is_hide_set() && argument.get_id() != "help");
    let rows: String = shown.map(|argument| row(&[&format!("`{argument}`"), &meaning(argument)])).collect();
    if !rows.is_empty() {
        section += &format!("\n| Argument | Meaning |\n| --- | --- |\n{rows}");
    }
    section
}

fn meaning(argument: &Arg) -> String {
    let mut sentences: Vec<_> = argument.get_help().map(ToString::to_string).into_iter().collect();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let values: Vec<_> = values.map(|value| format!("`{}`", value.get_name())).collect();
        sentences.extend((!values.is_empty()).then(|| format!("One of {}", values.join(", "))));
        sentences.extend(argument.get_default_values().iter().map(|value| format!("Default: `{}`", value.display())));
    }
    sentences.join(". ")
}
