//! The packages of an `each` check, and which files count for which.

use std::collections::{BTreeSet, HashMap};

use crate::packages::Package;

#[derive(Debug, Default)]
pub struct Layout {
    pub packages: Vec<Package>,
    /// Each folder that is a package or is needed by one. A file belongs to the deepest above it.
    pub folders: Vec<String>,
    index: HashMap<String, usize>,
}

impl Layout {
    pub fn new(packages: Vec<Package>) -> Self {
        let folders: BTreeSet<&String> =
            packages.iter().flat_map(|package| package.needs.iter().chain([&package.dir])).collect();
        let folders: Vec<String> = folders.into_iter().cloned().collect();
        Self { index: folders.iter().cloned().zip(0..).collect(), folders, packages }
    }

    /// One group for each folder, then one for the files that every package may depend on.
    pub fn groups(&self) -> usize {
        self.folders.len() + 1
    }

    pub fn shared_group(&self) -> usize {
        self.folders.len()
    }

    /// `None` for prose outside every package: a changelog entry must not run them all.
    pub fn group_of(&self, path: &str) -> Option<usize> {
        if let Some(group) = path.rmatch_indices('/').find_map(|(end, _)| self.index.get(&path[..end])) {
            return Some(*group);
        }
        match self.index.get("") {
            Some(_)
                if self.packages.iter().any(|package| package.shared_inputs.iter().any(|shared| shared == path)) =>
            {
                Some(self.shared_group())
            }
            Some(root) => Some(*root),
            None => (!path.ends_with(".md")).then(|| self.shared_group()),
        }
    }

    pub fn own_group(&self, package: &Package) -> usize {
        self.index[&package.dir]
    }

    /// The groups that a package's result depends on, its own first.
    pub fn groups_of<'a>(&'a self, package: &'a Package) -> impl Iterator<Item = usize> + 'a {
        [&package.dir].into_iter().chain(&package.needs).map(|folder| self.index[folder]).chain([self.shared_group()])
    }
}
