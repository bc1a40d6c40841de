//! The files of the repository that git does not ignore, and what they say.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::exec::{Process, Stream};
use crate::packages::folders::{self, join, parent};
use crate::text;
pub use crate::text::file_name;

/// How deep below the root a project of its own is looked for.
const MAX_DEPTH: usize = 3;
/// Folders whose manifests are samples, fixtures or other people's.
const ASIDES: &str = "example examples sample samples demo demos fixture fixtures __fixtures__ testdata test tests \
    __tests__ e2e doc docs template templates vendor third_party third-party external deps node_modules bench benches \
    benchmark benchmarks perf spec fuzz playground playgrounds";

pub struct Survey<'a> {
    pub root: &'a Path,
    files: BTreeSet<String>,
    /// The text of the CI workflows and task files: the tools named there are the ones that the project uses.
    pub automation: String,
}

impl<'a> Survey<'a> {
    pub fn of(root: &'a Path) -> Self {
        let mut git = Process::new("git");
        git.command.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).current_dir(root);
        git.split_streams = true;
        let mut listing = Vec::new();
        // Without a listing the draft has no checks and says how to add one.
        let _ = git.run(Instant::now() + Duration::from_secs(120), &mut |stream, bytes| {
            if stream == Stream::Out {
                listing.extend_from_slice(bytes);
            }
        });
        let is_installed = |path: &str| path.split('/').any(|name| matches!(name, "node_modules" | "site-packages"));
        let listing = text::decode(&listing);
        let files = listing.split_terminator('\0').filter(|path| !is_installed(path)).map(String::from).collect();
        let mut survey = Self { root, files, automation: String::new() };
        let automation = survey.files_under("").filter(|path| is_automation(path));
        survey.automation = automation.map(|path| survey.read("", path) + "\n").collect();
        survey
    }

    pub fn has(&self, dir: &str, name: &str) -> bool {
        let path = join(dir, name);
        self.files.contains(&path) && self.root.join(path).exists()
    }

    pub fn has_any(&self, dir: &str, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(dir, name))
    }

    /// Whether `dir` holds a file such as `eslint.config.*`.
    pub fn has_prefix(&self, dir: &str, prefix: &str) -> bool {
        self.starting_with(join(dir, prefix)).next().is_some()
    }

    /// The file's text with Unix line ends, or nothing.
    pub fn read(&self, dir: &str, name: &str) -> String {
        let path = self.root.join(dir).join(name);
        if path.is_file() { text::read(&path).unwrap_or_default().replace("\r\n", "\n") } else { String::new() }
    }

    /// The files in `dir` and below, as seen from it.
    pub fn files_under(&self, dir: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = join(dir, "");
        let skipped = prefix.len();
        self.starting_with(prefix).map(move |path| &path[skipped..])
    }

    fn starting_with(&self, prefix: String) -> impl Iterator<Item = &String> {
        let from = self.files.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        from.take_while(move |path| path.starts_with(&prefix))
    }

    /// The folders that hold one of these manifests and may be a project, outer ones first.
    pub fn folders_with(&self, manifests: &[&str]) -> Vec<&str> {
        let found = self.files_under("").filter(|path| manifests.contains(&file_name(path)) && self.has("", path));
        let found = found.map(parent).filter(|dir| dir.split('/').count() <= MAX_DEPTH && !is_aside(dir));
        found.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Those of [`Self::folders_with`] that lie in no other.
    pub fn outermost_with(&self, manifests: &[&str]) -> Vec<&str> {
        let all = self.folders_with(manifests);
        let is_outermost = |dir: &&str| !folders::ancestors(dir).skip(1).any(|outer| all.binary_search(&outer).is_ok());
        all.iter().copied().filter(is_outermost).collect()
    }

    /// The members of the workspace at `dir`, other than itself, and `globs` as `each` takes them.
    pub fn members(&self, dir: &str, globs: &[String], manifest: &str) -> (Vec<String>, Vec<String>) {
        let from_root = |glob: &String| {
            let (sign, body) = glob.strip_prefix('!').map_or(("", glob.as_str()), |body| ("!", body));
            let body = folders::resolve(&super::proposal::literal_glob(dir), body).filter(|body| body != dir)?;
            let glob = format!("{sign}{body}");
            crate::config::Globs::new([&glob]).is_ok().then_some(glob)
        };
        let mut each: Vec<String> = globs.iter().filter_map(from_root).collect();
        let matched = folders::expand(self.root, "", &each);
        let including: Vec<String> = each.iter().filter(|glob| !glob.starts_with('!')).cloned().collect();
        if folders::expand(self.root, "", &including) == matched {
            each = including;
        }
        let (members, others): (Vec<_>, Vec<_>) = matched.into_iter().partition(|member| self.has(member, manifest));
        // `each` would take a package of another language for a member.
        let packages = crate::packages::discover(self.root, &each).unwrap_or_default();
        if packages.iter().any(|package| others.contains(&package.dir)) {
            each = members.iter().map(|member| super::proposal::literal_glob(member)).collect();
        }
        (members, each)
    }
}

/// Whether `dir` is, or lies in, a hidden folder or one of [`ASIDES`].
pub fn is_aside(dir: &str) -> bool {
    dir.split('/').any(|name| name.starts_with(['.', '_']) || is_one_of(&name.to_lowercase(), ASIDES))
}

/// Whether `word` is in `list`, which has spaces between its words.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether `text` has `name` as a word of its own.
pub fn mentions(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word))
}

/// Whether `path`, as seen from a project's folder, configures its build or its tools.
pub fn is_settings(path: &str) -> bool {
    let is_manifest = is_one_of(file_name(path), "Cargo.toml build.rs go.mod package.json pyproject.toml pom.xml");
    is_manifest || (!path.contains('/') && !path.contains("lock") && !path.ends_with(".md"))
}

fn is_automation(path: &str) -> bool {
    [".github/workflows/", ".circleci/", ".ci/"].iter().any(|folder| path.starts_with(folder))
        || is_one_of(
            &path.to_lowercase(),
            ".gitlab-ci.yml .pre-commit-config.yaml makefile justfile tox.ini noxfile.py",
        )
}
