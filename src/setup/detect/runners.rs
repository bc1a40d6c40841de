//! Targets of make and just, for whatever a language's own tools do not already cover.

use super::proposal::{Project, Proposal, Role, Standing};
use super::survey::Survey;
use super::vet::{Hazard, Recipes, Runner, Vetter};
use crate::packages::folders::within;

pub const LANGUAGE: &str = "";
/// For each role, the names that its target goes by, best first.
const TARGETS: [(Role, &[&str]); 3] = [
    (Role::Test, &["test", "tests", "check", "verify", "ci"]),
    (Role::Lint, &["lint"]),
    (Role::Types, &["typecheck", "type-check"]),
];

pub fn projects(survey: &Survey, found: &[Project]) -> Vec<Project> {
    let manifests = [Runner::Just, Runner::Make].map(Runner::file_names).concat();
    let mut projects = Vec::new();
    for dir in survey.outermost_with(&manifests) {
        let overlapping =
            found.iter().filter(|project| within(dir, &project.dir).or(within(&project.dir, dir)).is_some());
        let on =
            overlapping.flat_map(|project| &project.proposals).filter(|proposal| proposal.standing == Standing::On);
        let covered: Vec<Role> = on.map(|proposal| proposal.role).collect();
        let open = TARGETS.into_iter().filter(|(role, _)| !covered.contains(role));
        let proposals = open.filter_map(|(role, names)| target(survey, dir, role, names)).collect();
        projects.push(Project { dir: dir.to_owned(), language: LANGUAGE, proposals });
    }
    projects
}

/// The first of these targets that is safe. Otherwise, why the first is not.
fn target(survey: &Survey, dir: &str, role: Role, names: &[&str]) -> Option<Proposal> {
    let mut refused = None;
    for runner in [Runner::Just, Runner::Make] {
        let recipes = Recipes::read(survey, dir, runner);
        for name in names.iter().filter(|name| recipes.can_run(name)) {
            // make takes a target that names a folder, such as `test`, for up to date and runs nothing.
            let is_shadowed =
                runner == Runner::Make && !recipes.is_phony(name) && survey.root.join(dir).join(name).exists();
            let run = format!("{}{} {name}", runner.program(), if is_shadowed { " -B" } else { "" });
            match Vetter::new(survey, &[]).checking_target(dir, runner, name) {
                Ok(()) => return Some(Proposal::new(role, run)),
                Err(Hazard::ChecksNothing) => {}
                Err(hazard) => _ = refused.get_or_insert(Proposal::refused(role, run, hazard)),
            }
        }
    }
    refused
}
