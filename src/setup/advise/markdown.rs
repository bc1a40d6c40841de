//! Markdown as passages of plain text, in which code stays between backticks.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use yaml_rust2::{Yaml, YamlLoader};

use super::words::{self, has_word, is_command};
use crate::packages::folders;

const SHELLS: [&str; 6] = ["", "bash", "sh", "shell", "zsh", "console"];
const SUBJECT_COLUMNS: &str =
    "file files path paths directory folder command commands check checks gate step tool never forbidden";
/// A longer list is a reference of commands, whatever follows it.
const LONGEST_CHECKLIST: usize = 6;

#[derive(Default)]
pub struct Document {
    pub passages: Vec<Passage>,
    /// The paths after `@`, outside code.
    pub imports: Vec<String>,
    /// The front matter's `paths`: the files that the rules are about. Empty for all.
    pub scope: Vec<String>,
    /// The first word of each line in the blocks that are marked as shell.
    pub programs: Vec<String>,
}

/// A paragraph, a heading, a list item, a table's row, or a line of a shell block.
pub struct Passage {
    pub line: usize,
    pub text: String,
    /// For an item or a line of code, the passage that introduces its list or block.
    pub lead: String,
    /// The headings and leads that stand over it, the nearest last.
    pub titles: Vec<String>,
}

#[derive(Default)]
struct Reader {
    document: Document,
    text: String,
    line: usize,
    /// The last passage that could introduce a list or a block.
    last: String,
    leads: Vec<String>,
    headings: Vec<(HeadingLevel, String)>,
    /// The passages of the latest list or block that is not inside another.
    group: Range<usize>,
}

pub fn parse(source: &str) -> Document {
    let line_starts: Vec<usize> = memchr::memchr_iter(b'\n', source.as_bytes()).collect();
    let line_of = |offset: usize| line_starts.partition_point(|end| *end < offset) + 1;
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut reader = Reader::default();
    let mut events = Parser::new_ext(source, options).into_offset_iter().peekable();
    while let Some((event, range)) = events.next() {
        if reader.text.is_empty() {
            reader.line = line_of(range.start);
        }
        let mut content_up_to = |end: TagEnd| -> String {
            let inner = events.by_ref().map(|(event, _)| event).take_while(|event| *event != Event::End(end));
            inner
                .filter_map(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None })
                .collect()
        };
        match event {
            Event::Start(tag @ Tag::MetadataBlock(_)) => reader.document.scope = scope(&content_up_to(tag.to_end())),
            Event::Start(Tag::Strikethrough) => _ = content_up_to(TagEnd::Strikethrough),
            Event::Start(Tag::CodeBlock(kind)) => {
                reader.open_group();
                let code = content_up_to(TagEnd::CodeBlock);
                if let CodeBlockKind::Fenced(language) = kind
                    && SHELLS.contains(&&*language.to_lowercase())
                {
                    let firsts = code.lines().filter_map(|line| line.trim_start_matches("$ ").split(' ').next());
                    let is_program = |word: &&str| !language.is_empty() && word.starts_with(char::is_lowercase);
                    reader.document.programs.extend(firsts.filter(is_program).map(String::from));
                    reader.shell_block(&code, line_of(range.start) + 1);
                }
                reader.close_group();
            }
            Event::Start(Tag::List(_) | Tag::Table(_)) => {
                reader.open_group();
                reader.leads.push(std::mem::take(&mut reader.last));
            }
            Event::End(TagEnd::List(_) | TagEnd::Table) => {
                reader.leads.pop();
                reader.close_group();
            }
            Event::End(TagEnd::Heading(level)) => {
                // A top heading names the project, which says nothing of the sections below.
                reader.headings.retain(|(outer, _)| *outer < level && *outer > HeadingLevel::H1);
                reader.end_passage();
                reader.headings.push((level, reader.last.clone()));
            }
            Event::End(TagEnd::TableHead) => {
                // Rows continue what introduces their table only if they start with the thing itself.
                let first = reader.text.split(" — ").next().unwrap_or_default().to_lowercase();
                reader.end_passage();
                if !has_word(&first, SUBJECT_COLUMNS) {
                    reader.leads.pop();
                    reader.leads.push(String::new());
                }
            }
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow) => reader.end_passage(),
            Event::End(TagEnd::TableCell) => reader.text += " — ",
            // The parser takes the stars of a bare glob, and the underscores of `__generated__`, for emphasis.
            Event::Start(Tag::Emphasis | Tag::Strong) if is_part_of_path(source, range.start, range.end) => {
                events.find(|(event, inner)| matches!(event, Event::End(_)) && *inner == range);
                reader.text += &source[range];
            }
            Event::Text(text) => reader.text += &text,
            Event::Code(code) => reader.text += &format!("`{}`", code.replace('`', "'")),
            // Rules are often written one to a line, with no list and no full stop.
            Event::SoftBreak | Event::HardBreak => match events.peek() {
                Some((_, next)) if starts_anew(&reader.text, &source[next.start..]) => reader.end_passage(),
                _ => reader.text.push(' '),
            },
            // Rules between tags such as <important> come as one block of HTML.
            Event::Start(Tag::HtmlBlock) if !source[range.clone()].trim_start().starts_with("<!--") => {
                reader.end_passage();
                for (index, line) in source[range.clone()].lines().enumerate() {
                    let untagged = line.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text));
                    (reader.text, reader.line) = (untagged.collect(), line_of(range.start) + index);
                    reader.end_passage();
                }
            }
            _ => {}
        }
    }
    reader.document
}

