//! JavaScript and TypeScript: the project's own scripts where they are safe, otherwise its tools directly.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::chain::{self, Step};
use super::proposal::{Project, Proposal, Role, Standing, literal_glob};
use super::survey::{Survey, mentions};
use super::vet::{Hazard, Vetter};
use crate::packages::folders::{ancestors, join, within};
use crate::packages::{self, node};

/// For each role, the names that its script goes by, best first.
const SCRIPTS: [(Role, &[&str]); 4] = [
    (Role::Test, &["test", "test:run", "test:ci", "test:unit"]),
    (
        Role::Types,
        &[
            "typecheck",
            "type-check",
            "check-types",
            "check:types",
            "check:type",
            "types:check",
            "test:types",
            "lint:types",
            "tsc",
        ],
    ),
    (Role::Lint, &["lint:check", "lint", "check:lint", "test:lint", "eslint"]),
    (Role::Format, &["format:check", "fmt:check", "check:format", "check-format", "prettier:check"]),
];

const BUILD_SCRIPTS: [&str; 3] = ["build:packages", "build", "compile"];

/// With more different commands than this among the members, the root's script is used in their place.
const MAX_GROUPS: usize = 2;

pub fn projects(survey: &Survey) -> Vec<Project> {
    let mut covered: Vec<String> = Vec::new();
    let mut projects = Vec::new();
    for dir in survey.folders_with(&["package.json", "pnpm-workspace.yaml"]) {
        if !covered.iter().any(|member| within(member, dir).is_some()) {
            let workspace = Workspace::at(survey, dir);
            let mut proposals = workspace.proposals();
            if workspace.is_set_aside() {
                let on = proposals.iter_mut().filter(|proposal| proposal.standing == Standing::On);
                on.for_each(|proposal| {
                    proposal.standing = Standing::Offered("Once its dependencies are installed".into())
                });
            }
            projects.push(Project { dir: dir.to_owned(), language: "js", proposals });
            covered.extend(workspace.members);
        }
    }
    projects
}

/// A package, with the members of its workspace if it has one.
struct Workspace<'a> {
    survey: &'a Survey<'a>,
    dir: &'a str,
    manager: &'static str,
    members: Vec<String>,
    each: Vec<String>,
}

/// A check for one package.
struct Found {
    proposal: Proposal,
    /// Its command runs the scripts of the workspace's members.
    fans_out: bool,
    /// The other steps of its script, each a check of its own.
    others: Vec<Proposal>,
}

impl<'a> Workspace<'a> {
    fn at(survey: &'a Survey, dir: &'a str) -> Self {
        let globs = node::workspace_globs(&survey.root.join(dir)).unwrap_or_default();
        let (members, each) = survey.members(dir, &globs, "package.json");
        let manager = ancestors(dir).find_map(|dir| manager_at(survey, dir)).unwrap_or("npm");
        Self { survey, dir, manager, members, each }
    }

