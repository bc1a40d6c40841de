//! Gradle. It names each failed task at the end, so the rest of a build's output matters only if something
//! other than a test has failed. Of a task that passes it prints no counts: those are in the task's results.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use indexmap::IndexMap;

use super::jvm::Sources;
use super::{Claim, Tool, located};
use crate::findings::ledger::{Ledger, MAX_FINDINGS};
use crate::findings::lines::Line;
use crate::findings::scan::{number, starts_with_any, tally};
use crate::findings::transcript::Body;
use crate::findings::{Counts, Place};

const GREETINGS: [&str; 3] = ["Welcome to Gradle ", "Starting a Gradle Daemon", "> Configure project :"];
/// Tasks that have "test" in their names and run none.
const PREPARATIONS: [&str; 8] = ["compile", "process", "generate", "kapt", "ksp", "clean", "jacoco", "pluginUnderTest"];
/// The names under which a class fails as a whole, without running its tests.
const WHOLE_CLASS: [&str; 3] = [" > initializationError", " > classMethod", " > executionError"];
/// A result file's counts are in its first tag.
const HEAD_BYTES: u64 = 2048;

#[derive(Default)]
pub struct Gradle {
    building: bool,
    /// The failed tasks are being listed.
    failed: bool,
    /// In a part of that list that says nothing new.
    in_repeat: bool,
    task: String,
    /// The tasks that may have run tests, each with the last word of its heading.
    outcomes: IndexMap<String, String>,
    /// From the tasks that failed.
    counts: Option<Counts>,
    open: Option<String>,
    body: Body,
    sources: Sources,
    read: u64,
}

impl Tool for Gradle {
    fn programs(&self) -> &'static [&'static str] {
        &["gradle", "gradlew"]
    }

    fn openers(&self) -> &'static [u8] {
        b">WS"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let raw = line.raw;
        if self.open.is_some() && line.indent >= 4 {
            self.body.push(raw);
            return Claim::Hold;
        }
        self.end(ledger);
        if let Some(heading) = raw.strip_prefix("> Task ").filter(|heading| heading.starts_with(':')) {
            self.enter(heading, ledger);
        } else if starts_with_any(raw, &GREETINGS) {
            self.begin(ledger);
        } else if self.failed {
            return self.after_failure(line, ledger);
        } else if !self.building {
            return Claim::No;
        } else if let Some(test) = raw.strip_suffix(" FAILED").filter(|test| test.contains(" > ")) {
            ledger.partial |= WHOLE_CLASS.iter().any(|name| test.ends_with(name));
            self.open = Some(format!("{} {test}", self.task));
        } else if let Some(test) = raw.strip_suffix(" SKIPPED").filter(|test| test.contains(" > ")) {
            ledger.skip(|| format!("{} {test}", self.task));
        } else if let Some((total, rest)) = number(raw)
            && starts_with_any(rest, &[" tests completed, ", " test completed, "])
        {
            let (failed, skipped) = (tally(rest, &["failed"]), tally(rest, &["skipped"]));
            let counts = Counts::new(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped);
            self.counts = Some(self.counts.unwrap_or_default().plus(counts));
        } else if raw.starts_with("FAILURE: Build ") {
            ledger.partial |= !ledger.place.command.contains("--continue")
                || self.read < self.counts.map_or(0, |counts| counts.failed);
            self.finish(ledger);
            self.failed = true;
        } else if raw.starts_with("BUILD SUCCESSFUL") {
            self.finish(ledger);
        } else if !raw.strip_prefix("e: ").is_some_and(|kotlin| located::record(kotlin, ledger)) {
            return Claim::No;
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        let Some(id) = self.open.take() else { return };
        let (project, task) = project_and_name(&self.task);
        if self.body.lines().next().is_some_and(|first| !first.contains(": ")) {
            // By default Gradle prints only the exception's class.
            self.body.push(&format!("its message is in {project}build/test-results/{task}/"));
        }
        self.read += 1;
        self.sources.fail(id, self.task.rsplit(':').nth(1).unwrap_or_default(), &self.body, ledger);
        self.body.clear();
    }
}

