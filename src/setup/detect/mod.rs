//! The first `donegate.toml`, drafted from the files of a project. Nothing that is found is run.
//!
//! No command in a draft rewrites files, watches, downloads tools or passes on failure: the project's own
//! scripts are used only after `vet` has followed them to the end.

mod chain;
mod go;
mod jvm;
mod node;
mod proposal;
mod python;
mod render;
mod runners;
mod rust;
mod survey;
mod vet;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::packages::folders::{ancestors, within};
use crate::{packages, text};
use proposal::{Project, Proposal, Role, Standing};
pub(super) use survey::{Survey, is_one_of};
pub(super) use vet::fit_to_check;

/// With more projects than this, the repository is a collection, and the person should pick.
const MAX_PROJECTS: usize = 12;

/// A language, its sources' extension, and words by which another project's settings would reach them.
const LANGUAGE_MARKS: [(&str, &str, &str); 3] = [
    ("rust", ".rs", "cargo,Cargo,wasm,napi,maturin,tauri,../"),
    ("py", ".py", "python,pyo3,uvicorn,uv run"),
    ("go", ".go", "go run,go build,wails"),
];

pub struct Draft {
    /// A whole, valid `donegate.toml`.
    pub text: String,
    /// The name and command of each check that is switched on.
    pub checks: Vec<(String, String)>,
}

pub fn draft(root: &Path) -> Draft {
    let survey = Survey::of(root);
    let languages = [rust::projects, python::projects, node::projects, go::projects, jvm::projects];
    let mut projects: Vec<Project> = languages.iter().flat_map(|find| find(&survey)).collect();
    projects.extend(runners::projects(&survey, &projects));
    projects.retain(|project| !project.proposals.is_empty());
    projects.sort_by_key(|project| ancestors(&project.dir).count());
    let beyond = projects.split_off(projects.len().min(MAX_PROJECTS));

    let mut proposals = place(&survey, &projects);
    proposals.extend(changelog(&survey));
    let left_out = (!beyond.is_empty()).then(|| text::list(beyond.iter().map(|project| &project.dir), 5));
    let on = proposals.iter().filter(|proposal| proposal.standing == Standing::On);
    Draft {
        checks: on.map(|proposal| (proposal.name.clone(), proposal.run.clone())).collect(),
        text: render::config(&proposals, left_out.as_deref(), &secret_globs(&survey)),
    }
}

/// Gives each project's proposals their names, folders and paths.
fn place(survey: &Survey, projects: &[Project]) -> Vec<Proposal> {
    let mut taken = HashSet::new();
    let mut placed = Vec::new();
    for project in projects {
        let unrelated = unrelated(survey, project, projects);
        let neighbours =
            projects.iter().filter(|other| other.dir == project.dir && other.language != runners::LANGUAGE);
        let is_mixed = neighbours.count() > 1;
        let folder = project.dir.rsplit('/').next().unwrap_or_default();
        let folder: String =
            folder.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(30).collect();
        let prefix = [folder.trim_start_matches('-'), if is_mixed { project.language } else { "" }];
        let mut build = None;
        for mut proposal in project.proposals.iter().cloned() {
            let words = prefix.into_iter().chain([proposal.name.as_str()]).filter(|word| !word.is_empty());
            let name = words.collect::<Vec<_>>().join("-");
            let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
            proposal.name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
            if proposal.each.is_empty() {
                proposal.dir.clone_from(&project.dir);
            }
            if proposal.paths.is_empty() && !unrelated.is_empty() {
                proposal.paths.push("**".into());
            }
            proposal.paths.extend(unrelated.iter().map(|glob| format!("!{glob}")));
            if proposal.after_build {
                proposal.needs.extend(build.clone());
            } else if proposal.role == Role::Build && proposal.standing == Standing::On {
                build = Some(proposal.name.clone());
            }
            placed.push(proposal);
        }
    }
    placed
}

/// Globs for the files of other projects that cannot bear on `project`. Any other file in the repository may.
fn unrelated(survey: &Survey, project: &Project, projects: &[Project]) -> BTreeSet<String> {
    if project.dir.is_empty() {
        return BTreeSet::new();
    }
    // Sibling folders are named in path dependencies, build scripts and tool settings of every kind.
    let settings = survey.files_under(&project.dir).filter(|path| survey::is_settings(path));
    let settings: String = settings.map(|path| survey.read(&project.dir, path)).collect();
    let own = packages::discover(survey.root, std::slice::from_ref(&project.dir)).unwrap_or_default();
    let needed: Vec<&str> = own.iter().flat_map(|own| &own.needs).chain([&project.dir]).map(String::as_str).collect();
    let is_related = |dir: &str| {
        needed.iter().any(|need| within(dir, need).or(within(need, dir)).is_some())
            || dir.split('/').any(|name| settings.contains(&format!("../{name}")))
    };
    let beside = projects.iter().map(|other| other.dir.as_str()).filter(|dir| !is_related(dir));
    // The sources of another language around it matter only through its tools, as bindings do.
    let around = LANGUAGE_MARKS.into_iter().filter(|(language, extension, tools)| {
        projects.iter().any(|other| other.language == *language && other.dir.is_empty())
            && !survey.files_under(&project.dir).any(|path| path.ends_with(extension))
            && !tools.split(',').any(|tool| settings.contains(tool))
    });
    let beside = beside.map(|dir| format!("/{}/", proposal::literal_glob(dir)));
    beside.chain(around.map(|(_, extension, _)| format!("*{extension}"))).collect()
}

fn changelog(survey: &Survey) -> Option<Proposal> {
    let offer = Proposal::new(Role::Changelog, "").offered("To ask for a changelog entry with each change");
    Some(Proposal { require_change: Some(changelog_glob(survey)?), paths: source_globs(survey), ..offer })
}

/// Where the project's changelog entries go.
pub(super) fn changelog_glob(survey: &Survey) -> Option<String> {
    let is_log = |name: &&str| {
        let stem = name.split('.').next().unwrap_or_default().to_lowercase();
        !name.contains('/') && is_one_of(&stem, "changelog changes history news")
    };
    let mut fragments = [".changeset", "changelog.d", "newsfragments", "changes", "news"].into_iter();
    let fragments = fragments.find(|dir| survey.files_under(dir).next().is_some()).map(|dir| format!("/{dir}/"));
    fragments.or_else(|| survey.files_under("").find(is_log).map(|name| format!("/{}", proposal::literal_glob(name))))
}

/// The files whose change deserves a changelog entry.
pub(super) fn source_globs(survey: &Survey) -> Vec<String> {
    let holds_sources = |dir: &&str| survey.files_under(dir).next().is_some();
    let sources = ["src", "lib", "packages", "crates", "cmd", "pkg", "internal"].into_iter().filter(holds_sources);
    let globs: Vec<String> = sources.map(|dir| format!("/{dir}/")).collect();
    if globs.is_empty() {
        ["**", "!*.{md,rst,txt}", "!docs/", "!tests/", "!.*"].map(String::from).into()
    } else {
        globs
    }
}

fn secret_globs(survey: &Survey) -> Vec<String> {
    const SAMPLES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
    let names = survey.files_under("").map(survey::file_name).chain([".env.example"]);
    let samples = names.filter(|name| name.starts_with(".env.") && name.split('.').any(|part| SAMPLES.contains(&part)));
    let samples: BTreeSet<String> = samples.map(|name| format!("!{}", proposal::literal_glob(name))).collect();
    [".env".to_owned(), ".env.*".to_owned()].into_iter().chain(samples).collect()
}

#[cfg(test)]
mod tests;
