//! The instruction files of a repository, and those that they import.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use super::markdown::{self, Document};
use crate::error::{Doing, Result};
use crate::packages::folders::{self, join, parent, resolve};
use crate::text;

const ENTRY_POINTS: [&str; 4] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md"];
const RULES_FOLDER: &str = ".claude/rules";
/// Claude Code follows a chain of imports no further.
const MAX_HOPS: usize = 5;

pub struct File {
    pub path: String,
    pub text: String,
    pub document: Document,
}

/// Each file once. One outside the repository is personal, and has no say in a shared config.
pub fn read(root: &Path) -> Result<Vec<File>> {
    let in_folder =
        |dir: &str| folders::files_in(&root.join(dir)).iter().map(|name| join(dir, name)).collect::<Vec<_>>();
    let spelled = [in_folder(""), in_folder(".claude")].concat();
    let entry_points =
        ENTRY_POINTS.iter().flat_map(|name| spelled.iter().filter(|path| path.eq_ignore_ascii_case(name)));
    let folders = folders::below(root, RULES_FOLDER, None, |_| true).into_iter().chain([RULES_FOLDER.to_owned()]);
    let mut rules: Vec<String> = folders.flat_map(|dir| in_folder(&dir)).filter(|path| path.ends_with(".md")).collect();
    rules.sort();

    let mut waiting: VecDeque<(String, usize)> = entry_points.cloned().chain(rules).map(|path| (path, 0)).collect();
    let (mut seen, mut files) = (HashSet::new(), Vec::new());
    while let Some((path, hops)) = waiting.pop_front() {
        let Ok(real) = root.join(&path).canonicalize() else { continue };
        if !real.starts_with(root) || !real.is_file() || !seen.insert(real.clone()) {
            continue;
        }
        let text = text::read(&real).doing(|| format!("read {path}"))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        let document = markdown::parse(&text);
        if hops < MAX_HOPS {
            let imports = document.imports.iter().filter_map(|import| resolve(parent(&path), import));
            waiting.extend(imports.filter(|import| is_prose(import)).map(|import| (import, hops + 1)));
        }
        files.push(File { path, text, document });
    }
    Ok(files)
}

/// An import such as `@package.json` or `@.env` holds no rules, and is not quoted.
fn is_prose(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.ends_with("rules")
        || name.rsplit_once('.').is_none_or(|(_, kind)| ["md", "mdc", "mdx", "markdown", "txt", "rst"].contains(&kind))
}
