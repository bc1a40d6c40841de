//! Whether the `file:line` places that a report cites exist.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use regex::Regex;

use crate::checks::prose::{Line, Shape};
use crate::findings::Finding;
use crate::{platform, text};

/// `db.example.com:5432` is not a file.
const HOST_ENDINGS: [&str; 8] = ["com", "org", "net", "io", "dev", "local", "internal", "localhost"];
/// A URL, to pass over it, or a path and its lines.
const CITATION: &str = r#"[^\s:]+://\S+|(?:`([^`:]+)|([^\s`"'<>|,;:*=]+))(?::L?|#L)([0-9]+)(?:[-–]L?([0-9]+))?"#;

pub(super) fn faults(lines: &[Line<'_>], root: &Path) -> Vec<Finding> {
    let pattern = Regex::new(CITATION).expect("the pattern is valid");
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let mut lengths: HashMap<&str, Option<usize>> = HashMap::new();
    let mut faults: IndexMap<String, String> = IndexMap::new();
    let mut any_exists = false;
    for line in lines {
        for found in pattern.captures_iter(line.text) {
            let Some(written) = found.get(1).or(found.get(2)).map(|path| path.as_str()) else { continue };
            let number = |group| found.get(group).map(|digits| digits.as_str().parse().unwrap_or(usize::MAX));
            let (first, last) = (number(3).unwrap_or(0), number(4).unwrap_or(0));
            let existing = readings(written)
                .find_map(|path| Some((path, (*lengths.entry(path).or_insert_with(|| line_count(&root, path)))?)));
            let (path, fault) = match (existing, readings(written).last()) {
                (Some((_, length)), _) if first > 0 && first.max(last) <= length => {
                    any_exists = true;
                    continue;
                }
                (Some((path, length)), _) => {
                    (path, format!("that file has {}; cite one of them", text::count(length, "line")))
                }
                (None, Some(path)) if looks_like_file(path) => {
                    (path, "there is no such file; give its path from the repository's root".into())
                }
                _ => continue,
            };
            // Quoted output, such as a stack trace, names files outside the project.
            if line.shape != Shape::Code {
                faults.insert(format!("{}:{}", text::clip(path, 200), &found[3]), fault);
            }
        }
    }
    if faults.is_empty() && !any_exists {
        let message = "no evidence is cited; give at least one file:line, with the path from the repository's root";
        return vec![Finding { id: "cite".into(), message: message.into(), ..Finding::default() }];
    }
    let finding = |(place, fault)| Finding {
        id: format!("cite:{place}"),
        message: format!("{place} is cited, but {fault}"),
        ..Finding::default()
    };
    faults.into_iter().map(finding).collect()
}

/// A bracket or space may be part of the path (`app/[id]/page.tsx`), or of the sentence around it.
fn readings(written: &str) -> impl Iterator<Item = &str> {
    let rests = written.match_indices(['(', '[', ' ', '—', '（']).map(|(at, mark)| &written[at + mark.len()..]);
    [written].into_iter().chain(rests).take(16)
}

fn looks_like_file(path: &str) -> bool {
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|extension| {
        extension.starts_with(|c: char| c.is_ascii_alphabetic())
            && extension.chars().all(|c| c.is_ascii_alphanumeric())
            && !HOST_ENDINGS.contains(&extension)
    })
}

/// `None` unless `path` is a file in the project.
fn line_count(root: &Path, path: &str) -> Option<usize> {
    let file = platform::path_in(root, &path.replace('\\', "/")).canonicalize().ok()?;
    (file.starts_with(root) && file.is_file())
        .then(|| text::read(&file).ok())
        .flatten()
        .map(|text| text.lines().count())
}
