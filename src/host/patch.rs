//! The `apply_patch` format of Codex and Copilot, as the edits that it would make.

use super::{FileEdit, Rewrite};

pub fn edits(patch: &str) -> Vec<FileEdit> {
    let mut edits: Vec<FileEdit> = Vec::new();
    let mut in_update = false;
    for line in patch.lines() {
        // Codex trims a header, but inside an update a leading space marks a line of context.
        let header = if in_update { line.trim_end() } else { line.trim() };
        let named = |marker: &str| header.strip_prefix(marker).map(str::trim);
        let (path, change) = if let Some(path) = named("*** Add File:") {
            (path, Rewrite::Whole(String::new()))
        } else if let Some(path) = named("*** Update File:") {
            (path, Rewrite::Replace(Vec::new()))
        } else if let Some(path) = named("*** Delete File:") {
            (path, Rewrite::Delete)
        } else if let Some(path) = named("*** Move to:") {
            edits.last_mut().into_iter().for_each(|source| source.change = Rewrite::Delete);
            edits.push(FileEdit { path: path.into(), change: Rewrite::Unknown });
            continue;
        } else {
            edits.last_mut().into_iter().for_each(|edit| add_line(&mut edit.change, line));
            continue;
        };
        in_update = matches!(change, Rewrite::Replace(_));
        edits.push(FileEdit { path: path.into(), change });
    }
    for edit in &mut edits {
        // A hunk without context has no text to look for.
        if matches!(&edit.change, Rewrite::Replace(hunks) if hunks.iter().any(|(old, _)| old.is_empty())) {
            edit.change = Rewrite::Unknown;
        }
    }
    edits
}

fn add_line(change: &mut Rewrite, line: &str) {
    let (sign, text) = line.split_at_checked(1).unwrap_or((" ", line));
    match (change, sign) {
        (Rewrite::Whole(content), "+") => content.extend([text, "\n"]),
        (Rewrite::Replace(hunks), "@") if hunks.last().is_none_or(|(old, new)| !old.is_empty() || !new.is_empty()) => {
            hunks.push(Default::default());
        }
        (Rewrite::Replace(hunks), " " | "-" | "+") => {
            let (mut old, mut new) = hunks.pop().unwrap_or_default();
            if sign != "+" {
                old.extend([text, "\n"]);
            }
            if sign != "-" {
                new.extend([text, "\n"]);
            }
            hunks.push((old, new));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, change: Rewrite) -> FileEdit {
        FileEdit { path: path.into(), change }
    }

    #[test]
    fn each_kind_of_section_is_an_edit() {
        let patch = "*** Begin Patch\r\n  *** Add File: a b.txt \r\n+one\r\n+*** Delete File: text\r\n\
            *** Update File: c\n@@ def f():\n keep\n-old\n+new\n@@\n *** Add File: context\n-x\n*** End of File\n\
            *** Update File: from\n*** Move to: to\n@@\n-a\n+b\n*** Delete File: gone\n\
            *** Update File: tail\n@@\n+more\n*** End Patch\n";
        let hunks = [("keep\nold\n", "keep\nnew\n"), ("*** Add File: context\nx\n", "*** Add File: context\n")];
        let expected = [
            edit("a b.txt", Rewrite::Whole("one\n*** Delete File: text\n".into())),
            edit("c", Rewrite::Replace(hunks.map(|(old, new)| (old.into(), new.into())).into())),
            edit("from", Rewrite::Delete),
            edit("to", Rewrite::Unknown),
            edit("gone", Rewrite::Delete),
            edit("tail", Rewrite::Unknown),
        ];
        assert_eq!(edits(patch), expected);
    }

    #[test]
    fn every_header_is_found_among_any_lines() {
        let headers = ["*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: "];
        let noise = ["", "@@", "@@ é", "+é", "-", " x", "é", "***", "+*** Add File: no", "*** End of File"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let (mut patch, mut paths) = (String::new(), Vec::new());
            for number in 0..random.usize(..30) {
                if random.u8(..4) == 0 {
                    paths.push(std::path::PathBuf::from(format!("f{number}")));
                    patch += &format!("{}f{number}\n", random.choice(headers).unwrap());
                } else {
                    patch += &format!("{}\n", random.choice(noise).unwrap());
                }
            }
            assert_eq!(edits(&patch).into_iter().map(|edit| edit.path).collect::<Vec<_>>(), paths, "{patch}");
        }
    }
}
