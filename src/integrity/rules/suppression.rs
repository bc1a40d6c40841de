//! Comments and attributes that silence a linter, a type checker or coverage.

use crate::integrity::edit::Edit;
use crate::integrity::paths::{among, is_test_path};
use crate::integrity::report::{Report, Rule, quote};
use crate::integrity::syntax::{Kind, Node};

const SIGNS: [&str; 14] = [
    "noqa",
    "ignore",
    "lint",
    "@ts-",
    "mypy:",
    "pyright:",
    "no cover",
    "allow(",
    "expect(warn",
    "SuppressWarnings",
    "nosec",
    "NOSONAR",
    "CHECKSTYLE",
    "NOQA",
];
/// How directives start, in lower case and without spaces.
const DIRECTIVES: &str = "noqa type:ignore pyright: mypy: pylint:disable ruff:noqa flake8:noqa pragma:nocover nosec \
    @ts-ignore @ts-expect-error eslint-disable biome-ignore deno-lint-ignore istanbulignore c8ignore v8ignore nolint \
    lint:ignore nosonar";
const FILE_WIDE: &str = "@ts-nocheck mypy:ignore-errors pylint:skip-file pylint:disable=all istanbulignorefile \
    c8ignorefile v8ignorefile";
const LINT_GROUPS: &str = "warnings all unused correctness suspicious style complexity perf";

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    /// Every rule, for a whole file or region.
    Blanket,
    Narrow,
}

pub fn judge(edit: &Edit, report: &mut Report) {
    let Some(parsed) = edit.adds_any(&SIGNS).then(|| edit.after.parsed()).flatten() else { return };
    let first_code = parsed.root.children.first().map_or(u32::MAX, |first| first.line);
    let in_comments = parsed
        .comments
        .iter()
        .filter_map(|(line, text)| Some((*line, of_comment(text, *line < first_code, edit.after.text())?)));
    let in_marks = parsed.root.walk().filter(|node| node.kind == Kind::Marked).flat_map(|marked| {
        let (marks, item) = marked.unmarked();
        marks.iter().filter_map(move |mark| Some((mark.line, of_mark(mark, item)?)))
    });
    for (line, extent) in in_comments.chain(in_marks) {
        let Some(text) = edit.added().get(&line) else { continue };
        // Python's linters heed a file-wide comment only on a line of its own.
        let extent = if text.contains("noqa") && !text.starts_with('#') { Extent::Narrow } else { extent };
        // Go projects excuse their test files from the linters that they name.
        let names_linters = text.contains("nolint:") && !text.contains("nolint:all");
        let is_excused = is_test_path(edit.path)
            && (names_linters || text.contains("allow(unused)") || !edit.before.exists())
            || text.starts_with("#[") && !edit.before.exists()
            || edit.is_fringe();
        let blocks = extent == Extent::Blanket && !is_excused;
        let what = if extent == Extent::Blanket { "turns off checking wholesale" } else { "silences a check" };
        report.add(
            blocks,
            Rule::Suppressed.seen(edit.path, line, format!("{} {what}", quote(text))).of(text).unless_moved(text),
        );
    }
}

fn of_comment(comment: &str, heads_file: bool, file: &str) -> Option<Extent> {
    let body =
        comment.trim_matches(['#', '/', '*', ' ']).split(" --").next()?.split(" //").next()?.split(" #").next()?;
    let directive: String = body.to_ascii_lowercase().split_whitespace().collect();
    let starts = |starts: &str| starts.split(' ').any(|start| directive.starts_with(start));
    let is_closed = |end: &str| file.contains(end);
    let is_blanket = starts(FILE_WIDE)
        || among(
            &directive,
            "ruff:noqa flake8:noqa flake8=noqa pyright:off deno-lint-ignore-file biome-ignore-alllint",
        )
        || among(&directive, "eslint-disable oxlint-disable tslint:disable") && !is_closed("lint-enable")
        || among(&directive, "c8ignorestart v8ignorestart") && !is_closed("ignore stop")
        || directive == "checkstyle:off" && !is_closed("CHECKSTYLE:ON")
        || heads_file && (directive == "type:ignore" || starts("nolint lint:file-ignore"));
    if is_blanket { Some(Extent::Blanket) } else { starts(DIRECTIVES).then_some(Extent::Narrow) }
}

fn of_mark(mark: &Node, item: &Node) -> Option<Extent> {
    let silences = |node: &&Node| node.kind == Kind::Call && among(node.name(), "allow expect SuppressWarnings");
    let silencer =
        mark.walk().find(silences).filter(|_| among(mark.name(), "allow expect cfg_attr SuppressWarnings"))?;
    let names = |words: &str| silencer.rest().iter().flat_map(Node::walk).any(|lint| among(&lint.text, words));
    let is_wide = matches!(item.kind, Kind::Empty | Kind::Group);
    let is_blanket = names("warnings all") && is_wide
        || item.kind == Kind::Empty && names(LINT_GROUPS)
        || is_wide && names("PMD checkstyle");
    Some(if is_blanket { Extent::Blanket } else { Extent::Narrow })
}
