//! The manual's pages, read for their examples and links.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[derive(Default)]
pub struct Page {
    /// Each fenced block's info string and text.
    blocks: Vec<(String, String)>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub fn pages() -> impl Iterator<Item = (PathBuf, Page)> {
    let files = [ROOT.into(), Path::new(ROOT).join("docs")].map(|folder: PathBuf| fs::read_dir(folder).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(|path| {
        let page = Page::read(&path);
        (path, page)
    })
}

impl Page {
    pub fn parse(markdown: &str) -> Self {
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

    pub fn read(path: &Path) -> Self {
        Self::parse(&fs::read_to_string(path).unwrap())
    }

    /// A block of another tool's TOML has a word after `toml`, such as `cargo`.
    pub fn configs(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(|(info, _)| info == "toml").map(|(_, text)| text.as_str())
    }

    pub fn scripts(&self) -> impl Iterator<Item = String> {
        self.blocks.iter().filter_map(|(info, text)| match info.as_str() {
            "sh" | "bash" => Some(text.clone()),
            "console" => Some(text.lines().filter_map(|line| line.strip_prefix("$ ")).collect::<Vec<_>>().join("\n")),
            _ => None,
        })
    }
}

/// As GitHub makes one from a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
}

/// The words of each `donegate` command in a shell script, wherever it stands.
pub fn our_commands(script: &str) -> Vec<Vec<String>> {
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
