//! Paths as tools print them, to paths from the repository's root.

use std::path::PathBuf;

use crate::text;

/// Where a command ran.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub root: Option<PathBuf>,
    /// The command's folder relative to the root, empty for the root itself.
    pub dir: String,
    /// Empty if it is not known.
    pub command: String,
}

/// Folders of installed code, wherever they are.
const INSTALLED: [&str; 8] =
    ["node_modules/", "site-packages/", "dist-packages/", "vendor/", ".cargo/", ".rustup/", "pkg/mod/", "gems/"];
/// The homes of standard libraries.
const RUNTIMES: [&str; 8] =
    ["/lib/python", "/rustc/", "/usr/lib/", "/usr/share/", "/usr/include/", "/bin/", "/go/src/", "/libexec/"];

impl Place {
    /// From the root, or as printed when it lies outside.
    pub(super) fn resolve(&self, printed: &str) -> String {
        let printed = printed.strip_prefix("file://").unwrap_or(printed);
        if printed.starts_with('/') {
            return self.inside(printed).map_or_else(|| printed.to_owned(), tidy);
        }
        let mut folder = self.dir.trim_end_matches('/');
        let beside = tidy(&format!("{folder}/{printed}"));
        if folder.is_empty() || self.has(&beside) {
            return beside;
        }
        // Cargo prints paths from the workspace's root, which may be any folder above.
        while !folder.is_empty() {
            folder = text::folder(folder);
            let above = tidy(&format!("{folder}/{printed}"));
            if self.has(&above) {
                return above;
            }
        }
        beside
    }

    /// Whether this path from the root is a file.
    pub(super) fn has(&self, path: &str) -> bool {
        self.root.as_ref().is_some_and(|root| root.join(path).is_file())
    }

    /// `text` with the root taken off every path in it.
    pub(super) fn shorten(&self, text: &str) -> String {
        match self.root_text() {
            Some(root) if text.contains(root) => {
                text.replace(&format!("file://{root}/"), "").replace(&format!("{root}/"), "")
            }
            _ => text.to_owned(),
        }
    }

    /// Whether the path, as printed, is in a dependency or a language's runtime.
    pub(super) fn is_library(&self, printed: &str) -> bool {
        let printed = printed.strip_prefix("file://").unwrap_or(printed);
        let path = self.inside(printed).unwrap_or(printed);
        let go_runtime = path.ends_with(".go") && (path.contains("/src/runtime/") || path.contains("/src/testing/"));
        path.starts_with("node:")
            || path.starts_with('<')
            || path.ends_with("_testmain.go")
            || INSTALLED.iter().any(|folder| path.contains(folder))
            || (path.starts_with(['/', '.']) && path.contains("/lib/python"))
            || (path.starts_with('/') && (go_runtime || RUNTIMES.iter().any(|home| path.contains(home))))
    }

    fn inside<'a>(&self, absolute: &'a str) -> Option<&'a str> {
        absolute.strip_prefix(self.root_text()?)?.strip_prefix('/')
    }

    fn root_text(&self) -> Option<&str> {
        Some(self.root.as_ref()?.to_str()?.trim_end_matches('/')).filter(|root| !root.is_empty())
    }
}

/// A relative path without `.`, `..` and doubled slashes.
fn tidy(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_lead_from_the_root() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("rs/core/src")).unwrap();
        std::fs::write(root.path().join("rs/core/src/lib.rs"), "").unwrap();
        let place = Place { root: Some(root.path().into()), dir: "rs/core".into(), ..Place::default() };
        let absolute = format!("file://{}/rs/core/src/lib.rs", root.path().display());
        for printed in ["./src/lib.rs", "core/src/lib.rs", "../core/src/lib.rs", &absolute] {
            assert_eq!(place.resolve(printed), "rs/core/src/lib.rs");
        }
        assert_eq!(place.resolve("gone.rs"), "rs/core/gone.rs");
        assert_eq!(place.resolve("/elsewhere/a.rs"), "/elsewhere/a.rs");
    }
}
