//! Markdown as a flat list of blocks of plain text, with code spans kept in backticks.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

/// Stands for a backtick that opens no code span, so that those which do always pair up.
pub(super) const LITERAL_BACKTICK: &str = "\u{2cb}";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Shape {
    Heading(usize),
    Item {
        depth: usize,
        checkbox: bool,
    },
    /// A table's row, as `Header: cell; Header: cell`.
    Row,
    Prose,
    /// With its language.
    Code(String),
}

#[derive(Debug)]
pub(super) struct Block {
    pub shape: Shape,
    pub line: u32,
    /// With the source's line breaks.
    pub text: String,
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// The list items that we are inside, as indexes into `blocks`.
    items: Vec<usize>,
    /// The heading, row, paragraph or code that text goes to, ahead of any item.
    leaf: Option<usize>,
    headers: Vec<String>,
    cells: Vec<String>,
    /// How many struck-out, image or front matter spans we are inside.
    hidden: usize,
    /// We are in a link within the page that opens a list item: an entry of a table of contents.
    in_contents: bool,
}

pub(super) fn blocks(markdown: &str) -> Vec<Block> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', markdown.as_bytes()).collect();
    let mut reader = Reader::default();
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        match event {
            Event::Start(tag) => reader.open(tag, line_ends.partition_point(|end| *end < range.start) as u32 + 1),
            Event::End(tag) => reader.close(tag),
            Event::Text(text) => reader.write(&text.replace('`', LITERAL_BACKTICK)),
            Event::Code(code) => reader.write(&format!("`{}`", code.replace('`', LITERAL_BACKTICK))),
            Event::SoftBreak | Event::HardBreak => reader.write("\n"),
            Event::InlineHtml(html) if html.starts_with("<br") => reader.write(" "),
            // Mostly a placeholder, as in "returns <id>".
            Event::InlineHtml(html) if !html.starts_with("<!--") => reader.write(&html.replace('`', LITERAL_BACKTICK)),
            Event::TaskListMarker(_) => {
                if let Some(Shape::Item { checkbox, .. }) =
                    reader.items.last().map(|&item| &mut reader.blocks[item].shape)
                {
                    *checkbox = true;
                }
            }
            _ => {}
        }
    }
    reader.blocks
}

impl Reader {
    fn push(&mut self, shape: Shape, line: u32) -> usize {
        self.blocks.push(Block { shape, line, text: String::new() });
        self.blocks.len() - 1
    }

    fn open(&mut self, tag: Tag<'_>, line: u32) {
        let (shape, line) = match tag {
            Tag::Heading { level, .. } => (Shape::Heading(level as usize), line),
            Tag::Paragraph if self.items.is_empty() => (Shape::Prose, line),
            Tag::TableRow => (Shape::Row, line),
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => (Shape::Code(info.trim().to_lowercase()), line + 1),
            Tag::CodeBlock(CodeBlockKind::Indented) => (Shape::Code(String::new()), line),
            Tag::Item => {
                let item = self.push(Shape::Item { depth: self.items.len(), checkbox: false }, line);
                return self.items.push(item);
            }
            Tag::Link { dest_url, .. } => {
                let opens_item = self.items.last().is_some_and(|item| self.blocks[*item].text.is_empty());
                return self.in_contents = opens_item && dest_url.starts_with('#');
            }
            Tag::TableCell => return self.cells.push(String::new()),
            Tag::Strikethrough | Tag::Image { .. } | Tag::MetadataBlock(_) => return self.hidden += 1,
            _ => return,
        };
        self.leaf = Some(self.push(shape, line));
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Paragraph if !self.items.is_empty() => self.write("\n"),
            TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::CodeBlock => self.leaf = None,
            TagEnd::Link => self.in_contents = false,
            TagEnd::Item => drop(self.items.pop()),
            TagEnd::TableHead => self.headers = std::mem::take(&mut self.cells),
            TagEnd::TableRow => {
                let row = self.row();
                self.cells.clear();
                self.write(&row);
                self.leaf = None;
            }
            TagEnd::Strikethrough | TagEnd::Image | TagEnd::MetadataBlock(_) => self.hidden -= 1,
            _ => {}
        }
    }

    /// Columns that track the work are left out: a "done" there is a claim, not a requirement.
    fn row(&self) -> String {
        let states =
            |header: &str| matches!(header.trim().to_lowercase().as_str(), "requirement" | "criterion" | "criteria");
        let cell = |(header, cell): (&String, &String)| {
            let (header, cell) = (header.trim(), cell.trim());
            match header.to_lowercase().as_str() {
                _ if !cell.chars().any(|c| c.is_alphanumeric() || c == '`') => None,
                "#" | "id" | "no" | "no." | "owner" | "assignee" | "priority" | "done" => None,
                "status" if !cell.contains(|c: char| c.is_ascii_digit()) => None,
                "" | "description" => Some(cell.to_owned()),
                _ if states(header) => Some(cell.to_owned()),
                "command" if self.headers.iter().any(|header| states(header)) => Some(format!("Verify: {cell}")),
                _ => Some(format!("{header}: {cell}")),
            }
        };
        self.headers.iter().zip(&self.cells).filter_map(cell).collect::<Vec<_>>().join("; ")
    }

    fn write(&mut self, text: &str) {
        let block = self.leaf.or(self.items.last().copied()).map(|index| &mut self.blocks[index].text);
        if let Some(target) = self.cells.last_mut().or(block).filter(|_| self.hidden == 0 && !self.in_contents) {
            target.push_str(text);
        }
    }
}
