//! From what a rule demands to the settings that enforce it.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::evidence::Evidence;
use super::managers::PACKAGE_MANAGERS;
use super::measure::{Measure, Setting};
use super::mentions::Mentions;
use super::moments::Scope;
use super::words::has_word;
use super::{Demand, Standing, checks, fitting};
use crate::config::{Check, Config, Globs, Moment};
use crate::guard::Effects;
use crate::host::Action;
use crate::packages::folders;
use crate::setup::detect::{self, Draft, Survey, is_one_of};

/// Programs whose next word says what is checked.
const LAUNCHERS: &str = "npm pnpm yarn bun make just mise task pixi poe rake cargo go ./gradlew ./mvnw mage composer dotnet swift flutter dart mix bash sh";
const NAME_THE_GENERATOR: &str =
    "Put the command that writes them under [protect.generators], or its output blocks the stop";
/// Lock files, and the programs that rightly rewrite them.
pub const LOCK_FILES: [(&str, &str); 10] = [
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
    mentions: &'a Mentions,
    /// For the rule at hand.
    evidence: Evidence<'a>,
    doubt: Option<&'static str>,
    /// The folder of the project's part that the rule's headings name.
    part: Option<String>,
    draft: OnceCell<Draft>,
    names: HashSet<String>,
    /// What earlier rules asked for.
    proposed: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(survey: &'a Survey, config: &'a Config, mentions: &'a Mentions) -> Self {
        let names = config.checks.keys().cloned().collect();
        let evidence = Evidence { survey, home: "" };
        Self {
            survey,
            config,
            mentions,
            evidence,
            doubt: None,
            part: None,
            draft: OnceCell::new(),
            names,
            proposed: HashSet::new(),
        }
    }

    /// `home` is the folder of the rule's file. With a `doubt`, nothing is proposed.
    pub fn standing(
        &mut self,
        demands: Vec<Demand>,
        home: &'a str,
        titles: &[String],
        doubt: Option<&'static str>,
    ) -> Standing {
        (self.evidence.home, self.doubt) = (home, doubt);
        self.part = demands.first().and_then(|_| self.evidence.part_named_in(titles));
        let (mut measures, mut rest) = (Vec::new(), Standing::Judgement);
        for demand in demands {
            match self.meet(demand) {
                Standing::Enforceable(more) => measures.extend(more),
                Standing::Judgement => {}
                other if !matches!(rest, Standing::Unfit(_) | Standing::Unsure(_)) => rest = other,
                _ => {}
            }
        }
        let Some(last) = measures.last_mut() else { return rest };
        if let Standing::Unfit(reason) | Standing::Unsure(reason) = rest {
            let earlier = last.note.take().map(|note| note + ". ").unwrap_or_default();
            last.note = Some(format!("{earlier}Part of the rule is left out: {reason}"));
        }
        Standing::Enforceable(measures)
    }

    fn meet(&mut self, demand: Demand) -> Standing {
        let protect = &self.config.protect;
        match demand {
            Demand::NoRead(path) => self.protect_path("no_read", &protect.no_read, &path, &[]),
            Demand::NoEdit { path, mut generators, is_generated } => {
                generators = generators.iter().filter_map(|command| as_generator(command)).collect();
                if let Some((_, program)) = LOCK_FILES.iter().find(|(name, _)| path.ends_with(name)) {
                    generators.retain(|command| command.starts_with("make "));
                    generators.push(program.to_string());
                }
                // A changelog is written at a release, which is no part of an agent's work.
                let is_generated = is_generated && !path.to_lowercase().contains("changelog");
                let is_tracked = !self.evidence.is_new_project() && !self.evidence.is_ignored(&path);
                let doubt = self.doubt;
                self.doubt = doubt.or(match path.trim_end_matches(['/', '*']) {
                    "src" | "app" | "test" | "tests" => {
                        Some("it would freeze so much that it may hold for one kind of work only")
                    }
                    _ if !generators.is_empty() => None,
                    _ if path.contains("migrations") => Some("it would also stop a new migration from being added"),
                    _ => (is_generated && is_tracked).then_some("it names no command that may still write the files"),
                });
                let mut standing = self.protect_path("no_edit", &protect.no_edit, &path, &generators);
                if let Standing::Enforceable(measures) = &mut standing
                    && is_generated
                    && generators.is_empty()
                    && !self.evidence.is_ignored(&path)
                {
                    measures[0].note = Some(NAME_THE_GENERATOR.into());
                }
                self.doubt = doubt;
                standing
            }
            Demand::NoRun(command) => self.ban(&command),
            Demand::Run { command, scope, must_pass } => self.run(&command, &scope, None, must_pass),
            Demand::RunKnown(role) => self.known(role),
            Demand::Changelog(name) => self.changelog(&name),
        }
    }

    fn ban(&mut self, command: &str) -> Standing {
        if shlex::split(command).is_none_or(|words| words.is_empty()) {
            return Standing::Judgement;
        }
        let root = self.survey.root;
        let effects = |command: &str| {
            Effects::of(&Action::Shell { command: command.into(), dir: None, background: false }, root, root)
        };
        let banned = effects(command);
        if let Some(rule) = self.config.protect.no_run.iter().find(|rule| banned.runs(rule)) {
            return Standing::Enforced(format!("no_run `{rule}`"));
        }
        let program = command.split(' ').next().unwrap_or_default();
        if !self.mentions.knows(command) {
            // It may be a keyword of some language, or the name of a script.
            return Standing::Judgement;
        }
        let is_stopped = |used: &&String| *used != command && used.contains(program) && effects(used).runs(command);
        let lock_file = is_one_of(command, PACKAGE_MANAGERS).then(|| self.evidence.lock_file_of(program)).flatten();
        if let Some(used) = self.mentions.in_use().map(|mention| &mention.command).find(is_stopped) {
            Standing::Unsure(format!("a ban on `{command}` would also stop `{used}`"))
        } else if let Some(path) = lock_file {
            Standing::Unsure(format!("`{path}` shows that {program} is in use"))
        } else if command.contains(' ') && self.mentions.reserve(command) {
            Standing::Unsure(format!("the instructions allow `{command}` on some occasions"))
        } else {
            self.once(format!("no_run {command}"), |_| vec![Measure::protect("no_run", command)])
        }
    }

    fn once(&mut self, subject: String, measures: impl FnOnce(&mut Self) -> Vec<Measure>) -> Standing {
        match self.doubt {
            _ if self.proposed.contains(&subject) => Standing::Repeated,
            Some(doubt) => Standing::Unsure(doubt.to_owned()),
            None => {
                self.proposed.insert(subject);
                Standing::Enforceable(measures(self))
            }
        }
    }

    fn protect_path(&mut self, key: &str, present: &Globs, path: &str, generators: &[String]) -> Standing {
        let Some(glob) = self.evidence.glob(path) else { return not_found(path) };
        let sample = glob.trim_start_matches('/').replace("**", "x/x").replace('*', "x");
        if let Some(rule) = present.sources().find(|rule| *rule == glob).or(present.matching(&sample)) {
            return Standing::Enforced(format!("{key} `{rule}`"));
        }
        if self.evidence.is_ambiguous(&glob) {
            return Standing::Unsure(format!("several files are named `{glob}`"));
        }
        let allowed =
            |command: &String| Measure::new(&["protect", "generators"], command, Setting::Entries(vec![glob.clone()]));
        self.once(format!("{key} {glob}"), |_| {
            // The sample holds no secret, and is there to be read and kept up.
            let spares_sample = glob.starts_with(".env") && glob.ends_with('*');
            let sample = spares_sample.then(|| Measure::protect(key, "!.env.example"));
            [Measure::protect(key, &glob)].into_iter().chain(sample).chain(generators.iter().map(allowed)).collect()
        })
    }

    fn run(&mut self, command: &str, scope: &Scope, role: Option<&str>, must_pass: bool) -> Standing {
        let command = &scope.folder.as_ref().map_or(command.to_owned(), |folder| format!("cd {folder} && {command}"));
        let area = match &scope.areas[..] {
            [] => self.part.clone(),
            [name] if self.evidence.area(name).is_some() => self.evidence.area(name),
            names => return Standing::Unsure(format!("it may hold for one part only: {}", names.join(", "))),
        };
        let Some(dir) = self.evidence.folder_for(command, area.as_deref().filter(|_| !command.starts_with("cd ")))
        else {
            return if checks::is_check(command) { not_found(command) } else { Standing::Judgement };
        };
        let (dir, command) = entered(dir, command);
        let dir = dir.as_str();
        let fit = fitting::fit(self.evidence, dir, command);
        let wanted = [command, fit.as_ref().map_or(command, |fit| &fit.command)].map(steps);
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
        let (run, note, takes_snapshots) = match &fit {
            Ok(fit) if !fit.checks && !must_pass => return Standing::Judgement,
            Ok(fit) => (fit.command.clone(), fit.note.clone(), fit.takes_snapshots),
            Err(reason) => return Standing::Unfit(reason.clone()),
        };
        if self.mentions.reserve(command)
            || self.mentions.refuse(command)
            || scope.is_all_work() && self.mentions.mostly_limit(command)
        {
            return Standing::Unsure(format!("the instructions keep `{command}` for some occasions"));
        }
        if self.mentions.spares_suite && has_word(command, "test tests pytest jest vitest rspec") {
            return Standing::Unsure("the instructions also say not to run all the tests".into());
        }
        if note.is_none() && self.mentions.say_it_writes(command) {
            return Standing::Unfit(format!("the instructions say that `{command}` writes files"));
        }
        if !scope.paths.is_empty() && !must_pass && checks::only_builds(command) {
            return Standing::Unsure(format!("`{command}` may be there to regenerate files, not to check them"));
        }
        let paths = scope.paths.iter().chain(area.iter().filter(|_| scope.paths.is_empty()));
        let paths: Vec<String> = match paths.map(|path| self.evidence.glob(path).ok_or(path)).collect() {
            Ok(paths) => paths,
            Err(path) => return not_found(path),
        };
        let name = match wanted[0].iter().map(Vec::as_slice).collect::<Vec<_>>()[..] {
            [[launcher, name, ..]] if is_one_of(launcher, LAUNCHERS) => name,
            [[program, ..]] => program,
            _ => "verify",
        };
        let subject = format!("run {dir} {:?}", wanted[1]);
        // A check on all work covers the same on part of it.
        let subject =
            if paths.is_empty() || self.proposed.contains(&subject) { subject } else { format!("{subject} {paths:?}") };
        self.once(subject, |this| {
            let mut measures = this.check(role.unwrap_or(name), "run", Setting::Text(run), paths);
            measures[0].note = note.map(|reason| format!("Changed, since {reason}"));
            if takes_snapshots {
                measures.push(measures[0].beside("env", Setting::Variable("CI", "true")));
            }
            measures.extend((!dir.is_empty()).then(|| measures[0].beside("dir", Setting::Text(dir.to_owned()))));
            measures
        })
    }

    /// "Always run the tests": the instructions' own command for that, or else the check that `init` would write.
    fn known(&mut self, role: &str) -> Standing {
        let is_it = |name: &str, run: &str| name.contains(role.trim_end_matches('s')) || run.contains(role);
        if let Some((name, _)) =
            self.binding_checks().find(|(name, check)| is_it(name, check.run.as_deref().unwrap_or_default()))
        {
            return Standing::Enforced(format!("check `{name}`"));
        }
        let drafted =
            Config::parse(&self.draft.get_or_init(|| detect::draft(self.survey.root)).text).unwrap_or_default();
        let drafted = drafted.checks.get(role).filter(|check| check.dir.is_none() && check.each.is_none());
        let drafted = drafted.and_then(|check| check.run.as_deref());
        let named: Vec<_> =
            self.mentions.all.iter().filter(|mention| is_it(&mention.command, &mention.command)).collect();
        let mut plain: Vec<&str> = (named.iter().filter(|mention| mention.is_used && !mention.is_conditional))
            .map(|mention| mention.command.as_str())
            .filter(|command| checks::is_check(command))
            .collect();
        plain.sort_by_key(|command| command.len());
        let is_drafted = |command: &&str| drafted.is_some_and(|run| steps(run) == steps(command));
        let is_whole = |command: &&str| {
            matches!(steps(command).concat()[..], [launcher, task] if is_one_of(launcher, LAUNCHERS)
                && [role, "typecheck", "type-check"].contains(&task))
        };
        let whole: Vec<&str> = plain.iter().copied().filter(is_whole).collect();
        let sole = whole.first().copied().filter(|first| whole.iter().all(|other| steps(other) == steps(first)));
        // A script of the project's own may do what the bare tool needs.
        let has_script = named.iter().any(|mention| mention.is_used && mention.command.ends_with(".sh"));
        match sole
            .or(plain.into_iter().find(is_drafted).filter(|_| !has_script))
            .or(drafted.filter(|_| named.is_empty()))
        {
            Some(run) => self.run(run, &Scope::default(), Some(role), true),
            None if named.is_empty() => Standing::Judgement,
            None => Standing::Unsure("it does not say which of the documented commands to run".into()),
        }
    }

    fn changelog(&mut self, name: &str) -> Standing {
        let named = name.contains('.').then(|| format!("/{name}"));
        let Some(entry) = named.or_else(|| detect::changelog_glob(self.survey)) else { return Standing::Judgement };
        if self.evidence.glob(&entry).is_none() {
            return not_found(name);
        }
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

/// `cd web && npm test`, run in `dir`, as a folder and a command.
fn entered(dir: String, command: &str) -> (String, &str) {
    let parts =
        command.strip_prefix("cd ").and_then(|rest| rest.split_once("&&")).filter(|(_, rest)| !rest.contains("cd "));
    parts
        .and_then(|(folder, rest)| Some((folders::resolve(&dir, folder.trim())?, rest.trim())))
        .unwrap_or((dir, command))
}

fn not_found(subject: &str) -> Standing {
    Standing::Unsure(format!("found no `{subject}` at the root or beside this file"))
}

/// The call in `cd api && make gen` or `shadcn add <name>`, if it is a single one.
fn as_generator(command: &str) -> Option<String> {
    let (_, command) = entered(String::new(), command);
    let command = command.split(" <").next()?;
    (!command.contains(['<', '>', '[', '&', '|', ';'])).then(|| command.to_owned())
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
