//! The manual's examples and links hold: configs parse, command lines are accepted, links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser as _;
use donegate::cli::Cli;
use donegate::config::Config;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Default)]
struct Page {
    /// Each fenced block's info string and text.
    blocks: Vec<(String, String)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Page {
    fn parse(markdown: &str) -> Self {
        let (mut page, mut text, mut info) = (Self::default(), String::new(), String::new());
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(words))) => {
                    (info, text) = (words.to_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Text(part) | Event::Code(part) => text += &part,
                Event::End(TagEnd::CodeBlock) => page.blocks.push((std::mem::take(&mut info), text.clone())),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                _ => {}
            }
        }
        page
    }

    fn read(path: &Path) -> Self {
        Self::parse(&fs::read_to_string(path).unwrap())
    }

    /// A block of another tool's TOML has a word after `toml`, such as `cargo`.
    fn bad_configs(&self) -> Vec<String> {
        let configs = self.blocks.iter().filter(|(info, _)| info == "toml");
        configs.filter_map(|(_, text)| Config::parse(text).err().map(|error| format!("{text}{error}"))).collect()
    }

    fn bad_commands(&self) -> Vec<String> {
        let scripts = self.blocks.iter().filter_map(|(info, text)| match info.as_str() {
            "sh" | "bash" => Some(text.clone()),
            "console" => Some(text.lines().filter_map(|line| line.strip_prefix("$ ")).collect::<Vec<_>>().join("\n")),
            _ => None,
        });
        let refusal = |words: Vec<String>| {
            let error = Cli::try_parse_from(&words).err().filter(clap::Error::use_stderr)?;
            Some(format!("{}\n{error}", words.join(" ")))
        };
        scripts.flat_map(|script| our_commands(&script)).filter_map(refusal).collect()
    }

    fn bad_links(&self, folder: &Path) -> Vec<String> {
        let leads_somewhere = |link: &str| match link.split_once('#') {
            Some(("", anchor)) => self.anchors.iter().any(|known| known == anchor),
            Some((file, anchor)) if file.ends_with(".md") && folder.join(file).exists() => {
                Self::read(&folder.join(file)).anchors.iter().any(|known| known == anchor)
            }
            Some((file, _)) => folder.join(file).exists(),
            None => folder.join(link).exists(),
        };
        self.links.iter().filter(|link| !link.contains(':') && !leads_somewhere(link)).cloned().collect()
    }
}

/// As GitHub makes one from a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// The words of each `donegate` command in a shell script, wherever it stands.
fn our_commands(script: &str) -> Vec<Vec<String>> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
    let tree = parser.parse(script, None).unwrap();
    let (mut commands, mut pending) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        pending.extend(node.children(&mut node.walk()));
        let Some(name) = node.child_by_field_name("name").filter(|_| node.kind() == "command") else { continue };
        let mut words = shlex::split(&script[name.start_byte()..node.end_byte()]).unwrap_or_default();
        if words.first().is_some_and(|program| program == "npx") {
            words.remove(0);
        }
        if words.first().is_some_and(|program| Path::new(program).ends_with("donegate")) {
            commands.push(words);
        }
    }
    commands
}

#[track_caller]
fn no_page_has(faults: impl Fn(&Page, &Path) -> Vec<String>) {
    let files = [ROOT.into(), Path::new(ROOT).join("docs")].map(|folder: PathBuf| fs::read_dir(folder).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut report = String::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for fault in faults(&Page::read(&path), path.parent().unwrap()) {
            report += &format!("\n{}: {fault}\n", path.strip_prefix(ROOT).unwrap().display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn every_config_parses() {
    no_page_has(|page, _| page.bad_configs());
    Config::parse(include_str!("../../donegate.toml")).unwrap();
}

#[test]
fn every_command_line_is_accepted() {
    no_page_has(|page, _| page.bad_commands());
}

#[test]
fn every_link_resolves() {
    no_page_has(Page::bad_links);
}

#[test]
fn faults_in_a_page_are_found() {
    let page = Page::parse(
        "# A `title`\n[1](#a-title) [2](#other) [3](docs/cli.md#check) [4](docs/cli.md#chek) [5](gone.md)\n\
         ```toml\n[check.test]\nrnu = 'x'\n```\n```toml cargo\n[package]\n```\n\
         ```sh\nmake 2>&1 | CI=1 donegate distil > out\ndonegate check \\\n  --base main # --wrong\ndonegate --help\n```\n\
         ```console\n$ donegate check --bsae main\ndonegate says no\n```\n",
    );
    assert_eq!(page.bad_links(Path::new(ROOT)), ["#other", "docs/cli.md#chek", "gone.md"]);
    assert_eq!(page.bad_configs().len(), 1);
    let refused: Vec<_> = page.bad_commands().iter().map(|fault| fault.lines().next().unwrap().to_owned()).collect();
    assert_eq!(refused, ["donegate distil", "donegate check --bsae main"]);
}
