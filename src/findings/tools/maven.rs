//! Maven, with Surefire and Failsafe. It names each failed goal at the end, so the rest of a build's
//! output matters only if something other than a test has failed.

use std::collections::HashSet;

use super::jvm::Sources;
use super::{Claim, Tool};
use crate::findings::Counts;
use crate::findings::ledger::{Ledger, MAX_FINDINGS, Severity};
use crate::findings::lines::Line;
use crate::findings::scan::{number, starts_with_any};
use crate::findings::trace::{called, is_java_library};
use crate::findings::transcript::Body;

const GOAL_FAILED: &str = "Failed to execute goal ";
/// What Maven adds to every failure.
const ADVICE: [&str; 11] = [
    "Please refer to ",
    "See /",
    "See dump files",
    "-> [Help",
    "[Help ",
    "To see the full stack trace",
    "Re-run Maven ",
    "For more information about",
    "After correcting the problems",
    "mvn <",
    "mvn [",
];
/// By these goals other plugins run tests that we cannot count.
const OTHER_RUNNERS: [&str; 8] = ["test", "integration-test", "exec", "java", "run", "npm", "yarn", "karma"];

#[derive(Default, PartialEq)]
enum Stage {
    /// No build has begun, or it is run with `-q`.
    #[default]
    Quiet,
    Building,
    /// The failed goals are being listed.
    Failed,
}

#[derive(Default)]
pub struct Maven {
    stage: Stage,
    module: String,
    /// The class whose tests are being reported.
    class: String,
    open: Option<String>,
    body: Body,
    sources: Sources,
    /// Since the last totals. With reruns, a test is reported each time that it fails.
    failed: HashSet<String>,
    read: u64,
    in_flakes: bool,
    in_compile_errors: bool,
    has_compile_errors: bool,
    goals: Goals,
}

/// What the build's headings show of whether it was meant to run tests.
#[derive(Default)]
struct Goals {
    surefire: bool,
    other_runner: bool,
    packaging: bool,
    tests_skipped: bool,
}

impl Tool for Maven {
    fn programs(&self) -> &'static [&'static str] {
        &["mvn", "mvnw"]
    }

    fn openers(&self) -> &'static [u8] {
        b"[T"
    }

    fn read(&mut self, line: &Line, ledger: &mut Ledger) -> Claim {
        let (level, text) = without_level(line.raw);
        if level == "INFO" && text == "Scanning for projects..." {
            self.end(ledger);
            *self = Self { stage: Stage::Building, ..Self::default() };
            ledger.begin_run();
        } else if level == "ERROR" && text.starts_with(GOAL_FAILED) {
            self.fail_goal(ledger);
            return self.judge_goal(text, ledger);
        } else if self.stage == Stage::Failed {
            return self.after_failure(level, text, ledger);
        } else if !self.read_test(level, text, ledger) && !self.read_compile_error(level, text, ledger) {
            return if self.stage == Stage::Building && level == "INFO" {
                self.progress(text, ledger)
            } else {
                Claim::No
            };
        }
        Claim::Hold
    }

    fn end(&mut self, ledger: &mut Ledger) {
        if let Some(id) = self.open.take() {
            self.sources.fail(id, &self.module, &self.body, ledger);
        }
        self.body.clear();
    }
}

