//! What every kind of check gives.

use serde::{Deserialize, Serialize};

use crate::config::Kind;
use crate::findings::{Finding, Reading};

/// In rising order of rank: a gate's verdict is the highest of its checks'.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// For a check alone, never a verdict.
    Skipped,
    Passed,
    /// Red, but only by failures from before the change.
    Inherited,
    #[default]
    Unverified,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Skipped => "skipped",
            Self::Passed => "passed",
            Self::Inherited => "inherited",
            Self::Unverified => "unverified",
            Self::Failed => "failed",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Skipped | Self::Passed => 0,
            Self::Failed => 1,
            Self::Unverified => 3,
            Self::Inherited => 4,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The check's name; with `each`, `name@package/folder`.
    pub name: String,
    pub kind: Kind,
    pub status: Status,
    pub cached: bool,
    /// Why it ran, was cached or was skipped.
    pub reason: String,
    /// One line on the result: why it is unverified and what to do, or a figure such as "92% of changed lines".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Exactly as the shell got it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The command's folder, if not the root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    /// Its findings are those that count against the change.
    #[serde(flatten)]
    pub reading: Reading,
    /// Failures that were there before the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<Finding>,
    /// Tests that failed and then passed on the same tree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flaky: Vec<Finding>,
    /// Findings that a person has waived.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waived: Vec<Finding>,
    /// For the person to look at. They never block.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// What was asked of a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The full output: a file's name in the store's log folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

impl Outcome {
    /// Its name in the config, without the package.
    pub fn check_name(&self) -> &str {
        self.name.split_once('@').map_or(&self.name, |(name, _)| name)
    }

    /// The runner fills in the name, kind, reason and time.
    pub fn passed() -> Self {
        Self { status: Status::Passed, ..Self::default() }
    }

    /// Passed if there are no findings, and otherwise failed.
    pub fn from_findings(findings: Vec<Finding>) -> Self {
        let status = if findings.is_empty() { Status::Passed } else { Status::Failed };
        Self { status, reading: Reading { findings, ..Reading::default() }, ..Self::default() }
    }

    /// `why` names the cause and the next step.
    pub fn unverified(why: impl Into<String>) -> Self {
        Self { status: Status::Unverified, summary: Some(why.into()), ..Self::default() }
    }

    /// Passes every text that came from a file, a tool or a model through `mask`.
    pub fn mask(&mut self, mask: impl Fn(&mut String)) {
        let lists = [&mut self.reading.findings, &mut self.inherited, &mut self.flaky, &mut self.notices];
        for finding in lists.into_iter().flatten() {
            [&mut finding.message]
                .into_iter()
                .chain(&mut finding.expected)
                .chain(&mut finding.actual)
                .chain(&mut finding.detail)
                .for_each(&mask);
        }
        self.requirements
            .iter_mut()
            .flat_map(|requirement| [&mut requirement.text, &mut requirement.proof])
            .for_each(&mask);
        self.summary.iter_mut().chain(&mut self.command).for_each(&mask);
    }

    pub fn skipped(why: impl Into<String>) -> Self {
        Self { status: Status::Skipped, reason: why.into(), ..Self::default() }
    }
}

/// One line of a spec or a goal, and what is known of it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    pub text: String,
    /// `SPEC.md:12`.
    pub source: Option<String>,
    /// `Passed` is met with proof, `Failed` is not met, `Unverified` cannot be told.
    pub status: Status,
    /// A verified citation or a command's result; otherwise what is missing.
    pub proof: String,
}

/// An image or a second log that belongs to the evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub label: String,
    /// A file's name in the store's log folder.
    pub file: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
}
