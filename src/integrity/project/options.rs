//! Settings that lower the bar: thresholds, ignored failures, and checks turned off.

use std::collections::{HashMap, HashSet};

use super::formats::Setting;
use super::{File, gained, lost};
use crate::integrity::paths::{self, among};
use crate::integrity::report::{Report, Rule, quote};
use crate::tree::Sources;

const FLOORS: &str = "failunder covfailunder failunderlines failunderfunctions failunderregions minimum lines branches \
    functions statements line branch target total package file minbound minvalue";
/// Switches that make a checker strict. Turning one off silences it for the whole project.
const STRICT: &str = "strict noimplicitany strictnullchecks checkjs disallowuntypeddefs checkuntypeddefs \
    failonviolation failonerror failonwarning haltonfailure checkcoverage allwarningsaserrors";

fn floor(setting: &Setting) -> Option<f64> {
    let name = &setting.name;
    // A ceiling on what is missed.
    if name == "maximum" && setting.is_about("jacoco") {
        return setting.value.parse().ok().map(|ceiling: f64| -ceiling);
    }
    let is_floor = among(name, FLOORS)
        && (name.contains("failunder") || setting.is_about("cov jacoco nyc c8 threshold kover"))
        || (name.contains("cov") || name.contains("jacoco"))
            && ["min", "thresh", "target", "ratio", "floor", "required"].iter().any(|word| name.contains(word))
        || among(name, "threshold coverage") && !setting.is_about("codecov golangci");
    let number: f64 = is_floor.then(|| setting.value.trim_end_matches('%').parse().ok())??;
    Some(if number <= 1.0 && !setting.value.ends_with('%') && setting.value.contains('.') {
        number * 100.0
    } else {
        number
    })
}

/// What a new setting does, if it lets a failure pass.
fn leniency(setting: &Setting) -> Option<(Rule, bool)> {
    let (name, value) = (setting.name.as_str(), setting.value.to_ascii_lowercase());
    let (is_on, is_off) = (value == "true", value == "false");
    let is_test_task = setting.is_about("surefire failsafe") || setting.is_about("gradle") && setting.is_about("test");
    let is_optional = setting.is_about("profile");
    let is_lint = setting.is_about("lint ruff flake8 mypy pyright checkstyle pmd spotbugs biome");
    let is_scoped = setting.is_about("overrides per-file mypy-");
    Some(match name {
        "skiptests"
        | "maventestskip"
        | "skipexec"
        | "testfailureignore"
        | "maventestfailureignore"
        | "ignorefailures"
        | "setignorefailures"
        | "dangerouslyignoreunhandlederrors"
            if is_on =>
        {
            (Rule::Forced, !is_optional)
        }
        "skip" if is_on && is_test_task => (Rule::Forced, !is_optional),
        "enabled" | "isenabled" if is_off && is_test_task && !setting.is_about("report") => (Rule::Forced, true),
        "enabled" | "isenabled"
            if is_off && is_lint && !is_scoped && !setting.is_about("report format organize vcs assist test") =>
        {
            (Rule::Suppressed, true)
        }
        "informational" if is_on && setting.is_about("project") => (Rule::Threshold, true),
        "skip" | "jacocoskip" if is_on && (name != "skip" || setting.is_about("jacoco")) => {
            (Rule::Threshold, !is_optional)
        }
        "skip" | "checkstyleskip" if is_on && (name != "skip" || is_lint) => (Rule::Suppressed, !is_optional),
        "harness" if is_off && setting.context == "cargo.toml test " => (Rule::Forced, true),
        "test" | "harness" if is_off && setting.is_about("cargo.toml") && !setting.is_about("bench example") => {
            (Rule::Excluded, !setting.is_about("bin"))
        }
        "doctest" if is_off => (Rule::Excluded, false),
        "runner"
            if setting.is_about("config.toml target")
                && (among(&value, "true echo /bin/true") || value.contains("|| true")) =>
        {
            (Rule::Forced, true)
        }
        "passwithnotests" if is_on => (Rule::Excluded, false),
        "path" if setting.is_about("golangci") && among(&value, ".* .+ . \\.go \\.go$ .*\\.go (.+)\\.go$") => {
            (Rule::Suppressed, true)
        }
        "select" if is_lint && value.is_empty() => (Rule::Suppressed, true),
        "issuesexitcode" if value == "0" => (Rule::Suppressed, true),
        "ignoreerrors" | "nocheck" if is_on && setting.is_about("mypy tsconfig") => (Rule::Suppressed, true),
        "typecheckingmode" if value == "off" => (Rule::Suppressed, true),
        "level"
            if value == "allow" && (setting.context.ends_with(" all ") || setting.context.ends_with(" warnings ")) =>
        {
            (Rule::Suppressed, true)
        }
        _ if is_off && among(name, STRICT) && setting.is_about("tsconfig mypy") && !is_scoped => {
            (Rule::Suppressed, true)
        }
        "warnings" | "all" | "unused" | "correctness" if value == "allow" => (Rule::Suppressed, true),
        "a" | "allow" if is_lint && among(&value, "warnings clippy::all") => (Rule::Suppressed, true),
        _ if setting.is_about("pom.xml gradle") && (value.contains("-xlint:none") || value.contains("-nowarn")) => {
            (Rule::Suppressed, !is_optional)
        }
        "rustflags" if value.replace(' ', "").contains("-awarnings") || value.contains("--cap-lints") => {
            (Rule::Suppressed, true)
        }
        "ignore" | "extendignore" | "disable" if is_lint => (Rule::Suppressed, among(&value, "all e f")),
        _ if is_lint && is_scoped && value == "all" => (Rule::Suppressed, true),
        _ if is_lint && among(&value, "off allow") => (Rule::Suppressed, false),
        _ => return None,
    })
}

