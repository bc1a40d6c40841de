//! Finds a Python test by its name. `-k` would also pick every test whose name holds that one.

/// The ids, such as `TestCart::test_merge`, of the tests in `source` whose own id ends in `test`.
/// One in a class that runs only through its subclasses has none.
pub(super) fn ids(source: &str, test: &str) -> Vec<String> {
    let wanted: Vec<&str> = test.split("::").collect();
    let mut found = Vec::new();
    // The definitions around a line: the column, the name, and whether tests in it are collected.
    let mut around: Vec<(usize, &str, bool)> = Vec::new();
    for line in source.lines() {
        let code = line.trim_start();
        let Some((keyword @ ("class" | "def"), rest)) = code.trim_start_matches("async ").split_once(' ') else {
            continue;
        };
        let column = line.len() - code.len();
        around.retain(|(above, ..)| *above < column);
        let name = rest.split(['(', ':', '[']).next().unwrap_or(rest).trim();
        let is_collected = around.iter().all(|(.., holds_tests)| *holds_tests);
        around.push((column, name, keyword == "class" && (name.starts_with("Test") || rest.contains("TestCase"))));
        let id: Vec<&str> = around.iter().map(|(_, name, _)| *name).collect();
        if is_collected && id.ends_with(&wanted) {
            found.push(id.join("::"));
        }
    }
    found
}
