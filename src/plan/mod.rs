//! Which checks an event, a change, a task and an agent call for. Pure: explaining a run and
//! performing it share this one plan.

mod layout;
mod tier;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub use layout::Layout;

use crate::checks::Outcome;
use crate::config::{Check, Config, Kind, Mode, Moment, Tier};
use crate::error::Result;
use crate::text;

#[derive(Debug, Clone, Copy, Default)]
pub struct Occasion<'a> {
    /// A check applies if it is on for any of these.
    pub moments: &'a [Moment],
    /// The agent being gated; `None` for a person or CI, whom `agents` and `tasks` do not restrict.
    pub agent: Option<&'a str>,
    /// At the lead's last stop, the agents whose work it answers for.
    pub answers_for: &'a [String],
    /// The task's subject, or the prompt.
    pub subject: &'a str,
    pub changed: &'a [String],
    /// Paths that a merge brought. They call for the checks of a tree, and for none that judge a change.
    pub merged: &'a [String],
    /// The changed manifests whose package had another name. Any package may have depended on that.
    pub renamed: &'a [String],
    /// Run the checks of code whatever changed.
    pub everything: bool,
    /// Run these and what they need, and no others.
    pub names: &'a [String],
    /// Run only what may start in the background after an edit.
    pub eager_only: bool,
    /// Checks that an earlier turn or task left failing.
    pub left_red: &'a [String],
    pub tier: Option<Tier>,
    /// Tasks completed, and tasks in all.
    pub progress: (usize, usize),
    /// The lead's stop, with no agent still at work.
    pub is_final: bool,
}

#[derive(Debug, Clone)]
pub struct Job<'a> {
    /// The check's name; with `each`, `name@folder`.
    pub name: String,
    pub check_name: &'a str,
    pub check: &'a Check,
    /// From the root; "" is the root.
    pub dir: String,
    /// With `each`, the index in the check's [`Layout`].
    pub package: Option<usize>,
    /// What `{files}` stands for. `None` is every match.
    pub files: Option<Vec<String>>,
    pub reason: String,
    /// Indexes of other jobs.
    pub needs: Vec<usize>,
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    pub jobs: Vec<Job<'a>>,
    /// The checks that will not run, each with why.
    pub settled: Vec<Outcome>,
    pub layouts: HashMap<&'a str, Layout>,
    pub tier: Option<Tier>,
}

impl Job<'_> {
    /// Whether `path` is one of the files that `{files}` may stand for.
    pub fn takes(&self, path: &str) -> bool {
        let in_dir = self.dir.is_empty() || path.strip_prefix(&self.dir).is_some_and(|rest| rest.starts_with('/'));
        self.check.covers(path) && (in_dir || (self.package.is_none() && self.check.paths.is_some()))
    }
}

/// `packages` finds the folders of an `each` check, and is asked only for those that apply.
pub fn select<'a>(config: &'a Config, occasion: &Occasion, packages: impl Fn(&[String]) -> Result<Layout>) -> Plan<'a> {
    let mut plan = Plan { tier: tier::choose(config, occasion), ..Plan::default() };
    let mut wanted: BTreeMap<usize, Call> = BTreeMap::new();
    let mut skipped = BTreeMap::new();
    for (index, (name, check)) in config.checks.iter().enumerate() {
        match call_for(config, name, check, occasion, plan.tier) {
            Ok(call) => _ = wanted.insert(index, call),
            Err(why) => _ = skipped.insert(index, why),
        }
    }
    let mut pending: Vec<usize> = wanted.keys().copied().collect();
    while let Some((name, check)) = pending.pop().and_then(|index| config.checks.get_index(index)) {
        for index in prerequisites(check).filter_map(|need| config.checks.get_index_of(need)) {
            if skipped.remove(&index).is_some() {
                wanted.insert(index, Call::Whole(format!("`{name}` needs it")));
                pending.push(index);
            }
        }
    }
    for (index, (name, check)) in config.checks.iter().enumerate() {
        let settled = match (wanted.remove(&index), &check.each) {
            (None, _) => skipped.remove(&index).filter(|_| occasion.names.is_empty()).map(Outcome::skipped),
            (Some(call), None) => {
                plan.jobs.push(job(name, check, None, &call, &triggers(check, occasion.changed)));
                None
            }
            (Some(call), Some(each)) => match packages(each.globs()) {
                Ok(layout) => plan.add_packages(name, check, layout, &call, occasion),
                Err(error) => Some(Outcome::unverified(error.one_line())),
            },
        };
        plan.settled.extend(settled.map(|outcome| Outcome { name: name.clone(), kind: check.kind(), ..outcome }));
    }
    plan.link_needs();
    plan
}

