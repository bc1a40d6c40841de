//! What a coverage tool would have measured in a file that its report leaves out.

use tree_sitter::{Node, Parser};

use crate::integrity::{self, Language};
use crate::text::file_name;
use crate::tree::Sources;

/// Syntax that never runs, in any of the grammars.
const INERT: [&str; 15] = [
    "comment",
    "line_comment",
    "block_comment",
    "import_statement",
    "import_from_statement",
    "future_import_statement",
    "pass_statement",
    "type_alias_statement",
    "interface_declaration",
    "type_alias_declaration",
    "ambient_declaration",
    "function_signature",
    "export_clause",
    "hash_bang_line",
    "empty_statement",
];
/// In compiled languages only these hold code.
const FUNCTIONS: [&str; 8] = [
    "function_declaration",
    "method_declaration",
    "func_literal",
    "function_item",
    "constructor_declaration",
    "compact_constructor_declaration",
    "lambda_expression",
    "static_initializer",
];
/// How the names of declarations and of generated stubs end.
const NOT_MEASURED: [&str; 7] = [".d.ts", ".d.mts", ".d.cts", ".h", ".hpp", ".pb.go", "_pb2.py"];
const BUILD_SCRIPTS: [&str; 5] = ["setup.py", "noxfile.py", "manage.py", "build.rs", "gulpfile.js"];
const FOLDERS_BESIDE_THE_PRODUCT: [&str; 5] = ["docs", "doc", "examples", "benches", "vendor"];

/// Extensions that one tool measures together have the same family.
pub(super) fn family(path: &str) -> Option<&str> {
    Some(match file_name(path).rsplit_once('.')?.1 {
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => "js",
        "java" | "kt" | "scala" => "java",
        "c" | "cc" | "cpp" | "cxx" => "c",
        other => other,
    })
}

/// Whether tests are expected to run this file.
pub(super) fn is_product_code(path: &str, change: &dyn Sources) -> bool {
    let name = file_name(path);
    let is_js = |parts: &[&str]| family(path) == Some("js") && parts.iter().any(|part| name.contains(part));
    let is_tooling = BUILD_SCRIPTS.contains(&name) || is_js(&[".config.", ".conf."]);
    let is_in_src = path.split('/').any(|folder| folder == "src");
    (integrity::is_source_path(path) || is_in_a_module_called_spec(path, change))
        && (is_in_src || !is_tooling)
        && !is_js(&[".stories.", ".min."])
        && !NOT_MEASURED.iter().any(|ending| name.ends_with(ending))
        && !path.split('/').any(|part| part.starts_with('.'))
        && !path.split_once('/').is_some_and(|(top, _)| FOLDERS_BESIDE_THE_PRODUCT.contains(&top))
}

/// `spec/` is where RSpec and Jasmine keep tests. Inside the source, with no such test in it, it is a module.
fn is_in_a_module_called_spec(path: &str, change: &dyn Sources) -> bool {
    let Some((above, below)) = path.split_once("/spec/") else { return false };
    let is_in_source = !matches!(family(path), Some("js" | "rb"))
        || above.split('/').any(|folder| matches!(folder, "src" | "lib" | "app"));
    let folder = format!("{above}/spec/");
    let is_a_spec = |file: &String| {
        let stem = file.strip_prefix(&folder).and_then(|inside| inside.rsplit_once('.')).map_or("", |(stem, _)| stem);
        ["_spec", ".spec", "-spec", "Spec"].iter().any(|ending| stem.ends_with(ending))
    };
    is_in_source && integrity::is_source_path(&format!("{above}/{below}")) && !change.files().iter().any(is_a_spec)
}

/// Blank, or a comment in the style of C. Go and V8 count such lines with the code around them.
pub(super) fn is_remark(line: &str) -> bool {
    let line = line.trim();
    matches!(line, "" | "*" | "*/") || ["//", "/*", "* "].iter().any(|mark| line.starts_with(mark))
}

/// For each line of `text`, its code without comments and spaces. Empty if nothing on it runs.
pub(super) fn by_line(path: &str, text: &str) -> Vec<String> {
    let mut parser = Parser::new();
    let parsed = Language::of(path).filter(|_| text.len() <= integrity::MAX_SOURCE_BYTES).and_then(|language| {
        parser.set_language(&language.grammar()).ok()?;
        Some((parser.parse(text, None)?, language == Language::Python || language.is_javascript()))
    });
    let mut lines = match parsed {
        Some((tree, top_level_runs)) => from_syntax(tree.root_node(), text, top_level_runs),
        None => text.lines().map(without_grammar).collect(),
    };
    lines.iter_mut().filter(|line| !line.contains(char::is_alphanumeric)).for_each(String::clear);
    lines
}

