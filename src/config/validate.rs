//! The rules between keys that types cannot state.

use std::collections::HashSet;
use std::path::{Component, Path};
use std::time::Duration;

use super::{Check, Config, Globs, Kind, Pattern, Provider};
use crate::error::Error;
use crate::{guard, text};

const MAX_CHECKS: usize = 1000;
/// Leaves room under the time-out that `init` gives the hook.
const MAX_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
/// Names that the gate's own checks go by.
const RESERVED: [&str; 3] = ["integrity", "protect", "goal"];

pub(super) struct Problem {
    /// The path of keys to the value at fault.
    pub keys: Vec<String>,
    pub error: Error,
}

type Checked = Result<(), Problem>;

fn refuse(keys: &[&str], message: impl Into<String>, hint: impl Into<String>) -> Checked {
    let keys = keys.iter().map(|key| key.to_string()).collect();
    Err(Problem { keys, error: Error::usage(message).hint(hint) })
}

pub(super) fn validate(config: &Config) -> Checked {
    if config.checks.len() > MAX_CHECKS {
        return refuse(
            &["check"],
            format!("there are more than {MAX_CHECKS} checks"),
            "use `each` to run one check per package",
        );
    }
    if !(1..=10).contains(&config.gate.max_stalls) {
        return refuse(&["gate", "max_stalls"], "`max_stalls` is out of range", "use a number from 1 to 10");
    }
    for (name, check) in &config.checks {
        kind(name, check)?;
        values(name, check)?;
        references(config, name, check)?;
    }
    let mut acyclic = HashSet::new();
    for name in config.checks.keys() {
        no_cycle(config, &mut vec![name.as_str()], &mut acyclic)?;
    }
    tiers(config)?;
    services(config)
}

fn kind(name: &str, check: &Check) -> Checked {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.:".contains(c);
    if name.is_empty() || name.starts_with('-') || name.len() > 64 || !name.chars().all(is_plain) {
        return refuse(
            &["check", name],
            format!("{name:?} cannot be a check's name"),
            "use up to 64 letters, digits, `-`, `_`, `.` and `:`",
        );
    }
    if RESERVED.contains(&name) {
        return refuse(&["check", name], format!("`{name}` is the name of a built-in check"), "choose another name");
    }
    let kind = check.kind();
    let runs = matches!(kind, Kind::Command | Kind::Expect | Kind::Coverage);
    let mut keys = check.kind_keys().map(|(key, _)| key).chain((check.run.is_some() && !runs).then_some("run"));
    if let (Some(first), Some(second)) = (keys.next(), keys.next()) {
        return refuse(
            &["check", name, second],
            format!("check `{name}` has both `{first}` and `{second}`"),
            "split it into two checks",
        );
    }
    if matches!(kind, Kind::Command | Kind::Expect) && check.run.as_ref().is_none_or(|run| run.trim().is_empty()) {
        return refuse(
            &["check", name, "run"],
            format!("check `{name}` has nothing to run"),
            "add a command, as in run = \"pytest\"",
        );
    }
    for (present, key, fits, partner) in [
        (check.file.is_some(), "file", kind == Kind::Sections, "sections"),
        (check.cite, "cite", kind == Kind::Sections, "sections"),
        (check.triage, "triage", kind == Kind::Sections, "sections"),
        (check.each.is_some(), "each", matches!(kind, Kind::Command | Kind::Coverage), "run"),
        (check.report.is_some(), "report", check.run.is_some(), "run"),
        (check.eager, "eager", check.run.is_some(), "run"),
    ] {
        if present && !fits {
            return refuse(
                &["check", name, key],
                format!("`{key}` has no effect in check `{name}`"),
                format!("it goes with `{partner}`; remove it"),
            );
        }
    }
    if check.each.is_some() && check.dir.is_some() {
        return refuse(
            &["check", name, "dir"],
            format!("check `{name}` has both `each` and `dir`"),
            "remove `dir`: `each` runs in every package's folder",
        );
    }
    Ok(())
}