fn prerequisites(check: &Check) -> impl Iterator<Item = &String> {
    check.needs.iter().chain(&check.repro)
}

/// How much of a check is wanted.
enum Call {
    /// What the change touches.
    Changed,
    /// All of it, for this reason.
    Whole(String),
}

fn triggers<'p>(check: &Check, changed: &'p [String]) -> Vec<&'p String> {
    changed.iter().filter(|path| check.depends_on(path)).collect()
}

/// The error says why the check is skipped.
fn call_for(
    config: &Config,
    name: &str,
    check: &Check,
    occasion: &Occasion,
    tier: Option<Tier>,
) -> Result<Call, String> {
    let kind = check.kind();
    let is_triggered = || occasion.changed.iter().any(|path| check.depends_on(path));
    // These judge a change, and have nothing to say of a tree.
    let needs_a_change = matches!(kind, Kind::RequireChange | Kind::Repro | Kind::Review);
    if occasion.agent.is_none()
        && (kind == Kind::Repro
            || (kind == Kind::Sections
                && (check.file.is_none() || (check.agents.is_some() && occasion.names.is_empty()))))
    {
        return Err("it applies to an agent's session only".into());
    }
    if occasion.eager_only && !is_eager(config, check) {
        return Err("it is not eager".into());
    }
    if !occasion.names.is_empty() {
        return match occasion.names.iter().any(|named| named == name) {
            false => Err("not asked for".into()),
            true if kind == Kind::RequireChange && !is_triggered() => Err("none of its paths changed".into()),
            true if is_triggered() && !occasion.everything => Ok(Call::Changed),
            true => Ok(Call::Whole("asked for by name".into())),
        };
    }
    let is_red = kind != Kind::Sections
        && !needs_a_change
        && occasion.left_red.iter().any(|red| red.split('@').next() == Some(name));
    if !is_red {
        applies(check, occasion)?;
        if tier.is_some_and(|tier| check.tier > tier) {
            return Err(format!("it is above the {} tier", format!("{:?}", tier.unwrap_or_default()).to_lowercase()));
        }
    }
    let every_gate =
        config.gate.mode == Mode::Strict && (!occasion.changed.is_empty() || occasion.moments.contains(&Moment::Task));
    let is_of_the_tree = !needs_a_change && kind != Kind::Sections && !check.takes_files();
    let merged = occasion.merged.iter().find(|path| is_of_the_tree && check.depends_on(path));
    match kind {
        // A report is owed by an agent that was named for it even if it edited nothing.
        Kind::Sections
            if check.paths.is_none()
                && (occasion.everything || check.agents.is_some() || check.tasks.is_some() || check.on.is_some()) =>
        {
            Ok(Call::Whole("a report is due".into()))
        }
        _ if occasion.everything && !needs_a_change => Ok(Call::Whole("every check was asked for".into())),
        _ if every_gate && is_of_the_tree => Ok(Call::Whole("strict mode runs every check".into())),
        _ if let Some(path) = merged => Ok(Call::Whole(format!("a merge or rebase brought {path}"))),
        _ if is_triggered() => Ok(Call::Changed),
        _ if is_red && !check.takes_files() => Ok(Call::Whole("it was left failing".into())),
        _ => Err("none of its paths changed".into()),
    }
}

fn is_eager(config: &Config, check: &Check) -> bool {
    check.eager && check.needs.iter().filter_map(|need| config.checks.get(need)).all(|need| is_eager(config, need))
}

