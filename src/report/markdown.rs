//! The evidence as Markdown, to paste in a pull request.
//!
//! Text from outside goes in code spans and fences: a backslash does not stop GitHub from making
//! a link, a mention or an issue reference.

use super::Evidence;
use super::card::{Card, is_image};
use super::phrases::{self, inert, inline};
use super::points::Point;
use super::timeline::Event;
use crate::checks::Status;
use crate::text;

/// GitHub takes 65,536 characters in a pull request's body.
const MAX_BYTES: usize = 60_000;
const OUTPUT_LINES: usize = 40;
const OUTPUT_BYTES: usize = 3000;

pub fn render(evidence: &Evidence) -> String {
    let standing = &evidence.standing;
    let mut blocks =
        vec![format!("## donegate: {}", standing.word()), format!("**Result:** {}", prose(&standing.summary))];
    blocks.extend(evidence.cautions().iter().map(|caution| format!("> {}", prose(caution))));
    for (title, list) in evidence.points.lists() {
        section(&mut blocks, title, list.iter().map(point));
    }
    let board = &evidence.board;
    let tasks = board.tasks.iter().map(|task| {
        let tick = if task.state == "completed" { 'x' } else { ' ' };
        format!("- [{tick}] Task {}", prose(&format!("{}, {}: {}", task.id, task.state, task.described())))
    });
    let teammates = board.teammates.iter().map(|teammate| format!("- {} is {}", code(&teammate.name), teammate.state));
    section(&mut blocks, "Tasks and teammates", tasks.chain(teammates));
    section(&mut blocks, "Checks", standing.checks.iter().map(card));
    section(&mut blocks, "Earlier checks", evidence.earlier_checks.iter().map(card));
    let left_out = evidence.left_out.iter().map(|note| format!("{}\n", prose(note)));
    section(&mut blocks, "Timeline (UTC)", left_out.chain(evidence.timeline.iter().map(event)));
    blocks.extend(evidence.change(20).map(|change| prose(&change)));
    blocks.push(prose(&evidence.provenance()));
    join_within_limit(blocks)
}

fn section(blocks: &mut Vec<String>, title: &str, items: impl Iterator<Item = String>) {
    let mut items = items.peekable();
    blocks.extend(items.peek().map(|_| format!("### {title}")));
    blocks.extend(items);
}

/// Whole blocks are left out, so that no fence stays open.
fn join_within_limit(blocks: Vec<String>) -> String {
    let (mut page, mut left_out, mut in_list) = (String::new(), 0, false);
    for block in blocks {
        if page.len() + block.len() > MAX_BYTES {
            left_out += 1;
            continue;
        }
        let is_item = block.starts_with("- ");
        page += if page.is_empty() {
            ""
        } else if is_item && in_list {
            "\n"
        } else {
            "\n\n"
        };
        page += block.trim_end();
        in_list = is_item;
    }
    if left_out > 0 {
        page += &format!(
            "\n\n{} left out for length. `donegate report --format html` has more.",
            text::count(left_out, "part")
        );
    }
    page
}

fn point(point: &Point) -> String {
    format!("- **{}**: {}", prose(&point.subject), prose(&point.text))
}

fn card(card: &Card) -> String {
    let check = &card.outcome;
    let facts = [check.summary.as_deref().unwrap_or(""), &card.figures, &card.circumstances];
    let facts = facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" · ");
    let status =
        if check.status > Status::Passed { check.status.name().to_uppercase() } else { check.status.name().into() };
    let mut parts = vec![format!("**{}** {status}: {}", prose(&check.name), prose(&facts))];
    let command = check.command.iter().map(|command| format!("$ {}", text::clip(command, OUTPUT_BYTES)));
    let lines: Vec<String> = command.chain(card.details.iter().cloned()).collect();
    parts.extend((!lines.is_empty()).then(|| fenced(&text::clip(&lines.join("\n"), MAX_BYTES / 4))));
    for output in &card.outputs {
        let (label, end) = (
            quick_xml::escape::escape(inline(&output.label)),
            phrases::ending(&output.text, OUTPUT_LINES, OUTPUT_BYTES),
        );
        parts.push(format!("<details><summary>{label}</summary>\n\n{}\n\n</details>", fenced(&end)));
    }
    if check.attachments.iter().any(|attached| is_image(&attached.file)) {
        parts.push("The screenshot is in `donegate report --format html`.".into());
    }
    parts.join("\n\n")
}

fn event(event: &Event) -> String {
    let under = event.causes.iter().map(|cause| code(cause)).chain(event.sequel.iter().map(|sequel| prose(sequel)));
    let under: String = under.map(|line| format!("\n  - {line}")).collect();
    format!("- {} **{}**. {}{under}", event.clock(), prose(&event.heading()), prose(&event.text))
}

fn longest_run_of_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

fn fenced(text: &str) -> String {
    let text = inert(text);
    let fence = "`".repeat(longest_run_of_backticks(&text).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

fn code(text: &str) -> String {
    let text = inline(text);
    let ticks = "`".repeat(longest_run_of_backticks(&text) + 1);
    let pad = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// `text` for the middle of a line. Its `quoted` parts stay code, and so does each word that
/// Markdown would act on.
fn prose(text: &str) -> String {
    let acts = |word: &str| {
        word.contains(|c| "\\`*_[]<>&|~@#$".contains(c))
            || word.contains("://")
            || word.to_ascii_lowercase().contains("www.")
    };
    let mut line = String::new();
    for (part, is_quoted) in phrases::quoted_parts(&inline(text)) {
        let words = part.split(' ').map(|word| if acts(word) { code(word) } else { word.to_owned() });
        let part = if is_quoted { code(part) } else { words.collect::<Vec<_>>().join(" ") };
        // Two spans that touch would be read as one longer run of backticks.
        line += if line.ends_with('`') && part.starts_with('`') { " " } else { "" };
        line += &part;
    }
    line.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn no_text_becomes_markup() {
        let pieces = [
            "`",
            "``",
            "```",
            " ",
            "\n",
            "\r",
            "*",
            "_",
            "a",
            "<b>",
            "[x](y)",
            "![",
            "\\",
            "|",
            "&lt;",
            "~~",
            "# ",
            "@dev",
            "http://a.b",
            "\x1b[31m",
            "</details>",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..9)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let page = format!("x {} x\n\nx {} x\n\n{}\n\nend", prose(&text), code(&text), fenced(&text));
            let (mut paragraphs, mut in_fence) = (0, false);
            for event in Parser::new_ext(&page, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Start(Tag::Paragraph) => paragraphs += 1,
                    Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_fence = !in_fence,
                    Event::Text(shown) => assert!(in_fence || !shown.contains(['@', '#', '/']), "{page}"),
                    Event::Code(_) | Event::End(TagEnd::Paragraph) => {}
                    other => panic!("{other:?} in {page}"),
                }
            }
            assert_eq!(paragraphs, 3, "{page}");
        }
    }
}
