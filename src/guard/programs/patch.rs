//! The files that a unified diff names.

/// `strip` is the number of leading folders to drop from a diff's names; by default, git's `a/` and `b/`.
pub fn files(patch: &str, strip: Option<usize>) -> Vec<&str> {
    const WHOLE_NAMES: [&str; 3] = ["rename from ", "rename to ", "copy to "];
    let mut files = Vec::new();
    let mut previous = "";
    for line in patch.lines() {
        files.extend(WHOLE_NAMES.iter().find_map(|start| line.strip_prefix(start)).map(str::trim));
        if let (Some(old), Some(new)) = (previous.strip_prefix("--- "), line.strip_prefix("+++ ")) {
            files.extend([old, new].into_iter().filter_map(|header| name_in(header, strip)));
        }
        previous = line;
    }
    files
}

fn name_in(header: &str, strip: Option<usize>) -> Option<&str> {
    let name = header.split('\t').next()?.trim().trim_matches('"');
    match strip {
        _ if name == "/dev/null" => None,
        Some(folders) => name.splitn(folders.saturating_add(1), '/').last(),
        None => name.strip_prefix("a/").or(name.strip_prefix("b/")).or(Some(name)),
    }
}
