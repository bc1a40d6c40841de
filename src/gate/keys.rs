//! Cache keys: a hash of all that a job's result depends on.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::{Gate, marks};
use crate::config::Check;
use crate::error::Result;
use crate::plan::{Job, Plan};
use crate::tree::Snapshot;
use crate::{platform, text};

/// Where a key must hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    ThisWorkTree,
    Anywhere,
}

/// A job's key when it takes every file, and when it takes its own list.
#[derive(Debug, Clone, Default)]
pub(super) struct JobKeys {
    pub whole: String,
    pub exact: String,
}

/// All of a key but the list of files. Derived `Debug` is what is hashed, so no field is forgotten.
#[derive(Debug)]
#[expect(dead_code, reason = "read through Debug")]
struct Ingredients<'a> {
    version: &'a str,
    /// The work tree, or for a key that travels the operating system and processor.
    place: String,
    job: &'a str,
    /// The check's table and its inputs' key, then the same for each check that it needs.
    checks: Vec<(String, u128)>,
    /// The coverage reports that it must leave.
    reports: Vec<String>,
    /// What git does not track and results depend on.
    marks: &'a str,
}

pub(super) struct Keys<'a> {
    gate: &'a Gate,
    plan: &'a Plan<'a>,
    reach: Reach,
    /// Marks are taken once, before anything runs.
    marks: Mutex<HashMap<String, String>>,
}

impl<'a> Keys<'a> {
    pub fn new(gate: &'a Gate, plan: &'a Plan<'a>, reach: Reach) -> Self {
        Self { gate, plan, reach, marks: Mutex::default() }
    }

    /// The keys of every job in the plan, on `snapshot`.
    pub fn all(&self, snapshot: &Snapshot) -> Result<Vec<JobKeys>> {
        let mut sums = HashMap::new();
        self.plan.jobs.iter().map(|job| self.with_sums(job, snapshot, &mut sums)).collect()
    }

    pub fn of(&self, job: &Job<'a>, snapshot: &Snapshot) -> Result<JobKeys> {
        self.with_sums(job, snapshot, &mut HashMap::new())
    }

    fn with_sums(&self, job: &Job<'a>, snapshot: &Snapshot, sums: &mut HashMap<String, Vec<u128>>) -> Result<JobKeys> {
        let mut checks = Vec::new();
        for (name, check) in self.gate.with_needs(job.check_name) {
            let layout = self.plan.layouts.get(name).filter(|_| job.package.is_some());
            let rule =
                format!("{:?}", (&check.paths, &check.extra_inputs, check.own_files().collect::<Vec<_>>(), layout));
            if !sums.contains_key(&rule) {
                let group = |path: &str| match layout {
                    _ if !check.depends_on(path) => None,
                    Some(layout) => {
                        layout.group_of(path).or(check.extra_inputs.matches(path).then(|| layout.shared_group()))
                    }
                    None => Some(0),
                };
                sums.insert(
                    rule.clone(),
                    self.gate.tree.keys(snapshot, &rule, layout.map_or(1, |layout| layout.groups()), group)?,
                );
            }
            let package = layout
                .and_then(|layout| Some((layout, layout.packages.iter().find(|package| package.dir == job.dir)?)));
            let groups: BTreeSet<usize> = package
                .map_or((0..sums[&rule].len()).collect(), |(layout, package)| layout.groups_of(package).collect());
            checks.push((
                definition(check),
                groups.into_iter().fold(0u128, |sum, group| sum.wrapping_add(sums[&rule][group])),
            ));
        }
        let marks = self.remembered(&job.name, || self.marks_of(job));
        let reports = self.gate.reports_owed_by(job);
        let place = match self.reach {
            Reach::ThisWorkTree => platform::name_from_path(&self.gate.repo().root),
            Reach::Anywhere => format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        };
        let ingredients =
            Ingredients { version: env!("CARGO_PKG_VERSION"), place, job: &job.name, checks, reports, marks: &marks };
        let whole = text::fingerprint(format!("{ingredients:?}"), 32);
        let files = job.files.as_ref().filter(|_| job.check.takes_files());
        Ok(JobKeys {
            exact: files.map_or(whole.clone(), |files| text::fingerprint(format!("{whole}{files:?}"), 32)),
            whole,
        })
    }

