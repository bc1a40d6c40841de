//! A check that a draft may hold, and the project that it belongs to.

use super::vet::Hazard;

/// What a check is for. A project needs one of each at most.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Role {
    Build,
    #[default]
    Test,
    Lint,
    Types,
    Format,
    Coverage,
    Changelog,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Standing {
    #[default]
    On,
    /// Written as a comment, after a sentence that starts like this.
    Offered(String),
    /// Only a remark on why the project's own command is not used.
    Refused(Hazard),
}

#[derive(Debug, Clone, Default)]
pub struct Proposal {
    pub name: String,
    pub role: Role,
    pub standing: Standing,
    /// A comment above the table.
    pub remark: Option<String>,
    pub run: String,
    pub fix: Option<String>,
    pub dir: String,
    pub each: Vec<String>,
    /// Empty for the whole tree.
    pub paths: Vec<String>,
    pub env: Vec<(&'static str, &'static str)>,
    pub eager: bool,
    /// It reads what the project's build check writes.
    pub after_build: bool,
    pub needs: Vec<String>,
    pub coverage_report: Option<&'static str>,
    pub require_change: Option<String>,
}

impl Proposal {
    pub fn new(role: Role, run: impl Into<String>) -> Self {
        Self { name: format!("{role:?}").to_lowercase(), role, run: run.into(), ..Self::default() }
    }

    pub fn coverage(run: impl Into<String>, report: &'static str) -> Self {
        let offer = Self::new(Role::Coverage, run).offered("To ask that changed lines are tested");
        Self { coverage_report: Some(report), ..offer }
    }

    pub fn refused(role: Role, run: impl Into<String>, hazard: Hazard) -> Self {
        Self { standing: Standing::Refused(hazard), ..Self::new(role, run) }
    }

    pub fn offered(self, when: impl Into<String>) -> Self {
        Self { standing: Standing::Offered(when.into()), ..self }
    }

    /// A run of zero tests proves nothing, so without tests the check waits as a comment.
    pub fn needing_tests(self, has_tests: bool) -> Self {
        if has_tests { self } else { self.offered("Once there are tests") }
    }

    pub fn eager(self) -> Self {
        Self { eager: true, ..self }
    }

    pub fn fix(self, command: impl Into<String>) -> Self {
        Self { fix: Some(command.into()), ..self }
    }

    pub fn paths(self, globs: &[&str]) -> Self {
        Self { paths: globs.iter().map(|glob| glob.to_string()).collect(), ..self }
    }

    pub fn each(self, globs: &[String]) -> Self {
        Self { each: globs.to_vec(), ..self }
    }
}

/// One language's code in one folder.
pub struct Project {
    pub dir: String,
    /// Goes into the checks' names where a folder has several languages.
    pub language: &'static str,
    pub proposals: Vec<Proposal>,
}

/// A glob that matches `path`. Its special characters become `?`, which needs no escaping anywhere.
pub fn literal_glob(path: &str) -> String {
    path.replace(['*', '[', ']', '{', '}', '!', '\\'], "?")
}
