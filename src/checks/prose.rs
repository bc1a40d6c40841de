//! Lines of Markdown, reStructuredText or plain text, as people and agents write them.
//!
//! This goes by lines, not by CommonMark's blocks: there a `Label:` line is part of the paragraph
//! above it, and an indented report is code.

const PLACEHOLDERS: [&str; 5] = ["todo", "tbd", "tba", "fixme", "placeholder"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// Empty, a rule, an underline or the edge of a code fence.
    Blank,
    Heading(usize),
    /// Bulleted or numbered.
    Item,
    Text,
    Code,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Line<'a> {
    pub shape: Shape,
    pub indent: usize,
    /// Without the marks that gave it its shape.
    pub text: &'a str,
}

/// The lines of `text`, less the HTML comments that start one.
pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    let mut fence: Option<&str> = None;
    let mut in_comment = false;
    for raw in text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')) {
        let mut body = raw.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        let indent = raw.len() - body.len();
        if fence.is_none() && (in_comment || body.starts_with("<!--")) {
            let rest = body.split_once("-->").map(|(_, rest)| rest);
            in_comment = rest.is_none();
            body = rest.unwrap_or_default();
        }
        let body = body.trim();
        let (shape, text) = match (fence, lines.last_mut()) {
            (Some(opening), _) if body.starts_with(opening) && is_rule(body) => {
                fence = None;
                (Shape::Blank, "")
            }
            (Some(_), _) => (Shape::Code, body),
            (None, Some(above)) if underlines(body, above) => {
                above.shape = Shape::Heading(if body.starts_with('=') { 1 } else { 2 });
                (Shape::Blank, "")
            }
            (None, _) => {
                fence = opening_fence(body);
                if fence.is_some() { (Shape::Blank, "") } else { shape_of(body) }
            }
        };
        lines.push(Line { shape, indent, text });
    }
    lines
}

fn shape_of(body: &str) -> (Shape, &str) {
    let title = body.trim_start_matches(if body.starts_with('=') { '=' } else { '#' });
    let level = body.len() - title.len();
    if body.is_empty() || is_rule(body) {
        (Shape::Blank, "")
    } else if (1..=6).contains(&level) && (level > 1 || !title.starts_with(|c: char| c.is_ascii_digit())) {
        (Shape::Heading(level), title.trim_end_matches(['#', '=']).trim())
    } else {
        after_list_marker(body).map_or((Shape::Text, body), |text| (Shape::Item, text))
    }
}

fn after_list_marker(body: &str) -> Option<&str> {
    let after_digits = body.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match body.len() - after_digits.len() {
        0 => body.strip_prefix(['-', '*', '+', '•'])?,
        _ => after_digits.strip_prefix(['.', ')'])?,
    };
    let text = rest.trim_start();
    let unticked = ["[ ]", "[x]", "[X]"].iter().find_map(|tick| text.strip_prefix(tick));
    (rest.is_empty() || text.len() < rest.len()).then(|| unticked.unwrap_or(text).trim_start())
}

fn is_rule(body: &str) -> bool {
    let Some(mark) = body.chars().next() else { return false };
    body.len() >= 3 && "-=~^*_+`".contains(mark) && body.chars().all(|c| c == mark)
}

/// Under a sentence or a `Label: value` line, dashes are meant as a rule.
fn underlines(body: &str, above: &Line<'_>) -> bool {
    let is_as_long = body.len() >= above.text.chars().count();
    let is_title = !above.text.ends_with('.') && !above.text.contains(": ") && !above.text.contains(":*");
    above.shape == Shape::Text
        && is_rule(body)
        && match body.as_bytes()[0] {
            b'=' => true,
            b'-' => is_as_long || is_title && above.text.split_whitespace().count() <= 3,
            b'`' => false,
            _ => is_as_long,
        }
}

fn opening_fence(body: &str) -> Option<&str> {
    let mark = body.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = body.trim_start_matches(mark);
    let fence = &body[..body.len() - info.len()];
    (fence.len() >= 3 && !info.contains('`')).then_some(fence)
}

/// Runs of letters and digits, in lower case. In scripts that have no spaces, and so can be wrapped
/// anywhere, each character is one.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .flat_map(|run| run.split_inclusive(|c| ('\u{3040}'..='\u{9fff}').contains(&c)))
        .map(str::to_lowercase)
}

/// Whether `text` has more than punctuation and a note to fill it in later.
pub(super) fn says_something(text: &str) -> bool {
    words(text).any(|word| !PLACEHOLDERS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::Shape::*;
    use super::*;

    #[test]
    fn lines_take_their_shapes() {
        let text = "\u{feff}# A\r\nB\n~~~\n\n1) [x] c\n<!-- d\n# e -->\n````md\n```\n# f\n````\n#12 g\n**h**\n";
        let seen: Vec<_> = lines(text).iter().filter(|l| l.shape != Blank).map(|l| (l.shape, l.text)).collect();
        let expected = [
            (Heading(1), "A"),
            (Heading(2), "B"),
            (Item, "c"),
            (Code, "```"),
            (Code, "# f"),
            (Text, "#12 g"),
            (Text, "**h**"),
        ];
        assert_eq!(seen, expected);
    }
}