impl Gradle {
    fn begin(&mut self, ledger: &mut Ledger) {
        if !self.building {
            *self = Self { building: true, ..Self::default() };
            ledger.begin_run();
        }
    }

    fn enter(&mut self, heading: &str, ledger: &mut Ledger) {
        self.begin(ledger);
        let (task, outcome) = heading.split_once(' ').unwrap_or((heading, ""));
        let name = task.rsplit(':').next().unwrap_or_default();
        let may_test = (name.contains("test") || name.contains("Test"))
            && !starts_with_any(name, &PREPARATIONS)
            && !name.ends_with("Classes");
        if may_test && self.outcomes.len() < MAX_FINDINGS {
            self.outcomes.insert(task.to_owned(), outcome.to_owned());
        }
        // What other tasks print is for the readers of compilers and linters.
        ledger.in_run = may_test;
        task.clone_into(&mut self.task);
    }

    fn finish(&mut self, ledger: &mut Ledger) {
        self.building = false;
        ledger.leave_run();
        let passed = self.outcomes.iter().filter(|(_, outcome)| *outcome != "FAILED");
        let known: Vec<_> = passed.map(|(task, outcome)| counts_of(task, outcome, &ledger.place)).collect();
        let counts = known.iter().flatten().copied().chain(self.counts).reduce(Counts::plus);
        if let Some(counts) = counts.filter(|counts| counts.ran > 0 || !known.contains(&None)) {
            ledger.end_run(counts);
        }
    }

    fn after_failure(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let raw = line.raw;
        if raw.starts_with("BUILD FAILED") {
            *self = Self::default();
        } else if raw.starts_with("* ") || raw.starts_with("====") {
            self.in_repeat = raw != "* What went wrong:";
        } else if raw.starts_with("Execution failed for task ") && ledger.errors_read() > 0 {
            let is_compile = line.next.starts_with("> Compilation ");
            ledger.partial |= is_compile;
            self.in_repeat = is_compile || (self.read > 0 && line.next.starts_with("> There were failing tests"));
            if !self.in_repeat {
                ledger.fail_build();
                return Claim::No;
            }
        } else if !self.in_repeat && !raw.ends_with(": Task failed with an exception.") && !raw.starts_with("-----") {
            ledger.fail_build();
            return Claim::No;
        }
        Claim::Hold
    }
}

/// `shop/core/` and `test`, for `:shop:core:test`.
fn project_and_name(task: &str) -> (String, &str) {
    let (project, name) = task.rsplit_once(':').unwrap_or(("", task));
    (project.split(':').skip(1).flat_map(|folder| [folder, "/"]).collect(), name)
}

/// Of a task that did not fail. Gradle keeps its results current, also when it does not run it again.
fn counts_of(task: &str, outcome: &str, place: &Place) -> Option<Counts> {
    if matches!(outcome, "NO-SOURCE" | "SKIPPED") {
        return Some(Counts::default());
    }
    let (project, name) = project_and_name(task);
    let build = place.root.as_ref()?.join(&place.dir).join(project).join("build");
    let Ok(files) = fs::read_dir(build.join("test-results").join(name)) else {
        // When the last test is deleted, the task runs once more to delete its results.
        return (name == "test" && build.join("classes").is_dir()).then(Counts::default);
    };
    let results =
        files.flatten().map(|file| file.path()).filter(|path| path.extension().is_some_and(|end| end == "xml"));
    results.map(|path| counts_in(&path)).reduce(|sum, one| Some(sum?.plus(one?)))?
}

fn counts_in(result: &Path) -> Option<Counts> {
    let mut head = Vec::new();
    File::open(result).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let stated = |attribute: &str| Some(number(head.split_once(attribute)?.1)?.0);
    let (failed, skipped) = (stated(" failures=\"")?.saturating_add(stated(" errors=\"")?), stated(" skipped=\"")?);
    // A test that failed in a task that passed was run again, or is counted in the task's own line.
    Some(Counts::new(stated(" tests=\"")?.saturating_sub(failed).saturating_sub(skipped), 0, skipped))
}