fn values(name: &str, check: &Check) -> Checked {
    for (empty, key) in [
        (check.paths.as_ref().is_some_and(Globs::is_empty), "paths"),
        (check.agents.as_ref().is_some_and(Globs::is_empty), "agents"),
        (check.require_change.as_ref().is_some_and(Globs::is_empty), "require_change"),
        (check.on.as_ref().is_some_and(Vec::is_empty), "on"),
        (check.sections.as_ref().is_some_and(Vec::is_empty), "sections"),
        (check.each.as_ref().is_some_and(|each| each.globs().is_empty()), "each"),
    ] {
        if empty {
            return refuse(
                &["check", name, key],
                format!("`{key}` is empty in check `{name}`"),
                "list at least one entry, or remove the key",
            );
        }
    }
    for (path, key) in [(&check.dir, "dir"), (&check.expect, "expect"), (&check.file, "file")] {
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if path.as_ref().is_some_and(|path| !Path::new(path).components().all(stays_inside)) {
            return refuse(
                &["check", name, key],
                format!("`{key}` leads out of the repository"),
                "give a path from the repository's root, without `..`",
            );
        }
    }
    if let Some(Err(cause)) = check.each.as_ref().map(|each| Globs::new(each.globs())) {
        return refuse(&["check", name, "each"], cause, "write it as in each = \"packages/*\"");
    }
    if check.run.as_deref().is_some_and(guard::has_negated_pipeline) {
        return refuse(
            &["check", name, "run"],
            format!("check `{name}` negates a pipeline, so it would pass if the first command failed or lost its pipe"),
            "negate one command alone, as in out=$(a); ! grep -q x <<< \"$out\"",
        );
    }
    if check.time_limit() > MAX_TIMEOUT {
        return refuse(
            &["check", name, "timeout"],
            "the time-out is over the limit of 2 hours",
            "leave a check this slow to CI",
        );
    }
    if let Some(variable) = check.env.keys().find(|key| key.is_empty() || key.contains(['=', '\0'])) {
        return refuse(
            &["check", name, "env"],
            format!("{variable:?} cannot be a variable's name"),
            "write it as in env = { CI = \"1\" }",
        );
    }
    let coverage = check.coverage.as_ref();
    for (percentage, table, key) in [
        (coverage.and_then(|c| c.changed_lines), "coverage", "changed_lines"),
        (coverage.and_then(|c| c.total), "coverage", "total"),
        (check.screenshot.as_ref().and_then(|s| s.threshold), "screenshot", "threshold"),
    ] {
        if percentage.is_some_and(|value| !(0.0..=100.0).contains(&value)) {
            return refuse(
                &["check", name, table, key],
                format!("`{key}` is not a percentage"),
                "use a number from 0 to 100",
            );
        }
    }
    if coverage.is_some_and(|c| c.changed_lines.is_none() && c.total.is_none()) {
        return refuse(
            &["check", name, "coverage"],
            format!("check `{name}` has no threshold"),
            "add `changed_lines` or `total`",
        );
    }
    if coverage.is_some() && check.needs.is_empty() && check.run.is_none() {
        let hint = "name the check that writes it, as in needs = [\"test\"]";
        return refuse(&["check", name, "coverage"], format!("nothing writes the report of check `{name}`"), hint);
    }
    pattern(&["check", name, "tasks"], check.tasks.as_ref())
}

fn pattern(keys: &[&str], pattern: Option<&Pattern>) -> Checked {
    let Some(Err(cause)) = pattern.map(Pattern::regex) else { return Ok(()) };
    let cause = cause.to_string();
    let cause = cause.lines().last().unwrap_or("").trim_start_matches("error: ");
    refuse(keys, format!("`tasks` is not a regular expression: {cause}"), "write it as in tasks = '(?i)\\bbug\\b'")
}

fn references(config: &Config, name: &str, check: &Check) -> Checked {
    let needs = check.needs.iter().map(|other| ("needs", "waits for", other));
    for (key, verb, other) in needs.chain(check.repro.iter().map(|other| ("repro", "relies on", other))) {
        let Some(named) = config.checks.get(other) else {
            let hint = match text::nearest(other, config.checks.keys().map(String::as_str)) {
                Some(right) => format!("change it to `{right}`"),
                None => format!("add [check.{other}], or remove it from `{key}`"),
            };
            return refuse(
                &["check", name, key],
                format!("check `{name}` {verb} `{other}`, which is not defined"),
                hint,
            );
        };
        if key == "repro" && named.kind() != Kind::Command {
            return refuse(
                &["check", name, key],
                format!("`{other}` does not run tests"),
                "name a check that has `run`",
            );
        }
    }
    Ok(())
}

fn no_cycle<'a>(config: &'a Config, trail: &mut Vec<&'a str>, acyclic: &mut HashSet<&'a str>) -> Checked {
    let name = trail[trail.len() - 1];
    let check = &config.checks[name];
    for next in check.needs.iter().chain(&check.repro) {
        if trail.contains(&next.as_str()) {
            let circle = format!("checks wait for each other: {} → {next}", trail.join(" → "));
            return refuse(&["check", name, "needs"], circle, format!("remove `{next}` from `needs`"));
        }
        if !acyclic.contains(next.as_str()) {
            trail.push(next);
            no_cycle(config, trail, acyclic)?;
            trail.pop();
        }
    }
    acyclic.insert(name);
    Ok(())
}

fn tiers(config: &Config) -> Checked {
    for (index, rule) in config.tiers.iter().enumerate() {
        let index = index.to_string();
        if rule.tasks.is_none() && rule.paths.is_none() {
            return refuse(&["tier", &index], "this tier rule matches nothing", "add `tasks` or `paths`");
        }
        pattern(&["tier", &index, "tasks"], rule.tasks.as_ref())?;
    }
    Ok(())
}

fn services(config: &Config) -> Checked {
    let judge = &config.judge;
    if judge.provider != Provider::Host && judge.model.is_none() {
        return refuse(&["judge", "provider"], "this provider needs a model", "add model = \"…\" under [judge]");
    }
    let is_http = |url: &str| url.starts_with("http://") || url.starts_with("https://");
    if judge.url.as_deref().is_some_and(|url| !is_http(url)) {
        return refuse(
            &["judge", "url"],
            "the judge's `url` is not an HTTP address",
            "write it as in \"http://localhost:8080/v1\"",
        );
    }
    if config.cache.as_ref().is_some_and(|cache| !is_http(&cache.url) && !cache.url.starts_with("s3://")) {
        return refuse(
            &["cache", "url"],
            "the cache's `url` is neither HTTP nor S3",
            "start it with https:// or s3://",
        );
    }
    if let Some(index) =
        config.protect.no_run.iter().position(|rule| shlex::split(rule).is_none_or(|words| words.is_empty()))
    {
        return refuse(
            &["protect", "no_run", &index.to_string()],
            "this `no_run` rule is not a command",
            "write it as in \"git push --force\"",
        );
    }
    Ok(())
}
