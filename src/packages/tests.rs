use std::fs;

use super::*;

fn discover_in(files: &[(&str, &str)], globs: &[&str]) -> Result<Vec<Package>> {
    let scratch = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = scratch.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    discover(scratch.path(), &globs.iter().map(|glob| glob.to_string()).collect::<Vec<_>>())
}

/// "dir: need need" for each package.
fn graph(files: &[(&str, &str)], globs: &[&str]) -> Vec<String> {
    let line = |package: Package| format!("{}: {}", package.dir, package.needs.join(" ")).trim_end().to_owned();
    discover_in(files, globs).unwrap().into_iter().map(line).collect()
}

#[test]
fn npm_dependencies_are_followed_through_cycles_aliases_and_packages_outside_the_globs() {
    let files = [
        ("package.json", r#"{"workspaces": ["apps/*", "libs/*"]}"#),
        ("package-lock.json", "{}"),
        ("apps/web/package.json", r#"{"name": "web", "devDependencies": {"ui": "npm:@x/ui@1", "react": "19"}}"#),
        ("apps/cli/package.json", "\u{feff}{\"dependencies\": {\"tool\": \"file:../../tool\"}}\r\n"),
        ("apps/leftover/notes.txt", ""),
        ("libs/ui/package.json", r#"{"name": "@x/ui", "peerDependencies": {"core": "*"}}"#),
        ("libs/core/package.json", r#"{"name": "core", "devDependencies": {"@x/ui": "*"}}"#),
        ("tool/package.json", "{}"),
    ];
    assert_eq!(graph(&files, &["apps/*"]), ["apps/cli: tool", "apps/web: libs/core libs/ui"]);
    assert_eq!(discover_in(&files, &["apps/*"]).unwrap()[0].shared_inputs, ["package-lock.json", "package.json"]);
}

#[test]
fn a_pnpm_workspace_in_a_subfolder_with_typescript_references() {
    let files = [
        ("js/pnpm-workspace.yaml", "packages:\n  - 'p/**' # all\n"),
        ("js/p/a/package.json", r#"{"name": "a", "dependencies": {"b": "workspace:*"}}"#),
        ("js/p/a/node_modules/x/package.json", "{}"),
        ("js/p/deep/b/package.json", r#"{"name": "b"}"#),
        ("js/p/c/package.json", r#"{"name": "c"}"#),
        ("js/p/c/tsconfig.json", "// c\n{\"references\": [{\"path\": \"../a/tsconfig.json\"},]}"),
    ];
    assert_eq!(graph(&files, &["./js/p/**/", "!js/p/deep"]), ["js/p/a: js/p/deep/b", "js/p/c: js/p/a js/p/deep/b"]);
}

#[test]
fn a_manifest_that_does_not_parse_hides_nothing() {
    let files = [
        ("p/a/package.json", r#"{"name": "a", "dependencies": {"b": "*"}}"#),
        ("p/b/package.json", r#"{"name": "b",,"#),
        ("p/c/Cargo.toml", "[package"),
        ("p/d/pyproject.toml", "[project"),
    ];
    assert_eq!(
        graph(&files, &["p/*"]),
        ["p/a: p/b p/c p/d", "p/b: p/a p/c p/d", "p/c: p/a p/b p/d", "p/d: p/a p/b p/c"]
    );
}

#[test]
fn cargo_paths_are_found_through_the_workspace_renames_and_targets() {
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['c/*']\n[workspace.dependencies]\nx = { package = 'b', path = 'c/b' }"),
        ("c/a/Cargo.toml", "[package]\nname = 'a'\n[dev-dependencies]\nx.workspace = true"),
        ("c/b/Cargo.toml", "[package]\nname = 'b'\n[target.'cfg(unix)'.dependencies]\nsys = { path = '../../sys' }"),
        ("c/leaf/Cargo.toml", "[package]\nname = 'leaf'\n[dependencies]\na = '1'"),
        ("sys/Cargo.toml", "[package]\nname = 'sys'"),
    ];
    assert_eq!(graph(&files, &["c/*"]), ["c/a: c/b sys", "c/b: sys", "c/leaf:"]);
}

#[test]
fn uv_members_are_matched_by_their_normal_names() {
    let files = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['p/*']"),
        ("p/a/pyproject.toml", "[project]\nname = 'a'\n[dependency-groups]\ndev = ['My.Core[x]>=1']"),
        ("p/core/pyproject.toml", "[project]\nname = 'my_core'\n[tool.uv.sources]\nv = { path = '../../v' }"),
    ];
    assert_eq!(graph(&files, &["p/*"]), ["p/a: p/core v", "p/core: v"]);
}

#[test]
fn go_modules_are_linked_by_go_work_and_replace() {
    let files = [
        ("go.work", "go 1.22\nuse (\n\t./m/a // app\n\t./m/b\n)\n"),
        ("m/a/go.mod", "module x.io/a\n"),
        ("m/a/cmd/main.go", "package main\nimport \"x.io/b/sub\"\n"),
        ("m/b/go.mod", "module x.io/b\r\nrequire x.io/c v0.0.0\r\nreplace x.io/c => ../c\r\n"),
        ("m/b/sub/b.go", "package sub\n"),
        ("m/c/go.mod", "module x.io/c\n"),
    ];
    assert_eq!(graph(&files, &["m/*"]), ["m/a: m/a/cmd m/b m/b/sub m/c", "m/b: m/b/sub m/c", "m/c:"]);
}

#[test]
fn go_packages_of_one_module_are_linked_by_their_imports() {
    let late = format!("/* {} */\npackage b\nimport (\n\t_ `x.io/m/pkg/c/deep`\n)", "licence ".repeat(1000));
    let files = [
        ("go.mod", "module x.io/m\n"),
        ("pkg/a/a_test.go", "package a\n// import \"x.io/m/no\"\nimport \"x.io/m/pkg/b\"\nvar s = \"x.io/m/no\""),
        ("pkg/b/b.go", &late),
        ("pkg/c/deep/c.go", "package deep\nimport \"x.io/more\""),
    ];
    assert_eq!(graph(&files, &["pkg/*"]), ["pkg/a: pkg/b pkg/c/deep", "pkg/b: pkg/c/deep", "pkg/c: pkg/c/deep"]);
    assert_eq!(graph(&files, &["**"]), ["pkg/a: pkg/b pkg/c/deep", "pkg/b: pkg/c/deep", "pkg/c/deep:"]);
}

#[test]
fn plain_folders_are_packages_when_none_has_a_manifest() {
    let files = [("a/x/f", ""), ("b/y/f", ""), ("c/z/f", "")];
    assert_eq!(graph(&files, &["{a,b}/*", "."]), [":", "a/x:", "b/y:"]);
    assert!(discover_in(&files, &["d/*"]).unwrap_err().message.contains("matches no folder"));
}

#[test]
fn go_imports_of_a_cut_file_are_a_prefix_of_the_whole() {
    let mut random = fastrand::Rng::with_seed(6);
    let pieces = ["import ", "\"a/é\"", "`b`", "\"", "//", "/*", "*/", "\n", "(", "func", "x", " ", "é"];
    for _ in 0..2000 {
        let source: String = (0..random.usize(..24)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let (head, ended) = go::imports(&source[..source.floor_char_boundary(random.usize(..=source.len()))]);
        let whole = go::imports(&source).0;
        assert!(if ended { whole == head } else { whole.starts_with(&head) }, "{source:?}");
    }
}
