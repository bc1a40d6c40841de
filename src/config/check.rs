//! One `[check.NAME]` table. The doc comments are the JSON Schema's and the reference's text.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Globs, Pattern, Timeout, Viewport};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

/// One condition of being done. It has one of `run`, `require_change`, `coverage`, `screenshot`, `repro`, `review` or `sections`.
#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [check.test] with run = \"pytest\"")]
pub struct Check {
    /// A command for `bash -eo pipefail`; exit 0 passes. `{files}` stands for the changed files that match `paths`.
    pub run: Option<String>,
    /// The command that `check --fix` runs first. May use `{files}`.
    pub fix: Option<String>,
    /// The files whose change calls for this check, and its cache key. Default: the whole tree.
    pub paths: Option<Globs>,
    /// More files that the result depends on, ignored ones too. When one changes, `{files}` is every match.
    pub extra_inputs: Globs,
    /// The folder to run in, from the repository's root.
    pub dir: Option<String>,
    /// Environment variables for the command.
    pub env: BTreeMap<String, String>,
    /// Checks that must pass first.
    pub needs: Vec<String>,
    /// How long it may run before it is unverified. Default: "10m".
    pub timeout: Option<Timeout>,
    /// Whether a pass is reused while its inputs stay the same. Default: true.
    pub cache: Option<bool>,
    /// Whether it may run in the background at a session's start, to learn what already fails. Default: true.
    pub baseline: Option<bool>,
    /// A JUnit or SARIF file that the command writes, read for findings. From the command's folder; may be a glob.
    pub report: Option<String>,
    /// The lowest tier that runs it, in the tiered and progressive modes.
    pub tier: Tier,
    /// It has no side effects, so it may start in the background after an edit.
    pub eager: bool,
    /// A glob of package folders: run, or measure coverage, once in each changed package and each that depends on one.
    pub each: Option<Folders>,
    /// Globs on teammate names and subagent types; the main agent is `lead`. Default: all.
    pub agents: Option<Globs>,
    /// A regular expression on the task's subject or, outside a task, on the prompt.
    pub tasks: Option<Pattern>,
    /// The moments at which it applies. Default: all but `plan`.
    pub on: Option<Vec<Moment>>,
    /// A fixture file that the standard output of `run` must equal, line ends aside.
    pub expect: Option<String>,
    /// When `paths` changed, one of these files must have gained words.
    pub require_change: Option<Globs>,
    /// Thresholds on a coverage report, written by a check in `needs` or by `run`.
    pub coverage: Option<Coverage>,
    /// A page that must look like its mockup.
    pub screenshot: Option<Screenshot>,
    /// The name of a test check that must be on record failing, with a new or changed test, before the fix.
    pub repro: Option<String>,
    /// A fresh model reviews the change.
    pub review: Option<Review>,
    /// Sections that the agent's last message, its plan or `file` must have, each with content.
    pub sections: Option<Vec<String>>,
    /// With `sections`: the report is this file, not the last message.
    pub file: Option<String>,
    /// With `sections`: the report must cite a `file:line`, and each that it cites must exist.
    pub cite: bool,
    /// With `sections`: each finding must be marked must-fix or nice-to-have.
    pub triage: bool,
}

/// Which kind of check a table describes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Command,
    Expect,
    RequireChange,
    Coverage,
    Screenshot,
    Repro,
    Review,
    Sections,
    /// The kinds below have no table: the gate adds them.
    Integrity,
    Protect,
    Goal,
}

impl Kind {
    /// Whether a person can accept its findings by id.
    pub fn is_waivable(self) -> bool {
        matches!(self, Self::Integrity | Self::Protect | Self::Review)
    }
}

impl Kind {
    /// Whether its failures may come from anyone's edit. The other kinds look only at one agent's change.
    pub fn is_about_code(self) -> bool {
        matches!(self, Self::Command | Self::Expect | Self::Screenshot)
    }
}

impl Check {
    pub fn kind(&self) -> Kind {
        self.kind_keys().next().map_or(Kind::Command, |(_, kind)| kind)
    }

