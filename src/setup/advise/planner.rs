//! From what a rule demands to the settings that enforce it.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::measure::{Measure, Setting};
use super::{Demand, Standing};
use crate::config::{Check, Config, Globs, Moment};
use crate::guard::Effects;
use crate::host::Action;
use crate::setup::detect::{self, Draft, Survey, is_one_of};

/// Programs whose next word says what is checked.
const LAUNCHERS: &str =
    "npm pnpm yarn bun make just mise task rake cargo go composer dotnet swift flutter dart mix bash sh";
/// Up to this size, a rule may be about a file that is yet to come.
const FILES_IN_A_NEW_PROJECT: usize = 50;
/// Programs that work only in a folder with one of these files.
const MANIFESTS: [(&str, &[&str]); 6] = [
    ("npm pnpm yarn bun", &["package.json"]),
    ("cargo", &["Cargo.toml"]),
    ("go", &["go.mod", "go.work"]),
    ("terraform", &["main.tf"]),
    ("uv poetry", &["pyproject.toml"]),
    ("make", &["Makefile", "makefile", "GNUmakefile"]),
];
/// Lock files, and the programs that rightly rewrite them.
const LOCK_FILES: [(&str, &str); 10] = [
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("Cargo.lock", "cargo"),
    ("uv.lock", "uv"),
    ("poetry.lock", "poetry"),
    ("go.mod", "go"),
    ("go.sum", "go"),
    ("composer.lock", "composer"),
];

