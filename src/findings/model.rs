//! What a check found, in the one shape that feedback, baselines and reports share.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    /// The same in every run while the failure is the same: a test's id, or file, rule and message
    /// without the line. Two copies of one lint error share an id.
    pub id: String,
    pub kind: FindingKind,
    /// Where it shows: a test's own file. Relative to the repository's root, where that is known.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// One line.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The project's other files that the failure passes through, such as stack frames.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<String>,
    /// More lines that help to mend it, the most useful first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub detail: Vec<String>,
}

impl Finding {
    /// "src/cart.py:12".
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(self.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}")))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// A failing test.
    Test,
    /// A compiler's, linter's or formatter's complaint, or one of our own.
    #[default]
    Diagnostic,
    /// Output that no reader knows. Its id covers all of it, times and the like aside.
    Unread,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// Passed and failed together.
    pub ran: u64,
    pub passed: u64,
    pub failed: u64,
    pub skipped: u64,
    /// More may have run: a runner died, or plain `go test` named packages, each counted as one test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
}

impl Counts {
    pub fn new(passed: u64, failed: u64, skipped: u64) -> Self {
        Self { ran: passed.saturating_add(failed), passed, failed, skipped, at_least: false }
    }

    pub fn plus(self, other: Self) -> Self {
        let sum = Self::new(
            self.passed.saturating_add(other.passed),
            self.failed.saturating_add(other.failed),
            self.skipped.saturating_add(other.skipped),
        );
        Self { at_least: self.at_least || other.at_least, ..sum }
    }
}

/// What one run's output says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub findings: Vec<Finding>,
    /// `None` unless a test runner spoke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    /// The run ended early (fail-fast, a build error, a crash) or had more findings than we keep,
    /// so these may not be all of its failures.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The tests that the output names as skipped. Most runners name them only when verbose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// The first reason that the output gives for a skip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
}

impl Reading {
    /// A test runner spoke, and it found no test or skipped them all. A suite that could not be
    /// built or loaded is a failure, not this.
    pub fn ran_no_tests(&self) -> bool {
        self.counts.is_some_and(|counts| counts.ran == 0 && !counts.at_least)
            && self.findings.iter().all(|finding| finding.kind == FindingKind::Unread)
    }
}