    /// The keys present that each make this a kind of check other than a plain command.
    pub(super) fn kind_keys(&self) -> impl Iterator<Item = (&'static str, Kind)> {
        [
            (self.expect.is_some(), "expect", Kind::Expect),
            (self.require_change.is_some(), "require_change", Kind::RequireChange),
            (self.coverage.is_some(), "coverage", Kind::Coverage),
            (self.screenshot.is_some(), "screenshot", Kind::Screenshot),
            (self.repro.is_some(), "repro", Kind::Repro),
            (self.review.is_some(), "review", Kind::Review),
            (self.sections.is_some(), "sections", Kind::Sections),
        ]
        .into_iter()
        .filter_map(|(present, key, kind)| present.then_some((key, kind)))
    }

    pub fn time_limit(&self) -> Duration {
        self.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0)
    }

    pub fn takes_files(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.contains("{files}"))
    }

    /// The files that its other keys name, and that its result depends on.
    pub fn own_files(&self) -> impl Iterator<Item = &str> {
        let (mockup, spec) = (
            self.screenshot.as_ref().map(|page| &page.mockup),
            self.review.as_ref().and_then(|review| review.spec.as_ref()),
        );
        [self.expect.as_ref(), self.file.as_ref(), mockup, spec]
            .into_iter()
            .flatten()
            .map(|path| path.trim_start_matches("./"))
    }

    /// Whether a change to `path` calls for the check and voids its cached pass.
    pub fn depends_on(&self, path: &str) -> bool {
        // A new ignore rule may be hiding a new file.
        let is_ignore_rule = self.run.is_some() && crate::text::file_name(path) == ".gitignore";
        is_ignore_rule
            || self.covers(path)
            || self.extra_inputs.matches(path)
            || self.own_files().any(|own| own == path)
    }

    /// Whether `path` is one of `paths`.
    pub fn covers(&self, path: &str) -> bool {
        self.paths.as_ref().is_none_or(|paths| paths.matches(path))
    }
}

/// One glob of folders, or a list of them.
#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "a glob such as \"packages/*\", or a list of them")]
#[schemars(inline)]
pub enum Folders {
    One(String),
    Many(Vec<String>),
}

impl Folders {
    pub fn globs(&self) -> &[String] {
        match self {
            Self::One(glob) => std::slice::from_ref(glob),
            Self::Many(globs) => globs,
        }
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Tier {
    Light,
    #[default]
    Normal,
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Moment {
    Stop,
    Subagent,
    Task,
    Idle,
    Manual,
    Plan,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { report = \"coverage.lcov\", changed_lines = 80 }")]
pub struct Coverage {
    /// The LCOV, Cobertura, JaCoCo or Go profile file, from the repository's root or `dir`.
    pub report: String,
    /// The least percentage of changed lines that must be covered.
    pub changed_lines: Option<f64>,
    /// The least percentage of all lines that must be covered.
    pub total: Option<f64>,
}

#[derive(Debug, Clone, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with url and mockup")]
pub struct Screenshot {
    /// The page to open.
    pub url: String,
    /// A command that serves it. It is started first and always stopped.
    pub serve: Option<String>,
    /// The PNG that the page must look like, at 1x or 2x.
    pub mockup: String,
    /// The window's size, such as "1280x720". Default: worked out from the mockup.
    pub viewport: Option<Viewport>,
    /// A CSS selector: compare this element alone.
    pub selector: Option<String>,
    /// CSS selectors of elements to leave out, such as a clock.
    #[serde(default)]
    pub masks: Vec<String>,
    /// The percentage of pixels that may differ, anti-aliasing aside. Default: no visible patch.
    pub threshold: Option<f64>,
}

#[derive(Debug, Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { spec = \"SPEC.md\" }")]
pub struct Review {
    /// A Markdown file of requirements.
    pub spec: Option<String>,
    /// More reviewers, each with one concern, run side by side.
    pub lenses: Vec<Lens>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Lens {
    Security,
    Performance,
    Tests,
}
