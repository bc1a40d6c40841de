//! Go modules. Within one module `go test` already reruns only what a change reaches.

use super::proposal::{Project, Proposal, Role, literal_glob};
use super::survey::{Survey, file_name, is_aside};
use crate::packages::folders::parent;

/// `gofmt -l` exits 0 whatever it lists. As `file:line: message`, each file is a finding that can be inherited.
const GOFMT: &str = r#"gofmt -l {files} | awk '{ print $0 ":1: error: not formatted" } END { exit NR > 0 }'"#;

pub fn projects(survey: &Survey) -> Vec<Project> {
    let manifests = survey.files_under("").filter(|path| file_name(path) == "go.mod" && survey.has("", path));
    let mut modules: Vec<&str> = manifests.map(parent).filter(|dir| !is_aside(dir)).collect();
    modules.sort_unstable();
    // `./...` fails in a module that only pins tools.
    modules.retain(|dir| survey.files_under(dir).any(|path| path.ends_with(".go") && path != "tools.go"));
    let (dir, each): (&str, Vec<String>) = match modules[..] {
        [] => return Vec::new(),
        [only] => (only, Vec::new()),
        _ => ("", modules.iter().map(|dir| if dir.is_empty() { ".".into() } else { literal_glob(dir) }).collect()),
    };
    let has_tests = survey.files_under(dir).any(|path| path.ends_with("_test.go"));
    let mut proposals = vec![
        Proposal::new(Role::Test, "go test ./...").each(&each).needing_tests(has_tests),
        Proposal { name: "vet".into(), ..Proposal::new(Role::Lint, "go vet ./...").each(&each).eager() },
    ];
    let sources = if dir.is_empty() { "*.go".into() } else { format!("/{}/**/*.go", literal_glob(dir)) };
    let format = Proposal::new(Role::Format, GOFMT).fix("gofmt -w {files}");
    proposals.push(format.paths(&[&sources, "!vendor/", "!testdata/"]).eager());
    if survey.has_prefix(dir, ".golangci.") {
        let lint = Proposal::new(Role::Lint, "golangci-lint run --fix=false --issues-exit-code=1").each(&each);
        let is_installed = which::which("golangci-lint").is_ok();
        proposals.push(if is_installed { lint } else { lint.offered("Once golangci-lint is installed") });
    }
    if has_tests && each.is_empty() {
        proposals.push(Proposal::coverage("go test -coverprofile=coverage.out ./...", "coverage.out"));
    }
    vec![Project { dir: dir.to_owned(), language: "go", proposals }]
}
