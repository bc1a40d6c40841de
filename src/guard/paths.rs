//! The names by which a path reaches a file.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::platform;

/// As many as Linux follows.
const MAX_LINKS: u32 = 40;

/// The path as it was written, the entry that it names, and the file behind that entry's link.
/// The last is the one that the call really touches. `root` has no links in it.
pub fn names(path: &Path, root: &Path, through_last_link: bool) -> Vec<PathBuf> {
    let (start, rest) = path.strip_prefix(root).map_or((Path::new(""), path), |rest| (root, rest));
    let mut links = MAX_LINKS;
    let mut names = Vec::new();
    // After a link, `..` leads somewhere else than it reads.
    if !path.components().any(|part| part == Component::ParentDir) {
        names.push(path.components().collect());
    }
    match (rest.parent(), rest.file_name()) {
        (Some(parent), Some(name)) => {
            let folder = follow(start.into(), parent, &mut links);
            names.push(folder.join(name));
            if through_last_link {
                names.push(follow(folder, name.as_ref(), &mut links));
            }
        }
        _ => names.push(follow(start.into(), rest, &mut links)),
    }
    names.dedup();
    names
}

/// `..` taken as it reads, as `cd` does.
pub fn tidy(path: &Path) -> PathBuf {
    follow(PathBuf::new(), path, &mut 0)
}

/// Unlike `canonicalize`, this goes on past what does not exist yet.
fn follow(mut reached: PathBuf, rest: &Path, links: &mut u32) -> PathBuf {
    for part in rest.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(reached.pop()),
            _ => reached.push(part),
        }
        if *links > 0
            && matches!(part, Component::Normal(_))
            && let Ok(target) = fs::read_link(&reached)
        {
            *links -= 1;
            reached.pop();
            reached = follow(reached, &target, links);
        }
    }
    reached
}

/// The name of `path` from `folder`, if it lies inside. The folder's own is empty.
pub fn relative(path: &Path, folder: &Path) -> Option<String> {
    path.strip_prefix(folder).ok().map(platform::name_from_path)
}

/// Whether `path` belongs to a Python environment that has the name of a dotenv file, or to one about to be made.
pub fn is_in_a_dot_env_folder(path: &Path) -> bool {
    let is_named = |folder: &&Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"));
    path.ancestors()
        .filter(is_named)
        .any(|folder| folder.join("pyvenv.cfg").is_file() || path.starts_with(folder.join("bin")) && !folder.exists())
}
