//! Hands each job to the module for its kind.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use super::keys::report_path;
use super::runner::{Done, Runner};
use super::{Gate, bytecode};
use crate::checks::command::{self, Command};
use crate::checks::{Context, Outcome, Status, coverage, expect, repro, require_change, review, screenshot, sections};
use crate::config::{Check, Kind, Mode, Moment};
use crate::findings::Finding;
use crate::host::Host;
use crate::plan::Job;
use crate::store::logs;
use crate::store::results::{Origin, Run};
use crate::tree::Sources;
use crate::{files, platform, text};

/// What the checks need to know of the occasion, beyond the change.
#[derive(Default)]
pub(super) struct Brief<'a> {
    /// The agent's last message, or its plan.
    pub message: &'a str,
    /// That message is no report: the turn goes on, or the report was given earlier.
    pub is_aside: bool,
    /// Changelog entries that other tasks have used.
    pub spent_entries: &'a [String],
    pub memory_dir: PathBuf,
    pub host: Option<Host>,
    /// The paths that have changed since the person last handed over.
    pub this_turn: &'a [String],
    /// Red runs before this moment have served for an earlier fix.
    pub since: u64,
    pub accept: bool,
}

impl Runner<'_> {
    /// The part of a job that is keyed and cached: its command, or its screenshot.
    pub fn execute(&self, job: &Job, is_settled: impl Fn(&str) -> bool) -> Run {
        let (check, stem) = (&self.with_sound_bytecode(job.check), logs::new_stem(&job.name));
        if let Some(page) = &check.screenshot {
            return Run {
                outcome: self.with_context(check, &stem, |context| screenshot::run(check, page, context)),
                ..Run::default()
            };
        }
        let scripts = match check.takes_files().then(|| self.files_of(job)).transpose() {
            Ok(files) => {
                command::scripts(check.run.as_deref().unwrap_or_default(), &job.dir, &files.unwrap_or_default())
            }
            Err(error) => return Run { outcome: Outcome::unverified(error.one_line()), ..Run::default() },
        };
        if scripts.is_empty() {
            return Run { outcome: Outcome::skipped("no file is left for {files}"), ..Run::default() };
        }
        let owed = self.gate.reports_owed_by(job);
        let stamps: Vec<_> = owed.iter().map(|path| platform::stamp(&self.gate.repo().root.join(path))).collect();
        let mut stdout = check.expect.as_ref().map(|_| Vec::new());
        let mut reports = BTreeMap::new();
        let mut outcome = self.gate.with_command(check, &job.dir, &stem, self.deadline, |command| {
            let mut outcome = command.run(&scripts, stdout.as_mut());
            // Before any retry, which would leave a report of the failed tests alone.
            let written = owed.iter().zip(&stamps).enumerate();
            reports.extend(written.filter_map(|(index, (path, before))| {
                Some((path.clone(), keep_report(command, path, *before, index)?))
            }));
            if self.origin != Origin::Baseline && stdout.is_none() {
                command.retry(&scripts, &mut outcome, is_settled);
            }
            outcome
        });
        if let Some((fixture, stdout)) = check.expect.as_ref().zip(stdout).filter(|_| outcome.status == Status::Passed)
        {
            outcome =
                overlay(outcome, self.with_context(check, &stem, |context| expect::compare(fixture, &stdout, context)));
        }
        Run { outcome, reports, ..Run::default() }
    }

    fn with_sound_bytecode(&self, check: &Check) -> Check {
        let began = self.past.session.map(|session| session.mark.at);
        let mut check = check.clone();
        if let Some(folder) = self.bytecode_folder.get_or_init(|| self.gate.bytecode_folder(self.snapshot, began)) {
            check.env.insert(bytecode::CACHE_VARIABLE.into(), folder.clone());
        }
        check
    }

    /// The part of a job that looks at the change, and so is never cached. `run` is its own so far.
    pub fn evaluate(&self, job: &Job, run: &mut Run, done: &[(&Job, &Done)]) {
        let (check, began) = (job.check, Instant::now());
        let outcome = match check {
            Check { coverage: Some(_), .. } => self.coverage(job, run, done),
            Check { sections: Some(_), .. } => self.sections(check),
            Check { require_change: Some(files), .. } => {
                require_change::evaluate(check, files, self.change, self.brief.spent_entries)
            }
            Check { repro: Some(test), .. } => self.repro(test, done),
            Check { review: Some(spec), .. } => {
                let commands = done.iter().filter(|(job, _)| job.check.kind() != Kind::Review);
                let results: Vec<Outcome> = commands.map(|(_, one)| one.run.outcome.clone()).collect();
                self.with_context(check, &logs::new_stem(&job.name), |context| review::run(spec, &results, context))
            }
            _ => return,
        };
        let own = std::mem::take(&mut run.outcome);
        let duration_ms = own.duration_ms + began.elapsed().as_millis() as u64;
        run.outcome = Outcome { duration_ms, ..overlay(own, self.gate.masked(outcome)) };
    }

    fn coverage(&self, job: &Job, own: &Run, done: &[(&Job, &Done)]) -> Outcome {
        let (Some(spec), Some(path)) = (&job.check.coverage, report_path(job.check, &job.dir)) else {
            return Outcome::passed();
        };
        let writers = self.gate.with_needs(job.check_name);
        let others = done
            .iter()
            .filter(|(other, _)| writers.iter().any(|(name, _)| *name == other.check_name))
            .map(|(other, one)| (*other, &one.run));
        let written = [(job, own)]
            .into_iter()
            .chain(others)
            .filter_map(|(writer, run)| Some((run.finished_at, writer, run.reports.get(&path)?)));
        let read = |copy: &String| fs::read(logs::dir(self.gate.repo()).join(copy)).ok();
        let latest = written.max_by_key(|(at, ..)| *at).and_then(|(_, writer, copy)| Some((writer, read(copy)?)));
        let Some((writer, report)) = latest else {
            let names = text::list(
                writers.iter().filter(|(_, check)| check.run.is_some()).map(|(name, _)| format!("`{name}`")),
                3,
            );
            let next_step = match job.package.is_none() && writers.iter().any(|(_, check)| check.each.is_some()) {
                true => "for a report in every package, give this check the same `each`",
                false => "make the command write it",
            };
            return Outcome::unverified(format!(
                "this run of {names} did not write {path}, and an older report proves nothing; {next_step}"
            ));
        };
        let earlier = || {
            let index = self.plan.jobs.iter().position(|job| job.name == writer.name)?;
            read(self.baseline_run(index).filter(|_| self.gate.config.gate.mode != Mode::Strict)?.reports.get(&path)?)
        };
        self.with_context(job.check, &logs::new_stem(&job.name), |context| {
            coverage::evaluate(job.check, spec, &report, earlier, &writer.dir, context)
        })
    }

    fn repro(&self, test: &str, done: &[(&Job, &Done)]) -> Outcome {
        if !repro::is_called_for(self.change, self.brief.this_turn) {
            return Outcome::skipped("no source file changed");
        }
        let runs: Vec<&Outcome> =
            done.iter().filter(|(job, _)| job.check_name == test).map(|(_, one)| &one.run.outcome).collect();
        repro::evaluate(test, &self.brief.memory_dir, self.brief.since, self.change, &runs, |text| self.gate.mask(text))
    }

    fn sections(&self, check: &Check) -> Outcome {
        let root = &self.gate.repo().root;
        let only_at_tasks = check.on.as_deref() == Some(&[Moment::Task]) && self.origin != Origin::Manual;
        if check.file.is_none() && self.brief.is_aside && !only_at_tasks {
            return Outcome::skipped("it reads the message that ends the turn");
        }
        let Some(file) = &check.file else { return sections::evaluate(check, self.brief.message, root) };
        match self.change.after(file.trim_start_matches("./")) {
            Some(report) => sections::evaluate(check, &report, root),
            None => {
                let message = format!(
                    "write your report in this file, with the sections: {}",
                    text::list(check.sections.iter().flatten(), 20)
                );
                Outcome::from_findings(vec![Finding {
                    id: "no-report".into(),
                    path: Some(file.clone()),
                    message,
                    ..Finding::default()
                }])
            }
        }
    }

    pub fn with_context(&self, check: &Check, stem: &str, act: impl FnOnce(&Context) -> Outcome) -> Outcome {
        let (began, log_dir) = (Instant::now(), logs::dir(self.gate.repo()));
        let _ = platform::create_private_dir(&log_dir);
        let run_command = |script: &str| {
            let check = self.with_sound_bytecode(&Check::default());
            self.gate.with_command(&check, "", &logs::new_stem("command"), self.deadline, |command| {
                command.run(&[script.to_owned()], None)
            })
        };
        let outcome = act(&Context {
            root: &self.gate.repo().root,
            config: &self.gate.config,
            change: self.change,
            tree_key: self.tree_key,
            secrets: self.gate.secrets(),
            log_dir: &log_dir,
            file_stem: stem,
            memory_dir: &self.brief.memory_dir,
            host: self.brief.host,
            deadline: check.timeout.map_or(self.deadline, |limit| self.deadline.min(began + limit.0)),
            accept: self.brief.accept,
            run_command: &run_command,
        });
        Outcome { duration_ms: began.elapsed().as_millis() as u64, ..self.gate.masked(outcome) }
    }
}