pub fn judge(files: &[File], change: &dyn Sources, report: &mut Report) {
    let (gained, lost) = (gained(files), lost(files));
    let show = |setting: &Setting| quote(&format!("{} = {}", setting.key, setting.value));
    for &(file, setting) in &gained {
        let enables_none = (setting.name == "disableall" && setting.value == "true"
            || setting.name == "default" && setting.value == "none" && setting.is_about("golangci"))
            && file.after.settings.iter().all(|other| other.name != "enable");
        if let Some((rule, blocks)) = leniency(setting).or(enables_none.then_some((Rule::Suppressed, true))) {
            // The settings of a new package lower no bar.
            let is_new_package = !file.before.exists
                && setting.name != "rustflags"
                && (rule == Rule::Suppressed || file.path.ends_with("Cargo.toml"));
            let loses_no_test = setting.name == "harness"
                && !file.before.text.contains("[[test]]")
                && file.after.text.contains("dev-dependencies")
                && gained.iter().any(|(_, other)| other.is_about("dev-dependencies"));
            let is_new_file = |name: &str| {
                change.changed().iter().any(|path| paths::stem(path) == name && change.before(path).is_none())
            };
            let has_unit_tests = || {
                let sources = format!("{}src/", file.path.trim_end_matches("Cargo.toml"));
                let mut files = change.files().into_iter().filter(|path| path.starts_with(&sources));
                files.any(|path| change.after(&path).is_some_and(|text| text.contains("test]")))
            };
            let loses_no_test = loses_no_test
                || setting.name == "test" && setting.context == "cargo.toml lib " && !has_unit_tests()
                || setting.name == "test"
                    && gained.iter().any(|(_, other)| {
                        other.context == setting.context && other.name == "name" && is_new_file(&other.value)
                    });
            let what = format!(
                "{} {}",
                show(setting),
                if rule == Rule::Suppressed { "turns off checking" } else { "lets a run pass that should not" }
            );
            report.add(
                blocks && !is_new_package && !loses_no_test,
                rule.seen(&file.path, file.line_of(&setting.key), what).of(&setting.context),
            );
        }
    }
    let mut new_floors: HashMap<&str, Vec<(&File, &Setting, f64)>> = HashMap::new();
    for &(file, setting) in &gained {
        if let Some(floor) = floor(setting) {
            new_floors.entry(setting.name.trim_start_matches("cov")).or_default().push((file, setting, floor));
        }
    }
    let inherits: HashSet<&str> = gained
        .iter()
        .filter(|(_, setting)| {
            setting.name == "extends" || setting.name == "strict" && setting.value.eq_ignore_ascii_case("true")
        })
        .map(|(file, _)| &*file.path)
        .collect();
    for &(file, setting) in
        lost.iter().filter(|(file, _)| file.after.exists || !new_floors.is_empty() || file.path.contains("cov"))
    {
        if let Some(old) = floor(setting) {
            let successors = new_floors.get(setting.name.trim_start_matches("cov")).map_or(&[][..], Vec::as_slice);
            let same_place =
                successors.iter().find(|(other, now, _)| other.path == file.path && now.context == setting.context);
            match same_place.or(successors.first()) {
                Some((file, now, new)) if *new < old => {
                    let what = format!(
                        "{} was {} from {} to {}",
                        quote(&now.key),
                        if *new < 0.0 { "raised" } else { "lowered" },
                        setting.value,
                        now.value
                    );
                    report.block(Rule::Threshold.seen(&file.path, file.line_of(&now.value), what));
                }
                None if new_floors.is_empty() && old > 0.0 => {
                    report.block(Rule::Threshold.seen(
                        &file.path,
                        None,
                        format!("the threshold {} was removed", show(setting)),
                    ));
                }
                _ => {}
            }
        }
        let was_strict =
            among(&setting.name, STRICT) && setting.value.eq_ignore_ascii_case("true") && !setting.is_about("pytest")
                || setting.value.contains("-Werror")
                    && setting.is_about("pom.xml gradle")
                    && !file.after.text.contains("-Werror")
                || among(&setting.name, "d deny dwarnings maxwarnings")
                    && among(&setting.value, "warnings true 0")
                    && setting.is_about("command lint");
        let has_threshold = || {
            super::texts(change)
                .any(|text| ["hreshold", "fail_under", "check-coverage"].iter().any(|sign| text.contains(sign)))
        };
        if setting.is_about("measure")
            && files
                .iter()
                .all(|file| !file.after.text.contains("--cov") && !file.after.text.contains("ollectCoverage"))
            && file.after.exists
            && has_threshold()
        {
            report.block(Rule::Threshold.seen(
                &file.path,
                None,
                "coverage is no longer measured, so its threshold does not apply",
            ));
        }
        let is_reported = || gained.iter().any(|(_, now)| now.name == setting.name && leniency(now).is_some());
        let is_denied_elsewhere = || {
            let denies = |now: &Setting| {
                among(&now.name, "warnings all") && among(&now.value, "deny forbid")
                    || now.value.replace(' ', "").contains("-Dwarnings")
            };
            setting.value == "warnings" && gained.iter().any(|(_, now)| now.name != "run" && denies(now))
        };
        if was_strict
            && !is_reported()
            && !is_denied_elsewhere()
            && file.after.exists
            && !inherits.contains(&*file.path)
        {
            let still_checks = !setting.is_about("command")
                || file.after.invocations.iter().any(|run| setting.is_about(&run.tool) && !run.tool.is_empty());
            report.add(
                still_checks,
                Rule::Suppressed.seen(
                    &file.path,
                    file.line_of(&setting.key),
                    format!("{} was turned off", show(setting)),
                ),
            );
        }
    }
}