impl Maven {
    /// Before 2.20, Surefire's lines have no level.
    fn read_test(&mut self, level: &str, text: &str, ledger: &mut Ledger) -> bool {
        if let Some((counts, rest)) = totals(text) {
            self.end(ledger);
            if rest.starts_with(", Time elapsed") {
                rest.rsplit_once("- in ").into_iter().for_each(|(_, class)| class.clone_into(&mut self.class));
            } else {
                ledger.partial |= std::mem::take(&mut self.read) < counts.failed;
                (self.failed, self.in_flakes) = Default::default();
                ledger.end_run(counts);
                ledger.in_run = self.stage == Stage::Building;
            }
        } else if self.stage == Stage::Quiet && self.class.is_empty() {
            return false;
        } else if let Some(name) = failed_test(text) {
            self.end(ledger);
            // A class that fails as a whole has not run its tests.
            ledger.partial |= name == self.class || name.contains("initializationError");
            let id = self.id(name);
            // Old versions name a JUnit 5 test by its method alone, so only a fuller name shows a rerun.
            let is_rerun =
                name.contains(&self.class) && self.failed.len() < MAX_FINDINGS && !self.failed.insert(id.clone());
            self.read += u64::from(!is_rerun);
            self.open = (!is_rerun).then_some(id);
        } else if let Some(class) =
            text.strip_prefix("Running ").filter(|class| matches!(level, "" | "INFO") && !class.contains(' '))
        {
            self.end(ledger);
            class.clone_into(&mut self.class);
        } else if level.is_empty() && self.open.is_some() && text != "Results :" {
            self.body.push(text);
        } else {
            self.end(ledger);
            self.in_flakes |= level == "WARNING" && text == "Flakes:";
            if self.in_flakes && level == "WARNING" {
                // A JUnit 4 test has its class again, in brackets.
                let id = if self.failed.contains(text) { text } else { text.split('(').next().unwrap_or(text) };
                ledger.withdraw(id);
            }
            return false;
        }
        true
    }

    /// `shop.CartTest.sums`, from that, from `sums(shop.CartTest)` or from `sums`.
    fn id(&self, name: &str) -> String {
        let name = name.strip_suffix(&format!("({})", self.class)).unwrap_or(name);
        if name.starts_with(&self.class) { name.to_owned() } else { format!("{}.{name}", self.class) }
    }

    /// `/shop/Cart.java:[3,66] cannot find symbol`, and its notes.
    fn read_compile_error(&mut self, level: &str, text: &str, ledger: &mut Ledger) -> bool {
        if level == "ERROR" && text.starts_with("COMPILATION ERROR") {
            self.in_compile_errors = true;
        } else if !self.in_compile_errors {
            return false;
        } else if let Some((path, rest)) = text.split_once(":[").filter(|_| level == "ERROR")
            && let Some((line, rest)) = number(rest)
        {
            let message = rest.split_once("] ").map_or(rest, |(_, message)| message);
            ledger.diagnostic(Severity::Error, Some(path), line.try_into().ok(), message);
            self.has_compile_errors = true;
        } else if level.is_empty() && self.has_compile_errors {
            ledger.explain(text);
        } else {
            self.in_compile_errors = text.starts_with("---");
            return false;
        }
        true
    }

    fn progress(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        if let Some(heading) = text.strip_prefix("--- ") {
            self.enter_goal(heading);
        } else if text == "Tests are skipped." {
            self.goals.tests_skipped = true;
        } else if text.contains(" .") && text.ends_with(" SKIPPED") {
            ledger.partial = true;
        } else if text == "BUILD FAILURE" {
            self.fail_goal(ledger);
        } else if text == "BUILD SUCCESS" {
            ledger.leave_run();
            // `mvn package -DskipTests` is a build, and claims nothing about tests.
            let Goals { surefire, other_runner, packaging, tests_skipped } = self.goals;
            if surefire && !other_runner && !(packaging && tests_skipped) {
                ledger.end_run(Counts::default());
            }
            *self = Self::default();
        } else if !is_routine(text) {
            return Claim::No;
        }
        Claim::Line
    }

    /// `surefire:3.2.5:test (default-test) @ core ---`.
    fn enter_goal(&mut self, heading: &str) {
        let call = heading.split(' ').next().unwrap_or_default();
        let goal = call.rsplit(':').next().unwrap_or_default();
        self.goals.surefire |= is_surefire(call);
        self.goals.other_runner |= !is_surefire(call) && OTHER_RUNNERS.contains(&goal);
        self.goals.packaging |= matches!(goal, "jar" | "war" | "bundle");
        heading.rsplit(' ').nth(1).unwrap_or_default().clone_into(&mut self.module);
    }

