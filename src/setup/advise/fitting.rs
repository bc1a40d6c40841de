//! The form in which a command that a rule asks for can run at every stop.

use super::evidence::Evidence;
use super::musts;
use crate::setup::detect;

/// They only start a build tool. Their tasks are judged as if the tool were called by name.
const BUILD_WRAPPERS: [(&str, &str); 2] = [("./gradlew ", "gradle "), ("./mvnw ", "mvn ")];

pub struct Fitted {
    pub command: String,
    /// Why it is not the command of the rule.
    pub note: Option<String>,
    /// It tests, lints or builds, by its own name or by what it calls.
    pub checks: bool,
}

/// An error says why `command` has no such form.
pub fn fit(evidence: Evidence, dir: &str, command: &str) -> Result<Fitted, String> {
    let vet = |command: &str| {
        let called =
            BUILD_WRAPPERS.iter().fold(command.to_owned(), |text, (wrapper, tool)| text.replace(wrapper, tool));
        detect::fit_to_check(evidence.survey, dir, &called)
    };
    let vetted = vet(command);
    let checks = musts::is_check(command)
        || vetted.as_ref().is_ok_and(|fit| fit.reached.iter().any(|tool| musts::finds_faults(tool)));
    let Some(hazard) = vetted.as_ref().map_or_else(|hazard| Some(*hazard), |fit| fit.mended) else {
        return Ok(Fitted { command: command.to_owned(), note: None, checks });
    };
    let reason = format!("`{command}` {hazard}");
    let is_safe = |twin: &String| evidence.resolves(dir, twin) && vet(twin).is_ok_and(|fit| fit.mended.is_none());
    // A copy of a script's steps would drift from it, and may hold steps that are no checks.
    let mended = vetted.ok().filter(|fit| !fit.is_spelled_out || steps_in(&fit.command) == steps_in(command));
    match twins(command).into_iter().find(is_safe).or(mended.map(|fit| fit.command)) {
        Some(command) => Ok(Fitted { checks: checks || musts::is_check(&command), command, note: Some(reason) }),
        None => Err(reason),
    }
}

fn steps_in(command: &str) -> usize {
    command.split(['&', '|', ';', '\n']).filter(|step| !step.is_empty()).count()
}

/// The names that a project gives to the variant of a task that only checks: `format:check` for `format`.
fn twins(command: &str) -> Vec<String> {
    let Some((runner, task)) = command.rsplit_once(' ').filter(|_| steps_in(command) == 1) else { return Vec::new() };
    if !detect::is_one_of(runner.trim_end_matches(" run"), "npm pnpm yarn bun make just mise task") {
        return Vec::new();
    }
    let stem = [":fix", "-fix", ":write"].iter().find_map(|end| task.strip_suffix(end)).unwrap_or(task);
    let names =
        [':', '-', '_'].into_iter().flat_map(|mark| [format!("{stem}{mark}check"), format!("check{mark}{stem}")]);
    let runner = if runner == "npm" { "npm run" } else { runner };
    names.chain([stem.to_owned()]).map(|name| format!("{runner} {name}")).collect()
}