    fn proposals(&self) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        if self.survey.has(self.dir, "package.json") && self.manifest(self.dir).is_null() {
            proposals.push(Proposal::refused(Role::Test, "package.json", Hazard::Malformed));
        }
        let mut others = Vec::new();
        for (role, names) in SCRIPTS {
            let own = self.script(self.dir, role, names);
            others.extend(own.iter().flat_map(|own| own.others.clone()));
            let per_member = self.per_member(role, names);
            if self.prefers_members(role, own.as_ref(), &per_member) {
                proposals.extend(per_member);
                others.extend(self.other_steps_per_member(role, names));
                // The root's script may lint the root's own files as well.
                let lints_itself = |name: &&str| {
                    self.manifest(self.dir)["scripts"][*name]
                        .as_str()
                        .is_some_and(|script| script.contains("eslint") || script.contains("biome"))
                };
                proposals.extend(
                    self.direct(self.dir, role).filter(|_| role == Role::Lint && names.iter().any(lints_itself)),
                );
            } else {
                proposals.extend(self.or_direct(own, self.dir, role));
            }
        }
        for other in others {
            if !proposals.iter().any(|proposal| (&proposal.run, &proposal.each) == (&other.run, &other.each)) {
                proposals.push(other);
            }
        }
        if let Some(build) = self.build_for_dependents() {
            proposals.iter_mut().for_each(|proposal| proposal.after_build = proposal.role != Role::Format);
            proposals.insert(0, build);
        }
        proposals.extend(self.coverage());
        proposals
    }

    /// Whether checks per member do all that the root's own script does, and are few enough to read.
    fn prefers_members(&self, role: Role, own: Option<&Found>, per_member: &[Proposal]) -> bool {
        let Some(own) = own.filter(|own| own.proposal.standing == Standing::On) else { return !per_member.is_empty() };
        let is_in_tested_member = |path: &str| {
            let path = join(self.dir, path);
            self.members
                .iter()
                .any(|member| within(member, &path).is_some() && self.manifest(member)["scripts"]["test"].is_string())
        };
        let has_no_own_tests = || {
            self.survey
                .files_under(self.dir)
                .filter(|path| is_test(path) || path.starts_with("test"))
                .all(is_in_tested_member)
        };
        (1..=MAX_GROUPS).contains(&per_member.len()) && (own.fans_out || (role == Role::Test && has_no_own_tests()))
    }

    /// Whether the root's `tsconfig.json` is a project, as opposed to settings for the members to extend.
    fn has_root_project(&self) -> bool {
        let config = node::tsconfig(&self.survey.root.join(self.dir)).unwrap_or_default();
        ["include", "files", "references", "exclude"].iter().any(|key| config[key].is_array())
    }

    /// One `each` check for every command that the members need.
    fn per_member(&self, role: Role, names: &[&str]) -> Vec<Proposal> {
        let mut groups: IndexMap<String, (Proposal, Vec<&String>)> = IndexMap::new();
        let mut without = Vec::new();
        for member in &self.members {
            let script = self.script(member, role, names);
            let has_script = script.is_some();
            let is_typed = role == Role::Types && !self.has_root_project();
            let found = if has_script || is_typed { self.or_direct(script, member, role) } else { None };
            match found.filter(|proposal| proposal.standing == Standing::On) {
                Some(proposal) => {
                    let (shared, members) =
                        groups.entry(proposal.run.clone()).or_insert((proposal.clone(), Vec::new()));
                    shared.eager &= proposal.eager;
                    members.push(member);
                }
                None if has_script => {}
                None => without.push(member),
            }
        }
        groups.sort_by(|_, (_, a), _, (_, b)| b.len().cmp(&a.len()));
        let mut proposals = Vec::new();
        for (mut proposal, mut members) in groups.into_values() {
            // The commonest command takes the workspace's globs, so that a new package is checked from its first day.
            let is_commonest = proposals.is_empty();
            let script = proposal.run.strip_prefix(&format!("{} run ", self.manager));
            if let Some(script) = script.filter(|_| is_commonest && !without.is_empty() && self.manager != "yarn") {
                proposal.run = format!("{} run --if-present {script}", self.manager);
                members.extend(&without);
            }
            let others: Vec<&String> = self.members.iter().filter(|member| !members.contains(member)).collect();
            let hides_one = others.iter().any(|other| members.iter().any(|member| within(other, member).is_some()));
            proposal.each = if is_commonest
                && others.len() <= members.len()
                && !hides_one
                && self.each.iter().any(|glob| glob.contains('*'))
            {
                self.each
                    .iter()
                    .cloned()
                    .chain(others.iter().map(|other| format!("!{}", literal_glob(other))))
                    .collect()
            } else {
                members.iter().map(|member| literal_glob(member)).collect()
            };
            proposals.push(proposal);
        }
        proposals
    }

    fn other_steps_per_member(&self, role: Role, names: &[&str]) -> Vec<Proposal> {
        let mut groups: IndexMap<String, Proposal> = IndexMap::new();
        for member in &self.members {
            for step in self.script(member, role, names).into_iter().flat_map(|found| found.others) {
                groups.entry(step.run.clone()).or_insert(step).each.push(literal_glob(member));
            }
        }
        groups.into_values().collect()
    }

    /// The first of these scripts that is safe, or can be made so. Otherwise, why the first is not.
    fn script(&self, dir: &str, role: Role, names: &[&str]) -> Option<Found> {
        let manifest = self.manifest(dir);
        let present = names.iter().filter(|name| manifest["scripts"][**name].is_string());
        let mut found: Vec<Found> = present.filter_map(|name| self.taken_apart(dir, role, name)).collect();
        let usable = found.iter().position(|found| found.proposal.standing == Standing::On);
        (!found.is_empty()).then(|| found.swap_remove(usable.unwrap_or(0)))
    }

    /// The script as one check for each step that stands alone, less those that another role's script runs.
    fn taken_apart(&self, dir: &str, role: Role, name: &str) -> Option<Found> {
        let whole = self.vetted(dir, role, name)?;
        let mut steps = chain::steps(&self.manifest(dir)["scripts"], name).unwrap_or_default();
        let count = steps.len();
        steps.retain(|step| step.role == Some(role) || !self.is_run_by_its_role(dir, step));
        if role == Role::Build || whole.proposal.standing != Standing::On || (count < 2 && steps.len() == count) {
            return Some(whole);
        }
        steps.sort_by_key(|step| step.role.is_some_and(|own| own != role));
        let mut found = steps.into_iter().filter_map(|step| {
            let mut vetter = Vetter::new(self.survey, &self.members);
            let run = vetter.step(dir, &step.command).transpose().unwrap_or(Ok(step.command)).ok()?;
            let role = step.role.unwrap_or(role);
            let remark =
                Some(format!("A step of `{} run {name}`, apart so that no failure hides another.", self.manager));
            let eager = role != Role::Test && vetter.only_reads;
            let proposal = as_in_ci(Proposal { remark, eager, ..Proposal::new(role, self.outside_script(run)) });
            Some(Found { proposal, fans_out: vetter.fans_out, others: Vec::new() })
        });
        let first = found.next()?;
        Some(Found { others: found.map(|other| other.proposal).collect(), ..first })
    }

    fn is_run_by_its_role(&self, dir: &str, step: &Step) -> bool {
        let scripts = &self.manifest(dir)["scripts"];
        let names = SCRIPTS.iter().filter(|(role, _)| step.role == Some(*role)).flat_map(|(_, names)| *names);
        names.copied().find(|name| scripts[name].is_string()).is_some_and(|name| {
            chain::steps(scripts, name).is_some_and(|steps| steps.iter().any(|other| other.body == step.body))
                && Vetter::new(self.survey, &self.members).package_script(dir, name).is_ok()
        })
    }

    /// Plug'n'Play has no node_modules/.bin: only Yarn can find a tool.
    fn outside_script(&self, command: String) -> String {
        if self.is_pnp() { format!("yarn exec {}", crate::exec::quote(&command)) } else { command }
    }

    fn vetted(&self, dir: &str, role: Role, name: &str) -> Option<Found> {
        let call = format!("{} run {name}", self.manager);
        let mut vetter = Vetter::new(self.survey, &self.members);
        let mut proposal = match vetter.package_script(dir, name) {
            Ok(None) => Proposal::new(role, call),
            Ok(Some(mended)) => Proposal {
                remark: Some(format!("As `{call}`, which itself {}.", vetter.mended?)),
                ..Proposal::new(role, self.outside_script(mended))
            },
            Err(Hazard::ChecksNothing) => return None,
            Err(hazard) => Proposal::refused(role, call, hazard),
        };
        proposal.eager = role != Role::Test && vetter.only_reads;
        Some(Found { proposal: as_in_ci(proposal), fans_out: vetter.fans_out, others: Vec::new() })
    }

    fn or_direct(&self, script: Option<Found>, dir: &str, role: Role) -> Option<Proposal> {
        match script.map(|found| found.proposal) {
            Some(proposal) if proposal.standing == Standing::On => Some(proposal),
            refused => self.direct(dir, role).or(refused),
        }
    }

    /// The tool for this role that the package has set up.
    fn direct(&self, dir: &str, role: Role) -> Option<Proposal> {
        let has = |prefix: &str| self.survey.has_prefix(dir, prefix);
        let tool = |command: &str| format!("{}{command}", if self.is_pnp() { "yarn " } else { "" });
        let check = |command: &str| Proposal::new(role, tool(command));
        let has_tests = self.survey.files_under(dir).any(is_test);
        let proposal = match role {
            Role::Test if self.depends_on(dir, "vitest") || has("vitest.config.") => {
                check("vitest run").needing_tests(has_tests || has("vitest.config."))
            }
            Role::Test if self.depends_on(dir, "jest") || has("jest.config.") => {
                check("jest --ci").needing_tests(has_tests || has("jest.config."))
            }
            Role::Test
                if self
                    .survey
                    .files_under(dir)
                    .any(|path| is_test(path) && self.survey.read(dir, path).contains("bun:test")) =>
            {
                check("bun test")
            }
            Role::Types if self.survey.has(dir, "tsconfig.json") => {
                let config = node::tsconfig(&self.survey.root.join(dir)).unwrap_or_default();
                // On a config that only refers to others, `tsc --noEmit` checks nothing and passes.
                let only_refers = config["references"].is_array()
                    && config["files"].as_array().is_some_and(Vec::is_empty)
                    && config["include"].is_null();
                let compiler = if self.depends_on(dir, "vue-tsc") { "vue-tsc" } else { "tsc" };
                let leaves_state = only_refers
                    || ["incremental", "composite"].iter().any(|key| config["compilerOptions"][key] == true);
                Proposal {
                    eager: !leaves_state,
                    ..check(&format!("{compiler} {}", if only_refers { "--build" } else { "--noEmit" }))
                }
            }
            Role::Lint if has("biome.json") => check("biome check .").fix(tool("biome check --write .")).eager(),
            Role::Lint
                if has("eslint.config.") || has(".eslintrc") || self.manifest(dir)["eslintConfig"].is_object() =>
            {
                let lint = check("eslint .").fix(tool("eslint --fix .")).eager();
                // From version 9, ESLint reads no other config.
                if has("eslint.config.") || self.major_version(dir, "eslint").is_none_or(|major| major < 9) {
                    lint
                } else {
                    lint.offered("Once ESLint has an eslint.config.js")
                }
            }
            _ => return None,
        };
        Some(as_in_ci(proposal))
    }

    /// Where members import each other's built output, a check on stale output would miss a break.
    fn build_for_dependents(&self) -> Option<Proposal> {
        let members = packages::discover(self.survey.root, &self.each).unwrap_or_default();
        let needed: BTreeSet<&String> = members.iter().flat_map(|member| &member.needs).collect();
        let is_built = |dir: &&String| {
            let manifest = self.manifest(dir);
            let entries = format!("{}{}", manifest["main"], manifest["exports"]);
            let is_output = |folder: &&str| {
                entries.contains(&format!("{folder}/")) && !self.survey.has_prefix(dir, &format!("{folder}/"))
            };
            BUILD_SCRIPTS.iter().any(|name| manifest["scripts"][name].is_string())
                && ["dist", "lib", "build", "out"].iter().any(is_output)
        };
        needed.iter().find(|dir| is_built(dir))?;
        let build = self.script(self.dir, Role::Build, &BUILD_SCRIPTS)?.proposal;
        Some(Proposal { remark: Some("The packages import each other's built files.".into()), eager: false, ..build })
    }

    fn coverage(&self) -> Option<Proposal> {
        let has = |name: &str| self.depends_on(self.dir, name);
        // A runner that is only a dependency may be left over, or there for a lint plugin.
        let scripts = self.manifest(self.dir)["scripts"].take();
        let mut commands: Vec<&str> =
            scripts.as_object().into_iter().flatten().filter_map(|(_, body)| body.as_str()).collect();
        let direct =
            self.direct(self.dir, Role::Test).filter(|_| self.script(self.dir, Role::Test, SCRIPTS[0].1).is_none());
        commands.extend(direct.as_ref().map(|direct| direct.run.as_str()));
        let runs = |runner: &str| commands.iter().any(|command| mentions(command, runner));
        let run = if runs("vitest") && (has("@vitest/coverage-v8") || has("@vitest/coverage-istanbul")) {
            "vitest run --coverage --coverage.reporter=lcovonly".to_owned()
        } else if runs("jest") && has("jest") {
            "jest --ci --coverage --coverageReporters=lcovonly".to_owned()
        } else if has("c8") {
            let test = self.vetted(self.dir, Role::Test, "test")?.proposal;
            format!(
                "c8 --reporter=lcovonly {}",
                Some(test).filter(|test| test.standing == Standing::On && test.remark.is_none())?.run
            )
        } else {
            return None;
        };
        self.members.is_empty().then(|| as_in_ci(Proposal::coverage(run, "coverage/lcov.info")))
    }

    /// A side project, such as a website, whose dependencies the person left out when they installed the root's.
    fn is_set_aside(&self) -> bool {
        let is_installed = |dir: &str| self.survey.root.join(dir).join("node_modules").is_dir();
        is_installed("") && !is_installed(self.dir) && node::dependencies(&self.manifest(self.dir)).next().is_some()
    }

    fn manifest(&self, dir: &str) -> Value {
        node::manifest(&self.survey.root.join(dir)).unwrap_or_default()
    }

    fn depends_on(&self, dir: &str, package: &str) -> bool {
        node::dependencies(&self.manifest(dir)).any(|(name, _)| name == package)
    }

    fn major_version(&self, dir: &str, package: &str) -> Option<u32> {
        let manifest = self.manifest(dir);
        let (_, range) = node::dependencies(&manifest).find(|(name, _)| *name == package)?;
        range.trim_start_matches(['^', '~', '>', '=']).split('.').next()?.parse().ok()
    }

    fn is_pnp(&self) -> bool {
        let linker = self.survey.read(self.dir, ".yarnrc.yml");
        self.manager == "yarn"
            && self.survey.read(self.dir, "yarn.lock").contains("__metadata:")
            && !linker.contains("node-modules")
            && !linker.contains("pnpm")
    }
}

/// With `CI` set, test runners neither watch nor write snapshots.
fn as_in_ci(mut proposal: Proposal) -> Proposal {
    if matches!(proposal.role, Role::Test | Role::Coverage) {
        proposal.env.push(("CI", "true"));
    }
    proposal
}

fn is_test(path: &str) -> bool {
    path.contains(".test.") || path.contains(".spec.") || path.contains("__tests__/")
}

fn manager_at(survey: &Survey, dir: &str) -> Option<&'static str> {
    const MARKS: [(&str, &[&str]); 4] = [
        ("pnpm", &["pnpm-lock.yaml", "pnpm-workspace.yaml"]),
        ("bun", &["bun.lock", "bun.lockb"]),
        ("yarn", &["yarn.lock"]),
        ("npm", &["package-lock.json"]),
    ];
    let manifest = node::manifest(&survey.root.join(dir)).unwrap_or_default();
    let declared = manifest["packageManager"].as_str().and_then(|pinned| pinned.split('@').next());
    let by_name = MARKS.iter().find(|(name, _)| declared == Some(name));
    by_name.or_else(|| MARKS.iter().find(|(_, files)| survey.has_any(dir, files))).map(|(name, _)| *name)
}
