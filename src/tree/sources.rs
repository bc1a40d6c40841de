//! A change as the checks read it.

/// Two states of a project's files. Paths are relative to the root, with `/`.
pub trait Sources: Sync {
    /// The paths that differ, in order. A rename is a deletion and an addition.
    fn changed(&self) -> &[String];

    /// Every path in the later state, in order. This costs as much as the tree is large.
    fn files(&self) -> Vec<String>;

    /// Any file's text in the earlier state. `None` if it is absent, binary, over 16 MiB or `no_read`.
    fn before(&self, path: &str) -> Option<String>;

    /// The same in the later state.
    fn after(&self, path: &str) -> Option<String>;
}

/// Two states held in memory, for tests of code that reads a change.
#[cfg(test)]
pub struct Imagined {
    before: std::collections::BTreeMap<String, String>,
    after: std::collections::BTreeMap<String, String>,
    changed: Vec<String>,
}

#[cfg(test)]
impl Imagined {
    /// `edits` are laid over `before`; `None` deletes.
    pub fn new(before: &[(&str, &str)], edits: &[(&str, Option<&str>)]) -> Self {
        let before: std::collections::BTreeMap<_, _> =
            before.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let mut after = before.clone();
        for (path, text) in edits {
            match text {
                Some(text) => after.insert(path.to_string(), text.to_string()),
                None => after.remove(*path),
            };
        }
        let mut changed: Vec<String> = edits.iter().map(|(path, _)| path.to_string()).collect();
        changed.sort();
        Self { before, after, changed }
    }
}

#[cfg(test)]
impl Sources for Imagined {
    fn changed(&self) -> &[String] {
        &self.changed
    }

    fn files(&self) -> Vec<String> {
        self.after.keys().cloned().collect()
    }

    fn before(&self, path: &str) -> Option<String> {
        self.before.get(path).cloned()
    }

    fn after(&self, path: &str) -> Option<String> {
        self.after.get(path).cloned()
    }
}