/// Decides each rule's standing, against the config and the rules before it.
pub(super) struct Planner<'a> {
    survey: &'a Survey<'a>,
    config: &'a Config,
    draft: OnceCell<Draft>,
    names: HashSet<String>,
    /// What earlier rules asked for.
    proposed: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(survey: &'a Survey, config: &'a Config) -> Self {
        let names = config.checks.keys().cloned().collect();
        Self { survey, config, draft: OnceCell::new(), names, proposed: HashSet::new() }
    }

    pub fn standing(&mut self, demands: Vec<Demand>) -> Standing {
        let (mut measures, mut rest) = (Vec::new(), Standing::Judgement);
        for demand in demands {
            match self.meet(demand) {
                Standing::Enforceable(more) => measures.extend(more),
                Standing::Judgement => {}
                other if !matches!(rest, Standing::Unfit(_)) => rest = other,
                _ => {}
            }
        }
        if measures.is_empty() { rest } else { Standing::Enforceable(measures) }
    }

    fn meet(&mut self, demand: Demand) -> Standing {
        let protect = &self.config.protect;
        match demand {
            Demand::NoRead(path) => self.protect_path("no_read", &protect.no_read, &path, &[]),
            Demand::NoEdit { path, mut generators } => {
                generators.retain(|command| !command.contains(['<', '&', '|', ';']));
                if let Some((_, program)) = LOCK_FILES.iter().find(|(name, _)| path.ends_with(name)) {
                    generators.retain(|command| command.starts_with("make "));
                    generators.push(program.to_string());
                }
                self.protect_path("no_edit", &protect.no_edit, &path, &generators)
            }
            Demand::NoRun(command) => {
                if shlex::split(&command).is_none_or(|words| words.is_empty()) {
                    return Standing::Judgement;
                }
                let call = Action::Shell { command: command.clone(), dir: None, background: false };
                let effects = Effects::of(&call, self.survey.root, self.survey.root);
                match protect.no_run.iter().find(|rule| effects.runs(rule)) {
                    Some(rule) => Standing::Enforced(format!("no_run `{rule}`")),
                    None => self.once(format!("no_run {command}"), |_| vec![Measure::protect("no_run", &command)]),
                }
            }
            Demand::Run { command, paths } => self.run(&command, &paths, None),
            Demand::RunKnown(role) => self.known(role),
            Demand::Changelog(name) => self.changelog(&name),
        }
    }

    fn once(&mut self, subject: String, measures: impl FnOnce(&mut Self) -> Vec<Measure>) -> Standing {
        if self.proposed.insert(subject) { Standing::Enforceable(measures(self)) } else { Standing::Repeated }
    }

    fn protect_path(&mut self, key: &str, present: &Globs, path: &str, generators: &[String]) -> Standing {
        let Some(glob) = self.glob(path) else { return Standing::Judgement };
        let sample = glob.trim_start_matches('/').replace("**", "x/x").replace('*', "x");
        if let Some(rule) = present.sources().find(|rule| *rule == glob).or(present.matching(&sample)) {
            return Standing::Enforced(format!("{key} `{rule}`"));
        }
        let allowed =
            |command: &String| Measure::new(&["protect", "generators"], command, Setting::Entries(vec![glob.clone()]));
        self.once(format!("{key} {glob}"), |_| {
            [Measure::protect(key, &glob)].into_iter().chain(generators.iter().map(allowed)).collect()
        })
    }

    /// Prose often leaves out the folders above a path.
    fn glob(&self, path: &str) -> Option<String> {
        let path =
            path.strip_suffix("/*").or(path.strip_suffix("/**")).map_or(path.to_owned(), |folder| format!("{folder}/"));
        let is_folder = path.ends_with('/') || self.survey.root.join(path.trim_start_matches('/')).is_dir();
        let glob = if is_folder { format!("{}/**", path.trim_end_matches('/').trim_end_matches("/**")) } else { path };
        let is_used = |glob: &str| {
            Globs::new([glob]).is_ok_and(|globs| self.survey.files_under("").any(|file| globs.matches(file)))
        };
        let deeper = format!("**/{glob}");
        // In a project of any size, a plain name that matches nothing is a file kept somewhere else.
        let is_plain_name =
            !glob.contains(['/', '*']) && !glob.starts_with('.') && !self.survey.root.join(&glob).exists();
        let glob = match (is_used(&glob), is_used(&deeper)) {
            (false, true) => deeper,
            (false, false) if is_plain_name && self.survey.files_under("").nth(FILES_IN_A_NEW_PROJECT).is_some() => {
                return None;
            }
            _ => glob,
        };
        Globs::new([&glob]).is_ok().then_some(glob)
    }

    fn run(&mut self, command: &str, paths: &[String], role: Option<&str>) -> Standing {
        let Some(dir) = self.folder_for(command) else { return Standing::Judgement };
        let fit = detect::fit_to_check(self.survey, dir, command);
        let wanted = [command, fit.as_deref().unwrap_or(command)].map(steps);
        let running = |step: &Vec<&str>| {
            self.binding_checks().find(|(_, check)| {
                check.dir.as_deref().unwrap_or_default() == dir
                    && check.run.as_deref().is_some_and(|run| steps(run).contains(step))
            })
        };
        if let Some(checks) = wanted.iter().find_map(|steps| steps.iter().map(running).collect::<Option<Vec<_>>>())
            && let Some((name, _)) = checks.first()
        {
            return Standing::Enforced(format!("check `{name}`"));
        }
        let run = match &fit {
            Ok(run) => run.clone(),
            Err(hazard) => return Standing::Unfit(format!("`{command}` {hazard}")),
        };
        let Some(paths) = paths.iter().map(|path| self.glob(path)).collect::<Option<Vec<_>>>() else {
            return Standing::Judgement;
        };
        let name = match wanted[0].iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
            [[launcher, name, ..]] if is_one_of(launcher, LAUNCHERS) => name,
            [[program, ..]] => program,
            _ => "verify",
        };
        let subject = format!("run {:?} {paths:?}", wanted[1]);
        self.once(subject, |this| {
            let mut measures = this.check(role.unwrap_or(name), "run", Setting::Text(run), paths);
            measures.extend((!dir.is_empty()).then(|| measures[0].beside("dir", Setting::Text(dir.to_owned()))));
            measures
        })
    }

    /// Where `command` finds its manifest. Nothing if that could be one of several folders.
    fn folder_for(&self, command: &str) -> Option<&'a str> {
        let program = command.split(' ').next().unwrap_or_default();
        let Some((_, manifests)) = MANIFESTS.iter().find(|(programs, _)| is_one_of(program, programs)) else {
            return Some("");
        };
        match self.survey.outermost_with(manifests)[..] {
            _ if command.contains("--prefix") || command.contains(" -C") || command.contains("--manifest-path") => {
                Some("")
            }
            [] => Some(""),
            [only] => Some(only),
            _ => None,
        }
    }

    /// "Always run the tests": the check that `init` would write for it.
    fn known(&mut self, role: &str) -> Standing {
        let is_it = |name: &str, run: &str| name.contains(role.trim_end_matches('s')) || run.contains(role);
        if let Some((name, _)) =
            self.binding_checks().find(|(name, check)| is_it(name, check.run.as_deref().unwrap_or_default()))
        {
            return Standing::Enforced(format!("check `{name}`"));
        }
        let drafted =
            Config::parse(&self.draft.get_or_init(|| detect::draft(self.survey.root)).text).unwrap_or_default();
        match drafted.checks.get(role) {
            Some(Check { run: Some(run), dir: None, each: None, .. }) => self.run(run, &[], Some(role)),
            _ => Standing::Judgement,
        }
    }

    fn changelog(&mut self, name: &str) -> Standing {
        let named = name.contains('.').then(|| format!("/{name}"));
        let Some(entry) = named.or_else(|| detect::changelog_glob(self.survey)) else { return Standing::Judgement };
        let sample = format!("{}{}", entry.trim_start_matches('/'), if entry.ends_with('/') { "x.md" } else { "" });
        let requires = |check: &Check| check.require_change.as_ref().is_some_and(|globs| globs.matches(&sample));
        if let Some((name, _)) = self.binding_checks().find(|(_, check)| requires(check)) {
            return Standing::Enforced(format!("check `{name}`"));
        }
        let paths = detect::source_globs(self.survey);
        self.once("changelog".into(), |this| {
            this.check("changelog", "require_change", Setting::Entries(vec![entry]), paths)
        })
    }

    /// The checks that hold at every stop of every agent.
    fn binding_checks(&self) -> impl Iterator<Item = (&'a String, &'a Check)> + use<'a> {
        let at_stop = |check: &Check| check.on.as_ref().is_none_or(|moments| moments.contains(&Moment::Stop));
        self.config
            .checks
            .iter()
            .filter(move |(_, check)| at_stop(check) && check.agents.is_none() && check.tasks.is_none())
    }

    fn check(&mut self, name: &str, key: &str, setting: Setting, paths: Vec<String>) -> Vec<Measure> {
        let stem = name.rsplit('/').next().unwrap_or(name).split('.').next().unwrap_or_default();
        let stem: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(40).collect();
        let stem = Some(stem.trim_matches('-'))
            .filter(|stem| !stem.is_empty() && !is_one_of(stem, "integrity protect goal"))
            .unwrap_or("verify");
        let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
        let name = names.find(|name| self.names.insert(name.clone())).unwrap_or_default();
        let paths = (!paths.is_empty()).then(|| Measure::new(&["check", &name], "paths", Setting::Entries(paths)));
        [Measure::new(&["check", &name], key, setting)].into_iter().chain(paths).collect()
    }
}

/// What each step of a command runs, without flags and launchers: `npm test` and `npm run test -s` are the same.
fn steps(command: &str) -> Vec<Vec<&str>> {
    let is_noise = |word: &&str| {
        word.starts_with('-')
            || word.contains('=')
            || is_one_of(word, "run exec npx bundle uv poetry python python3 . ./... {files} tests tests/ warnings")
    };
    command.split("&&").map(|step| step.split_whitespace().filter(|word| !is_noise(word)).collect()).collect()
}
