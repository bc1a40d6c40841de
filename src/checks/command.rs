//! The check that runs a shell command, and what its ending means.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::{Outcome, Status};
use crate::config::Globs;
use crate::exec::{self, Ending, LastStep, Stream};
use crate::findings::{self, Counts, FindingKind, Place, Reader, Reading};
use crate::secrets::Secrets;
use crate::store::logs::Log;
use crate::{platform, text, tree};

/// Set for a check's children to the root, so that a check which calls us does not wait for itself.
pub const CHECKING_VARIABLE: &str = "DONEGATE_CHECKING";
/// Linux takes 128 KiB in one argument, and the script is one.
const MAX_SCRIPT_BYTES: usize = 100_000;
/// A suite this short is retried whole, which also tells a flake from a test that depends on order.
const SHORT_SUITE_MS: u64 = 3000;
const MAX_RETRIED_TESTS: usize = 20;
const MAX_REPORT_BYTES: u64 = 256 << 20;

/// Its path from the command's folder, and its stamp.
type ReportFile = (String, Option<(u64, u64, u64)>);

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

/// `run` with `{files}` filled in, as many times as it takes to stay under the argument limit.
/// `files` are from the root, and the command runs in `dir`.
pub fn scripts(run: &str, dir: &str, files: &[String]) -> Vec<String> {
    let uses = run.matches("{files}").count();
    if uses == 0 {
        return vec![run.to_owned()];
    }
    let room = MAX_SCRIPT_BYTES.saturating_sub(run.len()) / uses;
    let (mut batches, mut used) = (Vec::<Vec<String>>::new(), usize::MAX);
    for file in files.iter().map(|file| relative_to(dir, file)) {
        // Inside quotes a name is quoted twice.
        let size = exec::quote(&exec::quote(&file)).len() + 1;
        if used.saturating_add(size) > room {
            batches.push(Vec::new());
            used = 0;
        }
        used += size;
        batches.last_mut().into_iter().for_each(|batch| batch.push(file.clone()));
    }
    batches.iter().map(|batch| exec::substitute(run, "{files}", batch)).collect()
}

fn relative_to(dir: &str, file: &str) -> String {
    let folders: Vec<&str> = dir.split('/').filter(|name| !name.is_empty()).collect();
    let shared = folders.iter().zip(file.split('/')).take_while(|(ours, theirs)| *ours == theirs).count();
    let rest = file.splitn(shared + 1, '/').last().unwrap_or(file);
    // A tool would take these for an option, or for a file of arguments.
    let guard = if rest.starts_with(['-', '@', '+']) && shared == folders.len() { "./" } else { "" };
    format!("{}{guard}{rest}", "../".repeat(folders.len() - shared))
}