    /// Whether a write to `path` voids a run of `job`.
    pub fn is_input(&self, job: &Job, path: &str) -> bool {
        let layout = self.plan.layouts.get(job.check_name).zip(job.package);
        let in_package = layout.is_none_or(|(layout, index)| {
            layout.group_of(path).is_some_and(|group| layout.groups_of(&layout.packages[index]).any(|own| own == group))
        });
        in_package && self.gate.with_needs(job.check_name).iter().any(|(_, check)| check.depends_on(path))
    }

    fn remembered(&self, subject: &str, take: impl FnOnce() -> String) -> String {
        let marks = || self.marks.lock().unwrap_or_else(PoisonError::into_inner);
        let known = marks().get(subject).cloned();
        known.unwrap_or_else(|| {
            let taken = take();
            marks().entry(subject.to_owned()).or_insert(taken).clone()
        })
    }

    fn marks_of(&self, job: &Job) -> String {
        let root = &self.gate.repo().root;
        let folder = platform::path_in(root, &job.dir);
        let mark = if self.reach == Reach::Anywhere { marks::portable } else { marks::local };
        let installed = |above: &Path| {
            self.remembered(&format!("in {above:?}"), || {
                marks::installed_in(above).iter().map(|path| mark(path)).collect()
            })
        };
        let mut all: String = folder.ancestors().take_while(|above| above.starts_with(root)).map(installed).collect();
        let named = job.check.own_files().map(|path| platform::path_in(root, path));
        let environment =
            std::env::var_os("VIRTUAL_ENV").into_iter().flat_map(|folder| marks::site_packages(Path::new(&folder)));
        all.extend(named.chain(environment).map(|path| mark(&path)));
        all.extend(marks::programs(job.check, root, &folder).iter().map(|program| match self.reach {
            Reach::ThisWorkTree => mark(program),
            Reach::Anywhere => {
                self.remembered(&format!("of {program:?}"), || marks::portable_program(program, root, &folder))
            }
        }));
        text::fingerprint(all + &marks::variables(&self.gate.assigned_variables), 32)
    }
}

/// The keys of a check's table that bear on its result.
fn definition(check: &Check) -> String {
    format!("{:?}", (&check.run, &check.dir, &check.env, &check.report, &check.expect, &check.screenshot, &check.paths))
}

impl Gate {
    /// The check `name`, then all that it needs, directly or not.
    pub(super) fn with_needs<'g>(&'g self, name: &str) -> Vec<(&'g str, &'g Check)> {
        let entry = |name: &str| self.config.checks.get_key_value(name).map(|(name, check)| (name.as_str(), check));
        let mut all: Vec<_> = entry(name).into_iter().collect();
        let mut next = 0;
        while let Some((_, check)) = all.get(next).copied() {
            for need in &check.needs {
                if all.iter().all(|(known, _)| known != need) {
                    all.extend(entry(need));
                }
            }
            next += 1;
        }
        all
    }

    /// The paths of the coverage reports that a run of `job` may write.
    pub(super) fn reports_owed_by(&self, job: &Job) -> Vec<String> {
        let readers =
            self.config.checks.iter().filter_map(|(reader, check)| Some((reader, report_path(check, &job.dir)?)));
        readers
            .filter(|(reader, _)| self.with_needs(reader).iter().any(|(writer, _)| *writer == job.check_name))
            .map(|(_, path)| path)
            .collect()
    }
}

/// With `each`, the report is that of the package in `package_dir`.
pub(super) fn report_path(check: &Check, package_dir: &str) -> Option<String> {
    let folder = if check.each.is_some() { package_dir } else { check.dir.as_deref().unwrap_or("") };
    Some(Path::new(folder).join(&check.coverage.as_ref()?.report).to_string_lossy().into_owned())
}