fn applies(check: &Check, occasion: &Occasion) -> Result<(), String> {
    let is_on = |moment: &Moment| match &check.on {
        _ if *moment == Moment::Plan && check.kind() != Kind::Sections => false,
        Some(on) => on.contains(moment),
        None => *moment != Moment::Plan,
    };
    if !occasion.moments.iter().any(is_on) {
        return Err("its `on` leaves out this moment".into());
    }
    let Some(agent) = occasion.agent else { return Ok(()) };
    let stands_in = if check.kind() == Kind::Sections { &[] } else { occasion.answers_for };
    // Plugins' agents are called `plugin:reviewer`.
    let is_named = |name: &str| {
        check.agents.as_ref().is_none_or(|agents| {
            agents.matches(name) || agents.matches(&name.replace(':', "/")) || agents.matches(&name.to_lowercase())
        })
    };
    if !is_named(agent) && !stands_in.iter().any(|name| is_named(name)) {
        return Err(format!("its `agents` leaves out {agent}"));
    }
    if check.tasks.as_ref().is_some_and(|tasks| !tasks.is_match(occasion.subject)) {
        return Err("its `tasks` does not match".into());
    }
    Ok(())
}

fn job<'a>(
    name: &'a str,
    check: &'a Check,
    package: Option<(usize, &str)>,
    call: &Call,
    triggers: &[&String],
) -> Job<'a> {
    let dir = package.map(|(_, dir)| dir).or(check.dir.as_deref()).unwrap_or("");
    let mut job = Job {
        name: package.map_or(name.to_owned(), |(_, dir)| format!("{name}@{}", if dir.is_empty() { "." } else { dir })),
        check_name: name,
        check,
        dir: dir.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"),
        package: package.map(|(index, _)| index),
        files: None,
        reason: match call {
            Call::Whole(why) => why.clone(),
            Call::Changed => format!("{} changed", text::list(triggers, 2)),
        },
        needs: Vec::new(),
    };
    let widens = |path: &&String| check.extra_inputs.matches(path) || (package.is_some() && !job.takes(path));
    if matches!(call, Call::Changed) && !triggers.iter().any(widens) {
        job.files = Some(triggers.iter().filter(|path| job.takes(path)).map(|path| path.to_string()).collect());
    }
    job
}

impl<'a> Plan<'a> {
    /// Gives an outcome if no package is to run.
    fn add_packages(
        &mut self,
        name: &'a str,
        check: &'a Check,
        layout: Layout,
        call: &Call,
        occasion: &Occasion,
    ) -> Option<Outcome> {
        if layout.packages.is_empty() {
            return Some(Outcome::unverified("`each` matches no folder; correct it in donegate.toml"));
        }
        let mut by_group: HashMap<usize, Vec<&String>> = HashMap::new();
        for path in triggers(check, occasion.changed) {
            let group = match occasion.renamed.contains(path) {
                true => Some(layout.shared_group()),
                false => layout.group_of(path).or(check.extra_inputs.matches(path).then(|| layout.shared_group())),
            };
            group.into_iter().for_each(|group| by_group.entry(group).or_default().push(path));
        }
        let before = self.jobs.len();
        for (index, package) in layout.packages.iter().enumerate() {
            let own: Vec<&String> =
                layout.groups_of(package).filter_map(|group| by_group.get(&group)).flatten().copied().collect();
            if matches!(call, Call::Whole(_)) || !own.is_empty() {
                self.jobs.push(job(name, check, Some((index, &package.dir)), call, &own));
            }
        }
        self.layouts.insert(name, layout);
        (self.jobs.len() == before).then(|| Outcome::skipped("no package changed"))
    }

    fn link_needs(&mut self) {
        for index in 0..self.jobs.len() {
            let job = &self.jobs[index];
            let names: BTreeSet<&str> = prerequisites(job.check).map(String::as_str).collect();
            if names.is_empty() {
                continue;
            }
            // Between two `each` checks, a package waits only for itself and what it depends on.
            let package = job.package.map(|package| &self.layouts[job.check_name].packages[package]);
            let concerns = |other: &Job| {
                other.package.is_none()
                    || package.is_none_or(|package| package.dir == other.dir || package.needs.contains(&other.dir))
            };
            let needs =
                self.jobs.iter().enumerate().filter(|(_, other)| names.contains(other.check_name) && concerns(other));
            self.jobs[index].needs = needs.map(|(index, _)| index).collect();
        }
    }
}
