//! Tools write a path as a glob, a regular expression or a class name. This reads any of them.

use regex::Regex;

use crate::config::Globs;

pub struct Pattern {
    glob: Option<Globs>,
    /// Only where it can be nothing else.
    regex: Option<Regex>,
    /// The plain stretches of a regular expression or a name, which must come in order.
    stretches: Vec<String>,
}

impl Pattern {
    pub fn new(written: &str) -> Self {
        let plain = written.replace("<rootDir>/", "").replace("<rootDir>", ".").replace(".class", ".java");
        let is_glob = plain.contains('*')
            && !plain.contains('\\')
            && (!plain.contains(".*") || plain.contains('/') || plain.starts_with('*'));
        // An extended glob's group is as good as a star here.
        let starred: String = plain
            .split(['(', ')'])
            .enumerate()
            .map(|(at, part)| if at % 2 == 1 { "*" } else { part.trim_end_matches(['?', '+', '@']) })
            .collect();
        let stretches =
            plain.trim_start_matches("./").replace("\\.", "/").replace(".*", "*").replace(".+", "*").replace('.', "/");
        let stretches = stretches.split(['(', '[']).next().unwrap_or_default().split(['*', '^', '$', '\\', '?', '#']);
        let is_name = !plain.contains('/');
        Self {
            glob: Globs::new([starred.replace("**.", "*.")]).ok().filter(|_| is_glob),
            regex: plain.ends_with('$').then(|| Regex::new(&plain).ok()).flatten(),
            stretches: if is_glob && !is_name { vec!["\0".into()] } else { stretches.map(String::from).collect() },
        }
    }

    pub fn matches(&self, path: &str) -> bool {
        if let Some(regex) = &self.regex {
            return regex.is_match(&format!("/{path}")) || regex.is_match(path);
        }
        let dotless = format!("/{}/", path.replace('.', "/"));
        let mut rest = Some(dotless.as_str());
        for stretch in &self.stretches {
            rest = rest.and_then(|rest| {
                let is_edge = |at: usize| {
                    !rest.as_bytes()[at].is_ascii_alphanumeric() || !rest.as_bytes()[at - 1].is_ascii_alphanumeric()
                };
                let whole = |at: &usize| {
                    self.stretches.len() > 1
                        || *at > 0 && is_edge(*at) && (at + stretch.len() == rest.len() || is_edge(at + stretch.len()))
                        || stretch.starts_with('/')
                        || stretch.is_empty()
                };
                Some(&rest[rest.match_indices(&**stretch).map(|(at, _)| at).find(whole)? + stretch.len()..])
            });
        }
        rest.is_some() || self.glob.as_ref().is_some_and(|glob| glob.matches(path))
    }
}

pub fn any_matches(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}