    fn fail_goal(&mut self, ledger: &mut Ledger) {
        self.end(ledger);
        if self.stage == Stage::Failed {
            return;
        }
        let place = &ledger.place;
        let has_later_phases = place.command.split(' ').any(|word| matches!(word, "verify" | "install" | "deploy"));
        // With `-q` nothing shows which modules were left out.
        let pom =
            place.root.as_ref().filter(|_| self.stage == Stage::Quiet).map(|root| root.join(place.resolve("pom.xml")));
        let has_modules = pom.and_then(|pom| crate::text::read(&pom).ok()).is_some_and(|pom| pom.contains("<module>"));
        ledger.partial |= has_later_phases || has_modules;
        ledger.leave_run();
        self.stage = Stage::Failed;
    }

    fn judge_goal(&mut self, text: &str, ledger: &mut Ledger) -> Claim {
        self.in_compile_errors = self.has_compile_errors && text.contains(": Compilation failure");
        ledger.partial |= self.in_compile_errors;
        let is_tests = is_surefire(text) && (text.ends_with("There are test failures.") || text.ends_with(':'));
        if self.in_compile_errors || (is_tests && ledger.errors_read() > 0) { Claim::Hold } else { unexplained(ledger) }
    }

    fn after_failure(&mut self, level: &str, text: &str, ledger: &mut Ledger) -> Claim {
        let is_own_frame = called(text).is_some_and(|call| is_java_library(call) || call.starts_with("org.codehaus."));
        match level {
            "INFO" if is_routine(text) => Claim::Hold,
            "ERROR" if text.is_empty() || self.in_compile_errors || is_own_frame || starts_with_any(text, &ADVICE) => {
                Claim::Hold
            }
            "ERROR" => unexplained(ledger),
            _ => Claim::No,
        }
    }
}

fn unexplained(ledger: &mut Ledger) -> Claim {
    ledger.fail_build();
    Claim::No
}

#[inline]
fn without_level(raw: &str) -> (&str, &str) {
    let levelled = raw.strip_prefix('[').and_then(|rest| {
        ["INFO", "ERROR", "WARNING"]
            .into_iter()
            .find_map(|level| Some((level, rest.strip_prefix(level)?.strip_prefix(']')?)))
    });
    let (level, text) = levelled.unwrap_or(("", raw));
    (level, text.trim_ascii_start())
}

fn is_surefire(text: &str) -> bool {
    text.contains("surefire") || text.contains("failsafe")
}

fn is_routine(text: &str) -> bool {
    const STARTS: [&str; 9] = [
        "---",
        "Building ",
        "Reactor ",
        "Total time",
        "Finished at",
        "Final Memory",
        "Download",
        "skip non existing",
        "T E S T S",
    ];
    text.is_empty()
        || starts_with_any(text, &STARTS)
        || text.contains("... SUCCESS [")
        || text.contains("... FAILURE [")
}

/// `Tests run: 4, Failures: 1, Errors: 1, Skipped: 1`, and what follows it.
fn totals(text: &str) -> Option<(Counts, &str)> {
    let (total, rest) = number(text.strip_prefix("Tests run: ")?)?;
    let (failures, rest) = number(rest.strip_prefix(", Failures: ")?)?;
    let (errors, rest) = number(rest.strip_prefix(", Errors: ")?)?;
    let (skipped, rest) = number(rest.strip_prefix(", Skipped: ")?)?;
    let failed = failures.saturating_add(errors);
    Some((Counts::new(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped), rest))
}

/// The name in `NAME -- Time elapsed: 0.1 s <<< FAILURE!`.
fn failed_test(text: &str) -> Option<&str> {
    let timed = text.strip_suffix("<<< FAILURE!").or_else(|| text.strip_suffix("<<< ERROR!"))?;
    Some(timed.rsplit_once(" Time elapsed: ")?.0.trim_end_matches([' ', '-']))
}
