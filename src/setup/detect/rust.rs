//! Cargo packages and workspaces.

use std::collections::BTreeSet;

use super::proposal::{Project, Proposal, Role, literal_glob};
use super::survey::{Survey, mentions};
use crate::packages::folders::within;
use crate::packages::{self, cargo, read_toml};

pub fn projects(survey: &Survey) -> Vec<Project> {
    let mut covered = BTreeSet::new();
    let mut projects = Vec::new();
    for dir in survey.folders_with(&["Cargo.toml"]) {
        if !covered.contains(dir) {
            let (members, each) = members(survey, dir);
            projects.push(Project { dir: dir.to_owned(), language: "rust", proposals: proposals(survey, dir, &each) });
            covered.extend(members);
        }
    }
    projects
}

/// The workspace's packages and, if there are several, the globs for `each`.
fn members(survey: &Survey, dir: &str) -> (Vec<String>, Vec<String>) {
    let Some(manifest) = read_toml(&survey.root.join(dir).join("Cargo.toml")) else { return Default::default() };
    let Some(globs) = cargo::workspace_globs(&manifest) else { return Default::default() };
    let (mut members, mut each) = survey.members(dir, &globs, "Cargo.toml");
    if manifest.get("package").is_some() {
        members.push(dir.to_owned());
        each.insert(0, if dir.is_empty() { ".".into() } else { literal_glob(dir) });
    }
    // Cargo also counts as members the path dependencies inside the workspace.
    let excluded =
        |need: &str| globs.iter().filter_map(|glob| glob.strip_prefix('!')).any(|glob| within(glob, need).is_some());
    for need in packages::discover(survey.root, &each).unwrap_or_default().into_iter().flat_map(|member| member.needs) {
        let is_inside = within(dir, &need).is_some_and(|inner| !excluded(inner));
        if is_inside && !members.contains(&need) && survey.has(&need, "Cargo.toml") {
            each.push(literal_glob(&need));
            members.push(need);
        }
    }
    if members.len() < 2 {
        each.clear();
    }
    (members, each)
}

fn proposals(survey: &Survey, dir: &str, each: &[String]) -> Vec<Proposal> {
    let manifest = survey.read(dir, "Cargo.toml");
    // Without it Cargo rewrites a lock file that has fallen behind.
    let locked = if survey.has(dir, "Cargo.lock") { " --locked" } else { "" };
    let workspace = if each.is_empty() { "" } else { " --workspace" };
    let uses = |tool: &str| survey.automation.contains(tool);
    // Benchmarks on the built-in harness do not compile on the stable toolchain.
    let mut benchmarks = survey.files_under(dir).filter(|path| path.contains("benches/") && path.ends_with(".rs"));
    let targets =
        if benchmarks.any(|path| survey.read(dir, path).contains("#![feature(")) { "--tests" } else { "--all-targets" };
    let has_tests = has_tests(survey, dir);
    let test = Proposal::new(Role::Test, format!("cargo test{locked} --no-fail-fast")).each(each);
    let mut proposals = vec![test.needing_tests(has_tests)];

    let clippy = Proposal::new(Role::Lint, format!("cargo clippy{locked}{workspace} {targets} -- -D warnings"));
    let has_clippy =
        uses("clippy") || manifest.contains("lints.clippy") || survey.has_any(dir, &["clippy.toml", ".clippy.toml"]);
    proposals.push(if has_clippy { clippy } else { clippy.offered("To fail on Clippy's warnings") });
    if !has_tests && !has_clippy {
        proposals.push(Proposal::new(Role::Build, format!("cargo check{locked}{workspace} {targets}")));
    }

    if uses("cargo fmt")
        || mentions(&survey.automation, "rustfmt")
        || survey.has_any(dir, &["rustfmt.toml", ".rustfmt.toml"])
    {
        let format = Proposal::new(Role::Format, "cargo fmt --all --check").fix("cargo fmt --all");
        let format = format.paths(&["*.rs", "*.toml", "rust-toolchain"]).eager();
        // The stable toolchain ignores the nightly one's options, and so disagrees with it.
        let is_nightly = uses("+nightly fmt");
        proposals.push(if is_nightly { format.offered("If your default toolchain is nightly") } else { format });
    }
    if uses("llvm-cov") {
        let run = format!("cargo llvm-cov{locked}{workspace} --lcov --output-path target/lcov.info");
        proposals.push(Proposal::coverage(run, "target/lcov.info"));
    }
    proposals
}

fn has_tests(survey: &Survey, dir: &str) -> bool {
    let marks = ["#[test]", "::test]", "::test(", "#[cfg(test)]", "/// ```", "//! ```"];
    survey.files_under(dir).filter(|path| path.ends_with(".rs")).any(|path| {
        let source = survey.read(dir, path);
        path.split('/').any(|name| name == "tests") || marks.iter().any(|mark| source.contains(mark))
    })
}
