//! Cache keys: a hash of all that a job's result depends on.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Gate;
use crate::config::Check;
use crate::error::Result;
use crate::plan::{Job, Plan};
use crate::tree::{self, Snapshot};
use crate::{exec, platform, text};

/// Package managers rewrite one of these at each install.
const INSTALL_RECORDS: [&str; 5] = ["", ".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"];
const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "env"];
/// A larger file is marked by its stamp, not its content.
const MAX_READ_BYTES: u64 = 64 << 10;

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
    root: &'a Path,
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
    ignored_inputs: &'a [String],
    /// Marks are taken once, before anything runs.
    marks: Mutex<HashMap<String, String>>,
}

impl<'a> Keys<'a> {
    pub fn new(gate: &'a Gate, plan: &'a Plan<'a>, ignored_inputs: &'a [String]) -> Self {
        Self { gate, plan, ignored_inputs, marks: Mutex::default() }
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
        let reports = self.gate.reports_owed_by(job.check_name);
        let ingredients = Ingredients {
            version: env!("CARGO_PKG_VERSION"),
            root: &self.gate.repo().root,
            job: &job.name,
            checks,
            reports,
            marks: &marks,
        };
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
        let around = folder.ancestors().take_while(|above| above.starts_with(root));
        let mut marks: String = around
            .map(|above| {
                self.remembered(&format!("/{}", above.display()), || {
                    installed_in(above).iter().map(|path| mark(path)).collect()
                })
            })
            .collect();
        let extra = tree::find_on_disk(root, &job.check.extra_inputs, &job.dir, 0).paths;
        let written = self.ignored_inputs.iter().filter(|path| job.check.depends_on(path)).cloned();
        let named = extra
            .into_iter()
            .chain(written)
            .chain(job.check.own_files().map(String::from))
            .map(|path| platform::path_in(root, &path));
        let environment =
            std::env::var_os("VIRTUAL_ENV").into_iter().flat_map(|folder| site_packages(Path::new(&folder)));
        marks.extend(named.chain(environment).chain(programs(job.check, root, &folder)).map(|path| mark(&path)));
        text::fingerprint(marks, 32)
    }
}

/// The keys of a check's table that bear on its result.
fn definition(check: &Check) -> String {
    format!("{:?}", (&check.run, &check.dir, &check.env, &check.report, &check.expect, &check.screenshot, &check.paths))
}

fn mark(path: &Path) -> String {
    match fs::metadata(path) {
        Ok(found) if found.is_file() && found.len() <= MAX_READ_BYTES => {
            format!(
                "{path:?} {} {}\n",
                platform::is_executable(&found),
                text::fingerprint(fs::read(path).unwrap_or_default(), 16)
            )
        }
        Ok(_) => format!("{path:?} {:?}\n", platform::stamp(path)),
        Err(_) => String::new(),
    }
}

/// What in `folder` shows that dependencies were installed, and its `.env*` files.
pub(super) fn installed_in(folder: &Path) -> Vec<PathBuf> {
    let mut marks = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_name().to_str() {
            Some("node_modules") => marks.extend(INSTALL_RECORDS.map(|record| entry.path().join(record))),
            Some(".venv" | "venv") => marks.extend(site_packages(&entry.path())),
            Some(name) if name.starts_with(".env") => marks.push(entry.path()),
            _ => {}
        }
    }
    marks.sort();
    marks
}

fn site_packages(environment: &Path) -> Vec<PathBuf> {
    fs::read_dir(environment.join("lib"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|python| python.path().join("site-packages"))
        .collect()
}

/// The files behind the programs that the check starts, and the scripts that it hands to interpreters.
pub(super) fn programs(check: &Check, root: &Path, folder: &Path) -> Vec<PathBuf> {
    let search_path = check.env.get("PATH").map_or_else(|| exec::search_path(root, folder), Into::into);
    let mut found = Vec::new();
    for command in check.run.iter().flat_map(|run| run.split(['&', '|', ';', '\n', '(', '`'])) {
        let words = command
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', ')']))
            .filter(|word| !word.contains('=') && !word.starts_with(['-', '!']));
        for word in words.take(3) {
            let script = || Some(folder.join(word)).filter(|path| path.is_file());
            found.extend(which::which_in(word, Some(&search_path), folder).ok().or_else(script));
            if !INTERPRETERS.contains(&word.rsplit('/').next().unwrap_or(word)) {
                break;
            }
        }
    }
    found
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

    /// The paths of the coverage reports that a run of the check `name` may write.
    pub(super) fn reports_owed_by(&self, name: &str) -> Vec<String> {
        let readers = self.config.checks.iter().filter_map(|(reader, check)| Some((reader, report_path(check)?)));
        readers
            .filter(|(reader, _)| self.with_needs(reader).iter().any(|(writer, _)| *writer == name))
            .map(|(_, path)| path)
            .collect()
    }
}

pub(super) fn report_path(check: &Check) -> Option<String> {
    Some(
        Path::new(check.dir.as_deref().unwrap_or(""))
            .join(&check.coverage.as_ref()?.report)
            .to_string_lossy()
            .into_owned(),
    )
}
