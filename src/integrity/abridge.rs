//! Empties the functions that a rule need not see, before a large file is parsed.
//!
//! Parsing is most of an audit's cost, and a change seldom touches more than a few functions. They are found here
//! by indentation alone; one whose extent is in any doubt is left as it is. Every line keeps its number.

use std::collections::HashSet;
use std::ops::Range;

const TEST_OPENERS: [&str; 6] = ["def test", "async def test", "func Test", "it(", "test(", "Deno.test("];
const TEST_MARKS: [&str; 4] = ["#[test]", "#[tokio::test", "@Test", "@ParameterizedTest"];
const FUNCTION_OPENERS: [&str; 14] = [
    "def ",
    "async def ",
    "func ",
    "fn ",
    "async fn ",
    "pub fn ",
    "pub async fn ",
    "pub(crate) fn ",
    "function ",
    "export function ",
    "export async function ",
    "public ",
    "private ",
    "protected ",
];
const IMPORTS: [&str; 4] = ["import ", "from ", "use ", "\""];

pub struct Outline<'a> {
    lines: Vec<&'a str>,
    functions: Vec<Function>,
}

struct Function {
    /// From its first decorator or attribute to its last line.
    whole: Range<usize>,
    body: Range<usize>,
    is_test: bool,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    let line = line.trim_start();
    starts.iter().any(|start| line.starts_with(start))
}

impl<'a> Outline<'a> {
    pub fn of(text: &'a str) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        let (mut functions, mut at) = (Vec::new(), 0);
        let mut marks_from = 0;
        while let Some(line) = lines.get(at) {
            if starts_with_any(line, &["@", "#["]) {
                at += 1;
                continue;
            }
            let is_test = starts_with_any(line, &TEST_OPENERS)
                || lines[marks_from..at].iter().any(|mark| starts_with_any(mark, &TEST_MARKS));
            let is_function = starts_with_any(line, &FUNCTION_OPENERS)
                && line.contains('(')
                && !line.contains(" class ")
                && !line.contains(" record ");
            if (is_test || is_function) && line.trim_end().ends_with(['{', ':']) {
                let inside =
                    lines[at + 1..].iter().take_while(|inner| inner.trim().is_empty() || indent(inner) > indent(line));
                let body = at + 1..at + 1 + inside.count();
                let is_braced = line.trim_end().ends_with('{');
                let is_closed = !is_braced
                    || lines
                        .get(body.end)
                        .is_some_and(|end| indent(end) == indent(line) && starts_with_any(end, &["}"]));
                at = body.end - 1;
                if is_closed && closes_its_strings(&lines[body.clone()]) {
                    at += usize::from(is_braced);
                    functions.push(Function { whole: marks_from..at + 1, body, is_test });
                }
            }
            at += 1;
            marks_from = at;
        }
        Self { lines, functions }
    }

    fn code(&self, function: &Function) -> &[&'a str] {
        let lines = &self.lines[function.whole.clone()];
        &lines[..lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1)]
    }

    /// What tests may depend on: every line outside them but for imports, from the first test on if `is_inline`.
    fn shared(&self, is_inline: bool) -> Vec<&'a str> {
        let mut lines = self.lines.clone();
        self.functions.iter().filter(|function| function.is_test).for_each(|test| lines[test.whole.clone()].fill(""));
        let from = self
            .lines
            .iter()
            .position(|line| !is_inline || line.contains("#[") && line.contains("test"))
            .unwrap_or(lines.len());
        let is_import = |line: &str| {
            starts_with_any(line, &IMPORTS) && !line.contains([',', ':']) || starts_with_any(line, &IMPORTS[..3])
        };
        lines
            .drain(from..)
            .filter(|line| !line.trim().is_empty() && !is_import(line) && !starts_with_any(line, &["//", "# "]))
            .collect()
    }

    fn titles(&self) -> HashSet<&'a str> {
        self.functions.iter().filter(|function| function.is_test).map(|test| self.lines[test.body.start - 1]).collect()
    }

    fn without(&self, is_needless: impl Fn(&Function) -> bool) -> String {
        let mut lines = self.lines.clone();
        for function in self.functions.iter().filter(|function| is_needless(function)) {
            let body = &mut lines[function.body.clone()];
            // Python needs a statement, at the body's own indentation.
            let first = body.iter().find(|line| !line.trim().is_empty()).map_or("", |line| line);
            let filler =
                if self.lines[function.body.start - 1].trim_end().ends_with(':') { placeholder(first) } else { "" };
            body.fill("");
            body.iter_mut().take(1).for_each(|line| *line = filler);
        }
        lines.join("\n") + "\n"
    }

    /// The text with only those tests that hold a line which `matters`.
    pub fn with_tests(&self, matters: impl Fn(&str) -> bool) -> String {
        self.without(|function| function.is_test && !self.code(function).iter().any(|line| matters(line)))
    }
}

fn placeholder(like: &str) -> &'static str {
    let padded = if like.starts_with('\t') { "\t\t\t\t\t\t\t\t\t\t\t\t\t\t\t\tpass" } else { "                pass" };
    &padded[16 - indent(like).min(16)..]
}

/// Whether a string that spans lines could have hidden the function's real end.
fn closes_its_strings(body: &[&str]) -> bool {
    let count = |sign: &str| body.iter().map(|line| line.matches(sign).count()).sum::<usize>();
    (count("\"") + count("\\\"")) % 2 == 0 && count("`") % 2 == 0 && count("'''") % 2 == 0 && count("/*") == count("*/")
}

/// Both texts without the functions that are the same in each. Tests stay whenever something that they share
/// changed or one of them went, and so do the helpers in a file of tests.
pub fn without_unchanged(before: &str, after: &str, is_test_file: bool) -> [String; 2] {
    let outlines = [Outline::of(before), Outline::of(after)];
    let [old, new] = &outlines;
    let tests_stand_alone =
        old.shared(!is_test_file) == new.shared(!is_test_file) && old.titles().is_subset(&new.titles());
    let codes = outlines
        .each_ref()
        .map(|outline| outline.functions.iter().map(|function| outline.code(function)).collect::<HashSet<_>>());
    outlines.each_ref().map(|outline| {
        let first_test =
            outline.lines.iter().position(|line| is_test_file || line.contains("#[cfg(") && line.contains("test"));
        outline.without(|function| {
            let may_go = if function.is_test {
                tests_stand_alone
            } else {
                first_test.is_none_or(|first| function.whole.end <= first)
            };
            may_go && codes.iter().all(|side| side.contains(outline.code(function)))
        })
    })
}
