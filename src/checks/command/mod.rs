//! The check that runs a shell command.

mod doubt;
mod reports;
mod retry;
mod scripts;
mod unreached;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

pub use doubt::NO_TESTS;
pub use scripts::scripts;

use super::{Outcome, Status};
use crate::exec::{self, Ending, LastStep, Stream};
use crate::findings::{self, Place, Reader};
use crate::secrets::Secrets;
use crate::store::logs::Log;
use crate::{platform, text};

/// Set for a check's children to the root, so that a check which calls us does not wait for itself.
const CHECKING_VARIABLE: &str = "DONEGATE_CHECKING";

/// Whether this process was started by one of the checks of the work tree at `root`.
pub fn is_inside_a_check(root: &Path) -> bool {
    std::env::var_os(CHECKING_VARIABLE).is_some_and(|checked| checked == root)
}

#[derive(Clone, Copy)]
pub struct Command<'a> {
    pub root: &'a Path,
    /// From the root.
    pub dir: &'a str,
    pub env: &'a BTreeMap<String, String>,
    pub time_limit: Duration,
    /// The gate's own, which may come sooner.
    pub deadline: Instant,
    /// A JUnit or SARIF file or glob, from `dir`.
    pub report: Option<&'a str>,
    pub log_dir: &'a Path,
    pub file_stem: &'a str,
    /// Asked for only when there is output to mask.
    pub secrets: &'a (dyn Fn() -> &'a Secrets + Sync),
}

impl Command<'_> {
    /// With `stdout`, standard output is also collected there, up to just past the limit on texts.
    pub fn run(&self, scripts: &[String], mut stdout: Option<&mut Vec<u8>>) -> Outcome {
        let (began, folder) = (Instant::now(), platform::path_in(self.root, self.dir));
        let deadline = self.deadline.min(began + self.time_limit);
        let reports_before = self.reports();
        let place = Place { command: scripts.first().cloned().unwrap_or_default(), ..self.place() };
        let (mut log, mut reader, mut masking) = (Log::new(self.log_dir, self.file_stem), Reader::new(place), None);
        let mut keep = |masked: &[u8]| {
            log.write(masked);
            reader.feed(masked);
        };
        let (mut ending, mut stopped_early) = (Ok(Ending::Exited(0)), false);
        for script in scripts {
            let last_step = LastStep::watch(script, self.log_dir.join(format!("{}.step", self.file_stem)));
            let mut process =
                exec::shell(&last_step.as_ref().map_or(script.clone(), |step| step.wrap(script)), self.root, &folder);
            process.command.envs(self.env).env(CHECKING_VARIABLE, self.root);
            process.split_streams = stdout.is_some();
            let this = process.run(deadline, &mut |stream, bytes| {
                if let Some(all) =
                    stdout.as_mut().filter(|all| stream == Stream::Out && all.len() as u64 <= text::MAX_TEXT_BYTES)
                {
                    all.extend(bytes);
                }
                masking.get_or_insert_with(|| (self.secrets)().stream()).push(bytes, &mut keep);
            });
            if !matches!(this, Ok(Ending::Exited(0))) {
                stopped_early |= last_step.is_some_and(|step| !step.was_the_end_of(script))
                    || findings::stops_at_first_failure(script);
            }
            let goes_on = matches!(this, Ok(Ending::Exited(_)));
            if !goes_on || matches!(ending, Ok(Ending::Exited(0))) {
                ending = this;
            }
            if !goes_on {
                break;
            }
        }
        masking.iter_mut().for_each(|masking| masking.finish(&mut keep));
        let exit_code = if let Ok(Ending::Exited(code)) = ending { Some(code) } else { None };
        let mut reading = reader.finish(exit_code);
        let hides_a_tool = |script: &String| unreached::hides_a_tool(script, &folder, &reading);
        reading.partial |= stopped_early || (exit_code != Some(0) && scripts.iter().any(hides_a_tool));
        if exit_code == Some(0) {
            // A suite may print other runners' failures, as tests of test tools do. Its exit code rules.
            reading.findings.clear();
        }
        let report = exit_code.map_or(Ok(()), |code| self.read_reports(&reports_before, code, &mut reading));
        let doubt = self.doubt(&ending, deadline, &reading, scripts).or(report.err().filter(|_| exit_code == Some(0)));
        let status = match doubt {
            Some(_) => Status::Unverified,
            None if exit_code == Some(0) && reading.findings.is_empty() => Status::Passed,
            None => Status::Failed,
        };
        let (command, dir) = (Some(scripts.join("\n")), (!self.dir.is_empty()).then(|| self.dir.to_owned()));
        let duration_ms = began.elapsed().as_millis() as u64;
        Outcome {
            status,
            summary: doubt,
            command,
            dir,
            exit_code,
            duration_ms,
            reading,
            log: log.finish(),
            ..Outcome::default()
        }
    }

    fn place(&self) -> Place {
        Place { root: Some(self.root.to_owned()), dir: self.dir.to_owned(), ..Place::default() }
    }
}
