//! A prompt for a team's lead, which states the gates that this project really has.

use super::phrases::{inert, inline};
use crate::config::{Check, Config, Globs, Mode, Moment, Tier};
use crate::text;

pub fn spawn_prompt(config: &Config, locked: &[String], goal: &str) -> String {
    let mut parts = vec![
        format!("Create an agent team for this goal:\n\n{}", inert(goal.trim())),
        "Split the work into small tasks, and give each teammate its own files. Put the rules below in each teammate's prompt.".into(),
        "This project's Definition of Done is enforced by donegate. Its gate runs when a task is marked complete, when a teammate goes idle and when you stop. A task that fails its gate stays open.".into(),
        mode(config),
    ];
    let integrity = "integrity: no test may be skipped, weakened, deleted or special-cased to get a pass";
    let checks = config.checks.iter().map(|(name, check)| describe(config, name, check));
    parts.extend(list("Checks", checks.chain(config.gate.integrity.then(|| integrity.to_owned()))));
    parts.extend(list("Never", protections(config, locked)));
    parts.extend(
        config
            .idle
            .as_ref()
            .map(|idle| format!("When a teammate goes idle green, donegate runs `{}`.", inline(&idle.run))),
    );
    parts.push(format!(
        "Each teammate runs `donegate check` before it completes a task. One that cannot get it green, or needs the person, runs `donegate stuck \"why\"` and says so; after {} in a row with nothing mended, the task is left open as FAILED. `donegate status` shows the teammates and tasks. Your own last stop answers for the whole tree.",
        text::count(config.gate.max_stalls as usize, "block")
    ));
    parts.join("\n\n")
}

fn list(title: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items: String = items.into_iter().map(|item| format!("\n- {}", inline(&item))).collect();
    (!items.is_empty()).then(|| format!("{title}:{items}"))
}

fn quoted<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    items.into_iter().map(|item| format!("`{}`", item.as_ref())).collect::<Vec<_>>().join(", ")
}

fn globs(globs: &Globs) -> String {
    quoted(globs.sources())
}

fn lowercase(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

fn mode(config: &Config) -> String {
    let meaning = match config.gate.mode {
        Mode::Standard => "each gate runs the checks that the agent's changes call for",
        Mode::Strict => "every task passes every gate, with no inherited failures, flaky passes or waivers",
        Mode::Tiered => {
            "a gate runs the checks up to its tier (light, normal, full), which is normal unless a rule sets it"
        }
        Mode::Progressive => {
            "light checks for the first tasks, more as tasks are completed, and all for the last task and your last stop"
        }
    };
    let rules = config.tiers.iter().filter(|_| config.gate.mode == Mode::Tiered).map(|rule| {
        let tasks = rule.tasks.iter().map(|tasks| format!("the task matches `{}`", tasks.source()));
        let when: Vec<String> =
            tasks.chain(rule.paths.iter().map(|paths| format!("{} changed", globs(paths)))).collect();
        format!("{} when {}", lowercase(rule.tier), when.join(" or "))
    });
    let rules = list(" Of the rules that match, the highest wins", rules).unwrap_or_default();
    format!("The mode is {}: {meaning}.{rules}", lowercase(config.gate.mode))
}

fn describe(config: &Config, name: &str, check: &Check) -> String {
    let has_tiers = matches!(config.gate.mode, Mode::Tiered | Mode::Progressive);
    let moments = |on: &Vec<Moment>| on.iter().map(lowercase).collect::<Vec<_>>().join(", ");
    let conditions = [
        check.dir.as_ref().map(|dir| format!("in `{dir}`")),
        check.each.as_ref().map(|each| format!("in each changed package of {}", quoted(each.globs()))),
        check.paths.as_ref().map(|paths| format!("when {} changed", globs(paths))),
        check.agents.as_ref().map(|agents| format!("for teammates named {}", globs(agents))),
        check.tasks.as_ref().map(|tasks| format!("for tasks that match `{}`", tasks.source())),
        check.on.as_ref().map(|on| format!("only on {}", moments(on))),
        (!check.needs.is_empty()).then(|| format!("after {}", check.needs.join(", "))),
        (has_tiers && check.tier > Tier::Light).then(|| format!("from the {} tier", lowercase(check.tier))),
    ];
    let clauses: Vec<String> = [demand(check)].into_iter().chain(conditions.into_iter().flatten()).collect();
    format!("{name}: {}", clauses.join("; "))
}

/// What it takes to pass.
fn demand(check: &Check) -> String {
    let run = check.run.as_deref().unwrap_or("").trim().replace('\n', "; ");
    match check {
        Check { expect: Some(fixture), .. } => format!("`{run}` must print what `{fixture}` holds"),
        Check { require_change: Some(files), .. } => format!("add an entry to {}", globs(files)),
        Check { coverage: Some(coverage), .. } => {
            let floors = [(coverage.changed_lines, "the changed lines"), (coverage.total, "all lines")];
            let floors = floors.into_iter().filter_map(|(floor, of)| Some(format!("{}% of {of}", floor?)));
            format!("tests must cover {}", floors.collect::<Vec<_>>().join(" and "))
        }
        Check { screenshot: Some(page), .. } => format!("{} must look like `{}`", page.url, page.mockup),
        Check { repro: Some(tests), .. } => {
            format!("write a test first, and see `donegate check {tests}` fail on it before the fix")
        }
        Check { review: Some(review), .. } => {
            let spec = review.spec.as_ref().map(|spec| format!(" against `{spec}`")).unwrap_or_default();
            format!("a fresh model must find no gap in the change{spec}")
        }
        Check { sections: Some(sections), .. } => sections_demand(check, sections),
        _ => format!("`{run}` must pass"),
    }
}

fn sections_demand(check: &Check, sections: &[String]) -> String {
    let is_plan = check.on.as_ref().is_some_and(|on| on.contains(&Moment::Plan));
    let message = if is_plan { "the plan" } else { "the last message" };
    let place = check.file.as_ref().map_or(message.to_owned(), |file| format!("`{file}`"));
    let cite = if check.cite { ", citing a `file:line` that exists" } else { "" };
    let triage = if check.triage { ", with each finding marked must-fix or nice-to-have" } else { "" };
    format!("{place} must have content under each of the sections {}{cite}{triage}", quoted(sections))
}

fn protections(config: &Config, locked: &[String]) -> Vec<String> {
    let protect = &config.protect;
    let generated =
        protect.generators.iter().map(|(command, files)| format!(" (`{command}` may write {})", globs(files)));
    let rules = [
        ("edit", globs(&protect.no_edit) + &generated.collect::<String>()),
        ("edit the locked files", quoted(locked)),
        ("read", globs(&protect.no_read)),
        ("run", quoted(&protect.no_run)),
        ("change", "`donegate.toml` or the hooks".into()),
    ];
    rules.into_iter().filter(|(_, what)| !what.is_empty()).map(|(verb, what)| format!("{verb} {what}")).collect()
}
