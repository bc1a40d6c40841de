//! A run as GitHub Actions workflow commands.

use super::phrases::inline;
use super::problems::{self, Problem, Sort};
use crate::store::record::GateRun;
use crate::text;

/// GitHub shows this many of each level for a step, and drops the rest.
const MAX_PER_LEVEL: usize = 10;

/// The annotations, then `account` with commands switched off, since it quotes the tools' output.
pub fn render(run: &GateRun, account: &str) -> String {
    let mut lines = Vec::new();
    for level in ["error", "warning", "notice"] {
        let per_check = run.checks.iter().map(problems::of);
        let mut ranked: Vec<(usize, Problem)> =
            per_check.flat_map(|all| all.into_iter().filter(|one| level_of(one.sort) == level).enumerate()).collect();
        // Every check's first finding comes before any check's second.
        ranked.sort_by_key(|(rank, _)| *rank);
        lines.extend(ranked.iter().take(MAX_PER_LEVEL).map(|(_, problem)| annotation(level, problem)));
    }
    // No text can hold its own hash.
    let token = text::fingerprint(account, 32);
    lines.push(format!("::stop-commands::{token}\n{}\n::{token}::", account.trim_end()));
    lines.join("\n")
}

fn level_of(sort: Sort) -> &'static str {
    match sort {
        Sort::Failure | Sort::Unverified => "error",
        Sort::Inherited | Sort::Flaky => "warning",
        Sort::Notice | Sort::Waived => "notice",
    }
}

fn annotation(level: &str, problem: &Problem) -> String {
    let mut properties = Vec::new();
    if let Some((path, line)) = problem.place() {
        properties.push(format!("file={}", property(path)));
        properties.extend(line.map(|line| format!("line={line}")));
    }
    properties.push(format!("title={}", property(&format!("{} ({})", problem.check.name, problem.sort.name()))));
    format!("::{level} {}::{}", properties.join(","), data(&problem.text()))
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&inline(text)).replace(':', "%3A").replace(',', "%2C")
}