impl Reader {
    fn end_passage(&mut self) {
        let text = std::mem::take(&mut self.text).trim_end_matches([' ', '—']).trim().to_owned();
        if text.is_empty() {
            return;
        }
        let prose = text.split('`').step_by(2).flat_map(str::split_whitespace);
        let imports = prose.filter_map(|word| word.trim_start_matches('(').strip_prefix('@'));
        self.document.imports.extend(imports.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']).to_owned()));
        if self.group.end == self.document.passages.len() && self.group.len() <= LONGEST_CHECKLIST {
            let items = &mut self.document.passages[self.group.clone()];
            items.iter_mut().for_each(|item| item.titles.extend(verdict_on_list(&text)));
        }
        self.last.clone_from(&text);
        self.push(self.line, text, self.leads.last().cloned().unwrap_or_default());
    }

    fn open_group(&mut self) {
        self.end_passage();
        if self.leads.is_empty() {
            self.group = self.document.passages.len()..self.document.passages.len();
        }
    }

    fn close_group(&mut self) {
        self.last.clear();
        if self.leads.is_empty() {
            self.group.end = self.document.passages.len();
        }
    }

    fn push(&mut self, line: usize, text: String, lead: String) {
        let headings = self.headings.iter().map(|(_, heading)| heading);
        let mut titles: Vec<String> = headings.chain(&self.leads).chain([&lead]).cloned().collect();
        titles.dedup();
        self.document.passages.push(Passage { line, text, lead, titles });
    }

    /// Each line as "comment above: `cd folder && command` — comment beside".
    fn shell_block(&mut self, code: &str, first_line: usize) {
        // Continued lines and loops do not stand alone.
        if code.lines().any(|line| line.trim_end().ends_with('\\') || matches!(line.trim(), "done" | "fi")) {
            return;
        }
        let prose = |comment: &str| {
            let comment = comment.trim_matches([' ', '#', '.', ':']);
            let numbered = comment.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok());
            numbered.map_or(comment, |(_, step)| step).replace(". ", "; ")
        };
        let (mut label, mut folder, mut has_cloned) = (String::new(), String::new(), false);
        for (index, line) in code.lines().map(str::trim).enumerate() {
            if line.is_empty() || line.starts_with('#') {
                label = if line.is_empty() { String::new() } else { prose(line) + ": " };
                continue;
            }
            let (command, remark) = line.split_once(" #").unwrap_or((line, ""));
            let mut command = command.trim().trim_start_matches("$ ");
            if let Some(rest) = command.strip_prefix("cd ") {
                let inner;
                (inner, command) = rest.split_once("&&").unwrap_or((rest, ""));
                // Blocks name each folder from the root, unless they go up. The folder that a clone makes is the root.
                let from = if inner.starts_with("..") { folder.as_str() } else { "" };
                let entered = folders::resolve(from, inner.trim()).unwrap_or_else(|| inner.trim().to_owned());
                folder = if std::mem::take(&mut has_cloned) { String::new() } else { entered };
            }
            has_cloned |= command.starts_with("git clone");
            let entered = if folder.is_empty() { String::new() } else { format!("cd {folder} && ") };
            let code = format!("`{entered}{}`", command.trim().replace('`', "'"));
            let text = if is_command(command) { format!("{label}{code} — {}", prose(remark)) } else { code };
            if !command.is_empty() {
                self.push(first_line + index, text.trim_end_matches([' ', '—']).to_owned(), self.last.clone());
            }
        }
    }
}

/// The first sentence of `text`, if it is "All three must pass …" and so a title to the list above it.
fn verdict_on_list(text: &str) -> Option<String> {
    let first = words::sentences(text).into_iter().next()?;
    let mut cursor = first.at(0);
    let points_back = cursor.take("all|both|these|all of these|all of them|these checks|these commands");
    cursor.skip("two|three|four|five|six");
    (points_back && cursor.take("must pass|must all pass|must be green|must succeed")).then(|| first.text.clone())
}

fn is_part_of_path(source: &str, start: usize, end: usize) -> bool {
    source[..start].ends_with('/') || source[end..].starts_with('/')
}

fn starts_anew(before: &str, line: &str) -> bool {
    let first = line.trim_start_matches(['*', '_']).split([' ', ':', '*']).next().unwrap_or_default();
    let is_opener = ["never", "always", "you", "before", "after", "do", "don't", "important", "critical", "run", "use"]
        .contains(&&*first.to_lowercase());
    let last = before.rsplit(' ').next().unwrap_or_default();
    first.starts_with('@')
        || (is_opener
            && first.starts_with(char::is_uppercase)
            && !last.ends_with(',')
            && !["must", "you", "and"].contains(&last))
}

fn scope(front_matter: &str) -> Vec<String> {
    let documents = YamlLoader::load_from_str(front_matter).unwrap_or_default();
    let mut globs =
        match documents.first().map(|keys| if keys["paths"].is_badvalue() { &keys["globs"] } else { &keys["paths"] }) {
            Some(Yaml::String(glob)) if glob.contains('{') => vec![glob.clone()],
            Some(Yaml::String(globs)) => globs.split(',').map(|glob| glob.trim().to_owned()).collect(),
            Some(Yaml::Array(globs)) => globs.iter().filter_map(|glob| Some(glob.as_str()?.to_owned())).collect(),
            // A glob that starts with a star is no valid YAML, though it is often written so.
            _ => {
                let line =
                    front_matter.lines().find_map(|line| line.strip_prefix("paths:").or(line.strip_prefix("globs:")));
                line.into_iter()
                    .flat_map(|line| line.split(", "))
                    .map(|glob| glob.trim().to_owned())
                    .filter(|glob| !glob.is_empty())
                    .collect()
            }
        };
    globs.retain(|glob| !["*", "**", "**/*"].contains(&glob.as_str()));
    globs
}