impl Gate {
    pub(super) fn with_command<T>(
        &self,
        check: &Check,
        dir: &str,
        stem: &str,
        deadline: Instant,
        act: impl FnOnce(&Command) -> T,
    ) -> T {
        act(&Command {
            root: &self.repo().root,
            dir,
            env: &check.env,
            time_limit: check.time_limit(),
            deadline,
            report: check.report.as_deref(),
            log_dir: &logs::dir(self.repo()),
            file_stem: stem,
            secrets: &|| self.secrets(),
        })
    }
}

/// Copies a coverage report to the log folder if it no longer has the stamp that it had `before` the run.
fn keep_report(command: &Command, path: &str, before: Option<(u64, u64, u64)>, index: usize) -> Option<String> {
    let (file, copy) = (command.root.join(path), format!("{}-{index}.coverage", command.file_stem));
    platform::stamp(&file).filter(|now| Some(*now) != before && now.1 <= coverage::MAX_REPORT_BYTES as u64)?;
    files::write(&command.log_dir.join(&copy), &fs::read(file).ok()?).ok().map(|()| copy)
}

/// `judged` as the result, with what `ran` knows of the command behind it.
fn overlay(ran: Outcome, mut judged: Outcome) -> Outcome {
    if ran.command.is_none() {
        return judged;
    }
    judged.reading.counts = ran.reading.counts;
    let status = judged.status.max(ran.status);
    Outcome {
        status,
        summary: judged.summary,
        reading: judged.reading,
        inherited: [ran.inherited.clone(), judged.inherited].concat(),
        notices: judged.notices,
        attachments: judged.attachments,
        ..ran
    }
}