fn without_grammar(line: &str) -> String {
    let starts = ["#", "--", "<!--", "import ", "package ", "using ", "require "];
    let is_inert = is_remark(line) || starts.iter().any(|start| line.trim_start().starts_with(start));
    if is_inert { String::new() } else { line.split_whitespace().collect() }
}

fn from_syntax(root: Node<'_>, text: &str, top_level_runs: bool) -> Vec<String> {
    let mut lines = vec![String::new(); text.lines().count()];
    let mut pending = vec![(root, top_level_runs)];
    let mut cursor = root.walk();
    while let Some((node, runs)) = pending.pop() {
        let runs = runs || FUNCTIONS.contains(&node.kind()) && node.child_by_field_name("body").is_some();
        if runs && is_inert(node) {
            continue;
        }
        if runs
            && node.child_count() == 0
            && let Some(line) = lines.get_mut(node.start_position().row)
        {
            line.push_str(text.get(node.byte_range()).unwrap_or_default());
        }
        let (first_child, mut under_test_attribute) = (pending.len(), false);
        for child in node.children(&mut cursor) {
            if child.kind() == "attribute_item" {
                under_test_attribute |= matches!(text.get(child.byte_range()), Some("#[cfg(test)]" | "#[test]"));
            } else if !std::mem::take(&mut under_test_attribute) {
                pending.push((child, runs));
            }
        }
        pending[first_child..].reverse();
    }
    lines
}

fn is_inert(node: Node<'_>) -> bool {
    match node.kind() {
        // `export { a } from "b"`, `export interface A {}`
        "export_statement" => {
            node.child_by_field_name("value").is_none()
                && node.child_by_field_name("declaration").is_none_or(|declared| INERT.contains(&declared.kind()))
        }
        // A docstring, "use strict", `...` or a field's annotation.
        "expression_statement" => node.named_child(0).is_some_and(|only| match only.kind() {
            "assignment" => only.child_by_field_name("right").is_none(),
            kind => matches!(kind, "string" | "ellipsis"),
        }),
        kind => INERT.contains(&kind),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_called_spec_is_product_code_unless_it_holds_specs() {
        let product = ["src/spec/parse.js", "src/shop/spec/load.py", "pkg/spec/read.go"];
        let tests =
            ["spec/a.py", "web/spec/a.js", "ui/src/spec/helper.js", "ui/src/spec/a.spec.js", "pkg/spec/a_test.go"];
        let files: Vec<_> = product.iter().chain(&tests).map(|path| (*path, "")).collect();
        let change = crate::tree::Imagined::new(&files, &[]);
        files.iter().for_each(|(path, _)| assert_eq!(is_product_code(path, &change), product.contains(path), "{path}"));
    }

    #[test]
    fn only_lines_that_run_are_code() {
        for (path, text, expected) in [
            ("a.py", "\"\"\"Doc\nmore\"\"\"\nimport os\n# note\n\ndef f():\n    return 1\n", &[6, 7][..]),
            (
                "a.ts",
                "import a from 'a';\nexport interface A {\n  b: string\n}\nexport type B = A;\nexport * from './c';\n",
                &[],
            ),
            ("a.ts", "/* a\n b */\nexport const f = () => {\n  return 1;\n};\n", &[3, 4]),
            ("a.go", "package a\n\ntype A struct {\n\tB int\n}\nconst C = 1\nfunc F() int {\n\treturn 1\n}\n", &[7, 8]),
            ("a.rs", "mod b;\nstruct A;\nfn f() {}\n#[cfg(test)]\nmod tests {\n    fn g() {}\n}\n", &[3]),
            ("A.java", "package a;\ninterface A {\n  int f();\n  default int g() { return 1; }\n}\n", &[4]),
            ("a.rb", "# note\nrequire 'b'\nputs 1\n", &[3]),
        ] {
            let lines = by_line(path, text);
            let code: Vec<usize> = (1..=lines.len()).filter(|number| !lines[number - 1].is_empty()).collect();
            assert_eq!(code, expected, "{text}");
        }
    }
}
