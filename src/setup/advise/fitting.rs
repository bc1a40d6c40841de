//! The form in which a command that a rule asks for can run at every stop.

use super::checks;
use super::evidence::Evidence;
use super::words::has_word;
use crate::packages::node;
use crate::setup::detect;

/// They only start a build tool. Their tasks are judged as if the tool were called by name.
const BUILD_WRAPPERS: [(&str, &str); 2] = [("./gradlew ", "gradle "), ("./mvnw ", "mvn ")];

pub struct Fitted {
    pub command: String,
    /// Why it is not the command of the rule.
    pub note: Option<String>,
    /// It tests, lints or builds, by its own name or by what it calls.
    pub checks: bool,
    /// It comes down to a runner that writes the snapshots that are missing, unless `CI` is set.
    pub takes_snapshots: bool,
}

/// An error says why `command` has no such form.
pub fn fit(evidence: Evidence, dir: &str, command: &str) -> Result<Fitted, String> {
    let vet = |command: &str| {
        let called =
            BUILD_WRAPPERS.iter().fold(command.to_owned(), |text, (wrapper, tool)| text.replace(wrapper, tool));
        detect::fit_to_check(evidence.survey, dir, &called)
    };
    if checks::only_builds(command) && evidence.survey.has_prefix(dir, "dist/") {
        return Err(format!("`{command}` may rewrite the files that git keeps in `dist/`"));
    }
    let vetted = vet(command);
    let checks = checks::is_check(command)
        || vetted.as_ref().is_ok_and(|fit| fit.reached.iter().any(|tool| checks::finds_faults(tool)));
    let takes_snapshots = vetted.as_ref().is_ok_and(|fit| fit.reached.iter().any(|tool| has_word(tool, "jest vitest")));
    let Some(hazard) = vetted.as_ref().map_or_else(|hazard| Some(*hazard), |fit| fit.mended) else {
        return Ok(Fitted { command: command.to_owned(), note: None, checks, takes_snapshots });
    };
    if command.contains("&&") && !command.contains("cd ") {
        return fit_chain(evidence, dir, command, takes_snapshots);
    }
    let reason = format!("`{command}` {hazard}");
    let is_safe = |twin: &String| evidence.resolves(dir, twin) && vet(twin).is_ok_and(|fit| fit.mended.is_none());
    // A copy of a script's steps would drift from it, and may hold steps that are no checks.
    let mended = vetted.ok().filter(|fit| !fit.is_spelled_out || steps_in(&fit.command) == steps_in(command));
    let same = mended.as_ref().and_then(|fit| script_with_body(evidence, dir, command, &fit.command));
    match same.into_iter().chain(twins(command)).find(is_safe).or(mended.map(|fit| fit.command)) {
        Some(command) => {
            Ok(Fitted { checks: checks || checks::is_check(&command), command, note: Some(reason), takes_snapshots })
        }
        None => Err(reason),
    }
}

/// Step by step. A formatter that has no checking form is left out, since no later step can depend on it.
fn fit_chain(evidence: Evidence, dir: &str, chain: &str, takes_snapshots: bool) -> Result<Fitted, String> {
    let (mut steps, mut note, mut checks) = (Vec::new(), None, false);
    for step in chain.split("&&").map(str::trim) {
        match fit(evidence, dir, step) {
            Ok(fit) => {
                steps.push(fit.command);
                (note, checks) = (note.or(fit.note), checks || fit.checks);
            }
            Err(reason) if has_word(step, "fmt format fix") => note = note.or(Some(reason)),
            Err(reason) => return Err(reason),
        }
    }
    if steps.is_empty() {
        Err(note.unwrap_or_default())
    } else {
        Ok(Fitted { command: steps.join(" && "), note, checks, takes_snapshots })
    }
}

/// The call of the package script that is just `body`, by the package manager that `command` uses.
fn script_with_body(evidence: Evidence, dir: &str, command: &str, body: &str) -> Option<String> {
    let manager = command.split(' ').next().filter(|manager| detect::is_one_of(manager, "npm pnpm yarn bun"))?;
    let manifest = node::manifest(&evidence.survey.root.join(dir))?;
    let (name, _) = manifest["scripts"].as_object()?.iter().find(|(_, script)| script.as_str() == Some(body))?;
    Some(format!("{manager} run {name}"))
}

fn steps_in(command: &str) -> usize {
    command.split(['&', '|', ';', '\n']).filter(|step| !step.is_empty()).count()
}

/// The names that a project gives to the variant of a task that only checks: `format:check` for `format`.
fn twins(command: &str) -> Vec<String> {
    let Some((runner, task)) = command.rsplit_once(' ').filter(|_| steps_in(command) == 1) else { return Vec::new() };
    // `check:build` may well look at what a build made, and build nothing.
    if !detect::is_one_of(runner.trim_end_matches(" run"), "npm pnpm yarn bun make just mise task")
        || has_word(task, "build")
    {
        return Vec::new();
    }
    let stem = [":fix", "-fix", ":write"].iter().find_map(|end| task.strip_suffix(end)).unwrap_or(task);
    let names =
        [':', '-', '_'].into_iter().flat_map(|mark| [format!("{stem}{mark}check"), format!("check{mark}{stem}")]);
    let runner = if runner == "npm" { "npm run" } else { runner };
    names.chain([stem.to_owned()]).map(|name| format!("{runner} {name}")).collect()
}
