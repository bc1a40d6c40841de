//! Lists of gitignore-style globs: the one path matcher.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// The last pattern that matches a path, or a folder above it, decides. `!` takes paths out again.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs(Vec<Glob>);

#[derive(Debug, Clone, PartialEq)]
struct Glob {
    source: String,
    negated: bool,
    /// Matched against the path from the root; otherwise against each name in it.
    anchored: bool,
    folders_only: bool,
    pattern: String,
}

impl Glob {
    fn new(source: String) -> Result<Self, String> {
        let body = source.trim();
        let (negated, body) = body.strip_prefix('!').map_or((false, body), |rest| (true, rest));
        let folders_only = body.ends_with('/');
        let body = body.trim_end_matches('/');
        let (anchored, body) = match body.strip_prefix("**/") {
            Some(name) if !name.contains('/') => (false, name),
            _ => (body.contains('/'), body.trim_start_matches("./").trim_start_matches('/')),
        };
        let body = if body == "." { "*" } else { body };
        if body.is_empty() {
            return Err(format!("the glob {source:?} is empty"));
        }
        if body.split('/').any(|name| name == "..") {
            return Err(format!("the glob `{source}` has `..`; globs start at the repository's root"));
        }
        let escapes_a_letter = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric());
        if body.split('\\').skip(1).any(escapes_a_letter) || body.contains("\\**") {
            return Err(format!("the glob `{source}` has a backslash; separate folders with `/`"));
        }
        fast_glob::validate(body).map_err(|cause| format!("the glob `{source}` is not valid: {cause}"))?;
        Ok(Self { pattern: body.to_owned(), source, negated, anchored, folders_only })
    }

    fn matches(&self, path: &str) -> bool {
        let folder_ends = memchr::memchr_iter(b'/', path.as_bytes());
        let mut ends = (!self.folders_only).then_some(path.len()).into_iter().chain(folder_ends);
        ends.any(|end| {
            let start = if self.anchored { 0 } else { path[..end].rfind('/').map_or(0, |at| at + 1) };
            fast_glob::glob_match(&self.pattern, &path[start..end])
        })
    }
}

impl Globs {
    pub fn new<S: Into<String>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, String> {
        patterns.into_iter().map(|s| Glob::new(s.into())).collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The patterns as they were written.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|glob| glob.source.as_str())
    }

    /// The pattern that takes in `path`, which is relative to the root. A folder ends in `/`.
    pub fn matching(&self, path: &str) -> Option<&str> {
        let last = self.0.iter().rev().find(|glob| glob.matches(path))?;
        (!last.negated).then_some(&last.source)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.matching(path).is_some()
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, String> {
        let globs = Self::new(patterns)?;
        if !globs.is_empty() && globs.0.iter().all(|glob| glob.negated) {
            return Err("these globs only exclude, so they match nothing; put \"**\" first".into());
        }
        Ok(globs)
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.0.into_iter().map(|glob| glob.source).collect()
    }
}

impl JsonSchema for Globs {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Globs".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<String>::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_follow_gitignore() {
        for (patterns, path, expected) in [
            (&["*.py"][..], "a/b/c.py", true),
            (&["**/*.py"], "c.py", true),
            (&["src"], "lib/src/a.rs", true),
            (&["/src"], "lib/src/a.rs", false),
            (&["./src/"], "src/a.rs", true),
            (&["src/"], "src", false),
            (&["src/*.rs"], "src/deep/a.rs", false),
            (&["src/gen/**"], "src/gen/", true),
            (&["src/gen/**"], "src/generic.rs", false),
            (&["**/gen/**"], "a/gen/b/c", true),
            (&["*.{ts,tsx}"], "ui/.hidden.tsx", true),
            (&[".env.*", "!.env.example"], "api/.env.example", false),
            (&[".env.*", "!.env.example"], "api/.env.local", true),
        ] {
            let globs = Globs::new(patterns.iter().copied()).unwrap();
            assert_eq!(globs.matches(path), expected, "{patterns:?} on {path}");
        }
    }
}