impl Command<'_> {
    /// With `stdout`, standard output is also collected there, up to just past the limit on texts.
    pub fn run(&self, scripts: &[String], mut stdout: Option<&mut Vec<u8>>) -> Outcome {
        let (began, folder) = (Instant::now(), platform::path_in(self.root, self.dir));
        let deadline = self.deadline.min(began + self.time_limit);
        let reports_before = self.reports();
        let (mut log, mut reader, mut masking) =
            (Log::new(self.log_dir, self.file_stem), Reader::new(self.place()), None);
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
        reading.partial |= stopped_early;
        if exit_code == Some(0) {
            // A suite may print other runners' failures, as tests of test tools do. Its exit code rules.
            reading.findings.clear();
        }
        let report = exit_code.map_or(Ok(()), |code| self.read_reports(&reports_before, code, &mut reading));
        let doubt = match ending {
            Err(_) if !folder.is_dir() => Some(format!("its folder `{}` does not exist; correct `dir`", self.dir)),
            Err(cause) => Some(format!("bash could not be started: {cause}")),
            Ok(Ending::Interrupted) => Some("it was interrupted".into()),
            Ok(Ending::TimedOut) if deadline == self.deadline => {
                Some("the agent's hook ran out of time; raise the hook's `timeout` in its settings".into())
            }
            Ok(Ending::TimedOut) => Some(format!(
                "it timed out after {}; look for a hang, or raise its `timeout`",
                humantime::format_duration(self.time_limit)
            )),
            Ok(Ending::Exited(code)) => doubt_about(code, &reading, scripts.iter().any(|script| script.contains('|')))
                .or(report.err().filter(|_| code == 0)),
        };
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

    /// Gives failing tests one more run where that is cheap, and moves those that then pass to `flaky`.
    /// `is_settled` picks the failures that have been seen before, and need no second look.
    pub fn retry(&self, scripts: &[String], first: &mut Outcome, is_settled: impl Fn(&str) -> bool) {
        let failed = &first.reading.findings;
        let fresh: Vec<_> = failed.iter().filter(|finding| !is_settled(&finding.id)).cloned().collect();
        let only_tests = failed.iter().all(|finding| finding.kind == FindingKind::Test);
        if first.status != Status::Failed || !only_tests || !(1..=MAX_RETRIED_TESTS).contains(&fresh.len()) {
            return;
        }
        let is_whole = first.duration_ms <= SHORT_SUITE_MS;
        let again = match scripts {
            _ if is_whole => scripts.to_vec(),
            [script] if !first.reading.partial => findings::retry_command(script, &fresh).into_iter().collect(),
            _ => Vec::new(),
        };
        if again.is_empty() {
            return;
        }
        let file_stem = format!("{}-retry", self.file_stem);
        let second = Command { file_stem: &file_stem, secrets: &|| (self.secrets)(), ..*self }.run(&again, None);
        first.duration_ms += second.duration_ms;
        let ran_them = second.reading.counts.is_none_or(|counts| counts.at_least || counts.ran >= fresh.len() as u64);
        let is_conclusive = second.status == Status::Passed
            || (second.status == Status::Failed
                && !second.reading.partial
                && !first.reading.partial
                && second.reading.findings.iter().all(|finding| finding.kind == FindingKind::Test));
        if !ran_them || !is_conclusive {
            return;
        }
        let still: HashSet<&str> = second.reading.findings.iter().map(|finding| finding.id.as_str()).collect();
        first.flaky = first
            .reading
            .findings
            .extract_if(.., |finding| !still.contains(finding.id.as_str()) && (is_whole || !is_settled(&finding.id)))
            .collect();
        if let Some(counts) = &mut first.reading.counts {
            let mended = counts.failed.min(first.flaky.len() as u64);
            (counts.failed, counts.passed) = (counts.failed - mended, counts.passed + mended);
        }
        if !first.flaky.is_empty() {
            first.attachments.extend(second.log.map(|file| super::Attachment { label: "the retry".into(), file }));
        }
        if first.reading.findings.is_empty() {
            (first.status, first.reading.partial) = (Status::Passed, false);
        }
    }

    fn place(&self) -> Place {
        Place { root: Some(self.root.to_owned()), dir: self.dir.to_owned() }
    }

    fn reports(&self) -> Vec<ReportFile> {
        let Some(globs) =
            self.report.and_then(|report| Globs::new([format!("/{}", report.trim_start_matches("./"))]).ok())
        else {
            return Vec::new();
        };
        let folder = platform::path_in(self.root, self.dir);
        let paths = tree::find_on_disk(&folder, &globs, "", usize::MAX).paths.into_iter();
        paths
            .map(|path| (platform::stamp(&platform::path_in(&folder, &path)), path))
            .map(|(stamp, path)| (path, stamp))
            .collect()
    }

    /// Lets the reports that this run wrote speak in place of its output. The error is for the person.
    fn read_reports(&self, before: &[ReportFile], exit_code: i32, reading: &mut Reading) -> Result<(), String> {
        let Some(declared) = self.report else { return Ok(()) };
        let mut reported = Reading::default();
        let written: Vec<_> = self.reports().into_iter().filter(|report| !before.contains(report)).collect();
        if written.is_empty() {
            return Err(format!("it did not write its report {declared}; correct `report` or the command"));
        }
        for (path, stamp) in written {
            if stamp.is_some_and(|(_, size, _)| size > MAX_REPORT_BYTES) {
                return Err(format!("its report {path} is over the limit of {} MiB", MAX_REPORT_BYTES >> 20));
            }
            let bytes = fs::read(platform::path_in(&self.root.join(self.dir), &path))
                .map_err(|cause| format!("cannot read {path}: {cause}"))?;
            let masked = (self.secrets)().mask(&text::decode(&bytes)).into_owned();
            let one = findings::read_report(masked.as_bytes(), &self.place())
                .map_err(|error| format!("{path}: {}", error.one_line()))?;
            reported.findings.extend(one.findings);
            reported.partial |= one.partial;
            reported.counts = reported.counts.into_iter().chain(one.counts).reduce(Counts::plus);
        }
        reading.counts = reported.counts.or(reading.counts);
        // A failed command with a clean report failed for some other reason, which only its output has.
        if exit_code == 0 || !reported.findings.is_empty() {
            reading.partial |= reported.partial;
            reading.findings = reported.findings;
        }
        Ok(())
    }
}

/// Why this ending proves nothing either way, if that is so.
fn doubt_about(exit_code: i32, reading: &Reading, is_piped: bool) -> Option<String> {
    if reading.findings.iter().any(|finding| finding.kind != FindingKind::Unread) {
        return None;
    }
    let mut lines = reading.findings.iter().flat_map(|finding| [&finding.message].into_iter().chain(&finding.detail));
    let has_broken_pipe = is_piped
        && lines.clone().any(|line| ["BrokenPipeError", "Broken pipe", "EPIPE"].iter().any(|sign| line.contains(sign)));
    // Under make, pnpm, cargo and python a missing tool has no exit code of its own.
    let says_missing = |line: &&String| {
        let is_shell =
            ["sh: ", "bash: ", "/bin/sh: "].iter().any(|name| line.starts_with(name)) && line.ends_with("not found");
        let is_launcher = is_shell || (line.contains("python") && line.contains(": No module named "));
        is_launcher
            || [
                "] Error 127",
                "error: no such command:",
                "error: Failed to spawn:",
                "is not installed for the toolchain",
            ]
            .iter()
            .any(|sign| line.contains(sign))
    };
    let missing = match exit_code {
        126 | 127 => lines
            .clone()
            .find(|line| line.contains("not found") || line.contains("No such file") || line.contains("denied"))
            .or(lines.next())
            .map_or(Some(""), |line| Some(line)),
        _ => lines.find(says_missing).map(String::as_str),
    };
    match (exit_code, missing) {
        (_, Some(line)) => Some(format!("a tool is missing or cannot run ({}); install it, or correct the command", text::clip(line.trim(), 160))),
        _ if exit_code == 141 || has_broken_pipe => Some("a pipe closed early, as after `| head`, which hides the result; drop the pipe, since the output is shortened anyway".into()),
        (137 | 143, _) => Some("it was killed from outside, perhaps for lack of memory".into()),
        _ if reading.ran_no_tests() => Some(NO_TESTS.into()),
        _ => None,
    }
}

pub const NO_TESTS: &str = "no test ran: none was found, or all were skipped";
